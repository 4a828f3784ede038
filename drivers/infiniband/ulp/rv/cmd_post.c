// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The commands that post writes, one at a time or in batches. */
#include <linux/slab.h>

#include "cmd_ioctl.h"

/* This is too large for the stack, and nothing may be copied while the cache is frozen. */
struct rv_batch {
	struct rv_batch_write writes[RV_MAX_BATCH];
	struct rv_batch_result results[RV_MAX_BATCH];
	struct rv_doorbells doorbells;
};

/*
 * Posts a write whose source is not in the rank's first cache, which is frozen.  @in
 * is the request of a single post; in a batch, the handle alone names the source.
 */
static noinline int rv_post_other(struct rv_rank *rank, const struct rv_post_write_params_in *in,
				  u64 handle, const struct rv_post_request *write,
				  struct rv_receipt *receipt, struct rv_doorbells *doorbells)
{
	struct rv_gpu *gpu = rv_rank_gpu(rank);
	struct rv_region *region;
	int ret;

	/* Without a handle, nothing tells apart the allocations that an address has had. */
	if (!gpu || !handle)
		return rv_post_refuse_source(&rank->poster, write);

	rv_cache_freeze(&gpu->cache);
	if (in)
		region = rv_cache_find_source(&gpu->cache, handle, in->loc_mr_addr,
					      in->loc_mr_length, in->loc_mr_access);
	else
		region = rv_cache_by_handle(&gpu->cache, handle);
	ret = rv_post_gpu_write(&rank->poster, gpu, region, write, receipt, doorbells);
	rv_cache_thaw(&gpu->cache);
	return ret;
}

int rv_cmd_post(struct rv_file *file, const struct rv_post_write_params_in *in, void __user *arg)
{
	struct rv_post_write_params_out out = {};
	struct rv_rank *rank = &file->rank;
	struct rv_post_request write = {
		.peer_handle = in->handle,
		.loc_addr = in->loc_addr,
		.rem_addr = in->rem_addr,
		.wr_id = in->wr_id,
		.length = in->length,
		.rkey = in->rkey,
		.immed = in->immed,
	};
	struct rv_receipt receipt;
	struct rv_region *region;
	int ret;

	if (in->length > U32_MAX)
		return rv_refuse(-EINVAL, WRITE_TOO_LONG);
	ret = rv_probe_reply(arg, in, sizeof(out));
	if (ret)
		return ret;

	rv_cache_freeze(&rank->cache);
	ret = rv_post_prepare(&rank->poster, 1);
	if (!ret) {
		region = rv_cache_find_source(&rank->cache, in->loc_mr_handle, in->loc_mr_addr,
					      in->loc_mr_length, in->loc_mr_access);
		if (likely(region))
			ret = rv_post_write(&rank->poster, region, &write, &receipt, NULL);
		else
			ret = rv_post_other(rank, in, in->loc_mr_handle, &write, &receipt, NULL);
	}
	rv_cache_thaw(&rank->cache);
	if (ret)
		return ret;

	out.sconn_index = receipt.lane;
	out.conn_count = receipt.conn_count;
	return rv_reply(arg, &out, sizeof(out));
}

static int rv_batch_post_one(struct rv_rank *rank, struct rv_batch *batch, unsigned int index)
{
	const struct rv_batch_write *in = &batch->writes[index];
	struct rv_post_request write = {
		.peer_handle = in->handle,
		.loc_addr = in->loc_addr,
		.rem_addr = in->rem_addr,
		.wr_id = in->wr_id,
		.length = in->length,
		.rkey = in->rkey,
		.immed = in->immed,
	};
	struct rv_receipt receipt;
	struct rv_region *region;
	int ret;

	if (in->flags)
		return rv_refuse(-EINVAL, BAD_FLAGS);
	region = rv_cache_by_handle(&rank->cache, in->mr_handle);
	if (likely(region))
		ret = rv_post_write(&rank->poster, region, &write, &receipt, &batch->doorbells);
	else
		ret = rv_post_other(rank, NULL, in->mr_handle, &write, &receipt, &batch->doorbells);
	if (ret)
		return ret;

	batch->results[index].conn_count = receipt.conn_count;
	batch->results[index].sconn_index = receipt.lane;
	return 0;
}

/* Returns how many writes were accepted.  The result of the next one has the errno. */
static unsigned int rv_batch_post_all(struct rv_rank *rank, struct rv_batch *batch,
				      unsigned int count)
{
	unsigned int done = 0;
	int ret;

	memset(batch->results, 0, count * sizeof(*batch->results));
	batch->doorbells.count = 0;

	rv_cache_freeze(&rank->cache);
	ret = rv_post_prepare(&rank->poster, count);
	while (!ret && done < count) {
		ret = rv_batch_post_one(rank, batch, done);
		done += !ret;
	}
	rv_doorbells_ring(&batch->doorbells);
	rv_cache_thaw(&rank->cache);

	if (ret)
		batch->results[done].error = -ret;
	return done;
}

static int rv_batch_run(struct rv_rank *rank, const struct rv_batch_params *in,
			struct rv_batch *batch)
{
	size_t results_size = in->count * sizeof(*batch->results);
	void __user *results = u64_to_user_ptr(in->results);
	unsigned int done;

	if (copy_from_user(batch->writes, u64_to_user_ptr(in->writes),
			   in->count * sizeof(*batch->writes)))
		return rv_refuse(-EFAULT, BAD_REQUEST);
	/* A write cannot be taken back, so find a bad pointer first. */
	if (clear_user(results, results_size))
		return rv_refuse(-EFAULT, BAD_REPLY);

	done = rv_batch_post_all(rank, batch, in->count);
	return rv_reply(results, batch->results, results_size) ?:
	       (int)done ?: -batch->results[0].error;
}

int rv_cmd_post_batch(struct rv_file *file, const struct rv_batch_params *in, void __user *arg)
{
	struct rv_batch *batch;
	int ret;

	if (in->flags)
		return rv_refuse(-EINVAL, BAD_FLAGS);
	if (!in->count || in->count > RV_MAX_BATCH)
		return rv_refuse(-EINVAL, BAD_COUNT);

	batch = xchg(&file->batch, NULL) ?: kvmalloc(sizeof(*batch), GFP_KERNEL_ACCOUNT);
	if (!batch)
		return -ENOMEM;
	ret = rv_batch_run(&file->rank, in, batch);
	kvfree(xchg(&file->batch, batch));
	return ret;
}
