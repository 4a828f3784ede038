/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The streaming ranks of two hosts, and what can be done to them.  Host 0 gives
 * the orders, to itself and to host 1.
 */
#ifndef RV_SELFTESTS_CREW_H
#define RV_SELFTESTS_CREW_H

#include "crew_cgroup.h"
#include "partner.h"
#include "stream.h"

enum order_type {
	ORDER_REPORT,
	ORDER_START,		/* job number, ranks; each job has new addresses */
	ORDER_DRAIN,
	ORDER_STOP,		/* fails unless the device gets all its objects back */
	ORDER_RESTART,		/* kills all ranks, and starts the same job again at once */
	ORDER_KILL,		/* rank; starts it again, and returns the ms it took to exit */
	ORDER_FORK,		/* rank; waits for its helper */
	ORDER_ORPHAN,		/* rank; kills it, and fails unless its helper's file is detached */
	ORDER_REVIVE,		/* rank */
	ORDER_KILL_HELPER,	/* rank */
	ORDER_FREEZE,		/* rank or WHOLE_JOB, whether it is frozen */
	ORDER_SQUEEZE,		/* rank, percent of its memory that it may keep */
	ORDER_RELAX,		/* rank */
	ORDER_SAVE,		/* stream_board's save and ration, for all ranks */
	ORDER_SIGNAL,		/* rank, signal */
	ORDER_WRONG_RKEY,	/* rank */
	ORDER_RECONNECT,	/* rank */
	ORDER_REMAP,		/* rank */
	ORDER_DISTURB,		/* percent of packets lost, ms of delay */
	ORDER_REMOVE_ADDRESS,
	ORDER_SPARE_ADDRESS,	/* whether it is present */
	ORDER_REMOVE_DEVICE,	/* returns the ms it took */
	ORDER_ADD_DEVICE,
	ORDER_QUIT,
};

struct crew {
	struct partner partner;
	/* Both hosts' boards as of their last orders. */
	struct stream_board boards[2][STREAM_MAX_RANKS];

	struct stream_board *live_boards;
	struct stream_job job;
	pid_t pids[STREAM_MAX_RANKS];
	int idle_objects;
};

/*
 * Lowers max_backlog and makes cgroups, until the program exits.  Ends the program
 * if this host is not fit, or the other does not answer.
 */
void crew_init(struct crew *crew);
int crew_order(struct crew *crew, int side, enum order_type type, int arg0, int arg1);
/* On host 1: obeys until ORDER_QUIT. */
int crew_serve(struct crew *crew);

#endif /* RV_SELFTESTS_CREW_H */
