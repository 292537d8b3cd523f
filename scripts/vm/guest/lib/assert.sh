# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a test says about its outcome, and how it waits.

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >"$TMP/skip"
	exit "$SKIP_STATUS"
}

# only_ours REASON: skip when the distribution's driver is under test.
only_ours() {
	[[ $DRIVER == ours ]] || skip "the distribution's driver $*"
}

# expect WHAT ACTUAL OPERATOR EXPECTED, with an operator of test(1).
expect() {
	test "$2" "$3" "$4" || fail "$1: got $2, expected $3 $4"
}

# "set -e" ignores a command behind "!".
expect_failure() {
	if "$@"; then
		fail "succeeded, but should have failed: $*"
	fi
}

# Opened now, because doing it in a test would change that test's $!.
exec {NEVER_FD}<> <(:)

# Sleeps without starting a process, which is slow under emulation.
pause() {
	read -r -t "$1" -u "$NEVER_FD" || true
}

# wait_for COMMAND...: until it succeeds, for at most $WAIT seconds.
wait_for() {
	local limit=$((${WAIT:-20} * ${SLOWDOWN:-1}))
	local deadline=$((SECONDS + limit))

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "still false after $limit s: $*" >&2
			return 1
		fi
		pause 0.05
	done
}

not() {
	! "$@"
}

# file_is FILE PATTERN: the first line matches.
file_is() {
	local line

	# shellcheck disable=SC2053 # the right side is a pattern
	read -r line 2>/dev/null <"$1" && [[ $line == $2 ]]
}

mark_kernel_log() {
	echo "test mark $TMP" >/dev/kmsg
}

# kernel_logged PATTERN: a line since mark_kernel_log matches. If the log has
# wrapped, neither answer can be given, and the test fails.
kernel_logged() {
	local log line

	log=$(dmesg --notime)
	[[ $log == *"test mark $TMP"* ]] || fail "the kernel log has wrapped since its mark"
	while IFS= read -r line; do
		# shellcheck disable=SC2053 # the right side is a pattern
		[[ $line != $1 ]] || return 0
	done <<<"${log##*"test mark $TMP"}"
	return 1
}

# setting NAME DEFAULT: what "tests/run --append rxe_test.NAME=NUMBER" asks for.
setting() {
	if [[ $(</proc/cmdline) =~ .*rxe_test\.$1=([0-9]+) ]]; then
		echo "${BASH_REMATCH[1]}"
	else
		echo "$2"
	fi
}
