// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The work requests of a lane, and their completions.
 *
 * Both queues share one CQ, whose handlers run one at a time.  Any error, in
 * posting or in a completion, closes the gate and kicks the lane, which then
 * replaces the QP.  Waiting for an asynchronous event instead would not do, as
 * many devices raise none for a QP that has run out of retries.
 */
#include <linux/bitfield.h>
#include <linux/bitmap.h>
#include <linux/nospec.h>

#include "base_fault.h"
#include "conn_flow_trace.h"
#include "conn_io_trace.h"
#include "conn_lane.h"

#define RV_REPOST_BATCH 16

static void rv_io_close_gate(struct rv_io *io)
{
	WRITE_ONCE(io->live, false);
	if (io->gate == RV_GATE_OPEN)
		WRITE_ONCE(io->gate, RV_GATE_REPAIR);
}

static void rv_io_break(struct rv_lane *lane)
{
	lockdep_assert_held(&lane->io.lock);

	if (!lane->io.live)
		return;
	rv_io_close_gate(&lane->io);
	rv_lane_kick(lane, RV_KICK_COMPLETION);
}

/* Hands queued writes to the hardware, with one doorbell, as far as it has room. */
static void rv_io_push(struct rv_lane *lane)
{
	struct ib_send_wr *first = NULL, **next = &first;
	struct rv_io *io = &lane->io;
	struct rv_write *write;

	lockdep_assert_held(&io->lock);

	while (io->live && io->nr_posted < RV_LANE_WRITES && !list_empty(&io->queued)) {
		write = list_first_entry(&io->queued, struct rv_write, node);
		list_move_tail(&write->node, &io->posted);
		io->nr_posted++;
		*next = &write->wr.wr;
		next = &write->wr.wr.next;
	}
	*next = NULL;

	/* Writes that the provider did not take stay listed, and fail after the drain. */
	if (first && unlikely(rv_try(ib_post_send(io->qp, first, NULL)))) {
		io->counters.refused++;
		rv_io_break(lane);
	}
}

static bool rv_io_is_paused_for(const struct rv_lane *lane, const struct rv_write *write)
{
	u32 immed = be32_to_cpu(write->wr.wr.ex.imm_data);

	return test_bit(rv_job_index(lane->peer->job, immed), lane->io.paused);
}

/*
 * Offers a write to the lane.  Returns 0 if it was accepted, and otherwise the
 * bit of the gate; that of the open gate means that the lane is full.
 *
 * With @doorbells the write is only queued.  Whoever finds the queue empty is
 * responsible for it, and a queue that is not empty is being seen to already.
 */
unsigned int rv_io_post(struct rv_lane *lane, struct rv_write *write, struct rv_receipt *receipt,
			struct rv_doorbells *doorbells)
{
	struct rv_io *io = &lane->io;
	unsigned int refusal = 0;

	spin_lock(&io->lock);
	if (unlikely(io->gate != RV_GATE_OPEN || io->nr_writes >= io->max_writes)) {
		refusal = BIT(io->gate);
		goto out;
	}
	if (unlikely(io->nr_paused) && rv_io_is_paused_for(lane, write)) {
		refusal = BIT(RV_GATE_PAUSED);
		goto out;
	}

	if (doorbells && list_empty(&io->queued))
		doorbells->lanes[doorbells->count++] = lane;
	list_add_tail(&write->node, &io->queued);
	WRITE_ONCE(write->lane, lane);
	io->nr_writes++;
	io->counters.posted++;
	io->counters.posted_bytes += write->sge.length;
	receipt->conn_count = io->conn_count;
	receipt->lane = lane->index;
	trace_rv_write_post(lane, write);
	if (!doorbells)
		rv_io_push(lane);
out:
	spin_unlock(&io->lock);
	return refusal;
}

/* Counts a write that all lanes of the peer have turned away. */
void rv_io_count_refusal(struct rv_lane *lane)
{
	spin_lock(&lane->io.lock);
	lane->io.counters.refused++;
	spin_unlock(&lane->io.lock);
}

