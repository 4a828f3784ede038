/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A rank's cache of regions.  With mem_miss.h, this is the memory layer's interface. */
#ifndef _RV_MEM_CACHE_H
#define _RV_MEM_CACHE_H

#include <linux/sched.h>

#include "mem_reap.h"

struct rv_cache;

/* From rv_cache_try_get(): no cached region serves the request. */
#define RV_CACHE_MISS 1

/**
 * enum rv_cache_state - the life of a cache, which only moves forward
 * @RV_CACHE_NEW: its rank has not attached
 * @RV_CACHE_OPEN: serves its owner
 * @RV_CACHE_STOPPED: refuses all requests, but keeps its regions
 * @RV_CACHE_CLOSED: keeps only the regions that have writes in flight
 * @RV_CACHE_DRAINED: has revoked its last region
 */
enum rv_cache_state {
	RV_CACHE_NEW,
	RV_CACHE_OPEN,
	RV_CACHE_STOPPED,
	RV_CACHE_CLOSED,
	RV_CACHE_DRAINED,
};

/**
 * struct rv_cache_ops - what a cache tells its rank
 * @orphaned: the address space has ended; must not sleep
 * @drained: it is closed and its last region is revoked, so it needs @job no more
 */
struct rv_cache_ops {
	void (*orphaned)(struct rv_cache *cache);
	void (*drained)(struct rv_cache *cache, struct rv_job *job);
};

/**
 * struct rv_cache - the regions of one rank
 * @lock: protects the next five
 * @state: see &enum rv_cache_state
 * @orphaned: @mm has ended
 * @owner: @mm while the cache is open, and otherwise NULL
 * @index: the regions
 * @pressure: bytes that reclaim has asked for, and that no eviction has matched yet
 * @reaper: the regions that have retired
 * @client: the job and the rank that the regions are registered for
 * @mm: the address space that the regions are pages of
 * @max_region: see rv_cache_max_region()
 * @sentinel: reports the end of @mm
 * @ops: see &struct rv_cache_ops
 * @sibling: NULL, or a second cache of the rank, which releases the handles that
 *	this one does not know.  It is set before this one opens.
 */
struct rv_cache {
	spinlock_t lock;		/* protects this group */
	enum rv_cache_state state;
	bool orphaned;
	struct mm_struct *owner;
	struct rv_index index;
	u64 pressure;

	struct rv_reaper reaper;
	struct rv_mr_client client;
	struct mm_struct *mm;
	u64 max_region;
	struct mmu_interval_notifier sentinel;
	const struct rv_cache_ops *ops;
	struct rv_cache *sibling;
};

/**
 * struct rv_region_keys - what user space gets for a registration
 * @handle: names the region in a release or a post
 * @lkey: its local key
 * @rkey: its remote key
 */
struct rv_region_keys {
	u64 handle;
	u32 lkey;
	u32 rkey;
};

static inline void rv_region_get_keys(const struct rv_region *region, struct rv_region_keys *keys)
{
	keys->handle = region->handle;
	keys->lkey = region->mr.lkey;
	keys->rkey = region->mr.rkey;
}

void rv_cache_init(struct rv_cache *cache, u32 rank_id, const struct rv_cache_ops *ops);
u64 rv_cache_max_region(const struct rv_job *job, u64 limit);
int rv_cache_bind(struct rv_cache *cache);
void rv_cache_unbind(struct rv_cache *cache);
void rv_cache_open(struct rv_cache *cache, struct rv_job *job, struct rv_budget *budget, u64 limit);
void rv_cache_stop(struct rv_cache *cache);
bool rv_cache_close(struct rv_cache *cache);
void rv_cache_destroy(struct rv_cache *cache);

int rv_cache_try_get(struct rv_cache *cache, const struct rv_mr_request *request,
		     struct rv_region_keys *keys);
int rv_cache_put(struct rv_cache *cache, u64 handle, u64 addr, u64 length, u32 access);

int rv_cache_add_hits(struct rv_cache *cache, u32 size);
int rv_cache_mmap_hits(struct rv_cache *cache, struct vm_area_struct *vma);
int rv_cache_put_entry(struct rv_cache *cache, u32 entry);

int rv_cache_evict_exact(struct rv_cache *cache, const struct rv_range *range, u32 access,
			 struct rv_amount *evicted);
