// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The work requests of a lane, and the completions of those that it sends.
 *
 * Both queues complete on one CQ, whose handlers run one at a time.  Any
 * error, in posting or in a completion, closes the gate and kicks the lane, which then
 * replaces the QP.  Waiting for an asynchronous event instead would not do, as
 * many devices raise none for a QP that has run out of retries.
 */
#include <linux/bitmap.h>
#include <linux/nospec.h>

#include "base_fault.h"
#include "conn_flow_trace.h"
#include "conn_io_trace.h"
#include "conn_lane.h"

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

/* Hands queued writes to the hardware, with one doorbell, as far as both sides have room. */
static void rv_io_push(struct rv_lane *lane)
{
	struct ib_send_wr *first = NULL, **next = &first;
	struct rv_io *io = &lane->io;
	struct rv_write *write;

	lockdep_assert_held(&io->lock);

	if (unlikely(!io->live || rv_replay_is_running(&io->replay)))
		return;
	while (!list_empty(&io->queued) && io->nr_posted < io->depth.writes &&
	       !rv_credits_exhausted(&io->credits)) {
		rv_credits_spend(&io->credits);
		write = list_first_entry(&io->queued, struct rv_write, node);
		list_move_tail(&write->node, &io->posted);
		io->nr_posted++;
		*next = &write->wr.wr;
		next = &write->wr.wr.next;
	}
	*next = NULL;
	if (!first)
		return;

	rv_stopwatch_offer(&io->stopwatch, first->wr_cqe);
	/* Writes that the provider did not take stay listed, and fail after the drain. */
	if (unlikely(rv_try(ib_post_send(io->qp, first, NULL)))) {
		io->counters.refused++;
		rv_io_break(lane);
	}
}

/* What the receiver of a write learns of it. */
static struct rv_arrival rv_write_arrival(const struct rv_write *write)
{
	return (struct rv_arrival) { be32_to_cpu(write->wr.wr.ex.imm_data), write->sge.length };
}

static bool rv_io_is_paused_for(const struct rv_lane *lane, const struct rv_write *write)
{
	u32 index = rv_job_index(lane->peer->job, rv_write_arrival(write).immed);

	return test_bit(index, lane->io.paused);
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
	rv_stopwatch_stop(&io->stopwatch, &write->cqe, status == IB_WC_SUCCESS,
			  &io->counters.write_latency);
	if (likely(status == IB_WC_SUCCESS)) {
		io->counters.traffic.sent++;
		io->counters.traffic.sent_bytes += write->sge.length;
		if (rv_replay_has_log(&io->replay))
			rv_replay_record(&io->replay, rv_write_arrival(write));
		/* Refill the send queue only when it is half empty, to save doorbells. */
		if (!list_empty(&io->queued) && io->nr_posted <= io->depth.writes / 2)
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
	struct rv_write *write = container_of(wc->wr_cqe, struct rv_write, cqe);

	rv_io_finish_write(READ_ONCE(write->lane), write, wc->status);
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
	/* A heartbeat may have been refused, or lost with the CQ. */
	rv_stopwatch_stop(&io->stopwatch, &io->heartbeat_cqe, false,
			  &io->counters.heartbeat_latency);
	list_splice_tail_init(&io->queued, &io->posted);
	io->nr_posted = io->nr_writes;
	spin_unlock_bh(&io->lock);

	/* With the gate closed and the QP gone, nobody else changes the list. */
	list_for_each_entry_safe(write, next, &io->posted, node) {
		rv_io_finish_write(lane, write, IB_WC_WR_FLUSH_ERR);
		cond_resched();
	}
}

static void rv_io_post_receives(struct rv_lane *lane, unsigned int count)
{
	struct ib_recv_wr chain[RV_MAX_REPOST];
	unsigned int i;

	lockdep_assert_held(&lane->io.lock);

	for (i = 0; i < min_t(unsigned int, count, RV_MAX_REPOST); i++)
		chain[i] = (struct ib_recv_wr) {
			.next = i ? &chain[i - 1] : NULL,
			.wr_cqe = &lane->receiver.cqe,
		};

	for (; count && lane->io.live; count -= i) {
		i = min_t(unsigned int, count, RV_MAX_REPOST);
		if (rv_try(ib_post_recv(lane->io.qp, &chain[i - 1], NULL)))
			rv_io_break(lane);
	}
}

/*
 * Picks the next notice that can be sent, and pays for it.  A grant comes last: under
 * a stream one is always due, while the others run out, or use up the credits.
 */
static struct rv_notice rv_io_next_notice(struct rv_lane *lane, struct ib_cqe **cqe)
{
	struct rv_io *io = &lane->io;
	struct rv_notice notice = {};

	*cqe = &io->notice_cqe;
	if (!rv_credits_exhausted(&io->credits)) {
		notice = rv_inbox_next_notice(lane);
		if (!notice.type && rv_replay_is_running(&io->replay)) {
			notice = rv_replay_next_notice(&io->replay);
			*cqe = &io->replay_cqe;
		}
	}
	if (notice.type) {
		rv_credits_spend(&io->credits);
		return notice;
	}

	notice.value = rv_credits_take_grant(&io->credits, io->depth.receives);
	notice.type = notice.value ? RV_NOTICE_GRANT : RV_NOTICE_NONE;
	return notice;
}

/* Sends the next notice, if there is one.  Its completion sends the one after it. */
static void rv_io_send_notice(struct rv_lane *lane)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND_WITH_IMM, .send_flags = IB_SEND_SIGNALED };
	struct rv_io *io = &lane->io;
	struct rv_notice notice;

	lockdep_assert_held(&io->lock);

	if (io->gate != RV_GATE_OPEN || io->signal_out)
		return;
	notice = rv_io_next_notice(lane, &wr.wr_cqe);
	if (!notice.type)
		return;

	trace_rv_notice(lane, true, notice.type, notice.value);
	wr.ex.imm_data = rv_wire_write_notice(notice);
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
	struct rv_lane *lane = container_of(wc->wr_cqe, struct rv_lane, io.notice_cqe);

	spin_lock_bh(&lane->io.lock);
	rv_io_end_signal(lane, wc->status);
	spin_unlock_bh(&lane->io.lock);
}

