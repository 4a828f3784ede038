// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The statistics of connections and events. */
#include "rv_harness.h"

#define LANES	2
#define ALL	RV_CONN_STATS_AGGREGATE

static struct rv_conn_get_stats_params_out of(const struct end *end)
{
	return conn_stats(&end->conn, ALL);
}

static int connect_quietly(void)
{
	set_both(num_conn, LANES);
	set_both(hb_interval, 0);
	return ends_connect(&server, &client);
}

TEST_F(fresh, a_first_connection_is_counted_and_timed)
{
	struct rv_conn_get_stats_params_out active, passive;
	__u64 start = now_ms(), limit_us;

	ASSERT_EQ(0, connect_quietly());
	usleep(20 * 1000);
	active = of(&client);
	passive = of(&server);
	limit_us = (now_ms() - start + 20) * 1000;

	EXPECT_EQ(ALL, active.index);
	EXPECT_EQ(LANES, active.num_conn);
	EXPECT_EQ(RV_CONN_STAT_FLAG_CLIENT | RV_CONN_STAT_FLAG_WAS_CONNECTED, active.flags);
	EXPECT_EQ(LANES, active.resolve);
	EXPECT_EQ(LANES, active.req_sent);
	EXPECT_EQ(LANES, active.rep_recv);
	EXPECT_EQ(LANES, active.rtu_sent);
	EXPECT_EQ(0, active.req_recv + active.rep_sent + active.rej_recv + active.resolve_fail);

	EXPECT_EQ(RV_CONN_STAT_FLAG_SERVER | RV_CONN_STAT_FLAG_WAS_CONNECTED, passive.flags);
	EXPECT_EQ(LANES, passive.req_recv);
	EXPECT_EQ(LANES, passive.rep_sent);
	EXPECT_EQ(LANES, passive.rtu_recv);
	EXPECT_EQ(0, passive.req_sent + passive.rej_sent + passive.resolve + passive.unexp_event);

	EXPECT_LT(0, passive.wait_time);
	EXPECT_LT(0, passive.connect_time);
	EXPECT_LT(0, active.connect_time);
	EXPECT_LT(0, active.resolve_time);
	EXPECT_LE(20 * 1000, active.connected_time);
	EXPECT_GE(limit_us, active.connected_time);
	EXPECT_GE(limit_us, active.connect_time);
	EXPECT_EQ(0, active.conn_recovery + active.reresolve + active.reconnect_time);
	EXPECT_EQ(0, active.post_hb + passive.post_hb);
}

TEST_F(fresh, writes_are_counted_at_both_ends)
{
	struct rv_event_stats_params_out sent = { .send_write_cqe = 3 };
	struct rv_event_stats_params_out arrived = { .recv_write_cqe = 3 }, seen;

	ASSERT_EQ(0, connect_quietly());
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(3, of(&client).post_write);
	EXPECT_EQ(3, of(&client).send_write_cqe);
	EXPECT_EQ(3 * END_BUF_LEN, of(&client).post_write_bytes);
	EXPECT_EQ(0, of(&client).outstand_send_write + of(&client).recv_write_cqe);
	EXPECT_EQ(3, of(&server).recv_write_cqe);
	EXPECT_EQ(3 * END_BUF_LEN, of(&server).recv_write_bytes);

	sent.send_write_bytes = 3 * END_BUF_LEN;
	seen = rank_event_stats(&client.rank);
	EXPECT_EQ(0, memcmp(&sent, &seen, sizeof(seen)));
	arrived.recv_write_bytes = 3 * END_BUF_LEN;
	seen = rank_event_stats(&server.rank);
	EXPECT_EQ(0, memcmp(&arrived, &seen, sizeof(seen)));
}

TEST_F(fresh, repairs_are_counted_and_timed)
{
	struct rv_conn_get_stats_params_out active, passive;

	set_both(hb_interval, 0);
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, break_and_recover(&client, &server));
	active = of(&client);
	passive = of(&server);

	EXPECT_EQ(2, active.send_write_cqe_fail);
	EXPECT_EQ(2, rank_event_stats(&client.rank).send_write_cqe_fail);
	EXPECT_EQ(0, rank_event_stats(&client.rank).send_write_bytes);
	EXPECT_EQ(0, passive.recv_write_cqe);
	EXPECT_EQ(2, active.conn_recovery);
	EXPECT_EQ(2, passive.conn_recovery);
	EXPECT_EQ(1, active.resolve);
	EXPECT_LE(2, active.reresolve);
	EXPECT_LE(3, active.req_sent);
	/* Either end may be the first to notice. */
	EXPECT_LE(2, active.dreq_sent + passive.dreq_sent);

	EXPECT_LT(0, active.max_reresolve_time);
	EXPECT_LT(active.max_reresolve_time, active.reresolve_time);
	EXPECT_LT(0, active.max_reconnect_time);
	EXPECT_LT(active.max_reconnect_time, active.reconnect_time);
	EXPECT_LT(0, passive.max_rewait_time);
	EXPECT_LT(passive.max_rewait_time, passive.rewait_time);
}

