// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Negotiation, dispatch, and the commands of every ABI revision. */
#include "lib/gpu.h"
#include "rv_harness.h"

#define CAPABILITIES	(RV_CAP_EVICT | RV_CAP_POST_BATCH | RV_CAP_POLL | RV_CAP_CONN_EVENTS | \
			 RV_CAP_CONN_RELEASE)

static const unsigned long commands_after_attach[] = {
	RV_IOCTL_REG_MEM, RV_IOCTL_REG_MEM_R4, RV_IOCTL_REG_MEM_R1, RV_IOCTL_DEREG_MEM,
	RV_IOCTL_EVICT, RV_IOCTL_CONN_CREATE, RV_IOCTL_CONN_CONNECT, RV_IOCTL_CONN_CONNECTED,
	RV_IOCTL_POST_RDMA_WR_IMMED, RV_IOCTL_CONN_GET_STATS, RV_IOCTL_CONN_GET_CONN_COUNT,
	RV_IOCTL_POST_BATCH, RV_IOCTL_SUBSCRIBE, RV_IOCTL_CONN_RELEASE, RV_IOCTL_HIT_TABLE,
	RV_IOCTL_HIT_RELEASE,
};

static const unsigned long other_commands[] = {
	RV_IOCTL_CAPABILITY, RV_IOCTL_QUERY_R2, RV_IOCTL_ATTACH, RV_IOCTL_ATTACH_R5,
	RV_IOCTL_GET_CACHE_STATS, RV_IOCTL_GET_EVENT_STATS,
};

static void expect_of_each(struct __test_metadata *_metadata, int expected,
			   const unsigned long *commands, size_t count, void *arg)
{
	for (size_t i = 0; i < count; i++) {
		EXPECT_EQ(expected, rank_ioctl(&client.rank, commands[i], arg))
			TH_LOG("command %#lx", commands[i]);
	}
}

static int announce(struct rank *rank, __u16 major, __u16 minor)
{
	struct rv_capability_params caps = { .major_rev = major, .minor_rev = minor };

	return rank_ioctl(rank, RV_IOCTL_CAPABILITY, &caps);
}

TEST_F(fresh, both_queries_give_version_and_capabilities)
{
	const unsigned long queries[] = { RV_IOCTL_CAPABILITY, RV_IOCTL_QUERY_R2 };
	const __u64 user_mr = user_mr_expected() ? RV_CAP_USER_MR : 0;
	const __u64 dmabuf = gpu_expected(&nodes[0]) ? RV_CAP_DMABUF : 0;
	struct rv_capability_params caps;

	ASSERT_EQ(0, rank_open(&client.rank));
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		memset(&caps, 0xff, sizeof(caps));
		ASSERT_EQ(0, rank_ioctl(&client.rank, queries[i], &caps));
		EXPECT_EQ(1, caps.major_rev);
		EXPECT_EQ(6, caps.minor_rev);
		EXPECT_EQ(CAPABILITIES | user_mr | dmabuf, caps.capability);
		EXPECT_EQ(0, caps.pad);
		EXPECT_TRUE(buf_is_zero(caps.resv2, sizeof(caps.resv2)));
	}
}

TEST_F(fresh, attach_needs_an_accepted_version)
{
	client.rank.fd = open(RV_FILE_NAME, O_RDWR);
	EXPECT_EQ(-EINVAL, rank_attach(&client.rank));
	EXPECT_EQ(-EINVAL, announce(&client.rank, 0, 9));
	EXPECT_EQ(-EINVAL, announce(&client.rank, 1, 2));
	EXPECT_EQ(-EINVAL, rank_attach(&client.rank));
	EXPECT_EQ(0, announce(&client.rank, 2, 0));
	EXPECT_EQ(0, rank_attach(&client.rank));
}

TEST_F(fresh, unknown_commands_are_refused)
{
	const unsigned long unknown[] = {
		_IO(RV_MAGIC, 0xF2), _IO(RV_MAGIC, 0xDF), _IO(RV_MAGIC, 0),
		_IOWR(RV_MAGIC, 0xF1, __u64), _IOWR(RV_MAGIC, 0xFB, char[4096]),
		_IOR(RV_MAGIC, 0xFA, struct rv_conn_connected_params_in),
		_IOWR(RV_MAGIC + 1, 0xFC, struct rv_capability_params),
	};
	void *arg = buf_alloc(PAGE);

	ASSERT_EQ(0, rank_start(&client.rank));
	expect_of_each(_metadata, -ENOTTY, unknown, ARRAY_SIZE(unknown), arg);
	EXPECT_EQ(-1, read(client.rank.fd, arg, 1));
	EXPECT_EQ(-1, write(client.rank.fd, arg, 1));
}

