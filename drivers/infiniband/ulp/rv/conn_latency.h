/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * How long a lane's work requests take, from the doorbell to their completion.
 *
 * Reading the clock for each would slow small writes down, so one at a time is timed,
 * and at most one in a jiffy.
 */
#ifndef _RV_CONN_LATENCY_H
#define _RV_CONN_LATENCY_H

#include <linux/jiffies.h>
#include <linux/timekeeping.h>

#include "rv.h"

/* A request that takes this long has met a retransmission or a stopped receiver. */
#define RV_STALL_NS (100 * NSEC_PER_MSEC)

/**
 * struct rv_latency - the timed requests of one kind
 * @samples: how many have succeeded
 * @total_ns: their sum
 * @recent_ns: their moving average, to which each new one adds an eighth
 * @max_ns: the longest
 * @stalls: how many took RV_STALL_NS or more, whether they succeeded or not
 */
struct rv_latency {
	u64 samples;
	u64 total_ns;
	u64 recent_ns;
	u64 max_ns;
	u64 stalls;
};

/**
 * struct rv_stopwatch - the request that is being timed; under its lane's io->lock
 * @cqe: stands for that request, or is NULL
 * @start_ns: when it was posted
 * @jiffy: the same in jiffies; it stays after the request has completed
 */
struct rv_stopwatch {
	const struct ib_cqe *cqe;
	u64 start_ns;
	unsigned long jiffy;
};

/* Times a request that is about to be posted, if one is due. */
static inline void rv_stopwatch_offer(struct rv_stopwatch *watch, const struct ib_cqe *cqe)
{
	unsigned long now = jiffies;

	if (likely(watch->jiffy == now) || watch->cqe)
		return;
	*watch = (struct rv_stopwatch) { cqe, ktime_get_ns(), now };
}

/* How long the timed request has been waiting, or 0. */
static inline u64 rv_stopwatch_read(const struct rv_stopwatch *watch)
{
	return watch->cqe ? ktime_get_ns() - watch->start_ns : 0;
}

/* Books a request that has ended to @latency, if it was timed. */
static inline void rv_stopwatch_stop(struct rv_stopwatch *watch, const struct ib_cqe *cqe,
				     bool success, struct rv_latency *latency)
{
	u64 ns;

	if (likely(watch->cqe != cqe))
		return;
	ns = rv_stopwatch_read(watch);
	watch->cqe = NULL;
	latency->stalls += ns >= RV_STALL_NS;
	if (!success)
		return;
	latency->recent_ns = latency->samples++ ? (7 * latency->recent_ns + ns) / 8 : ns;
	latency->total_ns += ns;
	latency->max_ns = max(latency->max_ns, ns);
}

#endif /* _RV_CONN_LATENCY_H */
