// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "referee.h"

#define for_each_board(board)							\
	for (unsigned int __i = 0;						\
	     __i < 2 * referee.ranks && ((board) = &crew.boards[__i % 2][__i / 2]); __i++)

/* The data flows again when every rank has received this many writes. */
#define WRITES_AFTER_FAULT	8

struct referee referee = { .ranks = 4, .doing = "start" };
struct crew crew;

static struct stream_board noted[2][STREAM_MAX_RANKS];
static __u64 earlier_counts[NR_COUNTS];
static unsigned int job_number;

unsigned int ranks_in_state(int side, enum stream_state state)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < referee.ranks; i++)
		count += crew.boards[side][i].state == state;
	return count;
}

void fail(const char *fmt, ...)
{
	va_list args;

	referee.print_summary();
	printf("FAILED in %s, seed %u: ", referee.doing, referee.seed);
	va_start(args, fmt);
	vprintf(fmt, args);
	va_end(args);
	printf("\n");
	for_each_side(side)
		printf("host %d: %u ranks starting, %u up, %u recovering, %u failed\n", side,
		       ranks_in_state(side, STREAM_STARTING), ranks_in_state(side, STREAM_UP),
		       ranks_in_state(side, STREAM_RECOVERING),
		       ranks_in_state(side, STREAM_FAILED));
	exit(EXIT_FAILURE);
}

__u64 total(enum stream_count count)
{
	const struct stream_board *board;
	__u64 sum = earlier_counts[count];

	for_each_board(board)
		sum += board->counts[count];
	return sum;
}

int order_named(const char *name, int side, enum order_type type, int arg0, int arg1)
{
	int ret = crew_order(&crew, side, type, arg0, arg1);

	if (ret < 0)
		fail("%s on host %d: %s", name, side, strerror(-ret));
	if (total(COUNT_LOST) || total(COUNT_DUPLICATED) || total(COUNT_CORRUPT) ||
	    total(COUNT_ERRORS))
		fail("a rank has found a broken promise");
	return ret;
}

void refresh_boards(void)
{
	for_each_side(side)
		order(side, REPORT, 0, 0);
}

static void note_boards(void)
{
	refresh_boards();
	memcpy(noted, crew.boards, sizeof(noted));
}

static bool all_flowing(void)
{
	bool flowing = true;

	for_each_side(side) {
		if (ranks_in_state(side, STREAM_FAILED))
			fail("the connection has failed on host %d", side);
		for (unsigned int i = 0; i < referee.ranks; i++) {
			const struct stream_board *board = &crew.boards[side][i];

			flowing &= board->state == STREAM_UP &&
				   !memcmp(&board->done, &board->ordered, sizeof(board->done)) &&
				   board->counts[COUNT_WRITES] >=
				   noted[side][i].counts[COUNT_WRITES] + WRITES_AFTER_FAULT;
		}
	}
	return flowing;
}

void expect_flow(void)
{
	note_boards();
	/* Ranks report a stall themselves, with details, well before this. */
	if (!comes_true(all_flowing(), 3 * FAILURE_WAIT_MS))
		fail("the data does not flow again");
}

/* Returns whether some stream that the victim has no part in is lagging, and describes it. */
static bool find_laggard(int victim_side, int victim, char *text, size_t size)
{
	for_each_side(side) {
		for (unsigned int i = 0; i < referee.ranks * referee.ranks; i++) {
			unsigned int from = i / referee.ranks, to = i % referee.ranks;
			__u64 writes = crew.boards[side][to].writes_from[from] -
				       noted[side][to].writes_from[from];

			/* More than a window cannot all have been under way before. */
			if ((side == victim_side ? to : from) == victim || writes > WINDOW_WRITES)
				continue;
			snprintf(text, size, "rank %u of host %d has got %llu writes from rank %u",
				 to, side, writes, from);
			return true;
		}
	}
	return false;
}

int expect_bystanders(int side, int rank)
{
	__u64 start = now_ms();
	char text[100];

	note_boards();
	if (!comes_true(!find_laggard(side, rank, text, sizeof(text)), patience_ms()))
		fail("rank %d of host %d stalls bystanders: %s", rank, side, text);
	return now_ms() - start;
}

void expect_count_above(enum stream_count count, __u64 old, const char *complaint)
{
	if (!comes_true(total(count) > old, patience_ms()))
		fail("%s", complaint);
}

void force_repair(int side, int rank, enum order_type how)
{
	const __u64 *repairs = &crew.boards[side][rank].counts[COUNT_REPAIRS];
	__u64 old = *repairs;

	order_named("breaking a lane", side, how, rank, 0);
	if (!comes_true(*repairs > old, patience_ms()))
		fail("a broken lane is not repaired");
}

static bool all_saved(int side, __u32 receivers)
{
	for (unsigned int i = 0; i < referee.ranks; i++)
		if (crew.boards[side][i].saved != receivers)
			return false;
	return true;
}

void save_windows(int side, __u32 receivers)
{
	order(side, SAVE, receivers, 0);
	if (!comes_true(all_saved(side, receivers), patience_ms()))
		fail("the ranks of host %d get no new windows", side);
}

/* A host that has rebooted has no ranks. */
static bool all_drained(void)
{
	const struct stream_board *board;

	for_each_board(board)
		if (board->life && !board->drained)
			return false;
	return true;
}

/* Writes of the open windows that succeeded and that their receivers have not seen. */
static unsigned int writes_unseen(void)
{
	unsigned int count = 0;

	for_each_side(side) {
		for (unsigned int i = 0; i < referee.ranks * referee.ranks; i++) {
			unsigned int from = i / referee.ranks, to = i % referee.ranks;
			struct window_mark *sent = &crew.boards[side][from].sent[to];
			struct window_mark *seen = &crew.boards[!side][to].received[from];

			if (same_window(&sent->id, &seen->id))
				count += __builtin_popcountll(sent->writes & ~seen->writes);
		}
	}
	return count;
}

void retire_boards(int side)
{
	for (int count = 0; count < NR_COUNTS; count++)
		for (unsigned int i = 0; i < referee.ranks; i++)
			earlier_counts[count] += crew.boards[side][i].counts[count];
	memset(crew.boards[side], 0, sizeof(crew.boards[side]));
}

void start_job(void)
{
	for_each_side(side)
		retire_boards(side);
	job_number++;
	for_each_side(side)
		order(side, START, job_number, referee.ranks);
}

void drain(void)
{
	for_each_side(side)
		order(side, DRAIN, 0, 0);
	if (!comes_true(all_drained(), 3 * FAILURE_WAIT_MS))
		fail("writes stay outstanding");
}

void settle_writes(void)
{
	drain();
	if (!comes_true(!writes_unseen(), patience_ms())) {
		earlier_counts[COUNT_LOST] += writes_unseen();
		fail("writes succeeded but never arrived");
	}
}

void finish_job(void)
{
	settle_writes();
	for_each_side(side)
		order(side, STOP, 0, 0);
}
