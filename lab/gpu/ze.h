/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A stand-in for libze_loader.so.1, for tests only: one GPU whose memory is
 * udmabufs.  It has the functions that libfabric looks up, and no others.
 */
#ifndef RV_LAB_ZE_H
#define RV_LAB_ZE_H

#include <level_zero/ze_api.h>
#include <stdbool.h>

/* Objects without state all have this handle, which nothing dereferences. */
#define STATELESS ((void *)"stand-in")

extern struct _ze_device_handle_t the_device;

/* Fails if either range begins in an allocation and runs past its end. */
bool memory_copy(void *to, const void *from, size_t size);

#endif /* RV_LAB_ZE_H */