static void rv_io_replay_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_lane *lane = container_of(wc->wr_cqe, struct rv_lane, io.replay_cqe);
	struct rv_io *io = &lane->io;

	spin_lock_bh(&io->lock);
	if (wc->status == IB_WC_SUCCESS)
		rv_replay_advance(&io->replay);
	rv_io_end_signal(lane, wc->status);
	rv_io_push(lane);
	if (io->lingering && !rv_replay_is_running(&io->replay))
		rv_lane_kick(lane, RV_KICK_RELEASE);
	spin_unlock_bh(&io->lock);
}

/* A pause outlasts a repair.  The other side repeats its notices on each new QP. */
void rv_io_set_paused(struct rv_lane *lane, u32 index, bool paused)
{
	u32 nr_indexes = rv_job_nr_indexes(lane->peer->job);
	struct rv_io *io = &lane->io;

	if (index >= nr_indexes)
		return;
	spin_lock_bh(&io->lock);
	__assign_bit(array_index_nospec(index, nr_indexes), io->paused, paused);
	WRITE_ONCE(io->nr_paused, bitmap_weight(io->paused, nr_indexes));
	spin_unlock_bh(&io->lock);
}

/* The grant's own receive is replaced first, since using its credits brings the next grant. */
void rv_io_take_grant(struct rv_lane *lane, u32 credits)
{
	spin_lock_bh(&lane->io.lock);
	rv_io_post_receives(lane, 1);
	rv_credits_earn(&lane->io.credits, credits);
	rv_io_send_notice(lane);
	rv_io_push(lane);
	spin_unlock_bh(&lane->io.lock);
}

/* Posts @count receives, which may be none, and sends any notice that is due. */
void rv_io_replace_receives(struct rv_lane *lane, unsigned int count)
{
	spin_lock_bh(&lane->io.lock);
	rv_io_post_receives(lane, count);
	rv_credits_replace(&lane->io.credits, count);
	rv_io_send_notice(lane);
	spin_unlock_bh(&lane->io.lock);
}

void rv_io_receive_failed(struct rv_lane *lane, enum ib_wc_status status)
{
	if (status == IB_WC_WR_FLUSH_ERR && !READ_ONCE(lane->io.live))
		return;

	trace_rv_recv(lane, status, 0, 0);
	spin_lock_bh(&lane->io.lock);
	lane->io.counters.failed_receives++;
	rv_io_break(lane);
	spin_unlock_bh(&lane->io.lock);
}

/* Returns whether writes are in flight or a replay runs.  If so, their end will kick the lane. */
bool rv_io_linger(struct rv_lane *lane)
{
	bool busy;

	spin_lock_bh(&lane->io.lock);
	busy = lane->io.nr_writes || rv_replay_is_running(&lane->io.replay);
	lane->io.lingering = busy;
	spin_unlock_bh(&lane->io.lock);
	return busy;
}

