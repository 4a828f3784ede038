// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl survey: its options, the probes that run side by side, and the verdict. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../record.h"
#include "probe.h"

/* Each probe is a job, of which a user has 256 by default. */
#define MAX_PARALLEL	128
#define LOOK_US		10000

/* The pauses leave this node's link mostly idle, so that probes do not slow each other. */
static struct session session = {
	.test = TEST_SURVEY,
	.tcp_port = DEFAULT_PORT,
	.timeout_s = 10,
	.plan = { .size = 64 * KIB, .slots = 1, .interval_ms = 5 },
};

static struct probe probe = { .session = &session, .count = 20 };
static uint64_t parallel = 16, slow_factor = 3;
static const char *file;

static const char *const status_names[] = {
	[HOST_UNTESTED] = "untested",
	[HOST_OK] = "ok",
	[HOST_SELF] = "self",
	[HOST_UNREACHABLE] = "unreachable",
	[HOST_NO_RV] = "no-rv",
	[HOST_CANNOT_CONNECT] = "cannot-connect",
	[HOST_BROKEN] = "broken",
	[HOST_CORRUPT] = "corrupt",
	[HOST_SLOW] = "slow",
	NULL
};

static const struct field result_fields[] = {
	FIELD(result, host, TEXT, "HOST"),
	FIELD(result, status, CHOICE, "STATUS", .choices = status_names),
	FIELD(result, address, TEXT, "ADDRESS"),
	FIELD(result, messages, NUMBER, "MESSAGES"),
	FIELD(result, damaged, NUMBER, "DAMAGED"),
	FIELD(result, min_us, REAL, "MIN_US"),
	FIELD(result, mean_us, REAL, "MEAN_US"),
	FIELD(result, max_us, REAL, "MAX_US"),
	FIELD(result, finding, TEXT, NULL),
	{}
};

struct verdict {
	size_t ok, bad, untested;
	double typical_us;
};

/* The probes' processes write to these. */
static struct records share_results(const struct hosts *hosts)
{
	struct records results = RECORDS(result, result_fields);

	results.count = hosts->count;
	results.items = mmap(NULL, results.count * results.size, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (results.items == MAP_FAILED)
		must(NULL);
	for (size_t i = 0; i < hosts->count; i++) {
		struct result *result = record_at(&results, i);

		snprintf(result->host, sizeof(result->host), "%s", hosts->names[i]);
		snprintf(result->finding, sizeof(result->finding),
			 "its test was interrupted, or did not begin");
	}
	return results;
}

/* Returns 0 if it has not started. */
static pid_t start_probe(struct result *result)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		probe_host(&probe, result);
	}
	if (pid > 0)
		return pid;
	snprintf(result->finding, sizeof(result->finding), "cannot fork: %m; lower --parallel");
	return 0;
}

/* Each step of a probe has a timeout, so all of them end. */
static void run_probes(const struct records *results)
{
	pid_t pids[MAX_PARALLEL] = {};
	bool busy, stopping = false;
	size_t next = 0;

	catch_interrupts();
	do {
		bool must_stop = interrupted && !stopping;

		stopping |= must_stop;
		busy = false;
		for (pid_t *pid = pids; pid < pids + parallel; pid++) {
			if (*pid && waitpid(*pid, NULL, WNOHANG))
				*pid = 0;
			if (*pid && must_stop)
				kill(*pid, SIGTERM);
			while (!*pid && !interrupted && next < results->count)
				*pid = start_probe(record_at(results, next++));
			busy |= *pid > 0;
		}
		usleep(LOOK_US);
	} while (busy);
}

static int compare_times(const void *one, const void *other)
{
	double difference = *(const double *)one - *(const double *)other;

	return (difference > 0) - (difference < 0);
}

/* The lower median of the best round trips, which busy CPUs and other probes disturb least. */
static double typical_time(const struct records *results)
{
	double *times = must(calloc(results->count, sizeof(*times))), typical;
	struct result *result;
	size_t count = 0;

	for_each_record(result, results)
		if (result->status == HOST_OK)
			times[count++] = result->min_us;
	qsort(times, count, sizeof(*times), compare_times);
	typical = count ? times[(count - 1) / 2] : 0;
	free(times);
	return typical;
}

static struct verdict judge(const struct records *results)
{
	struct verdict verdict = { .typical_us = typical_time(results) };
	struct result *result;

