// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Registration where providers differ.  Each case makes a device of the test
 * adapter, which stands in for rxe and imitates the provider that it is told to.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "rv_harness.h"

#define PERSONALITY	"/sys/module/rdma_rxe/parameters/personality"
#define CONTROLS	"/sys/kernel/debug/test-adapter/"

#define BLOCK		(2 * MIB)
#define FEW_KEYS	64
#define RANKS		12
/* Well below the 30 s that rv gives a work request. */
#define LIMIT_MS	20000

static struct adapter *imitate(struct __test_metadata *_metadata, const char *provider)
{
	struct adapter *adapter;
	char usual[32];

	require_root(_metadata);
	ASSERT_LT(0, file_read(usual, sizeof(usual), PERSONALITY));
	ASSERT_EQ(0, file_write(provider, PERSONALITY));
	adapter = use_own_adapter(_metadata);
	ASSERT_EQ(0, file_write(usual, PERSONALITY));
	return adapter;
}

FIXTURE(imitated) {
	struct site site;
};

FIXTURE_SETUP(imitated)
{
	require(_metadata, on_test_adapter(), "the test adapter");
	site_enter(_metadata, &self->site);
	override_param(_metadata, "force_fr", 0);
}

FIXTURE_TEARDOWN_PARENT(imitated)
{
	site_leave(_metadata, &self->site);
}

/* An IOMMU gives such pages one aligned range, which could be mapped in large blocks. */
static void *alloc_blocks(size_t length)
{
	return (void *)(((uintptr_t)buf_alloc(length + BLOCK) + BLOCK - 1) & ~(BLOCK - 1));
}

static void expect_blocks_to_move_data(struct __test_metadata *_metadata, size_t length)
{
	struct region src, dst;

	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, region_reg(&src, &client.rank, alloc_blocks(length), length, ACCESS_SEND));
	ASSERT_EQ(0, region_reg(&dst, &server.rank, alloc_blocks(length), length, ACCESS_RECV));
	src = region_part(&src, length - END_BUF_LEN, END_BUF_LEN);
	dst = region_part(&dst, length - END_BUF_LEN, END_BUF_LEN);
	EXPECT_EQ(0, transfer(&client.conn, &src, &dst));
}

static int add_idle_regions(struct rank *rank, int count, size_t length)
{
	struct region region;
	int ret = 0;

	while (!ret && count--)
		ret = region_alloc(&region, rank, length) ?: region_dereg(&region);
	return ret;
}

static int evict_all(struct rank *rank)
{
	struct rv_evict_params evict = {
		.in = { .type = RV_EVICT_TYPE_AMOUNT, .amount.bytes = UINT64_MAX },
	};

	return rank_ioctl(rank, RV_IOCTL_EVICT, &evict) ?: (int)evict.out.count;
}

TEST_F(imitated, irdma_refuses_more_than_512_pages)
{
	struct region region;

	imitate(_metadata, "irdma");
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(512 * PAGE, client.rank.info.max_fmr_size);
	EXPECT_EQ(-EINVAL, region_alloc(&region, &client.rank, 513 * PAGE));
	EXPECT_EQ(0, region_alloc(&region, &client.rank, 512 * PAGE));
}

TEST_F(imitated, max_fr_pages_moves_the_limit_of_new_jobs)
{
	struct region region;
	struct rank second;

	imitate(_metadata, "irdma");
	override_param(_metadata, "max_fr_pages", 1024);
	ASSERT_EQ(0, rank_start(&server.rank));
	EXPECT_EQ(1024 * PAGE, server.rank.info.max_fmr_size);

	ASSERT_EQ(0, param_set("max_fr_pages", 48));
	second = client.rank;
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, param_set("max_fr_pages", 1));
	ASSERT_EQ(0, rank_start(&second));
	EXPECT_EQ(48 * PAGE, second.info.max_fmr_size);
	EXPECT_EQ(0, region_alloc(&region, &second, 48 * PAGE));
}

TEST_F(imitated, irdma_gets_no_large_blocks)
{
	imitate(_metadata, "irdma");
	expect_blocks_to_move_data(_metadata, BLOCK);
}

