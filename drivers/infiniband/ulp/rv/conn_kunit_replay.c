// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Unit tests of the log from which lost events are repeated. */
#include <kunit/test.h>

#include "conn_replay.h"

#define RV_TEST_LOG	5
#define RV_TEST_SENT	12

/* The top bits are set, so that all three notices of an event matter. */
static struct rv_arrival rv_test_arrival(u32 number)
{
	return (struct rv_arrival) { .immed = ~number, .length = SZ_2G - number };
}

static int rv_replay_test_init(struct kunit *test)
{
	struct rv_replay *replay = kunit_kzalloc(test, sizeof(*replay), GFP_KERNEL);
	u32 number;

	test->priv = replay;
	if (!replay || rv_replay_keep_log(replay, RV_TEST_LOG))
		return -ENOMEM;
	for (number = 0; number < RV_TEST_SENT; number++)
		rv_replay_record(replay, rv_test_arrival(number));
	return 0;
}

static void rv_replay_test_exit(struct kunit *test)
{
	if (test->priv)
		rv_replay_destroy(test->priv);
}

static void rv_test_replay_repeats_what_is_missing(struct kunit *test)
{
	u32 number = RV_TEST_SENT - RV_TEST_LOG;
	struct rv_replay *replay = test->priv;
	struct rv_arrival arrival;
	u64 bits = U64_MAX;

	/* A connection that breaks in mid-event leaves nothing behind for the next. */
	KUNIT_ASSERT_TRUE(test, rv_replay_start(replay, RV_TEST_SENT, RV_TEST_SENT - 1));
	rv_replay_advance(replay);

	KUNIT_ASSERT_TRUE(test, rv_replay_start(replay, RV_TEST_SENT, number));
	for (; rv_replay_is_running(replay); rv_replay_advance(replay)) {
		__be32 immed = rv_wire_write_notice(rv_replay_next_notice(replay));

		if (!rv_replay_assemble(&bits, rv_wire_read_notice(immed), &arrival))
			continue;
		KUNIT_EXPECT_EQ(test, arrival.immed, rv_test_arrival(number).immed);
		KUNIT_EXPECT_EQ(test, arrival.length, rv_test_arrival(number).length);
		number++;
	}
	KUNIT_EXPECT_EQ(test, number, RV_TEST_SENT);
}

static void rv_test_replay_knows_its_limits(struct kunit *test)
{
	struct rv_replay *replay = test->priv, no_log = {};

	KUNIT_EXPECT_TRUE(test, rv_replay_start(replay, RV_TEST_SENT, RV_TEST_SENT + 1));
	KUNIT_EXPECT_FALSE(test, rv_replay_is_running(replay));
	KUNIT_EXPECT_FALSE(test, rv_replay_start(replay, RV_TEST_SENT,
						 RV_TEST_SENT - RV_TEST_LOG - 1));
	KUNIT_EXPECT_FALSE(test, rv_replay_is_running(replay));
	KUNIT_EXPECT_TRUE(test, rv_replay_start(&no_log, 1, 1));
	KUNIT_EXPECT_FALSE(test, rv_replay_start(&no_log, 1, 0));
}

static struct kunit_case rv_replay_cases[] = {
	KUNIT_CASE(rv_test_replay_repeats_what_is_missing),
	KUNIT_CASE(rv_test_replay_knows_its_limits),
	{}
};

static struct kunit_suite rv_replay_suite = {
	.name = "rv_replay",
	.init = rv_replay_test_init,
	.exit = rv_replay_test_exit,
	.test_cases = rv_replay_cases,
};

kunit_test_suite(rv_replay_suite);
