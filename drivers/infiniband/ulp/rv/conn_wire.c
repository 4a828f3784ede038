// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The private data of CM messages, and the immediate values of notices. */
#include <linux/string.h>

#include "conn_wire.h"

static_assert(offsetof(struct rv_wire_req, extension) == 40);
static_assert(offsetof(struct rv_wire_rep, extension) == 16);
static_assert(sizeof(struct rv_wire_end) == 24);
static_assert(sizeof(struct rv_wire_req) <= IB_CM_REQ_PRIVATE_DATA_SIZE);

static const struct rv_wire_header rv_wire_header = {
	.magic = cpu_to_le64(RV_WIRE_MAGIC),
	.version = cpu_to_le32(RV_WIRE_VERSION),
};

void rv_wire_fill_req(struct rv_wire_req *req, u8 lane, const u8 *key, u8 key_len, u32 uid)
{
	*req = (struct rv_wire_req) {
		.header = rv_wire_header,
		.lane = lane,
		.key_len = key_len,
		.uid = cpu_to_le32(uid),
	};
	memcpy(req->key, key, key_len);
}

void rv_wire_fill_rep(struct rv_wire_rep *rep)
{
	*rep = (struct rv_wire_rep) { .header = rv_wire_header };
}

void rv_wire_extend(struct rv_wire_extension *extension, const struct rv_terms *terms)
{
	*extension = (struct rv_wire_extension) {
		.magic = cpu_to_le32(RV_WIRE_EXTENSION_MAGIC),
		.flags = terms->flags,
		.nr_lanes = terms->nr_lanes,
		.birth = cpu_to_le64(terms->birth),
		.wanted_birth = cpu_to_le64(terms->wanted_birth),
		.sent = cpu_to_le64(terms->sent),
		.attempt = cpu_to_le32(terms->attempt),
		.receives = cpu_to_le32(terms->receives),
		.received = cpu_to_le64(terms->received),
	};
}

void rv_wire_fill_end(struct rv_wire_end *end, u32 reason, bool recoverable)
{
	*end = (struct rv_wire_end) {
		.header = rv_wire_header,
		.reason = cpu_to_le32(reason),
		.recoverable = recoverable,
	};
}

struct rv_wire_hint rv_wire_hint(bool other_uid, u8 nr_lanes)
{
	return (struct rv_wire_hint) { other_uid, nr_lanes, cpu_to_le32(RV_WIRE_EXTENSION_MAGIC) };
}

__be32 rv_wire_write_notice(struct rv_notice notice)
{
	return cpu_to_be32((u32)notice.type << RV_NOTICE_VALUE_BITS | notice.value);
}

struct rv_notice rv_wire_read_notice(__be32 immed)
{
	return (struct rv_notice) {
		.type = be32_to_cpu(immed) >> RV_NOTICE_VALUE_BITS,
		.value = be32_to_cpu(immed) & RV_NOTICE_VALUE,
	};
}

bool rv_wire_is_ours(const struct ib_cm_event *event)
{
	return !memcmp(event->private_data, &rv_wire_header, sizeof(rv_wire_header));
}

/* A client with a later version is accepted, and answered in this one. */
bool rv_wire_req_valid(const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *param = &event->param.req_rcvd;
	const struct rv_wire_req *req = event->private_data;

	return req->header.magic == rv_wire_header.magic &&
	       le32_to_cpu(req->header.version) >= RV_WIRE_VERSION &&
	       req->key_len <= RV_MAX_JOB_KEY_LEN && param->qp_type == IB_QPT_RC &&
	       !param->srq && !param->alternate_path;
}

bool rv_wire_rep_valid(const struct ib_cm_event *event)
{
	return rv_wire_is_ours(event) && !event->param.rep_rcvd.srq;
}

/* The terms of a REQ or a REP that is valid. */
struct rv_terms rv_wire_terms(const struct ib_cm_event *event)
{
	const struct rv_wire_req *req = event->private_data;
	const struct rv_wire_rep *rep = event->private_data;
	const struct rv_wire_extension *extension =
		event->event == IB_CM_REQ_RECEIVED ? &req->extension : &rep->extension;

	if (extension->magic != cpu_to_le32(RV_WIRE_EXTENSION_MAGIC) || !extension->birth)
		return (struct rv_terms) {};
	return (struct rv_terms) {
		.birth = le64_to_cpu(extension->birth),
		.wanted_birth = le64_to_cpu(extension->wanted_birth),
		.sent = le64_to_cpu(extension->sent),
		.received = le64_to_cpu(extension->received),
		.attempt = le32_to_cpu(extension->attempt),
		.receives = le32_to_cpu(extension->receives),
		.flags = extension->flags,
		.nr_lanes = extension->nr_lanes,
	};
}

/*
 * A server that does not know the peer may just be late, if the lane has never
 * been connected.  If it has, the same answer means that the server has closed.
 */
bool rv_wire_rej_allows_retry(const struct ib_cm_event *event, bool first_connection)
{
	const struct rv_wire_end *end = event->private_data;
	u32 reason = le32_to_cpu(end->reason);

	if (rv_wire_is_ours(event))
		return end->recoverable ||
		       (first_connection && (reason == RV_REJ_NO_MATCH || reason == RV_REJ_FAILED));

	switch (event->param.rej_rcvd.reason) {
	case IB_CM_REJ_INVALID_SERVICE_ID:
	case IB_CM_REJ_CONSUMER_DEFINED:
		return first_connection;
	case IB_CM_REJ_STALE_CONN:
	case IB_CM_REJ_INVALID_GID:
		/* The remote CM sends these by itself, about conditions that pass. */
		return true;
	default:
		return false;
	}
}

struct rv_reason rv_wire_rej_reason(const struct ib_cm_event *event)
{
	const struct rv_wire_end *end = event->private_data;
	bool hinted = end->hint.magic == cpu_to_le32(RV_WIRE_EXTENSION_MAGIC);

	if (!rv_wire_is_ours(event))
		return rv_because(event->param.rej_rcvd.reason == IB_CM_REJ_INVALID_SERVICE_ID ?
				  RV_NL_CAUSE_NO_LISTENER : RV_NL_CAUSE_REJECTED);

	switch (le32_to_cpu(end->reason)) {
	case RV_REJ_NO_MATCH:
		return rv_because(hinted && end->hint.other_uid ? RV_NL_CAUSE_UID_DIFFERS :
								  RV_NL_CAUSE_NO_MATCH);
	case RV_REJ_PATH_DIFFERS:
		return rv_because(RV_NL_CAUSE_PATH_DIFFERS);
	case RV_REJ_LANES_DIFFER:
		if (!hinted)
			return rv_because(RV_NL_CAUSE_REJECTED);
		return (struct rv_reason) { RV_NL_CAUSE_NUM_CONN_DIFFERS, end->hint.nr_lanes };
	default:
		return rv_because(RV_NL_CAUSE_REJECTED);
	}
}

bool rv_wire_dreq_allows_retry(const struct ib_cm_event *event)
{
	const struct rv_wire_end *end = event->private_data;

	return rv_wire_is_ours(event) && end->recoverable;
}

bool rv_wire_dreq_is_close(const struct ib_cm_event *event)
{
	const struct rv_wire_end *end = event->private_data;

	return !rv_wire_is_ours(event) || le32_to_cpu(end->reason) == RV_DREQ_CLOSE;
}
