// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* GPU memory: regions and CPU mappings of dma-bufs, their limits and their ends. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/dice.h"
#include "lib/gpu.h"
#include "lib/injector.h"
#include "rv_harness.h"

#define SIZE		(256 * KIB)
#define FEW_KEYS	32
#define GPU_MODE	(RV_RDMA_MODE_KERNEL | RV_RDMA_MODE_GPU)
#define GPU_BITS	(RV_CAP_GPU_DIRECT | RV_CAP_INTEL_GPU)
#define INSTANCE	"/sys/kernel/tracing/instances/rv_selftest"

#define reg_with(field, value) spoiled(&client.rank, RV_IOCTL_REG_MEM,			\
	gpu_reg_params(&buf, 0, PAGE, ACCESS_GPU_RECV), in.field, value)
#define map_with(field, value) spoiled(&client.rank, RV_IOCTL_GPU_PIN_MMAP,		\
	gpu_map_params(&buf), in.field, value)

static struct gpu_buf buf, other;
static struct view view;
static struct end sender;

static void use_gpu(struct __test_metadata *_metadata, enum gpu_kind kind)
{
	require(_metadata, gpu_expected(&nodes[0]), "a device that does DMA");
	if (kind == GPU_UDMABUF)
		require(_metadata, gpu_have_udmabuf(), "/dev/udmabuf");
	else
		require(_metadata, gpu_have_bar(), "/dev/test-gpu");
	set_both(rdma_mode, GPU_MODE);
	ASSERT_EQ(0, gpu_alloc(&buf, kind, SIZE) ?: gpu_alloc(&other, kind, SIZE));
}

static void link_gpus(struct __test_metadata *_metadata, enum gpu_kind kind)
{
	use_gpu(_metadata, kind);
	ASSERT_EQ(0, ends_connect(&server, &client));
}

/* Whether a write from the server reaches a region of the client. */
static int receive(const struct view *target)
{
	struct region source = region_part(&server.buf, 0, PAGE);
	struct view from = host_view(&source);

	return gpu_transfer(&server.conn, &from, target);
}

static bool key_is_dead(const struct view *target)
{
	memset(target->cpu, 0, PAGE);
	return write_status(&server, &target->region) > WC_SUCCESS &&
	       buf_is_zero(target->cpu, PAGE);
}

static bool is_mapped(void *addr)
{
	return !msync(addr, PAGE, MS_ASYNC);
}

static int evict_amount(__u64 bytes, __u32 count)
{
	struct rv_evict_params evict = {
		.in = { .type = RV_EVICT_TYPE_GPU_AMOUNT, .amount = { bytes, count } },
	};

	return rank_ioctl(&client.rank, RV_IOCTL_EVICT, &evict) ?: (int)evict.out.count;
}

static struct rv_capability_params ask(__u16 minor, __u64 wanted)
{
	struct rv_capability_params caps = { 1, minor, .capability = wanted };

	rank_ioctl(&client.rank, RV_IOCTL_CAPABILITY, &caps);
	return caps;
}

TEST_F(fresh, psm3_is_offered_only_what_it_can_use)
{
	use_gpu(_metadata, GPU_BAR);
	ASSERT_EQ(0, rank_open(&client.rank));
	EXPECT_EQ(GPU_BITS, ask(6, RV_CAP_GPU_MASK).capability & RV_CAP_GPU_MASK);
	EXPECT_EQ(1, ask(5, 0).gpu_major_rev);
	EXPECT_EQ(5, ask(5, 0).gpu_minor_rev);
	EXPECT_EQ(0, ask(4, GPU_BITS).capability & RV_CAP_GPU_MASK);
	EXPECT_EQ(0, ask(6, GPU_BITS | RV_CAP_USER_MR).capability & RV_CAP_GPU_MASK);
	EXPECT_NE(0, ask(4, 0).capability & RV_CAP_DMABUF);

	override_param(_metadata, "max_gpu_pinned", 0);
	EXPECT_EQ(0, ask(6, GPU_BITS).capability & RV_CAP_GPU_MASK);
}

TEST_F(fresh, attach_gives_the_limits)
{
	struct rv_attach_params attach;
	struct rank plain;

	use_gpu(_metadata, GPU_BAR);
	plain = client.rank;
	plain.params.rdma_mode = RV_RDMA_MODE_KERNEL;
	ASSERT_EQ(0, rank_start(&plain) ?: rank_open(&client.rank));

	attach.in = client.rank.params;
	attach.in.gpu_cache_size = 1;
	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_ATTACH, attach, in.rdma_mode,
				   RV_RDMA_MODE_USER | RV_RDMA_MODE_GPU));
	ASSERT_EQ(0, rank_ioctl(&client.rank, RV_IOCTL_ATTACH, &attach));
	EXPECT_EQ(1, attach.out_gpu.rv_index);
	EXPECT_EQ(plain.info.mr_cache_size, attach.out_gpu.mr_cache_size);
	EXPECT_EQ(plain.info.q_depth, attach.out_gpu.q_depth);
	EXPECT_EQ(1, attach.out_gpu.gpu_cache_size);
	EXPECT_EQ(MIB / 4, attach.out_gpu.max_fmr_size);
	EXPECT_EQ(MIB, attach.out_dmabuf.max_dmabuf_region);
	EXPECT_EQ(plain.info.max_fmr_size, attach.out_dmabuf.max_host_region);

	ASSERT_EQ(0, gpu_alloc(&buf, GPU_BAR, 2 * MIB));
	EXPECT_EQ(-EINVAL, reg_with(length, MIB + 1));
	EXPECT_EQ(0, reg_with(length, MIB));
	EXPECT_EQ(-EINVAL, gpu_reg(&view, &plain, &buf, 0, PAGE));

	ASSERT_EQ(0, rank_start(&server.rank));
	EXPECT_EQ(param_get("gpu_cache_size"), gpu_stats(&server.rank).limit_cache_size);
	plain.params.rdma_mode = GPU_MODE | RV_RDMA_MODE_UPSIZE_GPU;
	ASSERT_EQ(0, rank_start(&plain));
	EXPECT_EQ(param_get("gpu_rdma_cache_size"), gpu_stats(&plain).limit_cache_size);
}

static struct rv_attach_params_out_dmabuf attach_reply(struct __test_metadata *_metadata)
{
	struct rv_attach_params attach = { .in = client.rank.params };
	struct rank rank = client.rank;

