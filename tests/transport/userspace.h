/* SPDX-License-Identifier: GPL-2.0 */
/* What transport/base.h takes from the kernel, for one thread in user space. */
#ifndef USERSPACE_H
#define USERSPACE_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef int atomic_t;
typedef u64 atomic64_t;

#define __force
#define noinline		__attribute__((__noinline__))
#define __maybe_unused		__attribute__((__unused__))
#define __percpu
#define __read_mostly
#define __acquires(...)
#define __releases(...)
#define fallthrough		__attribute__((__fallthrough__))
#define __aligned(bytes)	__attribute__((__aligned__(bytes)))

/* The builds that are timed turn this off. */
#ifndef CONFIG_LOCKDEP
#define CONFIG_LOCKDEP		1
#endif
#define IS_ENABLED(CONFIG_X)	(CONFIG_X)

/* Injected faults and strict mode are the kernel's, and are tested in guests. */
#define rxe_intercepting()	false
#define DEFINE_STATIC_KEY_FALSE(name)	const bool name

#define U8_MAX			0xff
#define U64_MAX			(~0ULL)
#define BITS_PER_BYTE		8
#define NSEC_PER_USEC		1000ULL
#define NSEC_PER_MSEC		1000000ULL
#define NSEC_PER_SEC		1000000000ULL

#define BIT(n)			(1UL << (n))
#define ARRAY_SIZE(a)		(sizeof(a) / sizeof(*(a)))
#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)
#define ilog2(n)		(31 - __builtin_clz(n))
#define roundup_pow_of_two(n)	(2U << ilog2((n) - 1))
#define div_u64(a, b)		((u64)(a) / (u32)(b))
#define div64_u64(a, b)		((u64)(a) / (u64)(b))
#define DIV_ROUND_UP(a, b)	(((a) + (b) - 1) / (b))
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
#define array_index_nospec(index, size) ((index) % (size))

#define min(a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b) ({ __auto_type c_ = (a); __auto_type d_ = (b); c_ > d_ ? c_ : d_; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define swap(a, b)		do { __auto_type e_ = (a); (a) = (b); (b) = e_; } while (0)
#define clamp(x, low, high)	min(max(x, low), high)
#define clamp_t(type, x, low, high) clamp((type)(x), (type)(low), (type)(high))

#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELAXED)
/* Barriers, each as strong as the kernel's. */
#define smp_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, v)	__atomic_store_n(p, v, __ATOMIC_RELEASE) /* likewise */
#define smp_wmb()		__atomic_thread_fence(__ATOMIC_RELEASE) /* likewise */
#define mb()			__atomic_thread_fence(__ATOMIC_SEQ_CST) /* likewise */
#define smp_store_mb(x, value)	__atomic_store_n(&(x), value, __ATOMIC_SEQ_CST) /* likewise */
#define xchg(p, value)		__atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, new)	__sync_val_compare_and_swap(p, old, new)
#define atomic_add_return(n, p)	__sync_add_and_fetch(p, n)
#define atomic_sub(n, p)	__sync_sub_and_fetch(p, n)
#define atomic64_fetch_add(n, p) __sync_fetch_and_add(p, n)
#define atomic64_cmpxchg	cmpxchg
#define atomic64_xchg		xchg
#define this_cpu_add(x, n)	((x) += (n))

#define spinlock_t		bool
#define spin_lock_init(lock)	(*(lock) = false)
#define spin_lock(lock)		({ assert(!*(lock)); *(lock) = true; })
#define spin_unlock(lock)	({ assert(*(lock)); *(lock) = false; })
#define lockdep_assert_held(lock) assert(*(lock))

#define cpu_to_be32		htobe32
#define be32_to_cpu		be32toh
#define get_unaligned(p)	({ typeof(*(p) + 0) v_; memcpy(&v_, (const void *)(p), sizeof(v_)); v_; })

#define UNALIGNED_BE(bits)						\
static inline u##bits get_unaligned_be##bits(const void *at)		\
{									\
	u##bits value;							\
									\
	memcpy(&value, at, sizeof(value));				\
	return be##bits##toh(value);					\
}									\
static inline void put_unaligned_be##bits(u##bits value, void *at)	\
{									\
	value = htobe##bits(value);					\
	memcpy(at, &value, sizeof(value));				\
}

