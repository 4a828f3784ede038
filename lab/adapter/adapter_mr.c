// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Memory regions that hold DMA addresses, in blocks, where rxe's hold pages.
 * rxe still looks keys up and checks their rights and ranges.
 */
#include <linux/iopoll.h>
#include <linux/moduleparam.h>
#include <rdma/ib_umem.h>
#include <rdma/iter.h>

#include "adapter.h"

/* rxe would serve these from its own list of pages, which is empty here. */
#define UNSERVED_ACCESS \
	(IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT)
#define COPY_PATIENCE_US	(50 * USEC_PER_SEC)

static bool hold_registrations;
module_param(hold_registrations, bool, 0644);
MODULE_PARM_DESC(hold_registrations, "Each IB_WR_REG_MR occupies its QP until this is cleared");

static atomic_t held_registrations;
module_param_named(held_registrations, held_registrations.counter, int, 0444);
MODULE_PARM_DESC(held_registrations, "How many QPs are so occupied");

static atomic_t refused_deregs;
module_param_named(refused_deregs, refused_deregs.counter, int, 0644);
MODULE_PARM_DESC(refused_deregs, "How many deregistrations are yet to fail, as in a stall");

static atomic_t overlapping_deregs;
module_param_named(overlapping_deregs, overlapping_deregs.counter, int, 0644);
MODULE_PARM_DESC(overlapping_deregs, "Counts those that found another waiting for a grace period");

static atomic_t relaxed_mrs;
module_param_named(relaxed_mrs, relaxed_mrs.counter, int, 0444);
MODULE_PARM_DESC(relaxed_mrs, "Counts the user MRs that asked for relaxed ordering");

/* Any MR but a PD's DMA MR, which stays rxe's own. */
struct adapter_mr {
	struct rxe_mr rxe;
	struct adapter_window window;
	struct ib_umem *umem;
	u32 max_blocks;
	u64 mapped_iova;	/* what ib_map_mr_sg() chose */
	struct list_head node;	/* in abandoned_mrs */
	__be64 node_guid;	/* of the device that abandoned it */
	struct rcu_head rcu;	/* rxe's lookup may still be looking */
};

/* They could not be deregistered, and have outlived their PD.  Their windows are open. */
static LIST_HEAD(abandoned_mrs);
static DEFINE_MUTEX(abandoned_mutex);

static struct adapter_mr *to_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct adapter_mr, rxe.ibmr);
}

static void mr_free(struct adapter_mr *mr)
{
	adapter_window_close(&mr->window);
	ib_umem_release(mr->umem);
	kvfree(mr->window.blocks);
	kfree_rcu(mr, rcu);
}

static void mr_destroy(struct adapter_mr *mr)
{
	/* This waits for the packets that are using the key. */
	rxe_cleanup(&mr->rxe);
	mr_free(mr);
}

/* No key finds the MR until rxe_finalize(). */
static struct adapter_mr *mr_create(struct ib_pd *pd, enum ib_mr_type type, u32 max_blocks)
{
	int ret = errors_of(pd->device)->create;
	struct adapter_mr *mr;

	if (ret)
		return ERR_PTR(ret);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->window.blocks = kvcalloc(max_blocks, sizeof(u64), GFP_KERNEL);
	if (!mr->window.blocks || rxe_add_to_pool(&to_rdev(pd->device)->mr_pool, &mr->rxe)) {
		kvfree(mr->window.blocks);
		kfree(mr);
		return ERR_PTR(personality_of(pd->device)->out_of_keys ?: -ENOMEM);
	}

	rxe_get(to_rpd(pd));
	rxe_mr_init(0, &mr->rxe);
	mr->rxe.ibmr.pd = pd;
	mr->rxe.ibmr.device = pd->device;
	mr->rxe.ibmr.type = type;
	mr->max_blocks = max_blocks;
	return mr;
}

static int mr_add_block(struct ib_mr *ibmr, u64 dma)
{
	struct adapter_mr *mr = to_mr(ibmr);

	if (mr->window.count == mr->max_blocks)
		return -ENOMEM;
	mr->window.blocks[mr->window.count++] = dma;
	return 0;
}

static int mr_open(struct adapter_mr *mr)
{
	struct ib_pd *pd = mr->rxe.ibmr.pd;

	/* No kernel client in a guest allows reads on its QPs. */
	if (personality_of(pd->device)->always_serves_reads && rdma_is_kernel_res(&pd->res) &&
	    mr->rxe.access & IB_ACCESS_REMOTE_READ)
		return adapter_fault("peers could read this region, whatever their QP allows");
	mr->rxe.access &= ~UNSERVED_ACCESS;
	mr->window.shift = ilog2(mr->rxe.ibmr.page_size);
	mr->window.iova = mr->rxe.ibmr.iova;
	mr->window.length = mr->rxe.ibmr.length;
	return adapter_window_open(&mr->window);
}

