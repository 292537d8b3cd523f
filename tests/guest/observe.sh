# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # the libraries set $grown, $client and $server
#
# What "rdma statistic", "rdma resource" and the tracepoints show.

# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

TRACING=/sys/kernel/tracing
MANUAL=Documentation/observing.md

counter_names() {
	rdma statistic show link rxe0/1 | tr -s ' \n' '\n' | grep -x '[a-z][a-z_]*' |
		grep -vx link | sort
}

counters_keep_the_names_of_the_distributions() {
	local lost

	only_ours "is what they are compared with"
	scratch_fixture local
	counter_names >"$TMP/ours"
	echo unknown >"$STATE/parameters"
	rxe-use distro || skip "this kernel has no rdma_rxe of its own"
	rxe-up
	counter_names >"$TMP/theirs"
	rxe-use ours
	expect "the distribution's counters" "$(wc -l <"$TMP/theirs")" -ge 15
	lost=$(comm -13 "$TMP/ours" "$TMP/theirs")
	[[ -z $lost ]] || fail "missing: $lost"
}

every_counter_is_in_the_manual() {
	local name manual count=0

	only_ours "has its own"
	fixture local
	manual=$(<"$MANUAL")
	for name in $(counter_names); do
		[[ $manual == *"\`$name\`"* ]] || fail "$MANUAL lacks $name"
		((++count))
	done
	expect "counters" "$count" -ge 50
}

# Traffic that goes on until it fails, after some six seconds of silence.
start_stream() {
	only_ours "shows nothing of the kind"
	note_counters
	start_perftest ib_write_bw -s 65536 -t 8 -n 10000000 -u 16
	wait_for stream_flows
}

stream_flows() {
	grew "$SERVER_DEV" rcvd_bytes 1000000 || grew "$SERVER_DEV" local_bytes 1000000
}

# stream_is_stopped_by COUNTER DEVICE COMMAND...
stream_is_stopped_by() {
	expect_growth "$2" "$1" -eq 0
	"${@:3}"
	wait_for grew "$2" "$1"
}

drop_is_counted_for_lack_of_a_route() {
	scratch_fixture veth
	start_stream
	stream_is_stopped_by send_err_no_route rxe1 ip address delete 10.1.0.1/24 dev veth1
	expect_growth rxe1 send_err -gt 0
}

drop_is_counted_for_a_full_queue() {
	scratch_fixture veth
	start_stream
	stream_is_stopped_by send_err_refused rxe1 tc qdisc add dev veth1 root pfifo limit 0
	expect_growth rxe1 send_err -gt 0
	expect_growth rxe1 send_err_no_route -eq 0
}

drop_is_counted_for_an_ipsec_policy() {
	modprobe xfrm_user || skip "this kernel has no IPsec"
	scratch_fixture "$1"
	start_stream
	stream_is_stopped_by drop_ipsec_policy rxe2 \
		ip xfrm policy add dst "$SERVER_ADDR" proto udp dport 4791 dir in action block
	ip xfrm policy flush
}

# qp_of PID: sets $qp to what is shown of that process's QP.
qp_of() {
	qp=$(rdma resource show qp pid "$1" -dd | tr -s ' \n' ' ')
	echo "$qp"
}

qp_shows() {
	qp_of "$1"
	[[ $qp == *"$2"* ]]
}

# detail NAME: the number, from $qp.
detail() {
	[[ $qp =~ \ (drv_)?$1\ ([0-9]+) ]] || fail "no $1"
	echo "${BASH_REMATCH[2]}"
}

busy_qp_shows_its_psns_window_and_round_trip() {
	local psn

	fixture veth
	start_stream
	qp_shows "$client" "via udp"
	expect window "$(detail window)" -gt 0
	expect rtt_ns "$(detail rtt_ns)" -gt 0
	expect min_rtt_ns "$(detail min_rtt_ns)" -gt 0
	[[ $qp =~ drv_recovery\ [a-z-]+\  ]] || fail "no state of recovery"
	expect in_flight "$(detail in_flight)" -le $((8 * 16))
	[[ $qp != *failure* ]] || fail "it has not failed"
	psn=$(detail oldest_psn)
	note_counters
	wait_for stream_flows
	qp_of "$client"
	expect oldest_psn "$(detail oldest_psn)" -ne "$psn"

	# Once all is acknowledged, both ends agree.
	kill -STOP "$client"
	wait_for qp_shows "$client" "sq_posted 0 "
	psn=$(detail next_psn)
	expect oldest_psn "$(detail oldest_psn)" -eq "$psn"
	qp_of "$server"
	expect "the peer's rq-psn" "$(detail rq-psn)" -eq "$psn"
}

