/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a machine: all that may explain a figure. */
#ifndef MACHINE_H
#define MACHINE_H

#include <jansson.h>

struct device;

json_t *machine_describe(const struct device *device);
/* From its folder in sysfs, and to be freed; NULL for a device of another driver. */
char *soft_roce_netdev(const char *device_folder);

/* Stands among the debug options for those that are built in. */
#define UNKNOWN_OPTIONS	"unknown (/proc/kallsyms cannot be read)"

/* distortions.c: adds the names of those in force, and of what could not be looked at. */
void find_distortions(json_t *found, json_t *unchecked);

#endif
