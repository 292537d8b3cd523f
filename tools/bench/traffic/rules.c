// SPDX-License-Identifier: GPL-2.0
/* Settings that contradict each other, or of which one would have no effect. */
#include "settings.h"

static void check_operation(const struct settings *s)
{
	bool write = s->verb == VERB_WRITE, uc = s->connection == CONNECTION_UC;
	bool plain_write = write && !s->immediate;
	const struct rule rules[] = {
		{ s->immediate && !write, "--write_with_imm is for write: drop it" },
		{ settings_asked(s, "atomic_type") && s->verb != VERB_ATOMIC,
		  "-A is for atomic: drop it" },
		{ s->multicast && (s->verb != VERB_SEND || s->connection != CONNECTION_UD),
		  "only a UD SEND can go to a group: measure send, and drop -c" },
		{ s->iterations && s->duration, "-n and -D both set a run's length: give one" },
		{ s->mtu & (s->mtu - 1), "-m: give 256, 512, 1024, 2048 or 4096" },
		{ verb_fetches(s) && s->connection != CONNECTION_RC,
		  "only RC has READs and atomics: drop -c" },
		{ write && s->connection == CONNECTION_UD, "UD has no WRITE: use -c RC or UC" },
		{ s->verb == VERB_ATOMIC && (s->all_sizes || (s->size && s->size != ATOMIC_BYTES)),
		  "an atomic is always 8 bytes: drop -a and -s" },
		{ verb_fetches(s) && s->inline_size, "READs and atomics have no inline data: drop -I" },
		{ !verb_fetches(s) && s->outstanding, "-o is for read and atomic: drop it" },
		{ s->latency && (s->qps > 1 || s->bidirectional || s->post_list > 1 || s->cq_mod > 1),
		  "--latency has one message in flight: drop -q, -b, -l and -Q" },
		{ s->latency && plain_write && s->events,
		  "a WRITE raises no event at its target: drop -e, or measure send" },
		{ s->post_list > s->tx_depth, "-l is over the send queue's depth: raise -t" },
		{ s->cq_mod > s->tx_depth, "-Q is over the send queue's depth: raise -t" },
		{ s->rdma_cm && uc, "rdma_cm cannot connect UC: drop -R, or use -c RC" },
		{ s->verify && plain_write && uc,
		  "UC may lose a WRITE unnoticed, so it cannot be verified: measure send" },
		{ s->one_thread && (s->rdma_cm || s->events),
		  "--one-thread cannot wait for the other end: drop -R and -e" },
		{ s->reversed && (s->latency || s->bidirectional),
		  "--reversed is for bandwidth in one direction: drop --latency and -b" },
		{ settings_asked(s, "comp_vector") && !s->events, "-X is for CQ events: add -e" },
		{ (s->srq || settings_asked(s, "recv_post_list")) && !uses_receives(s),
		  "only send and --write_with_imm use receives: drop --use-srq and --recv_post_list" },
	};

	enforce(rules, ARRAY_SIZE(rules));
}

static void check_memory(const struct settings *s)
{
	const struct rule rules[] = {
		{ s->mmap && s->hugepages,
		  "--mmap decides the pages: drop --use_hugepages, and map a file of hugetlbfs" },
		{ s->payload && (s->verify || s->verb == VERB_ATOMIC),
		  "--verify and atomic have data of their own: drop --payload_file_path" },
		{ s->mmap && !s->local.mmap_path,
		  "a client cannot name the server's files: give the server --mmap too" },
		{ s->payload && !s->local.payload,
		  "a client cannot name the server's files: give the server --payload_file_path too" },
	};

	enforce(rules, ARRAY_SIZE(rules));
}

static void check_path(const struct settings *s)
{
	const struct rule rules[] = {
		{ (settings_asked(s, "qp_timeout") || settings_asked(s, "retry_count")) &&
		  s->connection != CONNECTION_RC,
		  "only RC repeats what is lost: drop -u and --retry_count" },
		{ *s->mgid && !s->multicast, "-M is for multicast: add -g" },
		{ s->multicast && (s->qps > 1 || s->bidirectional),
		  "-g has one sender and one member, or each would get the other's: drop -q and -b" },
		{ s->multicast && s->rdma_cm, "a group needs no connection: drop -R" },
		{ s->pkey_index && s->rdma_cm, "rdma_cm chooses the P_Key: drop -R or --pkey_index" },
	};

	enforce(rules, ARRAY_SIZE(rules));
}

static void check_timing(const struct settings *s)
{
	const struct rule rules[] = {
		{ (s->burst_size || settings_asked(s, "rate_units")) && !*s->rate_limit,
		  "--burst_size and --rate_units are for a limit: add --rate_limit" },
		{ *s->rate_limit && s->latency, "--rate_limit is for bandwidth: use --latency_gap" },
		{ settings_asked(s, "latency_gap") && !s->latency,
		  "--latency_gap is for --latency: use --rate_limit" },
		{ s->margin && !s->duration, "-f is a part of the duration: add -D" },
	};

	enforce(rules, ARRAY_SIZE(rules));
}

void settings_check(const struct settings *settings)
{
	check_operation(settings);
	check_memory(settings);
	check_path(settings);
	check_timing(settings);
}
