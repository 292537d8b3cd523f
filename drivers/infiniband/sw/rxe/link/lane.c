// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the CPU that receives an skb.
 *
 * A virtual netdev delivers on the sender's CPU, which then does the work of
 * both ends. So while a sender has more to transmit, what arrives under it is
 * queued in a lane for a worker on another CPU. A flow keeps to one lane, and
 * so stays in order. Nothing is dropped and nobody depends on the worker: a
 * sender that fills a lane, or has nothing left to send, receives from its
 * head itself. The lock order is at struct rxe_task.
 */
#include <linux/hash.h>
#include <linux/sched/isolation.h>
#include "link.h"

#define LANE_BITS	6
#define LANE_BYTES	SZ_256K
#define ANSWER_BYTES	SZ_16K
/* A shorter skb is received in less time than it is handed over. */
#define WORTHWHILE	512

struct rxe_lane {
	struct sk_buff_head queue;
	spinlock_t turn;	/* from taking an skb until it is received */
	/*
	 * What is sent in answer to an skb arrives when bottom halves are enabled
	 * again. Threads hold this until then, to keep their answers in order.
	 */
	struct mutex order;
	atomic_t bytes;		/* queued, or being received */
	/*
	 * The worker would wait a whole run for the sender's lock, so it leaves
	 * the ACKs in their own lane, for the sender. Only the worker writes it.
	 */
	struct rxe_lane *answers;
	const struct task_struct *worker;	/* while it runs */
	struct work_struct work;
} ____cacheline_aligned_in_smp;

/* On whose time a CPU's softirqs run. */
struct hints {
	const struct task_struct *busy_sender;	/* compared, never followed */
	struct rxe_lane *last_used;			/* by a busy sender */
	struct rxe_lane *last_served;		/* by a worker */
};

static struct rxe_lane lanes[1 << LANE_BITS];
static struct workqueue_struct *workers;
static DEFINE_PER_CPU(struct hints, hints);

static bool receive_one(struct rxe_lane *lane)
{
	struct sk_buff *skb;

	spin_lock(&lane->turn);
	skb = skb_dequeue(&lane->queue);
	if (skb) {
		unsigned int bytes = skb->truesize;

		rxe_udp_receive(skb, true);
		/* Pairs with rxe_lane_receive(): a later skb may now go ahead. */
		atomic_sub_return_release(bytes, &lane->bytes);
	}
	spin_unlock(&lane->turn);
	return skb;
}

/* Until @bytes are left, but no skb that others add in the meantime. */
static void receive_down_to(struct rxe_lane *lane, int bytes)
{
	u32 left = lane ? skb_queue_len_lockless(&lane->queue) : 0;

	while (left-- && atomic_read(&lane->bytes) > bytes && receive_one(lane))
		;
}

static bool receive_in_thread(struct rxe_lane *lane)
{
	bool received;

	mutex_lock(&lane->order);
	rcu_read_lock();
	local_bh_disable();
	if (READ_ONCE(lane->worker) == current)
		__this_cpu_write(hints.last_served, lane);
	received = receive_one(lane);
	local_bh_enable();
	rcu_read_unlock();
	mutex_unlock(&lane->order);
	return received;
}

/* As receive_down_to(), but it also waits for an skb that another CPU has. */
static void drain(struct rxe_lane *lane, int bytes)
{
	u32 left = lane ? skb_queue_len_lockless(&lane->queue) + 1 : 0;

	while (left-- && atomic_read(&lane->bytes) > bytes && receive_in_thread(lane))
		;
}

static void lane_work(struct work_struct *work)
{
	struct rxe_lane *lane = container_of(work, struct rxe_lane, work);

	WRITE_ONCE(lane->worker, current);
	while (receive_in_thread(lane))
		cond_resched();
	WRITE_ONCE(lane->worker, NULL);
	/* Ordered after that, so that no softirq on this CPU names another. */
	drain(xchg(&lane->answers, NULL), 0);
}

/*
 * Programs spin on their CQs, so there may be no idle CPU, and the scheduler
 * would then wake the worker beside the sender. Lanes spread over the others
 * of its node. Bottom halves are off, so the choice cannot go offline.
 * Returns -1 if there is none.
 */
