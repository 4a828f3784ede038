// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Sending the CM messages of a lane, and counting those that arrive. */
#include <linux/random.h>

#include "base_fault.h"
#include "conn_lane.h"

#define RV_CM_RESPONSE_TIMEOUT	17	/* 0.54 s */
#define RV_CM_RETRIES		15

static u32 rv_cm_new_psn(void)
{
	return get_random_u32() & GENMASK(23, 0);
}

static void rv_cm_extend(struct rv_lane *lane, struct rv_wire_extension *extension)
{
	struct rv_terms terms = {
		.birth = lane->peer->birth,
		.wanted_birth = rv_peer_remote_birth(lane->peer),
		.sent = rv_io_nr_sent(&lane->io),
		.received = rv_inbox_nr_received(&lane->inbox),
		.attempt = lane->cm.counters.req_sent,
		.receives = lane->peer->depth.receives,
		.flags = rv_lane_wants(lane),
		.nr_lanes = lane->peer->nr_lanes,
	};

	rv_wire_extend(extension, &terms);
}

/* The terms of a valid REQ or REP.  A peer that does not offer the extension sees none. */
struct rv_terms rv_cm_read_terms(const struct rv_lane *lane, const struct ib_cm_event *event)
{
	return lane->peer->birth ? rv_wire_terms(event) : (struct rv_terms) {};
}

/* Starts an attempt of a client, whose events will go to @handler. */
int rv_cm_send_req(struct rv_lane *lane, ib_cm_handler handler)
{
	const struct rv_job *job = lane->peer->job;
	struct sa_path_rec path;
	struct rv_wire_req req;
	struct ib_cm_req_param param = {
		.primary_path = &path,
		.ppath_sgid_attr = lane->route.sgid,
		.service_id = cpu_to_be64(job->spec.service_id),
		.qp_type = IB_QPT_RC,
		.starting_psn = rv_cm_new_psn(),
		.private_data = &req,
		.private_data_len = sizeof(req),
		.remote_cm_response_timeout = RV_CM_RESPONSE_TIMEOUT,
		.local_cm_response_timeout = RV_CM_RESPONSE_TIMEOUT,
		.max_cm_retries = RV_CM_RETRIES,
		.flow_control = 1,
		.retry_count = RV_MAX_RETRY_COUNT,
		.rnr_retry_count = RV_RNR_RETRY_FOR_EVER,
	};
	struct ib_cm_id *cm_id;
	int ret;

	ret = rv_qp_create(lane);
	if (ret)
		return ret;
	param.qp_num = lane->qp.qpn;

	cm_id = rv_try_ptr(ib_create_cm_id(job->gid.ibdev, handler, lane));
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	lane->cm.ids.active = cm_id;

	rv_route_fill_path(lane, &path);
	/* The uid is that of the initial namespace; in another, a process could choose it. */
	rv_wire_fill_req(&req, lane->index, job->spec.key, job->spec.key_len,
			 from_kuid(&init_user_ns, job->spec.uid));
	if (lane->peer->birth)
		rv_cm_extend(lane, &req.extension);
	ret = rv_try(ib_send_cm_req(cm_id, &param));
	lane->cm.counters.req_sent += !ret;
	return ret;
}

/* Counts a REQ for the lane.  With @terms it becomes the offer; otherwise it will be rejected. */
void rv_cm_note_req(struct rv_lane *lane, struct ib_cm_id *cm_id, const struct rv_terms *terms)
{
	lane->cm.counters.events[IB_CM_REQ_RECEIVED]++;
	if (terms) {
		lane->cm.remote = *terms;
		cm_id->context = lane;
		lane->cm.ids.offer = cm_id;
	} else {
		lane->cm.counters.rej_sent++;
	}
}

/* Answers the offer.  The QP reaches RTS first, so that nothing is left to fail at the RTU. */
int rv_cm_accept(struct rv_lane *lane)
{
	struct rv_wire_rep rep;
	struct ib_cm_rep_param param = {
		.starting_psn = rv_cm_new_psn(),
		.private_data = &rep,
		.private_data_len = sizeof(rep),
		.flow_control = 1,
		.rnr_retry_count = RV_RNR_RETRY_FOR_EVER,
	};
	int ret;

	lane->cm.ids.active = lane->cm.ids.offer;
	lane->cm.ids.offer = NULL;
	lane->cm.owes_answer = true;
	ret = rv_qp_create(lane) ?: rv_qp_connect(lane, lane->cm.ids.active, &param.starting_psn);
	if (ret)
		return ret;

	param.qp_num = lane->qp.qpn;
	rv_wire_fill_rep(&rep);
	if (lane->cm.remote.birth)
		rv_cm_extend(lane, &rep.extension);
	ret = rv_try(ib_send_cm_rep(lane->cm.ids.active, &param));
	if (ret)
		return ret;
	lane->cm.owes_answer = false;
	lane->cm.counters.rep_sent++;
	return 0;
}

/* Answers a REP. */
int rv_cm_confirm(struct rv_lane *lane)
{
	struct ib_cm_id *cm_id = lane->cm.ids.active;
	int ret;

	ret = rv_qp_connect(lane, cm_id, NULL) ?: rv_try(ib_send_cm_rtu(cm_id, NULL, 0));
	if (ret)
		return ret;
	lane->cm.owes_answer = false;
	lane->cm.counters.rtu_sent++;
	return 0;
}

