// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A command that is stalled in a page fault does not hold up the removal of its device. */
#include <pthread.h>

#include "lib/userfault.h"
#include "rv_harness.h"

/* Something that may block, and so has a thread of its own. */
struct call {
	pthread_t thread;
	unsigned long cmd;
	void *arg;
	int ret;
	bool done;
};

static struct call command, removal;
static int faults;

static void *finish(struct call *call, int ret)
{
	call->ret = ret;
	__atomic_store_n(&call->done, true, __ATOMIC_RELEASE);
	return NULL;
}

static bool is_done(const struct call *call)
{
	return __atomic_load_n(&call->done, __ATOMIC_ACQUIRE);
}

static void *run_command(void *unused)
{
	return finish(&command, rank_ioctl(&client.rank, command.cmd, command.arg));
}

static void *run_removal(void *name)
{
	return finish(&removal, rdma_del(name));
}

static void watch(struct __test_metadata *_metadata, void *pages, size_t length)
{
	faults = userfault_watch(pages, length);
	require(_metadata, faults >= 0, "userfaultfd with write protection");
}

static void start_command(struct __test_metadata *_metadata, unsigned long cmd, void *arg)
{
	command = (struct call){ .cmd = cmd, .arg = arg };
	ASSERT_EQ(0, pthread_create(&command.thread, NULL, run_command, NULL));
}

/* The page that the command is stalled on, or NULL if it has returned. */
static void *await_stall(void)
{
	void *page;

	wait_for((page = userfault_next(faults)) || is_done(&command));
	return page;
}

static int resume_command(void)
{
	close(faults);
	pthread_join(command.thread, NULL);
	return command.ret;
}

/* Removes the device, and only then lets the command go on.  Returns the command's result. */
static int remove_and_resume(struct __test_metadata *_metadata, struct adapter *adapter)
{
	int ret;

	ASSERT_EQ(0, pthread_create(&removal.thread, NULL, run_removal, adapter->name));
	EXPECT_TRUE(wait_for(is_done(&removal)));
	ret = resume_command();
	ASSERT_EQ(0, pthread_join(removal.thread, NULL));
	EXPECT_EQ(0, removal.ret);
	EXPECT_EQ(0, pinned_bytes());
	return ret;
}

TEST_F(fresh, removal_passes_a_miss_on_a_missing_page)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rv_mem_params mem;
	char *page;

	ASSERT_EQ(0, ends_connect(&server, &client));
	page = buf_alloc(PAGE);
	watch(_metadata, page, PAGE);
	mem = region_reg_params(page, PAGE, ACCESS_RECV);
	start_command(_metadata, RV_IOCTL_REG_MEM, &mem);

	/* In Linux 6.1 a long-term pin does not wait for userfaultfd, but fails. */
	EXPECT_EQ(await_stall() ? -ENXIO : -EFAULT, remove_and_resume(_metadata, adapter));
}

/*
 * The driver probes both ends of a reply before it starts.  So the argument spans
 * two pages, and the first is protected while the probe waits for the second.
 * The reply itself then meets the fault.  Returns the argument.
 */
static void *stall_reply(struct __test_metadata *_metadata, unsigned long cmd, const void *request)
{
	void *first = buf_alloc(2 * PAGE), *second = first + PAGE;
	void *arg = memcpy(second - sizeof(__u64), request, _IOC_SIZE(cmd));

	watch(_metadata, first, 2 * PAGE);
	ASSERT_EQ(0, userfault_protect(faults, second, true));
	start_command(_metadata, cmd, arg);
	ASSERT_EQ(second, await_stall());
	ASSERT_EQ(0, userfault_protect(faults, first, true));
	ASSERT_EQ(0, userfault_protect(faults, second, false));
	ASSERT_EQ(first, await_stall());
	return arg;
}

static struct rv_attach_params *stall_attach(struct __test_metadata *_metadata)
{
	struct rv_attach_params attach = { .in = client.rank.params };

	ASSERT_EQ(0, rank_open(&client.rank));
	return stall_reply(_metadata, RV_IOCTL_ATTACH, &attach);
}

static struct rv_conn_create_params *stall_conn_create(struct __test_metadata *_metadata)
{
	struct rv_conn_create_params create = conn_create_params(&client.rank, &server.rank.node);

	ASSERT_EQ(0, end_start(&client));
	return stall_reply(_metadata, RV_IOCTL_CONN_CREATE, &create);
}

TEST_F(fresh, removal_passes_the_reply_of_attach)
{
	struct adapter *adapter = use_own_adapter(_metadata);

	stall_attach(_metadata);
	EXPECT_EQ(-ENODEV, remove_and_resume(_metadata, adapter));
}

TEST_F(fresh, removal_passes_the_reply_of_conn_create)
{
	struct adapter *adapter = use_own_adapter(_metadata);

	stall_conn_create(_metadata);
	EXPECT_EQ(-ENXIO, remove_and_resume(_metadata, adapter));
}

TEST_F(fresh, attach_succeeds_once_its_reply_can_be_written)
{
	struct rv_attach_params *attach;

	require_root(_metadata);
	attach = stall_attach(_metadata);
	ASSERT_EQ(0, resume_command());
	client.rank.info = attach->out;
	ASSERT_EQ(0, rank_map(&client.rank));
	ASSERT_EQ(0, region_alloc(&client.buf, &client.rank, END_BUF_LEN));
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(fresh, conn_create_succeeds_once_its_reply_can_be_written)
{
	struct rv_conn_create_params *create;

	require_root(_metadata);
	create = stall_conn_create(_metadata);
	ASSERT_EQ(0, resume_command());
	client.conn = (struct conn){ &client.rank, server.rank.node, create->out.handle };
	ASSERT_EQ(0, end_start(&server));
	ASSERT_EQ(0, conn_create(&server.conn, &server.rank, &client.rank.node));
	ASSERT_EQ(0, conn_connect(&server.conn) ?: conn_connect(&client.conn));
	ASSERT_EQ(0, conn_wait_up(&server.conn) ?: conn_wait_up(&client.conn));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_HARNESS_MAIN
