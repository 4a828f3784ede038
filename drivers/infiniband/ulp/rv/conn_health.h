/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What is wrong with a peer, as the history, the log and netlink tell it. */
#ifndef _RV_CONN_HEALTH_H
#define _RV_CONN_HEALTH_H

#include "conn_lane.h"

enum rv_peer_status {
	RV_PEER_CONNECTING,		/* a lane has never been up */
	RV_PEER_UP,
	RV_PEER_DOWN,			/* a lane is being repaired */
	RV_PEER_FAILED,			/* a lane has failed for good */
};

/**
 * struct rv_change - a lane has come up, broken or ended
 * @old: the status of its peer before that
 * @status: and after
 * @nr_open: how many lanes of the peer are up now
 * @failed: the lane has ended by itself, perhaps while it lingered, and not in a removal;
 *	or one of its work requests has failed
 * @cost_writes: the peer was being repaired, and writes to it have failed
 * @cause: what has moved the lane; RV_CAUSE_NONE if it has come up
 * @reason: the same, as far as the lane can explain it
 */
struct rv_change {
	enum rv_peer_status old;
	enum rv_peer_status status;
	unsigned int nr_open;
	bool failed;
	bool cost_writes;
	enum rv_cause cause;
	struct rv_reason reason;
};

/**
 * struct rv_health - under the health_mutex of the peer's table
 * @reason: the latest that is known to be wrong
 * @waiting_since: when it was asked to connect, or was lost; 0 before that
 * @refused_since: when attempts began to fail for @reason; 0 if that is not about one
 * @last_refused: when the latest of those has failed
 * @told_refusal: the history has a refusal for it
 * @told_unclaimed: and a write that no rank has taken
 * @left_quietly: the job has released it, and that was not worth telling
 */
struct rv_health {
	struct rv_reason reason;
	ktime_t waiting_since;
	ktime_t refused_since;
	ktime_t last_refused;
	bool told_refusal;
	bool told_unclaimed;
	bool left_quietly;
};

struct rv_place rv_peer_place(const struct rv_peer_spec *peer);

void rv_health_start_waiting(struct rv_health *health);
void rv_health_change(struct rv_health *health, const struct rv_peer_spec *peer,
		      const struct rv_change *change);
void rv_health_suspect(struct rv_health *health, const struct rv_peer_spec *peer,
		       struct rv_reason reason);
void rv_health_notice(struct rv_health *health, const struct rv_peer_spec *peer,
		      struct rv_reason reason);

#endif /* _RV_CONN_HEALTH_H */