	ASSERT_EQ(0, rank_open(&rank) ?: rank_ioctl(&rank, RV_IOCTL_ATTACH, &attach));
	return attach.out_dmabuf;
}

TEST_F(fresh, a_job_keeps_its_largest_region_and_pieces_stay_small)
{
	struct rv_attach_params_out_dmabuf first;

	use_gpu(_metadata, GPU_BAR);
	client.rank.params.gpu_cache_size = 1024;
	override_param(_metadata, "max_fr_pages", 16384);
	first = attach_reply(_metadata);
	/* These two take no longer page list, whatever the parameter says. */
	if (personality_is("plain") || personality_is("bnxt_re")) {
		ASSERT_EQ(512 * PAGE, first.max_dmabuf_region);
		EXPECT_GE(first.max_dmabuf_region, first.gpu.max_fmr_size);
	} else {
		ASSERT_LT(16 * MIB, first.max_dmabuf_region);
		EXPECT_EQ(16 * MIB, first.gpu.max_fmr_size);
	}
	ASSERT_EQ(0, param_set("max_fr_pages", 16));
	EXPECT_EQ(first.max_dmabuf_region, attach_reply(_metadata).max_dmabuf_region);
}

static void expect_data_in_every_direction(struct __test_metadata *_metadata)
{
	/* Offsets and lengths, of which the last two cross the gaps in the BAR's mapping. */
	const size_t parts[][2] = {
		{ 0, 8 }, { PAGE - 1, 2 }, { 60 * KIB + 5, 9000 }, { 0, SIZE },
	};
	struct view from, to, host[2];
	struct region regions[2];
	size_t bytes = 0;

	ASSERT_EQ(0, region_alloc(&regions[0], &client.rank, SIZE));
	ASSERT_EQ(0, region_alloc(&regions[1], &server.rank, SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t offset = parts[i][0], length = parts[i][1];

		for (int side = 0; side < 2; side++) {
			host[side] = host_view(&regions[side]);
			host[side].region.length = length;
		}
		ASSERT_EQ(0, gpu_reg(&from, &client.rank, &buf, offset, length));
		ASSERT_EQ(0, gpu_reg(&to, &server.rank, &other, SIZE - offset - length, length));
		EXPECT_EQ(ptr_to_u64(buf.base) + offset, from.region.iova);
		EXPECT_EQ(0, gpu_transfer(&client.conn, &from, &to));
		EXPECT_EQ(0, gpu_transfer(&client.conn, &from, &host[1]));
		EXPECT_EQ(0, gpu_transfer(&client.conn, &host[0], &to));
		EXPECT_TRUE(buf_is_zero(other.cpu, SIZE - offset - length));
		EXPECT_EQ(0, region_dereg(&from.region) ?: region_dereg(&to.region));
		bytes += length;
	}
	EXPECT_EQ(2 * ARRAY_SIZE(parts), gpu_stats(&client.rank).gpu_post_write);
	EXPECT_EQ(2 * bytes, gpu_stats(&client.rank).gpu_post_write_bytes);
	EXPECT_EQ(ARRAY_SIZE(parts), gpu_stats(&client.rank).post_write);
	EXPECT_EQ(bytes, gpu_stats(&client.rank).post_write_bytes);
	EXPECT_EQ(2, rank_cache_stats(&client.rank).count);
}

TEST_F(fresh, a_udmabuf_carries_data)
{
	link_gpus(_metadata, GPU_UDMABUF);
	expect_data_in_every_direction(_metadata);
}

TEST_F(fresh, a_bar_carries_data)
{
	link_gpus(_metadata, GPU_BAR);
	expect_data_in_every_direction(_metadata);
}

TEST_F(fresh, a_buffer_that_moves_when_pinned_carries_data)
{
	link_gpus(_metadata, GPU_MOVES);
	expect_data_in_every_direction(_metadata);
	EXPECT_EQ(0, gpu_stats(&client.rank).inval_mr);
	rank_close(&client.rank);
	EXPECT_EQ(0, gpu_pins(&buf));
}

TEST_F(fresh, posts_find_their_source_in_either_cache)
{
	struct rv_batch_result results[3];
	struct rv_post_write_params write;
	struct rv_batch_write writes[3];
	struct region target;

	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, PAGE, PAGE));
	pattern_fill(view.cpu, PAGE, 7);
	target = region_part(&server.buf, PAGE, PAGE);
	write = write_params(&client.conn, &view.region, &target, rank_immed(&server.rank, 1), 1);
	writes[0] = batch_entry(numbered_write(&client, &server, 0));
	writes[1] = batch_entry(write);
	writes[2] = writes[1];
	writes[2].mr_handle++;
	ASSERT_EQ(2, rank_post_batch(&client.rank, writes, results, 3));
	EXPECT_EQ(EINVAL, results[2].error);
	ASSERT_EQ(0, take_completions(&client, 0, 2) ?: take_arrivals(&server, 0, 2));
	EXPECT_TRUE(pattern_matches(target.addr, PAGE, 7));

	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_POST_RDMA_WR_IMMED, write, in.length,
				   PAGE + 1));
	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_POST_RDMA_WR_IMMED, write,
				   in.loc_mr_access, ACCESS_RECV));
	EXPECT_EQ(-EINVAL, spoiled(&client.rank, RV_IOCTL_POST_RDMA_WR_IMMED, write,
				   in.loc_mr_handle, 0));
	EXPECT_EQ(0, conn_post(&client.conn, &write) ?: take_completion(&client.rank, 1));
}

