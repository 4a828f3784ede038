/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Deregistrations that fail, and the pages that must stay pinned because of them. */
#ifndef _RV_MEM_LIMBO_H
#define _RV_MEM_LIMBO_H

#include "base_device.h"

bool rv_dereg_mr(const struct rv_device *device, struct ib_mr *ibmr);
void rv_limbo_keep(struct ib_umem *umem);
void rv_limbo_device_added(const struct ib_device *ibdev);
void rv_limbo_exit(void);

#endif /* _RV_MEM_LIMBO_H */
