/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The part of a lane that owns its CM IDs, and sends its CM messages. */
#ifndef _RV_CONN_CM_H
#define _RV_CONN_CM_H

#include <rdma/ib_cm.h>

#include "conn_state.h"
#include "conn_wire.h"

struct rv_lane;

/* The CM's events up to this one are counted by their type. */
#define RV_NR_CM_EVENTS (IB_CM_APR_RECEIVED + 1)

struct rv_cm_counters {
	u32 events[RV_NR_CM_EVENTS];
	u32 unexpected;			/* other events, and those that did not fit the state */
	u32 req_sent;
	u32 rep_sent;
	u32 rtu_sent;
	u32 rej_sent;
	u32 dreq_sent;
	u32 drep_sent;
};

struct rv_cm_ids {
	struct ib_cm_id *active;	/* of the present connection or attempt */
	struct ib_cm_id *offer;		/* a REQ that a server is yet to answer */
	struct ib_cm_id *farewell;	/* a server's previous one, which repeats its DREQ */
};

/* Under the lane's mutex */
struct rv_cm {
	struct rv_cm_ids ids;
	/* These two are about ids.active. */
	bool owes_answer;		/* a REQ or a REP has come, and is not yet answered */
	bool awaits_drep;		/* our DREQ is not yet answered */
	struct rv_terms remote;		/* of the latest REQ that was kept, or REP */
	struct rv_cm_counters counters;
};

int rv_cm_send_req(struct rv_lane *lane, ib_cm_handler handler);
struct rv_terms rv_cm_read_terms(const struct rv_lane *lane, const struct ib_cm_event *event);
void rv_cm_note_req(struct rv_lane *lane, struct ib_cm_id *cm_id, const struct rv_terms *terms);
int rv_cm_accept(struct rv_lane *lane);
int rv_cm_confirm(struct rv_lane *lane);
void rv_cm_saw_traffic(struct rv_lane *lane);
bool rv_cm_note_event(struct rv_lane *lane, struct ib_cm_id *cm_id,
		      const struct ib_cm_event *event);
void rv_cm_count_unexpected(struct rv_lane *lane);
int rv_cm_reject(struct ib_cm_id *cm_id, enum rv_wire_rej reason, bool recoverable,
		 struct rv_wire_hint hint);
void rv_cm_hang_up(struct rv_lane *lane, enum rv_cause cause, bool recoverable);

void rv_cm_take_ids(struct rv_lane *lane, bool all, struct rv_cm_ids *old);
void rv_cm_destroy_ids(const struct rv_cm_ids *old);

static inline bool rv_cm_has_offer(const struct rv_cm *cm)
{
	return cm->ids.offer;
}

/* The CM's own reason for a REJ, and otherwise 0. */
static inline u32 rv_cm_reject_code(const struct ib_cm_event *event)
{
	return event->event == IB_CM_REJ_RECEIVED ? event->param.rej_rcvd.reason : 0;
}

#endif /* _RV_CONN_CM_H */
