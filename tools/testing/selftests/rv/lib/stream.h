/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A rank that streams checked writes to and from every rank of another host.
 *
 * It works as PSM3 does.  Datagrams on the control network ask the receiver for
 * a window, which it registers and grants.  After a failed write the sender
 * waits for the lane's connection count to change, asks whether the write
 * arrived, and posts it again if not.
 */
#ifndef RV_SELFTESTS_STREAM_H
#define RV_SELFTESTS_STREAM_H

#include <netinet/in.h>

#include "node.h"
#include "util.h"

#define STREAM_MAX_RANKS	8
#define WINDOW_WRITES		64
#define STREAM_RECONNECT_S	(slowdown() > 1 ? 45 : 20)

struct stream_job {
	__u64 key;
	__u32 run;			/* how often it was restarted with that key */
	unsigned int ranks;		/* on each host */
	struct node local, remote;
	struct in_addr control_addr;	/* of the other host */
};

/* A killed rank is started again, in its next life.  Lives count from 1. */
struct window_id {
	__u32 sender_life;
	__u32 receiver_life;
	__u32 number;
};

/* The writes of a window that have succeeded or have arrived, a bit for each. */
struct window_mark {
	struct window_id id;
	__aligned_u64 writes;
};

enum stream_count {
	COUNT_WRITES,		/* arrived and checked */
	COUNT_RESUBMITTED,
	COUNT_ARRIVED_ANYWAY,	/* failed at the sender, and not posted again */
	COUNT_REPAIRS,		/* a lane came back after this rank had broken it */
	COUNT_CASUALTIES,	/* failed at the sender, with the right rkey */
	COUNT_PAUSES,		/* a rationed write was refused, as its receiver is behind */
	COUNT_LOST,		/* a completion or a receive event never came */
	COUNT_DUPLICATED,	/* one came twice */
	COUNT_CORRUPT,		/* wrong bytes, in a write's range or outside all */
	COUNT_ERRORS,		/* any other broken promise */
	NR_COUNTS
};

enum stream_state {
	STREAM_STARTING,
	STREAM_UP,
	STREAM_RECOVERING,
	STREAM_FAILED,
};

struct stream_mischief {
	__u32 wrong_rkeys;
	__u32 reconnects;
	__u32 remaps;
	__u32 forks;
};

/* Shared between a rank and its parent, so that it outlasts a SIGKILL. */
struct stream_board {
	/* Written by the parent. */
	__u32 life;
	bool drain;
	struct stream_mischief ordered;
	/*
	 * A halted rank grants no windows, so its senders have to save some up beforehand.
	 * These masks, and the one below, have a bit for each remote rank.
	 */
	__u32 save;			/* start on no new window */
	__u32 ration;			/* post the end of the window ever more slowly */

	/* Written by the rank. */
	struct stream_mischief done;
	enum stream_state state;
	bool drained;			/* posts no more, and has all its completions */
	__u32 saved;			/* has a whole window to post */
	pid_t helper;			/* the latest child, which only keeps rv_fd open */
	int rv_fd;
	__aligned_u64 counts[NR_COUNTS];
	__aligned_u64 writes_from[STREAM_MAX_RANKS];
	struct window_mark sent[STREAM_MAX_RANKS];
	struct window_mark received[STREAM_MAX_RANKS];
};

/* The ring of such a rank holds less than a window, and so is often full. */
static inline bool has_small_ring(unsigned int number)
{
	return number % 2;
}

bool same_window(const struct window_id *a, const struct window_id *b);

/* Runs until it is killed. */
void stream_run(const struct stream_job *job, unsigned int number, struct stream_board *board);

#endif /* RV_SELFTESTS_STREAM_H */
