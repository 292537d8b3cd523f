// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "port_counters.h"
#include "tick.h"

/* A jiffy, at the slowest tick. */
#define ROUNDING_MS	10

static char *port_file(const struct device *device, const char *name)
{
	return first_line("%s/ports/%u/%s", device->context->device->ibdev_path, device->port, name);
}

/* ib_core answers from a copy for so long. */
static void outwait_cache(const struct device *device)
{
	char *lifespan = port_file(device, "hw_counters/lifespan");

	if (lifespan)
		tick_sleep((atoi(lifespan) + ROUNDING_MS) * NSEC_PER_MSEC);
	free(lifespan);
}

json_t *port_counters_read(const struct device *device, const char *names)
{
	json_t *values = json_object();
	char *rest = strdupa(names);

	outwait_cache(device);
	while (rest) {
		const char *name = strsep(&rest, ",");
		char *line, *end;

		name += strspn(name, " ");
		line = port_file(device, name);
		if (!line || !isdigit((__u8)*line) ||
		    json_object_set_new(values, name, json_integer(strtoull(line, &end, 10))) || *end)
			die(EXIT_USAGE, "-W: '%s' is no counter: name files under %s/ports/%u, as %s",
			    printable(name), device->context->device->ibdev_path, device->port,
			    "hw_counters/sent_pkts");
		free(line);
	}
	return values;
}

void port_counters_add(const struct device *device, const char *names, const json_t *before,
		       json_t *sums)
{
	json_t *after = port_counters_read(device, names), *value;
	const char *name;

	json_object_foreach(after, name, value) {
		__u64 sum = json_integer_value(json_object_get(sums, name));

		sum += json_integer_value(value);
		sum -= json_integer_value(json_object_get(before, name));
		json_object_set_new(sums, name, json_integer(sum));
	}
	json_decref(after);
}
