// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect.h"
#include "tick.h"

#define LOW_24		0xffffff

static json_t *list_to_json(const __u32 *numbers, __u32 count)
{
	json_t *list = numbers ? json_array() : NULL;
	__u32 i;

	for (i = 0; list && i < count; i++)
		json_array_append_new(list, json_integer(numbers[i]));
	return list;
}

json_t *address_to_json(const struct peer_address *address, __u32 qps)
{
	return json_pack("{s:o s:o s:i s:i s:I s:I s:o s:o*}",
			 "gid", json_address(&address->gid), "ip", json_address(&address->ip),
			 "lid", address->lid, "psn", address->psn,
			 "rkey", (json_int_t)address->rkey, "target", (json_int_t)address->target,
			 "qpns", list_to_json(address->qpns, qps),
			 "rkeys", list_to_json(address->rkeys, qps));
}

static __u32 *list_from_json(const json_t *object, const char *key, __u32 count, __u32 min,
			     __u32 max)
{
	const json_t *list = json_object_get(object, key), *item;
	__u32 *numbers;
	size_t i;

	if (json_array_size(list) != count)
		bad_message(key);
	json_array_foreach(list, i, item)
		if (!json_is_integer(item) || json_integer_value(item) < min ||
		    json_integer_value(item) > max)
			bad_message(key);
	numbers = xcalloc(count, sizeof(*numbers));
	json_array_foreach(list, i, item)
		numbers[i] = json_integer_value(item);
	return numbers;
}

void address_from_json(struct peer_address *address, const json_t *object, __u32 qps)
{
	message_address(object, "gid", &address->gid);
	message_address(object, "ip", &address->ip);
	address->lid = message_number(object, "lid", 0, UINT16_MAX);
	address->psn = message_number(object, "psn", 0, LOW_24);
	address->rkey = message_number(object, "rkey", 0, UINT32_MAX);
	address->target = message_number(object, "target", 0, INT64_MAX);
	address->qpns = list_from_json(object, "qpns", qps, 1, LOW_24 - 1);
	address->rkeys = json_object_get(object, "rkeys") ?
			 list_from_json(object, "rkeys", qps, 0, UINT32_MAX) : NULL;
}

static __noreturn void unreachable(const struct endpoint *end, int error)
{
	die(EXIT_FAILURE, "%s cannot reach %s from %s (%s): %s", end->device->name,
	    gid_text(&end->peer.gid), gid_text(&end->own.gid), strerror(error),
	    "check with ping, or choose other addresses with -d and -x");
}

void shape_path(const struct settings *settings, __u32 qp, struct ibv_ah_attr *path)
{
	path->sl = settings->sl ?: path->sl;
	path->grh.traffic_class = settings->traffic_class ?: path->grh.traffic_class;
	settings_flow_label(settings, qp, &path->grh.flow_label);
}

void create_address_handles(struct endpoint *end, const struct ibv_ah_attr *path)
{
	__u32 i, label;

	end->ah_count = settings_flow_label(end->settings, 0, &label) ?: 1;
	end->ahs = xcalloc(end->ah_count, sizeof(*end->ahs));
	for (i = 0; i < end->ah_count; i++) {
		struct ibv_ah_attr shaped = *path;

		shape_path(end->settings, i, &shaped);
		end->ahs[i] = ibv_create_ah(end->pd, &shaped);
		if (!end->ahs[i])
			unreachable(end, errno);
	}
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
		.timeout = s->qp_timeout,
		.retry_cnt = s->retry_count,
		.rnr_retry = RNR_FOREVER,
		.ah_attr = {
			.dlid = end->peer.lid,
			.port_num = device->port,
			.is_global = device->global,
			.grh.dgid = end->peer.gid,
			.grh.sgid_index = device->gid.gid_index,
			.grh.hop_limit = s->hop_limit,
		},
	};
	__u32 i;

	if (sends_to_group(end))
		attr.ah_attr.grh.dgid = multicast_group(end);
	else if (s->multicast)
		multicast_join(end);
	if (s->connection != CONNECTION_UD)
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	else if (end->active && !end->ahs)
		create_address_handles(end, &attr.ah_attr);
	if (s->connection == CONNECTION_RC) {
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	}

	for (i = 0; i < s->qps; i++) {
		int error;

		shape_path(s, i, &attr.ah_attr);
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
