// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Making one account of what a peer's lanes go through.
 *
 * A connection mostly ends because time has run out or the job has given up, which
 * explains nothing.  So the peer remembers why its attempts have failed until then.
 */
#include "conn_health.h"

/* What lasts no longer may be the order in which the nodes of a job start or end. */
#define RV_HEALTH_PATIENCE_MS 1000
/* A client that is refused asks again within a second, unless it waits for its turn. */
#define RV_HEALTH_GAP_MS 10000

/* rvctl has the same names. */
static const char *const rv_cause_names[RV_NR_CAUSES] = {
	[RV_NL_CAUSE_NONE]		= "",
	[RV_NL_CAUSE_TRANSFER_ERROR]	= "transfer_error",
	[RV_NL_CAUSE_QP_ERROR]		= "qp_error",
	[RV_NL_CAUSE_CQ_ERROR]		= "cq_error",
	[RV_NL_CAUSE_NO_ROUTE]		= "no_route",
	[RV_NL_CAUSE_NO_ANSWER]		= "no_answer",
	[RV_NL_CAUSE_NO_REQUEST]	= "no_request",
	[RV_NL_CAUSE_NO_LISTENER]	= "no_listener",
	[RV_NL_CAUSE_NO_MATCH]		= "no_match",
	[RV_NL_CAUSE_UID_DIFFERS]	= "uid_differs",
	[RV_NL_CAUSE_NUM_CONN_DIFFERS]	= "num_conn_differs",
	[RV_NL_CAUSE_PATH_DIFFERS]	= "path_differs",
	[RV_NL_CAUSE_REJECTED]		= "rejected",
	[RV_NL_CAUSE_BAD_REPLY]		= "bad_reply",
	[RV_NL_CAUSE_LOCAL_ERROR]	= "local_error",
	[RV_NL_CAUSE_REMOTE_BREAK]	= "remote_break",
	[RV_NL_CAUSE_PEER_CLOSED]	= "peer_closed",
	[RV_NL_CAUSE_RECONNECT]		= "reconnect",
	[RV_NL_CAUSE_ABANDONED]		= "abandoned",
	[RV_NL_CAUSE_RANK_STALLED]	= "rank_stalled",
	[RV_NL_CAUSE_EVENTS_LOST]	= "events_lost",
	[RV_NL_CAUSE_DEVICE_REMOVED]	= "device_removed",
	[RV_NL_CAUSE_NO_SUCH_RANK]	= "no_such_rank",
};

/* Only these events are logged. */
static const char *const rv_event_words[RV_NR_EVENTS] = {
	[RV_NL_EVENT_LOST]		= "lost: ",
	[RV_NL_EVENT_RESTORED]		= "restored",
	[RV_NL_EVENT_FAILED]		= "failed: ",
	[RV_NL_EVENT_REFUSED]		= "refused: ",
	[RV_NL_EVENT_UNCLAIMED]		= "has an unclaimed write: ",
};

struct rv_place rv_peer_place(const struct rv_peer_spec *peer)
{
	return (struct rv_place) {
		.gid = peer->address.gid,
		.lid = peer->ah.dlid,
		.has_gid = peer->ah.is_global,
		.has_lid = !rv_gid_is_roce(&peer->job->gid),
	};
}

static void rv_health_log(const struct rv_peer_spec *peer, enum rv_nl_event event,
			  struct rv_reason reason)
{
	const struct rv_job_label *label = &peer->job->story->label;
	char detail[40] = "";

	if (reason.detail != RV_NO_DETAIL && reason.cause == RV_NL_CAUSE_NUM_CONN_DIFFERS)
		snprintf(detail, sizeof(detail), " (%u here, %u there)", peer->nr_lanes,
			 reason.detail);
	else if (reason.detail != RV_NO_DETAIL)
		snprintf(detail, sizeof(detail), " (%u)", reason.detail);

	pr_info("rv: %s: job %u: connection to %s %s%s%s; uid %u, global ID %016llx\n",
		peer->job->gid.ibdev->name, label->id, peer->name, rv_event_words[event],
		rv_cause_names[reason.cause], detail, from_kuid(&init_user_ns, label->uid),
		label->global_id);
}

static void rv_health_tell(const struct rv_peer_spec *peer, enum rv_nl_event event,
			   struct rv_reason reason)
{
	struct rv_incident incident = { event, reason, rv_peer_place(peer) };
	struct rv_story *story = peer->job->story;

	if (rv_event_words[event] && rv_story_may_log(story, event))
		rv_health_log(peer, event, reason);
	rv_story_record(story, &incident);
}

static bool rv_health_has_lasted(ktime_t since)
{
	return since && ktime_ms_delta(ktime_get(), since) >= RV_HEALTH_PATIENCE_MS;
}

void rv_health_start_waiting(struct rv_health *health)
{
	health->waiting_since = ktime_get();
}

static void rv_health_note_attempt(struct rv_health *health, struct rv_reason reason)
{
	ktime_t now = ktime_get();

	if (!health->refused_since || reason.cause != health->reason.cause ||
	    ktime_ms_delta(now, health->last_refused) > RV_HEALTH_GAP_MS)
		health->refused_since = now;
	health->last_refused = now;
	health->reason = reason;
}

static void rv_health_tell_refusal(struct rv_health *health, const struct rv_peer_spec *peer)
{
	if (!health->told_refusal)
		rv_health_tell(peer, RV_NL_EVENT_REFUSED, health->reason);
	health->told_refusal = true;
}

