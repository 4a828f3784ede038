// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The causes of trouble: their names, which are an interface, and what they mean. */
#include <inttypes.h>

#include "view.h"

const char *const cause_names[] = {
	[RV_NL_CAUSE_NONE] = "none",
	[RV_NL_CAUSE_TRANSFER_ERROR] = "transfer_error",
	[RV_NL_CAUSE_QP_ERROR] = "qp_error",
	[RV_NL_CAUSE_CQ_ERROR] = "cq_error",
	[RV_NL_CAUSE_NO_ROUTE] = "no_route",
	[RV_NL_CAUSE_NO_ANSWER] = "no_answer",
	[RV_NL_CAUSE_NO_REQUEST] = "no_request",
	[RV_NL_CAUSE_NO_LISTENER] = "no_listener",
	[RV_NL_CAUSE_NO_MATCH] = "no_match",
	[RV_NL_CAUSE_UID_DIFFERS] = "uid_differs",
	[RV_NL_CAUSE_NUM_CONN_DIFFERS] = "num_conn_differs",
	[RV_NL_CAUSE_PATH_DIFFERS] = "path_differs",
	[RV_NL_CAUSE_REJECTED] = "rejected",
	[RV_NL_CAUSE_BAD_REPLY] = "bad_reply",
	[RV_NL_CAUSE_LOCAL_ERROR] = "local_error",
	[RV_NL_CAUSE_REMOTE_BREAK] = "remote_break",
	[RV_NL_CAUSE_PEER_CLOSED] = "peer_closed",
	[RV_NL_CAUSE_RECONNECT] = "reconnect",
	[RV_NL_CAUSE_ABANDONED] = "abandoned",
	[RV_NL_CAUSE_RANK_STALLED] = "rank_stalled",
	[RV_NL_CAUSE_EVENTS_LOST] = "events_lost",
	[RV_NL_CAUSE_DEVICE_REMOVED] = "device_removed",
	[RV_NL_CAUSE_NO_SUCH_RANK] = "no_such_rank",
	NULL
};

static const char *const meanings[] = {
	[RV_NL_CAUSE_NONE] = "",
	[RV_NL_CAUSE_TRANSFER_ERROR] = "a write or a heartbeat failed: the link, or a wrong rkey",
	[RV_NL_CAUSE_QP_ERROR] = "the adapter reported an error of the QP",
	[RV_NL_CAUSE_CQ_ERROR] = "the adapter reported an error of the CQ",
	[RV_NL_CAUSE_NO_ROUTE] = "the address cannot be resolved; check the node and its link",
	[RV_NL_CAUSE_NO_ANSWER] = "the other node does not answer; check it and its link",
	[RV_NL_CAUSE_NO_REQUEST] = "the other node has not asked to connect; see its history",
	[RV_NL_CAUSE_NO_LISTENER] = "no job listens there; it is late, gone, or has no rv",
	[RV_NL_CAUSE_NO_MATCH] = "no job with this uid and key expects this node there",
	[RV_NL_CAUSE_UID_DIFFERS] = "a job on the other node has another uid",
	[RV_NL_CAUSE_NUM_CONN_DIFFERS] = "the nodes need the same num_conn",
	[RV_NL_CAUSE_PATH_DIFFERS] = "the service level, partition or MTU differs",
	[RV_NL_CAUSE_REJECTED] = "the other node refused; see its history",
	[RV_NL_CAUSE_BAD_REPLY] = "the other node speaks another protocol",
	[RV_NL_CAUSE_LOCAL_ERROR] = "this node could not set up a QP or send a CM message",
	[RV_NL_CAUSE_REMOTE_BREAK] = "the other node broke it off; see its history",
	[RV_NL_CAUSE_PEER_CLOSED] = "the job's ranks there have left, or were killed",
	[RV_NL_CAUSE_RECONNECT] = "the administrator asked for it",
	[RV_NL_CAUSE_ABANDONED] = "a rank left writes behind that stood still",
	[RV_NL_CAUSE_RANK_STALLED] = "the repair waited for a rank that does not read its ring",
	[RV_NL_CAUSE_EVENTS_LOST] = "the adapter dropped events that could not be repeated",
	[RV_NL_CAUSE_DEVICE_REMOVED] = "the adapter was removed or reset",
	[RV_NL_CAUSE_NO_SUCH_RANK] = "a write came for an index that no rank has",
};

static const struct field detail_fields[] = {
	NAMED_FIELD("", reason, detail, NUMBER, NULL, RV_NL_A_REMOTE_QPS),
	NAMED_FIELD("", reason, detail, NUMBER, NULL, RV_NL_A_REMOTE_UID),
	NAMED_FIELD("", reason, detail, NUMBER, NULL, RV_NL_A_RANK_INDEX),
	NAMED_FIELD("", reason, cause, NUMBER, NULL, RV_NL_A_CAUSE),
	{}
};

static char *describe_detail(const struct reason *reason, uint64_t qps_here)
{
	bool known = reason->detail != UINT64_MAX;

	if (reason->cause == RV_NL_CAUSE_NUM_CONN_DIFFERS && known)
		return format(" (%" PRIu64 " here, %" PRIu64 " there)", qps_here, reason->detail);
	if (reason->cause == RV_NL_CAUSE_NUM_CONN_DIFFERS)
		return format(" (%" PRIu64 " here)", qps_here);
	return known ? format(" (%" PRIu64 ")", reason->detail) : format("%s", "");
}

/* @message is about a peer, or is a record of the history. */
void read_reason(struct reason *reason, const struct nlmsghdr *message, uint64_t qps_here)
{
	scoped_text *detail = NULL;

	reason->detail = UINT64_MAX;
	read_attributes(detail_fields, reason, message);
	detail = describe_detail(reason, qps_here);
	snprintf(reason->explanation, sizeof(reason->explanation), "%s%s",
		 reason->cause < ARRAY_SIZE(meanings) ? meanings[reason->cause] :
							"a later rvctl knows this cause", detail);
}
