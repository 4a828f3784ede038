// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* QPs and CQs: their depths, their retries, their events, and what errors do to completions. */
#include <linux/moduleparam.h>

#include "adapter.h"
#include "rxe_queue.h"

/* rxe retries for ever when a count is 7, so this is as near to seven as it gets. */
#define MAX_FINITE_RETRIES	6

static bool silent_receives;
module_param(silent_receives, bool, 0644);
MODULE_PARM_DESC(silent_receives, "Successful receives raise no interrupt, as if the CPU were busy");

static bool endless_rnr;
module_param(endless_rnr, bool, 0644);
MODULE_PARM_DESC(endless_rnr, "New connections retry RNR for ever, whatever the personality");

static bool undying_qps;
module_param(undying_qps, bool, 0644);
MODULE_PARM_DESC(undying_qps, "QPs cannot be destroyed, as when bnxt_re's firmware has stalled");

struct adapter_cq {
	struct rxe_cq rxe;
	struct adapter_interrupt interrupt;
};

/**
 * struct adapter_qp - a QP, with what the personality adds to it
 * @rxe: rxe's part
 * @cap: the depths that the client was told of; rxe's rings may be larger
 * @event_work: delivers @event
 * @event: the asynchronous error
 * @stopped: it is in error, or on its way there, so no further event is due
 * @dropping: each success that is polled from now on counts as flushed
 * @quiet: its completions raise no interrupt
 * @abandoned: its flushes are never seen
 *
 * The flags have no lock.  Each is set before the completions that it governs exist.
 */
struct adapter_qp {
	struct rxe_qp rxe;
	struct ib_qp_cap cap;
	struct work_struct event_work;
	enum ib_event_type event;
	bool stopped;
	bool dropping;
	bool quiet;
	bool abandoned;
};

static struct adapter_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct adapter_cq, rxe.ibcq);
}

static struct adapter_qp *to_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct adapter_qp, rxe.ibqp);
}

static bool has_traits(const struct adapter_qp *qp)
{
	return !qp->rxe.is_user && qp->rxe.ibqp.qp_type == IB_QPT_RC;
}

static int adapter_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			     struct uverbs_attr_bundle *attrs)
{
	INIT_LIST_HEAD(&to_cq(ibcq)->interrupt.node);
	to_cq(ibcq)->interrupt.cq = ibcq;
	return errors_of(ibcq->device)->create ?: adapter_rxe_ops->create_cq(ibcq, attr, attrs);
}

/* ib_free_cq() cancels the CQ's work after this, and a late interrupt would queue it again. */
static int adapter_pre_destroy_cq(struct ib_cq *ibcq)
{
	adapter_interrupt_cancel(&to_cq(ibcq)->interrupt);
	return 0;
}

static int adapter_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	int ret = adapter_rxe_ops->destroy_cq(ibcq, udata);

	if (!ret)
		adapter_interrupt_cancel(&to_cq(ibcq)->interrupt);
	return ret;
}

/* The CQ is armed, and the caller holds its lock. */
static void cq_interrupt(struct rxe_cq *rxe)
{
	rxe->notify = 0;
	adapter_interrupt_raise(&to_cq(&rxe->ibcq)->interrupt);
}

void adapter_cq_signal(struct rxe_cq *rxe, const struct rxe_cqe *cqe)
{
	const struct ib_wc *wc = &cqe->ibwc;

	if (rxe->is_user || !has_traits(to_qp(wc->qp))) {
		cq_interrupt(rxe);
		return;
	}
	if (READ_ONCE(silent_receives) && wc->status == IB_WC_SUCCESS && wc->opcode & IB_WC_RECV)
		return;
	if (!READ_ONCE(to_qp(wc->qp)->quiet))
		cq_interrupt(rxe);
}

static void cq_signal_backlog(struct rxe_cq *rxe)
{
	guard(spinlock_irqsave)(&rxe->cq_lock);

	if (rxe->notify && !queue_empty(rxe->queue, QUEUE_TYPE_TO_ULP))
		cq_interrupt(rxe);
}

/* Providers take a destroyed QP's completions out of the CQ.  Polling skips those without a QP. */
static void cq_forget(struct ib_cq *ibcq, const struct ib_qp *ibqp)
{
	struct rxe_queue *queue = to_rcq(ibcq)->queue;

	guard(spinlock_irqsave)(&to_rcq(ibcq)->cq_lock);
	for (u32 i = queue_get_consumer(queue, QUEUE_TYPE_TO_CLIENT);
	     i != queue_get_producer(queue, QUEUE_TYPE_TO_CLIENT); i = queue_next_index(queue, i)) {
		struct rxe_cqe *cqe = queue_addr_from_index(queue, i);

		if (cqe->ibwc.qp == ibqp)
			cqe->ibwc.qp = NULL;
	}
}

