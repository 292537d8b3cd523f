// SPDX-License-Identifier: GPL-2.0
/* A device's table of keys. */
#include <linux/random.h>
#include "internal.h"

/**
 * rxe_key_table_init() - make a device's empty table of keys
 * @table: zeroed memory
 * @shared: the device's counters
 *
 * Return: 0 or an error.
 */
int rxe_key_table_init(struct rxe_key_table *table, struct rxe_shared *shared)
{
	table->shared = shared;
	init_waitqueue_head(&table->prefetches);
	return rhashtable_init(&table->keys, &rxe_key_params);
}

/**
 * rxe_key_table_set_closing() - make prefetches give up, or wait again
 * @table: the device's keys
 * @closing: the device is being removed, which ib_uverbs does only once every verb has returned
 */
void rxe_key_table_set_closing(struct rxe_key_table *table, bool closing)
{
	WRITE_ONCE(table->closing, closing);
	wake_up_all(&table->prefetches);
}

/**
 * rxe_key_table_destroy() - free a table of keys
 * @table: which is empty
 */
void rxe_key_table_destroy(struct rxe_key_table *table)
{
	rhashtable_destroy(&table->keys);
}

/* Give @key a value that is hard to guess. The key starts out invalid. */
int rxe_key_add(struct rxe_key_table *table, struct rxe_key *key, enum rxe_key_kind kind,
		const struct ib_pd *pd)
{
	int err;

	rwlock_init(&key->lock);
	key->kind = kind;
	key->pd = pd;
	if (!atomic_add_unless(&table->count[rxe_key_is_window(key)], 1, RXE_MAX_KEYS))
		return -ENOMEM;

	do {
		key->value = get_random_u32();
		key->index = key->value >> RXE_KEY_INDEX_SHIFT;
		err = key->index ? rhashtable_lookup_insert_fast(&table->keys, &key->node,
								 rxe_key_params) : -EEXIST;
	} while (err == -EEXIST);
	if (err)
		atomic_dec(&table->count[rxe_key_is_window(key)]);
	return err;
}

/* When this returns, no byte moves by @key and nothing can make it valid again. */
void rxe_key_remove(struct rxe_key_table *table, struct rxe_key *key)
{
	WRITE_ONCE(key->valid, false);
	write_lock_bh(&key->lock);
	WRITE_ONCE(key->valid, false);
	key->pd = NULL;
	write_unlock_bh(&key->lock);
	rhashtable_remove_fast(&table->keys, &key->node, rxe_key_params);
	atomic_dec(&table->count[rxe_key_is_window(key)]);
}
