// SPDX-License-Identifier: GPL-2.0
/* Packets against bytes written by hand from the specification. */
#include "unit.h"

/* Of the pair: a is QP 0x11 and b 0x12; b_mem is at 2 << 32, with key 0x200. */
#define TO_A		"ffff 00000011 "
#define TO_B		"ffff 00000012 "
#define REMOTE		"0000000200000010 00000200 "
#define ICRC		" 00000000"

static u8 seen[8][RXE_MAX_PACKET];
static u32 seen_size[8];

static enum fate record(struct packet *packet, u32 number)
{
	CHECK(number < ARRAY_SIZE(seen));
	memcpy(seen[number], packet->bytes, packet->size);
	seen_size[number] = packet->size;
	return FATE_PASS;
}

static u32 unhex(const char *text, u8 *bytes)
{
	u32 size = 0;
	int used;

	for (; sscanf(text, " %2hhx%n", &bytes[size], &used) == 1; text += used)
		size++;
	return size;
}

static void check_packet(u32 number, const char *start, u32 size)
{
	u8 bytes[64];

	CASE("packet %u: %s", number, start);
	CHECK(!memcmp(seen[number], bytes, unhex(start, bytes)));
	EQUAL(seen_size[number], size);
}

static void inject(struct qp *to, const char *text)
{
	u8 bytes[64];

	CASE("%s", text);
	net_inject(to->host, bytes, unhex(text, bytes));
	world_run_for(5 * NET_LATENCY);
}

static void exchange(enum rxe_service service, u32 opcode, u32 length)
{
	struct rxe_send_wqe *wqe;

	pair(service);
	net.filter = record;
	memset(a_mem->bytes, 0xaa, length);
	*word(b_mem, 16) = 0x0102030405060708;
	post_recv(100, 4000);
	wqe = post(opcode, 0, 16, length);
	if (opcode == IB_WR_SEND_WITH_INV)
		wqe->wr.ex.invalidate_rkey = b_mem->key;
	if (opcode == IB_WR_ATOMIC_CMP_AND_SWP)
		wqe->wr.wr.atomic.swap = 9;
	if (opcode == IB_WR_SEND_WITH_IMM)
		wqe->wr.send_flags |= IB_SEND_SOLICITED;
	if (opcode == IB_WR_ATOMIC_WRITE)
		memset(wqe->dma.inline_data, 0xbb, 8);
	settle();
}

TEST(sends_and_writes_have_the_standard_headers)
{
	exchange(RXE_RC, IB_WR_SEND_WITH_IMM, 1);
	check_packet(0, "05f0" TO_B "80fffffa a1b2c3d4 aa000000", 24);
	check_packet(1, "1140" TO_A "00fffffa 1f000001", 20);
	exchange(RXE_RC, IB_WR_SEND_WITH_INV, MTU + 4);
	check_packet(0, "0040" TO_B "00fffffa aa", MTU + 16);
	check_packet(1, "1640" TO_B "80fffffb 00000200 aaaaaaaa", 24);
	exchange(RXE_RC, IB_WR_RDMA_WRITE_WITH_IMM, 2 * MTU + 2);
	check_packet(0, "0640" TO_B "00fffffa" REMOTE "00000802 aa", MTU + 32);
	check_packet(1, "0740" TO_B "00fffffb aa", MTU + 16);
	check_packet(2, "0960" TO_B "80fffffc a1b2c3d4 aaaa0000", 24);
	exchange(RXE_UC, IB_WR_RDMA_WRITE_WITH_IMM, 4);
	check_packet(0, "2b40" TO_B "00fffffa" REMOTE "00000004 a1b2c3d4 aa", 40);
	exchange(RXE_UD, IB_WR_SEND_WITH_IMM, 4);
	check_packet(0, "65c0" TO_B "00fffffa 11223344 00000011 a1b2c3d4 aa", 32);
}

