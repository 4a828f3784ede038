/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What the fixtures of the two-host tests share.  Each has a partner and an end. */
#ifndef RV_SELFTESTS_PAIR_FIXTURE_H
#define RV_SELFTESTS_PAIR_FIXTURE_H

#include <kselftest_harness.h>

#include "lib/duplex.h"

/* Every wait has a limit of its own, which follows $RV_TIMEOUT. */
#define PAIR_TEST(fixture, name)	TEST_F_TIMEOUT(fixture, name, 900)

/* Evaluates to false if the test has to be skipped. */
#define MEET_PARTNER() ({							\
	const char *__lack = partner_init(&self->partner);			\
										\
	if (__lack) {								\
		SKIP(, "%s", __lack);						\
	} else {								\
		ASSERT_EQ(0, partner_connect(&self->partner));			\
		ASSERT_FALSE(partner_cm_is_broken(&self->partner));		\
	}									\
	!__lack;								\
})

/* A close fails the connection for the partner, which may still be looking at it. */
#define LEAVE_PARTNER() ({							\
	EXPECT_EQ(0, partner_sync(&self->partner));				\
	rank_close(&self->end.rank);						\
	EXPECT_EQ(0, partner_wait_idle(&self->partner));			\
})

#define SYNC()		ASSERT_EQ(0, partner_sync(&self->partner))
#define EXCHANGE()	ASSERT_EQ(0, duplex_exchange(&self->end, &self->partner))

#endif /* RV_SELFTESTS_PAIR_FIXTURE_H */
