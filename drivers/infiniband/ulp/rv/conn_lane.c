// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Moving a lane through the states of conn_state.c.
 *
 * CM handlers and timers do that directly, under the lane's mutex.  Everything
 * else sets a kick for the lane's work.  Only that work drains and destroys, and
 * it drops the mutex to do so, because those calls wait for handlers that take it.
 */
#include "conn_lane.h"
#include "conn_trace.h"

/* How long a first connection may take, if the job has no reconnect timeout. */
#define RV_CONNECT_TIMEOUT_S	30
/* How often at most a lane looks whether it waits for credits, if the job has no heartbeats. */
#define RV_CREDIT_WATCH_MS	1000
/* Turns pass on if no attempt is answered for this long; see rv_lane_review_turn(). */
#define RV_TURN_MS		500
/* How long a QP retries before it fails, on the paths that PSM3 gives by default. */
#define RV_ACK_TIMEOUTS_MS	4000
/* How long after the first lane of a peer its client may take to ask for the last. */
#define RV_LAST_LANE_MS		5000

static const struct rv_job_spec *rv_lane_spec(const struct rv_lane *lane)
{
	return &lane->peer->job->spec;
}

static struct rv_pacer *rv_lane_pacer(const struct rv_lane *lane)
{
	return &lane->peer->job->account->handshakes;
}

static void rv_lane_set_deadline(struct rv_lane *lane, u32 seconds)
{
	ktime_t now = ktime_get();

	lane->deadline = rv_deadline_after(now, seconds);
	mod_delayed_work(rv_wq, &lane->timeout, rv_deadline_delay(now, lane->deadline));
}

static u32 rv_lane_timeout_s(const struct rv_lane *lane)
{
	return rv_lane_spec(lane)->reconnect_timeout ?: RV_CONNECT_TIMEOUT_S;
}

static u32 rv_lane_probe_ms(const struct rv_lane *lane, u32 interval_ms)
{
	return rv_probe_interval_ms(interval_ms, atomic_read(&lane->peer->job->account->lanes),
				    rv_lane_timeout_s(lane));
}

/*
 * Only a client can reconnect, so it has to probe.  The server does too, but
 * only if the client is silent, to notice one that has gone for good.
 */
static void rv_lane_schedule_heartbeat(struct rv_lane *lane)
{
	u64 ms = (u64)rv_lane_probe_ms(lane, rv_lane_spec(lane)->hb_interval) << lane->peer->server;

	if (!ms && rv_io_is_paced(&lane->io))
		ms = rv_lane_probe_ms(lane, RV_CREDIT_WATCH_MS);
	if (ms)
		mod_delayed_work(rv_wq, &lane->tick, msecs_to_jiffies(min_t(u64, ms, INT_MAX)));
}

/* Agrees with the other side on what the old QP has carried, and on how to use the new one. */
static int rv_lane_settle(struct rv_lane *lane)
{
	rv_inbox_settle(lane, &lane->cm.remote);
	return rv_io_settle(lane, &lane->cm.remote);
}

/* The part of a transition that can fail.  The lane is still in the old state. */
static enum rv_cause rv_lane_act(struct rv_lane *lane, enum rv_state next)
{
	int ret = 0;

	switch (next) {
	case RV_STATE_RESOLVE:
		if (lane->state == RV_STATE_IDLE)
			rv_lane_set_deadline(lane, rv_lane_timeout_s(lane));
		rv_timing_count_resolve(&lane->timing);
		return rv_route_start(lane) ? RV_CAUSE_NO_ROUTE : RV_CAUSE_NONE;
	case RV_STATE_REQ_SENT:
		ret = rv_cm_send_req(lane, rv_lane_handle_cm_event);
		break;
	case RV_STATE_REP_SENT:
		ret = rv_lane_settle(lane) ?: rv_cm_accept(lane);
		break;
	case RV_STATE_UP:
		if (lane->state == RV_STATE_REQ_SENT)
			ret = rv_lane_settle(lane) ?: rv_cm_confirm(lane);
		break;
	default:
		break;
	}
	if (ret == -ENODATA)
		return RV_CAUSE_EVENTS_LOST;
	return ret ? RV_CAUSE_LOCAL_ERROR : RV_CAUSE_NONE;
}

