// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The life of a rank, and its requests about peers.
 *
 * A rank is detached when its file is closed, its address space ends or its device
 * is removed, whichever comes first.  That waits for nothing on the network: writes
 * that are still in flight keep their regions, those keep the cache, and the cache
 * keeps the job and the rank's memory.  If the writes stand still, they are cancelled.
 */
#include <linux/vmalloc.h>

#include "base_cgroup.h"
#include "conn_listen.h"
#include "mem_mr_fast.h"
#include "mem_regqp.h"
#include "rank.h"
#include "rank_trace.h"

/* How long close() lets writes stand still, if it has to wait for them. */
#define RV_CLOSE_PATIENCE HZ

static atomic_t rv_last_rank_id;

static int rv_rank_create_job_parts(struct rv_job *job, struct rv_job_parts *parts)
{
	parts->peers = rv_peer_table_create(job, rv_listen_handler);
	if (!parts->peers)
		return -ENOMEM;
	parts->max_dmabuf_region = rv_dmabuf_max_size(job);
	if (!rv_mr_needs_fast_reg(job))
		return 0;

	parts->fast_pool = rv_fast_pool_create(job);
	if (IS_ERR(parts->fast_pool))
		rv_peer_table_destroy(parts->peers);
	return PTR_ERR_OR_ZERO(parts->fast_pool);
}

static void rv_rank_destroy_job_parts(struct rv_job_parts *parts)
{
	rv_peer_table_destroy(parts->peers);
	if (parts->fast_pool)
		rv_fast_pool_destroy(parts->fast_pool);
	rv_standby_destroy(parts->dmabuf_qp);
}

static const struct rv_job_ops rv_rank_job_ops = {
	.create_parts = rv_rank_create_job_parts,
	.destroy_parts = rv_rank_destroy_job_parts,
};

static void rv_rank_free(struct work_struct *work)
{
	struct rv_rank *rank = container_of(to_rcu_work(work), struct rv_rank, free_work);

	rv_gpu_destroy(rv_rank_gpu(rank));
	rv_cache_destroy(&rank->cache);
	rv_poster_destroy(&rank->poster);
	rv_budget_put(rank->budget);
	put_pid(rank->pid);
	kfree(rank->cgroup);
	mutex_destroy(&rank->mutex);
	rank->free(rank);
}

static void rv_rank_put(struct rv_rank *rank)
{
	if (refcount_dec_and_test(&rank->refs))
		queue_rcu_work(rv_rank_wq, &rank->free_work);
}

static void rv_rank_cache_orphaned(struct rv_cache *cache)
{
	queue_work(rv_reap_wq, &container_of(cache, struct rv_rank, cache)->orphan_work);
}

static void rv_rank_cache_drained(struct rv_cache *cache, struct rv_job *job)
{
	struct rv_rank *rank = container_of(cache, struct rv_rank, cache);

	if (!atomic_dec_and_test(&rank->nr_undrained))
		return;
	cancel_delayed_work_sync(&rank->linger);
	rv_ring_hang_up(&rank->ring);
	if (rv_job_uses_fast_reg(job))
		rv_fast_pool_trim(job->parts.fast_pool);
	rv_job_put_rank(job, &rank->member);
	complete_all(&rank->drained);
	rv_rank_put(rank);
}

static const struct rv_cache_ops rv_rank_cache_ops = {
	.orphaned = rv_rank_cache_orphaned,
	.drained = rv_rank_cache_drained,
};

static void rv_rank_watch_writes(struct rv_rank *rank, unsigned int count)
{
	rank->nr_lingering = count;
	if (count)
		queue_delayed_work(rv_wq, &rank->linger, RV_LINGER_S * HZ);
}

static void rv_rank_linger(struct work_struct *work)
{
	struct rv_rank *rank = container_of(work, struct rv_rank, linger.work);
	unsigned int count = rv_poster_cancel_if_stuck(&rank->poster, rank->nr_lingering, false);

	rv_rank_watch_writes(rank, count);
}