TEST_F(fresh, bad_requests_have_errors_of_their_own)
{
	struct rv_mem_params mem;

	use_gpu(_metadata, GPU_BAR);
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(-EBADF, reg_with(ipc_handle, -1));
	EXPECT_EQ(-EBADF, reg_with(ipc_handle, client.rank.fd));
	EXPECT_EQ(-ERANGE, reg_with(length, SIZE + 1));
	EXPECT_EQ(-ERANGE, reg_with(addr, ptr_to_u64(buf.base) - 1));
	EXPECT_EQ(-ERANGE, reg_with(addr, ptr_to_u64(buf.base) + SIZE - 1));
	EXPECT_EQ(-ERANGE, reg_with(base_addr, 0));
	EXPECT_EQ(-ERANGE, reg_with(base_addr, -(__u64)PAGE));
	EXPECT_EQ(-EINVAL, reg_with(base_addr, ptr_to_u64(buf.base) - 8));
	EXPECT_EQ(-EINVAL, reg_with(length, 0));
	EXPECT_EQ(-EINVAL, reg_with(access, ACCESS_GPU_RECV | IB_UVERBS_ACCESS_ON_DEMAND));
	mem = gpu_reg_params(&buf, 0, PAGE, ACCESS_GPU_RECV);
	EXPECT_EQ(-EINVAL, rank_ioctl(&client.rank, RV_IOCTL_REG_MEM_R4, &mem));
	EXPECT_EQ(-EINVAL, rank_ioctl(&client.rank, RV_IOCTL_REG_MEM_R1, &mem));
	EXPECT_EQ(-EFAULT, rank_ioctl(&client.rank, RV_IOCTL_REG_MEM,
				      buf_read_only(&mem, sizeof(mem))));
	EXPECT_EQ(-EBADF, map_with(ipc_handle, client.rank.fd));
	EXPECT_EQ(-ERANGE, map_with(gpu_buf_size, SIZE + 1));
	EXPECT_EQ(-EINVAL, map_with(gpu_buf_size, 0));
	EXPECT_EQ(-EINVAL, map_with(gpu_buf_addr, ptr_to_u64(buf.base) + 8));
	EXPECT_EQ(-EFAULT, rank_ioctl(&client.rank, RV_IOCTL_GPU_PIN_MMAP, NULL));
	EXPECT_EQ(-ENOTTY, rank_ioctl(&client.rank, _IO(RV_MAGIC, 0xF5), NULL));
	EXPECT_EQ(0, gpu_pins(&buf));

	ASSERT_EQ(0, gpu_alloc(&buf, GPU_NO_DMA, SIZE));
	EXPECT_EQ(-EOPNOTSUPP, reg_with(length, PAGE));
	EXPECT_EQ(0, gpu_pins(&buf));
	ASSERT_EQ(0, gpu_alloc(&buf, GPU_SHORT_LIST, SIZE));
	EXPECT_EQ(-EOPNOTSUPP, reg_with(length, SIZE));
	EXPECT_EQ(-EOPNOTSUPP, gpu_reg(&view, &client.rank, &buf, SIZE - PAGE, PAGE));
	EXPECT_EQ(0, gpu_pins(&buf));
	ASSERT_EQ(0, gpu_alloc(&buf, GPU_NO_MMAP, SIZE));
	EXPECT_EQ(-EOPNOTSUPP, map_with(gpu_buf_size, SIZE));

	EXPECT_EQ(0, gpu_stats(&client.rank).count);
	EXPECT_EQ(1, gpu_stats(&client.rank).failed_pin);
	EXPECT_EQ(3, gpu_stats(&client.rank).failed_reg);
	EXPECT_EQ(1, gpu_stats(&client.rank).failed_mmap);
}

TEST_F(fresh, a_read_only_buffer_is_only_a_source)
{
	struct rv_post_write_params write;
	void *cpu;

	link_gpus(_metadata, GPU_READ_ONLY);
	EXPECT_EQ(-EACCES, reg_with(access, ACCESS_GPU_RECV));
	EXPECT_EQ(-EACCES, map_with(access, ACCESS_GPU_RECV));
	ASSERT_EQ(0, gpu_map(&cpu, &client.rank, &buf));
	EXPECT_EQ(-1, mprotect(cpu, SIZE, PROT_READ | PROT_WRITE));

	ASSERT_EQ(0, region_reg_with(&view.region, &client.rank,
				     gpu_reg_params(&buf, 0, PAGE, ACCESS_GPU_SEND | ACCESS_SEND)));
	memset(server.buf.addr, 1, PAGE);
	write = write_params(&client.conn, &view.region, &server.buf,
			     rank_immed(&server.rank, 1), 1);
	ASSERT_EQ(0, conn_post(&client.conn, &write) ?: take_completion(&client.rank, 1));
	ASSERT_EQ(0, take_arrival(&server.rank, 1));
	EXPECT_TRUE(buf_is_zero(server.buf.addr, PAGE));
	EXPECT_LT(WC_SUCCESS, write_status(&server, &view.region));
	EXPECT_TRUE(buf_is_zero(cpu, SIZE));
}

TEST_F(fresh, a_hit_needs_the_same_buffer_at_the_same_place)
{
	struct gpu_buf alias;
	struct view again;

	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, 0, SIZE));
	alias = buf;
	alias.fd = dup(buf.fd);
	ASSERT_EQ(0, gpu_reg(&again, &client.rank, &alias, PAGE, PAGE));
	EXPECT_EQ(view.region.handle, again.region.handle);

	alias.base += PAGE;
	ASSERT_EQ(0, gpu_reg(&again, &client.rank, &alias, 0, PAGE));
	EXPECT_EQ(0, receive(&again));

	other.base = buf.base;
	other.alloc_id = buf.alloc_id;
	ASSERT_EQ(0, gpu_reg(&again, &client.rank, &other, 0, SIZE));
	EXPECT_EQ(0, receive(&again) ?: receive(&view));
	EXPECT_EQ(1, gpu_stats(&client.rank).hit_reg);
	EXPECT_EQ(3, gpu_stats(&client.rank).miss_reg);
	EXPECT_EQ(2, gpu_stats(&client.rank).remove);
}

TEST_F(fresh, another_alloc_id_ends_the_old_entries)
{
	struct view successor;
	void *old, *new;

	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, 0, SIZE));
	ASSERT_EQ(0, gpu_map(&old, &client.rank, &buf));
	other.base = buf.base;
	ASSERT_EQ(0, gpu_reg(&successor, &client.rank, &other, 0, SIZE));
	EXPECT_FALSE(is_mapped(old));
	EXPECT_EQ(0, receive(&successor));

	/* A region that is held lasts until its release. */
	EXPECT_EQ(0, receive(&view) ?: region_dereg(&view.region));
	EXPECT_TRUE(wait_for(!gpu_pins(&buf)));
	EXPECT_TRUE(key_is_dead(&view));

	/* Even the same dma-buf misses, and a mapping ends a region too. */
	ASSERT_EQ(0, region_dereg(&successor.region));
	other.alloc_id += 1ULL << 32;
	ASSERT_EQ(0, gpu_cache(&client.rank, &other));
	ASSERT_EQ(0, gpu_map(&new, &client.rank, &buf));
	EXPECT_TRUE(wait_for(!gpu_pins(&other)));
	EXPECT_EQ(0, gpu_stats(&client.rank).hit);
	EXPECT_EQ(3, gpu_stats(&client.rank).remove_reg);
	EXPECT_EQ(1, gpu_stats(&client.rank).remove_mmap);
}

