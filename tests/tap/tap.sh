# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# How a suite in shell chooses its tests and reports them.

# The suite's exit status.
TAP_STATUS=0

# tap_chosen NAME: the array GLOBS is empty, or one of them matches the name or
# its part before the first slash.
tap_chosen() {
	local glob

	for glob in "${GLOBS[@]:-*}"; do
		# shellcheck disable=SC2053 # the right side is a pattern
		[[ $1 != $glob && ${1%%/*} != $glob ]] || return 0
	done
	return 1
}

tap_note() {
	[[ -z $1 ]] || echo "# ${1//$'\n'/$'\n'# }"
}

tap_pass() {
	echo "ok $1"
}

# tap_skip NAME REASON
tap_skip() {
	echo "ok $1 # SKIP $2"
}

# tap_fail NAME [DETAILS]
tap_fail() {
	# shellcheck disable=SC2034 # the suite reads it
	TAP_STATUS=1
	echo "not ok $1"
	tap_note "${2-}"
}

# tap_run NAME COMMAND...: a test, which fails with its first command that does.
# A failure shows the output, and a success only what went to descriptor 3.
tap_run() {
	local log status

	tap_chosen "$1" || return 0
	log=$(mktemp) || exit
	# As the condition of an "if", it would ignore "set -e".
	(set -eo pipefail; "${@:2}") 3>"$log.shown" >"$log" 2>&1 </dev/null
	status=$?
	if ((status)); then
		tap_fail "$1" "$(tail -n 100 "$log")"
	else
		tap_pass "$1"
	fi
	tap_note "$(<"$log.shown")"
	rm "$log" "$log.shown"
}
