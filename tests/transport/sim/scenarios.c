// SPDX-License-Identifier: GPL-2.0
/* The scenarios, each of which runs until it is steady, and the table of their figures. */
#include "scenario.h"

#define KIB		1024
#define MIB		(1024 * 1024)
#define S		NSEC_PER_SEC

#define FAST		.delay = 5 * US, .mbits = 100000
#define FAR		.delay = 5 * MS, .mbits = 10000, .queue = 12 * MIB
#define SHORT(ppm)	{ .delay = 10 * US, .mbits = 1000, .queue = 256 * KIB, .loss = (ppm) }
#define QUICK(ppm)	{ .delay = 10 * US, .mbits = 10000, .queue = MIB, .loss = (ppm) }
#define SLOW(bytes)	.delay = 100 * US, .mbits = 40, .queue = (bytes)
#define NARROW		{ .delay = 100 * US, .mbits = 25, .queue = 64 * KIB }
#define MIDDLING	.delay = MS, .mbits = 1000, .queue = MIB
#define GROWS(ms, bytes) { .delay = MS, .mbits = 200, .queue = (bytes),			\
			   .longer_from = S, .longer = (ms) * MS / 2 }
#define SHARED(rate, ms, queue_ms) { .delay = (ms) * MS / 2, .mbits = (rate),		\
				     .queue = (rate) * (queue_ms) * 125 }
#define STALLING	{ .delay = 250 * US, .mbits = 1000, .queue = MIB,		\
			  .stall = 40 * MS, .stall_every = 50 * MS }
#define SPIKE		{ .delay = 5 * MS, .mbits = 200, .queue = 2 * MIB,		\
			  .stall = 150 * MS, .stall_every = 3 * S }

static const struct scenario scenarios[] = {
	{ "100g", { FAST, .queue = MIB }, 1, 4096, MIB, 50 * MS, 300 * MS, 0 },
	{ "incast/64", NARROW, 64, 1024, 64 * KIB, 5 * S, 20 * S, ONE_HOST },
	{ "incast/256", NARROW, 256, 1024, 64 * KIB, 5 * S, 20 * S, ONE_HOST },
	{ "incast/hosts", NARROW, 128, 1024, 64 * KIB, 10 * S, 40 * S, 0 },
	{ "incast/drop", { FAST, .queue = 4 * MIB }, 1000, 1024, 16 * KIB, 100 * MS, 200 * MS, 0 },
	{ "incast/shallow", { .delay = 5 * US, .mbits = 10000, .queue = 512 * KIB },
	  1000, 1024, 16 * KIB, S, S, WRITE_ONLY },
	{ "incast/ecn", { FAST, .queue = 4 * MIB, .mark_above = 256 * KIB },
	  1000, 1024, 16 * KIB, 150 * MS, 100 * MS, WRITE_ONLY },
	{ "turns", QUICK(0), 1000, 1024, MIB, 0, 2 * S, ONE_HOST },
	{ "longer/40ms", GROWS(40, 500000), 1, 1024, MIB, 5 * S, S, VERSUS_CLEAN },
	{ "longer/40ms-deep", GROWS(40, MIB), 1, 1024, MIB, 5 * S, S, VERSUS_CLEAN },
	{ "longer/20ms", GROWS(20, 128 * KIB), 1, 1024, MIB, 5 * S, S, VERSUS_CLEAN },
	{ "reorder/early", { MIDDLING, .hurrying = 10000 }, 1, 1024, MIB, S, 2 * S, VERSUS_CLEAN },
	{ "reorder/late", { MIDDLING, .reordering = 10000, .lateness = MS },
	  1, 1024, MIB, S, 2 * S, VERSUS_CLEAN },
	{ "10ms/1g-lossy", { .delay = 5 * MS, .mbits = 1000, .queue = MIB, .loss = 100 },
	  1, 1024, MIB, 2 * S, 8 * S, VERSUS_TCP },
	{ "10ms/clean", { FAR }, 1, 4096, MIB, S, 2 * S, 0 },
	{ "10ms/shallow", { .delay = 5 * MS, .mbits = 1000, .queue = 128 * KIB },
	  1, 1024, MIB, 2 * S, 8 * S, VERSUS_TCP },
	{ "10ms/lossy-1k", { FAR, .loss = 100 }, 1, 1024, MIB, S, 4 * S, 0 },
	{ "10ms/lossy-4k", { FAR, .loss = 100 }, 1, 4096, MIB, S, 4 * S, 0 },
	{ "loss1/ours-1g", SHORT(10000), 1, 1024, MIB, 100 * MS, S, VERSUS_CLEAN },
	{ "loss1/gbn-responder", SHORT(10000), 1, 1024, MIB, 100 * MS, S, GBN_RESPONDER },
	{ "loss1/gbn-requester", SHORT(10000), 1, 1024, MIB, 100 * MS, S, GBN_REQUESTER | WRITE_ONLY },
	{ "loss1/strict", SHORT(10000), 1, 1024, MIB, 100 * MS, S, STRICT },
	{ "loss1/ours-10g", QUICK(10000), 1, 1024, MIB, 20 * MS, 200 * MS, VERSUS_CLEAN },
	{ "loss1/4k", QUICK(10000), 1, 4096, MIB, 20 * MS, 200 * MS, 0 },
	{ "loss5/ours-1g", SHORT(50000), 1, 1024, MIB, 100 * MS, S, VERSUS_CLEAN },
	{ "loss5/gbn-responder", SHORT(50000), 1, 1024, MIB, 100 * MS, S, GBN_RESPONDER },
	{ "loss5/gbn-requester", SHORT(50000), 1, 1024, MIB, 100 * MS, S, GBN_REQUESTER | WRITE_ONLY },
	{ "loss5/ours-10g", QUICK(50000), 1, 1024, MIB, 20 * MS, 200 * MS, VERSUS_CLEAN },
	{ "loss5/4k", QUICK(50000), 1, 4096, MIB, 20 * MS, 200 * MS, 0 },
	{ "rival/25m", SHARED(25, 1, 20), 1, 1024, MIB, 10 * S, 40 * S, BESIDE_TCP },
	{ "rival/100m", SHARED(100, 4, 20), 1, 1024, MIB, 10 * S, 30 * S, BESIDE_TCP },
	{ "rival/deep", SHARED(40, 1, 100), 1, 1024, MIB, 10 * S, 60 * S, BESIDE_TCP },
	{ "rival/far", SHARED(100, 40, 20), 1, 1024, MIB, 20 * S, 60 * S, BESIDE_TCP },
	{ "spike", SPIKE, 1, 1024, MIB, 3 * S, 200 * MS, VERSUS_CLEAN },
	{ "40m/shallow", { SLOW(32 * KIB) }, 8, 1024, 64 * KIB, 5 * S, 20 * S, 0 },
	{ "40m/shallow-4k", { SLOW(32 * KIB) }, 8, 4096, 64 * KIB, 5 * S, 20 * S, 0 },
	{ "40m/own-queue", { SLOW(32 * KIB), .own_queue = true },
	  8, 1024, 64 * KIB, 5 * S, 20 * S, 0 },
	{ "40m/deep", { SLOW(16 * MIB) }, 8, 1024, 64 * KIB, 10 * S, 40 * S, 0 },
	{ "40m/deep-4k", { SLOW(16 * MIB) }, 8, 4096, 64 * KIB, 10 * S, 40 * S, 0 },
	{ "stalls", STALLING, 1, 1024, MIB, 500 * MS, S, 0 },
};

