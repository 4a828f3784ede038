// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Unit tests of the pacer. */
#include <kunit/test.h>

#include "base_pace.h"

struct rv_asker {
	struct rv_turn turn;
	unsigned int calls;
};

struct rv_queue {
	struct rv_pacer pacer;
	struct rv_asker askers[5];
};

static void rv_asker_granted(struct rv_turn *turn)
{
	container_of(turn, struct rv_asker, turn)->calls++;
}

/* The first two get a turn, and the others wait. */
static struct rv_queue *rv_queue_up(struct kunit *test)
{
	struct rv_queue *queue = kunit_kzalloc(test, sizeof(*queue), GFP_KERNEL);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, queue);
	rv_pacer_init(&queue->pacer, 2);
	for (i = 0; i < ARRAY_SIZE(queue->askers); i++) {
		queue->askers[i].turn.granted = rv_asker_granted;
		KUNIT_EXPECT_EQ(test, rv_turn_ask(&queue->pacer, &queue->askers[i].turn), i < 2);
	}
	return queue;
}

static void rv_test_turns_come_in_order(struct kunit *test)
{
	struct rv_queue *queue = rv_queue_up(test);
	struct rv_asker *askers = queue->askers;

	KUNIT_EXPECT_FALSE(test, rv_turn_ask(&queue->pacer, &askers[2].turn));
	rv_turn_end(&queue->pacer, &askers[1].turn);
	KUNIT_EXPECT_EQ(test, askers[2].calls, 1);
	KUNIT_EXPECT_TRUE(test, rv_turn_ask(&queue->pacer, &askers[2].turn));

	KUNIT_EXPECT_FALSE(test, rv_turn_ask(&queue->pacer, &askers[1].turn));
	rv_turn_end(&queue->pacer, &askers[0].turn);
	KUNIT_EXPECT_EQ(test, askers[3].calls, 1);
	KUNIT_EXPECT_EQ(test, askers[1].calls + askers[4].calls, 0);
}

static void rv_test_giving_up_frees_no_turn(struct kunit *test)
{
	struct rv_queue *queue = rv_queue_up(test);
	struct rv_asker *askers = queue->askers;
	unsigned int i;

	rv_turn_end(&queue->pacer, &askers[2].turn);
	rv_turn_end(&queue->pacer, &askers[2].turn);
	KUNIT_EXPECT_EQ(test, askers[3].calls, 0);

	for (i = 0; i < ARRAY_SIZE(queue->askers); i++)
		rv_turn_end(&queue->pacer, &askers[i].turn);
	KUNIT_EXPECT_EQ(test, askers[2].calls, 0);
	KUNIT_EXPECT_EQ(test, queue->pacer.nr_free, 2);
}

static struct kunit_case rv_pace_cases[] = {
	KUNIT_CASE(rv_test_turns_come_in_order),
	KUNIT_CASE(rv_test_giving_up_frees_no_turn),
	{}
};

static struct kunit_suite rv_pace_suite = {
	.name = "rv_pace",
	.test_cases = rv_pace_cases,
};

kunit_test_suite(rv_pace_suite);
