// SPDX-License-Identifier: GPL-2.0
/* The end that leads, and holds the clock. */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "connect.h"
#include "dial.h"
#include "session.h"
#include "tick.h"

#define MAX_EMPTY_LEGS	16

/* Returns our end of a private channel: nothing listens. */
static int start_server(struct session *session, const struct device_wish *wish)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		die(EXIT_FAILURE, "cannot make a socket pair: %m");
	session->server_pid = fork();
	if (session->server_pid < 0)
		die(EXIT_FAILURE, "cannot start the server's process: %m");
	if (session->server_pid) {
		close(pair[1]);
		return pair[0];
	}

	close(pair[0]);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	tick_start();
	session->settings.given = 0;
	serve(session, wish, pair[1]);
	exit(EXIT_SUCCESS);
}

static void accept_lower(struct settings *settings, const json_t *theirs, const char *key,
			 const char *flag, __u32 *value)
{
	__u32 lower = message_number(theirs, key, 0, *value);

	if (lower != *value && settings_given(settings, key))
		die(EXIT_USAGE, "%s %u is over the server's limit of %u: lower %s", flag, *value,
		    lower, flag);
	*value = lower;
}

static void greet(struct session *session)
{
	struct control *control = &session->control;
	struct settings *s = &session->settings;
	json_t *welcome, *theirs;

	control_send(control, "hello", json_pack("{si so so}", "protocol", PROTOCOL_VERSION,
						 "settings", settings_to_json(s),
						 "gid", json_address(&session->device.gid.gid)));
	welcome = control_receive(control, "welcome");
	theirs = json_object_get(welcome, "settings");
	message_number(theirs, "mtu", 256, s->mtu);
	accept_lower(s, theirs, "mtu", "-m", &s->mtu);
	accept_lower(s, theirs, "outstanding", "-o", &s->outstanding);
	accept_lower(s, theirs, "inline_size", "-I", &s->inline_size);
	settings_check(s);
	if (session->remote) {
		session->peer_machine = json_incref(json_object_get(welcome, "machine"));
		if (!json_is_object(session->peer_machine))
			bad_message("machine");
	}
	json_decref(welcome);
}

static void join_server(struct session *session)
{
	struct control *control = &session->control;
	struct settings *s = &session->settings;
	struct endpoint *end = &session->end;
	json_t *theirs;

	session_create_end(session, true);
	theirs = control_receive(control, "address");
	address_from_json(&end->peer, theirs, s->qps);
	control_send(control, "address", address_to_json(&end->own, s->qps));
	if (s->rdma_cm)
		cm_connect(end, control, message_number(theirs, "cm_port", 1, UINT16_MAX));
	else
		connect_directly(end);
	json_decref(control_receive(control, "connected"));
	json_decref(theirs);
}

static void introduce(struct endpoint *end, const struct endpoint *peer)
{
	json_t *address = address_to_json(&peer->own, end->settings->qps);

	address_from_json(&end->peer, address, end->settings->qps);
	json_decref(address);
	connect_directly(end);
}

static void open_both_ends(struct session *session)
{
	struct endpoint *other = &session->other_end;

	session_create_end(session, true);
	endpoint_create(other, &session->device, &session->settings, false);
	introduce(&session->end, other);
	introduce(other, &session->end);
	flow_init(&session->other, other);
}

void client_open(struct session *session, const struct device_wish *wish, const char *host,
		 __u16 port)
{
	session->remote = host;
	if (!session->settings.one_thread)
		session_attach(session, host ? dial_server(host, port, wish->source) :
					       start_server(session, wish), "server", false);
	session_settle(session, wish, true);
	if (session->settings.one_thread) {
		open_both_ends(session);
	} else {
		greet(session);
		join_server(session);
	}
	session->meter = meter_open();
}

void client_renew(struct session *session)
{
	session->numbered = 0;
	if (session->settings.one_thread) {
		session_destroy_end(session);
		flow_destroy(&session->other);
		endpoint_destroy(&session->other_end);
		open_both_ends(session);
	} else {
		control_send(&session->control, "renew", NULL);
		session_destroy_end(session);
		join_server(session);
	}
}

/* Returns how many messages the server's receives took. */
static __u64 lead_leg(struct session *session, const struct leg *leg, struct tally *tally,
		      struct run *run)
{
	struct control *control = &session->control;
	json_t *checked;
	__u64 received;

	if (session->settings.one_thread) {
		flow_prepare(&session->flow, leg);
		flow_prepare(&session->other, leg);
		session_drive_both(session, tally);
		return session->other.received;
	}

	control_send(control, "leg", json_pack("{sI sI sI sI}", "bytes", (json_int_t)leg->bytes,
					       "count", leg->count, "limit_ns", leg->limit_ns,
					       "first", leg->first));
	flow_prepare(&session->flow, leg);
	json_decref(control_receive(control, "ready"));
	session_drive(session, tally);
	checked = control_receive(control, "checked");
	received = message_number(checked, "received", 0, INT64_MAX);
	run->peer_cpu_ns += message_number(checked, "cpu_ns", 0, INT64_MAX);
	json_decref(checked);
	return received;
}

static void add_leg(struct session *session, const struct leg *leg, struct run *run)
{
	const struct settings *s = &session->settings;
	const struct flow *flow = &session->flow;
	struct tally tally = {};
	__u64 received = lead_leg(session, leg, &tally, run);
	float *usec = more_latencies(run, flow->answered);
	__u64 sent = 0, arrived = 0, ns = 0, i;

	if (session->end.active) {
		sent = tally.sent;
		arrived = uses_receives(s) ? MIN(received, sent) : sent;
		ns = tally.ns;
		run->own_messages += arrived;
		run->own_ns += tally.ns;
	}
	if (session->end.passive && !s->latency) {
		sent += tally.peer_sent;
		arrived += uses_receives(s) ? MIN(flow->received, tally.peer_sent) :
					      tally.peer_sent;
		ns = MAX(ns, tally.peer_ns);
		run->peer_ns += tally.peer_ns;
	}
	run->messages += arrived;
	run->echoes += is_ping_pong(s) ? flow->received : 0;
	run->lost += sent - arrived;
	run->ns += ns;
	cost_add(&run->cost, &tally.cost);
	for (i = 0; usec && i < flow->answered; i++)
		usec[i] = flow->round_trips[i] / (is_ping_pong(s) ? 2000 : 1000);
}

void client_run(struct session *session, struct run *run)
{
	__u64 left = run->count;
	int empty_legs = 0;

	while (!run->messages || (left && (!run->limit_ns || run->ns < run->limit_ns))) {
		struct leg leg = {
			.bytes = run->bytes,
			.count = MIN(left, flow_longest_leg(&session->end, run->bytes)),
			.first = session->numbered,
		};

		if (session->settings.verify)
			session->numbered += leg.count;
		else if (run->limit_ns)
			leg.limit_ns = run->limit_ns - (run->messages ? run->ns : 0);
		add_leg(session, &leg, run);
		/* UC and UD may lose all of a short leg. */
		if (run->messages)
			left -= leg.count;
		else if (++empty_legs == MAX_EMPTY_LEGS)
			die(EXIT_FAILURE, "no message arrived: %s",
			    "check the firewall for UDP port 4791, and the MTU (-m)");
	}
}

void client_close(struct session *session)
{
	if (session->settings.one_thread)
		return;
	control_send(&session->control, "bye", NULL);
	heartbeat_fd = -1;
	if (session->server_pid)
		waitpid(session->server_pid, NULL, 0);
}
