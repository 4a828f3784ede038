// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Unit tests of draining a QP, on an adapter that misbehaves as rxe never does. */
#include <kunit/test.h>

#include "conn_qp.h"

struct rv_fake {
	struct ib_device device;
	struct ib_qp ibqp;
	struct ib_cq ibcq;
	struct rv_cq cq;
	struct rv_qp qp;
	struct ib_cqe *unsignalled;	/* a completion that raises no interrupt */
	bool signals_sends;
	bool completes_receives;
	bool breaks_cq;
};

static int rv_fake_poll(struct ib_cq *cq, int room, struct ib_wc *wc)
{
	*wc = (struct ib_wc) {};
	swap(wc->wr_cqe, container_of(cq, struct rv_fake, ibcq)->unsignalled);
	return !!wc->wr_cqe;
}

static int rv_fake_arm(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

static int rv_fake_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad)
{
	struct rv_fake *fake = container_of(ibqp, struct rv_fake, ibqp);

	fake->unsignalled = wr->wr_cqe;
	if (fake->signals_sends)
		rv_cq_poll_now(&fake->cq);
	return 0;
}

static int rv_fake_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad)
{
	struct rv_fake *fake = container_of(ibqp, struct rv_fake, ibqp);

	if (fake->breaks_cq)
		rv_cq_give_up(&fake->cq);
	if (fake->completes_receives)
		wr->wr_cqe->done(NULL, &(struct ib_wc) { .wr_cqe = wr->wr_cqe });
	return 0;
}

static int rv_drain_test_init(struct kunit *test)
{
	struct rv_fake *fake = kunit_kzalloc(test, sizeof(*fake), GFP_KERNEL);

	if (!fake)
		return -ENOMEM;
	fake->device.ops.post_send = rv_fake_post_send;
	fake->device.ops.post_recv = rv_fake_post_recv;
	fake->device.ops.poll_cq = rv_fake_poll;
	fake->device.ops.req_notify_cq = rv_fake_arm;
	fake->ibqp.device = &fake->device;
	fake->ibcq.device = &fake->device;
	fake->cq.ibcq = &fake->ibcq;
	fake->signals_sends = true;
	rv_cq_init(&fake->cq);
	rv_qp_init(&fake->qp, &fake->cq, rv_qp_end_drains);
	test->priv = fake;
	return 0;
}

static void rv_test_drain_needs_both_queues(struct kunit *test)
{
	struct rv_fake *fake = test->priv;

	fake->completes_receives = true;
	KUNIT_EXPECT_TRUE(test, rv_qp_await_flush(&fake->qp, &fake->ibqp, MAX_SCHEDULE_TIMEOUT));
	fake->completes_receives = false;
	KUNIT_EXPECT_FALSE(test, rv_qp_await_flush(&fake->qp, &fake->ibqp, 1));
}

static void rv_test_drain_needs_no_interrupt(struct kunit *test)
{
	struct rv_fake *fake = test->priv;

	fake->completes_receives = true;
	fake->signals_sends = false;
	KUNIT_EXPECT_TRUE(test, rv_qp_await_flush(&fake->qp, &fake->ibqp, 1));
}

static void rv_test_cq_error_ends_a_drain(struct kunit *test)
{
	struct rv_fake *fake = test->priv;

	fake->breaks_cq = true;
	KUNIT_EXPECT_FALSE(test, rv_qp_await_flush(&fake->qp, &fake->ibqp, MAX_SCHEDULE_TIMEOUT));
}

/* The CQ lives on for the other lanes, and a late completion would point to freed memory. */
static void rv_test_no_completion_outlasts_its_qp(struct kunit *test)
{
	struct rv_fake *fake = test->priv;

	KUNIT_EXPECT_FALSE(test, rv_qp_await_flush(&fake->qp, &fake->ibqp, 1));
	rv_cq_give_up(&fake->cq);
	rv_qp_destroy(&fake->qp, (struct rv_old_qp) {}, false);

	fake->unsignalled = &fake->qp.drain.cqe;
	rv_cq_poll_now(&fake->cq);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake->qp.drain.left), 1);
}

static struct kunit_case rv_drain_cases[] = {
	KUNIT_CASE(rv_test_drain_needs_both_queues),
	KUNIT_CASE(rv_test_drain_needs_no_interrupt),
	KUNIT_CASE(rv_test_cq_error_ends_a_drain),
	KUNIT_CASE(rv_test_no_completion_outlasts_its_qp),
	{}
};

static struct kunit_suite rv_drain_suite = {
	.name = "rv_drain",
	.init = rv_drain_test_init,
	.test_cases = rv_drain_cases,
};

kunit_test_suite(rv_drain_suite);
