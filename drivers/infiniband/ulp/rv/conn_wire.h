/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The private data of CM messages, with our extension. */
#ifndef _RV_CONN_WIRE_H
#define _RV_CONN_WIRE_H

#include <rdma/ib_cm.h>

#include "base_history.h"

#define RV_WIRE_MAGIC	0x00125550534D2121ULL
#define RV_WIRE_VERSION	2

struct rv_wire_header {
	__le64 magic;
	__le32 version;
} __packed;

#define RV_WIRE_EXTENSION_MAGIC	0x32587672	/* "rvX2" */

/* The sender's adapter may not retry RNR for ever.  If either side says so, both use credits. */
#define RV_WIRE_WANTS_CREDITS	BIT(0)
/* The sender's adapter may lose receive completions when a QP breaks. */
#define RV_WIRE_WANTS_LOG	BIT(1)

/*
 * This follows a REQ or a REP, where other implementations read nothing and send
 * zeroes.  &struct rv_terms explains the members.  A receiver ignores the flags
 * that it does not know.
 */
struct rv_wire_extension {
	__le32 magic;
	u8 flags;
	u8 nr_lanes;
	__le16 reserved;
	__le64 birth;
	__le64 wanted_birth;
	__le64 sent;
	__le32 attempt;
	__le32 receives;
	__le64 received;
} __packed;

struct rv_wire_req {
	struct rv_wire_header header;
	__le16 reserved;
	u8 lane;
	u8 key_len;
	u8 key[RV_MAX_JOB_KEY_LEN];
	__le32 uid;
	__le32 pad;
	struct rv_wire_extension extension;
} __packed;

struct rv_wire_rep {
	struct rv_wire_header header;
	__le32 pad;
	struct rv_wire_extension extension;
} __packed;

/* What a REJ adds for a client that has the extension.  Others may leave anything here. */
struct rv_wire_hint {
	u8 other_uid;			/* a job of another user waits for this client's port */
	u8 nr_lanes;			/* the server's, with RV_REJ_LANES_DIFFER */
	__le32 magic;			/* RV_WIRE_EXTENSION_MAGIC */
} __packed;

/* The private data of a REJ or a DREQ */
struct rv_wire_end {
	struct rv_wire_header header;
	__le32 reason;
	u8 recoverable;
	u8 pad;
	struct rv_wire_hint hint;
} __packed;

enum rv_wire_rej {
	RV_REJ_NONE = 0,
	RV_REJ_BAD_REQ = 1,
	RV_REJ_BAD_REP = 2,
	RV_REJ_NO_MATCH = 3,
	RV_REJ_PATH_DIFFERS = 4,
	RV_REJ_LOCAL_ERROR = 5,
	RV_REJ_FAILED = 6,
	RV_REJ_RESTARTING = 7,
	RV_REJ_DRAINING = 8,
	RV_REJ_NOT_SERVER = 9,
	RV_REJ_TIMEOUT = 10,
	RV_REJ_LANES_DIFFER = 11,	/* only to a client that has told its number */
};

enum rv_wire_dreq {
	RV_DREQ_CLOSE = 1,
	RV_DREQ_NOT_READY = 2,
	RV_DREQ_QP_ERROR = 4,
	RV_DREQ_CQ_ERROR = 5,
	RV_DREQ_TIMEOUT = 6,
};

/**
 * struct rv_terms - what the extension says; all zero if a message has none
 * @birth: when the sender's peer was made.  That tells it from the peers that the
 *	same address and job key had before it, and will have after it.
 * @wanted_birth: that of the peer with which the sender has been connected, or 0
 * @sent: how many of the sender's writes have succeeded on this lane
 * @received: how many of the other side's it has seen arrive
 * @attempt: counts the REQs of this lane
 * @receives: how many receives the sender posts on a new QP
 * @flags: any of RV_WIRE_WANTS_CREDITS and RV_WIRE_WANTS_LOG
 * @nr_lanes: how many lanes the sender's peer has; 0 if it does not tell
 */
struct rv_terms {
	u64 birth;
	u64 wanted_birth;
	u64 sent;
	u64 received;
	u32 attempt;
	u32 receives;
	u8 flags;
	u8 nr_lanes;
};

/*
 * With the extension, a lane also carries notices.  Each is an empty SEND whose
 * immediate value has one of these types, and a value.
 */
enum rv_wire_notice {
	RV_NOTICE_NONE = 0,		/* never sent */
	RV_NOTICE_PAUSE = 1,		/* accept no more writes for the rank with this index */
	RV_NOTICE_RESUME = 2,
	RV_NOTICE_GRANT = 3,		/* this many more credits; see conn_credit.h */
	RV_NOTICE_EVENT_PART = 4,	/* bits of an event that was lost; see conn_replay.c */
	RV_NOTICE_EVENT = 5,		/* its last bits */
};

#define RV_NOTICE_VALUE_BITS	24
#define RV_NOTICE_VALUE		GENMASK(RV_NOTICE_VALUE_BITS - 1, 0)

struct rv_notice {
	u8 type;
	u32 value;
};

__be32 rv_wire_write_notice(struct rv_notice notice);
struct rv_notice rv_wire_read_notice(__be32 immed);

void rv_wire_fill_req(struct rv_wire_req *req, u8 lane, const u8 *key, u8 key_len, u32 uid);
void rv_wire_fill_rep(struct rv_wire_rep *rep);
void rv_wire_extend(struct rv_wire_extension *extension, const struct rv_terms *terms);
void rv_wire_fill_end(struct rv_wire_end *end, u32 reason, bool recoverable);
struct rv_wire_hint rv_wire_hint(bool other_uid, u8 nr_lanes);

/* The CM always hands over the whole private data area, which holds any of these. */
bool rv_wire_is_ours(const struct ib_cm_event *event);
bool rv_wire_req_valid(const struct ib_cm_event *event);
bool rv_wire_rep_valid(const struct ib_cm_event *event);
struct rv_terms rv_wire_terms(const struct ib_cm_event *event);
bool rv_wire_rej_allows_retry(const struct ib_cm_event *event, bool first_connection);
struct rv_reason rv_wire_rej_reason(const struct ib_cm_event *event);
bool rv_wire_dreq_allows_retry(const struct ib_cm_event *event);
bool rv_wire_dreq_is_close(const struct ib_cm_event *event);

#endif /* _RV_CONN_WIRE_H */
