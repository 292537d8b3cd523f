/* SPDX-License-Identifier: GPL-2.0 */
/* Registered memory: keys, regions, windows and page faults. */
#ifndef RXE_MEM_H
#define RXE_MEM_H

#include <linux/rhashtable-types.h>
#include "../transport/counters.h"
#include "../transport/memory.h"

#define RXE_PAGING		IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING)
#define RXE_MAX_KEYS		(1 << 20)	/* of regions, and of windows */
#define RXE_KEY_INDEX_SHIFT	8
#define RXE_KEY_VARIANT		0xff

#define RXE_ACCESS_REMOTE							\
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC |	\
	 IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT)
#define RXE_ACCESS_WRITES							\
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/**
 * struct rxe_key_table - the keys of one device
 */
struct rxe_key_table {
	/** @keys: by index; read under RCU */
	struct rhashtable keys;
	/** @count: of regions, and of windows */
	atomic_t count[2];
	/** @shared: where page faults are counted */
	struct rxe_shared *shared;
	/** @prefetches: threads that wait in rxe_fault_prefetch() */
	wait_queue_head_t prefetches;
	/** @closing: the device is being removed, so those threads give up */
	bool closing;
};

/**
 * struct rxe_keyspace - on whose behalf a key is used
 */
struct rxe_keyspace {
	/** @table: the device's keys */
	struct rxe_key_table *table;
	/** @pd: that the key must belong to; only compared */
	const struct ib_pd *pd;
	/** @qp_id: for type 2 windows; unlike a QP's number, it is never reused */
	u64 qp_id;
};

enum rxe_key_kind {
	RXE_KEY_PINNED,		/* user memory */
	RXE_KEY_ON_DEMAND,	/* user memory that is paged in when it is used */
	RXE_KEY_FAST,		/* a kernel consumer's list of pages */
	RXE_KEY_DMA,		/* all kernel memory */
	RXE_KEY_WINDOW_1,
	RXE_KEY_WINDOW_2,
};

/**
 * struct rxe_key - what a region and a window have in common; found and freed under RCU
 */
struct rxe_key {
	/** @node: in the table */
	struct rhash_head node;
	/** @index: the top 24 bits of the key, which never change */
	u32 index;
	/** @kind: an enum rxe_key_kind */
	u8 kind;
	/** @valid: copies may use the key; cleared before @lock is taken for writing */
	bool valid;
	/** @lock: guards what follows; each copy holds it for reading */
	rwlock_t lock;
	/** @value: the whole key, with its current variant */
	u32 value;
	/** @access: the IB_ACCESS_* rights that it grants */
	u32 access;
	/** @pd: its protection domain; NULL once the key is removed */
	const struct ib_pd *pd;
	/** @iova: the first address that it covers */
	u64 iova;
	/** @length: the bytes that it covers */
	u64 length;
	/** @rcu: frees the region or window */
	struct rcu_head rcu;
};

/**
 * struct rxe_region - a memory region
 */
struct rxe_region {
	/** @key: comes first, for kfree_rcu() */
	struct rxe_key key;
	/** @ibmr: ib_core's part */
	struct ib_mr ibmr;
	/** @table: that the key is in */
	struct rxe_key_table *table;
	/** @windows: how many are bound to it; raised only under the key's lock */
	atomic_t windows;
	/** @first_byte: the offset of iova in @pages; with @odp, its user address */
	u64 first_byte;
	/** @pages: the kernel address of each page */
	void **pages;
	/** @nr_pages: the entries of @pages that are in use */
	unsigned long nr_pages;
	/** @max_pages: the entries that it has */
	unsigned long max_pages;
	/** @page_shift: the size of those pages */
	u8 page_shift;
	/** @may_be_persistent: some pinned page may be persistent memory */
	bool may_be_persistent;
	/** @umem: holds a pinned region's pages */
	struct ib_umem *umem;
	/** @odp: an on-demand region's page table */
	struct rxe_odp *odp;
};

/**
 * struct rxe_window - a memory window, under its key's lock
 */
struct rxe_window {
	/** @key: comes first, for kfree_rcu() */
	struct rxe_key key;
	/** @region: NULL while it is unbound */
	struct rxe_region *region;
	/** @offset: where it starts in @region */
	u64 offset;
	/** @qp_id: the QP that it was bound through, which matters for type 2 */
	u64 qp_id;
};

/* key.c */
int rxe_key_table_init(struct rxe_key_table *table, struct rxe_shared *shared);
void rxe_key_table_set_closing(struct rxe_key_table *table, bool closing);
void rxe_key_table_destroy(struct rxe_key_table *table);

/* region.c */
struct rxe_region *rxe_region_create_user(struct rxe_key_table *table, struct ib_pd *pd,
					  u64 start, u64 length, u64 iova, u32 access);
struct rxe_region *rxe_region_create_dma(struct rxe_key_table *table, struct ib_pd *pd,
					 u32 access);
struct rxe_region *rxe_region_create_fast(struct rxe_key_table *table, struct ib_pd *pd,
					  u32 max_pages);
int rxe_region_map_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents,
		      unsigned int *offset);
int rxe_region_destroy(struct rxe_region *region);

/* window.c */
struct rxe_window *rxe_window_create(struct rxe_key_table *table, const struct ib_pd *pd,
				     enum rxe_key_kind kind);
void rxe_window_destroy(struct rxe_key_table *table, struct rxe_window *window);

/* fault.c and pager.c, which are built only if RXE_PAGING. */
struct rxe_fault *rxe_fault_create(void (*done)(void *arg), void *arg, gfp_t gfp);
void rxe_fault_renew(struct rxe_fault **fault);
void rxe_fault_destroy(struct rxe_fault *fault);
int rxe_fault_prefetch(const struct rxe_keyspace *keys, const struct ib_sge *sge,
		       enum ib_uverbs_advise_mr_advice advice);
int rxe_pagers_init(void);
void rxe_pagers_exit(void);

static inline struct rxe_region *to_rxe_region(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct rxe_region, ibmr);
}

#endif
