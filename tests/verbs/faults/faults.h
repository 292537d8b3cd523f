/* SPDX-License-Identifier: GPL-2.0 */
/* Tests of injected faults. They run in the checkout, as root, and each starts with no rule. */
#ifndef FAULTS_H
#define FAULTS_H

#include "test.h"

/* Adds a rule through rxe-fault, and returns its ID. */
[[gnu::format(printf, 1, 2)]]
int fault(const char *format, ...);
__u64 fired(int rule);
void delete_fault(int rule);
void clear_faults(void);

const char *name_of(const struct dev *dev);
/* Whether the pair's messages make no packets. */
bool is_local(void);
/* The sum over both devices, which may be one. */
__u64 counted(const char *name);

/* Posts a request of @len bytes at @off of both buffers, with a receive if it needs one. */
struct wr start(struct pair p, enum ibv_wr_opcode opcode, size_t off, __u32 len);
/* Awaits its completions, and applies it to the model. */
void __finish(struct pair p, const struct wr *wr, size_t off);
#define finish(...) TRACED(__finish(__VA_ARGS__))

#endif
