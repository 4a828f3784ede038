// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Creating a lane's QPs, bringing a QP to RTS, and draining it. */
#include <linux/cred.h>

#include "base_fault.h"
#include "conn_lane.h"

/* An adapter that has died can accept requests and never complete them. */
#define RV_DRAIN_TIMEOUT (30 * HZ)

static void rv_qp_drain_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rv_drain *drain = container_of(wc->wr_cqe, struct rv_drain, cqe);

	if (atomic_dec_and_test(&drain->left))
		complete(&drain->done);
}

/* @qp is zeroed memory.  @broken has to call rv_qp_end_drains(). */
void rv_qp_init(struct rv_qp *qp, struct rv_cq *cq, void (*broken)(struct rv_cq_user *user))
{
	qp->drain.cqe.done = rv_qp_drain_done;
	init_completion(&qp->drain.done);
	qp->cq = cq;
	qp->cq_user.broken = broken;
	rv_cq_join(cq, &qp->cq_user);
}

/* Ends the present drain, and every later one. */
void rv_qp_end_drains(struct rv_cq_user *user)
{
	complete_all(&container_of(user, struct rv_qp, cq_user)->drain.done);
}

/* Completions may be missing from now on, so the lane cannot be repaired. */
static void rv_qp_cq_broken(struct rv_cq_user *user)
{
	rv_qp_end_drains(user);
	rv_lane_kick(container_of(user, struct rv_lane, qp.cq_user), RV_KICK_CQ_EVENT);
}

/* This is undone by the rv_qp_destroy() that is for good. */
void rv_qp_join_cq(struct rv_lane *lane, struct rv_cq *cq)
{
	rv_qp_init(&lane->qp, cq, rv_qp_cq_broken);
}

static void rv_qp_event(struct ib_event *event, void *context)
{
	switch (event->event) {
	case IB_EVENT_COMM_EST:
		rv_lane_kick(context, RV_KICK_TRAFFIC);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		rv_lane_kick(context, RV_KICK_QP_EVENT);
		break;
	default:
		break;
	}
}

/*
 * Makes a QP, unless the lane has an unused one.  Each attempt needs a new QP,
 * because the remote CM rejects a REQ with a QP number that it knows as stale.
 */
int rv_qp_create(struct rv_lane *lane)
{
	struct ib_qp_init_attr init = {
		.event_handler = rv_qp_event,
		.qp_context = lane,
		.send_cq = lane->qp.cq->ibcq,
		.recv_cq = lane->qp.cq->ibcq,
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = rv_send_depth(lane->peer->depth),
		.cap.max_recv_wr = rv_recv_depth(lane->peer->depth),
		.cap.max_send_sge = 1,
		/* Receives have no buffer, but not every provider accepts zero. */
		.cap.max_recv_sge = 1,
	};
	const struct rv_job *job = lane->peer->job;
	const struct cred *cred;
	struct ib_qp *qp;

	if (lane->qp.ibqp)
		return 0;
	if (rv_qp_cq_is_broken(&lane->qp))
		return -EIO;
	/* A QP's security label decides which partitions it may use. */
	cred = override_creds(job->cred);
	qp = rv_try_ptr(ib_create_qp(job->pd, &init));
	revert_creds(cred);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	lane->qp.ibqp = qp;
	WRITE_ONCE(lane->qp.qpn, qp->qp_num);
	return 0;
}

static int rv_qp_move(struct rv_lane *lane, struct ib_cm_id *cm_id, enum ib_qp_state state,
		      const u32 *rq_psn)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, ret;

	ret = rv_try(ib_cm_init_qp_attr(cm_id, &attr, &mask));
	if (ret)
		return ret;

	/*
	 * These override whatever the other side has asked for.  All are set for
	 * each state, and the mask from the CM picks those that apply.
	 */
	attr.qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	attr.max_rd_atomic = 0;
	attr.max_dest_rd_atomic = 0;
	attr.retry_cnt = min_t(u8, attr.retry_cnt, RV_MAX_RETRY_COUNT);
	/*
	 * Without credits RNR is the flow control, so it is brief and is retried without
	 * limit.  It is longer for a peer without the extension, as that meets it for as
	 * long as a rank is stopped, and its adapter may count the retries.
	 */
	attr.min_rnr_timer = lane->cm.remote.birth ? IB_RNR_TIMER_000_16 : IB_RNR_TIMER_001_28;
	attr.rnr_retry = RV_RNR_RETRY_FOR_EVER;
	if (rq_psn)
		attr.rq_psn = *rq_psn;
	return rv_try(ib_modify_qp(lane->qp.ibqp, &attr, mask));
}

