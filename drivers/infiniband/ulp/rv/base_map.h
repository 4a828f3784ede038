/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Mapping the driver's own memory into a process. */
#ifndef _RV_BASE_MAP_H
#define _RV_BASE_MAP_H

#include <linux/mm.h>
#include <linux/vmalloc.h>

#define RV_MAP_BATCH 16

/*
 * Fills @vma from @memory, which is vmalloc()ed and at least as long.  remap_vmalloc_range()
 * takes only the memory of vmalloc_user(), and that is charged to no cgroup.
 */
static inline int rv_map_vmalloc(struct vm_area_struct *vma, const void *memory)
{
	struct page *pages[RV_MAP_BATCH];
	unsigned long first, count, i;
	int ret = 0;

	for (first = 0; !ret && first < vma_pages(vma); first += RV_MAP_BATCH) {
		count = min_t(unsigned long, vma_pages(vma) - first, RV_MAP_BATCH);
		for (i = 0; i < count; i++)
			pages[i] = vmalloc_to_page(memory + (first + i) * PAGE_SIZE);
		ret = vm_insert_pages(vma, vma->vm_start + first * PAGE_SIZE, pages, &count);
	}
	return ret;
}

#endif /* _RV_BASE_MAP_H */
