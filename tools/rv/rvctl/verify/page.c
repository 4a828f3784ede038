// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The report as text. */
#include <inttypes.h>
#include <string.h>

#include "report.h"
#include "room.h"

static void print_note(FILE *out, const char *label, const char *raw)
{
	scoped_text *text = printable(raw);

	if (*text)
		fprintf(out, "             %-9s%s\n", label, text);
}

static void print_faults(FILE *out, const struct result *result)
{
	scoped_text *counts = format("events: %" PRIu64 " lost, %" PRIu64 " duplicate, %" PRIu64
				     " stray; damaged: %" PRIu64 " writes, %" PRIu64 " guard bytes",
				     result->lost_events, result->duplicate_events,
				     result->stray_events, result->damaged_writes,
				     result->damaged_guard_bytes);

	print_note(out, "counts:", counts);
}

static void print_limit(FILE *out, const struct trial *trial)
{
	scoped_text *size = format_bytes(trial->region_bytes);
	scoped_text *text = format("%s, limited on the %s by %s", size,
				   role_names[trial->limited_by], trial->limit->phrase);

	print_note(out, "region:", text);
}

static void print_trial(FILE *out, const struct trial *trial)
{
	struct result result = trial_result(trial);
	scoped_text *bytes = format_bytes(result.acknowledged_bytes);
	bool failed = result.status == STATUS_FAILED;

	fprintf(out, "  %-9s%-19s%-7s%8" PRIu64 "%8" PRIu64 "%8" PRIu64 "%12s%12" PRIu64 "%9.1f\n",
		failed ? "FAILED" : status_names[result.status], trial->check,
		role_names[trial->sender], result.writes, result.failed_writes, result.events,
		bytes, result.reconnects, trial->seconds);
	if (trial->limit)
		print_limit(out, trial);
	print_note(out, failed ? "cause:" : "why:", result.finding);
	print_note(out, "remedy:", result.remedy);
	if (failed)
		print_faults(out, &result);
}

static const char *cell(struct json_object *column, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(column, key));

	return text && *text ? text : "-";
}

/* Prints the values of @columns side by side.  They are printable, as they come from JSON. */
static void print_columns(FILE *out, const char *title, struct json_object *columns[ROLES])
{
	fprintf(out, "\n%-26s%-32s %s\n", title, "SERVER", "CLIENT");
	for (enum role role = 0; role < ROLES; role++) {
		if (!columns[role])
			continue;
		json_object_object_foreach(columns[role], key, value) {
			if (json_object_is_type(value, json_type_object) || !strcmp(key, "role") ||
			    (role == ROLE_CLIENT && json_object_object_get(columns[!role], key)))
				continue;
			fprintf(out, "  %-23s %-32s %s\n", key, cell(columns[ROLE_SERVER], key),
				cell(columns[ROLE_CLIENT], key));
		}
	}
}

static void print_part(FILE *out, const char *title, struct json_object *nodes[ROLES],
		       const char *key)
{
	print_columns(out, title, (struct json_object *[]){
		json_object_object_get(nodes[ROLE_SERVER], key),
		json_object_object_get(nodes[ROLE_CLIENT], key),
	});
}

static void print_nodes(FILE *out, const struct report *report)
{
	struct json_object *nodes[ROLES] = {};

	for (enum role role = 0; role < ROLES; role++)
		if (report->nodes[role].known)
			nodes[role] = node_json(&report->nodes[role], role);
	print_columns(out, "Nodes:", nodes);
	print_part(out, "Module parameters:", nodes, "parameters");
	print_part(out, "Counters:", nodes, "counters");
	for (enum role role = 0; role < ROLES; role++)
		json_object_put(nodes[role]);
}

/* The verdict comes last, where it stays on a terminal. */
void print_page(FILE *out, const struct report *report)
{
	static const char *const verdicts[] = {
		[STATUS_PASSED] = "passed",
		[STATUS_SKIPPED] = "incomplete",
		[STATUS_FAILED] = "FAILED",
	};
	scoped_text *error = printable(report->error ?: "");
	const struct trial *trial;

	fprintf(out, "Report of rvctl verify, from the %s\n", role_names[report->role]);
	print_nodes(out, report);
	fprintf(out, "\nChecks:\n  %-9s%-19s%-7s%8s%8s%8s%12s%12s%9s\n", "VERDICT", "CHECK",
		"SENDER", "WRITES", "FAILED", "EVENTS", "SENT", "RECONNECTS", "SECONDS");
	for_each_record(trial, &report->trials)
		print_trial(out, trial);
	if (*error)
		fprintf(out, "\nThe run stopped early: %s\n", error);
	fprintf(out, "\nVerdict: %s (%zu passed, %zu failed, %zu skipped, in %.1f s)\n",
		verdicts[report_status(report)], report_count(report, STATUS_PASSED),
		report_count(report, STATUS_FAILED), report_count(report, STATUS_SKIPPED),
		report->seconds);
}