/*
 * Brings the QP to RTS, with its receives posted.  A server does that before it
 * sends its REP, so the CM does not know yet which PSN the REP will announce,
 * and the server passes it in @rq_psn.
 */
int rv_qp_connect(struct rv_lane *lane, struct ib_cm_id *cm_id, const u32 *rq_psn)
{
	int ret;

	lockdep_assert_held(&lane->mutex);

	ret = rv_qp_move(lane, cm_id, IB_QPS_INIT, NULL);
	if (ret)
		return ret;
	lane->qp.used = true;
	return rv_receiver_start(lane, lane->qp.ibqp) ?:
	       rv_qp_move(lane, cm_id, IB_QPS_RTR, rq_psn) ?:
	       rv_qp_move(lane, cm_id, IB_QPS_RTS, NULL);
}

struct rv_old_qp rv_qp_take(struct rv_lane *lane)
{
	struct rv_old_qp old = { .ibqp = lane->qp.ibqp, .used = lane->qp.used };

	lane->qp.ibqp = NULL;
	lane->qp.used = false;
	return old;
}

/*
 * Returns whether all completions of @ibqp, which is in error, have been handled.
 * If not, some may come for as long as the CQ exists.
 *
 * ib_drain_qp() works in the same way.  But it would wait for ever if the CQ broke
 * meanwhile, and does not tell when it has drained nothing.
 */
bool rv_qp_await_flush(struct rv_qp *qp, struct ib_qp *ibqp, unsigned long timeout)
{
	struct ib_rdma_wr send = { .wr.wr_cqe = &qp->drain.cqe, .wr.opcode = IB_WR_RDMA_WRITE };
	struct ib_recv_wr receive = { .wr_cqe = &qp->drain.cqe };

	send.wr.send_flags = IB_SEND_SIGNALED;
	atomic_set(&qp->drain.left, 2);
	if (ib_post_send(ibqp, &send.wr, NULL) || ib_post_recv(ibqp, &receive, NULL))
		return false;
	/* bnxt_re flushes in software, and signals that only if the CQ happens to be armed. */
	rv_cq_poll_now(qp->cq);
	return wait_for_completion_timeout(&qp->drain.done, timeout) && !rv_qp_cq_is_broken(qp);
}

/* Afterwards, either every completion of the old QP has been handled or the CQ is broken. */
void rv_qp_drain(struct rv_lane *lane, struct rv_old_qp old)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!old.used || rv_qp_cq_is_broken(&lane->qp))
		return;
	/* Some adapters drop what is left unpolled, and a peer that has closed repeats nothing. */
	if (rv_lane_may_lose_events(lane))
		rv_cq_poll_now(lane->qp.cq);
	/* An adapter that is being reset refuses this. */
	if (ib_modify_qp(old.ibqp, &attr, IB_QP_STATE) ||
	    !rv_qp_await_flush(&lane->qp, old.ibqp, RV_DRAIN_TIMEOUT))
		rv_cq_give_up(lane->qp.cq);
}

/*
 * Afterwards none of the old QP's completions is handled: either it was drained, or the
 * CQ is broken and nobody polls that again.  With @for_good the lane makes no further QP.
 */
void rv_qp_destroy(struct rv_qp *qp, struct rv_old_qp old, bool for_good)
{
	/* This comes first, as irdma's completions can point to their QP. */
	if (rv_qp_cq_is_broken(qp))
		rv_cq_stop(qp->cq);
	if (old.ibqp)
		rv_device_destroy_qp(old.ibqp);
	if (for_good)
		rv_cq_leave(qp->cq, &qp->cq_user);
}
