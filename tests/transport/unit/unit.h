/* SPDX-License-Identifier: GPL-2.0 */
/* Declaring tests, and the pair of QPs that most of them use. */
#ifndef UNIT_H
#define UNIT_H

#include <stdio.h>
#include "network.h"

enum link { LOCAL, WIRE };

void test_add(const char *name, void (*run)(void), enum link link);
void check_equal(u64 got, u64 wanted, const char *text, const char *file, int line);

#define DEFINE_TEST(name, registration)					\
	static void name(void);						\
	static void __attribute__((constructor)) add_##name(void)	\
	{								\
		registration;						\
	}								\
	static void name(void)

/* TEST runs on the wire alone, and TEST_LINKS once on each link. */
#define TEST(name) DEFINE_TEST(name, test_add(#name, name, WIRE))
#define TEST_LINKS(name)						\
	DEFINE_TEST(name, (test_add(#name "/local", name, LOCAL),	\
			   test_add(#name "/wire", name, WIRE)))

#define EQUAL(got, wanted)	check_equal(got, wanted, #got, __FILE__, __LINE__)
#define CHECK(condition)	check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)

extern enum link test_link;
/* A test that cannot run here sets this to the reason, and returns. */
extern const char *test_skip;
/* Shown if the test fails: which of its cases was running. */
extern char test_case[128];
#define CASE(...) snprintf(test_case, sizeof(test_case), __VA_ARGS__)

/* pair.c: "a" sends, from or into a_mem, and "b" responds, with b_mem. */
#define MTU		1024
#define MEM_BYTES	(32 << 10)
#define FIRST_PSN	0xfffffa	/* so that nearly every test wraps */
#define IMMEDIATE	0xa1b2c3d4
#define A_SEED		1
#define B_SEED		2

extern struct qp *a, *b;
extern struct region *a_mem, *b_mem;

void pair_sized(enum rxe_service service, u32 bytes);
void pair(enum rxe_service service);
/* Whether @length bytes at @at are those first put at @origin under @seed. */
bool holds(const struct region *region, u32 at, u32 seed, u32 origin, u32 length);
bool untouched(const struct region *region);
u64 *word(struct region *region, u32 offset);
/* Signaled, with wr_ids that count from 0. Atomics add, or compare with, 1. */
struct rxe_send_wqe *post(u32 opcode, u32 a_offset, u32 b_offset, u32 length);
struct rxe_recv_wqe *post_recv(u32 b_offset, u32 length);
/* Ring the doorbell, and run until no packet, timer or work is left. */
void settle(void);
u64 counter(const struct qp *qp, enum rxe_counter id);
enum fate drop_all(struct packet *packet, u32 number);

/* The next completion, which must be that of the next wr_id. */
const struct rxe_completion *expect(struct cq *cq, u8 status, const char *file, int line);
#define SENT(status)		expect(&a->send.cq, status, __FILE__, __LINE__)
#define RECEIVED(status)	expect(&b->recv.cq, status, __FILE__, __LINE__)

#endif
