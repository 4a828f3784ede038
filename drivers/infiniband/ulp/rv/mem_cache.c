// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The cache of regions: its life, and each step that takes its lock.
 *
 * A hit takes only that lock, so nobody holds it for more than a few regions.  An
 * MMU notifier watches each region.  It only retires the region, and leaves the
 * revocation to the reaper.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "mem_cache.h"

/* How long munmap() waits for huge pages to be unpinned. */
#define RV_UNMAP_WAIT HZ

static struct rv_cache *rv_cache_of(const struct rv_region *region)
{
	return container_of(region->mr.client, struct rv_cache, client);
}

/* Hands the regions that have just retired to the reaper, which the caller then runs. */
static void rv_cache_pass_on(struct rv_cache *cache)
{
	lockdep_assert_held(&cache->lock);

	if (!list_empty(&cache->index.retired))
		rv_reaper_add(&cache->reaper, &cache->index.retired);
}

/* A cache with a backlog is not drained, so under its lock the work can still be queued. */
static noinline void rv_cache_reap_later(struct rv_cache *cache)
{
	bool any = !list_empty(&cache->index.retired);

	rv_cache_pass_on(cache);
	if (any || rv_reaper_backlog(&cache->reaper).count)
		rv_reaper_kick(&cache->reaper);
}

/*
 * A pinned page outlives its mapping, which a process cannot tell as long as it
 * gets another in its place.  But the pool of huge pages may have no other, so
 * these are unpinned before the call that unmaps them returns.
 */
static bool rv_cache_owner_unmaps(const struct mmu_notifier_range *range)
{
	return range->mm == current->mm && mmu_notifier_range_blockable(range) &&
	       (range->event == MMU_NOTIFY_UNMAP || range->event == MMU_NOTIFY_CLEAR);
}

static bool rv_region_notify(struct mmu_interval_notifier *notifier,
			     const struct mmu_notifier_range *range, unsigned long seq)
{
	struct rv_region *region = container_of(notifier, struct rv_region, notifier);
	struct rv_cache *cache = rv_cache_of(region);
	bool retires, holds_huge_pages;

	spin_lock_bh(&cache->lock);
	mmu_interval_set_seq(notifier, seq);
	retires = rv_index_invalidate(&cache->index, region);
	holds_huge_pages = region->state == RV_REGION_RETIRED && region->huge;
	/* A thread that has retired it earlier may be waiting for this invalidation. */
	if (retires || holds_huge_pages)
		rv_cache_reap_later(cache);
	spin_unlock_bh(&cache->lock);

	if (holds_huge_pages && rv_cache_owner_unmaps(range))
		rv_reaper_wait(&cache->reaper, RV_REAP_ALL, RV_UNMAP_WAIT);
	return true;
}

static const struct mmu_interval_notifier_ops rv_region_notifier_ops = {
	.invalidate = rv_region_notify,
};

/* Ends the hits on a region, which is revoked once it has no user. */
void rv_cache_invalidate(struct rv_cache *cache, struct rv_region *region)
{
	lockdep_assert_held(&cache->lock);

	if (rv_index_invalidate(&cache->index, region))
		rv_cache_reap_later(cache);
}

static void rv_region_lost(struct rv_mr *mr)
{
	struct rv_region *region = container_of(mr, struct rv_region, mr);
	struct rv_cache *cache = rv_cache_of(region);

	spin_lock_bh(&cache->lock);
	rv_cache_invalidate(cache, region);
	spin_unlock_bh(&cache->lock);
}

static bool rv_cache_notify(struct mmu_interval_notifier *notifier,
			    const struct mmu_notifier_range *range, unsigned long seq)
{
	struct rv_cache *cache = container_of(notifier, struct rv_cache, sentinel);

	if (range->event != MMU_NOTIFY_RELEASE)
		return true;
	spin_lock_bh(&cache->lock);
	cache->orphaned = true;
	spin_unlock_bh(&cache->lock);
	cache->ops->orphaned(cache);
	return true;
}

