/* SPDX-License-Identifier: GPL-2.0 */
/* One line on a terminal that says what is going on. Elsewhere, nothing. */
#ifndef PROGRESS_H
#define PROGRESS_H

[[gnu::format(printf, 1, 2)]]
void progress_set(const char *format, ...);
/* Before anything else is printed. */
void progress_clear(void);

#endif
