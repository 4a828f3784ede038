// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The attributes of each object, as Documentation/netlink/specs/rdma_rv.yaml specifies them. */
#include <net/netlink.h>

#include "base_cgroup.h"
#include "cmd_netlink_put.h"

static int rv_nl_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, RV_NL_A_PAD);
}

static bool rv_nl_put_place(struct sk_buff *skb, const struct rv_place *place, int gid_type,
			    int lid_type)
{
	return (place->has_gid && nla_put(skb, gid_type, sizeof(place->gid), &place->gid)) ||
	       (place->has_lid && nla_put_u32(skb, lid_type, place->lid));
}

static bool rv_nl_put_cgroup(struct sk_buff *skb, const char *path,
			     const struct rv_nl_namespaces *namespaces)
{
	path = rv_cgroup_path_within(path, namespaces->cgroup_root);
	return path && nla_put_string(skb, RV_NL_A_CGROUP, path);
}

static bool rv_nl_put_reason(struct sk_buff *skb, struct rv_reason reason)
{
	static const u8 details[RV_NR_CAUSES] = {
		[RV_NL_CAUSE_NUM_CONN_DIFFERS] = RV_NL_A_REMOTE_QPS,
		[RV_NL_CAUSE_UID_DIFFERS] = RV_NL_A_REMOTE_UID,
		[RV_NL_CAUSE_NO_SUCH_RANK] = RV_NL_A_RANK_INDEX,
	};

	return nla_put_u32(skb, RV_NL_A_CAUSE, reason.cause) ||
	       (details[reason.cause] && reason.detail != RV_NO_DETAIL &&
		nla_put_u32(skb, details[reason.cause], reason.detail));
}

/* What a job has both while it runs and in the history, but for its device. */
static bool rv_nl_put_label(struct sk_buff *skb, const struct rv_story *story,
			    const struct rv_nl_namespaces *namespaces)
{
	const struct rv_job_label *label = &story->label;

	if (nla_put_u32(skb, RV_NL_A_JOB_ID, label->id) ||
	    nla_put_u32(skb, RV_NL_A_UID, from_kuid_munged(namespaces->user, label->uid)) ||
	    rv_nl_put_cgroup(skb, story->cgroup, namespaces))
		return true;
	return label->global_id &&
	       (rv_nl_put_u64(skb, RV_NL_A_GLOBAL_ID, label->global_id) ||
		nla_put_u32(skb, RV_NL_A_PORT, label->port) ||
		rv_nl_put_place(skb, &label->address, RV_NL_A_GID, RV_NL_A_LID) ||
		nla_put_u32(skb, RV_NL_A_QPS_PER_PEER, label->nr_lanes));
}

bool rv_nl_put_device(struct sk_buff *skb, const struct ib_device *ibdev)
{
	char name[IB_DEVICE_NAME_MAX];

	/* This ends the string even if a rename is under way. */
	strscpy(name, ibdev->name, sizeof(name));
	return nla_put_u32(skb, RV_NL_A_DEV_INDEX, ibdev->index) ||
	       nla_put_string(skb, RV_NL_A_DEV_NAME, name);
}

bool rv_nl_put_job(struct sk_buff *skb, const struct rv_job *job,
		   const struct rv_nl_namespaces *namespaces)
{
	const struct rv_job_spec *spec = &job->spec;

	if (rv_nl_put_label(skb, job->story, namespaces) || rv_nl_put_device(skb, job->gid.ibdev))
		return true;
	if (spec->user_mode)
		return nla_put_u32(skb, RV_NL_A_REGISTRATION, RV_NL_REGISTRATION_USER);

	return nla_put_u32(skb, RV_NL_A_GID_INDEX, job->gid.index) ||
	       rv_nl_put_u64(skb, RV_NL_A_SERVICE_ID, spec->service_id) ||
	       nla_put_u32(skb, RV_NL_A_REGISTRATION, rv_job_uses_fast_reg(job) ?
			   RV_NL_REGISTRATION_FAST : RV_NL_REGISTRATION_PROVIDER) ||
	       nla_put_u32(skb, RV_NL_A_QUEUE_DEPTH, spec->q_depth) ||
	       nla_put_u32(skb, RV_NL_A_INDEX_BITS, spec->index_bits) ||
	       nla_put_u32(skb, RV_NL_A_RECONNECT_TIMEOUT, spec->reconnect_timeout) ||
	       nla_put_u32(skb, RV_NL_A_HEARTBEAT_INTERVAL, spec->hb_interval);
}

