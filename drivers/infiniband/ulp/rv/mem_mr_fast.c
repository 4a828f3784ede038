// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Fast registration.
 *
 * To register, pin the pages, load them into a pooled MR and execute
 * IB_WR_REG_MR.  To revoke, execute IB_WR_LOCAL_INV, and unpin only after its
 * completion.  An MR whose request failed is in an unknown state, so it is
 * destroyed, which revokes it too.
 */
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "base_fault.h"
#include "base_module.h"
#include "mem_limbo.h"
#include "mem_mr.h"
#include "mem_mr_fast.h"
#include "mem_regqp.h"

/* Pooled MRs have room for 2^0 to 2^18 pages. */
#define RV_FAST_ORDERS		19
#define RV_POOL_MAX_MRS		256
#define RV_POOL_MAX_PAGES	SZ_64K
/* About what a provider allocates for a full pool and its first QP. */
#define RV_POOL_BYTES		(3 * SZ_512K)
#define RV_REGISTER_TRIES	3

static_assert(RV_MR_BATCH <= RV_REGQP_MAX_CHAIN);

/* An MR from ib_alloc_mr(), which can be loaded with other pages again and again. */
struct rv_fast_mr {
	struct list_head node;		/* in the pool, while it is invalid */
	struct ib_mr *ibmr;
	struct ib_send_wr invalidate;
	u8 order;			/* it has room for 2^order pages */
	u8 uses;			/* how many keys it has had */
};

/* The invalidated MRs of a job, and the QPs that make them valid again. */
struct rv_fast_pool {
	struct rv_regqps regqps;
	struct rv_budget *budget;
	u32 max_pages;			/* in one MR */
	atomic_t created;		/* counts MRs, to vary their first keys */

	spinlock_t lock;		/* protects the rest */
	struct list_head idle[RV_FAST_ORDERS];
	unsigned int count;
	unsigned int pages;
};

static u32 rv_fast_max_pages(const struct ib_device *ibdev)
{
	u32 trusted = READ_ONCE(rv_params.max_fr_pages) ?: rv_provider_of(ibdev)->max_fast_pages;

	return min3(ibdev->attrs.max_fast_reg_page_list_len, trusted ?: U32_MAX,
		    1U << (RV_FAST_ORDERS - 1));
}

/*
 * A device maps memory in blocks.  This is the largest size of block that suits
 * any memory, or 0 if there is none.  It can be less than a page: irdma, for
 * one, has no blocks of 64 KiB.
 */
unsigned long rv_fast_base_block(const struct ib_device *ibdev)
{
	unsigned long sizes = ibdev->attrs.page_size_cap & GENMASK(PAGE_SHIFT, 0);

	return sizes ? rounddown_pow_of_two(sizes) : 0;
}

