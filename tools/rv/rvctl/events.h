/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The driver's history, read into records. */
#ifndef RVCTL_EVENTS_H
#define RVCTL_EVENTS_H

#include "view.h"

struct event {
	uint64_t sequence, time, event;
	struct reason reason;
	char peer_address[INET6_ADDRSTRLEN];

	uint64_t job, global_id, uid, port, qps_per_peer;
	char device[DEVICE_NAME_SIZE], address[INET6_ADDRSTRLEN];
	struct origin origin;

	/* Only for the end of a job */
	uint64_t start_time, ranks, peers, lost_connections, failed_connections, unclaimed_writes;
	struct traffic traffic;
};

extern const char *const event_names[];

/* The events after the one with the sequence @after, oldest first. */
struct records events_read(uint64_t after);
struct json_object *event_json(const struct event *event);

#endif /* RVCTL_EVENTS_H */
