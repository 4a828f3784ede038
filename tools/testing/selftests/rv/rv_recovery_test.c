// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Repair of a broken lane, and the rules on which PSM3's resubmission rests:
 *
 * 1. Every failed write is followed by a higher count, or by EIO, on its lane.
 * 2. The count that POST returns is that of the QP which carries the write.
 * 3. Once the count has changed, the event of a failed write is in the ring or never comes.
 */
#include <sched.h>

#include "rv_harness.h"

static void give_up_after_a_second(void)
{
	set_both(reconnect_timeout, 1);
	set_both(hb_interval, 100);
}

/* Connects with a deadline so short that a slow machine may need several tries. */
static bool connected_in_time(void)
{
	rank_close(&server.rank);
	rank_close(&client.rank);
	return !ends_connect(&server, &client);
}

TEST_F(linked, a_wrong_key_is_repaired_from_either_side)
{
	struct end *ends[] = { &client, &server };

	for (int round = 0; round < 6; round++) {
		ASSERT_EQ(0, break_and_recover(ends[round % 2], ends[!(round % 2)]));
		EXPECT_EQ(round + 2, conn_count(&client.conn, 0));
		EXPECT_EQ(round + 2, conn_count(&server.conn, 0));
		ASSERT_EQ(0, ends_exchange(&client, &server));
	}
}

TEST_F(fresh, a_write_may_fail_before_the_server_has_the_rtu)
{
	struct rv_post_write_params_out reply;

	/* Less than the CM takes to give up a REP, so a wait for that would end in EIO. */
	set_both(reconnect_timeout, 6 * slowdown());
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (unsigned int round = 0; round < scaled(24); round++) {
		ASSERT_EQ(0, break_lane(&client, &server, &reply));
		while (conn_count(&client.conn, 0) == reply.conn_count)
			sched_yield();
	}
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, a_timeout_beyond_32_bits_of_milliseconds_allows_a_repair)
{
	struct rv_post_write_params_out reply;

	/* Cut to 32 bits, this would be 8 ms. */
	set_both(reconnect_timeout, 115964117);
	let_rings_delay_repairs(_metadata);
	ASSERT_EQ(0, ends_hold_in_repair(&client, &server, &reply));
	usleep(100 * 1000);
	ASSERT_EQ(0, take_arrivals(&server, 0, 2 * SMALL_RING));
	EXPECT_EQ(2, conn_wait_count(&client.conn, 0, 1));
}

TEST_F(fresh, rule_1_each_write_behind_a_failure_completes_once)
{
	const __u32 bad = STALL_WRITES, limit = bad + 100;
	struct rv_post_write_params write;
	struct rv_event event;

	require_repairs_without_the_extension(_metadata);
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	write = numbered_write(&client, &server, bad);
	write.in.rkey = ~write.in.rkey;
	ASSERT_EQ(0, conn_post(&client.conn, &write));
	ASSERT_EQ(0, post_numbered(&client, &server, bad + 1, limit));
	ASSERT_EQ(0, take_arrivals(&server, 0, STALL_WRITES));

	/* A write that arrived may still fail, if the QP broke before its ACK was read. */
	for (__u32 number = 0; number < limit; number++) {
		ASSERT_EQ(0, rank_wait(&client.rank, &event));
		ASSERT_EQ(number, event.wc.wr_id);
		ASSERT_EQ(NUMBERED_LEN, event.wc.byte_len);
		ASSERT_TRUE(number < bad || event.wc.status != WC_SUCCESS);
	}
	EXPECT_EQ(2, conn_wait_count(&client.conn, 0, 1));
	EXPECT_EQ(0, ends_transfer(&client, &server));
}

TEST_F(fresh, rule_1_without_repairs_a_failure_is_final)
{
	struct rv_post_write_params_out reply;

	set_both(reconnect_timeout, 0);
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, break_lane(&client, &server, &reply));
	EXPECT_EQ(-EIO, conn_wait_count(&client.conn, 0, 1));
	EXPECT_EQ(-EIO, conn_wait_count(&server.conn, 0, 1));
	EXPECT_EQ(-EIO, conn_connected(&client.conn));
	EXPECT_EQ(-EIO, post_numbered(&client, &server, 0, 1));
}

TEST_F(fresh, rule_1_a_peer_that_never_repairs_gives_eio)
{
	struct rv_post_write_params_out reply;

	server.rank.params.reconnect_timeout = 0;
	client.rank.params.reconnect_timeout = 1000;
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, break_lane(&client, &server, &reply));
	EXPECT_EQ(-EIO, conn_wait_count(&client.conn, 0, 1));
}

