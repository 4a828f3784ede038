// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Finding the job, the peer and the lane that a connection request is for. */
#include "conn_listen.h"
#include "conn_peer.h"
#include "conn_trace.h"

struct rv_listen_search {
	const struct ib_cm_event *event;
	bool extended;			/* the REQ has the wire's extension */
	struct rv_peer *found;		/* with a reference to its memory */
	struct rv_wire_hint hint;	/* for the REJ */
};

static struct rv_peer *rv_listen_peer_in(struct rv_job *job, const struct rv_listen_search *search)
{
	return rv_peer_get_by_path(job->parts.peers, search->event->param.req_rcvd.primary_path);
}

static int rv_listen_search_job(struct rv_job *job, void *context)
{
	struct rv_listen_search *search = context;
	const struct rv_wire_req *req = search->event->private_data;
	struct rv_peer *peer = rv_listen_peer_in(job, search);

	/* With the extension, the REQs of the other lanes tell the same, and end both sides. */
	if (peer && req->lane >= peer->spec.nr_lanes && !(search->extended && peer->spec.birth))
		rv_peer_notice(peer, rv_because(RV_NL_CAUSE_NUM_CONN_DIFFERS));
	search->found = peer;
	return !!peer;
}

/*
 * The job's key must have no part in this.  If the REJ, the log or a counter showed that
 * a REQ has the right key and only the wrong uid, any user could test guesses at that key.
 */
static int rv_listen_search_other_user(struct rv_job *job, void *context)
{
	struct rv_listen_search *search = context;
	const struct rv_wire_req *req = search->event->private_data;
	struct rv_peer *peer = rv_listen_peer_in(job, search);

	if (!peer)
		return 0;
	if (rv_peer_suspect_uid(peer, le32_to_cpu(req->uid)) && search->extended &&
	    peer->spec.birth)
		search->hint = rv_wire_hint(true, 0);
	rv_peer_put(peer);
	return 0;
}

static int rv_listen_take_any(struct rv_job *job, void *context)
{
	return 1;
}

static void rv_listen_find_peer(struct ib_cm_id *cm_id, struct rv_listen_search *search)
{
	const struct ib_cm_req_event_param *param = &search->event->param.req_rcvd;
	const struct rv_wire_req *req = search->event->private_data;
	struct rv_job_query query = {
		.ibdev = cm_id->device,
		.port = param->port,
		.gid = &param->primary_path->sgid,
		.gid_attr = param->ppath_sgid_attr,
		.service_id = be64_to_cpu(cm_id->service_id),
		.uid = make_kuid(&init_user_ns, le32_to_cpu(req->uid)),
		.key = req->key,
		.key_len = req->key_len,
	};

	if (rv_job_walk_matching(&query, rv_listen_search_job, search))
		return;
	/* If the sender's user has a job here, that is far more likely to be late than foreign. */
	query.owners = RV_OWNERS_USER;
	if (rv_job_walk_matching(&query, rv_listen_take_any, NULL))
		return;
	query.owners = RV_OWNERS_OTHERS;
	rv_job_walk_matching(&query, rv_listen_search_other_user, search);
}

static enum rv_wire_rej rv_listen_match(struct ib_cm_id *cm_id, struct rv_listen_search *search)
{
	const struct ib_cm_event *event = search->event;
	const struct rv_wire_req *req = event->private_data;
	enum rv_wire_rej reason;
	struct rv_lane *lane;

	if (!rv_wire_req_valid(event))
		return RV_REJ_BAD_REQ;
	search->extended = rv_wire_terms(event).nr_lanes;
	rv_listen_find_peer(cm_id, search);
	if (!search->found)
		return RV_REJ_NO_MATCH;

	lane = rv_peer_lane(search->found, req->lane);
	reason = lane ? rv_lane_handle_req(lane, cm_id, event) : RV_REJ_NO_MATCH;
	if (reason == RV_REJ_LANES_DIFFER)
		search->hint = rv_wire_hint(false, search->found->spec.nr_lanes);
	rv_peer_put(search->found);
	return reason;
}

/**
 * rv_listen_handler() - the CM handler of a listener, and of the IDs that it spawns
 * @cm_id: for a REQ, a new ID.  A lane that takes it over becomes its context.
 * @event: the event
 *
 * Return: 0, or an errno that makes the CM destroy the ID.
 */
int rv_listen_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct rv_listen_search search = { .event = event };
	enum rv_wire_rej reason;

	if (event->event != IB_CM_REQ_RECEIVED) {
		/* Without a lane it asks for a datagram service, which rv does not have. */
		return cm_id->context ? rv_lane_handle_cm_event(cm_id, event) : -EOPNOTSUPP;
	}

	reason = rv_listen_match(cm_id, &search);
	if (reason == RV_REJ_NONE)
		return 0;
	trace_rv_cm_reject(cm_id, event, reason);
	rv_cm_reject(cm_id, reason, reason == RV_REJ_DRAINING, search.hint);
	return -ECONNREFUSED;
}
