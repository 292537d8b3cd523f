/* SPDX-License-Identifier: GPL-2.0 */
/* Packet sequence numbers: 24 bits that wrap. */
#ifndef RXE_PSN_H
#define RXE_PSN_H

#include "base.h"

typedef u32 __bitwise rxe_psn_t;

static inline rxe_psn_t psn_from(u32 value)
{
	return (__force rxe_psn_t)(value & 0xffffff);
}

static inline u32 psn_value(rxe_psn_t psn)
{
	return (__force u32)psn;
}

static inline rxe_psn_t psn_add(rxe_psn_t psn, s32 count)
{
	return psn_from(psn_value(psn) + count);
}

/* Return how far @psn lies past @start, which is known not to follow it. */
static inline u32 psn_since(rxe_psn_t psn, rxe_psn_t start)
{
	return psn_value(psn_from(psn_value(psn) - psn_value(start)));
}

static inline s32 psn_diff(rxe_psn_t a, rxe_psn_t b)
{
	return (s32)(psn_since(a, b) << 8) >> 8;
}

static inline bool psn_before(rxe_psn_t a, rxe_psn_t b)
{
	return psn_diff(a, b) < 0;
}

static inline rxe_psn_t psn_max(rxe_psn_t a, rxe_psn_t b)
{
	return psn_before(a, b) ? b : a;
}

#endif