static void rv_rank_stop_caches(struct rv_rank *rank)
{
	rv_cache_stop(&rank->cache);
	rv_gpu_stop(rv_rank_gpu(rank));
}

/* After this, no command gets a region, posts a write or looks up a peer. */
static void rv_rank_disable(struct rv_rank *rank, enum rv_rank_state state)
{
	spin_lock_bh(&rank->lock);
	WRITE_ONCE(rank->state, state);
	rv_rank_stop_caches(rank);
	spin_unlock_bh(&rank->lock);
}

/* Returns whether writes in flight keep a region whose key lets peers in. */
static bool rv_rank_detach(struct rv_rank *rank, enum rv_rank_state state)
{
	bool exposed;

	lockdep_assert_held(&rank->mutex);

	trace_rv_user_detach(rank);
	rv_rank_disable(rank, state);
	rv_job_leave(rank->job, &rank->member);
	rv_holder_close(&rank->holder);
	/* The job's reference passes to the cache; see rv_rank_cache_drained(). */
	rank->job = NULL;
	rv_filler_finish(&rank->filler);
	rv_rank_watch_writes(rank, rv_poster_nr_in_flight(&rank->poster));
	exposed = rv_cache_close(&rank->cache);
	exposed |= rv_gpu_close(rv_rank_gpu(rank));
	return exposed;
}

/* A child may keep the file and the ring of a dead rank for ever, and never read them. */
static void rv_rank_orphan(struct work_struct *work)
{
	struct rv_rank *rank = container_of(work, struct rv_rank, orphan_work);

	guard(mutex)(&rank->mutex);
	rv_ring_abandon(&rank->ring);
	if (rank->job)
		rv_rank_detach(rank, RV_RANK_ORPHANED);
}

/**
 * rv_rank_init() - prepare a rank for a file that is being opened
 * @rank: zeroed memory
 * @free: frees that memory, some time after rv_rank_close()
 */
void rv_rank_init(struct rv_rank *rank, void (*free)(struct rv_rank *rank))
{
	rank->id = atomic_inc_return(&rv_last_rank_id);
	rv_cache_init(&rank->cache, rank->id, &rv_rank_cache_ops);
	rv_filler_init(&rank->filler, &rank->cache);
	rv_ring_init(&rank->ring, rank->id);
	rv_holder_init(&rank->holder, &rank->ring);
	rv_poster_init(&rank->poster, &rank->cache, &rank->ring, &rank->holder);
	spin_lock_init(&rank->lock);
	mutex_init(&rank->mutex);
	rank->member.ring = &rank->ring;
	INIT_WORK(&rank->orphan_work, rv_rank_orphan);
	INIT_DELAYED_WORK(&rank->linger, rv_rank_linger);
	init_completion(&rank->drained);
	refcount_set(&rank->refs, 1);
	INIT_RCU_WORK(&rank->free_work, rv_rank_free);
	rank->free = free;
}

/**
 * rv_rank_check_new() - tell whether a rank can still attach
 * @rank: the rank
 *
 * Return: 0 or -EBUSY.
 */
int rv_rank_check_new(const struct rv_rank *rank)
{
	/* Pairs with the release in rv_rank_go_live(). */
	return smp_load_acquire(&rank->has_attached) ? rv_refuse(-EBUSY, ALREADY_ATTACHED) : 0;
}

/* This can wait for the RTNL, which is why it is not part of creating the job. */
static int rv_rank_query_port(struct rv_rank *rank, const struct rv_job *job)
{
	u32 max_message;

	if (job->spec.user_mode)
		return 0;
	max_message = rv_device_max_message(job->device, job->gid.port);
	if (!max_message)
		return rv_refuse(-ENODEV, NO_PORT);
	rv_poster_set_limits(&rank->poster, job->spec.q_depth, max_message);
	return 0;
}

static void rv_rank_set_gpu(struct rv_rank *rank, struct rv_gpu *gpu)
{
	/* Commands find it without a lock.  Pairs with the acquire in rv_rank_gpu(). */
	smp_store_release(&rank->gpu, gpu);
}

