// SPDX-License-Identifier: GPL-2.0
/* Plans, posts and checks one QP's share of a round. */
#include <sys/param.h>

#include "peer.h"

#define ARENA		MIB
#define GAP		64	/* the least room between two payloads */
#define COUNTER		0	/* the offset of the word that atomics work on */
#define RECV_SLOT	(GRH_LEN + MAX_LEN + GAP)

struct op {
	enum ibv_wr_opcode opcode;
	__u32 off;		/* in the requester's @local and the responder's @exposed */
	__u32 len;
	__u64 seed;		/* of the payload, the immediate and the atomic operands */
	__u64 old;		/* atomics: the counter before */
	unsigned int flags;
	bool arrived;
};

/* One direction of one round. */
struct plan {
	struct op ops[ROUND_OPS];
	unsigned int count;
	unsigned int recvs;	/* receive completions still to come */
	__u32 end;		/* of the arena's used part */
	__u64 counter;		/* after all atomics so far */
};

struct flow {
	struct end *end;
	unsigned int index;
	bool client;
	__u64 round;
	struct buf *local;	/* sources and results of our requests */
	struct buf *exposed;	/* to the peer's requests */
	struct buf *inbox;	/* ROUND_RECVS receive buffers */
	__u64 peer_addr;
	__u32 peer_rkey;
	struct plan out;
	struct plan in;
	unsigned int posted;
	unsigned int completed;
	/* Windows for SEND with invalidate to shut, by the number of the request. */
	struct ibv_mw *windows[ROUND_OPS];
	__u32 peer_windows[ROUND_OPS];
};

static __u32 grh_len(void)
{
	return settings.type == IBV_QPT_UD ? GRH_LEN : 0;
}

/* Only ibv_wr_*() has ATOMIC WRITE. The distribution's driver loses its inline data. */
static bool extended(void)
{
	return settings.ops & 1U << IBV_WR_ATOMIC_WRITE;
}

static void offer(struct flow *flow, unsigned int slot)
{
	post_recv(flow->end, slot, flow->inbox, slot * RECV_SLOT, GRH_LEN + MAX_LEN);
}

struct flow *flow_new(struct dev *dev, unsigned int index, bool client)
{
	struct flow *flow = MUST(calloc(1, sizeof(*flow)));
	struct address peer = {};
	__u32 words[5 + sizeof(peer.gid)];
	unsigned int i;

	flow->index = index;
	flow->client = client;
	/* The PSN wraps early in the run. */
	flow->end = end_new(dev, CONF(.type = settings.type, .mtu = settings.mtu,
				      .timeout = settings.timeout,
				      .ex = extended(), .depth = ROUND_OPS,
				      .psn = 0xffffff - 1000 * index - client));
	flow->local = buf_new(dev->pd, ARENA);
	flow->exposed = buf_new(dev->pd, ARENA);
	flow->inbox = MUST(buf_map(ROUND_RECVS * RECV_SLOT, 0));
	buf_register(flow->inbox, dev->pd, IBV_ACCESS_LOCAL_WRITE);
	buf_set64(flow->exposed, COUNTER, 0);

	words[0] = flow->end->qp->qp_num;
	words[1] = flow->end->conf.psn;
	words[2] = flow->exposed->mr->rkey;
	words[3] = flow->exposed->iova >> 32;
	words[4] = flow->exposed->iova;
	for (i = 0; i < sizeof(peer.gid); i++)
		words[5 + i] = dev->gid.raw[i];
	control_swap(words, ARRAY_SIZE(words));
	peer.qpn = words[0];
	peer.psn = words[1];
	flow->peer_rkey = words[2];
	flow->peer_addr = (__u64)words[3] << 32 | words[4];
	for (i = 0; i < sizeof(peer.gid); i++)
		peer.gid.raw[i] = words[5 + i];

	end_connect(flow->end, peer);
	for (i = 0; i < ROUND_RECVS; i++)
		offer(flow, i);
	return flow;
}

/* Every order of magnitude is as likely, and a quarter lie around a multiple of the MTU. */
static __u32 pick_len(__u64 *rng)
{
	__u32 limit = settings.type == IBV_QPT_UD ? settings.mtu : MAX_LEN;
	__u64 kind = random_next(rng), value = random_next(rng);
	__u32 len;

	if (kind % 4)
		len = value % ((MAX_LEN >> (kind / 4 % 18)) + 1);
	else
		len = (1 + kind / 4 % 4) * settings.mtu + value % 3 - 1;
	return len % (limit + 1);
}