TEST_F(linked, an_orderly_close_is_counted)
{
	rank_close(&client.rank);
	ASSERT_EQ(-EIO, conn_wait_count(&server.conn, 0, 1));
	EXPECT_EQ(1, of(&server).dreq_recv);
	EXPECT_TRUE(wait_for(of(&server).drep_sent == 1));
	EXPECT_EQ(0, of(&server).conn_recovery);
}

TEST_F(fresh, heartbeats_are_counted_and_raise_no_event)
{
	/* The driver raises this to its shortest interval. */
	set_both(hb_interval, 1);
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_TRUE(wait_for(of(&client).send_hb_cqe >= 5 && of(&server).recv_hb_cqe >= 5));
	EXPECT_LE(5, of(&client).post_hb);
	EXPECT_EQ(0, of(&client).post_hb_fail + of(&client).send_hb_cqe_fail);
	EXPECT_EQ(0, of(&server).recv_write_cqe);
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

/* 1,280 lanes make the interval 125 ms.  A slow machine can only send fewer heartbeats. */
TEST_F(fresh, a_user_with_many_lanes_probes_less_often)
{
	struct rank crowd;
	__u64 start;

	require(_metadata, slowdown() == 1, "a kernel that is quick enough for 1,280 QPs");
	require(_metadata, nodes[1].roce, "RoCE");
	rank_init(&crowd, &client.rank.node);
	crowd.params.num_conn = 16;
	crowd.params.job_key[0]++;
	ASSERT_EQ(0, rank_start(&crowd));
	for (int i = 1; i <= 80; i++) {
		struct node remote;
		struct conn conn;
		char ip[32];

		snprintf(ip, sizeof(ip), "198.19.0.%d", i);
		ASSERT_EQ(0, node_remote(&remote, ip) ?: conn_create(&conn, &crowd, &remote));
	}

	set_both(hb_interval, 50);
	start = now_ms();
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_TRUE(wait_for(of(&client).post_hb >= 8));
	EXPECT_LE(8 * 100, now_ms() - start);
	rank_close(&crowd);
}

TEST_F(fresh, a_server_probes_a_silent_client)
{
	client.rank.params.hb_interval = 0;
	server.rank.params.hb_interval = 10;
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_TRUE(wait_for(of(&server).send_hb_cqe && of(&client).recv_hb_cqe));
	EXPECT_EQ(0, of(&client).post_hb);
}

TEST_F(fresh, failures_to_resolve_are_counted)
{
	struct adapter *adapter = use_own_adapter(_metadata);

	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &server.rank.node));
	ASSERT_EQ(0, netdev_set_up(adapter->name, false));
	ASSERT_EQ(0, conn_connect(&client.conn));
	EXPECT_TRUE(wait_for(of(&client).resolve_fail));
	EXPECT_EQ(0, of(&client).req_sent + of(&client).reresolve_fail);
}

TEST_F(fresh, one_lane_one_peer_or_all_can_be_asked_for)
{
	struct rv_conn_get_stats_params bad = {};
	struct conn all = { .rank = &client.rank }, waiting;

	require(_metadata, nr_nodes >= 3, "three local nodes");
	ASSERT_EQ(0, connect_quietly());
	for (int i = 0; i < LANES; i++)
		ASSERT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(1, conn_stats(&client.conn, 1).index);
	EXPECT_EQ(1, conn_stats(&client.conn, 1).num_conn);
	EXPECT_EQ(1, conn_stats(&client.conn, 1).post_write);
	bad.in.handle = client.conn.handle;
	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_CONN_GET_STATS, bad, in.index, LANES));

	ASSERT_EQ(0, conn_create(&waiting, &client.rank, &nodes[2]));
	EXPECT_EQ(RV_CONN_STAT_FLAG_SERVER, conn_stats(&waiting, ALL).flags);
	EXPECT_EQ(RV_CONN_STAT_FLAG_SERVER | RV_CONN_STAT_FLAG_CLIENT, conn_stats(&all, ALL).flags);
	EXPECT_EQ(2 * LANES, conn_stats(&all, ALL).num_conn);
	EXPECT_EQ(LANES, conn_stats(&all, ALL).post_write);
}

TEST_HARNESS_MAIN
