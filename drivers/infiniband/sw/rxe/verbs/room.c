// SPDX-License-Identifier: GPL-2.0
/*
 * Judges whether a ring fits in memory, before its pages are taken.
 *
 * __GFP_RETRY_MAYFAIL alone is not enough. Our allocation would fail only once
 * it has filled the cgroup, and any process that needs a page at that moment
 * would meet the OOM killer.
 */
#include <linux/swap.h>
#include "../compat/memcg.h"
#include "verbs.h"

/* A ring must leave this much free, for its mapping and for the rest of the cgroup. */
#define HEADROOM_PAGES	(2 * RXE_ROOM_STEP)
/* We cannot count slab caches. A ring below this part of the limit may try to displace them. */
#define SLAB_SHARE	16

enum rxe_room {
	RXE_ROOM_NONE,
	RXE_ROOM_IF_RECLAIMED,	/* Swapping, or shrinking the slab caches, may make enough. */
	RXE_ROOM_ENOUGH,
};

#ifdef CONFIG_MEMCG
static enum rxe_room rxe_room_in_cgroup(struct mem_cgroup *memcg, long pages)
{
	long limit = READ_ONCE(memcg->memory.max);
	long missing = pages - (limit - page_counter_read(&memcg->memory));
	long swap = READ_ONCE(memcg->swap.max) - page_counter_read(&memcg->swap);
	struct cgroup_subsys_state *css;
	long anon = 0;

	if (missing <= 0)
		return RXE_ROOM_ENOUGH;
	rcu_read_lock();
	css_for_each_descendant_pre(css, &memcg->css) {
		missing -= rxe_memcg_lru_pages(mem_cgroup_from_css(css), true);
		anon += rxe_memcg_lru_pages(mem_cgroup_from_css(css), false);
	}
	rcu_read_unlock();
	if (missing <= 0)
		return RXE_ROOM_ENOUGH;

	/* Pinned pages count as anonymous too, and cannot be swapped out. */
	swap = max(min3(anon, swap, get_nr_swap_pages()), 0L);
	return missing <= swap || pages <= 2 * HEADROOM_PAGES + limit / SLAB_SHARE ?
	       RXE_ROOM_IF_RECLAIMED : RXE_ROOM_NONE;
}

static enum rxe_room rxe_room_in_cgroups(long pages)
{
	struct mem_cgroup *memcg, *own = get_mem_cgroup_from_mm(current->mm);
	enum rxe_room room = RXE_ROOM_ENOUGH;

	for (memcg = own; memcg; memcg = parent_mem_cgroup(memcg))
		room = min(room, rxe_room_in_cgroup(memcg, pages));
	mem_cgroup_put(own);
	return room;
}
#else
static enum rxe_room rxe_room_in_cgroups(long pages)
{
	return RXE_ROOM_ENOUGH;
}
#endif

static bool rxe_room_try_block(gfp_t gfp)
{
	unsigned int order = ilog2(HEADROOM_PAGES);
	struct page *block = alloc_pages(gfp | __GFP_RETRY_MAYFAIL | __GFP_NOWARN, order);

	if (block)
		__free_pages(block, order);
	return block;
}

/**
 * rxe_room_for() - ask whether the calling process may take its next step towards a ring
 * @pages: that the ring still lacks. A step takes up to RXE_ROOM_STEP of them.
 *
 * Return: false if the ring is to be refused.
 */
bool rxe_room_for(unsigned long pages)
{
	/* The page tables of the ring's two mappings grow with it. */
	long needed = pages + pages / 128 + HEADROOM_PAGES;
	enum rxe_room room = rxe_room_in_cgroups(needed);

	if (pages > RXE_ROOM_STEP && needed > si_mem_available() + get_nr_swap_pages())
		return false;
	if (room != RXE_ROOM_IF_RECLAIMED)
		return room == RXE_ROOM_ENOUGH;
	/*
	 * A large block is charged whole or not at all, so asking for one has the cgroup
	 * reclaim, and fills nothing if that fails. If no such block exists, we learn nothing.
	 */
	return rxe_room_try_block(GFP_KERNEL_ACCOUNT) || !rxe_room_try_block(GFP_KERNEL);
}
