// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The adapter's only way to memory: it looks each DMA address up in the IOMMU.
 *
 * Hardware notices a stale key only if a packet happens to use it.  This file
 * also watches every unmapping, and reports one that takes memory from under a
 * key at once, with the culprit's stack.  The tracepoint does not name the
 * device, but no other device of a guest uses the IOMMU.
 */
#include <linux/highmem.h>
#include <linux/io.h>
#include <linux/iommu.h>
#include <trace/events/iommu.h>

#include "adapter.h"

static struct iommu_domain *domain;

static struct rb_root_cached open_windows = RB_ROOT_CACHED;
static DEFINE_SPINLOCK(windows_lock);

static bool faults_expected;
static atomic_t expected_faults;

/*
 * Reports what would corrupt memory or crash a real node, and returns -EFAULT.
 * A client sees only a refused key, so it is the warning that fails the run.
 */
int adapter_fault(const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list arguments;

	if (READ_ONCE(faults_expected)) {
		atomic_inc(&expected_faults);
		return -EFAULT;
	}
	va_start(arguments, format);
	message.va = &arguments;
	WARN_ONCE(1, "DMA fault: %pV\n", &message);
	va_end(arguments);
	return -EFAULT;
}

/* Only the adapter's own test can excuse faults, and only from inside the kernel. */
void adapter_expect_faults(void)
{
	WRITE_ONCE(faults_expected, true);
}
EXPORT_SYMBOL_GPL(adapter_expect_faults);

/* Ends the excuse, and returns how many faults there were. */
unsigned int adapter_collect_faults(void)
{
	WRITE_ONCE(faults_expected, false);
	return atomic_xchg(&expected_faults, 0);
}
EXPORT_SYMBOL_GPL(adapter_collect_faults);

/* The IOMMU ignores the upper bits, so a CPU's address could alias a mapped one. */
static phys_addr_t translate(u64 dma)
{
	return dma > domain->geometry.aperture_end ? 0 : iommu_iova_to_phys(domain, dma);
}

int adapter_dma_copy(u64 dma, void *buffer, unsigned int length, bool to_memory)
{
	while (length) {
		unsigned int offset = offset_in_page(dma);
		unsigned int bytes = umin(length, PAGE_SIZE - offset);
		phys_addr_t phys = translate(dma);
		void __iomem *gpu = adapter_gpu_memory(phys);

		if (!gpu && (!phys || !pfn_valid(PHYS_PFN(phys))))
			return adapter_fault("no memory is mapped at %#llx", dma);
		if (gpu && to_memory)
			memcpy_toio(gpu, buffer, bytes);
		else if (gpu)
			memcpy_fromio(buffer, gpu, bytes);
		else if (to_memory)
			memcpy_to_page(pfn_to_page(PHYS_PFN(phys)), offset, buffer, bytes);
		else
			memcpy_from_page(buffer, pfn_to_page(PHYS_PFN(phys)), offset, bytes);
		dma += bytes;
		buffer += bytes;
		length -= bytes;
	}
	return 0;
}

static u64 block_mask(const struct adapter_window *window)
{
	return BIT_ULL(window->shift) - 1;
}

static u64 block_index(const struct adapter_window *window, u64 iova)
{
	return (iova >> window->shift) - (window->iova >> window->shift);
}

/* The first and the last DMA address of block @i that belong to the window. */
static u64 first_in_block(const struct adapter_window *window, u32 i)
{
	return window->blocks[i] + (i ? 0 : window->iova & block_mask(window));
}

static u64 last_in_block(const struct adapter_window *window, u32 i)
{
	u64 last = i == window->count - 1 ? window->iova + window->length - 1 : U64_MAX;

	return window->blocks[i] + (last & block_mask(window));
}

/* A key begins to work. */
int adapter_window_open(struct adapter_window *window)
{
	if (block_index(window, window->iova + window->length - 1) + 1 != window->count)
		return adapter_fault("%u blocks of 2^%u bytes do not hold %llu bytes at %#llx",
				     window->count, window->shift, window->length, window->iova);

	window->hull.start = ULONG_MAX;
	window->hull.last = 0;
	for (u32 i = 0; i < window->count; i++) {
		u64 first = first_in_block(window, i), last = last_in_block(window, i);

		if (!translate(first) || !translate(last))
			return adapter_fault("a key opens %#llx, which is not mapped", first);
		window->hull.start = umin(window->hull.start, first);
		window->hull.last = umax(window->hull.last, last);
	}

	guard(spinlock_irqsave)(&windows_lock);
	window->open = true;
	window->broken = false;
	interval_tree_insert(&window->hull, &open_windows);
	return 0;
}

/* The adapter will not touch the window's memory again.  It may be closed already. */
void adapter_window_close(struct adapter_window *window)
{
	guard(spinlock_irqsave)(&windows_lock);

	if (window->open)
		interval_tree_remove(&window->hull, &open_windows);
	window->open = false;
}

/* The caller has checked the range against the window's. */
int adapter_window_copy(const struct adapter_window *window, u64 iova, void *buffer,
			unsigned int length, bool to_memory)
{
	if (READ_ONCE(window->broken))
		return -EFAULT;

	while (length) {
		u64 offset = iova & block_mask(window);
		unsigned int bytes = umin(length, block_mask(window) + 1 - offset);
		u64 dma = window->blocks[block_index(window, iova)] + offset;
		int ret = adapter_dma_copy(dma, buffer, bytes, to_memory);

		if (ret)
			return ret;
		iova += bytes;
		buffer += bytes;
		length -= bytes;
	}
	return 0;
}

static bool window_overlaps(const struct adapter_window *window, u64 first, u64 last)
{
	for (u32 i = 0; i < window->count; i++)
		if (first_in_block(window, i) <= last && last_in_block(window, i) >= first)
			return true;
	return false;
}

static void watch_unmapping(void *data, unsigned long first, size_t size, size_t unmapped)
{
	unsigned long last = first + size - 1;
	struct interval_tree_node *node;

	guard(spinlock_irqsave)(&windows_lock);
	for (node = interval_tree_iter_first(&open_windows, first, last); node;
	     node = interval_tree_iter_next(node, first, last)) {
		struct adapter_window *window = container_of(node, struct adapter_window, hull);

		if (window_overlaps(window, first, last)) {
			WRITE_ONCE(window->broken, true);
			adapter_fault("%#lx is unmapped under a live key", first);
		}
	}
}

int adapter_dma_init(void)
{
	domain = iommu_get_domain_for_dev(adapter_dma_device());
	if (!domain || !iommu_is_dma_domain(domain)) {
		pr_err("the test adapter needs an IOMMU that translates\n");
		return -ENODEV;
	}
	return register_trace_unmap(watch_unmapping, NULL);
}

void adapter_dma_exit(void)
{
	unregister_trace_unmap(watch_unmapping, NULL);
	tracepoint_synchronize_unregister();
}
