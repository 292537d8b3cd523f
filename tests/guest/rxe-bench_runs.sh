# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # the libraries set $said and $server
#
# The runs of rxe-bench share nothing that would make them agree by accident.

# shellcheck source=/dev/null
. tests/guest/lib/bench.sh

RUNS=3

log_pages() {
	[[ -e /proc/self/pagemap ]] || skip "this kernel has no pagemap"
	fixture local
	shorten_kallsyms
	BENCH_PREFIX+=(env "PAGE_LOG=$TMP/pages" "LD_PRELOAD=$PWD/build/tests/tools/log-pages.so")
}

# expect_new_pages BUFFERS: there were that many in each run, and no page was in two.
expect_new_pages() {
	expect "the buffers" "$(wc -l <"$TMP/pages")" -eq $((RUNS * $1))
	expect "the pages" "$(wc -w <"$TMP/pages")" -ge $((RUNS * $1 * 16))
	expect "the pages used again" "$(grep -Eo '[0-9]+' "$TMP/pages" | sort | uniq -d | wc -l)" -eq 0
}

# each_run_has_new_pages [OPTION]
each_run_has_new_pages() {
	log_pages
	bench -n 5 --runs "$RUNS" "$@"
	expect_new_pages 2
}

# Two ends, one area for memcpy, and two ends of TCP.
so_has_each_run_of_a_server_and_of_the_baselines() {
	log_pages
	start_server
	bench -n 5 --runs "$RUNS" --baseline memcpy,tcp 10.0.0.1
	server_ends_with 0
	expect_new_pages 5
}

# new_ends_carry_every_byte OPTION...
new_ends_carry_every_byte() {
	fixture local
	shorten_kallsyms
	bench "$@" -s 1000 -n 37 --runs "$RUNS" --verify --json "$TMP/a.json"
	expect_record "$TMP/a.json" "len(r['results'][0]['samples']) == $RUNS" \
		"r['results'][0]['lost_messages'] == 0" "r['results'][0]['cpu_speed'] > 0"
}

# The server is left with what one run needs, and the PD of librdmacm.
old_ends_are_destroyed() {
	local -A most=([qp]=2 [cq]=1 [pd]=2 [mr]=1 [cm_id]=3)
	local kind looks=0

	fixture local
	shorten_kallsyms
	start_server
	"${BENCH_PREFIX[@]}" "$BENCH" -R -q 2 -n 5 --runs 10000 10.0.0.1 >"$TMP/client" &
	wait_for grep -qs '#bytes' "$TMP/client"
	while ((looks++ < 3)); do
		pause 0.2
		kill -STOP "$server"
		for kind in "${!most[@]}"; do
			expect "its ${kind}s" "$(rdma resource show "$kind" |
				awk "/ pid $server / { n++ } END { print n + 0 }")" -le "${most[$kind]}"
		done
		kill -CONT "$server"
	done
}

neither_end_is_pinned() {
	local pid

	fixture local
	shorten_kallsyms
	"${BENCH_PREFIX[@]}" "$BENCH" -D 100 >"$TMP/client" &
	wait_for grep -qs '#bytes' "$TMP/client"
	for pid in "$!" "$(pgrep -P "$!")"; do
		expect "the CPUs of $pid" "$(grep Cpus_allowed: "/proc/$pid/status")" = \
			"$(grep Cpus_allowed: /proc/self/status)"
	done
}

check each_run_has_new_pages
check each_run_has_new_pages --one-thread
check so_has_each_run_of_a_server_and_of_the_baselines
check new_ends_carry_every_byte send -q 3 -b
check new_ends_carry_every_byte send -c UD -R
check new_ends_carry_every_byte read -R -e
check new_ends_carry_every_byte write --latency
check new_ends_carry_every_byte send --one-thread
check old_ends_are_destroyed
check neither_end_is_pinned