TEST(reads_and_atomics_have_the_standard_headers)
{
	exchange(RXE_RC, IB_WR_RDMA_READ, 2 * MTU + 4);
	check_packet(0, "0c40" TO_B "80fffffa" REMOTE "00000804", 32);
	check_packet(1, "0d40" TO_A "00fffffa 1f000001", MTU + 20);
	check_packet(2, "0e40" TO_A "00fffffb", MTU + 16);
	check_packet(3, "0f40" TO_A "00fffffc 1f000001", 24);
	exchange(RXE_RC, IB_WR_ATOMIC_CMP_AND_SWP, 8);
	check_packet(0, "1340" TO_B "80fffffa" REMOTE "0000000000000009 0000000000000001", 44);
	check_packet(1, "1240" TO_A "00fffffa 1f000001 0102030405060708", 28);
	exchange(RXE_RC, IB_WR_ATOMIC_FETCH_AND_ADD, 8);
	check_packet(0, "1440" TO_B "80fffffa" REMOTE "0000000000000001 0000000000000000", 44);
	exchange(RXE_RC, IB_WR_FLUSH, 32);
	check_packet(0, "1c40" TO_B "80fffffa 00000001" REMOTE "00000020", 36);
	check_packet(1, "1040" TO_A "00fffffa 1f000001", 20);
	exchange(RXE_RC, IB_WR_ATOMIC_WRITE, 8);
	check_packet(0, "1d40" TO_B "80fffffa" REMOTE "00000008 bbbbbbbbbbbbbbbb", 40);
	check_packet(1, "1040" TO_A "00fffffa 1f000001", 20);
}

TEST(a_gap_draws_one_nak_and_a_missing_receive_an_rnr_nak)
{
	pair(RXE_RC);
	net.filter = record;
	inject(b, "0400" TO_B "80fffffb" ICRC);
	inject(b, "0400" TO_B "80fffffc" ICRC);
	inject(b, "0400" TO_B "80fffffa" ICRC);
	EQUAL(net.offered, 2);
	check_packet(0, "1140" TO_A "00fffffa 60000000", 20);
	check_packet(1, "1140" TO_A "00fffffa 2c000000", 20);
}

TEST(malformed_packets_are_counted_and_dropped)
{
	static const struct {
		const char *text;
		enum rxe_counter counter;
	} packets[] = {
		{ "04", RXE_CNT_DROP_MALFORMED },
		{ "0400" TO_B "80fffffa", RXE_CNT_DROP_MALFORMED },
		{ "0400" TO_B "80fffffa aa" ICRC, RXE_CNT_DROP_MALFORMED },
		{ "0401" TO_B "80fffffa" ICRC, RXE_CNT_DROP_MALFORMED },
		{ "0410" TO_B "80fffffa" ICRC, RXE_CNT_DROP_MALFORMED },
		{ "1500" TO_B "80fffffa" ICRC, RXE_CNT_DROP_MALFORMED },
		{ "0a00" TO_B "80fffffa" REMOTE ICRC, RXE_CNT_DROP_MALFORMED },
		{ "2c00" TO_B "80fffffa" REMOTE "00000004" ICRC, RXE_CNT_DROP_MALFORMED },
		{ "0c00" TO_B "80fffffa" REMOTE "00000004 aaaaaaaa" ICRC, RXE_CNT_DROP_MALFORMED },
		{ "2400" TO_B "80fffffa" ICRC, RXE_CNT_DROP_SERVICE },
		{ "0400 1234 00000012 80fffffa" ICRC, RXE_CNT_DROP_PKEY },
		{ "1100" TO_B "00fffffa 1f000000" ICRC, RXE_CNT_DROP_STALE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		pair(RXE_RC);
		post_recv(0, 100);
		inject(b, packets[i].text);
		EQUAL(counter(b, packets[i].counter), 1);
		CHECK(!net.offered && !cq_poll(&b->recv.cq) && b->conn.state == IB_QPS_RTS);
	}
}

TEST(packets_that_break_a_messages_shape_are_invalid_requests)
{
	static const char * const packets[] = {
		"0200" TO_B "80fffffa aaaaaaaa" ICRC,
		"0000" TO_B "80fffffa aaaaaaaa" ICRC,
		"0a00" TO_B "80fffffa" REMOTE "00000003 aaaaaaaa" ICRC,
		"0a00" TO_B "80fffffa" REMOTE "00000005 aaaaaaaa" ICRC,
		"0c00" TO_B "80fffffa" REMOTE "80000001" ICRC,
	};

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		pair(RXE_RC);
		net.filter = record;
		post_recv(0, 100);
		inject(b, packets[i]);
		check_packet(0, "1140" TO_A "00fffffa 61000000", 20);
		CHECK(b->conn.state == IB_QPS_ERR && untouched(b_mem));
	}
}

