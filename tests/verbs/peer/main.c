// SPDX-License-Identifier: GPL-2.0
/* verbs-peer: options, and the rounds that both sides run in step. */
#include <getopt.h>
#include <signal.h>

#include "peer.h"

#define PROTOCOL	0x76700004
#define MAX_QPS		256
#define STRAGGLER_MS	200	/* with --lossy, what takes longer counts as lost */

#define OP(name)	(1U << IBV_WR_##name)
#define UD_OPS		(OP(SEND) | OP(SEND_WITH_IMM))
#define UC_OPS		(UD_OPS | OP(RDMA_WRITE) | OP(RDMA_WRITE_WITH_IMM))
#define RC_OPS		(UC_OPS | OP(RDMA_READ) | OP(SEND_WITH_INV) | OP(ATOMIC_WRITE) | \
			 OP(ATOMIC_FETCH_AND_ADD) | OP(ATOMIC_CMP_AND_SWP))

static const struct transport {
	const char *name;
	enum ibv_qp_type type;
	__u32 ops;
} transports[] = {
	{ "rc", IBV_QPT_RC, RC_OPS },
	{ "uc", IBV_QPT_UC, UC_OPS },
	{ "ud", IBV_QPT_UD, UD_OPS },
};

struct settings settings = { .seed = 1, .seconds = 5, .qps = 2, .timeout = 16 };
struct totals totals;

static struct flow *flows[MAX_QPS];
static const char *device, *host, *port = "18600";
static bool ipv6;

static __noreturn void exit_with_help(FILE *out, int status)
{
	fputs("usage: verbs-peer -d DEV [-6] [OPTION...] [HOST]\n"
	      "Without HOST, serves one client. Both sides send, and verify every byte.\n"
	      "SIGUSR1 ends the run after the current round.\n"
	      "  -d DEV         the RDMA device\n"
	      "  -6             use the global IPv6 GID, not the IPv4 one\n"
	      "  --port P       of the TCP control connection (18600)\n"
	      "  --patience S   fail after this long without progress (30)\n"
	      "The server takes these from the client:\n"
	      "  --seconds S    (5)\n"
	      "  --seed N       (1)\n"
	      "  --qps N        (2)\n"
	      "  --transport T  rc, uc or ud (rc)\n"
	      "  --ops LIST     of send,send_imm,write,write_imm,read,fetch_add,cmp_swap,send_inv,\n"
	      "                 atomic_write (all that the transport has, but the last)\n"
	      "  --server-ops LIST\n"
	      "                 those of --ops that the server requests too (all)\n"
	      "  --no-empty-reads\n"
	      "                 READ at least one byte\n"
	      "  --timeout N    the QPs' ACK timeout, 4.096 us * 2^N (16)\n"
	      "  --tclass N     the traffic class (0)\n"
	      "  --flow-label N (0)\n"
	      "  --mtu N        (the largest that both ports have)\n"
	      "  --lossy        on uc and ud, count a missing message and go on\n", out);
	exit(status);
}

static __noreturn void refuse(const char *what, const char *text)
{
	fprintf(stderr, "%s: '%s'; see --help\n", what, text);
	exit(EXIT_USAGE);
}

static const struct transport *parse_transport(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(transports); i++)
		if (!strcmp(name, transports[i].name))
			return &transports[i];
	refuse("no such transport", name);
}

static __u32 parse_op(const char *name, __u32 allowed)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(totals.ops); i++)
		if (allowed & 1U << i && !strcmp(name, opcodes[i].name))
			return 1U << i;
	refuse("no such operation in the transport, or in --ops", name);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "patience", required_argument, NULL, 'w' },
		{ "seconds", required_argument, NULL, 's' },
		{ "seed", required_argument, NULL, 'r' },
		{ "qps", required_argument, NULL, 'q' },
		{ "transport", required_argument, NULL, 't' },
		{ "ops", required_argument, NULL, 'o' },
		{ "server-ops", required_argument, NULL, 'O' },
		{ "timeout", required_argument, NULL, 'T' },
		{ "mtu", required_argument, NULL, 'm' },
		{ "tclass", required_argument, NULL, 'c' },
		{ "flow-label", required_argument, NULL, 'f' },
		{ "lossy", no_argument, NULL, 'l' },
		{ "no-empty-reads", no_argument, NULL, 'e' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	const struct transport *transport = transports;
	char *ops = NULL, *server_ops = NULL;
	int opt;

	patience_ms = 30000;
	while ((opt = getopt_long(argc, argv, "d:6h", options, NULL)) != -1) {
		switch (opt) {
		case 'd':
			device = optarg;
			break;
		case '6':
			ipv6 = true;
			break;
		case 'p':
			parse_number("--port", optarg, 1, UINT16_MAX);
			port = optarg;
			break;
		case 'w':
			patience_ms = parse_number("--patience", optarg, 1, 3600) * 1000;
			break;
		case 's':
			settings.seconds = parse_number("--seconds", optarg, 0, UINT32_MAX);
			break;
		case 'r':
			settings.seed = parse_number("--seed", optarg, 0, UINT32_MAX);
			break;
		case 'q':
			settings.qps = parse_number("--qps", optarg, 1, MAX_QPS);
			break;
		case 't':
			transport = parse_transport(optarg);
			break;
		case 'o':
			ops = optarg;
			break;
		case 'O':
			server_ops = optarg;
			break;
		case 'T':
			settings.timeout = parse_number("--timeout", optarg, 0, 31);
			break;
		case 'm':
			settings.mtu = parse_number("--mtu", optarg, 256, 4096);
			if (settings.mtu & (settings.mtu - 1))
				refuse("the MTU is not a power of two", optarg);
			break;
		case 'c':
			settings.traffic_class = parse_number("--tclass", optarg, 0, UINT8_MAX);
			break;
		case 'f':
			settings.flow_label = parse_number("--flow-label", optarg, 0, 0xfffff);
			break;
		case 'l':
			settings.lossy = true;
			break;
		case 'e':
			settings.no_empty_reads = true;
			break;
		case 'h':
			exit_with_help(stdout, EXIT_SUCCESS);
		default:
			exit_with_help(stderr, EXIT_USAGE);
		}
	}
	if (!device || argc - optind > 1)
		exit_with_help(stderr, EXIT_USAGE);
	host = argv[optind];
	if (settings.lossy && transport->type == IBV_QPT_RC)
		refuse("--lossy does not apply to the transport", transport->name);
	settings.type = transport->type;
	settings.ops = ops ? 0 : transport->ops & ~OP(ATOMIC_WRITE);
	while (ops)
		settings.ops |= parse_op(strsep(&ops, ","), transport->ops);
	settings.server_ops = server_ops ? 0 : settings.ops;
	while (server_ops)
		settings.server_ops |= parse_op(strsep(&server_ops, ","), settings.ops);
}

