/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What older kernels lack.  Kbuild sets RV_LACKS_* and includes this in every file. */
#ifndef _RV_COMPAT_H
#define _RV_COMPAT_H

#ifdef RV_LACKS_ib_umem_get_va
#define ib_umem_get_va ib_umem_get
#endif

#ifdef RV_LACKS_invalidate_mappings
#define invalidate_mappings move_notify
#endif

#ifdef RV_LACKS_kzalloc_obj
#define rv_kzalloc_obj(object, gfp, ...) kzalloc(sizeof(object), gfp)
#define kzalloc_obj(...) rv_kzalloc_obj(__VA_ARGS__, GFP_KERNEL)
#endif

#ifdef RV_LACKS_vm_flags_set
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

#ifdef RV_LACKS_get_random_u32_below
#define get_random_u32_below prandom_u32_max
#endif

#ifdef RV_LACKS_system_bh_highpri_wq
/* A worker handles all completions here, and needs no interrupt to be woken. */
#include <linux/irq_work.h>
#define system_bh_highpri_wq system_highpri_wq
#define irq_work_queue rv_cq_raise_softirq
#endif

#ifdef RV_LACKS_shrinker_alloc
#define shrinker_alloc(kind, ...) ({						\
	static struct shrinker shrinker = { .flags = (kind), .seeks = DEFAULT_SEEKS }; \
										\
	&shrinker;								\
})
#define shrinker_register(shrinker) WARN_ON(register_shrinker(shrinker, "rv"))
#define shrinker_free unregister_shrinker
#endif

#ifdef RV_LACKS_list_lru_add_obj
#define list_lru_add_obj list_lru_add
#define list_lru_del_obj list_lru_del
#endif

#ifdef RV_LACKS_list_lru_walk_without_lock
#define rv_reclaim_visit(item, list, context) \
	rv_reclaim_visit(item, list, spinlock_t *lock, context)
#endif

#ifdef RV_LACKS_shrinker_names
#include <linux/shrinker.h>
#define register_shrinker(shrinker, ...) register_shrinker(shrinker)
#endif

#ifdef RV_LACKS_kmem_cache_alloc_lru
/* A list_lru has a list for every memory cgroup from the start. */
#define kmem_cache_alloc_lru(slab, lru, gfp) ((void)(lru), kmem_cache_alloc(slab, gfp))
#endif

#ifdef RV_LACKS_int_active_memcg
/*
 * A module can name the cgroup only for a task.  Where the kernel takes a task with bottom
 * halves off for an interrupt, it charges nobody, and rv's budget alone bounds a backlog.
 */
#include <linux/sched/mm.h>
static inline struct mem_cgroup *rv_set_active_memcg(struct mem_cgroup *memcg)
{
#if IS_ENABLED(CONFIG_MEMCG)
	if (in_task())
		swap(current->active_memcg, memcg);
#endif
	return memcg;
}

#define set_active_memcg rv_set_active_memcg
#endif

#ifdef RV_LACKS_vmalloc_without_prot
#include <linux/vmalloc.h>
#define __vmalloc(size, gfp) __vmalloc(size, gfp, PAGE_KERNEL)
#endif

#ifdef RV_LACKS_mappable_charged_pages
/*
 * A page that is charged as kernel memory has a mark in place of its count of mappings, so
 * vm_insert_page() refuses it.  A mapping by frame keeps the charge but holds no reference.
 * It needs none, as the driver frees these pages only after their file is closed.
 */
#include <linux/mm.h>
static inline int rv_insert_frame(struct vm_area_struct *vma, unsigned long addr, struct page *page)
{
	vma->vm_flags |= VM_PFNMAP;
	return vm_fault_to_errno(vmf_insert_pfn(vma, addr, page_to_pfn(page)), 0);
}

#define vm_insert_page rv_insert_frame
#endif

#ifdef RV_LACKS_vm_insert_pages
/* This also stands in for one that would refuse charged pages, and then uses the shim above. */
#include <linux/mm.h>
static inline int rv_insert_singly(struct vm_area_struct *vma, unsigned long addr,
				   struct page **pages, unsigned long *count)
{
	int ret;

	for (; *count; --*count, addr += PAGE_SIZE) {
		ret = vm_insert_page(vma, addr, *pages++);
		if (ret)
			return ret;
	}
	return 0;
}

#define vm_insert_pages rv_insert_singly
#endif

#ifdef RV_LACKS_VMA_ITERATOR
#include <linux/mm.h>
struct rv_vma_iterator {
	struct mm_struct *mm;
	unsigned long start;
};

static inline struct vm_area_struct *rv_vma_next(struct rv_vma_iterator *at, unsigned long end)
{
	struct vm_area_struct *vma = find_vma(at->mm, at->start);

	if (!vma || vma->vm_start >= end)
		return NULL;
	at->start = vma->vm_end;
	return vma;
}

