// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Set-ups of real sites, as far as one machine can hold them. */
#include "rv_harness.h"

TEST_F(fresh, ipv6_connects_and_recovers)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct node ipv6[2];

	require(_metadata, !access("/proc/net/if_inet6", F_OK), "IPv6");
	/* The low 32 bits are in the other order, and must not decide the roles. */
	ASSERT_EQ(0, adapter_add_node(adapter, &ipv6[0], "2001:db8::1:0:0:9"));
	ASSERT_EQ(0, adapter_add_node(adapter, &ipv6[1], "2001:db8::2:0:0:1"));
	place_ends(ipv6);
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_TRUE(conn_stats(&server.conn, 0).flags & RV_CONN_STAT_FLAG_SERVER);
	EXPECT_EQ(0, ends_exchange(&server, &client));
	ASSERT_EQ(0, break_and_recover(&client, &server));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(fresh, a_gid_that_nothing_can_be_sent_from_is_refused)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct node node = adapter->nodes[0];
	struct rank rank;
	char ip[32];

	for (int i = 0; i < 256; i++) {
		snprintf(ip, sizeof(ip), "198.19.%d.%d", i / 128, 1 + i % 128);
		ASSERT_EQ(0, address_add(adapter->name, ip));
	}
	ASSERT_TRUE(wait_for(!node_read(&node, adapter->name, 1, 256)));
	rank_init(&rank, &node);
	EXPECT_EQ(-ENOENT, rank_start(&rank));
	rank_close(&rank);

	ASSERT_TRUE(wait_for(!node_read(&node, adapter->name, 1, 255)));
	rank_init(&rank, &node);
	EXPECT_EQ(0, rank_start(&rank));
	rank_close(&rank);
}

TEST_F(fresh, the_gid_indexes_of_the_ends_are_unrelated)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct node reversed[2] = { [1] = adapter->nodes[0] };

	/* The server has the lower address but, having come last, the higher index. */
	ASSERT_EQ(0, adapter_add_node(adapter, &reversed[0], "198.18.0.1"));
	ASSERT_LT(reversed[1].gid_index + 1, reversed[0].gid_index);
	place_ends(reversed);
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(fresh, one_process_uses_two_adapters_and_loses_one)
{
	struct end first_server = server, first_client = client;
	struct adapter *second = use_own_adapter(_metadata);
	struct region shared;

	ASSERT_EQ(0, ends_connect(&first_server, &first_client));
	ASSERT_EQ(0, ends_connect(&server, &client));
	/* What arrives on one rail leaves on the other. */
	ASSERT_EQ(0, region_reg(&shared, &client.rank, first_server.buf.addr, END_BUF_LEN,
				ACCESS_SEND));
	EXPECT_EQ(0, ends_transfer(&first_client, &first_server));
	EXPECT_EQ(0, deliver(&client.conn, &shared, &server.buf));
	EXPECT_EQ(0, memcmp(first_client.buf.addr, server.buf.addr, END_BUF_LEN));

	ASSERT_EQ(0, rdma_del(second->name));
	EXPECT_EQ(0, ends_exchange(&first_server, &first_client));
}

static void expect_client_to_keep_trying(struct __test_metadata *_metadata)
{
	client.rank.params.reconnect_timeout = 1000;
	ASSERT_EQ(0, end_start(&client));
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &nodes[0]));
	ASSERT_EQ(0, conn_connect(&client.conn));
	ASSERT_TRUE(wait_for(conn_stats(&client.conn, 0).rej_recv > 1));
	EXPECT_EQ(0, conn_connected(&client.conn));

	ASSERT_EQ(0, end_start(&server));
	ASSERT_EQ(0, conn_create(&server.conn, &server.rank, &nodes[1]));
	ASSERT_EQ(0, conn_wait_up(&client.conn) ?: conn_wait_up(&server.conn));
	EXPECT_EQ(0, ends_exchange(&client, &server));
	EXPECT_EQ(0, driver_log_lines(NULL));
}

TEST_F(fresh, a_listener_may_start_late)
{
	expect_client_to_keep_trying(_metadata);
}

TEST_F(fresh, a_listener_may_learn_of_the_client_late)
{
	struct conn to_third;

	require(_metadata, nr_nodes >= 3, "three local nodes");
	ASSERT_EQ(0, end_start(&server));
	ASSERT_EQ(0, conn_create(&to_third, &server.rank, &nodes[2]));
	expect_client_to_keep_trying(_metadata);
}

/* Together they have twice as many lanes as connect at a time. */
#define SILENT_JOBS	4
#define SILENT_LANES	16

TEST_F(fresh, peers_that_never_answer_hold_up_no_other)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rank ranks[SILENT_JOBS];
	struct conn silent[SILENT_JOBS];

	ASSERT_EQ(0, adapter_resolve_absent(adapter));
	for (int i = 0; i < SILENT_JOBS; i++) {
		rank_init(&ranks[i], &client.rank.node);
		ranks[i].params.num_conn = SILENT_LANES;
		ranks[i].params.job_key[0] += 1 + i;
		ASSERT_EQ(0, rank_start(&ranks[i]));
		ASSERT_EQ(0, conn_create(&silent[i], &ranks[i], &adapter->absent));
	}
	for (int i = 0; i < SILENT_JOBS; i++)
		ASSERT_EQ(0, conn_connect(&silent[i]));
	/* These lanes are most likely still waiting for their turns. */
	rank_close(&ranks[SILENT_JOBS - 1]);

	ASSERT_EQ(0, ends_connect(&server, &client));
	/* The first attempts are still under way, so their end has not freed the turns. */
	EXPECT_EQ(1, conn_stats(&silent[0], 0).req_sent);
	EXPECT_EQ(0, conn_stats(&silent[0], 0).req_error);
	EXPECT_EQ(0, ends_exchange(&server, &client));
	for (int i = 0; i < SILENT_JOBS; i++)
		rank_close(&ranks[i]);
}

TEST_HARNESS_MAIN
