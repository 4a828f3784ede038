/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The part of a lane that takes the events of arriving writes to their ranks. */
#ifndef _RV_CONN_INBOX_H
#define _RV_CONN_INBOX_H

#include "conn_wire.h"
#include "event_ring.h"

struct rv_lane;

/* What the receive completion of a write tells. */
struct rv_arrival {
	u32 immed;
	u32 length;
};

/**
 * struct rv_inbox - a lane's share in the backlogs of its job's rings
 * @sequence: how many writes came before the next to be delivered, in the count of
 *	the other side.  It belongs to the CQ handler while nothing is held, and
 *	otherwise to the lane's work.
 * @unclaimed: how many have named an index that no rank had; it belongs to the same
 * @unclaimed_index: the first such index
 * @remote_birth: the other side's peer, as of the last handshake; 0 if that does
 *	not have the wire's extension.  It changes only while the lane has no traffic.
 * @overfull: rv_inbox_empty() has added to a backlog that should take no more
 * @lock: protects the rest
 * @closed: the lane has ended, and is not to be kicked any more
 * @awaits_rings: the last of @waiting is to kick the lane
 * @nr_lent: entries in backlogs.  While there is one, the peer's memory stays.
 * @waiting: those that stand for events, oldest first
 * @events: lends those
 * @markers: lends the others, each of which ends a pause
 * @paused: a bit for each rank that the other side is not to write to
 * @ever_paused: those for which it may believe so
 * @untold: those whose bit in @paused it has yet to be told
 * @retry: kicks the lane while arrivals are held
 * @first_held: the index of the oldest in @held
 * @nr_held: how many there are
 * @held: a ring of arrivals that no backlog has taken yet.  Each keeps its receive.
 */
struct rv_inbox {
	u64 sequence;
	u64 unclaimed;
	u32 unclaimed_index;
	u64 remote_birth;
	bool overfull;

	spinlock_t lock;		/* protects the rest */
	bool closed;
	bool awaits_rings;
	u32 nr_lent;
	struct list_head waiting;
	struct rv_event_source events;
	struct rv_event_source markers;
	unsigned long *paused;
	unsigned long *ever_paused;
	unsigned long *untold;

	struct delayed_work retry;
	u32 first_held;
	u32 nr_held;
	struct rv_arrival *held;
};

int rv_inbox_init(struct rv_lane *lane);
void rv_inbox_destroy(struct rv_lane *lane);

bool rv_inbox_take(struct rv_lane *lane, struct rv_arrival arrival);
unsigned int rv_inbox_retry(struct rv_lane *lane);
struct rv_notice rv_inbox_next_notice(struct rv_lane *lane);

void rv_inbox_empty(struct rv_lane *lane);
bool rv_inbox_delays_repair(struct rv_lane *lane);
void rv_inbox_settle(struct rv_lane *lane, const struct rv_terms *remote);

/* Whether the lane's latest connection has the wire's extension. */
static inline bool rv_inbox_is_extended(const struct rv_inbox *inbox)
{
	return inbox->remote_birth;
}

/* How many writes have arrived.  It is constant from a drain until the next handshake. */
static inline u64 rv_inbox_nr_received(const struct rv_inbox *inbox)
{
	return inbox->sequence;
}

static inline u64 rv_inbox_nr_unclaimed(const struct rv_inbox *inbox)
{
	/* A report may be one write behind. */
	return data_race(inbox->unclaimed);
}

/* Whether the last rv_inbox_delays_repair() has said so, and still would. */
static inline bool rv_inbox_awaits_rings(const struct rv_inbox *inbox)
{
	return READ_ONCE(inbox->awaits_rings);
}

static inline u32 rv_inbox_nr_held(const struct rv_inbox *inbox)
{
	return READ_ONCE(inbox->nr_held);
}

#endif /* _RV_CONN_INBOX_H */
