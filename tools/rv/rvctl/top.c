// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl top: rates, from the difference between two views. */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "filter.h"

#define CLEAR_SCREEN	"\033[H\033[J"
#define FRAME_LINES	8	/* of a screen, besides the rows */

static uint64_t interval_ms = 1000, reports;

/* Of a rank or of a peer. */
struct rate {
	struct key key;
	char name[COMMAND_SIZE];
	uint64_t pid, state, condition, reconnects, pinned_bytes, latency_ns, stalls;
	double sent_writes, sent_bytes, received_writes, received_bytes, failed_writes;
	double cache_hits, cache_misses;
};

#define RATE(member, ...) NAMED_FIELD(#member "_per_second", rate, member, __VA_ARGS__)

#define TRAFFIC_RATES					\
	RATE(sent_bytes, BYTE_RATE, "SENT/s"),		\
	RATE(sent_writes, REAL, "WRITES/s"),		\
	RATE(received_bytes, BYTE_RATE, "RECEIVED/s"),	\
	RATE(received_writes, REAL, NULL),		\
	RATE(failed_writes, REAL, NULL)

static const struct field rank_rate_fields[] = {
	NAMED_FIELD("job", rate, key.job, NUMBER, "JOB"),
	NAMED_FIELD("rank", rate, key.id, NUMBER, "FILE"),
	FIELD(rate, pid, NUMBER, "PID"),
	FIELD(rate, state, CHOICE, "STATE", .choices = rank_state_names),
	TRAFFIC_RATES,
	RATE(cache_hits, REAL, "HITS/s"),
	RATE(cache_misses, REAL, "MISSES/s"),
	FIELD(rate, pinned_bytes, BYTES, "PINNED"),
	NAMED_FIELD("command", rate, name, TEXT, "COMMAND"),
	{}
};

static const struct field peer_rate_fields[] = {
	NAMED_FIELD("job", rate, key.job, NUMBER, "JOB"),
	NAMED_FIELD("peer", rate, key.id, NUMBER, "PEER"),
	NAMED_FIELD("address", rate, name, TEXT, "ADDRESS"),
	FIELD(rate, state, CHOICE, NULL, .choices = state_names),
	NAMED_FIELD("", rate, condition, CHOICE, "STATE", .choices = condition_names),
	FIELD(rate, reconnects, NUMBER, "RECONNECTS"),
	TRAFFIC_RATES,
	FIELD(rate, latency_ns, DURATION, "LATENCY", .sparse = true),
	FIELD(rate, stalls, NUMBER, "STALLS"),
	{}
};

struct period {
	struct view before, after;
	double seconds;
};

/* A counter that fell belongs to a new object with an old number. */
static uint64_t rise(uint64_t before, uint64_t after)
{
	return after >= before ? after - before : after;
}

static double per_second(const struct period *period, uint64_t before, uint64_t after)
{
	return rise(before, after) / period->seconds;
}

static void traffic_rates(struct rate *rate, const struct period *period,
			  const struct traffic *old, const struct traffic *new)
{
	rate->sent_writes = per_second(period, old->sent_writes, new->sent_writes);
	rate->sent_bytes = per_second(period, old->sent_bytes, new->sent_bytes);
	rate->received_writes = per_second(period, old->received_writes, new->received_writes);
	rate->received_bytes = per_second(period, old->received_bytes, new->received_bytes);
	rate->failed_writes = per_second(period, old->failed_writes, new->failed_writes);
}

static void rank_rates(struct records *rates, const struct period *period)
{
	static const struct rank newcomer;
	const struct rank *rank, *old;

	for_each_record(rank, &period->after.ranks) {
		struct rate *rate;

		if (rank->hidden)
			continue;
		rate = records_add(rates);
		old = records_find(&period->before.ranks, rank, compare_keys) ?: &newcomer;
		rate->key = rank->key;
		rate->pid = rank->pid;
		rate->state = rank->state;
		rate->pinned_bytes = rank->pinned_bytes;
		memcpy(rate->name, rank->command, sizeof(rank->command));
		rate->cache_hits = per_second(period, old->cache_hits, rank->cache_hits);
		rate->cache_misses = per_second(period, old->cache_misses, rank->cache_misses);
		traffic_rates(rate, period, &old->traffic, &rank->traffic);
	}
}

