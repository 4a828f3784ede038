/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Taking idle regions from caches, for the sake of somebody other than their rank. */
#ifndef _RV_MEM_RECLAIM_H
#define _RV_MEM_RECLAIM_H

#include "mem_cache.h"

struct rv_donor;

int rv_reclaim_init(void);
void rv_reclaim_exit(void);

struct rv_donor *rv_reclaim_enrol(struct rv_cache *cache);
void rv_reclaim_withdraw(struct rv_donor *donor);
bool rv_reclaim_give_way(const struct rv_job *job, struct rv_amount need);
bool rv_reclaim_keys(const struct rv_device *device, unsigned int count);
bool rv_reclaim_dmabufs(const struct rv_account *account, struct rv_amount need);

#endif /* _RV_MEM_RECLAIM_H */
