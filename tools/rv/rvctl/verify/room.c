// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../doctor/subject.h"
#include "room.h"
#include "system.h"

/* Both sides may be on one node, and others need memory too. */
#define MEMORY_SHARE 4

/* The names are an interface: only add to them. */
const struct limit_words limit_words[LIMITS] = {
	[LIMIT_DEVICE] = { "device", "what rv can register on the device",
			   "turn the module's force_fr off if it is on" },
	[LIMIT_CACHE] = { "cache", "the module's max_cache_size",
			  "raise it in /sys/module/rv/parameters" },
	[LIMIT_MEMLOCK] = { "memlock", "the memlock limit", "raise it with ulimit -l unlimited" },
	[LIMIT_MEMORY] = { "memory", "the memory that can be spared",
			   "free some, or raise the cgroup's memory limit" },
	[LIMIT_OPTION] = { "max-region", "--max-region", "raise it" },
	[LIMIT_TIME] = { "time", "the time that the link would take", "use a faster link" },
};

/* @path is a cgroup under @root.  The limits of its ancestors apply too. */
static uint64_t least_limit(const char *root, char *path, const char *file)
{
	uint64_t least = NO_NUMBER;

	for (char *end = strchr(path, 0); end; end = strrchr(path, '/')) {
		uint64_t limit;

		*end = 0;
		limit = read_number("", "%s%s/%s", root, path, file);
		least = MIN(least, limit);
	}
	return least;
}

static uint64_t cgroup_memory(void)
{
	FILE *file = subject_proc_file("cgroup");
	uint64_t limit = NO_NUMBER;
	scoped_text *line = NULL;
	size_t room;

	if (!file)
		return limit;
	while (limit == NO_NUMBER && getline(&line, &room, file) > 0) {
		line[strcspn(line, "\n")] = 0;
		if (!strncmp(line, "0::/", 4))
			limit = least_limit("/sys/fs/cgroup", strchr(line, '/'), "memory.max");
		else if (strstr(line, ":memory:/"))
			limit = least_limit("/sys/fs/cgroup/memory", strchr(line, '/'),
					    "memory.limit_in_bytes");
	}
	fclose(file);
	return limit;
}

uint64_t spare_memory(void)
{
	uint64_t node = read_number("MemAvailable:", "/proc/meminfo"), cgroup = cgroup_memory();

	node = MIN(node, SIZE_MAX);
	return MIN(node, cgroup) / MEMORY_SHARE;
}

uint64_t pinned_bytes(void)
{
	return read_number("VmPin:", "/proc/self/status");
}

struct room room_here(const struct trial *trial)
{
	struct rv_endpoint_info info = { .size = sizeof(info) };
	uint64_t memlock = subject_memlock(), pinned = pinned_bytes();
	struct room room;

	rv_query_endpoint(trial->session->endpoint, &info);
	room = (struct room){ info.cache_mib * MIB, LIMIT_CACHE };
	room_limit(&room, info.max_region, LIMIT_DEVICE);
	if (memlock != RLIM_INFINITY && !subject_is_capable(CAP_IPC_LOCK))
		room_limit(&room, memlock - (pinned == NO_NUMBER ? 0 : MIN(pinned, memlock)),
			   LIMIT_MEMLOCK);
	room_limit(&room, spare_memory(), LIMIT_MEMORY);
	room.bytes -= room.bytes % getpagesize();
	return room;
}
