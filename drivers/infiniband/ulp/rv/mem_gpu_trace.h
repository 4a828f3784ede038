/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The tracepoints of dma-bufs.  Their regions show in those of rv_mr. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rv_gpu

#if !defined(_RV_MEM_GPU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RV_MEM_GPU_TRACE_H

#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(rv_gpu_class,
		    TP_PROTO(u32 rank_id, u64 inode, u64 length),
		    TP_ARGS(rank_id, inode, length),
		    TP_STRUCT__entry(__field(u64, inode)
				     __field(u64, length)
				     __field(u32, file)),
		    TP_fast_assign(__entry->inode = inode;
				   __entry->length = length;
				   __entry->file = rank_id;),
		    TP_printk("file=%u inode=%llu length=%llu", __entry->file, __entry->inode,
			      __entry->length)
);

DEFINE_EVENT(rv_gpu_class, rv_gpu_pin,
	     TP_PROTO(u32 rank_id, u64 inode, u64 length),
	     TP_ARGS(rank_id, inode, length)
);

DEFINE_EVENT(rv_gpu_class, rv_gpu_unpin,
	     TP_PROTO(u32 rank_id, u64 inode, u64 length),
	     TP_ARGS(rank_id, inode, length)
);

DEFINE_EVENT(rv_gpu_class, rv_gpu_revoke,
	     TP_PROTO(u32 rank_id, u64 inode, u64 length),
	     TP_ARGS(rank_id, inode, length)
);

DEFINE_EVENT(rv_gpu_class, rv_gpu_map,
	     TP_PROTO(u32 rank_id, u64 inode, u64 length),
	     TP_ARGS(rank_id, inode, length)
);

DEFINE_EVENT(rv_gpu_class, rv_gpu_unmap,
	     TP_PROTO(u32 rank_id, u64 inode, u64 length),
	     TP_ARGS(rank_id, inode, length)
);

#endif /* _RV_MEM_GPU_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE mem_gpu_trace
#include <trace/define_trace.h>
