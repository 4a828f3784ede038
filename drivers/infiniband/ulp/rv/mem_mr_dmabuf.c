// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Registration of dma-bufs.
 *
 * The core has no verb by which a provider would register a dma-buf for the
 * kernel, so this is fast registration on every device.
 *
 * An exporter pins and maps a whole dma-buf, however little of it is wanted.  So a
 * rank imports each once for all its MRs, and its user is charged for all of it.
 *
 * An exporter revokes a dma-buf under its reservation lock, and the keys must be
 * dead when that call returns.  So keys become valid and invalid only under that
 * lock, on the job's standby QP.
 */
#include <linux/dma-resv.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "base_fault.h"
#include "mem_gpu_trace.h"
#include "mem_limbo.h"
#include "mem_mr_dmabuf.h"
#include "mem_mr_fast.h"
#include "mem_regqp.h"

#define RV_DMABUF_TRIES 3

/**
 * struct rv_import - a dma-buf that is pinned, and mapped for the device
 * @importer: whose it is
 * @dmabuf: the dma-buf, whose reservation lock protects the last three
 * @umem: all of it
 * @refs: one for each MR, and for a registration that is under way
 * @mrs: those of its MRs whose keys may work
 * @revoked: the exporter has taken it back
 * @exposed: its device has gone without destroying an MR, whose key may still work
 */
struct rv_import {
	struct rv_importer *importer;
	struct dma_buf *dmabuf;
	struct ib_umem_dmabuf *umem;
	refcount_t refs;
	struct list_head mrs;
	bool revoked;
	bool exposed;
};

/* What an MR of a dma-buf has besides its &struct rv_mr. */
struct rv_dmabuf_mr {
	struct rv_mr *mr;
	struct rv_import *import;
	struct list_head node;		/* in the import's list, or else empty */
	bool allocated;			/* it has a provider's MR */
};

static atomic_t rv_dmabuf_keys;

/**
 * rv_dmabuf_request_init() - find the dma-buf of a request, and check the request against it
 * @request: has its first member filled in.  After success, call rv_dmabuf_request_finish().
 * @fd: see &struct rv_dmabuf_request
 * @base: the same
 * @alloc_id: the same
 *
 * Return: 0, -EINVAL, -EBADF, -ERANGE or -EACCES.
 */
int rv_dmabuf_request_init(struct rv_dmabuf_request *request, int fd, u64 base, u64 alloc_id)
{
	const struct rv_range *range = &request->mr.range;
	fmode_t needed = FMODE_READ;
	struct dma_buf *dmabuf;
	int ret = 0;

	if (!PAGE_ALIGNED(base))
		return rv_refuse(-EINVAL, BAD_BASE);
	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf))
		return rv_refuse(-EBADF, NOT_DMABUF);

	/* A lane only reads its local regions, so IB_ACCESS_LOCAL_WRITE asks for nothing. */
	if (request->mr.access & IB_ACCESS_REMOTE_WRITE)
		needed |= FMODE_WRITE;
	if (range->start < base || range->last - base >= dmabuf->size)
		ret = rv_refuse(-ERANGE, OUTSIDE_DMABUF);
	else if ((dmabuf->file->f_mode & needed) != needed)
		ret = rv_refuse(-EACCES, DMABUF_MODE);
	if (ret) {
		dma_buf_put(dmabuf);
		return ret;
	}

	request->dmabuf = dmabuf;
	request->fd = fd;
	request->base = base;
	request->alloc_id = alloc_id;
	return 0;
}

void rv_dmabuf_request_finish(struct rv_dmabuf_request *request)
{
	dma_buf_put(request->dmabuf);
}

static void rv_import_lock(struct rv_import *import)
{
	dma_resv_lock(import->dmabuf->resv, NULL);
}

static void rv_import_unlock(struct rv_import *import)
{
	dma_resv_unlock(import->dmabuf->resv);
}

/* Destroys the provider's MR, if there is one. */
static void rv_dmabuf_mr_destroy(struct rv_dmabuf_mr *part)
{
	dma_resv_assert_held(part->import->dmabuf->resv);

	if (part->allocated && !rv_dereg_mr(part->mr->client->job->device, part->mr->ibmr) &&
	    !list_empty(&part->node))
		part->import->exposed = true;
	part->allocated = false;
	list_del_init(&part->node);
}

