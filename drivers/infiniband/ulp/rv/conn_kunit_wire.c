// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Unit tests of the private data, against bytes spelled out. */
#include <kunit/test.h>

#include "conn_wire.h"

#define RV_HEADER_BYTES "\x21\x21\x4d\x53\x50\x55\x12\x00\2\0\0\0"

enum {
	RV_AT_VERSION = 8,
	RV_AT_REASON = 12,
	RV_AT_KEY_LEN = 15,
	RV_AT_RECOVERABLE = 16,
	RV_AT_HINT = 18,
};

static void rv_test_messages_have_the_agreed_bytes(struct kunit *test)
{
	static const u8 req_bytes[40] =
		RV_HEADER_BYTES "\0\0\3\2ab\0\0\0\0\0\0\0\0\0\0\0\0\0\0\4\3\2\1";
	static const u8 end_bytes[24] = RV_HEADER_BYTES "\7\0\0\0\1";
	static const u8 rep_bytes[16] = RV_HEADER_BYTES;
	struct rv_wire_req req;
	struct rv_wire_rep rep;
	struct rv_wire_end end;

	rv_wire_fill_req(&req, 3, "abc", 2, 0x01020304);
	rv_wire_fill_rep(&rep);
	rv_wire_fill_end(&end, RV_REJ_RESTARTING, true);
	KUNIT_EXPECT_EQ(test, memcmp(&req, req_bytes, sizeof(req_bytes)), 0);
	KUNIT_EXPECT_EQ(test, memcmp(&rep, rep_bytes, sizeof(rep_bytes)), 0);
	KUNIT_EXPECT_EQ(test, memcmp(&end, end_bytes, sizeof(end)), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(&req.extension, 0, sizeof(req.extension)));
	KUNIT_EXPECT_NULL(test, memchr_inv(&rep.extension, 0, sizeof(rep.extension)));
}

static void rv_test_extension_has_the_agreed_bytes(struct kunit *test)
{
	static const u8 bytes[48] =
		"rvX2\3\4\0\0\2\1\0\0\0\0\0\0\3\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\5\0\0\0\6\0\0\0\7";
	struct rv_terms terms = {
		.flags = RV_WIRE_WANTS_CREDITS | RV_WIRE_WANTS_LOG,
		.nr_lanes = 4,
		.birth = 0x102,
		.wanted_birth = 3,
		.sent = 4,
		.attempt = 5,
		.receives = 6,
		.received = 7,
	};
	u8 data[IB_CM_REP_PRIVATE_DATA_SIZE] = RV_HEADER_BYTES;
	struct ib_cm_event event = { .event = IB_CM_REP_RECEIVED, .private_data = data };
	struct rv_wire_extension extension;

	rv_wire_extend(&extension, &terms);
	KUNIT_EXPECT_EQ(test, memcmp(&extension, bytes, sizeof(bytes)), 0);

	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).birth, 0);
	memcpy(data + 16, bytes, sizeof(bytes));
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).birth, terms.birth);
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).sent, terms.sent);
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).received, terms.received);
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).receives, terms.receives);
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).flags, terms.flags);
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).nr_lanes, terms.nr_lanes);

	event.event = IB_CM_REQ_RECEIVED;
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).birth, 0);
	memcpy(data + 40, bytes, sizeof(bytes));
	/* A later release may set more flags. */
	data[44] = 0xff;
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).wanted_birth, terms.wanted_birth);
	KUNIT_EXPECT_EQ(test, rv_wire_terms(&event).attempt, terms.attempt);
}

static void rv_test_a_hint_needs_its_magic(struct kunit *test)
{
	u8 data[IB_CM_REJ_PRIVATE_DATA_SIZE] = RV_HEADER_BYTES "\3\0\0\0\0\0\1\2rvX2";
	struct ib_cm_event event = { .event = IB_CM_REJ_RECEIVED, .private_data = data };
	struct rv_wire_hint hint = rv_wire_hint(true, 2);

	KUNIT_EXPECT_EQ(test, memcmp(&hint, data + RV_AT_HINT, sizeof(hint)), 0);
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_reason(&event).cause == RV_NL_CAUSE_UID_DIFFERS);
	data[RV_AT_REASON] = RV_REJ_LANES_DIFFER;
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_reason(&event).cause == RV_NL_CAUSE_NUM_CONN_DIFFERS);
	KUNIT_EXPECT_EQ(test, rv_wire_rej_reason(&event).detail, 2);

	/* Another implementation need not zero its padding. */
	data[RV_AT_HINT + 2] ^= 1;
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_reason(&event).cause == RV_NL_CAUSE_REJECTED);
	data[RV_AT_REASON] = RV_REJ_NO_MATCH;
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_reason(&event).cause == RV_NL_CAUSE_NO_MATCH);
}

