// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Handling the completions of a CQ, one at a time and with bottom halves off.
 *
 * Waking a thread costs several times as much as handling a completion, so a lone one
 * is handled in softirq.  A stream goes to a worker instead.  That takes many for one
 * interrupt, and its high priority lets it pre-empt ranks that spin, whereas a busy
 * softirq would end up waiting for its turn in ksoftirqd.  Each context of
 * ib_alloc_cq() does only one of the two.
 *
 * A software provider may do its own work in ordinary threads.  Pre-empting those would
 * gain nothing and cut their batches short, so then the worker is an ordinary one too.
 */
#include <linux/sched/clock.h>

#include "base_device.h"
#include "base_fault.h"
#include "base_module.h"
#include "conn_cq.h"

#define RV_CQ_BATCH		8
/* The most completions that are handled before bottom halves come on again. */
#define RV_CQ_BUDGET		64
/* About what it takes to wake a worker.  Interrupts that are closer are a stream. */
#define RV_CQ_STREAM_GAP_NS	(10 * NSEC_PER_USEC)

/* Returns how many completions there were. */
static unsigned int rv_cq_poll(struct rv_cq *cq)
{
	struct ib_wc wcs[RV_CQ_BATCH];
	unsigned int total = 0;
	int count, i;

	lockdep_assert_held(&cq->lock);

	do {
		count = ib_poll_cq(cq->ibcq, RV_CQ_BATCH, wcs);
		for (i = 0; i < count; i++, total++)
			if (likely(wcs[i].wr_cqe))
				wcs[i].wr_cqe->done(cq->ibcq, &wcs[i]);
	} while (count == RV_CQ_BATCH && total < RV_CQ_BUDGET);
	return total;
}

/* A work item must keep to one queue, or cancelling it could miss an instance that runs. */
static void rv_cq_wake_worker(struct rv_cq *cq)
{
	if (READ_ONCE(cq->from_thread))
		queue_work(rv_cq_wq, &cq->in_turn);
	else
		queue_work(system_highpri_wq, &cq->in_bulk);
}

/* Handles completions, and sees to it that those which remain or follow are handled too. */
static unsigned int rv_cq_serve(struct rv_cq *cq, bool hurried)
{
	const enum ib_cq_notify_flags arm = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	unsigned int count = 0;

	spin_lock_bh(&cq->lock);
	if (!cq->stopped) {
		count = rv_cq_poll(cq);
		WRITE_ONCE(cq->streaming, hurried || count > 1);
		if (count >= RV_CQ_BUDGET || ib_req_notify_cq(cq->ibcq, arm) > 0)
			rv_cq_wake_worker(cq);
	}
	spin_unlock_bh(&cq->lock);
	return count;
}

static void rv_cq_serve_at_once(struct work_struct *work)
{
	struct rv_cq *cq = container_of(work, struct rv_cq, at_once);
	u64 now = local_clock(), gap = now - cq->last_ns;

	cq->last_ns = now;
	rv_cq_serve(cq, gap < RV_CQ_STREAM_GAP_NS);
}

static void rv_cq_serve_in_bulk(struct work_struct *work)
{
	rv_cq_serve(container_of(work, struct rv_cq, in_bulk), false);
}

static void rv_cq_serve_in_turn(struct work_struct *work)
{
	rv_cq_serve(container_of(work, struct rv_cq, in_turn), false);
}

static void rv_cq_raise_softirq(struct irq_work *interrupt)
{
	struct rv_cq *cq = container_of(interrupt, struct rv_cq, interrupt);

	queue_work(system_bh_highpri_wq, &cq->at_once);
}

/*
 * Providers call this with their locks held, so it cannot poll.  Software providers call
 * it from a thread, where raising a softirq would only wake ksoftirqd.
 */
static void rv_cq_notify(struct ib_cq *ibcq, void *context)
{
	struct rv_cq *cq = context;

	WRITE_ONCE(cq->from_thread, in_task() && current->prio >= DEFAULT_PRIO);
	if (READ_ONCE(cq->streaming))
		rv_cq_wake_worker(cq);
	else if (in_task())
		irq_work_queue(&cq->interrupt);
	else
		rv_cq_raise_softirq(&cq->interrupt);
}

