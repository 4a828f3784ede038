// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * /dev/test-gpu exports dma-bufs as a GPU's driver does.  Their memory is the BAR
 * of QEMU's "ivshmem" device, so it has no struct page.  The selftests' lib/gpu.h
 * has the same commands.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/pci.h>

#include "adapter.h"

#define IVSHMEM_VENDOR		0x1af4
#define IVSHMEM_DEVICE		0x1110
#define IVSHMEM_BAR		2
#define MAX_PAGES		(SZ_32M / PAGE_SIZE)
/* Each piece is mapped by itself, so the DMA addresses of a buffer have gaps. */
#define PIECE			SZ_64K

/* The argument is a size, with the flags below in its low bits.  Returns a descriptor. */
#define GPU_EXPORT		_IO('g', 1)
/* The argument is a descriptor.  The buffer can be pinned again afterwards. */
#define GPU_REVOKE		_IO('g', 2)
/* The same argument.  Returns how often the buffer is pinned. */
#define GPU_PINS		_IO('g', 3)

#define GPU_READ_ONLY		BIT(0)
#define GPU_NO_DMA		BIT(1)
#define GPU_NO_MMAP		BIT(2)
#define GPU_SHORT_LIST		BIT(3)	/* its scatter list lacks the last piece */
#define GPU_MOVES		BIT(5)	/* its first pin tells of a move, as with xe and amdgpu */

struct buffer {
	unsigned long first;	/* page of the BAR */
	unsigned int flags;
	unsigned int pins;	/* under the reservation lock */
};

static struct pci_dev *ivshmem;
static phys_addr_t bar;
static size_t bar_size;
static void __iomem *memory;
static DECLARE_BITMAP(taken, MAX_PAGES);
static DEFINE_MUTEX(taken_mutex);

/* Where the CPU finds a physical address, or NULL if that is not in the BAR. */
void __iomem *adapter_gpu_memory(phys_addr_t phys)
{
	return phys - bar < bar_size ? memory + (phys - bar) : NULL;
}

static phys_addr_t address_of(const struct buffer *buffer)
{
	return bar + buffer->first * PAGE_SIZE;
}

static int buffer_pin(struct dma_buf_attachment *attachment)
{
	struct buffer *buffer = attachment->dmabuf->priv;

	if (buffer->flags & GPU_MOVES && !buffer->pins)
		dma_buf_move_notify(attachment->dmabuf);
	buffer->pins++;
	return 0;
}

static void buffer_unpin(struct dma_buf_attachment *attachment)
{
	struct buffer *buffer = attachment->dmabuf->priv;

	WARN_ON(!buffer->pins--);
}

static void buffer_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
			 enum dma_data_direction direction)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_dma_sg(table, sg, i)
		dma_unmap_resource(attachment->dev, sg_dma_address(sg), sg_dma_len(sg), direction,
				   0);
	sg_free_table(table);
	kfree(table);
}

static struct sg_table *buffer_map(struct dma_buf_attachment *attachment,
				   enum dma_data_direction direction)
{
	const struct buffer *buffer = attachment->dmabuf->priv;
	size_t size = attachment->dmabuf->size;
	unsigned int count = DIV_ROUND_UP(size, PIECE) - !!(buffer->flags & GPU_SHORT_LIST);
	struct scatterlist *sg;
	struct sg_table *table;
	unsigned int i;

	if (buffer->flags & GPU_NO_DMA || !attachment->peer2peer)
		return ERR_PTR(-EINVAL);
	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (!table || sg_alloc_table(table, count, GFP_KERNEL)) {
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}

	for_each_sgtable_sg(table, sg, i) {
		sg_dma_len(sg) = umin(size - i * PIECE, PIECE);
		sg_dma_address(sg) = dma_map_resource(attachment->dev,
						      address_of(buffer) + i * PIECE,
						      sg_dma_len(sg), direction, 0);
		if (dma_mapping_error(attachment->dev, sg_dma_address(sg))) {
			table->nents = i;
			buffer_unmap(attachment, table, direction);
			return ERR_PTR(-ENOMEM);
		}
	}
	return table;
}

