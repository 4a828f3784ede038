// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The check of repairs.  A write with a revoked key breaks the QP that carries it.
 * That needs no privilege, and cannot reach another job, which has QPs of its own.
 */
#include "pattern.h"
#include "stream.h"

#define WRITES		192
#define LARGE		(8 * KIB)
#define SMALL		256
#define LARGE_EVERY	8

/* Small writes crowd the break with events, and it can cut a large one in two. */
static void add_round(struct stream *stream, uint64_t round, bool with_break)
{
	size_t breaker = WRITES / 4 + scramble(round) % (WRITES / 2);
	uint64_t at = 0;

	for (size_t i = 0; i < WRITES; i++) {
		uint64_t dice = scramble(round * WRITES + i);
		size_t slot = (i + round) % LARGE_EVERY ? SMALL : LARGE;

		if (with_break && i == breaker)
			stream_add(stream, (struct move){ .length = SMALL, .refused = true });
		stream_add(stream, (struct move){ at, at, .length = 1 + dice % (slot - 1) });
		at += slot;
	}
}

void check_repair(struct trial *trial)
{
	struct buffer buffer = { .length = WRITES * SMALL + WRITES / LARGE_EVERY * LARGE };
	struct buffer revoked = { .length = SMALL };
	struct stream stream = { .buffer = &buffer, .revoked = &revoked };
	uint64_t breaks = trial->choices->reconnects;

	if (buffer_open(trial, &buffer) && !trial->sending && buffer_open(trial, &revoked) &&
	    !buffer_evict(&revoked))
		trial_fail(trial, "%s", rv_last_error());

	/* In the last round every write has to succeed. */
	for (uint64_t round = 0; round <= breaks; round++) {
		add_round(&stream, round, round < breaks);
		if (!stream_run(trial, &stream))
			break;
	}
	buffer_close(&revoked);
	buffer_close(&buffer);
}
