/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An input is a script for two connected QPs: what their programs post, what
 * the network does, when time passes, and a target's own misdeeds.
 */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "unit/unit.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* The next bytes of the input as a number; zeros once it is used up. */
u64 take(unsigned int bytes);
void take_bytes(void *to, size_t size);
/* A key or an address of some region, allowed or not, or anything else. */
u32 take_key(void);
u64 take_address(void);

/* With @honest rings, each request must also complete once, and in order. */
void play(const u8 *data, size_t size, void (*misdeed)(void), bool honest);

#endif
