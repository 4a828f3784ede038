// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Ranks that close, die or start again leave nothing that harms those who stay. */
#include <signal.h>

#include "rv_harness.h"

#define LEFT_IN_FLIGHT	1200

/*
 * The pins of all processes, dead ones too.  A page can be among them for a moment
 * because this test's output is being written, so the count may fall below an earlier one.
 * That hides no region, as each has several pages.
 */
static long long pins_on_node(void)
{
	file_write("1", "/proc/sys/vm/stat_refresh");
	return file_number("nr_foll_pin_acquired", "/proc/vmstat") -
	       file_number("nr_foll_pin_released", "/proc/vmstat");
}

/* Connects so that every further write from the client's node stands still. */
static void stall_the_lane(struct __test_metadata *_metadata)
{
	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
}

static void expect_key_is_dead(struct __test_metadata *_metadata, struct end *from,
			       const struct region *region)
{
	int status = write_status(from, region);

	/* The peer's DREQ can overtake its NAK, and then the write is flushed. */
	EXPECT_TRUE(status == WC_REM_ACCESS_ERR || status == WC_FLUSH_ERR)
		TH_LOG("status %d", status);
}

TEST_F(fresh, close_ends_the_keys_of_regions_with_writes_in_flight)
{
	struct end leaver, writer;
	long long pinned;

	stall_the_lane(_metadata);
	ASSERT_EQ(0, end_join(&writer, &server));
	pinned = pinned_bytes();
	ASSERT_EQ(0, end_join(&leaver, &client));
	ASSERT_EQ(0, post_numbered(&leaver, &server, 0, LEFT_IN_FLIGHT));

	rank_close(&leaver.rank);
	EXPECT_EQ(pinned, pinned_bytes());
	memset(leaver.buf.addr, 0, END_BUF_LEN);
	expect_key_is_dead(_metadata, &writer, &leaver.buf);
	EXPECT_TRUE(buf_is_zero(leaver.buf.addr, END_BUF_LEN));
}