/* Handles the completions that @cq has now, whether or not their interrupt has come. */
void rv_cq_poll_now(struct rv_cq *cq)
{
	int left = cq->ibcq->cqe;

	while (rv_cq_serve(cq, false) >= RV_CQ_BUDGET && (left -= RV_CQ_BUDGET) > 0)
		cond_resched();
}

/* Marks the CQ as broken, and tells its users.  They cannot go on. */
void rv_cq_give_up(struct rv_cq *cq)
{
	struct rv_cq_user *user;
	unsigned long flags;

	spin_lock_irqsave(&cq->users_lock, flags);
	WRITE_ONCE(cq->broken, true);
	list_for_each_entry(user, &cq->users, node)
		user->broken(user);
	spin_unlock_irqrestore(&cq->users_lock, flags);
}

static void rv_cq_event(struct ib_event *event, void *context)
{
	rv_cq_give_up(context);
}

/* @cq is zeroed memory. */
void rv_cq_init(struct rv_cq *cq)
{
	refcount_set(&cq->refs, 1);
	spin_lock_init(&cq->users_lock);
	INIT_LIST_HEAD(&cq->users);
	spin_lock_init(&cq->lock);
	INIT_WORK(&cq->at_once, rv_cq_serve_at_once);
	INIT_WORK(&cq->in_bulk, rv_cq_serve_in_bulk);
	INIT_WORK(&cq->in_turn, rv_cq_serve_in_turn);
	init_irq_work(&cq->interrupt, rv_cq_raise_softirq);
}

/* Success is undone by rv_cq_put().  CQs take the device's interrupt vectors in turn. */
int rv_cq_create(struct rv_cq *cq, struct ib_device *ibdev, unsigned int depth)
{
	static atomic_t turn;
	unsigned int vectors = clamp_t(int, ibdev->num_comp_vectors, 1, num_online_cpus());
	struct ib_cq_init_attr attr = {
		.cqe = depth,
		.comp_vector = atomic_inc_return(&turn) % vectors,
	};
	struct ib_cq *ibcq;

	rv_cq_init(cq);
	ibcq = rv_try_ptr(ib_create_cq(ibdev, rv_cq_notify, rv_cq_event, cq, &attr));
	if (IS_ERR(ibcq))
		return PTR_ERR(ibcq);
	cq->ibcq = ibcq;
	cq->id = ibcq->res.id;
	ib_req_notify_cq(ibcq, IB_CQ_NEXT_COMP);
	return 0;
}

/* Afterwards no handler runs. */
void rv_cq_stop(struct rv_cq *cq)
{
	spin_lock_bh(&cq->lock);
	cq->stopped = true;
	spin_unlock_bh(&cq->lock);
}

void rv_cq_put(struct rv_cq *cq)
{
	if (!refcount_dec_and_test(&cq->refs))
		return;
	rv_cq_stop(cq);

	/* An interrupt can come until this returns, and each step below can queue the next. */
	rv_device_destroy_cq(cq->ibcq);
	irq_work_sync(&cq->interrupt);
	cancel_work_sync(&cq->at_once);
	cancel_work_sync(&cq->in_bulk);
	cancel_work_sync(&cq->in_turn);
}

/* The caller has a reference.  It learns from rv_cq_is_broken() of an earlier break. */
void rv_cq_join(struct rv_cq *cq, struct rv_cq_user *user)
{
	refcount_inc(&cq->refs);
	spin_lock_irq(&cq->users_lock);
	list_add_tail(&user->node, &cq->users);
	spin_unlock_irq(&cq->users_lock);
}

/* For a user that has no QP left, and that may have left already. */
void rv_cq_leave(struct rv_cq *cq, struct rv_cq_user *user)
{
	bool joined;

	spin_lock_irq(&cq->users_lock);
	joined = !list_empty(&user->node);
	list_del_init(&user->node);
	spin_unlock_irq(&cq->users_lock);
	if (joined)
		rv_cq_put(cq);
}
