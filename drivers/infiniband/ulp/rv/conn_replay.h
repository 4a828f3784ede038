/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A sender's log of its latest writes, from which it repeats events that their receiver lost. */
#ifndef _RV_CONN_REPLAY_H
#define _RV_CONN_REPLAY_H

#include "conn_inbox.h"

/**
 * struct rv_replay - the log of one lane; under its io->lock, unless the lane has no traffic
 * @log: a ring of the latest writes that have succeeded; NULL if nobody has asked for one
 * @size: its number of entries
 * @head: where the next goes
 * @nr_logged: how many of them are valid
 * @notices_left: how many notices of the present replay have not been acknowledged
 */
struct rv_replay {
	struct rv_arrival *log;
	u32 size;
	u32 head;
	u32 nr_logged;
	u32 notices_left;
};

int rv_replay_keep_log(struct rv_replay *replay, u32 receives);
void rv_replay_destroy(struct rv_replay *replay);
void rv_replay_record(struct rv_replay *replay, struct rv_arrival arrival);

bool rv_replay_start(struct rv_replay *replay, u64 sent, u64 received);
struct rv_notice rv_replay_next_notice(const struct rv_replay *replay);
void rv_replay_advance(struct rv_replay *replay);
bool rv_replay_assemble(u64 *bits, struct rv_notice notice, struct rv_arrival *arrival);

static inline bool rv_replay_has_log(const struct rv_replay *replay)
{
	return replay->log;
}

/* While this is so, no write may be sent: it would overtake events that are older. */
static inline bool rv_replay_is_running(const struct rv_replay *replay)
{
	return replay->notices_left;
}

#endif /* _RV_CONN_REPLAY_H */
