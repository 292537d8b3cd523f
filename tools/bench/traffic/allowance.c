// SPDX-License-Identifier: GPL-2.0
/*
 * How much memory a client may make a server allocate. No verb tells what a queue
 * takes, so these are soft-RoCE's sizes, rounded up. Hardware's are smaller.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "pages.h"
#include "session.h"

#define DEFAULT_ALLOWANCE	(4096ULL * MIB)
#define SEND_ENTRY_BYTES	224	/* besides its inline data */
#define RECEIVE_ENTRY_BYTES	128
#define CQ_ENTRY_BYTES		64
/* The kernel's state, with an address handle, regions and an ID of rdma_cm. */
#define QP_BYTES		(32 << 10)
/* A request in a list that waits to be posted. */
#define LIST_ENTRY_BYTES	256
/* Page tables, and a region's list of its pages. */
#define BYTES_FOR_A_PAGE	64

static __u64 power_of_two(__u64 least)
{
	__u64 power = 1;

	while (power < least)
		power *= 2;
	return power;
}

/* One entry always stays empty. */
static __u64 ring_bytes(__u64 entries, __u64 entry_bytes)
{
	return power_of_two(entries + 1) * power_of_two(entry_bytes) + sysconf(_SC_PAGESIZE);
}

static __u64 queue_bytes(const struct settings *s)
{
	bool active = both_send(s) || is_leader(s, false);
	bool passive = both_send(s) || !is_leader(s, false);
	__u64 sends = active ? s->tx_depth : 1;
	__u64 receives = passive && uses_receives(s) ? receive_depth(s) : 1;

	return s->qps * (QP_BYTES + ring_bytes(sends, SEND_ENTRY_BYTES + s->inline_size)) +
	       receive_queues(s) * ring_bytes(receives, RECEIVE_ENTRY_BYTES) +
	       ring_bytes(s->qps * sends + receive_queues(s) * receives, CQ_ENTRY_BYTES) +
	       (s->post_list + (__u64)receive_queues(s) * s->recv_post_list) * LIST_ENTRY_BYTES;
}

__u64 allowance_default(void)
{
	return MIN(DEFAULT_ALLOWANCE, (__u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
}

void allowance_check(const struct session *session, size_t baseline_bytes)
{
	__u64 buffers = buffers_bytes(&session->settings) + baseline_bytes;
	__u64 queues = queue_bytes(&session->settings);

	if (!session->allowance)
		return;
	buffers += buffers / sysconf(_SC_PAGESIZE) * BYTES_FOR_A_PAGE;
	if (buffers + queues > session->allowance)
		die(EXIT_USAGE,
		    "%llu MiB of buffers and %llu MiB of queues are over the server's limit of %llu MiB: %s, or give the server --max-memory %lluM",
		    howmany(buffers, MIB), howmany(queues, MIB), session->allowance / MIB,
		    baseline_bytes ? "drop --baseline tcp" : "lower -s, -q, -t or -r",
		    howmany(buffers + queues, MIB));
	pages_keep_at_most(session->allowance - buffers - queues);
}
