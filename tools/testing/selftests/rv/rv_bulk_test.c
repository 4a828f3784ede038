// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Thousands of regions go in pieces, so that nobody waits for all of them.
 *
 * The cases look for a state that only work in pieces can show.  A thread that is
 * not scheduled in time misses it, so they have several tries.
 */
#include <pthread.h>

#include "rv_harness.h"

#define MAX_REGIONS	4096
#define HELD_EVERY	64
#define TRIES		8

static struct region regions[MAX_REGIONS];

/* Gives each of @count pages a region, and releases all but every @held_every'th, if any. */
static int fill_cache(void *pages, unsigned int count, unsigned int held_every)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < count; i++) {
		ret = region_reg(&regions[i], &client.rank, pages + i * PAGE, PAGE, ACCESS_RECV);
		if (!ret && (!held_every || i % held_every))
			ret = region_dereg(&regions[i]);
	}
	return ret;
}

struct watcher {
	pthread_t thread;
	unsigned int first, last;	/* the counts before and after the eviction */
	bool running, stop, saw_between;
};

static void *watch_count(void *context)
{
	struct watcher *watcher = context;

	while (!__atomic_load_n(&watcher->stop, __ATOMIC_RELAXED)) {
		unsigned int count = rank_cache_stats(&client.rank).count;

		watcher->saw_between |= count < watcher->first && count > watcher->last;
		__atomic_store_n(&watcher->running, true, __ATOMIC_RELAXED);
	}
	return NULL;
}

static bool eviction_is_seen_midway(struct __test_metadata *_metadata, unsigned int count)
{
	const unsigned int held = (count + HELD_EVERY - 1) / HELD_EVERY;
	struct watcher watcher = { .first = count, .last = held };
	void *pages = buf_alloc(count * PAGE);

	ASSERT_EQ(0, fill_cache(pages, count, HELD_EVERY));
	ASSERT_EQ(0, pthread_create(&watcher.thread, NULL, watch_count, &watcher));
	EXPECT_TRUE(wait_for(__atomic_load_n(&watcher.running, __ATOMIC_RELAXED)));
	EXPECT_EQ(count - held, rank_evict(&client.rank, pages, count * PAGE));
	__atomic_store_n(&watcher.stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(watcher.thread, NULL));
	EXPECT_EQ(held * PAGE, pinned_bytes());

	for (unsigned int i = 0; i < count; i += HELD_EVERY)
		ASSERT_EQ(0, region_dereg(&regions[i]));
	ASSERT_EQ(held, rank_evict(&client.rank, pages, count * PAGE));
	buf_free(pages, count * PAGE);
	return watcher.saw_between;
}

TEST_F(fresh, another_thread_gets_in_while_a_range_is_evicted)
{
	bool seen = false;

	require(_metadata, sysconf(_SC_NPROCESSORS_ONLN) > 1, "two CPUs");
	ASSERT_EQ(0, rank_start(&client.rank));
	for (int i = 0; !seen && i < TRIES; i++)
		seen = eviction_is_seen_midway(_metadata, scaled(MAX_REGIONS));
	EXPECT_TRUE(seen);
}

static bool miss_overtakes_unpinning(struct __test_metadata *_metadata, unsigned int count)
{
	void *pages = buf_alloc(count * PAGE), *other = buf_alloc(PAGE);
	struct region region;
	long long pinned;

	ASSERT_EQ(0, fill_cache(pages, count, 0));
	buf_free(pages, count * PAGE);
	ASSERT_EQ(0, region_reg(&region, &client.rank, other, PAGE, ACCESS_RECV));
	pinned = pinned_bytes();

	ASSERT_EQ(0, region_dereg(&region));
	buf_free(other, PAGE);
	ASSERT_TRUE(wait_for(!pinned_bytes()));
	return pinned > PAGE;
}

TEST_F(fresh, a_miss_does_not_wait_for_all_unmapped_regions)
{
	const unsigned int count = scaled(MAX_REGIONS);
	bool overtook = false;

	/* The cache is full, so the miss does need one of them to go. */
	override_param(_metadata, "max_regions", count);
	ASSERT_EQ(0, rank_start(&client.rank));
	for (int i = 0; !overtook && i < TRIES; i++)
		overtook = miss_overtakes_unpinning(_metadata, count);
	EXPECT_TRUE(overtook);
}

TEST_HARNESS_MAIN
