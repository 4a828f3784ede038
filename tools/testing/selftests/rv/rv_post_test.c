// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* POST_RDMA_WR_IMMED: its events, its refusals, and the choice of a lane. */
#include "rv_harness.h"

#define post_with(field, value) spoiled(&client.rank, RV_IOCTL_POST_RDMA_WR_IMMED,	\
	numbered_write(&client, &server, 1), in.field, value)

TEST_F(linked, both_events_are_exact)
{
	const struct rv_post_write_params_out reply = { .sconn_index = 0, .conn_count = 1 };
	struct rv_event seen, sent = {
		.event_type = RV_WC_RDMA_WRITE,
		.wc = { .wr_id = 0xfedcba9876543210, .byte_len = END_BUF_LEN },
	}, arrived = {
		.event_type = RV_WC_RECV_RDMA_WITH_IMM,
		.wc = { .imm_data = 0x123456, .byte_len = END_BUF_LEN },
	};
	struct rv_post_write_params write = write_params(&client.conn, &client.buf, &server.buf,
							 arrived.wc.imm_data, sent.wc.wr_id);

	sent.wc.conn_handle = client.conn.event_handle;
	arrived.wc.conn_handle = server.conn.event_handle;
	memset(client.rank.ring->entries, 0xff, sizeof(seen));
	memset(server.rank.ring->entries, 0xff, sizeof(seen));
	pattern_fill(client.buf.addr, END_BUF_LEN, 1);

	ASSERT_EQ(0, conn_post(&client.conn, &write));
	EXPECT_EQ(0, memcmp(&reply, &write.out, sizeof(reply)));
	ASSERT_EQ(0, rank_wait(&server.rank, &seen));
	EXPECT_EQ(0, memcmp(&arrived, &seen, sizeof(seen)));
	EXPECT_TRUE(pattern_matches(server.buf.addr, END_BUF_LEN, 1));
	ASSERT_EQ(0, rank_wait(&client.rank, &seen));
	EXPECT_EQ(0, memcmp(&sent, &seen, sizeof(seen)));
}

TEST_F(linked, any_length_and_alignment_arrives_and_nothing_else_changes)
{
	const size_t lengths[] = { 0, 1, 3, 1023, 1024, 1025, PAGE, 3 * PAGE + 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t offset = PAGE - 1 - i, end = offset + lengths[i];
		struct region src = region_part(&client.buf, i * 5, lengths[i]);
		struct region dst = region_part(&server.buf, offset, lengths[i]);

		memset(server.buf.addr, 0, END_BUF_LEN);
		EXPECT_EQ(0, transfer(&client.conn, &src, &dst))
			TH_LOG("%zu bytes", lengths[i]);
		EXPECT_TRUE(buf_is_zero(server.buf.addr, offset));
		EXPECT_TRUE(buf_is_zero(server.buf.addr + end, END_BUF_LEN - end));
	}
}

TEST_F(linked, a_bad_source_is_refused_and_sends_nothing)
{
	__u64 start = ptr_to_u64(client.buf.addr);

	EXPECT_EQ(-EINVAL, post_with(loc_mr_handle, client.buf.handle + 1));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_handle, client.buf.handle + (1ULL << 32)));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_access, ACCESS_SEND));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_addr, start - 1));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_length, END_BUF_LEN + 1));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_length, UINT64_MAX));
	EXPECT_EQ(-EINVAL, post_with(loc_addr, start - 1));
	EXPECT_EQ(-EINVAL, post_with(loc_addr, start + END_BUF_LEN - 1));
	EXPECT_EQ(-EINVAL, post_with(loc_addr, UINT64_MAX - 3));
	EXPECT_EQ(-EINVAL, post_with(length, END_BUF_LEN + 1));
	EXPECT_EQ(-EINVAL, post_with(length, (1ULL << 32) + 1));
	EXPECT_EQ(-EINVAL, post_with(length, -start + 1));

	EXPECT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(1, conn_stats(&client.conn, 0).post_write);
}

TEST_F(linked, an_unwritable_reply_sends_nothing)
{
	struct rv_post_write_params write = numbered_write(&client, &server, 0);

	EXPECT_EQ(-EFAULT, conn_post(&client.conn, buf_read_only(&write, sizeof(write))));
	EXPECT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(1, conn_stats(&client.conn, 0).post_write);
}

TEST_F(linked, without_a_handle_the_source_is_found_by_range)
{
	struct region registered = client.buf;

	client.buf.handle = 0;
	EXPECT_EQ(0, ends_transfer(&client, &server));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_access, ACCESS_SEND));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_length, END_BUF_LEN + 1));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_length, UINT64_MAX));

	ASSERT_EQ(0, region_dereg(&registered));
	ASSERT_EQ(1, rank_evict(&client.rank, registered.addr, 1));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_handle, 0));
	EXPECT_EQ(-EINVAL, post_with(loc_mr_handle, registered.handle));
}

TEST_F(fresh, writes_rotate_over_the_lanes)
{
	set_both(num_conn, 3);
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (int i = 0; i < 6; i++)
		ASSERT_EQ(0, ends_transfer(&client, &server));
	for (int lane = 0; lane < 3; lane++) {
		EXPECT_EQ(2, conn_stats(&client.conn, lane).post_write);
		EXPECT_EQ(2, conn_stats(&server.conn, lane).recv_write_cqe);
	}
}

/* Posts numbered writes from *@next on until one is refused, and returns why. */
static int post_until_refused(__u32 *next)
{
	int ret;

	while (!(ret = post_numbered(&client, &server, *next, *next + 1)))
		++*next;
	return ret;
}

static bool filled_to_depth(__u32 *next)
{
	return post_until_refused(next) == -ENOMEM && *next > STALL_WRITES &&
	       conn_stats(&client.conn, 0).outstand_send_write == client.rank.info.q_depth;
}

TEST_F(fresh, q_depth_writes_fit_and_complete_in_order)
{
	__u32 posted = STALL_WRITES;

	set_both(q_depth, 2 * STALL_WRITES);
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	ASSERT_TRUE(wait_for(filled_to_depth(&posted)));
	EXPECT_GE(3 * STALL_WRITES, posted);
	EXPECT_EQ(0, take_arrivals(&server, 0, posted));
	EXPECT_EQ(0, take_completions(&client, 0, posted));
	EXPECT_EQ(0, ends_transfer(&client, &server));
}

TEST_F(fresh, a_depth_of_one_works)
{
	set_both(q_depth, 1);
	set_both(num_conn, 2);
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, writes_posted_before_close_still_arrive)
{
	client.rank.params.cq_entries = 4 * STALL_WRITES;
	/* If peers could write to the source, close() would not leave it behind. */
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, region_reg(&client.buf, &client.rank, buf_alloc(END_BUF_LEN), END_BUF_LEN,
				ACCESS_SEND));
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	ASSERT_EQ(0, region_alloc(&server.buf, &server.rank, PAGE));
	pattern_fill(client.buf.addr, PAGE, 1);
	ASSERT_EQ(0, post_numbered(&client, &server, STALL_WRITES, STALL_WRITES + 1));
	rank_close(&client.rank);
	EXPECT_TRUE(buf_is_zero(server.buf.addr, PAGE));

	EXPECT_EQ(0, take_arrivals(&server, 0, STALL_WRITES + 1));
	EXPECT_TRUE(pattern_matches(server.buf.addr, NUMBERED_LEN, 1));
	EXPECT_TRUE(wait_for(pinned_bytes() == END_BUF_LEN + PAGE));
}

TEST_HARNESS_MAIN