static int other_cpu(const struct rxe_lane *lane)
{
	const struct cpumask *allowed = housekeeping_cpumask(HK_TYPE_DOMAIN);
	const struct cpumask *node = cpumask_of_node(numa_node_id());
	int self = smp_processor_id();
	int cpu;

	for_each_cpu_wrap(cpu, node, (self + 1 + (lane - lanes)) % nr_cpu_ids)
		if (cpu != self && cpu_active(cpu) && cpumask_test_cpu(cpu, allowed))
			return cpu;
	return -1;
}

/* Whether an skb for @lane has come under a worker, who will see it received. */
static bool left_as_answer(struct rxe_lane *lane)
{
	struct rxe_lane *served = __this_cpu_read(hints.last_served);

	if (!served || READ_ONCE(served->worker) != current ||
	    (served->answers && served->answers != lane))
		return false;
	WRITE_ONCE(served->answers, lane);
	return true;
}

static void enqueue(struct rxe_lane *lane, struct sk_buff *skb)
{
	/* A queued skb keeps nothing of its namespace alive. */
	skb_orphan(skb);
	skb_dst_drop(skb);
	skb_ext_reset(skb);
	nf_reset_ct(skb);
	skb->dev = NULL;
	atomic_add(skb->truesize, &lane->bytes);
	skb_queue_tail(&lane->queue, skb);
}

/* Under RCU, with bottom halves off and no task locked. */
void rxe_lane_receive(struct sk_buff *skb, u32 flow)
{
	struct rxe_lane *lane = &lanes[hash_32(flow, LANE_BITS)];
	bool large = skb->len >= WORTHWHILE;
	int cpu = -1;

	if (large && __this_cpu_read(hints.busy_sender) == current)
		cpu = other_cpu(lane);

	if (cpu >= 0) {
		enqueue(lane, skb);
		__this_cpu_write(hints.last_used, lane);
		queue_work_on(cpu, workers, &lane->work);
		/* The sender's own flow is kept shorter, by rxe_lane_help(). */
		receive_down_to(lane, 2 * LANE_BYTES);
	} else if (!large && left_as_answer(lane)) {
		enqueue(lane, skb);
		receive_down_to(lane, ANSWER_BYTES);
	} else if (atomic_read_acquire(&lane->bytes)) {	/* pairs with receive_one() */
		enqueue(lane, skb);
		receive_down_to(lane, 0);
	} else {
		rxe_udp_receive(skb, false);
	}
}

/*
 * A busy sender calls these two around the enabling of bottom halves. The
 * second returns the lane that its packets went to, if any.
 */
void rxe_lane_open(void)
{
	migrate_disable();
	__this_cpu_write(hints.busy_sender, current);
}

struct rxe_lane *rxe_lane_close(void)
{
	struct rxe_lane *lane = this_cpu_xchg(hints.last_used, NULL);

	this_cpu_write(hints.busy_sender, NULL);
	migrate_enable();
	return lane;
}

/* Between two runs of a sender, who has no task locked and may sleep. */
void rxe_lane_help(struct rxe_lane *lane, bool more_to_send)
{
	drain(lane, more_to_send ? LANE_BYTES : 0);
	if (!more_to_send) {
		/* The answer to the last skb may still be in the worker's backlog. */
		mutex_lock(&lane->order);
		mutex_unlock(&lane->order);
	}
	drain(READ_ONCE(lane->answers), 0);
}

/* Returns when every skb that was queued before the call has been received. */
void rxe_lanes_flush(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lanes); i++) {
		drain(&lanes[i], 0);
		cond_resched();
	}
}

int rxe_lanes_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lanes); i++) {
		skb_queue_head_init(&lanes[i].queue);
		spin_lock_init(&lanes[i].turn);
		mutex_init(&lanes[i].order);
		INIT_WORK(&lanes[i].work, lane_work);
	}
	/* As urgent as the softirq that it stands in for. */
	workers = alloc_workqueue("rxe_rx", WQ_PERCPU | WQ_HIGHPRI | WQ_CPU_INTENSIVE |
				  WQ_MEM_RECLAIM, 0);
	return workers ? 0 : -ENOMEM;
}

/* After the last hook has been removed. */
void rxe_lanes_exit(void)
{
	synchronize_net();
	destroy_workqueue(workers);
}
