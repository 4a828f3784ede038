// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Sharing peers among the ranks of a job.
 *
 * A peer's users keep it connected.  When the last has left, its lanes close in
 * the background, and after that the peer lets its job go.
 */
#include <linux/nospec.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "base_fault.h"
#include "conn_peer.h"
#include "conn_trace.h"

/* Bounds the bitmaps of peers that each rank has. */
#define RV_PEERS_LIMIT 1048576U

static const struct rhashtable_params rv_peer_hash_params = {
	.key_offset = offsetof(struct rv_peer, spec.address),
	.key_len = sizeof(struct rv_address),
	.head_offset = offsetof(struct rv_peer, hash_node),
	/* It grows with the job, and the first rank should not pay for that. */
	.nelem_hint = 12,
	.automatic_shrinking = true,
};

static struct rv_peer_table *rv_peer_table_of(const struct rv_peer *peer)
{
	return peer->spec.job->parts.peers;
}

static struct rv_peer *rv_peer_of(struct rv_lane *lane)
{
	return container_of(lane->peer, struct rv_peer, spec);
}

void rv_peer_put(struct rv_peer *peer)
{
	if (refcount_dec_and_test(&peer->refs))
		kvfree_rcu(peer, rcu);
}

static void rv_peer_kick(struct rv_peer *peer, enum rv_kick kick)
{
	unsigned int i;

	/* A peer leaves the list before it cancels its work items, and the mutex delays that. */
	lockdep_assert_held(&rv_peer_table_of(peer)->mutex);

	for (i = 0; i < peer->spec.nr_lanes; i++)
		rv_lane_kick(&peer->lanes[i], kick);
}

static int rv_peer_charge(struct rv_job *job, struct rv_budget *budget, struct rv_depth depth)
{
	int ret = rv_account_add_lanes(job->account, job->spec.nr_lanes);

	if (ret)
		return ret;
	ret = rv_budget_charge(budget, job->spec.nr_lanes * depth.kib * SZ_1K);
	if (ret)
		rv_account_remove_lanes(job->account, job->spec.nr_lanes);
	return ret;
}

static void rv_peer_uncharge(struct rv_job *job, struct rv_budget *budget, struct rv_depth depth)
{
	rv_budget_uncharge(budget, job->spec.nr_lanes * depth.kib * SZ_1K);
	rv_account_remove_lanes(job->account, job->spec.nr_lanes);
}

/* Only the first @nr_lanes lanes have been set up. */
static void rv_peer_destroy(struct rv_peer *peer, unsigned int nr_lanes)
{
	while (nr_lanes--)
		rv_lane_destroy(&peer->lanes[nr_lanes]);
	rv_peer_uncharge(peer->spec.job, peer->budget, peer->spec.depth);
	rv_budget_put(peer->budget);
	rv_peer_put(peer);
}

/* The moving averages are weighed alike, as writes take the lanes in turn. */
static void rv_latency_add(struct rv_latency *sum, unsigned int *nr_parts,
			   const struct rv_latency *part)
{
	sum->stalls += part->stalls;
	if (!part->samples)
		return;
	sum->samples += part->samples;
	sum->total_ns += part->total_ns;
	sum->max_ns = max(sum->max_ns, part->max_ns);
	sum->recent_ns = div_u64(sum->recent_ns * *nr_parts + part->recent_ns, *nr_parts + 1);
	++*nr_parts;
}

/**
 * rv_peer_read_report() - take a snapshot of a peer
 * @peer: a peer whose lanes are not yet destroyed
 * @report: gets it
 */
void rv_peer_read_report(struct rv_peer *peer, struct rv_peer_report *report)
{
	unsigned int with_writes = 0, with_heartbeats = 0, i;
	struct rv_io_counters io;

	*report = (struct rv_peer_report) {};
	for (i = 0; i < peer->spec.nr_lanes; i++) {
		rv_io_read_counters(&peer->lanes[i], &io);
		rv_traffic_add(&report->traffic, &io.traffic);
		rv_latency_add(&report->write_latency, &with_writes, &io.write_latency);
		rv_latency_add(&report->heartbeat_latency, &with_heartbeats, &io.heartbeat_latency);
		report->waiting_ns = max(report->waiting_ns, io.waiting_ns);
		report->unclaimed += rv_inbox_nr_unclaimed(&peer->lanes[i].inbox);
	}

	guard(mutex)(&rv_peer_table_of(peer)->health_mutex);
	report->reason = peer->health.reason;
}

