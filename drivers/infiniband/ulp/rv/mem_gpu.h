/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A rank's GPU memory: a second cache, whose regions are parts of dma-bufs, and
 * CPU mappings.
 *
 * The functions for its life take NULL for a rank that has none, and so are empty
 * without CONFIG_INFINIBAND_RV_GPU.  The others are then not defined.  Commands get
 * their pointer through rv_gpu_if_built(), so that the compiler drops their calls.
 */
#ifndef _RV_MEM_GPU_H
#define _RV_MEM_GPU_H

#include "mem_gpu_map.h"
#include "mem_reclaim.h"

/**
 * struct rv_gpu_counters - what neither the cache nor the mapper counts
 * @max_bytes: the peak of the bytes in both
 * @max_entries: the peak of the regions and mappings together
 * @writes: the writes from its regions that were accepted
 * @write_bytes: in those
 */
struct rv_gpu_counters {
	u64 max_bytes;
	u32 max_entries;
	u64 writes;
	u64 write_bytes;
};

/**
 * struct rv_gpu - the GPU memory of one rank
 * @cache: its regions.  The lock of this cache nests inside that of @host.
 * @counters: under that lock
 * @host: the rank's other cache; NULL if it has only mappings, and @cache stays new
 * @limit: the most bytes in @cache, and the most in @mapper
 * @max_region: bytes in the largest region
 * @mutex: serialises misses, and protects @donor
 * @donor: the place of @cache with mem_reclaim.c, from the first miss on
 * @importer: the dma-bufs of the regions
 * @mapper: the mappings
 */
struct rv_gpu {
	struct rv_cache cache;
	struct rv_gpu_counters counters;
	struct rv_cache *host;
	u64 limit;
	u64 max_region;
	struct mutex mutex;		/* held to register */
	struct rv_donor *donor;
	struct rv_importer importer;
	struct rv_mapper mapper;
};

/**
 * struct rv_gpu_report - a snapshot of the regions of a &struct rv_gpu
 * @cache: its cache
 * @counters: see &struct rv_gpu_counters
 * @failed_pins: see &struct rv_importer
 * @revoked_mrs: the same
 */
struct rv_gpu_report {
	struct rv_cache_stats cache;
	struct rv_gpu_counters counters;
	u64 failed_pins;
	u64 revoked_mrs;
};

static inline struct rv_gpu *rv_gpu_if_built(struct rv_gpu *gpu)
{
	return IS_ENABLED(CONFIG_INFINIBAND_RV_GPU) ? gpu : NULL;
}

#if IS_ENABLED(CONFIG_INFINIBAND_RV_GPU)
struct rv_gpu *rv_gpu_create(u32 rank_id, u64 limit);
int rv_gpu_fit(struct rv_gpu *gpu, const struct rv_job *job, u64 *max_region);
void rv_gpu_open(struct rv_gpu *gpu, struct rv_cache *host, struct rv_job *job,
		 struct rv_budget *budget);
void rv_gpu_stop(struct rv_gpu *gpu);
bool rv_gpu_close(struct rv_gpu *gpu);
void rv_gpu_unmap_all(struct rv_gpu *gpu);
void rv_gpu_destroy(struct rv_gpu *gpu);
void rv_gpu_read_report(struct rv_gpu *gpu, struct rv_gpu_report *report);
#else
static inline struct rv_gpu *rv_gpu_create(u32 rank_id, u64 limit)
{
	return NULL;
}

static inline int rv_gpu_fit(struct rv_gpu *gpu, const struct rv_job *job, u64 *max_region)
{
	return 0;
}

static inline void rv_gpu_open(struct rv_gpu *gpu, struct rv_cache *host, struct rv_job *job,
			       struct rv_budget *budget)
{
}

static inline void rv_gpu_stop(struct rv_gpu *gpu)
{
}

static inline bool rv_gpu_close(struct rv_gpu *gpu)
{
	return false;
}

static inline void rv_gpu_unmap_all(struct rv_gpu *gpu)
{
}

static inline void rv_gpu_destroy(struct rv_gpu *gpu)
{
}

static inline void rv_gpu_read_report(struct rv_gpu *gpu, struct rv_gpu_report *report)
{
	memset(report, 0, sizeof(*report));
}
#endif

int rv_gpu_get(struct rv_gpu *gpu, const struct rv_dmabuf_request *request,
	       struct rv_region_keys *keys);
int rv_gpu_map(struct rv_gpu *gpu, const struct rv_dmabuf_request *request, unsigned long *addr);
int rv_gpu_evict_range(struct rv_gpu *gpu, const struct rv_range *range, struct rv_amount *evicted);
int rv_gpu_evict_amount(struct rv_gpu *gpu, struct rv_amount need, struct rv_amount *evicted);

#endif /* _RV_MEM_GPU_H */
