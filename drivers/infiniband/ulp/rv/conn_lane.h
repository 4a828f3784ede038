/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A lane: one RC connection to a peer, which is made again whenever it breaks.
 *
 * Each of its seven parts has a file that alone changes that part.  conn_lane.c
 * drives them, and owns the rest.
 */
#ifndef _RV_CONN_LANE_H
#define _RV_CONN_LANE_H

#include <linux/inet.h>

#include "base_job.h"
#include "base_module.h"
#include "conn_cm.h"
#include "conn_io.h"
#include "conn_path.h"
#include "conn_qp.h"
#include "conn_receive.h"
#include "conn_route.h"
#include "conn_timing.h"

/* How long the writes that a rank, or the last user of a peer, leaves behind may stand still. */
#define RV_LINGER_S 5

/**
 * struct rv_peer_spec - what the lanes know of their peer; they only read it
 * @job: the job.  It is gone some time after the last lane has closed.
 * @handle: the peer's name in user space
 * @job_id: the job's ID, which outlasts @job
 * @birth: when it was made, for &struct rv_terms; 0 if it does not offer the extension
 * @remote_birth: the same of the peer at the other side, once a lane has been up
 * @nr_lanes: how many lanes the peer has
 * @depth: the size of each
 * @server: this side waits for the other to connect
 * @has_path: @path is set; read it through rv_peer_path()
 * @rem_addr: the peer's LID, or whatever the application uses in its place
 * @ah: the attributes that the first rank gave for the peer
 * @address: what tells it apart from the other peers of the job
 * @name: that address as text
 * @path: the path that the first rank to connect gave
 */
struct rv_peer_spec {
	struct rv_job *job;
	u64 handle;
	u32 job_id;
	u64 birth;
	atomic64_t remote_birth;
	u8 nr_lanes;
	struct rv_depth depth;
	bool server;
	bool has_path;
	u32 rem_addr;
	struct ib_uverbs_ah_attr ah;
	struct rv_address address;
	char name[INET6_ADDRSTRLEN];
	struct ib_user_path_rec path;
};

/**
 * struct rv_lane_ops - what a lane asks of its peer
 * @gate_changed: the lane has come up, broken or ended; called under its mutex
 * @noticed: it has met a fault that does not change its state; likewise.  If it does
 *	not know the other side's number of lanes, that detail is 0.
 * @closed: it has destroyed its QP and completed its last write
 * @get: keep the lane's memory, even after rv_lane_destroy(); must not sleep
 * @put: undo @get; must not sleep
 */
struct rv_lane_ops {
	void (*gate_changed)(struct rv_lane *lane, enum rv_cause cause, struct rv_reason reason);
	void (*noticed)(struct rv_lane *lane, struct rv_reason reason);
	void (*closed)(struct rv_lane *lane);
	void (*get)(struct rv_lane *lane);
	void (*put)(struct rv_lane *lane);
};

/* What any context can ask of a lane's work, which handles them in this order. */
enum rv_kick {
	RV_KICK_REMOVE,			/* close at once, as the device is going */
	RV_KICK_RELEASE,		/* close after the writes in flight */
	RV_KICK_CQ_EVENT,
	RV_KICK_QP_EVENT,
	RV_KICK_COMPLETION,		/* a work request has failed */
	RV_KICK_ABANDON,		/* a rank that has gone needs its writes flushed */
	RV_KICK_RECONNECT,		/* the administrator wants a repair */
	RV_KICK_CONNECT,		/* a client has its path, or its turn */
	RV_KICK_RESOLVED,
	RV_KICK_TRAFFIC,		/* data has arrived before the RTU */
	RV_KICK_INBOX,			/* it has held arrivals, or notices to send */
	RV_KICK_UNCLAIMED,		/* its first write for an index that no rank has */
	RV_KICK_TEARDOWN,		/* the state may call for destroying something */
	RV_NR_KICKS
};

