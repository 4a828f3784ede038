/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Regions, and the index in which a cache keeps them. */
#ifndef _RV_MEM_INDEX_H
#define _RV_MEM_INDEX_H

#include <linux/interval_tree.h>
#include <linux/mmu_notifier.h>
#include <linux/xarray.h>

#include "mem_hits.h"

#define RV_RECENT_REGIONS 64
/* The most regions that an eviction looks at while the cache's lock is held once. */
#define RV_EVICT_PIECE 64
/* The handles of a rank's second cache differ from all of its first. */
#define RV_SIBLING_SLOTS XA_LIMIT(1U << 31, U32_MAX - 1)

/**
 * enum rv_region_state - the life of a region, which only moves forward
 * @RV_REGION_NEW: being registered; it has a handle, which does not work yet
 * @RV_REGION_CACHED: serves hits; on the idle list while it has no users
 * @RV_REGION_STALE: its mapping has changed, so it serves only its present users
 * @RV_REGION_RETIRED: has no users and no handle, and waits to be revoked
 */
enum rv_region_state {
	RV_REGION_NEW,
	RV_REGION_CACHED,
	RV_REGION_STALE,
	RV_REGION_RETIRED,
};

/**
 * struct rv_region - an entry of a cache
 * @pages: its addresses, and its place in one of the trees of the index
 * @access: the access flags, exactly as the user gave them
 * @state: see &enum rv_region_state
 * @huge: it may have pages of hugetlbfs; set before it enters the index
 * @shown: the hit table has it, so the process may hold it although it has no @users
 * @kept: it was found to be held in that way, and has one user for all such holds
 * @handle: its name in user space
 * @mr: its registration
 * @notifier: reports changes to the mapping of @pages; zero for a dma-buf
 * @holders: how many times user space has registered it and not yet released it
 * @users: @holders, @kept and the writes in flight from it.  Like the rest it changes
 *	under the cache's lock, except in rv_region_put_unless_last().
 * @node: in the idle or the retired list, and at last in those of the reaper
 *
 * A region without users can be freed as soon as the cache's lock is dropped.
 */
struct rv_region {
	struct interval_tree_node pages;
	u32 access;
	u8 state;
	bool huge;
	bool shown;
	bool kept;
	u64 handle;
	struct rv_mr mr;
	struct mmu_interval_notifier notifier;
	u64 holders;
	atomic64_t users;
	struct list_head node;
};

/**
 * struct rv_cache_stats - the contents and the history of a cache
 * @limit: the most bytes that it may hold
 * @bytes: in its regions, not counting retired ones
 * @bytes_in_use: in those that have users
 * @regions: their number, not counting retired ones
 * @in_use: the number of those that have users
 * @max_bytes: the peak of @bytes
 * @max_bytes_in_use: the peak of @bytes_in_use
 * @max_regions: the peak of @regions
 * @max_in_use: the peak of @in_use
 * @max_users: the most users that one region has had
 * @hits: requests that a cached region served
 * @misses: requests that added a region
 * @full: requests that found no room, even without the idle regions
 * @failed: requests whose pages could not be registered
 * @invalidations: regions whose mapping changed, or whose MR was taken away
 * @evictions: idle regions that were removed to make room, or on request
 */
struct rv_cache_stats {
	u64 limit;
	u64 bytes;
	u64 bytes_in_use;
	u32 regions;
	u32 in_use;
	u64 max_bytes;
	u64 max_bytes_in_use;
	u32 max_regions;
	u32 max_in_use;
	u32 max_users;
	u64 hits;
	u64 misses;
	u64 full;
	u64 failed;
	u64 invalidations;
	u64 evictions;
};

/**
 * struct rv_index - the regions of one cache; it has no lock but the cache's
 * @in_job_pd: the cached regions in the job's PD
 * @in_user_pds: those in the process's own PDs, apart so as not to slow the former
 * @stale: the stale regions
 * @handles: the regions of all three trees and a new one, by the index of their handle
 * @idle: cached regions without users, the least recently used first
 * @retired: regions that have just ended, which the cache passes on to its reaper
 * @generation: for rv_new_handle()
 * @stats: the counters
 * @slots: the indexes that its handles may have
 * @hits: its hit table, or NULL
 * @recent: a shortcut into @handles.  A post or a release mostly names a region
 *	that was taken just before.
 */
