/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Stands in for the new name of this header.  Like that, it is read more than once. */
#include <trace/events/rdma.h>