TEST_F(fresh, a_new_allocation_ends_all_at_its_addresses)
{
	struct gpu_buf part;

	use_gpu(_metadata, GPU_BAR);
	ASSERT_EQ(0, rank_start(&client.rank));
	for (size_t offset = PAGE; offset < SIZE; offset += PAGE)
		ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, offset, PAGE) ?:
			     region_dereg(&view.region));
	other.base = buf.base;
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &other, 0, PAGE));
	EXPECT_EQ(1, gpu_stats(&client.rank).count);
	EXPECT_TRUE(wait_for(!gpu_pins(&buf)));

	/* One that has come behind the first region of another goes when that needs its place. */
	part = buf;
	part.base += 2 * PAGE;
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &part, 0, PAGE) ?: region_dereg(&view.region));
	ASSERT_EQ(0, gpu_cache(&client.rank, &other));
	EXPECT_TRUE(wait_for(!gpu_pins(&buf)));
	EXPECT_EQ(2, gpu_stats(&client.rank).count);
}

TEST_F(fresh, a_refused_command_unmaps_nothing)
{
	void *cpu;

	use_gpu(_metadata, GPU_BAR);
	client.rank.params.gpu_cache_size = 1;
	ASSERT_EQ(0, rank_start(&client.rank) ?: gpu_cache(&client.rank, &buf));
	ASSERT_EQ(0, gpu_map(&cpu, &client.rank, &buf));
	other = buf;
	ASSERT_EQ(0, gpu_alloc(&buf, GPU_NO_MMAP, 2 * MIB));
	buf.base = other.base;
	EXPECT_EQ(-EINVAL, reg_with(length, 2 * MIB));
	EXPECT_EQ(-EINVAL, map_with(gpu_buf_size, 2 * MIB));
	EXPECT_EQ(-EOPNOTSUPP, map_with(gpu_buf_size, MIB));
	EXPECT_TRUE(is_mapped(cpu));
	EXPECT_EQ(0, gpu_stats(&client.rank).remove);
}

TEST_F(fresh, a_full_cache_evicts_before_it_refuses)
{
	struct rv_gpu_cache_stats_params_out stats;
	struct view held[4];

	client.rank.params.gpu_cache_size = 1;
	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, gpu_alloc(&other, GPU_BAR, MIB));
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, 0, SIZE) ?: region_dereg(&view.region));
	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		EXPECT_LT(0, gpu_pins(&buf));
		ASSERT_EQ(0, gpu_reg(&held[i], &client.rank, &other, i * SIZE, SIZE));
	}
	EXPECT_EQ(0, gpu_pins(&buf));
	EXPECT_EQ(-ENOMEM, gpu_cache(&client.rank, &buf));
	EXPECT_EQ(-ENOENT, evict_amount(1, 0));

	ASSERT_EQ(0, region_dereg(&held[0].region));
	stats = gpu_stats(&client.rank);
	EXPECT_EQ(MIB, stats.cache_size);
	EXPECT_EQ(MIB, stats.max_cache_size);
	EXPECT_EQ(4, stats.max_count);
	EXPECT_EQ(3, stats.inuse);
	EXPECT_EQ(3 * SIZE, stats.inuse_bytes_reg);
	EXPECT_EQ(1, stats.full_reg);
	EXPECT_EQ(1, stats.evict_reg);
	EXPECT_EQ(END_BUF_LEN, rank_cache_stats(&client.rank).cache_size);
	EXPECT_TRUE(key_is_dead(&view));
}

TEST_F(fresh, each_type_of_eviction_keeps_to_its_cache)
{
	struct rv_evict_params exact = { .in.type = RV_EVICT_TYPE_SEARCH_EXACT };
	void *cpu;

	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, gpu_map(&cpu, &client.rank, &buf) ?: region_dereg(&client.buf));
	ASSERT_EQ(0, gpu_cache(&client.rank, &buf) ?: gpu_cache(&client.rank, &other));
	EXPECT_EQ(0, rank_evict(&client.rank, buf.base, SIZE));
	EXPECT_EQ(1, evict_amount(1, 0));
	EXPECT_EQ(0, gpu_pins(&buf));
	EXPECT_EQ(1, evict_amount(0, 9));
	EXPECT_TRUE(is_mapped(cpu));

	ASSERT_EQ(0, gpu_cache(&client.rank, &buf) ?: gpu_map(&cpu, &client.rank, &buf));
	ASSERT_EQ(0, gpu_cache(&client.rank, &other));
	EXPECT_EQ(2, gpu_evict(&client.rank, &buf));
	EXPECT_FALSE(is_mapped(cpu));
	EXPECT_EQ(0, gpu_evict(&client.rank, &buf));
	exact.in.search.addr = ptr_to_u64(other.base);
	exact.in.search.length = SIZE;
	exact.in.search.access = ACCESS_GPU_RECV;
	EXPECT_EQ(0, rank_ioctl(&client.rank, RV_IOCTL_EVICT, &exact));
	EXPECT_EQ(0, gpu_pins(&other));
	EXPECT_EQ(1, rank_cache_stats(&client.rank).count);
}

TEST_F(fresh, a_user_is_charged_for_whole_buffers)
{
	struct gpu_buf large;
	struct rank sibling;
	struct view second;

	use_gpu(_metadata, GPU_BAR);
	override_param(_metadata, "max_gpu_pinned", 1);
	sibling = client.rank;
	ASSERT_EQ(0, gpu_alloc(&large, GPU_BAR, MIB + PAGE) ?: gpu_alloc(&other, GPU_BAR, MIB));
	ASSERT_EQ(0, rank_start(&client.rank) ?: rank_start(&sibling) ?: rank_start(&server.rank));
	ASSERT_EQ(0, gpu_cache(&client.rank, &buf));
	EXPECT_EQ(-ENOMEM, gpu_reg(&view, &client.rank, &large, 0, PAGE));
	EXPECT_LT(0, gpu_pins(&buf));

	/* Idle regions give way, and two regions of one buffer count once. */
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &other, 0, PAGE));
	ASSERT_EQ(0, gpu_reg(&second, &client.rank, &other, PAGE, PAGE));
	EXPECT_EQ(0, gpu_pins(&buf));
	EXPECT_EQ(-ENOMEM, gpu_cache(&server.rank, &buf));
	EXPECT_EQ(-ENOMEM, gpu_cache(&sibling, &buf));
	ASSERT_EQ(0, region_dereg(&view.region) ?: region_dereg(&second.region));
	EXPECT_EQ(0, gpu_cache(&sibling, &buf));
	EXPECT_EQ(0, gpu_pins(&other));

	if (in_child(_metadata)) {
		become_user(_metadata, ORDINARY_UID);
		_exit(rank_start(&client.rank) || gpu_cache(&client.rank, &other));
	}
}

