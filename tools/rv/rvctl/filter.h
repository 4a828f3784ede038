/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The options that narrow what show, top, history and monitor report. */
#ifndef RVCTL_FILTER_H
#define RVCTL_FILTER_H

#include "view.h"

/* As typed; 0 or NULL lets all pass. */
struct filter {
	uint64_t job;
	const char *global_id, *batch_job, *user, *peer, *state;
};

extern struct filter filter;

#define FILTER_OPTIONS									\
	{ "job", 0, "ID", "only the job with this number on this node",		\
	  .number = &filter.job, .least = 1, .most = UINT32_MAX },			\
	{ "global-id", 0, "ID", "only the job that has this ID on all its nodes",	\
	  .text = &filter.global_id },							\
	{ "batch-job", 0, "ID", "only this job of Slurm or PBS", .text = &filter.batch_job }, \
	{ "user", 'u', "USER", "only this user, by name or uid", .text = &filter.user },	\
	{ "peer", 0, "ADDRESS", "only this peer", .text = &filter.peer }

#define STATE_OPTION \
	{ "state", 0, "STATE", "only peers or ranks in this state", .text = &filter.state }

/* Call this first.  It ends the program if an option makes no sense. */
void filter_prepare(void);
bool filter_passes_job(uint64_t job, uint64_t global_id, uint64_t uid, const struct origin *origin);
bool filter_passes_address(const char *address);
/* Sets "hidden" in the jobs, ranks and peers that do not pass. */
void filter_view(struct view *view);

#endif /* RVCTL_FILTER_H */
