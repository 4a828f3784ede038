/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Stands in for struct ib_umem where that lacks members which the driver reads.  The core
 * still pins, charges and maps the pages.  Such a core imports no dma-bufs for rv.
 */
#ifndef _RV_UMEM_H
#define _RV_UMEM_H

#include <linux/slab.h>
#include <rdma/ib_umem.h>
#include <rdma/uverbs_ioctl.h>

struct rv_umem {
	struct ib_umem *core;
	struct ib_device *ibdev;
	unsigned long address;
	size_t length;
	bool is_dmabuf;
	struct {
		struct sg_table sgt;
	} sgt_append;
#ifdef RV_UMEM_NEEDS_CONTEXT
	struct ib_ucontext context;
#endif
};

struct rv_umem_dmabuf {
	struct dma_buf_attachment *attach;
};

#ifdef RV_UMEM_NEEDS_CONTEXT
/* The core reads only the device from the context, and does so until the release. */
static inline struct ib_umem *rv_umem_pin(struct rv_umem *umem, int access)
{
	struct uverbs_attr_bundle call = { .context = &umem->context };

	umem->context.device = umem->ibdev;
	return ib_umem_get(&call.driver_udata, umem->address, umem->length, access);
}
#else
static inline struct ib_umem *rv_umem_pin(struct rv_umem *umem, int access)
{
	return ib_umem_get(umem->ibdev, umem->address, umem->length, access);
}
#endif

static inline struct rv_umem *rv_umem_get(struct ib_device *ibdev, unsigned long address,
					  size_t length, int access)
{
	struct rv_umem *umem = kzalloc(sizeof(*umem), GFP_KERNEL_ACCOUNT);
	struct ib_umem *core;

	if (!umem)
		return ERR_PTR(-ENOMEM);
	umem->ibdev = ibdev;
	umem->address = address;
	umem->length = length;
	core = rv_umem_pin(umem, access);
	if (IS_ERR(core)) {
		kfree(umem);
		return ERR_CAST(core);
	}
	umem->core = core;
#ifdef RV_UMEM_HAS_SG_HEAD
	/* The table's own count is from before an IOMMU has merged its entries. */
	umem->sgt_append.sgt.sgl = core->sg_head.sgl;
	umem->sgt_append.sgt.nents = core->nmap;
#else
	umem->sgt_append.sgt = core->sgt_append.sgt;
#endif
	return umem;
}

static inline void rv_umem_release(struct rv_umem *umem)
{
	ib_umem_release(umem->core);
	kfree(umem);
}

#define ib_umem rv_umem
#define ib_umem_get rv_umem_get
#define ib_umem_release rv_umem_release
#define ib_umem_find_best_pgsz(umem, ...) ib_umem_find_best_pgsz((umem)->core, __VA_ARGS__)
#define ib_umem_num_dma_blocks(umem, size) ib_umem_num_dma_blocks((umem)->core, size)
/* Its one use is behind a test of is_dmabuf. */
#define to_ib_umem_dmabuf(umem) ((struct rv_umem_dmabuf *)(umem))

#endif /* _RV_UMEM_H */
