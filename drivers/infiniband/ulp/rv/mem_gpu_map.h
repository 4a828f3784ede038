/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A cache of the mappings through which a process copies to and from dma-bufs. */
#ifndef _RV_MEM_GPU_MAP_H
#define _RV_MEM_GPU_MAP_H

#include "mem_cache.h"
#include "mem_mr_dmabuf.h"

/**
 * struct rv_mapper - the CPU mappings of one rank
 * @mm: the address space that they are in
 * @rank_id: the rank, for tracing
 * @mutex: protects the rest
 * @tree: the mappings, by the addresses of their allocations
 * @stats: their counters.  No mapping counts as in use.
 */
struct rv_mapper {
	struct mm_struct *mm;
	u32 rank_id;
	struct mutex mutex;		/* protects the rest */
	struct rb_root_cached tree;
	struct rv_cache_stats stats;
};

void rv_mapper_init(struct rv_mapper *mapper, u32 rank_id, u64 limit);
void rv_mapper_close(struct rv_mapper *mapper);
void rv_mapper_destroy(struct rv_mapper *mapper);
void rv_mapper_read_stats(struct rv_mapper *mapper, struct rv_cache_stats *stats);

/* The rest is only for a caller that this has accepted. */
static inline int rv_mapper_check_caller(const struct rv_mapper *mapper)
{
	return mapper->mm == current->mm ? 0 : rv_refuse(-EINVAL, NOT_OWNER);
}

int rv_mapper_get(struct rv_mapper *mapper, const struct rv_dmabuf_request *request,
		  unsigned long *addr);
void rv_mapper_forget(struct rv_mapper *mapper, const struct rv_dmabuf_request *request);
void rv_mapper_evict_range(struct rv_mapper *mapper, const struct rv_range *range,
			   struct rv_amount *evicted);

#endif /* _RV_MEM_GPU_MAP_H */