/* The last part of attaching that can fail. */
static struct rv_job *rv_rank_join(struct rv_rank *rank, struct rv_attach_request *request,
				   struct rv_gpu *gpu)
{
	struct rv_job *job;
	int ret;

	job = rv_job_join(&request->job, &rank->member, &rv_rank_job_ops);
	if (IS_ERR(job))
		return job;

	ret = rv_holder_open(&rank->holder, job->parts.peers);
	if (ret)
		goto err_leave;
	ret = rv_rank_query_port(rank, job) ?: rv_gpu_fit(gpu, job, &request->max_gpu_region) ?:
	      request->confirm(request, job, rank->member.index);
	if (ret)
		goto err_holder;
	return job;

err_holder:
	rv_holder_close(&rank->holder);
err_leave:
	rv_job_leave(job, &rank->member);
	/* The device's removal may have found the rank in the job, and disabled it. */
	spin_lock_bh(&rank->lock);
	WRITE_ONCE(rank->state, RV_RANK_NEW);
	spin_unlock_bh(&rank->lock);
	rv_job_put_rank(job, &rank->member);
	return ERR_PTR(ret);
}

/* The part of attaching that cannot fail. */
static void rv_rank_go_live(struct rv_rank *rank, const struct rv_attach_request *request,
			    struct rv_job *job, void *ring_memory, struct rv_gpu *gpu)
{
	rank->job = job;
	rank->budget = request->job.budget;
	rank->gid_index = request->job.gid_index;
	rank->pid = get_pid(task_tgid(current));
	get_task_comm(rank->comm, current->group_leader);
	rv_story_add_rank(job->story);
	refcount_inc(&rank->refs);
	atomic_set(&rank->nr_undrained, gpu ? 2 : 1);

	spin_lock_bh(&rank->lock);
	if (ring_memory)
		rv_ring_install(&rank->ring, ring_memory, request->ring_size, rank->budget);
	rv_gpu_open(gpu, &rank->cache, job, rank->budget);
	rv_rank_set_gpu(rank, gpu);
	rv_cache_open(&rank->cache, job, rank->budget, request->cache_limit);
	/* If the device's removal has disabled the rank meanwhile, it will detach it next. */
	if (rank->state == RV_RANK_NEW)
		WRITE_ONCE(rank->state, RV_RANK_LIVE);
	else
		rv_rank_stop_caches(rank);
	spin_unlock_bh(&rank->lock);
	/* A thread that gets EBUSY without taking the mutex must find the rank usable. */
	smp_store_release(&rank->has_attached, true);
	trace_rv_user_attach(rank);
}

/**
 * rv_rank_attach() - join a job, on behalf of the calling process
 * @rank: the rank
 * @request: what it asks for
 *
 * Return: 0, or an errno, after which the rank is as it was.
 */
int rv_rank_attach(struct rv_rank *rank, struct rv_attach_request *request)
{
	void *ring_memory = NULL;
	struct rv_gpu *gpu;
	struct rv_job *job;
	int ret;

	guard(mutex)(&rank->mutex);
	/* Binding can wait for a page fault, so it comes before any device knows the rank. */
	ret = rv_rank_check_new(rank) ?: rv_cache_bind(&rank->cache);
	if (ret)
		return ret;

	ret = -ENOMEM;
	/* That of an attempt which has failed may be out of date. */
	kfree(rank->cgroup);
	rank->cgroup = rv_cgroup_path_of_task();
	if (!rank->cgroup)
		goto err_unbind;
	request->job.cgroup = rank->cgroup;
	request->job.budget = rv_budget_get_current();
	if (!request->job.budget)
		goto err_unbind;
	if (request->ring_size) {
		ring_memory = rv_ring_alloc(request->ring_size);
		if (!ring_memory)
			goto err_budget;
	}
	gpu = rv_gpu_create(rank->id, request->gpu_limit);
	if (IS_ERR(gpu))
		goto err_ring;
	job = rv_rank_join(rank, request, gpu);
	if (IS_ERR(job)) {
		ret = PTR_ERR(job);
		goto err_gpu;
	}
	rv_rank_go_live(rank, request, job, ring_memory, gpu);
	return 0;

err_gpu:
	rv_gpu_destroy(gpu);
err_ring:
	vfree(ring_memory);
err_budget:
	rv_budget_put(request->job.budget);
err_unbind:
	rv_cache_unbind(&rank->cache);
	return ret;
}

