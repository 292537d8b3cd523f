// SPDX-License-Identifier: GPL-2.0
/* Finds the state that a device's RC QPs share with others that take the same path. */
#include <linux/jhash.h>
#include "internal.h"

/* Packets of another class or priority may wait in other queues. It is hashed as a whole. */
struct rxe_peer_key {
	const struct net *net;
	struct in6_addr source;
	struct in6_addr dest;
	u32 traffic_class;
	u32 priority;
};

struct rxe_peer_entry {
	struct hlist_node node;
	struct rxe_peer_key key;
	unsigned int holds;
	struct rxe_peer peer;
};

static struct rxe_peer_entry *rxe_peers_find(struct rxe_engine *engine,
					     const struct rxe_peer_key *key)
{
	u32 hash = jhash(key, sizeof(*key), 0);
	struct rxe_peer_entry *entry;

	lockdep_assert_held(&engine->peers_mutex);
	hash_for_each_possible(engine->peers, entry, node, hash)
		if (!memcmp(&entry->key, key, sizeof(*key)))
			return entry;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	if (entry) {
		entry->key = *key;
		rxe_peer_init(&entry->peer);
		hash_add(engine->peers, &entry->node, hash);
	}
	return entry;
}

/**
 * rxe_peers_get() - take a hold on the peer at the end of a path
 * @engine: the device
 * @path: the path
 *
 * Context: May sleep.
 * Return: the peer, or NULL if memory is short.
 */
struct rxe_peer *rxe_peers_get(struct rxe_engine *engine, const struct rxe_path *path)
{
	const struct rxe_peer_key key = {
		.net = path->net,
		.source = path->source,
		.dest = path->dest,
		.traffic_class = path->traffic_class,
		.priority = path->priority,
	};
	struct rxe_peer_entry *entry;

	mutex_lock(&engine->peers_mutex);
	entry = rxe_peers_find(engine, &key);
	if (entry)
		entry->holds++;
	mutex_unlock(&engine->peers_mutex);
	return entry ? &entry->peer : NULL;
}

/**
 * rxe_peers_put() - drop a hold on a peer; the last one forgets what is known of it
 * @engine: the device
 * @peer: NULL, or a peer that the holder's QP has left
 *
 * Context: May sleep.
 */
void rxe_peers_put(struct rxe_engine *engine, struct rxe_peer *peer)
{
	struct rxe_peer_entry *entry;

	if (!peer)
		return;
	entry = container_of(peer, struct rxe_peer_entry, peer);
	mutex_lock(&engine->peers_mutex);
	if (!--entry->holds) {
		hash_del(&entry->node);
		kfree(entry);
	}
	mutex_unlock(&engine->peers_mutex);
}
