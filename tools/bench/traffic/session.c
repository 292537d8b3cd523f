// SPDX-License-Identifier: GPL-2.0
/* What the client and the server do alike. */
#include <sched.h>
#include <stdlib.h>

#include "connect.h"
#include "session.h"
#include "tick.h"

#define STALL_SECONDS	10
/* Large messages get a second more for each of these. */
#define STALL_BYTES	(4 * MIB)
/* After this many ticks of silence, what UC or UD has not brought is lost. */
#define LOSS_TICKS	3
#define LOOK_STEPS	1024
#define YIELD_STEPS	4096

static struct control *attached;
static bool keep_quiet;

static bool tell_peer(int status, const char *message)
{
	control_send_error(attached, status, message);
	return !keep_quiet;
}

void session_attach(struct session *session, int fd, const char *peer, bool quiet)
{
	control_init(&session->control, fd, peer);
	attached = &session->control;
	keep_quiet = quiet;
	before_dying = tell_peer;
}

void session_settle(struct session *session, const struct device_wish *wish, bool is_client)
{
	struct in6_addr own = session->remote ? control_address(&session->control) : in6addr_any;
	struct device_wish near = *wish;

	/* The address that reaches the peer, unless the client has chosen the other family. */
	if (!IN6_IS_ADDR_UNSPECIFIED(&own) &&
	    (is_client || IN6_IS_ADDR_V4MAPPED(&own) == IN6_IS_ADDR_V4MAPPED(&wish->near)))
		near.near = own;
	device_open(&session->device, &near);
	endpoint_settle(&session->settings, &session->device, is_client);
}

void session_create_end(struct session *session, bool is_client)
{
	struct endpoint *end = &session->end;

	endpoint_create(end, &session->device, &session->settings, is_client);
	if (!device_address(&session->device, &end->own.ip) && session->remote)
		end->own.ip = control_address(&session->control);
	flow_init(&session->flow, end);
}

void session_destroy_end(struct session *session)
{
	cm_close();
	flow_destroy(&session->flow);
	endpoint_destroy(&session->end);
}

/* Counts the ticks in which nothing has moved. */
struct watch {
	int tick;
	int idle_ticks;
	bool moved;
};

/* Returns true once a tick. */
static bool watch_over(struct watch *watch, const struct flow *flow)
{
	const struct settings *s = flow->end->settings;
	__u64 seconds;

	if (watch->tick == ticks)
		return false;
	watch->tick = ticks;
	watch->idle_ticks = watch->moved ? 0 : watch->idle_ticks + 1;
	watch->moved = false;
	tick_check();

	seconds = STALL_SECONDS + (__u64)flow->leg.bytes * s->qps * flow->cq_mod / STALL_BYTES;
	if ((__u64)watch->idle_ticks > seconds * TICKS_A_SECOND)
		die(EXIT_FAILURE, "nothing has completed for %llu s: %s", seconds,
		    s->connection == CONNECTION_RC ? "see dmesg and 'rdma statistic' on both ends" :
		    "UC and UD do not repeat what is lost: check the firewall, or use -c RC");
	return true;
}

static bool all_arrived(const struct flow *flow, __u64 sent, const struct watch *watch)
{
	const struct settings *s = flow->end->settings;

	return !flow_listens(flow) || flow->received >= sent ||
	       (s->connection != CONNECTION_RC && watch->idle_ticks >= LOSS_TICKS);
}

static void stop_clock(struct session *session, struct tally *tally)
{
	tally->ns = now_ns() - session->flow.start_ns;
	tally->sent = session->flow.completed;
}

static void hear_sent(struct session *session, struct tally *tally)
{
	json_t *message = control_receive(&session->control, "sent");

	tally->peer_sent = message_number(message, "messages", 0,
					  session->flow.leg.count * session->settings.qps);
	tally->peer_ns = message_number(message, "ns", 0, INT64_MAX);
	json_decref(message);
}

void session_drive(struct session *session, struct tally *tally)
{
	struct control *control = &session->control;
	struct flow *flow = &session->flow;
	__u64 most = flow->end->passive ? flow->leg.count * session->settings.qps : 0;
	struct watch watch = { .tick = ticks };
	bool told = false, heard = false, metered = false;
	/* Otherwise the count of messages tells when the peer has done. */
	bool open_ended = flow->leg.limit_ns || session->settings.connection != CONNECTION_RC;
	bool waits_for_go = session->settings.bidirectional || session->settings.reversed;
	unsigned int idle_steps = 0;

	meter_start(session->meter);
	if (waits_for_go && flow->end->is_client)
		control_send(control, "go", NULL);
	else if (waits_for_go)
		json_decref(control_receive(control, "go"));
	flow_start(flow);

	while (!told || !heard || !flow_done(flow) ||
	       !all_arrived(flow, most ? tally->peer_sent : 0, &watch)) {
		bool moved = flow_step(flow), look = watch_over(&watch, flow);

		/* Waiting for what is lost is no cost of the traffic. */
		if (told && heard && !metered) {
			meter_stop(session->meter, &tally->cost);
			metered = true;
		}
		watch.moved |= moved;
		if (!told && flow_done(flow)) {
			stop_clock(session, tally);
			control_send(control, "sent", json_pack("{sI sI}", "messages", tally->sent,
								"ns", tally->ns));
			told = true;
			continue;
		}
		/* With nothing left to do, it sleeps until the peer has done. */
		if (!heard && told && flow_done(flow) &&
		    (!flow_listens(flow) || flow->received >= most)) {
			hear_sent(session, tally);
			heard = true;
			continue;
		}
		idle_steps = moved ? 0 : idle_steps + 1;
		/* The peer, or the driver's worker, may be waiting for this CPU. */
		if (session->settings.latency && idle_steps % YIELD_STEPS == YIELD_STEPS - 1)
			sched_yield();
		look |= open_ended && told && !heard && idle_steps % LOOK_STEPS == LOOK_STEPS - 1;
		if (!moved)
			look |= flow_idle(flow, control->next ? -1 : control->fd);
		if (look && control_ready(control) && !heard) {
			hear_sent(session, tally);
			heard = true;
		}
	}
	if (!metered)
		meter_stop(session->meter, &tally->cost);
	if (session->settings.verify)
		verify_finish(flow);
}

void session_drive_both(struct session *session, struct tally *tally)
{
	struct flow *own = &session->flow, *other = &session->other;
	struct watch watch = { .tick = ticks };

	meter_start(session->meter);
	flow_start(own);
	flow_start(other);
	while (!tally->ns || !all_arrived(own, other->completed, &watch) ||
	       !all_arrived(other, own->completed, &watch)) {
		bool moved = flow_step(own);

		if (flow_step(other) || moved)
			watch.moved = true;
		else
			sched_yield();	/* to a driver's worker */
		if (!tally->ns && flow_done(own) && flow_done(other)) {
			stop_clock(session, tally);
			meter_stop(session->meter, &tally->cost);
		}
		watch_over(&watch, own);
	}
	tally->peer_sent = other->completed;
	tally->peer_ns = tally->ns;
	if (session->settings.verify) {
		verify_finish(own);
		verify_finish(other);
	}
}
