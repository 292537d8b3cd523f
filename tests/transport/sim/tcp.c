// SPDX-License-Identifier: GPL-2.0
/*
 * One TCP flow to measure against: CUBIC (RFC 9438) with ideal SACK. A loss is known when its ACK
 * would have come, and there are no timeouts, which flatters TCP.
 */
#include <math.h>
#include "sim.h"

#define SEGMENT_BYTES	1448
/* TCP's header with timestamps, less the UDP header that the path adds. */
#define HEADER_BYTES	24
#define INITIAL_WINDOW	10
#define MAX_WINDOW	65536
#define BETA		0.7
#define CUBIC_C		0.4

static struct {
	struct timer timer;
	bool to_hub;
	struct { u64 sent_at, acked_at; bool lost; } segments[MAX_WINDOW];
	u64 sent, answered, delivered, cut_until, cut_at, min_rtt;
	double window, peak, reno;
} tcp;

static void cut(void)
{
	tcp.peak = tcp.window < tcp.peak ? tcp.window * (1 + BETA) / 2 : tcp.window;
	tcp.window = fmax(tcp.window * BETA, 2);
	tcp.reno = tcp.window;
	tcp.cut_until = tcp.sent;
	tcp.cut_at = rxe_env_now();
}

static void grow(void)
{
	double time = (double)(rxe_env_now() - tcp.cut_at + tcp.min_rtt) / NSEC_PER_SEC;
	double target = tcp.peak + CUBIC_C * pow(time - cbrt(tcp.peak * (1 - BETA) / CUBIC_C), 3);

	if (!tcp.cut_at) {
		tcp.window++;
		return;
	}
	tcp.reno += 3 * (1 - BETA) / (1 + BETA) / tcp.window;
	tcp.window += fmin(fmax(target - tcp.window, 0) / tcp.window, 0.5);
	tcp.window = fmax(tcp.window, tcp.reno);
}

static void run(void *unused)
{
	(void)unused;
	for (; tcp.answered < tcp.sent; tcp.answered++) {
		typeof(*tcp.segments) *segment = &tcp.segments[tcp.answered % MAX_WINDOW];

		if (segment->acked_at > rxe_env_now())
			break;
		tcp.delivered += !segment->lost;
		tcp.min_rtt = min(tcp.min_rtt, segment->acked_at - segment->sent_at);
		if (tcp.answered >= tcp.cut_until)
			segment->lost ? cut() : grow();
	}
	for (; tcp.sent - tcp.answered < fmin(floor(tcp.window), MAX_WINDOW); tcp.sent++) {
		typeof(*tcp.segments) *segment = &tcp.segments[tcp.sent % MAX_WINDOW];

		segment->sent_at = rxe_env_now();
		segment->lost = !path_round_trip(SEGMENT_BYTES + HEADER_BYTES, tcp.to_hub,
						 &segment->acked_at);
	}
	/* Every second segment is acknowledged. */
	timer_set(&tcp.timer, tcp.segments[(tcp.answered + 1) % MAX_WINDOW].acked_at);
}

void tcp_start(bool to_hub)
{
	memset(&tcp, 0, sizeof(tcp));
	tcp.timer.fire = run;
	tcp.to_hub = to_hub;
	tcp.window = INITIAL_WINDOW;
	tcp.min_rtt = NEVER;
	run(NULL);
}

u64 tcp_bytes(void)
{
	return tcp.delivered * SEGMENT_BYTES;
}
