// SPDX-License-Identifier: GPL-2.0
/* Checks a key for a copy, and turns its addresses into the kernel's. */
#include <linux/libnvdimm.h>
#include "internal.h"

/*
 * A copy holds two keys in any order, so it must never wait for one: on
 * PREEMPT_RT a waiting writer blocks new readers. It need not wait either,
 * because a writer is either ending the key or has not finished making it.
 *
 * The lock is kept from one call to another, which sparse cannot follow.
 */
static __always_inline bool rxe_view_trylock(rwlock_t *lock)
{
	if (!read_trylock(lock))
		return false;
	__release(lock);
	return true;
}

static __always_inline void rxe_view_unlock(rwlock_t *lock)
{
	__acquire(lock);
	read_unlock(lock);
}

/* Returns the key, locked for reading, if it grants @access. */
static __always_inline struct rxe_key *rxe_view_hold_key(const struct rxe_keyspace *keys,
							 u32 value, u32 access)
{
	struct rxe_key *key = rxe_key_find(keys->table, value);

	lockdep_assert_in_softirq();
	if (!key || !READ_ONCE(key->valid) || !rxe_view_trylock(&key->lock))
		return NULL;
	if (likely(READ_ONCE(key->valid) && key->value == value && key->pd == keys->pd &&
		   (key->access & access) == access &&
		   (!rxe_key_is_window(key) ||
		    ((access & RXE_ACCESS_REMOTE) && rxe_key_serves(key, keys)))))
		return key;
	rxe_view_unlock(&key->lock);
	return NULL;
}

bool rxe_env_key_grants(const struct rxe_keyspace *keys, u32 rkey, u32 access)
{
	struct rxe_key *key = rxe_view_hold_key(keys, rkey, access);

	if (key)
		rxe_view_unlock(&key->lock);
	return key;
}

/* Each end of every copy calls this, so the table's lookup is inlined. */
__flatten bool rxe_env_open(struct rxe_view *view, const struct rxe_keyspace *keys,
			    const struct rxe_sge *sge, u32 access)
{
	struct rxe_key *key = rxe_view_hold_key(keys, sge->lkey, access);
	struct rxe_region *region;

	if (!key)
		return false;
	if (!rxe_key_covers(key, sge->addr, sge->length)) {
		rxe_view_unlock(&key->lock);
		return false;
	}

	view->start = sge->addr - key->iova;
	region = rxe_key_region(key);
	if (unlikely(rxe_key_is_window(key))) {
		/* A region cannot go or change while a window is bound to it. */
		region = rxe_key_window(key)->region;
		view->start += rxe_key_window(key)->offset;
	}
	view->start += region->first_byte;
	view->key = key;
	view->region = region;
	view->length = sge->length;
	view->access = access;
	view->dirty = NULL;
	view->pages_held = unlikely(region->odp) && rxe_view_trylock(&region->odp->copies);
	return true;
}

void rxe_env_close(struct rxe_view *view)
{
	struct rxe_region *region = view->region;
	struct rxe_key *key = view->key;

	if (unlikely(view->dirty)) {
		arch_wb_cache_pmem(view->dirty, view->dirty_bytes);
		/* The FLUSH may run on another CPU, whose barrier would not order this. */
		pmem_wmb();
	}
	if (unlikely(view->pages_held))
		rxe_view_unlock(&region->odp->copies);
	rxe_view_unlock(&key->lock);
}

/* A peer that holds the key to all memory can still name an address outside it. */
static int rxe_view_map_kernel(const struct rxe_view *view, u64 address, u8 **addr, u32 *length)
{
	*addr = (u8 *)(uintptr_t)address;
	if (!(view->access & RXE_ACCESS_REMOTE))
		return 0;
	*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(*addr));
	return address == (uintptr_t)address && virt_addr_valid(*addr) ? 0 : -EFAULT;
}

static int rxe_view_map_on_demand(struct rxe_side *side, const struct rxe_view *view, u32 offset,
				  u8 **addr, u32 *length)
{
	const struct rxe_region *region = view->region;

	/* While some pages are being invalidated, all count as absent. */
	*addr = view->pages_held ? rxe_odp_lookup(region->odp, view->start + offset,
						  view->access & RXE_ACCESS_WRITES) : NULL;
	if (!*addr)
		return rxe_fault_request(side->fault, view, offset);
	*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(*addr));
	return 0;
}

static int rxe_view_map_pages(const struct rxe_region *region, u64 position, u8 **addr,
			      u32 *length)
{
	unsigned long size = 1UL << region->page_shift;
	u64 index = position >> region->page_shift;
	u64 contiguous;

	if (unlikely(index >= region->nr_pages))
		return -EFAULT;

	/* Pages that lie side by side, as in a huge page, are copied in one piece. */
	position &= size - 1;
	*addr = region->pages[index] + position;
	contiguous = size - position;
	while (contiguous < *length && ++index < region->nr_pages &&
	       region->pages[index] == *addr + contiguous)
		contiguous += size;
	*length = min_t(u64, *length, contiguous);
	return 0;
}

/* Only a pinned region knows its pages beforehand. */
static bool rxe_view_may_be_persistent(const struct rxe_region *region, const u8 *addr)
{
	if (likely(region->key.kind == RXE_KEY_PINNED))
		return region->may_be_persistent;
	return IS_ENABLED(CONFIG_ZONE_DEVICE) && virt_addr_valid(addr) &&
	       is_zone_device_page(virt_to_page(addr));
}

/* The caller may be using the vector registers, so this takes none but raw spinlocks. */
int rxe_env_map(struct rxe_side *side, struct rxe_view *view, u32 offset, u8 **addr, u32 *length)
{
	const struct rxe_region *region = view->region;
	int err;

	if (region->key.kind == RXE_KEY_DMA)
		err = rxe_view_map_kernel(view, view->start + offset, addr, length);
	else if (RXE_PAGING && region->key.kind == RXE_KEY_ON_DEMAND)
		err = rxe_view_map_on_demand(side, view, offset, addr, length);
	else
		err = rxe_view_map_pages(region, view->start + offset, addr, length);
	if (unlikely(err))
		return err;

	/*
	 * Writing persistent memory back as we go keeps a FLUSH of any size short.
	 * That FLUSH may name another key, so the page decides, not this key's rights.
	 */
	if ((view->access & RXE_ACCESS_WRITES) &&
	    unlikely(rxe_view_may_be_persistent(region, *addr))) {
		if (view->dirty)
			arch_wb_cache_pmem(view->dirty, view->dirty_bytes);
		view->dirty = *addr;
		view->dirty_bytes = *length;
	}
	return 0;
}

bool rxe_env_paging(const struct rxe_side *side)
{
	return RXE_PAGING && side->fault && rxe_fault_is_pending(side->fault);
}
