// SPDX-License-Identifier: GPL-2.0
/* Virtual time: runs sides and delivers packets in the order that they are due. */
#include "network.h"

#define START_OF_TIME	NSEC_PER_SEC
/* More runs than this at one instant are a livelock. */
#define MAX_RUNS	1000000

struct qp *all_qps;
bool allocations_fail;
u32 recovery_transitions[RXE_REREAD + 1];

static u64 now = START_OF_TIME;
static u32 runs;
static u64 draws;
static struct event_heap timers;

static struct block {
	struct block *next;
	max_align_t bytes[];
} *blocks;

void *world_alloc(size_t size)
{
	struct block *block = calloc(1, sizeof(*block) + size);

	assert(block);
	block->next = blocks;
	blocks = block;
	return block->bytes;
}

void world_reset(void)
{
	struct qp *qp;

	for (qp = all_qps; qp; qp = qp->next) {
		qp_lock(qp, 1);
		rxe_conn_set_state(&qp->conn, IB_QPS_RESET);
	}
	for (; all_qps; all_qps = all_qps->next) {
		const struct rxe_peer *peer = all_qps->conn.req.share.peer;

		assert(!all_qps->host->shared.held_bytes);
		assert(!peer || (!peer->lanes[0].flight && !peer->lanes[1].flight));
	}
	net_reset();
	regions_forget();
	timers.count = 0;
	while (blocks) {
		struct block *block = blocks;

		blocks = block->next;
		free(block);
	}
	allocations_fail = false;
	now = START_OF_TIME;
	runs = 0;
	draws = 0;
}

void *rxe_env_alloc(struct rxe_conn *conn, size_t size)
{
	(void)conn;
	return allocations_fail ? NULL : malloc(size);
}

u64 rxe_env_now(void)
{
	return now;
}

u8 rxe_env_random(void)
{
	draws = draws * 6364136223846793005ULL + 1442695040888963407ULL;
	return draws >> 56;
}

void timer_set(struct timer *timer, u64 when)
{
	event_set(&timers, &timer->event, when);
}

void rxe_env_wake(struct rxe_side *side)
{
	timer_set(&task_of(side)->woken, now);
}

void rxe_env_wake_at(struct rxe_side *side, u64 when)
{
	struct task *task = task_of(side);

	assert(when);
	if (!task->timer.event.slot || when < task->timer.event.at)
		timer_set(&task->timer, when);
}

void run_side(struct rxe_side *side)
{
	struct rxe_conn *conn = side->conn;

	if (side == &conn->req.side && qp_of(conn)->before_requester)
		qp_of(conn)->before_requester(qp_of(conn));
	task_of(side)->locks++;
	do {
		runs++;
		assert(runs < MAX_RUNS && !open_views);
	} while (side == &conn->req.side ? rxe_requester_run(conn) :
					   rxe_responder_run(conn));
	task_of(side)->locks--;
	assert(!task_of(side)->refused);
}

u64 world_next_event(void)
{
	return min(net_next_arrival(), event_next(&timers));
}

bool world_step(u64 limit)
{
	u64 when = world_next_event();
	struct timer *timer;

	if (when == NEVER || when > limit)
		return false;
	if (when > now) {
		now = when;
		runs = 0;
	}
	if (when == net_next_arrival()) {
		net_deliver();
		return true;
	}
	timer = container_of(event_pop(&timers), struct timer, event);
	timer->fire(timer->context);
	return true;
}

void world_run_for(u64 duration)
{
	u64 limit = now + duration;

	while (world_step(limit))
		;
	now = limit;
}
