// SPDX-License-Identifier: GPL-2.0
/* What befalls a packet between two hosts. */
#include "sim.h"

/* Ethernet with its preamble and gap, IPv4 and UDP. */
#define FRAMING_BYTES	66
#define PS_PER_NS	1000

bool tracing;

static u64 random_state;
static struct path path;
static const struct host *hub;
static u64 started_at;
static u64 busy_until[2];	/* in ps: from the hub, and to it */

void random_seed(u64 seed)
{
	random_state = seed;
}

/* SplitMix64. */
u64 random_below(u64 limit)
{
	u64 x = random_state += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return (x ^ x >> 31) % limit;
}

static bool happens(u32 chance)
{
	return chance && random_below(MILLION) < chance;
}

/* Return the bytes that are queued at @time. */
static u64 backlog_at(bool to_hub, u64 time)
{
	u64 now = time * PS_PER_NS;

	return (max(busy_until[to_hub], now) - now) * path.mbits / (8 * MILLION);
}

/* Move *@time to the queue's exit. Returns false if the queue is full. */
static bool pass_bottleneck(u32 size, bool to_hub, u64 *time)
{
	u64 *busy = &busy_until[to_hub];
	/* The last place is sometimes taken, or flows would lock into phase. */
	bool fits = backlog_at(to_hub, *time) + random_below(size) <= path.queue;

	if (fits)
		*busy = max(*busy, *time * PS_PER_NS) +
			(size + FRAMING_BYTES) * 8ULL * MILLION / path.mbits;
	*time = *busy / PS_PER_NS;
	return fits;
}

static u64 delay_at(u64 time)
{
	return path.longer && time >= path.longer_from ? path.longer : path.delay;
}

bool path_round_trip(u32 size, bool to_hub, u64 *answered_at)
{
	u64 time = rxe_env_now() - started_at;
	bool arrives = pass_bottleneck(size, to_hub, &time) && !happens(path.loss);

	*answered_at = started_at + time + 2 * delay_at(time);
	return arrives;
}

static enum fate decide(struct packet *packet)
{
	u64 time = rxe_env_now() - started_at;

	if (happens(path.refusal))
		return FATE_REFUSE;
	if ((time >= path.down_from && time < path.down_until) || happens(path.loss))
		return FATE_DROP;
	if (packet->ect && path.mark_above && backlog_at(packet->to == hub, time) > path.mark_above)
		packet->congested = true;
	if (path.mbits && !pass_bottleneck(packet->size, packet->to == hub, &time))
		return path.own_queue ? FATE_REFUSE : FATE_DROP;

	if (path.own_queue && path.backpressure && time > path.backpressure)
		packet->sender->full_until = started_at + time - path.backpressure;

	if (!happens(path.hurrying))
		time += delay_at(time);
	if (path.stall && time % path.stall_every >= path.stall_every - path.stall)
		time += path.stall_every - time % path.stall_every;
	packet->arrives_at = started_at + time;
	if (happens(path.duplication))
		net_duplicate(packet, packet->arrives_at + random_below(path.lateness));
	if (happens(path.reordering))
		packet->arrives_at += random_below(path.lateness);
	return FATE_PASS;
}

static void trace(const struct packet *packet, enum fate fate)
{
	static const char * const names[] = {
		"none", "SEND", "WRITE", "READ", "CMP_SWAP", "FETCH_ADD", "FLUSH",
		"ATOMIC_WRITE", "READ_RESPONSE", "ATOMIC_ACK", "ACK", "CNP",
	};
	struct rxe_burst burst = {};
	struct rxe_sge payload;

	rxe_packet_parse(packet->bytes, packet->size, &burst, &payload);
	printf("%12.3f us to QP %u %-13s psn %8u bytes %4u syndrome %02x%s%s",
	       (rxe_env_now() - started_at) / 1e3, burst.dest_qpn, names[burst.op],
	       psn_value(burst.psn),
	       burst.op == RXE_OP_READ ? burst.remote.length : burst.length, burst.syndrome,
	       burst.flags & RXE_ACK_REQ ? " AckReq" : "", packet->congested ? " ECN" : "");
	if (fate == FATE_PASS)
		printf(" arrives %.3f\n", (packet->arrives_at - started_at) / 1e3);
	else
		puts(fate == FATE_DROP ? " lost" : " refused");
}

static enum fate filter(struct packet *packet, u32 number)
{
	enum fate fate = decide(packet);

	(void)number;
	if (tracing)
		trace(packet, fate);
	return fate;
}

void path_install(const struct path *new_path, const struct host *new_hub)
{
	path = *new_path;
	hub = new_hub;
	started_at = rxe_env_now();
	memset(busy_until, 0, sizeof(busy_until));
	net.filter = filter;
}

struct path random_path(bool dies)
{
	struct path random = {};

	random.delay = PICK(2 * US, 50 * US, 5 * MS);
	random.mbits = PICK(0, 40, 1000, 100000);
	random.queue = PICK(16 << 10, 64 << 10, 1 << 20);
	random.mark_above = PICK(0, random.queue / 4);
	random.own_queue = random_below(2);
	random.backpressure = PICK(0, 1, MS);
	random.loss = PICK(0, 1000, 10000, 50000, 100000);
	random.duplication = PICK(0, 10000, 100000);
	random.reordering = PICK(0, 10000, 200000);
	random.refusal = PICK(0, 0, 50000);
	random.lateness = PICK(5 * US, 4 * random.delay, 100 * MS);
	random.down_from = random_below(20 * random.delay);
	random.down_until = dies ? NEVER : random.down_from + PICK(0, 0, 0, MS, 300 * MS);
	return random;
}
