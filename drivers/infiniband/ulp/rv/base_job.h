/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A job: the ranks that share a PD and their peers. */
#ifndef _RV_BASE_JOB_H
#define _RV_BASE_JOB_H

#include <linux/xarray.h>

#include "base_account.h"
#include "base_budget.h"
#include "base_device.h"
#include "base_gid.h"
#include "base_history.h"

/* Objects of higher layers.  A job only carries these pointers for its ranks. */
struct rv_fast_pool;
struct rv_peer_table;
struct rv_ring;
struct rv_standby_qp;

struct rv_job;

/**
 * struct rv_job_spec - what the ranks of a job agree on, after defaults and limits
 * @uid: the real uid of the ranks
 * @user_mode: the ranks are only caches; all that follows is then zero
 * @loc_addr: the job's LID, or whatever the application uses in its place
 * @key: the job key, a secret that tells the jobs of a user apart
 * @key_len: its length
 * @nr_lanes: lanes to each peer
 * @index_bits: how many top bits of an immediate value select the receiving rank
 * @service_id: where the CM listens
 * @q_depth: the most writes in flight to one peer
 * @reconnect_timeout: seconds that a repair may take; 0 turns repairs off
 * @hb_interval: the fewest milliseconds between heartbeats; 0 turns them off
 */
struct rv_job_spec {
	kuid_t uid;
	bool user_mode;
	u32 loc_addr;
	u8 key[RV_MAX_JOB_KEY_LEN];
	u8 key_len;
	u8 nr_lanes;
	u8 index_bits;
	u64 service_id;
	u32 q_depth;
	u32 reconnect_timeout;
	u32 hb_interval;
};

/**
 * struct rv_job_request - the job that a rank asks to join
 * @device_name: the RDMA device
 * @port: its port; this and the next two are unused in USER mode
 * @gid_index: an entry of the port's GID table
 * @gid: what that entry must hold
 * @spec: the rest
 * @budget: the rank's, which also pays for a job that it creates
 * @cgroup: the path of the rank's cgroup, by which the history knows such a job
 */
struct rv_job_request {
	const char *device_name;
	u32 port;
	u16 gid_index;
	union ib_gid gid;
	struct rv_job_spec spec;
	struct rv_budget *budget;
	const char *cgroup;
};

/**
 * struct rv_job_parts - what higher layers keep for each job
 * @fast_pool: the means of fast registration; NULL if the job does without
 * @dmabuf_qp: the QP that registers dma-bufs; NULL until one is needed
 * @max_dmabuf_region: bytes in the largest MR of a dma-buf
 * @peers: the job's peers
 */
struct rv_job_parts {
	struct rv_fast_pool *fast_pool;
	struct rv_standby_qp *dmabuf_qp;
	u64 max_dmabuf_region;
	struct rv_peer_table *peers;
};

/**
 * struct rv_job_ops - how a job gets and loses its parts
 * @create_parts: called before anybody can find the job; returns 0 or an errno
 * @destroy_parts: called after the last reference is gone, while the PD exists
 */
struct rv_job_ops {
	int (*create_parts)(struct rv_job *job, struct rv_job_parts *parts);
	void (*destroy_parts)(struct rv_job_parts *parts);
};

/**
 * struct rv_job_member - a rank, as its job sees it
 * @index: the rank's index in the job, which rv_job_join() chooses
 * @ring: where the events of writes to that index go
 * @node: in the job's list of leavers, from rv_job_leave() until rv_job_put_rank()
 * @departure: how many ranks had left the job before it
 */
struct rv_job_member {
	u32 index;
	struct rv_ring *ring;
	struct list_head node;
	unsigned long departure;
};

