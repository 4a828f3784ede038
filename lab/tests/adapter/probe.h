/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Two connected kernel QPs on the test adapter, and memory to write between them. */
#ifndef PROBE_H
#define PROBE_H

#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

#define PROBE_PATIENCE_MS	30000
#define PROBE_DEPTH	100
#define PROBE_BYTES	SZ_4M
#define PROBE_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)
/* In place of a completion's status. */
#define PROBE_NOTHING	(-1)

struct probe_end {
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_qp_cap cap;
	unsigned int interrupts;
	bool outside_hardirq;	/* a completion handler ran there */
	int event;		/* the last one, or PROBE_NOTHING */
};

struct probe_pair {
	struct ib_pd *pd;
	struct probe_end sender;
	struct probe_end receiver;
	u64 *source;		/* what probe_write() sends */
	dma_addr_t source_dma;
	unsigned long memory;	/* PROBE_BYTES of the loading process, aligned to their size */
};

/* A fast registration. */
struct probe_region {
	unsigned int block_size;	/* 0 is a page */
	bool unpin_before_posting;
	struct ib_umem *umem;
	struct ib_mr *mr;
};

int probe_pair_create(struct probe_pair *pair, struct ib_device *device);
void probe_pair_destroy(struct probe_pair *pair);
int probe_poll(struct probe_end *end, unsigned int milliseconds);
int probe_await(struct probe_end *end);
int probe_stop(struct probe_end *end);
int probe_post_recv(struct probe_pair *pair);
int probe_post_write(struct probe_pair *pair, u32 lkey, u64 from, u32 rkey, u64 to);
int probe_write(struct probe_pair *pair, u32 rkey, u64 to);
int probe_register(struct probe_pair *pair, struct probe_region *region, size_t size);
int probe_invalidate(struct probe_pair *pair, struct probe_region *region);
void probe_release(struct probe_region *region);

#endif /* PROBE_H */