static void rv_peer_finish(struct work_struct *work)
{
	struct rv_peer *peer = container_of(work, struct rv_peer, finish);
	struct rv_job *job = peer->spec.job;
	struct rv_peer_report report;

	mutex_lock(&job->parts.peers->mutex);
	list_del(&peer->node);
	mutex_unlock(&job->parts.peers->mutex);

	rv_peer_read_report(peer, &report);
	rv_story_add_peer(job->story, &report.traffic, report.unclaimed);
	trace_rv_peer_free(&peer->spec);
	rv_peer_destroy(peer, peer->spec.nr_lanes);
	rv_job_put(job);
}

static void rv_peer_put_pending(struct rv_peer *peer)
{
	if (atomic_dec_and_test(&peer->pending))
		queue_work(rv_wq, &peer->finish);
}

/* A bit for each gate that one of its lanes has. */
static unsigned int rv_peer_gates(const struct rv_peer *peer)
{
	unsigned int gates = 0, i;

	for (i = 0; i < peer->spec.nr_lanes; i++)
		gates |= BIT(peer->gates[i]);
	return gates;
}

static unsigned int rv_peer_nr_open(const struct rv_peer *peer)
{
	unsigned int count = 0, i;

	for (i = 0; i < peer->spec.nr_lanes; i++)
		count += peer->gates[i] == RV_GATE_OPEN;
	return count;
}

static bool rv_peer_has_failed_writes(struct rv_peer *peer)
{
	struct rv_io_counters io;
	unsigned int i;

	for (i = 0; i < peer->spec.nr_lanes; i++) {
		rv_io_read_counters(&peer->lanes[i], &io);
		if (io.traffic.failed)
			return true;
	}
	return false;
}

static enum rv_peer_status rv_peer_status_of(unsigned int gates)
{
	if (gates & BIT(RV_GATE_FAILED))
		return RV_PEER_FAILED;
	if (gates & BIT(RV_GATE_NEW))
		return RV_PEER_CONNECTING;
	return gates & BIT(RV_GATE_REPAIR) ? RV_PEER_DOWN : RV_PEER_UP;
}

/* Only this lane's gate is looked at, or its cause would be given for the change of another. */
static void rv_peer_gate_changed(struct rv_lane *lane, enum rv_cause cause, struct rv_reason reason)
{
	struct rv_peer *peer = rv_peer_of(lane);
	struct rv_peer_table *table = rv_peer_table_of(peer);
	enum rv_peer_status old, status;
	struct rv_watcher *watcher;
	struct rv_change change;
	unsigned int gates;

	if (lane->state == RV_STATE_UP)
		atomic64_cmpxchg(&peer->spec.remote_birth, 0, lane->cm.remote.birth);

	guard(mutex)(&table->health_mutex);
	peer->gates[lane->index] = rv_io_gate(&lane->io);
	spin_lock(&table->status_lock);
	gates = rv_peer_gates(peer);
	if ((gates & ~BIT(RV_GATE_NEW)) == BIT(RV_GATE_FAILED) || cause == RV_CAUSE_PEER_CLOSED)
		WRITE_ONCE(peer->ended, true);
	old = peer->status;
	status = rv_peer_status_of(gates);
	if (status != old) {
		if (status == RV_PEER_FAILED)
			peer->closed_there = cause == RV_CAUSE_PEER_CLOSED;
		/* Pairs with the acquire in rv_holder_report(). */
		smp_store_release(&peer->status, status);
		list_for_each_entry(watcher, &table->watchers, node)
			watcher->changed(watcher, peer);
	}
	spin_unlock(&table->status_lock);

	change = (struct rv_change) {
		.old = old,
		.status = status,
		.nr_open = rv_peer_nr_open(peer),
		.failed = cause == RV_CAUSE_COMPLETION ||
			  (peer->gates[lane->index] == RV_GATE_FAILED &&
			   cause != RV_CAUSE_RELEASED && cause != RV_CAUSE_DEVICE_REMOVED),
		.cost_writes = old == RV_PEER_DOWN && rv_peer_has_failed_writes(peer),
		.cause = cause,
		.reason = reason,
	};
	rv_health_change(&peer->health, &peer->spec, &change);
	if (peer->spec.server && lane->state == RV_STATE_UP && !lane->cm.remote.nr_lanes &&
	    peer->gates[peer->spec.nr_lanes - 1] == RV_GATE_NEW)
		rv_lane_expect_request(&peer->lanes[peer->spec.nr_lanes - 1]);
}

