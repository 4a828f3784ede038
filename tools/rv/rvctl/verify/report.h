/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The report, which is the same on both sides of a run that came to its end. */
#ifndef RVCTL_VERIFY_REPORT_H
#define RVCTL_VERIFY_REPORT_H

#include "trial.h"

struct report {
	enum role role;			/* of this side */
	struct node nodes[ROLES];
	struct records trials;
	double seconds;
	const char *error;		/* why the run stopped early, or NULL */
};

/* report.c */
size_t report_count(const struct report *report, enum status status);
enum status report_status(const struct report *report);
struct json_object *node_json(const struct node *node, enum role role);
struct json_object *report_json(const struct report *report);

/* page.c */
void print_page(FILE *out, const struct report *report);

#endif /* RVCTL_VERIFY_REPORT_H */