static const struct mmu_interval_notifier_ops rv_cache_notifier_ops = {
	.invalidate = rv_cache_notify,
};

/* Ends a closed cache, once its last region is revoked. */
static void rv_cache_emptied(struct rv_reaper *reaper)
{
	struct rv_cache *cache = container_of(reaper, struct rv_cache, reaper);
	bool drained;

	spin_lock_bh(&cache->lock);
	drained = cache->state == RV_CACHE_CLOSED && !cache->index.stats.regions &&
		  !rv_reaper_backlog(reaper).count;
	if (drained)
		cache->state = RV_CACHE_DRAINED;
	spin_unlock_bh(&cache->lock);

	if (drained)
		cache->ops->drained(cache, cache->client.job);
}

/**
 * rv_cache_init() - prepare a cache, which refuses requests until it is opened
 * @cache: zeroed memory
 * @rank_id: its rank, for tracing
 * @ops: whom to tell of its end
 */
void rv_cache_init(struct rv_cache *cache, u32 rank_id, const struct rv_cache_ops *ops)
{
	spin_lock_init(&cache->lock);
	rv_index_init(&cache->index);
	rv_reaper_init(&cache->reaper, rv_cache_emptied);
	cache->client.rank_id = rank_id;
	cache->client.lost = rv_region_lost;
	cache->ops = ops;
}

/**
 * rv_cache_max_region() - tell how large a region a cache will accept
 * @job: the cache's job
 * @limit: the cache's size in bytes
 *
 * Return: the size in bytes, for the job's PD if it has one.
 */
u64 rv_cache_max_region(const struct rv_job *job, u64 limit)
{
	return min(rv_mr_max_size(job, job->spec.user_mode), limit);
}

/**
 * rv_cache_bind() - tie a new cache to the address space of the calling process
 * @cache: the cache
 *
 * Context: Takes mmap_lock for writing.
 *
 * Return: 0 or an errno.
 */
int rv_cache_bind(struct rv_cache *cache)
{
	/* Nothing is ever mapped in the top page, so this hears only of the end. */
	int ret = mmu_interval_notifier_insert(&cache->sentinel, current->mm, PAGE_MASK, 1,
					       &rv_cache_notifier_ops);

	/* It gives up if a signal is pending, but callers do not expect EINTR. */
	return ret == -EINTR ? -ERESTARTNOINTR : ret;
}

/**
 * rv_cache_unbind() - undo rv_cache_bind(); closing a cache does that too
 * @cache: the cache
 */
void rv_cache_unbind(struct rv_cache *cache)
{
	mmu_interval_notifier_remove(&cache->sentinel);
}

/**
 * rv_cache_open() - start serving the address space of the calling process
 * @cache: a cache that is bound to it
 * @job: the job, which must stay until &rv_cache_ops.drained is called
 * @budget: is charged for the regions, and must stay as long
 * @limit: the most bytes that the cache may hold
 */
void rv_cache_open(struct rv_cache *cache, struct rv_job *job, struct rv_budget *budget, u64 limit)
{
	mmgrab(current->mm);
	cache->mm = current->mm;
	cache->client.job = job;
	cache->client.budget = budget;
	cache->max_region = rv_cache_max_region(job, limit);

	spin_lock_bh(&cache->lock);
	cache->index.stats.limit = limit;
	cache->owner = cache->mm;
	cache->state = RV_CACHE_OPEN;
	spin_unlock_bh(&cache->lock);
}

/**
 * rv_cache_stop() - refuse all further requests and posts
 * @cache: the cache; nothing happens unless it is open
 *
 * Context: Does not sleep, and so does not wait for a miss that is under way.
 */
