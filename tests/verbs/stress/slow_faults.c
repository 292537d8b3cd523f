// SPDX-License-Identifier: GPL-2.0
/* A slow page fault is waited for: no QP fails, and no message is lost. For any link. */
#include <netinet/ip.h>
#include <unistd.h>

#include "stress.h"

#define MTU		1024U
/* The waits of a retry_cnt of 7 add up to 24 timeouts. */
#define STALL_TIMEOUTS	32
/* A READ of this length is asked for in several pieces. */
#define LONG		(2 * MIB)

static void put_stall_under(struct stall *stall, struct end *end, size_t len, size_t off)
{
	end->buf = MUST(buf_map(len, 0));
	buf_fill(end->buf, 0, len);
	stall_map(stall, end->buf, off);
	buf_register(end->buf, end->dev->pd, ODP_ACCESS);
}

static const struct {
	const char *name;
	enum ibv_wr_opcode opcode;
	bool at_responder;
	__u32 len;
	size_t slow_at;
} places[] = {
	{ "target_of_a_write", IBV_WR_RDMA_WRITE, true, 5 * PAGE, 2 * PAGE },
	{ "target_of_a_send", IBV_WR_SEND, true, 5 * PAGE, 2 * PAGE },
	{ "target_of_an_atomic", IBV_WR_ATOMIC_FETCH_AND_ADD, true, 8, 0 },
	{ "source_of_a_read", IBV_WR_RDMA_READ, true, 5 * PAGE, 0 },
	{ "middle_of_a_long_read", IBV_WR_RDMA_READ, true, LONG, LONG / 2 + 5 * PAGE },
	{ "destination_of_a_read", IBV_WR_RDMA_READ, false, 5 * PAGE, 2 * PAGE },
	{ "source_of_a_send", IBV_WR_SEND, false, 5 * PAGE, 2 * PAGE },
};

static void model_request(struct pair p, const struct wr *wr)
{
	__u64 before;

	if (opcodes[wr->opcode].atomic) {
		memcpy(&before, p.b->buf->model, sizeof(before));
		model_set64(p.a->buf, 0, before);
		model_set64(p.b->buf, 0, before + wr->compare_add);
	} else if (wr->opcode == IBV_WR_RDMA_READ) {
		model_copy(p.a->buf, 0, p.b->buf, 0, wr_len(wr));
	} else {
		model_copy(p.b->buf, 0, p.a->buf, 0, wr_len(wr));
	}
}

TEST_EACH(slow, places, "paging_waits_for_a_slow_%s")
{
	const __u8 timeout = ack_timeout(13);
	const size_t spare = (row->len / PAGE + 1) * PAGE;
	struct pair p = pair_new(CONF(.timeout = timeout));
	__u64 naks = dev_counter(&dev_b, "send_rnr_err"), start;
	struct stall *stall = stall_new(PAGE);
	struct wr wr, next;

	pair_resize(p, spare + PAGE);
	put_stall_under(stall, row->at_responder ? p.b : p.a, spare + PAGE, row->slow_at);
	wr = pair_wr(p, row->opcode, 0, row->len);
	model_request(p, &wr);
	next = pair_wr(p, IBV_WR_RDMA_WRITE, spare, PAGE);
	model_copy(p.b->buf, spare, p.a->buf, spare, PAGE);
	if (row->opcode == IBV_WR_SEND)
		post_recv(p.b, 1, p.b->buf, 0, row->len);

	stall_begin(stall);
	post(p.a, &wr);
	post(p.a, &next);
	stall_await_fault(stall);
	usleep(STALL_TIMEOUTS * (4096ULL << timeout) / 1000);
	doing("the stall");
	expect_no_wc(p.a->scq);
	expect_no_wc(p.b->rcq);
	if (row->at_responder && dev_a.ctx->device != dev_b.ctx->device)
		for (start = now_ms(); dev_counter(&dev_b, "send_rnr_err") == naks;)
			CHECK(keep_waiting(start));
	stall_end(stall);

	doing("the time after the stall");
	expect_done(p.a, &wr);
	expect_done(p.a, &next);
	if (row->opcode == IBV_WR_SEND)
		expect_arrival(p.b, 1, &wr);
	buf_check_all();
	transfer(p, IBV_WR_SEND, 0, 0, PAGE);
}

