// SPDX-License-Identifier: GPL-2.0
#include "script.h"

#define REGION_BYTES	(4 * PAGE_BYTES)
#define SECRET		0xa5
#define SECRET_RUN	8
#define MAX_STEPS	200
#define MAX_EVENTS	100	/* in a step: retries may go on for ever */

enum link test_link;

static const u8 *input, *input_end;
/* Of each host: a region of another PD, and one that grants nothing. */
static struct region *foreign[2], *read_only[2];
static u64 fates;
static bool ordered;
static u32 sends, recvs;

void take_bytes(void *to, size_t size)
{
	size_t have = min_t(size_t, size, input_end - input);

	memset(to, 0, size);
	/* A script must not be able to spell the secret. */
	for (u8 *byte = to; have--; byte++, input++)
		*byte = *input == SECRET ? 0 : *input;
}

u64 take(unsigned int bytes)
{
	u64 value = 0;

	take_bytes(&value, bytes);
	return le64toh(value);
}

static const struct region *take_region(void)
{
	const struct region *all[] = {
		a_mem, b_mem, foreign[0], foreign[1], read_only[0], read_only[1], NULL,
	};

	return all[take(1) % ARRAY_SIZE(all)];
}

u32 take_key(void)
{
	const struct region *region = take_region();

	return region ? region->key : take(4);
}

u64 take_address(void)
{
	const struct region *region = take_region();

	return region ? region->iova + (int16_t)take(2) : take(8);
}

void check_equal(u64 got, u64 wanted, const char *text, const char *file, int line)
{
	if (got == wanted)
		return;
	fprintf(stderr, "%s:%d: %s is %llu, not %llu\n", file, line, text, got, wanted);
	abort();
}

static bool holds_secret(const u8 *bytes, u32 size)
{
	static u8 run[SECRET_RUN] = { [0 ... SECRET_RUN - 1] = SECRET };

	return memmem(bytes, size, run, sizeof(run));
}

/* Under MemorySanitizer, the search also finds any byte that was never set. */
static enum fate inspect(struct packet *packet, u32 number)
{
	enum fate fate = fates % 8 <= FATE_REFUSE ? fates % 8 : FATE_PASS;
	struct rxe_burst burst;
	struct rxe_sge payload;

	(void)number;
	CHECK(rxe_packet_parse(packet->bytes, packet->size, &burst, &payload));
	CHECK(!holds_secret(packet->bytes, packet->size));
	packet->congested = fates % 8 == 7;
	fates /= 8;
	return fate;
}

static struct region *secret_region(struct qp *qp)
{
	struct rxe_keyspace *pd = world_alloc(sizeof(*pd));
	struct region *region;

	pd->host = qp->host;
	region = region_create(pd, PAGE_BYTES, ACCESS_ALL);
	memset(region->bytes, SECRET, region->length);
	return region;
}

static void set_up(bool honest)
{
	static const enum rxe_service services[] = { RXE_RC, RXE_RC, RXE_UC, RXE_UD };
	u32 choice = take(1);

	test_link = choice & 4 ? LOCAL : WIRE;
	pair_sized(services[choice % 4], REGION_BYTES);
	b->conn.has_srq = choice & 8;
	a->conn.rnr_retry = choice & 16 ? 1 : RXE_RNR_FOREVER;
	a->conn.retry_cnt = choice & 32 ? 1 : 7;
	a->conn.user = choice & 64;
	b->conn.user = choice & 64;
	net.max_burst = choice & 128 ? 1 : net.max_burst;
	net.filter = inspect;
	for (u32 i = 0; i < 2; i++) {
		foreign[i] = secret_region(i ? b : a);
		read_only[i] = region_create(&(i ? b : a)->host->pd, PAGE_BYTES, 0);
	}
	fates = 0;
	sends = 0;
	recvs = 0;
	ordered = honest;
}

static bool has_room(const struct rxe_ring *ring)
{
	return ((rxe_ring_producer(ring) + 1) & ring->mask) != rxe_ring_consumer(ring);
}

