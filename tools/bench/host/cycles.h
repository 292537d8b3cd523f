/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU's cycle counter, as a unit of time. */
#ifndef CYCLES_H
#define CYCLES_H

/* Measured at the first call. Dies with EXIT_USAGE if a program cannot read the counter. */
double cycles_per_usec(void);

#endif
