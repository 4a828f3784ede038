// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Creating, connecting and releasing connections. */
#include <arpa/inet.h>

#include "rv_harness.h"

#define create_with(field, value) spoiled(&client.rank, RV_IOCTL_CONN_CREATE,		\
	conn_create_params(&client.rank, &nodes[0]), in.field, value)
#define connect_with(field, value) spoiled(&client.rank, RV_IOCTL_CONN_CONNECT,		\
	conn_connect_params(&client.conn), field, value)

static int create_both(void)
{
	return end_start(&server) ?: end_start(&client) ?:
	       conn_create(&server.conn, &server.rank, &client.rank.node) ?:
	       conn_create(&client.conn, &client.rank, &server.rank.node);
}

static void expect_no_such_handle(struct __test_metadata *_metadata, __u64 handle)
{
	struct rv_conn_get_stats_params stats = { .in.handle = handle };
	struct end bad = client;

	bad.conn.handle = handle;
	EXPECT_EQ(-EINVAL, conn_connect(&bad.conn));
	EXPECT_EQ(-EINVAL, conn_connected(&bad.conn));
	EXPECT_EQ(-EINVAL, conn_count(&bad.conn, 0));
	EXPECT_EQ(-EINVAL, conn_release(&bad.conn));
	EXPECT_EQ(-EINVAL, post_numbered(&bad, &server, 0, 1));
	/* For the statistics, zero means all connections. */
	EXPECT_EQ(handle ? -EINVAL : 0, rank_ioctl(&client.rank, RV_IOCTL_CONN_GET_STATS, &stats));
}

TEST_F(fresh, the_client_starts_and_the_server_accepts_from_creation)
{
	ASSERT_EQ(0, create_both());
	EXPECT_EQ(0, conn_connected(&server.conn));
	EXPECT_EQ(0, conn_connected(&client.conn));
	EXPECT_EQ(0, conn_count(&client.conn, 0));
	EXPECT_EQ(-EINVAL, post_numbered(&client, &server, 0, 1));
	EXPECT_EQ(-EINVAL, post_numbered(&server, &client, 0, 1));

	ASSERT_EQ(0, conn_connect(&client.conn));
	ASSERT_EQ(0, conn_wait_up(&client.conn));
	ASSERT_EQ(0, conn_wait_up(&server.conn));
	EXPECT_EQ(0, conn_connect(&server.conn));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
	EXPECT_EQ(1, conn_count(&server.conn, 0));
	EXPECT_EQ(-EINVAL, conn_count(&client.conn, 1));
	EXPECT_EQ(-EINVAL, conn_count(&client.conn, RV_CONN_STATS_AGGREGATE));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(linked, invented_handles_are_refused)
{
	expect_no_such_handle(_metadata, 0);
	expect_no_such_handle(_metadata, client.conn.handle + 1);
	expect_no_such_handle(_metadata, client.conn.handle + (1ULL << 32));
	expect_no_such_handle(_metadata, UINT64_MAX);
	EXPECT_EQ(0, ends_transfer(&client, &server));
}

TEST_F(fresh, bad_addresses_are_refused)
{
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(-EINVAL, conn_create(&client.conn, &client.rank, &client.rank.node));
	EXPECT_EQ(-EINVAL, create_with(ah.port_num, nodes[1].port + 1));
	if (nodes[1].roce) {
		EXPECT_EQ(-EINVAL, create_with(ah.grh.sgid_index, nodes[1].gid_index + 1));
		EXPECT_EQ(-EINVAL, create_with(ah.is_global, 0));
	} else {
		EXPECT_EQ(-EINVAL, create_with(ah.dlid, 0));
	}
	EXPECT_EQ(0, conn_create(&client.conn, &client.rank, &nodes[0]));
	EXPECT_EQ(-EBUSY, conn_create(&client.conn, &client.rank, &nodes[0]));
}

TEST_F(fresh, unwritable_reply_leaves_no_connection)
{
	struct rv_conn_create_params create = conn_create_params(&client.rank, &nodes[0]);

	ASSERT_EQ(0, end_start(&client));
	EXPECT_EQ(-EFAULT, rank_ioctl(&client.rank, RV_IOCTL_CONN_CREATE,
				      buf_read_only(&create, sizeof(create))));
	EXPECT_EQ(0, ends_connect(&server, &client));
}

TEST_F(fresh, ranks_must_agree_on_the_address)
{
	struct rank first = client.rank;
	struct conn conn;

	ASSERT_EQ(0, rank_start(&first));
	ASSERT_EQ(0, conn_create(&conn, &first, &nodes[0]));
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(-EEXIST, create_with(ah.sl, 1));
	EXPECT_EQ(-EEXIST, create_with(ah.src_path_bits, 1));
	EXPECT_EQ(-EEXIST, create_with(ah.static_rate, 4));
	if (nodes[1].roce) {
		EXPECT_EQ(-EEXIST, create_with(ah.dlid, 2));
		EXPECT_EQ(-EEXIST, create_with(ah.grh.traffic_class, 4));
		EXPECT_EQ(-EEXIST, create_with(ah.grh.flow_label, 1));
		EXPECT_EQ(-EEXIST, create_with(ah.grh.hop_limit, 1));
	}
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &nodes[0]));
	EXPECT_EQ(conn.event_handle, client.conn.event_handle);
}