	for_each_record(result, results) {
		if (result->status == HOST_OK &&
		    result->min_us > slow_factor * verdict.typical_us) {
			result->status = HOST_SLOW;
			snprintf(result->finding, sizeof(result->finding),
				 "its best round trip takes %.1f us, %.1f times the typical %.1f us",
				 result->min_us, result->min_us / verdict.typical_us,
				 verdict.typical_us);
		}
		verdict.ok += result->status == HOST_OK;
		verdict.bad += result->status >= HOST_UNREACHABLE;
		verdict.untested += result->status == HOST_UNTESTED;
	}
	return verdict;
}

static void report_json(const struct records *results, const struct verdict *verdict)
{
	struct json_object *all = must(json_object_new_object());

	json_add(all, "ok", json_object_new_uint64(verdict->ok));
	json_add(all, "bad", json_object_new_uint64(verdict->bad));
	json_add(all, "untested", json_object_new_uint64(verdict->untested));
	json_add(all, "size", json_object_new_uint64(session.plan.size));
	json_add(all, "typical_us", json_real(verdict->typical_us));
	json_add(all, "hosts", records_json(results));
	print_json(stdout, all);
}

/* What matters comes last, where it is seen after a long table. */
static void report_text(const struct records *results, const struct verdict *verdict)
{
	struct result *result;

	print_table("Hosts", results);
	printf("\n%zu ok, %zu bad, %zu untested\n", verdict->ok, verdict->bad, verdict->untested);
	for_each_record(result, results) {
		scoped_text *finding = printable(result->finding);

		if (result->status != HOST_OK && result->status != HOST_SELF)
			printf("%s: %s: %s\n", result->host, status_names[result->status], finding);
	}
	if (!verdict->ok && verdict->bad > 1)
		puts("No host has passed, so the fault may be this node's; try from another.");
}

static enum exit_status survey(char **operands)
{
	struct hosts hosts = {};
	struct verdict verdict;
	struct records results;

	if (session.server) {
		if (file || probe.via || (operands[0] && operands[1]))
			die(EXIT_USAGE, "--listen takes one address at most, and no list or --via");
		return probe_answer(&session, operands[0]);
	}

	for (; *operands; operands++)
		hosts_add_operand(&hosts, *operands);
	if (file)
		hosts_add_file(&hosts, file);
	if (!hosts.count)
		die(EXIT_USAGE, "name some hosts, as operands or in a --file");
	if (probe.via && !probe.via[strspn(probe.via, " \t")])
		die(EXIT_USAGE, "--via needs a command, such as ssh");
	session_check_this_side(&session);

	results = share_results(&hosts);
	run_probes(&results);
	verdict = judge(&results);
	if (want_json)
		report_json(&results, &verdict);
	else
		report_text(&results, &verdict);
	if (verdict.bad)
		return EXIT_FAULT;
	return verdict.untested || !verdict.ok ? EXIT_INCOMPLETE : EXIT_OK;
}

const struct command survey_command = {
	.name = "survey",
	.operands = "[HOST]...",
	.summary = "test a list of hosts through rv, and name the bad ones",
	.options = (const struct option_spec[]){
		{ "file", 'f', "FILE", "read hosts from FILE, or with - from standard input",
		  .text = &file },
		{ "via", 0, "COMMAND", "start each host's listener through this, such as ssh",
		  .text = &probe.via },
		{ "parallel", 'P', "N", "hosts to test at once [16]",
		  .number = &parallel, .least = 1, .most = MAX_PARALLEL },
		{ "size", 's', "BYTES", "of a message, with K or M if you like [64K]",
		  .number = &session.plan.size, .least = 1, .most = MAX_BUFFER },
		{ "count", 'c', "N", "round trips to each host [20]",
		  .number = &probe.count, .least = 1, .most = UINT32_MAX },
		{ "slow", 0, "FACTOR", "a host is slow beyond so many times the median [3]",
		  .number = &slow_factor, .least = 2, .most = UINT32_MAX },
		SESSION_OPTIONS(session, 10),
		{ "wait", 0, "SECONDS", "a listener gives up if no client has come [never]",
		  .number = &session.wait_s, .least = 1, .most = MAX_WAIT_S },
		{}
	},
	.most_operands = INT_MAX,
	.run = survey,
};
