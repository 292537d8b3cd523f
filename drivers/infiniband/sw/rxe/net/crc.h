/* SPDX-License-Identifier: GPL-2.0 */
/* CRC-32 as crc32_le() gives it, for many packets in a row. */
#ifndef RXE_CRC_H
#define RXE_CRC_H

#include "../transport/base.h"

/**
 * struct rxe_crc_fpu - an FPU section that spans several packets
 * @entered: kernel_fpu_begin() has been called
 *
 * Entering the FPU costs about as much as summing a packet, so a caller stays in it from one call
 * to the next. That disables preemption even on PREEMPT_RT, so it must call rxe_crc_fpu_end()
 * before it takes or drops a lock, allocates, or calls into the network stack.
 */
struct rxe_crc_fpu {
	bool entered;
};

/* Entry [n][b] is the CRC, from 0, of the byte b followed by n zero bytes. */
extern u32 rxe_crc_table[4][256];

/**
 * rxe_crc_word() - sum four bytes
 * @word: the bytes, read as little-endian
 *
 * Return: their CRC, from a state of 0.
 */
static inline u32 rxe_crc_word(u32 word)
{
	return rxe_crc_table[3][word & 0xff] ^ rxe_crc_table[2][word >> 8 & 0xff] ^
	       rxe_crc_table[1][word >> 16 & 0xff] ^ rxe_crc_table[0][word >> 24];
}

void rxe_crc_init(void);
void rxe_crc_exit(void);
u32 rxe_crc_short(u32 crc, const u8 *data, u32 length);
u32 rxe_crc(struct rxe_crc_fpu *fpu, u32 crc, const u8 *data, u32 length);
u32 rxe_crc_copy(struct rxe_crc_fpu *fpu, u32 crc, u8 *to, const u8 *from, u32 length);
void rxe_crc_fpu_end(struct rxe_crc_fpu *fpu);

#endif
