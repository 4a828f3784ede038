/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What a job needs for fast registration.  The rest is behind rv_mr_fast_ops. */
#ifndef _RV_MEM_MR_FAST_H
#define _RV_MEM_MR_FAST_H

#include "base_job.h"

struct rv_fast_pool *rv_fast_pool_create(struct rv_job *job);
void rv_fast_pool_destroy(struct rv_fast_pool *pool);
void rv_fast_pool_trim(struct rv_fast_pool *pool);
unsigned long rv_fast_base_block(const struct ib_device *ibdev);
u64 rv_fast_job_max_size(const struct rv_job *job);

#endif /* _RV_MEM_MR_FAST_H */