/* Return the rate that @s is compared with, or 0. */
static double reference(const struct scenario *s, u32 opcode, u64 seed)
{
	struct scenario other = *s;

	if (s->flags & VERSUS_TCP) {
		other.flows = 0;
		other.flags = BESIDE_TCP;
		return measure(&other, opcode, seed).tcp_mbits;
	}
	other.path = (struct path){
		.delay = s->path.longer ?: s->path.delay,
		.mbits = s->path.mbits,
		.queue = s->path.queue,
	};
	return s->flags & VERSUS_CLEAN ? measure(&other, opcode, seed).mbits : 0;
}

static void print_percent(double part, double whole)
{
	if (whole)
		printf(" %7.0f", 100 * part / whole);
	else
		printf(" %7s", "-");
}

static void run(const struct scenario *s, u32 opcode, u64 seed)
{
	struct figures figures = measure(s, opcode, seed);

	printf("%-24s %-5s %8.1f %6.1f %7.0f %6.2f %8.2f %8llu %4u %6.1f", s->name,
	       opcode == IB_WR_RDMA_READ ? "READ" : "WRITE", figures.mbits,
	       100 * figures.mbits / s->path.mbits, 100 * figures.worst, figures.fairness,
	       100 * figures.resent, figures.timeouts, figures.dead, figures.longest_wait);
	print_percent(figures.mbits, reference(s, opcode, seed));
	print_percent(figures.tcp_mbits, s->flags & BESIDE_TCP ? s->path.mbits : 0);
	putchar('\n');
}

bool run_scenarios(const char *prefix, u64 seed)
{
	bool found = false;

	for (const struct scenario *s = scenarios; s < scenarios + ARRAY_SIZE(scenarios); s++) {
		if (strncmp(s->name, prefix, strlen(prefix)))
			continue;
		if (!found)
			printf("%-24s %-5s %8s %6s %7s %6s %8s %8s %4s %6s %7s %7s\n", "scenario",
			       "op", "Mbit/s", "link%", "worst%", "Jain", "resent%", "timeouts",
			       "dead", "wait", "versus%", "TCP%");
		found = true;
		run(s, IB_WR_RDMA_WRITE, seed);
		if (!(s->flags & WRITE_ONLY))
			run(s, IB_WR_RDMA_READ, seed);
	}
	return found;
}
