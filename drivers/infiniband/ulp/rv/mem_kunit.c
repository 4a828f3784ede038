// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Unit tests of ranges and of the cache's bookkeeping, on regions without pages. */
#include <kunit/test.h>

#include "mem_index.h"

#define RV_TEST_ACCESS IBV_ACCESS_KERNEL

static struct rv_mr_client rv_test_client;

/* A cache uses its index with bottom halves off.  These tests do not, and lockdep must know. */
static struct lock_class_key rv_test_handles_key;

static int rv_index_test_init(struct kunit *test)
{
	struct rv_index *index = kunit_kzalloc(test, sizeof(*index), GFP_KERNEL);

	if (!index)
		return -ENOMEM;
	rv_index_init(index);
	lockdep_set_class(&index->handles.xa_lock, &rv_test_handles_key);
	test->priv = index;
	return 0;
}

static void rv_index_test_exit(struct kunit *test)
{
	struct rv_index *index = test->priv;

	if (index)
		rv_index_destroy(index);
}

static struct rv_range rv_pages(unsigned long first, unsigned long count)
{
	return (struct rv_range) { first << PAGE_SHIFT, ((first + count) << PAGE_SHIFT) - 1 };
}

static struct rv_region *rv_add_region(struct kunit *test, struct rv_range range, bool held)
{
	struct rv_region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	struct rv_index *index = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, region);
	KUNIT_ASSERT_EQ(test, rv_index_reserve(index, region), 0);
	rv_mr_init(&region->mr, &rv_test_client);
	region->pages.start = range.start;
	region->pages.last = range.last;
	region->access = RV_TEST_ACCESS;
	rv_index_insert(index, region, false);
	if (!held)
		rv_index_release(index, region);
	return region;
}

static void rv_test_ranges_widen_and_never_wrap(struct kunit *test)
{
	struct rv_range range;

	KUNIT_ASSERT_TRUE(test, rv_range_init(&range, 2 * PAGE_SIZE - 1, 2));
	KUNIT_EXPECT_EQ(test, range.start, PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, range.last, 3 * PAGE_SIZE - 1);
	KUNIT_ASSERT_TRUE(test, rv_range_init(&range, 0, PAGE_MASK));
	KUNIT_EXPECT_EQ(test, rv_range_size(range.start, range.last), PAGE_MASK);

	KUNIT_EXPECT_FALSE(test, rv_range_init(&range, PAGE_SIZE, 0));
	KUNIT_EXPECT_FALSE(test, rv_range_init(&range, PAGE_MASK, 1));
	KUNIT_EXPECT_FALSE(test, rv_range_init(&range, U64_MAX, 2));
	KUNIT_EXPECT_FALSE(test, rv_range_init(&range, 2, U64_MAX));
}

static void rv_test_containment_never_wraps(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, rv_range_contains(4096, 8191, 4096, 4096));
	KUNIT_EXPECT_TRUE(test, rv_range_contains(4096, 8191, 8192, 0));
	KUNIT_EXPECT_FALSE(test, rv_range_contains(4096, 8191, 4095, 2));
	KUNIT_EXPECT_FALSE(test, rv_range_contains(4096, 8191, 8191, 2));
	KUNIT_EXPECT_FALSE(test, rv_range_contains(4096, 8191, 8193, 0));
	KUNIT_EXPECT_FALSE(test, rv_range_contains(4096, 8191, 4097, U64_MAX));
	KUNIT_EXPECT_FALSE(test, rv_range_contains(4096, 8191, 4096, BIT_ULL(32) + 1));
	KUNIT_EXPECT_FALSE(test, rv_range_contains(4096, 8191, BIT_ULL(32) + 4096, 1));
}

static void rv_test_search_agrees_with_a_scan(struct kunit *test)
{
	struct rv_index *index = test->priv;
	unsigned int first, count, i;
	struct rv_region *regions[24];

	for (i = 0; i < ARRAY_SIZE(regions); i++)
		regions[i] = rv_add_region(test, rv_pages(i * 7 % 31, 1 + i * 5 % 6), false);

	for (first = 0; first < 40; first++) {
		for (count = 1; count < 8; count++) {
			struct rv_range range = rv_pages(first, count);
			size_t size = count * PAGE_SIZE;
			struct rv_region *found;
			bool covered = false;

			found = rv_index_find_source(index, &range, RV_TEST_ACCESS);
			for (i = 0; i < ARRAY_SIZE(regions); i++)
				covered |= rv_region_contains(regions[i], range.start, size);
			KUNIT_EXPECT_EQ(test, !!found, covered);
			KUNIT_EXPECT_TRUE(test, !found ||
					  rv_region_contains(found, range.start, size));
			KUNIT_EXPECT_NULL(test, rv_index_find_source(index, &range, 0));
		}
	}
}

