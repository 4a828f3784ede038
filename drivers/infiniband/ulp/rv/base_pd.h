/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Protection domains in which a peer reaches nothing but what was registered. */
#ifndef _RV_BASE_PD_H
#define _RV_BASE_PD_H

#include "rv.h"

struct ib_pd *rv_pd_alloc(struct ib_device *ibdev);
bool rv_pds_are_unsafe(struct ib_device *ibdev);

#endif /* _RV_BASE_PD_H */
