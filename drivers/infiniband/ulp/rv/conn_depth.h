/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The length of a lane's hardware queues.
 *
 * Queue memory is what grows with a cluster, so they are short.  Further writes wait in
 * a list, and further senders wait for credits or meet RNR.  That costs MPI nothing: its
 * writes have 64 KiB or more, so a peer's four short queues hold megabytes.  Receives
 * that a job shares would take as little memory, but then one stalled lane could use
 * up those of all peers.
 */
#ifndef _RV_CONN_DEPTH_H
#define _RV_CONN_DEPTH_H

#include "base_module.h"
#include "base_provider.h"

/* The most receives that are posted at once. */
#define RV_MAX_REPOST 16

/**
 * struct rv_depth - the size of each lane of a peer
 * @writes: the most that the hardware has at a time
 * @receives: how many are posted on a new QP
 * @repost: how many of those are used up before they are replaced
 * @kib: what a provider allocates for the lane.  It is measured on rxe, and rounded up.
 */
struct rv_depth {
	u8 writes;
	u8 receives;
	u8 repost;
	u8 kib;
};

/*
 * Providers round a queue up to a power of two, and some keep one entry empty.  These
 * stay just below that.  A sender that knows no credits, and whose adapter gives up
 * on RNR, needs receives for its bursts.  The queues are made before the other side is
 * known, so it is taken to have the same adapter; deep_queues is for a mixed cluster.
 */
static inline struct rv_depth rv_depth_for(const struct rv_provider *provider)
{
	if (!provider->retries_rnr_for_ever || READ_ONCE(rv_params.deep_queues))
		return (struct rv_depth) { 61, 190, RV_MAX_REPOST, 96 };
	return (struct rv_depth) { 13, 30, 8, provider->flushes_shared_cqs ? 32 : 36 };
}

/* One more entry is for the drain, and one for a heartbeat or a notice. */
static inline u32 rv_send_depth(struct rv_depth depth)
{
	return depth.writes + 2;
}

static inline u32 rv_recv_depth(struct rv_depth depth)
{
	return depth.receives + 1;
}

#endif /* _RV_CONN_DEPTH_H */