void rv_cache_stop(struct rv_cache *cache)
{
	spin_lock_bh(&cache->lock);
	if (cache->state == RV_CACHE_OPEN)
		cache->state = RV_CACHE_STOPPED;
	WRITE_ONCE(cache->owner, NULL);
	if (cache->index.hits)
		rv_hits_stop(cache->index.hits);
	spin_unlock_bh(&cache->lock);
}

/**
 * rv_cache_close() - revoke all regions, whoever holds them
 * @cache: a stopped cache that has no miss under way
 *
 * A region with writes in flight is revoked only after the last of them, since
 * revoking it now would break a QP that other ranks share.  If there is no such
 * region, all are revoked before this returns.
 *
 * Return: whether a region is left whose key lets peers in.
 */
bool rv_cache_close(struct rv_cache *cache)
{
	struct rv_region *region;
	unsigned long slot = 0;
	bool exposed = false;

	if (cache->sentinel.mm)
		rv_cache_unbind(cache);

	spin_lock_bh(&cache->lock);
	for (; (region = xa_find(&cache->index.handles, &slot, ULONG_MAX, XA_PRESENT)); slot++) {
		rv_index_abandon(&cache->index, region);
		exposed |= region->state != RV_REGION_RETIRED && region->access & RV_ACCESS_REMOTE;
		rv_cache_pass_on(cache);
		spin_unlock_bh(&cache->lock);
		cond_resched();
		spin_lock_bh(&cache->lock);
	}
	cache->state = RV_CACHE_CLOSED;
	spin_unlock_bh(&cache->lock);

	rv_reaper_run(&cache->reaper, RV_REAP_ALL);
	rv_cache_emptied(&cache->reaper);
	return exposed;
}

/**
 * rv_cache_destroy() - undo rv_cache_init()
 * @cache: a cache that was never opened, or that has been drained
 *
 * Context: Waits for the work that calls &rv_cache_ops.drained.
 */
void rv_cache_destroy(struct rv_cache *cache)
{
	rv_reaper_destroy(&cache->reaper);
	rv_index_destroy(&cache->index);
	if (cache->mm)
		mmdrop(cache->mm);
}

/* The errno for a caller who is not the owner of an open cache. */
int rv_cache_refuse_caller(const struct rv_cache *cache)
{
	if (cache->state == RV_CACHE_NEW)
		return rv_refuse(-EINVAL, NOT_ATTACHED);
	if (cache->state == RV_CACHE_OPEN || cache->orphaned)
		return rv_refuse(-EINVAL, NOT_OWNER);
	return rv_refuse(-ENXIO, DEVICE_REMOVED);
}

/**
 * rv_cache_check_caller() - tell whether the cache serves the calling process
 * @cache: the cache
 *
 * Return: 0; -EINVAL before it is opened or for another address space; -ENXIO
 * once it is stopped.  Every request to a cache can give these errors.
 */
int rv_cache_check_caller(struct rv_cache *cache)
{
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_owner(cache);
	spin_unlock_bh(&cache->lock);
	return ret;
}

/* Evicts the oldest idle regions until @found covers @need.  Returns whether there was any. */
static bool rv_cache_evict_oldest(struct rv_cache *cache, struct rv_amount need,
				  struct rv_amount *found)
{
	u64 before = found->count;
	bool more = true;

	while (more && !rv_amount_covers(*found, need)) {
		spin_lock_bh(&cache->lock);
		more = rv_index_evict_oldest(&cache->index, found);
		rv_cache_pass_on(cache);
		spin_unlock_bh(&cache->lock);
		cond_resched();
	}
	return found->count != before;
}

/* Unpins up to @need: retired regions, and then idle ones.  Returns what it had to offer. */
struct rv_amount rv_cache_shed(struct rv_cache *cache, struct rv_amount need)
{
	struct rv_amount found = rv_reaper_backlog(&cache->reaper);

	rv_reaper_run(&cache->reaper,
		      rv_cache_evict_oldest(cache, need, &found) ? RV_REAP_ALL : need);
	return found;
}

