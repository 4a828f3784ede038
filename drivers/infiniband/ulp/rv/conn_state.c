// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The states of a lane and its timing, as functions without side effects. */
#include <linux/jiffies.h>
#include <linux/minmax.h>
#include <linux/random.h>

#include "conn_state.h"

#define RV_BACKOFF_MIN_MS	10U
#define RV_BACKOFF_MAX_MS	1000U
/* A user with more lanes than this has them probed less often. */
#define RV_PROBED_LANES		512U
/* How long it can take a probe to fail. */
#define RV_PROBE_FAILS_S	5U
#define RV_TIMER_MAX_MS		(3600 * MSEC_PER_SEC)

/* Breaks, failures and closes are left to rv_state_next(). */
static const u8 rv_transitions[RV_NR_STATES][RV_NR_INPUTS] = {
	[RV_STATE_IDLE][RV_ON_CONNECT]		= RV_STATE_RESOLVE,
	[RV_STATE_RESOLVE][RV_ON_RESOLVED]	= RV_STATE_REQ_SENT,
	[RV_STATE_REQ_SENT][RV_ON_REP]		= RV_STATE_UP,
	[RV_STATE_DRAIN][RV_ON_REDIAL]		= RV_STATE_BACKOFF,
	[RV_STATE_BACKOFF][RV_ON_CONNECT]	= RV_STATE_RESOLVE,

	[RV_STATE_LISTEN][RV_ON_REQ]		= RV_STATE_REP_SENT,
	[RV_STATE_REP_SENT][RV_ON_ESTABLISHED]	= RV_STATE_UP,
	[RV_STATE_DRAIN][RV_ON_RELISTEN]	= RV_STATE_LISTEN,

	/* The client has started again.  Its REQ is kept for after the drain. */
	[RV_STATE_REP_SENT][RV_ON_REQ]		= RV_STATE_DRAIN,
	[RV_STATE_UP][RV_ON_REQ]		= RV_STATE_DRAIN,
	[RV_STATE_DRAIN][RV_ON_REQ]		= RV_STATE_DRAIN,
};

enum rv_state rv_state_next(enum rv_state state, enum rv_input input)
{
	if (state == RV_STATE_CLOSED)
		return RV_STATE_NONE;
	if (input == RV_ON_CLOSE)
		return RV_STATE_CLOSED;
	if (state == RV_STATE_FAILED)
		return RV_STATE_NONE;
	if (input == RV_ON_FAIL)
		return RV_STATE_FAILED;
	if (input == RV_ON_BREAK && state != RV_STATE_DRAIN)
		return RV_STATE_DRAIN;
	return rv_transitions[state][input];
}

/* 2^32 seconds fit into the 63 bits of nanoseconds with room to spare. */
ktime_t rv_deadline_after(ktime_t now, u32 seconds)
{
	return ktime_add(now, ktime_set(seconds, 0));
}

/*
 * Jiffies to sleep before looking at a deadline again, or 0 if it has passed.
 * A timer can fire an eighth late, so this aims that much early.
 */
unsigned long rv_deadline_delay(ktime_t now, ktime_t deadline)
{
	unsigned int ms;

	if (!ktime_before(now, deadline))
		return 0;
	ms = min_t(s64, ktime_ms_delta(deadline, now), RV_TIMER_MAX_MS);
	return max(msecs_to_jiffies(ms - ms / 8), 1UL);
}

/*
 * Jiffies that an attempt may wait for its turn: a quarter to half of the time that is
 * left, so that those who give up waiting do not all go at once.
 */
unsigned long rv_patience(ktime_t now, ktime_t deadline)
{
	u32 quarter = clamp_t(s64, ktime_ms_delta(deadline, now), 0, RV_TIMER_MAX_MS);

	quarter /= 4;
	return msecs_to_jiffies(quarter + get_random_u32_below(quarter + 1));
}

/* The first retry is at once.  Later ones spread out, as many lanes break together. */
unsigned int rv_backoff_ms(unsigned int attempts)
{
	unsigned int ms;

	if (!attempts)
		return 0;
	ms = min(RV_BACKOFF_MIN_MS << min(attempts - 1, 16U), RV_BACKOFF_MAX_MS);
	return ms - get_random_u32_below(ms / 2);
}

/*
 * The time between two probes of an idle lane, if its user has @nr_lanes.  Thousands of
 * lanes at the job's own interval would take a CPU from the ranks, and from the CM that
 * is still connecting the others.  A client can need two intervals to notice a break,
 * and must be early enough for a server that repairs for @timeout_s.
 */
u32 rv_probe_interval_ms(u32 interval_ms, u32 nr_lanes, u32 timeout_s)
{
	u64 stretched = (u64)interval_ms * nr_lanes / RV_PROBED_LANES;
	u64 spare_ms = (u64)(timeout_s - min(timeout_s, RV_PROBE_FAILS_S)) * MSEC_PER_SEC;
	u32 longest = (u32)min_t(u64, spare_ms, RV_TIMER_MAX_MS) / 5;

	return max_t(u32, interval_ms, min_t(u64, stretched, longest));
}
