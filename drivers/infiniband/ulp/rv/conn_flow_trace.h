/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The tracepoint of notices.  "index" is the value, which for a pause is the index of a rank. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rv_flow

#if !defined(_RV_CONN_FLOW_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RV_CONN_FLOW_TRACE_H

#include <linux/tracepoint.h>

#include "conn_lane.h"

TRACE_DEFINE_ENUM(RV_NOTICE_PAUSE);
TRACE_DEFINE_ENUM(RV_NOTICE_RESUME);
TRACE_DEFINE_ENUM(RV_NOTICE_GRANT);
TRACE_DEFINE_ENUM(RV_NOTICE_EVENT_PART);
TRACE_DEFINE_ENUM(RV_NOTICE_EVENT);

TRACE_EVENT(rv_notice,
	    TP_PROTO(const struct rv_lane *lane, bool sent, u32 notice, u32 index),
	    TP_ARGS(lane, sent, notice, index),
	    TP_STRUCT__entry(__field(u64, conn)
			     __field(u32, job)
			     __field(u8, lane)
			     __field(bool, sent)
			     __field(u8, notice)
			     __field(u32, index)),
	    TP_fast_assign(__entry->conn = lane->peer->handle;
			   __entry->job = lane->peer->job_id;
			   __entry->lane = lane->index;
			   __entry->sent = sent;
			   __entry->notice = notice;
			   __entry->index = index;),
	    TP_printk("job=%u conn=%#llx lane=%u sent=%d notice=%s index=%u", __entry->job,
		      __entry->conn, __entry->lane, __entry->sent,
		      __print_symbolic(__entry->notice, { RV_NOTICE_PAUSE, "PAUSE" },
				       { RV_NOTICE_RESUME, "RESUME" }, { RV_NOTICE_GRANT, "GRANT" },
				       { RV_NOTICE_EVENT_PART, "EVENT_PART" },
				       { RV_NOTICE_EVENT, "EVENT" }),
		      __entry->index)
);

#endif /* _RV_CONN_FLOW_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE conn_flow_trace
#include <trace/define_trace.h>
