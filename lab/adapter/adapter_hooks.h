/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Where the patched rxe calls the test adapter. */
#ifndef ADAPTER_HOOKS_H
#define ADAPTER_HOOKS_H

int adapter_init(void);
void adapter_exit(void);
void adapter_init_device(struct rxe_dev *rxe, const struct ib_device_ops *rxe_ops);
struct device *adapter_dma_device(void);

int adapter_mr_copy(struct rxe_mr *rxe, u64 iova, void *buffer, unsigned int length,
		    enum rxe_mr_copy_dir direction);
u64 adapter_mr_local_address(struct rxe_mr *rxe, u64 address);
int adapter_mr_validate(struct rxe_mr *rxe);
void adapter_mr_invalidated(struct rxe_mr *rxe);
u32 adapter_key_0(struct rxe_pd *rxe, enum rxe_mr_lookup_type type);

void adapter_cq_signal(struct rxe_cq *rxe, const struct rxe_cqe *cqe);
void adapter_qp_failed(struct rxe_qp *rxe);

#endif /* ADAPTER_HOOKS_H */
