// SPDX-License-Identifier: GPL-2.0
/*
 * One seed: a random path, peers and messages, checked against a model in which
 * each message happens once and in order. A buffer is overwritten as soon as its
 * program has it back, so a late read or write of it shows.
 */
#include "sim.h"

#define MAX_MESSAGES	48
#define MAX_PAIRS	8
#define REUSED		0xee

struct message {
	u32 opcode;
	u32 length;
	u32 local;		/* offsets into the regions */
	u32 remote;
	bool signaled;
	const u8 *bytes;	/* what it carries or fetches */
	u64 count;		/* the atomics before it */
};

/* One direction of a pair of QPs. The word at remote offset 0 counts atomics. */
struct flow {
	struct qp *from, *to;
	struct region *local, *remote;
	struct message messages[MAX_MESSAGES];
	u32 total, depth, posted, completed, offered, received;
	u64 atomics;
	bool failed;
	struct timer post, offer;
	u64 post_gap, offer_gap;
};

static u8 noise[1 << 20];
static bool path_dies;

static bool is_atomic(const struct message *m)
{
	return m->opcode == IB_WR_ATOMIC_CMP_AND_SWP || m->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

static bool is_write(const struct message *m)
{
	return m->opcode == IB_WR_RDMA_WRITE || m->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

static bool takes_receive(const struct message *m)
{
	return m->opcode == IB_WR_SEND_WITH_IMM || m->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

static bool holds(const struct region *region, u32 at, const struct message *m)
{
	return !memcmp(region->bytes + at, m->bytes, m->length);
}

static bool is_reused(const struct region *region, u32 at, u32 length)
{
	const u8 *bytes = region->bytes + at;

	return !length || (bytes[0] == REUSED && !memcmp(bytes, bytes + 1, length - 1));
}

static u64 word_at(const struct region *region, u32 at)
{
	return *(u64 *)(region->bytes + at);
}

static void post_message(struct flow *flow, u32 index)
{
	const struct message *m = &flow->messages[index];
	struct rxe_send_wr *wr =
		&post_request(flow->from, m->opcode, region_sge(flow->local, m->local, m->length),
			      region_sge(flow->remote, m->remote, m->length))->wr;

	wr->wr_id = index;
	wr->ex.imm_data = htobe32(index);
	wr->send_flags = m->signaled ? IB_SEND_SIGNALED : 0;
	if (!random_below(16))
		wr->send_flags |= IB_SEND_FENCE;
	if (is_atomic(m)) {
		wr->wr.atomic.compare_add = m->opcode == IB_WR_ATOMIC_CMP_AND_SWP ? m->count : 1;
		wr->wr.atomic.swap = m->count + 1;
	}
}

/* Message @index has succeeded, so it must have happened. */
static void check_done(struct flow *flow, u32 index)
{
	const struct message *m = &flow->messages[index];

	if (is_atomic(m))
		assert(word_at(flow->local, m->local) == m->count &&
		       word_at(flow->remote, 0) > m->count);
	else if (m->opcode == IB_WR_RDMA_READ)
		assert(holds(flow->local, m->local, m));
	else if (is_write(m))
		assert(holds(flow->remote, m->remote, m));
	assert(!takes_receive(m) || flow->received > index);
	memset(flow->local->bytes + m->local, REUSED, m->length);
}

static void poll_receives(struct flow *flow)
{
	const struct rxe_completion *done;

	while ((done = cq_poll(&flow->to->recv.cq))) {
		const struct message *m;

		if (path_dies && done->status == IB_WC_WR_FLUSH_ERR)
			continue;
		while (flow->received < flow->posted &&
		       !takes_receive(&flow->messages[flow->received]))
			flow->received++;
		assert(done->status == IB_WC_SUCCESS && flow->received < flow->posted);
		assert(done->wr_id == flow->received && done->extra == htobe32(flow->received));
		m = &flow->messages[flow->received++];
		assert(done->length == m->length && holds(flow->remote, m->remote, m));
		if (!is_write(m))
			memset(flow->remote->bytes + m->remote, REUSED, m->length);
	}
}

static void poll_sends(struct flow *flow)
{
	const struct rxe_completion *done;

	while ((done = cq_poll(&flow->from->send.cq))) {
		if (done->status != IB_WC_SUCCESS) {
			assert(path_dies && (done->status == IB_WC_RETRY_EXC_ERR ||
					     done->status == IB_WC_WR_FLUSH_ERR));
			flow->failed = true;
			continue;
		}
		assert(!flow->failed && done->wr_id >= flow->completed &&
		       done->wr_id < flow->posted);
		for (; flow->completed <= done->wr_id; flow->completed++) {
			assert(flow->messages[flow->completed].signaled ==
			       (flow->completed == done->wr_id));
			check_done(flow, flow->completed);
		}
	}
}

static void run_sender(void *context)
{
	struct flow *flow = context;

	poll_receives(flow);
	poll_sends(flow);
	while (flow->posted < min(flow->total, flow->completed + flow->depth)) {
		post_message(flow, flow->posted++);
		if (flow->post_gap) {
			timer_set(&flow->post, rxe_env_now() + random_below(flow->post_gap));
			break;
		}
	}
	qp_doorbell(flow->from);
}

static void offer_receive(void *context)
{
	struct flow *flow = context;
	const struct message *m = &flow->messages[flow->offered];
	struct rxe_sge sge = region_sge(flow->remote, m->remote, m->length);

	if (takes_receive(m))
		qp_post_recv(flow->to, flow->offered, &sge, 1);
	if (++flow->offered < flow->total)
		timer_set(&flow->offer, rxe_env_now() + random_below(flow->offer_gap));
}

/* Returns the bytes that the messages take on each side. */
static u32 plan_messages(struct flow *flow)
{
	u32 mtu = rxe_conn_mtu(&flow->from->conn), longest = PICK(2, 8, 8, 40, 150) * mtu;
	const struct message *written = NULL;
	u32 end = sizeof(u64);

	for (u32 i = 0; i < flow->total; i++) {
		struct message *m = &flow->messages[i];

		m->opcode = PICK(IB_WR_SEND_WITH_IMM, IB_WR_SEND_WITH_IMM, IB_WR_RDMA_WRITE,
				 IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_RDMA_READ, IB_WR_RDMA_READ,
				 IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD);
		m->length = random_below(PICK(1, 65, 3 * mtu, longest, longest));
		if (!random_below(4))
			m->length &= ~(mtu - 1);
		m->bytes = noise + random_below(sizeof(noise) - m->length);
		m->signaled = random_below(3) || (i + 1) % flow->depth == 0 || i + 1 == flow->total;
		m->local = end;
		m->remote = end;
		if (is_atomic(m)) {
			m->length = sizeof(u64);
			m->remote = 0;
			m->count = flow->atomics++;
		} else if (is_write(m)) {
			written = m;
		} else if (m->opcode == IB_WR_RDMA_READ && written && random_below(2)) {
			m->length = written->length;
			m->bytes = written->bytes;
			m->remote = written->remote;
		}
		end += (m->length + 7) & ~7;
	}
	return end;
}

static void start_flow(struct flow *flow, struct qp *from, struct qp *to, u32 total)
{
	u32 bytes;

	*flow = (struct flow){
		.from = from,
		.to = to,
		.total = total,
		.post = { .fire = run_sender, .context = flow },
		.offer = { .fire = offer_receive, .context = flow },
	};
	flow->depth = PICK(1, 4, 16, MAX_MESSAGES);
	flow->post_gap = PICK(0, 0, 30 * US, 2 * MS);
	flow->offer_gap = PICK(1, 1, 1, MS);
	bytes = plan_messages(flow);
	flow->local = region_create(&from->host->pd, bytes, ACCESS_ALL);
	flow->remote = region_create(&to->host->pd, bytes, ACCESS_ALL);
	for (const struct message *m = flow->messages; m < flow->messages + total; m++) {
		if (m->opcode != IB_WR_RDMA_READ)
			memcpy(flow->local->bytes + m->local, m->bytes, m->length);
		else if (m->remote == m->local)
			memcpy(flow->remote->bytes + m->remote, m->bytes, m->length);
	}
	random_paging(flow->local);
	random_paging(flow->remote);
	from->on_completion = &flow->post;
	timer_set(&flow->offer, rxe_env_now());
	timer_set(&flow->post, rxe_env_now());
}

static void check_end(struct flow *flow)
{
	poll_receives(flow);
	poll_sends(flow);
	assert(word_at(flow->remote, 0) <= flow->atomics);
	assert(flow->failed || flow->completed == flow->total);
	assert(path_dies || (flow->from->conn.state == IB_QPS_RTS && !flow->from->conn.req.rd_atomics));
	for (const struct message *m = flow->messages; m < flow->messages + flow->completed; m++) {
		assert(is_reused(flow->local, m->local, m->length));
		if (m->opcode == IB_WR_SEND_WITH_IMM)
			assert(is_reused(flow->remote, m->remote, m->length));
		else if (!is_atomic(m))
			assert(holds(flow->remote, m->remote, m));
	}
}

void check_seed(u64 seed)
{
	struct host *hosts[] = { host_create(), host_create() };
	u64 limit = rxe_env_now() + TIME_LIMIT;
	static struct flow flows[2 * MAX_PAIRS];
	static bool have_noise;
	u32 pairs, kinds[2];
	struct path path;

	random_seed(0);
	for (size_t i = 0; !have_noise && i < sizeof(noise); i++)
		noise[i] = random_below(256);
	have_noise = true;

	random_seed(seed);
	path_dies = !random_below(12);
	path = random_path(path_dies);
	path_install(&path, hosts[0]);
	net.max_burst = PICK(1, 4, 64);
	random_hosts(hosts);
	pairs = PICK(1, 1, 1, 1, 3, MAX_PAIRS);
	net.room = PICK(~0U, ~0U, 1, 3000);
	for (int i = 0; i < 2; i++)
		kinds[i] = PICK(PEER_OURS, PEER_OURS, PEER_GOES_BACK, PEER_STRICT);
	for (u32 pair = 0; pair < pairs; pair++) {
		struct qp *qps[2];

		connect_random(qps, hosts, kinds);
		for (int i = 0; i < 2; i++)
			start_flow(&flows[2 * pair + i], qps[i], qps[!i],
				   1 + random_below(PICK(4, MAX_MESSAGES)));
	}

	while (world_step(limit))
		;
	assert(world_next_event() == NEVER);
	for (u32 i = 0; i < 2 * pairs; i++)
		check_end(&flows[i]);
	for (struct qp *qp = all_qps; qp; qp = qp->next)
		assert(!qp->conn.req.share.waits && !qp->conn.req.share.charged);
	sim_reset();
}
