// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * PDs as rdmavt has them.  Key 0 stands for the kernel's memory, to peers too,
 * unless a flag in the PD says that it is a process's.
 *
 * A client can see the layout of such a PD, so the core allocates rdmavt's
 * structure, and rxe's own lives beside it.
 */
#include <rdma/rdma_vt.h>

#include "adapter.h"

struct shadow_pd {
	struct rxe_pd rxe;
	struct ib_pd *ibpd;
	u32 dma_lkey;		/* what rxe knows key 0 by */
};

static DEFINE_XARRAY(shadows);

static unsigned long index_of(const struct ib_pd *pd)
{
	return (unsigned long)pd / sizeof(*pd);
}

static struct shadow_pd *shadow_of(const struct ib_pd *pd)
{
	return xa_load(&shadows, index_of(pd));
}

static bool *user_flag(struct ib_pd *pd)
{
	return &ibpd_to_rvtpd(pd)->user + personality_of(pd->device)->user_flag_shift;
}

struct rxe_pd *adapter_rxe_pd(struct ib_pd *pd)
{
	if (personality_of(pd->device)->software_keys)
		return &shadow_of(pd)->rxe;
	return container_of(pd, struct rxe_pd, ibpd);
}

static int adapter_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct shadow_pd *shadow = kzalloc(sizeof(*shadow), GFP_KERNEL);
	int ret;

	if (!shadow)
		return -ENOMEM;
	shadow->ibpd = pd;
	shadow->rxe.ibpd.device = pd->device;
	*user_flag(pd) = !!udata;
	ret = xa_insert(&shadows, index_of(pd), shadow, GFP_KERNEL) ?:
	      adapter_rxe_ops->alloc_pd(pd, udata);
	if (ret) {
		xa_erase(&shadows, index_of(pd));
		kfree(shadow);
	}
	return ret;
}

/* Where the flag is not, another build keeps something else. */
static void check_first_member(struct ib_pd *pd)
{
	if (personality_of(pd->device)->user_flag_shift && ibpd_to_rvtpd(pd)->user)
		adapter_fault("a client has changed a PD whose layout it does not know");
}

static int adapter_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	int ret = adapter_mr_ops.dealloc_pd(pd, udata);

	check_first_member(pd);
	if (!ret)
		kfree(xa_erase(&shadows, index_of(pd)));
	return ret;
}

static struct ib_mr *adapter_get_dma_mr(struct ib_pd *pd, int access)
{
	struct shadow_pd *shadow = shadow_of(pd);
	struct ib_mr *mr;

	/* Only if the size is right may a client try the flag, and then put it back. */
	if (pd->device->ops.size_ib_pd != sizeof(struct rvt_pd))
		check_first_member(pd);
	if (*user_flag(pd))
		return ERR_PTR(-EPERM);
	mr = adapter_rxe_ops->get_dma_mr(pd, access);
	if (IS_ERR(mr))
		return mr;
	shadow->dma_lkey = shadow->dma_lkey ?: mr->lkey;
	mr->lkey = 0;
	mr->rkey = 0;
	return mr;
}

/* Returns the key that rxe is to look up in place of key 0.  It has none that is 0. */
u32 adapter_key_0(struct rxe_pd *rxe, enum rxe_mr_lookup_type type)
{
	struct shadow_pd *shadow = container_of(rxe, struct shadow_pd, rxe);

	if (!personality_of(rxe->ibpd.device)->software_keys || *user_flag(shadow->ibpd))
		return 0;
	if (type == RXE_LOOKUP_LOCAL)
		return shadow->dma_lkey;
	/* The request is refused afterwards, so that the guest lives to tell of it. */
	adapter_fault("a peer reaches the kernel's memory with rkey 0");
	return 0;
}

void adapter_use_rdmavt_pds(struct ib_device *ibdev)
{
	const struct ib_device_ops ops = {
		.alloc_pd = adapter_alloc_pd,
		.dealloc_pd = adapter_dealloc_pd,
		.get_dma_mr = adapter_get_dma_mr,
		.size_ib_pd = ALIGN(offsetofend(struct rvt_pd, user) +
				    personality_of(ibdev)->user_flag_shift,
				    __alignof__(struct rvt_pd)),
	};

	ib_set_device_ops(ibdev, &ops);
}
