# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The window that QPs share, ECN, and the module parameters that tune them. What rates
# they reach is for the simulator and for "make bench-wire".

# shellcheck source=/dev/null
. tests/guest/lib/containers.sh
# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

PARAMETERS=/sys/module/rdma_rxe/parameters

every_parameter_is_in_the_manual() {
	local file value

	only_ours "has no parameters"
	load_driver
	for file in "$PARAMETERS"/*; do
		value=$(<"$file")
		grep -q "^| \`${file##*/}\` | \`$value\` |" Documentation/parameters.md ||
			fail "${file##*/} is not there with its default, $value"
	done
	expect "parameters in the manual" "$(grep -c '^| `' Documentation/parameters.md)" \
		-eq "$(find "$PARAMETERS" -type f | wc -l)"
}

set_parameter() {
	echo "$2" >"$PARAMETERS/$1"
}

# parameter_keeps_to_its_range NAME MIN MAX
parameter_keeps_to_its_range() {
	local default value

	only_ours "has no parameters"
	load_driver
	default=$(<"$PARAMETERS/$1")
	for value in "$2" "$3" "$default"; do
		set_parameter "$1" "$value"
		expect "$1" "$(<"$PARAMETERS/$1")" -eq "$value"
	done
	for value in $(($2 - 1)) $(($3 + 1)) many ''; do
		mark_kernel_log
		expect_failure set_parameter "$1" "$value"
		kernel_logged "rdma_rxe: $1 must be a number from $2 to $3*" ||
			fail "the kernel log gives no range for '$value'"
	done
	expect "$1" "$(<"$PARAMETERS/$1")" -eq "$default"
}

# watch_ecn [RULE]: counts the codepoints that reach c2, before the rule.
watch_ecn() {
	inside c2 nft -f - <<-END
		table inet codepoints {
			counter capable {}
			counter marked {}
			chain arriving {
				type filter hook prerouting priority 0
				udp dport 4791 ip ecn ect0 counter name capable
				udp dport 4791 ip6 ecn ect0 counter name capable
				udp dport 4791 ip ecn ce counter name marked
				udp dport 4791 ip6 ecn ce counter name marked
				${1-}
			}
		}
	END
}

arrived() {
	[[ $(inside c2 nft list counter inet codepoints "$1") =~ packets\ ([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

ecn_is_used_once_the_peer_has_answered_a_mark() {
	network pinned
	watch_ecn
	start_traffic "$@"
	stop_traffic
	expect "marked packets" "$(arrived marked)" -ge 1
	expect "marked packets" "$(arrived marked)" -le 3
	expect "ECN-capable packets" "$(arrived capable)" -gt 0
	expect_growth rxe1 rcvd_cnps -ge 1
	inside c2 nft delete table inet codepoints
}

# With its marks wiped, our driver is as silent as the distribution's.
peer_that_ignores_marks_gets_no_ecn() {
	network pinned
	watch_ecn 'udp dport 4791 ip ecn set not-ect'
	start_traffic --ops write --server-ops write
	stop_traffic
	expect "marked packets" "$(arrived marked)" -ge 1
	expect "ECN-capable packets" "$(arrived capable)" -eq 0
	inside c2 nft delete table inet codepoints
}

ecn_can_be_turned_off() {
	network pinned
	watch_ecn
	set_parameter ecn N
	start_traffic
	stop_traffic
	set_parameter ecn Y
	expect "packets with ECN bits" $(($(arrived marked) + $(arrived capable))) -eq 0
	inside c2 nft delete table inet codepoints
}

# narrow add|delete: the delay ends the hold of the senders' sockets on their packets.
narrow() {
	local n

	for n in 1 2; do
		if [[ $1 == add ]]; then
			inside "c$n" ethtool -K "veth$n" tso off tx-udp-segmentation off
			tc qdisc add dev "port$n" root handle 1: netem delay 100us limit 10000
			tc qdisc add dev "port$n" parent 1: tbf rate 50mbit burst 16k limit 64k
		else
			tc qdisc delete dev "port$n" root
			inside "c$n" ethtool -K "veth$n" tso on tx-udp-segmentation on
		fi
	done
}

some_qp_waits_for_the_window() {
	[[ $(inside c1 rdma resource show qp -dd) == *"window_wait 1"* ]]
}

many_qps_take_turns_in_a_short_queue() {
	network pinned
	narrow add
	start_traffic --qps 32 --timeout 14
	wait_for some_qp_waits_for_the_window
	wait_for grew 'rxe[12]' congestion_events 3
	WAIT=60 stop_traffic
	narrow delete
}

trace_shows_the_states_of_a_repair() {
	local tracing=/sys/kernel/tracing

	network pinned
	mountpoint -q $tracing || mount -t tracefs tracefs $tracing
	echo >$tracing/trace
	echo 1 >$tracing/events/rxe/rxe_recovery/enable
	tc qdisc add dev port2 root netem loss 5%
	start_traffic
	wait_for grep -qE 'rxe_recovery: rxe1 qpn=[0-9]+ from=open to=repair psn=[0-9]+ window=[1-9]' \
		$tracing/trace
	stop_traffic
	echo 0 >$tracing/events/rxe/rxe_recovery/enable
	tc qdisc delete dev port2 root
}

qps_can_be_killed_while_they_wait_for_a_turn() {
	network pinned
	narrow add
	start_traffic --qps 32 --timeout 14
	wait_for some_qp_waits_for_the_window
	# shellcheck disable=SC2154 # start_traffic sets them
	kill -KILL "$client" "$server"
	wait "$client" "$server" || true
	exchange
	narrow delete
}

check every_parameter_is_in_the_manual
check parameter_keeps_to_its_range initial_window 1 4096
check parameter_keeps_to_its_range path_memory_ms 100 3600000
check parameter_keeps_to_its_range random_loss_percent 0 50
check parameter_keeps_to_its_range reorder_mib 0 1024
check ecn_is_used_once_the_peer_has_answered_a_mark
check ecn_is_used_once_the_peer_has_answered_a_mark -6
check peer_that_ignores_marks_gets_no_ecn
check ecn_can_be_turned_off
check many_qps_take_turns_in_a_short_queue
check trace_shows_the_states_of_a_repair
check qps_can_be_killed_while_they_wait_for_a_turn
leave_containers