/*
 * Ends a key that its holder may still be giving to peers.  The provider's MR stays if
 * it can, so that no other region gets that key, and with it the writes of those peers.
 */
static void rv_dmabuf_mr_invalidate(struct rv_dmabuf_mr *part)
{
	const struct rv_job *job = part->mr->client->job;
	struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = part->mr->rkey,
	};

	if (job->device->provider->invalidation_overtakes || rv_device_is_removing(job->device) ||
	    rv_standby_execute(job->parts.dmabuf_qp, &wr))
		rv_dmabuf_mr_destroy(part);
	else
		list_del_init(&part->node);
}

/*
 * The exporter's call.  Before the dma-buf is pinned, it only tells of a move, such as
 * the one that a GPU's driver makes in order to pin.  Afterwards it is a revocation.
 */
static void rv_import_revoke(struct dma_buf_attachment *attach)
{
	struct ib_umem_dmabuf *umem = attach->importer_priv;
	struct rv_import *import = umem->private;
	struct rv_dmabuf_mr *part, *next;
	struct rv_importer *importer;

	if (!import || import->revoked)
		return;
	importer = import->importer;
	trace_rv_gpu_revoke(importer->client->rank_id, rv_dmabuf_inode(import->dmabuf),
			    import->dmabuf->size);
	WRITE_ONCE(import->revoked, true);
	list_for_each_entry_safe(part, next, &import->mrs, node) {
		importer->client->lost(part->mr);
		rv_dmabuf_mr_invalidate(part);
		atomic64_inc(&importer->revoked_mrs);
	}
	if (import->exposed)
		return;
	ib_umem_dmabuf_unmap_pages(umem);
	dma_buf_unpin(attach);
	umem->pinned = 0;
}

/* The core's own for revocable pins would take that first move for a revocation. */
static const struct dma_buf_attach_ops rv_import_attach_ops = {
	.allow_peer2peer = true,
	.invalidate_mappings = rv_import_revoke,
};

/* About what the exporter and the IOMMU allocate: lists of its pages. */
static u64 rv_import_overhead(const struct dma_buf *dmabuf)
{
	return SZ_1K + 48ULL * (dmabuf->size >> PAGE_SHIFT);
}

static int rv_import_charge(struct rv_mr_client *client, const struct dma_buf *dmabuf)
{
	int ret;

	ret = rv_account_add_dmabuf(client->job->account, dmabuf->size);
	if (ret)
		return ret;
	ret = rv_budget_charge(client->budget, rv_import_overhead(dmabuf));
	if (ret)
		rv_account_remove_dmabuf(client->job->account, dmabuf->size);
	return ret;
}

static void rv_import_uncharge(struct rv_mr_client *client, const struct dma_buf *dmabuf)
{
	rv_budget_uncharge(client->budget, rv_import_overhead(dmabuf));
	rv_account_remove_dmabuf(client->job->account, dmabuf->size);
}

/* After an error, ib_umem_release() undoes as much as this has done. */
static int rv_import_pin_attached(struct rv_import *import)
{
	struct ib_umem_dmabuf *umem = import->umem;
	int ret;

	rv_import_lock(import);
	ret = rv_try(dma_buf_pin(umem->attach));
	if (!ret) {
		umem->pinned = 1;
		ret = rv_try(ib_umem_dmabuf_map_pages(umem));
	}
	if (!ret)
		umem->private = import;
	rv_import_unlock(import);
	return ret;
}

static int rv_import_errno(int err)
{
	/* Exporters give up for a signal, but callers do not expect EINTR. */
	if (err == -EINTR || err == -ERESTARTSYS)
		return restart_syscall();
	return err == -ENOMEM ? err : rv_refuse(-EOPNOTSUPP, CANNOT_IMPORT);
}

