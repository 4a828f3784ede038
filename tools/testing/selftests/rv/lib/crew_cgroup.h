/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A cgroup for the soak's job on this host, and in it one for each rank. */
#ifndef RV_SELFTESTS_CREW_CGROUP_H
#define RV_SELFTESTS_CREW_CGROUP_H

#include <stdbool.h>

#define WHOLE_JOB	(-1)

int crew_cgroup_create(void);
/* Kills whatever is still in the groups. */
void crew_cgroup_remove(void);
/* Moves the calling process. */
int crew_cgroup_enter(int rank);

/* Waits until the rank, or the WHOLE_JOB, has frozen or thawed. */
int crew_cgroup_freeze(int rank, bool frozen);

/* Reclaims what it can, and throttles the rank above @percent of what it used before. */
int crew_cgroup_squeeze(int rank, unsigned int percent);
int crew_cgroup_relax(int rank);

#endif /* RV_SELFTESTS_CREW_CGROUP_H */
