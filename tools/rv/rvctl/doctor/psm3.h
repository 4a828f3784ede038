/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* PSM3's own settings, and what follows from them. */
#ifndef RVCTL_DOCTOR_PSM3_H
#define RVCTL_DOCTOR_PSM3_H

#include "../rvctl.h"

/* The values of PSM3_RDMA */
enum {
	PSM3_RDMA_NONE,
	PSM3_RDMA_RV,
};

/* The values of PSM3_MR_CACHE_MODE that need something of the node */
enum {
	PSM3_CACHE_IN_RV = 1,
	PSM3_CACHE_WITH_USERFAULTFD,
};

/* Reads a number as PSM3 does: all of it decimal, or else all of it hexadecimal. */
bool psm3_parse_number(const char *text, uint32_t *value);
/* A setting, or PSM3's default if it is missing or no number. */
uint32_t psm3_number(const char *name);

uint32_t psm3_rdma_mode(void);
/* How PSM3 caches the registrations of its own QPs; 0 if it makes or keeps none. */
uint32_t psm3_own_cache(void);
/* The largest rendezvous window in bytes, and the setting that it is from or NULL. */
uint64_t psm3_window(const char **name);
/* The same for GPU memory, under oneAPI. */
uint64_t psm3_gpu_window(void);
/* How many windows PSM3 may have registered at once, on one rail. */
uint64_t psm3_windows_in_flight(void);

/* The check "psm3": do the settings use rv, and can rv serve them? */
void check_psm3(void);

#endif /* RVCTL_DOCTOR_PSM3_H */
