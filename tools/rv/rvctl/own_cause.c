// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Asking the driver why rvctl's own connection is not well.  librv can only list what may be. */
#include <unistd.h>

#include "view.h"

/* A rank can learn of a failure before the driver has noted its cause. */
#define PATIENCE_SECONDS	1
#define LOOK_SECONDS		0.02

/* The process has one job, and that has one peer. */
static const struct peer *own_peer(const struct view *view)
{
	const struct rank *rank;
	const struct peer *peer;

	for_each_record(rank, &view->ranks) {
		if (rank->pid != (uint64_t)getpid() || rank->state == RV_NL_RANK_CLOSING)
			continue;
		for_each_record(peer, &view->peers)
			if (peer->key.job == rank->key.job)
				return peer;
	}
	return NULL;
}

/* Returns the cause's name and explanation, or NULL if the driver tells none. */
char *own_cause(void)
{
	double deadline = now() + PATIENCE_SECONDS;
	bool may_come = netlink_is_usable();
	char *cause = NULL;

	while (may_come) {
		const struct peer *peer;
		struct view view;

		view_read(&view, 0);
		peer = own_peer(&view);
		if (peer && peer->reason.cause)
			cause = format("%s: %s", choice_name(cause_names, peer->reason.cause),
				       peer->reason.explanation);
		may_come = peer && !cause && peer->state != RV_NL_QP_UP && now() < deadline;
		view_free(&view);
		if (may_come)
			sleep_until(now() + LOOK_SECONDS);
	}
	return cause;
}