static enum ibv_wr_opcode pick_opcode(__u64 *rng, __u32 ops)
{
	unsigned int opcode;

	do {
		opcode = random_next(rng) % ARRAY_SIZE(totals.ops);
	} while (!(ops & 1U << opcode));
	return opcode;
}

/* A quarter of the comparisons fail. */
static __u64 compare_add(const struct op *op)
{
	if (op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		return op->seed;
	return op->old + !(op->seed % 4);
}

static void plan_round(struct plan *plan, const struct flow *flow, bool client)
{
	__u64 rng = settings.seed;

	rng = random_next(&rng) + (flow->round << 16 | flow->index << 1 | client);
	*plan = (struct plan){ .end = GAP, .counter = plan->counter };
	while (plan->count < ROUND_OPS && plan->recvs < ROUND_RECVS) {
		struct op op = { .old = plan->counter };

		op.opcode = pick_opcode(&rng, client ? settings.ops : settings.server_ops);
		op.len = opcodes[op.opcode].atomic ? 8 : pick_len(&rng);
		if (!op.len && op.opcode == IBV_WR_RDMA_READ && settings.no_empty_reads)
			op.len = 1;
		op.off = plan->end + random_next(&rng) % 64;
		op.seed = random_next(&rng);
		if (op.opcode == IBV_WR_ATOMIC_WRITE) {
			op.len = 8;
			op.off = roundup(op.off, 8);
		}
		/* The gap before is checked while this request may be arriving. */
		CHECK(op.off >= plan->end);
		if (op.off + op.len + GAP > ARENA)
			break;
		if (random_next(&rng) % 4)
			op.flags |= IBV_SEND_SIGNALED;
		if (op.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			plan->counter += op.seed;
		else if (op.opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
			plan->counter = compare_add(&op) == op.old ? op.seed : op.old;
		else if (op.opcode != IBV_WR_RDMA_READ && op.len <= MAX_INLINE && op.seed % 2 &&
			 !extended())
			op.flags |= IBV_SEND_INLINE;
		plan->end = op.off + op.len + GAP;
		plan->recvs += opcodes[op.opcode].consumes;
		plan->ops[plan->count++] = op;
	}
	plan->ops[plan->count - 1].flags |= IBV_SEND_SIGNALED;
}

static void describe(const struct flow *flow, const struct plan *plan, const struct op *op)
{
	doing("seed %u, round %llu, QP %u, %s request %td: %s of %u bytes at offset %u",
	      settings.seed, flow->round, flow->index, plan == &flow->out ? "our" : "the peer's",
	      op - plan->ops, opcodes[op->opcode].name, op->len, op->off);
}

static bool is_write(const struct op *op)
{
	return opcodes[op->opcode].completion == IBV_WC_RDMA_WRITE ||
	       op->opcode == IBV_WR_ATOMIC_WRITE;
}

/* A bind fails unless the window's last key was really invalidated. */
static __u32 bind_window(struct flow *flow, unsigned int i)
{
	struct ibv_mw_bind_info span = { flow->exposed->mr, flow->exposed->iova, GAP,
					 IBV_ACCESS_REMOTE_READ };
	__u64 start = now_ms();
	struct ibv_wc wc;
	struct wr wr;

	if (!flow->windows[i])
		flow->windows[i] = MUST(ibv_alloc_mw(flow->end->dev->pd, IBV_MW_TYPE_2));
	wr = wr_make_bind(flow->windows[i], span);
	post(flow->end, &wr);
	while (!ibv_poll_cq(flow->end->scq, 1, &wc))
		CHECK(keep_waiting(start));
	if (wc.status)
		fail("binding a window: %s", ibv_wc_status_str(wc.status));
	flow->windows[i]->rkey = wr.rkey;
	return wr.rkey;
}

void flow_prepare(struct flow *flow, __u64 round)
{
	unsigned int i;

	flow->round = round;
	flow->posted = 0;
	flow->completed = 0;
	plan_round(&flow->out, flow, flow->client);
	plan_round(&flow->in, flow, !flow->client);
	for (i = 0; i < flow->out.count; i++) {
		const struct op *op = &flow->out.ops[i];

		if (opcodes[op->opcode].sends || is_write(op))
			buf_fill_seeded(flow->local, op->off, op->len, op->seed);
	}
	for (i = 0; i < flow->in.count; i++) {
		const struct op *op = &flow->in.ops[i];

		describe(flow, &flow->in, op);
		if (op->opcode == IBV_WR_RDMA_READ)
			buf_fill_seeded(flow->exposed, op->off, op->len, op->seed);
		if (op->opcode == IBV_WR_SEND_WITH_INV)
			flow->peer_windows[i] = bind_window(flow, i);
	}
	if (settings.ops & 1U << IBV_WR_SEND_WITH_INV)
		control_swap(flow->peer_windows, ROUND_OPS);
}

bool flow_post(struct flow *flow)
{
	const struct op *op = &flow->out.ops[flow->posted];
	struct wr wr;

	if (flow->posted == flow->out.count)
		return false;
	wr = wr_make(op->opcode, flow->local, op->off, NULL, 0, op->len);
	wr.id = flow->posted;
	wr.flags = op->flags;
	wr.imm = htobe32(op->seed);
	wr.raddr = flow->peer_addr + (opcodes[op->opcode].atomic ? COUNTER : op->off);
	wr.rkey = op->opcode == IBV_WR_SEND_WITH_INV ? flow->peer_windows[wr.id] : flow->peer_rkey;
	wr.compare_add = compare_add(op);
	wr.swap = op->seed;
	describe(flow, &flow->out, op);
	post(flow->end, &wr);
	flow->posted++;
	return true;
}

/* A completion also vouches for the unsignaled requests before it. */
static void sent(struct flow *flow, const struct ibv_wc *wc)
{
	const struct op *op;

	CHECK(wc->wr_id >= flow->completed && wc->wr_id < flow->posted);
	describe(flow, &flow->out, &flow->out.ops[wc->wr_id]);
	if (wc->status)
		fail("the request failed: %s", ibv_wc_status_str(wc->status));
	do {
		op = &flow->out.ops[flow->completed++];
		describe(flow, &flow->out, op);
		if (op->opcode == IBV_WR_RDMA_READ)
			pattern_fill(flow->local->model + op->off, op->len, op->seed);
		if (opcodes[op->opcode].atomic)
			model_set64(flow->local, op->off, op->old);
		buf_check(flow->local, op->off, op->len + GAP);
		totals.ops[op->opcode]++;
		totals.bytes += op->len;
	} while (!(op->flags & IBV_SEND_SIGNALED) && flow->completed <= wc->wr_id);
	CHECK_EQ(op - flow->out.ops, wc->wr_id);
	CHECK(op->flags & IBV_SEND_SIGNALED);
	CHECK_EQ(wc->opcode, opcodes[op->opcode].completion);
}

static bool resembles(struct flow *flow, const struct op *op, const struct ibv_wc *wc, size_t off)
{
	const struct opcode_info *info = &opcodes[op->opcode];

	if (wc->byte_len != grh_len() + op->len || info->sends != (wc->opcode == IBV_WC_RECV) ||
	    info->imm != !!(wc->wc_flags & IBV_WC_WITH_IMM))
		return false;
	if (info->imm)
		return be32toh(wc->imm_data) == (__u32)op->seed;
	pattern_fill(flow->inbox->model + off, op->len, op->seed);
	return !memcmp(flow->inbox->model + off, flow->inbox->mem + off, op->len);
}

/* The next message due or, where some may be lost, the one that @wc looks like. */
static struct op *identify(struct flow *flow, const struct ibv_wc *wc, size_t off)
{
	struct op *op;

	for (op = flow->in.ops; op < flow->in.ops + flow->in.count; op++)
		if (opcodes[op->opcode].consumes && !op->arrived &&
		    (!settings.lossy || resembles(flow, op, wc, off)))
			return op;
	fail("a message of %u bytes is a duplicate, or was never sent", wc->byte_len);
}

static void check_write(struct flow *flow, const struct op *op)
{
	pattern_fill(flow->exposed->model + op->off, op->len, op->seed);
	buf_check(flow->exposed, op->off, op->len + GAP);
}

/* The receives of a failed QP may be flushed before the request to blame completes. */
static void report_cause(struct flow *flow)
{
	__u64 start = now_ms();
	struct ibv_wc wc;

	while (flow->completed < flow->posted && keep_waiting(start))
		if (ibv_poll_cq(flow->end->scq, 1, &wc) > 0)
			sent(flow, &wc);
}

static void received(struct flow *flow, const struct ibv_wc *wc)
{
	size_t off = wc->wr_id * RECV_SLOT + grh_len();
	const struct opcode_info *info;
	struct op *op;

	doing("seed %u, round %llu, QP %u", settings.seed, flow->round, flow->index);
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		report_cause(flow);
	if (wc->status)
		fail("a receive failed: %s", ibv_wc_status_str(wc->status));
	CHECK(wc->wr_id < ROUND_RECVS);
	op = identify(flow, wc, off);
	info = &opcodes[op->opcode];
	describe(flow, &flow->in, op);
	CHECK_EQ(wc->opcode, info->sends ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	CHECK_EQ(wc->byte_len, grh_len() + op->len);
	CHECK_EQ(!!(wc->wc_flags & IBV_WC_WITH_IMM), info->imm);
	if (info->imm)
		CHECK_EQ(be32toh(wc->imm_data), (__u32)op->seed);
	/* Not IBV_WC_WITH_INV too: the distribution's driver sets another bit. */
	if (op->opcode == IBV_WR_SEND_WITH_INV)
		CHECK_EQ(wc->invalidated_rkey, flow->windows[op - flow->in.ops]->rkey);
	if (info->sends) {
		model_accept(flow->inbox, off - grh_len(), grh_len());
		pattern_fill(flow->inbox->model + off, op->len, op->seed);
		/* A message cut short by loss leaves its start in the buffer. */
		buf_check(flow->inbox, off, op->len + (settings.lossy ? 0 : GAP));
	} else {
		check_write(flow, op);
	}
	op->arrived = true;
	flow->in.recvs--;
	offer(flow, wc->wr_id);
}

bool flow_poll(struct flow *flow)
{
	bool any = false;
	struct ibv_wc wc;

	for (; ibv_poll_cq(flow->end->scq, 1, &wc) > 0; any = true)
		sent(flow, &wc);
	for (; ibv_poll_cq(flow->end->rcq, 1, &wc) > 0; any = true)
		received(flow, &wc);
	return any;
}

bool flow_sent_all(const struct flow *flow)
{
	return flow->completed == flow->out.count;
}

bool flow_received_all(const struct flow *flow)
{
	return !flow->in.recvs;
}

/* Nothing announces a UC WRITE. If it may be lost, each byte is the old or the new one. */
static void await_uc_write(struct flow *flow, const struct op *op)
{
	__u8 *mem = flow->exposed->mem + op->off, *model = flow->exposed->model + op->off;
	static __u8 payload[MAX_LEN];
	__u64 start = now_ms();
	__u32 i;

	pattern_fill(payload, op->len, op->seed);
	while (!settings.lossy && memcmp(mem, payload, op->len) && keep_waiting(start))
		;
	if (!settings.lossy || !memcmp(mem, payload, op->len)) {
		check_write(flow, op);
		return;
	}
	for (i = 0; i < op->len; i++)
		if (mem[i] == payload[i])
			model[i] = payload[i];
	buf_check(flow->exposed, op->off, op->len + GAP);
	totals.lost += !opcodes[op->opcode].consumes;
}

void flow_verify(struct flow *flow)
{
	const struct op *op;

	for (op = flow->in.ops; op < flow->in.ops + flow->in.count; op++) {
		if (!is_write(op) || op->arrived)
			continue;
		describe(flow, &flow->in, op);
		if (settings.type == IBV_QPT_UC)
			await_uc_write(flow, op);
		else
			check_write(flow, op);
	}
	totals.lost += flow->in.recvs;
	doing("seed %u, the end of round %llu, QP %u", settings.seed, flow->round, flow->index);
	if (buf_get64(flow->exposed, COUNTER) != flow->in.counter)
		fail("the peer's atomics did not run exactly once each");
	model_set64(flow->exposed, COUNTER, flow->in.counter);
	buf_check(flow->exposed, 0, flow->in.end);
	buf_check(flow->local, 0, flow->out.end);
	if (settings.lossy)
		model_accept(flow->inbox, 0, flow->inbox->len);
}
