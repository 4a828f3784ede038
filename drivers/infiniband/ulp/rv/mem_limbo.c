// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * An adapter that needs a reset can refuse to deregister an MR, whose key may
 * then still work.  irdma resets its hardware only after its ib_device has gone.
 * So the pages stay pinned and mapped beyond the removal, until the same adapter
 * registers a new ib_device, or the driver of its DMA device is unbound.
 */
#include <linux/delay.h>
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "mem_limbo.h"

/**
 * struct rv_limbo - what a removed device has left pinned
 * @node: in rv_limbos, until the adapter is back
 * @ibdev: the device.  It and its DMA device are referenced, as unmapping reads both.
 * @pages: its &struct rv_limbo_pages
 * @watching: the DMA device has rv_limbo_unbound() among its managed resources
 */
struct rv_limbo {
	struct list_head node;
	struct ib_device *ibdev;
	struct list_head pages;
	bool watching;
};

struct rv_limbo_pages {
	struct list_head node;
	struct ib_umem *umem;
};

static DEFINE_MUTEX(rv_limbos_mutex);
static LIST_HEAD(rv_limbos);

/**
 * rv_dereg_mr() - deregister an MR, for as long as its device lasts
 * @device: the device
 * @ibmr: the MR
 *
 * A provider refuses while its firmware is stalled or its reset is pending.  Only a
 * recovery or the removal of the device ends this wait, since the key works meanwhile.
 * The provider may log each attempt.
 *
 * Return: true if the MR is gone; false if its key may outlive the device.
 */
bool rv_dereg_mr(const struct rv_device *device, struct ib_mr *ibmr)
{
	unsigned int ms;

	for (ms = 100; ib_dereg_mr(ibmr); ms = min(2 * ms, 2000U)) {
		if (rv_device_is_removing(device))
			return false;
		msleep(ms);
	}
	return true;
}

static void rv_limbo_release_pages(struct rv_limbo *limbo)
{
	struct rv_limbo_pages *pages, *next;

	list_for_each_entry_safe(pages, next, &limbo->pages, node) {
		ib_umem_release(pages->umem);
		kfree(pages);
		cond_resched();
	}
	INIT_LIST_HEAD(&limbo->pages);
}

/* The driver has shut the hardware down, and the DMA device can still unmap. */
static void rv_limbo_unbound(void *context)
{
	struct rv_limbo *limbo = context;

	guard(mutex)(&rv_limbos_mutex);
	rv_limbo_release_pages(limbo);
	limbo->watching = false;
}

static struct rv_limbo *rv_limbo_find_or_create(struct ib_device *ibdev)
{
	struct rv_limbo *limbo;

	list_for_each_entry(limbo, &rv_limbos, node)
		if (limbo->ibdev == ibdev)
			return limbo;

	limbo = kzalloc_obj(*limbo, GFP_KERNEL | __GFP_NOFAIL);
	limbo->ibdev = ibdev;
	get_device(&ibdev->dev);
	INIT_LIST_HEAD(&limbo->pages);
	limbo->watching = get_device(ibdev->dma_device) &&
			  !devm_add_action(ibdev->dma_device, rv_limbo_unbound, limbo);
	list_add(&limbo->node, &rv_limbos);
	return limbo;
}

/* The caller keeps the driver of the DMA device from being unbound meanwhile. */
static void rv_limbo_stop_watching(struct rv_limbo *limbo)
{
	if (limbo->watching)
		devm_remove_action(limbo->ibdev->dma_device, rv_limbo_unbound, limbo);
}

static void rv_limbo_free(struct rv_limbo *limbo)
{
	list_del(&limbo->node);
	put_device(limbo->ibdev->dma_device);
	put_device(&limbo->ibdev->dev);
	kfree(limbo);
}

/**
 * rv_limbo_keep() - release pages once the hardware has certainly forgotten their key
 * @umem: the pages of an MR for which rv_dereg_mr() has returned false
 */
void rv_limbo_keep(struct ib_umem *umem)
{
	struct rv_limbo_pages *pages = kzalloc_obj(*pages, GFP_KERNEL | __GFP_NOFAIL);

	guard(mutex)(&rv_limbos_mutex);
	pages->umem = umem;
	list_add_tail(&pages->node, &rv_limbo_find_or_create(umem->ibdev)->pages);
}

/**
 * rv_limbo_device_added() - release what an adapter had left pinned before its reset
 * @ibdev: a device that is being added, and so keeps its DMA device bound
 *
 * Several adapters can share a DMA device, so the GUID has to match too.  The very same
 * ib_device comes back when it changes its network namespace, which resets nothing.
 */
void rv_limbo_device_added(const struct ib_device *ibdev)
{
	struct rv_limbo *limbo, *next;

	guard(mutex)(&rv_limbos_mutex);
	list_for_each_entry_safe(limbo, next, &rv_limbos, node) {
		if (limbo->ibdev == ibdev || limbo->ibdev->dma_device != ibdev->dma_device ||
		    limbo->ibdev->node_guid != ibdev->node_guid)
			continue;
		rv_limbo_stop_watching(limbo);
		rv_limbo_release_pages(limbo);
		rv_limbo_free(limbo);
	}
}

/* The attachment of a dma-buf outlives the module, whose code its exporter must not call. */
static void rv_limbo_abandon(struct rv_limbo_pages *pages)
{
	if (pages->umem->is_dmabuf) {
		struct dma_buf_attachment *attach = to_ib_umem_dmabuf(pages->umem)->attach;

		dma_resv_lock(attach->dmabuf->resv, NULL);
		attach->importer_ops = NULL;
		dma_resv_unlock(attach->dmabuf->resv);
	}
	kfree(pages);
}

/* rv has no devices any more, so only rv_limbo_unbound() can still run. */
void rv_limbo_exit(void)
{
	struct rv_limbo_pages *pages, *next_pages;
	struct rv_limbo *limbo, *next;

	list_for_each_entry_safe(limbo, next, &rv_limbos, node) {
		struct device *dma_device = limbo->ibdev->dma_device;

		/* Unbinding holds this lock, so none is still in the module's code afterwards. */
		if (dma_device) {
			device_lock(dma_device);
			rv_limbo_stop_watching(limbo);
			device_unlock(dma_device);
		}
		if (!list_empty(&limbo->pages))
			pr_warn("rv: %s has not come back, so its pages stay pinned for good\n",
				limbo->ibdev->name);
		list_for_each_entry_safe(pages, next_pages, &limbo->pages, node)
			rv_limbo_abandon(pages);
		rv_limbo_free(limbo);
	}
}
