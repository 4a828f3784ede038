// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* SUBSCRIBE, and the events of a connection that comes up, goes down or fails. */
#include "rv_harness.h"

/* Takes the next event, which must hold nothing but the handle, and returns its type. */
static int take_conn_event(struct end *end)
{
	struct rv_event event, bare = { .wc.conn_handle = end->conn.event_handle };
	int ret = rank_wait(&end->rank, &event);

	if (ret)
		return ret;
	bare.event_type = event.event_type;
	return memcmp(&bare, &event, sizeof(event)) ? -EBADMSG : event.event_type;
}

TEST_F(linked, unknown_bits_are_refused)
{
	struct rv_subscribe_params subscribe = { .events = RV_SUBSCRIBE_CONN };

	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_SUBSCRIBE, subscribe, events, 3));
	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_SUBSCRIBE, subscribe, flags, 1));
	EXPECT_EQ(-EINVAL, rank_subscribe(&client.rank, RV_SUBSCRIBE_CLOSE));
	EXPECT_EQ(0, ends_transfer(&client, &server));
}

TEST_F(fresh, a_file_without_a_ring_is_refused)
{
	client.rank.params.cq_entries = 0;
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(-EINVAL, rank_subscribe(&client.rank, RV_SUBSCRIBE_CONN));
}

TEST_F(fresh, up_comes_once_all_lanes_are)
{
	set_both(num_conn, 4);
	ASSERT_EQ(0, end_start(&server) ?: end_start(&client));
	ASSERT_EQ(0, rank_subscribe(&server.rank, RV_SUBSCRIBE_CONN));
	ASSERT_EQ(0, conn_create(&server.conn, &server.rank, &nodes[1]));
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &nodes[0]));
	ASSERT_EQ(0, rank_subscribe(&client.rank, RV_SUBSCRIBE_CONN));
	EXPECT_EQ(0, rank_pending(&server.rank) + rank_pending(&client.rank));

	ASSERT_EQ(0, conn_connect(&client.conn));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&client));
	EXPECT_EQ(1, conn_connected(&client.conn));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&server));
	EXPECT_EQ(1, conn_connected(&server.conn));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(linked, a_repair_gives_down_and_up_and_a_close_gives_failed)
{
	ASSERT_EQ(0, rank_subscribe(&server.rank, RV_SUBSCRIBE_CONN));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&server));
	ASSERT_EQ(0, break_and_recover(&client, &server));
	EXPECT_EQ(RV_EVENT_CONN_DOWN, take_conn_event(&server));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&server));
	/* The client did not ask, so its next event is its own completion. */
	EXPECT_EQ(0, ends_transfer(&client, &server));

	rank_close(&client.rank);
	EXPECT_EQ(RV_EVENT_CONN_FAILED, take_conn_event(&server));
	EXPECT_EQ(-EIO, conn_connected(&server.conn));
}

TEST_F(linked, a_close_gives_closed_if_asked)
{
	ASSERT_EQ(0, rank_subscribe(&server.rank, RV_SUBSCRIBE_CONN | RV_SUBSCRIBE_CLOSE));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&server));
	rank_close(&client.rank);
	EXPECT_EQ(RV_EVENT_CONN_CLOSED, take_conn_event(&server));
	EXPECT_EQ(-EIO, conn_connected(&server.conn));
}

TEST_F(fresh, a_fault_is_no_close)
{
	struct rv_post_write_params_out reply;
	int type;

	set_both(reconnect_timeout, 0);
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, rank_subscribe(&server.rank, RV_SUBSCRIBE_CONN | RV_SUBSCRIBE_CLOSE));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&server));
	ASSERT_EQ(0, break_lane(&client, &server, &reply));
	EXPECT_EQ(RV_EVENT_CONN_FAILED, take_conn_event(&server));

	/* The client may be yet to act on its failed write. */
	ASSERT_EQ(0, rank_subscribe(&client.rank, RV_SUBSCRIBE_CONN | RV_SUBSCRIBE_CLOSE));
	type = take_conn_event(&client);
	EXPECT_EQ(RV_EVENT_CONN_FAILED, type == RV_EVENT_CONN_UP ? take_conn_event(&client) : type);
}

TEST_F(linked, a_rank_that_joins_hears_the_present_state)
{
	struct end late;

	rank_init(&late.rank, &nodes[1]);
	ASSERT_EQ(0, end_start(&late));
	ASSERT_EQ(0, rank_subscribe(&late.rank, RV_SUBSCRIBE_CONN));
	ASSERT_EQ(0, conn_create(&late.conn, &late.rank, &nodes[0]));
	EXPECT_EQ(RV_EVENT_CONN_UP, take_conn_event(&late));

	rank_close(&server.rank);
	EXPECT_EQ(RV_EVENT_CONN_FAILED, take_conn_event(&late));
	EXPECT_EQ(0, rank_pending(&client.rank));
	ASSERT_EQ(0, rank_subscribe(&client.rank, RV_SUBSCRIBE_CONN));
	EXPECT_EQ(RV_EVENT_CONN_FAILED, take_conn_event(&client));
}

TEST_F(linked, unsubscribing_or_releasing_ends_the_events)
{
	struct end other;

	ASSERT_EQ(0, end_join(&other, &server));
	ASSERT_EQ(0, rank_subscribe(&server.rank, RV_SUBSCRIBE_CONN));
	ASSERT_EQ(0, rank_subscribe(&other.rank, RV_SUBSCRIBE_CONN));
	ASSERT_EQ(RV_EVENT_CONN_UP, take_conn_event(&server));
	ASSERT_EQ(RV_EVENT_CONN_UP, take_conn_event(&other));
	ASSERT_EQ(0, rank_subscribe(&server.rank, 0));
	ASSERT_EQ(0, conn_release(&other.conn));

	ASSERT_EQ(0, break_and_recover(&client, &server));
	EXPECT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(0, ends_transfer(&client, &other));
}

TEST_F(fresh, a_full_ring_keeps_the_latest_state)
{
	int type, events = 0;

	server.rank.params.cq_entries = 2;
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, rank_subscribe(&server.rank, RV_SUBSCRIBE_CONN));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, break_and_recover(&client, &server));
	rank_close(&client.rank);
	ASSERT_EQ(-EIO, conn_wait_count(&server.conn, 0, 4));

	do {
		type = take_conn_event(&server);
		events++;
	} while (type == RV_EVENT_CONN_UP || type == RV_EVENT_CONN_DOWN);
	EXPECT_EQ(RV_EVENT_CONN_FAILED, type);
	EXPECT_GE(3, events);
	EXPECT_EQ(0, server.rank.ring->overflow_cnt);
}

TEST_HARNESS_MAIN