static int rv_import_pin(struct rv_import *import, int fd)
{
	struct ib_device *ibdev = import->importer->client->job->gid.ibdev;
	struct ib_umem_dmabuf *umem;
	int ret;

	umem = rv_try_ptr(ib_umem_dmabuf_get(ibdev, 0, import->dmabuf->size, fd,
					     IB_ACCESS_LOCAL_WRITE, &rv_import_attach_ops));
	if (IS_ERR(umem))
		return rv_import_errno(PTR_ERR(umem));
	/* The core has looked the descriptor up again, and another thread may have replaced it. */
	if (umem->attach->dmabuf != import->dmabuf) {
		ib_umem_release(&umem->umem);
		return rv_refuse(-EBADF, NOT_DMABUF);
	}

	import->umem = umem;
	ret = rv_import_pin_attached(import);
	if (!ret)
		return 0;
	ib_umem_release(&umem->umem);
	return rv_import_errno(ret);
}

static struct rv_import *rv_import_create(struct rv_importer *importer,
					  const struct rv_dmabuf_request *request)
{
	struct dma_buf *dmabuf = request->dmabuf;
	struct rv_import *import;
	int ret;

	import = kzalloc_obj(*import, GFP_KERNEL_ACCOUNT);
	if (!import)
		return ERR_PTR(-ENOMEM);
	import->importer = importer;
	import->dmabuf = dmabuf;
	refcount_set(&import->refs, 1);
	INIT_LIST_HEAD(&import->mrs);

	ret = rv_import_charge(importer->client, dmabuf);
	if (ret)
		goto err_free;
	ret = rv_import_pin(import, request->fd);
	if (ret)
		goto err_uncharge;
	trace_rv_gpu_pin(importer->client->rank_id, rv_dmabuf_inode(dmabuf), dmabuf->size);
	return import;

err_uncharge:
	rv_import_uncharge(importer->client, dmabuf);
err_free:
	kfree(import);
	atomic64_inc(&importer->failed_pins);
	return ERR_PTR(ret);
}

static unsigned long rv_import_key(const struct dma_buf *dmabuf)
{
	return (unsigned long)dmabuf / rounddown_pow_of_two(sizeof(*dmabuf));
}

static void rv_import_put(struct rv_import *import)
{
	struct rv_importer *importer = import->importer;
	struct dma_buf *dmabuf = import->dmabuf;

	if (!refcount_dec_and_mutex_lock(&import->refs, &importer->mutex))
		return;
	/* One that was revoked may have lost its place to a successor. */
	xa_cmpxchg(&importer->imports, rv_import_key(dmabuf), import, NULL, 0);
	mutex_unlock(&importer->mutex);

	rv_import_lock(import);
	import->umem->private = NULL;
	rv_import_unlock(import);

	trace_rv_gpu_unpin(importer->client->rank_id, rv_dmabuf_inode(dmabuf), dmabuf->size);
	rv_import_uncharge(importer->client, dmabuf);
	if (import->exposed)
		rv_limbo_keep(&import->umem->umem);
	else
		ib_umem_release(&import->umem->umem);
	kfree(import);
}

/* The registrations of one importer take turns, so no dma-buf is imported twice at once. */
static struct rv_import *rv_import_get(struct rv_importer *importer,
				       const struct rv_dmabuf_request *request)
{
	unsigned long key = rv_import_key(request->dmabuf);
	struct rv_import *import;
	int ret;

	mutex_lock(&importer->mutex);
	import = xa_load(&importer->imports, key);
	if (import && !READ_ONCE(import->revoked))
		refcount_inc(&import->refs);
	else
		import = NULL;
	mutex_unlock(&importer->mutex);
	if (import)
		return import;

	import = rv_import_create(importer, request);
	if (IS_ERR(import))
		return import;
	mutex_lock(&importer->mutex);
	ret = xa_err(xa_store(&importer->imports, key, import, GFP_KERNEL));
	mutex_unlock(&importer->mutex);
	if (!ret)
		return import;
	rv_import_put(import);
	return ERR_PTR(ret);
}

/*
 * Copies the DMA addresses of a part of a dma-buf to @to, unless that is NULL.
 * Returns how many entries they take.
 */
static unsigned int rv_import_slice(const struct rv_import *import, u64 offset, u64 size,
				    struct scatterlist *to)
{
	unsigned int count = 0, i;
	struct scatterlist *from;

