// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <linux/delay.h>
#include <linux/mman.h>
#include <rdma/ib_cache.h>

#include "probe.h"

#define PORT		1
#define GID_INDEX	1

static void on_completion(struct ib_cq *cq, void *context)
{
	struct probe_end *end = context;

	end->outside_hardirq |= !in_hardirq();
	WRITE_ONCE(end->interrupts, end->interrupts + 1);
}

static void on_event(struct ib_event *event, void *context)
{
	struct probe_end *end = context;

	WRITE_ONCE(end->event, event->event);
}

static int end_create(struct probe_end *end, struct ib_pd *pd)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 4 * PROBE_DEPTH };
	struct ib_qp_init_attr init = {
		.event_handler = on_event,
		.qp_context = end,
		.cap = { PROBE_DEPTH, PROBE_DEPTH, 1, 1 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};

	end->event = PROBE_NOTHING;
	end->cq = ib_create_cq(pd->device, on_completion, NULL, end, &cq_attr);
	if (IS_ERR(end->cq))
		return PTR_ERR(end->cq);
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	end->qp = ib_create_qp(pd, &init);
	end->cap = init.cap;
	return PTR_ERR_OR_ZERO(end->qp) ?: ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP);
}

static void end_destroy(struct probe_end *end)
{
	if (!IS_ERR_OR_NULL(end->qp))
		ib_destroy_qp(end->qp);
	if (!IS_ERR_OR_NULL(end->cq))
		ib_destroy_cq(end->cq);
}

static int end_connect(struct probe_end *end, const struct probe_end *other)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	const struct ib_gid_attr *gid = rdma_get_gid_attr(end->qp->device, PORT, GID_INDEX);
	struct ib_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = PROBE_ACCESS,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = other->qp->qp_num,
		.min_rnr_timer = IB_RNR_TIMER_000_01,
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = PORT },
	};
	union ib_gid own;
	int ret;

	if (IS_ERR(gid))
		return PTR_ERR(gid);
	own = gid->gid;
	ret = rdma_read_gid_l2_fields(gid, NULL, attr.ah_attr.roce.dmac);
	rdma_put_gid_attr(gid);
	rdma_ah_set_grh(&attr.ah_attr, &own, 0, GID_INDEX, 64, 0);
	for (attr.qp_state = IB_QPS_INIT; !ret && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		ret = ib_modify_qp(end->qp, &attr, IB_QP_STATE | masks[attr.qp_state]);
	return ret;
}

/* The pair must be destroyed even if this fails.  Its memory goes with the process. */
int probe_pair_create(struct probe_pair *pair, struct ib_device *device)
{
	*pair = (struct probe_pair) { .pd = ib_alloc_pd(device, 0) };
	if (IS_ERR(pair->pd))
		return PTR_ERR(pair->pd);
	pair->source = dma_alloc_coherent(device->dma_device, PAGE_SIZE, &pair->source_dma,
					  GFP_KERNEL);
	pair->memory = vm_mmap(NULL, 0, 2 * PROBE_BYTES, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, 0);
	if (!pair->source || IS_ERR_VALUE(pair->memory))
		return -ENOMEM;
	pair->memory = ALIGN(pair->memory, PROBE_BYTES);
	*pair->source = get_random_u64() | 1;
	return end_create(&pair->sender, pair->pd) ?: end_create(&pair->receiver, pair->pd) ?:
	       end_connect(&pair->sender, &pair->receiver) ?:
	       end_connect(&pair->receiver, &pair->sender);
}

void probe_pair_destroy(struct probe_pair *pair)
{
	if (IS_ERR(pair->pd))
		return;
	end_destroy(&pair->sender);
	end_destroy(&pair->receiver);
	if (pair->source)
		dma_free_coherent(pair->pd->device->dma_device, PAGE_SIZE, pair->source,
				  pair->source_dma);
	ib_dealloc_pd(pair->pd);
}

/* Returns the status of the next completion. */
int probe_poll(struct probe_end *end, unsigned int milliseconds)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(milliseconds);
	struct ib_wc wc;

	while (!ib_poll_cq(end->cq, 1, &wc)) {
		if (time_after(jiffies, deadline))
			return PROBE_NOTHING;
		fsleep(USEC_PER_MSEC);
	}
	return wc.status;
}

int probe_await(struct probe_end *end)
{
	return probe_poll(end, PROBE_PATIENCE_MS);
}

int probe_stop(struct probe_end *end)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(end->qp, &attr, IB_QP_STATE);
}

int probe_post_recv(struct probe_pair *pair)
{
	struct ib_recv_wr wr = {};

	return ib_post_recv(pair->receiver.qp, &wr, NULL);
}

int probe_post_write(struct probe_pair *pair, u32 lkey, u64 from, u32 rkey, u64 to)
{
	struct ib_sge sge = { .addr = from, .length = sizeof(u64), .lkey = lkey };
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE_WITH_IMM, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = to,
		.rkey = rkey,
	};

	return ib_post_send(pair->sender.qp, &write.wr, NULL);
}

/* Writes the pair's source, and returns the sender's status. */
int probe_write(struct probe_pair *pair, u32 rkey, u64 to)
{
	return probe_post_recv(pair) ?:
	       probe_post_write(pair, pair->pd->local_dma_lkey, pair->source_dma, rkey, to) ?:
	       probe_await(&pair->sender);
}

/* Registers the start of the pair's memory at its own address.  Release it in any case. */
int probe_register(struct probe_pair *pair, struct probe_region *region, size_t size)
{
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .access = PROBE_ACCESS };
	unsigned int block_size = region->block_size ?: PAGE_SIZE;
	struct sg_table *sgt;

	region->mr = ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG, size / block_size);
	region->umem = ib_umem_get(pair->pd->device, pair->memory, size, PROBE_ACCESS);
	if (IS_ERR(region->mr) || IS_ERR(region->umem))
		return PTR_ERR_OR_ZERO(region->mr) ?: PTR_ERR(region->umem);
	sgt = &region->umem->sgt_append.sgt;
	if (ib_map_mr_sg(region->mr, sgt->sgl, sgt->nents, NULL, block_size) != sgt->nents)
		return -EFAULT;
	if (region->unpin_before_posting)
		ib_umem_release(xchg(&region->umem, NULL));
	region->mr->iova = pair->memory;
	reg.mr = region->mr;
	reg.key = region->mr->rkey;
	return ib_post_send(pair->sender.qp, &reg.wr, NULL) ?: probe_await(&pair->sender);
}

int probe_invalidate(struct probe_pair *pair, struct probe_region *region)
{
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV };

	wr.ex.invalidate_rkey = region->mr->rkey;
	return ib_post_send(pair->sender.qp, &wr, NULL) ?: probe_await(&pair->sender);
}

void probe_release(struct probe_region *region)
{
	if (!IS_ERR_OR_NULL(region->mr))
		ib_dereg_mr(region->mr);
	if (!IS_ERR_OR_NULL(region->umem))
		ib_umem_release(region->umem);
	*region = (struct probe_region) {};
}