/*
 * The bytes that are pinned although nobody uses them.  That includes regions that
 * are held through the hit table, until an attempt to evict them finds out.
 */
u64 rv_cache_spare_bytes(struct rv_cache *cache)
{
	const struct rv_cache_stats *stats = &cache->index.stats;
	u64 bytes;

	spin_lock_bh(&cache->lock);
	bytes = stats->bytes - stats->bytes_in_use + rv_reaper_backlog(&cache->reaper).bytes;
	spin_unlock_bh(&cache->lock);
	return bytes;
}

/*
 * Answers reclaim, which asks for a few pages at a time, and returns the bytes
 * evicted.  Requests add up until they match the oldest region, so that light
 * pressure does not cost a large one.  A @timeout of 0 does not wait for unpinning.
 */
u64 rv_cache_relieve(struct rv_cache *cache, u64 bytes, unsigned long timeout)
{
	struct rv_amount evicted = {};
	struct rv_region *oldest;

	spin_lock_bh(&cache->lock);
	cache->pressure += bytes;
	while ((oldest = rv_index_oldest(&cache->index)) &&
	       rv_region_size(oldest) <= cache->pressure && evicted.bytes < bytes) {
		/* The region reaches the reaper only after this loop. */
		if (rv_index_evict(&cache->index, oldest, &evicted))
			cache->pressure -= rv_region_size(oldest);
	}
	if (!oldest)
		cache->pressure = 0;
	rv_cache_reap_later(cache);
	spin_unlock_bh(&cache->lock);

	if (timeout)
		rv_reaper_wait(&cache->reaper, (struct rv_amount) { .bytes = bytes }, timeout);
	return evicted.bytes;
}

static __always_inline int rv_cache_look_up(struct rv_cache *cache,
					    const struct rv_mr_request *request,
					    struct rv_region_keys *keys)
{
	struct rv_region *region;
	int ret = rv_cache_check_owner(cache);

	if (ret)
		return ret;
	region = rv_index_hit(&cache->index, request);
	if (!region)
		return RV_CACHE_MISS;
	rv_region_get_keys(region, keys);
	return 0;
}

/* Refuses a request that this cache could never serve.  The caller keeps it from closing. */
int rv_cache_check_request(struct rv_cache *cache, const struct rv_mr_request *request)
{
	unsigned long size = rv_range_size(request->range.start, request->range.last);
	const struct rv_job *job = cache->client.job;
	u64 most = cache->max_region;
	int ret;

	/* If it has stopped since the caller's miss, its job may be gone. */
	if (!READ_ONCE(cache->owner))
		return rv_cache_check_caller(cache);

	if (request->user_pd)
		most = min(rv_mr_max_size(job, true), cache->index.stats.limit);
	ret = rv_mr_check(job, request);
	return !ret && size > most ? rv_refuse(-EINVAL, REGION_TOO_LARGE) : ret;
}

/*
 * Makes room for one more region, and then returns RV_CACHE_MISS.  That comes before
 * pinning, and retired regions count, so a cache never has more pinned than its
 * limit.  If another thread has added the region by now, this is a hit instead,
 * unless @keys is NULL.
 */
int rv_cache_make_room(struct rv_cache *cache, const struct rv_mr_request *request,
		       struct rv_region_keys *keys)
{
	u64 size = rv_range_size(request->range.start, request->range.last);
	struct rv_cache_stats *stats = &cache->index.stats;
	u32 max_regions = READ_ONCE(rv_params.max_regions);
	struct rv_amount excess;
	int ret;