TEST(each_nak_and_wrong_response_has_its_status)
{
	static const struct {
		const char *text;
		u8 status;
	} answers[] = {
		{ "1100" TO_A "00fffffa 61000000" ICRC, IB_WC_REM_INV_REQ_ERR },
		{ "1100" TO_A "00fffffa 62000000" ICRC, IB_WC_REM_ACCESS_ERR },
		{ "1100" TO_A "00fffffa 63000000" ICRC, IB_WC_REM_OP_ERR },
		{ "1100" TO_A "00fffffa 7f000000" ICRC, IB_WC_BAD_RESP_ERR },
		{ "1000" TO_A "00fffffa 1f000000 aaaaaaaa" ICRC, IB_WC_BAD_RESP_ERR },
		{ "1200" TO_A "00fffffa 1f000000 aaaaaaaaaaaaaaaa" ICRC, IB_WC_BAD_RESP_ERR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		pair(RXE_RC);
		net.filter = drop_all;
		post(IB_WR_RDMA_READ, 0, 0, 8);
		qp_doorbell(a);
		inject(a, answers[i].text);
		SENT(answers[i].status);
		CHECK(untouched(a_mem));
	}
}

TEST(every_opcode_is_built_as_it_is_parsed)
{
	u32 opcodes = 0;

	for (u32 opcode = 0; opcode <= U8_MAX; opcode++) {
		/* The shortest packet that is well formed has only the headers that it needs. */
		for (u32 size = 16; size <= 64; size += 4) {
			struct rxe_packet_layout layout;
			u8 packet[64] = { opcode };
			struct rxe_burst burst;
			struct rxe_sge payload;

			if (!rxe_packet_parse(packet, size, &burst, &payload))
				continue;
			CASE("opcode %#x", opcode);
			rxe_packet_get_layout(&burst, 0, &layout);
			EQUAL(layout.opcode, opcode);
			EQUAL(layout.size, size);
			opcodes++;
			break;
		}
	}
	/* RC, UC, UD and the CNP. */
	EQUAL(opcodes, 25 + 12 + 2 + 1);
}

/* Flips each bit of a middle packet's BTH in turn, and then none. */
static void check_short_cut(const char *first_text, const char *middle_text, u32 size)
{
	for (u32 bit = 0; bit <= 8 * RXE_BTH_BYTES; bit++) {
		struct rxe_sge payloads[2], payload;
		struct rxe_burst fast, slow, next;
		u8 first[64] = {}, middle[64] = {};

		CASE("%s, bit %u", middle_text, bit);
		unhex(first_text, first);
		unhex(middle_text, middle);
		middle[bit / 8] ^= 1 << bit % 8;
		CHECK(rxe_packet_parse(first, size, &fast, payloads));
		slow = fast;
		CHECK(!rxe_packet_extend_middle(&fast, middle, 20, &payload));
		CHECK(!rxe_packet_extend_middle(&fast, middle, 28, &payload));
		if (!rxe_packet_extend_middle(&fast, middle, 24, &payload)) {
			CHECK(bit < 8 * RXE_BTH_BYTES);
		} else {
			CHECK(rxe_packet_parse(middle, 24, &next, &payloads[1]));
			CHECK(rxe_packet_extend(&slow, &next));
			EQUAL(payload.addr, payloads[1].addr);
			EQUAL(payload.length, payloads[1].length);
		}
		EQUAL(fast.count, slow.count);
		EQUAL(fast.length, slow.length);
		EQUAL(fast.flags, slow.flags);
	}
}

TEST(the_short_cut_for_middle_packets_agrees_with_the_parser)
{
	check_short_cut("0040" TO_B "00ffffff", "0140" TO_B "00000000", 24);
	check_short_cut("2640" TO_B "00000007", "2740" TO_B "80000008", 40);
	check_short_cut("0d40" TO_A "00000007", "0e40" TO_A "00000008", 28);
}
