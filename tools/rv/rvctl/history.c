// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * rvctl history and rvctl monitor: what has happened, and what happens from now on.
 *
 * The monitor asks again and again for what is new.  The history holds events
 * meanwhile and says if it could not, and a multicast would reach other users.
 */
#include <inttypes.h>
#include <time.h>

#include "events.h"
#include "filter.h"

#define POLL_SECONDS	0.2
/* The widths are fixed, as the monitor cannot know what is to come. */
#define LINE		"%-19s  %6s  %6s  %-10s  %-9s  %-15s  %-16s  %s\n"

static const char *only_event_name;
static int only_event = -1;
static uint64_t most_events;
static bool with_past;

#define EVENT_OPTION \
	{ "event", 0, "EVENT", "only events of this kind", .text = &only_event_name }

static void prepare_filters(void)
{
	filter_prepare();
	if (!only_event_name)
		return;
	only_event = find_choice(event_names, only_event_name);
	if (only_event < 0)
		die(EXIT_USAGE, "there is no event \"%s\"; choose from %s", only_event_name,
		    list_choices(event_names));
}

/* Nobody can tell whether what is missing would have passed. */
static bool passes(const struct event *event)
{
	return event->event == RV_NL_EVENT_MISSED ||
	       ((only_event < 0 || (int)event->event == only_event) &&
		filter_passes_job(event->job, event->global_id, event->uid, &event->origin) &&
		filter_passes_address(event->peer_address));
}

static char *describe_end(const struct event *event)
{
	scoped_text *sent = format_bytes(event->traffic.sent_bytes);
	scoped_text *received = format_bytes(event->traffic.received_bytes);
	scoped_text *unclaimed = format(", unclaimed writes %" PRIu64, event->unclaimed_writes);

	return format("ranks %" PRIu64 ", peers %" PRIu64 ", sent %s, received %s%s", event->ranks,
		      event->peers, sent, received, event->unclaimed_writes ? unclaimed : "");
}

static char *describe(const struct event *event)
{
	switch (event->event) {
	case RV_NL_EVENT_MISSED:
		return format("some events up to this time were dropped for lack of room");
	case RV_NL_EVENT_ENDED:
		return describe_end(event);
	default:
		return format("%s", event->reason.explanation);
	}
}

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static void print_heading(void)
{
	printf(LINE, "TIME", "JOB", "UID", "BATCH", "EVENT", "PEER", "CAUSE", "DETAILS");
}

static void print_event(const struct event *event)
{
	scoped_text *job = format("%" PRIu64, event->job);
	scoped_text *uid = format("%" PRIu64, event->uid);
	scoped_text *batch_job = printable(event->origin.batch_job);
	scoped_text *details = describe(event);
	time_t seconds = event->time / NS_PER_SECOND;
	char when[32];

	strftime(when, sizeof(when), "%FT%T", localtime(&seconds));
	printf(LINE, when, event->job ? job : "-", event->job ? uid : "-", or_dash(batch_job),
	       choice_name(event_names, event->event), or_dash(event->peer_address),
	       event->reason.cause ? choice_name(cause_names, event->reason.cause) : "-",
	       or_dash(details));
}

static void print_history_json(const struct records *events)
{
	struct json_object *report = must(json_object_new_object());
	struct json_object *list = must(json_object_new_array());
	const struct event *event;
	bool complete = true;

	for_each_record(event, events) {
		complete &= event->event != RV_NL_EVENT_MISSED;
		if (passes(event))
			json_append(list, event_json(event));
	}
	json_add(report, "complete", json_object_new_boolean(complete));
	json_add(report, "events", list);
	print_json(stdout, report);
}

static void print_history_text(const struct records *events)
{
	const struct event *event;
	size_t printed = 0;

	for_each_record(event, events) {
		if (!passes(event))
			continue;
		if (!printed++)
			print_heading();
		print_event(event);
	}
	if (!printed)
		puts("Events: none");
}

static enum exit_status history(char **operands __always_unused)
{
	struct records events;

	prepare_filters();
	events = events_read(0);
	if (want_json)
		print_history_json(&events);
	else
		print_history_text(&events);
	records_free(&events);
	return EXIT_OK;
}

/* Moves @after past what is new, and prints up to @room events of it.  Returns how many. */
static uint64_t follow(uint64_t *after, uint64_t room)
{
	struct records events = events_read(*after);
	const struct event *event;
	uint64_t printed = 0;

	for_each_record(event, &events) {
		*after = event->sequence;
		if (printed == room || !passes(event))
			continue;
		printed++;
		if (want_json)
			print_json(stdout, event_json(event));
		else
			print_event(event);
	}
	records_free(&events);
	return printed;
}

static enum exit_status monitor(char **operands __always_unused)
{
	uint64_t after = 0, room = most_events ?: UINT64_MAX;

	prepare_filters();
	catch_interrupts();
	if (!with_past)
		follow(&after, 0);
	if (!want_json)
		print_heading();
	for (;;) {
		/* What has happened before an interrupt is still printed. */
		bool last = interrupted;

		room -= follow(&after, room);
		if (fflush(stdout) || !room || last)
			return EXIT_OK;
		sleep_until(now() + POLL_SECONDS);
	}
}

const struct command history_command = {
	.name = "history",
	.operands = "",
	.summary = "list ended jobs, and what happened to their connections and why",
	.options = (const struct option_spec[]){ FILTER_OPTIONS, EVENT_OPTION, {} },
	.run = history,
};

const struct command monitor_command = {
	.name = "monitor",
	.operands = "",
	.summary = "print those events as they happen",
	.options = (const struct option_spec[]){
		{ "all", 'a', NULL, "begin with the history", .flag = &with_past },
		{ "count", 'c', "N", "stop after N events [never]",
		  .number = &most_events, .least = 1, .most = UINT32_MAX },
		FILTER_OPTIONS,
		EVENT_OPTION,
		{}
	},
	.run = monitor,
};