#define VMA_ITERATOR(name, mm, start) struct rv_vma_iterator name = { mm, start }
#define for_each_vma_range(iterator, vma, end) for (; ((vma) = rv_vma_next(&(iterator), end));)
#endif

#ifdef RV_LACKS_fault_in_readable
/* fault_in_pages_readable() has an int for the size, and takes any address on trust. */
#include <linux/mm.h>
#include <linux/uaccess.h>
static inline size_t fault_in_readable(const char __user *start, size_t size)
{
	size_t done = 0;
	char byte __maybe_unused;

	while (done < size && !get_user(byte, start + done))
		done += PAGE_SIZE - offset_in_page(start + done);
	return size - min(done, size);
}
#endif

#ifdef RV_LACKS_copy_to_user_nofault
#define copy_to_user_nofault probe_user_write
#endif

#ifdef RV_LACKS_test_bit_acquire
#include <linux/atomic.h>
#include <linux/bitops.h>
static inline bool test_bit_acquire(unsigned long nr, const unsigned long *bits)
{
	/* The caller says what this pairs with. */
	return smp_load_acquire(&bits[BIT_WORD(nr)]) & BIT_MASK(nr);
}
#endif

#ifdef RV_LACKS_DEFINE_GUARD
#include <linux/mutex.h>
static inline struct mutex *rv_guard_lock_mutex(struct mutex *mutex)
{
	mutex_lock(mutex);
	return mutex;
}

static inline void rv_guard_unlock_mutex(struct mutex **mutex)
{
	mutex_unlock(*mutex);
}

#define guard(kind) struct mutex *__UNIQUE_ID(guard) __maybe_unused \
	__attribute__((__cleanup__(rv_guard_unlock_##kind))) = rv_guard_lock_##kind
#endif

#ifdef RV_LACKS_seq_escape_str
#include <linux/ctype.h>
#include <linux/seq_file.h>
static inline void rv_seq_escape_hex(struct seq_file *m, const char *text, const char *also)
{
	for (; *text; text++) {
		if (isascii(*text) && isprint(*text) && !strchr(also, *text))
			seq_putc(m, *text);
		else
			seq_printf(m, "\\x%02x", (u8)*text);
	}
}

#define ESCAPE_NAP BIT(7)
#define ESCAPE_APPEND BIT(8)
#define seq_escape_str(m, text, flags, also) do {				\
	BUILD_BUG_ON((flags) != (ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND));	\
	rv_seq_escape_hex(m, text, also);					\
} while (0)
#endif

#ifdef RV_LACKS_GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type) (!(info)->attrs[type])
#endif

#ifdef RV_LACKS_eager_net_cookie
/*
 * The cookie is 0 in every namespace until BPF asks for it.  This random number is set with
 * the namespace, and unlike its address or its inode is not passed on to the next one.
 */
#include <net/net_namespace.h>
#define net_cookie hash_mix
#endif

#ifdef RV_LACKS_RDMA_DRIVER_IRDMA
#define RDMA_DRIVER_IRDMA RDMA_DRIVER_I40IW
#endif

#ifdef RV_LACKS_mr_access_by_device
#include <rdma/ib_verbs.h>
#define ib_check_mr_access(ibdev, access) ((void)(ibdev), ib_check_mr_access(access))
#endif

#ifdef RV_LACKS_sgt_append
#define RV_UMEM_HAS_SG_HEAD
#endif

#ifdef RV_LACKS_umem_by_device
/*
 * A provider can pin pages only within a call of uverbs, so ib_reg_user_mr() always fails.
 * This takes the place of the driver's function, and makes every job use fast registration.
 */
#include <rdma/ib_verbs.h>
static inline u64 rv_mr_provider_max_size(const struct ib_device *ibdev)
{
	return 0;
}

#define rv_mr_provider_max_size(ibdev) rv_replaced_max_size(ibdev)
/* The build fails if the driver's function has escaped the line above. */
#define ib_reg_user_mr(...) ((void)rv_replaced_max_size, ib_reg_user_mr(__VA_ARGS__))
/* rxe's row of providers relies on that function, so rxe is treated as an unknown one. */
#define RDMA_DRIVER_RXE ((enum rdma_driver_id)-1)
#define RV_UMEM_NEEDS_CONTEXT
#endif

#ifdef RV_LACKS_ib_umem_dmabuf_get_pinned
#if IS_ENABLED(CONFIG_INFINIBAND_RV_GPU)
#error "This kernel's RDMA core cannot pin dma-bufs; turn CONFIG_INFINIBAND_RV_GPU off"
#endif
#include <rv_umem.h>
#endif

#endif /* _RV_COMPAT_H */
