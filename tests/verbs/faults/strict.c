// SPDX-License-Identifier: GPL-2.0
/* A strict device, and the parameter "loopback". The names say which fixture a test needs. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "faults.h"

#define STRICT(...)	CONF(.inline_bytes = 96, __VA_ARGS__)
#define PARAMETERS	"/sys/module/rdma_rxe/parameters/"

static struct ibv_qp *try_qp(struct ibv_qp_cap *cap)
{
	static struct ibv_cq *cq;
	struct ibv_qp_init_attr init = { .cap = *cap, .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp;

	cq = cq ?: MUST(ibv_create_cq(dev_a.ctx, 8, NULL, NULL, 0));
	init.send_cq = cq;
	init.recv_cq = cq;
	qp = ibv_create_qp(dev_a.pd, &init);
	*cap = init.cap;
	return qp;
}

TEST(strict_limits_are_reported_granted_and_enforced)
{
	const struct ibv_qp_cap most = { 32768, 32768, 13, 13, 96 };
	struct ibv_qp_cap cap = most;
	size_t i;

	CHECK_EQ(dev_a.attr.max_sge, 13);
	CHECK_EQ(dev_a.attr.max_qp_wr, 32768);
	CHECK_EQ(dev_a.attr.max_qp_rd_atom, 16);
	CHECK_EQ(dev_a.attr.max_qp_init_rd_atom, 16);
	MUST(try_qp(&cap));
	CHECK(!memcmp(&cap, &most, sizeof(cap)));
	for (i = 0; i < sizeof(cap) / sizeof(__u32); i++) {
		cap = most;
		((__u32 *)&cap)[i]++;
		CHECK(!try_qp(&cap) && errno == EINVAL);
	}
	CHECK(!ibv_create_srq(dev_a.pd, &(struct ibv_srq_init_attr){ .attr = { 8, 14 } }));
}

TEST(strict_device_allows_16_reads_in_flight)
{
	struct pair p = pair_create(STRICT(.rd_atomic = 17), STRICT());
	struct ibv_qp_attr attr;

	end_raise(p.a, IBV_QPS_INIT);
	CHECK_EQ(ibv_modify_qp(p.a->qp, &attr, end_step_attr(p.a, IBV_QPS_RTR, &attr)), EINVAL);
	p.a->conf.rd_atomic = 16;
	pair_connect(p);
	transfer(p, IBV_WR_RDMA_READ, 0, 0, BUF_LEN);
}

TEST(strict_responder_without_resources_refuses_reads)
{
	struct pair p = pair_of(STRICT(), STRICT(.rd_atomic = 0));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_READ, 0, 8);

	transfer(p, IBV_WR_RDMA_WRITE, 0, 0, 8);
	run_wr(p.a, &wr, IBV_WC_REM_INV_REQ_ERR);
}

static void limit_locked_memory(rlim_t bytes)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	OK(syscall(SYS_capset, &header, none));
}

/* A CQ of this size takes a little over 512 KiB. */
static struct ibv_cq *try_cq(void)
{
	return ibv_create_cq(dev_a.ctx, 8000, NULL, NULL, 0);
}

TEST(strict_rings_count_as_locked_memory)
{
	struct buf *buf = buf_map(512 * KIB, 0);
	struct ibv_cq *cq;

	limit_locked_memory(MIB);
	cq = MUST(try_cq());
	CHECK(!try_cq() && errno == ENOMEM);
	CHECK(!ibv_reg_mr(dev_a.pd, buf->mem, buf->len, 0) && errno == ENOMEM);
	CHECK(!try_qp(&(struct ibv_qp_cap){ 8000, 1, 1, 1, 0 }) && errno == ENOMEM);
	OK(ibv_destroy_cq(cq));
	MUST(try_cq());
}

TEST(usual_rings_are_not_locked_memory)
{
	limit_locked_memory(64 * KIB);
	MUST(try_cq());
}

/* The delay is long here, so that a slow guest cannot use it up before the checks. */
TEST(strict_post_returns_before_its_buffer_is_read_or_it_completes)
{
	struct pair p = pair_new(STRICT());
	struct ibv_wc wc;
	struct wr wr;

	write_text(PARAMETERS "strict_delay_us", "1000000");
	wr = start(p, IBV_WR_SEND, 0, 64);
	write_text(PARAMETERS "strict_delay_us", "100");
	buf_check(p.b->buf, 0, 64);
	CHECK_EQ(ibv_poll_cq(p.a->scq, 1, &wc), 0);
	CHECK_EQ(ibv_poll_cq(p.b->rcq, 1, &wc), 0);
	buf_fill(p.a->buf, 0, 64);
	finish(p, &wr, 0);

	end_set_state(p.a, IBV_QPS_ERR);
	write_text(PARAMETERS "strict_delay_us", "1000000");
	wr = start(p, IBV_WR_RDMA_WRITE, 0, 64);
	write_text(PARAMETERS "strict_delay_us", "100");
	CHECK_EQ(ibv_poll_cq(p.a->scq, 1, &wc), 0);
	expect_wc(p.a->scq, wr.id, IBV_WC_WR_FLUSH_ERR);
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
} types[] = { { "rc", IBV_QPT_RC }, { "uc", IBV_QPT_UC }, { "ud", IBV_QPT_UD } };

TEST_EACH(by_wire, types, "strict_device_sends_everything_through_the_wire/%s")
{
	__u64 local = counted("local_bursts"), sent = counted("sent_pkts");
	struct pair p = pair_new(STRICT(.type = row->type));
	int i;

	for (i = 0; i < 100; i++)
		transfer(p, IBV_WR_SEND, 0, 0, 1000);
	CHECK_EQ(counted("local_bursts"), local);
	CHECK(counted("sent_pkts") >= sent + 100);
}

TEST(strict_device_can_have_faults_too)
{
	struct pair p = pair_new(STRICT());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 8, 8);

	fault("fail verb=post_send nth=2 errno=ENOMEM");
	fault("complete nth=3 status=REM_ACCESS_ERR");
	transfer(p, IBV_WR_SEND, 0, 0, 8);
	CHECK_EQ(try_post(p.a, &wr), ENOMEM);
	transfer(p, IBV_WR_SEND, 0, 0, 8);
	run_wr(p.a, &wr, IBV_WC_REM_ACCESS_ERR);
}

static bool goes_locally(struct pair p)
{
	__u64 before = counted("local_bursts");

	transfer(p, IBV_WR_SEND, 0, 0, 8);
	transfer(pair_reverse(p), IBV_WR_SEND, 0, 0, 8);
	return counted("local_bursts") != before;
}

TEST(usual_loopback_changes_for_new_connections_only)
{
	struct pair old = pair_new(CONF()), half_local = pair_create(CONF(), CONF());
	struct pair half_wire = pair_create(CONF(), CONF()), wire;

	end_raise(half_local.a, IBV_QPS_RTR);
	write_text(PARAMETERS "loopback", "wire");
	pair_connect(half_local);
	wire = pair_new(CONF());
	end_raise(half_wire.a, IBV_QPS_RTR);
	write_text(PARAMETERS "loopback", "direct");
	pair_connect(half_wire);

	CHECK(goes_locally(old));
	CHECK(goes_locally(half_local));
	CHECK(!goes_locally(wire));
	CHECK(!goes_locally(half_wire));
	pair_reconnect(wire);
	CHECK(goes_locally(wire));
}
