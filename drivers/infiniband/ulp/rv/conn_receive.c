// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Telling apart what arrives on a lane: writes, notices and heartbeats. */
#include "conn_flow_trace.h"
#include "conn_io_trace.h"
#include "conn_lane.h"

/* This and the next return whether their receive is to be replaced with the next batch. */
static __always_inline bool rv_receiver_take_write(struct rv_lane *lane, struct rv_arrival arrival)
{
	lane->io.counters.traffic.received++;
	lane->io.counters.traffic.received_bytes += arrival.length;
	trace_rv_recv(lane, IB_WC_SUCCESS, arrival.immed, arrival.length);
	return rv_inbox_take(lane, arrival);
}

static noinline bool rv_receiver_take_notice(struct rv_lane *lane, struct rv_notice notice)
{
	struct rv_arrival arrival;

	trace_rv_notice(lane, false, notice.type, notice.value);
	switch (notice.type) {
	case RV_NOTICE_PAUSE:
	case RV_NOTICE_RESUME:
		rv_io_set_paused(lane, notice.value, notice.type == RV_NOTICE_PAUSE);
		return true;
	case RV_NOTICE_GRANT:
		rv_io_take_grant(lane, notice.value);
		return false;
	case RV_NOTICE_EVENT_PART:
	case RV_NOTICE_EVENT:
		return !rv_replay_assemble(&lane->receiver.replayed, notice, &arrival) ||
		       rv_receiver_take_write(lane, arrival);
	default:
		return true;
	}
}

static void rv_receiver_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_lane *lane = container_of(wc->wr_cqe, struct rv_lane, receiver.cqe);
	struct rv_receiver *receiver = &lane->receiver;
	struct rv_io *io = &lane->io;
	bool used = true;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rv_io_receive_failed(lane, wc->status);
		return;
	}
	/*
	 * Traffic before the gate opens means that the client's RTU is late or
	 * lost.  Not every device reports that with IB_EVENT_COMM_EST.
	 */
	if (unlikely(rv_io_gate(io) != RV_GATE_OPEN) && READ_ONCE(io->live))
		rv_lane_kick(lane, RV_KICK_TRAFFIC);

	if (likely(wc->opcode == IB_WC_RECV_RDMA_WITH_IMM)) {
		struct rv_arrival arrival = { be32_to_cpu(wc->ex.imm_data), wc->byte_len };

		used = rv_receiver_take_write(lane, arrival);
	} else if (wc->wc_flags & IB_WC_WITH_IMM && rv_inbox_is_extended(&lane->inbox)) {
		used = rv_receiver_take_notice(lane, rv_wire_read_notice(wc->ex.imm_data));
	} else {
		io->counters.heartbeats_received++;
		trace_rv_heartbeat(lane, false, IB_WC_SUCCESS);
	}

	if (!used || ++receiver->owed < io->depth.repost)
		return;
	rv_io_replace_receives(lane, receiver->owed);
	receiver->owed = 0;
}

/* Fills the receive queue of a new QP.  Nothing of the old one is left. */
int rv_receiver_start(struct rv_lane *lane, struct ib_qp *qp)
{
	lane->receiver = (struct rv_receiver) { .cqe.done = rv_receiver_done };
	return rv_io_start(lane, qp);
}
