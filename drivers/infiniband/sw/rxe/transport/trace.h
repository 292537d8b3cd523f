/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tracepoints. What they record and print is compiled only where they are
 * defined, and that file supplies rxe_trace_device().
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rxe

#if !defined(RXE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define RXE_TRACE_H

#include <linux/tracepoint.h>
#include "conn.h"
#include "trace_names.h"

#define RXE_TRACE_NAME_BYTES	16

TRACE_EVENT(rxe_post,
	TP_PROTO(struct rxe_conn *conn, const struct rxe_send *wqe),
	TP_ARGS(conn, wqe),
	TP_STRUCT__entry(
		__array(char, device, RXE_TRACE_NAME_BYTES)
		__field(u64, wr_id)
		__field(u32, qpn)
		__field(u32, psn)
		__field(u32, length)
		__field(u8, op)
	),
	TP_fast_assign(
		bool valid = wqe->status == IB_WC_SUCCESS;

		rxe_trace_device(__entry->device, conn);
		__entry->wr_id = conn->user ? wqe->wr_id : 0;
		__entry->qpn = conn->qpn;
		__entry->psn = psn_value(conn->req.cur_psn);
		__entry->length = valid ? wqe->length : 0;
		__entry->op = valid ? wqe->op : RXE_OP_NONE;
	),
	TP_printk("%s qpn=%u wr_id=%#llx op=%s psn=%u bytes=%u",
		  __entry->device, __entry->qpn, __entry->wr_id,
		  rxe_show_op(__entry->op), __entry->psn, __entry->length)
);

DECLARE_EVENT_CLASS(rxe_burst,
	TP_PROTO(struct rxe_conn *conn, const struct rxe_burst *burst),
	TP_ARGS(conn, burst),
	TP_STRUCT__entry(
		__array(char, device, RXE_TRACE_NAME_BYTES)
		__field(u32, qpn)
		__field(u32, psn)
		__field(u32, count)
		__field(u32, length)
		__field(u16, flags)
		__field(u8, op)
		__field(u8, syndrome)
	),
	TP_fast_assign(
		rxe_trace_device(__entry->device, conn);
		__entry->qpn = conn->qpn;
		__entry->psn = psn_value(burst->psn);
		__entry->count = burst->count;
		__entry->length = burst->length;
		__entry->op = burst->op;
		__entry->flags = burst->flags & ~(RXE_MORE | RXE_NUMBERED);
		__entry->syndrome = burst->op == RXE_OP_ACK ? burst->syndrome : 0;
	),
	TP_printk("%s qpn=%u op=%s psn=%u packets=%u bytes=%u syndrome=%#x flags=%s",
		  __entry->device, __entry->qpn, rxe_show_op(__entry->op),
		  __entry->psn, __entry->count, __entry->length, __entry->syndrome,
		  rxe_show_flags(__entry->flags))
);

DEFINE_EVENT(rxe_burst, rxe_send,
	TP_PROTO(struct rxe_conn *conn, const struct rxe_burst *burst),
	TP_ARGS(conn, burst)
);

DEFINE_EVENT(rxe_burst, rxe_receive,
	TP_PROTO(struct rxe_conn *conn, const struct rxe_burst *burst),
	TP_ARGS(conn, burst)
);

TRACE_EVENT(rxe_retransmit,
	TP_PROTO(struct rxe_conn *conn, const struct rxe_burst *burst, u32 count),
	TP_ARGS(conn, burst, count),
	TP_STRUCT__entry(
		__array(char, device, RXE_TRACE_NAME_BYTES)
		__field(u32, qpn)
		__field(u32, psn)
		__field(u32, count)
		__field(u8, op)
	),
	TP_fast_assign(
		rxe_trace_device(__entry->device, conn);
		__entry->qpn = conn->qpn;
		__entry->psn = psn_value(burst->psn);
		__entry->count = count;
		__entry->op = burst->op;
	),
	TP_printk("%s qpn=%u op=%s psn=%u packets=%u", __entry->device, __entry->qpn,
		  rxe_show_op(__entry->op), __entry->psn, __entry->count)
);

/* A kernel consumer's wr_id is an address, and is not given away. */
TRACE_EVENT(rxe_complete,
	TP_PROTO(struct rxe_side *side, const struct rxe_completion *done),
	TP_ARGS(side, done),
	TP_STRUCT__entry(
		__array(char, device, RXE_TRACE_NAME_BYTES)
		__field(u64, wr_id)
		__field(u32, qpn)
		__field(u32, length)
		__field(u8, status)
		__field(bool, send)
	),
	TP_fast_assign(
		rxe_trace_device(__entry->device, side->conn);
		__entry->wr_id = side->conn->user ? done->wr_id : 0;
		__entry->qpn = side->conn->qpn;
		__entry->length = done->status == IB_WC_SUCCESS ? done->length : 0;
		__entry->status = done->status;
		__entry->send = side == &side->conn->req.side;
	),
	TP_printk("%s qpn=%u wr_id=%#llx queue=%s status=%s bytes=%u",
		  __entry->device, __entry->qpn, __entry->wr_id,
		  __entry->send ? "send" : "recv", rxe_show_status(__entry->status),
		  __entry->length)
);

TRACE_EVENT(rxe_state,
	TP_PROTO(struct rxe_conn *conn, enum ib_qp_state from, enum ib_qp_state to,
		 enum ib_wc_status why),
	TP_ARGS(conn, from, to, why),
	TP_STRUCT__entry(
		__array(char, device, RXE_TRACE_NAME_BYTES)
		__field(u32, qpn)
		__field(u8, from)
		__field(u8, to)
		__field(u8, why)
	),
	TP_fast_assign(
		rxe_trace_device(__entry->device, conn);
		__entry->qpn = conn->qpn;
		__entry->from = from;
		__entry->to = to;
		__entry->why = why;
	),
	TP_printk("%s qpn=%u from=%s to=%s why=%s", __entry->device, __entry->qpn,
		  rxe_show_state(__entry->from), rxe_show_state(__entry->to),
		  __entry->why ? rxe_show_status(__entry->why) : "requested")
);

TRACE_EVENT(rxe_recovery,
	TP_PROTO(struct rxe_conn *conn, enum rxe_recovery_state from, enum rxe_recovery_state to),
	TP_ARGS(conn, from, to),
	TP_STRUCT__entry(
		__array(char, device, RXE_TRACE_NAME_BYTES)
		__field(u32, qpn)
		__field(u32, psn)
		__field(u32, window)
		__field(u8, from)
		__field(u8, to)
	),
	TP_fast_assign(
		rxe_trace_device(__entry->device, conn);
		__entry->qpn = conn->qpn;
		__entry->psn = psn_value(conn->req.oldest);
		__entry->window = conn->req.share.outlook.window;
		__entry->from = from;
		__entry->to = to;
	),
	TP_printk("%s qpn=%u from=%s to=%s psn=%u window=%u", __entry->device, __entry->qpn,
		  rxe_show_recovery(__entry->from), rxe_show_recovery(__entry->to),
		  __entry->psn, __entry->window)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH transport
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
