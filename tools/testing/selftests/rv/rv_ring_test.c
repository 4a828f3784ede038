// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The event ring: mapping it, filling it, and scribbling on it. */
#include <pthread.h>

#include "rv_harness.h"

static int map_errno(size_t length, int flags, off_t offset)
{
	return mmap(NULL, length, PROT_READ | PROT_WRITE, flags, client.rank.fd, offset) ==
	       MAP_FAILED ? -errno : 0;
}

static void unmap(struct rank *rank)
{
	munmap(rank->ring, RV_RING_ALLOC_LEN(rank->params.cq_entries));
	rank->ring = NULL;
}

TEST_F(fresh, bad_mappings_are_refused)
{
	const size_t length = RV_RING_ALLOC_LEN(client.rank.params.cq_entries);

	ASSERT_EQ(0, rank_open(&client.rank) ?: rank_attach(&client.rank));
	EXPECT_EQ(-EINVAL, map_errno(length, MAP_SHARED, PAGE));
	EXPECT_EQ(-EINVAL, map_errno(length + PAGE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map_errno(length - PAGE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map_errno(length, MAP_PRIVATE, 0));

	ASSERT_EQ(0, rank_map(&client.rank));
	EXPECT_TRUE(buf_is_zero(client.rank.ring, length));
	EXPECT_EQ(-EINVAL, map_errno(length, MAP_SHARED, 0));
	EXPECT_EQ(MAP_FAILED, mremap(client.rank.ring, length, length + PAGE, MREMAP_MAYMOVE));
}

TEST_F(fresh, a_file_without_a_ring_still_writes)
{
	client.rank.params.cq_entries = 0;
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(-EINVAL, map_errno(PAGE, MAP_SHARED, 0));
	pattern_fill(client.buf.addr, NUMBERED_LEN, 1);
	ASSERT_EQ(0, post_numbered(&client, &server, 0, 3));
	EXPECT_EQ(0, take_arrivals(&server, 0, 3));
	EXPECT_TRUE(pattern_matches(server.buf.addr, NUMBERED_LEN, 1));
}

TEST_F(fresh, unmapping_discards_events_until_the_next_mapping)
{
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	unmap(&server.rank);
	EXPECT_EQ(0, take_completions(&client, 0, STALL_WRITES));
	ASSERT_TRUE(wait_for(conn_stats(&server.conn, 0).recv_write_cqe == STALL_WRITES));

	ASSERT_EQ(0, rank_map(&server.rank));
	server.rank.ring->head = server.rank.ring->tail;
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(linked, a_child_that_exits_leaves_the_ring_mapped)
{
	if (in_child(_metadata))
		_exit(0);
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, the_smallest_ring_wraps)
{
	set_both(cq_entries, 2);
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, post_numbered(&client, &server, 0, 9));
	EXPECT_EQ(0, take_arrivals(&server, 0, 9));
	EXPECT_EQ(0, take_completions(&client, 0, 9));
	EXPECT_EQ(1, server.rank.ring->tail);
}

TEST_F(fresh, a_paused_reader_loses_nothing)
{
	set_both(cq_entries, 64);
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, post_numbered(&client, &server, 0, 500));
	ASSERT_TRUE(wait_for(rank_pending(&server.rank) == 63 && rank_pending(&client.rank) == 63));

	/* Like PSM3, this reader makes no call that could prompt the driver. */
	for (__u32 number = 0; number < 500; number++) {
		ASSERT_TRUE(wait_for(rank_pending(&server.rank)));
		ASSERT_EQ(0, take_arrival(&server.rank, number));
	}
	EXPECT_EQ(0, take_completions(&client, 0, 500));
	EXPECT_EQ(0, server.rank.ring->overflow_cnt + client.rank.ring->overflow_cnt);
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, unread_completions_are_bounded)
{
	const __u32 bound = 64 + 4096;
	__u32 posted = 0;
	int ret;

	set_both(q_depth, 64);
	client.rank.params.cq_entries = 2;
	server.rank.params.cq_entries = 0;
	ASSERT_EQ(0, ends_connect(&server, &client));
	do {
		ret = post_numbered(&client, &server, posted, posted + 1);
		if (!ret)
			posted++;
		else if (conn_stats(&client.conn, 0).outstand_send_write || posted < bound)
			ret = !wait_for(!conn_stats(&client.conn, 0).outstand_send_write);
	} while (!ret && posted <= bound + 1);
	EXPECT_EQ(-ENOMEM, ret);
	EXPECT_EQ(0, take_completions(&client, 0, 64));
	EXPECT_EQ(0, post_numbered(&client, &server, 0, 1));
}

TEST_F(fresh, closing_a_full_ring_frees_the_lanes_of_the_job)
{
	struct end other;

	let_rings_stall_lanes(_metadata);
	server.rank.params.cq_entries = SMALL_RING;
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, end_join(&other, &server));
	/* The bytes go to the rank that stays, and the events to the one that leaves. */
	server.buf = other.buf;
	ASSERT_EQ(0, post_numbered(&client, &server, 0, STALL_WRITES));
	ASSERT_EQ(0, take_completions(&client, 0, 2 * SMALL_RING));
	rank_close(&server.rank);
	EXPECT_EQ(0, take_completions(&client, 2 * SMALL_RING, STALL_WRITES));
	EXPECT_EQ(0, ends_exchange(&client, &other));
}

TEST_F(linked, wild_indexes_only_delay_events)
{
	const __u32 entries = server.rank.params.cq_entries;
	const __u32 wild[] = { entries, entries + 1, 1 << 20, INT32_MAX, 1U << 31, UINT32_MAX };
	struct rv_ring_header *ring = server.rank.ring;
	const __u32 count = 60;

	for (__u32 number = 0; number < count; number++) {
		ring->head = wild[number % ARRAY_SIZE(wild)];
		ring->tail = wild[number / 7 % ARRAY_SIZE(wild)];
		ASSERT_EQ(0, post_numbered(&client, &server, number, number + 1));
		ASSERT_EQ(0, take_completion(&client.rank, number));
	}
	EXPECT_TRUE(buf_is_zero(ring->entries, entries * sizeof(struct rv_event)));

	ring->tail = 0;
	__atomic_store_n(&ring->head, 0, __ATOMIC_RELEASE);
	EXPECT_EQ(0, take_arrivals(&server, 0, count));
}

TEST_F(linked, the_shared_tail_is_never_read)
{
	server.rank.ring->tail = 100;
	ASSERT_EQ(0, post_numbered(&client, &server, 5, 6));
	EXPECT_TRUE(wait_for(server.rank.ring->tail == 1));
	EXPECT_EQ(0, take_arrival(&server.rank, 5));
}

static void *remap_repeatedly(void *rank)
{
	for (unsigned int i = 0; i < scaled(100); i++) {
		unmap(rank);
		if (rank_map(rank))
			return rank;
	}
	return NULL;
}

/* The judge is lockdep: mmap holds mmap_lock, and pinning takes it. */
TEST_F(linked, mapping_and_registering_run_together)
{
	struct region region;
	pthread_t mapper;
	void *failed;

	ASSERT_EQ(0, pthread_create(&mapper, NULL, remap_repeatedly, &client.rank));
	for (unsigned int i = 0; i < scaled(100); i++)
		EXPECT_EQ(0, region_alloc(&region, &client.rank, PAGE));
	ASSERT_EQ(0, pthread_join(mapper, &failed));
	ASSERT_NULL(failed);
	EXPECT_EQ(0, transfer(&client.conn, &region, &server.buf));
}

TEST_HARNESS_MAIN