static bool rv_nl_put_traffic(struct sk_buff *skb, const struct rv_traffic *traffic)
{
	return rv_nl_put_u64(skb, RV_NL_A_SENT_WRITES, traffic->sent) ||
	       rv_nl_put_u64(skb, RV_NL_A_SENT_BYTES, traffic->sent_bytes) ||
	       rv_nl_put_u64(skb, RV_NL_A_FAILED_WRITES, traffic->failed) ||
	       rv_nl_put_u64(skb, RV_NL_A_RECEIVED_WRITES, traffic->received) ||
	       rv_nl_put_u64(skb, RV_NL_A_RECEIVED_BYTES, traffic->received_bytes);
}

static bool rv_nl_put_cache(struct sk_buff *skb, const struct rv_cache_stats *cache)
{
	return rv_nl_put_u64(skb, RV_NL_A_CACHE_LIMIT, cache->limit) ||
	       rv_nl_put_u64(skb, RV_NL_A_PINNED_BYTES, cache->bytes) ||
	       nla_put_u32(skb, RV_NL_A_REGIONS, cache->regions) ||
	       nla_put_u32(skb, RV_NL_A_REGIONS_IN_USE, cache->in_use) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_HITS, cache->hits) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_MISSES, cache->misses) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_EVICTIONS, cache->evictions) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_INVALIDATIONS, cache->invalidations) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_FAILURES, cache->full + cache->failed);
}

static bool rv_nl_put_gpu_cache(struct sk_buff *skb, const struct rv_cache_stats *cache)
{
	if (!cache->limit)
		return false;
	return rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_LIMIT, cache->limit) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_BYTES, cache->bytes) ||
	       nla_put_u32(skb, RV_NL_A_GPU_REGIONS, cache->regions) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_HITS, cache->hits) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_MISSES, cache->misses) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_EVICTIONS, cache->evictions) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_FAILURES, cache->full + cache->failed);
}

bool rv_nl_put_rank(struct sk_buff *skb, const struct rv_rank *rank, enum rv_nl_rank_state state,
		    const struct rv_rank_report *report, const struct rv_nl_namespaces *namespaces)
{
	return nla_put_u32(skb, RV_NL_A_JOB_ID, report->job_id) ||
	       nla_put_u32(skb, RV_NL_A_RANK_ID, rank->id) ||
	       nla_put_u32(skb, RV_NL_A_RANK_INDEX, report->index) ||
	       nla_put_u32(skb, RV_NL_A_PID, report->pid) ||
	       nla_put_string(skb, RV_NL_A_COMM, report->comm) ||
	       rv_nl_put_cgroup(skb, rank->cgroup, namespaces) ||
	       nla_put_u32(skb, RV_NL_A_RANK_STATE, state) ||
	       nla_put_u32(skb, RV_NL_A_WAITING_EVENTS, report->nr_waiting) ||
	       rv_nl_put_traffic(skb, &report->traffic) || rv_nl_put_cache(skb, &report->cache) ||
	       rv_nl_put_gpu_cache(skb, &report->gpu.cache);
}

/* The family calls a lane a QP. */
static enum rv_nl_qp_state rv_nl_qp_state(const struct rv_lane_report *lane)
{
	switch (lane->gate) {
	case RV_GATE_NEW:
		return lane->has_path ? RV_NL_QP_CONNECTING : RV_NL_QP_IDLE;
	case RV_GATE_OPEN:
		return RV_NL_QP_UP;
	case RV_GATE_REPAIR:
		return RV_NL_QP_REPAIRING;
	default:
		return RV_NL_QP_FAILED;
	}
}

