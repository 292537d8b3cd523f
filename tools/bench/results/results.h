/* SPDX-License-Identifier: GPL-2.0 */
/* Result files. A record is the JSON document that rxe-bench(1) describes. */
#ifndef RESULTS_H
#define RESULTS_H

#include <jansson.h>
#include <stdbool.h>

#define RECORD_FORMAT	"rxe-bench"
#define RECORD_VERSION	1

/* Lines of our standard output that "compare" knows. "KASAN, lockdep" follows. */
#define DEBUG_WARNING		"WARNING: debug options distort timing: "
#define PEER_DEBUG_WARNING	"WARNING: the peer's debug options distort timing: "

/* These die with EXIT_USAGE, so that nothing is measured only to be lost. */
void check_output_path(const char *option, const char *path);
void check_plot_path(const char *path);

/*
 * Whether @path is "-", standard output under another name, a FIFO or a device.
 * Writing adds to such a target instead of replacing it, so write it only once.
 */
bool output_is_stream(const char *path);

/* Each replaces @path atomically, or dies with EXIT_USAGE and leaves it alone. */
void write_json(const char *path, const json_t *record);
void write_csv(const char *path, const json_t *record);
/* A record with no results gives a remark on standard error, and no file. */
void write_plot(const char *path, const json_t *record);

/* "rxe-bench compare"; argv[0] is that word. */
int compare_main(int argc, char **argv);

#endif
