/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Adding regions to a cache.  With mem_cache.h, this is the memory layer's interface. */
#ifndef _RV_MEM_MISS_H
#define _RV_MEM_MISS_H

#include "mem_reclaim.h"

/**
 * struct rv_filler - what serves the misses of one cache
 * @cache: the cache
 * @mutex: serialises misses, and protects @donor
 * @donor: the cache's place with mem_reclaim.c, from the first miss on
 */
struct rv_filler {
	struct rv_cache *cache;
	struct mutex mutex;		/* held to pin */
	struct rv_donor *donor;
};

void rv_filler_init(struct rv_filler *filler, struct rv_cache *cache);
int rv_filler_get(struct rv_filler *filler, const struct rv_mr_request *request,
		  struct rv_region_keys *keys);
void rv_filler_finish(struct rv_filler *filler);

#endif /* _RV_MEM_MISS_H */
