// SPDX-License-Identifier: GPL-2.0
#include "network.h"

#define DEFAULT_BURST	64

struct network net = {
	.queue = { &net.queue, &net.queue },
	.max_burst = DEFAULT_BURST,
};

static struct packet *first_packet(void)
{
	return list_first_entry_or_null(&net.queue, struct packet, node);
}

void net_reset(void)
{
	struct packet *packet;

	while ((packet = first_packet())) {
		list_del(&packet->node);
		free(packet);
	}
	net.offered = 0;
	net.max_burst = DEFAULT_BURST;
	net.filter = NULL;
}

struct packet *packet_create(struct host *from, struct host *to, u32 size)
{
	struct packet *packet = malloc(offsetof(struct packet, bytes) + size);

	assert(packet);
	packet->from = from;
	packet->to = to;
	packet->arrives_at = rxe_env_now() + NET_LATENCY;
	packet->congested = false;
	packet->size = size;
	return packet;
}

static void enqueue(struct packet *packet)
{
	struct list_head *after = net.queue.prev;

	while (after != &net.queue &&
	       container_of(after, struct packet, node)->arrives_at > packet->arrives_at)
		after = after->prev;
	list_add(&packet->node, after);
}

static void enqueue_copy(struct host *to, const u8 *bytes, u32 size, u64 delay)
{
	struct packet *packet = packet_create(NULL, to, size);

	memcpy(packet->bytes, bytes, size);
	packet->arrives_at += delay;
	enqueue(packet);
}

void net_inject(struct host *to, const u8 *bytes, u32 size)
{
	enqueue_copy(to, bytes, size, 0);
}

bool net_transmit(struct packet *packet)
{
	enum fate fate = net.filter ? net.filter(packet, net.offered) : FATE_PASS;

	net.offered++;
	if (fate == FATE_DROP || fate == FATE_REFUSE) {
		free(packet);
		return fate == FATE_DROP;
	}
	if (fate == FATE_DUPLICATE)
		enqueue_copy(packet->to, packet->bytes, packet->size, 3 * NET_LATENCY);
	if (fate == FATE_DELAY)
		packet->arrives_at += NET_LATENCY / 2;
	enqueue(packet);
	return true;
}

u64 net_next_arrival(void)
{
	return first_packet() ? first_packet()->arrives_at : NEVER;
}

struct packet *net_take(void)
{
	struct packet *packet = first_packet();

	if (net_next_arrival() > rxe_env_now())
		return NULL;
	list_del(&packet->node);
	return packet;
}
