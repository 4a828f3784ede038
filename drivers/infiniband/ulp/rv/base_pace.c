// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A semaphore whose waiters are called back, so that thousands can wait without a thread each. */
#include "base_pace.h"

void rv_pacer_init(struct rv_pacer *pacer, unsigned int nr_turns)
{
	spin_lock_init(&pacer->lock);
	pacer->nr_free = nr_turns;
	INIT_LIST_HEAD(&pacer->waiting);
}

/* Returns whether @turn is held now.  If not, it is awaited; asking again keeps its place. */
bool rv_turn_ask(struct rv_pacer *pacer, struct rv_turn *turn)
{
	bool held;

	spin_lock(&pacer->lock);
	if (turn->state == RV_TURN_NONE && pacer->nr_free) {
		pacer->nr_free--;
		WRITE_ONCE(turn->state, RV_TURN_HELD);
	} else if (turn->state == RV_TURN_NONE) {
		list_add_tail(&turn->node, &pacer->waiting);
		WRITE_ONCE(turn->state, RV_TURN_AWAITED);
	}
	held = turn->state == RV_TURN_HELD;
	spin_unlock(&pacer->lock);
	return held;
}

static void rv_pacer_pass_on(struct rv_pacer *pacer)
{
	struct rv_turn *next = list_first_entry_or_null(&pacer->waiting, struct rv_turn, node);

	if (!next) {
		pacer->nr_free++;
		return;
	}
	list_del(&next->node);
	WRITE_ONCE(next->state, RV_TURN_HELD);
	next->granted(next);
}

/* Gives up a turn in any state.  Afterwards it is not called back. */
void rv_turn_end(struct rv_pacer *pacer, struct rv_turn *turn)
{
	spin_lock(&pacer->lock);
	if (turn->state == RV_TURN_AWAITED)
		list_del(&turn->node);
	else if (turn->state == RV_TURN_HELD)
		rv_pacer_pass_on(pacer);
	WRITE_ONCE(turn->state, RV_TURN_NONE);
	spin_unlock(&pacer->lock);
}
