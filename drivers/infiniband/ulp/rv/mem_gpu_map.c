// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * CPU mappings of dma-bufs.
 *
 * Each is what mmap() of the descriptor would give: the exporter makes it and
 * serves its faults.  So rv pins nothing for it, and no device is involved.  rv
 * only remembers it, since PSM3 asks anew for each copy and never releases one.
 *
 * The process may unmap it, or put something else in its place.  So each is
 * compared with what is there before it is handed out or unmapped.
 */
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "mem_gpu_map.h"
#include "mem_gpu_trace.h"

/**
 * struct rv_mapping - a mapping of the start of a dma-buf
 * @range: the addresses of its allocation, and its place in the tree
 * @node: in the list by age
 * @inode: names the dma-buf, which the mapping itself keeps
 * @alloc_id: as the process gave it
 * @addr: where it is mapped
 * @file: the file of its VMA, which the exporter chooses.  It is only ever compared.
 * @pgoff: likewise, the offset
 */
struct rv_mapping {
	struct interval_tree_node range;
	struct list_head node;
	u64 inode;
	u64 alloc_id;
	unsigned long addr;
	const struct file *file;
	unsigned long pgoff;
};

/* The next mapping that overlaps @range, or the first if @after is NULL. */
static struct rv_mapping *rv_mapper_next(struct rv_mapper *mapper, struct rv_mapping *after,
					 const struct rv_range *range)
{
	struct interval_tree_node *node;

	if (after)
		node = interval_tree_iter_next(&after->range, range->start, range->last);
	else
		node = interval_tree_iter_first(&mapper->tree, range->start, range->last);
	return node ? container_of(node, struct rv_mapping, range) : NULL;
}

static unsigned long rv_mapping_size(const struct rv_mapping *mapping)
{
	return rv_range_size(mapping->range.start, mapping->range.last);
}

static bool rv_mapping_is_in_place(const struct rv_mapping *mapping)
{
	struct vm_area_struct *vma;
	bool in_place;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, mapping->addr);
	in_place = vma && vma->vm_start == mapping->addr &&
		   vma->vm_end - vma->vm_start == rv_mapping_size(mapping) && vma->vm_file &&
		   vma->vm_file == mapping->file && vma->vm_pgoff == mapping->pgoff;
	mmap_read_unlock(current->mm);
	return in_place;
}

static int rv_mapping_make(struct rv_mapping *mapping, struct dma_buf *dmabuf)
{
	unsigned long prot = PROT_READ | (dmabuf->file->f_mode & FMODE_WRITE ? PROT_WRITE : 0);
	struct vm_area_struct *vma;

	mapping->addr = vm_mmap(dmabuf->file, 0, rv_mapping_size(mapping), prot, MAP_SHARED, 0);
	if (mapping->addr == -ENOMEM)
		return -ENOMEM;
	if (mapping->addr == -EINTR || mapping->addr == -ERESTARTSYS)
		return restart_syscall();
	if (IS_ERR_VALUE(mapping->addr))
		return rv_refuse(-EOPNOTSUPP, CANNOT_MAP);

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, mapping->addr);
	if (vma) {
		mapping->file = vma->vm_file;
		mapping->pgoff = vma->vm_pgoff;
	}
	mmap_read_unlock(current->mm);
	return 0;
}

/* Only the owner can unmap it.  For anybody else, it stays as any other mapping would. */
static void rv_mapper_drop(struct rv_mapper *mapper, struct rv_mapping *mapping)
{
	unsigned long size = rv_mapping_size(mapping);

	lockdep_assert_held(&mapper->mutex);

	trace_rv_gpu_unmap(mapper->rank_id, mapping->inode, size);
	if (current->mm == mapper->mm && rv_mapping_is_in_place(mapping))
		vm_munmap(mapping->addr, size);
	interval_tree_remove(&mapping->range, &mapper->tree);
	list_del(&mapping->node);
	mapper->stats.regions--;
	mapper->stats.bytes -= size;
	kfree(mapping);
	cond_resched();
}

static void rv_mapper_evict(struct rv_mapper *mapper, struct rv_mapping *mapping,
			    struct rv_amount *evicted)
{
	evicted->bytes += rv_mapping_size(mapping);
	evicted->count++;
	mapper->stats.evictions++;
	rv_mapper_drop(mapper, mapping);
}

static void rv_mapper_invalidate(struct rv_mapper *mapper, struct rv_mapping *mapping)
{
	mapper->stats.invalidations++;
	rv_mapper_drop(mapper, mapping);
}

static void rv_mapper_evict_oldest(struct rv_mapper *mapper, struct rv_amount need,
				   struct rv_amount *evicted)
{
	while (!rv_amount_covers(*evicted, need) && !list_empty(&mapper->lru))
		rv_mapper_evict(mapper, list_first_entry(&mapper->lru, struct rv_mapping, node),
				evicted);
}

static void rv_mapper_drop_others(struct rv_mapper *mapper, const struct rv_dmabuf_request *request)
{
	const struct rv_range *range = &request->mr.range;
	struct rv_mapping *mapping, *next;

	for (mapping = rv_mapper_next(mapper, NULL, range); mapping; mapping = next) {
		next = rv_mapper_next(mapper, mapping, range);
		if (mapping->alloc_id != request->alloc_id)
			rv_mapper_invalidate(mapper, mapping);
	}
}

