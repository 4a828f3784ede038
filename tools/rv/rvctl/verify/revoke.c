// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The checks that a key stops working when its region has gone. */
#include <sys/mman.h>

#include "room.h"
#include "stream.h"
#include "system.h"

#define SLOT		(8 * KIB)
#define POLL_SECONDS	0.005

/* Writes take the QPs in turn, so each gets one.  The first has a single byte. */
static bool write_to_all_qps(struct trial *trial, struct stream *stream, bool refused)
{
	for (uint64_t at = 0; at < stream->buffer->length; at += SLOT)
		stream_add(stream, (struct move){ at, at, at ? SLOT - 1 : 1, refused });
	return stream_run(trial, stream);
}

/* The driver revokes in the background, and promises to do so before it unpins. */
static void unmap(struct trial *trial, struct buffer *buffer)
{
	double deadline = now() + trial_patience(trial);
	uint64_t pinned = pinned_bytes();

	if (pinned == NO_NUMBER) {
		trial_skip(trial, "mount /proc", "it cannot be seen when the pages are unpinned");
		return;
	}
	if (rv_deregister(buffer->endpoint, &buffer->region)) {
		trial_fail(trial, "%s", rv_last_error());
		return;
	}
	munmap(buffer->alias, buffer->mapped);
	buffer->alias = NULL;
	buffer->held = false;
	while (!interrupted && pinned_bytes() >= pinned) {
		if (now() > deadline) {
			trial_fail(trial, "the pages were still pinned %.1f s after munmap()",
				   trial_patience(trial));
			return;
		}
		sleep_until(now() + POLL_SECONDS);
	}
}

static void close_rank(struct trial *trial __always_unused, struct buffer *buffer)
{
	rv_close(buffer->endpoint);
	buffer->endpoint = NULL;
	buffer->held = false;
}

/*
 * The key must work first, or its refusal would prove nothing.  The second region is
 * there from the start, so that it can have neither the key nor the address of the first.
 */
static void check_revocation(struct trial *trial, struct buffer *doomed,
			     void (*revoke)(struct trial *trial, struct buffer *buffer))
{
	struct buffer lasting = { .length = (trial_qps(trial) + 1) * SLOT };
	struct stream stream = { .buffer = trial->sending ? &lasting : doomed };

	doomed->backing = BACKING_SHARED;
	doomed->length = lasting.length;
	if (buffer_open(trial, &lasting) && !trial->sending)
		buffer_open(trial, doomed);

	if (write_to_all_qps(trial, &stream, false)) {
		if (!trial->sending) {
			buffer_wipe(doomed);
			revoke(trial, doomed);
			stream.buffer = &lasting;
			stream.revoked = doomed;
		}
		if (write_to_all_qps(trial, &stream, true))
			write_to_all_qps(trial, &stream, false);
	}
	buffer_close(doomed);
	buffer_close(&lasting);
}

void check_revoke_unmap(struct trial *trial)
{
	check_revocation(trial, &(struct buffer){}, unmap);
}

/* Keys belong to the job, so the region can be a second rank's while the first gets the events. */
void check_revoke_close(struct trial *trial)
{
	struct buffer doomed = {};

	if (!trial->sending && session_open_rank(trial->session, &doomed.endpoint))
		trial_fail(trial, "a second rank cannot attach: %s", rv_last_error());
	check_revocation(trial, &doomed, close_rank);
	if (doomed.endpoint != trial->session->endpoint)
		rv_close(doomed.endpoint);
}
