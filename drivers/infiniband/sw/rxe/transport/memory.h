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

/**
 * rxe_env_open() - check an element's key, and hold it until rxe_env_close()
 * @view: is filled in
 * @keys: on whose behalf
 * @sge: the element, all of which the key must cover
 * @access: the IB_ACCESS_* rights that it must grant
 *
 * Return: false if the key does not allow that.
 */
bool rxe_env_open(struct rxe_view *view, const struct rxe_keyspace *keys,
		  const struct rxe_sge *sge, u32 access);

/**
 * rxe_env_map() - get the address of a byte of an open view
 * @side: that is run again if the page is absent
 * @view: the view
 * @offset: of the byte
 * @addr: is set to its address
 * @length: is shortened to what is contiguous there
 *
 * Return: 0, or -EFAULT, or -EAGAIN if the page is on its way.
 */
int rxe_env_map(struct rxe_side *side, struct rxe_view *view, u32 offset,
		u8 **addr, u32 *length);

/**
 * rxe_env_close() - let go of a view's key and pages
 * @view: the view
 */
void rxe_env_close(struct rxe_view *view);

/**
 * rxe_env_paging() - ask whether a side waits for a page
 * @side: the side, locked
 *
 * Return: true if a page that it asked for is on its way.
 */
bool rxe_env_paging(const struct rxe_side *side);

/**
 * rxe_env_change_key() - invalidate, bind or register a key
 * @keys: on whose behalf
 * @request: from the send queue
 *
 * Return: the status of its completion.
 */
enum ib_wc_status rxe_env_change_key(const struct rxe_keyspace *keys,
				     const struct rxe_key_request *request);

/**
 * rxe_env_invalidate_remote() - invalidate a key for a SEND with invalidate
 * @keys: the responder's
 * @rkey: the key
 *
 * Return: false if the peer may not do that.
 */
bool rxe_env_invalidate_remote(const struct rxe_keyspace *keys, u32 rkey);

/**
 * rxe_env_key_grants() - check a key's rights, whatever its range
 * @keys: the responder's
 * @rkey: the key of a region or window
 * @access: IB_ACCESS_* rights
 *
 * Return: true if it grants them.
 */
bool rxe_env_key_grants(const struct rxe_keyspace *keys, u32 rkey, u32 access);

#endif
