// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect.h"
#include "tick.h"

#define LOW_24		0xffffff
#define HOP_LIMIT	64

json_t *address_to_json(const struct peer_address *address, __u32 qps)
{
	json_t *qpns = json_array();
	__u32 i;

	for (i = 0; i < qps; i++)
		json_array_append_new(qpns, json_integer(address->qpns[i]));
	return json_pack("{s:o s:o s:i s:i s:I s:I s:o}",
			 "gid", json_address(&address->gid), "ip", json_address(&address->ip),
			 "lid", address->lid, "psn", address->psn,
			 "rkey", (json_int_t)address->rkey, "target", (json_int_t)address->target,
			 "qpns", qpns);
}

void address_from_json(struct peer_address *address, const json_t *object, __u32 qps)
{
	const json_t *qpns = json_object_get(object, "qpns");
	__u32 i;

	message_address(object, "gid", &address->gid);
	message_address(object, "ip", &address->ip);
	address->lid = message_number(object, "lid", 0, UINT16_MAX);
	address->psn = message_number(object, "psn", 0, LOW_24);
	address->rkey = message_number(object, "rkey", 0, UINT32_MAX);
	address->target = message_number(object, "target", 0, INT64_MAX);
	if (json_array_size(qpns) != qps)
		bad_message("qpns");
	address->qpns = xcalloc(qps, sizeof(*address->qpns));
	for (i = 0; i < qps; i++) {
		json_int_t qpn = json_integer_value(json_array_get(qpns, i));

		if (qpn <= 0 || qpn >= LOW_24)
			bad_message("qpns");
		address->qpns[i] = qpn;
	}
}

static __noreturn void unreachable(const struct endpoint *end, int error)
{
	die(EXIT_FAILURE, "%s cannot reach %s from %s (%s): %s", end->device->name,
	    gid_text(&end->peer.gid), gid_text(&end->own.gid), strerror(error),
	    "check with ping, or choose other addresses with -d and -x");
}

void connect_directly(struct endpoint *end)
{
	const struct settings *s = end->settings;
	const struct device *device = end->device;
	int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = {
		.path_mtu = mtu_code(s->mtu),
		.rq_psn = end->peer.psn,
		.sq_psn = end->own.psn,
		.max_rd_atomic = s->outstanding ?: 1,
		.max_dest_rd_atomic = s->outstanding ?: 1,
		.min_rnr_timer = RNR_TIMER,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = RETRY_COUNT,
		.rnr_retry = RNR_FOREVER,
		.ah_attr = {
			.dlid = end->peer.lid,
			.port_num = device->port,
			.is_global = device->global,
			.grh.dgid = end->peer.gid,
			.grh.sgid_index = device->gid.gid_index,
			.grh.hop_limit = HOP_LIMIT,
		},
	};
	__u32 i;

	if (s->connection != CONNECTION_UD) {
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	} else if (end->active && !end->ah) {
		end->ah = ibv_create_ah(end->pd, &attr.ah_attr);
		if (!end->ah)
			unreachable(end, errno);
	}
	if (s->connection == CONNECTION_RC) {
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	}

	for (i = 0; i < s->qps; i++) {
		int error;

		attr.dest_qp_num = end->peer.qpns[i];
		attr.qp_state = IBV_QPS_RTR;
		error = ibv_modify_qp(end->qps[i], &attr, rtr);
		attr.qp_state = IBV_QPS_RTS;
		error = error ?: ibv_modify_qp(end->qps[i], &attr, rts);
		if (error)
			unreachable(end, error);
		tick_check();
	}
}