/* Rewrites a completion as the provider would report it, and returns whether it would. */
static bool report(struct ib_wc *wc)
{
	const struct adapter_personality *p = personality_of(wc->qp->device);
	struct adapter_qp *qp = to_qp(wc->qp);
	bool failed = wc->status != IB_WC_SUCCESS;

	if (!has_traits(qp))
		return true;
	if (failed ? p->responder_events && qp->rxe.resp.status : READ_ONCE(qp->dropping))
		*wc = (struct ib_wc) {
			.wr_id = wc->wr_id,
			.status = IB_WC_WR_FLUSH_ERR,
			.qp = wc->qp,
		};
	if (failed && p->drops_unpolled)
		WRITE_ONCE(qp->dropping, true);
	return !failed || !READ_ONCE(qp->abandoned);
}

static int adapter_poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wc)
{
	struct rxe_cq *cq = to_rcq(ibcq);
	struct rxe_cqe *cqe;
	int count = 0;

	guard(spinlock_irqsave)(&cq->cq_lock);
	while (count < room && (cqe = queue_head(cq->queue, QUEUE_TYPE_TO_ULP))) {
		wc[count] = cqe->ibwc;
		queue_advance_consumer(cq->queue, QUEUE_TYPE_TO_ULP);
		if (wc[count].qp && report(&wc[count]))
			count++;
	}
	return count;
}

static void deliver_event(struct work_struct *work)
{
	struct adapter_qp *qp = container_of(work, struct adapter_qp, event_work);
	struct ib_qp *ibqp = &qp->rxe.ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = qp->event };

	/* Some providers call from a tasklet, so no handler may sleep. */
	local_bh_disable();
	if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
	local_bh_enable();
}

static void raise_event(struct adapter_qp *qp, enum ib_event_type event)
{
	qp->event = event;
	schedule_work(&qp->event_work);
}

static void stop(struct adapter_qp *qp)
{
	WRITE_ONCE(qp->stopped, true);
	if (has_traits(qp) && personality_of(qp->rxe.ibqp.device)->drops_unpolled) {
		WRITE_ONCE(qp->quiet, true);
		WRITE_ONCE(qp->dropping, true);
	}
}

/* rxe is about to move the QP to error, for whatever reason. */
void adapter_qp_failed(struct rxe_qp *rxe)
{
	const struct adapter_personality *p = personality_of(rxe->ibqp.device);
	struct adapter_qp *qp = to_qp(&rxe->ibqp);
	enum ib_wc_status cause = rxe->resp.status;

	if (!has_traits(qp) || READ_ONCE(qp->stopped))
		return;
	stop(qp);
	if (cause == IB_WC_SUCCESS ? !p->requester_events : !p->responder_events)
		return;
	raise_event(qp, cause == IB_WC_REM_ACCESS_ERR ? IB_EVENT_QP_ACCESS_ERR :
			cause == IB_WC_REM_INV_REQ_ERR ? IB_EVENT_QP_REQ_ERR : IB_EVENT_QP_FATAL);
}

/* The device has had a fatal error, so the QP moves no more data. */
void adapter_qp_reset_device(struct rxe_qp *rxe)
{
	const struct adapter_reset *reset = personality_of(rxe->ibqp.device)->reset;
	struct adapter_qp *qp = to_qp(&rxe->ibqp);
	bool was_working = !READ_ONCE(qp->stopped);

	if (has_traits(qp)) {
		WRITE_ONCE(qp->abandoned, !reset->flushes);
		WRITE_ONCE(qp->dropping, reset->flushes);
		stop(qp);
		if (was_working && reset->event == IB_EVENT_QP_FATAL)
			raise_event(qp, IB_EVENT_QP_FATAL);
	}
	rxe_qp_error(rxe);
}

static int adapter_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			     struct ib_udata *udata)
{
	const struct adapter_personality *p = personality_of(ibqp->device);
	struct ib_qp_cap *cap = &init->cap;
	struct adapter_qp *qp = to_qp(ibqp);
	int ret;

	if (cap->max_send_wr > p->max_qp_wr || cap->max_recv_wr > p->max_qp_wr)
		return -EINVAL;
	if (p->round_queues && !udata) {
		p->round_queues(cap);
		cap->max_send_wr = min(cap->max_send_wr, p->max_qp_wr);
		cap->max_recv_wr = min(cap->max_recv_wr, p->max_qp_wr);
	}
	qp->cap = *cap;
	INIT_WORK(&qp->event_work, deliver_event);

	ret = errors_of(ibqp->device)->create ?: adapter_rxe_ops->create_qp(ibqp, init, udata);
	if (!ret && has_traits(qp)) {
		cap->max_send_wr = qp->cap.max_send_wr;
		cap->max_recv_wr = qp->cap.max_recv_wr;
	}
	return ret;
}

