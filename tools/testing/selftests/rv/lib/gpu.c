// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "end.h"
#include "gpu.h"

#define UDMABUF		"/dev/udmabuf"
#define TEST_GPU	"/dev/test-gpu"
#define GPU_EXPORT	_IO('g', 1)
#define GPU_REVOKE	_IO('g', 2)
#define GPU_PINS	_IO('g', 3)

bool gpu_have_udmabuf(void)
{
	return !access(UDMABUF, R_OK | W_OK);
}

bool gpu_have_bar(void)
{
	return !access(TEST_GPU, R_OK | W_OK);
}

/* Software providers do no DMA.  The rig that has the BAR has an rxe that does. */
bool gpu_expected(const struct node *node)
{
	char text[8] = "";

	file_read(text, sizeof(text), "/sys/class/infiniband/%s/node_desc", node->dev);
	return gpu_have_bar() || (strcmp(text, "rxe") && strncmp(node->dev, "hfi1", 4) &&
				  strncmp(node->dev, "qib", 3));
}

static int device_ioctl(const char *path, unsigned long cmd, unsigned long arg)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	int ret;

	if (fd < 0)
		return -errno;
	ret = ioctl(fd, cmd, arg);
	if (ret < 0)
		ret = -errno;
	close(fd);
	return ret;
}

static int udmabuf_create(size_t size)
{
	int memfd = memfd_create("gpu", MFD_ALLOW_SEALING | MFD_CLOEXEC);
	struct udmabuf_create create = { .memfd = memfd, .size = size };
	int ret;

	if (memfd < 0)
		return -errno;
	if (ftruncate(memfd, size) || fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		ret = -errno;
	else
		ret = device_ioctl(UDMABUF, UDMABUF_CREATE, (unsigned long)&create);
	close(memfd);
	return ret;
}

int gpu_alloc(struct gpu_buf *buf, enum gpu_kind kind, size_t size)
{
	static __u64 last_id;

	buf->fd = kind == GPU_UDMABUF ? udmabuf_create(size) :
					device_ioctl(TEST_GPU, GPU_EXPORT, size | kind);
	if (buf->fd < 0)
		return buf->fd;
	buf->size = size;
	buf->alloc_id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
	buf->base = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	buf->cpu = mmap(NULL, size, kind == GPU_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE,
			MAP_SHARED, buf->fd, 0);
	if (buf->base == MAP_FAILED || (buf->cpu == MAP_FAILED && kind != GPU_NO_MMAP))
		return -errno;
	return 0;
}

void gpu_free(const struct gpu_buf *buf)
{
	if (buf->cpu != MAP_FAILED)
		munmap(buf->cpu, buf->size);
	munmap(buf->base, buf->size);
	close(buf->fd);
}

int gpu_pins(const struct gpu_buf *buf)
{
	return device_ioctl(TEST_GPU, GPU_PINS, buf->fd);
}

int gpu_revoke(const struct gpu_buf *buf)
{
	return device_ioctl(TEST_GPU, GPU_REVOKE, buf->fd);
}

struct rv_mem_params gpu_reg_params(const struct gpu_buf *buf, size_t offset, size_t length,
				    __u32 access)
{
	struct rv_mem_params mem = region_reg_params(buf->base + offset, length, access);

	mem.in.ipc_handle = buf->fd;
	mem.in.base_addr = ptr_to_u64(buf->base);
	mem.in.alloc_id = buf->alloc_id;
	return mem;
}

int gpu_reg(struct view *view, struct rank *rank, const struct gpu_buf *buf, size_t offset,
	    size_t length)
{
	view->cpu = buf->cpu + offset;
	return region_reg_with(&view->region, rank,
			       gpu_reg_params(buf, offset, length, ACCESS_GPU_RECV));
}

int gpu_cache(struct rank *rank, const struct gpu_buf *buf)
{
	struct view view;

	return gpu_reg(&view, rank, buf, 0, buf->size) ?: region_dereg(&view.region);
}

struct view host_view(const struct region *region)
{
	return (struct view){ *region, region->addr };
}

struct rv_gpu_mem_params gpu_map_params(const struct gpu_buf *buf)
{
	return (struct rv_gpu_mem_params){ .in = {
		.gpu_buf_size = buf->size,
		.gpu_buf_addr = ptr_to_u64(buf->base),
		.access = IBV_ACCESS_IS_GPU_ADDR,
		.ipc_handle = buf->fd,
		.alloc_id = buf->alloc_id,
	} };
}

int gpu_map(void **cpu, const struct rank *rank, const struct gpu_buf *buf)
{
	struct rv_gpu_mem_params map = gpu_map_params(buf);
	int ret = rank_ioctl(rank, RV_IOCTL_GPU_PIN_MMAP, &map);

	if (ret)
		return ret;
	*cpu = (void *)(uintptr_t)map.out.host_buf_addr;
	return map.out.phys_addr ? -EBADMSG : 0;
}

int gpu_evict(const struct rank *rank, const struct gpu_buf *buf)
{
	struct rv_evict_params evict = { .in = {
		.type = RV_EVICT_TYPE_GPU_SEARCH_RANGE,
		.search = { .addr = ptr_to_u64(buf->base), .length = buf->size },
	} };

	return rank_ioctl(rank, RV_IOCTL_EVICT, &evict) ?: (int)evict.out.count;
}

struct rv_gpu_cache_stats_params_out gpu_stats(const struct rank *rank)
{
	struct rv_gpu_cache_stats_params_out stats;

	if (rank_ioctl(rank, RV_IOCTL_GPU_GET_CACHE_STATS, &stats))
		memset(&stats, 0xff, sizeof(stats));
	return stats;
}

int gpu_transfer(const struct conn *conn, const struct view *src, const struct view *dst)
{
	static __u16 serial;
	__u16 tag = ++serial;
	struct rv_post_write_params write = write_params(conn, &src->region, &dst->region,
							 rank_immed(dst->region.rank, tag), tag);
	int ret;

	pattern_fill(src->cpu, src->region.length, tag);
	ret = conn_post_patiently(conn, &write) ?: take_completion(conn->rank, tag) ?:
	      take_arrival(dst->region.rank, tag);
	if (ret || pattern_matches(dst->cpu, src->region.length, tag))
		return ret;
	fprintf(stderr, "# the %zu bytes that arrived are not those sent\n", src->region.length);
	return -EBADMSG;
}