/* Tells of a fault that changes no lane's state.  The caller keeps the peer's job. */
void rv_peer_notice(struct rv_peer *peer, struct rv_reason reason)
{
	guard(mutex)(&rv_peer_table_of(peer)->health_mutex);
	if (peer->status == RV_PEER_FAILED && reason.cause != RV_NL_CAUSE_NO_SUCH_RANK)
		return;
	/* A lane that has had no REQ does not know how many others have. */
	if (reason.cause == RV_NL_CAUSE_NUM_CONN_DIFFERS && !reason.detail) {
		reason.detail = rv_peer_nr_open(peer);
		if (!reason.detail)
			return;
	}
	rv_health_notice(&peer->health, &peer->spec, reason);
}

static void rv_peer_lane_noticed(struct rv_lane *lane, struct rv_reason reason)
{
	rv_peer_notice(rv_peer_of(lane), reason);
}

/*
 * A REQ of another user has come from the peer's address.  Returns whether that may be
 * why the peer waits.  The caller keeps the peer's job.
 */
bool rv_peer_suspect_uid(struct rv_peer *peer, u32 remote_uid)
{
	guard(mutex)(&rv_peer_table_of(peer)->health_mutex);
	if (!peer->spec.server || rv_peer_gates(peer) != BIT(RV_GATE_NEW))
		return false;
	rv_health_suspect(&peer->health, &peer->spec,
			  (struct rv_reason) { RV_NL_CAUSE_UID_DIFFERS, remote_uid });
	return true;
}

static void rv_peer_lane_closed(struct rv_lane *lane)
{
	rv_device_lane_closed(lane->peer->job->device);
	rv_peer_put_pending(rv_peer_of(lane));
}

static void rv_peer_lane_get(struct rv_lane *lane)
{
	refcount_inc(&rv_peer_of(lane)->refs);
}

static void rv_peer_lane_put(struct rv_lane *lane)
{
	rv_peer_put(rv_peer_of(lane));
}

static const struct rv_lane_ops rv_peer_lane_ops = {
	.gate_changed = rv_peer_gate_changed,
	.noticed = rv_peer_lane_noticed,
	.closed = rv_peer_lane_closed,
	.get = rv_peer_lane_get,
	.put = rv_peer_lane_put,
};

static void rv_peer_set_name(struct rv_peer_spec *spec)
{
	const struct in6_addr *gid = (const struct in6_addr *)&spec->address.gid;

	if (!spec->ah.is_global)
		snprintf(spec->name, sizeof(spec->name), "LID %u", spec->address.lid);
	else if (ipv6_addr_v4mapped(gid))
		snprintf(spec->name, sizeof(spec->name), "%pI4", &gid->s6_addr32[3]);
	else
		snprintf(spec->name, sizeof(spec->name), "%pI6c", gid);
}

/* The CM shares the ID among all jobs on this device and service. */
static int rv_peer_table_listen(struct rv_peer_table *table)
{
	const struct rv_job *job = table->job;
	struct ib_cm_id *listener;

	if (table->listener)
		return 0;
	listener = rv_try_ptr(ib_cm_insert_listen(job->gid.ibdev, table->listen_handler,
						  cpu_to_be64(job->spec.service_id)));
	if (IS_ERR(listener))
		return rv_refuse(-ENOMEM, CANNOT_LISTEN);
	table->listener = listener;
	return 0;
}