/**
 * rv_doorbells_ring() - hand the writes of a batch to the hardware
 * @doorbells: the lanes that rv_peer_post() has noted, whose peers are still held
 */
void rv_doorbells_ring(struct rv_doorbells *doorbells)
{
	unsigned int i;

	for (i = 0; i < doorbells->count; i++) {
		spin_lock(&doorbells->lanes[i]->io.lock);
		rv_io_push(doorbells->lanes[i]);
		spin_unlock(&doorbells->lanes[i]->io.lock);
	}
}

static __always_inline void rv_io_remove_write(struct rv_lane *lane, struct rv_write *write)
{
	list_del(&write->node);
	WRITE_ONCE(write->lane, NULL);
	if (!--lane->io.nr_writes && unlikely(lane->io.lingering))
		rv_lane_kick(lane, RV_KICK_RELEASE);
}

static void rv_io_finish_write(struct rv_lane *lane, struct rv_write *write, u8 status)
{
	struct rv_io *io = &lane->io;

	write->status = status;
	trace_rv_write_done(lane, write);

	spin_lock_bh(&io->lock);
	rv_io_remove_write(lane, write);
	io->nr_posted--;
	if (likely(status == IB_WC_SUCCESS)) {
		io->counters.traffic.sent++;
		io->counters.traffic.sent_bytes += write->sge.length;
		/* Refill the send queue only when it is half empty, to save doorbells. */
		if (!list_empty(&io->queued) && io->nr_posted <= RV_LANE_WRITES / 2)
			rv_io_push(lane);
	} else {
		io->counters.traffic.failed++;
		rv_io_break(lane);
	}
	spin_unlock_bh(&io->lock);

	write->done(write);
}

static void rv_io_write_done(struct ib_cq *cq, struct ib_wc *wc)
{
	rv_io_finish_write(cq->cq_context, container_of(wc->wr_cqe, struct rv_write, cqe),
			   wc->status);
}

/**
 * rv_write_init() - prepare a write, which can then be posted any number of times
 * @write: zeroed memory
 * @rank_id: its rank, for tracing
 * @done: see &struct rv_write
 */
void rv_write_init(struct rv_write *write, u32 rank_id, void (*done)(struct rv_write *write))
{
	write->rank_id = rank_id;
	write->done = done;
	write->cqe.done = rv_io_write_done;
	write->wr.wr.wr_cqe = &write->cqe;
	write->wr.wr.sg_list = &write->sge;
	write->wr.wr.opcode = IB_WR_RDMA_WRITE_WITH_IMM;
	write->wr.wr.send_flags = IB_SEND_SIGNALED;
}

/* Whether a break costs the lane's other users no more than a repair. */
static bool rv_io_heals_at_once(const struct rv_lane *lane)
{
	return lane->peer->job->spec.reconnect_timeout && rv_inbox_is_extended(&lane->inbox);
}

/* Returns whether the write is off the lane.  Otherwise the lane is going to complete it. */
static bool rv_io_recall(struct rv_lane *lane, struct rv_write *write, bool force)
{
	struct rv_io *io = &lane->io;
	struct rv_write *posted;

	lockdep_assert_held(&io->lock);

	if (write->lane != lane || !io->live)
		return false;
	list_for_each_entry(posted, &io->posted, node) {
		if (posted != write)
			continue;
		if (force || rv_io_heals_at_once(lane)) {
			rv_io_close_gate(io);
			rv_lane_kick(lane, RV_KICK_ABANDON);
		}
		return false;
	}

	write->status = IB_WC_WR_FLUSH_ERR;
	trace_rv_write_done(lane, write);
	rv_io_remove_write(lane, write);
	io->counters.traffic.failed++;
	return true;
}

/**
 * rv_write_cancel() - make a write complete soon, whatever the network does
 * @write: a write, in flight or not, that nobody will post again
 * @force: even if that may end the lane for good
 *
 * One that still waits for the hardware fails at once.  One that the hardware has
 * can only be flushed together with all others, so its lane has to be repaired.
 * Without @force it is left alone if that repair is not allowed, or might wait for
 * a stopped rank.
 */
