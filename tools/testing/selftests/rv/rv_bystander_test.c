// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A rank that does not read its ring, as when it is stopped or frozen, loses
 * nothing and holds up nobody else.
 */
#include "cgroup_fixture.h"

/* More than a ring, the receives and the send queue of a lane hold together. */
#define MANY		900
#define BACKLOG		32

static struct end sender, receiver;

/* Connects "client" to "server", which will fall behind, and two more ranks beside them. */
static int connect_four(void)
{
	client.rank.params.cq_entries = 2 * MANY;
	return ends_connect(&server, &client) ?: end_join(&sender, &client) ?:
	       end_join(&receiver, &server);
}

/* Writes to the server, one at a time, until that is refused or @limit is reached. */
static int write_until_paused(__u32 *next, __u32 limit)
{
	int ret = 0;

	while (!ret && *next < limit) {
		ret = post_numbered(&client, &server, *next, *next + 1) ?:
		      take_completion(&client.rank, *next);
		*next += !ret;
	}
	return ret;
}

static __u32 fall_behind(struct __test_metadata *_metadata)
{
	__u32 posted = 0;

	override_param(_metadata, "max_backlog", BACKLOG);
	server.rank.params.cq_entries = SMALL_RING;
	ASSERT_EQ(0, connect_four());
	ASSERT_EQ(-ENOMEM, write_until_paused(&posted, 10 * MANY));
	EXPECT_LE(SMALL_RING + BACKLOG, posted);
	return posted;
}

TEST_F(fresh, a_stopped_rank_holds_up_nobody_and_loses_nothing)
{
	int status;
	pid_t pid;

	ASSERT_EQ(0, connect_four());
	pid = fork();
	if (!pid) {
		struct end stopped;

		_exit(end_join(&stopped, &server) || raise(SIGSTOP) ||
		      take_arrivals(&stopped, 0, MANY));
	}
	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));

	/* Indexes are given out in turn.  The bytes can go to any rank of the job. */
	server.rank.info.rv_index = receiver.rank.info.rv_index + 1;
	EXPECT_EQ(0, post_numbered(&client, &server, 0, MANY));
	EXPECT_EQ(0, ends_exchange(&sender, &receiver));
	EXPECT_EQ(0, take_completions(&client, 0, MANY));

	ASSERT_EQ(0, kill(pid, SIGCONT));
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F(fresh, bursts_pass_between_long_and_short_queues)
{
	override_param(_metadata, "deep_queues", 1);
	set_both(cq_entries, 2 * MANY);
	ASSERT_EQ(0, end_start(&server) ?: end_start(&client));
	ASSERT_EQ(0, conn_create(&server.conn, &server.rank, &client.rank.node));
	ASSERT_EQ(0, param_set("deep_queues", 0));
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &server.rank.node));
	ASSERT_EQ(0, conn_connect(&server.conn) ?: conn_connect(&client.conn));
	ASSERT_EQ(0, conn_wait_up(&server.conn) ?: conn_wait_up(&client.conn));

	ASSERT_EQ(0, post_numbered(&server, &client, 0, MANY));
	EXPECT_EQ(0, take_completions(&server, 0, MANY) ?: take_arrivals(&client, 0, MANY));
	ASSERT_EQ(0, post_numbered(&client, &server, 0, MANY));
	EXPECT_EQ(0, take_completions(&client, 0, MANY) ?: take_arrivals(&server, 0, MANY));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

TEST_F(fresh, only_the_writes_to_a_rank_that_is_far_behind_are_refused)
{
	__u32 posted = fall_behind(_metadata);

	EXPECT_EQ(-ENOMEM, post_numbered(&sender, &server, 0, 1));
	EXPECT_EQ(0, ends_exchange(&client, &receiver));

	ASSERT_EQ(0, take_arrivals(&server, 0, posted));
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, a_pause_outlasts_a_repair_and_still_ends)
{
	__u32 posted = fall_behind(_metadata);

	ASSERT_EQ(0, break_and_recover(&sender, &receiver));
	EXPECT_EQ(0, ends_exchange(&sender, &receiver));
	EXPECT_EQ(-ENOMEM, post_numbered(&client, &server, 0, 1));

	ASSERT_EQ(0, take_arrivals(&server, 0, posted));
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, a_pause_ends_with_its_rank)
{
	struct rv_post_write_params write;

	fall_behind(_metadata);
	server.buf = receiver.buf;
	rank_close(&server.rank);
	write = numbered_write(&client, &server, 0);
	EXPECT_EQ(0, conn_post_patiently(&client.conn, &write));
	EXPECT_EQ(WC_SUCCESS, take_completion(&client.rank, 0));
}

