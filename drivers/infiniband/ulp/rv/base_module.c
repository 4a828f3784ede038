// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The module's parameters and workqueues. */
#include <linux/module.h>

#include "base_module.h"

struct rv_params rv_params = {
	.service_id = 0x1000125500000001ULL,
	.num_conn = 4,
	.q_depth = 4000,
	.mr_cache_size = 256,
	.mr_cache_size_gpu = 1024,
	.gpu_cache_size = 256,
	.gpu_rdma_cache_size = 1024,
	.enable_user_mr = 1,
	.relaxed_ordering = true,
	.max_jobs = 256,
	.max_files = 16384,
	.max_peers = 16384,
	.max_qps = 262144,
	.max_q_depth = 65536,
	.max_cache_size = 65536,
	.max_gpu_pinned = 65536,
	.max_regions = 262144,
	.max_backlog = 16384,
	.extend_wire = true,
};

module_param_named(service_id, rv_params.service_id, ullong, 0444);
MODULE_PARM_DESC(service_id, "Default CM service ID");
module_param_named(num_conn, rv_params.num_conn, uint, 0444);
MODULE_PARM_DESC(num_conn, "Default number of QPs to each peer, at most 16");
module_param_named(q_depth, rv_params.q_depth, uint, 0444);
MODULE_PARM_DESC(q_depth, "Default number of writes in flight to each peer");
module_param_named(mr_cache_size, rv_params.mr_cache_size, uint, 0444);
MODULE_PARM_DESC(mr_cache_size, "Default cache size of a rank, in MiB");
module_param_named(mr_cache_size_gpu, rv_params.mr_cache_size_gpu, uint, 0444);
MODULE_PARM_DESC(mr_cache_size_gpu, "The same, for a rank that asks for the larger default");
module_param_named(gpu_cache_size, rv_params.gpu_cache_size, uint, 0444);
MODULE_PARM_DESC(gpu_cache_size, "Default size of a rank's cache of GPU memory, in MiB");
module_param_named(gpu_rdma_cache_size, rv_params.gpu_rdma_cache_size, uint, 0444);
MODULE_PARM_DESC(gpu_rdma_cache_size, "The same, for a rank that asks for the larger default");
module_param_named(enable_user_mr, rv_params.enable_user_mr, uint, 0444);
MODULE_PARM_DESC(enable_user_mr, "Offer regions in a process's own PD, if the kernel can");

module_param_named(force_fr, rv_params.force_fr, bool, 0644);
MODULE_PARM_DESC(force_fr, "Make new jobs use fast registration on every device that has it");
module_param_named(max_fr_pages, rv_params.max_fr_pages, uint, 0644);
MODULE_PARM_DESC(max_fr_pages, "Most pages in a new job's fast registrations; 0 lets rv choose");
module_param_named(relaxed_ordering, rv_params.relaxed_ordering, bool, 0644);
MODULE_PARM_DESC(relaxed_ordering, "Give new regions relaxed ordering on mlx5, even unasked");
module_param_named(max_jobs, rv_params.max_jobs, uint, 0644);
MODULE_PARM_DESC(max_jobs, "Most jobs of one user");
module_param_named(max_files, rv_params.max_files, uint, 0644);
MODULE_PARM_DESC(max_files, "Most ranks of one user");
module_param_named(max_peers, rv_params.max_peers, uint, 0644);
MODULE_PARM_DESC(max_peers, "Most peers of a new job");
module_param_named(max_qps, rv_params.max_qps, uint, 0644);
MODULE_PARM_DESC(max_qps, "Most QPs to the peers of one user's jobs");
module_param_named(max_q_depth, rv_params.max_q_depth, uint, 0644);
MODULE_PARM_DESC(max_q_depth, "Largest q_depth that a job gets");
module_param_named(max_cache_size, rv_params.max_cache_size, uint, 0644);
MODULE_PARM_DESC(max_cache_size, "Largest cache that a rank gets, in MiB");
module_param_named(max_gpu_pinned, rv_params.max_gpu_pinned, uint, 0644);
MODULE_PARM_DESC(max_gpu_pinned, "Most MiB in the dma-bufs that one user's ranks have pinned");
module_param_named(max_regions, rv_params.max_regions, uint, 0644);
MODULE_PARM_DESC(max_regions, "Most regions in the cache of one rank");
module_param_named(max_backlog, rv_params.max_backlog, uint, 0644);
MODULE_PARM_DESC(max_backlog, "Events that wait for a rank before its senders are held back");
module_param_named(extend_wire, rv_params.extend_wire, bool, 0644);
MODULE_PARM_DESC(extend_wire, "Offer new peers the extension that keeps ranks apart");
module_param_named(deep_queues, rv_params.deep_queues, bool, 0644);
MODULE_PARM_DESC(deep_queues, "Give new peers long queues, for bursts of small writes");

struct workqueue_struct *rv_wq;
struct workqueue_struct *rv_cq_wq;
struct workqueue_struct *rv_reap_wq;
struct workqueue_struct *rv_free_wq;
struct workqueue_struct *rv_rank_wq;

/* Once all jobs are gone, the work on each of these queues more only on those before it. */
static const struct {
	struct workqueue_struct **queue;
	const char *name;
} rv_workqueues[] = {
	{ &rv_cq_wq, "rv_cq" },
	{ &rv_wq, "rv" },
	{ &rv_rank_wq, "rv_rank" },
	{ &rv_free_wq, "rv_free" },
	{ &rv_reap_wq, "rv_reap" },
};

static void rv_workqueues_destroy_first(unsigned int count)
{
	while (count--) {
		/* A rank is queued for freeing after an RCU grace period. */
		if (rv_workqueues[count].queue == &rv_rank_wq)
			rcu_barrier();
		destroy_workqueue(*rv_workqueues[count].queue);
	}
}

int rv_workqueues_create(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rv_workqueues); i++) {
		*rv_workqueues[i].queue = alloc_workqueue("%s", WQ_UNBOUND, 0,
							  rv_workqueues[i].name);
		if (!*rv_workqueues[i].queue) {
			rv_workqueues_destroy_first(i);
			return -ENOMEM;
		}
	}
	return 0;
}

void rv_workqueues_destroy(void)
{
	rv_workqueues_destroy_first(ARRAY_SIZE(rv_workqueues));
}

MODULE_DESCRIPTION("Shared RDMA connections for MPI jobs");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(RV_VERSION);
