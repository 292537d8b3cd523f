/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of crc_x86.S, and the constants that they need. */
#ifndef RXE_CRC_X86_H
#define RXE_CRC_X86_H

#define RXE_CRC_MIN_BYTES	256
#define RXE_CRC_BLOCK		16

/**
 * struct rxe_crc_keys - the multipliers of crc_x86.S, which knows their offsets
 */
struct rxe_crc_keys {
	/** @across: these fold a lane across 16, 32, 64, 128 and 256 bytes */
	u64 across[5][2];
	/** @narrow: these fold 128 bits to 96, and 96 to 64 */
	u64 narrow[2];
	/** @barrett: x^64 / P and P, for the final reduction */
	u64 barrett[2];
};

/*
 * These return what crc32_le() does. @length must be a multiple of RXE_CRC_BLOCK, and at least
 * RXE_CRC_MIN_BYTES. Those that only sum ignore @to.
 */
typedef u32 rxe_crc_fn(u32 crc, u8 *to, const u8 *from, size_t length,
		       const struct rxe_crc_keys *keys);

rxe_crc_fn rxe_crc_sum_avx, rxe_crc_sum_avx2, rxe_crc_sum_avx512;
rxe_crc_fn rxe_crc_copy_avx, rxe_crc_copy_avx2, rxe_crc_copy_avx512;

/* Polynomials are reflected: bit 0 holds the highest power, here x^32. */
#define RXE_CRC_P		0x1db710641ULL

/* Returns x^@power mod P, in 33 bits. */
static inline u64 rxe_crc_power(u32 power)
{
	u64 rest = 1ULL << 32;

	while (power--) {
		rest >>= 1;
		if (rest & 1)
			rest ^= RXE_CRC_P;
	}
	return rest;
}

static inline void rxe_crc_derive_keys(struct rxe_crc_keys *keys)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(keys->across); i++) {
		keys->across[i][0] = rxe_crc_power((128 << i) + 32);
		keys->across[i][1] = rxe_crc_power((128 << i) - 32);
	}
	keys->narrow[0] = rxe_crc_power(96);
	keys->narrow[1] = rxe_crc_power(64);

	/* Long division has a 1 wherever the last remainder reached x^31. */
	keys->barrett[0] = 0;
	for (i = 0; i <= 32; i++)
		keys->barrett[0] |= (rxe_crc_power(31 + i) >> 1 & 1) << i;
	keys->barrett[1] = RXE_CRC_P;
}

#endif
