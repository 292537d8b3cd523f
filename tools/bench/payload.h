/* SPDX-License-Identifier: GPL-2.0 */
/* The file of --payload_file_path. */
#ifndef PAYLOAD_H
#define PAYLOAD_H

#include "util.h"

/* Its 32-bit words, each with its lowest byte first. Dies on a bad file. */
const __u8 *read_payload(const char *path, size_t *bytes);

#endif
