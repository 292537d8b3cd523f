// SPDX-License-Identifier: GPL-2.0
/* The end that follows. It trusts nothing that its client sends. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "connect.h"
#include "host/machine.h"
#include "session.h"

static void welcome(struct session *session, const struct device_wish *wish)
{
	struct control *control = &session->control;
	json_t *message = control_receive(control, "hello");
	__u64 version = message_number(message, "protocol", 0, INT32_MAX);
	struct device_wish family = *wish;
	json_t *answer;

	if (version != PROTOCOL_VERSION)
		die(EXIT_USAGE, "the client speaks protocol %llu and the server %d: %s", version,
		    PROTOCOL_VERSION, "run one release on both ends");
	settings_adopt(&session->settings, json_object_get(message, "settings"));
	if (!session->settings.mtu)
		bad_message("mtu");
	message_address(message, "gid", &family.near);
	json_decref(message);

	/* The GID should be of the client's family; a server of its own takes the same one. */
	if (session->remote)
		family.near.s6_addr32[3] = htonl(INADDR_NONE);
	session_settle(session, &family, false);
	allowance_check(session, 0);

	answer = json_pack("{so}", "settings", settings_to_json(&session->settings));
	if (session->remote)
		json_object_set_new(answer, "machine", machine_describe(&session->device));
	control_send(control, "welcome", answer);
}

static void join_client(struct session *session)
{
	struct control *control = &session->control;
	struct endpoint *end = &session->end;
	json_t *message;

	session_create_end(session, false);
	message = address_to_json(&end->own, session->settings.qps);
	if (session->settings.rdma_cm)
		json_object_set_new(message, "cm_port", json_integer(cm_listen(end)));
	control_send(control, "address", message);

	message = control_receive(control, "address");
	address_from_json(&end->peer, message, session->settings.qps);
	json_decref(message);
	if (session->settings.rdma_cm)
		cm_accept(end, control);
	else
		connect_directly(end);
	control_send(control, "connected", NULL);
}

static void renew(struct session *session)
{
	session_destroy_end(session);
	join_client(session);
}

static void serve_leg(struct session *session, const json_t *request)
{
	const struct settings *s = &session->settings;
	struct tally tally = {};
	struct leg leg;

	leg.bytes = message_number(request, "bytes", settings_first_size(s), settings_last_size(s));
	leg.count = message_number(request, "count", 1, flow_longest_leg(&session->end, leg.bytes));
	leg.limit_ns = message_number(request, "limit_ns", 0,
				      s->verify ? 0 : MAX_SECONDS * NSEC_PER_SEC);
	leg.first = message_number(request, "first", 0, INT64_MAX);

	flow_prepare(&session->flow, &leg);
	control_send(&session->control, "ready", NULL);
	session_drive(session, &tally);
	control_send(&session->control, "checked",
		     json_pack("{sI sI}", "received", session->flow.received,
			       "cpu_ns", (json_int_t)fmax(tally.cost.cpu_ns, 0)));
}

void serve(struct session *session, const struct device_wish *wish, int fd)
{
	bool finished = false;

	session_attach(session, fd, "client", !session->remote);
	welcome(session, wish);
	join_client(session);
	/* The client's meter covers its own machine. */
	session->meter = session->remote ? meter_open() : NULL;

	while (!finished) {
		json_t *request = control_receive(&session->control, NULL);
		const char *type = json_string_value(json_object_get(request, "type"));

		if (!strcmp(type, "leg"))
			serve_leg(session, request);
		else if (!strcmp(type, "renew"))
			renew(session);
		else if (!strcmp(type, "stream"))
			tcp_serve_stream(session);
		else if (!strcmp(type, "tcp") && session->stream)
			tcp_serve_run(session, request);
		else if (!strcmp(type, "bye"))
			finished = true;
		else
			bad_message("its type");
		json_decref(request);
	}
}

void serve_one_client(struct session *session, const struct device_wish *wish,
		      const char *address, __u16 port, __u64 max_memory)
{
	struct device device;

	/* Better to fail now than when the client has come. */
	device_open(&device, wish);
	ibv_close_device(device.context);
	session->remote = true;
	session->allowance = max_memory ?: allowance_default();
	serve(session, wish, await_client(wish, address, port));
}