	for_each_sgtable_dma_sg(&import->umem->umem.sgt_append.sgt, from, i) {
		u64 length = sg_dma_len(from);

		if (offset >= length) {
			offset -= length;
			continue;
		}
		length = min(length - offset, size);
		if (to) {
			sg_dma_address(to) = sg_dma_address(from) + offset;
			sg_dma_len(to) = length;
			to = sg_next(to);
		}
		count++;
		offset = 0;
		size -= length;
		if (!size)
			break;
	}
	return count;
}

/* Loads a part of the dma-buf into @ibmr. */
static int rv_import_map(const struct rv_import *import, struct ib_mr *ibmr, u64 offset, u64 size)
{
	unsigned long block_size = rv_fast_base_block(ibmr->device);
	struct sg_table slice;
	unsigned int count;
	int mapped;

	dma_resv_assert_held(import->dmabuf->resv);

	if (import->revoked)
		return rv_refuse(-EFAULT, DMABUF_REVOKED);
	count = rv_import_slice(import, offset, size, NULL);
	if (!count)
		return rv_refuse(-EOPNOTSUPP, CANNOT_IMPORT);
	if (sg_alloc_table(&slice, count, GFP_KERNEL))
		return -ENOMEM;
	rv_import_slice(import, offset, size, slice.sgl);
	mapped = rv_try(ib_map_mr_sg(ibmr, slice.sgl, count, NULL, block_size));
	sg_free_table(&slice);

	/* The exporter's list may be short, or not consist of whole blocks. */
	if (mapped != count || ibmr->length != size || !IS_ALIGNED(ibmr->iova, block_size))
		return rv_refuse(-EOPNOTSUPP, CANNOT_IMPORT);
	return 0;
}

/* A job's first registration of a dma-buf makes this.  It lasts as long as the job. */
static struct rv_standby_qp *rv_dmabuf_standby(struct rv_job *job)
{
	/* Pairs with the exchange below. */
	struct rv_standby_qp *standby = smp_load_acquire(&job->parts.dmabuf_qp), *other;

	if (standby)
		return standby;
	standby = rv_standby_create(job);
	if (IS_ERR(standby))
		return standby;
	other = cmpxchg(&job->parts.dmabuf_qp, NULL, standby);
	if (other)
		rv_standby_destroy(standby);
	return other ?: standby;
}

/* Loads the provider's MR and makes it valid. */
static int rv_dmabuf_mr_validate(struct rv_dmabuf_mr *part, struct rv_standby_qp *standby,
				 const struct rv_dmabuf_request *request)
{
	u64 start = request->mr.range.start, size = rv_range_size(start, request->mr.range.last);
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR };
	struct rv_mr *mr = part->mr;
	int ret;

	ret = rv_import_map(part->import, mr->ibmr, start - request->base, size);
	if (ret)
		return ret;
	/* The IOVA is a DMA address so far, which must not reach user space. */
	if (standby->job->device->provider->lkey_keeps_dma_address)
		mr->local_offset = mr->ibmr->iova - start;
	mr->ibmr->iova = start;
	/* The provider may have given it the key of the MR that was last destroyed. */
	ib_update_fast_reg_key(mr->ibmr, atomic_inc_return(&rv_dmabuf_keys));
	rv_mr_take_keys(mr, mr->ibmr);

	reg.mr = mr->ibmr;
	reg.key = mr->rkey;
	/* Peers may only write, and the device has no other reason to. */
	if (request->mr.access & IB_ACCESS_REMOTE_WRITE)
		reg.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	list_add_tail(&part->node, &part->import->mrs);
	return rv_standby_execute(standby, &reg.wr);
}

/* Gives @part a provider's MR that is valid, or else none. */
static int rv_dmabuf_mr_load(struct rv_dmabuf_mr *part, struct rv_standby_qp *standby,
			     const struct rv_dmabuf_request *request)
{
	u64 size = rv_range_size(request->mr.range.start, request->mr.range.last);
	const struct rv_job *job = standby->job;
	struct rv_mr *mr = part->mr;
	int ret;

	ret = rv_standby_prepare(standby);
	if (ret)
		return ret;
	mr->ibmr = rv_try_ptr(ib_alloc_mr(job->pd, IB_MR_TYPE_MEM_REG,
					  size >> ilog2(rv_fast_base_block(job->gid.ibdev))));
	if (IS_ERR(mr->ibmr)) {
		ret = rv_provider_mr_errno(job->device->provider, PTR_ERR(mr->ibmr));
		return ret == -ENOMEM && rv_device_is_short_of_keys(job->device) ? -ENOSPC : ret;
	}
	part->allocated = true;

	rv_import_lock(part->import);
	ret = rv_dmabuf_mr_validate(part, standby, request);
	if (ret)
		rv_dmabuf_mr_destroy(part);
	rv_import_unlock(part->import);
	return ret;
}

