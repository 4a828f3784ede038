/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The devices that the driver refuses to use. */
#ifndef RVCTL_DOCTOR_REFUSAL_H
#define RVCTL_DOCTOR_REFUSAL_H

/* Returns NULL unless rv refuses the device, and else "why; what to do", to be freed. */
char *why_refused(const char *device);

#endif /* RVCTL_DOCTOR_REFUSAL_H */
