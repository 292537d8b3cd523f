/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a machine: all that may explain a figure. */
#ifndef MACHINE_H
#define MACHINE_H

#include <jansson.h>

#include "util.h"

#define RXE_PARAMETERS	"/sys/module/rdma_rxe/parameters"

struct device;
struct ibv_device_attr;
struct nldev;

json_t *machine_describe(const struct device *device);

/* Stands among the debug options for those that are built in. */
#define UNKNOWN_OPTIONS	"unknown (/proc/kallsyms cannot be read)"

/* distortions.c: adds the names of those in force, and of what could not be looked at. */
void find_distortions(json_t *found, json_t *unchecked);

/* faults.c. The count is -1 if no driver is loaded that tells it. */
int count_fault_rules(void);
bool is_strict(const struct nldev *device, const struct ibv_device_attr *attr);

struct rdma_core {
	char *file;		/* of libibverbs, to be freed; NULL if it is linked in */
	unsigned int release;	/* 0 if unknown */
	unsigned int fix;
};

/* library.c */
struct rdma_core find_rdma_core(void);

#endif
