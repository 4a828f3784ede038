// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Paths are kept as text, since a reference would keep a removed cgroup's memory for
 * as long as the history remembers its job.  They start at the root of the hierarchy,
 * whatever the caller's cgroup namespace, and are cut to a reader's when they are shown.
 */
#include <linux/cgroup.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "base_cgroup.h"

#ifdef CONFIG_CGROUPS
/* On a node with cgroup v1, batch systems leave the default hierarchy alone. */
static struct cgroup *rv_cgroup_in(const struct css_set *set)
{
#ifdef CONFIG_MEMCG
	if (!cgroup_subsys_on_dfl(memory_cgrp_subsys))
		return READ_ONCE(set->subsys[memory_cgrp_id])->cgroup;
#endif
	return set->dfl_cgrp;
}

static char *rv_cgroup_path(bool of_namespace)
{
	char path[RV_CGROUP_PATH_SIZE] = "";

	rcu_read_lock();
	cgroup_path(rv_cgroup_in(of_namespace ? current->nsproxy->cgroup_ns->root_cset :
						task_css_set(current)), path, sizeof(path));
	rcu_read_unlock();
	return kstrdup(path, GFP_KERNEL_ACCOUNT);
}
#else
static char *rv_cgroup_path(bool of_namespace)
{
	return kstrdup("/", GFP_KERNEL_ACCOUNT);
}
#endif

/* This and the next are about the calling task, and return NULL or a string for kfree(). */
char *rv_cgroup_path_of_task(void)
{
	return rv_cgroup_path(false);
}

char *rv_cgroup_path_of_namespace(void)
{
	return rv_cgroup_path(true);
}

/* What @path is called in a namespace whose root is @root, or NULL if it lies outside. */
const char *rv_cgroup_path_within(const char *path, const char *root)
{
	size_t length = strlen(root);

	if (length == 1)
		return path;
	/* A root that has lost its end could be taken for another. */
	if (length == RV_CGROUP_PATH_SIZE - 1 || strncmp(path, root, length))
		return NULL;
	if (!path[length])
		return "/";
	return path[length] == '/' ? path + length : NULL;
}
