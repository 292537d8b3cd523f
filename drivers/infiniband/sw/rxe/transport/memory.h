/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The part of the transport's environment that checks keys and maps registered
 * memory. mem/ implements it. Nothing here sleeps.
 */
#ifndef RXE_MEMORY_H
#define RXE_MEMORY_H

#include "cursor.h"

/**
 * struct rxe_view - a scatter/gather element whose key is checked and held
 * @key: the key
 * @region: the region behind the key
 * @start: where the element starts in the region
 * @length: the element's length, which is all that the transport may read
 * @access: the IB_ACCESS_* rights that were checked
 * @dirty_bytes: the length of @dirty
 * @pages_held: an on-demand region's pages cannot be taken away
 * @dirty: persistent memory that was written and has yet to be written back
 */
struct rxe_view {
	void *key;
	void *region;
	u64 start;
	u32 length;
	u32 access;
	u32 dirty_bytes;
	bool pages_held;
	u8 *dirty;
};

/**
 * struct rxe_key_request - a change to a key, posted to a send queue
 * @opcode: IB_WR_LOCAL_INV, IB_WR_BIND_MW or IB_WR_REG_MR
 * @key: the key to invalidate, or the new key
 * @window_key: the window to bind
 * @region_key: the region to bind it to
 * @access: the IB_ACCESS_* rights of the new key
 * @addr: where the window starts
 * @length: the window's length
 */
struct rxe_key_request {
	u32 opcode;
	u32 key;
	u32 window_key;
	u32 region_key;
	u32 access;
	u64 addr;
	u64 length;
};

/* Check that @sge's key covers it and grants @access, and hold it until the close. */
bool rxe_env_open(struct rxe_view *view, const struct rxe_keyspace *keys,
		  const struct rxe_sge *sge, u32 access);
/*
 * Give the address of byte @offset, and shorten *@length to what is contiguous
 * there. Returns -EFAULT, or -EAGAIN if @side will be run once it is paged in.
 */
int rxe_env_map(struct rxe_side *side, struct rxe_view *view, u32 offset,
		u8 **addr, u32 *length);
void rxe_env_close(struct rxe_view *view);
/* Whether a page that @side asked for is still on its way. */
bool rxe_env_paging(const struct rxe_side *side);

enum ib_wc_status rxe_env_change_key(const struct rxe_keyspace *keys,
				     const struct rxe_key_request *request);
bool rxe_env_invalidate_remote(const struct rxe_keyspace *keys, u32 rkey);
/* Whether @rkey names a region or window that grants @access at all. */
bool rxe_env_key_grants(const struct rxe_keyspace *keys, u32 rkey, u32 access);

#endif