TEST_F(fresh, bad_argument_pointers_fault)
{
	char *hole = (char *)buf_alloc(2 * PAGE) + PAGE;
	void *pointers[] = {
		NULL,
		hole - 1,
		(void *)-1UL,
#ifdef __LP64__
		/* On x86-64: in the kernel's text, and not canonical. */
		(void *)0xffffffff81000000,
		(void *)0x0100000000000000,
#endif
	};

	ASSERT_EQ(0, mprotect(hole, PAGE, PROT_NONE));
	ASSERT_EQ(0, rank_start(&client.rank));
	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		expect_of_each(_metadata, -EFAULT, other_commands, ARRAY_SIZE(other_commands),
			       pointers[i]);
		expect_of_each(_metadata, -EFAULT, commands_after_attach,
			       ARRAY_SIZE(commands_after_attach), pointers[i]);
	}
}

TEST_F(fresh, an_unattached_file_has_only_empty_statistics)
{
	struct rv_cache_stats_params_out cache;
	struct rv_event_stats_params_out events;
	struct region region;

	ASSERT_EQ(0, rank_open(&client.rank));
	expect_of_each(_metadata, -EINVAL, commands_after_attach,
		       ARRAY_SIZE(commands_after_attach), buf_alloc(PAGE));
	EXPECT_EQ(-EINVAL, region_alloc(&region, &client.rank, PAGE));
	EXPECT_EQ(-EINVAL, conn_create(&client.conn, &client.rank, &nodes[0]));
	EXPECT_EQ(-EINVAL, rank_map(&client.rank));

	cache = rank_cache_stats(&client.rank);
	events = rank_event_stats(&client.rank);
	EXPECT_TRUE(buf_is_zero(&cache, sizeof(cache)));
	EXPECT_TRUE(buf_is_zero(&events, sizeof(events)));
}

TEST_F(fresh, gpu_memory_is_refused)
{
	const unsigned long commands[] = {
		RV_IOCTL_GPU_PIN_MMAP, RV_IOCTL_GPU_PIN_MMAP_R0, RV_IOCTL_GPU_GET_CACHE_STATS,
	};
	const __u8 modes[] = {
		RV_RDMA_MODE_KERNEL | RV_RDMA_MODE_UPSIZE_GPU,
		/* The rest are refused only by a device that does no DMA. */
		RV_RDMA_MODE_GPU_ONLY, RV_RDMA_MODE_KERNEL | RV_RDMA_MODE_GPU,
	};
	struct rv_capability_params caps = { RV_ABI_VER_MAJOR, RV_ABI_VER_MINOR };
	bool does_dma = gpu_expected(&nodes[0]);
	struct rv_attach_params attach = { .in = server.rank.params };
	struct rv_evict_params evict = { .in.amount.count = 1 };
	struct rank *rank = &client.rank;
	struct region region;

	ASSERT_EQ(0, rank_open(&server.rank));
	ASSERT_EQ(0, rank_ioctl(&server.rank, RV_IOCTL_CAPABILITY, &caps));
	EXPECT_EQ(0, caps.capability & (does_dma ? RV_CAP_NVIDIA_GPU : RV_CAP_GPU_MASK));
	for (size_t i = 0; i < (does_dma ? 1 : ARRAY_SIZE(modes)); i++)
		EXPECT_EQ(-EINVAL,
			  spoiled(&server.rank, RV_IOCTL_ATTACH, attach, in.rdma_mode, modes[i]));

	/* Host memory lies at the address, first outside the cache and then in it. */
	ASSERT_EQ(0, end_start(&client));
	EXPECT_EQ(-EINVAL, region_reg(&region, rank, buf_alloc(PAGE), PAGE,
				      ACCESS_RECV | IBV_ACCESS_IS_GPU_ADDR));
	EXPECT_EQ(-EINVAL, region_reg(&region, rank, client.buf.addr, PAGE,
				      client.buf.access | IBV_ACCESS_IS_GPU_ADDR));
	EXPECT_EQ(1, rank_cache_stats(rank).count);

	EXPECT_EQ(-EINVAL, spoiled(rank, RV_IOCTL_EVICT, evict, in.type, RV_EVICT_TYPE_GPU_AMOUNT));
	expect_of_each(_metadata, -ENOTTY, commands, ARRAY_SIZE(commands), buf_alloc(PAGE));
}

