// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The bookkeeping of a cache: which regions it has, who uses them, and which is
 * to go next.  Except for reserving handles, all of it runs under the cache's
 * spinlock, so it neither sleeps nor calls verbs.  A region that ends is put on
 * the retired list, from which mem_cache.c takes it to the reaper.
 *
 * With a hit table, the process takes and releases regions unseen.  A region that
 * looks idle may then be held, so rv_index_keep_if_held() comes before its end.
 */
#include "mem_index.h"
#include "mem_trace.h"

static struct rv_region *rv_region_of(struct interval_tree_node *node)
{
	return container_of(node, struct rv_region, pages);
}

static struct rb_root_cached *rv_index_tree_of(struct rv_index *index,
					       const struct rv_region *region)
{
	if (region->state == RV_REGION_STALE)
		return &index->stale;
	return rv_mr_in_user_pd(&region->mr) ? &index->in_user_pds : &index->in_job_pd;
}

void rv_index_init(struct rv_index *index)
{
	index->in_job_pd = RB_ROOT_CACHED;
	index->in_user_pds = RB_ROOT_CACHED;
	index->stale = RB_ROOT_CACHED;
	xa_init_flags(&index->handles, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	index->slots = xa_limit_31b;
	INIT_LIST_HEAD(&index->idle);
	INIT_LIST_HEAD(&index->retired);
}

void rv_index_destroy(struct rv_index *index)
{
	xa_destroy(&index->handles);
	rv_hits_destroy(index->hits);
}

/*
 * Gives a new region its handle, ahead of the insertion, which cannot allocate.
 * This sleeps, so the caller does not hold the cache's lock.  Misses take turns.
 * Those who find the region meanwhile pass over it, because it is still new.
 */
int rv_index_reserve(struct rv_index *index, struct rv_region *region)
{
	u32 slot;
	int ret;

	ret = xa_alloc_bh(&index->handles, &slot, region, index->slots, GFP_KERNEL);
	if (!ret)
		region->handle = rv_new_handle(&index->generation, slot);
	return ret;
}

void rv_index_unreserve(struct rv_index *index, struct rv_region *region)
{
	xa_erase(&index->handles, rv_handle_index(region->handle));
}

/*
 * Finds a region that contains @range.  An interval tree yields the nodes that
 * start at or before the query's end, and end at or after its start.  With the
 * two ends of the query swapped, those are exactly the nodes that contain it.
 */
static __always_inline struct rv_region *rv_index_search(struct rb_root_cached *tree,
							 const struct rv_range *range, u32 access,
							 const struct ib_pd *only_pd)
{
	struct interval_tree_node *node;

	for (node = interval_tree_iter_first(tree, range->last, range->start); node;
	     node = interval_tree_iter_next(node, range->last, range->start)) {
		struct rv_region *region = rv_region_of(node);

		if (region->access == access && !(only_pd && region->mr.user_pd != only_pd))
			return region;
	}
	return NULL;
}

static __always_inline void rv_index_add_user(struct rv_index *index, struct rv_region *region)
{
	struct rv_cache_stats *stats = &index->stats;
	u64 users = 1;

	/* Without users, nobody can change the count behind the lock's back. */
	if (atomic64_read(&region->users)) {
		users = atomic64_inc_return(&region->users);
	} else {
		atomic64_set(&region->users, 1);
		list_del(&region->node);
		*rv_index_recent(index, region->handle) = region;
		stats->in_use++;
		stats->bytes_in_use += rv_region_size(region);
		stats->max_in_use = max(stats->max_in_use, stats->in_use);
		stats->max_bytes_in_use = max(stats->max_bytes_in_use, stats->bytes_in_use);
	}
	if (users > stats->max_users)
		stats->max_users = min_t(u64, users, U32_MAX);
}

/* Adds a user to a region that is cached or stale. */
void rv_index_use(struct rv_index *index, struct rv_region *region)
{
	rv_index_add_user(index, region);
}

static __always_inline void rv_index_add_holder(struct rv_index *index, struct rv_region *region)
{
	region->holders++;
	rv_index_add_user(index, region);
	index->stats.hits++;
	trace_rv_mr_hit(region);
}

/* A hit on a cached region that the caller has found itself. */
void rv_index_hold(struct rv_index *index, struct rv_region *region)
{
	rv_index_add_holder(index, region);
}

/* Adds a holder to the cached region that serves @request, if there is one. */
struct rv_region *rv_index_hit(struct rv_index *index, const struct rv_mr_request *request)
{
	struct rv_region *region;

	if (IS_ENABLED(CONFIG_INFINIBAND_RV_USER_MR) && request->user_pd)
		region = rv_index_search(&index->in_user_pds, &request->range, request->access,
					 request->user_pd->locked.pd);
	else
		region = rv_index_search(&index->in_job_pd, &request->range, request->access, NULL);
	if (region)
		rv_index_add_holder(index, region);
	return region;
}

/*
 * Finds the source of a write that names no handle.  A stale region and a newer
 * one may both contain the range, and then the one with the live mapping wins.
 */
struct rv_region *rv_index_find_source(struct rv_index *index, const struct rv_range *range,
				       u32 access)
{
	return rv_index_search(&index->in_job_pd, range, access, NULL) ?:
	       rv_index_search(&index->stale, range, access, NULL);
}

static u32 rv_region_entry(const struct rv_region *region)
{
	return rv_handle_index(region->handle);
}

/* Handles take the lowest free index, so the table is full before a region is left out. */
static void rv_index_show(struct rv_index *index, struct rv_region *region)
{
	struct rv_range range = { region->pages.start, region->pages.last };

	if (region->state != RV_REGION_CACHED || region->shown || rv_mr_in_user_pd(&region->mr) ||
	    rv_region_entry(region) >= index->hits->size)
		return;
	region->shown = true;
	rv_hits_show(index->hits, region->handle, &range, region->access, &region->mr);
}

/* For the regions that are older than the hit table. */
void rv_index_show_entry(struct rv_index *index, u32 entry)
{
	struct rv_region *region = xa_load(&index->handles, entry);

	if (region)
		rv_index_show(index, region);
}

/* rv_hits_watch() for a region that is shown.  If it is held, it has a user afterwards. */
static bool rv_index_keep_if_held(struct rv_index *index, struct rv_region *region, u32 state)
{
	u32 entry = rv_region_entry(region);

	if (region->kept) {
		/* The report of its last release is yet to come. */
		rv_hits_set_state(index->hits, entry, state | RV_HIT_WATCHED);
	} else if (rv_hits_watch(index->hits, entry, state)) {
		region->kept = true;
		rv_index_use(index, region);
	}
	return region->kept;
}

/* Copies the counters, and adds what the process has done through the hit table. */
void rv_index_read_stats(struct rv_index *index, struct rv_cache_stats *stats)
{
	struct rv_cache_stats *own = &index->stats;
	struct rv_region *region;
	u32 entry;

	*stats = *own;
	if (!index->hits)
		return;
	stats->hits += rv_hits_total(index->hits);
	for (entry = 0; entry < index->hits->used; entry++) {
		region = rv_hits_held(index->hits, entry) ? xa_load(&index->handles, entry) : NULL;
		if (region && region->shown && !atomic64_read(&region->users)) {
			stats->in_use++;
			stats->bytes_in_use += rv_region_size(region);
		}
	}
	own->max_in_use = max(own->max_in_use, stats->in_use);
	own->max_bytes_in_use = max(own->max_bytes_in_use, stats->bytes_in_use);
	stats->max_in_use = own->max_in_use;
	stats->max_bytes_in_use = own->max_bytes_in_use;
}

/* Adds a region with one holder.  Its handle must have been reserved. */
void rv_index_insert(struct rv_index *index, struct rv_region *region, bool stale)
{
	struct rv_cache_stats *stats = &index->stats;

	region->state = stale ? RV_REGION_STALE : RV_REGION_CACHED;
	interval_tree_insert(&region->pages, rv_index_tree_of(index, region));

	stats->misses++;
	stats->invalidations += stale;
	stats->regions++;
	stats->bytes += rv_region_size(region);
	stats->max_regions = max(stats->max_regions, stats->regions);
	stats->max_bytes = max(stats->max_bytes, stats->bytes);

	INIT_LIST_HEAD(&region->node);
	region->holders = 1;
	rv_index_use(index, region);
	if (index->hits)
		rv_index_show(index, region);
	trace_rv_mr_miss(region);
}

/* The region has no users, and is on no list. */
static void rv_index_retire(struct rv_index *index, struct rv_region *region)
{
	interval_tree_remove(&region->pages, rv_index_tree_of(index, region));
	xa_erase(&index->handles, rv_handle_index(region->handle));
	*rv_index_recent(index, region->handle) = NULL;
	region->state = RV_REGION_RETIRED;
	list_add_tail(&region->node, &index->retired);
	index->stats.regions--;
	index->stats.bytes -= rv_region_size(region);
}

/* Drops a user.  After the last, a cached region is idle and a stale one retires. */
bool rv_index_unuse(struct rv_index *index, struct rv_region *region)
{
	if (rv_region_put_unless_last(region))
		return false;

	atomic64_set(&region->users, 0);
	index->stats.in_use--;
	index->stats.bytes_in_use -= rv_region_size(region);
	if (region->state == RV_REGION_CACHED) {
		list_add_tail(&region->node, &index->idle);
		return false;
	}
	rv_index_retire(index, region);
	return true;
}

/* Drops a holder. */
bool rv_index_release(struct rv_index *index, struct rv_region *region)
{
	region->holders--;
	trace_rv_mr_release(region);
	return rv_index_unuse(index, region);
}

/* Drops the user that stands for the holds in the hit table, if those have ended. */
bool rv_index_release_kept(struct rv_index *index, struct rv_region *region)
{
	u32 state = region->state == RV_REGION_CACHED ? RV_HIT_VALID : 0;

	if (!region->kept || rv_hits_watch(index->hits, rv_region_entry(region), state))
		return false;
	region->kept = false;
	trace_rv_mr_release(region);
	return rv_index_unuse(index, region);
}

/* Ends the hits on a cached region, and returns whether that retired it. */
static bool rv_index_remove(struct rv_index *index, struct rv_region *region)
{
	if (!atomic64_read(&region->users)) {
		list_del(&region->node);
		rv_index_retire(index, region);
		return true;
	}
	interval_tree_remove(&region->pages, rv_index_tree_of(index, region));
	interval_tree_insert(&region->pages, &index->stale);
	region->state = RV_REGION_STALE;
	return false;
}

/*
 * The mapping under a region has changed, or its MR was taken away.  The MMU
 * notifier also reports events that leave the pages where they are, such as fork
 * and NUMA balancing.  So a region that is in use is not revoked: it keeps
 * working until it is released, and only serves no more hits.
 */
bool rv_index_invalidate(struct rv_index *index, struct rv_region *region)
{
	if (region->state != RV_REGION_CACHED)
		return false;
	index->stats.invalidations++;
	trace_rv_mr_invalidate(region);
	if (region->shown)
		rv_index_keep_if_held(index, region, 0);
	return rv_index_remove(index, region);
}

/* Drops all holders, so that the region retires with its last write.  Any hit table is stopped. */
void rv_index_abandon(struct rv_index *index, struct rv_region *region)
{
	region->holders += region->kept;
	region->kept = false;
	if (region->state == RV_REGION_CACHED)
		rv_index_remove(index, region);
	if (!region->holders)
		return;
	atomic64_sub(region->holders - 1, &region->users);
	region->holders = 0;
	rv_index_unuse(index, region);
}

/* Returns false if the region only looked idle.  It then has a user. */
bool rv_index_evict(struct rv_index *index, struct rv_region *region, struct rv_amount *evicted)
{
	if (region->shown && rv_index_keep_if_held(index, region, 0)) {
		rv_index_keep_if_held(index, region, RV_HIT_VALID);
		return false;
	}
	rv_amount_add(evicted, region);
	index->stats.evictions++;
	trace_rv_mr_evict(region);
	rv_index_remove(index, region);
	return true;
}

/*
 * The least recently used idle region, or NULL.  A hit in the table does not move
 * its region in the idle list, so that is made up for here.  The process can fake
 * hits without end, and so gets only so many turns.
 */
struct rv_region *rv_index_oldest(struct rv_index *index)
{
	unsigned int turns = RV_EVICT_PIECE;
	struct rv_region *region;

	for (;;) {
		region = list_first_entry_or_null(&index->idle, struct rv_region, node);
		if (!region || !region->shown)
			return region;
		if (rv_hits_held(index->hits, rv_region_entry(region)) &&
		    rv_index_keep_if_held(index, region, RV_HIT_VALID))
			continue;
		if (!turns-- || !rv_hits_were_made(index->hits, rv_region_entry(region)))
			return region;
		list_move_tail(&region->node, &index->idle);
	}
}

bool rv_index_evict_oldest(struct rv_index *index, struct rv_amount *evicted)
{
	struct rv_region *region;

	do {
		region = rv_index_oldest(index);
	} while (region && !rv_index_evict(index, region, evicted));
	return region;
}

/* A region that only looked idle stays in its tree, so one walk is enough. */
static bool rv_index_evict_one(struct rv_index *index, struct rb_root_cached *tree,
			       const struct rv_range *range, u32 access, struct rv_amount *evicted)
{
	struct interval_tree_node *node;

	for (node = interval_tree_iter_first(tree, range->last, range->start); node;
	     node = interval_tree_iter_next(node, range->last, range->start)) {
		struct rv_region *region = rv_region_of(node);

		if (region->access == access && !atomic64_read(&region->users) &&
		    rv_index_evict(index, region, evicted))
			return true;
	}
	return false;
}

bool rv_index_evict_exact(struct rv_index *index, const struct rv_range *range, u32 access,
			  struct rv_amount *evicted)
{
	return rv_index_evict_one(index, &index->in_job_pd, range, access, evicted) ||
	       rv_index_evict_one(index, &index->in_user_pds, range, access, evicted);
}

static bool rv_index_evict_from(struct rv_index *index, struct rb_root_cached *tree,
				const struct rv_range *range, struct rv_amount *evicted)
{
	struct interval_tree_node *node = interval_tree_iter_first(tree, range->start, range->last);
	struct interval_tree_node *next;
	unsigned int left;

	for (left = RV_EVICT_PIECE; node && left; node = next, left--) {
		next = interval_tree_iter_next(node, range->start, range->last);
		if (!atomic64_read(&rv_region_of(node)->users))
			rv_index_evict(index, rv_region_of(node), evicted);
	}
	return !node;
}

/* Evicts the idle regions that overlap a range.  Returns false if it has had to stop early. */
bool rv_index_evict_range(struct rv_index *index, const struct rv_range *range,
			  struct rv_amount *evicted)
{
	return rv_index_evict_from(index, &index->in_job_pd, range, evicted) &&
	       rv_index_evict_from(index, &index->in_user_pds, range, evicted);
}

/*
 * The same for a range with many regions: call it until it returns true, with a
 * @cursor that starts at 0.  It goes by handles, because a walk over a tree of
 * overlapping intervals cannot be resumed once the lock was dropped.
 */
bool rv_index_sweep_range(struct rv_index *index, const struct rv_range *range,
			  unsigned long *cursor, struct rv_amount *evicted)
{
	unsigned int left = RV_EVICT_PIECE;
	struct rv_region *region;

	xa_for_each_start(&index->handles, *cursor, region, *cursor) {
		if (!left--)
			return false;
		if (region->state == RV_REGION_CACHED && !atomic64_read(&region->users) &&
		    region->pages.start <= range->last && region->pages.last >= range->start)
			rv_index_evict(index, region, evicted);
	}
	return true;
}