TEST_F(imitated, mlx5_takes_large_blocks_in_fast_registration)
{
	imitate(_metadata, "mlx5");
	ASSERT_EQ(0, param_set("force_fr", 1));
	expect_blocks_to_move_data(_metadata, 2 * BLOCK);
}

TEST_F(imitated, an_lkey_of_hfi1_keeps_its_address_in_fast_registration)
{
	imitate(_metadata, "hfi1");
	ASSERT_EQ(0, param_set("force_fr", 1));
	expect_blocks_to_move_data(_metadata, BLOCK);
}

TEST_F(imitated, bnxt_re_takes_regions_beyond_its_page_list)
{
	imitate(_metadata, "bnxt_re");
	expect_blocks_to_move_data(_metadata, 2 * BLOCK);
}

TEST_F(imitated, an_unknown_provider_is_not_trusted_to_invalidate)
{
	struct adapter *adapter = imitate(_metadata, "plain");
	int mrs;

	ASSERT_EQ(0, rank_start(&client.rank));
	mrs = rdma_count(adapter->name, "mr");
	ASSERT_EQ(0, add_idle_regions(&client.rank, 1, PAGE));
	ASSERT_EQ(mrs + 1, rdma_count(adapter->name, "mr"));
	ASSERT_EQ(1, evict_all(&client.rank));
	EXPECT_EQ(mrs, rdma_count(adapter->name, "mr"));
}

TEST_F(imitated, mlx5_gets_relaxed_ordering_unless_that_is_turned_off)
{
	long long before = param_get(ADAPTER_PARAM("relaxed_mrs"));

	imitate(_metadata, "mlx5");
	ASSERT_EQ(0, ends_connect(&server, &client) ?: ends_exchange(&server, &client));
	ASSERT_EQ(before + 2, param_get(ADAPTER_PARAM("relaxed_mrs")));

	override_param(_metadata, "relaxed_ordering", 0);
	ASSERT_EQ(0, add_idle_regions(&client.rank, 1, PAGE));
	EXPECT_EQ(before + 2, param_get(ADAPTER_PARAM("relaxed_mrs")));
}

TEST_F(imitated, a_reset_of_irdma_leaves_nothing_pinned)
{
	struct adapter *adapter = imitate(_metadata, "irdma");

	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, add_idle_regions(&client.rank, 40, PAGE));
	ASSERT_EQ(0, file_write(adapter->name, CONTROLS "reset"));
	EXPECT_EQ(0, pinned_bytes());
}

TEST_F(imitated, pages_stay_pinned_until_their_own_adapter_is_back)
{
	struct adapter *adapter = imitate(_metadata, "irdma");

	ASSERT_EQ(0, end_start(&client));
	ASSERT_EQ(0, file_write(adapter->name, CONTROLS "fail"));
	ASSERT_EQ(0, rdma_del(adapter->name));
	EXPECT_EQ(END_BUF_LEN, pinned_bytes());
	/* This one has the same DMA device. */
	imitate(_metadata, "irdma");
	EXPECT_EQ(END_BUF_LEN, pinned_bytes());
	ASSERT_EQ(0, rxe_add(adapter->name, adapter->name));
	EXPECT_EQ(0, pinned_bytes());
}

static void *register_page(void *rank)
{
	struct region region;

	return (void *)(long)region_alloc(&region, rank, PAGE);
}

TEST_F(imitated, a_reset_does_not_wait_for_a_registration_that_never_completes)
{
	struct adapter *adapter = imitate(_metadata, "irdma");
	pthread_t thread;
	void *result;
	__u64 start;

	/* This leaves an MR in the pool, as a failed device makes none. */
	ASSERT_EQ(0, rank_start(&client.rank) ?: add_idle_regions(&client.rank, 1, PAGE));
	ASSERT_EQ(1, evict_all(&client.rank));
	ASSERT_EQ(0, file_write(adapter->name, CONTROLS "fail"));
	ASSERT_EQ(0, pthread_create(&thread, NULL, register_page, &client.rank));
	ASSERT_TRUE(wait_for(pinned_bytes()));

	start = now_ms();
	ASSERT_EQ(0, file_write(adapter->name, CONTROLS "reset"));
	EXPECT_GT(LIMIT_MS, now_ms() - start);
	ASSERT_EQ(0, pthread_join(thread, &result));
	EXPECT_EQ(-EFAULT, (long)result);
	EXPECT_EQ(0, pinned_bytes());
}

