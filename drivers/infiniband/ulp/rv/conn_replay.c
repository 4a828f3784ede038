// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Repeating the events that a receiver lost when its QP broke.
 *
 * Some adapters report every completion that was not yet polled as flushed, even
 * if they had acknowledged the write.  The bytes are in place then, and the sender
 * has been told so.  Only the event is missing.
 *
 * Such a receiver asks the sender to keep a log.  In the next handshake it says how
 * many events it has had, and the sender repeats the others in notices.  A receive is
 * replaced only after it was polled, so no more are lost than there are receives.
 */
#include <linux/slab.h>

#include "conn_replay.h"

/* An event has 64 bits, and a notice has room for 24. */
#define RV_NOTICES_PER_EVENT	3
/* Bounds the memory that the other side can ask for. */
#define RV_MAX_LOG		1024U

/* Starts the log, unless there is one, for a receiver that keeps @receives posted. */
int rv_replay_keep_log(struct rv_replay *replay, u32 receives)
{
	if (replay->log)
		return 0;
	replay->size = clamp(receives, 1U, RV_MAX_LOG);
	replay->log = kcalloc(replay->size, sizeof(*replay->log), GFP_KERNEL);
	return replay->log ? 0 : -ENOMEM;
}

void rv_replay_destroy(struct rv_replay *replay)
{
	kfree(replay->log);
}

/* Adds a write that has succeeded to a log that exists. */
void rv_replay_record(struct rv_replay *replay, struct rv_arrival arrival)
{
	replay->log[replay->head] = arrival;
	if (++replay->head == replay->size)
		replay->head = 0;
	if (replay->nr_logged < replay->size)
		replay->nr_logged++;
}

/**
 * rv_replay_start() - work out what a new connection has to repeat
 * @replay: the lane's log.  What is left of an earlier replay is forgotten.
 * @sent: how many of this side's writes have succeeded
 * @received: how many the other side has seen.  That can be more, if ACKs were lost.
 *
 * Return: false if events are missing that the log does not have.
 */
bool rv_replay_start(struct rv_replay *replay, u64 sent, u64 received)
{
	u64 missing = sent - min(sent, received);
	bool logged = missing <= replay->nr_logged;

	replay->notices_left = logged ? missing * RV_NOTICES_PER_EVENT : 0;
	return logged;
}

/* The next notice of a replay that is running.  An event goes out with its top bits first. */
struct rv_notice rv_replay_next_notice(const struct rv_replay *replay)
{
	u32 later_events = (replay->notices_left - 1) / RV_NOTICES_PER_EVENT;
	u32 later_parts = (replay->notices_left - 1) % RV_NOTICES_PER_EVENT;
	u32 index = (replay->head + replay->size - 1 - later_events) % replay->size;
	u64 bits = (u64)replay->log[index].immed << 32 | replay->log[index].length;

	return (struct rv_notice) {
		.type = later_parts ? RV_NOTICE_EVENT_PART : RV_NOTICE_EVENT,
		.value = bits >> later_parts * RV_NOTICE_VALUE_BITS & RV_NOTICE_VALUE,
	};
}

void rv_replay_advance(struct rv_replay *replay)
{
	replay->notices_left--;
}

/**
 * rv_replay_assemble() - take a notice of the other side's replay
 * @bits: what has come so far.  It needs no reset, as each event shifts all of it out.
 * @notice: the notice
 * @arrival: gets the event
 *
 * Return: whether the event is complete.
 */
bool rv_replay_assemble(u64 *bits, struct rv_notice notice, struct rv_arrival *arrival)
{
	*bits = *bits << RV_NOTICE_VALUE_BITS | notice.value;
	*arrival = (struct rv_arrival) { upper_32_bits(*bits), lower_32_bits(*bits) };
	return notice.type == RV_NOTICE_EVENT;
}
