// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The fields of the view's objects.  Their keys are an interface: only add to them. */
#include "view.h"

#define STATE_NAMES				\
	[RV_NL_QP_IDLE] = "idle",		\
	[RV_NL_QP_CONNECTING] = "connecting",	\
	[RV_NL_QP_UP] = "up",			\
	[RV_NL_QP_REPAIRING] = "repairing",	\
	[RV_NL_QP_FAILED] = "failed"

/* Programs take "failed" for any connection that is over, so only people are shown "closed". */
const char *const state_names[] = { STATE_NAMES, NULL };
const char *const condition_names[] = { STATE_NAMES, [CONDITION_CLOSED] = "closed", NULL };

const char *const rank_state_names[] = {
	[RV_NL_RANK_RUNNING] = "running",
	[RV_NL_RANK_BEHIND] = "behind",
	[RV_NL_RANK_CLOSING] = "closing",
	NULL
};

static const char *const registration_names[] = {
	[RV_NL_REGISTRATION_PROVIDER] = "provider",
	[RV_NL_REGISTRATION_FAST] = "fast",
	[RV_NL_REGISTRATION_USER] = "user",
	NULL
};

static const char *const role_names[] = { "client", "server", NULL };

/* The arguments are the headings. */
#define GPU_FIELDS(limit, bytes, regions, hits, misses, evictions, failures)		\
	FIELD(rank, gpu_cache_limit_bytes, BYTES, limit, RV_NL_A_GPU_CACHE_LIMIT),	\
	FIELD(rank, gpu_bytes, BYTES, bytes, RV_NL_A_GPU_BYTES),			\
	FIELD(rank, gpu_regions, NUMBER, regions, RV_NL_A_GPU_REGIONS),			\
	FIELD(rank, gpu_cache_hits, NUMBER, hits, RV_NL_A_GPU_CACHE_HITS),		\
	FIELD(rank, gpu_cache_misses, NUMBER, misses, RV_NL_A_GPU_CACHE_MISSES),	\
	FIELD(rank, gpu_cache_evictions, NUMBER, evictions, RV_NL_A_GPU_CACHE_EVICTIONS), \
	FIELD(rank, gpu_cache_failures, NUMBER, failures, RV_NL_A_GPU_CACHE_FAILURES)

const struct field device_fields[] = {
	FIELD(device, index, NUMBER, "INDEX", RV_NL_A_DEV_INDEX),
	FIELD(device, name, TEXT, "NAME", RV_NL_A_DEV_NAME),
	FIELD(device, jobs, NUMBER, "JOBS"),
	FIELD(device, dmabuf, FLAG, NULL, RV_NL_A_DMABUF),
	{}
};

const struct field job_fields[] = {
	NAMED_FIELD("job", job, key.job, NUMBER, "JOB", RV_NL_A_JOB_ID),
	FIELD(job, uid, NUMBER, "UID", RV_NL_A_UID),
	FIELD(job, device, TEXT, "DEVICE", RV_NL_A_DEV_NAME),
	FIELD(job, device_index, NUMBER, NULL, RV_NL_A_DEV_INDEX),
	FIELD(job, port, NUMBER, "PORT", RV_NL_A_PORT),
	FIELD(job, gid_index, NUMBER, NULL, RV_NL_A_GID_INDEX),
	FIELD(job, address, TEXT, "ADDRESS"),
	FIELD(job, service_id, HEX, NULL, RV_NL_A_SERVICE_ID),
	FIELD(job, registration, CHOICE, NULL, RV_NL_A_REGISTRATION, registration_names),
	FIELD(job, qps_per_peer, NUMBER, NULL, RV_NL_A_QPS_PER_PEER),
	FIELD(job, queue_depth, NUMBER, NULL, RV_NL_A_QUEUE_DEPTH),
	FIELD(job, index_bits, NUMBER, NULL, RV_NL_A_INDEX_BITS),
	FIELD(job, reconnect_timeout_s, NUMBER, NULL, RV_NL_A_RECONNECT_TIMEOUT),
	FIELD(job, heartbeat_ms, NUMBER, NULL, RV_NL_A_HEARTBEAT_INTERVAL),
	FIELD(job, ranks, NUMBER, "RANKS"),
	FIELD(job, peers, NUMBER, "PEERS"),
	NAMED_FIELD("peers_up", job, peers_in_state[RV_NL_QP_UP], NUMBER, "UP"),
	FIELD(job, reconnects, NUMBER, NULL),
	TRAFFIC_FIELDS(job),
	FIELD(job, pinned_bytes, BYTES, "PINNED"),
	FIELD(job, closed_peers, NUMBER, NULL),
	FIELD(job, slow_peers, NUMBER, NULL),
	FIELD(job, unclaimed_writes, NUMBER, NULL),
	FIELD(job, global_id, ID, "GLOBAL-ID", RV_NL_A_GLOBAL_ID, .sparse = true),
	ORIGIN_FIELDS(job, "BATCH", NULL),
	{}
};

