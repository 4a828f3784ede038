/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * dma-bufs that stand in for a GPU's memory.  udmabuf makes them of pages.
 * /dev/test-gpu, where a test rig has it, makes them of a PCI BAR.
 */
#ifndef RV_SELFTESTS_GPU_H
#define RV_SELFTESTS_GPU_H

#include "rank.h"

#define ACCESS_GPU_SEND	(IBV_ACCESS_KERNEL | IBV_ACCESS_IS_GPU_ADDR)
#define ACCESS_GPU_RECV	(ACCESS_RECV | IBV_ACCESS_IS_GPU_ADDR)

enum gpu_kind {
	GPU_BAR = 0,
	/* The BAR's exporter takes these as flags. */
	GPU_READ_ONLY = 1,
	GPU_NO_DMA = 2,
	GPU_NO_MMAP = 4,
	GPU_SHORT_LIST = 8,	/* its scatter list lacks the last 64 KiB */
	GPU_UDMABUF = 16,
	GPU_MOVES = 32,		/* the BAR's too: it is moved in order to be pinned */
};

struct gpu_buf {
	int fd;
	size_t size;
	void *base;		/* its address for rv, where the CPU has no access */
	void *cpu;		/* the test's own mapping, if it can have one */
	__u64 alloc_id;
};

/* A region, and where the CPU finds its first byte. */
struct view {
	struct region region;
	void *cpu;
};

/* Whether the driver must take dma-bufs on the device.  It is not asked, as it may be wrong. */
bool gpu_expected(const struct node *node);
bool gpu_have_udmabuf(void);
bool gpu_have_bar(void);

/* A zeroed buffer with addresses and an alloc_id of its own. */
int gpu_alloc(struct gpu_buf *buf, enum gpu_kind kind, size_t size);
void gpu_free(const struct gpu_buf *buf);
/* These two are for the BAR.  Both return how often the buffer is pinned afterwards. */
int gpu_pins(const struct gpu_buf *buf);
int gpu_revoke(const struct gpu_buf *buf);

struct rv_mem_params gpu_reg_params(const struct gpu_buf *buf, size_t offset, size_t length,
				    __u32 access);
/* Registers a part with ACCESS_GPU_RECV. */
int gpu_reg(struct view *view, struct rank *rank, const struct gpu_buf *buf, size_t offset,
	    size_t length);
/* The same for the whole buffer, which is released at once and so stays cached. */
int gpu_cache(struct rank *rank, const struct gpu_buf *buf);
struct view host_view(const struct region *region);

struct rv_gpu_mem_params gpu_map_params(const struct gpu_buf *buf);
int gpu_map(void **cpu, const struct rank *rank, const struct gpu_buf *buf);
/* Evicts the idle regions and the mappings at the buffer's addresses, and returns how many. */
int gpu_evict(const struct rank *rank, const struct gpu_buf *buf);
/* If the command fails, every byte of the result is 0xff. */
struct rv_gpu_cache_stats_params_out gpu_stats(const struct rank *rank);

/* Writes new bytes from all of @src to @dst, and checks both events and the bytes. */
int gpu_transfer(const struct conn *conn, const struct view *src, const struct view *dst);

#endif /* RV_SELFTESTS_GPU_H */
