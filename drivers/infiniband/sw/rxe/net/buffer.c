// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for outgoing skbs. Each CPU keeps a few large buffers and reuses one as soon as the stack
 * has let go of it. That spares a high-order allocation, and the zeroing of it, for every burst.
 *
 * For a peer in this kernel the buffer is a shared frag of its skb. The stack never writes to one
 * of those: whoever changes a packet copies it out first. So if the skb comes in with that frag
 * whole, and under the headers that it left with, its ICRCs need not be checked.
 */
#include "internal.h"

#define BUFFER_BYTES	SZ_64K
#define BUFFERS		8
/* A smaller skb would tie up too much memory for what it carries. */
#define MIN_FILL_BYTES	SZ_16K

#define GFP_PACKET	(GFP_ATOMIC | __GFP_NOWARN)
#define GFP_LARGE	(GFP_PACKET | __GFP_NOMEMALLOC)

/**
 * struct rxe_buffer - a large buffer, and the skb that last left with it as a frag
 */
struct rxe_buffer {
	/** @page: the memory, held; it is idle when nobody else holds it */
	struct page *page;
	/** @length: the frag's length; 0 if the fields below describe nothing */
	u32 length;
	/** @segment_size: the skb's gso_size */
	u32 segment_size;
	/** @first_id: its IPv4 ID, or 0 for IPv6 */
	u16 first_id;
	/** @headers: its headers, as the ICRC covers them */
	struct rxe_icrc headers;
};

/**
 * struct rxe_buffer_pool - one CPU's buffers
 */
struct rxe_buffer_pool {
	/** @lock: guards the pool; only the allocators' locks are taken inside it */
	local_lock_t lock;
	/** @buffers: those that have a page come first */
	struct rxe_buffer buffers[BUFFERS];
	/** @next_victim: selects the buffer to replace when all are in use */
	unsigned int next_victim;
};

static DEFINE_PER_CPU(struct rxe_buffer_pool, rxe_pool) = { .lock = INIT_LOCAL_LOCK(lock) };

#define rxe_buffer_for_each(pool, i) for (i = 0; i < BUFFERS && (pool)->buffers[i].page; i++)

static struct rxe_buffer *rxe_buffer_find_idle(struct rxe_buffer_pool *pool)
{
	struct page *page;
	unsigned int i;

	lockdep_assert_held(&pool->lock);
	rxe_buffer_for_each(pool, i)
		if (page_ref_count(pool->buffers[i].page) == 1)
			return &pool->buffers[i];

	page = alloc_pages(GFP_LARGE | __GFP_COMP, get_order(BUFFER_BYTES));
	if (!page)
		return NULL;
	if (i == BUFFERS) {
		i = pool->next_victim++ % BUFFERS;
		put_page(pool->buffers[i].page);
	}
	pool->buffers[i].page = page;
	return &pool->buffers[i];
}

static struct sk_buff *rxe_buffer_frag_skb(u32 overhead, struct page *page)
{
	struct sk_buff *skb = alloc_skb(overhead, GFP_PACKET);

	if (skb) {
		skb_add_rx_frag(skb, 0, page, 0, 0, BUFFER_BYTES);
		skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
	}
	return skb;
}

static struct sk_buff *rxe_buffer_large_skb(u32 overhead, u32 bytes, bool as_frag)
{
	struct sk_buff *skb = NULL;
	struct rxe_buffer *buffer;

	if (bytes < MIN_FILL_BYTES || overhead + bytes > SKB_WITH_OVERHEAD(BUFFER_BYTES))
		return alloc_skb(overhead + bytes, GFP_LARGE);
	local_lock_nested_bh(&rxe_pool.lock);
	buffer = rxe_buffer_find_idle(this_cpu_ptr(&rxe_pool));
	if (buffer) {
		buffer->length = 0;
		skb = as_frag ? rxe_buffer_frag_skb(overhead, buffer->page) :
				build_skb(page_address(buffer->page), BUFFER_BYTES);
	}
	if (skb)
		get_page(buffer->page);
	local_unlock_nested_bh(&rxe_pool.lock);
	return skb;
}

