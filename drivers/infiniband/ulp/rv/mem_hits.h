/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The hit table, through which a process takes cached regions without a system call. */
#ifndef _RV_MEM_HITS_H
#define _RV_MEM_HITS_H

#include "mem_mr.h"

/**
 * struct rv_hits - the hit table of one cache; it has no lock but the cache's
 * @size: the number of entries
 * @used: no entry from this one on has ever shown a region
 * @stopped: no entry will be valid again
 * @entries: what the process reads.  The driver never reads it back.
 * @counts: what the process writes.  Any value is possible here at any time.
 * @seen: each entry's hits, when rv_hits_were_made() last looked
 */
struct rv_hits {
	u32 size;
	u32 used;
	bool stopped;
	struct rv_hit_entry *entries;
	struct rv_hit_counts *counts;
	u32 seen[];
};

struct rv_hits *rv_hits_create(u32 size);
void rv_hits_destroy(struct rv_hits *hits);
int rv_hits_mmap(const struct rv_hits *hits, struct vm_area_struct *vma);

void rv_hits_show(struct rv_hits *hits, u64 handle, const struct rv_range *range, u32 access,
		  const struct rv_mr *mr);
void rv_hits_set_state(struct rv_hits *hits, u32 entry, u32 state);
bool rv_hits_watch(struct rv_hits *hits, u32 entry, u32 state);
void rv_hits_stop(struct rv_hits *hits);

bool rv_hits_held(const struct rv_hits *hits, u32 entry);
bool rv_hits_were_made(struct rv_hits *hits, u32 entry);
u64 rv_hits_total(const struct rv_hits *hits);

#endif /* _RV_MEM_HITS_H */