	/* Hits in other threads may take the idle regions meanwhile, so this looks again. */
	for (;;) {
		spin_lock_bh(&cache->lock);
		if (keys)
			ret = rv_cache_look_up(cache, request, keys);
		else
			ret = rv_cache_check_owner(cache) ?: RV_CACHE_MISS;
		if (ret == RV_CACHE_MISS &&
		    (stats->bytes_in_use + size > stats->limit || stats->in_use >= max_regions)) {
			stats->full++;
			ret = rv_refuse(-ENOMEM, CACHE_FULL);
		}
		excess = rv_reaper_backlog(&cache->reaper);
		excess.bytes = max_t(s64, excess.bytes + stats->bytes + size - stats->limit, 0);
		excess.count = max_t(s64, excess.count + stats->regions + 1 - max_regions, 0);
		spin_unlock_bh(&cache->lock);

		if (ret != RV_CACHE_MISS || (!excess.bytes && !excess.count))
			return ret;
		rv_cache_shed(cache, excess);
	}
}

/* @region is zeroed memory. */
void rv_cache_init_region(struct rv_cache *cache, struct rv_region *region,
			  const struct rv_mr_request *request)
{
	region->pages.start = request->range.start;
	region->pages.last = request->range.last;
	region->access = request->access;
	rv_mr_init(&region->mr, &cache->client);
}

/* Makes a region that is watched and has a handle, but has no MR and serves nobody. */
struct rv_region *rv_cache_new_region(struct rv_cache *cache, const struct rv_mr_request *request)
{
	struct rv_region *region;
	int ret;

	region = kzalloc_obj(*region, GFP_KERNEL_ACCOUNT);
	if (!region)
		return ERR_PTR(-ENOMEM);
	rv_cache_init_region(cache, region, request);

	ret = mmu_interval_notifier_insert(&region->notifier, cache->mm, region->pages.start,
					   rv_region_size(region), &rv_region_notifier_ops);
	if (ret) {
		kfree(region);
		return ERR_PTR(ret);
	}
	ret = rv_index_reserve(&cache->index, region);
	if (ret) {
		rv_region_free(region);
		return ERR_PTR(ret);
	}
	return region;
}

void rv_cache_drop_new_region(struct rv_cache *cache, struct rv_region *region)
{
	spin_lock_bh(&cache->lock);
	rv_index_unreserve(&cache->index, region);
	spin_unlock_bh(&cache->lock);
	rv_region_free(region);
}

/* Adds a new region with one holder.  Returns false if its mapping has changed since @seq. */
bool rv_cache_insert(struct rv_cache *cache, struct rv_region *region, unsigned long seq,
		     bool even_if_stale, struct rv_region_keys *keys)
{
	bool stale;

	spin_lock_bh(&cache->lock);
	stale = mmu_interval_read_retry(&region->notifier, seq);
	if (!stale || even_if_stale) {
		rv_index_insert(&cache->index, region, stale);
		rv_region_get_keys(region, keys);
	}
	spin_unlock_bh(&cache->lock);
	return !stale || even_if_stale;
}

void rv_cache_count_failure(struct rv_cache *cache)
{
	spin_lock_bh(&cache->lock);
	cache->index.stats.failed++;
	spin_unlock_bh(&cache->lock);
}

/**
 * rv_cache_try_get() - take hold of a cached region, without sleeping
 * @cache: the cache
 * @request: the region must contain these pages, and have this access and PD
 * @keys: filled in after a hit
 *
 * Return: 0 after a hit, RV_CACHE_MISS, or an errno.
 */
int rv_cache_try_get(struct rv_cache *cache, const struct rv_mr_request *request,
		     struct rv_region_keys *keys)
{
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_look_up(cache, request, keys);
	spin_unlock_bh(&cache->lock);
	return ret;
}

/* Revokes the region that a release has retired, and drops the lock. */
static noinline void rv_cache_reap_released(struct rv_cache *cache, bool huge)
	__releases(&cache->lock)
{
	rv_cache_reap_later(cache);
	spin_unlock_bh(&cache->lock);
	/* See rv_cache_owner_unmaps(). */
	if (huge)
		rv_reaper_run(&cache->reaper, RV_REAP_ALL);
}

