/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The test adapter: rxe, made to behave as hardware does.  It is for the lab's
 * guests only.  docs/rv-testing.rst says what it imitates.
 *
 * Most of it is verbs that stand in front of rxe's own.  The traits of queues
 * apply to the kernel's RC QPs only: user space reaches its queues without the
 * kernel, and the MAD layer is not under test.
 */
#ifndef ADAPTER_H
#define ADAPTER_H

#include <linux/interval_tree.h>

#include "rxe.h"

/**
 * struct adapter_reset - how a provider behaves from a fatal error until its removal
 * @create: the error of each verb that creates something
 * @dereg: the error of ib_dereg_mr(), or 0
 * @modify: the error of ib_modify_qp()
 * @post: the error of posting, or 0
 * @can_stop_qps: moving a QP to error or reset still succeeds
 * @flushes: all unpolled work is flushed; otherwise nothing ever is
 * @event: how it tells its clients; IB_EVENT_QP_FATAL goes to each QP
 */
struct adapter_reset {
	int create;
	int dereg;
	int modify;
	int post;
	bool can_stop_qps;
	bool flushes;
	enum ib_event_type event;
};

/**
 * struct adapter_personality - what one provider does, as its source has it
 * @name: the value of the parameter "personality"
 * @driver_id: what kernel clients see
 * @max_qp_wr: as in &struct ib_device_attr
 * @max_sge: the same
 * @max_mr: the same
 * @max_page_list: the announced length of a fast registration's list
 * @sound_page_list: if not 0, a longer list is accepted and mapped wrongly
 * @block_sizes: the announced page_size_cap
 * @fast_block_sizes: if not 0, fast registration can be trusted with these only
 * @out_of_keys: if not 0, the error for one MR too many, in place of -ENOMEM
 * @rnr_timer: if not 0, it takes the place of the QP's min_rnr_timer
 * @round_queues: turns the requested depths into those that the QP gets
 * @reset: NULL if the device has no reset that clients see
 * @lacks_srq: it has no shared receive queues
 * @lacks_fast_reg: it has no fast registration
 * @lacks_kernel_verbs: it serves only user space
 * @always_serves_reads: a QP allows remote reads, whatever its access flags say
 * @user_flag_shift: by how many bytes a vendor's build has moved rvt_pd's flag
 * @needs_udata: ib_reg_user_mr() would oops
 * @software_keys: as in rdmavt, rkey 0 opens a kernel PD's memory, an lkey keeps
 *	its mapped address, only deregistration waits for a copy in progress, and
 *	that takes an RCU grace period
 * @finite_rnr: an RNR retry count of 7 does not mean "for ever"
 * @drops_unpolled: an error turns a QP's unpolled completions into flushes,
 *	which raise no interrupt until the next post
 * @responder_events: a responder's error is a QP event, and no completion
 * @requester_events: a requester's error is a QP event too
 * @waits_for_users: removal cannot disassociate user contexts
 */
struct adapter_personality {
	const char *name;
	enum rdma_driver_id driver_id;
	u32 max_qp_wr;
	u32 max_sge;
	u32 max_mr;
	u32 max_page_list;
	u32 sound_page_list;
	u64 block_sizes;
	u64 fast_block_sizes;
	int out_of_keys;
	u8 rnr_timer;
	void (*round_queues)(struct ib_qp_cap *cap);
	const struct adapter_reset *reset;
	bool lacks_srq;
	bool lacks_fast_reg;
	bool lacks_kernel_verbs;
	bool always_serves_reads;
	u8 user_flag_shift;
	bool needs_udata;
	bool software_keys;
	bool finite_rnr;
	bool drops_unpolled;
	bool responder_events;
	bool requester_events;
	bool waits_for_users;
};

/* adapter_personality.c */
extern const struct adapter_personality adapter_personalities[];
const struct adapter_personality *adapter_chosen_personality(void);

static inline const struct adapter_personality *personality_of(struct ib_device *ibdev)
{
	return to_rdev(ibdev)->personality;
}

/* The errors that verbs give now: none, unless the device is in a reset. */
static inline const struct adapter_reset *errors_of(struct ib_device *ibdev)
{
	static const struct adapter_reset none;

	return READ_ONCE(to_rdev(ibdev)->resetting) ? personality_of(ibdev)->reset : &none;
}

/* adapter_pci.c */
struct adapter_interrupt {
	struct list_head node;
	struct ib_cq *cq;
};

int adapter_pci_init(void);
void adapter_pci_exit(void);
void adapter_interrupt_raise(struct adapter_interrupt *interrupt);
void adapter_interrupt_cancel(struct adapter_interrupt *interrupt);

/**
 * struct adapter_window - the memory that one key opens
 * @hull: from its lowest DMA address to its highest, in the tree of open windows
 * @blocks: the DMA address of each block
 * @count: how many there are
 * @shift: the logarithm of their size
 * @iova: the first address that the key takes.  As in hardware, its low bits
 *	are the offset in the first block.
 * @length: in bytes
 * @open: its memory must stay mapped
 * @broken: it did not, so the adapter keeps out
 */
struct adapter_window {
	struct interval_tree_node hull;
	u64 *blocks;
	u32 count;
	u32 shift;
	u64 iova;
	u64 length;
	bool open;
	bool broken;
};

/* adapter_dma.c */
int adapter_dma_init(void);
void adapter_dma_exit(void);
__printf(1, 2) int adapter_fault(const char *format, ...);
int adapter_dma_copy(u64 dma, void *buffer, unsigned int length, bool to_memory);
int adapter_window_open(struct adapter_window *window);
void adapter_window_close(struct adapter_window *window);
int adapter_window_copy(const struct adapter_window *window, u64 iova, void *buffer,
			unsigned int length, bool to_memory);
void adapter_expect_faults(void);
unsigned int adapter_collect_faults(void);

/* adapter_gpu.c */
int adapter_gpu_init(void);
void adapter_gpu_exit(void);
void __iomem *adapter_gpu_memory(phys_addr_t phys);

/* adapter_mr.c */
extern const struct ib_device_ops adapter_mr_ops;
void adapter_mr_reset_hardware(const struct ib_device *successor);

/* adapter_pd.c */
void adapter_use_rdmavt_pds(struct ib_device *ibdev);

/* adapter_queues.c */
extern const struct ib_device_ops adapter_queue_ops;
void adapter_qp_reset_device(struct rxe_qp *rxe);

/* adapter_reset.c */
void adapter_reset_init(void);
void adapter_reset_exit(void);

/* adapter_device.c: the verbs that the adapter's own stand in front of. */
extern const struct ib_device_ops *adapter_rxe_ops;

#endif /* ADAPTER_H */
