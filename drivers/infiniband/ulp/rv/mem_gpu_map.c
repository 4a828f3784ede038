// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * CPU mappings of dma-bufs.
 *
 * Each is what mmap() of the descriptor would give: the exporter makes it and
 * serves its faults.  So rv pins nothing for it, and no device is involved.  rv
 * only remembers it, since PSM3 asks anew for each copy and never releases one.
 *
 * PSM3 keeps using a mapping while a message is under way, and does not tell.  So
 * none is ever unmapped to make room.  When refused, PSM3 lets the GPU copy.
 *
 * The process may unmap one, or put something else in its place, even a mapping of
 * the same dma-buf.  A notifier tells of that, and then rv leaves the place alone.
 */
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "mem_gpu_map.h"
#include "mem_gpu_trace.h"

/**
 * struct rv_mapping - a mapping of the start of a dma-buf
 * @range: the addresses of its allocation, and its place in the tree
 * @inode: names the dma-buf, which the mapping itself keeps
 * @alloc_id: as the process gave it
 * @addr: where it is mapped
 * @access: the VM_ACCESS_FLAGS that it was made with
 * @unmapped: some of it has been unmapped since
 * @notifier: watches @addr
 */
struct rv_mapping {
	struct interval_tree_node range;
	u64 inode;
	u64 alloc_id;
	unsigned long addr;
	unsigned long access;
	bool unmapped;
	struct mmu_interval_notifier notifier;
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

static bool rv_mapping_is_of(const struct rv_mapping *mapping,
			     const struct rv_dmabuf_request *request)
{
	return mapping->range.start == request->base && mapping->alloc_id == request->alloc_id &&
	       mapping->inode == rv_dmabuf_inode(request->dmabuf);
}

/* An exporter that moves the buffer only clears the pages, which is another event. */
static bool rv_mapping_notify(struct mmu_interval_notifier *notifier,
			      const struct mmu_notifier_range *range, unsigned long seq)
{
	if (range->event == MMU_NOTIFY_UNMAP)
		WRITE_ONCE(container_of(notifier, struct rv_mapping, notifier)->unmapped, true);
	return true;
}

static const struct mmu_interval_notifier_ops rv_mapping_notifier_ops = {
	.invalidate = rv_mapping_notify,
};

/* Whether the mapping is still as rv has made it. */
static bool rv_mapping_is_in_place(const struct rv_mapping *mapping)
{
	struct vm_area_struct *vma;
	bool in_place;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, mapping->addr);
	in_place = !READ_ONCE(mapping->unmapped) && vma && vma->vm_start == mapping->addr &&
		   vma->vm_end - vma->vm_start == rv_mapping_size(mapping) &&
		   (vma->vm_flags & VM_ACCESS_FLAGS) == mapping->access;
	mmap_read_unlock(current->mm);
	return in_place;
}

static int rv_mapping_errno(int err)
{
	if (err == -EINTR || err == -ERESTARTSYS)
		return restart_syscall();
	return err == -ENOMEM ? err : rv_refuse(-EOPNOTSUPP, CANNOT_MAP);
}

static int rv_mapping_make(struct rv_mapping *mapping, struct dma_buf *dmabuf)
{
	unsigned long prot = PROT_READ | (dmabuf->file->f_mode & FMODE_WRITE ? PROT_WRITE : 0);
	unsigned long size = rv_mapping_size(mapping);
	struct vm_area_struct *vma;
	int ret;

	mapping->addr = vm_mmap(dmabuf->file, 0, size, prot, MAP_SHARED, 0);
	if (IS_ERR_VALUE(mapping->addr))
		return rv_mapping_errno(mapping->addr);
	ret = mmu_interval_notifier_insert(&mapping->notifier, current->mm, mapping->addr, size,
					   &rv_mapping_notifier_ops);
	if (ret) {
		vm_munmap(mapping->addr, size);
		return rv_mapping_errno(ret);
	}
	/* A notifier that comes during an invalidation hears nothing until that has ended. */
	mmu_interval_read_begin(&mapping->notifier);

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, mapping->addr);
	if (vma)
		mapping->access = vma->vm_flags & VM_ACCESS_FLAGS;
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
	mmu_interval_notifier_remove(&mapping->notifier);
	interval_tree_remove(&mapping->range, &mapper->tree);
	mapper->stats.regions--;
	mapper->stats.bytes -= size;
	kfree(mapping);
	cond_resched();
}