/* Takes over @umem, even if it fails. */
static struct ib_mr *reg_umem(struct ib_pd *pd, struct ib_umem *umem, u64 iova, int access)
{
	unsigned long size = ib_umem_find_best_pgsz(umem, pd->device->attrs.page_size_cap, iova);
	struct adapter_mr *mr = ERR_PTR(-EINVAL);
	struct ib_block_iter block;
	int ret;

	if (size)
		mr = mr_create(pd, IB_MR_TYPE_USER, ib_umem_num_dma_blocks(umem, size));
	if (IS_ERR(mr)) {
		ib_umem_release(umem);
		return ERR_CAST(mr);
	}

	if (access & IB_ACCESS_RELAXED_ORDERING)
		atomic_inc(&relaxed_mrs);
	mr->umem = umem;
	mr->rxe.access = access;
	mr->rxe.ibmr.page_size = size;
	mr->rxe.ibmr.iova = iova;
	mr->rxe.ibmr.length = umem->length;
	rdma_umem_for_each_dma_block(umem, &block, size)
		mr_add_block(&mr->rxe.ibmr, rdma_block_iter_dma_address(&block));
	ret = mr_open(mr);
	if (ret) {
		mr_destroy(mr);
		return ERR_PTR(ret);
	}
	mr->rxe.state = RXE_MR_STATE_VALID;
	rxe_finalize(&mr->rxe);
	return &mr->rxe.ibmr;
}

static struct ib_mr *adapter_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
					 int access, struct ib_udata *udata)
{
	struct ib_umem *umem;

	if (!udata && personality_of(pd->device)->needs_udata)
		return ERR_PTR(adapter_fault("ib_reg_user_mr() would oops on this provider"));
	umem = ib_umem_get(pd->device, start, length, access);
	return IS_ERR(umem) ? ERR_CAST(umem) : reg_umem(pd, umem, iova, access);
}

static struct ib_mr *adapter_reg_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
					int access, struct uverbs_attr_bundle *attrs)
{
	struct ib_umem_dmabuf *dmabuf;

	dmabuf = ib_umem_dmabuf_get_pinned(pd->device, offset, length, fd, access);
	return IS_ERR(dmabuf) ? ERR_CAST(dmabuf) : reg_umem(pd, &dmabuf->umem, iova, access);
}

static struct ib_mr *adapter_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_blocks)
{
	struct adapter_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG || max_blocks > personality_of(pd->device)->max_page_list)
		return ERR_PTR(-EINVAL);
	mr = mr_create(pd, type, max_blocks);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->rxe.state = RXE_MR_STATE_FREE;
	rxe_finalize(&mr->rxe);
	return &mr->rxe.ibmr;
}

static int adapter_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int entries,
			     unsigned int *offset)
{
	struct adapter_mr *mr = to_mr(ibmr);
	int ret;

	if (mr->rxe.state == RXE_MR_STATE_VALID)
		return adapter_fault("key %#x is loaded anew while it is live", ibmr->rkey);
	adapter_window_close(&mr->window);
	mr->window.count = 0;
	ret = ib_sg_to_pages(ibmr, sg, entries, offset, mr_add_block);
	mr->mapped_iova = ibmr->iova;
	return ret;
}

static void wait_while_held(void)
{
	if (!READ_ONCE(hold_registrations))
		return;
	atomic_inc(&held_registrations);
	while (READ_ONCE(hold_registrations))
		msleep(20);
	atomic_dec(&held_registrations);
}

/* Executes IB_WR_REG_MR, in the QP's work item. */
int adapter_mr_validate(struct rxe_mr *rxe)
{
	const struct adapter_personality *p = personality_of(rxe->ibmr.device);
	struct adapter_mr *mr = to_mr(&rxe->ibmr);
	u32 size = rxe->ibmr.page_size;

	wait_while_held();
	if (!(size & (p->fast_block_sizes ?: p->block_sizes)))
		return adapter_fault("%s cannot fast-register blocks of %u bytes", p->name, size);
	if (p->sound_page_list && mr->max_blocks > p->sound_page_list)
		return adapter_fault("%s would map %u blocks wrongly", p->name, mr->max_blocks);
	if ((rxe->ibmr.iova ^ mr->mapped_iova) & (size - 1))
		return adapter_fault("the IOVA and the memory have different offsets in a block");
	adapter_window_close(&mr->window);
	return mr_open(mr);
}

