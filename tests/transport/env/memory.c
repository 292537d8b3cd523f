// SPDX-License-Identifier: GPL-2.0
/* The key table. Regions are mapped a page at a time, and pages may be absent. */
#include "host.h"

#define KEY_INDEX_SHIFT	8
#define MAX_REGIONS	4096

u32 open_views;

static struct region *regions[MAX_REGIONS];
static u32 region_count;

struct region *region_create(const struct rxe_keyspace *pd, u32 length, u32 access)
{
	struct region *region = world_alloc(sizeof(*region));

	assert(region_count < MAX_REGIONS);
	regions[region_count++] = region;
	*region = (struct region){
		.pd = pd,
		.bytes = world_alloc(length),
		.iova = (u64)region_count << 32,
		.length = length,
		.key = region_count << KEY_INDEX_SHIFT,
		.access = access,
		.valid = true,
		.page_in_time = PAGE_IN_TIME,
		.present_at = world_alloc((length / PAGE_BYTES + 1) * sizeof(u64)),
	};
	return region;
}

void regions_forget(void)
{
	region_count = 0;
}

void region_page_out(struct region *region, u32 offset, u32 length)
{
	for (u32 page = offset / PAGE_BYTES; page * PAGE_BYTES < offset + length; page++)
		region->present_at[page] = NEVER;
}

static struct region *by_index(const struct rxe_keyspace *keys, u32 key)
{
	u32 index = (key >> KEY_INDEX_SHIFT) - 1;

	return index < region_count && regions[index]->pd == keys ? regions[index] : NULL;
}

static struct region *by_key(const struct rxe_keyspace *keys, u32 key, u32 access)
{
	struct region *region = by_index(keys, key);

	if (!region || !region->valid || region->key != key || (access & ~region->access))
		return NULL;
	return region;
}

bool rxe_env_open(struct rxe_view *view, const struct rxe_keyspace *keys,
		  const struct rxe_sge *sge, u32 access)
{
	struct region *region = by_key(keys, sge->lkey, access);

	if (!region || sge->length > region->length ||
	    sge->addr - region->iova > region->length - sge->length)
		return false;
	view->region = region;
	view->start = sge->addr - region->iova;
	view->length = sge->length;
	open_views++;
	return true;
}

bool rxe_env_paging(const struct rxe_side *side)
{
	return task_of(side)->paged.event.slot;
}

/* As in the driver, a side has one fault at a time, and asks again when that has ended. */
int rxe_env_map(struct rxe_side *side, struct rxe_view *view, u32 offset,
		u8 **addr, u32 *length)
{
	struct region *region = view->region;
	u32 at = view->start + offset;
	u64 *present_at = &region->present_at[at / PAGE_BYTES];

	assert(*length && (u64)offset + *length <= view->length);
	if (*present_at > rxe_env_now()) {
		if (rxe_env_paging(side))
			return -EAGAIN;
		if (*present_at == NEVER) {
			*present_at = rxe_env_now() + region->page_in_time;
			rxe_count(side->conn->shared, RXE_CNT_PAGE_FAULTS);
		}
		timer_set(&task_of(side)->paged, *present_at);
		return -EAGAIN;
	}
	*addr = region->bytes + at;
	*length = min(*length, PAGE_BYTES - at % PAGE_BYTES);
	for (u32 i = 0; region->clock && i < *length / sizeof(u64); i++)
		((u64 *)*addr)[i] = region->clock++;
	return 0;
}

void rxe_env_close(struct rxe_view *view)
{
	assert(view->region && open_views);
	view->region = NULL;
	open_views--;
}

bool rxe_env_invalidate_remote(const struct rxe_keyspace *keys, u32 rkey)
{
	struct region *region = by_key(keys, rkey, 0);

	if (region)
		region->valid = false;
	return region;
}

/* A window is modelled as a region that is not valid until it is bound. */
enum ib_wc_status rxe_env_change_key(const struct rxe_keyspace *keys,
				     const struct rxe_key_request *request)
{
	struct region *region = by_index(keys, request->key);

	if (request->opcode == IB_WR_LOCAL_INV)
		return rxe_env_invalidate_remote(keys, request->key) ?
		       IB_WC_SUCCESS : IB_WC_LOC_QP_OP_ERR;
	if (!region || region->valid)
		return IB_WC_MW_BIND_ERR;
	region->key = request->key;
	region->access = request->access;
	region->valid = true;
	return IB_WC_SUCCESS;
}

bool rxe_env_key_grants(const struct rxe_keyspace *keys, u32 rkey, u32 access)
{
	return by_key(keys, rkey, access);
}