void rv_write_cancel(struct rv_write *write, bool force)
{
	struct rv_lane *lane;
	bool recalled = false;

	/* If the write completes meanwhile, only RCU keeps the lane's memory. */
	rcu_read_lock();
	lane = READ_ONCE(write->lane);
	if (lane) {
		spin_lock_bh(&lane->io.lock);
		recalled = rv_io_recall(lane, write, force);
		spin_unlock_bh(&lane->io.lock);
	}
	rcu_read_unlock();

	if (recalled)
		write->done(write);
}

/* Fails the writes that are left, once no completion can come any more. */
void rv_io_flush_writes(struct rv_lane *lane)
{
	struct rv_io *io = &lane->io;
	struct rv_write *write, *next;

	spin_lock_bh(&io->lock);
	list_splice_tail_init(&io->queued, &io->posted);
	io->nr_posted = io->nr_writes;
	spin_unlock_bh(&io->lock);

	/* With the gate closed and the QP gone, nobody else changes the list. */
	list_for_each_entry_safe(write, next, &io->posted, node) {
		rv_io_finish_write(lane, write, IB_WC_WR_FLUSH_ERR);
		cond_resched();
	}
}

/* Receives have no buffer, and so are all alike. */
static void rv_io_post_receives(struct rv_lane *lane, unsigned int count)
{
	struct ib_recv_wr chain[RV_REPOST_BATCH];
	unsigned int i;

	lockdep_assert_held(&lane->io.lock);

	for (i = 0; i < RV_REPOST_BATCH; i++)
		chain[i] = (struct ib_recv_wr) {
			.next = i ? &chain[i - 1] : NULL,
			.wr_cqe = &lane->io.receive_cqe,
		};

	for (; count && lane->io.live; count -= i) {
		i = min_t(unsigned int, count, RV_REPOST_BATCH);
		if (rv_try(ib_post_recv(lane->io.qp, &chain[i - 1], NULL)))
			rv_io_break(lane);
	}
}

/* Sends the inbox's next notice, if there is one.  Its completion sends the one after it. */
static void rv_io_send_notice(struct rv_lane *lane)
{
	struct rv_io *io = &lane->io;
	struct ib_send_wr wr = {
		.wr_cqe = &io->notice_cqe,
		.opcode = IB_WR_SEND_WITH_IMM,
		.send_flags = IB_SEND_SIGNALED,
	};
	enum rv_wire_notice notice;
	u32 index;

	lockdep_assert_held(&io->lock);

	if (io->gate != RV_GATE_OPEN || io->signal_out ||
	    !rv_inbox_next_notice(lane, &notice, &index))
		return;

	trace_rv_notice(lane, true, notice, index);
	wr.ex.imm_data = cpu_to_be32(FIELD_PREP(RV_NOTICE_TYPE, notice) |
				     FIELD_PREP(RV_NOTICE_INDEX, index));
	if (rv_try(ib_post_send(io->qp, &wr, NULL)))
		rv_io_break(lane);
	else
		io->signal_out = true;
}

static void rv_io_end_signal(struct rv_lane *lane, enum ib_wc_status status)
{
	lane->io.signal_out = false;
	if (status == IB_WC_SUCCESS)
		rv_io_send_notice(lane);
	else
		rv_io_break(lane);
}

static void rv_io_notice_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_lane *lane = cq->cq_context;

	spin_lock_bh(&lane->io.lock);
	rv_io_end_signal(lane, wc->status);
	spin_unlock_bh(&lane->io.lock);
}