/* Stops the traffic of a lane that has just entered DRAIN, FAILED or CLOSED. */
static void rv_lane_shut(struct rv_lane *lane, enum rv_state old, enum rv_cause cause)
{
	bool for_good = lane->state != RV_STATE_DRAIN;

	rv_io_stop(lane, for_good);
	/* An orderly close sends nothing here.  The bare DREQ from destroying the ID means that. */
	if (lane->state != RV_STATE_CLOSED || cause == RV_CAUSE_DEVICE_REMOVED)
		rv_cm_hang_up(lane, cause, !for_good);

	if (for_good)
		lane->deadline = 0;
	else if (old == RV_STATE_UP)
		rv_lane_set_deadline(lane, rv_lane_spec(lane)->reconnect_timeout);
	rv_lane_kick(lane, RV_KICK_TEARDOWN);
}

/* What a lane is waiting for, when it is given up. */
static enum rv_nl_cause rv_lane_awaited(const struct rv_lane *lane)
{
	if (lane->state == RV_STATE_DRAIN && rv_inbox_awaits_rings(&lane->inbox))
		return RV_NL_CAUSE_RANK_STALLED;
	if (lane->state == RV_STATE_RESOLVE)
		return RV_NL_CAUSE_NO_ROUTE;
	return lane->peer->server && lane->state != RV_STATE_REP_SENT ? RV_NL_CAUSE_NO_REQUEST :
									RV_NL_CAUSE_NO_ANSWER;
}

/* Why the lane leaves its present state, in the terms of netlink. */
static struct rv_reason rv_lane_explain(const struct rv_lane *lane, enum rv_cause cause)
{
	static const u8 plain[] = {
		[RV_CAUSE_COMPLETION]		= RV_NL_CAUSE_TRANSFER_ERROR,
		[RV_CAUSE_QP_EVENT]		= RV_NL_CAUSE_QP_ERROR,
		[RV_CAUSE_CQ_EVENT]		= RV_NL_CAUSE_CQ_ERROR,
		[RV_CAUSE_NO_ROUTE]		= RV_NL_CAUSE_NO_ROUTE,
		[RV_CAUSE_LOCAL_ERROR]		= RV_NL_CAUSE_LOCAL_ERROR,
		[RV_CAUSE_CM_TIMEOUT]		= RV_NL_CAUSE_NO_ANSWER,
		[RV_CAUSE_BAD_REP]		= RV_NL_CAUSE_BAD_REPLY,
		[RV_CAUSE_NEW_REQ]		= RV_NL_CAUSE_REMOTE_BREAK,
		[RV_CAUSE_DISCONNECTED]		= RV_NL_CAUSE_REMOTE_BREAK,
		[RV_CAUSE_PEER_CLOSED]		= RV_NL_CAUSE_PEER_CLOSED,
		[RV_CAUSE_ADMIN]		= RV_NL_CAUSE_RECONNECT,
		[RV_CAUSE_DEVICE_REMOVED]	= RV_NL_CAUSE_DEVICE_REMOVED,
		[RV_CAUSE_ABANDONED]		= RV_NL_CAUSE_ABANDONED,
		[RV_CAUSE_EVENTS_LOST]		= RV_NL_CAUSE_EVENTS_LOST,
	};

	switch (cause) {
	case RV_CAUSE_REJECTED:
	case RV_CAUSE_LANES_DIFFER:
		return lane->refusal;
	case RV_CAUSE_DEADLINE:
		if (lane->state == RV_STATE_UP)
			return rv_because(RV_NL_CAUSE_ABANDONED);
		fallthrough;
	case RV_CAUSE_RELEASED:
		return rv_because(rv_lane_awaited(lane));
	default:
		return rv_because(plain[cause]);
	}
}

