// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Allocations.  Each is a dma-buf with an address in an arena that the CPU may
 * not touch, so a stray access to device memory faults and so does an attempt
 * to pin it by address.  Copies go through a second mapping elsewhere.
 *
 * An allocation takes the first gap that fits, so addresses soon come back.
 */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "ze.h"

#define ARENA_SIZE	(16UL << 30)
#define ALIGNMENT	(64UL << 10)

struct allocation {
	struct allocation *next;
	char *address;
	char *contents;		/* the same as @address for host memory */
	size_t size;
	uint64_t id;
	int dmabuf;
};

/* Guards all of these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations;	/* by rising address */
static char *arena;
static uint64_t last_id;

static bool on_device(const struct allocation *allocation)
{
	return allocation->contents != allocation->address;
}

static char *reserve(char *address, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
	char *start = mmap(address, size, PROT_NONE, flags, -1, 0);

	return start == MAP_FAILED ? NULL : start;
}

/* Returns the link to the allocation that holds @ptr, or the empty one at the end. */
static struct allocation **link_to(const char *ptr)
{
	struct allocation **link = &allocations;

	while (*link && (ptr < (*link)->address || ptr >= (*link)->address + (*link)->size))
		link = &(*link)->next;
	return link;
}

static bool look_up(const void *ptr, struct allocation *copy)
{
	struct allocation *allocation;

	pthread_mutex_lock(&lock);
	allocation = *link_to(ptr);
	if (allocation)
		*copy = *allocation;
	pthread_mutex_unlock(&lock);
	return allocation;
}

/* Chooses the address, and returns the link at which the allocation belongs. */
static struct allocation **find_gap(struct allocation *new)
{
	struct allocation **link = &allocations;

	arena = arena ?: reserve(NULL, ARENA_SIZE);
	new->address = arena;
	for (; *link && new->address + new->size > (*link)->address; link = &(*link)->next)
		new->address = (*link)->address + roundup((*link)->size, ALIGNMENT);
	return arena && new->address + new->size <= arena + ARENA_SIZE ? link : NULL;
}

/* Makes the dma-buf, and maps its pages at @where or, with NULL, anywhere. */
static bool provide_pages(struct allocation *new, char *where)
{
	int memfd = memfd_create("level-zero", MFD_ALLOW_SEALING | MFD_CLOEXEC);
	int exporter = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
	struct udmabuf_create request = {
		.memfd = memfd,
		.flags = UDMABUF_FLAGS_CLOEXEC,
		.size = roundup(new->size, getpagesize()),
	};

	new->dmabuf = -1;
	new->contents = MAP_FAILED;
	if (!ftruncate(memfd, request.size) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		new->dmabuf = ioctl(exporter, UDMABUF_CREATE, &request);
	if (new->dmabuf >= 0)
		new->contents = mmap(where, new->size, PROT_READ | PROT_WRITE,
				     MAP_SHARED | (where ? MAP_FIXED : 0), memfd, 0);
	if (new->contents == MAP_FAILED)
		close(new->dmabuf);
	close(exporter);
	close(memfd);
	return new->contents != MAP_FAILED;
}

static ze_result_t allocate(size_t size, size_t alignment, bool device, void **ptr)
{
	struct allocation *new, **link;

	if (!size || size > ARENA_SIZE)
		return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
	if (alignment > (size_t)getpagesize())
		return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
	new = malloc(sizeof(*new));
	if (!new)
		return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
	new->size = size;
	*ptr = NULL;

	pthread_mutex_lock(&lock);
	link = find_gap(new);
	if (link && provide_pages(new, device ? NULL : new->address)) {
		new->id = ++last_id;
		new->next = *link;
		*link = new;
		*ptr = new->address;
	} else {
		free(new);
	}
	pthread_mutex_unlock(&lock);
	return *ptr ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
			     size_t size, size_t alignment, ze_device_handle_t device, void **ptr)
{
	return allocate(size, alignment, true, ptr);
}

ze_result_t zeMemAllocHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc,
			   size_t size, size_t alignment, void **ptr)
{
	return allocate(size, alignment, false, ptr);
}

/* For device memory this changes nothing at its address, so no MMU notifier can tell. */
ze_result_t zeMemFree(ze_context_handle_t context, void *ptr)
{
	struct allocation **link, *old;
	bool found;

	pthread_mutex_lock(&lock);
	link = link_to(ptr);
	old = *link;
	found = old && old->address == ptr;
	if (found) {
		*link = old->next;
		if (on_device(old))
			munmap(old->contents, old->size);
		else
			reserve(old->address, old->size);
		close(old->dmabuf);
		free(old);
	}
	pthread_mutex_unlock(&lock);
	return found ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t context, const void *ptr,
				    ze_memory_allocation_properties_t *properties,
				    ze_device_handle_t *device)
{
	struct allocation allocation = {};

	if (!look_up(ptr, &allocation))
		properties->type = ZE_MEMORY_TYPE_UNKNOWN;
	else if (on_device(&allocation))
		properties->type = ZE_MEMORY_TYPE_DEVICE;
	else
		properties->type = ZE_MEMORY_TYPE_HOST;
	properties->id = allocation.id;
	properties->pageSize = getpagesize();
	if (device)
		*device = properties->type == ZE_MEMORY_TYPE_DEVICE ? &the_device : NULL;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t context, const void *ptr, void **base,
				 size_t *size)
{
	struct allocation allocation;

	if (!look_up(ptr, &allocation))
		return ZE_RESULT_ERROR_INVALID_ARGUMENT;
	if (base)
		*base = allocation.address;
	if (size)
		*size = allocation.size;
	return ZE_RESULT_SUCCESS;
}

/* A handle begins with a new descriptor of the dma-buf, which the caller closes. */
ze_result_t zeMemGetIpcHandle(ze_context_handle_t context, const void *ptr,
			      ze_ipc_mem_handle_t *handle)
{
	struct allocation allocation;
	int fd;

	if (!look_up(ptr, &allocation))
		return ZE_RESULT_ERROR_INVALID_ARGUMENT;
	fd = fcntl(allocation.dmabuf, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
	memset(handle, 0, sizeof(*handle));
	memcpy(handle->data, &fd, sizeof(fd));
	return ZE_RESULT_SUCCESS;
}

/* These two serve ranks on one node, whose messages do not go through rv. */
ze_result_t zeMemOpenIpcHandle(ze_context_handle_t context, ze_device_handle_t device,
			       ze_ipc_mem_handle_t handle, ze_ipc_memory_flags_t flags, void **ptr)
{
	return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

ze_result_t zeMemCloseIpcHandle(ze_context_handle_t context, const void *ptr)
{
	return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

static void *contents_of(const char *ptr, size_t size)
{
	struct allocation allocation;
	size_t offset;

	if (!look_up(ptr, &allocation))
		return (void *)ptr;
	offset = ptr - allocation.address;
	return size <= allocation.size - offset ? allocation.contents + offset : NULL;
}

bool memory_copy(void *to, const void *from, size_t size)
{
	to = contents_of(to, size);
	from = contents_of(from, size);
	if (to && from)
		memcpy(to, from, size);
	return to && from;
}
