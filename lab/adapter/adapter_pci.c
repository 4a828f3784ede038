// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The adapter's hardware is QEMU's "edu" device.  It lends its place behind the
 * IOMMU, and an interrupt that a write to a register raises.  All RDMA devices
 * of the guest share it.
 */
#include <linux/interrupt.h>
#include <linux/pci.h>

#include "adapter.h"

#define EDU_VENDOR		0x1234
#define EDU_DEVICE		0x11e8
#define EDU_RAISE_INTERRUPT	0x60

static struct pci_dev *edu;
static void __iomem *registers;

/* The CQs whose handlers are due.  The lock nests inside a CQ's. */
static LIST_HEAD(pending);
static DEFINE_SPINLOCK(pending_lock);

struct device *adapter_dma_device(void)
{
	return &edu->dev;
}

void adapter_interrupt_raise(struct adapter_interrupt *interrupt)
{
	guard(spinlock_irqsave)(&pending_lock);

	if (list_empty(&pending))
		writel(1, registers + EDU_RAISE_INTERRUPT);
	if (list_empty(&interrupt->node))
		list_add_tail(&interrupt->node, &pending);
}

/* On return, the CQ's handler is not running. */
void adapter_interrupt_cancel(struct adapter_interrupt *interrupt)
{
	scoped_guard(spinlock_irqsave, &pending_lock)
		list_del_init(&interrupt->node);
	synchronize_irq(pci_irq_vector(edu, 0));
}

static struct ib_cq *take_pending_cq(void)
{
	struct adapter_interrupt *interrupt;

	guard(spinlock)(&pending_lock);
	interrupt = list_first_entry_or_null(&pending, struct adapter_interrupt, node);
	if (!interrupt)
		return NULL;
	list_del_init(&interrupt->node);
	return interrupt->cq;
}

static irqreturn_t handle_interrupt(int irq, void *data)
{
	struct ib_cq *cq;

	while ((cq = take_pending_cq()))
		cq->comp_handler(cq, cq->cq_context);
	return IRQ_HANDLED;
}

static int edu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int ret;

	ret = pcim_enable_device(pdev) ?: dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);
	pci_set_master(pdev);
	registers = pcim_iomap(pdev, 0, 0);
	if (!registers)
		return -ENOMEM;

	ret = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_MSI);
	if (ret < 0)
		return ret;
	ret = devm_request_irq(&pdev->dev, pci_irq_vector(pdev, 0), handle_interrupt, 0,
			       "test-adapter", NULL);
	if (!ret)
		edu = pdev;
	return ret;
}

static const struct pci_device_id edu_ids[] = { { PCI_DEVICE(EDU_VENDOR, EDU_DEVICE) }, { } };

static struct pci_driver edu_driver = {
	.name = "test-adapter",
	.id_table = edu_ids,
	.probe = edu_probe,
	.driver.probe_type = PROBE_FORCE_SYNCHRONOUS,
	.driver.suppress_bind_attrs = true,
};

int adapter_pci_init(void)
{
	int ret = pci_register_driver(&edu_driver);

	if (ret || edu)
		return ret;
	pci_unregister_driver(&edu_driver);
	pr_err("the test adapter needs QEMU's edu device\n");
	return -ENODEV;
}

void adapter_pci_exit(void)
{
	pci_unregister_driver(&edu_driver);
}
