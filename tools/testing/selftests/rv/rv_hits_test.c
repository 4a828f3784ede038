// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The hit table: its commands, its mappings, and counts that are not true. */
#include <sys/mman.h>

#include "rv_harness.h"

#define ENTRIES		4
#define READ_WRITE	(PROT_READ | PROT_WRITE)

static struct rank *const rank = &client.rank;
static const struct rv_hit_entry *entries;
static struct rv_hit_counts *counts;

static int add_table(__u32 size, __u32 flags)
{
	return rank_ioctl(rank, RV_IOCTL_HIT_TABLE, &(struct rv_hit_table_params){ size, flags });
}

static int report(__u32 entry, __u32 flags)
{
	struct rv_hit_release_params params = { entry, flags };

	return rank_ioctl(rank, RV_IOCTL_HIT_RELEASE, &params);
}

static int map_error(size_t length, int protection, int flags, off_t offset)
{
	return mmap(NULL, length, protection, flags, rank->fd, offset) == MAP_FAILED ? -errno : 0;
}

static void start(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, end_start(&client));
	ASSERT_EQ(0, add_table(ENTRIES, 0));
	entries = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, rank->fd, RV_HIT_ENTRIES_OFFSET);
	counts = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, rank->fd, RV_HIT_COUNTS_OFFSET);
	ASSERT_NE(MAP_FAILED, entries);
	ASSERT_NE(MAP_FAILED, counts);
}

TEST_F(fresh, the_table_is_announced_on_request)
{
	struct rv_capability_params caps = { RV_ABI_VER_MAJOR, RV_ABI_VER_MINOR };

	ASSERT_EQ(0, rank_open(rank));
	ASSERT_EQ(0, rank_ioctl(rank, RV_IOCTL_CAPABILITY, &caps));
	EXPECT_EQ(0, caps.capability & RV_CAP_HIT_TABLE);
	caps.capability = RV_CAP_HIT_TABLE;
	ASSERT_EQ(0, rank_ioctl(rank, RV_IOCTL_CAPABILITY, &caps));
	EXPECT_NE(0, caps.capability & RV_CAP_HIT_TABLE);
}

TEST_F(fresh, bad_commands_are_refused)
{
	ASSERT_EQ(0, rank_open(rank));
	EXPECT_EQ(-EINVAL, add_table(ENTRIES, 0));
	ASSERT_EQ(0, rank_attach(rank));
	EXPECT_EQ(-EINVAL, report(0, 0));
	EXPECT_EQ(-EINVAL, map_error(PAGE, PROT_READ, MAP_SHARED, RV_HIT_ENTRIES_OFFSET));
	EXPECT_EQ(-EINVAL, add_table(0, 0));
	EXPECT_EQ(-EINVAL, add_table(RV_MAX_HIT_ENTRIES + 1, 0));
	EXPECT_EQ(-EINVAL, add_table(ENTRIES, 1));
	ASSERT_EQ(0, add_table(RV_MAX_HIT_ENTRIES, 0));
	EXPECT_EQ(-EBUSY, add_table(ENTRIES, 0));
	EXPECT_EQ(-EINVAL, report(RV_MAX_HIT_ENTRIES, 0));
	EXPECT_EQ(-EINVAL, report(0, 1));
	EXPECT_EQ(0, report(RV_MAX_HIT_ENTRIES - 1, 0));
}

TEST_F(fresh, the_entries_cannot_be_written)
{
	start(_metadata);
	EXPECT_EQ(-EPERM, map_error(PAGE, READ_WRITE, MAP_SHARED, RV_HIT_ENTRIES_OFFSET));
	EXPECT_EQ(-1, mprotect((void *)entries, PAGE, READ_WRITE));
	EXPECT_EQ(-EINVAL, map_error(PAGE, PROT_READ, MAP_PRIVATE, RV_HIT_ENTRIES_OFFSET));
	EXPECT_EQ(-EINVAL, map_error(2 * PAGE, PROT_READ, MAP_SHARED, RV_HIT_ENTRIES_OFFSET));
	EXPECT_EQ(-EINVAL, map_error(PAGE, READ_WRITE, MAP_SHARED, RV_HIT_COUNTS_OFFSET + PAGE));
	EXPECT_EQ(MAP_FAILED, mremap(counts, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
}

TEST_F(fresh, a_child_has_no_table)
{
	start(_metadata);
	if (in_child(_metadata))
		_exit(!msync((void *)entries, PAGE, MS_ASYNC) || !msync(counts, PAGE, MS_ASYNC) ||
		      map_error(PAGE, READ_WRITE, MAP_SHARED, RV_HIT_COUNTS_OFFSET) != -EINVAL ||
		      report(0, 0) != -EINVAL);
}

TEST_F(fresh, an_entry_follows_its_region)
{
	__u32 number;

	start(_metadata);
	number = RV_HIT_ENTRY_OF(client.buf.handle);
	ASSERT_LT(number, ENTRIES);
	EXPECT_EQ(RV_HIT_VALID, entries[number].state);
	EXPECT_EQ(client.buf.handle, entries[number].mr_handle);
	EXPECT_EQ(client.buf.iova, entries[number].addr);
	EXPECT_EQ(client.buf.length, entries[number].length);
	EXPECT_EQ(client.buf.access, entries[number].access);
	EXPECT_EQ(client.buf.lkey, entries[number].lkey);
	EXPECT_EQ(client.buf.rkey, entries[number].rkey);

	counts[number].holds = 1;
	ASSERT_EQ(0, region_dereg(&client.buf));
	EXPECT_EQ(0, rank_evict(rank, client.buf.addr, PAGE));
	EXPECT_EQ(RV_HIT_VALID | RV_HIT_WATCHED, entries[number].state);
	EXPECT_EQ(-EINVAL, region_dereg(&client.buf));
	ASSERT_EQ(0, buf_replace(client.buf.addr, PAGE));
	EXPECT_EQ(RV_HIT_WATCHED, entries[number].state);

	EXPECT_EQ(0, report(number, 0));
	EXPECT_EQ(1, rank_cache_stats(rank).count);
	counts[number].holds = 0;
	EXPECT_EQ(0, report(number, 0));
	EXPECT_EQ(0, entries[number].state);
	EXPECT_EQ(0, rank_cache_stats(rank).count);
}

TEST_F(fresh, false_counts_keep_nothing_beyond_close)
{
	struct rv_evict_params evict = { .in = {
		.type = RV_EVICT_TYPE_AMOUNT,
		.amount.count = 100,
	} };
	struct region region;

	start(_metadata);
	memset(counts, 0xff, PAGE);
	ASSERT_EQ(0, region_dereg(&client.buf));
	for (int i = 0; i < 2 * ENTRIES; i++) {
		ASSERT_EQ(0, region_alloc(&region, rank, PAGE));
		ASSERT_EQ(0, region_dereg(&region));
	}
	EXPECT_EQ(0, rank_ioctl(rank, RV_IOCTL_EVICT, &evict));
	EXPECT_EQ(ENTRIES, rank_cache_stats(rank).count);

	munmap((void *)entries, PAGE);
	munmap(counts, PAGE);
	rank_close(rank);
	EXPECT_EQ(0, pinned_bytes());
}

TEST_HARNESS_MAIN
