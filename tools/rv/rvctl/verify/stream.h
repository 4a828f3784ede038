/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A stream is a list of writes that both sides know.  The sender posts them and tells
 * over TCP what became of each.  The target holds that against its events and its memory.
 */
#ifndef RVCTL_VERIFY_STREAM_H
#define RVCTL_VERIFY_STREAM_H

#include "buffer.h"

/* A write's ID and tag are the low bits of its stream's serial number, then its index. */
#define INDEX_BITS	16
#define SERIAL_BITS	15
#define COMPLETIONS	64	/* that are read at once */
#define NAP_MS		5

struct move {
	uint64_t from, to;	/* offsets in the two regions */
	uint32_t length;
	bool refused;		/* it goes to the revoked region */
};

enum fate { FATE_UNSENT, FATE_POSTED, FATE_ACKNOWLEDGED, FATE_FAILED };

struct keys {
	uint64_t iova, rkey, revoked_iova, revoked_rkey;
};

struct stream {
	/* Set by the caller */
	struct buffer *buffer;		/* the source, or the target */
	struct buffer *revoked;		/* on the target: wiped, and to stay so; or NULL */
	bool burst;			/* post all at once, in batches */
	struct records moves;		/* in the order of their places in each target */
	bool breaks;			/* a move is refused, so that others may fail too */

	uint64_t serial, seed;
	struct keys keys;
	uint8_t *fates;			/* enum fate */
	double seconds;			/* that the sender took */
};

/* stream.c */
void stream_add(struct stream *stream, struct move move);
/* Returns whether the trial can go on.  The stream is then empty, and can be used again. */
bool stream_run(struct trial *trial, struct stream *stream);
/* Waits NAP_MS at most, and returns how many completions it stored. */
int stream_collect(struct trial *trial, struct rv_completion *completions);
uint32_t stream_tag(const struct stream *stream, size_t index);
/* Returns false if @tag is of none of the stream's writes. */
bool stream_index(const struct stream *stream, uint64_t tag, size_t *index);
void note_stray_event(struct trial *trial, const struct rv_completion *event);

/* send.c and receive.c */
void stream_send(struct trial *trial, struct stream *stream);
void stream_receive(struct trial *trial, struct stream *stream);

static inline const struct move *stream_move(const struct stream *stream, size_t index)
{
	return record_at(&stream->moves, index);
}

#endif /* RVCTL_VERIFY_STREAM_H */