/* A REQ can find the peer as soon as it is in the hash table, so that comes last. */
static int rv_peer_publish(struct rv_peer_table *table, struct rv_peer *peer)
{
	u32 index;
	int ret;

	ret = xa_alloc(&table->by_index, &index, peer, XA_LIMIT(0, table->max_peers - 1),
		       GFP_KERNEL);
	if (ret)
		return ret == -EBUSY ? rv_refuse(-EDQUOT, MAX_PEERS) : ret;
	peer->spec.handle = rv_new_handle(&table->generation, index);

	if (rv_try(rhashtable_insert_fast(&table->by_address, &peer->hash_node,
					  rv_peer_hash_params))) {
		xa_erase(&table->by_index, index);
		return -ENOMEM;
	}

	rv_job_get(table->job);
	list_add_tail(&peer->node, &table->all);
	rv_device_lanes_opened(table->job->device, peer->spec.nr_lanes);
	trace_rv_peer_create(&peer->spec);
	return 0;
}

/* The time of day orders peers across a reboot too.  Within one boot, births only rise. */
static u64 rv_peer_new_birth(void)
{
	static atomic64_t latest;
	s64 before = atomic64_read(&latest), birth;

	do
		birth = max_t(s64, before + 1, ktime_get_real_ns());
	while (!atomic64_try_cmpxchg(&latest, &before, birth));
	return birth;
}

/* Sets up @count lanes that share a CQ, from index @ready on, and adds them to that. */
static int rv_peer_add_lanes(struct rv_peer *peer, u8 *ready, u8 count)
{
	struct rv_peer_spec *spec = &peer->spec;
	u32 completions = rv_send_depth(spec->depth) + rv_recv_depth(spec->depth);
	struct rv_cq *cq = &peer->lanes[*ready].own_cq;
	int ret = 0;

	if (rv_cq_create(cq, spec->job->gid.ibdev, count * completions))
		return rv_refuse(-ENOMEM, NO_QP);
	while (!ret && count--) {
		ret = rv_lane_init(&peer->lanes[*ready], spec, *ready, cq, &rv_peer_lane_ops);
		*ready += !ret;
	}
	rv_cq_put(cq);
	return ret;
}

/* Counts the lanes that it has set up in @ready. */
static int rv_peer_create_lanes(struct rv_peer *peer, u8 *ready)
{
	const struct rv_peer_spec *spec = &peer->spec;
	u8 sharers = spec->job->device->provider->flushes_shared_cqs ? spec->nr_lanes : 1;
	int ret = 0;

	while (!ret && *ready < spec->nr_lanes)
		ret = rv_peer_add_lanes(peer, ready, sharers);
	return ret;
}

static struct rv_peer *rv_peer_create(struct rv_peer_table *table,
				      const struct ib_uverbs_ah_attr *ah, u32 rem_addr, bool server,
				      struct rv_budget *budget)
{
	struct rv_job *job = table->job;
	struct rv_depth depth = rv_depth_for(job->device->provider);
	u8 nr_lanes = job->spec.nr_lanes, ready = 0;
	struct rv_peer *peer;
	int ret;

	ret = rv_peer_charge(job, budget, depth);
	if (ret)
		return ERR_PTR(ret);
	peer = kvzalloc(struct_size(peer, lanes, nr_lanes), GFP_KERNEL_ACCOUNT);
	if (!peer) {
		rv_peer_uncharge(job, budget, depth);
		return ERR_PTR(-ENOMEM);
	}
	peer->spec.job = job;
	peer->spec.job_id = job->id;
	peer->spec.birth = READ_ONCE(rv_params.extend_wire) ? rv_peer_new_birth() : 0;
	peer->spec.nr_lanes = nr_lanes;
	peer->spec.depth = depth;
	peer->spec.server = server;
	peer->spec.rem_addr = rem_addr;
	peer->spec.ah = *ah;
	rv_address_from_ah(&peer->spec.address, ah);
	rv_peer_set_name(&peer->spec);
	peer->budget = rv_budget_get(budget);
	peer->users = 1;
	atomic_set(&peer->pending, nr_lanes + 1);
	INIT_WORK(&peer->finish, rv_peer_finish);
	refcount_set(&peer->refs, 1);