static void rv_io_heartbeat_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_lane *lane = container_of(wc->wr_cqe, struct rv_lane, io.heartbeat_cqe);

	trace_rv_heartbeat(lane, true, wc->status);
	spin_lock_bh(&lane->io.lock);
	rv_stopwatch_stop(&lane->io.stopwatch, wc->wr_cqe, wc->status == IB_WC_SUCCESS,
			  &lane->io.counters.heartbeat_latency);
	if (wc->status == IB_WC_SUCCESS)
		lane->io.counters.heartbeats_sent++;
	else
		lane->io.counters.heartbeats_failed++;
	rv_io_end_signal(lane, wc->status);
	spin_unlock_bh(&lane->io.lock);
}

static void rv_io_send_heartbeat(struct rv_lane *lane)
{
	struct rv_io *io = &lane->io;
	struct ib_rdma_wr heartbeat = {
		.wr.wr_cqe = &io->heartbeat_cqe,
		.wr.opcode = IB_WR_SEND,
		.wr.send_flags = IB_SEND_SIGNALED,
	};

	/* An empty write without immediate needs no receive, and its key is not checked. */
	if (rv_credits_exhausted(&io->credits))
		heartbeat.wr.opcode = IB_WR_RDMA_WRITE;
	else
		rv_credits_spend(&io->credits);

	rv_stopwatch_offer(&io->stopwatch, &io->heartbeat_cqe);
	if (rv_try(ib_post_send(io->qp, &heartbeat.wr, NULL))) {
		io->counters.heartbeats_refused++;
		rv_io_break(lane);
	} else {
		io->counters.heartbeats_posted++;
		io->signal_out = true;
	}
}

/*
 * Probes the connection, unless traffic since the last call has done that.
 *
 * Writes that wait for credits are not in the hardware, which so cannot notice that
 * the other side has gone.  Such a lane is probed even if its job wants no heartbeats.
 */
void rv_io_heartbeat(struct rv_lane *lane)
{
	struct rv_io_counters *stats = &lane->io.counters;
	struct rv_io *io = &lane->io;
	u64 traffic;

	spin_lock_bh(&io->lock);
	/* Receives are counted without the lock; a stale sum costs one heartbeat. */
	traffic = stats->posted + data_race(stats->traffic.received + stats->heartbeats_received);
	if (io->live && !io->signal_out &&
	    (rv_credits_exhausted(&io->credits) ||
	     (lane->peer->job->spec.hb_interval && traffic == io->traffic_seen)))
		rv_io_send_heartbeat(lane);
	io->traffic_seen = traffic;
	spin_unlock_bh(&io->lock);
}

/**
 * rv_io_settle() - prepare for a new connection, while the lane has no traffic
 * @lane: the lane
 * @remote: what the other side has said in the handshake
 *
 * Return: 0, -ENOMEM, or -ENODATA if that side has lost events that cannot be repeated.
 */
int rv_io_settle(struct rv_lane *lane, const struct rv_terms *remote)
{
	bool paced = (remote->flags | rv_lane_wants(lane)) & RV_WIRE_WANTS_CREDITS;
	struct rv_io *io = &lane->io;
	bool complete = true;

	if (remote->flags & RV_WIRE_WANTS_LOG &&
	    rv_try(rv_replay_keep_log(&io->replay, remote->receives)))
		return -ENOMEM;

	spin_lock_bh(&io->lock);
	rv_credits_start(&io->credits, remote->birth && paced, remote->receives);
	if (remote->birth)
		complete = rv_replay_start(&io->replay, rv_io_nr_sent(io), remote->received);
	spin_unlock_bh(&io->lock);
	return complete ? 0 : -ENODATA;
}

/* Lets work requests be posted to a new QP, and fills its receive queue. */
int rv_io_start(struct rv_lane *lane, struct ib_qp *qp)
{
	struct rv_io *io = &lane->io;
	bool live;

	spin_lock_bh(&io->lock);
	io->qp = qp;
	io->signal_out = false;
	WRITE_ONCE(io->live, true);
	rv_io_post_receives(lane, io->depth.receives);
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
	counters->waiting_ns = rv_stopwatch_read(&lane->io.stopwatch);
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
	io->depth = lane->peer->depth;
	INIT_LIST_HEAD(&io->queued);
	INIT_LIST_HEAD(&io->posted);
	io->heartbeat_cqe.done = rv_io_heartbeat_done;
	io->notice_cqe.done = rv_io_notice_done;
	io->replay_cqe.done = rv_io_replay_done;

	io->paused = bitmap_zalloc(rv_job_nr_indexes(lane->peer->job), GFP_KERNEL_ACCOUNT);
	return io->paused ? 0 : -ENOMEM;
}

void rv_io_destroy(struct rv_lane *lane)
{
	rv_replay_destroy(&lane->io.replay);
	bitmap_free(lane->io.paused);
}
