/* SPDX-License-Identifier: GPL-2.0 */
/* How the counters that -W names grow. They are files in the port's folder in sysfs. */
#ifndef PORT_COUNTERS_H
#define PORT_COUNTERS_H

#include <jansson.h>

#include "device.h"

/* Commas separate the @names. Returns each one's value, or dies with EXIT_USAGE. */
json_t *port_counters_read(const struct device *device, const char *names);
/* Adds to each in @sums what it has grown since @before. */
void port_counters_add(const struct device *device, const char *names, const json_t *before,
		       json_t *sums);

#endif
