/* SPDX-License-Identifier: GPL-2.0 */
/* The size of a cgroup's LRU lists, which the kernel does not export to modules. */
#ifndef RXE_COMPAT_MEMCG_H
#define RXE_COMPAT_MEMCG_H

#include <linux/memcontrol.h>

#ifdef CONFIG_MEMCG
/* A page is counted by the classic lists or by the multi-generational ones, and never by both. */
static inline long rxe_lruvec_pages(struct lruvec *lruvec, bool file, int zone)
{
	enum lru_list inactive = file ? LRU_INACTIVE_FILE : LRU_INACTIVE_ANON;
	long pages = mem_cgroup_get_zone_lru_size(lruvec, inactive, zone) +
		     mem_cgroup_get_zone_lru_size(lruvec, inactive + LRU_ACTIVE, zone);
#ifdef CONFIG_LRU_GEN
	int gen;

	for (gen = 0; gen < MAX_NR_GENS; gen++)
		pages += READ_ONCE(lruvec->lrugen.nr_pages[gen][file][zone]);
#endif
	return pages;
}

/* The page cache, or the anonymous pages, of @memcg without its descendants. */
static inline long rxe_memcg_lru_pages(struct mem_cgroup *memcg, bool file)
{
	long pages = 0;
	int node, zone;

	for_each_node_state(node, N_MEMORY)
		for (zone = 0; zone < MAX_NR_ZONES; zone++)
			pages += rxe_lruvec_pages(&memcg->nodeinfo[node]->lruvec, file, zone);
	return pages;
}
#endif

#endif
