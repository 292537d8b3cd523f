// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "progress.h"
#include "tick.h"

static char doing[64];
static int width;	/* of what is on the screen */
static int drawn_at;

/* Once a second, since it may interrupt a run. */
static void draw(void)
{
	int seconds = ticks / TICKS_A_SECOND, before = width;

	if (seconds == drawn_at || !*doing)
		return;
	drawn_at = seconds;
	width = fprintf(stderr, "[%d:%02d] %s", seconds / 60, seconds % 60, doing);
	fprintf(stderr, "%*s\r", before > width ? before - width : 0, "");
}

void progress_set(const char *format, ...)
{
	va_list args;

	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	vsnprintf(doing, sizeof(doing), format, args);
	va_end(args);
	tick_hook = draw;
	draw();
}

void progress_clear(void)
{
	if (width)
		fprintf(stderr, "%*s\r", width + 2, "");
	width = 0;
	*doing = '\0';
}
