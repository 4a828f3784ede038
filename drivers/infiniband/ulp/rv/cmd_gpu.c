// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The commands for GPU memory, and the parts of other commands that concern it. */
#include <linux/compat.h>

#include "cmd_ioctl.h"

/* The last two members of REG_MEM follow two of the caller's word size. */
static int rv_gpu_read_allocation(const void __user *arg, u64 *alloc_id, u64 *base)
{
	size_t word = in_compat_syscall() ? sizeof(u32) : sizeof(long);
	u64 members[2];

	if (copy_from_user(members, arg + offsetof(struct rv_mem_params_in, ulen) + 2 * word,
			   sizeof(members)))
		return rv_refuse(-EFAULT, BAD_REQUEST);
	*alloc_id = members[0];
	*base = members[1];
	return 0;
}

/* Serves a REG_MEM of the newest revision with IBV_ACCESS_IS_GPU_ADDR. */
int rv_cmd_gpu_register(struct rv_gpu *gpu, const struct rv_mem_params_in *in,
			const void __user *arg, const struct rv_mr_request *wanted,
			struct rv_region_keys *keys)
{
	struct rv_dmabuf_request request = { .mr = *wanted };
	u64 alloc_id, base;
	int ret;

	ret = rv_gpu_read_allocation(arg, &alloc_id, &base) ?:
	      rv_dmabuf_request_init(&request, in->ipc_handle, base, alloc_id);
	if (ret)
		return ret;
	ret = rv_gpu_get(gpu, &request, keys);
	rv_dmabuf_request_finish(&request);
	return ret;
}

/* Serves the two types of EVICT that are for GPU memory. */
int rv_cmd_gpu_evict(struct rv_gpu *gpu, const struct rv_evict_params_in *in,
		     struct rv_amount *evicted)
{
	struct rv_amount need = { in->amount.bytes, in->amount.count };
	struct rv_range range;

	if (in->type == RV_EVICT_TYPE_GPU_AMOUNT)
		return rv_gpu_evict_amount(gpu, need, evicted);
	if (!rv_range_init(&range, in->search.addr, in->search.length))
		return rv_refuse(-EINVAL, BAD_RANGE);
	return rv_gpu_evict_range(gpu, &range, evicted);
}

static int rv_cmd_gpu_map(struct rv_gpu *gpu, void __user *arg, size_t size)
{
	struct rv_gpu_mem_params_out out = {};
	struct rv_dmabuf_request request = {};
	struct rv_gpu_mem_params_in in = {};
	unsigned long addr;
	int ret;

	if (copy_from_user(&in, arg, size))
		return rv_refuse(-EFAULT, BAD_REQUEST);
	if (!rv_range_init(&request.mr.range, in.gpu_buf_addr, in.gpu_buf_size))
		return rv_refuse(-EINVAL, BAD_RANGE);
	request.mr.access = in.access;
	ret = rv_probe_reply(arg, &in, sizeof(out)) ?:
	      rv_dmabuf_request_init(&request, in.ipc_handle, in.gpu_buf_addr, in.alloc_id);
	if (ret)
		return ret;
	ret = rv_gpu_map(gpu, &request, &addr);
	rv_dmabuf_request_finish(&request);
	if (ret)
		return ret;

	out.host_buf_addr = addr;
	return rv_reply(arg, &out, sizeof(out));
}

/* Regions and mappings are separate entries, so no counter of both, or of an addition, moves. */
static void rv_gpu_stats_fill(struct rv_gpu_cache_stats_params_out *out,
			      const struct rv_cache_stats *reg, const struct rv_cache_stats *map)
{
	out->cache_size = reg->bytes + map->bytes;
	out->cache_size_reg = reg->bytes;
	out->cache_size_mmap = map->bytes;
	out->max_cache_size_reg = reg->max_bytes;
	out->max_cache_size_mmap = map->max_bytes;
	out->count = reg->regions + map->regions;
	out->count_reg = reg->regions;
	out->count_mmap = map->regions;
	out->max_count_reg = reg->max_regions;
	out->max_count_mmap = map->max_regions;

	out->inuse = reg->in_use;
	out->inuse_reg = reg->in_use;
	out->max_inuse = reg->max_in_use;
	out->max_inuse_reg = reg->max_in_use;
	out->max_refcount = reg->max_users;
	out->max_refcount_reg = reg->max_users;
	out->inuse_bytes = reg->bytes_in_use;
	out->inuse_bytes_reg = reg->bytes_in_use;
	out->max_inuse_bytes = reg->max_bytes_in_use;
	out->max_inuse_bytes_reg = reg->max_bytes_in_use;

	out->hit = reg->hits + map->hits;
	out->hit_reg = reg->hits;
	out->hit_mmap = map->hits;
	out->miss = reg->misses + map->misses;
	out->miss_reg = reg->misses;
	out->miss_mmap = map->misses;
	out->full = reg->full + map->full;
	out->full_reg = reg->full;
	out->full_mmap = map->full;
	out->failed_reg = reg->failed;
	out->failed_mmap = map->failed;
	out->remove = reg->invalidations + map->invalidations;
	out->remove_reg = reg->invalidations;
	out->remove_mmap = map->invalidations;
	out->evict = reg->evictions + map->evictions;
	out->evict_reg = reg->evictions;
	out->evict_mmap = map->evictions;
}

static int rv_cmd_gpu_stats(struct rv_rank *rank, struct rv_gpu *gpu, void __user *arg)
{
	struct rv_gpu_cache_stats_params_out out = {};
	struct rv_cache_stats mappings;
	struct rv_gpu_report report;
	struct rv_traffic traffic;

	rv_mapper_read_stats(&gpu->mapper, &mappings);
	rv_ring_read_traffic(&rank->ring, &traffic);
	rv_gpu_read_report(gpu, &report);

	rv_gpu_stats_fill(&out, &report.cache, &mappings);
	out.limit_cache_size = gpu->limit / SZ_1M;
	out.max_cache_size = report.counters.max_bytes;
	out.max_count = report.counters.max_entries;
	out.failed_pin = report.failed_pins;
	out.inval_mr = report.revoked_mrs;
	out.gpu_post_write = report.counters.writes;
	out.gpu_post_write_bytes = report.counters.write_bytes;
	/* Posts from host memory are not counted, as that would cost each of them. */
	out.post_write = max_t(s64, traffic.sent + traffic.failed - out.gpu_post_write, 0);
	out.post_write_bytes = max_t(s64, traffic.sent_bytes - out.gpu_post_write_bytes, 0);
	return rv_reply(arg, &out, sizeof(out));
}

/* The commands that only a rank with GPU memory knows. */
int rv_cmd_gpu_ioctl(struct rv_rank *rank, struct rv_gpu *gpu, unsigned int cmd, void __user *arg)
{
	switch (cmd) {
	case RV_IOCTL_GPU_PIN_MMAP:
		return rv_cmd_gpu_map(gpu, arg, sizeof(struct rv_gpu_mem_params_in));
	case RV_IOCTL_GPU_PIN_MMAP_R0:
		return rv_cmd_gpu_map(gpu, arg, sizeof(struct rv_gpu_mem_params_r0_in));
	case RV_IOCTL_GPU_GET_CACHE_STATS:
		return rv_cmd_gpu_stats(rank, gpu, arg);
	default:
		return rv_refuse(-ENOTTY, UNKNOWN_COMMAND);
	}
}
