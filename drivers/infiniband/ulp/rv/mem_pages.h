/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What a miss has to know about the pages of the calling process. */
#ifndef _RV_MEM_PAGES_H
#define _RV_MEM_PAGES_H

#include "mem_range.h"

bool rv_pages_present(const struct rv_range *range);
bool rv_pages_fault_in(const struct rv_range *range, bool writable);
bool rv_pages_may_be_huge(const struct rv_range *range);
bool rv_pages_are_shared_file(const struct rv_range *range);
bool rv_pages_exceed_memlock(s64 pages);

#endif /* _RV_MEM_PAGES_H */