static void peer_rates(struct records *rates, const struct period *period)
{
	static const struct peer newcomer;
	const struct peer *peer, *old;

	for_each_record(peer, &period->after.peers) {
		struct rate *rate;

		if (peer->hidden)
			continue;
		rate = records_add(rates);
		old = records_find(&period->before.peers, peer, compare_keys);
		if (!old || strcmp(old->address, peer->address))
			old = &newcomer;
		rate->key = peer->key;
		rate->state = peer->state;
		rate->condition = peer->condition;
		rate->reconnects = peer->reconnects;
		rate->latency_ns = rise(old->writes.total_ns, peer->writes.total_ns) /
				   (rise(old->writes.samples, peer->writes.samples) ?: 1);
		rate->stalls = rise(old->stalls, peer->stalls);
		memcpy(rate->name, peer->address, sizeof(peer->address));
		traffic_rates(rate, period, &old->traffic, &peer->traffic);
	}
}

static int busiest_first(const void *a, const void *b)
{
	const struct rate *left = a, *right = b;
	double more = left->sent_bytes + left->received_bytes -
		      (right->sent_bytes + right->received_bytes);

	return more ? (more > 0 ? -1 : 1) : compare_keys(a, b);
}

/* Each table gets half of the screen, and what the other leaves. */
static void fit_screen(struct records *ranks, struct records *peers)
{
	struct winsize screen;
	size_t rows;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) || !screen.ws_row)
		return;
	rows = MAX(screen.ws_row - FRAME_LINES, 2);
	ranks->count = MIN(ranks->count, rows - MIN(peers->count, rows / 2));
	peers->count = MIN(peers->count, rows - ranks->count);
}

static void print_text(const struct period *period, struct records *ranks, struct records *peers)
{
	bool screen = isatty(STDOUT_FILENO);
	const struct job *job;
	size_t jobs = 0;

	for_each_record(job, &period->after.jobs)
		jobs += !job->hidden;
	printf("%sjobs: %zu, ranks: %zu, peers: %zu, over %.1f s\n\n", screen ? CLEAR_SCREEN : "",
	       jobs, ranks->count, peers->count, period->seconds);
	if (screen)
		fit_screen(ranks, peers);
	print_table("Ranks", ranks);
	putchar('\n');
	print_table("Peers", peers);
	if (!screen)
		putchar('\n');
}

static void report(const struct period *period)
{
	struct records ranks = RECORDS(rate, rank_rate_fields);
	struct records peers = RECORDS(rate, peer_rate_fields);

	rank_rates(&ranks, period);
	peer_rates(&peers, period);
	records_sort(&ranks, busiest_first);
	records_sort(&peers, busiest_first);
	if (want_json) {
		struct json_object *line = must(json_object_new_object());

		json_add(line, "seconds", json_real(period->seconds));
		json_add(line, "ranks", records_json(&ranks));
		json_add(line, "peers", records_json(&peers));
		print_json(stdout, line);
	} else {
		print_text(period, &ranks, &peers);
	}
	records_free(&ranks);
	records_free(&peers);
}

static enum exit_status top(char **operands __always_unused)
{
	struct period period;
	double start = now();

	filter_prepare();
	catch_interrupts();
	view_read_existing(&period.before, filter.job);
	for (uint64_t done = 0; (!reports || done < reports) && !fflush(stdout); done++) {
		sleep_until(start + interval_ms / 1000.0);
		if (interrupted)
			break;
		period.seconds = now() - start;
		start += period.seconds;
		view_read(&period.after, filter.job);
		filter_view(&period.after);
		report(&period);
		view_free(&period.before);
		period.before = period.after;
	}
	view_free(&period.before);
	return EXIT_OK;
}

const struct command top_command = {
	.name = "top",
	.operands = "",
	.summary = "show live rates of ranks and peers, busiest first",
	.options = (const struct option_spec[]){
		{ "interval", 'i', "MS", "milliseconds between reports [1000]",
		  .number = &interval_ms, .least = 10, .most = 86400000 },
		{ "count", 'c', "N", "stop after N reports [never]",
		  .number = &reports, .least = 1, .most = UINT32_MAX },
		FILTER_OPTIONS,
		STATE_OPTION,
		{}
	},
	.repeatable = NAMES("interval", "count", "job"),
	.run = top,
};
