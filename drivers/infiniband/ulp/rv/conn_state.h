/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The states of a lane, what moves it between them, and why. */
#ifndef _RV_CONN_STATE_H
#define _RV_CONN_STATE_H

#include <linux/ktime.h>

#include "rv.h"

/*
 * A client goes from IDLE, where it has no path yet, through RESOLVE and REQ_SENT
 * to UP.  A server goes from LISTEN through REP_SENT to UP.  After a break either
 * stays in DRAIN until the old QP has no events left that could become duplicates.
 * Then a server listens again, and a client waits in BACKOFF before its next attempt.
 *
 * FAILED is for good, but the peer still has users.  CLOSED is the end.  NONE is
 * no state: rv_state_next() returns it for an input that does not apply.
 */
#define RV_STATES RV_LIST( \
	RV_STATE(0, NONE), \
	RV_STATE(1, IDLE), \
	RV_STATE(2, LISTEN), \
	RV_STATE(3, RESOLVE), \
	RV_STATE(4, REQ_SENT), \
	RV_STATE(5, REP_SENT), \
	RV_STATE(6, UP), \
	RV_STATE(7, DRAIN), \
	RV_STATE(8, BACKOFF), \
	RV_STATE(9, FAILED), \
	RV_STATE(10, CLOSED))

/*
 * CONNECT: a client has its path, or has waited enough.  BREAK: this attempt or
 * connection is over.  REDIAL and RELISTEN: a client or a server has drained.
 * FAIL: like BREAK, and there will be no other attempt.
 */
#define RV_INPUTS RV_LIST( \
	RV_INPUT(0, CONNECT), \
	RV_INPUT(1, RESOLVED), \
	RV_INPUT(2, REQ), \
	RV_INPUT(3, REP), \
	RV_INPUT(4, ESTABLISHED), \
	RV_INPUT(5, BREAK), \
	RV_INPUT(6, REDIAL), \
	RV_INPUT(7, RELISTEN), \
	RV_INPUT(8, FAIL), \
	RV_INPUT(9, CLOSE))

/* Why a lane breaks, fails or closes. */
#define RV_CAUSES RV_LIST( \
	RV_CAUSE(0, NONE), \
	RV_CAUSE(1, COMPLETION), \
	RV_CAUSE(2, QP_EVENT), \
	RV_CAUSE(3, CQ_EVENT), \
	RV_CAUSE(4, NO_ROUTE), \
	RV_CAUSE(5, LOCAL_ERROR), \
	RV_CAUSE(6, CM_TIMEOUT), \
	RV_CAUSE(7, REJECTED), \
	RV_CAUSE(8, BAD_REP), \
	RV_CAUSE(9, NEW_REQ), \
	RV_CAUSE(10, DISCONNECTED), \
	RV_CAUSE(11, PEER_CLOSED), \
	RV_CAUSE(12, DEADLINE), \
	RV_CAUSE(13, ADMIN), \
	RV_CAUSE(14, RELEASED), \
	RV_CAUSE(15, DEVICE_REMOVED), \
	RV_CAUSE(16, ABANDONED), \
	RV_CAUSE(17, EVENTS_LOST), \
	RV_CAUSE(18, LANES_DIFFER))

/* The lists above make the enums here, and the tables of names in conn_trace.h. */
#define RV_STATE(number, name) RV_LIST(RV_STATE_##name = (number))
#define RV_INPUT(number, name) RV_LIST(RV_ON_##name = (number))
#define RV_CAUSE(number, name) RV_LIST(RV_CAUSE_##name = (number))
enum rv_state { RV_STATES, RV_NR_STATES };
enum rv_input { RV_INPUTS, RV_NR_INPUTS };
enum rv_cause { RV_CAUSES };
#undef RV_STATE
#undef RV_INPUT
#undef RV_CAUSE

enum rv_state rv_state_next(enum rv_state state, enum rv_input input);

/* Whether a client is in the middle of an attempt. */
static inline bool rv_state_is_dialling(enum rv_state state)
{
	return state == RV_STATE_RESOLVE || state == RV_STATE_REQ_SENT;
}

ktime_t rv_deadline_after(ktime_t now, u32 seconds);
unsigned long rv_deadline_delay(ktime_t now, ktime_t deadline);
unsigned long rv_patience(ktime_t now, ktime_t deadline);
unsigned int rv_backoff_ms(unsigned int attempts);
u32 rv_probe_interval_ms(u32 interval_ms, u32 nr_lanes, u32 timeout_s);

#endif /* _RV_CONN_STATE_H */
