// SPDX-License-Identifier: GPL-2.0
/* Two connected QPs, each with a region of recognisable bytes. */
#include "unit.h"

struct qp *a, *b;
struct region *a_mem, *b_mem;

static u32 sends, recvs;

static u64 pattern(u32 seed, u32 index)
{
	u64 mixed = (((u64)seed << 32) + index) * 0x9e3779b97f4a7c15ULL;

	return htole64((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9ULL);
}

/* What a region holds at first. It is made once, since tests start afresh often. */
static const u8 *original(u32 seed, u32 length)
{
	static u64 *words[B_SEED + 1];
	static u32 made[B_SEED + 1];

	if (made[seed] <= length / 8) {
		words[seed] = reallocarray(words[seed], length / 8 + 1, sizeof(u64));
		for (; made[seed] <= length / 8; made[seed]++)
			words[seed][made[seed]] = pattern(seed, made[seed]);
	}
	return (const u8 *)words[seed];
}

static struct region *filled_region(struct qp *qp, u32 bytes, u32 seed)
{
	struct region *region = region_create(&qp->host->pd, bytes, ACCESS_ALL);

	memcpy(region->bytes, original(seed, bytes), bytes);
	return region;
}

void pair_sized(enum rxe_service service, u32 bytes)
{
	world_reset();
	sends = 0;
	recvs = 0;
	a = qp_create(host_create(), service);
	b = qp_create(test_link == LOCAL ? a->host : host_create(), service);
	a->conn.mtu_shift = ilog2(MTU);
	b->conn.mtu_shift = ilog2(MTU);
	qp_connect(a, b, FIRST_PSN);
	qp_connect(b, a, FIRST_PSN);
	a_mem = filled_region(a, bytes, A_SEED);
	b_mem = filled_region(b, bytes, B_SEED);
}

void pair(enum rxe_service service)
{
	pair_sized(service, MEM_BYTES);
}

bool holds(const struct region *region, u32 at, u32 seed, u32 origin, u32 length)
{
	return !memcmp(region->bytes + at, original(seed, origin + length) + origin, length);
}

bool untouched(const struct region *region)
{
	return holds(region, 0, region == a_mem ? A_SEED : B_SEED, 0, region->length);
}

u64 *word(struct region *region, u32 offset)
{
	return (u64 *)(region->bytes + offset);
}

struct rxe_send_wqe *post(u32 opcode, u32 a_offset, u32 b_offset, u32 length)
{
	struct rxe_send_wqe *wqe = qp_add_send(a);
	struct rxe_send_wr *wr = &wqe->wr;

	wr->wr_id = sends++;
	wr->opcode = opcode;
	wr->send_flags = IB_SEND_SIGNALED;
	wr->ex.imm_data = htobe32(IMMEDIATE);
	wqe->dma.length = length;
	wqe->dma.num_sge = 1;
	wqe->dma.sge[0] = region_sge(a_mem, a_offset, length);

	if (a->conn.service == RXE_UD) {
		wr->wr.ud.remote_qpn = b->conn.qpn;
		wr->wr.ud.remote_qkey = QP_QKEY;
		wr->wr.ud.ah_num = b->host->address;
	} else if (opcode == IB_WR_ATOMIC_CMP_AND_SWP || opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = b_mem->iova + b_offset;
		wr->wr.atomic.rkey = b_mem->key;
		wr->wr.atomic.compare_add = 1;
	} else if (opcode == IB_WR_FLUSH) {
		/* Older uapi headers lack wr.flush; these lie over its fields. */
		u8 *flush = (u8 *)&wr->wr;

		wr->wr.rdma.remote_addr = b_mem->iova + b_offset;
		wr->wr.rdma.reserved = b_mem->key;
		flush[16] = RXE_FLUSH_GLOBAL;
	} else {
		wr->wr.rdma.remote_addr = b_mem->iova + b_offset;
		wr->wr.rdma.rkey = b_mem->key;
	}
	return wqe;
}

struct rxe_recv_wqe *post_recv(u32 b_offset, u32 length)
{
	struct rxe_sge sge = region_sge(b_mem, b_offset, length);

	return qp_post_recv(b, recvs++, &sge, 1);
}

void settle(void)
{
	u64 limit = rxe_env_now() + 10 * NSEC_PER_SEC;

	qp_doorbell(a);
	while (world_step(limit))
		;
	EQUAL(world_next_event(), NEVER);
}

u64 counter(const struct qp *qp, enum rxe_counter id)
{
	return qp->host->counters.value[id];
}

enum fate drop_all(struct packet *packet, u32 number)
{
	(void)packet;
	(void)number;
	return FATE_DROP;
}

const struct rxe_completion *expect(struct cq *cq, u8 status, const char *file, int line)
{
	const struct rxe_completion *done = cq_poll(cq);

	check_equal(!!done, 1, "the number of completions", file, line);
	check_equal(done->status, status, "the status", file, line);
	check_equal(done->wr_id, cq->consumed - 1, "the wr_id", file, line);
	return done;
}
