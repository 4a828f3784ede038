// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "crew_cgroup.h"
#include "stream.h"

#define ROOT	"/sys/fs/cgroup"
#define JOB	ROOT "/rv_soak"

/* The result lasts until the next call. */
static const char *group(int rank)
{
	static char path[64];

	snprintf(path, sizeof(path), JOB "/rank%d", rank);
	return rank == WHOLE_JOB ? JOB : path;
}

static int make_group(int rank)
{
	return mkdir(group(rank), 0755) ? -errno : 0;
}

int crew_cgroup_create(void)
{
	int ret;

	/* A run that was killed has left its groups behind, and they may be frozen. */
	crew_cgroup_remove();
	ret = file_write("+memory", ROOT "/cgroup.subtree_control") ?: make_group(WHOLE_JOB) ?:
	      file_write("+memory", JOB "/cgroup.subtree_control");
	for (int rank = 0; !ret && rank < STREAM_MAX_RANKS; rank++)
		ret = make_group(rank);
	return ret;
}

void crew_cgroup_remove(void)
{
	if (file_write("1", JOB "/cgroup.kill"))
		return;
	wait_for(!file_number("populated ", JOB "/cgroup.events"));
	for (int rank = 0; rank < STREAM_MAX_RANKS; rank++)
		rmdir(group(rank));
	rmdir(JOB);
}

int crew_cgroup_enter(int rank)
{
	return file_write("0", "%s/cgroup.procs", group(rank));
}

int crew_cgroup_freeze(int rank, bool frozen)
{
	int ret = file_write(frozen ? "1" : "0", "%s/cgroup.freeze", group(rank));

	if (ret)
		return ret;
	if (!wait_for(file_number("frozen ", "%s/cgroup.events", group(rank)) == frozen))
		return -ETIMEDOUT;
	return 0;
}

/* Unlike memory.max, neither of these two files calls the OOM killer. */
int crew_cgroup_squeeze(int rank, unsigned int percent)
{
	long long used = file_number("", "%s/memory.current", group(rank));
	char bytes[32];
	int ret;

	if (used < 0)
		return used;
	snprintf(bytes, sizeof(bytes), "%lld", used);
	ret = file_write(bytes, "%s/memory.reclaim", group(rank));
	/* That only says that some memory is left. */
	if (ret && ret != -EAGAIN)
		return ret;
	snprintf(bytes, sizeof(bytes), "%lld", used * percent / 100);
	return file_write(bytes, "%s/memory.high", group(rank));
}

int crew_cgroup_relax(int rank)
{
	return file_write("max", "%s/memory.high", group(rank));
}