UNALIGNED_BE(16)
UNALIGNED_BE(32)
UNALIGNED_BE(64)

#define kfree free

#define trace_rxe_post(...)		((void)0)
#define trace_rxe_receive(...)		((void)0)
#define trace_rxe_retransmit(conn, burst, ...) ((void)(conn), (void)(burst))
#define trace_rxe_complete(...)		((void)0)
#define trace_rxe_state(...)		((void)0)
/* For each state of recovery, a bit for each that has followed it. */
extern u32 recovery_transitions[];
#define trace_rxe_recovery(conn, from, to) ((void)(conn), recovery_transitions[from] |= BIT(to))

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add(struct list_head *node, struct list_head *after)
{
	node->next = after->next;
	node->prev = after;
	after->next->prev = node;
	after->next = node;
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	list_add(node, head->prev);
}

static inline bool list_is_singular(const struct list_head *head)
{
	return !list_empty(head) && head->next == head->prev;
}

static inline void list_del(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

#define list_first_entry(head, type, member) container_of((head)->next, type, member)
#define list_first_entry_or_null(head, type, member)			\
	(list_empty(head) ? NULL : list_first_entry(head, type, member))

enum ib_qp_state {
	IB_QPS_RESET, IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_SQD, IB_QPS_SQE,
	IB_QPS_ERR,
};

enum ib_wc_status {
	IB_WC_SUCCESS, IB_WC_LOC_LEN_ERR, IB_WC_LOC_QP_OP_ERR, IB_WC_LOC_EEC_OP_ERR,
	IB_WC_LOC_PROT_ERR, IB_WC_WR_FLUSH_ERR, IB_WC_MW_BIND_ERR, IB_WC_BAD_RESP_ERR,
	IB_WC_LOC_ACCESS_ERR, IB_WC_REM_INV_REQ_ERR, IB_WC_REM_ACCESS_ERR,
	IB_WC_REM_OP_ERR, IB_WC_RETRY_EXC_ERR, IB_WC_RNR_RETRY_EXC_ERR,
	IB_WC_FATAL_ERR = 19, IB_WC_RESP_TIMEOUT_ERR, IB_WC_GENERAL_ERR,
};

enum ib_wc_opcode {
	IB_WC_SEND, IB_WC_RDMA_WRITE, IB_WC_RDMA_READ, IB_WC_COMP_SWAP, IB_WC_FETCH_ADD,
	IB_WC_BIND_MW, IB_WC_LOCAL_INV, IB_WC_LSO, IB_WC_FLUSH, IB_WC_ATOMIC_WRITE,
	IB_WC_REG_MR, IB_WC_RECV = 128, IB_WC_RECV_RDMA_WITH_IMM,
};

enum ib_wr_opcode {
	IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_SEND, IB_WR_SEND_WITH_IMM,
	IB_WR_RDMA_READ, IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD,
	IB_WR_LOCAL_INV, IB_WR_BIND_MW, IB_WR_SEND_WITH_INV, IB_WR_FLUSH = 14,
	IB_WR_ATOMIC_WRITE, IB_WR_REG_MR = 0x20,
};

enum ib_send_flags {
	IB_SEND_FENCE = 1, IB_SEND_SIGNALED = 2, IB_SEND_SOLICITED = 4, IB_SEND_INLINE = 8,
};

enum ib_access_flags {
	IB_ACCESS_LOCAL_WRITE = 1, IB_ACCESS_REMOTE_WRITE = 2, IB_ACCESS_REMOTE_READ = 4,
	IB_ACCESS_REMOTE_ATOMIC = 8, IB_ACCESS_FLUSH_GLOBAL = 256,
	IB_ACCESS_FLUSH_PERSISTENT = 512,
};

enum ib_event_type {
	IB_EVENT_CQ_ERR, IB_EVENT_QP_FATAL, IB_EVENT_QP_REQ_ERR, IB_EVENT_QP_ACCESS_ERR,
	IB_EVENT_COMM_EST, IB_EVENT_SQ_DRAINED, IB_EVENT_QP_LAST_WQE_REACHED = 16,
};

#endif
