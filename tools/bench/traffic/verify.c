// SPDX-License-Identifier: GPL-2.0
/*
 * Every message of a leg has a slot and a pattern of its own. Its destination
 * starts out wrong in every byte, except for a receive of UC, UD or an SRQ,
 * which holds another message's pattern. An atomic must return its own number.
 */
#include <string.h>

#include "flow.h"
#include "pattern.h"

#define NUMBER_MASK	0xffffffffULL

/* Of message @number, among those that the client or the server requests. */
static __u64 key_of(bool by_client, __u32 qp, __u64 number)
{
	return 1ULL << 63 | (__u64)by_client << 62 | (__u64)qp << 32 | (number & NUMBER_MASK);
}

static __u64 own_key(const struct flow *flow, __u32 qp, __u64 index)
{
	return key_of(flow->end->is_client, qp, flow->leg.first + index);
}

static __u64 peers_key(const struct flow *flow, __u32 qp, __u64 index)
{
	return key_of(!flow->end->is_client, qp, flow->leg.first + index);
}

static __noreturn void wrong_byte(const struct flow *flow, __u32 qp, __u64 number,
				  size_t offset, __u8 got, __u8 expected)
{
	die(EXIT_WRONG_DATA, "wrong byte at offset %zu of %s %llu (%u bytes, QP %u): %s",
	    offset, verb_names[flow->end->settings->verb], number, flow->leg.bytes, qp,
	    xasprintf("got 0x%02x, expected 0x%02x: report this to %s's driver", got, expected,
		      flow->end->device->name));
}

static void check_pattern(const struct flow *flow, __u32 qp, const __u8 *data, __u64 key)
{
	size_t at = pattern_mismatch(data, flow->leg.bytes, key);

	if (at < flow->leg.bytes)
		wrong_byte(flow, qp, key & NUMBER_MASK, at, data[at], pattern_byte(at, key));
}

static void check_word(const struct flow *flow, __u32 qp, const __u8 *data, __u64 expected)
{
	const __u8 *bytes = (const __u8 *)&expected;
	size_t at;

	for (at = 0; at < sizeof(expected); at++)
		if (data[at] != bytes[at])
			wrong_byte(flow, qp, expected, at, data[at], bytes[at]);
}

/* Whether it is known which message a receive will take: RC takes its own in turn. */
static bool in_turn(const struct settings *settings)
{
	return settings->connection == CONNECTION_RC && !settings->srq;
}

static void prepare_slot(const struct flow *flow, __u32 qp, __u64 index)
{
	const struct endpoint *end = flow->end;
	size_t offset = slot_offset(flow, qp, index);
	enum verb verb = end->settings->verb;
	__u32 bytes = flow->leg.bytes;

	if (end->active && verb == VERB_ATOMIC)
		*(__u64 *)(end->local + offset) = ~(flow->leg.first + index);
	else if (end->active)
		(verb == VERB_READ ? pattern_spoil : pattern_fill)(end->local + offset, bytes,
								   own_key(flow, qp, index));

	if (end->passive && verb == VERB_ATOMIC)
		*(__u64 *)(end->target + offset) = flow->leg.first;
	else if (end->passive && verb != VERB_SEND)
		(verb == VERB_READ ? pattern_fill : pattern_spoil)(end->target + offset, bytes,
								   peers_key(flow, qp, index));
	else if (index < end->receives && in_turn(end->settings))
		pattern_spoil(receive_slot(end, qp, (flow->leg.first + index) % end->receives),
			      bytes, peers_key(flow, qp, index));
}

static void check_slot(const struct flow *flow, __u32 qp, __u64 index)
{
	const struct endpoint *end = flow->end;
	size_t offset = slot_offset(flow, qp, index);
	enum verb verb = end->settings->verb;

	if (end->active && verb == VERB_READ)
		check_pattern(flow, qp, end->local + offset, own_key(flow, qp, index));
	if (end->active && verb == VERB_ATOMIC)
		check_word(flow, qp, end->local + offset, flow->leg.first + index);
	if (end->passive && verb == VERB_WRITE && end->settings->connection == CONNECTION_RC)
		check_pattern(flow, qp, end->target + offset, peers_key(flow, qp, index));
	if (end->passive && verb == VERB_ATOMIC && index + 1 == flow->leg.count)
		check_word(flow, qp, end->target + slot_offset(flow, qp, 0),
			   flow->leg.first + flow->leg.count);
}

static void visit_slots(const struct flow *flow,
			  void (*visit)(const struct flow *flow, __u32 qp, __u64 index))
{
	__u64 index;
	__u32 qp;

	for (index = 0; index < flow->leg.count; index++)
		for (qp = 0; qp < flow->end->settings->qps; qp++)
			visit(flow, qp, index);
}

void verify_prepare(const struct flow *flow)
{
	visit_slots(flow, prepare_slot);
}

void verify_finish(const struct flow *flow)
{
	visit_slots(flow, check_slot);
}

static __u32 receiving_qp(const struct endpoint *end, __u32 queue, const struct ibv_wc *wc)
{
	__u32 qp;

	if (!end->srq)
		return queue;
	for (qp = 0; qp < end->settings->qps; qp++)
		if (end->own.qpns[qp] == wc->qp_num)
			return qp;
	die(EXIT_WRONG_DATA, "a receive completed on QP %u, which is not ours: %s", wc->qp_num,
	    "report this to the device's driver");
}

void verify_receive(const struct flow *flow, __u32 queue, __u32 slot, const struct ibv_wc *wc)
{
	const struct endpoint *end = flow->end;
	const struct settings *s = end->settings;
	__u32 grh = s->connection == CONNECTION_UD ? GRH_BYTES : 0;
	__u32 qp = receiving_qp(end, queue, wc), immediate = be32toh(wc->imm_data);
	__u64 index = flow->queues[qp].received++;
	__u32 number = s->connection == CONNECTION_RC ? flow->leg.first + index : immediate;
	__u8 *buffer = receive_slot(end, queue, slot);

	if (wc->byte_len != grh + flow->leg.bytes)
		die(EXIT_WRONG_DATA, "%s %u (%u bytes, QP %u) arrived with %u bytes: %s",
		    verb_names[s->verb], number, flow->leg.bytes, qp, wc->byte_len - grh,
		    "report this to the device's driver");
	if (s->immediate) {
		index = (__u32)(number - flow->leg.first);
		/* UC may bring one late, when its slot is another's. */
		if (s->connection != CONNECTION_RC && (__s32)index < 0)
			return;
		if (!(wc->wc_flags & IBV_WC_WITH_IMM) || immediate != number ||
		    index >= flow->leg.count)
			die(EXIT_WRONG_DATA, "a write (QP %u) arrived with the wrong immediate, %u: %s",
			    qp, immediate, "report this to the device's driver");
		buffer = end->target + slot_offset(flow, qp, index);
	}
	check_pattern(flow, qp, buffer + grh, key_of(!end->is_client, qp, number));
	if (!s->immediate && in_turn(s) && index + end->receives < flow->leg.count)
		pattern_spoil(buffer, flow->leg.bytes, peers_key(flow, qp, index + end->receives));
}

__u8 verify_last_byte(const struct flow *flow, __u64 index)
{
	return ~pattern_byte(flow->leg.bytes - 1, peers_key(flow, 0, index));
}
