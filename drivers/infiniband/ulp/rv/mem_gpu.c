// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The hits and misses of GPU memory.  From then on, its regions live as any others.
 *
 * Their addresses are only names, and nothing reports that an allocation was
 * freed.  An allocation is a dma-buf with its base and its alloc_id.  It is taken
 * to be gone when another comes with its addresses.  So cached regions that overlap
 * are always of one allocation, which keeps the walks short.
 */
#include <linux/slab.h>

#include "mem_gpu.h"

/* How often one miss turns to other caches.  It asks for twice as much each time. */
#define RV_GPU_GIVE_WAY_ROUNDS 12

/* rv_region_free() frees this through its first member. */
struct rv_gpu_region {
	struct rv_region region;
	u64 base;
	u64 alloc_id;
};

static struct rv_gpu_region *rv_gpu_region_of(struct interval_tree_node *node)
{
	return container_of(node, struct rv_gpu_region, region.pages);
}

static bool rv_gpu_same_allocation(const struct rv_gpu_region *entry,
				   const struct rv_dmabuf_request *request)
{
	return entry->base == request->base && entry->alloc_id == request->alloc_id &&
	       rv_dmabuf_backs(request->dmabuf, &entry->region.mr);
}

/* As rv_cache_try_get(). */
static int rv_gpu_try_get(struct rv_gpu *gpu, const struct rv_dmabuf_request *request,
			  struct rv_region_keys *keys)
{
	const struct rv_range *range = &request->mr.range;
	struct rv_cache *cache = &gpu->cache;
	struct interval_tree_node *node;
	int ret;

	rv_cache_freeze(cache);
	ret = rv_cache_check_owner(cache) ?: RV_CACHE_MISS;
	/* With the ends swapped, the tree yields the regions that contain the range. */
	for (node = interval_tree_iter_first(&cache->index.in_job_pd, range->last, range->start);
	     node && ret == RV_CACHE_MISS;
	     node = interval_tree_iter_next(node, range->last, range->start)) {
		struct rv_gpu_region *entry = rv_gpu_region_of(node);

		if (!rv_gpu_same_allocation(entry, request))
			break;
		if (entry->region.access == request->mr.access) {
			rv_index_hold(&cache->index, &entry->region);
			rv_region_get_keys(&entry->region, keys);
			ret = 0;
		}
	}
	rv_cache_thaw(cache);
	return ret;
}

/*
 * Ends the hits on the regions of other allocations in a range, from its start up to the
 * first region of that of @request.  Returns the last address of that one, or else @last.
 */
static unsigned long rv_gpu_forget_run(struct rv_gpu *gpu, const struct rv_dmabuf_request *request,
				       unsigned long start, unsigned long last)
{
	struct rv_cache *cache = &gpu->cache;
	struct interval_tree_node *node;

	rv_cache_freeze(cache);
	while ((node = interval_tree_iter_first(&cache->index.in_job_pd, start, last))) {
		if (rv_gpu_same_allocation(rv_gpu_region_of(node), request)) {
			last = node->last;
			break;
		}
		rv_cache_invalidate(cache, &rv_gpu_region_of(node)->region);
		rv_cache_thaw(cache);
		cond_resched();
		rv_cache_freeze(cache);
	}
	rv_cache_thaw(cache);
	return last;
}

/*
 * Ends the hits on other allocations that have had the addresses of that of @request.
 * A new allocation has no region yet, so the first run covers all of it.  One that has
 * is cleared only in the range, so that a miss does not walk over all its regions.
 */
static void rv_gpu_forget_regions(struct rv_gpu *gpu, const struct rv_dmabuf_request *request)
{
	const struct rv_range *range = &request->mr.range;
	unsigned long base = request->base, done;

	rv_gpu_forget_run(gpu, request, base,
			  base + min_t(unsigned long, request->dmabuf->size - 1, ULONG_MAX - base));
	done = rv_gpu_forget_run(gpu, request, range->start, range->last);
	while (done < range->last)
		done = rv_gpu_forget_run(gpu, request, done + 1, range->last);
}

