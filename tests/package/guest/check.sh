# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

traced() {
	set -x
	"$1"
}

# check FUNCTION...: a failure shows its trace.
check() {
	local name

	for name; do
		tap_run "$name" traced "$name"
	done
}
