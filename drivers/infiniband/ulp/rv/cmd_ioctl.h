/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What the handlers of the ioctls share. */
#ifndef _RV_CMD_IOCTL_H
#define _RV_CMD_IOCTL_H

#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "rank.h"

/**
 * struct rv_file - what an open /dev/rv has besides its rank
 * @rank: the rank
 * @announced: the process has asked for the ABI version, and so may attach
 * @batch: a spare buffer for POST_BATCH, which a thread takes with xchg()
 */
struct rv_file {
	struct rv_rank rank;
	bool announced;
	struct rv_batch *batch;
};

long rv_ioctl(struct file *filp, unsigned int cmd, unsigned long arg);
long rv_compat_ioctl(struct file *filp, unsigned int cmd, unsigned long arg);

/*
 * A handler gets its request in kernel memory.  @arg is where that came from, and
 * where the reply goes.  The handler writes the reply itself, so that it can do so
 * before a step that cannot be undone.
 */
int rv_cmd_capability(struct rv_file *file, const struct rv_capability_params *in,
		      void __user *arg);
int rv_cmd_query(struct rv_file *file, void __user *arg);
int rv_cmd_attach(struct rv_file *file, const struct rv_attach_params_in *in, void __user *arg);
int rv_cmd_reg_mem(struct rv_file *file, const struct rv_mem_params_in *in, void __user *arg);
int rv_cmd_reg_mem_old(struct rv_file *file, const struct rv_mem_params_in *in, void __user *arg);
int rv_cmd_dereg_mem(struct rv_file *file, const struct rv_dereg_params_in *in, void __user *arg);
int rv_cmd_evict(struct rv_file *file, const struct rv_evict_params_in *in, void __user *arg);
int rv_cmd_hit_table(struct rv_file *file, const struct rv_hit_table_params *in, void __user *arg);
int rv_cmd_hit_release(struct rv_file *file, const struct rv_hit_release_params *in,
		       void __user *arg);
int rv_cmd_conn_create(struct rv_file *file, const struct rv_conn_create_params_in *in,
		       void __user *arg);
int rv_cmd_conn_connect(struct rv_file *file, const struct rv_conn_connect_params_in *in,
			void __user *arg);
int rv_cmd_conn_connected(struct rv_file *file, const struct rv_conn_connected_params_in *in,
			  void __user *arg);
int rv_cmd_conn_count(struct rv_file *file, const struct rv_conn_get_conn_count_params_in *in,
		      void __user *arg);
int rv_cmd_conn_release(struct rv_file *file, const struct rv_conn_release_params *in,
			void __user *arg);
int rv_cmd_subscribe(struct rv_file *file, const struct rv_subscribe_params *in, void __user *arg);
int rv_cmd_post(struct rv_file *file, const struct rv_post_write_params_in *in, void __user *arg);
int rv_cmd_post_batch(struct rv_file *file, const struct rv_batch_params *in, void __user *arg);
int rv_cmd_conn_stats(struct rv_file *file, const struct rv_conn_get_stats_params_in *in,
		      void __user *arg);
int rv_cmd_cache_stats(struct rv_file *file, void __user *arg);
int rv_cmd_event_stats(struct rv_file *file, void __user *arg);

/* cmd_gpu.c, for a rank that has @gpu */
int rv_cmd_gpu_register(struct rv_gpu *gpu, const struct rv_mem_params_in *in,
			const void __user *arg, const struct rv_mr_request *wanted,
			struct rv_region_keys *keys);
int rv_cmd_gpu_evict(struct rv_gpu *gpu, const struct rv_evict_params_in *in,
		     struct rv_amount *evicted);
int rv_cmd_gpu_ioctl(struct rv_rank *rank, struct rv_gpu *gpu, unsigned int cmd, void __user *arg);

static inline int rv_reply(void __user *arg, const void *out, size_t size)
{
	return copy_to_user(arg, out, size) ? rv_refuse(-EFAULT, BAD_REPLY) : 0;
}

/*
 * Replies where a page fault must not be waited for.  The command has probed the
 * place, so the page has gone since.  It then undoes its work, and starts again.
 */
static inline int rv_reply_or_restart(void __user *arg, const void *out, size_t size)
{
	return copy_to_user_nofault(arg, out, size) ? restart_syscall() : 0;
}

/* Such a reply may have overwritten part of the request @in, which the restart reads again. */
static inline int rv_prepare_restart(int ret, void __user *arg, const void *in, size_t reply_size)
{
	return ret == -ERESTARTNOINTR ? rv_reply(arg, in, reply_size) ?: ret : ret;
}

/*
 * Finds out whether a reply of @size bytes can be written, before the command has
 * any effect.  It stores the first and the last byte of that place, with the values
 * that they have in the request @in, so a refused command leaves its argument as it was.
 */
static inline bool rv_can_reply(void __user *arg, const void *in, size_t size)
{
	u8 __user *to = arg;
	const u8 *from = in;

	/* Protection goes by pages, so one byte will do unless the reply spans two. */
	return !put_user(from[0], to) &&
	       (offset_in_page((__force unsigned long)to) + size <= PAGE_SIZE ||
		!put_user(from[size - 1], to + size - 1));
}

static inline int rv_probe_reply(void __user *arg, const void *in, size_t size)
{
	return rv_can_reply(arg, in, size) ? 0 : rv_refuse(-EFAULT, BAD_REPLY);
}

#endif /* _RV_CMD_IOCTL_H */
