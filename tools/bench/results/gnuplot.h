/* SPDX-License-Identifier: GPL-2.0 */
/* Running gnuplot, which never sees a file name and takes no text for a command. */
#ifndef GNUPLOT_H
#define GNUPLOT_H

#include <stdio.h>

/* Writes @text as a string constant. */
void gnuplot_string(FILE *script, const char *text);
/* Replaces @path with what @script draws, or dies with EXIT_USAGE. */
void gnuplot_draw(const char *path, const char *script);

#endif
