// SPDX-License-Identifier: GPL-2.0
/* Does to one finished packet what a bad network would: loses, delays, doubles or damages it. */
#include "internal.h"

/* A transmitter that has this many packets waiting sends the oldest early. */
#define MAX_DELAYED	16384

/* A packet that waits holds no route, so it keeps no netdev and no namespace alive. */
struct rxe_delayed {
	struct list_head node;
	struct sk_buff *skb;
	struct rxe_path path;
	u64 until;
};

static void rxe_impair_release_first(struct rxe_tx *tx)
{
	struct rxe_delayed *packet = list_first_entry(&tx->delayed, struct rxe_delayed, node);

	list_del(&packet->node);
	tx->nr_delayed--;
	rxe_tx_send_caught(tx, &packet->path, packet->skb);
	kfree(packet);
}

static void rxe_impair_delay(struct rxe_tx *tx, const struct rxe_path *path, struct sk_buff *skb,
			     u64 until)
{
	struct rxe_delayed *earlier, *packet = kmalloc(sizeof(*packet), GFP_ATOMIC | __GFP_NOWARN);

	if (!packet) {
		rxe_tx_send_caught(tx, path, skb);
		return;
	}
	*packet = (struct rxe_delayed){ .skb = skb, .path = *path, .until = until };
	list_for_each_entry_reverse(earlier, &tx->delayed, node)
		if (earlier->until <= until)
			break;
	list_add(&packet->node, &earlier->node);
	if (++tx->nr_delayed > MAX_DELAYED)
		rxe_impair_release_first(tx);
}

/**
 * rxe_impair_send() - send one packet as rxe_tx_send() does, and have something happen to it
 * @tx: the transmitter; after a delay, its owner calls rxe_impair_release()
 * @path: where it goes
 * @side: passed to the key interface
 * @packet: a burst of one packet
 * @effect: a drop, a delay, a duplication or a corruption
 *
 * Return: as rxe_tx_send().
 */
enum rxe_verdict rxe_impair_send(struct rxe_tx *tx, const struct rxe_path *path,
				 struct rxe_side *side, struct rxe_burst *packet,
				 const struct rxe_effect *effect)
{
	struct sk_buff *skb = NULL;
	enum rxe_verdict verdict = rxe_tx_catch(tx, path, side, packet, &skb);

	if (!skb)
		return verdict;
	switch (effect->action) {
	case RXE_DO_DROP:
		rxe_count(&tx->port->shared, RXE_CNT_DROP_INJECTED);
		kfree_skb(skb);
		return verdict;
	case RXE_DO_DELAY:
		rxe_impair_delay(tx, path, skb, ktime_get_ns() + effect->duration);
		return verdict;
	case RXE_DO_DUPLICATE:
		rxe_tx_send_caught(tx, path, skb_copy(skb, GFP_ATOMIC | __GFP_NOWARN));
		break;
	case RXE_DO_CORRUPT:
		/* The UDP checksum is made later, so only the ICRC shows this. */
		skb->data[skb->len - RXE_ICRC_BYTES - 1] ^= 1;
		break;
	}
	rxe_tx_send_caught(tx, path, skb);
	return verdict;
}

/**
 * rxe_impair_release() - send the delayed packets whose time has come
 * @tx: the transmitter, with no skb open
 * @now: the time, or U64_MAX for all of them
 *
 * Context: As for rxe_tx_send().
 * Return: when the next one is due, or 0 if none is left.
 */
u64 rxe_impair_release(struct rxe_tx *tx, u64 now)
{
	const struct rxe_delayed *first;

	rxe_tx_assert_locked(tx);
	while ((first = list_first_entry_or_null(&tx->delayed, struct rxe_delayed, node))) {
		if (first->until > now)
			return first->until;
		rxe_impair_release_first(tx);
	}
	return 0;
}
