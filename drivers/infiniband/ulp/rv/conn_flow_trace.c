// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Defines the tracepoints of peers, lanes and CM messages. */
#include "conn_lane.h"

#define CREATE_TRACE_POINTS
#include "conn_flow_trace.h"