TEST_F(fresh, rule_2_the_count_is_that_of_the_carrying_qp)
{
	const __u32 writes = 40 * scaled(8);
	__u32 counts[writes], dead_count = 0;
	struct rv_event event;

	set_both(cq_entries, 1024);
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (__u32 number = 0; number < writes; number++) {
		struct rv_post_write_params write = numbered_write(&client, &server, number);

		if (number % 40 == 20)
			write.in.rkey = ~write.in.rkey;
		ASSERT_EQ(0, conn_post_patiently(&client.conn, &write));
		counts[number] = write.out.conn_count;
		/* Spreads the posts over the failure, the repair and the next QP. */
		usleep(number % 3 * 100);
	}
	/* No write succeeds under a count with which an earlier one failed. */
	for (__u32 number = 0; number < writes; number++) {
		ASSERT_EQ(0, rank_wait(&client.rank, &event));
		ASSERT_EQ(number, event.wc.wr_id);
		if (event.wc.status == WC_SUCCESS) {
			ASSERT_LT(dead_count, counts[number]);
		} else {
			dead_count = counts[number];
			ASSERT_LT((int)dead_count, conn_wait_count(&client.conn, 0, dead_count));
		}
	}
	EXPECT_LT(0, dead_count);
}

static void expect_repair_to_wait_for_the_reader(struct __test_metadata *_metadata,
						 struct end *from, struct end *to)
{
	struct rv_post_write_params_out reply;

	let_rings_delay_repairs(_metadata);
	ASSERT_EQ(0, ends_hold_in_repair(from, to, &reply));
	/* This leaves one event more than the ring holds. */
	ASSERT_EQ(0, take_arrivals(to, 0, SMALL_RING));
	EXPECT_FALSE(wait_for_ms(conn_count(&from->conn, 0) != 1, 200 * slowdown()));
	EXPECT_EQ(-EAGAIN, post_numbered(from, to, 0, 1));
	EXPECT_EQ(1, conn_connected(&from->conn));

	ASSERT_EQ(0, take_arrival(&to->rank, SMALL_RING));
	EXPECT_EQ(2, conn_wait_count(&from->conn, 0, 1));
	EXPECT_EQ(SMALL_RING - 1, rank_pending(&to->rank));
	EXPECT_EQ(0, take_arrivals(to, SMALL_RING + 1, 2 * SMALL_RING));
	EXPECT_EQ(0, ends_exchange(from, to));
}

TEST_F(fresh, rule_3_the_count_waits_for_a_server_that_is_behind)
{
	expect_repair_to_wait_for_the_reader(_metadata, &client, &server);
}

TEST_F(fresh, rule_3_the_count_waits_for_a_client_that_is_behind)
{
	expect_repair_to_wait_for_the_reader(_metadata, &server, &client);
}

TEST_F(fresh, other_lanes_carry_on_during_a_repair)
{
	struct rv_post_write_params_out reply;
	struct end other;

	set_both(num_conn, 2);
	let_rings_delay_repairs(_metadata);
	ASSERT_EQ(0, ends_hold_in_repair(&client, &server, &reply));
	ASSERT_EQ(0, end_join(&other, &server));
	ASSERT_TRUE(wait_for(conn_stats(&client.conn, reply.sconn_index).dreq_sent ||
			     conn_stats(&client.conn, reply.sconn_index).dreq_recv));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, ends_transfer(&client, &other));
	EXPECT_EQ(1, conn_count(&client.conn, reply.sconn_index));

	/* A reader that leaves no longer holds up the repair. */
	rank_close(&server.rank);
	EXPECT_EQ(2, conn_wait_count(&client.conn, reply.sconn_index, 1));
	EXPECT_EQ(1, conn_count(&client.conn, !reply.sconn_index));
}

TEST_F(fresh, a_repair_that_takes_too_long_gives_eio_and_keeps_the_events)
{
	struct rv_post_write_params_out reply;

	let_rings_delay_repairs(_metadata);
	give_up_after_a_second();
	server.rank.params.cq_entries = SMALL_RING;
	ASSERT_TRUE(wait_for(connected_in_time()));
	ASSERT_EQ(0, post_numbered(&client, &server, 0, 2 * SMALL_RING));
	ASSERT_EQ(0, take_completions(&client, 0, 2 * SMALL_RING));
	ASSERT_EQ(0, break_lane(&client, &server, &reply));
	EXPECT_EQ(-EIO, conn_wait_count(&client.conn, 0, 1));
	EXPECT_EQ(-EIO, conn_wait_count(&server.conn, 0, 1));
	EXPECT_EQ(0, take_arrivals(&server, 0, 2 * SMALL_RING));
}

