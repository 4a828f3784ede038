/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Peers, and the table in which a job keeps them. */
#ifndef _RV_CONN_PEER_H
#define _RV_CONN_PEER_H

#include <linux/rhashtable-types.h>

#include "conn_health.h"

/**
 * struct rv_peer - a remote port of a job
 * @spec: what its lanes know of it; constant, but for the path
 * @rotor: the lane that gets the next write
 * @gates: that of each lane, as the lane has last told it; under the table's health_mutex
 * @health: what is wrong with it; likewise
 * @status: sums up @gates; it changes under that mutex and the table's status_lock
 * @ended: the other side has closed, or no lane that was up is left; likewise
 * @closed_there: its status is RV_PEER_FAILED because the other side has closed.
 *	It is set before that status, and then constant.
 * @budget: is charged for its queues
 * @users: the ranks that hold it; this and the next two are under the table's mutex
 * @hash_node: in the table's hash, while it has users and no successor
 * @node: in the table's list, until its lanes have closed
 * @pending: its open lanes, plus one while it has users.  Zero queues @finish.
 * @finish: destroys the lanes and lets the job go
 * @refs: keeps only the memory, for REQ handlers and events in backlogs
 * @rcu: frees it after lookups by address are done
 * @lanes: the lanes
 */
struct rv_peer {
	struct rv_peer_spec spec;
	u8 rotor;
	u8 gates[RV_MAX_NUM_CONN];
	struct rv_health health;
	enum rv_peer_status status;
	bool ended;
	bool closed_there;
	struct rv_budget *budget;

	unsigned int users;
	struct rhash_head hash_node;
	struct list_head node;

	atomic_t pending;
	struct work_struct finish;
	refcount_t refs;
	struct rcu_head rcu;

	struct rv_lane lanes[];
};

/**
 * struct rv_watcher - somebody who hears of changes to the status of a job's peers
 * @node: in the table's list of watchers
 * @changed: called with the table's status frozen
 */
struct rv_watcher {
	struct list_head node;
	void (*changed)(struct rv_watcher *watcher, const struct rv_peer *peer);
};

/**
 * struct rv_peer_table - the peers of one job
 * @job: the job
 * @max_peers: the most that it may have, and so the bound of their indexes
 * @listen_handler: the CM handler for @listener
 * @mutex: protects the next six; lookups in the first two use RCU
 * @by_index: the peers that have users, by the index of their handle
 * @by_address: the latest of those for each &struct rv_address
 * @all: those, and the ones that are closing
 * @generation: for rv_new_handle()
 * @listener: made for the first peer to which this side is the server
 * @closed: the device is being removed
 * @health_mutex: keeps what the history is told of each peer in order
 * @status_lock: protects @watchers, and the status of each peer
 * @watchers: see &struct rv_watcher
 */
struct rv_peer_table {
	struct rv_job *job;
	u32 max_peers;
	ib_cm_handler listen_handler;

	struct mutex mutex;		/* protects this group */
	struct xarray by_index;
	struct rhashtable by_address;
	struct list_head all;
	u32 generation;
	struct ib_cm_id *listener;
	bool closed;

	struct mutex health_mutex;	/* protects each peer's gates and health */
	spinlock_t status_lock;		/* protects @watchers and each status */
	struct list_head watchers;
};

/**
 * struct rv_peer_report - a snapshot of what a peer's lanes have in common
 * @reason: what is wrong with it, if anything
 * @traffic: over its lanes, as are the rest
 * @unclaimed: writes that have arrived for an index that no rank had
 * @write_latency: that of writes
 * @heartbeat_latency: that of heartbeats
 * @waiting_ns: the age of the oldest timed request
 */
struct rv_peer_report {
	struct rv_reason reason;
	struct rv_traffic traffic;
	u64 unclaimed;
	struct rv_latency write_latency;
	struct rv_latency heartbeat_latency;
	u64 waiting_ns;
};

struct rv_peer_table *rv_peer_table_create(struct rv_job *job, ib_cm_handler listen_handler);
void rv_peer_table_close(struct rv_peer_table *table);
void rv_peer_table_destroy(struct rv_peer_table *table);
int rv_peer_table_walk(struct rv_peer_table *table, unsigned long *index,
		       int (*visit)(struct rv_peer *peer, void *context), void *context);
int rv_peer_table_reconnect(struct rv_peer_table *table, u32 index);

void rv_peer_table_freeze_status(struct rv_peer_table *table) __acquires(&table->status_lock);
void rv_peer_table_thaw_status(struct rv_peer_table *table) __releases(&table->status_lock);
void rv_peer_table_add_watcher(struct rv_peer_table *table, struct rv_watcher *watcher);
void rv_peer_table_remove_watcher(struct rv_peer_table *table, struct rv_watcher *watcher);

struct rv_peer *rv_peer_join(struct rv_peer_table *table, const struct ib_uverbs_ah_attr *ah,
			     u32 rem_addr, const unsigned long *held, struct rv_budget *budget);
void rv_peer_leave(struct rv_peer *peer);
int rv_peer_connect(struct rv_peer *peer, const struct ib_user_path_rec *path);
int rv_peer_was_connected(const struct rv_peer *peer);
struct rv_lane *rv_peer_lane(struct rv_peer *peer, unsigned int index);
int rv_peer_refuse_write(struct rv_lane *last, unsigned int gates);

struct rv_peer *rv_peer_get_by_path(struct rv_peer_table *table, const struct sa_path_rec *path);
void rv_peer_put(struct rv_peer *peer);
void rv_peer_notice(struct rv_peer *peer, struct rv_reason reason);
bool rv_peer_suspect_uid(struct rv_peer *peer, u32 remote_uid);
void rv_peer_read_report(struct rv_peer *peer, struct rv_peer_report *report);

/**
 * rv_peer_post() - give a write to the next lane that is up and has room
 * @peer: a peer that the caller holds
 * @write: the write, with its source and target set
 * @receipt: filled in if the write is accepted
 * @doorbells: NULL to hand the write to the hardware at once; otherwise the
 *	caller ends its batch with rv_doorbells_ring()
 *
 * Context: Bottom halves are off.
 *
 * Return: 0 if the write is accepted, and then &rv_write.done may be called at
 * any moment; otherwise the errno for user space.
 */
static inline int rv_peer_post(struct rv_peer *peer, struct rv_write *write,
			       struct rv_receipt *receipt, struct rv_doorbells *doorbells)
{
	unsigned int index = READ_ONCE(peer->rotor), tries = peer->spec.nr_lanes;
	unsigned int gates = 0, refusal;
	struct rv_lane *lane;

	do {
		lane = &peer->lanes[index];
		if (++index == peer->spec.nr_lanes)
			index = 0;

		refusal = rv_io_post(lane, write, receipt, doorbells);
		if (likely(!refusal)) {
			/* Ranks that race here merely pick the same lane. */
			WRITE_ONCE(peer->rotor, index);
			return 0;
		}
		gates |= refusal;
	} while (--tries);
	return rv_peer_refuse_write(lane, gates);
}

#endif /* _RV_CONN_PEER_H */
