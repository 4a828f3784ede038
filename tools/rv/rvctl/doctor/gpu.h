/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Whether a job's GPU memory will go through rv. */
#ifndef RVCTL_DOCTOR_GPU_H
#define RVCTL_DOCTOR_GPU_H

#include "rails.h"

/* The check "gpu", on @device alone if it is not NULL.  It follows check_libfabric(). */
void check_gpu(const char *device, const struct rails *rails, bool driver_works);

#endif /* RVCTL_DOCTOR_GPU_H */