static const struct message {
	const char *name;
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
	__u32 capability;
} messages[] = {
	{ "datagrams", IBV_QPT_UD, IBV_WR_SEND_WITH_IMM, IBV_ODP_SUPPORT_RECV },
	{ "datagrams_for_an_srq", IBV_QPT_UD, IBV_WR_SEND_WITH_IMM, IBV_ODP_SUPPORT_SRQ_RECV },
	{ "uc_sends", IBV_QPT_UC, IBV_WR_SEND_WITH_IMM, IBV_ODP_SUPPORT_RECV },
	{ "uc_sends_for_an_srq", IBV_QPT_UC, IBV_WR_SEND_WITH_IMM, IBV_ODP_SUPPORT_SRQ_RECV },
	{ "uc_writes", IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_ODP_SUPPORT_WRITE },
};

/* Its length tells which datagram the header belongs to. */
static void expect_grh(struct pair p, struct ibv_wc *wc, size_t off, __u32 len)
{
	const size_t udp_bth_deth_imm_icrc = 8 + 12 + 8 + 4 + 4;
	const size_t unused = GRH_LEN - sizeof(struct iphdr);
	struct ibv_ah_attr back;
	struct iphdr ip;

	CHECK_EQ(wc->src_qp, p.a->qp->qp_num);
	/* This checks the header's checksum, and that its destination is ours. */
	OK(ibv_init_ah_from_wc(p.b->dev->ctx, PORT, wc, (void *)p.b->buf->mem + off, &back));
	CHECK(!memcmp(&back.grh.dgid, &dev_a.gid, sizeof(dev_a.gid)));
	memcpy(&ip, p.b->buf->mem + off + unused, sizeof(ip));
	CHECK_EQ(ntohs(ip.tot_len), sizeof(ip) + udp_bth_deth_imm_icrc + len);
	memset(p.b->buf->model + off, 0, unused);
	model_accept(p.b->buf, off + unused, sizeof(ip));
}

static void expect_advertised(const struct message *row)
{
	struct ibv_device_attr_ex attr;

	OK(ibv_query_device_ex(dev_b.ctx, NULL, &attr));
	CHECK(row->capability & (row->type == IBV_QPT_UD ?
				 attr.odp_caps.per_transport_caps.ud_odp_caps :
				 attr.odp_caps.per_transport_caps.uc_odp_caps));
}

/*
 * The first message's pages come only when all have been sent. The second's are present,
 * so it could overtake, and those of the rest are untouched. Each spans two pages or more.
 */
TEST_EACH(unreliable, messages, "paging_loses_no_%s")
{
	const size_t slot = 4 * PAGE, first = PAGE - 100;
	const bool ud = row->type == IBV_QPT_UD;
	const __u32 grh = ud ? GRH_LEN : 0, longest = ud ? MTU : 2 * PAGE;
	struct ibv_srq_init_attr init = { .attr = { 16, 1, 0 } };
	struct conf conf = CONF(.type = row->type, .mtu = MTU);
	__u64 drops = dev_counter(&dev_b, "drop_page_fault");
	struct stall *stall = stall_new(slot);
	struct pair p = { .a = end_new(&dev_a, conf) };
	struct wr wr[8];
	size_t i;

	if (row->capability == IBV_ODP_SUPPORT_SRQ_RECV)
		conf.srq = MUST(ibv_create_srq(dev_b.pd, &init));
	p.b = end_new(&dev_b, conf);
	pair_connect(p);
	p.a->buf = buf_new(dev_a.pd, ARRAY_SIZE(wr) * slot);
	p.b->buf = MUST(buf_map(ARRAY_SIZE(wr) * slot, 0));
	stall_map(stall, p.b->buf, 0);
	buf_register(p.b->buf, dev_b.pd, ODP_ACCESS);
	for (i = 0; i < ARRAY_SIZE(wr); i++) {
		wr[i] = pair_wr(p, row->opcode, first + i * slot, longest - 4 * i);
		post_recv(p.b, i, p.b->buf, first + i * slot, grh + longest);
	}

	stall_begin(stall);
	OK(prefetch(dev_b.pd, buf_sge(p.b->buf, slot, slot)));
	for (i = 0; i < ARRAY_SIZE(wr); i++)
		post(p.a, &wr[i]);
	stall_await_fault(stall);
	expect_no_wc(p.b->rcq);
	stall_end(stall);

	CHECK_EQ(dev_counter(&dev_b, "drop_page_fault"), drops);
	for (i = 0; i < ARRAY_SIZE(wr); i++) {
		const size_t off = first + i * slot;
		struct ibv_wc wc;

		doing("message %zu", i);
		expect_done(p.a, &wr[i]);
		wc = expect_arrival(p.b, i, &wr[i]);
		if (ud)
			expect_grh(p, &wc, off, wr_len(&wr[i]));
		model_copy(p.b->buf, off + grh, p.a->buf, off, wr_len(&wr[i]));
	}
	doing("%s", "");
	CHECK_EQ(dev_counter(&dev_b, "drop_page_fault"), drops);
	expect_advertised(row);
}
