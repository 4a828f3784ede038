/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Checked traffic between two ranks of one process.
 *
 * A function here that sees a wrong event or wrong bytes prints what it saw
 * and gives -EBADMSG.
 */
#ifndef RV_SELFTESTS_END_H
#define RV_SELFTESTS_END_H

#include "rank.h"

#define END_BUF_LEN	(4 * PAGE)
#define NUMBERED_LEN	8

/* More writes than a lane has receives, even after a small ring has taken some. */
#define STALL_WRITES	256
#define SMALL_RING	8

/* A rank with one connection and one registered buffer. */
struct end {
	struct rank rank;
	struct conn conn;
	struct region buf;
};

/* Follows rank_init() on @end->rank.  Does nothing if the rank is open. */
int end_start(struct end *end);
/* Starts both ends and connects them. */
int ends_connect(struct end *a, struct end *b);
/* Makes @end another rank of the job of @model, sharing its connection. */
int end_join(struct end *end, const struct end *model);

/* Takes the next event, which must complete write @wr_id, and returns its status. */
int take_completion(struct rank *rank, __u64 wr_id);
/* Takes the next event, which must be the arrival of a write tagged @low_bits. */
int take_arrival(struct rank *rank, __u32 low_bits);

/* Posts until the connection has room and is not being repaired. */
int conn_post_patiently(const struct conn *conn, struct rv_post_write_params *write);
/* Writes what @src holds to @dst, and checks both events and the bytes. */
int deliver(const struct conn *conn, const struct region *src, const struct region *dst);
/* The same, after filling @src with bytes that no earlier call has sent. */
int transfer(const struct conn *conn, const struct region *src, const struct region *dst);
int ends_transfer(struct end *from, struct end *to);
/* A transfer in each direction. */
int ends_exchange(struct end *a, struct end *b);
/* Writes new bytes at @dst and returns the status of the completion. */
int write_status(struct end *from, const struct region *dst);

/* A write of NUMBERED_LEN bytes whose wr_id and tag are both @number. */
struct rv_post_write_params numbered_write(const struct end *from, const struct end *to,
					   __u32 number);
/* Posts the writes numbered from @first up to, but without, @limit. */
int post_numbered(struct end *from, struct end *to, __u32 first, __u32 limit);
/* Take the events of those writes, which must have succeeded in order. */
int take_completions(struct end *from, __u32 first, __u32 limit);
int take_arrivals(struct end *to, __u32 first, __u32 limit);

/* Breaks a lane with a write to a wrong key, whose reply it leaves in @reply. */
int break_lane(struct end *from, struct end *to, struct rv_post_write_params_out *reply);
/* Breaks a lane and waits until both ends have connected it again. */
int break_and_recover(struct end *from, struct end *to);

/*
 * Connects the ends with a small ring at @to and posts STALL_WRITES numbered
 * writes, so that later ones stay in flight until ends_resume().  It needs the
 * parameters extend_wire and max_backlog to be 0.
 */
int ends_stall(struct end *from, struct end *to);
int ends_resume(struct end *from, struct end *to);

/*
 * Connects the ends with a small ring at @to, overfills it with 2 * SMALL_RING
 * numbered writes and breaks a lane.  If extend_wire is 0, its repair waits
 * until @to takes them.
 */
int ends_hold_in_repair(struct end *from, struct end *to, struct rv_post_write_params_out *reply);

#endif /* RV_SELFTESTS_END_H */