TEST_F(fresh, a_backlog_is_charged_to_its_rank_until_it_is_discarded)
{
	const __u32 events = 16 * MANY;
	long long before;

	require(_metadata, slowdown() == 1, "a kernel that is quick enough for 14,400 writes");
	require(_metadata, !kernel_is_before(5, 14),
		"a kernel that lets modules charge in softirq");
	enter_group(_metadata, "+memory");
	ASSERT_EQ(0, connect_four());
	before = file_number("", GROUP "/memory.current");
	for (__u32 first = 0; first < events; first += MANY / 4)
		ASSERT_EQ(0, post_numbered(&client, &server, first, first + MANY / 4) ?:
			     take_completions(&client, first, first + MANY / 4));
	/* An event takes 64 bytes.  Each CPU charges in batches, so the count is not exact. */
	EXPECT_LE(before + 32 * events, file_number("", GROUP "/memory.current"));
	before = file_number("", GROUP "/memory.current");

	munmap(server.rank.ring, RV_RING_ALLOC_LEN(server.rank.params.cq_entries));
	EXPECT_GE(before - 16 * events, file_number("", GROUP "/memory.current"));
	EXPECT_EQ(0, ends_exchange(&sender, &receiver));
}

/* The rank is asleep, so nothing would make its cgroup enforce the limit. */
TEST_F(fresh, a_backlog_is_bounded_by_the_limit_of_its_cgroup)
{
	__u32 posted = 0;

	/* Every device then has lanes of the same size. */
	override_param(_metadata, "deep_queues", 1);
	/* The first rank pays for the job, whose pool for fast registration would not fit. */
	rank_init(&receiver.rank, &nodes[0]);
	ASSERT_EQ(0, end_start(&receiver));
	enter_group(_metadata, "+memory");
	ASSERT_EQ(0, end_start(&server));
	ASSERT_EQ(0, file_write("0", ROOT "/cgroup.procs"));
	ASSERT_EQ(0, conn_create(&server.conn, &server.rank, &client.rank.node));
	/* Half of this is for one lane, one region and 512 events, or a little less. */
	ASSERT_EQ(0, file_write(personality_is("bnxt_re") ? "302K" : "256K", GROUP "/memory.max"));
	ASSERT_EQ(0, end_start(&client) ?: conn_create(&client.conn, &client.rank, &nodes[0]));
	ASSERT_EQ(0, conn_connect(&server.conn) ?: conn_connect(&client.conn));
	ASSERT_EQ(0, conn_wait_up(&client.conn));

	EXPECT_EQ(-ENOMEM, write_until_paused(&posted, MANY));
	EXPECT_LT(server.rank.params.cq_entries + 256, posted);
	ASSERT_EQ(0, file_write("max", GROUP "/memory.max"));
	EXPECT_EQ(0, take_arrivals(&server, 0, posted));
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

static void expect_repair_not_to_wait(struct __test_metadata *_metadata, struct end *from,
				      struct end *to)
{
	const __u32 writes = 200;

	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, post_numbered(from, to, 0, writes) ?: take_completions(from, 0, writes));
	for (int round = 0; round < 2; round++)
		ASSERT_EQ(0, break_and_recover(from, to));
	ASSERT_EQ(0, post_numbered(from, to, writes, writes + 1));
	EXPECT_EQ(0, take_arrivals(to, 0, writes + 1));
	EXPECT_EQ(0, rank_pending(&to->rank));
}

TEST_F(fresh, a_repair_does_not_wait_for_a_server_that_is_behind)
{
	expect_repair_not_to_wait(_metadata, &client, &server);
}

TEST_F(fresh, a_repair_does_not_wait_for_a_client_that_is_behind)
{
	expect_repair_not_to_wait(_metadata, &server, &client);
}

/* With a peer that cannot pause, the lane stalls once the backlog is full. */
static void expect_a_bound_without_the_extension(struct __test_metadata *_metadata,
						 struct end *plain, struct end *extended)
{
	require_rnr_pauses(_metadata);
	override_param(_metadata, "max_backlog", BACKLOG);
	drop_the_extension(_metadata);
	plain->rank.params.cq_entries = 2 * MANY;
	extended->rank.params.cq_entries = SMALL_RING;
	ASSERT_EQ(0, end_start(plain) ?: end_start(extended));
	ASSERT_EQ(0, conn_create(&plain->conn, &plain->rank, &extended->rank.node));
	ASSERT_EQ(0, param_set("extend_wire", 1));
	ASSERT_EQ(0, conn_create(&extended->conn, &extended->rank, &plain->rank.node));
	ASSERT_EQ(0, conn_connect(&server.conn) ?: conn_connect(&client.conn));
	ASSERT_EQ(0, conn_wait_up(&server.conn) ?: conn_wait_up(&client.conn));

	ASSERT_EQ(0, post_numbered(plain, extended, 0, MANY / 2));
	ASSERT_EQ(0, take_completions(plain, 0, BACKLOG));
	EXPECT_FALSE(wait_for_ms(conn_stats(&extended->conn, 0).recv_write_cqe > STALL_WRITES,
				 200 * slowdown()));
	EXPECT_EQ(0, take_arrivals(extended, 0, MANY / 2));
	EXPECT_EQ(0, take_completions(plain, BACKLOG, MANY / 2));
}

TEST_F(fresh, a_client_without_the_extension_is_held_back)
{
	expect_a_bound_without_the_extension(_metadata, &client, &server);
}

TEST_F(fresh, a_server_without_the_extension_is_held_back)
{
	expect_a_bound_without_the_extension(_metadata, &server, &client);
}

TEST_HARNESS_MAIN
