// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <string.h>

#include "trial.h"

#define LAST_WORDS_MS 1000

const char *const status_names[] = {
	[STATUS_PASSED] = "passed",
	[STATUS_SKIPPED] = "skipped",
	[STATUS_FAILED] = "failed",
	NULL
};

/* These keys are an interface: only add to them.  Each NUMBER is a count. */
const struct field result_fields[] = {
	FIELD(result, status, CHOICE, NULL, .choices = status_names),
	FIELD_OF(result, finding, TEXT),
	FIELD_OF(result, remedy, TEXT),
	FIELD_OF(result, writes, NUMBER),
	FIELD_OF(result, acknowledged_writes, NUMBER),
	FIELD_OF(result, acknowledged_bytes, NUMBER),
	FIELD_OF(result, failed_writes, NUMBER),
	FIELD_OF(result, reconnects, NUMBER),
	FIELD_OF(result, events, NUMBER),
	FIELD_OF(result, lost_events, NUMBER),
	FIELD_OF(result, duplicate_events, NUMBER),
	FIELD_OF(result, stray_events, NUMBER),
	FIELD_OF(result, damaged_writes, NUMBER),
	FIELD_OF(result, damaged_guard_bytes, NUMBER),
	{}
};

static __printf(4, 0) void note(struct trial *trial, enum status status, const char *remedy,
				const char *template, va_list args)
{
	struct result *result = trial->ours;
	scoped_text *finding = NULL;

	if (result->status >= status)
		return;
	finding = vformat(template, args);
	result->status = status;
	/* The side that sees a fault need not be the one that has it. */
	SET_FACT(result->finding, "%s the %s: %s", status == STATUS_FAILED ? "seen by" : "on",
		 role_names[role_of(trial->session)], finding);
	SET_FACT(result->remedy, "%s", remedy);
}

void trial_fail(struct trial *trial, const char *template, ...)
{
	va_list args;

	va_start(args, template);
	note(trial, STATUS_FAILED, "", template, args);
	va_end(args);
}

void trial_skip(struct trial *trial, const char *remedy, const char *template, ...)
{
	va_list args;

	va_start(args, template);
	note(trial, STATUS_SKIPPED, remedy, template, args);
	va_end(args);
}

void trial_abort(struct trial *trial, const char *template, ...)
{
	va_list args;
	char *reason;

	va_start(args, template);
	reason = vformat(template, args);
	va_end(args);
	/* If the other side has just ended, that is the cause and this only an effect. */
	if (session_has_news(LAST_WORDS_MS))
		session_receive(trial->session, NULL, 0);
	session_refuse(EXIT_FAULT, "%s", reason);
}

void obey_interrupt(void)
{
	if (interrupted)
		session_refuse(EXIT_FAULT, "the run was interrupted");
}

void trial_look_up(struct trial *trial)
{
	obey_interrupt();
	if (session_has_news(0))
		trial_abort(trial, "the two sides are out of step; install the same rvctl on both");
}

bool trial_agree(struct trial *trial)
{
	struct result *theirs = &trial->results[!role_of(trial->session)];

	obey_interrupt();
	exchange(trial->session, result_fields, trial->ours, theirs);
	if (theirs->status > STATUS_FAILED)
		theirs->status = STATUS_FAILED;
	return trial->ours->status == STATUS_PASSED && theirs->status == STATUS_PASSED;
}

struct result trial_result(const struct trial *trial)
{
	const struct result *sender = &trial->results[trial->sender];
	const struct result *target = &trial->results[!trial->sender];
	const struct result *lesser = target->status > sender->status ? sender : target;
	struct result sum = lesser == sender ? *target : *sender;

	for (const struct field *field = result_fields; field->key; field++)
		if (field->type == FIELD_NUMBER)
			*(uint64_t *)((char *)&sum + field->offset) +=
				*(const uint64_t *)((const char *)lesser + field->offset);
	return sum;
}

/* The same on both sides, or they would not have connected. */
unsigned int trial_qps(struct trial *trial)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	if (rv_get_stats(trial->session->endpoint, &stats))
		session_refuse(EXIT_FAULT, "%s", rv_last_error());
	return stats.qps;
}
