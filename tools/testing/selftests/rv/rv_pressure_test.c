// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Idle regions give way: to other files, to other ranks, and to the kernel's reclaim. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cgroup_fixture.h"
#include "lib/ramdisk.h"

#define RDMA_OBJECTS 4

static int add_idle_regions(struct rank *rank, int count, size_t length)
{
	struct region region;
	int ret = 0;

	while (!ret && count--)
		ret = region_alloc(&region, rank, length) ?: region_dereg(&region);
	return ret;
}

static void expect_memlock_to_be_shared(struct __test_metadata *_metadata, struct rank *first,
					struct rank *second)
{
	const struct rlimit limit = { 8 * MIB, 8 * MIB };
	struct region region;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	become_user(_metadata, ORDINARY_UID);
	ASSERT_EQ(0, rank_start(first) ?: rank_start(second));
	ASSERT_EQ(0, add_idle_regions(first, 8, MIB));
	ASSERT_EQ(8 * MIB, pinned_bytes());

	for (int held = 1; held <= 8; held++) {
		ASSERT_EQ(0, region_alloc(&region, second, MIB));
		EXPECT_EQ(8 - held, rank_cache_stats(first).count);
	}
	EXPECT_EQ(-ENOMEM, region_alloc(&region, first, PAGE));
	EXPECT_EQ(8, rank_cache_stats(second).count);
}

TEST_F(fresh, memlock_takes_idle_regions_of_another_file)
{
	struct rank second = client.rank;

	expect_memlock_to_be_shared(_metadata, &client.rank, &second);
}

TEST_F(fresh, memlock_takes_idle_regions_of_a_file_in_another_job)
{
	server.rank.params.job_key[0] ^= 1;
	expect_memlock_to_be_shared(_metadata, &client.rank, &server.rank);
}

/* Leaves the rdma cgroup full of the idle regions of a stopped process, and returns its ID. */
static pid_t fill_rdma_group(struct __test_metadata *_metadata, struct rank *rank)
{
	char limit[32];
	int status;
	pid_t pid;

	enter_group(_metadata, "+rdma");
	snprintf(limit, sizeof(limit), "hca_object=%d", RDMA_OBJECTS);
	ASSERT_EQ(0, set_rdma_limit(limit));
	pid = fork();
	if (!pid)
		_exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || rank_start(rank) ||
		      add_idle_regions(rank, RDMA_OBJECTS, PAGE) || raise(SIGSTOP));
	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	ASSERT_TRUE(rdma_charges_are(1, RDMA_OBJECTS));
	return pid;
}

static long long pages_pinned_by(pid_t pid)
{
	return file_number("VmPin:", "/proc/%d/status", pid) * KIB / PAGE;
}

TEST_F(fresh, the_rdma_limit_takes_idle_regions_of_another_rank_for_a_region)
{
	pid_t pid = fill_rdma_group(_metadata, &client.rank);
	struct region region;

	ASSERT_EQ(0, rank_start(&client.rank));
	for (int held = 1; held <= RDMA_OBJECTS; held++) {
		ASSERT_EQ(0, region_alloc(&region, &client.rank, PAGE));
		EXPECT_EQ(RDMA_OBJECTS - held, pages_pinned_by(pid));
	}
	EXPECT_EQ(-ENOMEM, region_alloc(&region, &client.rank, PAGE));
}

TEST_F(fresh, the_rdma_limit_takes_idle_regions_of_another_rank_for_a_peer)
{
	client.rank.params.num_conn = RDMA_OBJECTS - 1;
	fill_rdma_group(_metadata, &client.rank);
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, conn_create(&client.conn, &client.rank, &server.rank.node));
	EXPECT_EQ(0, region_alloc(&client.buf, &client.rank, PAGE));
	EXPECT_TRUE(rdma_charges_are(1, RDMA_OBJECTS));
}

TEST_F(fresh, the_rdma_limit_takes_nothing_from_another_job)
{
	pid_t pid = fill_rdma_group(_metadata, &client.rank);

	client.rank.params.job_key[0] ^= 1;
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(-ENOMEM, region_alloc(&client.buf, &client.rank, PAGE));
	EXPECT_EQ(-EDQUOT, conn_create(&client.conn, &client.rank, &server.rank.node));
	EXPECT_EQ(RDMA_OBJECTS, pages_pinned_by(pid));
}

/* The write fails if less was reclaimed than it asks for, which does not matter here. */
static unsigned int regions_after_reclaim(const struct rank *rank)
{
	file_write("64M", GROUP "/memory.reclaim");
	return rank_cache_stats(rank).count;
}

TEST_F(fresh, reclaim_takes_only_the_idle_regions_of_its_cgroup)
{
	ASSERT_EQ(0, end_start(&server) ?: add_idle_regions(&server.rank, 1, PAGE));
	enter_group(_metadata, "+memory");
	require(_metadata, !access(GROUP "/memory.reclaim", F_OK), "memory.reclaim");
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, add_idle_regions(&client.rank, 8, MIB));

	ASSERT_TRUE(wait_for(regions_after_reclaim(&client.rank) == 1));
	EXPECT_TRUE(wait_for(pinned_bytes() == 2 * END_BUF_LEN + PAGE));
	EXPECT_EQ(2, regions_after_reclaim(&server.rank));
	EXPECT_EQ(0, ends_exchange(&server, &client));
}

FIXTURE(swap) {
	struct site site;
	struct ramdisk disk;
};

FIXTURE_SETUP(swap)
{
	site_enter(_metadata, &self->site);
}

FIXTURE_TEARDOWN_PARENT(swap)
{
	site_leave(_metadata, &self->site);
	EXPECT_EQ(0, ramdisk_destroy(&self->disk));
}

TEST_F(swap, a_cgroup_can_register_more_than_it_holds)
{
	const size_t total = 160 * MIB;
	void *pages = buf_alloc(total);
	struct region region;
	int ret;

	require_root(_metadata);
	ret = ramdisk_create(&self->disk, 2 * total);
	require(_metadata, ret != -EOPNOTSUPP, "the module zram");
	ASSERT_EQ(0, ret ?: ramdisk_swap_on(&self->disk));
	enter_group(_metadata, "+memory");
	ASSERT_EQ(0, set_memory_limit(96 * MIB));
	client.rank.params.mr_cache_size = 2 * total / MIB;
	ASSERT_EQ(0, ends_connect(&server, &client));

	for (size_t start = 0; start < total; start += MIB) {
		for (size_t at = start; at < start + MIB; at += PAGE)
			*(size_t *)(pages + at) = ~at;
		ASSERT_EQ(0, region_reg(&region, &client.rank, pages + start, MIB, ACCESS_RECV));
		ASSERT_EQ(0, region_dereg(&region));
	}
	EXPECT_LT(0, file_number("", GROUP "/memory.swap.current"));

	/* Reading every page back would swap the whole buffer once more. */
	for (size_t at = 0; at < total; at += MIB + PAGE) {
		ASSERT_EQ(0, region_reg(&region, &client.rank, pages + at, PAGE, ACCESS_RECV));
		ASSERT_EQ(0, deliver(&client.conn, &region, &server.buf) ?: region_dereg(&region));
		ASSERT_EQ(~at, *(size_t *)server.buf.addr);
	}
}

TEST_HARNESS_MAIN