static int rv_gpu_register(struct rv_gpu *gpu, struct rv_region *region,
			   const struct rv_dmabuf_request *request)
{
	struct rv_budget *budget = gpu->cache.client.budget;
	int ret;

	ret = rv_budget_charge(budget, rv_region_overhead(region));
	if (ret)
		return ret;
	ret = rv_dmabuf_register(&gpu->importer, &region->mr, request);
	if (ret)
		rv_budget_uncharge(budget, rv_region_overhead(region));
	return ret;
}

static bool rv_gpu_error_is_limit(int err)
{
	return err == -ENOMEM || err == -EDQUOT || err == -ENOSPC || err == -ENOBUFS;
}

/* Frees something after a limit was met, and returns whether to try again. */
static bool rv_gpu_make_way(struct rv_gpu *gpu, const struct rv_dmabuf_request *request, int err,
			    unsigned int *rounds)
{
	const struct rv_job *job = gpu->cache.client.job;
	struct rv_amount need = { .count = 1 };

	if (fatal_signal_pending(current) ||
	    (err == -ENOBUFS && request->dmabuf->size > rv_account_max_dmabuf_bytes()))
		return false;
	/* All jobs share the keys, and a rank that has few must not be the one to give way. */
	if (err == -ENOSPC && *rounds < RV_GPU_GIVE_WAY_ROUNDS / 2 &&
	    rv_reclaim_keys(job->device, RV_MR_BATCH)) {
		++*rounds;
		return true;
	}
	/* This ends by itself, as the cache gains no region during the miss. */
	if (rv_cache_shed(&gpu->cache, need).count)
		return true;
	if (*rounds == RV_GPU_GIVE_WAY_ROUNDS)
		return false;

	need.count <<= (*rounds)++;
	if (err == -ENOBUFS)
		return rv_reclaim_dmabufs(job->account, need);
	return rv_reclaim_give_way(job, need);
}

static int rv_gpu_add(struct rv_gpu *gpu, const struct rv_dmabuf_request *request,
		      struct rv_region_keys *keys)
{
	struct rv_cache *cache = &gpu->cache;
	struct rv_gpu_region *entry;
	struct rv_region *region;
	unsigned int rounds = 0;
	int ret;

	if (!gpu->donor)
		gpu->donor = rv_reclaim_enrol(cache);
	if (!gpu->donor)
		return -ENOMEM;

	entry = kzalloc_obj(*entry, GFP_KERNEL_ACCOUNT);
	if (!entry)
		return -ENOMEM;
	entry->base = request->base;
	entry->alloc_id = request->alloc_id;
	region = &entry->region;
	rv_cache_init_region(cache, region, &request->mr);
	ret = rv_index_reserve(&cache->index, region);
	if (ret) {
		kfree(entry);
		return ret;
	}

	do
		ret = rv_gpu_register(gpu, region, request);
	while (rv_gpu_error_is_limit(ret) && rv_gpu_make_way(gpu, request, ret, &rounds));
	if (ret) {
		rv_cache_drop_new_region(cache, region);
		return rv_gpu_error_is_limit(ret) ? rv_refuse(-ENOMEM, PIN_LIMIT) : ret;
	}

	/* A revocation passes over a region that is still new. */
	rv_cache_freeze(cache);
	rv_index_insert(&cache->index, region, rv_dmabuf_is_revoked(&region->mr));
	rv_region_get_keys(region, keys);
	rv_cache_thaw(cache);
	return 0;
}

static int rv_gpu_fill(struct rv_gpu *gpu, const struct rv_dmabuf_request *request,
		       struct rv_region_keys *keys)
{
	const struct rv_range *range = &request->mr.range;
	struct rv_cache *cache = &gpu->cache;
	int ret;

