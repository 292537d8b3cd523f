// SPDX-License-Identifier: GPL-2.0
/* Goodput in virtual time. Hosts take no time: this measures the protocol alone. */
#include "sim.h"

#define KIB		1024
#define MIB		(1024 * 1024)
#define RD_ATOMICS	16
#define DEPTH		60

enum {
	WRITE_ONLY	= BIT(0),	/* otherwise it is run with READs too */
	GBN_RESPONDER	= BIT(1),	/* it only goes back N */
	GBN_REQUESTER	= BIT(2),
	STRICT		= BIT(3),	/* the responder */
};

struct scenario {
	const char *name;
	struct path path;
	u32 flows;
	u32 mtu;
	u32 message;
	u64 duration;		/* measured, after half as long to warm up */
	u32 flags;
};

#define FAST		.delay = 5 * US, .mbits = 100000
#define FAR		.delay = 5 * MS, .mbits = 10000, .queue = 12 * MIB
#define SHORT(ppm)	{ .delay = 10 * US, .mbits = 1000, .queue = 256 * KIB, .loss = (ppm) }
#define QUICK(ppm)	{ .delay = 10 * US, .mbits = 10000, .queue = MIB, .loss = (ppm) }
#define SLOW(bytes)	.delay = 100 * US, .mbits = 40, .queue = (bytes)
#define STALLING	{ .delay = 250 * US, .mbits = 1000, .queue = MIB,		\
			  .stall = 40 * MS, .stall_every = 50 * MS }

static const struct scenario scenarios[] = {
	{ "100g", { FAST, .queue = MIB }, 1, 4096, MIB, 4 * MS, 0 },
	{ "incast/drop", { FAST, .queue = 4 * MIB }, 1000, 1024, 16 * KIB, 30 * MS, WRITE_ONLY },
	{ "incast/ecn", { FAST, .queue = 4 * MIB, .mark_above = 256 * KIB },
	  1000, 1024, 16 * KIB, 30 * MS, WRITE_ONLY },
	{ "10ms/clean", { FAR }, 1, 4096, MIB, 600 * MS, 0 },
	{ "10ms/lossy", { FAR, .loss = 100 }, 1, 4096, MIB, 4000 * MS, 0 },
	{ "loss1/1g", SHORT(10000), 1, 1024, MIB, 100 * MS, 0 },
	{ "loss1/1g-gbn-responder", SHORT(10000), 1, 1024, MIB, 100 * MS, GBN_RESPONDER },
	{ "loss1/1g-gbn-requester", SHORT(10000), 1, 1024, MIB, 100 * MS,
	  GBN_REQUESTER | WRITE_ONLY },
	{ "loss1/1g-strict", SHORT(10000), 1, 1024, MIB, 100 * MS, STRICT },
	{ "loss1/10g", QUICK(10000), 1, 4096, MIB, 40 * MS, 0 },
	{ "loss5/1g", SHORT(50000), 1, 1024, MIB, 100 * MS, 0 },
	{ "loss5/1g-gbn-responder", SHORT(50000), 1, 1024, MIB, 100 * MS, GBN_RESPONDER },
	{ "loss5/1g-gbn-requester", SHORT(50000), 1, 1024, MIB, 100 * MS,
	  GBN_REQUESTER | WRITE_ONLY },
	{ "loss5/10g", QUICK(50000), 1, 4096, MIB, 40 * MS, 0 },
	{ "40m/shallow", { SLOW(32 * KIB) }, 8, 1024, 64 * KIB, 4000 * MS, 0 },
	{ "40m/shallow-4k", { SLOW(32 * KIB) }, 8, 4096, 64 * KIB, 4000 * MS, 0 },
	{ "40m/own-queue", { SLOW(32 * KIB), .own_queue = true },
	  8, 1024, 64 * KIB, 4000 * MS, 0 },
	{ "40m/deep", { SLOW(16 * MIB) }, 8, 1024, 64 * KIB, 4000 * MS, 0 },
	{ "40m/deep-4k", { SLOW(16 * MIB) }, 8, 4096, 64 * KIB, 4000 * MS, 0 },
	{ "stalls", STALLING, 1, 1024, MIB, 1000 * MS, 0 },
};

struct sender {
	const struct scenario *scenario;
	struct qp *qp;
	struct region *local, *remote;
	struct timer poll;
	u32 opcode;
	u32 outstanding;
	u64 completed;
	u64 measured_from;
};