/**
 * struct rv_job - a job
 * @device: its device
 * @gid: its address; in USER mode, only the device is set
 * @spec: what its ranks agree on
 * @account: its user's account
 * @budget: that of its first rank
 * @cred: the credentials of its first rank, which its QPs are created with
 * @cgroup: the rdma cgroup that @pd is charged to
 * @pd: the PD of its regions and lanes; NULL in USER mode
 * @id: its number in tracepoints, fdinfo and netlink
 * @story: what the history keeps of it
 * @ops: see &struct rv_job_ops
 * @parts: see &struct rv_job_parts
 * @refs: one for each rank until its last region is revoked, and one for each peer
 * @node: in the list of jobs
 * @members: its ranks, by index.  Completions read this under RCU.
 * @next_index: where the search for a free index starts
 * @leavers: the ranks that have left and still have pages pinned, the earliest first
 * @departures: how many have ever left
 *
 * The last five change under rv_jobs_mutex.  All before @refs is constant.
 */
struct rv_job {
	struct rv_device *device;
	struct rv_gid gid;
	struct rv_job_spec spec;
	struct rv_account *account;
	struct rv_budget *budget;
	const struct cred *cred;
	struct rdma_cgroup *cgroup;
	struct ib_pd *pd;
	u32 id;
	struct rv_story *story;
	const struct rv_job_ops *ops;
	struct rv_job_parts parts;

	refcount_t refs;
	struct list_head node;
	struct xarray members;
	u32 next_index;
	struct list_head leavers;
	unsigned long departures;
};

enum rv_job_owners {
	RV_OWNERS_OF_KEY,		/* the sender's user, with the sender's key */
	RV_OWNERS_USER,			/* that user, with any key */
	RV_OWNERS_OTHERS,		/* all other users */
};

/**
 * struct rv_job_query - what a connection request says about the job that it is for
 * @ibdev: the device that it came in on
 * @port: the port
 * @gid: the GID that it was sent to
 * @gid_attr: the entry of the GID table that received it, on RoCE
 * @service_id: the service that it asks for
 * @uid: the sender's user
 * @key: the sender's job key
 * @key_len: its length
 * @owners: whose jobs to look for
 */
struct rv_job_query {
	const struct ib_device *ibdev;
	u32 port;
	const union ib_gid *gid;
	const struct ib_gid_attr *gid_attr;
	u64 service_id;
	kuid_t uid;
	const u8 *key;
	u8 key_len;
	enum rv_job_owners owners;
};

/* Runs under rv_jobs_mutex, so the job and its members stay.  Not 0 ends the walk. */
typedef int (*rv_job_visit_fn)(struct rv_job *job, void *context);

struct rv_job *rv_job_join(const struct rv_job_request *request, struct rv_job_member *member,
			   const struct rv_job_ops *ops);
void rv_job_leave(struct rv_job *job, struct rv_job_member *member);
void rv_job_put_rank(struct rv_job *job, struct rv_job_member *member);
void rv_job_get(struct rv_job *job);
void rv_job_put(struct rv_job *job);

int rv_job_walk(unsigned long first, unsigned long last, rv_job_visit_fn visit, void *context);
int rv_job_walk_matching(const struct rv_job_query *query, rv_job_visit_fn visit, void *context);

static inline bool rv_job_uses_fast_reg(const struct rv_job *job)
{
	return job->parts.fast_pool;
}

/* A job without members only waits for its last writes; only USER mode joins it again. */
static inline bool rv_job_has_members(const struct rv_job *job)
{
	return !xa_empty(&job->members);
}

static inline u32 rv_job_nr_indexes(const struct rv_job *job)
{
	return 1U << job->spec.index_bits;
}

/* The index that an immediate value selects. */
static inline u32 rv_job_index(const struct rv_job *job, u32 immed)
{
	return (u64)immed >> (32 - job->spec.index_bits);
}

/* The rank with that index, or NULL.  The caller is in an RCU section. */
static inline struct rv_job_member *rv_job_receiver(struct rv_job *job, u32 immed)
{
	return xa_load(&job->members, rv_job_index(job, immed));
}

#endif /* _RV_BASE_JOB_H */
