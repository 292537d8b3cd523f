// SPDX-License-Identifier: GPL-2.0
/* Memory windows, types 1 and 2B. */
#include "key.h"

#define WINDOW_ACCESS	(RXE_ACCESS_REMOTE | IB_ZERO_BASED)

/* ib_core frees this at once, and the window must last a grace period. */
struct rxe_mw {
	struct ib_mw ibmw;
	struct rxe_window *window;
};

/* With the window locked for writing. */
void rxe_window_unbind(struct rxe_window *window)
{
	WRITE_ONCE(window->key.valid, false);
	if (window->mr)
		atomic_dec(&window->mr->windows);
	window->mr = NULL;
}

static bool region_allows(const struct rxe_key *region, const struct rxe_keyspace *keys,
			  const struct rxe_key_request *request)
{
	u32 needed = IB_ACCESS_MW_BIND | (request->access & IB_ACCESS_FLUSH_PERSISTENT);

	if (request->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;
	return READ_ONCE(region->valid) && region->value == request->region_key &&
	       region->pd == keys->pd && (region->access & needed) == needed &&
	       rxe_key_covers(region, request->addr, request->length);
}

/* Count a window on the region that @request names, and say where it starts. */
static struct rxe_mr *claim_region(const struct rxe_keyspace *keys,
				   const struct rxe_key_request *request, u64 *offset)
{
	struct rxe_key *key = rxe_key_find(keys->dev, request->region_key);
	struct rxe_mr *mr = NULL;

	if (!key || rxe_key_is_window(key))
		return NULL;
	read_lock(&key->lock);
	if (region_allows(key, keys, request)) {
		mr = container_of(key, struct rxe_mr, key);
		atomic_inc(&mr->windows);
		*offset = request->addr - key->iova;
	}
	read_unlock(&key->lock);
	return mr;
}

static bool window_allows(const struct rxe_key *key, const struct rxe_keyspace *keys,
			  const struct rxe_key_request *request)
{
	if (key->pd != keys->pd)
		return false;
	if (key->kind == RXE_KEY_WINDOW_1)
		return !(request->access & IB_ZERO_BASED);
	return request->length && !READ_ONCE(key->valid);
}

/* New copies must keep off, or the lock might never be had for writing. */
static bool shut_for_binding(struct rxe_key *key, const struct rxe_keyspace *keys,
			     const struct rxe_key_request *request)
{
	bool allowed;

	read_lock(&key->lock);
	allowed = window_allows(key, keys, request);
	if (allowed)
		WRITE_ONCE(key->valid, false);
	read_unlock(&key->lock);
	return allowed;
}

/* A type 1 window is unbound by binding it to nothing. */
bool rxe_window_bind(const struct rxe_keyspace *keys,
		     const struct rxe_key_request *request)
{
	struct rxe_key *key = rxe_key_find(keys->dev, request->window_key);
	struct rxe_window *window;
	struct rxe_mr *mr = NULL;
	u64 offset = 0;
	bool allowed;

	if (!key || !rxe_key_is_window(key))
		return false;
	window = container_of(key, struct rxe_window, key);
	if (request->length) {
		mr = claim_region(keys, request, &offset);
		if (!mr)
			return false;
	}

	allowed = shut_for_binding(key, keys, request);
	if (!allowed)
		goto out;

	write_lock(&key->lock);
	allowed = window_allows(key, keys, request);
	if (allowed) {
		rxe_window_unbind(window);
		window->mr = mr;
		window->offset = offset;
		window->qp_id = keys->qp_id;
		key->value = key->index << RXE_KEY_INDEX_SHIFT |
			     (request->key & RXE_KEY_VARIANT);
		key->access = request->access & WINDOW_ACCESS;
		key->iova = request->access & IB_ZERO_BASED ? 0 : request->addr;
		key->length = request->length;
		WRITE_ONCE(key->valid, !!mr);
	}
	write_unlock(&key->lock);
out:
	if (!allowed && mr)
		atomic_dec(&mr->windows);
	return allowed;
}

static int alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct rxe_window *window = kzalloc(sizeof(*window), GFP_KERNEL_ACCOUNT);
	int err;

	if (!window)
		return -ENOMEM;
	err = rxe_key_add(to_rxe_dev(ibmw->device), &window->key,
			  ibmw->type == IB_MW_TYPE_1 ? RXE_KEY_WINDOW_1 : RXE_KEY_WINDOW_2,
			  ibmw->pd);
	if (err) {
		kfree(window);
		return err;
	}
	container_of(ibmw, struct rxe_mw, ibmw)->window = window;
	ibmw->rkey = window->key.value;
	return 0;
}

static int dealloc_mw(struct ib_mw *ibmw)
{
	struct rxe_window *window = container_of(ibmw, struct rxe_mw, ibmw)->window;

	rxe_key_remove(to_rxe_dev(ibmw->device), &window->key);
	/* An invalidation that has passed its checks may be doing the same. */
	write_lock_bh(&window->key.lock);
	rxe_window_unbind(window);
	write_unlock_bh(&window->key.lock);
	kfree_rcu(window, key.rcu);
	return 0;
}

const struct ib_device_ops rxe_mw_ops = {
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
	INIT_RDMA_OBJ_SIZE(ib_mw, rxe_mw, ibmw),
};
