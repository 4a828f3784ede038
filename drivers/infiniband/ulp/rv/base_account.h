/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What a user is charged for: rv's own limits, and the rdma cgroup. */
#ifndef _RV_BASE_ACCOUNT_H
#define _RV_BASE_ACCOUNT_H

#include <linux/cgroup_rdma.h>
#include <linux/uidgid.h>

#include "base_pace.h"
#include "base_refuse.h"

/**
 * struct rv_account - what one user holds; it exists while the user has a job
 * @uid: the user
 * @lanes: limited by the parameter max_qps
 * @dmabuf_bytes: limited by max_gpu_pinned
 * @handshakes: paces the user's attempts to connect; other users do not wait for them
 * @node: in the list of accounts
 * @jobs: limited by max_jobs
 * @ranks: limited by max_files
 *
 * The last three are under rv_accounts_mutex.
 */
struct rv_account {
	kuid_t uid;
	atomic_t lanes;
	atomic64_t dmabuf_bytes;
	struct rv_pacer handshakes;
	struct list_head node;
	unsigned int jobs;
	unsigned int ranks;
};

/* Each of the "add" functions gives -EDQUOT at the user's limit. */
struct rv_account *rv_account_add_job(kuid_t uid);
void rv_account_remove_job(struct rv_account *account);
int rv_account_add_rank(struct rv_account *account);
void rv_account_remove_rank(struct rv_account *account);
int rv_account_add_lanes(struct rv_account *account, unsigned int count);
void rv_account_remove_lanes(struct rv_account *account, unsigned int count);
u64 rv_account_max_dmabuf_bytes(void);
int rv_account_add_dmabuf(struct rv_account *account, u64 bytes);
void rv_account_remove_dmabuf(struct rv_account *account, u64 bytes);

#ifdef CONFIG_CGROUP_RDMA
/* Charges the calling task, whose cgroup is stored for the matching uncharge. */
static inline int rv_cgroup_charge(struct rdma_cgroup **cgroup, struct ib_device *ibdev,
				   enum rdmacg_resource_type type)
{
	int ret = rdmacg_try_charge(cgroup, &ibdev->cg_device, type);

	return ret == -EAGAIN ? rv_refuse(-EDQUOT, RDMA_CGROUP) : ret;
}

static inline void rv_cgroup_uncharge(struct rdma_cgroup *cgroup, struct ib_device *ibdev,
				      enum rdmacg_resource_type type)
{
	rdmacg_uncharge(cgroup, &ibdev->cg_device, type);
}
#else
struct rdma_cgroup;

static inline int rv_cgroup_charge(struct rdma_cgroup **cgroup, struct ib_device *ibdev,
				   enum rdmacg_resource_type type)
{
	return 0;
}

static inline void rv_cgroup_uncharge(struct rdma_cgroup *cgroup, struct ib_device *ibdev,
				      enum rdmacg_resource_type type)
{
}
#endif

#endif /* _RV_BASE_ACCOUNT_H */