static void post_request(void)
{
	u32 opcode = take(1) % (IB_WR_ATOMIC_WRITE + 1), length = take(2) % REGION_BYTES;
	u32 offset = take(1) * 8;

	if (!has_room(&a->conn.req.ring))
		return;
	post(opcode, offset, offset, length)->wr.send_flags |= take(1) & 0x0f;
	sends++;
}

static void post_receive(void)
{
	if (!has_room(b->conn.has_srq ? &b->host->srq : &b->conn.resp.ring))
		return;
	post_recv(0, take(1) * 64);
	recvs++;
}

static void ring_doorbell(void)
{
	qp_doorbell(a);
}

static void pass_time(void)
{
	u64 limit = rxe_env_now() + (NSEC_PER_USEC << take(1) % 24);

	for (u32 i = 0; i < MAX_EVENTS && world_step(limit); i++)
		;
}

static void trouble_network(void)
{
	fates = take(4);
}

static void trouble_memory(void)
{
	u32 choice = take(1);
	struct region *region = choice & 4 ? a_mem : b_mem;

	region->page_in_time = choice & 16 ? NSEC_PER_SEC : PAGE_IN_TIME;
	region_page_out(region, choice % 4 * PAGE_BYTES, 1);
	allocations_fail = choice & 8;
}

/* Only what ib_core lets through. A reset discards requests without a word. */
static void change_state(void)
{
	u32 choice = take(1);
	struct qp *qp = choice & 4 ? a : b;
	enum ib_qp_state state = qp->conn.state;

	if (choice % 4 == 0) {
		qp_set_state(qp, IB_QPS_ERR);
	} else if (choice % 4 == 1 && state == IB_QPS_RTS) {
		qp_set_state(qp, IB_QPS_SQD);
	} else if (choice % 4 == 2 && (state == IB_QPS_SQD || state == IB_QPS_SQE)) {
		qp_set_state(qp, state);
		qp_set_state(qp, IB_QPS_RTS);
	} else if (choice % 4 == 3) {
		qp_set_state(qp, IB_QPS_RESET);
		qp_connect(qp, qp == a ? b : a, FIRST_PSN);
		ordered = false;
	}
}

static void poll_all(void)
{
	struct cq *cqs[] = { &a->send.cq, &a->recv.cq, &b->send.cq, &b->recv.cq };
	const struct rxe_completion *done;

	for (u32 i = 0; i < ARRAY_SIZE(cqs); i++) {
		while ((done = cq_poll(cqs[i]))) {
			CHECK(done->status != IB_WC_SUCCESS || done->length <= RXE_MAX_MESSAGE);
			if (ordered)
				EQUAL(done->wr_id, cqs[i]->consumed - 1);
		}
	}
}

static void check_outcome(void)
{
	static const u8 zeros[PAGE_BYTES];

	qp_set_state(a, IB_QPS_ERR);
	qp_set_state(b, IB_QPS_ERR);
	poll_all();
	if (ordered) {
		EQUAL(a->send.cq.consumed, sends);
		CHECK(b->conn.has_srq ? b->recv.cq.consumed <= recvs :
					b->recv.cq.consumed == recvs);
	}
	for (u32 i = 0; i < 2; i++) {
		const u8 *secret = foreign[i]->bytes;

		CHECK(foreign[i]->valid && *secret == SECRET &&
		      !memcmp(secret, secret + 1, PAGE_BYTES - 1));
		CHECK(!memcmp(read_only[i]->bytes, zeros, PAGE_BYTES));
	}
	CHECK(!holds_secret(a_mem->bytes, REGION_BYTES));
	CHECK(!holds_secret(b_mem->bytes, REGION_BYTES));
}

void play(const u8 *data, size_t size, void (*misdeed)(void), bool honest)
{
	void (* const steps[])(void) = {
		misdeed, misdeed, misdeed, post_request, post_request, post_receive,
		ring_doorbell, ring_doorbell, pass_time, pass_time, trouble_network,
		trouble_memory, change_state,
	};

	input = data;
	input_end = data + size;
	set_up(honest);
	for (u32 i = 0; i < MAX_STEPS && input < input_end; i++) {
		steps[take(1) % ARRAY_SIZE(steps)]();
		poll_all();
	}
	check_outcome();
	world_reset();
}
