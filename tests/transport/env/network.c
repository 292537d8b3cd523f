// SPDX-License-Identifier: GPL-2.0
#include "network.h"

#define DEFAULT_BURST	64

struct network net = {
	.max_burst = DEFAULT_BURST,
	.room = ~0U,
};

static struct packet *pop_packet(void)
{
	return container_of(event_pop(&net.queue), struct packet, event);
}

void net_reset(void)
{
	while (net.queue.count)
		free(pop_packet());
	net.offered = 0;
	net.max_burst = DEFAULT_BURST;
	net.room = ~0U;
	net.filter = NULL;
}

struct packet *packet_create(struct host *from, struct host *to, u32 size)
{
	struct packet *packet = malloc(offsetof(struct packet, bytes) + size);

	assert(packet);
	packet->from = from;
	packet->to = to;
	packet->sender = NULL;
	packet->arrives_at = rxe_env_now() + NET_LATENCY;
	packet->numbered = false;
	packet->ip_id = 0;
	packet->ect = false;
	packet->congested = false;
	packet->size = size;
	return packet;
}

static void enqueue(struct packet *packet)
{
	packet->event.slot = 0;
	event_set(&net.queue, &packet->event, packet->arrives_at);
}

static struct packet *enqueue_copy(struct host *to, const u8 *bytes, u32 size, u64 when)
{
	struct packet *packet = packet_create(NULL, to, size);

	memcpy(packet->bytes, bytes, size);
	packet->arrives_at = when;
	enqueue(packet);
	return packet;
}

void net_inject(struct host *to, const u8 *bytes, u32 size)
{
	enqueue_copy(to, bytes, size, rxe_env_now() + NET_LATENCY);
}

void net_duplicate(const struct packet *packet, u64 when)
{
	struct packet *copy = enqueue_copy(packet->to, packet->bytes, packet->size, when);

	copy->numbered = packet->numbered;
	copy->ip_id = packet->ip_id;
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
		net_duplicate(packet, packet->arrives_at + 3 * NET_LATENCY);
	if (fate == FATE_DELAY)
		packet->arrives_at += NET_LATENCY / 2;
	enqueue(packet);
	return true;
}

u64 net_next_arrival(void)
{
	return event_next(&net.queue);
}

struct packet *net_take(void)
{
	return net_next_arrival() > rxe_env_now() ? NULL : pop_packet();
}
