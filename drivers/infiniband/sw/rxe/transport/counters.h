/* SPDX-License-Identifier: GPL-2.0 */
/* What a device counts. */
#ifndef RXE_COUNTERS_H
#define RXE_COUNTERS_H

#include "base.h"

enum rxe_counter {
	RXE_CNT_SENT_PKTS,
	RXE_CNT_RCVD_PKTS,
	RXE_CNT_DUPLICATE_REQUEST,
	RXE_CNT_OUT_OF_SEQ_REQUEST,
	RXE_CNT_RCVD_RNR,
	RXE_CNT_SENT_RNR,
	RXE_CNT_RCVD_SEQ_NAK,
	RXE_CNT_ACK_DEFERRED,
	RXE_CNT_RETRY_EXCEEDED,
	RXE_CNT_RNR_RETRY_EXCEEDED,
	RXE_CNT_ACK_TIMEOUT,
	RXE_CNT_SEND_ERR,
	RXE_CNT_LINK_DOWNED,
	RXE_CNT_RDMA_SENDS,
	RXE_CNT_RDMA_RECVS,
	RXE_CNT_SENT_BYTES,
	RXE_CNT_RCVD_BYTES,
	RXE_CNT_SENT_SKBS,
	RXE_CNT_RCVD_SKBS,
	RXE_CNT_LOCAL_BURSTS,
	RXE_CNT_LOCAL_BYTES,
	RXE_CNT_RETRANSMITTED,
	RXE_CNT_TAIL_PROBES,
	RXE_CNT_WENT_BACK,
	RXE_CNT_REORDERED,
	RXE_CNT_CONGESTION,
	RXE_CNT_SENT_CNP,
	RXE_CNT_RCVD_CNP,
	RXE_CNT_PAGE_FAULTS,
	RXE_CNT_REFUSED_ACCESS,
	RXE_CNT_REFUSED_REQUEST,
	RXE_CNT_DROP_MALFORMED,
	RXE_CNT_DROP_ICRC,
	RXE_CNT_DROP_NO_QP,
	RXE_CNT_DROP_ADDRESS,
	RXE_CNT_DROP_PKEY,
	RXE_CNT_DROP_QKEY,
	RXE_CNT_DROP_SERVICE,
	RXE_CNT_DROP_STATE,
	RXE_CNT_DROP_SEQUENCE,
	RXE_CNT_DROP_NO_RECV,
	RXE_CNT_DROP_STALE,
	RXE_CNT_DROP_REORDER_FULL,
	RXE_CNT_DROP_PAGE_FAULT,
	RXE_CNT_DROP_RECURSION,
	RXE_CNT_HELD_DOORBELLS,
	RXE_CNT_TRUSTED_PKTS,
	RXE_CNT_DROP_POLICY,
	RXE_CNT_SEND_NO_ROUTE,
	RXE_CNT_SEND_NO_MEMORY,
	RXE_CNT_SEND_REFUSED,
	RXE_CNT_SEND_WAITS,
	RXE_CNT_SEND_TOO_LONG,
	RXE_CNT_DROP_TOO_LONG,
	RXE_CNT_CONGESTION_UNDONE,
	RXE_CNT_DROP_INJECTED,
	RXE_NR_COUNTERS
};

/**
 * struct rxe_counters - one CPU's share of a device's counters
 * @value: by &enum rxe_counter
 */
struct rxe_counters {
	u64 value[RXE_NR_COUNTERS];
};

/**
 * struct rxe_shared - the little that all QPs of a device have in common
 * @counters: the device's counters
 * @held_bytes: the memory in all of its reorder buffers
 */
struct rxe_shared {
	struct rxe_counters __percpu *counters;
	atomic_t held_bytes;
};

static inline void rxe_count_add(struct rxe_shared *shared, enum rxe_counter id, u32 amount)
{
	this_cpu_add(shared->counters->value[id], amount);
}

static inline void rxe_count(struct rxe_shared *shared, enum rxe_counter id)
{
	rxe_count_add(shared, id, 1);
}

#endif
