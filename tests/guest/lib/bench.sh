# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Running rxe-bench, and judging what it says.

BENCH=build/rxe-bench
# Emulated, reading the kernel's symbols takes seconds for each start. This
# leaves only those that rxe-bench would find, until the test ends.
shorten_kallsyms() {
	[[ -e $STATE/kallsyms ]] ||
		grep -E ' (_stext|kasan_report|lock_acquire)$' /proc/kallsyms >"$STATE/kallsyms"
	# shellcheck disable=SC2016 # for that shell
	BENCH_PREFIX=(unshare -m sh -c 'mount --bind "$0" /proc/kallsyms && exec "$@"'
		"$STATE/kallsyms")
}

BENCH_PREFIX=()

# bench_ends_with STATUS OPTION...: sets $said to all of its output.
bench_ends_with() {
	local status=0

	said=$("${BENCH_PREFIX[@]}" "$BENCH" "${@:2}" 2>&1) || status=$?
	echo "$said"
	expect "the exit status" "$status" -eq "$1"
}

bench() {
	bench_ends_with 0 "$@"
}

# expect_said PATTERN
expect_said() {
	# shellcheck disable=SC2053 # the right side is a pattern
	[[ $said == *$1* ]] || fail "it did not say: $1"
}

# expect_row SIZE ITERATIONS
expect_row() {
	[[ $said =~ $'\n '$1\ +$2\ +[0-9] ]] || fail "no row for $2 messages of $1 bytes"
}

# start_plain_server OPTION...: sets $server. Its output is in $TMP/server.
start_plain_server() {
	: >"$TMP/server"
	"${BENCH_PREFIX[@]}" "$BENCH" --server "$@" >"$TMP/server" 2>&1 &
	server=$!
	wait_for file_is "$TMP/server" 'Waiting for a client*'
}

# start_server OPTION...: the same on the fixture's device, and on every address.
start_server() {
	start_plain_server -d "$SERVER_DEV" --bind :: "$@"
}

# server_ends_with STATUS: sets $said.
server_ends_with() {
	local status=0

	wait "$server" || status=$?
	said=$(<"$TMP/server")
	echo "$said"
	expect "the server's exit status" "$status" -eq "$1"
}

# expect_record FILE EXPRESSION...: each is Python, and true of the record r.
expect_record() {
	python3 -S -c 'if True:
		import json, sys
		r = json.load(open(sys.argv[1]))
		for claim in sys.argv[2:]:
			assert eval(claim), claim' "$@"
}
