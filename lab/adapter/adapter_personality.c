// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The personalities, read from each provider's source in Linux 6.12.  Where
 * firmware decides a limit, the figure is a choice of ours.
 */
#include <linux/moduleparam.h>

#include "adapter.h"

/* A request takes two quanta of the send queue, and 258 are reserved. */
static void irdma_round_queues(struct ib_qp_cap *cap)
{
	cap->max_send_wr = (roundup_pow_of_two(2 * cap->max_send_wr + 258) - 258) / 2;
	cap->max_recv_wr = roundup_pow_of_two(max(cap->max_recv_wr + 1, 8U)) - 1;
}

/* A request takes 192 bytes of the send queue. */
static void mlx5_round_queues(struct ib_qp_cap *cap)
{
	cap->max_send_wr = roundup_pow_of_two(192 * max(cap->max_send_wr, 1U)) / 192;
	cap->max_recv_wr = roundup_pow_of_two(max(cap->max_recv_wr, 4U));
}

static const struct adapter_reset irdma_reset = {
	.create = -EBUSY,
	.dereg = -EBUSY,
	.modify = -EINVAL,
	.event = IB_EVENT_PORT_ERR,
};

static const struct adapter_reset mlx5_reset = {
	.create = -ENOLINK,
	.modify = -ENOLINK,
	.post = -EIO,
	.can_stop_qps = true,
	.flushes = true,
	.event = IB_EVENT_DEVICE_FATAL,
};

static const struct adapter_reset bnxt_re_reset = {
	.create = -ETIMEDOUT,
	.modify = -ETIMEDOUT,
	.flushes = true,
	.event = IB_EVENT_QP_FATAL,
};

/* It is there to be refused or accepted by a client, and no suite runs on it. */
#define SKETCH(its_name, id, ...) {						\
	.name = (its_name), .driver_id = (id), .max_qp_wr = SZ_16K, .max_sge = 16,	\
	.max_mr = SZ_64K, .max_page_list = 512, .block_sizes = SZ_4K, __VA_ARGS__	\
}

const struct adapter_personality adapter_personalities[] = {
	{
		/* It follows the verbs specification, and no client knows it by name. */
		.name = "plain",
		.driver_id = RDMA_DRIVER_UNKNOWN,
		.max_qp_wr = SZ_16K,
		.max_sge = 16,
		.max_mr = SZ_256K,
		.max_page_list = 512,
		.block_sizes = SZ_4K | SZ_2M | SZ_1G,
		.responder_events = true,
	},
	{
		.name = "irdma",
		.driver_id = RDMA_DRIVER_IRDMA,
		/* It announces 4,063, but takes the 4,095 that PSM3 asks for.  rxe would not. */
		.max_qp_wr = 4095,
		.max_sge = 13,
		.max_mr = SZ_256K,
		.max_page_list = SZ_256K,
		/* The real one goes wrong only when its table is fragmented. */
		.sound_page_list = 512,
		.block_sizes = SZ_4K | SZ_2M | SZ_1G,
		/* It encodes the larger two, but has told the hardware of 4 KiB for each entry. */
		.fast_block_sizes = SZ_4K,
		/* The hardware's own delay is not in the source.  This is 0.64 ms. */
		.rnr_timer = IB_RNR_TIMER_000_64,
		.round_queues = irdma_round_queues,
		.reset = &irdma_reset,
		.lacks_srq = true,
		.always_serves_reads = true,
		.needs_udata = true,
		.finite_rnr = true,
		.responder_events = true,
		.requester_events = true,
	},
	{
		.name = "mlx5",
		.driver_id = RDMA_DRIVER_MLX5,
		.max_qp_wr = SZ_8K,
		.max_sge = 30,
		.max_mr = SZ_256K,
		.max_page_list = SZ_64K,
		.block_sizes = GENMASK(30, 12),
		.round_queues = mlx5_round_queues,
		.reset = &mlx5_reset,
		.responder_events = true,
	},
	{
		.name = "bnxt_re",
		.driver_id = RDMA_DRIVER_BNXT_RE,
		.max_qp_wr = 4351,
		.max_sge = 6,
		.max_mr = SZ_256K,
		.max_page_list = 512,
		.block_sizes = GENMASK(30, 12),
		.out_of_keys = -EIO,
		.reset = &bnxt_re_reset,
		.always_serves_reads = true,
		.drops_unpolled = true,
		.responder_events = true,
		.requester_events = true,
	},
	{
		/* The real one copies by CPU.  This one keeps the IOMMU, to catch stale keys. */
		.name = "hfi1",
		.driver_id = RDMA_DRIVER_HFI1,
		.max_qp_wr = 16383,
		.max_sge = 32,
		.max_mr = SZ_64K,
		.max_page_list = UINT_MAX,
		.block_sizes = SZ_4K,
		.software_keys = true,
		.waits_for_users = true,
	},
	SKETCH("qib", RDMA_DRIVER_QIB, .software_keys = true, .lacks_fast_reg = true),
	SKETCH("hfi1-larger-pd", RDMA_DRIVER_HFI1, .software_keys = true, .user_flag_shift = 8),
	SKETCH("hfi1-moved-flag", RDMA_DRIVER_HFI1, .software_keys = true, .user_flag_shift = 1),
	SKETCH("unknown-rdmavt", RDMA_DRIVER_UNKNOWN, .software_keys = true),
	SKETCH("mlx5-no-fast-reg", RDMA_DRIVER_MLX5, .lacks_fast_reg = true),
	SKETCH("user-verbs-only", RDMA_DRIVER_RXE, .lacks_kernel_verbs = true),
	{ }
};

static const struct adapter_personality *chosen = adapter_personalities;

static int choose_personality(const char *text, const struct kernel_param *param)
{
	for (const struct adapter_personality *p = adapter_personalities; p->name; p++) {
		if (sysfs_streq(text, p->name)) {
			WRITE_ONCE(chosen, p);
			return 0;
		}
	}
	return -EINVAL;
}

static int show_personality(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s\n", adapter_chosen_personality()->name);
}

module_param_call(personality, choose_personality, show_personality, NULL, 0644);
MODULE_PARM_DESC(personality, "Whom new devices imitate: plain, irdma, mlx5, bnxt_re or hfi1");

const struct adapter_personality *adapter_chosen_personality(void)
{
	return READ_ONCE(chosen);
}