/**
 * rv_rank_attach_gpu_only() - serve the CPU mappings of the calling process, and nothing else
 * @rank: the rank, which joins no job and so stays %RV_RANK_NEW
 * @limit: the most bytes in those mappings
 *
 * Return: 0 or an errno.
 */
int rv_rank_attach_gpu_only(struct rv_rank *rank, u64 limit)
{
	struct rv_gpu *gpu;
	int ret;

	guard(mutex)(&rank->mutex);
	ret = rv_rank_check_new(rank);
	if (ret)
		return ret;
	gpu = rv_gpu_create(rank->id, limit);
	if (IS_ERR(gpu))
		return PTR_ERR(gpu);
	rv_rank_set_gpu(rank, gpu);
	/* Pairs with the acquire in rv_rank_check_new(). */
	smp_store_release(&rank->has_attached, true);
	return 0;
}

static void rv_rank_await_drain(struct rv_rank *rank)
{
	unsigned int count = rv_poster_nr_in_flight(&rank->poster);

	while (!wait_for_completion_killable_timeout(&rank->drained, RV_CLOSE_PATIENCE))
		count = rv_poster_cancel_if_stuck(&rank->poster, count, true);
}

/**
 * rv_rank_close() - end a rank whose file is closed, and so no longer mapped
 * @rank: the rank
 *
 * A process that lives on will use its memory for something else.  So this waits
 * until no key lets a peer in, even if writes have to be cancelled for that.
 */
void rv_rank_close(struct rv_rank *rank)
{
	bool exposed;

	mutex_lock(&rank->mutex);
	exposed = rank->job && rv_rank_detach(rank, RV_RANK_GONE);
	mutex_unlock(&rank->mutex);
	cancel_work_sync(&rank->orphan_work);

	if (exposed && current->mm)
		rv_rank_await_drain(rank);
	rv_gpu_unmap_all(rv_rank_gpu(rank));
	rv_ring_destroy(&rank->ring);
	rv_rank_put(rank);
}

struct rv_removal {
	const struct rv_device *device;
	struct rv_rank *rank;
};

static int rv_removal_stop_job(struct rv_job *job, void *context)
{
	const struct rv_removal *removal = context;
	struct rv_job_member *member;
	unsigned long index;

	if (job->device != removal->device)
		return 0;
	xa_for_each(&job->members, index, member)
		rv_rank_disable(rv_rank_of(member), RV_RANK_GONE);
	rv_peer_table_close(job->parts.peers);
	return 0;
}

/* Ends the walk at the first rank on the device, with a reference to it. */
static int rv_removal_get_rank(struct rv_job *job, void *context)
{
	struct rv_removal *removal = context;
	struct rv_job_member *member;
	unsigned long index = 0;

	if (job->device != removal->device)
		return 0;
	member = xa_find(&job->members, &index, ULONG_MAX, XA_PRESENT);
	if (!member)
		return 0;
	removal->rank = rv_rank_of(member);
	refcount_inc(&removal->rank->refs);
	return 1;
}

/**
 * rv_rank_detach_all() - detach all ranks of a device, since they may never close
 * @device: a device whose removal has begun
 *
 * Their files stay open, and their rings keep the last events.
 */