static unsigned int unmapped_levels;
module_param(unmapped_levels, uint, 0644);
MODULE_PARM_DESC(unmapped_levels, "A mask of the service levels that QPs are refused, as by hfi1");

static int adapter_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *wanted, int mask,
			     struct ib_udata *udata)
{
	const struct adapter_personality *p = personality_of(ibqp->device);
	bool to_error = mask & IB_QP_STATE && wanted->qp_state == IB_QPS_ERR;
	bool to_reset = mask & IB_QP_STATE && wanted->qp_state == IB_QPS_RESET;
	int ret = errors_of(ibqp->device)->modify;
	struct adapter_qp *qp = to_qp(ibqp);
	struct ib_qp_attr attr = *wanted;

	if (!has_traits(qp))
		return adapter_rxe_ops->modify_qp(ibqp, wanted, mask, udata);
	if (ret)
		return (to_error || to_reset) && p->reset->can_stop_qps ? 0 : ret;
	if (mask & IB_QP_AV && READ_ONCE(unmapped_levels) & BIT(rdma_ah_get_sl(&attr.ah_attr)))
		return -EINVAL;

	attr.retry_cnt = umin(attr.retry_cnt, MAX_FINITE_RETRIES);
	if (p->finite_rnr && !READ_ONCE(endless_rnr))
		attr.rnr_retry = umin(attr.rnr_retry, MAX_FINITE_RETRIES);
	if (p->rnr_timer)
		attr.min_rnr_timer = p->rnr_timer;
	if (to_error)
		stop(qp);

	ret = adapter_rxe_ops->modify_qp(ibqp, &attr, mask, udata);
	if (!ret && to_reset) {
		cq_forget(ibqp->send_cq, ibqp);
		cq_forget(ibqp->recv_cq, ibqp);
		WRITE_ONCE(qp->stopped, false);
		WRITE_ONCE(qp->dropping, false);
		WRITE_ONCE(qp->quiet, false);
	}
	return ret;
}

static int adapter_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct adapter_qp *qp = to_qp(ibqp);
	int ret;

	if (has_traits(qp) && READ_ONCE(undying_qps))
		return -ETIMEDOUT;
	ret = adapter_rxe_ops->destroy_qp(ibqp, udata);
	if (ret || qp->rxe.is_user)
		return ret;
	cancel_work_sync(&qp->event_work);
	cq_forget(ibqp->send_cq, ibqp);
	cq_forget(ibqp->recv_cq, ibqp);
	return 0;
}

/* Returns whether the QP takes @count more requests in @queue. */
static int admit(struct adapter_qp *qp, struct rxe_queue *queue, u32 depth, u32 count)
{
	if (!has_traits(qp))
		return 0;
	if (READ_ONCE(qp->quiet)) {
		WRITE_ONCE(qp->quiet, false);
		cq_signal_backlog(qp->rxe.scq);
		cq_signal_backlog(qp->rxe.rcq);
	}
	if (queue && queue_count(queue, QUEUE_TYPE_FROM_ULP) + count > depth)
		return -ENOMEM;
	return errors_of(qp->rxe.ibqp.device)->post;
}

static int adapter_post_send(struct ib_qp *ibqp, const struct ib_send_wr *first,
			     const struct ib_send_wr **bad)
{
	struct adapter_qp *qp = to_qp(ibqp);
	u32 count = 0;

	for (const struct ib_send_wr *wr = first; wr; wr = wr->next)
		count++;
	*bad = first;
	return admit(qp, qp->rxe.sq.queue, qp->cap.max_send_wr, count) ?:
	       adapter_rxe_ops->post_send(ibqp, first, bad);
}

static int adapter_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *first,
			     const struct ib_recv_wr **bad)
{
	struct adapter_qp *qp = to_qp(ibqp);
	u32 count = 0;

	for (const struct ib_recv_wr *wr = first; wr; wr = wr->next)
		count++;
	*bad = first;
	return admit(qp, qp->rxe.rq.queue, qp->cap.max_recv_wr, count) ?:
	       adapter_rxe_ops->post_recv(ibqp, first, bad);
}

const struct ib_device_ops adapter_queue_ops = {
	.create_cq = adapter_create_cq,
	.create_qp = adapter_create_qp,
	.destroy_cq = adapter_destroy_cq,
	.destroy_qp = adapter_destroy_qp,
	.modify_qp = adapter_modify_qp,
	.poll_cq = adapter_poll_cq,
	.post_recv = adapter_post_recv,
	.post_send = adapter_post_send,
	.pre_destroy_cq = adapter_pre_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, adapter_cq, rxe.ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, adapter_qp, rxe.ibqp),
};
