/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rxe-bench doctor: checks a machine, and says what to fix. It only reads.
 * It runs for a moment, so its strings are not freed.
 */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "util.h"

enum level { FINE, SKIPPED, WARNING, PROBLEM, LEVELS };

struct rdma_device {
	const char *name;
	const char *folder;	/* in sysfs */
	const char *parent;	/* the netdev of a soft-RoCE link; else NULL */
};

/* The RDMA devices, as sysfs has them: libibverbs hides those that it cannot drive. */
struct survey {
	struct rdma_device *devices;
	size_t count;
	size_t soft_links;
	/* Of what only soft-RoCE needs: a warning where other devices do the work. */
	enum level soft_fault;
};

int doctor_main(int argc, char **argv);

/* findings.c. Prints one line. @cure is a command, or NULL. */
[[gnu::format(printf, 4, 5)]]
void finding(enum level level, const char *check, const char *cure, const char *format, ...);
/* Prints the counts, and returns the exit status. */
int sum_up(void);
/* @word as one word of a shell. */
const char *quoted(const char *word);
/* The command, behind sudo unless we are root. */
[[gnu::format(printf, 1, 2)]]
char *as_root(const char *format, ...);
/* Both commands. @first may be NULL. */
char *then(const char *first, const char *second);

/* module.c. Returns whether the distribution's is loaded. */
bool check_module(const struct survey *survey);

/* udp.c */
void check_udp_port(const struct survey *survey, bool distributions_module);

/* links.c */
void survey_devices(struct survey *survey);
void check_links(const struct survey *survey);
char *add_link_command(const char *name, const char *netdev);

/* access.c: checks each device that it can open with check_ports(). */
void check_devices(const struct survey *survey);

/* ports.c. @fault is the level of what makes the device useless. */
struct ibv_device;
void check_ports(const struct rdma_device *rdma, struct ibv_device *listed, enum level fault);

/* memlock.c */
void check_memlock(void);

/* debug.c */
void check_debug_options(void);

#endif