/* The two ends have different addresses, and so are in different jobs. */
TEST_F(fresh, the_users_limit_takes_dmabufs_of_any_job_and_nothing_else)
{
	struct region host;

	use_gpu(_metadata, GPU_BAR);
	override_param(_metadata, "max_gpu_pinned", 1);
	ASSERT_EQ(0, gpu_alloc(&other, GPU_BAR, MIB) ?: rank_start(&server.rank));
	ASSERT_EQ(0, gpu_cache(&server.rank, &other));
	if (in_child(_metadata))
		_exit(rank_start(&client.rank) || gpu_cache(&client.rank, &buf));
	EXPECT_EQ(0, gpu_pins(&other));

	ASSERT_EQ(0, rank_start(&client.rank) ?: region_alloc(&host, &client.rank, PAGE));
	ASSERT_EQ(0, region_dereg(&host) ?: gpu_reg(&view, &client.rank, &other, 0, PAGE));
	EXPECT_EQ(-ENOMEM, gpu_cache(&client.rank, &buf));
	EXPECT_EQ(1, rank_cache_stats(&client.rank).count);
}

TEST_F(fresh, the_memlock_limit_takes_no_dmabuf)
{
	const struct rlimit limit = { MIB, MIB };
	struct region first, second;

	use_gpu(_metadata, GPU_BAR);
	require_root(_metadata);
	if (in_child(_metadata)) {
		become_user(_metadata, ORDINARY_UID);
		_exit(setrlimit(RLIMIT_MEMLOCK, &limit) || rank_start(&client.rank) ||
		      gpu_cache(&client.rank, &buf) ||
		      region_alloc(&first, &client.rank, 3 * SIZE) ||
		      region_alloc(&second, &client.rank, 3 * SIZE) != -ENOMEM || !gpu_pins(&buf));
	}
}

/* Fills an adapter that has few keys with regions of @buf, and returns how many it took. */
static int hold_all_keys(struct __test_metadata *_metadata, struct view held[FEW_KEYS + 1])
{
	int count = 0, ret;

	use_gpu(_metadata, GPU_BAR);
	override_param(_metadata, ADAPTER_PARAM("keys"), FEW_KEYS);
	use_own_adapter(_metadata);
	set_both(rdma_mode, GPU_MODE);
	ASSERT_EQ(0, rank_start(&client.rank) ?: rank_start(&server.rank));
	while (!(ret = gpu_reg(&held[count], &client.rank, &buf, count * PAGE, PAGE)))
		ASSERT_GE(FEW_KEYS, ++count);
	ASSERT_EQ(-ENOMEM, ret);
	ASSERT_LT(FEW_KEYS / 2, count);
	return count;
}

TEST_F(fresh, the_job_that_has_the_keys_gives_them_up)
{
	struct view held[FEW_KEYS + 1];
	int count = hold_all_keys(_metadata, held);

	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, region_dereg(&held[i].region));
	for (int i = 0; i < FEW_KEYS / 2; i++)
		ASSERT_EQ(0, gpu_reg(&view, &server.rank, &other, i * PAGE, PAGE) ?:
			     region_dereg(&view.region));
	EXPECT_EQ(0, gpu_stats(&server.rank).evict);
}

TEST_F(fresh, a_revoked_key_is_not_given_out_while_it_is_held)
{
	struct view held[FEW_KEYS + 1];

	hold_all_keys(_metadata, held);
	EXPECT_EQ(0, gpu_revoke(&buf));
	/* rv does not trust the invalidations of other providers, and destroys their MRs. */
	if (personality_is("irdma") || personality_is("mlx5") || personality_is("bnxt_re"))
		EXPECT_EQ(-ENOMEM, gpu_cache(&client.rank, &other));
	ASSERT_EQ(0, region_dereg(&held[0].region));
	EXPECT_TRUE(wait_for(!gpu_cache(&client.rank, &other)));
}

TEST_F(fresh, the_exporter_can_revoke)
{
	struct view idle, spared, host, again;

	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, 0, PAGE));
	ASSERT_EQ(0, gpu_reg(&idle, &client.rank, &buf, PAGE, PAGE) ?: region_dereg(&idle.region));
	ASSERT_EQ(0, gpu_reg(&spared, &client.rank, &other, 0, PAGE));
	EXPECT_EQ(0, gpu_revoke(&buf));
	EXPECT_EQ(2, gpu_stats(&client.rank).inval_mr);
	EXPECT_EQ(2, gpu_stats(&client.rank).count);

	host = host_view(&server.buf);
	EXPECT_EQ(-EFAULT, gpu_transfer(&client.conn, &view, &host));
	EXPECT_EQ(0, receive(&spared));
	ASSERT_EQ(0, gpu_reg(&again, &client.rank, &buf, 0, PAGE));
	EXPECT_EQ(0, region_dereg(&view.region));
	EXPECT_EQ(0, receive(&again));
	EXPECT_EQ(0, gpu_stats(&client.rank).hit);
	EXPECT_TRUE(key_is_dead(&idle));
}

TEST_F(fresh, a_revoked_key_is_dead_while_it_is_held)
{
	link_gpus(_metadata, GPU_MOVES);
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, 0, PAGE) ?: receive(&view));
	EXPECT_EQ(0, gpu_revoke(&buf));
	EXPECT_TRUE(key_is_dead(&view));
}

static bool stop_revoking;

static void *keep_revoking(void *seed)
{
	while (!__atomic_load_n(&stop_revoking, __ATOMIC_RELAXED)) {
		gpu_revoke(&buf);
		usleep(roll(seed, 2000 * slowdown()));
	}
	return NULL;
}

