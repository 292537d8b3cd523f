/* SPDX-License-Identifier: GPL-2.0 */
/* CRC-32 as crc32_le() gives it, for many packets in a row. */
#ifndef RXE_CRC_H
#define RXE_CRC_H

#include "../transport/base.h"

/*
 * Entering the CPU's vector unit costs about as much as summing a packet, so
 * a caller stays in it from one call to the next. It must leave before it takes
 * or drops a lock, or calls into the network stack.
 */
struct rxe_crc_unit {
	bool entered;
};

/* By the number of zero bytes that follow: the CRC of one byte, from 0. */
extern u32 rxe_crc_table[4][256];

/* The CRC, from 0, of the four bytes of a little-endian @word. */
static inline u32 rxe_crc_word(u32 word)
{
	return rxe_crc_table[3][word & 0xff] ^ rxe_crc_table[2][word >> 8 & 0xff] ^
	       rxe_crc_table[1][word >> 16 & 0xff] ^ rxe_crc_table[0][word >> 24];
}

void rxe_crc_init(void);
void rxe_crc_exit(void);
u32 rxe_crc_short(u32 crc, const u8 *data, u32 length);
u32 rxe_crc(struct rxe_crc_unit *unit, u32 crc, const u8 *data, u32 length);
u32 rxe_crc_copy(struct rxe_crc_unit *unit, u32 crc, u8 *to, const u8 *from, u32 length);
void rxe_crc_leave(struct rxe_crc_unit *unit);

#endif