static bool rv_nl_put_lane(struct sk_buff *skb, struct rv_lane *lane)
{
	struct nlattr *nest = nla_nest_start(skb, RV_NL_A_QP);
	struct rv_lane_report report;

	rv_lane_read_report(lane, &report);
	if (!nest || nla_put_u32(skb, RV_NL_A_QP_STATE, rv_nl_qp_state(&report)) ||
	    nla_put_u32(skb, RV_NL_A_QPN, report.qpn) ||
	    nla_put_u32(skb, RV_NL_A_RECONNECTS, report.times.recoveries) ||
	    nla_put_u32(skb, RV_NL_A_PENDING_WRITES, report.nr_writes) ||
	    nla_put_u32(skb, RV_NL_A_PAUSED_RANKS, report.nr_paused) ||
	    nla_put_u32(skb, RV_NL_A_HELD_EVENTS, report.nr_held) ||
	    rv_nl_put_traffic(skb, &report.io.traffic))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool rv_nl_put_latency(struct sk_buff *skb, int type, const struct rv_latency *latency)
{
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || rv_nl_put_u64(skb, RV_NL_A_SAMPLES, latency->samples) ||
	    rv_nl_put_u64(skb, RV_NL_A_TOTAL_TIME, latency->total_ns) ||
	    rv_nl_put_u64(skb, RV_NL_A_RECENT_TIME, latency->recent_ns) ||
	    rv_nl_put_u64(skb, RV_NL_A_MAX_TIME, latency->max_ns) ||
	    rv_nl_put_u64(skb, RV_NL_A_STALLS, latency->stalls))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

/* These are not given for each QP, or a peer with 16 would not fit the smallest buffer. */
static bool rv_nl_put_health(struct sk_buff *skb, struct rv_peer *peer)
{
	struct rv_peer_report report;

	rv_peer_read_report(peer, &report);
	return rv_nl_put_reason(skb, report.reason) ||
	       (report.reason.cause == RV_NL_CAUSE_PEER_CLOSED &&
		nla_put_flag(skb, RV_NL_A_CLOSED)) ||
	       rv_nl_put_u64(skb, RV_NL_A_UNCLAIMED_WRITES, report.unclaimed) ||
	       rv_nl_put_latency(skb, RV_NL_A_WRITE_LATENCY, &report.write_latency) ||
	       rv_nl_put_latency(skb, RV_NL_A_HEARTBEAT_LATENCY, &report.heartbeat_latency) ||
	       rv_nl_put_u64(skb, RV_NL_A_WAITING_TIME, report.waiting_ns);
}

bool rv_nl_put_peer(struct sk_buff *skb, struct rv_peer *peer)
{
	const struct rv_peer_spec *spec = &peer->spec;
	struct rv_place place = rv_peer_place(spec);
	unsigned int i;

	if (nla_put_u32(skb, RV_NL_A_JOB_ID, spec->job_id) ||
	    nla_put_u32(skb, RV_NL_A_PEER_ID, rv_handle_index(spec->handle)) ||
	    rv_nl_put_place(skb, &place, RV_NL_A_GID, RV_NL_A_LID) ||
	    (spec->server && nla_put_flag(skb, RV_NL_A_SERVER)))
		return true;
	for (i = 0; i < spec->nr_lanes; i++)
		if (rv_nl_put_lane(skb, &peer->lanes[i]))
			return true;
	return rv_nl_put_health(skb, peer);
}

static bool rv_nl_put_outcome(struct sk_buff *skb, const struct rv_story *story)
{
	return rv_nl_put_u64(skb, RV_NL_A_START_TIME, story->began) ||
	       nla_put_u32(skb, RV_NL_A_RANKS, story->nr_ranks) ||
	       nla_put_u32(skb, RV_NL_A_PEERS, story->nr_peers) ||
	       nla_put_u32(skb, RV_NL_A_LOST_CONNECTIONS, story->counts[RV_NL_EVENT_LOST]) ||
	       nla_put_u32(skb, RV_NL_A_FAILED_CONNECTIONS, story->counts[RV_NL_EVENT_FAILED]) ||
	       rv_nl_put_traffic(skb, &story->traffic) ||
	       rv_nl_put_u64(skb, RV_NL_A_UNCLAIMED_WRITES, story->unclaimed);
}

bool rv_nl_put_record(struct sk_buff *skb, const struct rv_record *record,
		      const struct rv_nl_namespaces *namespaces)
{
	const struct rv_incident *incident = &record->incident;
	const struct rv_story *story = record->story;

	if (rv_nl_put_u64(skb, RV_NL_A_SEQUENCE, record->sequence) ||
	    rv_nl_put_u64(skb, RV_NL_A_TIME, record->time) ||
	    nla_put_u32(skb, RV_NL_A_EVENT, incident->event))
		return true;
	if (!story)
		return false;

	return rv_nl_put_label(skb, story, namespaces) ||
	       nla_put_u32(skb, RV_NL_A_DEV_INDEX, story->label.device_index) ||
	       nla_put_string(skb, RV_NL_A_DEV_NAME, story->label.device_name) ||
	       rv_nl_put_reason(skb, incident->reason) ||
	       rv_nl_put_place(skb, &incident->peer, RV_NL_A_PEER_GID, RV_NL_A_PEER_LID) ||
	       (incident->event == RV_NL_EVENT_ENDED && rv_nl_put_outcome(skb, story));
}

bool rv_nl_put_counter(struct sk_buff *skb, enum rv_nl_event event, enum rv_nl_cause cause,
		       u64 count)
{
	return nla_put_u32(skb, RV_NL_A_EVENT, event) || nla_put_u32(skb, RV_NL_A_CAUSE, cause) ||
	       rv_nl_put_u64(skb, RV_NL_A_COUNT, count);
}
