// SPDX-License-Identifier: GPL-2.0
/* The changes to keys that work requests and peers ask for. */
#include "internal.h"

static bool rxe_request_may_invalidate(struct rxe_key *key, const struct rxe_keyspace *keys,
				       u32 value, bool remote)
{
	if (key->pd != keys->pd || (key->kind != RXE_KEY_FAST && key->kind != RXE_KEY_WINDOW_2))
		return false;
	/* A consumer may invalidate a key that its peer has already invalidated. */
	if (!READ_ONCE(key->valid))
		return !remote || key->value == value;
	return key->value == value && rxe_key_serves(key, keys) &&
	       (!remote || (key->access & RXE_ACCESS_REMOTE));
}

static bool rxe_request_invalidate(const struct rxe_keyspace *keys, u32 value, bool remote)
{
	struct rxe_key *key = rxe_key_find(keys->table, value);
	bool allowed;

	lockdep_assert_in_softirq();
	if (!key)
		return false;
	/* Check as a reader, because a writer makes the key's copies fail. */
	read_lock(&key->lock);
	allowed = rxe_request_may_invalidate(key, keys, value, remote);
	if (allowed)
		WRITE_ONCE(key->valid, false);
	read_unlock(&key->lock);
	if (!allowed)
		return false;

	write_lock(&key->lock);
	if (rxe_key_is_window(key) && !READ_ONCE(key->valid))
		rxe_window_unbind(rxe_key_window(key));
	write_unlock(&key->lock);
	return true;
}

bool rxe_env_invalidate_remote(const struct rxe_keyspace *keys, u32 rkey)
{
	return rxe_request_invalidate(keys, rkey, true);
}

enum ib_wc_status rxe_env_change_key(const struct rxe_keyspace *keys,
				     const struct rxe_key_request *request)
{
	bool done;

	if (request->opcode == IB_WR_LOCAL_INV)
		done = rxe_request_invalidate(keys, request->key, false);
	else if (request->opcode == IB_WR_BIND_MW)
		done = rxe_window_bind(keys, request);
	else
		done = rxe_region_register(keys, request);
	/* Every memory management operation fails with this status, IBA 11.6.2. */
	return done ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
}
