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
 * struct rv_standby_qp - one such QP, for callers who hold a lock of somebody else's
 * @job: whose it is
 * @mutex: protects @regqp, and is held while that executes a chain
 * @regqp: the QP, or NULL before it is made and after it has failed
 *
 * Making a QP takes the RTNL, and so may whoever has a turn of &struct rv_regqps.
 * Here that is a separate step, so executing waits for nothing but the device.
 */
struct rv_standby_qp {
	struct rv_job *job;
	struct mutex mutex;		/* protects @regqp */
	struct rv_regqp *regqp;
};

void rv_regqps_init(struct rv_regqps *regqps, struct rv_job *job);
void rv_regqps_destroy(struct rv_regqps *regqps);
void rv_regqps_trim(struct rv_regqps *regqps);
int rv_regqps_execute(struct rv_regqps *regqps, struct ib_send_wr *chain);

struct rv_standby_qp *rv_standby_create(struct rv_job *job);
void rv_standby_destroy(struct rv_standby_qp *standby);
int rv_standby_prepare(struct rv_standby_qp *standby);
int rv_standby_execute(struct rv_standby_qp *standby, struct ib_send_wr *chain);

#endif /* _RV_MEM_REGQP_H */
