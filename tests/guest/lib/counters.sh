# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# How much the counters of the RDMA devices have grown during a test.

declare -gA NOTED

note_counters() {
	local file value

	for file in "$IB"/*/ports/1/hw_counters/lifespan; do
		echo 0 >"$file"
	done
	outwait_counter_cache
	for file in "$IB"/*/ports/1/hw_counters/*; do
		read -r value <"$file"
		NOTED[$file]=$value
	done
}

# growth DEVICE NAME: sets $grown, since note_counters. DEVICE may be a glob.
growth() {
	local file value

	grown=0
	outwait_counter_cache
	# shellcheck disable=SC2086,SC2231 # a glob
	for file in "$IB"/$1/ports/1/hw_counters/"$2"; do
		read -r value <"$file"
		grown=$((grown + value - ${NOTED[$file]}))
	done
}

# grew DEVICE NAME [AT_LEAST]
grew() {
	growth "$1" "$2"
	((grown >= ${3:-1}))
}

# expect_growth DEVICE NAME OPERATOR EXPECTED
expect_growth() {
	growth "$1" "$2"
	expect "$2 of $1" "$grown" "$3" "$4"
}

# expect_shared_skbs DEVICE sent|rcvd: sets $grown to the packets. Without batching
# there are exactly as many skbs. No ratio is asked for, since it would measure the
# machine's speed: a QP queues what leaves in 2 ms, which on a busy host or a checking
# kernel soon is one packet. Only its first messages are sure to share skbs.
expect_shared_skbs() {
	local skbs

	growth "$1" "$2_skbs"
	skbs=$grown
	growth "$1" "$2_pkts"
	echo "# $1 $2 $grown packets in $skbs skbs" >&3
	expect "$2_skbs of $1" "$skbs" -gt 0
	expect "$2_pkts of $1" "$grown" -gt "$skbs"
}