void rv_rank_detach_all(struct rv_device *device)
{
	struct rv_removal removal = { .device = device };

	rv_job_walk(0, ULONG_MAX, rv_removal_stop_job, &removal);
	/* The lanes close first, so that the writes they have received still find their ranks. */
	rv_device_wait_for_lanes(device);

	while (rv_job_walk(0, ULONG_MAX, rv_removal_get_rank, &removal)) {
		struct rv_rank *rank = removal.rank;

		mutex_lock(&rank->mutex);
		/* An attach that was under way may have failed, and been repeated elsewhere. */
		if (rank->job && rank->job->device == device)
			rv_rank_detach(rank, RV_RANK_GONE);
		mutex_unlock(&rank->mutex);
		rv_rank_put(rank);
	}
}

/* After success, the job and the holder stay for as long as the caller holds either lock. */
static int rv_rank_check_live(const struct rv_rank *rank)
{
	enum rv_rank_state state = READ_ONCE(rank->state);

	if (likely(state == RV_RANK_LIVE))
		return 0;
	if (state == RV_RANK_NEW)
		return rv_refuse(-EINVAL, NOT_ATTACHED);
	if (state == RV_RANK_ORPHANED)
		return rv_refuse(-EINVAL, NOT_OWNER);
	return rv_refuse(-ENXIO, DEVICE_REMOVED);
}

static int rv_rank_check_has_peers(const struct rv_rank *rank)
{
	return rv_rank_check_live(rank) ?:
	       rank->job->spec.user_mode ? rv_refuse(-EINVAL, USER_MODE) : 0;
}

/* The caller holds either lock of the rank for as long as it uses the result. */
static struct rv_peer *rv_rank_find_peer(const struct rv_rank *rank, u64 handle)
{
	int ret = rv_rank_check_live(rank);

	if (ret)
		return ERR_PTR(ret);
	return rv_holder_find(&rank->holder, handle) ?:
	       ERR_PTR(rv_refuse(-EINVAL, BAD_CONN_HANDLE));
}

static int rv_rank_check_ah(const struct rv_rank *rank, const struct ib_uverbs_ah_attr *ah)
{
	const struct rv_gid *gid = &rank->job->gid;

	if (ah->port_num != gid->port)
		return rv_refuse(-EINVAL, WRONG_PORT);
	if (rv_gid_is_roce(gid) ? !ah->is_global : !ah->dlid)
		return rv_refuse(-EINVAL, NO_ADDRESS);
	if (ah->is_global && ah->grh.sgid_index != rank->gid_index)
		return rv_refuse(-EINVAL, WRONG_GID_INDEX);
	return 0;
}

/* Idle regions count against the same cgroups as lanes, so they give way. */
static struct rv_peer *rv_rank_join_peer(struct rv_rank *rank,
					 const struct rv_hold_request *request)
{
	struct rv_amount need = { .count = 1 };
	struct rv_peer *peer;

	for (;; need.count *= 2) {
		peer = rv_peer_join(rank->holder.table, request->ah, request->rem_addr,
				    rank->holder.held, rank->budget);
		if (PTR_ERR_OR_ZERO(peer) != -EDQUOT || need.count > U32_MAX ||
		    !rv_reclaim_give_way(rank->job, need))
			return peer;
	}
}

/**
 * rv_rank_hold_peer() - take hold of a peer, which is created if the job lacks it
 * @rank: the rank
 * @request: the peer
 *
 * Return: 0 or an errno.
 */
int rv_rank_hold_peer(struct rv_rank *rank, const struct rv_hold_request *request)
{
	struct rv_holder *holder = &rank->holder;
	struct rv_peer *peer;
	int ret;

	guard(mutex)(&rank->mutex);
	ret = rv_rank_check_has_peers(rank) ?: rv_rank_check_ah(rank, request->ah) ?:
	      request->probe(request);
	if (ret)
		return ret;

	peer = rv_rank_join_peer(rank, request);
	if (IS_ERR(peer))
		return PTR_ERR(peer);

	ret = request->confirm(request, peer->spec.handle);
	if (ret)
		rv_peer_leave(peer);
	else
		rv_holder_add(holder, peer);
	return ret;
}

