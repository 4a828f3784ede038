/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Jobs as a batch system would start them, and what is left of them afterwards. */
#ifndef RVCTL_TESTS_BATCH_H
#define RVCTL_TESTS_BATCH_H

#include "jobs.h"

/* The history outlasts a case, so each has four users and a batch job of its own. */
uid_t case_user(int number);
char *case_batch_job(void);
void as_first_user(void);
void as_second_user(void);

/* Moves the case to a cgroup, which goes when it ends.  The path starts with a slash. */
void enter_cgroup(const char *path);
/* The same for a task of the case's job of Slurm. */
char *enter_slurm_job(void);

void open_as(struct end *end, int node, uid_t uid);
/* Adds @other as a peer, whatever its uid and options. */
void add_unchecked(struct end *end, const struct end *other);
/* Adds each to the other, whatever their options, and starts to connect them. */
void start_connecting(struct end *a, struct end *b);

/* The events of this kind in "rvctl history" with these options, as an array. */
struct json_object *events(void (*prepare)(void), const char *event, const char *choices);
size_t count_events(void (*prepare)(void), const char *event, const char *choices);
/* Waits for the one event of this kind that the end's job has about @peer, which may be NULL. */
struct json_object *await_event(const struct end *end, const char *event, const struct end *peer);

#endif /* RVCTL_TESTS_BATCH_H */
