/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What rv has to know about a device's driver, and cannot learn from its attributes. */
#ifndef _RV_BASE_PROVIDER_H
#define _RV_BASE_PROVIDER_H

#include "rv.h"

/**
 * struct rv_provider - how one provider differs from the others
 * @driver_id: the provider
 * @max_mr_pages: if not 0, the most pages of an MR, whatever max_mr_size claims
 * @mr_bytes: what it allocates for even a small MR, if that is much more than rxe does
 * @max_fast_pages: if not 0, the longest page list that fast registration may
 *	be trusted with, whatever max_fast_reg_page_list_len claims
 * @large_fast_blocks: fast registration maps blocks of 2 MiB and 1 GiB rightly,
 *	if the device announces them
 * @key_0_opens_kernel: in a kernel's PD, key 0 makes an address a kernel pointer
 * @registers_user_memory: ib_reg_user_mr() works in a kernel PD.  Otherwise rv
 *	needs fast registration.
 * @relaxes_kernel_mrs: it gives the MRs of kernel clients relaxed ordering unasked,
 *	so its completions follow their data even then.  ib_reg_user_mr() has to ask.
 * @dereg_waits_for_rcu: each deregistration takes a grace period
 * @full_is_eio: a device that has no room for another MR may give -EIO
 * @lkey_keeps_dma_address: after a fast registration, an lkey goes with the
 *	address that ib_map_mr_sg() chose, even if the IOVA was changed since
 * @invalidation_overtakes: IB_WR_LOCAL_INV can complete while a packet is still
 *	being copied into the MR's pages.  Only destroying the MR waits for that.
 * @retries_rnr_for_ever: an RNR retry count of 7 means that, as it should
 * @keeps_completions: those that were not yet polled survive an error of their QP
 * @flushes_shared_cqs: a QP is flushed whatever other QPs put into its CQ.  irdma waits
 *	for the CQ to be empty, and on bnxt_re another QP's entry can block it.
 */
struct rv_provider {
	enum rdma_driver_id driver_id;
	u32 max_mr_pages;
	u32 mr_bytes;
	u32 max_fast_pages;
	bool large_fast_blocks;
	bool registers_user_memory;
	bool key_0_opens_kernel;
	bool relaxes_kernel_mrs;
	bool dereg_waits_for_rcu;
	bool full_is_eio;
	bool lkey_keeps_dma_address;
	bool invalidation_overtakes;
	bool retries_rnr_for_ever;
	bool keeps_completions;
	bool flushes_shared_cqs;
};

const struct rv_provider *rv_provider_of(const struct ib_device *ibdev);
int rv_provider_mr_errno(const struct rv_provider *provider, int err);

#endif /* _RV_BASE_PROVIDER_H */
