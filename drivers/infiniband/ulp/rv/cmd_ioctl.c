// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The table of commands, and copying their requests in. */
#include <linux/compat.h>

#include "cmd_ioctl.h"
#include "rank_trace.h"

/* A 32-bit process's first and last REG_MEM.  The one between has a 64-bit value. */
#define RV_IOCTL_REG_MEM_R1_32 _IOC(_IOC_READ | _IOC_WRITE, RV_MAGIC, 0xF3, 40)
#define RV_IOCTL_REG_MEM_32 _IOC(_IOC_READ | _IOC_WRITE, RV_MAGIC, 0xF3, 56)

/*
 * A row of the table.  It copies the request, a struct @type, up to its member
 * @last.  That much is common to all revisions of the command, and is all that
 * @handler reads.
 *
 * The rows are cases of a switch, so that each copy has a constant size.  A size
 * that comes from an array would be checked at run time, which together with
 * clearing room for the largest request costs a cache hit about a tenth more.
 */
#define RV_COMMAND(number, handler, type, last)				\
	case number: {							\
		struct type in;						\
									\
		if (copy_from_user(&in, arg, offsetofend(typeof(in), last))) \
			ret = rv_refuse(-EFAULT, BAD_REQUEST);		\
		else							\
			ret = handler(file, &in, arg);			\
	}								\
	break

#define RV_COMMAND_WITHOUT_REQUEST(number, handler)			\
	case number:							\
		ret = handler(file, arg);				\
		break

static noinline int rv_ioctl_other(struct rv_rank *rank, unsigned int cmd, void __user *arg)
{
	struct rv_gpu *gpu = rv_rank_gpu(rank);

	return gpu ? rv_cmd_gpu_ioctl(rank, gpu, cmd, arg) : rv_refuse(-ENOTTY, UNKNOWN_COMMAND);
}

long rv_ioctl(struct file *filp, unsigned int cmd, unsigned long user_arg)
{
	struct rv_file *file = filp->private_data;
	void __user *arg = (void __user *)user_arg;
	int ret;

	switch (cmd) {
	RV_COMMAND(RV_IOCTL_CAPABILITY, rv_cmd_capability, rv_capability_params, resv2);
	RV_COMMAND_WITHOUT_REQUEST(RV_IOCTL_QUERY_R2, rv_cmd_query);
	RV_COMMAND(RV_IOCTL_ATTACH, rv_cmd_attach, rv_attach_params_in, hb_interval);
	RV_COMMAND(RV_IOCTL_ATTACH_R5, rv_cmd_attach, rv_attach_params_in, hb_interval);
	RV_COMMAND(RV_IOCTL_REG_MEM, rv_cmd_reg_mem, rv_mem_params_in, pad);
	RV_COMMAND(RV_IOCTL_REG_MEM_R4, rv_cmd_reg_mem_old, rv_mem_params_in, pad);
	RV_COMMAND(RV_IOCTL_REG_MEM_R1, rv_cmd_reg_mem_old, rv_mem_params_in, pad);
	RV_COMMAND(RV_IOCTL_DEREG_MEM, rv_cmd_dereg_mem, rv_dereg_params_in, pad);
	RV_COMMAND(RV_IOCTL_EVICT, rv_cmd_evict, rv_evict_params_in, search);
	RV_COMMAND(RV_IOCTL_HIT_TABLE, rv_cmd_hit_table, rv_hit_table_params, flags);
	RV_COMMAND(RV_IOCTL_HIT_RELEASE, rv_cmd_hit_release, rv_hit_release_params, flags);
	RV_COMMAND(RV_IOCTL_CONN_CREATE, rv_cmd_conn_create, rv_conn_create_params_in, rem_addr);
	RV_COMMAND(RV_IOCTL_CONN_CONNECT, rv_cmd_conn_connect, rv_conn_connect_params_in, path);
	RV_COMMAND(RV_IOCTL_CONN_CONNECTED, rv_cmd_conn_connected,
		   rv_conn_connected_params_in, handle);
	RV_COMMAND(RV_IOCTL_CONN_GET_CONN_COUNT, rv_cmd_conn_count,
		   rv_conn_get_conn_count_params_in, index);
	RV_COMMAND(RV_IOCTL_CONN_RELEASE, rv_cmd_conn_release, rv_conn_release_params, flags);
	RV_COMMAND(RV_IOCTL_SUBSCRIBE, rv_cmd_subscribe, rv_subscribe_params, flags);
	RV_COMMAND(RV_IOCTL_POST_RDMA_WR_IMMED, rv_cmd_post, rv_post_write_params_in, pad);
	RV_COMMAND(RV_IOCTL_POST_BATCH, rv_cmd_post_batch, rv_batch_params, flags);
	RV_COMMAND(RV_IOCTL_CONN_GET_STATS, rv_cmd_conn_stats, rv_conn_get_stats_params_in, index);
	RV_COMMAND_WITHOUT_REQUEST(RV_IOCTL_GET_CACHE_STATS, rv_cmd_cache_stats);
	RV_COMMAND_WITHOUT_REQUEST(RV_IOCTL_GET_EVENT_STATS, rv_cmd_event_stats);
	default:
		ret = rv_ioctl_other(&file->rank, cmd, arg);
	}

	trace_rv_user_ioctl(&file->rank, cmd, ret);
	return ret;
}

long rv_compat_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	if (cmd == RV_IOCTL_REG_MEM_R1_32)
		cmd = RV_IOCTL_REG_MEM_R1;
	else if (cmd == RV_IOCTL_REG_MEM_32)
		cmd = RV_IOCTL_REG_MEM;
	return rv_ioctl(filp, cmd, (unsigned long)compat_ptr(arg));
}
