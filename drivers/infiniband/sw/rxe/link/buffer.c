// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for outgoing skbs. Each CPU keeps a few large buffers and takes one
 * again as soon as the stack has let go of it. That spares the page allocator
 * a high-order request, and the zeroing of it, for every burst.
 */
#include "link.h"

#define BUFFER_BYTES	SZ_64K
#define BUFFERS		8
/* A smaller skb would tie up too much for what it carries. */
#define WORTHWHILE	SZ_16K

#define GFP_PACKET	(GFP_ATOMIC | __GFP_NOWARN)
#define GFP_LARGE	(GFP_PACKET | __GFP_NOMEMALLOC)

struct buffers {
	struct page *pages[BUFFERS];
	unsigned int next_out;	/* the one to give up when all are in use */
};

static DEFINE_PER_CPU(struct buffers, buffers);

static struct page *idle_buffer(void)
{
	struct buffers *own = this_cpu_ptr(&buffers);
	struct page *page;
	unsigned int i;

	for (i = 0; i < BUFFERS && own->pages[i]; i++)
		if (page_ref_count(own->pages[i]) == 1)
			return own->pages[i];

	page = alloc_pages(GFP_LARGE | __GFP_COMP, get_order(BUFFER_BYTES));
	if (!page)
		return NULL;
	if (i == BUFFERS) {
		i = own->next_out++ % BUFFERS;
		put_page(own->pages[i]);
	}
	own->pages[i] = page;
	return page;
}

static struct sk_buff *large_skb(u32 bytes)
{
	struct sk_buff *skb;
	struct page *page;

	if (bytes < WORTHWHILE || bytes > SKB_WITH_OVERHEAD(BUFFER_BYTES))
		return alloc_skb(bytes, GFP_LARGE);
	page = idle_buffer();
	skb = page ? build_skb(page_address(page), BUFFER_BYTES) : NULL;
	if (skb)
		get_page(page);
	return skb;
}

/*
 * An skb for *@segments of @size bytes after @overhead; for fewer if memory is
 * short. With bottom halves off.
 */
struct sk_buff *rxe_alloc_skb(u32 overhead, u32 size, u32 *segments)
{
	for (; *segments > 1; *segments /= 2) {
		struct sk_buff *skb = large_skb(overhead + *segments * size);

		if (skb)
			return skb;
	}
	return alloc_skb(overhead + size, GFP_PACKET);
}

void rxe_buffers_exit(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < BUFFERS && per_cpu(buffers, cpu).pages[i]; i++)
			put_page(per_cpu(buffers, cpu).pages[i]);
}
