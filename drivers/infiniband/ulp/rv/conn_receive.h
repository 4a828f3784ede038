/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The part of a lane that handles the completions of its receives. */
#ifndef _RV_CONN_RECEIVE_H
#define _RV_CONN_RECEIVE_H

#include "rv.h"

struct rv_lane;

/**
 * struct rv_receiver - what the CQ handler keeps between receives; it needs no lock
 * @cqe: serves all receives, which have no buffer and so are alike
 * @owed: how many are used up and not yet replaced
 * @replayed: the bits of an event that the other side is repeating
 */
struct rv_receiver {
	struct ib_cqe cqe;
	u32 owed;
	u64 replayed;
};

int rv_receiver_start(struct rv_lane *lane, struct ib_qp *qp);

#endif /* _RV_CONN_RECEIVE_H */
