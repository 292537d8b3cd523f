// SPDX-License-Identifier: GPL-2.0
/* What a kernel consumer may do, and NVMe, NFS, SRP and RDS do not show. */
#include <linux/delay.h>
#include <linux/random.h>
#include "consumer.h"

/* Of two pieces, and with no key. */
static int post_inline(struct pair *pair, const u8 *data, u32 length)
{
	struct ib_sge sges[] = {
		{ .addr = (uintptr_t)data, .length = length / 3 },
		{ .addr = (uintptr_t)data + length / 3, .length = length - length / 3 },
	};
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE, .sg_list = sges, .num_sge = 2,
	};

	return ib_post_send(pair->client, &wr, NULL);
}

static bool receives(struct pair *pair, const u8 *data, u32 length)
{
	struct ib_sge sge = { pair->address, PAGE_SIZE, pair->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };
	struct ib_wc wc;

	return !ib_post_recv(pair->server, &wr, NULL) &&
	       !pair_complete(pair->server_cq, IB_WC_RECV, &wc) &&
	       wc.byte_len == length && !memcmp(pair->page, data, length) &&
	       !pair_complete(pair->client_cq, IB_WC_SEND, &wc);
}

static int inline_bytes_are_taken_when_posted(struct pair *pair)
{
	u8 posted[MAX_INLINE], expected[MAX_INLINE];

	get_random_bytes(expected, sizeof(expected));
	memcpy(posted, expected, sizeof(posted));
	if (fails(!post_inline(pair, posted, sizeof(posted))))
		return -EIO;
	/* With no receive posted, nothing has been delivered yet. */
	memzero_explicit(posted, sizeof(posted));
	return fails(receives(pair, expected, sizeof(expected))) ? -EIO : 0;
}

static int inline_beyond_the_limit_is_refused(struct pair *pair)
{
	u8 *data = pair->page + PAGE_SIZE / 2;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	get_random_bytes(data, PAGE_SIZE / 2);
	if (fails(!ib_query_qp(pair->client, &attr, IB_QP_CAP, &init)) ||
	    fails(init.cap.max_inline_data < PAGE_SIZE / 2) ||
	    fails(post_inline(pair, data, init.cap.max_inline_data + 1) == -EINVAL) ||
	    fails(!post_inline(pair, data, init.cap.max_inline_data)) ||
	    fails(receives(pair, data, init.cap.max_inline_data)))
		return -EIO;
	return 0;
}

static int register_page(struct pair *pair)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR, .mr = pair->mr, .key = pair->mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC,
	};
	struct scatterlist sg;
	struct ib_wc wc;

	sg_init_one(&sg, pair->page, PAGE_SIZE);
	if (ib_dma_map_sg(pair->pd->device, &sg, 1, DMA_BIDIRECTIONAL) != 1 ||
	    ib_map_mr_sg(pair->mr, &sg, 1, NULL, PAGE_SIZE) != 1)
		return -EIO;
	return ib_post_send(pair->client, &reg.wr, NULL) ?:
	       pair_complete(pair->client_cq, IB_WC_REG_MR, &wc);
}

