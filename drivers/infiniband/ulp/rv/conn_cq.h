/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A CQ that lanes can share, and the choice of the context that handles its completions. */
#ifndef _RV_CONN_CQ_H
#define _RV_CONN_CQ_H

#include <linux/irq_work.h>

#include "rv.h"

/**
 * struct rv_cq_user - somebody whose QPs complete on a CQ
 * @node: in the CQ's list; empty before it joins and after it leaves
 * @broken: tells that the CQ has broken, in any context, and perhaps more than once
 */
struct rv_cq_user {
	struct list_head node;
	void (*broken)(struct rv_cq_user *user);
};

/**
 * struct rv_cq - a CQ; it is the context of its &struct ib_cq
 * @ibcq: the provider's CQ
 * @id: its ID in the RDMA core, which outlasts it
 * @refs: keep @ibcq; one for its creator, and one for each user
 * @users_lock: protects the next two, and is taken in interrupts
 * @users: see &struct rv_cq_user
 * @broken: completions may be missing, or come for a QP that is gone; never cleared
 * @lock: held while completions are handled; protects the next two
 * @stopped: @ibcq must not be polled any more
 * @streaming: completions come too fast for an interrupt each.  The interrupt
 *	reads this without the lock, as either choice is correct.
 * @from_thread: the latest interrupt came from a thread of ordinary priority; likewise
 * @last_ns: when @at_once last ran, by local_clock(); only that work uses it
 * @at_once: handles completions in softirq
 * @in_bulk: handles them in a worker of high priority
 * @in_turn: handles them in an ordinary worker
 * @interrupt: leads from a provider's thread to @at_once
 */
struct rv_cq {
	struct ib_cq *ibcq;
	u32 id;
	refcount_t refs;

	spinlock_t users_lock;		/* protects this group */
	struct list_head users;
	bool broken;

	spinlock_t lock;		/* protects this group */
	bool stopped;
	bool streaming;

	bool from_thread;
	u64 last_ns;
	struct work_struct at_once;
	struct work_struct in_bulk;
	struct work_struct in_turn;
	struct irq_work interrupt;
};

void rv_cq_init(struct rv_cq *cq);
int rv_cq_create(struct rv_cq *cq, struct ib_device *ibdev, unsigned int depth);
void rv_cq_put(struct rv_cq *cq);
void rv_cq_join(struct rv_cq *cq, struct rv_cq_user *user);
void rv_cq_leave(struct rv_cq *cq, struct rv_cq_user *user);
void rv_cq_give_up(struct rv_cq *cq);
void rv_cq_stop(struct rv_cq *cq);
void rv_cq_poll_now(struct rv_cq *cq);

static inline bool rv_cq_is_broken(const struct rv_cq *cq)
{
	return READ_ONCE(cq->broken);
}

#endif /* _RV_CONN_CQ_H */