/* Data has overtaken the RTU.  The CM will report the connection as established. */
void rv_cm_saw_traffic(struct rv_lane *lane)
{
	ib_cm_notify(lane->cm.ids.active, IB_EVENT_COMM_EST);
}

/*
 * Counts an event, and answers a DREQ.  Returns whether the event is about the
 * present connection or attempt, rather than one that is being destroyed.
 */
bool rv_cm_note_event(struct rv_lane *lane, struct ib_cm_id *cm_id,
		      const struct ib_cm_event *event)
{
	struct rv_cm *cm = &lane->cm;

	if (event->event < RV_NR_CM_EVENTS)
		cm->counters.events[event->event]++;
	else
		cm->counters.unexpected++;
	if (cm_id != cm->ids.active) {
		/* A DREQ that crosses ours stops the CM's timer, so only an answer ends the ID. */
		if (event->event == IB_CM_DREQ_RECEIVED)
			ib_send_cm_drep(cm_id, NULL, 0);
		return false;
	}

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		cm->remote = rv_cm_read_terms(lane, event);
		cm->owes_answer = true;
		break;
	case IB_CM_DREQ_RECEIVED:
		if (!ib_send_cm_drep(cm_id, NULL, 0))
			cm->counters.drep_sent++;
		fallthrough;
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
	case IB_CM_REJ_RECEIVED:
		cm->owes_answer = false;
		cm->awaits_drep = false;
		break;
	default:
		break;
	}
	return true;
}

void rv_cm_count_unexpected(struct rv_lane *lane)
{
	lane->cm.counters.unexpected++;
}

int rv_cm_reject(struct ib_cm_id *cm_id, enum rv_wire_rej reason, bool recoverable,
		 struct rv_wire_hint hint)
{
	struct rv_wire_end end;

	rv_wire_fill_end(&end, reason, recoverable);
	end.hint = hint;
	return ib_send_cm_rej(cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, &end, sizeof(end));
}

static enum rv_wire_rej rv_cm_rej_for(enum rv_cause cause)
{
	/* The REP is from the next run of the job, which must wait on for its own client. */
	if (cause == RV_CAUSE_PEER_CLOSED)
		return RV_REJ_NO_MATCH;
	return cause == RV_CAUSE_BAD_REP ? RV_REJ_BAD_REP : RV_REJ_LOCAL_ERROR;
}

/*
 * Ends the connection or attempt, and tells the other side whether to try again.
 * Without this, destroying the ID would make the CM send a message that has no
 * private data, which means "do not".
 *
 * While our own REQ or REP is unanswered, the CM refuses the DREQ, and so that
 * bare message is what goes out.  That is right, since a lane hangs up at that
 * point only for good, or on a client that has already left.  Sending a REJ there
 * would do harm: it does not cancel the retransmissions, and destroying the ID
 * would then wait for them all.  A REP whose handler still waits for the lane's
 * mutex counts as one that has not come.
 */
void rv_cm_hang_up(struct rv_lane *lane, enum rv_cause cause, bool recoverable)
{
	enum rv_wire_dreq reason = RV_DREQ_QP_ERROR;
	struct rv_cm *cm = &lane->cm;
	struct rv_wire_end end;

	lockdep_assert_held(&lane->mutex);

	if (!cm->ids.active)
		return;

	if (cm->owes_answer) {
		cm->owes_answer = false;
		if (!rv_cm_reject(cm->ids.active, rv_cm_rej_for(cause), recoverable,
				  (struct rv_wire_hint) {}))
			cm->counters.rej_sent++;
		return;
	}

	if (cause == RV_CAUSE_DEADLINE)
		reason = RV_DREQ_TIMEOUT;
	else if (cause == RV_CAUSE_CQ_EVENT)
		reason = RV_DREQ_CQ_ERROR;
	rv_wire_fill_end(&end, reason, recoverable);
	if (!ib_send_cm_dreq(cm->ids.active, &end, sizeof(end))) {
		cm->awaits_drep = true;
		cm->counters.dreq_sent++;
	}
}

/* Moves the active ID, or @all of them, to @old, where they can be destroyed without the mutex. */
void rv_cm_take_ids(struct rv_lane *lane, bool all, struct rv_cm_ids *old)
{
	struct rv_cm *cm = &lane->cm;

	lockdep_assert_held(&lane->mutex);

	*old = (struct rv_cm_ids) {};
	swap(old->active, cm->ids.active);
	if (all) {
		swap(old->offer, cm->ids.offer);
		swap(old->farewell, cm->ids.farewell);
	} else if (lane->peer->server && cm->awaits_drep && !cm->ids.offer) {
		/*
		 * Only the client can reconnect, and one that ignores failed
		 * completions learns of the break from our DREQ alone.  Keep the
		 * ID, so that the CM goes on repeating that, and let the one that
		 * was kept before go.
		 */
		swap(old->active, cm->ids.farewell);
	}
	cm->owes_answer = false;
	cm->awaits_drep = false;
}

/* This waits for the handlers of the IDs, which take the lane's mutex. */
void rv_cm_destroy_ids(const struct rv_cm_ids *old)
{
	if (old->active)
		ib_destroy_cm_id(old->active);
	if (old->offer)
		ib_destroy_cm_id(old->offer);
	if (old->farewell)
		ib_destroy_cm_id(old->farewell);
}
