/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Planting faults for rvctl doctor, and reading its report. */
#ifndef RVCTL_TESTS_DOCTOR_H
#define RVCTL_TESTS_DOCTOR_H

#include <sys/resource.h>

#include "command.h"

#define WITH_RV		"/tmp/with-rv.so"
#define DOCTOR		"doctor --json --libfabric " WITH_RV

/* The limit that as_limited_user() sets. */
extern rlim_t memlock;
void as_limited_user(void);

void write_file(const char *path, const char *content);
/* Adds rxe_spare, a device of the test adapter with this personality. */
void add_spare_like(const char *personality);
/* New devices get the guest's own personality again.  The end of the case does this too. */
void restore_personality(void);
/* Stands in for a build of PSM3, by the strings that tell the builds apart. */
void write_psm3(const char *path, bool with_rv);

/* The finding of @check, which must appear once and with this @status. */
const char *said(struct command doctor, const char *check, const char *status);
/* @fault is the only check that fails or warns. */
void check_names(struct command doctor, const char *fault, const char *status,
		 const char *finding, const char *remedy);
struct command check_says_nothing(struct command doctor);

/* These run DOCTOR with further @arguments. */
void check_fails(void (*prepare)(void), const char *arguments, const char *fault,
		 const char *finding, const char *remedy);
void check_warns(void (*prepare)(void), const char *arguments, const char *fault,
		 const char *finding, const char *remedy);
struct command check_is_quiet(void (*prepare)(void), const char *arguments);

#endif /* RVCTL_TESTS_DOCTOR_H */
