/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The part of a lane that owns its present QP. */
#ifndef _RV_CONN_QP_H
#define _RV_CONN_QP_H

#include <rdma/ib_cm.h>

#include "conn_cq.h"

struct rv_lane;

/* rxe takes 7 for no limit, and would never notice a dead peer. */
#define RV_MAX_RETRY_COUNT	6
#define RV_RNR_RETRY_FOR_EVER	7

/* The last work request of each queue of a QP that is being drained. */
struct rv_drain {
	struct ib_cqe cqe;
	atomic_t left;
	struct completion done;		/* also if the CQ breaks */
};

/* A QP that its lane has given up, and that can be destroyed without the lane's mutex. */
struct rv_old_qp {
	struct ib_qp *ibqp;
	bool used;
};

/* Under the lane's mutex, but for the last three */
struct rv_qp {
	struct ib_qp *ibqp;
	u32 qpn;			/* of the latest QP, even after it is gone */
	bool used;			/* @ibqp has left RESET, and so needs a drain */
	struct rv_drain drain;
	struct rv_cq *cq;		/* serves all QPs that the lane will have */
	struct rv_cq_user cq_user;
};

void rv_qp_init(struct rv_qp *qp, struct rv_cq *cq, void (*broken)(struct rv_cq_user *user));
void rv_qp_join_cq(struct rv_lane *lane, struct rv_cq *cq);
int rv_qp_create(struct rv_lane *lane);
int rv_qp_connect(struct rv_lane *lane, struct ib_cm_id *cm_id, const u32 *rq_psn);

struct rv_old_qp rv_qp_take(struct rv_lane *lane);
void rv_qp_end_drains(struct rv_cq_user *user);
bool rv_qp_await_flush(struct rv_qp *qp, struct ib_qp *ibqp, unsigned long timeout);
void rv_qp_drain(struct rv_lane *lane, struct rv_old_qp old);
void rv_qp_destroy(struct rv_qp *qp, struct rv_old_qp old, bool for_good);

static inline bool rv_qp_cq_is_broken(const struct rv_qp *qp)
{
	return rv_cq_is_broken(qp->cq);
}

#endif /* _RV_CONN_QP_H */
