/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The QPs on which a job executes its fast registrations and invalidations. */
#ifndef _RV_MEM_REGQP_H
#define _RV_MEM_REGQP_H

#include <linux/semaphore.h>

#include "base_job.h"

/* The most work requests that one call executes. */
#define RV_REGQP_MAX_CHAIN 16

/**
 * struct rv_regqps - the registration QPs of a job
 * @job: whose they are
 * @turns: counts the turns that are free.  A turn is the right to take an idle QP,
 *	or to create one if none is idle.
 * @nr_created: how many QPs there have ever been, which spreads their interrupts
 * @lock: protects the rest
 * @idle: the QPs that nobody is using, the latest first
 * @nr_turns: how many turns there are.  The job's budget pays for all but the first.
 */
struct rv_regqps {
	struct rv_job *job;
	struct semaphore turns;
	atomic_t nr_created;
	spinlock_t lock;		/* protects the rest */
	struct list_head idle;
	unsigned int nr_turns;
};

/**
 * struct rv_regqp_gate - a lock that must be held while a chain takes effect
 * @enter: takes it, or returns an errno, and then the chain is not posted
 * @leave: drops it
 *
 * Making a QP takes the RTNL, so not every lock can be held around the whole call.
 */
struct rv_regqp_gate {
	int (*enter)(struct rv_regqp_gate *gate);
	void (*leave)(struct rv_regqp_gate *gate);
};

void rv_regqps_init(struct rv_regqps *regqps, struct rv_job *job);
void rv_regqps_destroy(struct rv_regqps *regqps);
void rv_regqps_trim(struct rv_regqps *regqps);
int rv_regqps_execute_gated(struct rv_regqps *regqps, struct ib_send_wr *chain,
			    struct rv_regqp_gate *gate);

static inline int rv_regqps_execute(struct rv_regqps *regqps, struct ib_send_wr *chain)
{
	return rv_regqps_execute_gated(regqps, chain, NULL);
}

#endif /* _RV_MEM_REGQP_H */
