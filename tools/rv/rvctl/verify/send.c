// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The sender's end of a stream. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "stream.h"

#define BATCH		256
/* Outside a burst, there is too little in flight to overrun a receiver or a slow link. */
#define WINDOW_WRITES	64
#define WINDOW_BYTES	(256 * KIB)

struct sender {
	struct trial *trial;
	struct stream *stream;
	struct rv_ticket *tickets;
	size_t posted, completed;
	uint64_t bytes_in_flight;
	double deadline;
	bool halted;		/* by a write that failed for no reason */
};

static void note_progress(struct sender *sender)
{
	sender->deadline = now() + trial_patience(sender->trial);
}

static struct rv_write write_of(const struct sender *sender, size_t index)
{
	const struct stream *stream = sender->stream;
	const struct move *move = stream_move(stream, index);
	const struct keys *keys = &stream->keys;

	return (struct rv_write){
		.peer = sender->trial->session->peer,
		.region = &stream->buffer->region,
		.source = stream->buffer->address + move->from,
		.iova = (move->refused ? keys->revoked_iova : keys->iova) + move->to,
		.rkey = move->refused ? keys->revoked_rkey : keys->rkey,
		.length = move->length,
		.index = sender->trial->session->remote_index,
		.id = stream_tag(stream, index),
		.tag = stream_tag(stream, index),
	};
}

static bool has_more(const struct sender *sender)
{
	return !sender->halted && sender->posted < sender->stream->moves.count;
}

static bool has_window(const struct sender *sender)
{
	return sender->stream->burst || (sender->posted - sender->completed < WINDOW_WRITES &&
					 sender->bytes_in_flight < WINDOW_BYTES);
}

/* Returns how many writes were accepted, or an error. */
static int offer(struct sender *sender)
{
	struct rv_endpoint *endpoint = sender->trial->session->endpoint;
	struct rv_ticket *tickets = sender->tickets + sender->posted;
	size_t left = sender->stream->moves.count - sender->posted, count;
	struct rv_write writes[BATCH];

	if (!sender->stream->burst) {
		writes[0] = write_of(sender, sender->posted);
		return rv_post(endpoint, writes, tickets) ?: 1;
	}
	for (count = 0; count < left && count < BATCH; count++)
		writes[count] = write_of(sender, sender->posted + count);
	return rv_post_batch(endpoint, writes, tickets, count);
}

static void post_more(struct sender *sender)
{
	while (has_more(sender) && has_window(sender)) {
		int count = offer(sender);

		if (count == -EAGAIN)
			return;
		if (count < 0)
			trial_abort(sender->trial, "%s", rv_last_error());
		sender->trial->ours->writes += count;
		for (; count; count--, sender->posted++) {
			sender->stream->fates[sender->posted] = FATE_POSTED;
			sender->bytes_in_flight +=
				stream_move(sender->stream, sender->posted)->length;
		}
	}
}

static void take_completion(struct sender *sender, const struct rv_completion *done)
{
	struct stream *stream = sender->stream;
	struct trial *trial = sender->trial;
	const struct move *move;
	size_t index;

	if (!stream_index(stream, done->id, &index) || stream->fates[index] != FATE_POSTED) {
		trial_fail(trial, "a completion with ID %#" PRIx64 " is of no write in flight",
			   done->id);
		return;
	}
	move = stream_move(stream, index);
	stream->fates[index] = done->status ? FATE_FAILED : FATE_ACKNOWLEDGED;
	sender->completed++;
	sender->bytes_in_flight -= move->length;
	note_progress(sender);

	if (!done->status) {
		trial->ours->acknowledged_writes++;
		trial->ours->acknowledged_bytes += move->length;
		if (move->refused)
			trial_fail(trial, "a write with a revoked key was acknowledged");
		return;
	}
	trial->ours->failed_writes++;
	if (stream->breaks)
		return;
	sender->halted = true;
	trial_fail(trial, "a write of %u bytes from offset %" PRIu64 " to %" PRIu64 " failed: %s",
		   move->length, move->from, move->to, rv_status_text(done->status));
}

static void collect(struct sender *sender)
{
	struct rv_completion completions[COMPLETIONS];
	int count = stream_collect(sender->trial, completions);

	for (int i = 0; i < count; i++) {
		if (completions[i].type == RV_WRITE_DONE)
			take_completion(sender, &completions[i]);
		else if (completions[i].type == RV_WRITE_ARRIVED)
			note_stray_event(sender->trial, &completions[i]);
	}
	trial_look_up(sender->trial);
	if (now() > sender->deadline)
		trial_abort(sender->trial,
			    "no write has completed for %.1f s, with %zu in flight; see dmesg",
			    trial_patience(sender->trial), sender->posted - sender->completed);
}

/* Only then is it settled whether a failed write has an event. */
static void await_repair(struct sender *sender, const struct rv_ticket *ticket)
{
	struct trial *trial = sender->trial;
	int ret;

	while ((ret = rv_peer_wait_repair(trial->session->peer, ticket, 10 * NAP_MS))) {
		trial_look_up(trial);
		if (ret != -ETIMEDOUT && ret != -EINTR)
			trial_abort(trial, "%s", rv_last_error());
		if (now() > sender->deadline)
			trial_abort(trial, "QP %u has not been repaired within %.1f s; see dmesg",
				    ticket->qp, trial_patience(trial));
	}
}

void stream_send(struct trial *trial, struct stream *stream)
{
	struct sender sender = {
		.trial = trial,
		.stream = stream,
		.tickets = must(calloc(stream->moves.count, sizeof(*sender.tickets))),
	};
	double start = now();

	note_progress(&sender);
	while (has_more(&sender) || sender.completed < sender.posted) {
		post_more(&sender);
		collect(&sender);
	}
	stream->seconds = now() - start;
	for (size_t i = 0; i < sender.posted; i++)
		if (stream->fates[i] == FATE_FAILED)
			await_repair(&sender, &sender.tickets[i]);
	session_send(stream->fates, stream->moves.count);
	free(sender.tickets);
}
