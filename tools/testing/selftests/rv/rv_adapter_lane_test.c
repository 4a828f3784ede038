// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Lanes on adapters that give up on RNR, or that drop the completions of a QP which breaks.
 *
 * Both faults need a receiver whose CPU is late in polling.  The test adapter plays
 * that by raising no interrupt for receives.
 */
#include "rv_harness.h"

/* Fewer than a lane has receives, and so many that repeating them takes several grants. */
#define UNPOLLED	(personality_is("irdma") || personality_is("plain") ? 150U : 24U)
#define BURST		900

static void connect_slow_receivers(struct __test_metadata *_metadata)
{
	require(_metadata, on_test_adapter(), "the test adapter");
	set_both(cq_entries, 2 * BURST);
	/* The completion of a heartbeat would have the CQ polled. */
	set_both(hb_interval, 0);
	ASSERT_EQ(0, ends_connect(&server, &client));
	override_param(_metadata, ADAPTER_PARAM("silent_receives"), 1);
}

/* What has arrived so far stays unpolled until the next completion. */
static int wake_receivers(void)
{
	return param_set(ADAPTER_PARAM("silent_receives"), 0);
}

/* Each write is as long as its number, and succeeds. */
static void write_unpolled(struct __test_metadata *_metadata, struct end *from, struct end *to,
			   __u32 first, __u32 limit)
{
	for (__u32 number = first; number < limit; number++) {
		struct rv_post_write_params write = numbered_write(from, to, number);

		write.in.length = number;
		ASSERT_EQ(0, conn_post(&from->conn, &write));
	}
	ASSERT_EQ(0, take_completions(from, first, limit));
}

static void expect_each_event_once(struct __test_metadata *_metadata, struct end *to, __u32 limit)
{
	struct rv_event event;

	for (__u32 number = 0; number < limit; number++) {
		ASSERT_EQ(0, rank_wait(&to->rank, &event));
		ASSERT_EQ(RV_WC_RECV_RDMA_WITH_IMM, event.event_type);
		ASSERT_EQ(rank_immed(&to->rank, number), event.wc.imm_data);
		ASSERT_EQ(number, event.wc.byte_len);
		ASSERT_EQ(to->conn.event_handle, event.wc.conn_handle);
	}
	EXPECT_EQ(0, rank_pending(&to->rank));
}

