// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The commands that register, release and evict regions. */
#include <linux/compat.h>

#include "cmd_ioctl.h"

/* What a uverbs command can carry for a provider. */
#define RV_MAX_UDATA U16_MAX

/*
 * Reads the two members of REG_MEM that describe the provider's data.  They have
 * the caller's word size, and only a miss in a process's own PD needs them.
 */
static int rv_reg_read_udata(struct ib_udata *udata, const void __user *arg)
{
	const void __user *from = arg + offsetof(struct rv_mem_params_in, ulen);
	unsigned long words[2];
	u32 narrow[2];

	if (in_compat_syscall()) {
		if (copy_from_user(narrow, from, sizeof(narrow)))
			return rv_refuse(-EFAULT, BAD_REQUEST);
		words[0] = narrow[0];
		words[1] = (unsigned long)compat_ptr(narrow[1]);
	} else if (copy_from_user(words, from, sizeof(words))) {
		return rv_refuse(-EFAULT, BAD_REQUEST);
	}
	if (words[0] > RV_MAX_UDATA)
		return rv_refuse(-EINVAL, UDATA_TOO_LONG);

	*udata = (struct ib_udata) {
		.inbuf = words[0] ? (const void __user *)words[1] : NULL,
		.inlen = words[0],
	};
	return 0;
}

/* Serves a request that no cached region in the job's PD serves. */
static noinline int rv_reg_slowly(struct rv_rank *rank, const struct rv_mem_params_in *in,
				  const void __user *arg, struct rv_mr_request *wanted,
				  struct rv_region_keys *keys)
{
	struct rv_gpu *gpu = rv_rank_gpu(rank);
	struct rv_user_pd user_pd;
	int ret;

	/* The other ways refuse the bit. */
	if (gpu && in->access & IBV_ACCESS_IS_GPU_ADDR && in->access & IBV_ACCESS_KERNEL)
		return rv_cmd_gpu_register(gpu, in, arg, wanted, keys);
	if (in->access & IBV_ACCESS_KERNEL)
		return rv_filler_get(&rank->filler, wanted, keys);
	if (!rv_user_pd_offered())
		return rv_refuse(-EINVAL, USER_MR);

	ret = rv_user_pd_lock(&user_pd, in->cmd_fd_int, in->ibv_pd_handle);
	if (ret)
		return ret;
	wanted->user_pd = &user_pd;
	ret = rv_cache_try_get(&rank->cache, wanted, keys);
	if (ret == RV_CACHE_MISS)
		ret = rv_reg_read_udata(&user_pd.udata, arg) ?:
		      rv_filler_get(&rank->filler, wanted, keys);
	wanted->user_pd = NULL;
	rv_user_pd_unlock(&user_pd);
	return ret;
}

int rv_cmd_reg_mem(struct rv_file *file, const struct rv_mem_params_in *in, void __user *arg)
{
	struct rv_mr_request wanted = { .access = in->access };
	struct rv_cache *cache = &file->rank.cache;
	struct rv_mem_params_out out;
	struct rv_region_keys keys;
	int ret;

	if (!rv_range_init(&wanted.range, in->addr, in->length))
		return rv_refuse(-EINVAL, BAD_RANGE);
	ret = rv_probe_reply(arg, in, sizeof(out));
	if (ret)
		return ret;

	/* Requests for the process's own PD or a dma-buf have other access flags, and miss. */
	ret = rv_cache_try_get(cache, &wanted, &keys);
	if (ret == RV_CACHE_MISS)
		ret = rv_reg_slowly(&file->rank, in, arg, &wanted, &keys);
	if (ret)
		return ret;

	out = (struct rv_mem_params_out) {
		.mr_handle = keys.handle,
		.iova = in->addr,
		.lkey = keys.lkey,
		.rkey = keys.rkey,
	};
	ret = rv_reply(arg, &out, sizeof(out));
	if (unlikely(ret))
		rv_cache_put(cache, keys.handle, in->addr, 0, in->access);
	return ret;
}

