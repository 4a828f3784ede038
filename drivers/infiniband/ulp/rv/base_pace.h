/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Letting a few go ahead at a time, in the order in which they have asked. */
#ifndef _RV_BASE_PACE_H
#define _RV_BASE_PACE_H

#include <linux/jiffies.h>

#include "rv.h"

/**
 * struct rv_pacer - a number of turns, and those who wait for one
 * @progress: when a holder last got somewhere, in jiffies; it needs no lock
 * @lock: protects the rest, and each &struct rv_turn that has asked here
 * @nr_free: the turns that nobody has.  It is 0 while somebody waits.
 * @waiting: the oldest first
 */
struct rv_pacer {
	unsigned long progress;
	spinlock_t lock;		/* protects the rest */
	unsigned int nr_free;
	struct list_head waiting;
};

enum rv_turn_state {
	RV_TURN_NONE,
	RV_TURN_AWAITED,
	RV_TURN_HELD,
};

/**
 * struct rv_turn - somebody's place at a pacer
 * @state: only the owner moves it from and to %RV_TURN_NONE
 * @node: in the pacer's list, while the turn is awaited
 * @granted: called under the pacer's lock, when an awaited turn has come
 */
struct rv_turn {
	enum rv_turn_state state;
	struct list_head node;
	void (*granted)(struct rv_turn *turn);
};

void rv_pacer_init(struct rv_pacer *pacer, unsigned int nr_turns);
bool rv_turn_ask(struct rv_pacer *pacer, struct rv_turn *turn);
void rv_turn_end(struct rv_pacer *pacer, struct rv_turn *turn);

static inline void rv_pacer_note_progress(struct rv_pacer *pacer)
{
	WRITE_ONCE(pacer->progress, jiffies);
}

/* Whether no holder has got anywhere for @period jiffies. */
static inline bool rv_pacer_is_stuck(const struct rv_pacer *pacer, unsigned long period)
{
	return jiffies - READ_ONCE(pacer->progress) >= period;
}

static inline enum rv_turn_state rv_turn_state(const struct rv_turn *turn)
{
	return READ_ONCE(turn->state);
}

#endif /* _RV_BASE_PACE_H */
