// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Defines the tracepoints of dma-bufs. */
#define CREATE_TRACE_POINTS
#include "mem_gpu_trace.h"
