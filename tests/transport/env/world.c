// SPDX-License-Identifier: GPL-2.0
/* Virtual time: runs sides and delivers packets in the order that they are due. */
#include "network.h"

#define START_OF_TIME	NSEC_PER_SEC
/* More runs than this at one instant are a livelock. */
#define MAX_RUNS	1000000

struct qp *all_qps;
bool kmalloc_fails;

static u64 now = START_OF_TIME;
static u32 runs;
static void **blocks;
static size_t block_count;

void *world_alloc(size_t size)
{
	void *block = calloc(1, size);

	blocks = reallocarray(blocks, block_count + 1, sizeof(*blocks));
	assert(block && blocks);
	blocks[block_count++] = block;
	return block;
}

void world_reset(void)
{
	struct qp *qp;

	for (qp = all_qps; qp; qp = qp->next)
		rxe_conn_set_state(&qp->conn, IB_QPS_RESET);
	for (; all_qps; all_qps = all_qps->next)
		assert(!all_qps->host->shared.held_bytes);
	net_reset();
	regions_forget();
	while (block_count)
		free(blocks[--block_count]);
	kmalloc_fails = false;
	now = START_OF_TIME;
	runs = 0;
}

u64 rxe_env_now(void)
{
	return now;
}

void rxe_env_wake(struct rxe_side *side)
{
	task_of(side)->woken_at = now;
}

void rxe_env_wake_at(struct rxe_side *side, u64 when)
{
	struct task *task = task_of(side);

	assert(when);
	task->timer_at = min(task->timer_at, when);
}

void run_side(struct rxe_side *side)
{
	struct rxe_conn *conn = side->conn;

	do {
		runs++;
		assert(runs < MAX_RUNS && !open_views);
	} while (side == &conn->req.side ? rxe_requester_run(conn) :
					   rxe_responder_run(conn));
	assert(!task_of(side)->refused);
}

static void consider(struct rxe_side *side, struct rxe_side **first, u64 **when)
{
	struct task *task = task_of(side);
	u64 *times[] = { &task->woken_at, &task->timer_at, &task->paged_at };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		if (*times[i] < **when) {
			*when = times[i];
			*first = side;
		}
	}
}

/* The side that is due before **@when, if any; *@when then points at its time. */
static struct rxe_side *first_due(u64 **when)
{
	struct rxe_side *first = NULL;

	for (struct qp *qp = all_qps; qp; qp = qp->next) {
		consider(&qp->conn.req.side, &first, when);
		consider(&qp->conn.resp.side, &first, when);
	}
	return first;
}

u64 world_next_event(void)
{
	u64 arrival = net_next_arrival(), *when = &arrival;

	first_due(&when);
	return *when;
}

bool world_step(u64 limit)
{
	u64 arrival = net_next_arrival(), *when = &arrival;
	struct rxe_side *side = first_due(&when);

	if (*when == NEVER || *when > limit)
		return false;
	if (*when > now) {
		now = *when;
		runs = 0;
	}
	*when = NEVER;
	if (side)
		run_side(side);
	else
		net_deliver();
	return true;
}

void world_run_for(u64 duration)
{
	u64 limit = now + duration;

	while (world_step(limit))
		;
	now = limit;
}