/* A pause outlasts a repair.  The other side repeats its notices on each new QP. */
static void rv_io_take_notice(struct rv_lane *lane, u32 immed)
{
	u32 notice = FIELD_GET(RV_NOTICE_TYPE, immed), index = FIELD_GET(RV_NOTICE_INDEX, immed);
	u32 nr_indexes = rv_job_nr_indexes(lane->peer->job);
	struct rv_io *io = &lane->io;

	trace_rv_notice(lane, false, notice, index);
	if (index >= nr_indexes || (notice != RV_NOTICE_PAUSE && notice != RV_NOTICE_RESUME))
		return;

	spin_lock_bh(&io->lock);
	__assign_bit(array_index_nospec(index, nr_indexes), io->paused, notice == RV_NOTICE_PAUSE);
	WRITE_ONCE(io->nr_paused, bitmap_weight(io->paused, nr_indexes));
	spin_unlock_bh(&io->lock);
}

/* Does what the inbox has kicked the lane for: replacing receives, and sending notices. */
void rv_io_serve_inbox(struct rv_lane *lane)
{
	unsigned int freed = rv_inbox_retry(lane);

	spin_lock_bh(&lane->io.lock);
	rv_io_post_receives(lane, freed);
	rv_io_send_notice(lane);
	spin_unlock_bh(&lane->io.lock);
}

static void rv_io_receive_failed(struct rv_lane *lane, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR && !READ_ONCE(lane->io.live))
		return;

	trace_rv_recv(lane, wc->status, 0, 0);
	spin_lock_bh(&lane->io.lock);
	lane->io.counters.failed_receives++;
	rv_io_break(lane);
	spin_unlock_bh(&lane->io.lock);
}

static void rv_io_receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_lane *lane = cq->cq_context;
	struct rv_io *io = &lane->io;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rv_io_receive_failed(lane, wc);
		return;
	}
	/*
	 * Traffic before the gate opens means that the client's RTU is late or
	 * lost.  Not every device reports that with IB_EVENT_COMM_EST.
	 */
	if (unlikely(READ_ONCE(io->gate) != RV_GATE_OPEN) && READ_ONCE(io->live))
		rv_lane_kick(lane, RV_KICK_TRAFFIC);

	if (likely(wc->opcode == IB_WC_RECV_RDMA_WITH_IMM)) {
		u32 immed = be32_to_cpu(wc->ex.imm_data);

		io->counters.traffic.received++;
		io->counters.traffic.received_bytes += wc->byte_len;
		trace_rv_recv(lane, IB_WC_SUCCESS, immed, wc->byte_len);
		if (!rv_inbox_take(lane, (struct rv_arrival) { immed, wc->byte_len }))
			return;
	} else if (wc->wc_flags & IB_WC_WITH_IMM && rv_inbox_is_extended(&lane->inbox)) {
		rv_io_take_notice(lane, be32_to_cpu(wc->ex.imm_data));
	} else {
		io->counters.heartbeats_received++;
		trace_rv_heartbeat(lane, false, IB_WC_SUCCESS);
	}

	if (++io->receives_owed < RV_REPOST_BATCH)
		return;
	spin_lock_bh(&io->lock);
	rv_io_post_receives(lane, io->receives_owed);
	spin_unlock_bh(&io->lock);
	io->receives_owed = 0;
}

/* Returns whether writes are in flight.  If so, the last one will kick the lane. */
bool rv_io_linger(struct rv_lane *lane)
{
	bool busy;

	spin_lock_bh(&lane->io.lock);
	busy = lane->io.nr_writes;
	lane->io.lingering = busy;
	spin_unlock_bh(&lane->io.lock);
	return busy;
}

static void rv_io_heartbeat_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_lane *lane = cq->cq_context;

	trace_rv_heartbeat(lane, true, wc->status);
	spin_lock_bh(&lane->io.lock);
	if (wc->status == IB_WC_SUCCESS)
		lane->io.counters.heartbeats_sent++;
	else
		lane->io.counters.heartbeats_failed++;
	rv_io_end_signal(lane, wc->status);
	spin_unlock_bh(&lane->io.lock);
}

