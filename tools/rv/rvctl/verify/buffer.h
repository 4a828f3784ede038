/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A region with a margin of guard bytes on either side, in memory of a chosen kind. */
#ifndef RVCTL_VERIFY_BUFFER_H
#define RVCTL_VERIFY_BUFFER_H

#include "trial.h"

#define MARGIN 4096

enum backing {
	BACKING_SCATTERED,	/* base pages that do not lie side by side */
	BACKING_HUGE,		/* the region's middle is where two huge pages meet */
	BACKING_SHARED,		/* mapped twice, so that it can be read after one is unmapped */
};

struct buffer {
	/* Set by the caller */
	enum backing backing;
	size_t length;
	size_t skew;			/* from a multiple of 2 MiB to the region, if scattered */
	struct rv_endpoint *endpoint;	/* NULL for the session's */
	bool measured;			/* @length is from room_here(), so do not ask again */

	uint8_t *bytes;			/* the region, for reading and filling */
	uint8_t *address;		/* the region, as it is registered */
	struct rv_region region;	/* keeps its key after a revocation */
	bool held;
	uint8_t *mapping, *alias;
	size_t mapped;
};

/*
 * It makes a source for the sender, and a target full of guard bytes for the other side.
 * If it cannot, it fails or skips the trial; buffer_close() follows in any case.
 */
bool buffer_open(struct trial *trial, struct buffer *buffer);
void buffer_close(struct buffer *buffer);
void buffer_wipe(struct buffer *buffer);
/* Revokes the key before it returns, and keeps the memory. */
bool buffer_evict(struct buffer *buffer);

#endif /* RVCTL_VERIFY_BUFFER_H */