/* Drops the lock.  Inlined, this would turn its caller into a loop, and so slow every release. */
static noinline int rv_cache_put_in_sibling(struct rv_cache *cache, u64 handle, u64 addr,
					    u64 length, u32 access)
	__releases(&cache->lock)
{
	spin_unlock_bh(&cache->lock);
	return rv_cache_put(cache->sibling, handle, addr, length, access);
}

/**
 * rv_cache_put() - release one hold on a region, which stays cached
 * @cache: the cache
 * @handle: the region
 * @addr: the start of a range that the region must contain
 * @length: its length
 * @access: the access that the region must have
 *
 * Return: 0, or -EINVAL if no such region is held.
 */
int rv_cache_put(struct rv_cache *cache, u64 handle, u64 addr, u64 length, u32 access)
{
	struct rv_region *region;
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_owner(cache);
	if (ret)
		goto out;

	region = rv_cache_by_handle(cache, handle);
	if (unlikely(!region) && cache->sibling)
		return rv_cache_put_in_sibling(cache, handle, addr, length, access);
	if (!region || !region->holders) {
		ret = rv_refuse(-EINVAL, MR_NOT_HELD);
	} else if (region->access != access || !rv_region_contains(region, addr, length)) {
		ret = rv_refuse(-EINVAL, MR_DIFFERS);
	} else if (unlikely(rv_index_release(&cache->index, region))) {
		rv_cache_reap_released(cache, region->huge);
		return 0;
	}
out:
	spin_unlock_bh(&cache->lock);
	return ret;
}

/**
 * rv_cache_add_hits() - give a cache its hit table, which stays until the cache is destroyed
 * @cache: the cache
 * @size: the number of entries
 *
 * Return: 0, -EBUSY if it has one, or another errno.
 */
int rv_cache_add_hits(struct rv_cache *cache, u32 size)
{
	struct rv_hits *hits = rv_hits_create(size);
	u32 entry;
	int ret;

	if (!hits)
		return -ENOMEM;
	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_owner(cache);
	if (!ret && cache->index.hits)
		ret = rv_refuse(-EBUSY, HAS_HIT_TABLE);
	if (!ret)
		cache->index.hits = hits;
	spin_unlock_bh(&cache->lock);
	if (ret) {
		rv_hits_destroy(hits);
		return ret;
	}

	for (entry = 0; entry < size; entry++) {
		if (!xa_load(&cache->index.handles, entry))
			continue;
		spin_lock_bh(&cache->lock);
		rv_index_show_entry(&cache->index, entry);
		spin_unlock_bh(&cache->lock);
	}
	return 0;
}

static int rv_cache_check_hits(const struct rv_cache *cache)
{
	return rv_cache_check_owner(cache) ?:
	       cache->index.hits ? 0 : rv_refuse(-EINVAL, NO_HIT_TABLE);
}

/**
 * rv_cache_mmap_hits() - serve mmap() for one of the arrays of the hit table
 * @cache: the cache
 * @vma: the new mapping
 *
 * Return: 0 or an errno.
 */
int rv_cache_mmap_hits(struct rv_cache *cache, struct vm_area_struct *vma)
{
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_hits(cache);
	spin_unlock_bh(&cache->lock);
	return ret ?: rv_hits_mmap(cache->index.hits, vma);
}

/**
 * rv_cache_put_entry() - let go of a region that was kept for holds in the hit table
 * @cache: the cache
 * @entry: its entry; nothing happens if that still has holds, or keeps no region
 *
 * Return: 0 or an errno.
 */
int rv_cache_put_entry(struct rv_cache *cache, u32 entry)
{
	struct rv_region *region;
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_hits(cache);
	if (!ret && entry >= cache->index.hits->size)
		ret = rv_refuse(-EINVAL, BAD_HIT_ENTRY);
	region = ret ? NULL : xa_load(&cache->index.handles, entry);
	if (region && rv_index_release_kept(&cache->index, region)) {
		rv_cache_reap_released(cache, region->huge);
		return 0;
	}
	spin_unlock_bh(&cache->lock);
	return ret;
}

