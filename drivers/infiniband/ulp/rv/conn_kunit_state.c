// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Unit tests of the lane's state table and timing. */
#include <kunit/test.h>
#include <linux/jiffies.h>

#include "conn_state.h"

/*
 * A letter for each input, in the order of enum rv_input, names the next state:
 * Listen, Resolve, reQ sent, reP sent, Up, Drain, Backoff, Failed or Closed.
 */
static const char rv_expected[RV_NR_STATES][RV_NR_INPUTS + 1] = {
	[RV_STATE_IDLE]		= "R....D..FC",
	[RV_STATE_LISTEN]	= "..P..D..FC",
	[RV_STATE_RESOLVE]	= ".Q...D..FC",
	[RV_STATE_REQ_SENT]	= "...U.D..FC",
	[RV_STATE_REP_SENT]	= "..D.UD..FC",
	[RV_STATE_UP]		= "..D..D..FC",
	[RV_STATE_DRAIN]	= "..D...BLFC",
	[RV_STATE_BACKOFF]	= "R....D..FC",
	[RV_STATE_FAILED]	= ".........C",
	[RV_STATE_CLOSED]	= "..........",
};

static void rv_test_every_transition(struct kunit *test)
{
	static const char letters[RV_NR_STATES + 1] = ".ILRQPUDBFC";
	enum rv_state state;
	enum rv_input input;

	for (state = RV_STATE_IDLE; state < RV_NR_STATES; state++)
		for (input = 0; input < RV_NR_INPUTS; input++)
			KUNIT_EXPECT_EQ_MSG(test, letters[rv_state_next(state, input)],
					    rv_expected[state][input], "input %d in state %d",
					    input, state);
}

static void rv_test_long_timeouts_do_not_wrap(struct kunit *test)
{
	static const u32 timeouts[] = { U32_MAX / 1000, U32_MAX / 1000 + 1, U32_MAX };
	ktime_t now = ktime_get();
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(timeouts); i++) {
		ktime_t deadline = rv_deadline_after(now, timeouts[i]);

		KUNIT_EXPECT_EQ(test, ktime_ms_delta(deadline, now),
				(s64)timeouts[i] * MSEC_PER_SEC);
		KUNIT_EXPECT_GT(test, rv_deadline_delay(now, deadline), 60UL * HZ);
		KUNIT_EXPECT_LE(test, rv_deadline_delay(now, deadline), 3600UL * HZ);
	}
}

static void rv_test_deadline_is_met_from_below(struct kunit *test)
{
	ktime_t deadline = rv_deadline_after(0, 30);

	KUNIT_EXPECT_LT(test, rv_deadline_delay(0, deadline), 30UL * HZ);
	KUNIT_EXPECT_EQ(test, rv_deadline_delay(deadline - 1, deadline), 1);
	KUNIT_EXPECT_EQ(test, rv_deadline_delay(deadline, deadline), 0);
	KUNIT_EXPECT_EQ(test, rv_deadline_delay(deadline + 1, deadline), 0);
}

static void rv_test_backoff_is_bounded(struct kunit *test)
{
	unsigned int attempts;

	KUNIT_EXPECT_EQ(test, rv_backoff_ms(0), 0);
	KUNIT_EXPECT_LE(test, rv_backoff_ms(1), 10);
	for (attempts = 8; attempts < 100; attempts++) {
		KUNIT_EXPECT_GT(test, rv_backoff_ms(attempts), 500);
		KUNIT_EXPECT_LE(test, rv_backoff_ms(attempts), 1000);
	}
	KUNIT_EXPECT_GT(test, rv_backoff_ms(UINT_MAX), 500);
}

static void rv_test_patience_leaves_time_to_connect(struct kunit *test)
{
	ktime_t deadline = rv_deadline_after(0, 40);
	unsigned long patience = rv_patience(0, deadline);

	KUNIT_EXPECT_GE(test, patience, 10UL * HZ);
	KUNIT_EXPECT_LE(test, patience, 20UL * HZ);
	KUNIT_EXPECT_EQ(test, rv_patience(2 * deadline, deadline), 0);
	KUNIT_EXPECT_LE(test, rv_patience(0, rv_deadline_after(0, U32_MAX)), 3600UL * HZ);
}

static void rv_test_probes_thin_out(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(1000, 4, 30), 1000);
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(1000, 512, 30), 1000);
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(1000, 2048, 30), 4000);
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(0, 2048, 30), 0);
	/* Two intervals leave most of the timeout, and the job's own is never cut. */
	KUNIT_EXPECT_LE(test, rv_probe_interval_ms(1000, U32_MAX, 30), 5000);
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(100, U32_MAX, 5), 100);
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(20000, 40000, 30), 20000);
	KUNIT_EXPECT_EQ(test, rv_probe_interval_ms(U32_MAX, U32_MAX, U32_MAX), U32_MAX);
}

static struct kunit_case rv_state_cases[] = {
	KUNIT_CASE(rv_test_every_transition),
	KUNIT_CASE(rv_test_long_timeouts_do_not_wrap),
	KUNIT_CASE(rv_test_deadline_is_met_from_below),
	KUNIT_CASE(rv_test_backoff_is_bounded),
	KUNIT_CASE(rv_test_patience_leaves_time_to_connect),
	KUNIT_CASE(rv_test_probes_thin_out),
	{}
};

static struct kunit_suite rv_state_suite = {
	.name = "rv_state",
	.test_cases = rv_state_cases,
};

kunit_test_suite(rv_state_suite);