TEST_F(fresh, both_ends_can_close_during_a_repair)
{
	struct rv_post_write_params_out reply;

	let_rings_delay_repairs(_metadata);
	ASSERT_EQ(0, ends_hold_in_repair(&client, &server, &reply));
	ASSERT_TRUE(wait_for(conn_stats(&server.conn, 0).req_recv > 1));
	rank_close(&server.rank);
	rank_close(&client.rank);
	EXPECT_TRUE(wait_for(objects_are_freed(site)));
}

/*
 * An outage that ends is left to the tests on two hosts: rxe puts QP1 in error
 * for good once a CM message has failed for want of its source address.
 */
TEST_F(fresh, heartbeats_find_a_lost_address_and_eio_follows)
{
	struct adapter *adapter;

	/* An older rxe loses its place in QP1's queue, and the CM then waits for ever. */
	require(_metadata, !kernel_is_before(6, 0), "an rxe that steps past a failed send");
	adapter = use_own_adapter(_metadata);
	give_up_after_a_second();
	ASSERT_TRUE(wait_for(connected_in_time()));
	ASSERT_EQ(0, address_del(adapter->name, "198.18.0.3"));
	EXPECT_EQ(-EIO, conn_wait_count(&client.conn, 0, 1));
	EXPECT_LT(0, conn_stats(&client.conn, 0).reresolve_fail);
	EXPECT_LT(0, conn_stats(&client.conn, 0).send_hb_cqe_fail +
		     conn_stats(&client.conn, 0).recv_cqe_fail);
}

/* Recent versions of rxe put all QPs in error when the interface goes down. */
TEST_F(fresh, fast_registration_replaces_its_broken_qp)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct region region;

	override_param(_metadata, "force_fr", 1);
	ASSERT_EQ(0, end_start(&client) ?: region_dereg(&client.buf));
	ASSERT_EQ(0, netdev_set_up(adapter->name, false) ?: netdev_set_up(adapter->name, true));
	EXPECT_EQ(1, rank_evict(&client.rank, client.buf.addr, 1));
	EXPECT_EQ(0, region_alloc(&region, &client.rank, PAGE));

	ASSERT_EQ(0, netdev_set_up(adapter->name, false) ?: netdev_set_up(adapter->name, true));
	EXPECT_EQ(0, region_alloc(&region, &client.rank, PAGE));
	EXPECT_EQ(2 * PAGE, pinned_bytes());
}

TEST_F(fresh, the_deadline_cancels_an_unanswered_request)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	int qps = rdma_count(adapter->name, "qp");

	give_up_after_a_second();
	ASSERT_EQ(0, adapter_resolve_absent(adapter));
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &adapter->absent));
	ASSERT_EQ(0, conn_connect(&client.conn));
	EXPECT_EQ(-EIO, conn_wait_up(&client.conn));
	EXPECT_EQ(1, conn_stats(&client.conn, 0).req_sent);
	/* Left alone, the CM would repeat the request for 17 s. */
	EXPECT_TRUE(wait_for_ms(rdma_count(adapter->name, "qp") == qps, 10 * 1000));
}

TEST_F(fresh, deadlines_and_releases_interrupt_address_resolution)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rank ranks[8];
	struct conn conns[8];

	give_up_after_a_second();
	client.rank.params.num_conn = 4;
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++) {
		ranks[i] = client.rank;
		ranks[i].params.job_key[15] += i;
		ASSERT_EQ(0, rank_start(&ranks[i]));
		ASSERT_EQ(0, conn_create(&conns[i], &ranks[i], &adapter->absent));
		ASSERT_EQ(0, conn_connect(&conns[i]));
	}
	ASSERT_EQ(0, conn_release(&conns[0]));
	for (size_t i = 1; i < ARRAY_SIZE(ranks); i++) {
		EXPECT_EQ(-EIO, conn_wait_up(&conns[i]));
		EXPECT_LT(0, conn_stats(&conns[i], RV_CONN_STATS_AGGREGATE).resolve);
		EXPECT_EQ(0, conn_stats(&conns[i], RV_CONN_STATS_AGGREGATE).req_sent);
	}
}

TEST_HARNESS_MAIN