/* The test adapter warns if a key outlasts the mapping of its memory, even for a moment. */
TEST_F(fresh, revocation_races_with_registration)
{
	unsigned int seed = fresh_seed();
	pthread_t revoker;

	use_gpu(_metadata, GPU_BAR);
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, pthread_create(&revoker, NULL, keep_revoking, &seed));
	for (unsigned int i = 0; i < scaled(600) || !gpu_stats(&client.rank).inval_mr; i++) {
		int ret = gpu_reg(&view, &client.rank, &buf, i % 4 * PAGE, PAGE);

		ASSERT_TRUE(ret == -EFAULT || (!ret && !region_dereg(&view.region)))
			TH_LOG("error %d", ret);
		if (i % 8 == 7)
			ASSERT_LE(0, gpu_evict(&client.rank, &buf));
	}
	__atomic_store_n(&stop_revoking, true, __ATOMIC_RELAXED);
	pthread_join(revoker, NULL);
	rank_close(&client.rank);
	EXPECT_EQ(0, gpu_pins(&buf));
}

TEST_F(fresh, closing_revokes_and_unmaps)
{
	void *cpu;

	link_gpus(_metadata, GPU_BAR);
	ASSERT_EQ(0, end_join(&sender, &client));
	ASSERT_EQ(0, gpu_reg(&view, &sender.rank, &buf, 0, SIZE));
	ASSERT_EQ(0, receive(&view) ?: gpu_map(&cpu, &sender.rank, &buf));
	rank_close(&sender.rank);
	EXPECT_EQ(0, gpu_pins(&buf));
	EXPECT_FALSE(is_mapped(cpu));
	view.region.rank = &client.rank;
	EXPECT_TRUE(key_is_dead(&view));
}

/* Leaves a write of @sender in flight, behind those of the client that a full ring holds up. */
static void stall_a_write(struct __test_metadata *_metadata, __u32 access)
{
	struct rv_post_write_params write;
	struct region target;

	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server) ?: end_join(&sender, &client));
	ASSERT_EQ(0, region_reg_with(&view.region, &sender.rank,
				     gpu_reg_params(&buf, 0, PAGE, access)));
	pattern_fill(buf.cpu, PAGE, 9);
	target = region_part(&server.buf, PAGE, PAGE);
	write = write_params(&sender.conn, &view.region, &target,
			     rank_immed(&server.rank, STALL_WRITES), STALL_WRITES);
	ASSERT_EQ(0, conn_post(&sender.conn, &write));
}

TEST_F(fresh, a_write_in_flight_keeps_its_buffer)
{
	use_gpu(_metadata, GPU_BAR);
	stall_a_write(_metadata, ACCESS_GPU_SEND);
	ASSERT_EQ(0, region_dereg(&view.region));
	EXPECT_EQ(0, gpu_evict(&sender.rank, &buf));
	rank_close(&sender.rank);
	EXPECT_LT(0, gpu_pins(&buf));
	EXPECT_EQ(0, take_arrivals(&server, 0, STALL_WRITES + 1));
	EXPECT_TRUE(pattern_matches(server.buf.addr + PAGE, PAGE, 9));
	EXPECT_TRUE(wait_for(!gpu_pins(&buf)));
}

static bool sender_hears_once_the_server_reads(void)
{
	struct rv_event event;

	while (rank_poll(&server.rank, &event))
		;
	return rank_pending(&sender.rank);
}

TEST_F(fresh, a_write_in_flight_fails_when_its_buffer_is_revoked)
{
	use_gpu(_metadata, GPU_BAR);
	stall_a_write(_metadata, ACCESS_GPU_SEND);
	EXPECT_EQ(0, gpu_revoke(&buf));
	ASSERT_TRUE(wait_for(sender_hears_once_the_server_reads()));
	EXPECT_LT(WC_SUCCESS, take_completion(&sender.rank, STALL_WRITES));
	EXPECT_TRUE(buf_is_zero(server.buf.addr + PAGE, PAGE));
}

TEST_F(fresh, device_removal_lets_the_buffers_go)
{
	struct adapter *adapter;
	void *cpu, *again;

	use_gpu(_metadata, GPU_BAR);
	adapter = use_own_adapter(_metadata);
	set_both(rdma_mode, GPU_MODE);
	stall_a_write(_metadata, ACCESS_GPU_RECV);
	ASSERT_EQ(0, gpu_cache(&server.rank, &other) ?: gpu_map(&cpu, &client.rank, &buf));
	ASSERT_EQ(0, rdma_del(adapter->name));

	EXPECT_EQ(0, gpu_pins(&buf));
	EXPECT_EQ(0, gpu_pins(&other));
	EXPECT_EQ(-ENXIO, region_dereg(&view.region));
	EXPECT_EQ(-ENXIO, gpu_cache(&client.rank, &buf));
	EXPECT_EQ(-ENXIO, gpu_evict(&client.rank, &buf));
	ASSERT_EQ(0, gpu_map(&again, &client.rank, &buf));
	EXPECT_EQ(cpu, again);
	EXPECT_TRUE(pattern_matches(cpu, PAGE, 9));
}

/* An adapter may refuse to destroy MRs until it is back, and warns if their memory goes sooner. */
TEST_F(fresh, a_reset_lets_the_buffers_go)
{
	struct adapter *adapter;

	use_gpu(_metadata, GPU_BAR);
	adapter = use_own_adapter(_metadata);
	set_both(rdma_mode, GPU_MODE);
	ASSERT_EQ(0, rank_start(&client.rank) ?: gpu_cache(&client.rank, &other));
	ASSERT_EQ(0, gpu_reg(&view, &client.rank, &buf, 0, SIZE));
	ASSERT_EQ(0, file_write(adapter->name, "/sys/kernel/debug/test-adapter/reset"));
	EXPECT_TRUE(wait_for(!gpu_pins(&buf) && !gpu_pins(&other)));
}

TEST_F(fresh, only_the_owner_is_served_and_its_death_unpins)
{
	void *cpu;

	use_gpu(_metadata, GPU_BAR);
	ASSERT_EQ(0, rank_open(&client.rank));
	if (in_child(_metadata))
		_exit(rank_attach(&client.rank) || gpu_reg(&view, &client.rank, &buf, 0, SIZE) ||
		      gpu_map(&cpu, &client.rank, &buf));
	EXPECT_TRUE(wait_for(!gpu_pins(&buf)));
	EXPECT_EQ(-EINVAL, gpu_cache(&client.rank, &buf));
	EXPECT_EQ(-EINVAL, gpu_map(&cpu, &client.rank, &buf));
	EXPECT_EQ(-EINVAL, gpu_evict(&client.rank, &buf));
	EXPECT_EQ(-EINVAL, evict_amount(1, 1));
}

