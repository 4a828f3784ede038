// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The checks of the largest region that both nodes can register. */
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "room.h"
#include "stream.h"

/* Not a whole number of pages, so that writes start and end all over them. */
#define PIECE		(256 * KIB - 1021)
#define PROBE		(2 * MIB)
/* No link is too slow for this, which is well past a page list of one level. */
#define ALWAYS_IN_TIME	(16 * MIB)
#define SECONDS		15
/* The bytes of its first and last page that an unaligned region leaves out. */
#define HEAD		1235
#define TAIL		77

static const struct field room_fields[] = {
	FIELD_OF(room, bytes, NUMBER),
	FIELD_OF(room, limit, NUMBER),
	{}
};

/*
 * The source is read from its end, so that the same fault in both page lists cannot
 * cancel out.  Returns the seconds that the writes took, on the sender only.
 */
static double fill_region(struct trial *trial, struct buffer *buffer)
{
	struct stream stream = { .buffer = buffer };

	buffer_open(trial, buffer);
	for (uint64_t at = 0; at < buffer->length; at += PIECE) {
		uint32_t length = MIN(PIECE, buffer->length - at);

		stream_add(&stream, (struct move){
			buffer->length - at - length, at, .length = length
		});
	}
	stream_run(trial, &stream);
	buffer_close(buffer);
	return stream.seconds;
}

/* Takes the smaller room.  Of two equal ones, the server's counts, unless the client chose it. */
static struct room agree_on_room(struct trial *trial, struct room ours)
{
	enum role role = role_of(trial->session);
	struct room rooms[ROLES], room;

	rooms[role] = ours;
	exchange(trial->session, room_fields, &ours, &rooms[!role]);
	if (rooms[!role].limit >= LIMITS)
		session_refuse(EXIT_FAULT, "a limit is not known; install the same rvctl on both");
	trial->limited_by = rooms[ROLE_CLIENT].bytes < rooms[ROLE_SERVER].bytes ? ROLE_CLIENT :
										  ROLE_SERVER;
	room = rooms[trial->limited_by];
	if (room.limit == LIMIT_OPTION)
		trial->limited_by = ROLE_CLIENT;
	trial->region_bytes = room.bytes;
	trial->limit = &limit_words[room.limit];
	return room;
}

static struct room choose_room(struct trial *trial)
{
	struct room ours = room_here(trial), both;
	double seconds;

	room_limit(&ours, trial->choices->max_region, LIMIT_OPTION);
	both = agree_on_room(trial, ours);
	if (both.bytes <= ALWAYS_IN_TIME)
		return both;

	seconds = fill_region(trial, &(struct buffer){ .length = PROBE });
	if (seconds > 0) {
		uint64_t in_time = PROBE * SECONDS / seconds;

		room_limit(&ours, MAX(ALWAYS_IN_TIME, in_time - in_time % MIB), LIMIT_TIME);
	}
	return agree_on_room(trial, ours);
}

static void check_largest(struct trial *trial, bool aligned)
{
	struct room room = choose_room(trial);
	struct buffer buffer = { .length = room.bytes, .measured = true };

	if (room.bytes < SMALLEST_LARGEST) {
		if (trial->limited_by == role_of(trial->session))
			trial_skip(trial, trial->limit->remedy, "%s leaves only %" PRIu64 " KiB",
				   trial->limit->phrase, room.bytes / KIB);
		return;
	}
	if (!aligned) {
		buffer.skew = getpagesize() + HEAD;
		buffer.length -= HEAD + TAIL;
	}
	fill_region(trial, &buffer);
}

void check_largest_aligned(struct trial *trial)
{
	check_largest(trial, true);
}

void check_largest_unaligned(struct trial *trial)
{
	check_largest(trial, false);
}