TEST_F(fresh, a_burst_waits_for_a_slow_receiver)
{
	connect_slow_receivers(_metadata);
	ASSERT_EQ(0, post_numbered(&client, &server, 0, BURST));
	ASSERT_EQ(0, take_completions(&client, 0, UNPOLLED));
	EXPECT_FALSE(wait_for_ms(conn_count(&client.conn, 0) != 1, 500 * slowdown()));

	/* The completion of this write is the interrupt that the server has been missing. */
	ASSERT_EQ(0, wake_receivers() ?: post_numbered(&server, &client, BURST, BURST + 1));
	ASSERT_TRUE(wait_for(rank_pending(&server.rank) == BURST + 1));
	EXPECT_EQ(0, conn_stats(&client.conn, 0).send_write_cqe_fail);
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

TEST_F(fresh, bursts_cross_without_a_break)
{
	set_both(cq_entries, 4 * BURST);
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (__u32 number = 0; number < BURST; number++)
		ASSERT_EQ(0, post_numbered(&client, &server, number, number + 1) ?:
			     post_numbered(&server, &client, number, number + 1));
	ASSERT_TRUE(wait_for(rank_pending(&server.rank) + rank_pending(&client.rank) == 4 * BURST));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

/* No write is in the hardware then, and the job has asked for no heartbeats. */
TEST_F(fresh, a_sender_that_waits_for_credits_notices_a_dead_peer)
{
	struct adapter *adapter;

	require(_metadata, on_test_adapter(), "the test adapter");
	adapter = use_own_adapter(_metadata);
	set_both(reconnect_timeout, 0);
	connect_slow_receivers(_metadata);
	ASSERT_EQ(0, post_numbered(&client, &server, 0, BURST));
	ASSERT_EQ(0, take_completions(&client, 0, UNPOLLED));
	ASSERT_FALSE(wait_for_ms(conn_count(&client.conn, 0) != 1, 200 * slowdown()));

	ASSERT_EQ(0, address_del(adapter->name, "198.18.0.2"));
	EXPECT_EQ(-EIO, conn_wait_count(&client.conn, 0, 1));
	EXPECT_TRUE(wait_for(rank_pending(&client.rank) == BURST - UNPOLLED));
}

static void expect_events_to_survive(struct __test_metadata *_metadata, struct end *from,
				     struct end *to)
{
	connect_slow_receivers(_metadata);
	write_unpolled(_metadata, from, to, 0, UNPOLLED);
	ASSERT_EQ(0, wake_receivers() ?: break_and_recover(from, to));
	write_unpolled(_metadata, from, to, UNPOLLED, UNPOLLED + 1);
	expect_each_event_once(_metadata, to, UNPOLLED + 1);
}

TEST_F(fresh, a_server_gets_the_events_that_a_break_has_dropped)
{
	expect_events_to_survive(_metadata, &client, &server);
}

TEST_F(fresh, a_client_gets_the_events_that_a_break_has_dropped)
{
	expect_events_to_survive(_metadata, &server, &client);
}

TEST_F(fresh, repeated_events_can_be_dropped_again)
{
	/* A repeated event takes three receives, and all stay unpolled. */
	const __u32 each = UNPOLLED / 12, rounds = 4;

	connect_slow_receivers(_metadata);
	for (__u32 round = 0; round < rounds; round++) {
		write_unpolled(_metadata, &client, &server, round * each, (round + 1) * each);
		ASSERT_EQ(0, break_and_recover(&client, &server));
	}
	ASSERT_EQ(0, wake_receivers());
	write_unpolled(_metadata, &client, &server, rounds * each, rounds * each + 1);
	expect_each_event_once(_metadata, &server, rounds * each + 1);
}

TEST_F(fresh, events_survive_the_close_of_their_sender)
{
	connect_slow_receivers(_metadata);
	write_unpolled(_metadata, &client, &server, 0, UNPOLLED);
	rank_close(&client.rank);
	expect_each_event_once(_metadata, &server, UNPOLLED);
}

TEST_F(fresh, a_sender_that_closes_finishes_repeating_events)
{
	connect_slow_receivers(_metadata);
	write_unpolled(_metadata, &client, &server, 0, UNPOLLED);
	ASSERT_EQ(0, wake_receivers() ?: break_and_recover(&client, &server));
	rank_close(&client.rank);
	expect_each_event_once(_metadata, &server, UNPOLLED);
}

TEST_F(fresh, without_the_extension_no_event_is_lost_in_silence)
{
	struct rv_post_write_params_out reply;
	const int outcome = adapter_may_lose_events() ? -EIO : 2;

	drop_the_extension(_metadata);
	connect_slow_receivers(_metadata);
	write_unpolled(_metadata, &client, &server, 0, UNPOLLED);
	ASSERT_EQ(0, wake_receivers() ?: break_lane(&client, &server, &reply));
	EXPECT_EQ(outcome, conn_wait_count(&client.conn, 0, 1));
	EXPECT_EQ(outcome, conn_wait_count(&server.conn, 0, 1));
	if (outcome != -EIO)
		expect_each_event_once(_metadata, &server, UNPOLLED);
}

/* Freeing the CQ or the PD under such a QP makes the kernel warn. */
TEST_F(fresh, nothing_is_freed_under_a_qp_that_cannot_be_destroyed)
{
	int cqs;

	require(_metadata, on_test_adapter(), "the test adapter");
	ASSERT_EQ(0, ends_connect(&server, &client));
	cqs = rdma_count(nodes[0].dev, "cq");
	override_param(_metadata, ADAPTER_PARAM("undying_qps"), 1);
	rank_close(&client.rank);
	rank_close(&server.rank);
	EXPECT_FALSE(wait_for_ms(rdma_count(nodes[0].dev, "cq") != cqs, 500 * slowdown()));
}

TEST_HARNESS_MAIN