	ret = rv_peer_create_lanes(peer, &ready) ?: (server ? rv_peer_table_listen(table) : 0) ?:
	      rv_peer_publish(table, peer);
	if (!ret)
		return peer;
	rv_peer_destroy(peer, ready);
	return ERR_PTR(ret);
}

/*
 * Finds or creates a peer, with one more user.  @held is the bitmap of the caller's
 * peers, and @budget pays for a new one.
 */
struct rv_peer *rv_peer_join(struct rv_peer_table *table, const struct ib_uverbs_ah_attr *ah,
			     u32 rem_addr, const unsigned long *held, struct rv_budget *budget)
{
	const struct rv_job *job = table->job;
	struct rv_address address;
	struct rv_peer *peer;
	int order;

	order = rv_address_order(ah, rem_addr, &job->gid.value, job->spec.loc_addr);
	if (!order)
		return ERR_PTR(rv_refuse(-EINVAL, OWN_ADDRESS));
	rv_address_from_ah(&address, ah);

	guard(mutex)(&table->mutex);
	if (table->closed)
		return ERR_PTR(rv_refuse(-ENXIO, DEVICE_REMOVED));

	peer = rhashtable_lookup_fast(&table->by_address, &address, rv_peer_hash_params);
	if (peer && test_bit(rv_handle_index(peer->spec.handle), held))
		return ERR_PTR(rv_refuse(-EBUSY, ALREADY_HELD));
	/* The ranks of an earlier run may be slow to leave.  They keep theirs. */
	if (peer && READ_ONCE(peer->ended)) {
		rhashtable_remove_fast(&table->by_address, &peer->hash_node, rv_peer_hash_params);
		peer = NULL;
	}
	if (!peer)
		return rv_peer_create(table, ah, rem_addr, order < 0, budget);
	if (peer->spec.rem_addr != rem_addr || !rv_ah_equal(&peer->spec.ah, ah))
		return ERR_PTR(rv_refuse(-EEXIST, PEER_DIFFERS));
	peer->users++;
	return peer;
}

/* Drops a user.  After the last, the lanes close once their writes have completed. */
void rv_peer_leave(struct rv_peer *peer)
{
	struct rv_peer_table *table = rv_peer_table_of(peer);

	guard(mutex)(&table->mutex);
	if (--peer->users)
		return;
	/* This finds nothing if the peer has a successor. */
	rhashtable_remove_fast(&table->by_address, &peer->hash_node, rv_peer_hash_params);
	xa_erase(&table->by_index, rv_handle_index(peer->spec.handle));
	rv_peer_kick(peer, RV_KICK_RELEASE);
	rv_peer_put_pending(peer);
}

static void rv_peer_start_waiting(struct rv_peer *peer)
{
	guard(mutex)(&rv_peer_table_of(peer)->health_mutex);
	rv_health_start_waiting(&peer->health);
}

/**
 * rv_peer_connect() - record a peer's path, and start connecting if it is a client
 * @peer: a peer that the caller holds
 * @path: the path.  The first one counts, and later ones must be the same.
 *
 * Return: 0, -EINVAL if the path does not suit the peer, or -EEXIST.
 */
int rv_peer_connect(struct rv_peer *peer, const struct ib_user_path_rec *path)
{
	struct rv_peer_spec *spec = &peer->spec;

	if (memcmp(path->sgid, &spec->job->gid.value, sizeof(path->sgid)))
		return rv_refuse(-EINVAL, WRONG_SGID);
	if (!rv_path_valid(path, &spec->ah))
		return rv_refuse(-EINVAL, BAD_PATH);

	/* A path never changes once it is set, so all ranks but the first need no mutex. */
	if (!rv_peer_path(spec)) {
		guard(mutex)(&rv_peer_table_of(peer)->mutex);
		if (!spec->has_path) {
			rv_peer_start_waiting(peer);
			spec->path = *path;
			/* Pairs with the acquire in rv_peer_path(). */
			smp_store_release(&spec->has_path, true);
			if (!spec->server)
				rv_peer_kick(peer, RV_KICK_CONNECT);
		}
	}
	return rv_path_equal(&spec->path, path) ? 0 : rv_refuse(-EEXIST, PATH_DIFFERS);
}