TEST_F(fresh, the_path_must_fit_the_address)
{
	ASSERT_EQ(0, create_both());
	EXPECT_EQ(-EINVAL, connect_with(path.sgid[15], ~nodes[1].gid[15]));
	EXPECT_EQ(-EINVAL, connect_with(path.dlid, htons(0xbeef)));
	EXPECT_EQ(-EINVAL, connect_with(path.sl, 1));
	EXPECT_EQ(-EINVAL, connect_with(path.mtu, 0));
	EXPECT_EQ(-EINVAL, connect_with(path.mtu, 6));
	if (nodes[1].roce) {
		EXPECT_EQ(-EINVAL, connect_with(path.dgid[15], ~nodes[0].gid[15]));
		EXPECT_EQ(-EINVAL, connect_with(path.traffic_class, 4));
		EXPECT_EQ(-EINVAL, connect_with(path.flow_label, htonl(1)));
		EXPECT_EQ(-EINVAL, connect_with(path.hop_limit, 1));
	}

	/* The handle has outlived all that, and PSM3 may lower the rate. */
	EXPECT_EQ(0, connect_with(path.rate, 2));
}

TEST_F(linked, the_first_path_stays)
{
	EXPECT_EQ(-EEXIST, connect_with(path.mtu, 2));
	EXPECT_EQ(-EEXIST, connect_with(path.pkey, htons(0x8001)));
	EXPECT_EQ(-EEXIST, connect_with(path.slid, htons(0xbeef)));
	EXPECT_EQ(-EEXIST, connect_with(path.rate, 2));
	EXPECT_EQ(-EEXIST, connect_with(path.packet_life_time, 15));
	EXPECT_EQ(0, conn_connect(&client.conn));
	EXPECT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

TEST_F(fresh, a_server_rejects_another_path)
{
	set_both(reconnect_timeout, 1);
	set_both(hb_interval, 0);
	ASSERT_EQ(0, create_both());
	ASSERT_EQ(0, conn_connect(&server.conn));
	ASSERT_EQ(0, connect_with(path.mtu, 2));
	EXPECT_EQ(-EIO, conn_wait_up(&client.conn));
	EXPECT_TRUE(wait_for(conn_stats(&server.conn, 0).rej_sent));
	EXPECT_EQ(0, conn_connected(&server.conn));
}

TEST_F(fresh, both_ends_fail_if_their_lanes_differ)
{
	client.rank.params.num_conn = 2;
	ASSERT_EQ(0, create_both());
	ASSERT_EQ(0, conn_connect(&client.conn));
	EXPECT_EQ(-EIO, conn_wait_up(&client.conn));
	EXPECT_EQ(-EIO, conn_wait_up(&server.conn));
}

TEST_F(fresh, surplus_lanes_of_a_client_are_rejected)
{
	drop_the_extension(_metadata);
	client.rank.params.num_conn = 2;
	ASSERT_EQ(0, create_both());
	ASSERT_EQ(0, conn_connect(&client.conn));
	EXPECT_EQ(1, conn_wait_count(&client.conn, 0, 0));
	EXPECT_TRUE(wait_for(conn_stats(&client.conn, 1).rej_recv));
	EXPECT_NE(1, conn_connected(&client.conn));
}

TEST_F(linked, the_last_close_ends_the_connection_for_the_peer)
{
	rank_close(&server.rank);
	EXPECT_EQ(-EIO, conn_wait_count(&client.conn, 0, 1));
	EXPECT_EQ(-EIO, conn_connected(&client.conn));
	EXPECT_EQ(-EIO, post_numbered(&client, &server, 0, 1));
	EXPECT_EQ(1, conn_stats(&client.conn, 0).dreq_recv);
}

TEST_F(fresh, a_server_closes_while_requests_arrive)
{
	set_both(num_conn, 4);
	ASSERT_EQ(0, end_start(&client));
	for (unsigned int round = 0; round < scaled(24); round++) {
		ASSERT_EQ(0, create_both());
		ASSERT_EQ(0, conn_connect(&client.conn));
		usleep(round % 12 * 500 * slowdown());
		rank_close(&server.rank);
		ASSERT_EQ(0, conn_release(&client.conn));
	}

	/* Requests of this job may still be under way, and must not fail a successor. */
	rank_close(&client.rank);
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(linked, a_released_handle_is_gone_and_the_peer_can_come_back)
{
	struct rv_conn_release_params release = { .handle = client.conn.handle };
	int qps = rdma_count(nodes[1].dev, "qp");

	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_CONN_RELEASE, release, flags, 1));
	ASSERT_EQ(0, conn_release(&client.conn));
	expect_no_such_handle(_metadata, release.handle);
	EXPECT_EQ(-EIO, conn_wait_count(&server.conn, 0, 1));
	ASSERT_EQ(0, conn_release(&server.conn));
	EXPECT_TRUE(wait_for(rdma_count(nodes[1].dev, "qp") < qps));

	ASSERT_EQ(0, ends_connect(&server, &client));
	expect_no_such_handle(_metadata, release.handle);
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(linked, a_release_leaves_other_ranks_connected)
{
	struct end other;

	ASSERT_EQ(0, end_join(&other, &client));
	ASSERT_EQ(0, conn_release(&client.conn));
	expect_no_such_handle(_metadata, other.conn.handle);
	EXPECT_EQ(0, ends_exchange(&other, &server));
	EXPECT_EQ(1, conn_count(&other.conn, 0));
}

TEST_F(fresh, writes_in_flight_outlive_a_release)
{
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	ASSERT_EQ(0, conn_release(&client.conn));
	EXPECT_EQ(0, ends_resume(&client, &server));
	EXPECT_EQ(-EIO, conn_wait_count(&server.conn, 0, 1));
}

TEST_HARNESS_MAIN
