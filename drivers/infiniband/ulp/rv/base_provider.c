// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The table of providers.  No other file looks at a driver's ID. */
#include <linux/slab.h>

#include "base_provider.h"

static const struct rv_provider rv_providers[] = {
	{
		/* It ignores the udata, for which ib_reg_user_mr() passes NULL. */
		.driver_id = RDMA_DRIVER_MLX5,
		.large_fast_blocks = true,
		.retries_rnr_for_ever = true,
		.keeps_completions = true,
		.flushes_shared_cqs = true,
		.relaxes_kernel_mrs = true,
		.registers_user_memory = true,
	},
	{
		/*
		 * It ignores the udata too.  Its invalidation can overtake a
		 * packet, but it uses fast registration only under force_fr,
		 * where tests are meant to reach the code that real adapters run.
		 */
		.driver_id = RDMA_DRIVER_RXE,
		.retries_rnr_for_ever = true,
		.keeps_completions = true,
		.flushes_shared_cqs = true,
		/* It gets 16 bytes for each page from one kmalloc(), which warns if it cannot. */
		.max_mr_pages = KMALLOC_MAX_SIZE / 16,
		.registers_user_memory = true,
	},
	{
		/* ib_reg_user_mr() would oops, as irdma dereferences the udata. */
		.driver_id = RDMA_DRIVER_IRDMA,
		/*
		 * A longer list may be allocated in two levels, which
		 * IB_WR_REG_MR takes for one.  Large blocks are doubtful, as an
		 * MR is allocated for a length of one page for each entry.
		 */
		.max_fast_pages = 512,
		.keeps_completions = true,
	},
	{
		/*
		 * hfi1 builds on rdmavt, which checks keys and copies packets in
		 * software.  Only a deregistration revokes there, so a pool of MRs
		 * for fast registration would save nothing.
		 */
		.driver_id = RDMA_DRIVER_HFI1,
		.mr_bytes = 6 * SZ_1K,
		.key_0_opens_kernel = true,
		.retries_rnr_for_ever = true,
		.keeps_completions = true,
		.flushes_shared_cqs = true,
		.registers_user_memory = true,
		.dereg_waits_for_rcu = true,
		.lkey_keeps_dma_address = true,
		.invalidation_overtakes = true,
	},
	{
		/* It needs no udata, and passes on each refusal of its firmware as -EIO. */
		.driver_id = RDMA_DRIVER_BNXT_RE,
		.mr_bytes = 6 * PAGE_SIZE,
		.retries_rnr_for_ever = true,
		.registers_user_memory = true,
		.full_is_eio = true,
	},
	{
		/* qib builds on rdmavt too. */
		.driver_id = RDMA_DRIVER_QIB,
		.key_0_opens_kernel = true,
		.lkey_keeps_dma_address = true,
		.invalidation_overtakes = true,
	},
};

/* Any other provider gets fast registration, and is spared all that a known one gets wrong. */
static const struct rv_provider rv_unknown_provider = {
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.full_is_eio = true,
	.max_fast_pages = 512,
	.invalidation_overtakes = true,
};

/**
 * rv_provider_of() - look up a device's provider
 * @ibdev: the device
 *
 * Return: the provider's row of the table; never NULL.
 */
const struct rv_provider *rv_provider_of(const struct ib_device *ibdev)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rv_providers); i++)
		if (rv_providers[i].driver_id == ibdev->ops.driver_id)
			return &rv_providers[i];
	return &rv_unknown_provider;
}

/**
 * rv_provider_mr_errno() - tell a full device from a broken one
 * @provider: the provider
 * @err: the error with which it has refused to make an MR
 *
 * Return: -ENOMEM if destroying other MRs may help, and otherwise @err.
 */
int rv_provider_mr_errno(const struct rv_provider *provider, int err)
{
	/* mlx5 gives -EAGAIN when its firmware lacks a resource. */
	if (err == -EAGAIN || err == -ENOSPC || (err == -EIO && provider->full_is_eio))
		return -ENOMEM;
	return err;
}