/* Ends IB_WR_LOCAL_INV, in the QP's work item.  The key matches no longer. */
void adapter_mr_invalidated(struct rxe_mr *rxe)
{
	unsigned int references;

	if (personality_of(rxe->ibmr.device)->software_keys)
		return;
	/* The pool and the caller hold one each.  Others are packets that are being copied. */
	smp_mb();
	WARN_ON(read_poll_timeout(kref_read, references, references <= 2, 100, COPY_PATIENCE_US,
				  false, &rxe->elem.ref_cnt));
	adapter_window_close(&to_mr(&rxe->ibmr)->window);
}

static void wait_for_grace_period(void)
{
	static atomic_t waiting;

	if (atomic_fetch_inc(&waiting))
		atomic_inc(&overlapping_deregs);
	synchronize_rcu();
	atomic_dec(&waiting);
}

static int adapter_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	int ret = errors_of(ibmr->device)->dereg;

	if (ibmr->type == IB_MR_TYPE_DMA)
		return adapter_rxe_ops->dereg_mr(ibmr, udata);
	if (ret && ibmr->type == IB_MR_TYPE_MEM_REG)
		return ret;
	if (atomic_add_unless(&refused_deregs, -1, 0))
		return -ETIMEDOUT;
	if (personality_of(ibmr->device)->software_keys)
		wait_for_grace_period();
	mr_destroy(to_mr(ibmr));
	return 0;
}

/* rxe would wait for the MRs that could not be deregistered in a reset. */
static int adapter_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct rxe_pool *pool = &to_rdev(pd->device)->mr_pool;
	struct rxe_pool_elem *elem;
	unsigned long index;

	if (!errors_of(pd->device)->dereg)
		return adapter_rxe_ops->dealloc_pd(pd, udata);

	xa_for_each(&pool->xa, index, elem) {
		struct rxe_mr *mr = rxe_pool_get_index(pool, index);
		bool abandoned = mr && mr->ibmr.pd == pd;

		if (mr)
			rxe_put(mr);
		if (abandoned) {
			rxe_cleanup(mr);
			to_mr(&mr->ibmr)->node_guid = pd->device->node_guid;
			scoped_guard(mutex, &abandoned_mutex)
				list_add(&to_mr(&mr->ibmr)->node, &abandoned_mrs);
		}
	}
	return adapter_rxe_ops->dealloc_pd(pd, udata);
}

/*
 * The hardware is reset only after its device has gone.  That ends the abandoned keys:
 * those of the adapter that comes back as @successor, or all if that is NULL.
 */
void adapter_mr_reset_hardware(const struct ib_device *successor)
{
	struct adapter_mr *mr, *next;

	guard(mutex)(&abandoned_mutex);
	list_for_each_entry_safe(mr, next, &abandoned_mrs, node) {
		if (successor && successor->node_guid != mr->node_guid)
			continue;
		list_del(&mr->node);
		mr_free(mr);
	}
}

int adapter_mr_copy(struct rxe_mr *rxe, u64 iova, void *buffer, unsigned int length,
		    enum rxe_mr_copy_dir direction)
{
	bool to_memory = direction == RXE_TO_MR_OBJ;

	if (rxe->ibmr.type == IB_MR_TYPE_DMA)
		return adapter_dma_copy(iova, buffer, length, to_memory);
	return mr_check_range(rxe, iova, length) ?:
	       adapter_window_copy(&to_mr(&rxe->ibmr)->window, iova, buffer, length, to_memory);
}

/* Turns the address that goes with an lkey into the one that goes with the rkey. */
u64 adapter_mr_local_address(struct rxe_mr *rxe, u64 address)
{
	struct ib_mr *ibmr = &rxe->ibmr;

	if (ibmr->type != IB_MR_TYPE_MEM_REG || !personality_of(ibmr->device)->software_keys)
		return address;
	return address - to_mr(ibmr)->mapped_iova + ibmr->iova;
}

const struct ib_device_ops adapter_mr_ops = {
	.alloc_mr = adapter_alloc_mr,
	.dealloc_pd = adapter_dealloc_pd,
	.dereg_mr = adapter_dereg_mr,
	.map_mr_sg = adapter_map_mr_sg,
	.reg_user_mr = adapter_reg_user_mr,
	.reg_user_mr_dmabuf = adapter_reg_dmabuf,
};
