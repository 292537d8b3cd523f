/* SPDX-License-Identifier: GPL-2.0 */
/* A model of the driver around the transport: hosts, memory, QPs and time. */
#ifndef HOST_H
#define HOST_H

#include <assert.h>
#include "conn.h"
#include "events.h"

#define PAGE_BYTES	4096
#define PAGE_IN_TIME	(50 * NSEC_PER_USEC)
#define RING_SLOTS	64
#define CQ_ENTRIES	256
#define QP_RD_ATOMICS	4
#define QP_QKEY		0x11223344
#define ACCESS_ALL	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |	\
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |	\
			 IB_ACCESS_FLUSH_GLOBAL)

/* A protection domain. */
struct rxe_keyspace {
	struct host *host;
};

/* What a host's RC QPs know of another host. */
struct neighbour {
	const struct host *host;
	struct rxe_peer peer;
	struct neighbour *next;
};

/* What a host puts in the IPv4 ID. */
enum ids { IDS_COUNT_UP, IDS_ABSENT, IDS_CONSTANT, IDS_RANDOM };

struct host {
	u32 address;		/* also the AH that leads to it; never 0 */
	u32 port_mtu;
	enum ids ids;
	struct rxe_keyspace pd;
	struct rxe_shared shared;
	struct rxe_counters counters;
	struct rxe_ring srq;
	struct neighbour *neighbours;
};

struct region {
	const struct rxe_keyspace *pd;
	u8 *bytes;
	u64 iova;
	u32 length;
	u32 key;
	u32 access;
	bool valid;
	u64 *present_at;	/* for each page; NEVER until it is asked for */
	u64 page_in_time;	/* what a fault takes; PAGE_IN_TIME at first */
	u64 clock;		/* if not 0, it counts up in each word that is mapped */
};

struct cq {
	struct rxe_completion entries[CQ_ENTRIES];
	u32 produced;
	u32 consumed;
	u32 capacity;
};

struct timer {
	struct event event;
	void (*fire)(void *context);
	void *context;
};

/* What the driver keeps for one side of a QP. */
struct task {
	struct timer woken;
	struct timer timer;
	struct timer paged;
	struct timer drained;
	u64 full_until;		/* the host holds enough of its packets till then */
	u32 locks;		/* how often its side's lock is held */
	u16 ip_id;
	bool has_turn;
	bool refused;		/* by the link, since the last flush */
	rxe_psn_t refused_psn;
	struct cq cq;
};

struct qp {
	struct rxe_conn conn;
	struct host *host;
	struct host *peer_host;
	struct task send;
	struct task recv;
	u32 events[IB_EVENT_QP_LAST_WQE_REACHED + 1];
	struct qp *next;
	/* For the program that owns the QP; all are optional. */
	void (*before_requester)(struct qp *qp);
	/* In place of the link's receive(), for what comes from the wire. */
	void (*receive)(struct qp *qp, struct rxe_burst *burst);
	struct timer *on_completion;
};

static inline struct qp *qp_of(struct rxe_conn *conn)
{
	return container_of(conn, struct qp, conn);
}

static inline struct task *task_of(const struct rxe_side *side)
{
	struct qp *qp = qp_of(side->conn);

	return side == &qp->conn.req.side ? &qp->send : &qp->recv;
}

/* Run @statement as the driver would, with the lock of @side. */
#define LOCKED(side, statement) do {		\
	struct task *locked_ = task_of(side);	\
						\
	locked_->locks++;			\
	statement;				\
	locked_->locks--;			\
} while (0)

/* world.c: all that exists, and the passing of time. */
extern struct qp *all_qps;
extern bool allocations_fail;
/* Zeroed memory that lasts until world_reset(). */
void *world_alloc(size_t size);
void world_reset(void);
void timer_set(struct timer *timer, u64 when);
void run_side(struct rxe_side *side);
u64 world_next_event(void);
/* Do the next thing that is due by @limit. Returns false if there is none. */
bool world_step(u64 limit);
void world_run_for(u64 duration);

/* memory.c */
extern u32 open_views;
struct region *region_create(const struct rxe_keyspace *pd, u32 length, u32 access);
void region_page_out(struct region *region, u32 offset, u32 length);
void regions_forget(void);

static inline struct rxe_sge region_sge(const struct region *region, u32 offset,
					u32 length)
{
	return (struct rxe_sge){ region->iova + offset, length, region->key };
}

/* host.c */
struct host *host_create(void);
struct qp *qp_create(struct host *host, enum rxe_service service);
struct qp *qp_find(const struct host *host, u32 qpn);
/* Take both of @qp's locks if @change is 1, and release them if it is -1. */
void qp_lock(struct qp *qp, int change);
void qp_set_state(struct qp *qp, enum ib_qp_state state);
/* Take @qp to RTS, with @psn in both directions. */
void qp_connect(struct qp *qp, const struct qp *peer, u32 psn);
/* Publish a zeroed entry, for the caller to fill in before the doorbell. */
struct rxe_send_wqe *qp_add_send(struct qp *qp);
void qp_doorbell(struct qp *qp);
struct rxe_recv_wqe *qp_post_recv(struct qp *qp, u64 wr_id, const struct rxe_sge *sge,
				  u32 count);
const struct rxe_completion *cq_poll(struct cq *cq);

#endif
