# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Proof that a program's data went over RDMA, and over the link that was meant:
# many fall back to TCP or shared memory without a word.

carried() {
	local total

	total=$(counter "$CLIENT_DEV" "$COUNTED")
	[[ $CLIENT_DEV == "$SERVER_DEV" ]] || ((total += $(counter "$SERVER_DEV" "$COUNTED"), 1))
	echo "$total"
}

# counted_fixture LINK [LOCAL_COUNTER WIRE_COUNTER]: the fixture, and the start
# for expect_carried. The default counters are those of bytes.
counted_fixture() {
	fixture "$1"
	if [[ $DRIVER != ours ]]; then
		COUNTED=sent_pkts
	elif [[ $1 == local* ]]; then
		COUNTED=${2:-local_bytes}
	else
		COUNTED=${3:-rcvd_bytes}
	fi
	CARRIED_BEFORE=$(carried)
}

# expect_carried AMOUNT: at least. The distribution's driver counts no bytes.
expect_carried() {
	local least=$1 now

	[[ $DRIVER == ours ]] || least=1
	now=$(carried)
	expect "growth of $COUNTED" $((now - CARRIED_BEFORE)) -ge "$least"
}
