# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # the libraries set $said, $server and $grown
#
# rxe-bench measures what it says it does. tests/guest/rxe-bench_errors.sh has
# what goes wrong.
# timeout: 1200

for library in counters bench; do
	# shellcheck source=/dev/null
	. "tests/guest/lib/$library.sh"
done

one_command_prints_perftests_table_and_saves_it() {
	local size header

	fixture local
	run_perftest ib_send_bw 64 5
	header=$(grep '#bytes' "$TMP/client")
	# Newer releases have corrected the name of the unit.
	header=${header//MiB/MB}
	bench -F -a -n 2 --runs 2 --json "$TMP/a.json" --csv "$TMP/a.csv" --plot "$TMP/a.svg"
	[[ $said == *$'\n'"$header"$'\n'* ]] || fail "the header is not: $header"
	for ((size = 2; size <= 1 << 23; size *= 2)); do
		expect_row "$size" 2
	done
	expect_said "Driver          : rdma_rxe*Reading the clock costs"
	expect_record "$TMP/a.json" 'r["version"] == 1 and r["complete"]' \
		'[e["bytes"] for e in r["results"]] == [2 << n for n in range(23)]' \
		'all(abs(sum(e["samples"]) / 2 / e["mib_per_sec"] - 1) < 1e-9 for e in r["results"])' \
		"r['machine']['kernel'] == '$(uname -r)'" \
		'r["machine"]["device"]["netdev_mtu"] == 9000' \
		'r["machine"]["device"]["gid"] == "10.0.0.1"'
	expect "lines of CSV" "$(wc -l <"$TMP/a.csv")" -eq 24
	grep -q '</svg>' "$TMP/a.svg"

	# Both forms are read back, and agree.
	echo "$said" >"$TMP/a.txt"
	bench compare --noise 0.01 --tolerance 50 --size 8388608 "$TMP/a.txt" "$TMP/a.txt"
	bench_ends_with 3 compare --confidence 99.9999 --tolerance 0 "$TMP/a.json" "$TMP/a.json"
}

# Three runs, on two QPs, both ways.
the_device_carries_what_is_reported() {
	local bytes=$((3 * 2 * 2 * 50 * 5000))

	only_ours "does not count bytes"
	fixture local
	shorten_kallsyms
	note_counters
	bench "$1" -s 5000 -n 50 -q 2 -b -l 7 -t 10 -Q 9 -m 1024 --json "$TMP/a.json"
	expect_growth rxe0 local_bytes -ge "$bytes"
	expect_row 5000 50
}

# The options are one word, with commas between them.
verifies() {
	local options

	IFS=, read -ra options <<<"$1"
	fixture local
	shorten_kallsyms
	bench --verify --runs 1 -n 40 "${options[@]}"
	expect_row '[0-9]+' 40
	expect_said "Every byte received was checked"
}

# verify_names_a_planted_wrong_byte VERB SIZE OFFSET MESSAGE [OPTION]
verify_names_a_planted_wrong_byte() {
	fixture local
	shorten_kallsyms
	BENCH_PREFIX+=(env PLANT_AT=70 "LD_PRELOAD=$PWD/build/tests/tools/plant-fault.so")
	bench_ends_with 5 "$1" --verify -n 100 -s "$2" "${@:5}"
	expect_said "wrong byte at offset $3 of $1 $4 "
}

latency_has_ordered_percentiles() {
	fixture local
	shorten_kallsyms
	"${BENCH_PREFIX[@]}" "$BENCH" "$1" --latency -m 1024 -D 1 --baseline tcp --json - \
		>"$TMP/a.json" 2>"$TMP/tables"
	said=$(<"$TMP/tables")
	expect_said "Max inline data : 236*t_typical*99.9% percentile"
	expect_record "$TMP/a.json" 'len(r["results"][0]["samples"]) == 5' \
		'0 < (u := r["results"][0]["latency_usec"])["min"] < u["typical"] < u["p99"]' \
		'(u := r["results"][0]["latency_usec"])["p99"] <= u["p99.9"] <= u["max"]' \
		'r["baselines"][0]["unit"] == "usec"'
}

two_ends_meet_over_the_netdev_and_so_does_tcp() {
	local file=/sys/class/net/veth1/statistics/tx_bytes before

	fixture veth
	shorten_kallsyms
	start_server --bind 127.0.0.1
	note_counters
	before=$(<"$file")
	bench write -d "$CLIENT_DEV" -n 20 --runs 1 --report_gbits --baseline memcpy,tcp \
		--json "$TMP/a.json" 127.0.0.1
	expect_said "BW average?Gb/sec*memcpy*tcp"
	server_ends_with 0
	growth "$CLIENT_DEV" sent_pkts
	expect_record "$TMP/a.json" 'r["peer_machine"]["device"]["name"] == "rxe2"' \
		'[b["name"] for b in r["baselines"]] == ["memcpy", "tcp"]' \
		'r["baselines"][0]["cost"]["cpu_ns_per_byte"] != 0' \
		"$grown >= 20 * 16" \
		"$(($(<"$file") - before - grown * 4096)) >= r['baselines'][1]['iterations'] * 65536"
}

the_server_follows_the_clients_address_family() {
	fixture local
	shorten_kallsyms
	start_server
	bench -x "$(gid_index rxe0 fd00::1)" -n 5 --runs 1 10.0.0.1
	expect_said "The server:*(fd00::1)"
}

lost_datagrams_are_not_counted() {
	scratch_fixture veth
	shorten_kallsyms
	fix_veth_neighbours
	tc qdisc add dev veth1 root netem loss 30%
	start_server
	bench -d "$CLIENT_DEV" -c UD -n 100 --runs 1 --verify --json "$TMP/a.json" 127.0.0.1
	expect_record "$TMP/a.json" '5 < r["results"][0]["lost_messages"] < 70'
	expect_said "messages were lost"
}

runs_stop_at_the_width_or_say_that_they_did_not() {
	fixture local
	shorten_kallsyms
	bench -n 50 --confidence 99,0.001 --runs 3,4 --json "$TMP/a.json"
	expect_said "did NOT get within 0.001% at 99%"
	bench -n 50 --confidence 50,100 --runs 3,30 --json "$TMP/b.json"
	[[ $said != *"did NOT"* ]] || fail "it is not content with 100%"
	expect_record "$TMP/a.json" 'len((e := r["results"][0])["samples"]) == 4 and not e["converged"]'
	expect_record "$TMP/b.json" 'len((e := r["results"][0])["samples"]) < 30 and e["converged"]'
}

ctrl_c_keeps_the_finished_rows() {
	local status=0

	fixture local
	shorten_kallsyms
	"${BENCH_PREFIX[@]}" "$BENCH" -a --runs 2 --json "$TMP/a.json" --plot "$TMP/a.svg" &
	wait_for test -e "$TMP/a.json"
	[[ $(</proc/net/tcp)$(</proc/net/tcp6) != *:0000\ 0A* ]] || fail "something listens"
	kill -INT $!
	wait $! || status=$?
	expect "the exit status" "$status" -eq 130
	expect_record "$TMP/a.json" 'not r["complete"] and 0 < len(r["results"]) < 23'
	grep -q '</svg>' "$TMP/a.svg"
	wait_for not pgrep -x rxe-bench -r R,S,D
}

a_terminal_shows_progress() {
	fixture local
	said=$(script -qec "$BENCH -D 2" /dev/null)
	expect_said "] send, 65536 bytes, run ? of at most 5"
}

debug_options_warn_and_block_a_comparison() {
	local events=/sys/kernel/tracing/events expected=slub_debug

	fixture local
	[[ $(uname -r) != *-debug ]] || expected="KASAN*lockdep*kmemleak"
	bench -n 5 --json "$TMP/before.json"
	expect_said "WARNING: debug options*$expected*#bytes"
	[[ $expected == KASAN* || $said != *KASAN* ]] || fail "this kernel has no KASAN"

	echo 1 >"$events/sched/sched_process_fork/enable"
	"$BENCH" -n 5 --json "$TMP/traced.json" >"$TMP/traced.txt" || true
	echo 0 >"$events/sched/sched_process_fork/enable"
	grep 'WARNING.*trace events' "$TMP/traced.txt"
	bench_ends_with 4 compare "$TMP/before.json" "$TMP/traced.json"
	expect_said "trace events"
	# That record is of a kernel with no debug option.
	bench_ends_with 4 compare tests/tools/samples/version-1.json "$TMP/before.json"
	expect_said "$expected"
}

# Every packet meets ten thousand rules, in softirq context.
the_record_names_the_mitigations() {
	[[ -e /sys/devices/system/cpu/vulnerabilities ]] || skip "this kernel has no mitigations"
	fixture local
	bench -n 2 --runs 2 --json "$TMP/a.json"
	expect_record "$TMP/a.json" '"spectre_v2" in r["machine"]["mitigations"]'
}

a_planted_slowdown_tops_the_profile() {
	local i

	[[ -e /proc/sys/kernel/perf_event_paranoid ]] || skip "this kernel has no perf events"
	scratch_fixture veth
	{
		echo 'table ip slow { chain rules {'
		for i in {1..100}; do echo "ip saddr 192.0.2.$i drop"; done
		echo '}; chain input { type filter hook input priority 0'
		for i in {1..100}; do echo 'udp dport 4791 jump rules'; done
		echo '}; }'
	} | nft -f -
	start_server
	# Enough messages to outweigh what each run costs to set up, even on a busy host.
	"$BENCH" write -d "$CLIENT_DEV" -s 64 -Q 1 -n 300 --runs 2 --profile --json "$TMP/a.json" \
		127.0.0.1 >"$TMP/out" || true
	nft delete table ip slow
	said=$(<"$TMP/out")
	echo "$said"
	expect_said "Profile:*Profiling slowed"
	expect_record "$TMP/a.json" 'r["profile"]["functions"][0]["function"] == "nft_do_chain"' \
		'"the server, if it is on another machine" in r["profile"]["not_sampled"]'
}

it_runs_on_the_distributions_driver() {
	[[ $(uname -r) != *-debug ]] || skip "this kernel has no rdma_rxe of its own"
	scratch_fixture local
	shorten_kallsyms
	echo none >"$STATE/parameters"
	rxe-use distro
	rxe-up
	bench --verify -n 20 --runs 1
	expect_said "rdma_rxe, in tree"
	bench read --one-thread -n 20 --runs 1
}

TEST_TIMEOUT=400 check one_command_prints_perftests_table_and_saves_it
for verb in send write read; do
	check the_device_carries_what_is_reported "$verb"
done
for options in send,-e,-b write,-s,1M,-b read,-o,2,-q,3,-R atomic,-b,-l,4 send,-c,UC,-I,64,-s,33 \
	send,-c,UD,-R,--latency write,--latency,-s,999 read,--latency,-e atomic,--one-thread; do
	check verifies "$options"
done
check verify_names_a_planted_wrong_byte send 9000 4500 70
check verify_names_a_planted_wrong_byte write 9000 4500 70
check verify_names_a_planted_wrong_byte read 9000 8999 70
check verify_names_a_planted_wrong_byte atomic 8 0 71
check verify_names_a_planted_wrong_byte write 2 1 70 --latency
check latency_has_ordered_percentiles write
check runs_stop_at_the_width_or_say_that_they_did_not
check ctrl_c_keeps_the_finished_rows
check a_terminal_shows_progress
check debug_options_warn_and_block_a_comparison
check two_ends_meet_over_the_netdev_and_so_does_tcp
check the_server_follows_the_clients_address_family
check lost_datagrams_are_not_counted
check the_record_names_the_mitigations
TEST_TIMEOUT=400 check a_planted_slowdown_tops_the_profile
check it_runs_on_the_distributions_driver
