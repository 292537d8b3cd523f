// SPDX-License-Identifier: GPL-2.0
/* rdma_cm finds the path and connects the endpoint's own QPs, one after another. */
#include <errno.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "connect.h"
#include "tick.h"

#define RESOLVE_MS	3000
#define EVENT_SECONDS	10

/* A process has one endpoint that uses them. */
static struct rdma_event_channel *channel;
static struct rdma_cm_id *listener;
static struct rdma_cm_id **ids;
static size_t id_count;

static struct rdma_cm_id *keep(struct rdma_cm_id *id)
{
	ids = xrealloc(ids, id_count + 1, sizeof(*ids));
	ids[id_count++] = id;
	return id;
}

static __noreturn void failed(const char *step, const char *why)
{
	die(EXIT_FAILURE, "rdma_cm: %s: %s: %s", step, why,
	    "check that rdma_ucm is loaded and that the ends can ping each other, or drop -R");
}

static void must(int result, const char *step)
{
	if (result)
		failed(step, strerror(result > 0 ? result : errno));
}

static bool is_datagram(const struct endpoint *end)
{
	return end->settings->connection == CONNECTION_UD;
}

static struct rdma_cm_id *new_id(const struct endpoint *end)
{
	__u8 tos = end->settings->traffic_class;
	struct rdma_cm_id *id;

	if (IN6_IS_ADDR_UNSPECIFIED(&end->own.ip))
		die(EXIT_USAGE, "-R needs %s's IP address: use --server, and give it as the host",
		    end->device->name);
	channel = channel ?: rdma_create_event_channel();
	must(channel ? 0 : -1, "opening it");
	must(rdma_create_id(channel, &id, NULL, is_datagram(end) ? RDMA_PS_UDP : RDMA_PS_TCP),
	     "creating an ID");
	if (tos)
		must(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)),
		     "setting the TOS");
	return id;
}

/* Private data is not kept. */
static struct rdma_cm_event expect(struct control *control, enum rdma_cm_event_type type)
{
	int deadline = ticks + EVENT_SECONDS * TICKS_A_SECOND;
	struct rdma_cm_event *event, copy;

	while (poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, -1) <= 0) {
		tick_check();
		control_ready(control);
		if (ticks > deadline)
			failed(rdma_event_str(type), "timed out");
	}
	must(rdma_get_cm_event(channel, &event), "reading an event");
	copy = *event;
	rdma_ack_cm_event(event);
	/* iWARP has no response of its own. */
	if (type == RDMA_CM_EVENT_CONNECT_RESPONSE && copy.event == RDMA_CM_EVENT_ESTABLISHED)
		return copy;
	if (copy.event != type)
		failed(rdma_event_str(type), rdma_event_str(copy.event));
	return copy;
}

static bool is_iwarp(const struct endpoint *end)
{
	return end->device->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

static void raise_qp(const struct endpoint *end, struct rdma_cm_id *id, __u32 qp)
{
	enum ibv_qp_state state;

	for (state = IBV_QPS_RTR; state <= IBV_QPS_RTS && !is_iwarp(end); state++) {
		struct ibv_qp_attr attr = { .qp_state = state };
		int mask;

		must(rdma_init_qp_attr(id, &attr, &mask), "reading the path");
		if (state == IBV_QPS_RTR && attr.path_mtu < mtu_code(end->settings->mtu))
			die(EXIT_USAGE, "rdma_cm's path has an MTU of %u: give -m %u",
			    128U << attr.path_mtu, 128U << attr.path_mtu);
		attr.path_mtu = mtu_code(end->settings->mtu);
		attr.min_rnr_timer = RNR_TIMER;
		attr.timeout = end->settings->qp_timeout;
		shape_path(end->settings, qp, &attr.ah_attr);
		must(ibv_modify_qp(end->qps[qp], &attr, mask), "connecting a QP");
	}
}

static struct rdma_conn_param parameters(const struct endpoint *end, __u32 qp)
{
	return (struct rdma_conn_param){
		.responder_resources = end->settings->outstanding ?: 1,
		.initiator_depth = end->settings->outstanding ?: 1,
		.retry_count = end->settings->retry_count,
		.rnr_retry_count = RNR_FOREVER,
		.qp_num = end->own.qpns[qp],
	};
}

__u16 cm_listen(struct endpoint *end)
{
	struct sockaddr_storage address;

	listener = new_id(end);
	device_sockaddr(end->device, &end->own.ip, 0, &address);
	must(rdma_bind_addr(listener, (struct sockaddr *)&address), "binding");
	must(rdma_listen(listener, 1), "listening");
	return ntohs(rdma_get_src_port(listener));
}

void cm_accept(struct endpoint *end, struct control *control)
{
	__u32 qp;

	if (is_datagram(end))
		connect_directly(end);
	for (qp = 0; qp < end->settings->qps; qp++) {
		struct rdma_cm_id *id = keep(expect(control, RDMA_CM_EVENT_CONNECT_REQUEST).id);
		struct rdma_conn_param own = parameters(end, qp);

		if (!is_datagram(end))
			raise_qp(end, id, qp);
		must(rdma_accept(id, &own), "accepting");
		if (!is_datagram(end))
			expect(control, RDMA_CM_EVENT_ESTABLISHED);
		control_send(control, "accepted", NULL);
	}
	rdma_destroy_id(listener);
}

void cm_connect(struct endpoint *end, struct control *control, __u16 port)
{
	struct sockaddr_storage from, to;
	__u32 qp;

	device_sockaddr(end->device, &end->own.ip, 0, &from);
	device_sockaddr(end->device, &end->peer.ip, port, &to);
	for (qp = 0; qp < end->settings->qps; qp++) {
		struct rdma_conn_param own = parameters(end, qp);
		struct rdma_cm_id *id = keep(new_id(end));
		struct rdma_cm_event event;

		must(rdma_resolve_addr(id, (struct sockaddr *)&from, (struct sockaddr *)&to,
				       RESOLVE_MS), "resolving the address");
		expect(control, RDMA_CM_EVENT_ADDR_RESOLVED);
		must(rdma_resolve_route(id, RESOLVE_MS), "resolving the route");
		expect(control, RDMA_CM_EVENT_ROUTE_RESOLVED);
		must(rdma_connect(id, &own), "connecting");

		if (is_datagram(end)) {
			event = expect(control, RDMA_CM_EVENT_ESTABLISHED);
			end->peer.qpns[qp] = event.param.ud.qp_num;
			if (!end->ahs)
				create_address_handles(end, &event.param.ud.ah_attr);
		} else {
			event = expect(control, RDMA_CM_EVENT_CONNECT_RESPONSE);
			raise_qp(end, id, qp);
			if (event.event != RDMA_CM_EVENT_ESTABLISHED)
				must(rdma_establish(id), "establishing");
		}
		json_decref(control_receive(control, "accepted"));
	}
	if (is_datagram(end))
		connect_directly(end);
}

void cm_close(void)
{
	while (id_count) {
		must(rdma_destroy_id(ids[--id_count]), "destroying an ID");
		tick_check();
	}
}