static u64 rv_fast_max_size(const struct ib_device *ibdev)
{
	if (!(ibdev->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return 0;
	return (u64)rv_fast_max_pages(ibdev) * rv_fast_base_block(ibdev);
}

/* Returns false if the MR's key may still work. */
static bool rv_fast_destroy(const struct rv_fast_pool *pool, struct rv_fast_mr *fast)
{
	bool gone = rv_dereg_mr(pool->regqps.job->device, fast->ibmr);

	kfree(fast);
	return gone;
}

/* Takes an MR of that order from the pool, or returns NULL. */
static struct rv_fast_mr *rv_fast_take(struct rv_fast_pool *pool, unsigned int order)
{
	struct rv_fast_mr *fast;

	spin_lock(&pool->lock);
	fast = list_first_entry_or_null(&pool->idle[order], struct rv_fast_mr, node);
	if (fast) {
		list_del(&fast->node);
		pool->count--;
		pool->pages -= 1U << order;
	}
	spin_unlock(&pool->lock);
	return fast;
}

/* Destroys the MRs in the pool, and returns whether there were any. */
static bool rv_fast_pool_empty(struct rv_fast_pool *pool)
{
	struct rv_fast_mr *fast;
	unsigned int order;
	bool any = false;

	for (order = 0; order < RV_FAST_ORDERS; order++) {
		while ((fast = rv_fast_take(pool, order))) {
			rv_fast_destroy(pool, fast);
			any = true;
		}
	}
	return any;
}

static struct rv_fast_mr *rv_fast_create(struct rv_job *job, unsigned int order)
{
	struct rv_fast_pool *pool = job->parts.fast_pool;
	struct rv_fast_mr *fast;
	struct ib_mr *ibmr;

	fast = kzalloc_obj(*fast, GFP_KERNEL_ACCOUNT);
	if (!fast)
		return ERR_PTR(-ENOMEM);
	ibmr = rv_try_ptr(ib_alloc_mr(job->pd, IB_MR_TYPE_MEM_REG,
				      min(1U << order, pool->max_pages)));
	if (IS_ERR(ibmr)) {
		kfree(fast);
		return ERR_PTR(rv_provider_mr_errno(job->device->provider, PTR_ERR(ibmr)));
	}
	/* The provider may have given it the key of the MR that was last destroyed. */
	ib_update_fast_reg_key(ibmr, atomic_inc_return(&pool->created));
	fast->ibmr = ibmr;
	fast->order = order;
	return fast;
}

/* Takes an MR with room for @blocks from the pool, or else allocates one. */
static struct rv_fast_mr *rv_fast_get(struct rv_job *job, unsigned int blocks)
{
	struct rv_fast_pool *pool = job->parts.fast_pool;
	unsigned int order = order_base_2(blocks);
	struct rv_fast_mr *fast = rv_fast_take(pool, order) ?: rv_fast_create(job, order);

	/* Those of other sizes hold keys and page lists. */
	if (PTR_ERR_OR_ZERO(fast) == -ENOMEM && rv_fast_pool_empty(pool))
		fast = rv_fast_create(job, order);
	return fast;
}

/*
 * Returns an invalidated MR to the pool, if that has room.  Each use changes
 * only eight bits of the key, so an MR is destroyed before it would repeat a
 * key that some peer may still remember.  Keys that are scarce go back to the
 * device, as another job may have had this region evicted to get one.
 */
static void rv_fast_recycle(struct rv_fast_pool *pool, struct rv_fast_mr *fast)
{
	unsigned int pages = 1U << fast->order;
	bool keep;

	spin_lock(&pool->lock);
	keep = fast->uses < U8_MAX && pool->count < RV_POOL_MAX_MRS &&
	       pool->pages + pages <= RV_POOL_MAX_PAGES &&
	       !rv_device_is_short_of_keys(pool->regqps.job->device);
	if (keep) {
		list_add_tail(&fast->node, &pool->idle[fast->order]);
		pool->count++;
		pool->pages += pages;
	}
	spin_unlock(&pool->lock);

	if (!keep)
		rv_fast_destroy(pool, fast);
}

/**
 * rv_fast_pool_create() - prepare a job for fast registration
 * @job: the job
 *
 * Return: an empty pool, or an error pointer.
 */
struct rv_fast_pool *rv_fast_pool_create(struct rv_job *job)
{
	struct rv_fast_pool *pool;
	unsigned int order;
	int ret;

	pool = kzalloc_obj(*pool, GFP_KERNEL_ACCOUNT);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	ret = rv_budget_charge(job->budget, RV_POOL_BYTES);
	if (ret) {
		kfree(pool);
		return ERR_PTR(ret);
	}
	pool->budget = job->budget;
	pool->max_pages = rv_fast_max_pages(job->gid.ibdev);
	rv_regqps_init(&pool->regqps, job);
	spin_lock_init(&pool->lock);
	for (order = 0; order < RV_FAST_ORDERS; order++)
		INIT_LIST_HEAD(&pool->idle[order]);
	return pool;
}

/**
 * rv_fast_pool_destroy() - free a pool, after all MRs of its job were revoked
 * @pool: the pool
 */
void rv_fast_pool_destroy(struct rv_fast_pool *pool)
{
	rv_regqps_destroy(&pool->regqps);
	rv_fast_pool_empty(pool);
	rv_budget_uncharge(pool->budget, RV_POOL_BYTES);
	kfree(pool);
}

/* For when a rank has left the job, and its last MR is revoked. */
void rv_fast_pool_trim(struct rv_fast_pool *pool)
{
	rv_regqps_trim(&pool->regqps);
}

/* Bytes in the largest MR of a job.  A later change of max_fr_pages does not move this. */
u64 rv_fast_job_max_size(const struct rv_job *job)
{
	return (u64)job->parts.fast_pool->max_pages * rv_fast_base_block(job->gid.ibdev);
}

/* Huge pages need fewer, larger blocks.  But providers announce sizes that they mishandle. */
static unsigned long rv_fast_block_size(struct ib_umem *umem)
{
	unsigned long large = umem->ibdev->attrs.page_size_cap & (SZ_2M | SZ_1G);
	unsigned long base = rv_fast_base_block(umem->ibdev);

	if (umem->length < SZ_2M || !rv_provider_of(umem->ibdev)->large_fast_blocks)
		return base;
	return max(ib_umem_find_best_pgsz(umem, base | large, umem->address), base);
}

/* Maps the pinned pages into the pooled MR, and makes it valid under a new key. */
static int rv_fast_load(struct rv_mr *mr, unsigned long block_size, u32 access)
{
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR };
	struct sg_table *sgt = &mr->umem->sgt_append.sgt;
	const struct rv_job *job = mr->client->job;
	struct ib_mr *ibmr = mr->fast->ibmr;
	u64 start = mr->umem->address;

	if (rv_try(ib_map_mr_sg(ibmr, sgt->sgl, sgt->nents, NULL, block_size)) != sgt->nents)
		return -EFAULT;

	/*
	 * ib_map_mr_sg() has set the IOVA to a DMA address, which must not reach
	 * user space.  Put the user's own address in its place.
	 */
	if (job->device->provider->lkey_keeps_dma_address)
		mr->local_offset = ibmr->iova - start;
	ibmr->iova = start;
	ib_update_fast_reg_key(ibmr, ib_inc_rkey(ibmr->rkey));
	mr->fast->uses++;

	reg.mr = ibmr;
	reg.key = ibmr->rkey;
	reg.access = access & ~IB_ACCESS_RELAXED_ORDERING;
	return rv_regqps_execute(&job->parts.fast_pool->regqps, &reg.wr);
}

static int rv_fast_reg(struct rv_mr *mr, const struct rv_mr_request *request, u32 access)
{
	size_t size = rv_range_size(request->range.start, request->range.last);
	unsigned int tries = RV_REGISTER_TRIES, blocks;
	struct rv_job *job = mr->client->job;
	unsigned long block_size;
	int ret;

	mr->umem = rv_try_ptr(ib_umem_get_va(job->gid.ibdev, request->range.start, size, access));
	if (IS_ERR(mr->umem))
		return PTR_ERR(mr->umem);
	block_size = rv_fast_block_size(mr->umem);
	blocks = ib_umem_num_dma_blocks(mr->umem, block_size);

	/* -EIO can mean that the QP had broken while it was idle, so try again. */
	do {
		mr->fast = rv_fast_get(job, blocks);
		if (IS_ERR(mr->fast)) {
			ret = PTR_ERR(mr->fast);
			break;
		}
		ret = rv_fast_load(mr, block_size, access);
		if (!ret) {
			rv_mr_take_keys(mr, mr->fast->ibmr);
			return 0;
		}
		if (!rv_fast_destroy(job->parts.fast_pool, mr->fast)) {
			rv_limbo_keep(mr->umem);
			return -EIO;
		}
	} while (ret == -EIO && --tries);

	ib_umem_release(mr->umem);
	return ret;
}

/* Returns whether the keys are now invalid.  If not, the MRs have to be destroyed. */
static bool rv_fast_invalidate(const struct rv_job *job, struct rv_mr **mrs, unsigned int count)
{
	struct ib_send_wr *chain = NULL;

	if (job->device->provider->invalidation_overtakes)
		return false;
	/* An adapter that is removed for a reset may complete nothing. */
	if (rv_device_is_removing(job->device))
		return false;

	while (count--) {
		struct ib_send_wr *wr = &mrs[count]->fast->invalidate;

		*wr = (struct ib_send_wr) {
			.next = chain,
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = mrs[count]->rkey,
		};
		chain = wr;
	}
	return !rv_regqps_execute(&job->parts.fast_pool->regqps, chain);
}

static void rv_fast_revoke(struct rv_mr **mrs, unsigned int count)
{
	const struct rv_job *job = mrs[0]->client->job;
	bool invalidated = rv_fast_invalidate(job, mrs, count);
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (invalidated) {
			rv_fast_recycle(job->parts.fast_pool, mrs[i]->fast);
		} else if (!rv_fast_destroy(job->parts.fast_pool, mrs[i]->fast)) {
			rv_limbo_keep(mrs[i]->umem);
			continue;
		}
		ib_umem_release(mrs[i]->umem);
	}
}

const struct rv_mr_ops rv_mr_fast_ops = {
	.max_size = rv_fast_max_size,
	.reg = rv_fast_reg,
	.revoke = rv_fast_revoke,
};
