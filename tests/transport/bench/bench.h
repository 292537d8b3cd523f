/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_H
#define BENCH_H

#include "network.h"

/* link.c: deliver all that is on the wire, and all that it causes. */
void link_drain(void);

#endif