# The client is stopped, or it would destroy its QP on the first error.
lose_the_peer() {
	kill -KILL "$server"
	wait_for grew "$SERVER_DEV" drop_no_qp
	pause 0.3
	kill -STOP "$client"
}

failed_qp_shows_why() {
	fixture "$1"
	start_stream
	qp_shows "$client" "via $2"
	lose_the_peer
	wait_for qp_shows "$client" "state ERR"
	qp_shows "$client" "failure transport retry counter exceeded"
}

listing_survives_qps_that_come_and_go() {
	local listings=0 program

	only_ours "shows nothing of the kind"
	fixture local
	build/tests/verbs/verbs-stress -d rxe0 -r 8 -t $((40 * SLOWDOWN)) 'teardown_of_*_qp_*' &
	program=$!
	while kill -0 "$program" 2>/dev/null; do
		[[ $(rdma resource show qp -dd) != *"type RC"* ]] || ((++listings))
	done
	wait "$program"
	expect "listings with its QPs" "$listings" -gt 0
}

start_tracing() {
	only_ours "has no tracepoints"
	echo >"$TRACING/trace"
	echo 1 >"$TRACING/events/rxe/enable"
}

stop_tracing() {
	echo 0 >"$TRACING/events/rxe/enable"
	grep ' rxe_' "$TRACING/trace" >"$TMP/trace" || true
}

# expect_events REGEX OPERATOR NUMBER
expect_events() {
	expect "$1" "$(grep -cE "$1" "$TMP/trace")" "$2" "$3"
}

trace_follows_each_message() {
	local from to

	fixture "$1"
	from="$CLIENT_DEV qpn=[0-9]+" to="$SERVER_DEV qpn=[0-9]+"
	start_tracing
	run_perftest ib_send_bw 100 7 -Q 1
	stop_tracing
	expect_events "rxe_post: $from wr_id=\w+ op=SEND psn=[0-9]+ bytes=100$" -eq 7
	expect_events "rxe_send: $from op=SEND .* packets=1 bytes=100 .*flags=FIRST\|LAST" -ge 7
	expect_events "rxe_receive: $to op=SEND .* packets=1 bytes=100 " -ge 7
	expect_events "rxe_complete: $from .* queue=send status=SUCCESS bytes=100$" -eq 7
	expect_events "rxe_complete: $to .* queue=recv status=SUCCESS bytes=100$" -eq 7
	expect_events "rxe_state: .* from=RTR to=RTS why=requested$" -ge 1

	echo >"$TRACING/trace"
	run_perftest ib_send_bw 100 7
	stop_tracing
	expect_events rxe_ -eq 0
}

trace_shows_retransmissions_and_the_failure() {
	fixture veth
	start_stream
	lose_the_peer
	start_tracing
	wait_for qp_shows "$client" "state ERR"
	stop_tracing
	expect_events "rxe_retransmit: rxe1 qpn=[0-9]+ op=WRITE psn=[0-9]+ packets=1$" -ge 1
	expect_events "rxe_state: rxe1 .* from=RTS to=ERR why=RETRY_EXC_ERR$" -eq 1
	expect_events "rxe_complete: rxe1 .* status=RETRY_EXC_ERR" -eq 1
}

check counters_keep_the_names_of_the_distributions
check every_counter_is_in_the_manual
check listing_survives_qps_that_come_and_go
check failed_qp_shows_why local local
check trace_follows_each_message local
check trace_follows_each_message veth
check busy_qp_shows_its_psns_window_and_round_trip
check failed_qp_shows_why veth udp
check trace_shows_retransmissions_and_the_failure
check drop_is_counted_for_lack_of_a_route
check drop_is_counted_for_a_full_queue
check drop_is_counted_for_an_ipsec_policy veth
check drop_is_counted_for_an_ipsec_policy veth6
