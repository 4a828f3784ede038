/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A rank: one open /dev/rv.  This is the rank layer's interface, with rank_post.h. */
#ifndef _RV_RANK_H
#define _RV_RANK_H

#include <linux/sched.h>

#include "mem_miss.h"
#include "rank_post.h"

enum rv_rank_state {
	RV_RANK_NEW,
	RV_RANK_LIVE,
	RV_RANK_GONE,			/* its device was removed, or its file was closed */
	RV_RANK_ORPHANED,		/* its address space has ended before its file */
};

/**
 * struct rv_rank - a rank
 * @cache: its regions
 * @filler: adds to those
 * @poster: its writes
 * @holder: its peers
 * @ring: its events
 * @gpu: its GPU memory, if it has attached with that; see rv_rank_gpu()
 * @id: its number in tracepoints, fdinfo and netlink
 * @lock: protects @state.  While the rank is live, whoever holds this may read
 *	@job and what follows it, and use the peers in @holder.
 * @state: see &enum rv_rank_state
 * @mutex: serialises attaching, detaching and changes to @holder
 * @has_attached: it is or was attached, and so cannot attach again
 * @job: its job, from attaching until detaching
 * @budget: that of the memory cgroup in which it attached
 * @member: its place in @job
 * @gid_index: the index by which it has named the job's GID
 * @pid: the process that attached it
 * @comm: that process's name at the time
 * @cgroup: and its cgroup
 * @orphan_work: detaches it when its address space has ended
 * @linger: watches the writes that it has left in flight
 * @nr_lingering: how many there were when @linger was queued
 * @nr_undrained: its caches that have been opened, and are not yet drained
 * @drained: completes when its last region is revoked
 * @refs: one for the file, one from attaching until its caches are drained,
 *	and one while a device's removal detaches the rank
 * @free_work: frees it an RCU grace period after the last reference, because
 *	completions use it under RCU
 * @free: frees the memory that it is embedded in
 *
 * Commands use @cache, @filler, @poster and @ring directly, as those lock themselves.
 */
struct rv_rank {
	struct rv_cache cache;
	struct rv_filler filler;
	struct rv_poster poster;
	struct rv_holder holder;
	struct rv_ring ring;
	struct rv_gpu *gpu;
	u32 id;

	spinlock_t lock;		/* protects @state */
	enum rv_rank_state state;

	struct mutex mutex;		/* held to change this group */
	bool has_attached;
	struct rv_job *job;
	struct rv_budget *budget;
	struct rv_job_member member;
	u16 gid_index;
	struct pid *pid;
	char comm[TASK_COMM_LEN];
	const char *cgroup;

	struct work_struct orphan_work;
	struct delayed_work linger;
	unsigned int nr_lingering;
	atomic_t nr_undrained;
	struct completion drained;
	refcount_t refs;
	struct rcu_work free_work;
	void (*free)(struct rv_rank *rank);
};

/**
 * struct rv_attach_request - what a rank asks for, after defaults and limits
 * @job: the job to join; rv_rank_attach() fills in the budget
 * @cache_limit: the size of its cache, in bytes
 * @gpu_limit: the same for GPU memory, or 0 if it wants none
 * @max_gpu_region: bytes in the largest region of that; filled in before @confirm
 * @ring_size: the entries of its ring, or 0 for none
 * @confirm: tells the user of the result, as the last step that can fail.  If it
 *	returns an errno, the attach is undone.  It must not take a page fault,
 *	because the removal of a device would wait for that.
 */
struct rv_attach_request {
	struct rv_job_request job;
	u64 cache_limit;
	u64 gpu_limit;
	u64 max_gpu_region;
	u32 ring_size;
	int (*confirm)(const struct rv_attach_request *request, const struct rv_job *job,
		       u32 index);
};

/**
 * struct rv_hold_request - a peer that a rank asks to hold
 * @ah: its address, and how to reach it
 * @rem_addr: its LID, or whatever the application uses in its place
 * @probe: called once the request has passed its checks, before it has any effect
 * @confirm: tells the user the handle, as the last step that can fail
 *
 * If either function returns an errno, the rank does not get the peer.  Neither may
 * take a page fault.
 */
struct rv_hold_request {
	const struct ib_uverbs_ah_attr *ah;
	u32 rem_addr;
	int (*probe)(const struct rv_hold_request *request);
	int (*confirm)(const struct rv_hold_request *request, u64 handle);
};

/**
 * struct rv_rank_report - a snapshot of a rank
 * @job_id: its job
 * @index: its index in the job
 * @device: the name of the job's device
 * @port: the job's port
 * @pid: its process, in the reader's PID namespace
 * @comm: that process's name
 * @nr_peers: how many peers it holds
 * @nr_waiting: the events that wait for room in its ring
 * @traffic: the events that have entered its ring
 * @cache: its cache
 * @gpu: its GPU memory; all zero if it has none
 */
struct rv_rank_report {
	u32 job_id;
	u32 index;
	char device[IB_DEVICE_NAME_MAX];
	u32 port;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	unsigned int nr_peers;
	u32 nr_waiting;
	struct rv_traffic traffic;
	struct rv_cache_stats cache;
	struct rv_gpu_report gpu;
};

/* For rv_rank_report_lanes(): every peer of the rank, and every lane of a peer. */
#define RV_ALL_PEERS	0
#define RV_ALL_LANES	(-1)

typedef void (*rv_lane_report_fn)(const struct rv_lane_report *report, void *context);

void rv_rank_init(struct rv_rank *rank, void (*free)(struct rv_rank *rank));
int rv_rank_check_new(const struct rv_rank *rank);
int rv_rank_attach(struct rv_rank *rank, struct rv_attach_request *request);
int rv_rank_attach_gpu_only(struct rv_rank *rank, u64 limit);
void rv_rank_close(struct rv_rank *rank);
void rv_rank_detach_all(struct rv_device *device);

int rv_rank_hold_peer(struct rv_rank *rank, const struct rv_hold_request *request);
int rv_rank_connect_peer(struct rv_rank *rank, u64 handle, const struct ib_user_path_rec *path);
int rv_rank_peer_was_connected(struct rv_rank *rank, u64 handle);
int rv_rank_read_conn_count(struct rv_rank *rank, u64 handle, u8 index, u32 *count);
int rv_rank_release_peer(struct rv_rank *rank, u64 handle);
int rv_rank_subscribe(struct rv_rank *rank, bool on, bool tell_closes);

enum rv_rank_state rv_rank_read_report(struct rv_rank *rank, struct rv_rank_report *report);
bool rv_rank_read_leaver(struct rv_rank *rank, const struct rv_job *job,
			 struct rv_rank_report *report);
int rv_rank_report_lanes(struct rv_rank *rank, u64 handle, int index, rv_lane_report_fn take,
			 void *context);

/* NULL, or what stays for as long as the rank does. */
static inline struct rv_gpu *rv_rank_gpu(const struct rv_rank *rank)
{
	/* Pairs with the release in rv_rank_set_gpu(). */
	return rv_gpu_if_built(smp_load_acquire(&rank->gpu));
}

static inline struct rv_rank *rv_rank_of(struct rv_job_member *member)
{
	return container_of(member, struct rv_rank, member);
}

#endif /* _RV_RANK_H */