static void rv_test_stale_region_serves_only_its_users(struct kunit *test)
{
	struct rv_index *index = test->priv;
	struct rv_mr_request request = { .range = rv_pages(1, 2), .access = RV_TEST_ACCESS };
	struct rv_region *region = rv_add_region(test, request.range, true);

	/* A write in flight */
	rv_index_use(index, region);
	KUNIT_EXPECT_FALSE(test, rv_index_invalidate(index, region));
	KUNIT_EXPECT_NULL(test, rv_index_hit(index, &request));
	rv_index_abandon(index, region);
	KUNIT_EXPECT_PTR_EQ(test, rv_index_by_handle(index, region->handle), region);

	KUNIT_EXPECT_TRUE(test, rv_index_unuse(index, region));
	KUNIT_EXPECT_NULL(test, rv_index_by_handle(index, region->handle));
	KUNIT_EXPECT_TRUE(test, list_is_singular(&index->retired));
	KUNIT_EXPECT_EQ(test, index->stats.bytes, 0);
	KUNIT_EXPECT_EQ(test, index->stats.bytes_in_use, 0);
}

static void rv_test_only_the_last_user_needs_the_lock(struct kunit *test)
{
	struct rv_region *region = rv_add_region(test, rv_pages(1, 1), true);
	struct rv_index *index = test->priv;

	/* A write in flight, beside the holder */
	rv_index_use(index, region);
	KUNIT_EXPECT_TRUE(test, rv_region_put_unless_last(region));
	KUNIT_EXPECT_FALSE(test, rv_region_put_unless_last(region));
	KUNIT_EXPECT_EQ(test, index->stats.in_use, 1);

	KUNIT_EXPECT_FALSE(test, rv_index_release(index, region));
	KUNIT_EXPECT_FALSE(test, rv_region_put_unless_last(region));
	KUNIT_EXPECT_EQ(test, index->stats.in_use, 0);
	KUNIT_EXPECT_TRUE(test, list_is_singular(&index->idle));
}

static void rv_test_eviction_counts_past_32_bits(struct kunit *test)
{
	struct rv_index *index = test->priv;
	struct rv_range range = rv_pages(0, SZ_1G >> PAGE_SHIFT);
	struct rv_region *held = rv_add_region(test, range, true);
	struct rv_amount evicted = {};
	unsigned int i;

	for (i = 0; i < 5; i++)
		rv_add_region(test, range, false);
	KUNIT_EXPECT_TRUE(test, rv_index_evict_range(index, &range, &evicted));
	KUNIT_EXPECT_EQ(test, evicted.count, 5);
	KUNIT_EXPECT_EQ(test, evicted.bytes, 5ULL * SZ_1G);
	KUNIT_EXPECT_EQ(test, index->stats.max_bytes, 6ULL * SZ_1G);
	KUNIT_EXPECT_EQ(test, held->state, RV_REGION_CACHED);
	KUNIT_EXPECT_FALSE(test, rv_index_evict_oldest(index, &evicted));
}

static void rv_test_a_large_range_is_evicted_in_pieces(struct kunit *test)
{
	struct rv_range range = rv_pages(10, 2);
	struct rv_index *index = test->priv;
	struct rv_amount evicted = {};
	unsigned long cursor = 0;
	unsigned int i, pieces;

	/* The held ones fill the first piece, so it has to be possible to get past them. */
	for (i = 0; i < RV_EVICT_PIECE; i++)
		rv_add_region(test, rv_pages(9, 2), true);
	for (i = 0; i < RV_EVICT_PIECE; i++) {
		rv_add_region(test, rv_pages(11, 2), false);
		rv_add_region(test, rv_pages(i % 2 ? 9 : 12, 1), false);
	}
	KUNIT_EXPECT_FALSE(test, rv_index_evict_range(index, &range, &evicted));
	for (pieces = 1; !rv_index_sweep_range(index, &range, &cursor, &evicted); pieces++)
		KUNIT_ASSERT_LT(test, pieces, 3);
	KUNIT_EXPECT_EQ(test, pieces, 3);
	KUNIT_EXPECT_EQ(test, evicted.count, RV_EVICT_PIECE);
	KUNIT_EXPECT_EQ(test, evicted.bytes, RV_EVICT_PIECE * 2 * PAGE_SIZE);
}

static void rv_test_handles_are_never_zero(struct kunit *test)
{
	u32 generation = U32_MAX;

	KUNIT_EXPECT_EQ(test, rv_new_handle(&generation, 0), BIT_ULL(32));
}

static struct kunit_case rv_index_cases[] = {
	KUNIT_CASE(rv_test_ranges_widen_and_never_wrap),
	KUNIT_CASE(rv_test_containment_never_wraps),
	KUNIT_CASE(rv_test_search_agrees_with_a_scan),
	KUNIT_CASE(rv_test_stale_region_serves_only_its_users),
	KUNIT_CASE(rv_test_only_the_last_user_needs_the_lock),
	KUNIT_CASE(rv_test_eviction_counts_past_32_bits),
	KUNIT_CASE(rv_test_a_large_range_is_evicted_in_pieces),
	KUNIT_CASE(rv_test_handles_are_never_zero),
	{}
};

static struct kunit_suite rv_index_suite = {
	.name = "rv_cache",
	.init = rv_index_test_init,
	.exit = rv_index_test_exit,
	.test_cases = rv_index_cases,
};

kunit_test_suite(rv_index_suite);
