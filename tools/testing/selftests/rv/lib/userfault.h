/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Page faults that last until a test ends them, also those that the kernel takes. */
#ifndef RV_SELFTESTS_USERFAULT_H
#define RV_SELFTESTS_USERFAULT_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns a descriptor that is told when a missing or protected page of the
 * range faults.  Closing it lets every fault go on.
 */
int userfault_watch(void *pages, size_t length);
/* Makes stores to @page fault, or lets them go on. */
int userfault_protect(int fd, void *page, bool protect);
/* The page of a fault that has not been reported yet, or NULL. */
void *userfault_next(int fd);

#endif /* RV_SELFTESTS_USERFAULT_H */
