/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A cgroup for the length of a test. */
#ifndef RV_SELFTESTS_CGROUP_FIXTURE_H
#define RV_SELFTESTS_CGROUP_FIXTURE_H

#include <sys/stat.h>

#include "rv_harness.h"

#define ROOT	"/sys/fs/cgroup"
#define GROUP	ROOT "/rv_selftest"
#define CHILD_A	GROUP "/a"
#define CHILD_B	GROUP "/b"

/*
 * Linux 6.12 leaves a removed group's limit on the device's list, and uses the
 * freed group when that device is unregistered.
 */
static inline void lift_rdma_limits(void)
{
	char text[1024], line[128];

	if (file_read(text, sizeof(text), GROUP "/rdma.max") <= 0)
		return;
	for (char *entry = strtok(text, "\n"); entry; entry = strtok(NULL, "\n")) {
		snprintf(line, sizeof(line), "%.*s hca_handle=max hca_object=max",
			 (int)strcspn(entry, " "), entry);
		file_write(line, GROUP "/rdma.max");
	}
}

static inline void remove_group(void)
{
	static const char * const groups[] = { CHILD_A, CHILD_B, GROUP };

	lift_rdma_limits();
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		wait_for(!rmdir(groups[i]) || errno != EBUSY);
}

static inline void enter_group(struct __test_metadata *_metadata, const char *controller)
{
	require_root(_metadata);
	require(_metadata, !file_write(controller, ROOT "/cgroup.subtree_control"),
		"the controller under cgroup2 at " ROOT);
	remove_group();
	ASSERT_EQ(0, mkdir(GROUP, 0755));
	site->undo = remove_group;
	ASSERT_EQ(0, file_write("0", GROUP "/cgroup.procs"));
}

static inline int set_memory_limit(size_t bytes)
{
	char text[32];

	snprintf(text, sizeof(text), "%zu", bytes);
	return file_write(text, GROUP "/memory.max");
}

static inline int set_rdma_limit(const char *limit)
{
	char line[128];

	snprintf(line, sizeof(line), "%s %s", nodes[1].dev, limit);
	return file_write(line, GROUP "/rdma.max");
}

static inline bool rdma_charges_are(int handles, int objects)
{
	char text[1024], line[128];

	snprintf(line, sizeof(line), "%s hca_handle=%d hca_object=%d ", nodes[1].dev, handles,
		 objects);
	return file_read(text, sizeof(text), GROUP "/rdma.current") > 0 && strstr(text, line);
}

#endif /* RV_SELFTESTS_CGROUP_FIXTURE_H */