/**
 * struct rv_lane - a lane
 * @peer: its peer
 * @ops: see &struct rv_lane_ops
 * @index: its place among the peer's lanes, which is the same at both ends
 * @cgroup: the rdma cgroup that it is charged to
 * @kicks: a bit for each &enum rv_kick that waits for @work
 * @work: handles kicks, and alone destroys things
 * @tick: the next heartbeat, or the end of the backoff, of waiting for a turn, or of a turn
 * @timeout: watches @deadline, or ends the wait of rv_lane_expect_request()
 * @mutex: protects all that follows, except the last four
 * @state: see conn_state.h
 * @released: the peer has no users left
 * @finished: it is closed, and has nothing left to destroy
 * @attempts: how many have failed since it was last up
 * @refusal: what the latest REJ has said, or why this side has sent its last
 * @deadline: when it gives up connecting or lingering, or 0
 * @turn: a client's place among the handshakes of its user
 * @timing: its part in conn_timing.c
 * @cm: its part in conn_cm.c
 * @route: its part in conn_route.c
 * @qp: its part in conn_qp.c
 * @io: its part in conn_io.c, which has a lock of its own
 * @inbox: its part in conn_inbox.c, likewise
 * @receiver: its part in conn_receive.c, which belongs to the CQ handler
 * @own_cq: unused if it shares that of the peer's first lane
 */
struct rv_lane {
	struct rv_peer_spec *peer;
	const struct rv_lane_ops *ops;
	u8 index;
	struct rdma_cgroup *cgroup;

	unsigned long kicks;
	struct work_struct work;
	struct delayed_work tick;
	struct delayed_work timeout;

	struct mutex mutex;		/* protects this group */
	enum rv_state state;
	bool released;
	bool finished;
	unsigned int attempts;
	struct rv_reason refusal;
	ktime_t deadline;
	struct rv_turn turn;
	struct rv_timing timing;
	struct rv_cm cm;
	struct rv_route route;
	struct rv_qp qp;

	struct rv_io io;
	struct rv_inbox inbox;
	struct rv_receiver receiver;
	struct rv_cq own_cq;
};

/**
 * struct rv_lane_report - a snapshot of a lane
 * @server: this side is the server
 * @has_path: a rank has asked to connect
 * @gate: whether it accepts writes
 * @conn_count: how often it has come up
 * @qpn: the number of its QP, or 0 while it has none
 * @nr_writes: its writes in flight
 * @nr_paused: the remote ranks for which it accepts no writes
 * @nr_held: the arrivals that hold it up
 * @cm: its CM messages
 * @times: its attempts to connect, and their duration
 * @io: its traffic
 */
struct rv_lane_report {
	bool server;
	bool has_path;
	enum rv_gate gate;
	u32 conn_count;
	u32 qpn;
	u32 nr_writes;
	u32 nr_paused;
	u32 nr_held;
	struct rv_cm_counters cm;
	struct rv_lane_times times;
	struct rv_io_counters io;
};

int rv_lane_init(struct rv_lane *lane, struct rv_peer_spec *peer, u8 index, struct rv_cq *cq,
		 const struct rv_lane_ops *ops);
void rv_lane_destroy(struct rv_lane *lane);
enum rv_wire_rej rv_lane_handle_req(struct rv_lane *lane, struct ib_cm_id *cm_id,
				    const struct ib_cm_event *event);
int rv_lane_handle_cm_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
void rv_lane_expect_request(struct rv_lane *lane);
bool rv_lane_is_repairable(const struct rv_lane *lane);
void rv_lane_read_report(struct rv_lane *lane, struct rv_lane_report *report);

/* This neither allocates nor sleeps, and is also how the lane's own parts reach it. */
static inline void rv_lane_kick(struct rv_lane *lane, enum rv_kick kick)
{
	set_bit(kick, &lane->kicks);
	queue_work(rv_wq, &lane->work);
}

/* The flags of &struct rv_terms that make up for the faults of this side's adapter. */
static inline u32 rv_lane_wants(const struct rv_lane *lane)
{
	const struct rv_provider *provider = lane->peer->job->device->provider;

	return (provider->retries_rnr_for_ever ? 0 : RV_WIRE_WANTS_CREDITS) |
	       (provider->keeps_completions ? 0 : RV_WIRE_WANTS_LOG);
}

static inline bool rv_lane_may_lose_events(const struct rv_lane *lane)
{
	return rv_lane_wants(lane) & RV_WIRE_WANTS_LOG;
}

/* 0 until a lane has been up with a peer that has the extension. */
static inline u64 rv_peer_remote_birth(const struct rv_peer_spec *peer)
{
	return atomic64_read(&peer->remote_birth);
}

/* NULL until a rank has supplied one. */
static inline const struct ib_user_path_rec *rv_peer_path(const struct rv_peer_spec *peer)
{
	/* Pairs with the release in rv_peer_connect(). */
	return smp_load_acquire(&peer->has_path) ? &peer->path : NULL;
}

#endif /* _RV_CONN_LANE_H */
