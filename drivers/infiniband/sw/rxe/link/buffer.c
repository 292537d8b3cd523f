// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for outgoing skbs. Each CPU keeps a few large buffers and takes one
 * again as soon as the stack has let go of it. That spares the page allocator
 * a high-order request, and the zeroing of it, for every burst.
 *
 * For a peer in this kernel the buffer is a shared frag of its skb. The stack
 * never writes to one of those: whoever changes a packet copies it out first.
 * So if the skb comes in with that frag whole, and under the headers that it
 * left with, its ICRCs still hold and need not be computed again.
 */
#include "link.h"

#define BUFFER_BYTES	SZ_64K
#define BUFFERS		8
/* A smaller skb would tie up too much for what it carries. */
#define WORTHWHILE	SZ_16K

#define GFP_PACKET	(GFP_ATOMIC | __GFP_NOWARN)
#define GFP_LARGE	(GFP_PACKET | __GFP_NOMEMALLOC)

struct buffer {
	struct page *page;
	/* What left in it as a frag, if length is not 0. */
	u32 length;
	u32 segment_size;
	u16 first_id;
	struct rxe_icrc headers;
};

/* Used with bottom halves off. */
struct buffers {
	struct buffer each[BUFFERS];
	unsigned int next_out;	/* the one to give up when all are in use */
};

static DEFINE_PER_CPU(struct buffers, buffers);

static struct buffer *idle_buffer(void)
{
	struct buffers *own = this_cpu_ptr(&buffers);
	struct page *page;
	unsigned int i;

	for (i = 0; i < BUFFERS && own->each[i].page; i++)
		if (page_ref_count(own->each[i].page) == 1)
			return &own->each[i];

	page = alloc_pages(GFP_LARGE | __GFP_COMP, get_order(BUFFER_BYTES));
	if (!page)
		return NULL;
	if (i == BUFFERS) {
		i = own->next_out++ % BUFFERS;
		put_page(own->each[i].page);
	}
	own->each[i].page = page;
	return &own->each[i];
}

static struct sk_buff *skb_with_frag(u32 overhead, struct page *page)
{
	struct sk_buff *skb = alloc_skb(overhead, GFP_PACKET);

	if (skb) {
		skb_add_rx_frag(skb, 0, page, 0, 0, BUFFER_BYTES);
		skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
	}
	return skb;
}

static struct sk_buff *large_skb(u32 overhead, u32 bytes, bool as_frag)
{
	struct buffer *buffer;
	struct sk_buff *skb;

	if (bytes < WORTHWHILE || overhead + bytes > SKB_WITH_OVERHEAD(BUFFER_BYTES))
		return alloc_skb(overhead + bytes, GFP_LARGE);
	buffer = idle_buffer();
	if (!buffer)
		return NULL;
	buffer->length = 0;
	skb = as_frag ? skb_with_frag(overhead, buffer->page) :
			build_skb(page_address(buffer->page), BUFFER_BYTES);
	if (skb)
		get_page(buffer->page);
	return skb;
}

/*
 * An skb for *@segments of @size bytes after @overhead; for fewer if memory is
 * short. With @as_frag, their room may be an empty frag.
 */
struct sk_buff *rxe_alloc_skb(u32 overhead, u32 size, u32 *segments, bool as_frag)
{
	for (; *segments > 1; *segments /= 2) {
		struct sk_buff *skb = large_skb(overhead, *segments * size, as_frag);

		if (skb)
			return skb;
	}
	return alloc_skb(overhead + size, GFP_PACKET);
}

/* The one of this CPU's buffers whose start is @skb's only frag, if any is. */
static struct buffer *buffer_of(const struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	struct buffers *own = this_cpu_ptr(&buffers);
	unsigned int i;

	if (info->nr_frags != 1 || !skb_is_gso(skb) || skb_frag_off(info->frags) ||
	    skb_has_frag_list(skb))
		return NULL;
	for (i = 0; i < BUFFERS && own->each[i].page; i++)
		if (own->each[i].page == skb_frag_page(info->frags))
			return &own->each[i];
	return NULL;
}

/* Note what @skb is as it leaves. Its data starts at its IP header. */
void rxe_buffer_seal(const struct sk_buff *skb, bool ipv4)
{
	struct buffer *buffer = buffer_of(skb);

	if (!buffer)
		return;
	buffer->length = skb->data_len;
	buffer->segment_size = skb_shinfo(skb)->gso_size;
	buffer->first_id = ipv4 ? ntohs(ip_hdr(skb)->id) : 0;
	rxe_icrc_prepare(&buffer->headers, skb->data, ipv4);
}

/*
 * The packets of an arriving skb, if this CPU made them and nothing under their
 * ICRCs has changed; otherwise NULL. @headers were just prepared from @skb.
 */
const u8 *rxe_buffer_untouched(const struct sk_buff *skb, const struct rxe_icrc *headers,
			       u16 first_id)
{
	const struct buffer *buffer = buffer_of(skb);

	if (!buffer || !skb_has_shared_frag(skb) || skb->data_len != buffer->length ||
	    skb_headlen(skb) != headers->ip_bytes + sizeof(struct udphdr) ||
	    skb_shinfo(skb)->gso_size != buffer->segment_size || first_id != buffer->first_id ||
	    !rxe_icrc_same_headers(headers, &buffer->headers))
		return NULL;
	return page_address(buffer->page);
}

void rxe_buffers_exit(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < BUFFERS && per_cpu(buffers, cpu).each[i].page; i++)
			put_page(per_cpu(buffers, cpu).each[i].page);
}