	guard(mutex)(&gpu->mutex);
	/* If the cache is still open now, the mutex keeps its job. */
	ret = rv_gpu_try_get(gpu, request, keys);
	if (ret != RV_CACHE_MISS)
		return ret;
	ret = rv_mr_check_access(cache->client.job, request->mr.access);
	if (ret)
		return ret;
	if (rv_range_size(range->start, range->last) > gpu->max_region)
		return rv_refuse(-EINVAL, REGION_TOO_LARGE);

	rv_gpu_forget_regions(gpu, request);
	ret = rv_cache_make_room(cache, &request->mr, NULL);
	if (ret != RV_CACHE_MISS)
		return ret;
	ret = rv_gpu_add(gpu, request, keys);
	if (ret)
		rv_cache_count_failure(cache);
	return ret;
}

static void rv_gpu_note_peaks(struct rv_gpu *gpu)
{
	const struct rv_cache_stats *regions = &gpu->cache.index.stats;
	struct rv_gpu_counters *counters = &gpu->counters;
	struct rv_cache_stats mappings;

	rv_mapper_read_stats(&gpu->mapper, &mappings);
	rv_cache_freeze(&gpu->cache);
	counters->max_bytes = max(counters->max_bytes, regions->bytes + mappings.bytes);
	counters->max_entries = max(counters->max_entries, regions->regions + mappings.regions);
	rv_cache_thaw(&gpu->cache);
}

/**
 * rv_gpu_get() - take hold of a region of a dma-buf, and register it if it is not cached
 * @gpu: the rank's GPU memory
 * @request: the region must contain this
 * @keys: filled in on success
 *
 * Return: 0; -ENOMEM if the cache or a limit is full of regions in use; -EOPNOTSUPP
 * if the exporter does not serve the device; or another errno.
 */
int rv_gpu_get(struct rv_gpu *gpu, const struct rv_dmabuf_request *request,
	       struct rv_region_keys *keys)
{
	int ret = rv_gpu_try_get(gpu, request, keys);

	if (ret != RV_CACHE_MISS)
		return ret;
	ret = rv_gpu_fill(gpu, request, keys);
	if (ret)
		return ret;
	/* The mapper can wait for mmap_lock, which must not happen under the mutex. */
	rv_mapper_forget(&gpu->mapper, request);
	rv_gpu_note_peaks(gpu);
	return 0;
}

/* As rv_mapper_get(), but a new mapping gives 0 too. */
int rv_gpu_map(struct rv_gpu *gpu, const struct rv_dmabuf_request *request, unsigned long *addr)
{
	int ret = rv_mapper_check_caller(&gpu->mapper) ?:
		  rv_mapper_get(&gpu->mapper, request, addr);

	if (ret != RV_CACHE_MISS)
		return ret;
	rv_gpu_forget_regions(gpu, request);
	rv_gpu_note_peaks(gpu);
	return 0;
}

/* As rv_cache_evict_range(), for regions and mappings. */
int rv_gpu_evict_range(struct rv_gpu *gpu, const struct rv_range *range, struct rv_amount *evicted)
{
	int ret = rv_mapper_check_caller(&gpu->mapper);

	if (!ret && gpu->host)
		ret = rv_cache_evict_range(&gpu->cache, range, evicted);
	if (!ret)
		rv_mapper_evict_range(&gpu->mapper, range, evicted);
	return ret;
}

/* As rv_cache_evict_amount().  It takes no mapping, as any may be in use. */
int rv_gpu_evict_amount(struct rv_gpu *gpu, struct rv_amount need, struct rv_amount *evicted)
{
	int ret = rv_mapper_check_caller(&gpu->mapper);

	if (!ret && gpu->host)
		ret = rv_cache_evict_amount(&gpu->cache, need, evicted);
	return ret;
}

/* This does not sleep. */
void rv_gpu_read_report(struct rv_gpu *gpu, struct rv_gpu_report *report)
{
	if (!gpu) {
		memset(report, 0, sizeof(*report));
		return;
	}
	rv_cache_freeze(&gpu->cache);
	report->cache = gpu->cache.index.stats;
	report->counters = gpu->counters;
	rv_cache_thaw(&gpu->cache);
	report->failed_pins = atomic64_read(&gpu->importer.failed_pins);
	report->revoked_mrs = atomic64_read(&gpu->importer.revoked_mrs);
}

