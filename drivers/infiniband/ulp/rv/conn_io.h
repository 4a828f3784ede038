/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The part of a lane that carries traffic: its queues, and the writes in them. */
#ifndef _RV_CONN_IO_H
#define _RV_CONN_IO_H

#include "conn_credit.h"
#include "conn_depth.h"
#include "conn_latency.h"
#include "conn_replay.h"

struct rv_lane;

/**
 * struct rv_write - one RDMA write with immediate
 * @node: in a list of the lane, from when the lane accepts it until it is done
 * @lane: that lane, or NULL; it changes under the lane's io->lock
 * @cqe: leads from a completion back here
 * @wr: the work request
 * @sge: its source
 * @done: called once for each accepted write, with no lock held.  The lane does
 *	not touch the write again.
 * @wr_id: the user's name for the write; the lane only traces it
 * @rank_id: the rank that posted it; likewise
 * @mr_id: the MR of its source; likewise
 * @status: how it has completed, as an &enum ib_wc_status
 *
 * The poster provides the memory, so that it grows with ranks and not with peers.
 */
struct rv_write {
	struct list_head node;
	struct rv_lane *lane;
	struct ib_cqe cqe;
	struct ib_rdma_wr wr;
	struct ib_sge sge;
	void (*done)(struct rv_write *write);
	u64 wr_id;
	u32 rank_id;
	u32 mr_id;
	u8 status;
};

/**
 * struct rv_receipt - which connection has accepted a write
 * @conn_count: how often the lane had come up by then
 * @lane: the lane's index
 */
struct rv_receipt {
	u32 conn_count;
	u8 lane;
};

/**
 * struct rv_doorbells - the lanes to which a batch has yet to hand its writes
 * @count: how many
 * @lanes: the lanes; a write adds at most one
 */
struct rv_doorbells {
	unsigned int count;
	struct rv_lane *lanes[RV_MAX_BATCH];
};

/* Whether a lane accepts writes, and if not, why. */
enum rv_gate {
	RV_GATE_NEW,			/* it has never been up */
	RV_GATE_OPEN,
	RV_GATE_REPAIR,
	RV_GATE_FAILED,			/* or closed */
	RV_GATE_PAUSED,			/* only for a write: open, but not to its rank */
};

/* Those of receives belong to the CQ handler, and the others are under io->lock. */
struct rv_io_counters {
	struct rv_traffic traffic;
	u64 posted;			/* writes that were accepted */
	u64 posted_bytes;
	u64 refused;			/* by the gate or by the provider */
	u64 failed_receives;
	u64 heartbeats_posted;
	u64 heartbeats_refused;
	u64 heartbeats_sent;
	u64 heartbeats_failed;
	u64 heartbeats_received;
	struct rv_latency write_latency;	/* grows with the size of writes, and with load */
	struct rv_latency heartbeat_latency;	/* that of the idle path */
	u64 waiting_ns;			/* only in a copy: the age of the timed request */
};

struct rv_io {
	spinlock_t lock;		/* protects the rest */
	enum rv_gate gate;
	u32 conn_count;			/* also changes under the lane's mutex */
	bool live;			/* work requests may be posted to @qp */
	bool lingering;			/* the last write is to close the lane */
	bool signal_out;		/* a heartbeat or a notice is in the send queue */
	struct ib_qp *qp;
	u32 max_writes;			/* the lane's share of q_depth */
	struct rv_depth depth;		/* the peer's */
	u32 nr_writes;			/* on the next two lists */
	u32 nr_posted;
	struct list_head queued;	/* waiting for room in the send queue */
	struct list_head posted;
	struct rv_credits credits;
	struct rv_replay replay;
	u32 nr_paused;
	unsigned long *paused;		/* the remote ranks that take no writes for now */
	struct rv_stopwatch stopwatch;
	u64 traffic_seen;		/* at the last heartbeat tick */
	struct ib_cqe heartbeat_cqe;
	struct ib_cqe notice_cqe;
	struct ib_cqe replay_cqe;
	struct rv_io_counters counters;
};

/* For the lane itself */
int rv_io_init(struct rv_lane *lane, u32 max_writes);
void rv_io_destroy(struct rv_lane *lane);
int rv_io_settle(struct rv_lane *lane, const struct rv_terms *remote);
int rv_io_start(struct rv_lane *lane, struct ib_qp *qp);
void rv_io_open(struct rv_lane *lane);
void rv_io_stop(struct rv_lane *lane, bool for_good);
void rv_io_flush_writes(struct rv_lane *lane);
bool rv_io_linger(struct rv_lane *lane);
void rv_io_heartbeat(struct rv_lane *lane);
u32 rv_io_read_counters(struct rv_lane *lane, struct rv_io_counters *counters);

/* For the lane and its receiver */
void rv_io_replace_receives(struct rv_lane *lane, unsigned int count);
void rv_io_receive_failed(struct rv_lane *lane, enum ib_wc_status status);
void rv_io_set_paused(struct rv_lane *lane, u32 index, bool paused);
void rv_io_take_grant(struct rv_lane *lane, u32 credits);

/* For those who have posted */
void rv_write_cancel(struct rv_write *write, bool force);

/* For those who post and ask.  They have bottom halves off. */
void rv_write_init(struct rv_write *write, u32 rank_id, void (*done)(struct rv_write *write));
unsigned int rv_io_post(struct rv_lane *lane, struct rv_write *write, struct rv_receipt *receipt,
			struct rv_doorbells *doorbells);
void rv_io_count_refusal(struct rv_lane *lane);
void rv_doorbells_ring(struct rv_doorbells *doorbells);
enum rv_gate rv_io_read_gate(struct rv_lane *lane, u32 *conn_count);

static inline enum rv_gate rv_io_gate(const struct rv_io *io)
{
	return READ_ONCE(io->gate);
}

static inline u32 rv_io_nr_paused(const struct rv_io *io)
{
	return READ_ONCE(io->nr_paused);
}

/* It changes only in a handshake, under the lane's mutex. */
static inline bool rv_io_is_paced(const struct rv_io *io)
{
	return io->credits.paced;
}

/* The writes that have succeeded.  It is constant from a drain until the gate opens. */
static inline u64 rv_io_nr_sent(const struct rv_io *io)
{
	return io->counters.traffic.sent;
}

static inline bool rv_write_in_flight(const struct rv_write *write)
{
	return READ_ONCE(write->lane);
}

static inline void rv_write_set_source(struct rv_write *write, u64 addr, u32 length, u32 lkey,
				       u32 mr_id)
{
	write->sge.addr = addr;
	write->sge.length = length;
	write->sge.lkey = lkey;
	/* Some adapters take an element of no bytes for one of 2 GiB, so leave it out. */
	write->wr.wr.num_sge = !!length;
	write->mr_id = mr_id;
}

static inline void rv_write_set_target(struct rv_write *write, u64 addr, u32 rkey, u32 immed,
				       u64 wr_id)
{
	write->wr.remote_addr = addr;
	write->wr.rkey = rkey;
	write->wr.wr.ex.imm_data = cpu_to_be32(immed);
	write->wr_id = wr_id;
}

#endif /* _RV_CONN_IO_H */
