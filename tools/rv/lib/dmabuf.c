// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Regions of dma-bufs. */
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "internal.h"

/*
 * The driver's commands name regions by address, so each buffer gets a span of
 * addresses from its inode's number.  Buffers that come to share a span are
 * still told apart by the driver; they merely push each other out of the cache.
 */
#define SPAN		(1ULL << 40)
#define NR_SPANS	(1ULL << 22)

static uint64_t base_of(const struct stat *buffer)
{
	return buffer->st_ino % NR_SPANS * SPAN;
}

static int fail_descriptor(int fd)
{
	return fail(EBADF, "descriptor %d is not a dma-buf; have the memory's owner export one",
		    fd);
}

static int examine(const struct rv_endpoint *endpoint, int fd, struct stat *buffer)
{
	if (!(endpoint->options.flags & RV_OPEN_DMABUF))
		return fail(EINVAL, "the endpoint takes no dma-bufs; open it with RV_OPEN_DMABUF");
	return fstat(fd, buffer) ? fail_descriptor(fd) : 0;
}

static int fail_full(const struct rv_endpoint *endpoint, uint64_t bytes)
{
	struct rv_gpu_cache_stats_params_out cache = {};
	uint32_t limit_mib = endpoint->info.dmabuf_cache_mib;

	ioctl(endpoint->fd, RV_IOCTL_GPU_GET_CACHE_STATS, &cache);
	if (cache.inuse_bytes + bytes > (uint64_t)limit_mib * MIB)
		return fail(ENOMEM, "the cache of %u MiB is full of dma-bufs in use; %s", limit_mib,
			    "deregister some, or raise dmabuf_cache_mib");
	return fail(ENOMEM, "cannot pin the dma-buf; check the module parameter %s, %s",
		    "max_gpu_pinned, which all of this user's processes share",
		    "the exporter's free memory, and the cgroups' limits");
}

__attribute__((cold, noinline))
static int fail_register(const struct rv_endpoint *endpoint, int fd, const struct stat *buffer,
			 uint64_t offset, size_t length, int error)
{
	switch (error) {
	case EBADF:
		return fail_descriptor(fd);
	case ERANGE:
		return fail(error, "the %zu bytes at offset %" PRIu64 " are outside the %s%jd",
			    length, offset, "dma-buf, whose size is ", (intmax_t)buffer->st_size);
	case EACCES:
		return fail(error, "a read-only dma-buf cannot be a destination; %s",
			    "export it for writing too");
	case EOPNOTSUPP:
		return fail(error, "the dma-buf's exporter cannot map it for %s; %s, %s",
			    endpoint->port.device,
			    "most pin only in system memory, so allow the buffer there",
			    "or check that PCI peer-to-peer DMA works");
	case EFAULT:
		return fail(error, "the dma-buf's exporter has revoked it; export it again");
	case ENOMEM:
		return fail_full(endpoint, whole_pages(offset, length));
	default:
		return fail_command(endpoint, "register a dma-buf", error);
	}
}

int rv_register_dmabuf(struct rv_endpoint *endpoint, int fd, uint64_t offset, size_t length,
		       uint32_t access, struct rv_region *region)
{
	struct rv_mem_params_in request = {
		.access = IBV_ACCESS_IS_GPU_ADDR,
		.ipc_handle = fd,
		.length = length,
	};
	struct stat buffer;
	int ret, error;

	ret = examine(endpoint, fd, &buffer) ?: region_check_access(access) ?:
	      region_check_length(endpoint, offset, length, endpoint->info.max_dmabuf_region);
	if (ret)
		return ret;

	request.base_addr = base_of(&buffer);
	request.addr = request.base_addr + offset;
	/* No buffer is so large, and the address could wrap around. */
	error = offset > INT64_MAX ? ERANGE : region_register(endpoint, request, access, region);
	if (error)
		return fail_register(endpoint, fd, &buffer, offset, length, error);
	region->opaque[REGION_ORIGIN] = request.addr;
	return 0;
}

int rv_evict_dmabuf(struct rv_endpoint *endpoint, int fd)
{
	struct rv_evict_params params = { .in.type = RV_EVICT_TYPE_GPU_SEARCH_RANGE };
	struct statfs filesystem;
	struct stat buffer;
	int ret = examine(endpoint, fd, &buffer);

	if (ret)
		return ret;
	if (fstatfs(fd, &filesystem) || filesystem.f_type != DMA_BUF_MAGIC)
		return fail_descriptor(fd);
	params.in.search.addr = base_of(&buffer);
	params.in.search.length = buffer.st_size;
	if (ioctl(endpoint->fd, RV_IOCTL_EVICT, &params))
		return fail_command(endpoint, "evict regions", errno);
	return params.out.count;
}