static void expect_cached_mappings(struct __test_metadata *_metadata, enum gpu_kind kind)
{
	struct rv_gpu_mem_params old = gpu_map_params(&buf);
	struct gpu_buf large;
	void *cpu, *again;

	ASSERT_EQ(0, gpu_map(&cpu, &client.rank, &buf) ?: gpu_map(&again, &client.rank, &buf));
	EXPECT_EQ(cpu, again);
	pattern_fill(cpu, SIZE, 3);
	EXPECT_TRUE(pattern_matches(buf.cpu, SIZE, 3));

	/* The first revision has no alloc_id, and so names another allocation. */
	ASSERT_EQ(0, rank_ioctl(&client.rank, RV_IOCTL_GPU_PIN_MMAP_R0, &old));
	EXPECT_TRUE(pattern_matches((void *)(uintptr_t)old.out.host_buf_addr, SIZE, 3));

	/* PSM3 may be using a mapping at any time, so none goes to make room. */
	cpu = (void *)(uintptr_t)old.out.host_buf_addr;
	ASSERT_EQ(0, gpu_alloc(&large, kind, MIB + PAGE));
	EXPECT_EQ(-EINVAL, gpu_map(&again, &client.rank, &large));
	large.size = MIB;
	EXPECT_EQ(-EINVAL, gpu_map(&again, &client.rank, &large));
	EXPECT_EQ(-ENOENT, evict_amount(1, 0));
	ASSERT_TRUE(is_mapped(cpu));
	EXPECT_TRUE(pattern_matches(cpu, SIZE, 3));

	/* That of an allocation that is gone does make room. */
	large.base = buf.base;
	ASSERT_EQ(0, gpu_map(&again, &client.rank, &large));
	EXPECT_EQ(MIB, gpu_stats(&client.rank).cache_size_mmap);
	EXPECT_EQ(1, gpu_stats(&client.rank).hit_mmap);
	EXPECT_EQ(3, gpu_stats(&client.rank).miss_mmap);
	EXPECT_EQ(2, gpu_stats(&client.rank).remove_mmap);
	EXPECT_EQ(2, gpu_stats(&client.rank).full_mmap);
	EXPECT_EQ(1, gpu_evict(&client.rank, &large));
	EXPECT_EQ(1, gpu_stats(&client.rank).evict_mmap);
	EXPECT_FALSE(is_mapped(again));
}

TEST_F(fresh, mappings_are_cached)
{
	use_gpu(_metadata, GPU_UDMABUF);
	client.rank.params.gpu_cache_size = 1;
	ASSERT_EQ(0, rank_start(&client.rank));
	expect_cached_mappings(_metadata, GPU_UDMABUF);
}

TEST_F(fresh, a_file_can_have_mappings_alone)
{
	use_gpu(_metadata, GPU_BAR);
	client.rank.params = (struct rv_attach_params_in){
		.dev_name = "eth0", .rdma_mode = RV_RDMA_MODE_GPU_ONLY, .gpu_cache_size = 1,
	};
	ASSERT_EQ(0, rank_open(&client.rank) ?: rank_attach(&client.rank));
	EXPECT_EQ(-EBUSY, rank_attach(&client.rank));
	EXPECT_EQ(-EINVAL, gpu_cache(&client.rank, &buf));
	EXPECT_EQ(0, gpu_evict(&client.rank, &buf));
	expect_cached_mappings(_metadata, GPU_BAR);
	EXPECT_EQ(0, gpu_pins(&buf));
}

TEST_F(fresh, what_has_replaced_a_mapping_is_left_alone)
{
	void *first, *second;

	use_gpu(_metadata, GPU_BAR);
	ASSERT_EQ(0, rank_start(&client.rank));
	ASSERT_EQ(0, gpu_map(&first, &client.rank, &buf) ?: buf_replace(first, SIZE));
	ASSERT_EQ(0, gpu_map(&second, &client.rank, &buf) ?: buf_replace(second + PAGE, PAGE));
	EXPECT_NE(first, second);
	EXPECT_EQ(1, gpu_evict(&client.rank, &buf));
	EXPECT_TRUE(is_mapped(first));
	EXPECT_TRUE(is_mapped(second + PAGE));

	/* So is the process's own mapping of the very same dma-buf. */
	ASSERT_EQ(0, gpu_map(&first, &client.rank, &buf));
	ASSERT_EQ(first, mmap(first, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			      buf.fd, 0));
	EXPECT_EQ(1, gpu_evict(&client.rank, &buf));
	EXPECT_TRUE(is_mapped(first));

	ASSERT_EQ(0, gpu_map(&first, &client.rank, &buf) ?: mprotect(first, SIZE, PROT_READ));
	ASSERT_EQ(0, gpu_map(&second, &client.rank, &buf));
	EXPECT_NE(first, second);
	EXPECT_TRUE(is_mapped(first));
}

static void stop_tracing(void)
{
	rmdir(INSTANCE);
}

TEST_F(fresh, a_buffer_shows_in_fdinfo_and_in_the_trace)
{
	static const char * const events[] = { "pin", "map", "unpin", "unmap" };
	static char text[16 * KIB];
	const char *next = text;
	struct stat file;
	void *cpu;

	use_gpu(_metadata, GPU_BAR);
	require_root(_metadata);
	require(_metadata, !mkdir(INSTANCE, 0700), "tracefs at /sys/kernel/tracing");
	site->undo = stop_tracing;
	/* Task names would patch the running scheduler, which QEMU 7.2 can get wrong. */
	ASSERT_EQ(0, file_write("norecord-cmd", INSTANCE "/trace_options"));
	ASSERT_EQ(0, file_write("1", INSTANCE "/events/rv_gpu/enable"));
	ASSERT_EQ(0, rank_start(&client.rank) ?: fstat(buf.fd, &file));
	ASSERT_EQ(0, gpu_cache(&client.rank, &buf) ?: gpu_map(&cpu, &client.rank, &buf));
	EXPECT_EQ(SIZE, file_number("rv-gpu-bytes:", "/proc/self/fdinfo/%d", client.rank.fd));
	ASSERT_EQ(2, gpu_evict(&client.rank, &buf));

	ASSERT_LT(0, file_read(text, sizeof(text), INSTANCE "/trace"));
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		char line[128];

		snprintf(line, sizeof(line), "rv_gpu_%s: file=%lld inode=%llu length=%lu",
			 events[i],
			 file_number("rv-rank:", "/proc/self/fdinfo/%d", client.rank.fd),
			 (unsigned long long)file.st_ino, SIZE);
		next = strstr(next, line);
		ASSERT_NE(NULL, next)
			TH_LOG("no \"%s\" in\n%s", line, text);
	}
}

