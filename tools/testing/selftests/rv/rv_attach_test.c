// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* ATTACH: its arguments, its reply, and which files share a job. */
#include "rv_harness.h"

static struct rv_attach_params request(void)
{
	return (struct rv_attach_params){ .in = client.rank.params };
}

#define attach_with(field, value) spoiled(&client.rank, RV_IOCTL_ATTACH, request(), in.field, value)

TEST_F(fresh, reply_holds_the_values_in_force)
{
	client.rank.params.mr_cache_size = 33;
	client.rank.params.q_depth = 77;
	client.rank.params.reconnect_timeout = 9;
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(0, client.rank.info.rv_index);
	EXPECT_EQ(33, client.rank.info.mr_cache_size);
	EXPECT_EQ(77, client.rank.info.q_depth);
	EXPECT_EQ(9, client.rank.info.reconnect_timeout);
	EXPECT_LE(2 * MIB, client.rank.info.max_fmr_size);
	EXPECT_EQ(33, rank_cache_stats(&client.rank).limit_cache_size);
	EXPECT_EQ(-EBUSY, rank_attach(&client.rank));
}

TEST_F(fresh, zeros_select_the_module_parameters)
{
	set_both(num_conn, 0);
	server.rank.params.rdma_mode |= RV_RDMA_MODE_UPSIZE_CPU;
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(param_get("q_depth"), client.rank.info.q_depth);
	EXPECT_EQ(param_get("mr_cache_size"), client.rank.info.mr_cache_size);
	EXPECT_EQ(param_get("mr_cache_size_gpu"), server.rank.info.mr_cache_size);
	EXPECT_EQ(param_get("num_conn"),
		  conn_stats(&client.conn, RV_CONN_STATS_AGGREGATE).num_conn);
}

TEST_F(fresh, bad_values_are_refused_and_change_nothing)
{
	ASSERT_EQ(0, rank_open(&client.rank));
	EXPECT_EQ(-EINVAL, attach_with(rdma_mode, RV_RDMA_MODE_GPU_ONLY + 1));
	EXPECT_EQ(-EINVAL, attach_with(rdma_mode, RV_RDMA_MODE_KERNEL | 0x10));
	EXPECT_EQ(-EINVAL, attach_with(num_conn, RV_MAX_NUM_CONN + 1));
	EXPECT_EQ(-EINVAL, attach_with(index_bits, RV_MAX_INDEX_BITS + 1));
	EXPECT_EQ(-EINVAL, attach_with(job_key_len, RV_MAX_JOB_KEY_LEN + 1));
	EXPECT_EQ(-EINVAL, attach_with(cq_entries, RV_MAX_CQ_ENTRIES + 1));
	EXPECT_EQ(-EINVAL, attach_with(cq_entries, 1));
	EXPECT_EQ(-EINVAL, attach_with(hb_interval, client.rank.params.reconnect_timeout * 1000));
	EXPECT_EQ(site->pds, rdma_count(nodes[0].dev, "pd"));

	ASSERT_EQ(0, rank_attach(&client.rank));
	EXPECT_EQ(0, client.rank.info.rv_index);
}