/* Before ABI 1.5, a request could not say where in a dma-buf its range starts. */
int rv_cmd_reg_mem_old(struct rv_file *file, const struct rv_mem_params_in *in, void __user *arg)
{
	if (unlikely(in->access & IBV_ACCESS_IS_GPU_ADDR))
		return rv_cache_check_caller(&file->rank.cache) ?: rv_refuse(-EINVAL, GPU_MEMORY);
	return rv_cmd_reg_mem(file, in, arg);
}

int rv_cmd_dereg_mem(struct rv_file *file, const struct rv_dereg_params_in *in, void __user *arg)
{
	return rv_cache_put(&file->rank.cache, in->mr_handle, in->addr, in->length, in->access);
}

int rv_cmd_hit_table(struct rv_file *file, const struct rv_hit_table_params *in, void __user *arg)
{
	if (in->flags)
		return rv_refuse(-EINVAL, BAD_FLAGS);
	if (!in->entries || in->entries > RV_MAX_HIT_ENTRIES)
		return rv_refuse(-EINVAL, BAD_COUNT);
	return rv_cache_add_hits(&file->rank.cache, in->entries);
}

int rv_cmd_hit_release(struct rv_file *file, const struct rv_hit_release_params *in,
		       void __user *arg)
{
	if (in->flags)
		return rv_refuse(-EINVAL, BAD_FLAGS);
	return rv_cache_put_entry(&file->rank.cache, in->entry);
}

static int rv_evict(struct rv_rank *rank, const struct rv_evict_params_in *in,
		    struct rv_amount *evicted)
{
	struct rv_amount need = { in->amount.bytes, in->amount.count };
	struct rv_gpu *gpu = rv_rank_gpu(rank);
	struct rv_cache *cache = &rank->cache;
	struct rv_range range;
	int ret;

	if (gpu && (in->type == RV_EVICT_TYPE_GPU_SEARCH_RANGE ||
		    in->type == RV_EVICT_TYPE_GPU_AMOUNT))
		return rv_cmd_gpu_evict(gpu, in, evicted);
	if (in->type == RV_EVICT_TYPE_AMOUNT)
		return rv_cache_evict_amount(cache, need, evicted);

	/* A caller that the cache does not serve hears of that first. */
	if (in->type != RV_EVICT_TYPE_SEARCH_EXACT && in->type != RV_EVICT_TYPE_SEARCH_RANGE)
		return rv_cache_check_caller(cache) ?: rv_refuse(-EINVAL, BAD_EVICT_TYPE);
	if (!rv_range_init(&range, in->search.addr, in->search.length))
		return rv_cache_check_caller(cache) ?: rv_refuse(-EINVAL, BAD_RANGE);

	if (in->type == RV_EVICT_TYPE_SEARCH_RANGE)
		return rv_cache_evict_range(cache, &range, evicted);
	if (gpu && in->search.access & IBV_ACCESS_IS_GPU_ADDR)
		cache = &gpu->cache;
	ret = rv_cache_evict_exact(cache, &range, in->search.access, evicted);
	/* The ABI reports the length that was asked for, whatever the region's is. */
	evicted->bytes = in->search.length;
	return ret;
}

int rv_cmd_evict(struct rv_file *file, const struct rv_evict_params_in *in, void __user *arg)
{
	struct rv_evict_params_out out = {};
	struct rv_amount evicted = {};
	int ret;

	ret = rv_probe_reply(arg, in, sizeof(out)) ?: rv_evict(&file->rank, in, &evicted);
	if (ret)
		return ret;
	if (!evicted.count && in->type != RV_EVICT_TYPE_SEARCH_RANGE &&
	    in->type != RV_EVICT_TYPE_GPU_SEARCH_RANGE)
		return rv_refuse(-ENOENT, NOTHING_IDLE);

	out.bytes = evicted.bytes;
	out.count = evicted.count;
	return rv_reply(arg, &out, sizeof(out));
}