static struct rv_mapping *rv_mapper_hit(struct rv_mapper *mapper,
					const struct rv_dmabuf_request *request)
{
	const struct rv_range *range = &request->mr.range;
	struct rv_mapping *mapping, *next;

	for (mapping = rv_mapper_next(mapper, NULL, range); mapping; mapping = next) {
		next = rv_mapper_next(mapper, mapping, range);
		if (mapping->range.start != range->start || mapping->range.last < range->last ||
		    mapping->alloc_id != request->alloc_id ||
		    mapping->inode != rv_dmabuf_inode(request->dmabuf))
			continue;
		if (rv_mapping_is_in_place(mapping)) {
			list_move_tail(&mapping->node, &mapper->lru);
			mapper->stats.hits++;
			return mapping;
		}
		rv_mapper_invalidate(mapper, mapping);
	}
	return NULL;
}

static struct rv_mapping *rv_mapper_add(struct rv_mapper *mapper,
					const struct rv_dmabuf_request *request)
{
	u64 size = rv_range_size(request->mr.range.start, request->mr.range.last);
	struct rv_cache_stats *stats = &mapper->stats;
	struct rv_amount excess, evicted = {};
	struct rv_mapping *mapping;
	int ret;

	rv_mapper_drop_others(mapper, request);
	/* Not -ENOMEM, for which PSM3 would evict in vain before each copy. */
	if (size > stats->limit) {
		stats->full++;
		return ERR_PTR(rv_refuse(-EINVAL, REGION_TOO_LARGE));
	}
	excess.bytes = max_t(s64, stats->bytes + size - stats->limit, 0);
	excess.count = max_t(s64, stats->regions + 1LL - READ_ONCE(rv_params.max_regions), 0);
	rv_mapper_evict_oldest(mapper, excess, &evicted);

	mapping = kzalloc_obj(*mapping, GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return ERR_PTR(-ENOMEM);
	mapping->range.start = request->mr.range.start;
	mapping->range.last = request->mr.range.last;
	mapping->inode = rv_dmabuf_inode(request->dmabuf);
	mapping->alloc_id = request->alloc_id;
	ret = rv_mapping_make(mapping, request->dmabuf);
	if (ret) {
		stats->failed++;
		kfree(mapping);
		return ERR_PTR(ret);
	}

	interval_tree_insert(&mapping->range, &mapper->tree);
	list_add_tail(&mapping->node, &mapper->lru);
	stats->misses++;
	stats->regions++;
	stats->bytes += size;
	stats->max_regions = max(stats->max_regions, stats->regions);
	stats->max_bytes = max(stats->max_bytes, stats->bytes);
	trace_rv_gpu_map(mapper->rank_id, mapping->inode, size);
	return mapping;
}

/**
 * rv_mapper_get() - find or make a mapping
 * @mapper: the mapper
 * @request: a range that starts with its dma-buf
 * @addr: gets the mapping's address
 * @is_new: set if the mapping had to be made
 *
 * Return: 0; -EINVAL if it is larger than the limit; -EOPNOTSUPP if the exporter
 * refuses; or -ENOMEM.
 */
int rv_mapper_get(struct rv_mapper *mapper, const struct rv_dmabuf_request *request,
		  unsigned long *addr, bool *is_new)
{
	struct rv_mapping *mapping;

	guard(mutex)(&mapper->mutex);
	mapping = rv_mapper_hit(mapper, request);
	*is_new = !mapping;
	if (!mapping)
		mapping = rv_mapper_add(mapper, request);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	*addr = mapping->addr;
	return 0;
}

/* Drops the mappings of other allocations that have had the addresses of @request. */
void rv_mapper_forget(struct rv_mapper *mapper, const struct rv_dmabuf_request *request)
{
	guard(mutex)(&mapper->mutex);
	rv_mapper_drop_others(mapper, request);
}

void rv_mapper_evict_range(struct rv_mapper *mapper, const struct rv_range *range,
			   struct rv_amount *evicted)
{
	struct rv_mapping *mapping, *next;

	guard(mutex)(&mapper->mutex);
	for (mapping = rv_mapper_next(mapper, NULL, range); mapping; mapping = next) {
		next = rv_mapper_next(mapper, mapping, range);
		rv_mapper_evict(mapper, mapping, evicted);
	}
}

/* Evicts the oldest until @evicted, which need not start at zero, covers @need. */
void rv_mapper_evict_amount(struct rv_mapper *mapper, struct rv_amount need,
			    struct rv_amount *evicted)
{
	guard(mutex)(&mapper->mutex);
	rv_mapper_evict_oldest(mapper, need, evicted);
}

void rv_mapper_read_stats(struct rv_mapper *mapper, struct rv_cache_stats *stats)
{
	guard(mutex)(&mapper->mutex);
	*stats = mapper->stats;
}

/* Prepares zeroed memory, for the address space of the calling process. */
void rv_mapper_init(struct rv_mapper *mapper, u32 rank_id, u64 limit)
{
	mmgrab(current->mm);
	mapper->mm = current->mm;
	mapper->rank_id = rank_id;
	mutex_init(&mapper->mutex);
	mapper->tree = RB_ROOT_CACHED;
	INIT_LIST_HEAD(&mapper->lru);
	mapper->stats.limit = limit;
}

/* Drops all mappings, once no request can come any more. */
void rv_mapper_close(struct rv_mapper *mapper)
{
	struct rv_mapping *mapping, *next;

	guard(mutex)(&mapper->mutex);
	list_for_each_entry_safe(mapping, next, &mapper->lru, node)
		rv_mapper_drop(mapper, mapping);
}

void rv_mapper_destroy(struct rv_mapper *mapper)
{
	mutex_destroy(&mapper->mutex);
	mmdrop(mapper->mm);
}
