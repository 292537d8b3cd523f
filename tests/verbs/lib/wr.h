/* SPDX-License-Identifier: GPL-2.0 */
/* One description of a work request, for both posting interfaces. */
#ifndef WR_H
#define WR_H

#include "end.h"

struct wr {
	enum ibv_wr_opcode opcode;
	__u64 id;
	unsigned int flags;
	int nsge;
	struct ibv_sge sge[MAX_SGE];
	__u64 raddr;
	__u32 rkey;		/* also the key to invalidate, or a window's new key */
	__be32 imm;
	__u32 qkey;
	__u64 compare_add;
	__u64 swap;
	struct ibv_mw *mw;
	struct ibv_mw_bind_info bind;
};

struct opcode_info {
	const char *name;
	enum ibv_wc_opcode completion;
	bool sends;		/* the payload lands in a receive buffer */
	bool consumes;		/* uses up a receive */
	bool imm;
	bool atomic;
};

extern const struct opcode_info opcodes[];

/* Signaled, with an ID and an immediate of its own. Either buffer may be NULL. */
struct wr wr_make(enum ibv_wr_opcode opcode, const struct buf *local, size_t local_off,
		  const struct buf *remote, size_t remote_off, __u32 len);
/* Binds a type 2 window, to the key in the result's @rkey. */
struct wr wr_make_bind(struct ibv_mw *mw, struct ibv_mw_bind_info bind);
__u32 wr_len(const struct wr *wr);

int try_post(struct end *end, struct wr *wr);
int try_recv(struct end *end, __u64 id, struct ibv_sge *sge, int nsge);
void recv_into(struct end *end, __u64 id, const struct buf *buf, size_t off, __u32 len);

#define post(...) OK(try_post(__VA_ARGS__))
#define post_recv(...) TRACED(recv_into(__VA_ARGS__))

#endif