/**
 * rv_rank_connect_peer() - call rv_peer_connect() for a peer that the rank holds
 * @rank: the rank
 * @handle: the peer
 * @path: the path to it
 *
 * Return: 0 or an errno.
 */
int rv_rank_connect_peer(struct rv_rank *rank, u64 handle, const struct ib_user_path_rec *path)
{
	struct rv_peer *peer;

	guard(mutex)(&rank->mutex);
	peer = rv_rank_find_peer(rank, handle);
	return IS_ERR(peer) ? PTR_ERR(peer) : rv_peer_connect(peer, path);
}

/**
 * rv_rank_peer_was_connected() - call rv_peer_was_connected(), without sleeping
 * @rank: the rank
 * @handle: the peer
 *
 * Return: its result, or -EINVAL.  That also stands for a removed device, because
 * PSM3 expects its handles to be gone with the device.
 */
int rv_rank_peer_was_connected(struct rv_rank *rank, u64 handle)
{
	struct rv_peer *peer;
	int ret;

	spin_lock_bh(&rank->lock);
	peer = rv_rank_find_peer(rank, handle);
	ret = IS_ERR(peer) ? -EINVAL : rv_peer_was_connected(peer);
	spin_unlock_bh(&rank->lock);
	return ret;
}

static int rv_rank_lane_conn_count(struct rv_lane *lane, u32 *count)
{
	if (!lane)
		return rv_refuse(-EINVAL, BAD_LANE);
	return rv_io_read_gate(lane, count) == RV_GATE_FAILED ? rv_refuse(-EIO, PEER_FAILED) : 0;
}

/**
 * rv_rank_read_conn_count() - tell how often a lane has come up, without sleeping
 * @rank: the rank
 * @handle: the peer
 * @index: the lane
 * @count: gets the answer
 *
 * Return: 0, -EIO if the lane has failed for good, or another errno.
 */
int rv_rank_read_conn_count(struct rv_rank *rank, u64 handle, u8 index, u32 *count)
{
	struct rv_peer *peer;
	int ret;

	spin_lock_bh(&rank->lock);
	peer = rv_rank_find_peer(rank, handle);
	ret = PTR_ERR_OR_ZERO(peer) ?: rv_rank_lane_conn_count(rv_peer_lane(peer, index), count);
	spin_unlock_bh(&rank->lock);
	return ret;
}

/**
 * rv_rank_release_peer() - give up a peer.  Writes in flight to it still complete.
 * @rank: the rank
 * @handle: the peer
 *
 * Return: 0 or an errno.
 */
int rv_rank_release_peer(struct rv_rank *rank, u64 handle)
{
	struct rv_peer *peer;

	guard(mutex)(&rank->mutex);
	peer = rv_rank_find_peer(rank, handle);
	if (IS_ERR(peer))
		return PTR_ERR(peer);

	/* Queries use the peer under the rank's lock, and posts with the cache frozen. */
	spin_lock_bh(&rank->lock);
	rv_cache_freeze(&rank->cache);
	rv_holder_remove(&rank->holder, peer);
	rv_cache_thaw(&rank->cache);
	spin_unlock_bh(&rank->lock);

	rv_peer_leave(peer);
	return 0;
}

/**
 * rv_rank_subscribe() - turn the events about the status of peers on or off
 * @rank: the rank
 * @on: which
 * @tell_closes: as for rv_holder_subscribe()
 *
 * Return: 0 or an errno.
 */
int rv_rank_subscribe(struct rv_rank *rank, bool on, bool tell_closes)
{
	int ret;

	guard(mutex)(&rank->mutex);
	ret = rv_rank_check_live(rank);
	if (ret)
		return ret;
	if (!on) {
		rv_holder_unsubscribe(&rank->holder);
		return 0;
	}
	if (!rv_ring_exists(&rank->ring))
		return rv_refuse(-EINVAL, NO_RING);
	return rv_holder_subscribe(&rank->holder, tell_closes);
}