/* The part of a transition that cannot fail. */
static void rv_lane_enter(struct rv_lane *lane, enum rv_state next, enum rv_input input,
			  enum rv_cause cause)
{
	struct rv_reason reason = rv_lane_explain(lane, cause);
	enum rv_state old = lane->state;

	trace_rv_lane_state(lane, input, next, cause);
	if (next == old)
		return;
	rv_timing_change(&lane->timing, old, next, cause);
	WRITE_ONCE(lane->state, next);
	if (old == RV_STATE_REQ_SENT && (next == RV_STATE_UP || cause == RV_CAUSE_REJECTED))
		rv_pacer_note_progress(rv_lane_pacer(lane));
	if (!lane->peer->server && !rv_state_is_dialling(next))
		rv_turn_end(rv_lane_pacer(lane), &lane->turn);

	switch (next) {
	case RV_STATE_RESOLVE:
		mod_delayed_work(rv_wq, &lane->tick, msecs_to_jiffies(RV_TURN_MS));
		return;
	case RV_STATE_UP:
		lane->attempts = 0;
		lane->deadline = 0;
		cancel_delayed_work(&lane->timeout);
		rv_io_open(lane);
		rv_lane_schedule_heartbeat(lane);
		break;
	case RV_STATE_BACKOFF:
		mod_delayed_work(rv_wq, &lane->tick,
				 msecs_to_jiffies(rv_backoff_ms(lane->attempts++)));
		return;
	case RV_STATE_DRAIN:
	case RV_STATE_FAILED:
	case RV_STATE_CLOSED:
		rv_lane_shut(lane, old, cause);
		break;
	default:
		return;
	}
	lane->ops->gate_changed(lane, cause, reason);
}

/**
 * rv_lane_is_repairable() - tell whether a lane that has been up may connect again
 * @lane: the lane
 *
 * An adapter that can lose events in a break depends on the extension to get them
 * back.  Without it, nobody would know of the loss, so both ends get EIO instead.
 *
 * Return: whether the job wants repairs, and they are safe.
 */
bool rv_lane_is_repairable(const struct rv_lane *lane)
{
	return rv_lane_spec(lane)->reconnect_timeout &&
	       (rv_peer_remote_birth(lane->peer) || !rv_lane_may_lose_events(lane));
}

/*
 * A first connection is retried even if there are no repairs.  But a server that has
 * answered may have acknowledged writes already, and could lose their events too.
 */
static bool rv_lane_may_retry(const struct rv_lane *lane)
{
	if (lane->released)
		return false;
	if (lane->io.conn_count)
		return rv_lane_is_repairable(lane);
	return !lane->cm.counters.rep_sent || rv_inbox_is_extended(&lane->inbox) ||
	       !rv_lane_may_lose_events(lane);
}

/* Ends the present connection or attempt, and the lane too if there can be no other. */
static void rv_lane_break(struct rv_lane *lane, enum rv_cause cause, bool recoverable)
{
	enum rv_input input = RV_ON_FAIL;
	enum rv_state next;

	lockdep_assert_held(&lane->mutex);

	if (lane->released)
		input = RV_ON_CLOSE;
	else if (recoverable && rv_lane_may_retry(lane))
		input = RV_ON_BREAK;

	next = rv_state_next(lane->state, input);
	if (next)
		rv_lane_enter(lane, next, input, cause);
}

/* Returns false if @input means nothing in the present state. */
static bool rv_lane_apply(struct rv_lane *lane, enum rv_input input, enum rv_cause cause)
{
	enum rv_state next = rv_state_next(lane->state, input);
	enum rv_cause failure;

	lockdep_assert_held(&lane->mutex);

	if (!next)
		return false;
	failure = rv_lane_act(lane, next);
	if (failure)
		rv_lane_break(lane, failure, failure != RV_CAUSE_EVENTS_LOST);
	else
		rv_lane_enter(lane, next, input, cause);
	return true;
}

