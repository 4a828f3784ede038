// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The driver's counters for the job of verify. */
#include <rdma/rv_user_ioctls.h>
#include <sys/ioctl.h>

#include "node.h"

/* These keys are an interface: only add to them. */
const struct field counter_fields[] = {
	FIELD_OF(counters, sent_writes, NUMBER),
	FIELD_OF(counters, sent_bytes, NUMBER),
	FIELD_OF(counters, failed_writes, NUMBER),
	FIELD_OF(counters, received_writes, NUMBER),
	FIELD_OF(counters, received_bytes, NUMBER),
	FIELD_OF(counters, failed_receives, NUMBER),
	FIELD_OF(counters, failed_heartbeats, NUMBER),
	FIELD_OF(counters, reconnects, NUMBER),
	FIELD_OF(counters, longest_reconnect_us, NUMBER),
	FIELD_OF(counters, cm_timeouts, NUMBER),
	FIELD_OF(counters, cm_rejects_sent, NUMBER),
	FIELD_OF(counters, cm_rejects_received, NUMBER),
	FIELD_OF(counters, failed_resolutions, NUMBER),
	FIELD_OF(counters, cache_hits, NUMBER),
	FIELD_OF(counters, cache_misses, NUMBER),
	FIELD_OF(counters, cache_evictions, NUMBER),
	FIELD_OF(counters, cache_invalidations, NUMBER),
	FIELD_OF(counters, cache_failures, NUMBER),
	{}
};

/* librv leaves out those that serve only to diagnose a fault. */
static void read_details(struct counters *counters, int fd)
{
	struct rv_conn_get_stats_params conn = { .in.index = RV_CONN_STATS_AGGREGATE };
	struct rv_cache_stats_params_out cache;

	if (!ioctl(fd, RV_IOCTL_CONN_GET_STATS, &conn)) {
		counters->failed_receives = conn.out.recv_cqe_fail;
		counters->failed_heartbeats = conn.out.post_hb_fail + conn.out.send_hb_cqe_fail;
		counters->longest_reconnect_us = conn.out.max_reconnect_time;
		counters->cm_timeouts = conn.out.req_error + conn.out.rep_error +
					conn.out.dreq_error;
		counters->cm_rejects_sent = conn.out.rej_sent;
		counters->cm_rejects_received = conn.out.rej_recv;
		counters->failed_resolutions = conn.out.resolve_fail + conn.out.reresolve_fail;
	}
	if (!ioctl(fd, RV_IOCTL_GET_CACHE_STATS, &cache)) {
		counters->cache_invalidations = cache.remove;
		counters->cache_failures = cache.failed;
	}
}

/* If the device has gone, the last reading stays. */
void counters_read(struct counters *counters, struct rv_endpoint *endpoint)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	if (rv_get_stats(endpoint, &stats))
		return;
	counters->sent_writes = stats.writes_done;
	counters->sent_bytes = stats.bytes_written;
	counters->failed_writes = stats.writes_failed;
	counters->received_writes = stats.writes_arrived;
	counters->received_bytes = stats.bytes_arrived;
	counters->reconnects = stats.repairs;
	counters->cache_hits = stats.cache_hits;
	counters->cache_misses = stats.cache_misses;
	counters->cache_evictions = stats.cache_evictions;
	if (rv_fd(endpoint) >= 0)
		read_details(counters, rv_fd(endpoint));
}