TEST_F(fresh, writes_that_wait_in_the_list_are_cancelled_without_a_repair)
{
	struct end leaver;

	stall_the_lane(_metadata);
	/* These fill the send queue. */
	ASSERT_EQ(0, post_numbered(&client, &server, STALL_WRITES, 2 * STALL_WRITES));
	ASSERT_EQ(0, end_join(&leaver, &client));
	ASSERT_EQ(0, post_numbered(&leaver, &server, 0, LEFT_IN_FLIGHT));
	rank_close(&leaver.rank);

	EXPECT_EQ(0, take_arrivals(&server, 0, 2 * STALL_WRITES));
	EXPECT_EQ(0, take_completions(&client, 0, 2 * STALL_WRITES));
	EXPECT_EQ(0, ends_exchange(&client, &server));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

/* Returns how many pins the node had without the rank. */
static long long kill_a_writer(struct __test_metadata *_metadata)
{
	struct end victim;
	long long pins;
	int status;
	pid_t pid;

	require_root(_metadata);
	server.rank.params.cq_entries = SMALL_RING;
	ASSERT_EQ(0, ends_connect(&server, &client));
	pins = pins_on_node();
	pid = fork();
	if (!pid)
		_exit(end_join(&victim, &client) ||
		      post_numbered(&victim, &server, 0, LEFT_IN_FLIGHT) || raise(SIGKILL));
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	ASSERT_EQ(SIGKILL, status);
	return pins;
}

TEST_F(fresh, a_rank_that_is_killed_while_it_writes_to_a_stopped_one_is_unpinned)
{
	long long pins = kill_a_writer(_metadata);

	EXPECT_TRUE(wait_for(pins_on_node() <= pins));
	EXPECT_EQ(0, take_arrivals(&server, 0, LEFT_IN_FLIGHT));
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

/* A repair would wait for the stopped rank, and could end the job. */
TEST_F(fresh, a_killed_rank_breaks_no_lane_to_a_peer_without_the_extension)
{
	struct rv_event event;
	long long pins;

	let_rings_stall_lanes(_metadata);
	pins = kill_a_writer(_metadata);
	EXPECT_TRUE(wait_for(conn_stats(&client.conn, 0).outstand_send_write < STALL_WRITES));
	EXPECT_LT(pins, pins_on_node());

	EXPECT_TRUE(wait_for(({
		while (rank_poll(&server.rank, &event))
			;
		pins_on_node() <= pins;
	})));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

/* Joins the server's job, forks a helper that keeps everything, and is killed. */
static void die_beside_a_helper(struct end *victim, int helper_ends)
{
	char byte;

	if (end_join(victim, &server))
		_exit(1);
	if (!fork())
		_exit(read(helper_ends, &byte, 1));
	raise(SIGKILL);
}

TEST_F(fresh, a_rank_ends_with_its_address_space_and_not_with_its_file)
{
	struct end *victim = mmap(NULL, sizeof(*victim), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const __u32 writes = 2 * STALL_WRITES;
	int status, fds[2];
	long long pins;
	pid_t pid;

	require_repairs_without_the_extension(_metadata);
	let_rings_stall_lanes(_metadata);
	client.rank.params.cq_entries = 2 * writes;
	ASSERT_EQ(0, ends_connect(&server, &client) ?: pipe(fds));
	pins = pins_on_node();
	pid = fork();
	if (!pid) {
		close(fds[1]);
		die_beside_a_helper(victim, fds[0]);
	}
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	ASSERT_EQ(SIGKILL, status);

	EXPECT_TRUE(wait_for(pins_on_node() <= pins));
	expect_key_is_dead(_metadata, &client, &victim->buf);
	ASSERT_EQ(2, conn_wait_count(&client.conn, 0, 1));

	/* The ring that the helper has inherited takes no events, and so stalls nothing. */
	victim->buf = server.buf;
	ASSERT_EQ(0, post_numbered(&client, victim, 0, writes));
	EXPECT_EQ(0, take_completions(&client, 0, writes));
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(fresh, the_file_of_a_dead_rank_says_so)
{
	char text[256];

	ASSERT_EQ(0, rank_open(&client.rank));
	if (in_child(_metadata))
		_exit(rank_attach(&client.rank));
	EXPECT_TRUE(wait_for(file_read(text, sizeof(text), "/proc/self/fdinfo/%d",
				       client.rank.fd) > 0 && strstr(text, "rv-state:\torphaned")));
	EXPECT_EQ(-EINVAL, conn_create(&client.conn, &client.rank, &server.rank.node));
	EXPECT_EQ(-EBUSY, rank_attach(&client.rank));
	EXPECT_TRUE(wait_for(objects_are_freed(site)));
}

static int start_and_dial(struct end *end, const struct end *other)
{
	return end_start(end) ?: conn_create(&end->conn, &end->rank, &other->rank.node) ?:
	       conn_connect(&end->conn);
}

static void expect_restarts_to_connect(struct __test_metadata *_metadata, struct end *early,
				       struct end *late)
{
	set_both(num_conn, 4);
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (unsigned int round = 0; round < scaled(20); round++) {
		rank_close(&early->rank);
		ASSERT_EQ(0, start_and_dial(early, late));
		usleep(round % 2 ? 100 * 1000 : round * 100);
		/* It has not been taken for the one before it. */
		ASSERT_EQ(0, conn_connected(&early->conn));
		rank_close(&late->rank);
		ASSERT_EQ(0, start_and_dial(late, early));
		ASSERT_EQ(0, conn_wait_up(&early->conn) ?: conn_wait_up(&late->conn));
		ASSERT_EQ(0, ends_exchange(&client, &server));
	}
}

TEST_F(fresh, a_job_connects_when_its_client_restarts_first)
{
	expect_restarts_to_connect(_metadata, &client, &server);
}

TEST_F(fresh, a_job_connects_when_its_server_restarts_first)
{
	expect_restarts_to_connect(_metadata, &server, &client);
}

/* A rank of the earlier run can be slow to leave, and still hold the peer that has ended. */
TEST_F(fresh, a_new_run_connects_beside_a_rank_of_the_old)
{
	struct end new_server = server;

	ASSERT_EQ(0, ends_connect(&server, &client));
	rank_close(&client.rank);
	ASSERT_EQ(0, start_and_dial(&client, &server));
	ASSERT_EQ(-EIO, conn_wait_count(&server.conn, 0, 1));
	EXPECT_EQ(0, conn_connected(&client.conn));

	ASSERT_EQ(0, start_and_dial(&new_server, &client));
	ASSERT_EQ(0, conn_wait_up(&client.conn) ?: conn_wait_up(&new_server.conn));
	EXPECT_EQ(0, ends_exchange(&client, &new_server));
	EXPECT_EQ(-EIO, conn_connected(&server.conn));
}

TEST_HARNESS_MAIN
