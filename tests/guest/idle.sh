# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # start_perftest sets $server and $client
#
# A device whose QPs are connected but silent runs no code.

TRACING=/sys/kernel/tracing

# Prints how many of the module's functions ran in $1 seconds, and leaves them
# in $TMP/calls. Timers, tasklets, work items and threads all show here.
calls_during() {
	: >"$TRACING/trace"
	echo 1 >"$TRACING/tracing_on"
	pause "$1"
	echo 0 >"$TRACING/tracing_on"
	grep -v '^#' "$TRACING/trace" >"$TMP/calls" || true
	wc -l <"$TMP/calls"
}

module_runs() {
	(($(calls_during "$1") > 0))
}

connected_qps_number() {
	(($(rdma resource show qp | grep -c 'type RC state RT[RS]') == $1))
}

idle_connected_qps_use_no_cpu() {
	fixture "$1"
	start_tracing
	start_perftest ib_write_bw -s 4096 -t 4 -q 4 -D 1000
	wait_for connected_qps_number 8
	# Seeing the traffic proves that the tracer would see anything else.
	wait_for module_runs 0.05
	kill -STOP "$server" "$client"
	# Timers armed by the last messages may still run out.
	WAIT=8 wait_for not module_runs 2 || fail "$(head -n 20 "$TMP/calls")"
	connected_qps_number 8
}

start_tracing() {
	[[ -e $TRACING/set_ftrace_filter ]] || skip "this kernel has no function tracer"
	echo 0 >"$TRACING/tracing_on"
	echo ':mod:rdma_rxe' >"$TRACING/set_ftrace_filter"
	echo function >"$TRACING/current_tracer"
}

stop_tracing() {
	[[ -e $TRACING/set_ftrace_filter ]] || return 0
	echo nop >"$TRACING/current_tracer"
	echo >"$TRACING/set_ftrace_filter"
	echo 1 >"$TRACING/tracing_on"
}

for link in local veth; do
	check idle_connected_qps_use_no_cpu "$link"
	stop_tracing
done
