# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The libibverbs suite of tests/verbs/, on every way that a burst can travel.
# timeout: 1200
# debian: local veth

verbs_test() {
	local options=()

	fixture "$1"
	options=(-d "$CLIENT_DEV" -t $((10 * SLOWDOWN)))
	[[ $SERVER_DEV == "$CLIENT_DEV" ]] || options+=(-p "$SERVER_DEV")
	[[ $SERVER_ADDR != *:* ]] || options+=(-6)
	build/tests/verbs/verbs-test "${options[@]}" "${@:2}"
}

for link in local wire veth veth6; do
	TEST_TIMEOUT=300 check_program "$link" verbs_test "$link"
done

datagrams_survive_a_full_local_queue() {
	local refused

	only_ours "drops them"
	scratch_fixture veth
	fix_veth_neighbours
	# 43 ms a datagram: slower than any guest posts, and well within the 0.2 s of a shut queue.
	tc qdisc add dev veth1 root tbf rate 200kbit burst 2200 limit 2200
	refused=$(counter "$CLIENT_DEV" send_err)
	build/tests/verbs/verbs-test -d "$CLIENT_DEV" -p "$SERVER_DEV" 'ud_near_and_far*'
	expect "refused datagrams" "$(counter "$CLIENT_DEV" send_err)" -gt "$refused"
}

check datagrams_survive_a_full_local_queue