struct rv_index {
	struct rb_root_cached in_job_pd;
	struct rb_root_cached in_user_pds;
	struct rb_root_cached stale;
	struct xarray handles;
	struct list_head idle;
	struct list_head retired;
	u32 generation;
	struct rv_cache_stats stats;
	struct xa_limit slots;
	struct rv_hits *hits;
	struct rv_region *recent[RV_RECENT_REGIONS];
};

/* Some regions, summed up. */
struct rv_amount {
	u64 bytes;
	u64 count;
};

static inline unsigned long rv_region_size(const struct rv_region *region)
{
	return rv_range_size(region->pages.start, region->pages.last);
}

/* About what the core and a provider allocate for the region: an MR, and lists of its pages. */
static inline u64 rv_region_overhead(const struct rv_region *region)
{
	u32 fixed = region->mr.client->job->device->provider->mr_bytes ?: SZ_1K;

	return fixed + 48ULL * (rv_region_size(region) >> PAGE_SHIFT);
}

static inline void rv_amount_add(struct rv_amount *amount, const struct rv_region *region)
{
	amount->bytes += rv_region_size(region);
	amount->count++;
}

static inline bool rv_amount_covers(struct rv_amount amount, struct rv_amount need)
{
	return amount.bytes >= need.bytes && amount.count >= need.count;
}

static inline bool rv_region_contains(const struct rv_region *region, u64 addr, u64 length)
{
	return rv_range_contains(region->pages.start, region->pages.last, addr, length);
}

static inline struct rv_region **rv_index_recent(struct rv_index *index, u64 handle)
{
	return &index->recent[rv_handle_index(handle) % RV_RECENT_REGIONS];
}

static inline struct rv_region *rv_index_by_handle(struct rv_index *index, u64 handle)
{
	struct rv_region *region = *rv_index_recent(index, handle);

	if (likely(region && region->handle == handle))
		return region;
	region = xa_load(&index->handles, rv_handle_index(handle));
	if (!region || region->state == RV_REGION_NEW)
		return NULL;
	return region->handle == handle ? region : NULL;
}

/*
 * Drops one user, unless that would leave none.  Such a drop changes nothing but
 * the count, and so is the one thing that needs no lock.
 */
static inline bool rv_region_put_unless_last(struct rv_region *region)
{
	/* Pairs with the exchange below: what other users did comes before the last one's put. */
	s64 users = atomic64_read_acquire(&region->users);

	while (users > 1)
		if (atomic64_try_cmpxchg(&region->users, &users, users - 1))
			return true;
	return false;
}

void rv_index_init(struct rv_index *index);
void rv_index_destroy(struct rv_index *index);
int rv_index_reserve(struct rv_index *index, struct rv_region *region);
void rv_index_unreserve(struct rv_index *index, struct rv_region *region);
void rv_index_insert(struct rv_index *index, struct rv_region *region, bool stale);
void rv_index_show_entry(struct rv_index *index, u32 entry);
void rv_index_read_stats(struct rv_index *index, struct rv_cache_stats *stats);

struct rv_region *rv_index_hit(struct rv_index *index, const struct rv_mr_request *request);
struct rv_region *rv_index_find_source(struct rv_index *index, const struct rv_range *range,
				       u32 access);
void rv_index_hold(struct rv_index *index, struct rv_region *region);
void rv_index_use(struct rv_index *index, struct rv_region *region);

/* Each of these four returns whether it has retired the region. */
bool rv_index_unuse(struct rv_index *index, struct rv_region *region);
bool rv_index_release(struct rv_index *index, struct rv_region *region);
bool rv_index_release_kept(struct rv_index *index, struct rv_region *region);
bool rv_index_invalidate(struct rv_index *index, struct rv_region *region);
void rv_index_abandon(struct rv_index *index, struct rv_region *region);

struct rv_region *rv_index_oldest(struct rv_index *index);
bool rv_index_evict(struct rv_index *index, struct rv_region *region, struct rv_amount *evicted);
bool rv_index_evict_oldest(struct rv_index *index, struct rv_amount *evicted);
bool rv_index_evict_exact(struct rv_index *index, const struct rv_range *range, u32 access,
			  struct rv_amount *evicted);
bool rv_index_evict_range(struct rv_index *index, const struct rv_range *range,
			  struct rv_amount *evicted);
bool rv_index_sweep_range(struct rv_index *index, const struct rv_range *range,
			  unsigned long *cursor, struct rv_amount *evicted);

#endif /* _RV_MEM_INDEX_H */