static void rv_mapper_invalidate(struct rv_mapper *mapper, struct rv_mapping *mapping)
{
	mapper->stats.invalidations++;
	rv_mapper_drop(mapper, mapping);
}

/* The addresses that are certain to be the allocation's.  Its dma-buf can be larger. */
static struct rv_range rv_request_extent(const struct rv_dmabuf_request *request)
{
	return (struct rv_range) { .start = request->base, .last = request->mr.range.last };
}

static void rv_mapper_drop_others(struct rv_mapper *mapper, const struct rv_dmabuf_request *request)
{
	struct rv_range range = rv_request_extent(request);
	struct rv_mapping *mapping, *next;

	for (mapping = rv_mapper_next(mapper, NULL, &range); mapping; mapping = next) {
		next = rv_mapper_next(mapper, mapping, &range);
		if (!rv_mapping_is_of(mapping, request))
			rv_mapper_invalidate(mapper, mapping);
	}
}

/* Whether a mapping for @request would fit, after rv_mapper_drop_others(). */
static bool rv_mapper_has_room(struct rv_mapper *mapper, const struct rv_dmabuf_request *request)
{
	struct rv_range range = rv_request_extent(request);
	u64 size = rv_range_size(range.start, range.last);
	struct rv_mapping *mapping = NULL;
	u64 bytes = mapper->stats.bytes;
	u32 count = mapper->stats.regions;

	while ((mapping = rv_mapper_next(mapper, mapping, &range))) {
		if (!rv_mapping_is_of(mapping, request)) {
			bytes -= rv_mapping_size(mapping);
			count--;
		}
	}
	return size <= mapper->stats.limit - bytes && count < READ_ONCE(rv_params.max_regions);
}

static struct rv_mapping *rv_mapper_hit(struct rv_mapper *mapper,
					const struct rv_dmabuf_request *request)
{
	const struct rv_range *range = &request->mr.range;
	struct rv_mapping *mapping, *next;

	for (mapping = rv_mapper_next(mapper, NULL, range); mapping; mapping = next) {
		next = rv_mapper_next(mapper, mapping, range);
		if (!rv_mapping_is_of(mapping, request) || mapping->range.last < range->last)
			continue;
		if (rv_mapping_is_in_place(mapping)) {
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
	struct rv_mapping *mapping;
	int ret;

	/* Not -ENOMEM, for which PSM3 would evict regions in vain before each copy. */
	if (!rv_mapper_has_room(mapper, request)) {
		stats->full++;
		return ERR_PTR(rv_refuse(-EINVAL, CACHE_FULL));
	}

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

	rv_mapper_drop_others(mapper, request);
	interval_tree_insert(&mapping->range, &mapper->tree);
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
 *
 * Return: 0 if it was there; RV_CACHE_MISS if it is new; -EINVAL if there is no room;
 * -EOPNOTSUPP if the exporter refuses; or -ENOMEM.  An error unmaps nothing.
 */
int rv_mapper_get(struct rv_mapper *mapper, const struct rv_dmabuf_request *request,
		  unsigned long *addr)
{
	struct rv_mapping *cached, *mapping;

	guard(mutex)(&mapper->mutex);
	cached = rv_mapper_hit(mapper, request);
	mapping = cached ?: rv_mapper_add(mapper, request);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	*addr = mapping->addr;
	return cached ? 0 : RV_CACHE_MISS;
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
		evicted->bytes += rv_mapping_size(mapping);
		evicted->count++;
		mapper->stats.evictions++;
		rv_mapper_drop(mapper, mapping);
	}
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
	mapper->stats.limit = limit;
}

/* Drops all mappings, once no request can come any more. */
void rv_mapper_close(struct rv_mapper *mapper)
{
	const struct rv_range all = { .last = ULONG_MAX };
	struct rv_mapping *mapping;

	guard(mutex)(&mapper->mutex);
	while ((mapping = rv_mapper_next(mapper, NULL, &all)))
		rv_mapper_drop(mapper, mapping);
}

void rv_mapper_destroy(struct rv_mapper *mapper)
{
	mutex_destroy(&mapper->mutex);
	mmdrop(mapper->mm);
}