/**
 * rv_cache_remove_write() - undo rv_cache_add_write(), once the write has completed
 * @region: the write's source, whose cache is not frozen by the caller
 *
 * Context: In an RCU section.  The write may have been all that kept a closed
 * cache from being drained, so only RCU keeps the memory around it afterwards.
 */
void rv_cache_remove_write(struct rv_region *region)
{
	struct rv_cache *cache;

	if (likely(rv_region_put_unless_last(region)))
		return;

	cache = rv_cache_of(region);
	spin_lock_bh(&cache->lock);
	if (rv_index_unuse(&cache->index, region))
		rv_cache_reap_later(cache);
	spin_unlock_bh(&cache->lock);
}

/**
 * rv_cache_evict_exact() - revoke one idle region that contains a range
 * @cache: the cache
 * @range: the range
 * @access: the access that the region must have
 * @evicted: what was revoked is added to this
 *
 * Return: 0, even if there was no such region, or an errno.
 */
int rv_cache_evict_exact(struct rv_cache *cache, const struct rv_range *range, u32 access,
			 struct rv_amount *evicted)
{
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_owner(cache);
	if (!ret)
		rv_index_evict_exact(&cache->index, range, access, evicted);
	rv_cache_pass_on(cache);
	spin_unlock_bh(&cache->lock);

	if (!ret)
		rv_reaper_run(&cache->reaper, RV_REAP_ALL);
	return ret;
}

/**
 * rv_cache_evict_range() - revoke all idle regions that overlap a range
 * @cache: the cache
 * @range: the range
 * @evicted: what was revoked is added to this
 *
 * Return: 0, even if there was no such region, or an errno.
 */
int rv_cache_evict_range(struct rv_cache *cache, const struct rv_range *range,
			 struct rv_amount *evicted)
{
	unsigned long cursor = 0;
	bool done;
	int ret;

	spin_lock_bh(&cache->lock);
	ret = rv_cache_check_owner(cache);
	done = ret || rv_index_evict_range(&cache->index, range, evicted);
	rv_cache_pass_on(cache);
	spin_unlock_bh(&cache->lock);

	while (!done) {
		rv_reaper_run(&cache->reaper, RV_REAP_ALL);
		cond_resched();
		spin_lock_bh(&cache->lock);
		done = rv_index_sweep_range(&cache->index, range, &cursor, evicted);
		rv_cache_pass_on(cache);
		spin_unlock_bh(&cache->lock);
	}

	if (!ret)
		rv_reaper_run(&cache->reaper, RV_REAP_ALL);
	return ret;
}

/**
 * rv_cache_evict_amount() - revoke the least recently used idle regions
 * @cache: the cache
 * @need: go on until both this many bytes and this many regions are revoked
 * @evicted: zero at first, and then what was revoked
 *
 * Return: 0, even if there were too few idle regions, or an errno.
 */
int rv_cache_evict_amount(struct rv_cache *cache, struct rv_amount need, struct rv_amount *evicted)
{
	int ret = rv_cache_check_caller(cache);

	if (ret)
		return ret;
	rv_cache_evict_oldest(cache, need, evicted);
	rv_reaper_run(&cache->reaper, RV_REAP_ALL);
	return 0;
}

/**
 * rv_cache_read_stats() - copy the counters, in any state and for any caller
 * @cache: the cache
 * @stats: gets them
 */
void rv_cache_read_stats(struct rv_cache *cache, struct rv_cache_stats *stats)
{
	spin_lock_bh(&cache->lock);
	rv_index_read_stats(&cache->index, stats);
	spin_unlock_bh(&cache->lock);
}