static void rv_gpu_drained(struct rv_cache *cache, struct rv_job *job)
{
	struct rv_cache *host = container_of(cache, struct rv_gpu, cache)->host;

	host->ops->drained(host, job);
}

/* The cache is not bound, as the other one hears of the end of the address space. */
static const struct rv_cache_ops rv_gpu_cache_ops = {
	.drained = rv_gpu_drained,
};

/**
 * rv_gpu_create() - make what serves the mappings of the calling process
 * @rank_id: its rank, for tracing
 * @limit: see &struct rv_gpu
 *
 * Return: that; NULL if @limit is 0; or an error pointer.
 */
struct rv_gpu *rv_gpu_create(u32 rank_id, u64 limit)
{
	static struct lock_class_key inner_cache;
	struct rv_gpu *gpu;

	if (!limit)
		return NULL;
	gpu = kzalloc_obj(*gpu, GFP_KERNEL_ACCOUNT);
	if (!gpu)
		return ERR_PTR(-ENOMEM);
	rv_cache_init(&gpu->cache, rank_id, &rv_gpu_cache_ops);
	lockdep_set_class(&gpu->cache.lock, &inner_cache);
	gpu->cache.index.slots = RV_SIBLING_SLOTS;
	gpu->limit = limit;
	mutex_init(&gpu->mutex);
	rv_importer_init(&gpu->importer, &gpu->cache.client);
	rv_mapper_init(&gpu->mapper, rank_id, limit);
	return gpu;
}

/* Prepares for rv_gpu_open(), or refuses a job whose device cannot register dma-bufs. */
int rv_gpu_fit(struct rv_gpu *gpu, const struct rv_job *job, u64 *max_region)
{
	if (!gpu)
		return 0;
	if (!rv_dmabuf_supported(job->gid.ibdev))
		return rv_refuse(-EINVAL, GPU_MEMORY);
	gpu->max_region = min(job->parts.max_dmabuf_region, gpu->limit);
	*max_region = gpu->max_region;
	return 0;
}

/**
 * rv_gpu_open() - serve regions too
 * @gpu: the rank's GPU memory
 * @host: the rank's other cache, which is about to be opened.  Its function
 *	"drained" will be called for each of the two.
 * @job: as for rv_cache_open()
 * @budget: the same
 */
void rv_gpu_open(struct rv_gpu *gpu, struct rv_cache *host, struct rv_job *job,
		 struct rv_budget *budget)
{
	if (!gpu)
		return;
	gpu->host = host;
	host->sibling = &gpu->cache;
	rv_cache_open(&gpu->cache, job, budget, gpu->limit);
}

/* As rv_cache_stop(). */
void rv_gpu_stop(struct rv_gpu *gpu)
{
	if (gpu)
		rv_cache_stop(&gpu->cache);
}

/* As rv_cache_close(), after the last miss.  The mappings stay. */
bool rv_gpu_close(struct rv_gpu *gpu)
{
	if (!gpu)
		return false;
	mutex_lock(&gpu->mutex);
	if (gpu->donor)
		rv_reclaim_withdraw(gpu->donor);
	gpu->donor = NULL;
	mutex_unlock(&gpu->mutex);
	return rv_cache_close(&gpu->cache);
}

/* As rv_mapper_close(). */
void rv_gpu_unmap_all(struct rv_gpu *gpu)
{
	if (gpu)
		rv_mapper_close(&gpu->mapper);
}

/* As rv_cache_destroy().  It has no mappings. */
void rv_gpu_destroy(struct rv_gpu *gpu)
{
	if (!gpu)
		return;
	rv_cache_destroy(&gpu->cache);
	rv_importer_destroy(&gpu->importer);
	rv_mapper_destroy(&gpu->mapper);
	mutex_destroy(&gpu->mutex);
	kfree(gpu);
}