/* The page's first word is the target, and its second gets the old value. */
static bool atomic_leaves(struct pair *pair, enum ib_wr_opcode opcode, u64 compare_add,
			  u64 swap, u64 expected)
{
	struct ib_sge sge = { pair->address + 8, 8, pair->pd->local_dma_lkey };
	struct ib_atomic_wr atomic = {
		.wr = { .opcode = opcode, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = pair->mr->iova, .rkey = pair->mr->rkey,
		.compare_add = compare_add, .swap = swap,
	};
	bool swaps = opcode == IB_WR_ATOMIC_CMP_AND_SWP;
	u64 *words = pair->page, old = words[0];
	struct ib_wc wc;

	words[1] = ~old;
	return !ib_post_send(pair->client, &atomic.wr, NULL) &&
	       !pair_complete(pair->client_cq, swaps ? IB_WC_COMP_SWAP : IB_WC_FETCH_ADD, &wc) &&
	       words[0] == expected && words[1] == old;
}

static int atomics_change_the_target_and_return_its_old_value(struct pair *pair)
{
	const u64 first = 0x01020304ffffffff, other = 0xf0e0d0c0b0a09080;

	*(u64 *)pair->page = first;
	if (fails(!register_page(pair)) ||
	    fails(atomic_leaves(pair, IB_WR_ATOMIC_FETCH_AND_ADD, 2, 0, first + 2)) ||
	    fails(atomic_leaves(pair, IB_WR_ATOMIC_CMP_AND_SWP, first, other, first + 2)) ||
	    fails(atomic_leaves(pair, IB_WR_ATOMIC_CMP_AND_SWP, first + 2, other, other)))
		return -EIO;
	return 0;
}

static DECLARE_COMPLETION(handler_entered);
static int query_result = -EINPROGRESS;

/* This driver calls handlers from a worker, so this one can wait for the destroy. */
static void query_until_reset(struct pair *pair, struct ib_event *event)
{
	unsigned long deadline = jiffies + PATIENCE;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err;

	complete(&handler_entered);
	do {
		err = ib_query_qp(event->element.qp, &attr, IB_QP_STATE, &init);
		msleep(200);
	} while (!err && attr.qp_state != IB_QPS_RESET && time_before(jiffies, deadline));
	query_result = err ?: ib_query_qp(event->element.qp, &attr, IB_QP_STATE, &init);
}

static int event_handler_has_its_qp_until_it_returns(struct pair *pair)
{
	static const u8 data[] = "established";

	pair->on_server_event = query_until_reset;
	if (fails(!post_inline(pair, data, sizeof(data))) ||
	    fails(receives(pair, data, sizeof(data))) ||
	    fails(wait_for_completion_timeout(&handler_entered, PATIENCE)))
		return -EIO;
	ib_destroy_qp(pair->server);
	pair->server = NULL;
	return fails(query_result == 0) ? -EIO : 0;
}

/* The QP has failed, so the receive completes at once. */
static int flush_receive(struct ib_qp *qp, u64 id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_recv_wr wr = { .wr_id = id };

	/* On PREEMPT_RT a post is flushed later, and a change of state before it returns. */
	return ib_modify_qp(qp, &attr, IB_QP_STATE) ?: ib_post_recv(qp, &wr, NULL) ?:
	       ib_modify_qp(qp, &attr, IB_QP_STATE);
}

static int destroyed_qp_leaves_only_the_completions_of_others(struct pair *pair)
{
	static const u8 data[] = "not at the ring's start";
	struct ib_qp *doomed;
	struct ib_wc wc[8];
	int err, i;

	if (fails(!post_inline(pair, data, sizeof(data))) ||
	    fails(receives(pair, data, sizeof(data))))
		return -EIO;
	doomed = pair_create_qp(pair, pair->client_cq);
	if (IS_ERR(doomed))
		return PTR_ERR(doomed);
	err = pair_ready(doomed, doomed, pair->gid_index, NULL);
	for (i = 0; i < 7 && !err; i++)
		err = flush_receive(i % 2 ? pair->client : doomed, i);
	ib_destroy_qp(doomed);
	if (fails(!err) || fails(!flush_receive(pair->client, 7)) ||
	    fails(ib_poll_cq(pair->client_cq, ARRAY_SIZE(wc), wc) == 4))
		return -EIO;
	for (i = 0; i < 4; i++)
		if (fails(wc[i].qp == pair->client && wc[i].wr_id == 2 * i + 1))
			return -EIO;
	return 0;
}

static int two_threads_going_to_rtr_release_the_old_gid_once(struct pair *pair)
{
	static const u8 data[] = "the GID still works";
	unsigned int releases;
	int err = race_to_rtr(pair, &releases);

	if (err)
		return err;
	return fails(releases == 1) || fails(!post_inline(pair, data, sizeof(data))) ||
	       fails(receives(pair, data, sizeof(data))) ? -EIO : 0;
}

#define CASE(function)	{ #function, function }

const struct test_case test_cases[] = {
	CASE(inline_bytes_are_taken_when_posted),
	CASE(inline_beyond_the_limit_is_refused),
	CASE(atomics_change_the_target_and_return_its_old_value),
	CASE(event_handler_has_its_qp_until_it_returns),
	CASE(destroyed_qp_leaves_only_the_completions_of_others),
	CASE(two_threads_going_to_rtr_release_the_old_gid_once),
	{}
};