/* PSM3 would wait for room after ENOMEM. */
TEST_F(imitated, a_failed_device_is_not_taken_for_a_full_one)
{
	struct adapter *adapter = imitate(_metadata, "irdma");

	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, file_write(adapter->name, CONTROLS "fail"));
	EXPECT_EQ(-EFAULT, (long)register_page(&client.rank));
	EXPECT_EQ(0, pinned_bytes());
}

TEST_F(imitated, a_refused_deregistration_is_repeated)
{
	imitate(_metadata, "bnxt_re");
	ASSERT_EQ(0, rank_start(&client.rank) ?: add_idle_regions(&client.rank, 1, PAGE));
	override_param(_metadata, ADAPTER_PARAM("refused_deregs"), 2);
	ASSERT_EQ(1, evict_all(&client.rank));
	EXPECT_EQ(0, param_get(ADAPTER_PARAM("refused_deregs")));
	EXPECT_EQ(0, pinned_bytes());
}

TEST_F(imitated, deregistrations_on_hfi1_share_grace_periods)
{
	imitate(_metadata, "hfi1");
	ASSERT_EQ(0, rank_start(&client.rank) ?: add_idle_regions(&client.rank, 64, PAGE));
	override_param(_metadata, ADAPTER_PARAM("overlapping_deregs"), 0);
	ASSERT_EQ(64, evict_all(&client.rank));
	EXPECT_EQ(0, pinned_bytes());
	EXPECT_LT(0, param_get(ADAPTER_PARAM("overlapping_deregs")));
}

/* Returns how many regions the rank got before the device was full. */
static int hold_all_keys(struct __test_metadata *_metadata, struct rank *rank, size_t length,
			 struct region regions[FEW_KEYS + 1])
{
	int count = 0, ret;

	while (!(ret = region_alloc(&regions[count], rank, length)))
		ASSERT_GE(FEW_KEYS, ++count);
	EXPECT_EQ(-ENOMEM, ret);
	return count;
}

/* The two ends have different addresses, and so are in different jobs. */
static void expect_jobs_to_share_keys(struct __test_metadata *_metadata, const char *provider)
{
	struct region regions[FEW_KEYS + 1];
	int count;
	pid_t pid;

	override_param(_metadata, ADAPTER_PARAM("keys"), FEW_KEYS);
	imitate(_metadata, provider);
	ASSERT_EQ(0, rank_start(&client.rank) ?: rank_start(&server.rank));
	count = hold_all_keys(_metadata, &server.rank, PAGE, regions);
	ASSERT_LT(FEW_KEYS / 2, count);
	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, region_dereg(&regions[i]));

	/* In another process, as the files of one process give way to each other anyway. */
	pid = fork();
	if (!pid) {
		struct rank rank;
		int ret;

		rank_init(&rank, &client.rank.node);
		ret = rank_start(&rank);
		for (int i = 0; !ret && i < FEW_KEYS / 4; i++)
			ret = region_alloc(&regions[i], &rank, PAGE);
		_exit(-ret);
	}
	ASSERT_EQ(pid, waitpid(pid, &count, 0));
	EXPECT_EQ(0, WEXITSTATUS(count));
	EXPECT_TRUE(WIFEXITED(count));
}

TEST_F(imitated, idle_regions_of_another_job_give_up_their_keys_on_hfi1)
{
	expect_jobs_to_share_keys(_metadata, "hfi1");
}

TEST_F(imitated, idle_regions_of_another_job_give_up_their_keys_on_bnxt_re)
{
	expect_jobs_to_share_keys(_metadata, "bnxt_re");
}

TEST_F(imitated, idle_regions_of_another_job_give_up_their_keys_on_irdma)
{
	expect_jobs_to_share_keys(_metadata, "irdma");
}

