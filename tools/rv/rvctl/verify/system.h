/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Single values from /proc and /sys.  A missing file is no error. */
#ifndef RVCTL_VERIFY_SYSTEM_H
#define RVCTL_VERIFY_SYSTEM_H

#include "../rvctl.h"

#define NO_NUMBER UINT64_MAX

/* Stores the file's first line, or nothing. */
void read_line(char *line, size_t room, const char *path, ...) __printf(3, 4);
/* The number after @label, in the first line that starts with it; "kB" multiplies. */
uint64_t read_number(const char *label, const char *path, ...) __printf(2, 3);

#endif /* RVCTL_VERIFY_SYSTEM_H */
