/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What there is only one of: the module's parameters and its workqueues. */
#ifndef _RV_BASE_MODULE_H
#define _RV_BASE_MODULE_H

#include "rv.h"

/*
 * base_module.c describes each parameter.  Those from @force_fr on can change
 * at any time, and so are read with READ_ONCE().
 */
struct rv_params {
	unsigned long long service_id;
	unsigned int num_conn;
	unsigned int q_depth;
	unsigned int mr_cache_size;
	unsigned int mr_cache_size_gpu;
	unsigned int gpu_cache_size;
	unsigned int gpu_rdma_cache_size;
	unsigned int enable_user_mr;
	bool force_fr;
	unsigned int max_fr_pages;
	bool relaxed_ordering;
	unsigned int max_jobs;
	unsigned int max_files;
	unsigned int max_peers;
	unsigned int max_qps;
	unsigned int max_q_depth;
	unsigned int max_cache_size;
	unsigned int max_gpu_pinned;
	unsigned int max_regions;
	unsigned int max_backlog;
	bool extend_wire;
	bool deep_queues;
};

extern struct rv_params rv_params;

/* For the work of lanes, peers and rings. */
extern struct workqueue_struct *rv_wq;
/* For completions, which the work of lanes waits for. */
extern struct workqueue_struct *rv_cq_wq;
/* For revoking regions and detaching ranks, which take long and must not delay connections. */
extern struct workqueue_struct *rv_reap_wq;
/* For freeing regions, which a process can delay at will by changing its mappings. */
extern struct workqueue_struct *rv_free_wq;
/* For freeing ranks, which waits for that. */
extern struct workqueue_struct *rv_rank_wq;

int rv_workqueues_create(void);
void rv_workqueues_destroy(void);

#endif /* _RV_BASE_MODULE_H */
