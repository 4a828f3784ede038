// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The target's end of a stream. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "pattern.h"
#include "stream.h"

/* An event may follow its write's acknowledgment by this share of the timeout. */
#define LATENESS 0.1

struct arrival {
	unsigned int events;
	bool damaged;
};

struct receiver {
	struct trial *trial;
	struct stream *stream;
	struct arrival *arrivals;
	double latest_event;
};

static void inspect(struct receiver *receiver, size_t index, bool partial, const char *when)
{
	const struct stream *stream = receiver->stream;
	const struct move *move = stream_move(stream, index);
	const uint8_t *bytes = stream->buffer->bytes + move->to;
	size_t page = getpagesize(), wrong;

	if (move->refused || receiver->arrivals[index].damaged)
		return;
	wrong = pattern_compare(bytes, move->length, stream->seed, move->from, partial);
	if (wrong == move->length)
		return;
	receiver->arrivals[index].damaged = true;
	receiver->trial->ours->damaged_writes++;
	trial_fail(receiver->trial,
		   "byte %zu of a write of %u bytes from offset %" PRIu64 " to %" PRIu64
		   ", in page %zu of the region, was %s %s",
		   wrong, move->length, move->from, move->to,
		   (uintptr_t)(bytes + wrong) / page - (uintptr_t)stream->buffer->bytes / page,
		   bytes[wrong] == GUARD_BYTE ? "missing" : "wrong", when);
}

static void take_event(struct receiver *receiver, const struct rv_completion *event)
{
	struct trial *trial = receiver->trial;
	const struct move *move;
	size_t index;

	trial->ours->events++;
	if (!stream_index(receiver->stream, event->tag, &index)) {
		note_stray_event(trial, event);
		return;
	}
	move = stream_move(receiver->stream, index);
	if (receiver->arrivals[index].events++) {
		trial->ours->duplicate_events++;
		trial_fail(trial, "a write of %u bytes had a second event", move->length);
		return;
	}
	receiver->latest_event = now();
	if (move->refused)
		trial_fail(trial, "a write with a revoked key had an event");
	if (event->length != move->length)
		trial_fail(trial, "a write of %u bytes had an event for %u", move->length,
			   event->length);
	/* A program reads the data as soon as it has the event. */
	inspect(receiver, index, false, "at its event");
}

static int collect(struct receiver *receiver)
{
	struct rv_completion completions[COMPLETIONS];
	int count = stream_collect(receiver->trial, completions);

	for (int i = 0; i < count; i++)
		if (completions[i].type == RV_WRITE_ARRIVED)
			take_event(receiver, &completions[i]);
	return count;
}

static void await_fates(struct receiver *receiver)
{
	struct session *session = receiver->trial->session;

	while (!session_has_news(0)) {
		collect(receiver);
		obey_interrupt();
		if (now() > receiver->latest_event + session->timeout_s)
			session_refuse(EXIT_FAULT, "nothing has come from %s for %" PRIu64 " s",
				       session->remote, session->timeout_s);
	}
	session_receive(session, receiver->stream->fates, receiver->stream->moves.count);
}

static bool lacks_event(const struct receiver *receiver, size_t index)
{
	return receiver->stream->fates[index] == FATE_ACKNOWLEDGED &&
	       !receiver->arrivals[index].events;
}

/* An event that comes later still is noticed by the next stream, as a stray one. */
static void await_events(struct receiver *receiver)
{
	double grace = LATENESS * receiver->trial->session->timeout_s, deadline;

	receiver->latest_event = now();
	for (size_t i = 0; i < receiver->stream->moves.count; i++)
		while (lacks_event(receiver, i) && now() < receiver->latest_event + grace)
			collect(receiver);
	deadline = now() + grace;
	while (collect(receiver) && now() < deadline)
		continue;
}

static void audit_write(struct receiver *receiver, size_t index)
{
	bool acknowledged = receiver->stream->fates[index] == FATE_ACKNOWLEDGED;

	if (lacks_event(receiver, index)) {
		receiver->trial->ours->lost_events++;
		trial_fail(receiver->trial, "a write of %u bytes was acknowledged but had no event",
			   stream_move(receiver->stream, index)->length);
	}
	/* Of a write that failed, any part may have arrived. */
	inspect(receiver, index, !acknowledged && !receiver->arrivals[index].events, "afterwards");
}

/* @start and @end count from the first byte of the region. */
static void audit_guard(struct trial *trial, const struct buffer *buffer, int64_t start,
			int64_t end, const char *whose)
{
	size_t first, count = guard_damage(buffer->bytes + start, end - start, &first);

	trial->ours->damaged_guard_bytes += count;
	if (count)
		trial_fail(trial, "the guard byte at offset %" PRId64 " of the %s was overwritten",
			   start + (int64_t)first, whose);
}

static void audit(struct receiver *receiver)
{
	const struct stream *stream = receiver->stream;
	const struct buffer *buffer = stream->buffer;
	struct trial *trial = receiver->trial;
	int64_t reached = -MARGIN;

	if (stream->revoked)
		audit_guard(trial, stream->revoked, -MARGIN, stream->revoked->length + MARGIN,
			    "revoked region");
	for (size_t i = 0; i < stream->moves.count; i++) {
		const struct move *move = stream_move(stream, i);

		audit_write(receiver, i);
		if (move->refused)
			continue;
		audit_guard(trial, buffer, reached, move->to, "region");
		reached = move->to + move->length;
	}
	audit_guard(trial, buffer, reached, buffer->length + MARGIN, "region");
}

void stream_receive(struct trial *trial, struct stream *stream)
{
	struct receiver receiver = {
		.trial = trial,
		.stream = stream,
		.arrivals = must(calloc(stream->moves.count, sizeof(*receiver.arrivals))),
		.latest_event = now(),
	};

	await_fates(&receiver);
	await_events(&receiver);
	audit(&receiver);
	free(receiver.arrivals);
}