/* Runs @cmd on an argument that ends where memory does, so that an overrun faults. */
static int ioctl_at_page_end(struct rank *rank, unsigned long cmd, void *arg)
{
	void *copy = buf_alloc(PAGE) + PAGE - _IOC_SIZE(cmd);
	int ret = rank_ioctl(rank, cmd, memcpy(copy, arg, _IOC_SIZE(cmd)));

	memcpy(arg, copy, _IOC_SIZE(cmd));
	return ret;
}

static void start_with_revision(struct __test_metadata *_metadata, struct end *end, int minor)
{
	struct rv_capability_params caps = { .major_rev = 1, .minor_rev = minor };
	struct rv_attach_params attach = { .in = end->rank.params };
	void *buf = buf_alloc(END_BUF_LEN);
	struct rv_mem_params mem = region_reg_params(buf, END_BUF_LEN, ACCESS_RECV);
	struct rank *rank = &end->rank;

	rank->fd = open(RV_FILE_NAME, O_RDWR);
	ASSERT_EQ(0, ioctl_at_page_end(rank, minor < 3 ? RV_IOCTL_QUERY : RV_IOCTL_CAPABILITY,
				       &caps));
	ASSERT_EQ(0, ioctl_at_page_end(rank, minor < 6 ? RV_IOCTL_ATTACH_R5 : RV_IOCTL_ATTACH,
				       &attach));
	rank->info = attach.out;
	EXPECT_LE(2 * MIB, rank->info.max_fmr_size);
	ASSERT_EQ(0, rank_map(rank));
	ASSERT_EQ(0, ioctl_at_page_end(rank, minor < 2 ? RV_IOCTL_REG_MEM_R1 :
					     minor < 5 ? RV_IOCTL_REG_MEM_R4 : RV_IOCTL_REG_MEM,
				       &mem));
	end->buf = (struct region){
		rank, buf, END_BUF_LEN, ACCESS_RECV, mem.out.mr_handle, mem.out.iova, mem.out.rkey
	};
}

TEST_F(fresh, every_revision_moves_data)
{
	ASSERT_EQ(0, ends_connect(&server, &client));
	for (int minor = 0; minor <= RV_ABI_VER_MINOR; minor++) {
		struct end old;

		rank_init(&old.rank, &nodes[1]);
		start_with_revision(_metadata, &old, minor);
		ASSERT_EQ(0, conn_create(&old.conn, &old.rank, &nodes[0]));
		ASSERT_EQ(0, conn_connect(&old.conn));
		EXPECT_EQ(0, ends_exchange(&old, &server))
			TH_LOG("ABI 1.%d", minor);
		EXPECT_EQ(0, region_dereg(&old.buf));
	}
}

TEST_F(linked, padding_of_the_old_commands_is_ignored)
{
	struct rv_mem_params mem = region_reg_params(client.buf.addr, PAGE, ACCESS_RECV);
	struct rv_attach_params attach = { .in = client.rank.params };
	struct rank second;

	rank_init(&second, &nodes[1]);
	ASSERT_EQ(0, rank_open(&second));
	attach.in.pad0 = 0xff;
	attach.in.pad1 = 0xff;
	attach.in.pad = ~0;
	attach.in.context = ~0ULL;
	EXPECT_EQ(0, spoiled(&second, RV_IOCTL_ATTACH, attach, in.pad3, ~0));

	mem.in.pad = ~0;
	mem.in.pad2 = ~0ULL;
	mem.in.cmd_fd_int = ~0;
	EXPECT_EQ(0, spoiled(&client.rank, RV_IOCTL_REG_MEM, mem, in.pad3, ~0ULL));
	EXPECT_EQ(0, spoiled(&client.rank, RV_IOCTL_DEREG_MEM, region_dereg_params(&client.buf),
			     pad, ~0));
	EXPECT_EQ(0, spoiled(&client.rank, RV_IOCTL_POST_RDMA_WR_IMMED,
			     numbered_write(&client, &server, 1), in.pad, ~0));
	EXPECT_EQ(WC_SUCCESS, take_completion(&client.rank, 1));
}

TEST_HARNESS_MAIN
