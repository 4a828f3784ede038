// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Devices that come, change their name and go, while files are open. */
#include <poll.h>
#include <signal.h>

#include "rv_harness.h"

static bool is_hung_up(const struct rank *rank)
{
	struct pollfd file = { .fd = rank->fd };

	return poll(&file, 1, patience_ms()) == 1 && file.revents & POLLHUP;
}

TEST_F(fresh, after_removal_commands_fail_and_the_ring_stays)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rv_conn_get_stats_params stats = {};
	struct rv_batch_result result;
	struct rank late = client.rank;
	struct rv_batch_write write;
	struct region region;
	struct conn conn;

	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, post_numbered(&client, &server, 0, 3));
	ASSERT_TRUE(wait_for(rank_pending(&client.rank) == 3));
	ASSERT_EQ(0, rank_open(&late));
	ASSERT_EQ(0, rdma_del(adapter->name));

	EXPECT_EQ(0, pinned_bytes());
	EXPECT_TRUE(is_hung_up(&client.rank));
	EXPECT_EQ(0, take_completions(&client, 0, 3));
	EXPECT_EQ(0, take_arrivals(&server, 0, 3));
	EXPECT_EQ(3, rank_event_stats(&client.rank).send_write_cqe);
	EXPECT_EQ(1, rank_cache_stats(&client.rank).miss);

	EXPECT_EQ(-ENODEV, rank_attach(&late));
	EXPECT_EQ(-ENXIO, region_alloc(&region, &client.rank, PAGE));
	EXPECT_EQ(-ENXIO, region_dereg(&client.buf));
	EXPECT_EQ(-ENXIO, rank_evict(&client.rank, client.buf.addr, 1));
	EXPECT_EQ(-ENXIO, conn_create(&conn, &client.rank, &adapter->absent));
	EXPECT_EQ(-ENXIO, conn_connect(&client.conn));
	EXPECT_EQ(-ENXIO, conn_count(&client.conn, 0));
	EXPECT_EQ(-ENXIO, conn_release(&client.conn));
	EXPECT_EQ(-ENXIO, rank_subscribe(&client.rank, RV_SUBSCRIBE_CONN));
	EXPECT_EQ(-ENXIO, rank_ioctl(&client.rank, RV_IOCTL_CONN_GET_STATS, &stats));
	EXPECT_EQ(-EINVAL, conn_connected(&client.conn));
	EXPECT_EQ(-EINVAL, post_numbered(&client, &server, 0, 1));
	write = batch_entry(numbered_write(&client, &server, 0));
	EXPECT_EQ(-EINVAL, rank_post_batch(&client.rank, &write, &result, 1));
}

TEST_F(fresh, removal_under_traffic_completes_every_write)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rv_event event;

	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	ASSERT_EQ(0, rdma_del(adapter->name));
	ASSERT_TRUE(is_hung_up(&client.rank));
	ASSERT_EQ(STALL_WRITES, rank_pending(&client.rank));
	for (int number = 0; number < STALL_WRITES; number++) {
		ASSERT_TRUE(rank_poll(&client.rank, &event));
		ASSERT_EQ(number, event.wc.wr_id);
	}
	EXPECT_EQ(WC_FLUSH_ERR, event.wc.status);
	EXPECT_EQ(0, pinned_bytes());
}

TEST_F(fresh, removal_wakes_a_sleeper_and_ends_connection_attempts)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct conn resolving;
	int status;
	pid_t pid;

	ASSERT_EQ(0, rank_start(&server.rank) ?: rank_start(&client.rank));
	ASSERT_EQ(0, conn_create(&server.conn, &server.rank, &client.rank.node));
	ASSERT_EQ(0, conn_create(&resolving, &client.rank, &adapter->absent));
	ASSERT_EQ(0, conn_connect(&resolving));
	pid = fork();
	if (!pid)
		_exit(!is_hung_up(&server.rank));
	ASSERT_EQ(0, rdma_del(adapter->name));
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(0, status);
}

/* How long removal takes while a stopped process is attached, in milliseconds. */
static __u64 time_removal(struct __test_metadata *_metadata, struct adapter *adapter)
{
	pid_t pid = fork();
	__u64 elapsed;
	int status;

	if (!pid)
		_exit(ends_connect(&server, &client) || raise(SIGSTOP));
	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	elapsed = now_ms();
	EXPECT_EQ(0, rdma_del(adapter->name));
	elapsed = now_ms() - elapsed;
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);

	ASSERT_EQ(0, adapter_create(adapter, 0));
	place_ends(adapter->nodes);
	return elapsed;
}

TEST_F(fresh, removal_does_not_wait_for_a_stopped_process)
{
	struct adapter *adapter = use_own_adapter(_metadata);

	/* A busy machine delays some tries; a grace period would delay them all. */
	EXPECT_TRUE(wait_for(time_removal(_metadata, adapter) < 1000 * slowdown()));
	/* The device has come back under its old name. */
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

TEST_F(fresh, a_full_index_table_leaves_nothing_on_the_device)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rank ranks[3];

	client.rank.params.index_bits = 1;
	for (int i = 0; i < 3; i++) {
		ranks[i] = client.rank;
		EXPECT_EQ(i < 2 ? 0 : -ENOMEM, rank_start(&ranks[i]));
	}
	ASSERT_EQ(0, rdma_del(adapter->name));
	EXPECT_TRUE(is_hung_up(&ranks[0]));
	EXPECT_TRUE(is_hung_up(&ranks[1]));
}

TEST_F(fresh, a_renamed_device_keeps_its_jobs)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct rank by_old_name = client.rank;
	struct end by_new_name;

	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, rdma_rename(adapter->name, "rxe_renamed"));
	EXPECT_EQ(-ENODEV, rank_start(&by_old_name));
	snprintf(client.rank.params.dev_name, RV_MAX_DEV_NAME_LEN, "rxe_renamed");
	ASSERT_EQ(0, end_join(&by_new_name, &client));
	EXPECT_EQ(0, ends_exchange(&by_new_name, &server));
	EXPECT_EQ(0, rdma_rename("rxe_renamed", adapter->name));
}

TEST_HARNESS_MAIN