TEST_F(fresh, largest_values_are_accepted)
{
	/* The CM's timers do not stretch with a machine that is slow to set up lanes. */
	set_both(num_conn, scaled(RV_MAX_NUM_CONN));
	set_both(index_bits, RV_MAX_INDEX_BITS);
	set_both(cq_entries, RV_MAX_CQ_ENTRIES);
	set_both(hb_interval, UINT32_MAX);
	set_both(reconnect_timeout, UINT32_MAX);
	set_both(fr_page_list_len, UINT32_MAX);
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(fresh, bad_device_names_are_refused)
{
	char *name = client.rank.params.dev_name;

	ASSERT_EQ(0, rank_open(&client.rank));
	EXPECT_EQ(-EINVAL, attach_with(dev_name[0], '\0'));
	EXPECT_EQ(-ENODEV, attach_with(dev_name[strlen(name)], '?'));
	EXPECT_EQ(-ENODEV, attach_with(dev_name[strlen(name) - 1], '\0'));
	memset(name, 'x', RV_MAX_DEV_NAME_LEN);
	EXPECT_EQ(-EINVAL, rank_attach(&client.rank));
}

TEST_F(fresh, bad_ports_and_gids_are_refused)
{
	struct node unused;
	int empty = 0;

	while (!node_read(&unused, nodes[1].dev, nodes[1].port, empty))
		empty++;
	ASSERT_EQ(0, rank_open(&client.rank));
	EXPECT_EQ(-EINVAL, attach_with(port_num, 0));
	EXPECT_EQ(-EINVAL, attach_with(port_num, UINT8_MAX));
	EXPECT_EQ(-ENOENT, attach_with(loc_gid_index, empty));
	EXPECT_EQ(-ENOENT, attach_with(loc_gid_index, UINT16_MAX));
	EXPECT_EQ(-ENOENT, attach_with(loc_gid[15], ~nodes[1].gid[15]));
	EXPECT_EQ(0, rank_attach(&client.rank));
}

TEST_F(fresh, unwritable_reply_leaves_the_file_unattached)
{
	struct rv_attach_params attach = request();

	ASSERT_EQ(0, rank_open(&client.rank));
	EXPECT_EQ(-EFAULT, rank_ioctl(&client.rank, RV_IOCTL_ATTACH,
				      buf_read_only(&attach, sizeof(attach))));
	EXPECT_EQ(0, rank_attach(&client.rank));
}

TEST_F(fresh, joining_needs_the_parameters_of_the_job)
{
	struct rank first = client.rank;

	ASSERT_EQ(0, rank_start(&first));
	ASSERT_EQ(0, rank_open(&client.rank));
	EXPECT_EQ(-EBUSY, attach_with(num_conn, 2));
	EXPECT_EQ(-EBUSY, attach_with(index_bits, 8));
	EXPECT_EQ(-EBUSY, attach_with(service_id, param_get("service_id") + 1));
	EXPECT_EQ(-EBUSY, attach_with(q_depth, first.info.q_depth - 1));
	EXPECT_EQ(-EBUSY, attach_with(reconnect_timeout, 29));
	EXPECT_EQ(-EBUSY, attach_with(hb_interval, 999));

	/* Defaults may be spelt out, and the ring and cache are the file's own. */
	client.rank.params.service_id = param_get("service_id");
	client.rank.params.q_depth = first.info.q_depth;
	client.rank.params.cq_entries = 0;
	client.rank.params.mr_cache_size = 1;
	ASSERT_EQ(0, rank_attach(&client.rank));
	EXPECT_EQ(1, client.rank.info.rv_index);
}

/* The index that a further file gets: 0 if it founds a job. */
static int index_with_key(const char *key, __u8 key_len)
{
	struct rank rank = client.rank;

	memcpy(rank.params.job_key, key, strlen(key));
	rank.params.job_key_len = key_len;
	return rank_start(&rank) ?: rank.info.rv_index;
}

TEST_F(fresh, job_keys_match_by_length_and_bytes)
{
	EXPECT_EQ(0, index_with_key("abcd", 4));
	EXPECT_EQ(1, index_with_key("abcde", 4));
	EXPECT_EQ(0, index_with_key("abce", 4));
	EXPECT_EQ(0, index_with_key("abcd", 3));
	EXPECT_EQ(0, index_with_key("abcd", 0));
	EXPECT_EQ(1, index_with_key("wxyz", 0));
}

TEST_F(fresh, a_job_ends_with_its_last_file)
{
	ASSERT_EQ(0, ends_connect(&server, &client));
	rank_close(&server.rank);
	rank_close(&client.rank);

	set_both(num_conn, 2);
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, client.rank.info.rv_index);
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(fresh, a_freed_index_is_reused_last)
{
	const __u32 expected[] = { 1, 2, 3, 1 };
	struct rank keeper;

	client.rank.params.index_bits = 2;
	keeper = client.rank;
	ASSERT_EQ(0, rank_start(&keeper));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		ASSERT_EQ(0, rank_start(&client.rank));
		EXPECT_EQ(expected[i], client.rank.info.rv_index);
		rank_close(&client.rank);
	}
}

TEST_HARNESS_MAIN
