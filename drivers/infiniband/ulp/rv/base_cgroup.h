/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The path of a cgroup, which is how a batch system's job is known on a node. */
#ifndef _RV_BASE_CGROUP_H
#define _RV_BASE_CGROUP_H

#include <linux/types.h>

/* A longer path loses its end.  Batch systems name their job near the beginning. */
#define RV_CGROUP_PATH_SIZE 512

char *rv_cgroup_path_of_task(void);
char *rv_cgroup_path_of_namespace(void);
const char *rv_cgroup_path_within(const char *path, const char *root);

#endif /* _RV_BASE_CGROUP_H */
