// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Changes to the address space under cached and held regions. */
#include <pthread.h>

#include "lib/remap.h"
#include "rv_harness.h"

/* Registers the range afresh and checks that it sends and receives what is mapped now. */
static int use_range(void *addr, size_t length)
{
	struct region peer = region_part(&server.buf, 0, length);
	struct region region;

	return region_reg(&region, &client.rank, addr, length, ACCESS_RECV) ?:
	       transfer(&client.conn, &region, &peer) ?: transfer(&server.conn, &peer, &region) ?:
	       region_dereg(&region);
}

TEST_F(linked, an_idle_region_is_dropped)
{
	ASSERT_EQ(0, region_dereg(&client.buf));
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		ASSERT_EQ(0, changes[i](client.buf.addr, END_BUF_LEN));
		EXPECT_EQ(0, use_range(client.buf.addr, END_BUF_LEN))
			TH_LOG("change %zu", i);
		EXPECT_EQ(i + 1, rank_cache_stats(&client.rank).remove);
	}
}

TEST_F(linked, a_change_next_door_leaves_a_region_cached)
{
	void *pages = buf_alloc(3 * PAGE);

	ASSERT_EQ(0, use_range(pages + PAGE, PAGE));
	ASSERT_EQ(0, map_over(pages, PAGE));
	ASSERT_EQ(0, map_over(pages + 2 * PAGE, PAGE));
	EXPECT_EQ(0, use_range(pages + PAGE, PAGE));
	EXPECT_EQ(1, rank_cache_stats(&client.rank).hit);
}

TEST_F(linked, a_region_changed_while_held_gives_no_later_hit)
{
	ASSERT_EQ(0, map_over(client.buf.addr, END_BUF_LEN));
	ASSERT_EQ(0, region_dereg(&client.buf));
	EXPECT_TRUE(wait_for(pinned_bytes() == END_BUF_LEN));
	EXPECT_EQ(0, use_range(client.buf.addr, END_BUF_LEN));
	EXPECT_EQ(0, rank_cache_stats(&client.rank).hit);
}

TEST_F(linked, a_stale_held_region_does_not_block_its_range)
{
	void *pages = buf_alloc(4 * PAGE);
	struct rv_post_write_params write;
	struct region stale;

	ASSERT_EQ(0, region_reg(&stale, &client.rank, pages + PAGE, 2 * PAGE, ACCESS_RECV));
	pattern_fill(stale.addr, stale.length, 1);
	ASSERT_EQ(0, map_over(pages, 4 * PAGE));
	EXPECT_EQ(0, use_range(stale.addr, stale.length));
	EXPECT_EQ(0, use_range(pages, 4 * PAGE));
	EXPECT_EQ(0, use_range(pages + 2 * PAGE, PAGE));

	/* Its holder still has the pages that were registered. */
	write = write_params(&client.conn, &stale, &server.buf, 0, 1);
	ASSERT_EQ(0, conn_post(&client.conn, &write));
	ASSERT_EQ(0, take_arrival(&server.rank, 0));
	EXPECT_TRUE(pattern_matches(server.buf.addr, stale.length, 1));
	EXPECT_EQ(0, region_dereg(&stale));
}

TEST_F(linked, a_post_without_handle_prefers_the_live_region)
{
	struct region live;

	ASSERT_EQ(0, map_over(client.buf.addr, END_BUF_LEN));
	ASSERT_EQ(0, region_reg(&live, &client.rank, client.buf.addr, END_BUF_LEN, ACCESS_RECV));
	live.handle = 0;
	EXPECT_EQ(0, transfer(&client.conn, &live, &server.buf));
}

TEST_F(linked, held_regions_survive_a_fork)
{
	ASSERT_EQ(0, share_with_child(NULL, 0));
	EXPECT_EQ(0, ends_exchange(&server, &client));
	client.buf.handle = 0;
	EXPECT_EQ(0, ends_transfer(&client, &server));
}

TEST_F(fresh, a_source_can_go_while_its_write_is_in_flight)
{
	struct rv_post_write_params write;
	struct region src, dst;
	long long pinned;

	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	ASSERT_EQ(0, region_alloc(&dst, &server.rank, PAGE));
	pinned = pinned_bytes();
	ASSERT_EQ(0, region_alloc(&src, &client.rank, PAGE));
	pattern_fill(src.addr, PAGE, 1);
	write = write_params(&client.conn, &src, &dst, STALL_WRITES, STALL_WRITES);
	ASSERT_EQ(0, conn_post(&client.conn, &write));

	ASSERT_EQ(0, region_dereg(&src));
	EXPECT_EQ(0, rank_evict(&client.rank, src.addr, PAGE));
	buf_free(src.addr, PAGE);
	EXPECT_EQ(pinned + PAGE, pinned_bytes());

	ASSERT_EQ(0, ends_resume(&client, &server));
	EXPECT_EQ(WC_SUCCESS, take_completion(&client.rank, STALL_WRITES));
	EXPECT_EQ(0, take_arrival(&server.rank, STALL_WRITES));
	EXPECT_TRUE(pattern_matches(dst.addr, PAGE, 1));
	EXPECT_TRUE(wait_for(pinned_bytes() == pinned));
}

#define RACE_LEN	(16 * PAGE)

struct race {
	void *addr;
	int (*change)(void *addr, size_t length);
	bool over;
};

static void *make_changes(void *arg)
{
	struct race *race = arg;
	int ret = 0;

	for (int i = 0; i < 2; i++)
		ret |= race->change(race->addr, RACE_LEN);
	__atomic_store_n(&race->over, true, __ATOMIC_RELEASE);
	return ret ? race : NULL;
}

TEST_F(linked, registration_races_with_changes)
{
	void *pages = buf_alloc(RACE_LEN);

	for (unsigned int round = 0; round < scaled(6) * ARRAY_SIZE(changes); round++) {
		struct race race = { pages, changes[round % ARRAY_SIZE(changes)] };
		struct region region;
		pthread_t changer;
		void *failed;

		ASSERT_EQ(0, pthread_create(&changer, NULL, make_changes, &race));
		/* Evicting first makes each a miss, and leaves the last one cached. */
		do {
			ASSERT_LE(0, rank_evict(&client.rank, pages, RACE_LEN));
			ASSERT_EQ(0, region_reg(&region, &client.rank, pages, RACE_LEN,
						ACCESS_RECV));
			ASSERT_EQ(0, region_dereg(&region));
		} while (!__atomic_load_n(&race.over, __ATOMIC_ACQUIRE));
		ASSERT_EQ(0, pthread_join(changer, &failed));
		ASSERT_NULL(failed);
		ASSERT_EQ(0, use_range(pages + RACE_LEN - PAGE, PAGE));
	}
}

TEST_HARNESS_MAIN