static void rv_dmabuf_revoke(struct rv_mr **mrs, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		struct rv_dmabuf_mr *part = mrs[i]->dmabuf;

		rv_import_lock(part->import);
		rv_dmabuf_mr_destroy(part);
		rv_import_unlock(part->import);
		rv_import_put(part->import);
		kfree(part);
	}
}

/* Its requests are of another type, so it is rv_dmabuf_register() that registers. */
static const struct rv_mr_ops rv_mr_dmabuf_ops = {
	.revoke = rv_dmabuf_revoke,
};

/**
 * rv_dmabuf_register() - get keys for a part of a dma-buf; rv_mr_revoke() undoes this
 * @importer: the rank's importer, for which no other such call is under way
 * @mr: as for rv_mr_register().  Its client's function "lost" may be called from now on.
 * @request: what to register; no more than the job's max_dmabuf_region
 *
 * Return: as for rv_mr_register(), or -ENOBUFS if the user has reached max_gpu_pinned.
 */
int rv_dmabuf_register(struct rv_importer *importer, struct rv_mr *mr,
		       const struct rv_dmabuf_request *request)
{
	struct rv_job *job = importer->client->job;
	struct rv_standby_qp *standby = rv_dmabuf_standby(job);
	unsigned int tries = RV_DMABUF_TRIES;
	struct rv_dmabuf_mr *part;
	int ret;

	if (IS_ERR(standby))
		return PTR_ERR(standby);
	part = kzalloc_obj(*part, GFP_KERNEL_ACCOUNT);
	if (!part)
		return -ENOMEM;
	part->mr = mr;
	INIT_LIST_HEAD(&part->node);

	ret = rv_cgroup_charge(&mr->cgroup, job->gid.ibdev, RDMACG_RESOURCE_HCA_OBJECT);
	if (ret)
		goto err_free;
	part->import = rv_import_get(importer, request);
	ret = PTR_ERR_OR_ZERO(part->import);
	if (ret)
		goto err_uncharge;

	/* After -EIO, the next try has a new QP. */
	do {
		ret = rv_dmabuf_mr_load(part, standby, request);
		if (!ret) {
			mr->ops = &rv_mr_dmabuf_ops;
			mr->dmabuf = part;
			atomic_inc(&job->device->nr_mrs);
			return 0;
		}
	} while (ret == -EIO && --tries);

	if (ret != -ENOMEM && ret != -ENOSPC && ret != -EOPNOTSUPP && ret != -EFAULT)
		ret = rv_refuse(-EFAULT, PIN_FAILED);
	rv_import_put(part->import);
err_uncharge:
	rv_cgroup_uncharge(mr->cgroup, job->gid.ibdev, RDMACG_RESOURCE_HCA_OBJECT);
err_free:
	kfree(part);
	return ret;
}

/* This and the next are for an MR that rv_dmabuf_register() has made. */
bool rv_dmabuf_backs(const struct dma_buf *dmabuf, const struct rv_mr *mr)
{
	return mr->dmabuf->import->dmabuf == dmabuf;
}

/* True before the client hears that the MR is lost. */
bool rv_dmabuf_is_revoked(const struct rv_mr *mr)
{
	return READ_ONCE(mr->dmabuf->import->revoked);
}

/* @importer is zeroed memory. */
void rv_importer_init(struct rv_importer *importer, struct rv_mr_client *client)
{
	client->dmabufs = true;
	importer->client = client;
	mutex_init(&importer->mutex);
	xa_init_flags(&importer->imports, XA_FLAGS_ACCOUNT);
}

void rv_importer_destroy(struct rv_importer *importer)
{
	xa_destroy(&importer->imports);
	mutex_destroy(&importer->mutex);
}

/* MODULE_IMPORT_NS() comes to this, but older kernels want its argument without quotes. */
MODULE_INFO(import_ns, "DMA_BUF");
