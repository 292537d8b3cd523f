/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A CPU's clock follows its temperature and its neighbours' load, and a guest
 * is not told. Work that involves neither the kernel nor memory shows it.
 */
#ifndef CPU_SPEED_H
#define CPU_SPEED_H

/* Multiplications a microsecond, each waiting for the one before. Takes some 3 ms. */
double cpu_speed(void);

#endif