TEST_F(imitated, pooled_mrs_of_another_size_give_up_their_keys)
{
	struct region regions[FEW_KEYS + 1];
	int count;

	override_param(_metadata, ADAPTER_PARAM("keys"), FEW_KEYS);
	imitate(_metadata, "irdma");
	ASSERT_EQ(0, rank_start(&client.rank));
	count = hold_all_keys(_metadata, &client.rank, PAGE, regions);
	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, region_dereg(&regions[i]));
	ASSERT_EQ(count, evict_all(&client.rank));
	EXPECT_EQ(count, hold_all_keys(_metadata, &client.rank, 2 * PAGE, regions));
}

/* Starts a process that joins the client's job and registers a page. */
static pid_t start_miss(void)
{
	pid_t pid = fork();
	struct rank rank;

	if (pid)
		return pid;
	rank_init(&rank, &client.rank.node);
	_exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || rank_start(&rank) || register_page(&rank));
}

static bool succeeds(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid && !status;
}

TEST_F(imitated, the_misses_of_ranks_do_not_wait_for_each_other)
{
	struct adapter *adapter = imitate(_metadata, "irdma");
	int qps = rdma_count(adapter->name, "qp");
	pid_t pids[RANKS];

	ASSERT_EQ(0, rank_start(&client.rank));
	override_param(_metadata, ADAPTER_PARAM("hold_registrations"), 1);
	for (int i = 0; i < RANKS; i++)
		pids[i] = start_miss();
	EXPECT_TRUE(wait_for_ms(param_get(ADAPTER_PARAM("held_registrations")) == RANKS,
				LIMIT_MS));
	ASSERT_EQ(0, param_set(ADAPTER_PARAM("hold_registrations"), 0));
	for (int i = 0; i < RANKS; i++)
		EXPECT_TRUE(succeeds(pids[i]));

	/* Otherwise one file could keep the QPs of many ranks. */
	EXPECT_TRUE(wait_for(rdma_count(adapter->name, "qp") <= qps + 1));
}

TEST_F(imitated, ranks_share_a_qp_if_they_get_no_other)
{
	pid_t first, second;

	imitate(_metadata, "irdma");
	ASSERT_EQ(0, rank_start(&client.rank));
	override_param(_metadata, ADAPTER_PARAM("hold_registrations"), 1);
	first = start_miss();
	ASSERT_TRUE(wait_for(param_get(ADAPTER_PARAM("held_registrations")) == 1));
	override_param(_metadata, ADAPTER_PARAM("unmapped_levels"), UINT32_MAX);
	second = start_miss();
	EXPECT_TRUE(wait_for(file_number("VmPin:", "/proc/%d/status", second) > 0));
	ASSERT_EQ(0, param_set(ADAPTER_PARAM("hold_registrations"), 0));
	EXPECT_TRUE(succeeds(first));
	EXPECT_TRUE(succeeds(second));
}

TEST_F(imitated, a_job_of_one_rank_has_one_registration_qp)
{
	struct adapter *adapter = imitate(_metadata, "irdma");
	int qps = rdma_count(adapter->name, "qp");
	void *pages = buf_alloc(64 * PAGE);
	struct region region;

	/* The misses compete with the revocation of what has been replaced. */
	ASSERT_EQ(0, rank_start(&client.rank));
	for (int i = 0; i < 4 * 64; i++) {
		ASSERT_EQ(0, region_reg(&region, &client.rank, pages + i % 64 * PAGE, PAGE,
					ACCESS_RECV) ?: region_dereg(&region));
		if (i % 64 == 63)
			ASSERT_EQ(0, buf_replace(pages, 64 * PAGE));
	}
	EXPECT_EQ(qps + 1, rdma_count(adapter->name, "qp"));
}

TEST_F(imitated, fast_registration_finds_a_service_level_that_is_mapped)
{
	imitate(_metadata, "hfi1");
	ASSERT_EQ(0, param_set("force_fr", 1));
	override_param(_metadata, ADAPTER_PARAM("unmapped_levels"), 0x7);
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(0, (long)register_page(&client.rank));
}

TEST_HARNESS_MAIN