static void rv_rank_fill_report(struct rv_rank *rank, const struct rv_job *job,
				struct rv_rank_report *report)
{
	report->job_id = job->id;
	report->index = rank->member.index;
	/* This ends the string even if a rename is under way. */
	strscpy(report->device, job->gid.ibdev->name, sizeof(report->device));
	report->port = job->gid.port;
	report->pid = pid_vnr(rank->pid);
	memcpy(report->comm, rank->comm, sizeof(report->comm));
	report->nr_peers = READ_ONCE(rank->holder.count);
	report->nr_waiting = rv_ring_nr_waiting(&rank->ring);
	rv_ring_read_traffic(&rank->ring, &report->traffic);
	rv_cache_read_stats(&rank->cache, &report->cache);
	rv_gpu_read_report(rv_rank_gpu(rank), &report->gpu);
}

/**
 * rv_rank_read_report() - take a snapshot of a rank
 * @rank: the rank
 * @report: filled in only if the rank is live
 *
 * Context: Takes no mutex, and so answers even while the rank's process is stuck
 * in a page fault.
 *
 * Return: the rank's state.
 */
enum rv_rank_state rv_rank_read_report(struct rv_rank *rank, struct rv_rank_report *report)
{
	enum rv_rank_state state;

	spin_lock_bh(&rank->lock);
	state = rank->state;
	if (state == RV_RANK_LIVE)
		rv_rank_fill_report(rank, rank->job, report);
	spin_unlock_bh(&rank->lock);
	return state;
}

/**
 * rv_rank_read_leaver() - take a snapshot of a rank that has left its job
 * @rank: one of the job's leavers
 * @job: the job, which the caller is visiting in rv_job_walk()
 * @report: gets the snapshot
 *
 * Return: whether the rank is worth showing, because writes keep its regions.
 */
bool rv_rank_read_leaver(struct rv_rank *rank, const struct rv_job *job,
			 struct rv_rank_report *report)
{
	/* An attach that fails leaves too.  Pairs with the release in rv_rank_go_live(). */
	if (!smp_load_acquire(&rank->has_attached))
		return false;
	rv_rank_fill_report(rank, job, report);
	return report->cache.regions || report->gpu.cache.regions;
}

static void rv_rank_report_each(struct rv_lane *lanes, unsigned int count, rv_lane_report_fn take,
				void *context)
{
	struct rv_lane_report report;
	unsigned int i;

	for (i = 0; i < count; i++) {
		rv_lane_read_report(&lanes[i], &report);
		take(&report, context);
	}
}

/**
 * rv_rank_report_lanes() - take snapshots of lanes to the peers that a rank holds
 * @rank: the rank
 * @handle: one peer, or RV_ALL_PEERS
 * @index: one lane of that one peer, or RV_ALL_LANES
 * @take: called with each snapshot
 * @context: passed to @take
 *
 * Return: 0 or an errno.
 */
int rv_rank_report_lanes(struct rv_rank *rank, u64 handle, int index, rv_lane_report_fn take,
			 void *context)
{
	struct rv_holder *holder = &rank->holder;
	struct rv_peer *peer;
	struct rv_lane *lane;
	unsigned long bit;
	int ret;

	guard(mutex)(&rank->mutex);
	if (handle == RV_ALL_PEERS) {
		ret = rv_rank_check_has_peers(rank);
		if (ret)
			return ret;
		for_each_set_bit(bit, holder->held, holder->table->max_peers) {
			peer = rv_holder_peer_at(holder, bit);
			rv_rank_report_each(peer->lanes, peer->spec.nr_lanes, take, context);
		}
		return 0;
	}

	peer = rv_rank_find_peer(rank, handle);
	if (IS_ERR(peer))
		return PTR_ERR(peer);
	if (index == RV_ALL_LANES) {
		rv_rank_report_each(peer->lanes, peer->spec.nr_lanes, take, context);
		return 0;
	}
	lane = rv_peer_lane(peer, index);
	if (!lane)
		return rv_refuse(-EINVAL, BAD_LANE);
	rv_rank_report_each(lane, 1, take, context);
	return 0;
}
