// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The bound on what providers allocate, which no memory cgroup is charged for. */
#include "cgroup_fixture.h"

#define SMALL_LIMIT	(24 * MIB)
/* A lane costs more, so a limit has no room for as many lanes as this gives. */
#define CHEAP_LANE	(24 * KIB)
#define LANES		4

/* Creates peers, which are never connected, until one is refused or they must exceed @limit. */
static int fill_with_peers(struct rank *rank, size_t limit, unsigned int *count)
{
	for (*count = 0; *count < limit / CHEAP_LANE / LANES; ++*count) {
		struct node remote;
		struct conn conn;
		char ip[32];
		int ret;

		snprintf(ip, sizeof(ip), "198.19.%u.%u", *count / 250, 1 + *count % 250);
		ret = node_remote(&remote, ip) ?: conn_create(&conn, rank, &remote);
		if (ret)
			return ret;
	}
	return 0;
}

static long long kernel_memory(void)
{
	return 1024 * (file_number("SUnreclaim:", "/proc/meminfo") +
		       file_number("VmallocUsed:", "/proc/meminfo"));
}

static void enter_limited_group(struct __test_metadata *_metadata, size_t limit)
{
	require(_metadata, nodes[1].roce, "RoCE");
	enter_group(_metadata, "+memory");
	ASSERT_EQ(0, set_memory_limit(limit));
	set_both(num_conn, LANES);
}

TEST_F(fresh, peers_take_no_more_of_the_node_than_the_cgroup_may)
{
	const long long limit = scaled(128) * MIB;
	unsigned int count;
	long long before;

	enter_limited_group(_metadata, limit);
	become_user(_metadata, ORDINARY_UID);
	client.rank.params.q_depth = UINT32_MAX;
	ASSERT_EQ(0, rank_start(&client.rank));
	before = kernel_memory();
	EXPECT_EQ(-EDQUOT, fill_with_peers(&client.rank, limit, &count));
	EXPECT_GT(limit, kernel_memory() - before);
	/* The bound leaves room for a peer in each MiB. */
	EXPECT_LE(limit / MIB, count);
}

/* The bound has to follow the size of the queues, or long ones would slip past it. */
TEST_F(fresh, long_queues_take_no_more_than_the_cgroup_may)
{
	unsigned int count;
	long long before;

	override_param(_metadata, "deep_queues", 1);
	enter_limited_group(_metadata, SMALL_LIMIT);
	ASSERT_EQ(0, rank_start(&client.rank));
	before = kernel_memory();
	EXPECT_EQ(-EDQUOT, fill_with_peers(&client.rank, SMALL_LIMIT, &count));
	EXPECT_GT(SMALL_LIMIT, kernel_memory() - before);
	/* The budget is half of the limit, and such a lane takes more than 64 KiB. */
	EXPECT_GT(SMALL_LIMIT / 2 / (64 * KIB) / LANES, count);
}

TEST_F(fresh, children_share_the_budget_of_an_ancestor_and_closing_returns_it)
{
	unsigned int first, second;

	enter_limited_group(_metadata, SMALL_LIMIT);
	ASSERT_EQ(0, mkdir(CHILD_A, 0755) ?: mkdir(CHILD_B, 0755));
	ASSERT_EQ(0, file_write("0", CHILD_B "/cgroup.procs"));
	ASSERT_EQ(0, file_write("+memory", GROUP "/cgroup.subtree_control"));
	ASSERT_EQ(0, rank_start(&server.rank));
	ASSERT_EQ(0, file_write("0", CHILD_A "/cgroup.procs"));
	ASSERT_EQ(0, rank_start(&client.rank));

	ASSERT_EQ(-EDQUOT, fill_with_peers(&client.rank, SMALL_LIMIT, &first));
	ASSERT_LT(0, first);
	ASSERT_EQ(0, file_write("0", CHILD_B "/cgroup.procs"));
	EXPECT_EQ(-EDQUOT, conn_create(&server.conn, &server.rank, &client.rank.node));

	rank_close(&client.rank);
	ASSERT_TRUE(wait_for(rdma_count(nodes[0].dev, "pd") <= site->pds + 1));
	EXPECT_EQ(-EDQUOT, fill_with_peers(&server.rank, SMALL_LIMIT, &second));
	EXPECT_LE(first, second);
}

/* Windows that overlap cost the cgroup few pages, but each has a page list of its own. */
TEST_F(fresh, overlapping_regions_are_bounded_and_idle_ones_give_way)
{
	const size_t limit = 12 * MIB, window = 2 * MIB;
	static struct region regions[512];
	size_t count;
	void *pages;
	int ret = 0;

	/* These pages are charged to the group that the process leaves. */
	pages = buf_alloc(window + ARRAY_SIZE(regions) * PAGE);
	memset(pages, 1, window + ARRAY_SIZE(regions) * PAGE);
	enter_limited_group(_metadata, limit);
	client.rank.params.mr_cache_size = ARRAY_SIZE(regions) * window / MIB;
	ASSERT_EQ(0, rank_start(&client.rank));
	for (count = 0; count < ARRAY_SIZE(regions); count++) {
		ret = region_reg(&regions[count], &client.rank, pages + count * PAGE, window,
				 ACCESS_RECV);
		if (ret)
			break;
	}
	ASSERT_EQ(-ENOMEM, ret);
	ASSERT_LT(limit / window, count);
	EXPECT_EQ(0, rank_cache_stats(&client.rank).full);

	ASSERT_EQ(0, region_dereg(&regions[0]));
	EXPECT_EQ(0, region_reg(&regions[0], &client.rank, pages + count * PAGE, window,
				ACCESS_RECV));
	EXPECT_EQ(count, rank_cache_stats(&client.rank).count);
}

TEST_HARNESS_MAIN
