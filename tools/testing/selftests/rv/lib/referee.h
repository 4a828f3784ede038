/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * What host 0 of the soak expects of the crew.  A function that is disappointed
 * ends the program through fail(), so none returns an error.
 */
#ifndef RV_SELFTESTS_REFEREE_H
#define RV_SELFTESTS_REFEREE_H

#include "crew.h"

#define FAILURE_WAIT_MS		(STREAM_RECONNECT_S * 1000 + patience_ms())

#define for_each_side(side)	for (int side = 0; side < 2; side++)

struct referee {
	unsigned int ranks;		/* on each host */
	/* For the report of a failure. */
	unsigned int seed;
	const char *doing;
	void (*print_summary)(void);
};

extern struct referee referee;
extern struct crew crew;

void fail(const char *fmt, ...) __printf(1, 2);

/* Every order also fails if a rank has found a broken promise. */
int order_named(const char *name, int side, enum order_type type, int arg0, int arg1);
#define order(side, type, arg0, arg1)	order_named(#type, side, ORDER_##type, arg0, arg1)

void refresh_boards(void);
/* Keeps the counts of a host whose ranks are gone, and clears its boards. */
void retire_boards(int side);
unsigned int ranks_in_state(int side, enum stream_state state);
/* Over all ranks of all jobs so far. */
__u64 total(enum stream_count count);

/* Each look costs both hosts a round trip, so this looks less often than wait_for(). */
#define comes_true(cond, limit_ms) ({						\
	__u64 __start = now_ms();						\
	bool __met;								\
										\
	do {									\
		refresh_boards();						\
		__met = (cond);							\
	} while (!__met && now_ms() - __start < (limit_ms) && !usleep(50000));	\
	__met;									\
})

/* Every rank is connected, has done what it was told, and receives. */
void expect_flow(void);
/* Every stream but those of this rank gets through a window.  Returns the ms that took. */
int expect_bystanders(int side, int rank);
void expect_count_above(enum stream_count count, __u64 old, const char *complaint);

/* Gives the rank ORDER_WRONG_RKEY or ORDER_RECONNECT, and waits until a broken lane is back. */
void force_repair(int side, int rank, enum order_type how);
/* Waits until each rank of the host keeps a whole window for each rank in the mask. */
void save_windows(int side, __u32 receivers);

void start_job(void);
/* Ends the posting, and waits for all completions. */
void drain(void);
/* Drains, and expects every write that succeeded to arrive. */
void settle_writes(void);
void finish_job(void);

#endif /* RV_SELFTESTS_REFEREE_H */