static void rv_test_req_is_checked(struct kunit *test)
{
	u8 data[IB_CM_REQ_PRIVATE_DATA_SIZE] = RV_HEADER_BYTES;
	struct ib_cm_event event = { .private_data = data, .param.req_rcvd.qp_type = IB_QPT_RC };
	struct ib_cm_req_event_param *param = &event.param.req_rcvd;
	struct sa_path_rec alternate;
	unsigned int i;

	KUNIT_EXPECT_TRUE(test, rv_wire_req_valid(&event));
	for (i = 0; i < RV_AT_VERSION; i++) {
		data[i] ^= 1;
		KUNIT_EXPECT_FALSE(test, rv_wire_req_valid(&event));
		data[i] ^= 1;
	}
	for (i = 0; i <= U8_MAX; i++) {
		data[RV_AT_VERSION] = i;
		KUNIT_EXPECT_EQ(test, rv_wire_req_valid(&event), i >= 2);
	}
	for (i = U8_MAX; i; i--) {
		data[RV_AT_KEY_LEN] = i;
		KUNIT_EXPECT_EQ(test, rv_wire_req_valid(&event), i <= 16);
	}

	param->srq = 1;
	KUNIT_EXPECT_FALSE(test, rv_wire_req_valid(&event));
	param->srq = 0;
	param->alternate_path = &alternate;
	KUNIT_EXPECT_FALSE(test, rv_wire_req_valid(&event));
	param->alternate_path = NULL;
	param->qp_type = IB_QPT_UC;
	KUNIT_EXPECT_FALSE(test, rv_wire_req_valid(&event));
}

static void rv_test_rep_is_checked(struct kunit *test)
{
	u8 data[IB_CM_REP_PRIVATE_DATA_SIZE] = RV_HEADER_BYTES;
	struct ib_cm_event event = { .private_data = data };

	KUNIT_EXPECT_TRUE(test, rv_wire_rep_valid(&event));
	event.param.rep_rcvd.srq = 1;
	KUNIT_EXPECT_FALSE(test, rv_wire_rep_valid(&event));
	event.param.rep_rcvd.srq = 0;
	data[RV_AT_VERSION] = 3;
	KUNIT_EXPECT_FALSE(test, rv_wire_rep_valid(&event));
}

static void rv_test_rej_decides_on_a_retry(struct kunit *test)
{
	u8 data[IB_CM_REJ_PRIVATE_DATA_SIZE] = RV_HEADER_BYTES;
	struct ib_cm_event event = { .private_data = data };
	unsigned int i;

	event.param.rej_rcvd.reason = IB_CM_REJ_CONSUMER_DEFINED;
	for (i = RV_REJ_NONE; i <= RV_REJ_TIMEOUT; i++) {
		data[RV_AT_REASON] = i;
		data[RV_AT_RECOVERABLE] = 0;
		KUNIT_EXPECT_FALSE(test, rv_wire_rej_allows_retry(&event, false));
		KUNIT_EXPECT_EQ(test, rv_wire_rej_allows_retry(&event, true), i == 3 || i == 6);
		data[RV_AT_RECOVERABLE] = 0x80;
		KUNIT_EXPECT_TRUE(test, rv_wire_rej_allows_retry(&event, false));
	}

	/* Without the magic, the flag means nothing and the CM's code decides. */
	data[0] = 0;
	KUNIT_EXPECT_FALSE(test, rv_wire_rej_allows_retry(&event, false));
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_allows_retry(&event, true));
	event.param.rej_rcvd.reason = IB_CM_REJ_INVALID_MTU;
	KUNIT_EXPECT_FALSE(test, rv_wire_rej_allows_retry(&event, true));
	event.param.rej_rcvd.reason = IB_CM_REJ_INVALID_SERVICE_ID;
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_allows_retry(&event, true));
	KUNIT_EXPECT_FALSE(test, rv_wire_rej_allows_retry(&event, false));
	event.param.rej_rcvd.reason = IB_CM_REJ_STALE_CONN;
	KUNIT_EXPECT_TRUE(test, rv_wire_rej_allows_retry(&event, false));
}

static void rv_test_dreq_tells_a_close_from_a_break(struct kunit *test)
{
	u8 data[IB_CM_DREQ_PRIVATE_DATA_SIZE] = RV_HEADER_BYTES "\4\0\0\0\1";
	struct ib_cm_event event = { .private_data = data };

	KUNIT_EXPECT_TRUE(test, rv_wire_dreq_allows_retry(&event));
	KUNIT_EXPECT_FALSE(test, rv_wire_dreq_is_close(&event));

	data[RV_AT_VERSION] = 3;
	KUNIT_EXPECT_FALSE(test, rv_wire_dreq_allows_retry(&event));
	KUNIT_EXPECT_TRUE(test, rv_wire_dreq_is_close(&event));

	data[RV_AT_VERSION] = 2;
	data[RV_AT_RECOVERABLE] = 0;
	KUNIT_EXPECT_FALSE(test, rv_wire_dreq_allows_retry(&event));
	data[RV_AT_REASON] = RV_DREQ_CLOSE;
	KUNIT_EXPECT_TRUE(test, rv_wire_dreq_is_close(&event));
}

static struct kunit_case rv_wire_cases[] = {
	KUNIT_CASE(rv_test_messages_have_the_agreed_bytes),
	KUNIT_CASE(rv_test_extension_has_the_agreed_bytes),
	KUNIT_CASE(rv_test_a_hint_needs_its_magic),
	KUNIT_CASE(rv_test_req_is_checked),
	KUNIT_CASE(rv_test_rep_is_checked),
	KUNIT_CASE(rv_test_rej_decides_on_a_retry),
	KUNIT_CASE(rv_test_dreq_tells_a_close_from_a_break),
	{}
};

static struct kunit_suite rv_wire_suite = {
	.name = "rv_wire",
	.test_cases = rv_wire_cases,
};

kunit_test_suite(rv_wire_suite);
