// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A miss: making room, pinning the pages, and inserting their region.
 *
 * Removing a device waits for the misses that are under way, and a user can make
 * a page fault last for ever.  So missing pages are faulted in beforehand, with
 * no lock held.
 */
#include <linux/slab.h>

#include "mem_miss.h"
#include "mem_pages.h"

/* Pinning may break copy-on-write, which is itself an invalidation.  So try again. */
#define RV_PIN_TRIES 3
/* How often one miss turns to other caches.  It asks for twice as much each time. */
#define RV_GIVE_WAY_ROUNDS 12

static int rv_region_register(struct rv_region *region, const struct rv_mr_request *request)
{
	struct rv_budget *budget = region->mr.client->budget;
	int ret;

	ret = rv_budget_charge(budget, rv_region_overhead(region));
	if (ret)
		return ret;
	ret = rv_mr_register(&region->mr, request);
	if (ret)
		rv_budget_uncharge(budget, rv_region_overhead(region));
	return ret;
}

static void rv_region_unregister(struct rv_region *region)
{
	struct rv_mr *mr = &region->mr;

	rv_mr_revoke(&mr, 1);
	rv_budget_uncharge(mr->client->budget, rv_region_overhead(region));
}

static bool rv_error_is_limit(int err)
{
	return err == -ENOMEM || err == -EDQUOT || err == -ENOSPC;
}

/*
 * Frees something after a limit was met, and returns whether to try again.  The
 * memlock limit is the process's own.  Any other is probably shared by the job.
 */
static bool rv_region_make_way(struct rv_cache *cache, const struct rv_region *region,
			       int err, s64 pinned_before, unsigned int *rounds)
{
	struct rv_amount need = { .bytes = rv_region_size(region), .count = 1 };
	s64 pages = need.bytes >> PAGE_SHIFT;
	bool memlock = rv_pages_exceed_memlock(pinned_before + pages);

	if (fatal_signal_pending(current) || rv_pages_exceed_memlock(pages))
		return false;
	/* All jobs share the keys, and a rank that has few must not be the one to give way. */
	if (err == -ENOSPC && !memlock && *rounds < RV_GIVE_WAY_ROUNDS / 2 &&
	    rv_reclaim_keys(region->mr.client->job->device, RV_MR_BATCH)) {
		++*rounds;
		return true;
	}
	/* This ends by itself, as the cache gains no region during the miss. */
	if (rv_cache_shed(cache, need).count)
		return true;
	if (*rounds == RV_GIVE_WAY_ROUNDS)
		return false;

	need.bytes <<= *rounds;
	need.count <<= (*rounds)++;
	return rv_reclaim_give_way(memlock ? NULL : region->mr.client->job, need) ||
	       atomic64_read(&current->mm->pinned_vm) < pinned_before;
}

/* Registers.  Idle regions give way when the memlock limit, a cgroup or the device is full. */
static int rv_region_pin_as(struct rv_cache *cache, struct rv_region *region,
			    const struct rv_mr_request *request)
{
	unsigned int rounds = 0;
	s64 pinned;
	int ret;

	do {
		pinned = atomic64_read(&current->mm->pinned_vm);
		ret = rv_region_register(region, request);
	} while (rv_error_is_limit(ret) && rv_region_make_way(cache, region, ret, pinned, &rounds));
	return ret;
}

static int rv_region_pin(struct rv_cache *cache, struct rv_region *region,
			 const struct rv_mr_request *request)
{
	int ret = rv_region_pin_as(cache, region, request);

	/*
	 * The kernel pins no page of a disk file for writing, as that would bypass
	 * writeback.  But a lane only reads its local regions, and a read-only pin
	 * of a shared mapping sees what the process writes later.
	 */
	if (ret == -EFAULT && ib_access_writable(request->access) &&
	    rv_pages_are_shared_file(&request->range)) {
		struct rv_mr_request source = *request;

		source.access &= ~IB_ACCESS_LOCAL_WRITE;
		if (request->user_pd || ib_access_writable(source.access))
			return rv_refuse(-EFAULT, FILE_MAPPING);
		ret = rv_region_pin_as(cache, region, &source);
	}

	if (!ret)
		return 0;
	/* -EPERM is a memlock limit of zero. */
	if (rv_error_is_limit(ret) || ret == -EPERM)
		return rv_refuse(-ENOMEM, PIN_LIMIT);
	return rv_refuse(-EFAULT, PIN_FAILED);
}