/*
 * Starts an attempt of a client, or waits for a turn to do so.  The first attempt can wait
 * without limit, as the deadline starts with it.  A later one goes out of turn in the end.
 */
static void rv_lane_dial(struct rv_lane *lane)
{
	/* The server may have noticed the break so much sooner, and then gives up sooner too. */
	u64 lead_ms = 2ULL * rv_lane_probe_ms(lane, rv_lane_spec(lane)->hb_interval) +
		      RV_ACK_TIMEOUTS_MS;

	if (rv_turn_ask(rv_lane_pacer(lane), &lane->turn))
		rv_lane_apply(lane, RV_ON_CONNECT, RV_CAUSE_NONE);
	else if (lane->state == RV_STATE_BACKOFF)
		mod_delayed_work(rv_wq, &lane->tick,
				 rv_patience(ktime_add_ms(ktime_get(), lead_ms), lane->deadline));
}

/*
 * Dead peers must not hold up the others, so an attempt that takes long passes its turn
 * on.  But while answers still come, it may just be that a CM is behind.  More attempts
 * would then add to its work, until it did nothing but repeat messages.
 */
static void rv_lane_review_turn(struct rv_lane *lane)
{
	unsigned long period = msecs_to_jiffies(RV_TURN_MS);

	if (rv_pacer_is_stuck(rv_lane_pacer(lane), period))
		rv_turn_end(rv_lane_pacer(lane), &lane->turn);
	else
		mod_delayed_work(rv_wq, &lane->tick, period);
}

static void rv_lane_turn_granted(struct rv_turn *turn)
{
	rv_lane_kick(container_of(turn, struct rv_lane, turn), RV_KICK_CONNECT);
}

/* Closes the lane, or lets it linger until its last write or the deadline. */
static void rv_lane_release(struct rv_lane *lane)
{
	/* A rank can see its write fail, and leave, before the work gets to that kick. */
	bool broken = test_bit(RV_KICK_COMPLETION, &lane->kicks);
	bool first = !lane->released;

	lane->released = true;
	if (lane->state != RV_STATE_UP || !rv_io_linger(lane))
		rv_lane_apply(lane, RV_ON_CLOSE, broken ? RV_CAUSE_COMPLETION : RV_CAUSE_RELEASED);
	else if (first)
		rv_lane_set_deadline(lane, RV_LINGER_S);
}

static void rv_lane_resolved(struct rv_lane *lane)
{
	if (lane->state != RV_STATE_RESOLVE)
		return;
	if (lane->route.status)
		rv_lane_break(lane, RV_CAUSE_NO_ROUTE, true);
	else
		rv_lane_apply(lane, RV_ON_RESOLVED, RV_CAUSE_NONE);
}

/*
 * Only a DREQ can ask the client for a repair, and the CM sends none before the
 * RTU.  Until then a server only stops posting; rv_io_open() will find that out
 * and kick the lane again.
 */
static void rv_lane_qp_failed(struct rv_lane *lane, enum rv_cause cause)
{
	if (lane->state == RV_STATE_REP_SENT)
		rv_io_stop(lane, false);
	else
		rv_lane_break(lane, cause, true);
}