const struct field job_parameter_fields[] = {
	NAMED_FIELD("job", job, key.job, NUMBER, "JOB"),
	FIELD(job, qps_per_peer, NUMBER, "NUM_CONN"),
	FIELD(job, queue_depth, NUMBER, "Q_DEPTH"),
	FIELD(job, index_bits, NUMBER, "INDEX_BITS"),
	FIELD(job, reconnect_timeout_s, NUMBER, "RECONNECT_S"),
	FIELD(job, heartbeat_ms, NUMBER, "HEARTBEAT_MS"),
	FIELD(job, service_id, HEX, "SERVICE_ID"),
	FIELD(job, registration, CHOICE, "REGISTRATION", .choices = registration_names),
	{}
};

/* Tables say FILE, as RANK would be taken for the MPI rank, which the driver does not know. */
const struct field rank_fields[] = {
	NAMED_FIELD("job", rank, key.job, NUMBER, "JOB", RV_NL_A_JOB_ID),
	NAMED_FIELD("rank", rank, key.id, NUMBER, "FILE", RV_NL_A_RANK_ID),
	FIELD(rank, index, NUMBER, NULL, RV_NL_A_RANK_INDEX),
	FIELD(rank, pid, NUMBER, "PID", RV_NL_A_PID),
	FIELD(rank, state, CHOICE, "STATE", RV_NL_A_RANK_STATE, rank_state_names),
	FIELD(rank, waiting_events, NUMBER, NULL, RV_NL_A_WAITING_EVENTS),
	TRAFFIC_FIELDS(rank),
	FIELD(rank, pinned_bytes, BYTES, "PINNED", RV_NL_A_PINNED_BYTES),
	FIELD(rank, cache_limit_bytes, BYTES, NULL, RV_NL_A_CACHE_LIMIT),
	FIELD(rank, regions, NUMBER, NULL, RV_NL_A_REGIONS),
	FIELD(rank, regions_in_use, NUMBER, NULL, RV_NL_A_REGIONS_IN_USE),
	FIELD(rank, cache_hits, NUMBER, "HITS", RV_NL_A_CACHE_HITS),
	FIELD(rank, cache_misses, NUMBER, "MISSES", RV_NL_A_CACHE_MISSES),
	FIELD(rank, cache_evictions, NUMBER, NULL, RV_NL_A_CACHE_EVICTIONS),
	FIELD(rank, cache_invalidations, NUMBER, NULL, RV_NL_A_CACHE_INVALIDATIONS),
	FIELD(rank, cache_failures, NUMBER, NULL, RV_NL_A_CACHE_FAILURES),
	ORIGIN_FIELDS(rank, "BATCH", "CGROUP"),
	FIELD(rank, command, TEXT, "COMMAND", RV_NL_A_COMM),
	GPU_FIELDS(NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	{}
};

/* The same records as a table of their own, as few ranks have GPU memory. */
const struct field rank_gpu_fields[] = {
	NAMED_FIELD("job", rank, key.job, NUMBER, "JOB"),
	NAMED_FIELD("rank", rank, key.id, NUMBER, "FILE"),
	GPU_FIELDS("LIMIT", "CACHED", "REGIONS", "HITS", "MISSES", "EVICTED", "FAILED"),
	{}
};

const struct field peer_fields[] = {
	NAMED_FIELD("job", peer, key.job, NUMBER, "JOB", RV_NL_A_JOB_ID),
	NAMED_FIELD("peer", peer, key.id, NUMBER, "PEER", RV_NL_A_PEER_ID),
	FIELD(peer, address, TEXT, "ADDRESS"),
	NAMED_FIELD("role", peer, server, CHOICE, NULL, RV_NL_A_SERVER, role_names),
	FIELD(peer, state, CHOICE, NULL, .choices = state_names),
	NAMED_FIELD("", peer, condition, CHOICE, "STATE", .choices = condition_names),
	FIELD(peer, closed, FLAG, NULL, RV_NL_A_CLOSED),
	FIELD(peer, qps, NUMBER, "QPS"),
	FIELD(peer, qps_up, NUMBER, "UP"),
	FIELD(peer, reconnects, NUMBER, "RECONNECTS"),
	FIELD(peer, pending_writes, NUMBER, NULL),
	FIELD(peer, paused_ranks, NUMBER, NULL),
	FIELD(peer, held_events, NUMBER, NULL),
	TRAFFIC_FIELDS(peer),
	FIELD(peer, unclaimed_writes, NUMBER, "UNCLAIMED", RV_NL_A_UNCLAIMED_WRITES,
	      .sparse = true),
	REASON_FIELDS(peer, "CAUSE"),
	NAMED_FIELD("", peer, waiting_ns, DURATION, NULL, RV_NL_A_WAITING_TIME),
	{}
};

const struct field latency_fields[] = {
	FIELD(latency, samples, NUMBER, NULL, RV_NL_A_SAMPLES),
	FIELD(latency, total_ns, DURATION, NULL, RV_NL_A_TOTAL_TIME),
	FIELD(latency, recent_ns, DURATION, NULL, RV_NL_A_RECENT_TIME),
	FIELD(latency, max_ns, DURATION, NULL, RV_NL_A_MAX_TIME),
	FIELD(latency, stalls, NUMBER, NULL, RV_NL_A_STALLS),
	{}
};

#define LINK_TIME(name, member, heading) \
	NAMED_FIELD(name, peer, member, DURATION, heading, .sparse = true)

/* The peers again, with their times. */
const struct field link_fields[] = {
	NAMED_FIELD("job", peer, key.job, NUMBER, "JOB"),
	NAMED_FIELD("peer", peer, key.id, NUMBER, "PEER"),
	FIELD(peer, address, TEXT, "ADDRESS"),
	NAMED_FIELD("timed_writes", peer, writes.samples, NUMBER, "TIMED"),
	LINK_TIME("recent_ns", writes.recent_ns, "RECENT"),
	LINK_TIME("mean_ns", mean_ns, "MEAN"),
	LINK_TIME("max_ns", writes.max_ns, "MAX"),
	NAMED_FIELD("timed_heartbeats", peer, heartbeats.samples, NUMBER, NULL),
	LINK_TIME("heartbeat_ns", heartbeats.recent_ns, "HEARTBEAT"),
	LINK_TIME("waiting_ns", waiting_ns, "WAITING"),
	FIELD(peer, stalls, NUMBER, "STALLS"),
	FIELD(peer, slowdown, REAL, "SLOWDOWN", .sparse = true),
	FIELD(peer, slow, FLAG, "SLOW"),
	{}
};

const struct field qp_fields[] = {
	NAMED_FIELD("job", qp, peer.job, NUMBER, "JOB"),
	NAMED_FIELD("peer", qp, peer.id, NUMBER, "PEER"),
	FIELD(qp, index, NUMBER, "INDEX"),
	FIELD(qp, qpn, NUMBER, "QPN", RV_NL_A_QPN),
	FIELD(qp, state, CHOICE, NULL, RV_NL_A_QP_STATE, state_names),
	NAMED_FIELD("", qp, condition, CHOICE, "STATE", .choices = condition_names),
	FIELD(qp, reconnects, NUMBER, "RECONNECTS", RV_NL_A_RECONNECTS),
	FIELD(qp, pending_writes, NUMBER, "PENDING", RV_NL_A_PENDING_WRITES),
	FIELD(qp, paused_ranks, NUMBER, "PAUSED", RV_NL_A_PAUSED_RANKS),
	FIELD(qp, held_events, NUMBER, "HELD", RV_NL_A_HELD_EVENTS),
	TRAFFIC_FIELDS(qp),
	{}
};
