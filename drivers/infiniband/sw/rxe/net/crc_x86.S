/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CRC-32 by carry-less multiplication, with or without a copy in the same
 * pass. crc_x86.h declares the functions and derives their constants.
 *
 * A 128-bit lane times x^D mod P leaves the same remainder as that lane with D
 * zero bits after it. So it can be "folded" onto the lane that lies D bits
 * further on, until one lane is left.
 */
#include <linux/linkage.h>

#define CRC	%edi
#define TO	%rsi
#define FROM	%rdx
#define LEFT	%rcx
#define KEYS	%r8

/* Offsets in struct rxe_crc_keys. */
#define ACROSS_16	0
#define ACROSS_32	16
#define ACROSS_64	32
#define ACROSS_128	48
#define ACROSS_256	64
#define NARROW		80
#define BARRETT		96

/*
 * Registers 0 to 3 hold the sums, 4 the next data, 5 a product and 6 the keys.
 * The argument "r" is xmm, ymm or zmm.
 */

.macro load_keys r, at
.ifc \r, xmm
	vmovdqu		\at(KEYS), %xmm6
.endif
.ifc \r, ymm
	vbroadcasti128	\at(KEYS), %ymm6
.endif
.ifc \r, zmm
	vbroadcasti32x4	\at(KEYS), %zmm6
.endif
.endm

/* What is stored is what is summed, even if the source changes meanwhile. */
.macro take r, reg, at, copy
	vmovups		\at(FROM), %\r\reg
.if \copy
	vmovups		%\r\reg, \at(TO)
.endif
.endm

.macro advance bytes, copy
	add		$\bytes, FROM
.if \copy
	add		$\bytes, TO
.endif
	sub		$\bytes, LEFT
.endm

/* sum = sum * keys + next */
.macro fold r, sum, next
	vpclmulqdq	$0x00, %\r\()6, %\r\sum, %\r\()5
	vpclmulqdq	$0x11, %\r\()6, %\r\sum, %\r\sum
.ifc \r, zmm
	vpternlogq	$0x96, %zmm5, %zmm\next, %zmm\sum
.else
	vpxor		%\r\next, %\r\()5, %\r\()5
	vpxor		%\r\()5, %\r\sum, %\r\sum
.endif
.endm

/* Fold in single vectors of @width bytes, while any is left. */
.macro fold_singles r, width, copy
	jmp		2f
1:	take		\r, 4, 0, \copy
	fold		\r, 0, 4
	advance		\width, \copy
2:	cmp		$\width, LEFT
	jae		1b
.endm

.macro crc_body r, width, across_1, across_2, across_4, copy
.irp i, 0, 1, 2, 3
	take		\r, \i, \i*\width, \copy
.endr
	vmovd		CRC, %xmm4
	vxorps		%\r\()4, %\r\()0, %\r\()0
	advance		4*\width, \copy

	load_keys	\r, \across_4
	jmp		4f
3:
.irp i, 0, 1, 2, 3
	take		\r, 4, \i*\width, \copy
	fold		\r, \i, 4
.endr
	advance		4*\width, \copy
4:	cmp		$4*\width, LEFT
	jae		3b

	load_keys	\r, \across_2
	fold		\r, 0, 2
	fold		\r, 1, 3
	load_keys	\r, \across_1
	fold		\r, 0, 1
	fold_singles	\r, \width, \copy

.if \width == 64
	vextracti64x4	$1, %zmm0, %ymm4
	load_keys	ymm, ACROSS_32
	fold		ymm, 0, 4
.endif
.if \width >= 32
	vextracti128	$1, %ymm0, %xmm4
	load_keys	xmm, ACROSS_16
	fold		xmm, 0, 4
	fold_singles	xmm, 16, \copy
.endif

	/* From 128 bits to 96, and then to 64. */
	load_keys	xmm, NARROW
	vpclmulqdq	$0x00, %xmm6, %xmm0, %xmm5
	vpsrldq		$8, %xmm0, %xmm0
	vpxor		%xmm5, %xmm0, %xmm0
	vpmovzxdq	%xmm0, %xmm5
	vpclmulqdq	$0x10, %xmm6, %xmm5, %xmm5
	vpsrldq		$4, %xmm0, %xmm0
	vpxor		%xmm5, %xmm0, %xmm0

	/* Barrett's reduction: subtract the quotient times P. */
	load_keys	xmm, BARRETT
	vpmovzxdq	%xmm0, %xmm5
	vpclmulqdq	$0x00, %xmm6, %xmm5, %xmm5
	vpmovzxdq	%xmm5, %xmm5
	vpclmulqdq	$0x10, %xmm6, %xmm5, %xmm5
	vpxor		%xmm5, %xmm0, %xmm0
	vpextrd		$1, %xmm0, %eax
	vzeroupper
	RET
.endm

SYM_FUNC_START(rxe_crc_sum_avx)
	crc_body xmm, 16, ACROSS_16, ACROSS_32, ACROSS_64, 0
SYM_FUNC_END(rxe_crc_sum_avx)

SYM_FUNC_START(rxe_crc_copy_avx)
	crc_body xmm, 16, ACROSS_16, ACROSS_32, ACROSS_64, 1
SYM_FUNC_END(rxe_crc_copy_avx)

SYM_FUNC_START(rxe_crc_sum_avx2)
	crc_body ymm, 32, ACROSS_32, ACROSS_64, ACROSS_128, 0
SYM_FUNC_END(rxe_crc_sum_avx2)

SYM_FUNC_START(rxe_crc_copy_avx2)
	crc_body ymm, 32, ACROSS_32, ACROSS_64, ACROSS_128, 1
SYM_FUNC_END(rxe_crc_copy_avx2)

SYM_FUNC_START(rxe_crc_sum_avx512)
	crc_body zmm, 64, ACROSS_64, ACROSS_128, ACROSS_256, 0
SYM_FUNC_END(rxe_crc_sum_avx512)

SYM_FUNC_START(rxe_crc_copy_avx512)
	crc_body zmm, 64, ACROSS_64, ACROSS_128, ACROSS_256, 1
SYM_FUNC_END(rxe_crc_copy_avx512)