/**
 * rv_peer_was_connected() - tell whether a peer is past its first connection
 * @peer: a peer that the caller holds
 *
 * As the ABI says, the first lane that is new or has failed for good decides.
 *
 * Return: 0 for a new lane, -EIO for a failed one, or 1 if there is neither.
 */
int rv_peer_was_connected(const struct rv_peer *peer)
{
	unsigned int i;

	for (i = 0; i < peer->spec.nr_lanes; i++) {
		enum rv_gate gate = rv_io_gate(&peer->lanes[i].io);

		if (gate == RV_GATE_FAILED)
			return rv_refuse(-EIO, PEER_FAILED);
		if (gate == RV_GATE_NEW)
			return 0;
	}
	return 1;
}

/**
 * rv_peer_lane() - look up a lane by an index that cannot be trusted
 * @peer: the peer
 * @index: from user space or from the network
 *
 * Return: the lane, or NULL.
 */
struct rv_lane *rv_peer_lane(struct rv_peer *peer, unsigned int index)
{
	if (index >= peer->spec.nr_lanes)
		return NULL;
	return &peer->lanes[array_index_nospec(index, peer->spec.nr_lanes)];
}

/* The errno for a write that no lane took.  @gates has a bit for each gate that it met. */
int rv_peer_refuse_write(struct rv_lane *last, unsigned int gates)
{
	rv_io_count_refusal(last);

	if (gates & BIT(RV_GATE_FAILED))
		return rv_refuse(-EIO, PEER_FAILED);
	if (gates & BIT(RV_GATE_PAUSED))
		return rv_refuse(-ENOMEM, RECEIVER_BEHIND);
	if (gates & BIT(RV_GATE_OPEN))
		return rv_refuse(-ENOMEM, QUEUES_FULL);
	if (gates & BIT(RV_GATE_REPAIR))
		return rv_refuse(-EAGAIN, RECONNECTING);
	return rv_refuse(-EINVAL, NOT_CONNECTED);
}

/* Finds the peer at the far end of a REQ's path, and takes a reference to its memory. */
struct rv_peer *rv_peer_get_by_path(struct rv_peer_table *table, const struct sa_path_rec *path)
{
	struct rv_address by_gid = { .gid = path->dgid }, by_lid = {};
	struct rv_peer *peer;

	rcu_read_lock();
	peer = rhashtable_lookup(&table->by_address, &by_gid, rv_peer_hash_params);
	if (!peer && !rv_gid_is_roce(&table->job->gid)) {
		by_lid.lid = be32_to_cpu(sa_path_get_dlid((struct sa_path_rec *)path));
		peer = rhashtable_lookup(&table->by_address, &by_lid, rv_peer_hash_params);
	}
	if (peer && !refcount_inc_not_zero(&peer->refs))
		peer = NULL;
	rcu_read_unlock();
	return peer;
}

/**
 * rv_peer_table_create() - prepare a job for peers
 * @job: the job, which is to keep the table in its parts
 * @listen_handler: will get the connection requests; see conn_listen.c
 *
 * Return: an empty table, or NULL for lack of memory.
 */
struct rv_peer_table *rv_peer_table_create(struct rv_job *job, ib_cm_handler listen_handler)
{
	struct rv_peer_table *table;

	table = kzalloc_obj(*table, GFP_KERNEL_ACCOUNT);
	if (!table)
		return NULL;
	if (rhashtable_init(&table->by_address, &rv_peer_hash_params)) {
		kfree(table);
		return NULL;
	}
	table->job = job;
	table->max_peers = clamp(READ_ONCE(rv_params.max_peers), 1U, RV_PEERS_LIMIT);
	table->listen_handler = listen_handler;
	mutex_init(&table->mutex);
	xa_init_flags(&table->by_index, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&table->all);
	mutex_init(&table->health_mutex);
	spin_lock_init(&table->status_lock);
	INIT_LIST_HEAD(&table->watchers);
	return table;
}

