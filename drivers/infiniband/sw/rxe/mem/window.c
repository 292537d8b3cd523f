// SPDX-License-Identifier: GPL-2.0
/* Memory windows, of types 1 and 2B. */
#include "internal.h"

void rxe_window_unbind(struct rxe_window *window)
{
	lockdep_assert_held_write(&window->key.lock);
	WRITE_ONCE(window->key.valid, false);
	if (window->region)
		atomic_dec(&window->region->windows);
	window->region = NULL;
}

/* Count a window on the region that @request names, and say where it starts there. */
static struct rxe_region *rxe_window_claim_region(const struct rxe_keyspace *keys,
						  const struct rxe_key_request *request,
						  u64 *offset)
{
	u32 needed = IB_ACCESS_MW_BIND | (request->access & IB_ACCESS_FLUSH_PERSISTENT);
	struct rxe_key *key = rxe_key_find(keys->table, request->region_key);
	struct rxe_region *region = NULL;

	if (!key || rxe_key_is_window(key))
		return NULL;
	if (request->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	read_lock(&key->lock);
	if (READ_ONCE(key->valid) && key->value == request->region_key && key->pd == keys->pd &&
	    (key->access & needed) == needed &&
	    rxe_key_covers(key, request->addr, request->length)) {
		region = rxe_key_region(key);
		atomic_inc(&region->windows);
		*offset = request->addr - key->iova;
	}
	read_unlock(&key->lock);
	return region;
}

static bool rxe_window_may_bind(struct rxe_key *key, const struct rxe_keyspace *keys,
				const struct rxe_key_request *request)
{
	lockdep_assert_held(&key->lock);
	if (key->pd != keys->pd)
		return false;
	if (key->kind == RXE_KEY_WINDOW_1)
		return !(request->access & IB_ZERO_BASED);
	return request->length && !READ_ONCE(key->valid);
}

static bool rxe_window_move(struct rxe_window *window, struct rxe_region *region, u64 offset,
			    const struct rxe_keyspace *keys, const struct rxe_key_request *request)
{
	struct rxe_key *key = &window->key;
	bool allowed;

	/* Check as a reader first, because a writer makes the window's copies fail. */
	read_lock(&key->lock);
	allowed = rxe_window_may_bind(key, keys, request);
	if (allowed)
		WRITE_ONCE(key->valid, false);
	read_unlock(&key->lock);
	if (!allowed)
		return false;

	write_lock(&key->lock);
	allowed = rxe_window_may_bind(key, keys, request);
	if (allowed) {
		rxe_window_unbind(window);
		window->region = region;
		window->offset = offset;
		window->qp_id = keys->qp_id;
		key->value = key->index << RXE_KEY_INDEX_SHIFT | (request->key & RXE_KEY_VARIANT);
		key->access = request->access & (RXE_ACCESS_REMOTE | IB_ZERO_BASED);
		key->iova = request->access & IB_ZERO_BASED ? 0 : request->addr;
		key->length = request->length;
		WRITE_ONCE(key->valid, !!region);
	}
	write_unlock(&key->lock);
	return allowed;
}

/* A type 1 window is unbound by binding it to a length of 0. */
bool rxe_window_bind(const struct rxe_keyspace *keys, const struct rxe_key_request *request)
{
	struct rxe_key *key = rxe_key_find(keys->table, request->window_key);
	struct rxe_region *region = NULL;
	u64 offset = 0;

	lockdep_assert_in_softirq();
	if (!key || !rxe_key_is_window(key))
		return false;
	if (request->length) {
		region = rxe_window_claim_region(keys, request, &offset);
		if (!region)
			return false;
	}
	if (rxe_window_move(rxe_key_window(key), region, offset, keys, request))
		return true;
	if (region)
		atomic_dec(&region->windows);
	return false;
}

/**
 * rxe_window_create() - make an unbound window
 * @table: the device's keys
 * @pd: the window's
 * @kind: RXE_KEY_WINDOW_1 or RXE_KEY_WINDOW_2
 *
 * Return: the window, or an ERR_PTR().
 */
struct rxe_window *rxe_window_create(struct rxe_key_table *table, const struct ib_pd *pd,
				     enum rxe_key_kind kind)
{
	struct rxe_window *window = kzalloc(sizeof(*window), GFP_KERNEL_ACCOUNT);
	int err = window ? rxe_key_add(table, &window->key, kind, pd) : -ENOMEM;

	if (!err)
		return window;
	kfree(window);
	return ERR_PTR(err);
}

/**
 * rxe_window_destroy() - unbind and free a window, after which no byte moves through it
 * @table: the device's keys
 * @window: the window
 */
void rxe_window_destroy(struct rxe_key_table *table, struct rxe_window *window)
{
	rxe_key_remove(table, &window->key);
	/* An invalidation that has passed its checks may be unbinding it too. */
	write_lock_bh(&window->key.lock);
	rxe_window_unbind(window);
	write_unlock_bh(&window->key.lock);
	kfree_rcu(window, key.rcu);
}
