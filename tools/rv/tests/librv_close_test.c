// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A peer's orderly close is told apart from a fault, for those who ask. */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <rdma/rv_user_ioctls.h>

#include "lib/ends.h"
#include "lib/harness.h"

static bool driver_is_earlier;
static struct end a, b;

/* The library's commands come through here. */
int ioctl(int fd, unsigned long command, ...)
{
	struct rv_subscribe_params *argument;
	va_list args;

	va_start(args, command);
	argument = va_arg(args, void *);
	va_end(args);
	if (driver_is_earlier && command == RV_IOCTL_SUBSCRIBE &&
	    argument->events & ~RV_SUBSCRIBE_CONN) {
		errno = EINVAL;
		return -1;
	}
	return syscall(SYS_ioctl, fd, command, argument);
}

static void connect_with(uint32_t flags)
{
	need_feature(RV_FEATURE_PEER_EVENTS);
	options.flags = flags;
	ends_open(&a, &b);
	expect(&a, RV_PEER_UP);
	expect(&b, RV_PEER_UP);
}

static void check_closed(void)
{
	CHECK_OK(expect(&a, RV_PEER_CLOSED).status);
	CHECK_ERROR(rv_peer_connect(a.peer, 0), EIO, "the peer closed it");
}

CASE(a_close_is_no_failure)
{
	connect_with(RV_OPEN_CLOSE_EVENTS);
	rv_close(b.endpoint);
	check_closed();
}

CASE(nor_is_a_release)
{
	connect_with(RV_OPEN_CLOSE_EVENTS | RV_OPEN_PEER_EVENTS);
	rv_peer_release(b.peer);
	check_closed();
}

static uint32_t last_word(struct end *end)
{
	struct rv_completion completion;

	do
		CHECK_EQ(rv_wait(end->endpoint, &completion, 1, patience_ms()), 1);
	while (completion.type == RV_WRITE_DONE || completion.type == RV_PEER_DOWN);
	return completion.type;
}

CASE(a_fault_is_no_close_at_either_end)
{
	struct rv_write write;

	connect_with(RV_OPEN_CLOSE_EVENTS | RV_OPEN_NO_REPAIR);
	write = write_between(&a, &b, 0, 8);
	write.rkey = ~write.rkey;
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	CHECK_EQ(last_word(&a), RV_PEER_FAILED);
	CHECK_EQ(last_word(&b), RV_PEER_FAILED);
}

CASE(a_program_that_does_not_ask_hears_of_a_failure)
{
	connect_with(RV_OPEN_PEER_EVENTS);
	rv_close(b.endpoint);
	CHECK_OK(expect(&a, RV_PEER_FAILED).status);
}

CASE(so_does_one_over_an_earlier_driver)
{
	driver_is_earlier = true;
	connect_with(RV_OPEN_CLOSE_EVENTS);
	rv_close(b.endpoint);
	CHECK_OK(expect(&a, RV_PEER_FAILED).status);
}