static void rv_lane_handle_kick(struct rv_lane *lane, enum rv_kick kick)
{
	switch (kick) {
	case RV_KICK_REMOVE:
		rv_lane_apply(lane, RV_ON_CLOSE, RV_CAUSE_DEVICE_REMOVED);
		break;
	case RV_KICK_RELEASE:
		rv_lane_release(lane);
		break;
	case RV_KICK_CQ_EVENT:
		rv_lane_break(lane, RV_CAUSE_CQ_EVENT, false);
		break;
	case RV_KICK_QP_EVENT:
		rv_lane_qp_failed(lane, RV_CAUSE_QP_EVENT);
		break;
	case RV_KICK_COMPLETION:
		rv_lane_qp_failed(lane, RV_CAUSE_COMPLETION);
		break;
	case RV_KICK_ABANDON:
		rv_lane_qp_failed(lane, RV_CAUSE_ABANDONED);
		break;
	case RV_KICK_RECONNECT:
		if (lane->state == RV_STATE_UP)
			rv_lane_break(lane, RV_CAUSE_ADMIN, true);
		break;
	case RV_KICK_CONNECT:
		if (lane->state == RV_STATE_IDLE ||
		    (lane->state == RV_STATE_BACKOFF && rv_turn_state(&lane->turn) == RV_TURN_HELD))
			rv_lane_dial(lane);
		break;
	case RV_KICK_RESOLVED:
		rv_lane_resolved(lane);
		break;
	case RV_KICK_TRAFFIC:
		if (lane->state == RV_STATE_REP_SENT)
			rv_cm_saw_traffic(lane);
		break;
	case RV_KICK_UNCLAIMED:
		lane->ops->noticed(lane, (struct rv_reason) { RV_NL_CAUSE_NO_SUCH_RANK,
							      lane->inbox.unclaimed_index });
		break;
	case RV_KICK_INBOX:
		/* In the other states the inbox is, or is about to be, emptied. */
		if (lane->state == RV_STATE_UP || lane->state == RV_STATE_REP_SENT)
			rv_io_replace_receives(lane, rv_inbox_retry(lane));
		break;
	default:
		break;
	}
}

/*
 * Destroys the connection, and with @for_good all the rest.  Meanwhile the
 * mutex is free, but the state can only move on to FAILED or CLOSED.
 */
static void rv_lane_teardown(struct rv_lane *lane, bool for_good)
{
	const struct ib_gid_attr *sgid = rv_route_take(lane);
	struct rv_old_qp qp = rv_qp_take(lane);
	struct rv_cm_ids ids;

	rv_cm_take_ids(lane, for_good, &ids);
	mutex_unlock(&lane->mutex);

	if (sgid)
		rv_route_end(lane, sgid);
	rv_qp_drain(lane, qp);
	rv_cm_destroy_ids(&ids);
	rv_qp_destroy(&lane->qp, qp, for_good);
	/* A lane whose CQ is broken is about to fail, and its writes wait for that. */
	if (for_good || !rv_qp_cq_is_broken(&lane->qp)) {
		rv_io_flush_writes(lane);
		rv_inbox_empty(lane);
	}

	mutex_lock(&lane->mutex);
	/* These were about the connection that is gone. */
	clear_bit(RV_KICK_QP_EVENT, &lane->kicks);
	clear_bit(RV_KICK_COMPLETION, &lane->kicks);
	clear_bit(RV_KICK_ABANDON, &lane->kicks);
	clear_bit(RV_KICK_RESOLVED, &lane->kicks);
	clear_bit(RV_KICK_TRAFFIC, &lane->kicks);
}

/* Leaves DRAIN, unless the inbox is to kick the lane first. */
static void rv_lane_restart(struct rv_lane *lane)
{
	if (lane->state != RV_STATE_DRAIN || rv_qp_cq_is_broken(&lane->qp) ||
	    rv_inbox_delays_repair(lane))
		return;

	rv_lane_apply(lane, lane->peer->server ? RV_ON_RELISTEN : RV_ON_REDIAL, RV_CAUSE_NONE);
	if (rv_cm_has_offer(&lane->cm))
		rv_lane_apply(lane, RV_ON_REQ, RV_CAUSE_NONE);
}

