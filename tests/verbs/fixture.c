// SPDX-License-Identifier: GPL-2.0
/* Connected pairs, and what to expect of them. */
#include "test.h"

const struct named_opcode data_ops[] = {
	{ "send", IBV_WR_SEND },
	{ "send_imm", IBV_WR_SEND_WITH_IMM },
	{ "write", IBV_WR_RDMA_WRITE },
	{ "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM },
	{ "read", IBV_WR_RDMA_READ },
};

const struct named_opcode basic_ops[] = {
	{ "send", IBV_WR_SEND },
	{ "write", IBV_WR_RDMA_WRITE },
	{ "read", IBV_WR_RDMA_READ },
};

void pair_resize(struct pair p, size_t len)
{
	p.a->buf = buf_new(p.a->dev->pd, len);
	p.b->buf = buf_new(p.b->dev->pd, len);
}

struct pair pair_create(struct conf a, struct conf b)
{
	struct pair p = { end_new(&dev_a, a), end_new(&dev_b, b) };

	p.a->peer = end_address(p.b);
	p.b->peer = end_address(p.a);
	pair_resize(p, BUF_LEN);
	return p;
}

void pair_connect(struct pair p)
{
	end_connect(p.a, end_address(p.b));
	end_connect(p.b, end_address(p.a));
}

struct pair pair_of(struct conf a, struct conf b)
{
	struct pair p = pair_create(a, b);

	pair_connect(p);
	return p;
}

struct pair pair_new(struct conf both)
{
	return pair_of(both, both);
}

void pair_reconnect(struct pair p)
{
	end_set_state(p.a, IBV_QPS_RESET);
	end_set_state(p.b, IBV_QPS_RESET);
	/* Packets of the old connection may still be on their way. */
	p.a->conf.psn = (p.a->conf.psn + 0x10000) & 0xffffff;
	p.b->conf.psn = (p.b->conf.psn + 0x20000) & 0xffffff;
	pair_connect(p);
}

struct pair pair_reverse(struct pair p)
{
	return (struct pair){ p.b, p.a };
}

struct wr pair_wr(struct pair p, enum ibv_wr_opcode opcode, size_t off, __u32 len)
{
	return wr_make(opcode, p.a->buf, off, p.b->buf, off, len);
}

struct ibv_wc __next_wc(struct ibv_cq *cq)
{
	__u64 start = now_ms();
	struct ibv_wc wc;
	int n;

	while (!(n = ibv_poll_cq(cq, 1, &wc)))
		if (!keep_waiting(start))
			fail("no completion in %u ms", patience_ms);
	CHECK_EQ(n, 1);
	return wc;
}

struct ibv_wc __expect_wc(struct ibv_cq *cq, __u64 id, enum ibv_wc_status status)
{
	struct ibv_wc wc = __next_wc(cq);

	if (wc.status != status)
		fail("status is '%s', expected '%s'", ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
	CHECK_EQ(wc.wr_id, id);
	return wc;
}

void __expect_done(struct end *end, const struct wr *wr)
{
	struct ibv_wc wc = __expect_wc(end->scq, wr->id, IBV_WC_SUCCESS);

	CHECK_EQ(wc.opcode, opcodes[wr->opcode].completion);
	CHECK_EQ(wc.qp_num, end->qp->qp_num);
	if (wr->opcode == IBV_WR_RDMA_READ || opcodes[wr->opcode].atomic)
		CHECK_EQ(wc.byte_len, wr_len(wr));
}

struct ibv_wc __expect_arrival(struct end *end, __u64 id, const struct wr *wr)
{
	const struct opcode_info *op = &opcodes[wr->opcode];
	struct ibv_wc wc = __expect_wc(end->rcq, id, IBV_WC_SUCCESS);
	bool ud = end->conf.type == IBV_QPT_UD;

	CHECK_EQ(wc.opcode, op->sends ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	CHECK_EQ(wc.qp_num, end->qp->qp_num);
	CHECK_EQ(wc.byte_len, wr_len(wr) + (ud ? GRH_LEN : 0));
	CHECK_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM), op->imm);
	if (op->imm)
		CHECK_EQ(wc.imm_data, wr->imm);
	if (wr->opcode != IBV_WR_SEND_WITH_INV)
		CHECK(!(wc.wc_flags & IBV_WC_WITH_INV));
	if (ud)
		CHECK(wc.wc_flags & IBV_WC_GRH);
	return wc;
}

void __expect_no_wc(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	settle();
	if (ibv_poll_cq(cq, 1, &wc))
		fail("unexpected completion of %#llx with '%s'", (__u64)wc.wr_id,
		     ibv_wc_status_str(wc.status));
}

static bool take_event(struct dev *dev, enum ibv_event_type type, struct ibv_async_event *event)
{
	while (!ibv_get_async_event(dev->ctx, event)) {
		ibv_ack_async_event(event);
		if (event->event_type == type)
			return true;
	}
	return false;
}

void __expect_event(struct dev *dev, enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;
	__u64 start = now_ms();

	while (!take_event(dev, type, &event))
		if (!keep_waiting(start))
			fail("no event '%s' in %u ms", ibv_event_type_str(type), patience_ms);
	if (type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_PORT_ACTIVE)
		CHECK_EQ(event.element.port_num, PORT);
	else
		CHECK(type == IBV_EVENT_DEVICE_FATAL || event.element.qp == object);
}

void __expect_no_event(struct dev *dev, enum ibv_event_type type)
{
	struct ibv_async_event event;

	settle();
	if (take_event(dev, type, &event))
		fail("unexpected event '%s'", ibv_event_type_str(type));
}

void __expect_state(struct end *end, enum ibv_qp_state state)
{
	__u64 start = now_ms();

	while (end_state(end) != state && keep_waiting(start))
		;
	CHECK_EQ(end_state(end), state);
}

void __run_wr(struct end *end, struct wr *wr, enum ibv_wc_status status)
{
	post(end, wr);
	if (status == IBV_WC_SUCCESS)
		__expect_done(end, wr);
	else
		CHECK_EQ(__expect_wc(end->scq, wr->id, status).qp_num, end->qp->qp_num);
}

void __transfer_wr(struct pair p, struct wr *wr, size_t a_off, size_t b_off)
{
	const struct opcode_info *op = &opcodes[wr->opcode];
	__u32 len = wr_len(wr), grh = p.b->conf.type == IBV_QPT_UD ? GRH_LEN : 0;
	bool read = wr->opcode == IBV_WR_RDMA_READ;
	struct buf *src = read ? p.b->buf : p.a->buf, *dst = read ? p.a->buf : p.b->buf;
	size_t src_off = read ? b_off : a_off, dst_off = read ? a_off : b_off + grh;

	buf_fill(src, src_off, len);
	model_copy(dst, dst_off, src, src_off, len);
	if (op->sends)
		post_recv(p.b, ~wr->id, dst, b_off, grh + len);
	else if (op->consumes)
		OK(try_recv(p.b, ~wr->id, NULL, 0));
	post(p.a, wr);
	expect_done(p.a, wr);
	if (op->consumes)
		expect_arrival(p.b, ~wr->id, wr);
	else if (p.a->conf.type == IBV_QPT_UC)
		transfer(p, IBV_WR_SEND, 0, 0, 0);	/* nothing else tells of its arrival */
	model_accept(p.b->buf, b_off, grh);
	buf_check(dst, dst_off, len);
	/* The neighbours too, before a later transfer hides an overrun. */
	buf_check(dst, dst_off - 64, 64);
	buf_check(dst, dst_off + len, 64);
}

void __transfer(struct pair p, enum ibv_wr_opcode opcode, size_t a_off, size_t b_off, __u32 len)
{
	struct wr wr = wr_make(opcode, p.a->buf, a_off, p.b->buf, b_off, len);

	doing("%s of %u bytes, offsets %zu and %zu, MTU %u", opcodes[opcode].name, len,
	      a_off, b_off, p.a->conf.mtu);
	__transfer_wr(p, &wr, a_off, b_off);
	doing("%s", "");
}
