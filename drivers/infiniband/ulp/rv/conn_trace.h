/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The tracepoints of peers, lanes and CM messages. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rv_conn

#if !defined(_RV_CONN_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RV_CONN_TRACE_H

#include <linux/tracepoint.h>
#include <trace/misc/rdma.h>

#include "conn_lane.h"

#define RV_STATE(number, name) { number, #name }
#define RV_INPUT(number, name) { number, #name }
#define RV_CAUSE(number, name) { number, #name }

DECLARE_EVENT_CLASS(rv_peer_class,
		    TP_PROTO(const struct rv_peer_spec *peer),
		    TP_ARGS(peer),
		    TP_STRUCT__entry(__field(u64, conn)
				     __field(u32, job)
				     __field(bool, server)
				     __array(char, addr, INET6_ADDRSTRLEN)),
		    TP_fast_assign(__entry->conn = peer->handle;
				   __entry->job = peer->job_id;
				   __entry->server = peer->server;
				   strscpy_pad(__entry->addr, peer->name, INET6_ADDRSTRLEN);),
		    TP_printk("job=%u conn=%#llx addr=%s server=%d", __entry->job,
			      __entry->conn, __entry->addr, __entry->server)
);

DEFINE_EVENT(rv_peer_class, rv_peer_create,
	     TP_PROTO(const struct rv_peer_spec *peer),
	     TP_ARGS(peer)
);

DEFINE_EVENT(rv_peer_class, rv_peer_free,
	     TP_PROTO(const struct rv_peer_spec *peer),
	     TP_ARGS(peer)
);

TRACE_EVENT(rv_lane_state,
	    TP_PROTO(const struct rv_lane *lane, enum rv_input input, enum rv_state next,
		     enum rv_cause cause),
	    TP_ARGS(lane, input, next, cause),
	    TP_STRUCT__entry(__field(u64, conn)
			     __field(u32, job)
			     __field(u32, qpn)
			     __field(u8, lane)
			     __field(u32, cq_id)
			     __field(u8, old)
			     __field(u8, event)
			     __field(u8, new)
			     __field(u8, reason)),
	    TP_fast_assign(__entry->conn = lane->peer->handle;
			   __entry->job = lane->peer->job_id;
			   __entry->qpn = READ_ONCE(lane->qp.qpn);
			   __entry->lane = lane->index;
			   __entry->cq_id = lane->qp.cq->id;
			   __entry->old = lane->state;
			   __entry->event = input;
			   __entry->new = next;
			   __entry->reason = cause;),
	    TP_printk("job=%u conn=%#llx lane=%u qpn=%u cq.id=%u old=%s event=%s new=%s reason=%s",
		      __entry->job, __entry->conn, __entry->lane, __entry->qpn, __entry->cq_id,
		      __print_symbolic(__entry->old, RV_STATES),
		      __print_symbolic(__entry->event, RV_INPUTS),
		      __print_symbolic(__entry->new, RV_STATES),
		      __print_symbolic(__entry->reason, RV_CAUSES))
);

TRACE_EVENT(rv_cm_event,
	    TP_PROTO(const struct rv_lane *lane, const struct ib_cm_id *cm_id,
		     const struct ib_cm_event *event),
	    TP_ARGS(lane, cm_id, event),
	    TP_STRUCT__entry(__field(u64, conn)
			     __field(u32, job)
			     __field(u32, qpn)
			     __field(u8, lane)
			     __field(u32, local_id)
			     __field(u32, event)
			     __field(u32, code)),
	    TP_fast_assign(__entry->conn = lane->peer->handle;
			   __entry->job = lane->peer->job_id;
			   __entry->qpn = READ_ONCE(lane->qp.qpn);
			   __entry->lane = lane->index;
			   __entry->local_id = be32_to_cpu(cm_id->local_id);
			   __entry->event = event->event;
			   __entry->code = rv_cm_reject_code(event);),
	    TP_printk("job=%u conn=%#llx lane=%u qpn=%u local_id=%u event=%s code=%u",
		      __entry->job, __entry->conn, __entry->lane, __entry->qpn,
		      __entry->local_id, rdma_show_ib_cm_event(__entry->event), __entry->code)
);

TRACE_EVENT(rv_cm_reject,
	    TP_PROTO(const struct ib_cm_id *cm_id, const struct ib_cm_event *event, u32 reason),
	    TP_ARGS(cm_id, event, reason),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, local_id)
			     __field(u32, remote_qpn)
			     __field(u32, reason)),
	    TP_fast_assign(__entry->dev = cm_id->device->index;
			   __entry->local_id = be32_to_cpu(cm_id->local_id);
			   __entry->remote_qpn = event->param.req_rcvd.remote_qpn;
			   __entry->reason = reason;),
	    TP_printk("dev=%u local_id=%u remote_qpn=%u reason=%u", __entry->dev,
		      __entry->local_id, __entry->remote_qpn, __entry->reason)
);

#endif /* _RV_CONN_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE conn_trace
#include <trace/define_trace.h>