static void rv_lane_work(struct work_struct *work)
{
	struct rv_lane *lane = container_of(work, struct rv_lane, work);
	bool finishing = false;
	enum rv_state state;
	enum rv_kick kick;

	mutex_lock(&lane->mutex);
	for (kick = 0; kick < RV_NR_KICKS; kick++)
		if (test_and_clear_bit(kick, &lane->kicks))
			rv_lane_handle_kick(lane, kick);

	state = lane->state;
	if (state == RV_STATE_DRAIN) {
		rv_lane_teardown(lane, false);
		rv_lane_restart(lane);
	} else if (state == RV_STATE_FAILED || (state == RV_STATE_CLOSED && !lane->finished)) {
		rv_lane_teardown(lane, true);
		finishing = state == RV_STATE_CLOSED;
		lane->finished = finishing;
	}
	mutex_unlock(&lane->mutex);

	if (finishing)
		lane->ops->closed(lane);
}

static void rv_lane_tick(struct work_struct *work)
{
	struct rv_lane *lane = container_of(work, struct rv_lane, tick.work);

	guard(mutex)(&lane->mutex);
	if (lane->state == RV_STATE_BACKOFF) {
		if (rv_turn_state(&lane->turn) == RV_TURN_NONE)
			rv_lane_dial(lane);
		else
			rv_lane_apply(lane, RV_ON_CONNECT, RV_CAUSE_NONE);
	} else if (rv_state_is_dialling(lane->state)) {
		rv_lane_review_turn(lane);
	} else if (lane->state == RV_STATE_UP) {
		rv_io_heartbeat(lane);
		rv_lane_schedule_heartbeat(lane);
	}
}

/*
 * For a server's last lane, once another has come up without the wire's extension.  If
 * the client has fewer lanes, nothing but the lack of a REQ will show that.
 */
void rv_lane_expect_request(struct rv_lane *lane)
{
	queue_delayed_work(rv_wq, &lane->timeout, msecs_to_jiffies(RV_LAST_LANE_MS));
}

static void rv_lane_timeout(struct work_struct *work)
{
	struct rv_lane *lane = container_of(work, struct rv_lane, timeout.work);
	unsigned long delay;

	guard(mutex)(&lane->mutex);
	if (lane->state == RV_STATE_LISTEN && !lane->cm.counters.events[IB_CM_REQ_RECEIVED])
		lane->ops->noticed(lane, (struct rv_reason) { RV_NL_CAUSE_NUM_CONN_DIFFERS });
	if (!lane->deadline)
		return;
	delay = rv_deadline_delay(ktime_get(), lane->deadline);
	if (delay)
		queue_delayed_work(rv_wq, &lane->timeout, delay);
	else
		rv_lane_break(lane, RV_CAUSE_DEADLINE, false);
}

/*
 * A REJ that has no private data, and answers something other than our REQ, only
 * says that the other side has dropped this attempt.  It also does that in favour
 * of a newer one.  If it has in fact closed, the next attempt or the deadline
 * will show that.
 */
static bool rv_lane_rej_allows_retry(const struct rv_lane *lane, const struct ib_cm_event *event)
{
	if (lane->state != RV_STATE_REQ_SENT && !rv_wire_is_ours(event))
		return true;
	return rv_wire_rej_allows_retry(event, !lane->io.conn_count);
}

/* Whether @terms come from another peer than the one that this side has been connected to. */
static bool rv_lane_is_stranger(const struct rv_lane *lane, const struct rv_terms *terms)
{
	u64 known = rv_peer_remote_birth(lane->peer);

	return known && terms->birth != known;
}

/* Returns false if the event does not fit the lane's state. */
static bool rv_lane_cm_input(struct rv_lane *lane, const struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		if (!rv_wire_rep_valid(event))
			rv_lane_break(lane, RV_CAUSE_BAD_REP, false);
		else if (rv_lane_is_stranger(lane, &lane->cm.remote))
			rv_lane_break(lane, RV_CAUSE_PEER_CLOSED, false);
		else
			return rv_lane_apply(lane, RV_ON_REP, RV_CAUSE_NONE);
		break;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		return rv_lane_apply(lane, RV_ON_ESTABLISHED, RV_CAUSE_NONE);
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
		rv_lane_break(lane, RV_CAUSE_CM_TIMEOUT, true);
		break;
	case IB_CM_REJ_RECEIVED:
		lane->refusal = rv_wire_rej_reason(event);
		rv_lane_break(lane, RV_CAUSE_REJECTED, rv_lane_rej_allows_retry(lane, event));
		break;
	case IB_CM_DREQ_RECEIVED:
		rv_lane_break(lane, rv_wire_dreq_is_close(event) ? RV_CAUSE_PEER_CLOSED :
								   RV_CAUSE_DISCONNECTED,
			      rv_wire_dreq_allows_retry(event));
		break;
	default:
		break;
	}
	return true;
}

