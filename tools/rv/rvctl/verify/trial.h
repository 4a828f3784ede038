/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A trial is one check in one direction.  Both sides run the same code, one as the
 * sender and one as the target, and each notes what it finds in a result of its own.
 * They stay in step because they branch only on what they have both been told.
 */
#ifndef RVCTL_VERIFY_TRIAL_H
#define RVCTL_VERIFY_TRIAL_H

#include "node.h"

/* From best to worst. */
enum status { STATUS_PASSED, STATUS_SKIPPED, STATUS_FAILED, STATUSES };

struct result {
	uint64_t status;
	char finding[400], remedy[200];

	/* Counted by the sender */
	uint64_t writes, acknowledged_writes, acknowledged_bytes, failed_writes, reconnects;
	/* Counted by the target */
	uint64_t events, lost_events, duplicate_events, stray_events;
	uint64_t damaged_writes, damaged_guard_bytes;
};

/* Bounds of the choices.  A smaller region would say nothing about large ones. */
#define SMALLEST_LARGEST	MIB
#define MAX_REGION		(4096 * MIB)
#define MAX_RECONNECTS		10000

/* The client's choices, which the server adopts. */
struct choices {
	uint64_t checks;		/* a bit for each */
	uint64_t max_region, reconnects;
};

struct trial {
	const char *check;
	enum role sender;
	struct result results[ROLES];	/* the other side's as of the last trial_agree() */
	double seconds;

	/* Set by the checks of the largest region */
	uint64_t region_bytes;
	const struct limit_words *limit;
	enum role limited_by;

	/* While it runs */
	struct session *session;
	const struct choices *choices;
	struct result *ours;
	bool sending;
};

extern const char *const status_names[];
extern const struct field result_fields[];

/* The first finding of the worst status stays. */
void trial_fail(struct trial *trial, const char *template, ...) __printf(2, 3);
void trial_skip(struct trial *trial, const char *remedy, const char *template, ...) __printf(3, 4);
/* For a fault after which no check can run.  It tells the other side, and exits. */
void __noreturn trial_abort(struct trial *trial, const char *template, ...) __printf(2, 3);
/* Exits if the user has given up. */
void obey_interrupt(void);
/* The same, and if the other side has.  Only for when that side has nothing else to say. */
void trial_look_up(struct trial *trial);
/* Exchanges the results so far, and returns whether both sides can go on. */
bool trial_agree(struct trial *trial);
/* The two sides' results as one, which is the same on both. */
struct result trial_result(const struct trial *trial);

/* Seconds to wait for the driver.  The other side waits longer, and so learns the cause. */
static inline double trial_patience(const struct trial *trial)
{
	return trial->session->timeout_s / 2.0;
}

unsigned int trial_qps(struct trial *trial);

/* The checks: data.c, revoke.c, repair.c and largest.c */
void check_data(struct trial *trial);
void check_burst(struct trial *trial);
void check_huge_pages(struct trial *trial);
void check_revoke_unmap(struct trial *trial);
void check_revoke_close(struct trial *trial);
void check_repair(struct trial *trial);
void check_largest_aligned(struct trial *trial);
void check_largest_unaligned(struct trial *trial);

#endif /* RVCTL_VERIFY_TRIAL_H */
