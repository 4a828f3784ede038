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

#endif /* _RV_COMPAT_H */