static void keep_busy(void *context)
{
	struct sender *sender = context;
	u32 length = sender->scenario->message;
	const struct rxe_completion *done;

	while ((done = cq_poll(&sender->qp->send.cq))) {
		sender->outstanding--;
		sender->completed += done->status == IB_WC_SUCCESS;
	}
	if (sender->qp->conn.state != IB_QPS_RTS)
		return;
	for (; sender->outstanding < DEPTH; sender->outstanding++)
		post_request(sender->qp, sender->opcode, region_sge(sender->local, 0, length),
			     region_sge(sender->remote, 0, length));
	qp_doorbell(sender->qp);
}

static void start_sender(struct sender *sender, const struct scenario *s, struct region *remote)
{
	struct qp *qp = qp_create(host_create(), RXE_RC);
	struct qp *peer = qp_create(remote->pd->host, RXE_RC);

	*sender = (struct sender){
		.scenario = s,
		.qp = qp,
		.local = region_create(&qp->host->pd, s->message, ACCESS_ALL),
		.remote = remote,
		.poll = { .fire = keep_busy, .context = sender },
	};
	qp->conn.mtu_shift = ilog2(s->mtu);
	peer->conn.mtu_shift = ilog2(s->mtu);
	qp_allow_rd_atomics(qp, RD_ATOMICS);
	qp_allow_rd_atomics(peer, RD_ATOMICS);
	if (s->flags & GBN_REQUESTER)
		qp_only_goes_back(qp);
	if (s->flags & GBN_RESPONDER)
		qp_only_goes_back(peer);
	if (s->flags & STRICT)
		qp_is_strict(peer);
	qp_connect(qp, peer, 0);
	qp_connect(peer, qp, 0);
	qp->on_completion = &sender->poll;
	timer_set(&sender->poll, rxe_env_now() + random_below(s->path.delay));
}

static u64 packets_done(const struct sender *sender)
{
	const struct rxe_requester *req = &sender->qp->conn.req;
	u64 packets = sender->completed * (sender->scenario->message / sender->scenario->mtu);

	if (sender->qp->conn.state == IB_QPS_RTS)
		packets += psn_since(req->oldest, req->head_psn);
	return packets;
}

static void report(const struct scenario *s, const struct sender *senders, const struct host *hub)
{
	u64 resent = hub->counters.value[RXE_CNT_RETRANSMITTED], all = 0, timeouts = 0;
	double sum = 0, squares = 0, worst = 1e18, mbits;
	u32 dead = 0;

	for (const struct sender *sender = senders; sender < senders + s->flows; sender++) {
		const struct rxe_conn *conn = &sender->qp->conn;
		double packets = (double)packets_done(sender) - sender->measured_from;

		sum += packets;
		squares += packets * packets;
		worst = min(worst, packets);
		all += packets_done(sender);
		dead += conn->state != IB_QPS_RTS;
		resent += conn->shared->counters->value[RXE_CNT_RETRANSMITTED];
		timeouts += conn->shared->counters->value[RXE_CNT_ACK_TIMEOUT];
	}
	mbits = sum * s->mtu * 8 * US / s->duration;
	printf("%-24s %-5s %8.1f %6.1f %7.0f %6.2f %8.1f %8llu %4u\n", s->name,
	       senders->opcode == IB_WR_RDMA_READ ? "READ" : "WRITE", mbits,
	       100 * mbits / s->path.mbits, sum ? 100 * worst * s->flows / sum : 0,
	       sum ? sum * sum / (s->flows * squares) : 0, 100.0 * resent / all, timeouts, dead);
}

static void run(const struct scenario *s, u32 opcode)
{
	struct sender *senders = world_alloc(s->flows * sizeof(*senders));
	struct host *hub = host_create();
	struct region *remote = region_create(&hub->pd, s->message, ACCESS_ALL);

	random_seed(1);
	path_install(&s->path, hub);
	for (u32 i = 0; i < s->flows; i++) {
		start_sender(&senders[i], s, remote);
		senders[i].opcode = opcode;
	}
	world_run_for(s->duration / 2);
	for (u32 i = 0; i < s->flows; i++)
		senders[i].measured_from = packets_done(&senders[i]);
	world_run_for(s->duration);
	report(s, senders, hub);
	sim_reset();
}

bool run_scenarios(const char *prefix)
{
	bool found = false;

	for (const struct scenario *s = scenarios; s < scenarios + ARRAY_SIZE(scenarios); s++) {
		if (strncmp(s->name, prefix, strlen(prefix)))
			continue;
		if (!found)
			printf("%-24s %-5s %8s %6s %7s %6s %8s %8s %4s\n", "scenario", "op",
			       "Mbit/s", "link%", "worst%", "Jain", "resent%", "timeouts", "dead");
		found = true;
		run(s, IB_WR_RDMA_WRITE);
		if (!(s->flags & WRITE_ONLY))
			run(s, IB_WR_RDMA_READ);
	}
	return found;
}