#define NR_BUFFERS	6
#define NR_HOLDS	8

/* One step that the dice choose.  A hold that has a buffer must reach that buffer's bytes. */
static void take_random_step(struct __test_metadata *_metadata, unsigned int *dice,
			     struct gpu_buf *pool, struct view *holds, struct gpu_buf **owners)
{
	struct gpu_buf *chosen = &pool[roll(dice, NR_BUFFERS)];
	unsigned int slot = roll(dice, NR_HOLDS);
	size_t offset = roll(dice, SIZE - PAGE);
	struct rv_mem_params wild;
	struct region region;
	void *cpu;
	int ret;

	switch (roll(dice, 8)) {
	case 0:
		chosen->base = pool[roll(dice, NR_BUFFERS)].base;
		chosen->alloc_id = roll(dice, 3);
		break;
	case 1:
		ret = gpu_map(&cpu, &client.rank, chosen);
		if (ret == -EINVAL && gpu_stats(&client.rank).cache_size_mmap == MIB)
			break;
		ASSERT_EQ(0, ret);
		pattern_fill(chosen->cpu + offset, 8, *dice);
		ASSERT_TRUE(pattern_matches(cpu + offset, 8, *dice));
		break;
	case 2:
		ret = one_in(dice, 2) ? gpu_evict(&client.rank, chosen) :
					evict_amount(offset, slot);
		ASSERT_TRUE(ret >= 0 || ret == -ENOENT);
		break;
	case 3:
		wild = gpu_reg_params(chosen, offset, PAGE, ACCESS_GPU_SEND);
		((__u8 *)&wild)[roll(dice, sizeof(wild))] ^= 1 << roll(dice, 8);
		if (!region_reg_with(&region, &client.rank, wild)) {
			struct rv_dereg_params_in dereg = region_dereg_params(&region);

			dereg.addr = wild.in.addr;
			ASSERT_EQ(0, rank_ioctl(&client.rank, RV_IOCTL_DEREG_MEM, &dereg));
		}
		break;
	default:
		if (owners[slot]) {
			ASSERT_EQ(0, receive(&holds[slot]) ?: region_dereg(&holds[slot].region));
			owners[slot] = NULL;
			break;
		}
		ret = gpu_reg(&holds[slot], &client.rank, chosen, offset,
			      roll_between(dice, PAGE, SIZE - offset));
		ASSERT_TRUE(!ret || ret == -ENOMEM);
		owners[slot] = ret ? NULL : chosen;
	}
	ASSERT_GE(MIB, gpu_stats(&client.rank).cache_size_reg);
}

TEST_F(fresh, random_calls_reach_the_right_bytes)
{
	const char *text = getenv("RV_SEED");
	unsigned int dice = text ? parse_count("RV_SEED", text) : fresh_seed();
	struct gpu_buf pool[NR_BUFFERS], *owners[NR_HOLDS] = {};
	struct view holds[NR_HOLDS];

	client.rank.params.gpu_cache_size = 1;
	link_gpus(_metadata, GPU_BAR);
	TH_LOG("RV_SEED=%u", dice);
	for (int i = 0; i < NR_BUFFERS; i++) {
		enum gpu_kind kind = i % 2 && gpu_have_udmabuf() ? GPU_UDMABUF : GPU_MOVES;

		ASSERT_EQ(0, gpu_alloc(&pool[i], kind, SIZE));
	}
	for (unsigned int i = 0; i < scaled(1000); i++)
		take_random_step(_metadata, &dice, pool, holds, owners);
	rank_close(&client.rank);
	for (int i = 0; i < NR_BUFFERS; i += 2)
		EXPECT_EQ(0, gpu_pins(&pool[i]));
}

/* Takes the steps that have not succeeded yet. */
static int attach_register_and_map(int *done)
{
	void *cpu;
	int ret = 0;

	while (!ret && *done < 3) {
		ret = *done == 0 ? rank_attach(&client.rank) :
		      *done == 1 ? gpu_reg(&view, &client.rank, &buf, 0, SIZE) :
				   gpu_map(&cpu, &client.rank, &buf);
		*done += !ret;
	}
	return ret;
}

TEST_F(fresh, each_injected_failure_leaves_nothing_behind)
{
	const unsigned int least[NR_INJECTORS] = {
		[INJECT_SLAB] = 40, [INJECT_USERCOPY] = 7, [INJECT_VERBS] = 10,
	};

	use_gpu(_metadata, GPU_BAR);
	require_root(_metadata);
	require(_metadata, injectors_exist(), "fault injection in the kernel and in rv");
	site->undo = injectors_reset;
	client.rank.params.cq_entries = 0;

	for (enum injector injector = 0; injector < NR_INJECTORS; injector++) {
		unsigned int points = 0;
		int injected = 1;

		ASSERT_EQ(0, injector_prepare(injector, injector == INJECT_SLAB ? 10 : 32));
		while (injected) {
			int done = 0, ret;

			ASSERT_EQ(0, rank_open(&client.rank) ?: injector_arm(injector, points + 1));
			ret = attach_register_and_map(&done);
			injected = injector_disarm(injector);
			points += injected;
			ASSERT_TRUE(injected || !ret);
			ASSERT_EQ(0, attach_register_and_map(&done))
				TH_LOG("after point %u of %s", points, injector_name(injector));
			ASSERT_EQ(1, gpu_stats(&client.rank).max_refcount);
			rank_close(&client.rank);
			ASSERT_EQ(0, gpu_pins(&buf));
			ASSERT_TRUE(wait_for(objects_are_freed(site)));
		}
		TH_LOG("%s: %u points", injector_name(injector), points);
		EXPECT_LE(least[injector], points);
	}
}

TEST_HARNESS_MAIN