/**
 * rxe_buffer_alloc_skb() - allocate an skb for several packets, with bottom halves off
 * @overhead: the bytes before the first packet
 * @size: the size of each packet
 * @segments: how many are wanted; it is lowered if memory is short
 * @as_frag: the room for the packets may be an empty frag
 *
 * Return: the skb, or NULL.
 */
struct sk_buff *rxe_buffer_alloc_skb(u32 overhead, u32 size, u32 *segments, bool as_frag)
{
	for (; *segments > 1; *segments /= 2) {
		struct sk_buff *skb = rxe_buffer_large_skb(overhead, *segments * size, as_frag);

		if (skb)
			return skb;
	}
	return alloc_skb(overhead + size, GFP_PACKET);
}

/* Returns the buffer of this CPU at whose start @skb's only frag lies, if there is one. */
static struct rxe_buffer *rxe_buffer_of_skb(const struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	struct rxe_buffer_pool *pool = this_cpu_ptr(&rxe_pool);
	unsigned int i;

	lockdep_assert_held(&pool->lock);
	if (info->nr_frags != 1 || !skb_is_gso(skb) || skb_frag_off(info->frags) ||
	    skb_has_frag_list(skb))
		return NULL;
	rxe_buffer_for_each(pool, i)
		if (pool->buffers[i].page == skb_frag_page(info->frags))
			return &pool->buffers[i];
	return NULL;
}

/**
 * rxe_buffer_record() - remember an outgoing skb for rxe_buffer_trusted(), with bottom halves off
 * @skb: the finished skb, whose data starts at its IP header
 * @ipv4: that header is IPv4's
 */
void rxe_buffer_record(const struct sk_buff *skb, bool ipv4)
{
	struct rxe_buffer *buffer;

	local_lock_nested_bh(&rxe_pool.lock);
	buffer = rxe_buffer_of_skb(skb);
	if (buffer) {
		buffer->length = skb->data_len;
		buffer->segment_size = skb_shinfo(skb)->gso_size;
		buffer->first_id = ipv4 ? ntohs(ip_hdr(skb)->id) : 0;
		rxe_icrc_prepare(&buffer->headers, skb->data, ipv4);
	}
	local_unlock_nested_bh(&rxe_pool.lock);
}

/**
 * rxe_buffer_trusted() - recognise an arriving skb as our own, with bottom halves off
 * @skb: the skb, whose data starts at its IP header
 * @headers: just prepared from @skb
 * @first_id: its IPv4 ID, or 0 for IPv6
 *
 * Return: its packets if this CPU made them and nothing under their ICRCs has changed, or NULL.
 */
const u8 *rxe_buffer_trusted(const struct sk_buff *skb, const struct rxe_icrc *headers,
			     u16 first_id)
{
	const struct rxe_buffer *buffer;
	const u8 *packets = NULL;

	local_lock_nested_bh(&rxe_pool.lock);
	buffer = rxe_buffer_of_skb(skb);
	if (buffer && skb_has_shared_frag(skb) && skb->data_len == buffer->length &&
	    skb_headlen(skb) == headers->ip_bytes + sizeof(struct udphdr) &&
	    skb_shinfo(skb)->gso_size == buffer->segment_size && first_id == buffer->first_id &&
	    rxe_icrc_same_headers(headers, &buffer->headers))
		packets = page_address(buffer->page);
	local_unlock_nested_bh(&rxe_pool.lock);
	return packets;
}

/**
 * rxe_buffer_exit() - let go of all buffers, once nothing sends or receives
 */
void rxe_buffer_exit(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		rxe_buffer_for_each(per_cpu_ptr(&rxe_pool, cpu), i)
			put_page(per_cpu(rxe_pool, cpu).buffers[i].page);
}
