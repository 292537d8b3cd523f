// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps QPs and TCP connections busy for a time, and checks what they deliver.
 *
 *	flows write|read QPS TCPS SIZE DEPTH MS TICK_MS ENOUGH CLIENT SERVER
 *
 * Unless ENOUGH is 0, it ends at the first tick at which the average flow has
 * completed that many messages. CLIENT and SERVER are four words each: an RDMA
 * device, its netdev, its IPv4 address and the file of its network namespace.
 * A line of output has a number for each flow, QPs first:
 *
 *	at TIME BYTES...	what has arrived, at the start and at every tick
 *	waits SECONDS...	the longest time without a complete message
 *	dead 0|1...
 */
#include <limits.h>
#include <sys/epoll.h>
#include <time.h>

#include "flows.h"

#define MAX_MS		3600000
#define EVENTS		64

struct settings settings;
double now;

static struct flow *flows[2 * MAX_FLOWS];
static unsigned int count;
static __u64 messages;
static int epoll;

/* The shell's $EPOCHREALTIME is the same clock. */
static void read_clock(void)
{
	struct timespec ts;

	OK(clock_gettime(CLOCK_REALTIME, &ts));
	now = ts.tv_sec + ts.tv_nsec / 1e9;
}

void watch(int fd, __u32 events, struct handler *handler)
{
	struct epoll_event event = { .events = events, .data.ptr = handler };

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
}

static void end_wait(struct flow *flow)
{
	if (now - flow->last > flow->longest_wait)
		flow->longest_wait = now - flow->last;
	flow->last = now;
}

void flow_completed(struct flow *flow)
{
	flow->messages++;
	messages++;
	end_wait(flow);
}

static void show_progress(void)
{
	read_clock();
	printf("at %.6f", now);
	for (unsigned int i = 0; i < count; i++)
		printf(" %llu", flows[i]->progress(flows[i]));
	putchar('\n');
	fflush(stdout);
}

static void show_fates(void)
{
	printf("waits");
	for (unsigned int i = 0; i < count; i++) {
		end_wait(flows[i]);
		printf(" %.6f", flows[i]->longest_wait);
	}
	printf("\ndead");
	for (unsigned int i = 0; i < count; i++)
		printf(" %d", flows[i]->dead);
	putchar('\n');
	fflush(stdout);
}

static void run_until(double end)
{
	struct epoll_event events[EVENTS];

	while (now < end) {
		int timeout = qps_post() ? 0 : (end - now) * 1000 + 1;
		int ready = epoll_wait(epoll, events, EVENTS, timeout);

		CHECK(ready >= 0 || errno == EINTR);
		read_clock();
		for (int i = 0; i < ready; i++) {
			struct handler *handler = events[i].data.ptr;

			handler->ready(handler);
		}
	}
}

static void run(unsigned int ms, unsigned int tick_ms, __u64 enough)
{
	double start;

	show_progress();
	start = now;
	for (unsigned int i = 0; i < count; i++)
		flows[i]->last = start;
	for (unsigned int past = tick_ms; past <= ms; past += tick_ms) {
		run_until(start + past / 1e3);
		show_progress();
		if (enough && messages >= enough * count)
			break;
	}
}

int main(int argc, char **argv)
{
	unsigned int qps, tcps, ms, tick_ms, enough;

	if (argc != 17 || (strcmp(argv[1], "write") && strcmp(argv[1], "read"))) {
		fputs("usage: flows write|read QPS TCPS SIZE DEPTH MS TICK_MS ENOUGH CLIENT SERVER\n",
		      stderr);
		return EXIT_USAGE;
	}
	settings.read = !strcmp(argv[1], "read");
	qps = parse_number("QPS", argv[2], 0, MAX_FLOWS);
	tcps = parse_number("TCPS", argv[3], 0, MAX_FLOWS);
	settings.size = parse_number("SIZE", argv[4], PACKET, 64 * MIB);
	CHECK_EQ(settings.size % PACKET, 0);
	settings.depth = parse_number("DEPTH", argv[5], 1, MAX_DEPTH);
	ms = parse_number("MS", argv[6], 1, MAX_MS);
	tick_ms = parse_number("TICK_MS", argv[7], 1, ms);
	enough = parse_number("ENOUGH", argv[8], 0, UINT_MAX);
	for (int end = 0; end < ENDS; end++) {
		char **words = argv + 9 + 4 * end;

		settings.places[end] = (struct place){ words[0], words[1], words[2], words[3] };
	}

	epoll = epoll_create1(0);
	CHECK(epoll >= 0);
	if (qps)
		qps_connect(flows, qps);
	if (tcps)
		tcp_connect(flows + qps, tcps);
	count = qps + tcps;
	run(ms, tick_ms, enough);
	qps_check();
	show_fates();
	return 0;
}
