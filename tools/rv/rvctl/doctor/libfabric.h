/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Which PSM3 a job will get, and whether that was built with rv. */
#ifndef RVCTL_DOCTOR_LIBFABRIC_H
#define RVCTL_DOCTOR_LIBFABRIC_H

#include "mpi.h"

/*
 * The check "libfabric", of @file if that is not NULL.  It also reads the
 * library's libfabric.conf.  Returns the library's path, to be freed, or NULL.
 */
char *check_libfabric(const char *file, const struct mpi *mpi);
/* The file that holds the job's PSM3 if that has rv, to be freed; or NULL. */
char *psm3_with_rv(void);
bool file_has_string(const char *path, const char *string);

#endif /* RVCTL_DOCTOR_LIBFABRIC_H */
