/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* An MR: pinned pages that the device knows under their user addresses. */
#ifndef _RV_MEM_MR_H
#define _RV_MEM_MR_H

#include "base_job.h"
#include "mem_mr_uverbs.h"
#include "mem_range.h"

struct rv_dmabuf_mr;
struct rv_fast_mr;
struct rv_mr;

#define RV_ACCESS_REMOTE (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC)

/* The most MRs that one call revokes. */
#define RV_MR_BATCH 16

/**
 * struct rv_mr_client - on whose behalf MRs are registered
 * @job: the job
 * @budget: is charged for what the provider allocates
 * @rank_id: the rank, for tracing
 * @dmabufs: its MRs are parts of dma-bufs, and so pin no page of the process
 * @lost: called if an MR is taken away by somebody other than rv.  It must not
 *	sleep, and the client must still revoke the MR later.
 */
struct rv_mr_client {
	struct rv_job *job;
	struct rv_budget *budget;
	u32 rank_id;
	bool dmabufs;
	void (*lost)(struct rv_mr *mr);
};

/**
 * struct rv_mr_request - what to register
 * @range: pages of the calling process
 * @access: IB_ACCESS_* flags, and those that only rv's ABI has
 * @user_pd: the process's own PD, locked; or NULL for the job's PD
 */
struct rv_mr_request {
	struct rv_range range;
	u32 access;
	struct rv_user_pd *user_pd;
};

/**
 * struct rv_mr_ops - one way to register memory
 * @max_size: bytes in the largest MR on a device, or 0 if this way does not work
 *	there.  Only the ways that use the job's PD have it.
 * @reg: pins the pages, with access flags that the core knows, and fills in the
 *	keys.  -ENOMEM and -EDQUOT mean that revoking other MRs may help.
 * @revoke: undoes @reg for up to RV_MR_BATCH MRs of one job.  It must make sure
 *	that a key no longer works before it unpins the pages.
 */
struct rv_mr_ops {
	u64 (*max_size)(const struct ib_device *ibdev);
	int (*reg)(struct rv_mr *mr, const struct rv_mr_request *request, u32 access);
	void (*revoke)(struct rv_mr **mrs, unsigned int count);
};

/**
 * struct rv_mr - a registration
 * @client: whose it is
 * @ops: how it was made
 * @lkey: its local key
 * @rkey: its remote key
 * @res_id: its ID in the core's resource tracking, for tracing
 * @in_user_pd: it is in a process's own PD, and has only the last two members
 * @local_offset: what to add to a user address that goes with @lkey
 * @cgroup: the rdma cgroup that it is charged to
 * @ibmr: the provider's MR, if the provider has pinned the pages
 * @umem: the pages, with fast registration
 * @fast: the pooled MR, with fast registration
 * @dmabuf: in its place, what an MR of a dma-buf has
 * @user_pd: the process's PD.  It is only ever compared, as it may be gone.
 * @lease: the right to use the MR that uverbs has made in that PD
 */
struct rv_mr {
	struct rv_mr_client *client;
	const struct rv_mr_ops *ops;
	u32 lkey;
	u32 rkey;
	u32 res_id;
	bool in_user_pd;
	union {
		struct {
			u64 local_offset;
			struct rdma_cgroup *cgroup;
			struct ib_mr *ibmr;
			struct ib_umem *umem;
			union {
				struct rv_fast_mr *fast;
				struct rv_dmabuf_mr *dmabuf;
			};
		};
		struct {
			const struct ib_pd *user_pd;
			struct ib_mr_lease lease;
		};
	};
};

/* The ways to register, each in the file of its name. */
extern const struct rv_mr_ops rv_mr_provider_ops;
extern const struct rv_mr_ops rv_mr_fast_ops;
extern const struct rv_mr_ops rv_mr_uverbs_ops;

bool rv_mr_device_supported(const struct ib_device *ibdev);
bool rv_mr_needs_fast_reg(const struct rv_job *job);
u64 rv_mr_max_size(const struct rv_job *job, bool in_user_pd);
int rv_mr_check_access(const struct rv_job *job, u32 access);
int rv_mr_check(const struct rv_job *job, const struct rv_mr_request *request);
int rv_mr_register(struct rv_mr *mr, const struct rv_mr_request *request);
void rv_mr_revoke(struct rv_mr **mrs, unsigned int count);

/* Prepares zeroed memory for rv_mr_register(). */
static inline void rv_mr_init(struct rv_mr *mr, struct rv_mr_client *client)
{
	mr->client = client;
}

static inline bool rv_mr_in_user_pd(const struct rv_mr *mr)
{
	return IS_ENABLED(CONFIG_INFINIBAND_RV_USER_MR) && mr->in_user_pd;
}

/* For the ways to register, once they have made @ibmr valid. */
static inline void rv_mr_take_keys(struct rv_mr *mr, const struct ib_mr *ibmr)
{
	mr->lkey = ibmr->lkey;
	mr->rkey = ibmr->rkey;
	mr->res_id = ibmr->res.id;
}

#endif /* _RV_MEM_MR_H */
