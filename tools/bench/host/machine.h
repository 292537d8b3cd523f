/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a machine: all that may explain a figure. */
#ifndef MACHINE_H
#define MACHINE_H

#include <jansson.h>

struct device;

json_t *machine_describe(const struct device *device);

/* distortions.c: adds the names of those in force, and of what could not be looked at. */
void find_distortions(json_t *found, json_t *unchecked);

#endif
