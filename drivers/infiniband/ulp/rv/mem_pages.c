// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Looking at the address space of the calling process, and faulting its pages in. */
#include <linux/capability.h>
#include <linux/hugetlb.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "mem_pages.h"

#define RV_FAULT_BATCH 64

/* Whether all of the range can be read without a page fault. */
bool rv_pages_present(const struct rv_range *range)
{
	const char __user *start = (const char __user *)range->start;
	size_t missing = rv_range_size(range->start, range->last);

	/* fault_in_readable() checks this too, but not in every kernel that it was ported to. */
	if (!access_ok(start, missing))
		return false;
	pagefault_disable();
	missing = fault_in_readable(start, missing);
	pagefault_enable();
	return !missing;
}

/* Takes the faults that pinning the range would take.  Returns false if it would fail. */
bool rv_pages_fault_in(const struct rv_range *range, bool writable)
{
	unsigned long left = rv_range_size(range->start, range->last) >> PAGE_SHIFT;
	unsigned long addr = range->start;
	struct page *pages[RV_FAULT_BATCH];
	int count;

	for (; left; left -= count, addr += count * PAGE_SIZE) {
		count = pin_user_pages_fast(addr, min_t(unsigned long, left, RV_FAULT_BATCH),
					    FOLL_LONGTERM | (writable ? FOLL_WRITE : 0), pages);
		if (count <= 0)
			return false;
		unpin_user_pages(pages, count);
		cond_resched();
	}
	return true;
}

static bool rv_mm_has_huge_pages(const struct mm_struct *mm)
{
#ifdef CONFIG_HUGETLB_PAGE
	return atomic_long_read(&mm->hugetlb_usage);
#else
	return false;
#endif
}

/* False only if no page of the range, which has been faulted in, is from hugetlbfs. */
bool rv_pages_may_be_huge(const struct rv_range *range)
{
	VMA_ITERATOR(iterator, current->mm, range->start);
	struct vm_area_struct *vma;
	bool huge = false;

	if (!rv_mm_has_huge_pages(current->mm))
		return false;
	if (!mmap_read_trylock(current->mm))
		return true;
	for_each_vma_range(iterator, vma, range->last)
		huge |= is_vm_hugetlb_page(vma);
	mmap_read_unlock(current->mm);
	return huge;
}

/* Whether all of the range is in writable shared mappings of regular files. */
bool rv_pages_are_shared_file(const struct rv_range *range)
{
	VMA_ITERATOR(iterator, current->mm, range->start);
	unsigned long reached = range->start;
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(current->mm))
		return false;
	for_each_vma_range(iterator, vma, range->last) {
		if (vma->vm_start > reached || ~vma->vm_flags & (VM_SHARED | VM_WRITE) ||
		    !vma->vm_file || !S_ISREG(file_inode(vma->vm_file)->i_mode))
			break;
		reached = vma->vm_end;
	}
	mmap_read_unlock(current->mm);
	return reached > range->last;
}

/* Whether the process may not have that many pages pinned. */
bool rv_pages_exceed_memlock(s64 pages)
{
	return pages > rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT &&
	       !ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK);
}
