// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl verify: do these two nodes keep rv's guarantees? */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report.h"

/* The driver reduces it to its own limit, so that the report shows that. */
#define CACHE_MIB (1024 * 1024)

/* The names are an interface.  A check's place is its bit in the choices. */
static const struct check {
	const char *name;
	void (*run)(struct trial *trial);
} checks[] = {
	{ "data", check_data },
	{ "burst", check_burst },
	{ "huge-pages", check_huge_pages },
	{ "revoke-unmap", check_revoke_unmap },
	{ "revoke-close", check_revoke_close },
	{ "repair", check_repair },
	{ "largest-aligned", check_largest_aligned },
	{ "largest-unaligned", check_largest_unaligned },
};

#define ALL_CHECKS ((UINT64_C(1) << ARRAY_SIZE(checks)) - 1)

static const struct field choice_fields[] = {
	FIELD_OF(choices, checks, NUMBER),
	FIELD_OF(choices, max_region, NUMBER),
	FIELD_OF(choices, reconnects, NUMBER),
	{}
};

static struct session session = {
	.test = TEST_VERIFY,
	.tcp_port = DEFAULT_PORT,
	.timeout_s = 60,
	.cache_mib = CACHE_MIB,
};

static struct choices choices = { ALL_CHECKS, .max_region = 1024 * MIB, .reconnects = 64 };
static const char *check_names, *output_name;
static struct report report;
static struct trial *running;
static double run_start, trial_start;
static FILE *output;

static uint64_t parse_check(const char *name)
{
	char *known = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		scoped_text *before = known;

		if (!strcmp(name, checks[i].name))
			return UINT64_C(1) << i;
		known = format("%s%s%s", before ?: "", before ? ", " : "", checks[i].name);
	}
	die(EXIT_USAGE, "there is no check \"%s\"; choose from %s", name, known);
}

static uint64_t parse_checks(const char *names)
{
	scoped_text *list = format("%s", names);
	uint64_t chosen = 0;

	for (char *rest = list; rest;)
		chosen |= parse_check(strsep(&rest, ","));
	return chosen;
}

static void leave_out(struct trial *trial, const char *why, const char *remedy)
{
	struct result *result = &trial->results[report.role];

	result->status = STATUS_SKIPPED;
	SET_FACT(result->finding, "%s", why);
	SET_FACT(result->remedy, "%s", remedy);
}

/* Every trial is in the report from the start, and counts as skipped until it has run. */
static void list_trials(void)
{
	report.trials = RECORDS(trial, NULL);
	for (size_t i = 0; i < ROLES * ARRAY_SIZE(checks); i++) {
		struct trial *trial = records_add(&report.trials);

		trial->check = checks[i / ROLES].name;
		trial->sender = i % ROLES ? ROLE_SERVER : ROLE_CLIENT;
		leave_out(trial, "the run stopped before it", "mend what stopped it");
	}
}

static void read_counters(void)
{
	if (session.endpoint)
		counters_read(&report.nodes[report.role].counters, session.endpoint);
}

/* Returns false, having said why, if a file could not be written. */
static bool write_report(void)
{
	report.seconds = now() - run_start;
	if (want_json)
		print_json(output, report_json(&report));
	else
		print_page(output, &report);
	if (output == stdout || !(ferror(output) | fclose(output)))
		return true;
	complain("cannot write %s: %m", output_name);
	return false;
}

static void write_last_report(const char *error)
{
	struct node *node = &report.nodes[report.role];

	report.error = error;
	if (running) {
		trial_fail(running, "the run stopped: %s", error);
		running->seconds = now() - trial_start;
	}
	if (!*node->device && *session.port.device)
		node_read_adapter(node, &session.port);
	read_counters();
	write_report();
}

static void agree_on_choices(void)
{
	struct choices theirs;

	exchange(&session, choice_fields, &choices, &theirs);
	if (!session.server)
		return;
	if (theirs.checks & ~ALL_CHECKS || theirs.max_region < SMALLEST_LARGEST ||
	    theirs.max_region > MAX_REGION || !theirs.reconnects ||
	    theirs.reconnects > MAX_RECONNECTS)
		session_refuse(EXIT_FAULT, "the client's request is beyond this rvctl's limits");
	choices = theirs;
}

