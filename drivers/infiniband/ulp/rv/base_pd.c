// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * In a kernel's PD, rdmavt takes key 0 to mean that the address is a kernel
 * pointer, even if the key comes from a peer.  Lanes accept writes that users
 * address, so such a PD would let them write anywhere.  rdmavt refuses key 0 in
 * the PD of a process, and has no call that makes one.  So rv sets that mark
 * itself.  Nothing else depends on it that rv uses: no lane needs the DMA lkey.
 */
#include <rdma/rdma_vt.h>

#include "base_fault.h"
#include "base_pd.h"
#include "base_provider.h"

/* This also gives away a provider that builds on rdmavt and is not in the table. */
static bool rv_pd_has_key_0(const struct ib_pd *pd)
{
	const struct ib_mr *dma_mr = pd->__internal_mr;

	return dma_mr && !dma_mr->lkey && !dma_mr->rkey;
}

/*
 * The loaded rdmavt may be a vendor's, built with another header.  To pass for
 * the one that rv knows, a new PD has the same size and has nothing set.
 */
static bool rv_pd_looks_like_rdmavt(const struct ib_pd *pd)
{
	return rv_pd_has_key_0(pd) && pd->device->ops.size_ib_pd == sizeof(struct rvt_pd) &&
	       !memchr_inv(pd + 1, 0, sizeof(struct rvt_pd) - sizeof(*pd));
}

/* rdmavt tests the same mark here as when it meets key 0. */
static bool rv_pd_refuses_dma_mr(struct ib_pd *pd)
{
	const struct ib_device_ops *ops = &pd->device->ops;
	struct ib_mr *mr = ops->get_dma_mr(pd, 0);

	if (IS_ERR(mr))
		return PTR_ERR(mr) == -EPERM;
	mr->device = pd->device;
	mr->pd = pd;
	mr->type = IB_MR_TYPE_DMA;
	ops->dereg_mr(mr, NULL);
	return false;
}

/* @pd is new, so nothing else sees the mark before it is proved or taken back. */
static bool rv_pd_make_safe(struct ib_pd *pd)
{
	if (!rv_provider_of(pd->device)->key_0_opens_kernel && !rv_pd_has_key_0(pd))
		return true;
	if (!rv_pd_looks_like_rdmavt(pd))
		return false;

	ibpd_to_rvtpd(pd)->user = true;
	if (rv_pd_refuses_dma_mr(pd))
		return true;
	ibpd_to_rvtpd(pd)->user = false;
	return false;
}

/**
 * rv_pd_alloc() - allocate a PD whose QPs may accept writes from users
 * @ibdev: the device
 *
 * Its local_dma_lkey must not be used.  ib_dealloc_pd() frees it.
 *
 * Return: the PD; -EOPNOTSUPP if it would open the kernel's memory; or -ENOMEM.
 */
struct ib_pd *rv_pd_alloc(struct ib_device *ibdev)
{
	struct ib_pd *pd = rv_try_ptr(ib_alloc_pd(ibdev, 0));

	if (IS_ERR(pd))
		return ERR_PTR(-ENOMEM);
	if (rv_pd_make_safe(pd))
		return pd;
	ib_dealloc_pd(pd);
	return ERR_PTR(-EOPNOTSUPP);
}

/* Tries one.  A device that has none to spare passes, as each job's PD is checked again. */
bool rv_pds_are_unsafe(struct ib_device *ibdev)
{
	struct ib_pd *pd = rv_pd_alloc(ibdev);

	if (IS_ERR(pd))
		return PTR_ERR(pd) == -EOPNOTSUPP;
	ib_dealloc_pd(pd);
	return false;
}
