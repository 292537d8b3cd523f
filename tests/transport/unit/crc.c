// SPDX-License-Identifier: GPL-2.0
/* The driver's vector CRCs, against the definition of CRC-32. */
#include "unit.h"

#ifdef __x86_64__
#include "../net/crc_x86.h"

#define LONGEST		4352
#define UNTOUCHED	0x5a

static u32 crc_bit_by_bit(u32 crc, const u8 *data, u32 length)
{
	while (length--) {
		crc ^= *data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

static void check_functions(rxe_crc_fn *sum, rxe_crc_fn *copy)
{
	static u8 from[LONGEST + 64], to[LONGEST + 128];
	struct rxe_crc_keys keys;
	unsigned int seed = 1;

	rxe_crc_derive_keys(&keys);
	for (u32 length = RXE_CRC_MIN_BYTES; length <= LONGEST; length += RXE_CRC_BLOCK) {
		u8 *source = from + rand_r(&seed) % 64, *target = to + 1 + rand_r(&seed) % 63;
		u32 start = 3U * rand_r(&seed), wanted;

		CASE("%u bytes", length);
		for (u32 i = 0; i < length; i++)
			source[i] = rand_r(&seed);
		memset(to, UNTOUCHED, sizeof(to));
		wanted = crc_bit_by_bit(start, source, length);

		EQUAL(sum(start, NULL, source, length, &keys), wanted);
		EQUAL(copy(start, target, source, length, &keys), wanted);
		CHECK(!memcmp(target, source, length));
		EQUAL(target[-1], UNTOUCHED);
		EQUAL(target[length], UNTOUCHED);
	}
}

TEST(crc_by_avx_is_crc32)
{
	if (!__builtin_cpu_supports("avx") || !__builtin_cpu_supports("pclmul"))
		test_skip = "this CPU has no AVX with PCLMULQDQ";
	else
		check_functions(rxe_crc_sum_avx, rxe_crc_copy_avx);
}

TEST(crc_by_avx2_is_crc32)
{
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("vpclmulqdq"))
		test_skip = "this CPU has no AVX2 with VPCLMULQDQ";
	else
		check_functions(rxe_crc_sum_avx2, rxe_crc_copy_avx2);
}

TEST(crc_by_avx512_is_crc32)
{
	if (!__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("vpclmulqdq"))
		test_skip = "this CPU has no AVX-512 with VPCLMULQDQ";
	else
		check_functions(rxe_crc_sum_avx512, rxe_crc_copy_avx512);
}
#endif