/* Each side hears of the other before each step that may fail. */
static void connect_nodes(const char *host)
{
	struct node *ours = &report.nodes[report.role], *theirs = &report.nodes[!report.role];

	node_read_system(ours);
	session.wait_s = session.timeout_s;
	session_meet(&session, host);
	node_read_adapter(ours, &session.port);
	exchange_revisions(&session);
	node_exchange(&session, ours, theirs);
	agree_on_choices();
	session_attach(&session);
	node_read_job(ours, &session);
	node_exchange(&session, ours, theirs);
	session_connect(&session);
}

static void run_trial(struct trial *trial, const struct check *check)
{
	struct counters *counters = &report.nodes[report.role].counters;
	uint64_t reconnects = counters->reconnects;

	if (isatty(STDERR_FILENO))
		complain("checking %s, from the %s", check->name, role_names[trial->sender]);
	trial->session = &session;
	trial->choices = &choices;
	trial->sending = trial->sender == report.role;
	trial->ours = &trial->results[report.role];
	*trial->ours = (struct result){ .status = STATUS_PASSED };
	trial_start = now();
	running = trial;

	check->run(trial);
	read_counters();
	if (trial->sending)
		trial->ours->reconnects = counters->reconnects - reconnects;
	trial_agree(trial);
	trial->seconds = now() - trial_start;
	running = NULL;
	exchange(&session, counter_fields, counters, &report.nodes[!report.role].counters);
}

static void run_trials(void)
{
	struct trial *trials = report.trials.items;

	for (size_t i = 0; i < report.trials.count; i++)
		if (!(choices.checks >> i / ROLES & 1))
			leave_out(&trials[i], "--checks leaves it out", "run without --checks");
	for (size_t i = 0; i < report.trials.count; i++)
		if (choices.checks >> i / ROLES & 1)
			run_trial(&trials[i], &checks[i / ROLES]);
}

static enum exit_status conclude(void)
{
	size_t failed = report_count(&report, STATUS_FAILED);
	size_t skipped = report_count(&report, STATUS_SKIPPED);

	if (!write_report())
		return EXIT_FAULT;
	if (failed)
		die(EXIT_FAULT, "%zu of the %zu checks failed", failed, report.trials.count);
	if (skipped)
		die(EXIT_INCOMPLETE, "no check failed, but %zu of the %zu did not run", skipped,
		    report.trials.count);
	if (output_name)
		complain("all %zu checks passed", report.trials.count);
	return EXIT_OK;
}

static enum exit_status verify(char **operands)
{
	if (check_names)
		choices.checks = parse_checks(check_names);
	session_check_usage(&session, operands[0]);
	output = output_name ? fopen(output_name, "we") : stdout;
	if (!output)
		die(EXIT_FAULT, "cannot create %s: %m", output_name);

	report.role = role_of(&session);
	run_start = now();
	list_trials();
	before_dying = write_last_report;
	connect_nodes(operands[0]);
	catch_interrupts();
	run_trials();
	before_dying = NULL;
	rv_close(session.endpoint);
	return conclude();
}

const struct command verify_command = {
	.name = "verify",
	.operands = "[HOST]",
	.summary = "check rv's guarantees between this host and another, and write a report",
	.options = (const struct option_spec[]){
		SESSION_OPTIONS(session, 60),
		{ "output", 'o', "FILE", "write the report to FILE", .text = &output_name },
		{ "checks", 0, "NAME,...", "run only these; the others count as skipped",
		  .text = &check_names },
		{ "max-region", 0, "BYTES", "bound the largest region, with K or M [1024M]",
		  .number = &choices.max_region, .least = SMALLEST_LARGEST, .most = MAX_REGION },
		{ "reconnects", 0, "N", "breaks to force in each direction [64]",
		  .number = &choices.reconnects, .least = 1, .most = MAX_RECONNECTS },
		{}
	},
	.most_operands = 1,
	.run = verify,
};
