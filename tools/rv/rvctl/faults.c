// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The metrics that outlast a job: counters, whose labels come from short lists, and a
 * bounded number of series that name the job and the peer of the latest faults.
 */
#include <libmnl/libmnl.h>
#include <string.h>
#include <time.h>

#include "events.h"
#include "metrics.h"

#define FAULTS_OF_A_JOB		4
#define FAULTS_OF_A_USER	16
#define FAULTS_OF_THE_NODE	64
#define FAULT_SECONDS		(24 * 3600)

#define FAULTS_HELP \
	"Faults by cause. One failure can be both failed and ended, so do not sum over event."

struct counter {
	uint64_t event, cause, count;
};

#define EVENT_LABEL(record) FIELD(record, event, CHOICE, NULL, RV_NL_A_EVENT, event_names)
#define CAUSE_LABEL FIELD(counter, cause, CHOICE, NULL, RV_NL_A_CAUSE, cause_names)

static const struct field counter_fields[] = {
	EVENT_LABEL(counter), CAUSE_LABEL, FIELD(counter, count, NUMBER, NULL, RV_NL_A_COUNT), {}
};

static const struct field event_labels[] = { EVENT_LABEL(counter), {} };
static const struct field cause_labels[] = { EVENT_LABEL(counter), CAUSE_LABEL, {} };

static const struct field fault_labels[] = {
	EVENT_LABEL(event),
	NAMED_FIELD("cause", event, reason.cause, CHOICE, NULL, .choices = cause_names),
	FIELD(event, peer_address, TEXT, NULL),
	NAMED_FIELD("job_id", event, job, NUMBER, NULL),
	FIELD(event, global_id, ID, NULL),
	FIELD(event, uid, NUMBER, NULL),
	NAMED_FIELD("batch_job", event, origin.batch_job, TEXT, NULL),
	NAMED_FIELD("cgroup", event, origin.cgroup, TEXT, NULL),
	{}
};

/* Those that only a later driver has would all be labelled alike. */
static bool is_known(uint64_t event, uint64_t cause)
{
	return event < count_choices(event_names) && cause < count_choices(cause_names);
}

static bool is_fault(uint64_t event, uint64_t cause)
{
	return is_known(event, cause) && cause && event != RV_NL_EVENT_CLOSED;
}

static int take_counter(const struct nlmsghdr *message, void *counters)
{
	read_record(counters, message);
	return MNL_CB_OK;
}

/* Each has a series from the start, or Prometheus would not see its first increase. */
static void add_event_counts(struct json_object *samples, const struct records *counters)
{
	const struct counter *counter;

	for (struct counter sum = {}; event_names[sum.event]; sum.event++) {
		sum.count = 0;
		for_each_record(counter, counters)
			sum.count += counter->event == sum.event ? counter->count : 0;
		add_sample(samples, event_labels, &sum, sum.count);
	}
}

static void add_fault_counts(struct json_object *samples, const struct records *counters)
{
	const struct counter *counter;

	for_each_record(counter, counters)
		if (is_fault(counter->event, counter->cause))
			add_sample(samples, cause_labels, counter, counter->count);
}

struct selection {
	const struct event *faults[FAULTS_OF_THE_NODE];
	size_t count;
};

/* No job and no uid can take all the room, and no two series have the same labels. */
static void consider(struct selection *selection, const struct event *fault)
{
	int of_job = 0, of_user = 0;

	for (size_t i = 0; i < selection->count; i++) {
		const struct event *other = selection->faults[i];

		if (other->job == fault->job && other->event == fault->event &&
		    other->reason.cause == fault->reason.cause &&
		    !strcmp(other->peer_address, fault->peer_address))
			return;
		of_job += other->job == fault->job;
		of_user += other->uid == fault->uid;
	}
	if (of_job < FAULTS_OF_A_JOB && of_user < FAULTS_OF_A_USER &&
	    selection->count < FAULTS_OF_THE_NODE)
		selection->faults[selection->count++] = fault;
}

/* The latest come first, but losses, which may have healed, only after all else. */
static void add_latest_faults(struct json_object *samples)
{
	struct records events = events_read(0);
	struct selection selection = {};
	time_t oldest = time(NULL) - FAULT_SECONDS;

	for (int losses = 0; losses < 2; losses++)
		for (size_t i = events.count; i--;) {
			const struct event *event = record_at(&events, i);
			bool is_loss = event->event == RV_NL_EVENT_LOST;

			if (is_fault(event->event, event->reason.cause) && is_loss == losses &&
			    (time_t)(event->time / NS_PER_SECOND) >= oldest)
				consider(&selection, event);
		}
	for (size_t i = 0; i < selection.count; i++)
		add_sample(samples, fault_labels, selection.faults[i],
			   selection.faults[i]->time / NS_PER_SECOND);
	records_free(&events);
}

void add_history_metrics(struct json_object *all)
{
	struct records counters = RECORDS(counter, counter_fields);

	if (!netlink_dump_if_offered(RV_NL_CMD_COUNTER_GET, take_counter, &counters))
		return;
	add_event_counts(add_metric(all, "rv_node_events_total", "Events since rv was loaded."),
			 &counters);
	add_fault_counts(add_metric(all, "rv_node_faults_total", FAULTS_HELP), &counters);
	add_latest_faults(add_metric(all, "rv_fault_timestamp_seconds",
				     "When one of the latest faults happened."));
	records_free(&counters);
}
