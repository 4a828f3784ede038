// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What the two ends of a stream have in common. */
#include <errno.h>
#include <stdlib.h>

#include "pattern.h"
#include "stream.h"

static const struct field key_fields[] = {
	FIELD_OF(keys, iova, HEX),
	FIELD_OF(keys, rkey, HEX),
	FIELD_OF(keys, revoked_iova, HEX),
	FIELD_OF(keys, revoked_rkey, HEX),
	{}
};

void stream_add(struct stream *stream, struct move move)
{
	stream->moves.size = sizeof(move);
	*(struct move *)records_add(&stream->moves) = move;
	stream->breaks |= move.refused;
}

uint32_t stream_tag(const struct stream *stream, size_t index)
{
	return stream->serial % (1 << SERIAL_BITS) << INDEX_BITS | index;
}

bool stream_index(const struct stream *stream, uint64_t tag, size_t *index)
{
	*index = tag % (1 << INDEX_BITS);
	return *index < stream->moves.count && tag == stream_tag(stream, *index);
}

void note_stray_event(struct trial *trial, const struct rv_completion *event)
{
	trial->ours->stray_events++;
	trial_fail(trial, "an event with tag %#x and length %u is of no write in progress",
		   event->tag, event->length);
}

int stream_collect(struct trial *trial, struct rv_completion *completions)
{
	int count = rv_wait(trial->session->endpoint, completions, COMPLETIONS, NAP_MS);

	if (count < 0 && count != -EINTR)
		trial_abort(trial, "%s", rv_last_error());
	for (int i = 0; i < count; i++)
		if (completions[i].type == RV_PEER_FAILED)
			trial_abort(trial, "the connection to %s has failed for good; see dmesg",
				    trial->session->remote);
	return count < 0 ? 0 : count;
}

/* The keys also say that the target is ready. */
static void prepare(struct trial *trial, struct stream *stream)
{
	struct buffer *buffer = stream->buffer;
	struct keys keys = {};
	static uint64_t serial;

	stream->serial = ++serial;
	stream->seed = scramble(trial->session->plan.seed + serial);
	if (trial->sending) {
		pattern_fill(buffer->bytes, buffer->length, stream->seed, 0);
	} else {
		buffer_wipe(buffer);
		keys.iova = buffer->region.iova;
		keys.rkey = buffer->region.rkey;
		if (stream->revoked) {
			keys.revoked_iova = stream->revoked->region.iova;
			keys.revoked_rkey = stream->revoked->region.rkey;
		}
	}
	exchange(trial->session, key_fields, &keys, &stream->keys);
}

bool stream_run(struct trial *trial, struct stream *stream)
{
	bool well = trial_agree(trial);

	if (well) {
		stream->fates = must(calloc(stream->moves.count, 1));
		prepare(trial, stream);
		if (trial->sending)
			stream_send(trial, stream);
		else
			stream_receive(trial, stream);
		free(stream->fates);
		well = trial_agree(trial);
	}
	records_free(&stream->moves);
	stream->breaks = false;
	return well;
}