static int buffer_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	const struct buffer *buffer = dmabuf->priv;

	if (buffer->flags & GPU_NO_MMAP)
		return -ENODEV;
	return vm_iomap_memory(vma, address_of(buffer), dmabuf->size);
}

static void buffer_free(struct buffer *buffer, size_t size)
{
	guard(mutex)(&taken_mutex);

	bitmap_clear(taken, buffer->first, size / PAGE_SIZE);
	kfree(buffer);
}

static void buffer_release(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;

	WARN_ON(buffer->pins);
	buffer_free(buffer, dmabuf->size);
}

static const struct dma_buf_ops buffer_ops = {
	.pin = buffer_pin,
	.unpin = buffer_unpin,
	.map_dma_buf = buffer_map,
	.unmap_dma_buf = buffer_unmap,
	.mmap = buffer_mmap,
	.release = buffer_release,
};

static struct buffer *buffer_alloc(size_t size)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	unsigned long pages = bar_size / PAGE_SIZE;

	if (!buffer)
		return NULL;
	guard(mutex)(&taken_mutex);
	buffer->first = bitmap_find_next_zero_area(taken, pages, 0, size / PAGE_SIZE, 0);
	if (buffer->first >= pages) {
		kfree(buffer);
		return NULL;
	}
	bitmap_set(taken, buffer->first, size / PAGE_SIZE);
	return buffer;
}

static int export(size_t size, unsigned int flags)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *dmabuf;
	struct buffer *buffer;
	int fd;

	if (!size || size > bar_size)
		return -EINVAL;
	buffer = buffer_alloc(size);
	if (!buffer)
		return -ENOMEM;
	buffer->flags = flags;
	memset_io(adapter_gpu_memory(address_of(buffer)), 0, size);

	info.ops = &buffer_ops;
	info.size = size;
	info.flags = flags & GPU_READ_ONLY ? O_RDONLY : O_RDWR;
	info.priv = buffer;
	dmabuf = dma_buf_export(&info);
	if (IS_ERR(dmabuf)) {
		buffer_free(buffer, size);
		return PTR_ERR(dmabuf);
	}
	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	return fd;
}

static int control(unsigned int command, int fd)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	int ret = -EINVAL;

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	if (dmabuf->ops == &buffer_ops) {
		dma_resv_lock(dmabuf->resv, NULL);
		if (command == GPU_REVOKE)
			dma_buf_move_notify(dmabuf);
		ret = ((struct buffer *)dmabuf->priv)->pins;
		dma_resv_unlock(dmabuf->resv);
	}
	dma_buf_put(dmabuf);
	return ret;
}

static long gpu_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	if (command == GPU_EXPORT)
		return export(arg & PAGE_MASK, offset_in_page(arg));
	return command == GPU_REVOKE || command == GPU_PINS ? control(command, arg) : -ENOTTY;
}

static const struct file_operations gpu_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = gpu_ioctl,
	.compat_ioctl = gpu_ioctl,
};

static struct miscdevice gpu_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "test-gpu",
	.fops = &gpu_fops,
	.mode = 0666,
};

int adapter_gpu_init(void)
{
	int ret = -ENOMEM;

	ivshmem = pci_get_device(IVSHMEM_VENDOR, IVSHMEM_DEVICE, NULL);
	if (!ivshmem || pci_enable_device_mem(ivshmem)) {
		pr_err("the test adapter needs QEMU's ivshmem device\n");
		pci_dev_put(ivshmem);
		return -ENODEV;
	}
	bar = pci_resource_start(ivshmem, IVSHMEM_BAR);
	bar_size = umin(pci_resource_len(ivshmem, IVSHMEM_BAR), MAX_PAGES * PAGE_SIZE);
	WARN_ON(pfn_valid(PHYS_PFN(bar)));

	memory = ioremap(bar, bar_size);
	if (memory) {
		ret = misc_register(&gpu_misc);
		if (!ret)
			return 0;
		iounmap(memory);
	}
	pci_disable_device(ivshmem);
	pci_dev_put(ivshmem);
	return ret;
}

void adapter_gpu_exit(void)
{
	misc_deregister(&gpu_misc);
	iounmap(memory);
	pci_disable_device(ivshmem);
	pci_dev_put(ivshmem);
}

MODULE_IMPORT_NS(DMA_BUF);
