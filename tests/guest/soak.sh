# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # start_peers sets $client
#
# Verified traffic on both links for "rxe_test.seconds", while the network
# misbehaves and other devices, objects and processes come and go.
# The guest is overloaded, so only "removal" puts a bound on a removal's time.
# timeout: 7200
# named: 1

for library in containers counters removal stress; do
	# shellcheck source=/dev/null
	. "tests/guest/lib/$library.sh"
done

DURATION=$(setting seconds 60)
FAULTS=(
	'loss 3%' 'duplicate 5%' 'delay 2ms reorder 20%' 'corrupt 2%' 'delay 10ms 5ms'
	'rate 20mbit limit 30' 'delay 1ms 1ms loss 2% duplicate 2% reorder 10% corrupt 1%'
	'delay 0ms'
)
REMOVALS=(link netdev namespace)
KCSAN=/sys/kernel/debug/kcsan

# With offloads, a fault hits a whole skb; without, a single packet.
change_the_network() {
	local offload=(off on) n

	for n in 1 2; do
		# shellcheck disable=SC2086 # several words
		tc qdisc replace dev "port$n" root netem ${FAULTS[RANDOM % ${#FAULTS[@]}]}
		inside "c$n" ethtool -K "veth$n" tx-udp-segmentation "${offload[RANDOM % 2]}"
	done
}

# On the devices that carry the verified traffic.
disturb() {
	local globs=('teardown_*' 'rings_of_rc_*' 'rings_of_u*')

	build/tests/verbs/verbs-stress -d rxe1 -p rxe2 -r 1 -t $((30 * SLOWDOWN)) \
		"${globs[$1 % ${#globs[@]}]}" >"$TMP/stress" || fail "$(<"$TMP/stress")"
}

kcsan_watched_and_saw_no_race() {
	[[ $(<"$KCSAN") =~ setup_watchpoints:\ ([0-9]+).*data_races:\ ([0-9]+) ]]
	echo "# KCSAN watched ${BASH_REMATCH[1]} accesses" >&3
	expect "accesses watched" "${BASH_REMATCH[1]}" -gt 0
	expect "data races" "${BASH_REMATCH[2]}" -eq 0
}

traffic_is_never_wrong() {
	local end took_ms turn=0 name pid locals=()
	local command=("$VERBS_PEER" -d rxe1 --patience $((30 * SLOWDOWN)) --seconds 100000)

	[[ $(uname -r) != *-kcsan ]] || echo on >"$KCSAN"
	# The kernel's patience with a netdev that is still held, scaled as ours is.
	echo $((10 * SLOWDOWN)) >/proc/sys/net/core/netdev_unregister_timeout_secs
	scratch_fixture pinned
	note_counters
	start_victim
	for name in "" 127.0.0.1; do
		ip netns exec c1 "${command[@]}" --port 18601 ${name:+"$name"} >>"$TMP/local" 2>&1 &
		locals+=($!)
	done
	start_traffic --qps 2 --seconds 100000 --timeout 18 --seed "$RANDOM"
	end=$((SECONDS + DURATION))
	while ((SECONDS < end || turn < ${#REMOVALS[@]})); do
		change_the_network
		remove_under_traffic "${REMOVALS[turn % ${#REMOVALS[@]}]}"
		echo "# $((end - SECONDS)) s to go; that removal took $took_ms ms" >&3
		((turn % 4)) || disturb $((turn / 4))
		kill -0 "$client" "${locals[@]}" || fail "$(cat "$TMP"/{peers,local})"
		((++turn))
	done
	stop_traffic
	kill -USR1 "${locals[1]}"
	for pid in "${locals[@]}"; do
		wait "$pid" || fail "$(<"$TMP/local")"
	done
	clear_away
	for name in retransmitted_pkts local_bytes; do
		expect_growth 'rxe[12]' "$name" -gt 0
	done
	[[ $(uname -r) != *-kcsan ]] || kcsan_watched_and_saw_no_race
	echo "# $turn removals" >&3
	grep -h '^verified' "$TMP"/{peers,local} | sed 's/^/# /' >&3
}

TEST_TIMEOUT=$((DURATION + 300)) check traffic_is_never_wrong
leave_containers