/* The handler of every CM ID whose context is a lane.  It never has the ID destroyed. */
int rv_lane_handle_cm_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct rv_lane *lane = cm_id->context;

	guard(mutex)(&lane->mutex);
	trace_rv_cm_event(lane, cm_id, event);
	if (rv_cm_note_event(lane, cm_id, event) && !rv_lane_cm_input(lane, event))
		rv_cm_count_unexpected(lane);
	return 0;
}

/*
 * A job that is started again with the same key must not connect to what is left
 * of the one before.  The new client is refused as if no server were there yet,
 * so it tries again.  Its REQ also proves that the old client has closed, which
 * the DREQ may be yet to tell.
 */
static bool rv_lane_is_other_run(struct rv_lane *lane, const struct rv_terms *terms)
{
	if (terms->wanted_birth && terms->wanted_birth != lane->peer->birth)
		return true;
	if (!terms->birth || !rv_lane_is_stranger(lane, terms))
		return false;
	if (terms->birth > rv_peer_remote_birth(lane->peer))
		rv_lane_break(lane, RV_CAUSE_PEER_CLOSED, false);
	return true;
}

/* A REQ that a later one has overtaken counts too few writes, and so would cost events. */
static bool rv_lane_is_overtaken(const struct rv_lane *lane, const struct rv_terms *terms)
{
	const struct rv_terms *latest = &lane->cm.remote;

	return terms->birth && terms->birth == latest->birth &&
	       (s32)(terms->attempt - latest->attempt) <= 0;
}

static enum rv_wire_rej rv_lane_judge_req(struct rv_lane *lane, const struct ib_cm_event *event,
					  const struct rv_terms *terms)
{
	const struct rv_peer_spec *peer = lane->peer;

	/* This comes first, because the job of such a lane may be gone. */
	if (lane->state == RV_STATE_CLOSED || lane->released)
		return RV_REJ_NO_MATCH;
	if (!peer->server)
		return RV_REJ_NOT_SERVER;
	if (rv_lane_is_other_run(lane, terms))
		return RV_REJ_NO_MATCH;
	if (!rv_path_accepts(event->param.req_rcvd.primary_path, &peer->ah, rv_peer_path(peer))) {
		lane->ops->noticed(lane, rv_because(RV_NL_CAUSE_PATH_DIFFERS));
		return RV_REJ_PATH_DIFFERS;
	}
	/* One side would wait for ever for its surplus lanes, so both give up at once. */
	if (terms->nr_lanes && terms->nr_lanes != peer->nr_lanes) {
		lane->refusal.cause = RV_NL_CAUSE_NUM_CONN_DIFFERS;
		lane->refusal.detail = terms->nr_lanes;
		rv_lane_break(lane, RV_CAUSE_LANES_DIFFER, false);
		return RV_REJ_LANES_DIFFER;
	}
	if (lane->state == RV_STATE_FAILED)
		return RV_REJ_FAILED;
	if (rv_lane_is_stranger(lane, terms))
		return RV_REJ_NO_MATCH;
	if (!rv_lane_may_retry(lane))
		return RV_REJ_LOCAL_ERROR;
	if (rv_cm_has_offer(&lane->cm) || rv_lane_is_overtaken(lane, terms))
		return RV_REJ_DRAINING;
	return RV_REJ_NONE;
}