/**
 * rv_peer_table_close() - close all lanes at once, and refuse new peers
 * @table: the table of a job whose device is being removed
 *
 * Writes in flight fail.  rv_device_wait_for_lanes() waits for that.
 */
void rv_peer_table_close(struct rv_peer_table *table)
{
	struct rv_peer *peer;

	guard(mutex)(&table->mutex);
	table->closed = true;
	list_for_each_entry(peer, &table->all, node)
		rv_peer_kick(peer, RV_KICK_REMOVE);
}

/**
 * rv_peer_table_destroy() - free a table that has no peers left
 * @table: the table
 */
void rv_peer_table_destroy(struct rv_peer_table *table)
{
	if (table->listener)
		ib_destroy_cm_id(table->listener);
	rhashtable_destroy(&table->by_address);
	xa_destroy(&table->by_index);
	mutex_destroy(&table->health_mutex);
	mutex_destroy(&table->mutex);
	kfree(table);
}

/**
 * rv_peer_table_walk() - visit the peers that have users, in the order of their indexes
 * @table: the table
 * @index: the first index to consider; updated, so that a later walk can resume
 * @visit: called under the table's mutex; a result other than 0 ends the walk
 * @context: passed to @visit
 *
 * Return: the last result of @visit, or 0.
 */
int rv_peer_table_walk(struct rv_peer_table *table, unsigned long *index,
		       int (*visit)(struct rv_peer *peer, void *context), void *context)
{
	struct rv_peer *peer;
	int ret;

	guard(mutex)(&table->mutex);
	xa_for_each_start(&table->by_index, *index, peer, *index) {
		ret = visit(peer, context);
		if (ret)
			return ret;
	}
	return 0;
}

/**
 * rv_peer_table_reconnect() - break the lanes of a peer that are up, for a repair
 * @table: the table
 * @index: the index of the peer's handle
 *
 * Return: 0 once the break is queued; -ENOENT if there is no such peer;
 * -EOPNOTSUPP if the peer would not be repaired; -ENOTCONN if no lane is up.
 */
int rv_peer_table_reconnect(struct rv_peer_table *table, u32 index)
{
	struct rv_peer *peer;
	unsigned int i;

	guard(mutex)(&table->mutex);
	peer = xa_load(&table->by_index, index);
	if (!peer)
		return -ENOENT;
	if (!table->job->spec.reconnect_timeout)
		return -EOPNOTSUPP;
	for (i = 0; i < peer->spec.nr_lanes; i++) {
		if (rv_io_gate(&peer->lanes[i].io) != RV_GATE_OPEN)
			continue;
		if (!rv_lane_is_repairable(&peer->lanes[i]))
			return -EOPNOTSUPP;
		rv_peer_kick(peer, RV_KICK_RECONNECT);
		return 0;
	}
	return -ENOTCONN;
}

/*
 * Until the thaw, no peer changes its status, and the caller must not sleep.  A
 * watcher that starts to care about a peer reads its status in such a section.
 * It then hears of each status once: either there, or later as a change.
 */
void rv_peer_table_freeze_status(struct rv_peer_table *table)
	__acquires(&table->status_lock)
{
	spin_lock(&table->status_lock);
}

void rv_peer_table_thaw_status(struct rv_peer_table *table)
	__releases(&table->status_lock)
{
	spin_unlock(&table->status_lock);
}

void rv_peer_table_add_watcher(struct rv_peer_table *table, struct rv_watcher *watcher)
{
	lockdep_assert_held(&table->status_lock);

	list_add_tail(&watcher->node, &table->watchers);
}

void rv_peer_table_remove_watcher(struct rv_peer_table *table, struct rv_watcher *watcher)
{
	lockdep_assert_held(&table->status_lock);

	list_del(&watcher->node);
}