/* Probes the connection, unless traffic since the last call has done that. */
void rv_io_heartbeat(struct rv_lane *lane)
{
	struct rv_io_counters *stats = &lane->io.counters;
	struct rv_io *io = &lane->io;
	struct ib_send_wr wr = {
		.wr_cqe = &io->heartbeat_cqe,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};
	u64 traffic;

	spin_lock_bh(&io->lock);
	/* Receives are counted without the lock; a stale sum costs one heartbeat. */
	traffic = stats->posted + data_race(stats->traffic.received + stats->heartbeats_received);
	if (io->live && !io->signal_out && traffic == io->traffic_seen) {
		if (rv_try(ib_post_send(io->qp, &wr, NULL))) {
			stats->heartbeats_refused++;
			rv_io_break(lane);
		} else {
			stats->heartbeats_posted++;
			io->signal_out = true;
		}
	}
	io->traffic_seen = traffic;
	spin_unlock_bh(&io->lock);
}

/* Fills the receive queue of a new QP.  Nothing of the old one is left. */
int rv_io_start(struct rv_lane *lane, struct ib_qp *qp)
{
	struct rv_io *io = &lane->io;
	bool live;

	spin_lock_bh(&io->lock);
	io->qp = qp;
	io->receives_owed = 0;
	io->signal_out = false;
	WRITE_ONCE(io->live, true);
	rv_io_post_receives(lane, RV_LANE_RECEIVES);
	live = io->live;
	spin_unlock_bh(&io->lock);
	return live ? 0 : -EIO;
}

/*
 * Lets writes in.  The gate and the count change together, so that the count on
 * a write's receipt is always that of the QP which carries it.
 */
void rv_io_open(struct rv_lane *lane)
{
	struct rv_io *io = &lane->io;

	spin_lock_bh(&io->lock);
	io->conn_count++;
	WRITE_ONCE(io->gate, io->live ? RV_GATE_OPEN : RV_GATE_REPAIR);
	/* The QP failed while the connection was being made. */
	if (!io->live)
		rv_lane_kick(lane, RV_KICK_COMPLETION);
	rv_io_send_notice(lane);
	spin_unlock_bh(&io->lock);
}

/* After this, nothing more is posted, so the QP can be drained. */
void rv_io_stop(struct rv_lane *lane, bool for_good)
{
	struct rv_io *io = &lane->io;

	spin_lock_bh(&io->lock);
	rv_io_close_gate(io);
	if (for_good)
		WRITE_ONCE(io->gate, RV_GATE_FAILED);
	spin_unlock_bh(&io->lock);
}

/* Returns the gate, with the count that goes with it. */
enum rv_gate rv_io_read_gate(struct rv_lane *lane, u32 *conn_count)
{
	enum rv_gate gate;

	spin_lock(&lane->io.lock);
	gate = lane->io.gate;
	*conn_count = lane->io.conn_count;
	spin_unlock(&lane->io.lock);
	return gate;
}

/* Copies the counters, and returns the number of writes in flight. */
u32 rv_io_read_counters(struct rv_lane *lane, struct rv_io_counters *counters)
{
	u32 nr_writes;

	spin_lock_bh(&lane->io.lock);
	/* Receives are counted without the lock, so writes and bytes may be one write apart. */
	data_race(memcpy(counters, &lane->io.counters, sizeof(*counters)));
	nr_writes = lane->io.nr_writes;
	spin_unlock_bh(&lane->io.lock);
	return nr_writes;
}

/* Even after an error, this is undone by rv_io_destroy(). */
int rv_io_init(struct rv_lane *lane, u32 max_writes)
{
	struct rv_io *io = &lane->io;

	spin_lock_init(&io->lock);
	io->max_writes = max_writes;
	INIT_LIST_HEAD(&io->queued);
	INIT_LIST_HEAD(&io->posted);
	io->heartbeat_cqe.done = rv_io_heartbeat_done;
	io->notice_cqe.done = rv_io_notice_done;
	io->receive_cqe.done = rv_io_receive_done;

	io->paused = bitmap_zalloc(rv_job_nr_indexes(lane->peer->job), GFP_KERNEL_ACCOUNT);
	return io->paused ? 0 : -ENOMEM;
}

void rv_io_destroy(struct rv_lane *lane)
{
	bitmap_free(lane->io.paused);
}
