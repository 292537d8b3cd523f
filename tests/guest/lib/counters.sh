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
	for file in "$IB"/*/ports/1/hw_counters/*; do
		read -r value <"$file"
		NOTED[$file]=$value
	done
}

# growth DEVICE NAME: sets $grown, since note_counters. DEVICE may be a glob.
growth() {
	local file value

	grown=0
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
