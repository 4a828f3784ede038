// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The records of the history.  Their names and keys are an interface: only add to them. */
#include <libmnl/libmnl.h>

#include "events.h"

const char *const event_names[] = {
	[RV_NL_EVENT_MISSED] = "missed",
	[RV_NL_EVENT_LOST] = "lost",
	[RV_NL_EVENT_RESTORED] = "restored",
	[RV_NL_EVENT_FAILED] = "failed",
	[RV_NL_EVENT_CLOSED] = "closed",
	[RV_NL_EVENT_REFUSED] = "refused",
	[RV_NL_EVENT_UNCLAIMED] = "unclaimed",
	[RV_NL_EVENT_ENDED] = "ended",
	NULL
};

static const struct field common_fields[] = {
	FIELD(event, sequence, NUMBER, NULL, RV_NL_A_SEQUENCE),
	FIELD(event, time, TIME, NULL, RV_NL_A_TIME),
	FIELD(event, event, CHOICE, NULL, RV_NL_A_EVENT, event_names),
	{}
};

static const struct field job_event_fields[] = {
	REASON_FIELDS(event, NULL),
	FIELD(event, peer_address, TEXT, NULL),
	FIELD(event, job, NUMBER, NULL, RV_NL_A_JOB_ID),
	FIELD(event, global_id, ID, NULL, RV_NL_A_GLOBAL_ID),
	FIELD(event, uid, NUMBER, NULL, RV_NL_A_UID),
	ORIGIN_FIELDS(event, NULL, NULL),
	FIELD(event, device, TEXT, NULL, RV_NL_A_DEV_NAME),
	FIELD(event, port, NUMBER, NULL, RV_NL_A_PORT),
	FIELD(event, address, TEXT, NULL),
	FIELD(event, qps_per_peer, NUMBER, NULL, RV_NL_A_QPS_PER_PEER),
	{}
};

static const struct field end_fields[] = {
	FIELD(event, start_time, TIME, NULL, RV_NL_A_START_TIME),
	FIELD(event, ranks, NUMBER, NULL, RV_NL_A_RANKS),
	FIELD(event, peers, NUMBER, NULL, RV_NL_A_PEERS),
	FIELD(event, lost_connections, NUMBER, NULL, RV_NL_A_LOST_CONNECTIONS),
	FIELD(event, failed_connections, NUMBER, NULL, RV_NL_A_FAILED_CONNECTIONS),
	TRAFFIC_FIELDS(event),
	FIELD(event, unclaimed_writes, NUMBER, NULL, RV_NL_A_UNCLAIMED_WRITES),
	{}
};

static int take_event(const struct nlmsghdr *message, void *events)
{
	struct event *event = read_record(events, message);

	read_attributes(job_event_fields, event, message);
	read_attributes(end_fields, event, message);
	read_address(event->address, message, RV_NL_A_GID, RV_NL_A_LID);
	read_address(event->peer_address, message, RV_NL_A_PEER_GID, RV_NL_A_PEER_LID);
	read_reason(&event->reason, message, event->qps_per_peer);
	find_batch_job(&event->origin);
	return MNL_CB_OK;
}

struct records events_read(uint64_t after)
{
	struct records events = RECORDS(event, common_fields);

	netlink_dump_history(after, take_event, &events);
	return events;
}

struct json_object *event_json(const struct event *event)
{
	struct json_object *object = record_json(common_fields, event);

	if (event->event != RV_NL_EVENT_MISSED)
		json_add_fields(object, job_event_fields, event);
	if (event->event == RV_NL_EVENT_ENDED)
		json_add_fields(object, end_fields, event);
	return object;
}
