// SPDX-License-Identifier: GPL-2.0
/* The counters, for "rdma statistic" and sysfs. */
#include "verbs.h"

/* Those up to rdma_recvs have the names that older soft-RoCE drivers show. */
static const struct rdma_stat_desc rxe_stats_names[RXE_NR_COUNTERS] = {
	[RXE_CNT_SENT_PKTS].name = "sent_pkts",
	[RXE_CNT_RCVD_PKTS].name = "rcvd_pkts",
	[RXE_CNT_DUPLICATE_REQUEST].name = "duplicate_request",
	[RXE_CNT_OUT_OF_SEQ_REQUEST].name = "out_of_seq_request",
	[RXE_CNT_RCVD_RNR].name = "rcvd_rnr_err",
	[RXE_CNT_SENT_RNR].name = "send_rnr_err",
	[RXE_CNT_RCVD_SEQ_NAK].name = "rcvd_seq_err",
	[RXE_CNT_ACK_DEFERRED].name = "ack_deferred",
	[RXE_CNT_RETRY_EXCEEDED].name = "retry_exceeded_err",
	[RXE_CNT_RNR_RETRY_EXCEEDED].name = "retry_rnr_exceeded_err",
	[RXE_CNT_ACK_TIMEOUT].name = "completer_retry_err",
	[RXE_CNT_SEND_ERR].name = "send_err",
	[RXE_CNT_LINK_DOWNED].name = "link_downed",
	[RXE_CNT_RDMA_SENDS].name = "rdma_sends",
	[RXE_CNT_RDMA_RECVS].name = "rdma_recvs",
	[RXE_CNT_SENT_BYTES].name = "sent_bytes",
	[RXE_CNT_RCVD_BYTES].name = "rcvd_bytes",
	[RXE_CNT_SENT_SKBS].name = "sent_skbs",
	[RXE_CNT_RCVD_SKBS].name = "rcvd_skbs",
	[RXE_CNT_LOCAL_BURSTS].name = "local_bursts",
	[RXE_CNT_LOCAL_BYTES].name = "local_bytes",
	[RXE_CNT_RETRANSMITTED].name = "retransmitted_pkts",
	[RXE_CNT_TAIL_PROBES].name = "tail_probes",
	[RXE_CNT_WENT_BACK].name = "go_back_n",
	[RXE_CNT_REORDERED].name = "reordered_pkts",
	[RXE_CNT_CONGESTION].name = "congestion_events",
	[RXE_CNT_SENT_CNP].name = "sent_cnps",
	[RXE_CNT_RCVD_CNP].name = "rcvd_cnps",
	[RXE_CNT_PAGE_FAULTS].name = "page_faults",
	[RXE_CNT_REFUSED_ACCESS].name = "refused_access",
	[RXE_CNT_REFUSED_REQUEST].name = "refused_request",
	[RXE_CNT_DROP_MALFORMED].name = "drop_malformed",
	[RXE_CNT_DROP_ICRC].name = "drop_icrc",
	[RXE_CNT_DROP_NO_QP].name = "drop_no_qp",
	[RXE_CNT_DROP_ADDRESS].name = "drop_address",
	[RXE_CNT_DROP_PKEY].name = "drop_pkey",
	[RXE_CNT_DROP_QKEY].name = "drop_qkey",
	[RXE_CNT_DROP_SERVICE].name = "drop_service",
	[RXE_CNT_DROP_STATE].name = "drop_state",
	[RXE_CNT_DROP_SEQUENCE].name = "drop_sequence",
	[RXE_CNT_DROP_NO_RECV].name = "drop_no_recv",
	[RXE_CNT_DROP_STALE].name = "drop_stale_response",
	[RXE_CNT_DROP_REORDER_FULL].name = "drop_reorder_full",
	[RXE_CNT_DROP_PAGE_FAULT].name = "drop_page_fault",
	[RXE_CNT_DROP_RECURSION].name = "drop_recursion",
	[RXE_CNT_HELD_DOORBELLS].name = "held_doorbells",
	[RXE_CNT_TRUSTED_PKTS].name = "trusted_pkts",
	[RXE_CNT_DROP_POLICY].name = "drop_ipsec_policy",
	[RXE_CNT_SEND_NO_ROUTE].name = "send_err_no_route",
	[RXE_CNT_SEND_NO_MEMORY].name = "send_err_no_memory",
	[RXE_CNT_SEND_REFUSED].name = "send_err_refused",
	[RXE_CNT_SEND_WAITS].name = "send_waits",
	[RXE_CNT_SEND_TOO_LONG].name = "send_too_long",
	[RXE_CNT_DROP_TOO_LONG].name = "drop_too_long",
	[RXE_CNT_CONGESTION_UNDONE].name = "congestion_undone",
	[RXE_CNT_DROP_INJECTED].name = "drop_injected",
};

static struct rdma_hw_stats *rxe_stats_alloc(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(rxe_stats_names, ARRAY_SIZE(rxe_stats_names),
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static int rxe_stats_get(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct rxe_shared *shared = &to_rxe_engine(ibdev)->port.shared;
	int cpu, id;

	for (id = 0; id < RXE_NR_COUNTERS; id++) {
		u64 sum = 0;

		for_each_possible_cpu(cpu) {
			/* Other CPUs go on counting, and a stale value will do. */
			sum += data_race(per_cpu_ptr(shared->counters, cpu)->value[id]);
		}
		stats->value[id] = sum;
	}
	return RXE_NR_COUNTERS;
}

const struct ib_device_ops rxe_stats_ops = {
	.alloc_hw_port_stats = rxe_stats_alloc,
	.get_hw_stats = rxe_stats_get,
};
