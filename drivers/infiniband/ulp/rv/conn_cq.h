/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A CQ, and the choice of the context that handles its completions. */
#ifndef _RV_CONN_CQ_H
#define _RV_CONN_CQ_H

#include <linux/irq_work.h>

#include "rv.h"

/**
 * struct rv_cq - a CQ; it is the context of its &struct ib_cq
 * @ibcq: the provider's CQ, or NULL
 * @id: its ID in the RDMA core, which outlasts it
 * @lock: held while completions are handled; protects the next two
 * @stopped: @ibcq is being destroyed, and must not be polled
 * @streaming: completions come too fast for an interrupt each.  The interrupt
 *	reads this without the lock, as either choice is correct.
 * @last_ns: when @at_once last ran, by local_clock(); only that work uses it
 * @at_once: handles completions in softirq
 * @in_bulk: handles them in a worker
 * @interrupt: leads from a provider's thread to @at_once
 */
struct rv_cq {
	struct ib_cq *ibcq;
	u32 id;

	spinlock_t lock;		/* protects this group */
	bool stopped;
	bool streaming;

	u64 last_ns;
	struct work_struct at_once;
	struct work_struct in_bulk;
	struct irq_work interrupt;
};

void rv_cq_init(struct rv_cq *cq);
int rv_cq_create(struct rv_cq *cq, struct ib_device *ibdev, unsigned int depth,
		 void (*event_handler)(struct ib_event *event, void *context));
void rv_cq_poll_now(struct rv_cq *cq);
void rv_cq_destroy(struct rv_cq *cq);

#endif /* _RV_CONN_CQ_H */
