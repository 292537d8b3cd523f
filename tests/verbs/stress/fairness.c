// SPDX-License-Identifier: GPL-2.0
/* Whatever one QP does, another gets its turn. The order shows it, and no clock. */
#include <pthread.h>

#include "stress.h"

#define WAITERS		200
#define HUGE_SGE	(8 * MIB)

/* So that a second CPU hides nothing. Workers are not bound by this. */
static void keep_to_one_cpu(void)
{
	keep_to_cpu(0);
}

static void take_turns(struct pair p)
{
	size_t i;

	for (i = 0; i < 4 * ARRAY_SIZE(basic_ops); i++)
		transfer(p, basic_ops[i % ARRAY_SIZE(basic_ops)].opcode, 0, 0, 3000);
}

TEST_EACH(endless_rnr, links, "fairness_survives_endless_rnr_waits_on_the_%s_link")
{
	struct pair other = pair_between(&dev_a, row->far, CONF()), p[WAITERS];
	struct wr wr = pair_wr(other, IBV_WR_SEND, BUF_LEN / 2, 100);
	size_t i;

	keep_to_one_cpu();
	for (i = 0; i < WAITERS; i++) {
		p[i] = (struct pair){ end_new(&dev_a, CONF(.depth = 1, .timeout = 20)),
				      end_new(row->far, CONF(.depth = 1)) };
		pair_connect(p[i]);
	}
	for (i = 0; i < WAITERS; i++)
		post(p[i].a, &wr);
	take_turns(other);
	for (i = 0; i < WAITERS; i++)
		post_recv(p[i].b, 1, other.b->buf, BUF_LEN / 2, 100);
	for (i = 0; i < WAITERS; i++)
		expect_done(p[i].a, &wr);
	model_copy(other.b->buf, BUF_LEN / 2, other.a->buf, BUF_LEN / 2, 100);
}

static void *resume(void *end)
{
	end_set_state(end, IBV_QPS_RTS);
	return NULL;
}

/* Its queue holds 100 GiB, in messages of 256 MiB that scatter over the same pages. */
TEST_EACH(huge, links, "fairness_survives_a_queue_of_huge_messages_on_the_%s_link")
{
	struct pair other = pair_between(&dev_a, row->far, CONF());
	struct pair hog = pair_between(&dev_a, row->far,
				       CONF(.depth = 400, .sges = MAX_SGE, .timeout = 20));
	struct ibv_sge sge[MAX_SGE];
	pthread_t thread;
	unsigned int i;
	struct wr wr;
	__u64 start;

	pair_resize(hog, HUGE_SGE);
	wr = pair_wr(hog, IBV_WR_SEND, 0, HUGE_SGE);
	for (i = 0; i < MAX_SGE; i++) {
		wr.sge[i] = wr.sge[0];
		sge[i] = buf_sge(hog.b->buf, 0, HUGE_SGE);
	}
	wr.nsge = MAX_SGE;
	for (i = 0; i < hog.b->conf.depth; i++)
		OK(try_recv(hog.b, i, sge, MAX_SGE));

	keep_to_one_cpu();
	end_set_state(hog.a, IBV_QPS_SQD);
	for (i = 0; i < hog.a->conf.depth; i++)
		post(hog.a, &wr);
	OK(pthread_create(&thread, NULL, resume, hog.a));
	for (start = now_ms(); memcmp(hog.a->buf->mem, hog.b->buf->mem, 64);)
		CHECK(keep_waiting(start));
	take_turns(other);

	/* It is still at work, and can be stopped. */
	CHECK_EQ(end_state(hog.a), IBV_QPS_RTS);
	end_set_state(hog.a, IBV_QPS_ERR);
	OK(pthread_join(thread, NULL));
	while (next_wc(hog.a->scq).status == IBV_WC_SUCCESS)
		;
	OK(ibv_destroy_qp(hog.b->qp));
	model_accept(hog.b->buf, 0, HUGE_SGE);
}
