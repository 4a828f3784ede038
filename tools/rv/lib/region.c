// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Registered memory, through the driver's commands.  Nothing here keeps state. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "internal.h"

#define VERBS_WRITABLE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

/* For each combination of RV_ACCESS_*. */
const uint32_t verbs_access[] = {
	[0] = IBV_ACCESS_KERNEL,
	[RV_ACCESS_REMOTE_WRITE] = IBV_ACCESS_KERNEL | VERBS_WRITABLE,
	[RV_ACCESS_RELAXED_ORDERING] = IBV_ACCESS_KERNEL | IBV_ACCESS_RELAXED_ORDERING,
	[RV_ACCESS_RELAXED_ORDERING | RV_ACCESS_REMOTE_WRITE] =
		IBV_ACCESS_KERNEL | IBV_ACCESS_RELAXED_ORDERING | VERBS_WRITABLE,
};

/* True if the memlock limit explains why @length more bytes could not be pinned. */
static bool over_memlock(uint64_t pinned, uint64_t length, struct rlimit *limit)
{
	return !getrlimit(RLIMIT_MEMLOCK, limit) && limit->rlim_cur != RLIM_INFINITY &&
	       pinned + length > limit->rlim_cur;
}

static int fail_memlock(rlim_t limit)
{
	bool whole = limit && !(limit % MIB);

	return fail(ENOMEM, "memlock limit is %llu %s; raise it with ulimit -l",
		    (unsigned long long)limit / (whole ? MIB : 1024), whole ? "MiB" : "KiB");
}

/* Whether any of the range is in a writable shared mapping. */
static bool is_shared(const void *addr, size_t length)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	uintptr_t start, end;
	bool shared = false;
	char mode[5];

	if (!maps)
		return false;
	while (!shared &&
	       fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &start, &end, mode) == 3)
		shared = start < (uintptr_t)addr + length && end > (uintptr_t)addr &&
			 mode[1] == 'w' && mode[3] == 's';
	fclose(maps);
	return shared;
}

/* The size of the pages that a range touches. */
uint64_t whole_pages(uint64_t start, size_t length)
{
	uint64_t page = sysconf(_SC_PAGESIZE);

	return (start % page + length + page - 1) / page * page;
}

int region_check_length(const struct rv_endpoint *endpoint, uint64_t start, size_t length,
			uint64_t most)
{
	if (!length)
		return fail(EINVAL, "cannot register 0 bytes; give a length");
	if (length > most || whole_pages(start, length) > most)
		return fail(EMSGSIZE, "%s takes regions of up to %llu KiB of whole pages; %s",
			    endpoint->port.device, (unsigned long long)most / 1024,
			    "register the buffer in parts");
	return 0;
}

/* One errno has several causes, and drivers differ in which they choose. */
__attribute__((cold, noinline))
static int fail_register(struct rv_endpoint *endpoint, void *addr, size_t length,
			 uint32_t access, int error)
{
	size_t offset = (uintptr_t)addr % sysconf(_SC_PAGESIZE);
	uint64_t bytes = whole_pages(offset, length);
	struct rv_cache_stats_params_out cache = {};
	struct rlimit limit;
	int ret;

	if (error == ENXIO)
		return fail_command(endpoint, "register memory", error);
	ret = region_check_length(endpoint, offset, length, endpoint->info.max_region);
	if (ret)
		return ret;
	if (error != ENOMEM && error != EFAULT)
		return fail_command(endpoint, "register memory", error);
	if (msync((char *)addr - offset, bytes, MS_ASYNC))
		return fail(EFAULT, "the %zu bytes at %p are not all mapped", length, addr);

	ioctl(endpoint->fd, RV_IOCTL_GET_CACHE_STATS, &cache);
	if (error == ENOMEM && cache.inuse_bytes + bytes > (uint64_t)endpoint->info.cache_mib * MIB)
		return fail(ENOMEM, "the cache of %u MiB is full of regions in use; %s",
			    endpoint->info.cache_mib, "deregister some, or raise cache_mib");
	if (over_memlock(cache.cache_size, bytes, &limit) &&
	    (error == ENOMEM || endpoint->plain_driver))
		return fail_memlock(limit.rlim_cur);
	if (error == EFAULT && access & RV_ACCESS_REMOTE_WRITE && is_shared(addr, length))
		return fail(EFAULT, "cannot pin the %zu bytes at %p; %s, so %s", length, addr,
			    "a shared mapping of a file on disk cannot be a destination",
			    "receive into anonymous memory, or keep the file on tmpfs");
	if (error == EFAULT)
		return fail(EFAULT, "cannot pin the %zu bytes at %p; %s", length, addr,
			    "a source must be readable memory, and a destination writable");
	return fail(ENOMEM, "cannot pin %zu bytes; check ulimit -l, which all of this %s, %s",
		    length, "process's regions share, free memory, the rdma cgroup's hca_object",
		    "and the cgroup's memory.max, half of which bounds queues and regions");
}

int region_check_access(uint32_t access)
{
	if (access & ~KNOWN_ACCESS)
		return fail(EINVAL, "access %#x is not known; use the RV_ACCESS_* flags", access);
	return 0;
}

/* Returns the driver's errno as it is, for the caller to explain. */
int region_register(const struct rv_endpoint *endpoint, struct rv_mem_params_in request,
		    uint32_t access, struct rv_region *region)
{
	struct rv_mem_params params;

	request.access |= verbs_access[access];
	params.in = request;
	if (ioctl(endpoint->fd, RV_IOCTL_REG_MEM, &params))
		return errno;
	*region = (struct rv_region){
		.iova = params.out.iova,
		.rkey = params.out.rkey,
		.opaque = {
			[REGION_HANDLE] = params.out.mr_handle,
			[REGION_ADDR] = request.addr,
			[REGION_LENGTH] = request.length,
			[REGION_ACCESS] = request.access,
		},
	};
	return 0;
}

/* rv_register() by a system call. */
int region_get(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
	       struct rv_region *region)
{
	struct rv_mem_params_in request = { .addr = (uintptr_t)addr, .length = length };
	int error;

	if (region_check_access(access))
		return -EINVAL;
	error = region_register(endpoint, request, access, region);
	return error ? fail_register(endpoint, addr, length, access, error) : 0;
}

/* rv_deregister() by a system call. */
int region_put(struct rv_endpoint *endpoint, struct rv_region *region)
{
	struct rv_dereg_params_in params = {
		.mr_handle = region->opaque[REGION_HANDLE],
		.addr = region->opaque[REGION_ADDR],
		.length = region->opaque[REGION_LENGTH],
		.access = region->opaque[REGION_ACCESS],
	};

	if (!params.mr_handle)
		return fail(EINVAL, "the region is not registered; deregister each only once");
	if (ioctl(endpoint->fd, RV_IOCTL_DEREG_MEM, &params))
		return fail_command(endpoint, "deregister memory", errno);
	/* A second call would otherwise take away another holder's reference. */
	region->opaque[REGION_HANDLE] = 0;
	return 0;
}

int rv_evict(struct rv_endpoint *endpoint, const void *addr, size_t length)
{
	struct rv_evict_params params = { .in = {
		.type = RV_EVICT_TYPE_SEARCH_RANGE,
		.search = { .addr = (uintptr_t)addr, .length = length },
	} };

	if (ioctl(endpoint->fd, RV_IOCTL_EVICT, &params))
		return fail_command(endpoint, "evict regions", errno);
	return params.out.count;
}