/* For a refusal that is worth telling only if it does not pass. */
void rv_health_suspect(struct rv_health *health, const struct rv_peer_spec *peer,
		       struct rv_reason reason)
{
	rv_health_note_attempt(health, reason);
	if (rv_health_has_lasted(health->refused_since))
		rv_health_tell_refusal(health, peer);
}

/* For what is certain to be wrong, and yet changes the state of no lane. */
void rv_health_notice(struct rv_health *health, const struct rv_peer_spec *peer,
		      struct rv_reason reason)
{
	if (reason.cause != RV_NL_CAUSE_NO_SUCH_RANK) {
		rv_health_note_attempt(health, reason);
		rv_health_tell_refusal(health, peer);
	} else if (!health->told_unclaimed) {
		health->told_unclaimed = true;
		rv_health_tell(peer, RV_NL_EVENT_UNCLAIMED, reason);
	}
}

/* Only a client without the wire's extension gets so far with another num_conn. */
static bool rv_health_lanes_differ(const struct rv_health *health)
{
	return health->told_refusal && health->reason.cause == RV_NL_CAUSE_NUM_CONN_DIFFERS;
}

/* Whether its failed attempts explain a peer's end.  A few REQs of another user do not. */
static bool rv_health_knows_why(const struct rv_health *health, const struct rv_peer_spec *peer)
{
	if (peer->server && health->reason.cause == RV_NL_CAUSE_UID_DIFFERS)
		return health->told_refusal;
	return health->refused_since;
}

static void rv_health_end(struct rv_health *health, const struct rv_peer_spec *peer,
			  const struct rv_change *change)
{
	bool in_trouble = health->told_refusal || change->cost_writes ||
			  rv_health_has_lasted(health->waiting_since);
	bool released = change->cause == RV_CAUSE_RELEASED;
	bool closed = change->cause == RV_CAUSE_PEER_CLOSED;
	bool gave_up = released || change->cause == RV_CAUSE_DEADLINE;

	/* Many programs end at their first failed write, long before a repair could fail. */
	if ((released && change->cost_writes && !health->refused_since) ||
	    (rv_health_lanes_differ(health) && (gave_up || closed))) {
		rv_health_tell(peer, RV_NL_EVENT_FAILED, health->reason);
		return;
	}
	health->left_quietly = released && (change->old == RV_PEER_UP || !in_trouble);
	if (health->left_quietly)
		return;

	if (!gave_up || !rv_health_knows_why(health, peer) ||
	    change->reason.cause == RV_NL_CAUSE_RANK_STALLED)
		health->reason = change->reason;
	rv_health_tell(peer, closed ? RV_NL_EVENT_CLOSED : RV_NL_EVENT_FAILED, health->reason);
}

static void rv_health_lose(struct rv_health *health, const struct rv_peer_spec *peer,
			   struct rv_reason reason)
{
	/* A lane has no cause if its QP has failed in the moment when it came up. */
	health->reason = reason.cause ? reason : rv_because(RV_NL_CAUSE_TRANSFER_ERROR);
	health->refused_since = 0;
	rv_health_start_waiting(health);
	rv_health_tell(peer, RV_NL_EVENT_LOST, health->reason);
}

static void rv_health_recover(struct rv_health *health, const struct rv_peer_spec *peer,
			      enum rv_peer_status old)
{
	/* A server is up even though its client, with more lanes, never will be. */
	if (old == RV_PEER_CONNECTING && rv_health_lanes_differ(health) &&
	    health->reason.detail == RV_NO_DETAIL)
		return;
	health->reason = rv_because(RV_NL_CAUSE_NONE);
	health->refused_since = 0;
	health->told_refusal = false;
	if (old == RV_PEER_DOWN)
		rv_health_tell(peer, RV_NL_EVENT_RESTORED, health->reason);
}

static void rv_health_retry(struct rv_health *health, const struct rv_peer_spec *peer,
			    const struct rv_change *change)
{
	struct rv_reason lanes_differ = { RV_NL_CAUSE_NUM_CONN_DIFFERS, change->nr_open };

	switch (change->cause) {
	case RV_CAUSE_NO_ROUTE:
	case RV_CAUSE_LOCAL_ERROR:
	case RV_CAUSE_CM_TIMEOUT:
	case RV_CAUSE_REJECTED:
		break;
	default:
		/* Not an attempt: a further lane has come up, or has met the same break. */
		return;
	}

	/* A server without the extension says of a surplus lane what it says of a wrong key. */
	if (change->status == RV_PEER_CONNECTING && change->nr_open &&
	    change->reason.cause == RV_NL_CAUSE_NO_MATCH)
		rv_health_suspect(health, peer, lanes_differ);
	else if (change->reason.cause == RV_NL_CAUSE_UID_DIFFERS)
		rv_health_suspect(health, peer, change->reason);
	else
		rv_health_note_attempt(health, change->reason);
}

void rv_health_change(struct rv_health *health, const struct rv_peer_spec *peer,
		      const struct rv_change *change)
{
	/* A rank can learn of a failure, and release the other lanes, before that lane reports. */
	bool overtaken = health->left_quietly && change->failed &&
			 change->cause != RV_CAUSE_PEER_CLOSED;

	if (change->old == RV_PEER_FAILED && !overtaken)
		return;
	if (change->status == RV_PEER_FAILED)
		rv_health_end(health, peer, change);
	else if (change->status == change->old)
		rv_health_retry(health, peer, change);
	else if (change->status == RV_PEER_DOWN)
		rv_health_lose(health, peer, change->reason);
	else
		rv_health_recover(health, peer, change->old);
}
