/* SPDX-License-Identifier: GPL-2.0 */
/* What a device counts. The names are those that "rdma statistic" shows. */
#ifndef RXE_COUNTERS_H
#define RXE_COUNTERS_H

#include "base.h"

#define RXE_COUNTERS(X)						\
	X(SENT_PKTS,		sent_pkts)			\
	X(RCVD_PKTS,		rcvd_pkts)			\
	X(DUPLICATE_REQUEST,	duplicate_request)		\
	X(OUT_OF_SEQ_REQUEST,	out_of_seq_request)		\
	X(RCVD_RNR,		rcvd_rnr_err)			\
	X(SENT_RNR,		send_rnr_err)			\
	X(RCVD_SEQ_NAK,		rcvd_seq_err)			\
	X(ACK_DEFERRED,		ack_deferred)			\
	X(RETRY_EXCEEDED,	retry_exceeded_err)		\
	X(RNR_RETRY_EXCEEDED,	retry_rnr_exceeded_err)		\
	X(ACK_TIMEOUT,		completer_retry_err)		\
	X(SEND_ERR,		send_err)			\
	X(LINK_DOWNED,		link_downed)			\
	X(RDMA_SENDS,		rdma_sends)			\
	X(RDMA_RECVS,		rdma_recvs)			\
	X(SENT_BYTES,		sent_bytes)			\
	X(RCVD_BYTES,		rcvd_bytes)			\
	X(SENT_SKBS,		sent_skbs)			\
	X(RCVD_SKBS,		rcvd_skbs)			\
	X(LOCAL_BURSTS,		local_bursts)			\
	X(LOCAL_BYTES,		local_bytes)			\
	X(RETRANSMITTED,	retransmitted_pkts)		\
	X(TAIL_PROBES,		tail_probes)			\
	X(WENT_BACK,		go_back_n)			\
	X(HELD,			reordered_pkts)			\
	X(CONGESTION,		congestion_events)		\
	X(SENT_CNP,		sent_cnps)			\
	X(RCVD_CNP,		rcvd_cnps)			\
	X(PAGE_FAULTS,		page_faults)			\
	X(REFUSED_ACCESS,	refused_access)			\
	X(REFUSED_REQUEST,	refused_request)		\
	X(DROP_MALFORMED,	drop_malformed)			\
	X(DROP_ICRC,		drop_icrc)			\
	X(DROP_NO_QP,		drop_no_qp)			\
	X(DROP_ADDRESS,		drop_address)			\
	X(DROP_PKEY,		drop_pkey)			\
	X(DROP_QKEY,		drop_qkey)			\
	X(DROP_SERVICE,		drop_service)			\
	X(DROP_STATE,		drop_state)			\
	X(DROP_SEQUENCE,	drop_sequence)			\
	X(DROP_NO_RECV,		drop_no_recv)			\
	X(DROP_STALE,		drop_stale_response)		\
	X(DROP_REORDER_FULL,	drop_reorder_full)		\
	X(DROP_PAGE_FAULT,	drop_page_fault)		\
	X(DROP_RECURSION,	drop_recursion)

#define RXE_COUNTER_ID(id, name) RXE_CNT_##id,

enum rxe_counter {
	RXE_COUNTERS(RXE_COUNTER_ID)
	RXE_NR_COUNTERS
};

struct rxe_counters {
	u64 value[RXE_NR_COUNTERS];
};

/* The little that all QPs of a device have in common. */
struct rxe_shared {
	struct rxe_counters __percpu *counters;
	atomic_t held_bytes;	/* in all reorder buffers */
};

static inline void rxe_count_add(struct rxe_shared *shared,
				 enum rxe_counter id, u32 amount)
{
	this_cpu_add(shared->counters->value[id], amount);
}

static inline void rxe_count(struct rxe_shared *shared, enum rxe_counter id)
{
	rxe_count_add(shared, id, 1);
}

#endif