int rv_cache_evict_range(struct rv_cache *cache, const struct rv_range *range,
			 struct rv_amount *evicted);
int rv_cache_evict_amount(struct rv_cache *cache, struct rv_amount need, struct rv_amount *evicted);

/* For mem_miss.c and mem_gpu.c, while the cache is open or stopped */
int rv_cache_check_request(struct rv_cache *cache, const struct rv_mr_request *request);
int rv_cache_make_room(struct rv_cache *cache, const struct rv_mr_request *request,
		       struct rv_region_keys *keys);
void rv_cache_init_region(struct rv_cache *cache, struct rv_region *region,
			  const struct rv_mr_request *request);
struct rv_region *rv_cache_new_region(struct rv_cache *cache, const struct rv_mr_request *request);
void rv_cache_drop_new_region(struct rv_cache *cache, struct rv_region *region);
bool rv_cache_insert(struct rv_cache *cache, struct rv_region *region, unsigned long seq,
		     bool even_if_stale, struct rv_region_keys *keys);
void rv_cache_count_failure(struct rv_cache *cache);

/* For mem_reclaim.c, likewise */
u64 rv_cache_spare_bytes(struct rv_cache *cache);
struct rv_amount rv_cache_shed(struct rv_cache *cache, struct rv_amount need);
u64 rv_cache_relieve(struct rv_cache *cache, u64 bytes, unsigned long timeout);

static inline bool rv_cache_belongs_to(const struct rv_cache *cache, const struct mm_struct *mm,
				       const struct rv_job *job)
{
	return cache->mm == mm || cache->client.job == job;
}

static inline bool rv_cache_is_on(const struct rv_cache *cache, const struct rv_device *device)
{
	return cache->client.job->device == device;
}

int rv_cache_check_caller(struct rv_cache *cache);
int rv_cache_refuse_caller(const struct rv_cache *cache) __cold;
void rv_cache_read_stats(struct rv_cache *cache, struct rv_cache_stats *stats);
void rv_cache_remove_write(struct rv_region *region);

/**
 * rv_cache_freeze() - keep the cache as it is while writes are posted from it
 * @cache: the cache
 *
 * Until rv_cache_thaw(), no region retires, the cache is not stopped, and no
 * other thread posts.  Bottom halves are off, and the caller must not sleep.
 * The functions below are for a frozen cache.
 */
static inline void rv_cache_freeze(struct rv_cache *cache)
	__acquires(&cache->lock)
{
	spin_lock_bh(&cache->lock);
}

static inline void rv_cache_thaw(struct rv_cache *cache)
	__releases(&cache->lock)
{
	spin_unlock_bh(&cache->lock);
}

void rv_cache_invalidate(struct rv_cache *cache, struct rv_region *region);

/* Addresses mean something only in the address space that attached. */
static inline int rv_cache_check_owner(const struct rv_cache *cache)
{
	lockdep_assert_held(&cache->lock);

	return likely(cache->owner == current->mm) ? 0 : rv_cache_refuse_caller(cache);
}

/* The region that @handle names, or NULL. */
static inline struct rv_region *rv_cache_by_handle(struct rv_cache *cache, u64 handle)
{
	lockdep_assert_held(&cache->lock);

	return rv_index_by_handle(&cache->index, handle);
}

/* The region with this access that contains the range, or NULL.  @handle may be 0. */
static inline struct rv_region *rv_cache_find_source(struct rv_cache *cache, u64 handle, u64 addr,
						     u64 length, u32 access)
{
	struct rv_region *region;
	struct rv_range range;

	if (likely(handle)) {
		region = rv_cache_by_handle(cache, handle);
		if (region && region->access == access && rv_region_contains(region, addr, length))
			return region;
		return NULL;
	}
	if (!rv_range_init(&range, addr, length))
		return NULL;
	return rv_index_find_source(&cache->index, &range, access);
}

/*
 * Keeps a region registered until rv_cache_remove_write().  The write may have
 * been posted already: that function waits for the thaw before it lets a region
 * lose its last user.
 */
static inline void rv_cache_add_write(struct rv_cache *cache, struct rv_region *region)
{
	lockdep_assert_held(&cache->lock);

	rv_index_use(&cache->index, region);
}

#endif /* _RV_MEM_CACHE_H */
