// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* POST_BATCH. */
#include "rv_harness.h"

#define SLICE	32

static struct rv_batch_write writes[RV_MAX_BATCH + 1];
static struct rv_batch_result results[RV_MAX_BATCH + 1];

/* Write number i carries slice i of the client's buffer to the same slice of the server's. */
static void prepare(void)
{
	pattern_fill(client.buf.addr, END_BUF_LEN, 1);
	memset(results, 0xff, sizeof(results));
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
		struct region src = region_part(&client.buf, i * SLICE, SLICE);
		struct region dst = region_part(&server.buf, i * SLICE, SLICE);

		writes[i] = batch_entry(write_params(&client.conn, &src, &dst, i, i));
	}
}

static int post(__u32 count)
{
	return rank_post_batch(&client.rank, writes, results, count);
}

/* Takes @count events of any order, and tells whether each number came once. */
static bool each_event_once(struct rank *rank, int count)
{
	bool seen[RV_MAX_BATCH] = {};
	struct rv_event event;

	for (int i = 0; i < count; i++) {
		__u64 number;

		if (rank_wait(rank, &event) || event.wc.status || event.wc.byte_len != SLICE)
			return false;
		number = event.event_type == RV_WC_RDMA_WRITE ? event.wc.wr_id : event.wc.imm_data;
		if (number >= count || seen[number])
			return false;
		seen[number] = true;
	}
	return true;
}

static void expect_delivered(struct __test_metadata *_metadata, int count)
{
	EXPECT_TRUE(each_event_once(&server.rank, count));
	EXPECT_TRUE(each_event_once(&client.rank, count));
	EXPECT_TRUE(pattern_matches(server.buf.addr, count * SLICE, 1));
	EXPECT_TRUE(buf_is_zero(server.buf.addr + count * SLICE, END_BUF_LEN - count * SLICE));
}

TEST_F(fresh, the_largest_batch_spreads_over_the_lanes)
{
	int on_lane[4] = {};

	set_both(num_conn, ARRAY_SIZE(on_lane));
	ASSERT_EQ(0, ends_connect(&server, &client));
	prepare();
	ASSERT_EQ(RV_MAX_BATCH, post(RV_MAX_BATCH));
	for (int i = 0; i < RV_MAX_BATCH; i++) {
		ASSERT_EQ(0, results[i].error | results[i].reserved);
		ASSERT_EQ(1, results[i].conn_count);
		ASSERT_GT(ARRAY_SIZE(on_lane), results[i].sconn_index);
		on_lane[results[i].sconn_index]++;
	}
	EXPECT_EQ(UINT16_MAX, results[RV_MAX_BATCH].error);
	expect_delivered(_metadata, RV_MAX_BATCH);
	for (size_t lane = 0; lane < ARRAY_SIZE(on_lane); lane++) {
		EXPECT_LT(0, on_lane[lane]);
		EXPECT_EQ(on_lane[lane], conn_stats(&server.conn, lane).recv_write_cqe);
	}
}

TEST_F(linked, one_lane_keeps_the_order_of_a_batch)
{
	prepare();
	ASSERT_EQ(150, post(150));
	EXPECT_EQ(0, take_arrivals(&server, 0, 150));
	EXPECT_EQ(0, take_completions(&client, 0, 150));
}

TEST_F(linked, a_batch_stops_at_the_first_refusal)
{
	prepare();
	writes[70].mr_handle++;
	ASSERT_EQ(70, post(200));
	EXPECT_EQ(0, results[69].error);
	EXPECT_EQ(EINVAL, results[70].error);
	EXPECT_TRUE(buf_is_zero(&results[71], (200 - 71) * sizeof(*results)));
	expect_delivered(_metadata, 70);
	EXPECT_EQ(70, conn_stats(&client.conn, 0).post_write);
}

TEST_F(fresh, a_full_queue_takes_part_of_a_batch)
{
	int taken;

	set_both(q_depth, STALL_WRITES);
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	ASSERT_EQ(0, take_completions(&client, 0, SMALL_RING));
	prepare();
	taken = post(RV_MAX_BATCH);
	ASSERT_LE(SMALL_RING, taken);
	ASSERT_GT(RV_MAX_BATCH, taken);
	EXPECT_EQ(ENOMEM, results[taken].error);

	ASSERT_EQ(0, take_arrivals(&server, 0, STALL_WRITES));
	ASSERT_EQ(0, take_completions(&client, SMALL_RING, STALL_WRITES));
	expect_delivered(_metadata, taken);
}

#define first_write_with(field, value) ({				\
	struct rv_batch_write __write = writes[0];			\
									\
	__write.field = (value);					\
	rank_post_batch(&client.rank, &__write, results, 1);		\
})

TEST_F(linked, bad_batches_are_refused_and_send_nothing)
{
	struct rv_batch_params batch = { ptr_to_u64(writes), ptr_to_u64(results), 1 };

	prepare();
	EXPECT_EQ(-EINVAL, post(0));
	EXPECT_EQ(-EINVAL, post(RV_MAX_BATCH + 1));
	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_POST_BATCH, batch, flags, 1));
	EXPECT_EQ(-EFAULT, rank_post_batch(&client.rank, NULL, results, 1));
	EXPECT_EQ(-EFAULT, rank_post_batch(&client.rank, writes, NULL, 1));
	EXPECT_EQ(-EFAULT, rank_post_batch(&client.rank, writes,
					   buf_read_only(results, sizeof(results)), 1));

	EXPECT_EQ(-EINVAL, first_write_with(flags, 1));
	EXPECT_EQ(-EINVAL, first_write_with(handle, 0));
	EXPECT_EQ(-EINVAL, first_write_with(mr_handle, 0));
	EXPECT_EQ(-EINVAL, first_write_with(loc_addr, UINT64_MAX - 1));
	EXPECT_EQ(-EINVAL, first_write_with(length, END_BUF_LEN + 1));
	EXPECT_EQ(EINVAL, results[0].error);

	ASSERT_EQ(1, post(1));
	expect_delivered(_metadata, 1);
	EXPECT_EQ(1, conn_stats(&client.conn, 0).post_write);
}

TEST_F(linked, one_batch_reaches_several_peers)
{
	struct conn to_third;
	struct end third;

	require(_metadata, nr_nodes >= 3, "three local nodes");
	rank_init(&third.rank, &nodes[2]);
	ASSERT_EQ(0, end_start(&third));
	ASSERT_EQ(0, conn_pair(&to_third, &client.rank, &third.conn, &third.rank));
	prepare();
	writes[2] = writes[1];
	writes[1] = batch_entry(write_params(&to_third, &client.buf, &third.buf, 7, 7));
	ASSERT_EQ(3, post(3));
	EXPECT_EQ(0, take_arrivals(&server, 0, 2));
	EXPECT_EQ(0, take_arrival(&third.rank, 7));
	EXPECT_TRUE(pattern_matches(server.buf.addr, 2 * SLICE, 1));
	EXPECT_TRUE(pattern_matches(third.buf.addr, END_BUF_LEN, 1));
}

TEST_HARNESS_MAIN