/*
 * Pins the pages and inserts the region.  If the mapping changed in between, the
 * pinned pages may be the wrong ones, so this starts again.  If changes keep
 * coming, the region is inserted as stale.  It then serves this caller alone,
 * just as it would if the change had come a moment later.
 */
static int rv_region_populate(struct rv_cache *cache, struct rv_region *region,
			      const struct rv_mr_request *request, struct rv_region_keys *keys)
{
	unsigned int tries = RV_PIN_TRIES;
	unsigned long seq;
	int ret;

	for (;;) {
		seq = mmu_interval_read_begin(&region->notifier);
		ret = rv_region_pin(cache, region, request);
		if (ret)
			return ret;
		region->huge = rv_pages_may_be_huge(&request->range);
		if (rv_cache_insert(cache, region, seq, !--tries, keys))
			return 0;
		rv_region_unregister(region);
	}
}

static int rv_filler_add(struct rv_filler *filler, const struct rv_mr_request *request,
			 struct rv_region_keys *keys)
{
	struct rv_cache *cache = filler->cache;
	struct rv_region *region;
	int ret;

	if (!filler->donor)
		filler->donor = rv_reclaim_enrol(cache);
	if (!filler->donor)
		return -ENOMEM;

	region = rv_cache_new_region(cache, request);
	if (IS_ERR(region))
		return PTR_ERR(region);
	ret = rv_region_populate(cache, region, request, keys);
	if (ret)
		rv_cache_drop_new_region(cache, region);
	return ret;
}

/**
 * rv_filler_get() - take hold of a region, and register it if it is not cached
 * @filler: the filler of the cache
 * @request: as for rv_cache_try_get(), which has just returned RV_CACHE_MISS for this caller
 * @keys: filled in on success
 *
 * Return: 0; -ENOMEM if the cache or a limit is full of regions in use; -EFAULT
 * if the pages cannot be registered; -EINVAL for a request that is never served.
 */
int rv_filler_get(struct rv_filler *filler, const struct rv_mr_request *request,
		  struct rv_region_keys *keys)
{
	unsigned long size = rv_range_size(request->range.start, request->range.last);
	struct rv_cache *cache = filler->cache;
	int ret;

	guard(mutex)(&filler->mutex);
	ret = rv_cache_check_request(cache, request);
	if (ret)
		return ret;

	if (!rv_pages_present(&request->range) && !rv_pages_exceed_memlock(size >> PAGE_SHIFT)) {
		mutex_unlock(&filler->mutex);
		/* rv_region_pin() may settle for reading. */
		if (!ib_access_writable(request->access) ||
		    !rv_pages_fault_in(&request->range, true))
			rv_pages_fault_in(&request->range, false);
		mutex_lock(&filler->mutex);
	}

	ret = rv_cache_make_room(cache, request, keys);
	if (ret != RV_CACHE_MISS)
		return ret;
	ret = rv_filler_add(filler, request, keys);
	if (ret)
		rv_cache_count_failure(cache);
	return ret;
}

/**
 * rv_filler_init() - prepare a filler
 * @filler: zeroed memory
 * @cache: its cache
 */
void rv_filler_init(struct rv_filler *filler, struct rv_cache *cache)
{
	filler->cache = cache;
	mutex_init(&filler->mutex);
}

/**
 * rv_filler_finish() - wait for the last miss, so that the cache can be closed
 * @filler: the filler of a cache that is stopped
 */
void rv_filler_finish(struct rv_filler *filler)
{
	guard(mutex)(&filler->mutex);
	if (filler->donor)
		rv_reclaim_withdraw(filler->donor);
	filler->donor = NULL;
}