static void agree(const struct dev *dev)
{
	__u32 hello[] = { PROTOCOL, dev_mtu(dev) }, words[sizeof(settings) / sizeof(__u32)], mtu;

	control_swap(hello, ARRAY_SIZE(hello));
	if (hello[0] != PROTOCOL)
		fail("the peer is not this version of verbs-peer");
	memcpy(words, &settings, sizeof(words));
	control_swap(words, ARRAY_SIZE(words));
	if (!host)
		memcpy(&settings, words, sizeof(words));
	CHECK(settings.qps <= MAX_QPS && settings.ops && !(settings.ops & ~RC_OPS));
	CHECK(settings.server_ops && !(settings.server_ops & ~settings.ops));
	mtu = hello[1] < dev_mtu(dev) ? hello[1] : dev_mtu(dev);
	if (settings.mtu > mtu)
		fail("the ports allow an MTU of %u, not %u", mtu, settings.mtu);
	settings.mtu = settings.mtu ?: mtu;
}

/* Polls until every flow is @done; false after @limit_ms without a completion. */
static bool poll_until(bool (*done)(const struct flow *flow), unsigned int limit_ms)
{
	__u64 last = now_ms();
	unsigned int i, left;

	for (;;) {
		for (i = 0, left = 0; i < settings.qps; i++) {
			if (flow_poll(flows[i]))
				last = now_ms();
			left += !done(flows[i]);
		}
		if (!left)
			return true;
		if (!keep_waiting(last) || now_ms() - last > limit_ms)
			return false;
	}
}

static void run_round(__u64 round)
{
	unsigned int i;
	bool more;

	for (i = 0; i < settings.qps; i++)
		flow_prepare(flows[i], round);
	control_barrier();
	do {
		for (i = 0, more = false; i < settings.qps; i++)
			more |= flow_post(flows[i]);
	} while (more);
	if (!poll_until(flow_sent_all, patience_ms))
		fail("round %llu: a request did not complete in %u ms", round, patience_ms);
	if (!settings.lossy && !poll_until(flow_received_all, patience_ms))
		fail("round %llu: a message did not arrive in %u ms", round, patience_ms);
	control_barrier();
	if (settings.lossy) {
		poll_until(flow_received_all, STRAGGLER_MS);
		settle();
	}
	for (i = 0; i < settings.qps; i++)
		flow_verify(flows[i]);
}

static void report(__u64 rounds)
{
	size_t i;

	printf("verified: rounds=%llu bytes=%llu", rounds, totals.bytes);
	for (i = 0; i < ARRAY_SIZE(totals.ops); i++)
		if (settings.ops & 1U << i)
			printf(" %s=%llu", opcodes[i].name, totals.ops[i]);
	printf(" lost=%llu\n", totals.lost);
}

int main(int argc, char **argv)
{
	__u64 start, round = 0;
	__u32 mine, theirs;
	sigset_t signals;
	struct dev dev;
	unsigned int i;

	/* Left pending, so that it interrupts no call. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	OK(sigprocmask(SIG_BLOCK, &signals, NULL));
	parse_options(argc, argv);
	dev_open(&dev, dev_find(device), ipv6);
	control_open(host, port);
	agree(&dev);
	dev.traffic_class = settings.traffic_class;
	dev.flow_label = settings.flow_label;
	for (i = 0; i < settings.qps; i++)
		flows[i] = flow_new(&dev, i, host);
	printf("connected: qps=%u mtu=%u seed=%u\n", settings.qps, settings.mtu, settings.seed);
	fflush(stdout);

	start = now_ms();
	do {
		run_round(round++);
		OK(sigpending(&signals));
		mine = now_ms() - start < settings.seconds * 1000ULL &&
		       !sigismember(&signals, SIGUSR1);
		theirs = mine;
		control_swap(&theirs, 1);
	} while (mine && theirs);

	doing("the closing check of all buffers");
	buf_check_all();
	control_barrier();
	report(round);
	return EXIT_SUCCESS;
}