/*
 * Takes the CM ID of a REQ over, or returns why the caller is to reject it.  The
 * caller need only keep the lane's memory.
 */
enum rv_wire_rej rv_lane_handle_req(struct rv_lane *lane, struct ib_cm_id *cm_id,
				    const struct ib_cm_event *event)
{
	struct rv_terms terms = rv_cm_read_terms(lane, event);
	enum rv_wire_rej reason;

	guard(mutex)(&lane->mutex);
	trace_rv_cm_event(lane, cm_id, event);
	reason = rv_lane_judge_req(lane, event, &terms);
	rv_cm_note_req(lane, cm_id, reason == RV_REJ_NONE ? &terms : NULL);
	if (reason == RV_REJ_NONE)
		rv_lane_apply(lane, RV_ON_REQ,
			      lane->state == RV_STATE_LISTEN ? RV_CAUSE_NONE : RV_CAUSE_NEW_REQ);
	return reason;
}

/**
 * rv_lane_read_report() - take a snapshot of a lane
 * @lane: a lane of a peer that has users
 * @report: gets it
 */
void rv_lane_read_report(struct rv_lane *lane, struct rv_lane_report *report)
{
	guard(mutex)(&lane->mutex);
	rv_timing_book(&lane->timing, lane->state);

	report->server = lane->peer->server;
	report->has_path = rv_peer_path(lane->peer);
	report->gate = rv_io_gate(&lane->io);
	report->conn_count = lane->io.conn_count;
	report->qpn = lane->qp.ibqp ? lane->qp.qpn : 0;
	report->nr_paused = rv_io_nr_paused(&lane->io);
	report->nr_held = rv_inbox_nr_held(&lane->inbox);
	report->cm = lane->cm.counters;
	report->times = lane->timing.times;
	report->nr_writes = rv_io_read_counters(lane, &report->io);
}

/* The first QP is made here, so that a lack of QPs fails the command that asks for the peer. */
int rv_lane_init(struct rv_lane *lane, struct rv_peer_spec *peer, u8 index, struct rv_cq *cq,
		 const struct rv_lane_ops *ops)
{
	struct ib_device *ibdev = peer->job->gid.ibdev;
	u32 q_depth = peer->job->spec.q_depth;
	int ret;

	lane->peer = peer;
	lane->ops = ops;
	lane->index = index;
	lane->state = peer->server ? RV_STATE_LISTEN : RV_STATE_IDLE;
	lane->turn.granted = rv_lane_turn_granted;
	rv_timing_init(&lane->timing);
	mutex_init(&lane->mutex);
	INIT_WORK(&lane->work, rv_lane_work);
	INIT_DELAYED_WORK(&lane->tick, rv_lane_tick);
	INIT_DELAYED_WORK(&lane->timeout, rv_lane_timeout);

	ret = rv_cgroup_charge(&lane->cgroup, ibdev, RDMACG_RESOURCE_HCA_OBJECT);
	if (ret)
		return ret;
	ret = rv_inbox_init(lane) ?:
	      rv_io_init(lane, q_depth / peer->nr_lanes + (index < q_depth % peer->nr_lanes));
	rv_qp_join_cq(lane, cq);
	if (!ret && rv_qp_create(lane))
		ret = rv_refuse(-ENOMEM, NO_QP);
	if (ret)
		rv_lane_destroy(lane);
	return ret;
}

/* For a lane that has finished, or that nobody else has ever seen. */
void rv_lane_destroy(struct rv_lane *lane)
{
	rv_qp_destroy(&lane->qp, rv_qp_take(lane), true);
	rv_inbox_destroy(lane);
	cancel_delayed_work_sync(&lane->tick);
	cancel_delayed_work_sync(&lane->timeout);
	cancel_work_sync(&lane->work);
	rv_io_destroy(lane);
	rv_cgroup_uncharge(lane->cgroup, lane->peer->job->gid.ibdev,
			   RDMACG_RESOURCE_HCA_OBJECT);
}
