/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* MRs of dma-bufs. */
#ifndef _RV_MEM_MR_DMABUF_H
#define _RV_MEM_MR_DMABUF_H

#include <linux/dma-buf.h>
#include <linux/xarray.h>

#include "mem_mr.h"

/**
 * struct rv_dmabuf_request - a part of a dma-buf, as the calling process names it
 * @mr: its addresses and access flags.  The addresses need not be mapped.
 * @dmabuf: the dma-buf, with a reference
 * @fd: the descriptor by which that was found
 * @base: the address that stands for the dma-buf's first byte
 * @alloc_id: tells apart the allocations that those addresses have had
 */
struct rv_dmabuf_request {
	struct rv_mr_request mr;
	struct dma_buf *dmabuf;
	int fd;
	u64 base;
	u64 alloc_id;
};

/**
 * struct rv_importer - the dma-bufs that one rank has pinned
 * @client: the rank
 * @mutex: protects @imports
 * @imports: each &struct rv_import, by the address of its dma-buf
 * @failed_pins: how often a dma-buf could not be pinned
 * @revoked_mrs: how many MRs their exporters have taken away
 */
struct rv_importer {
	struct rv_mr_client *client;
	struct mutex mutex;		/* protects @imports */
	struct xarray imports;
	atomic64_t failed_pins;
	atomic64_t revoked_mrs;
};

int rv_dmabuf_request_init(struct rv_dmabuf_request *request, int fd, u64 base, u64 alloc_id);
void rv_dmabuf_request_finish(struct rv_dmabuf_request *request);

void rv_importer_init(struct rv_importer *importer, struct rv_mr_client *client);
void rv_importer_destroy(struct rv_importer *importer);

int rv_dmabuf_register(struct rv_importer *importer, struct rv_mr *mr,
		       const struct rv_dmabuf_request *request);
bool rv_dmabuf_backs(const struct dma_buf *dmabuf, const struct rv_mr *mr);
bool rv_dmabuf_is_revoked(const struct rv_mr *mr);

/* Software providers have no device to which a dma-buf could be attached. */
static inline bool rv_dmabuf_supported(const struct ib_device *ibdev)
{
	return IS_ENABLED(CONFIG_INFINIBAND_RV_GPU) && ibdev->dma_device &&
	       rv_mr_fast_ops.max_size(ibdev);
}

/* Bytes in the largest MR of a dma-buf, for a job that is being created. */
static inline u64 rv_dmabuf_max_size(const struct rv_job *job)
{
	return round_down(min(rv_mr_max_size(job, true), rv_mr_fast_ops.max_size(job->gid.ibdev)),
			  PAGE_SIZE);
}

/* As /proc/PID/fdinfo shows it.  No two dma-bufs get the same. */
static inline u64 rv_dmabuf_inode(const struct dma_buf *dmabuf)
{
	return file_inode(dmabuf->file)->i_ino;
}

#endif /* _RV_MEM_MR_DMABUF_H */
