# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The libibverbs suite of tests/verbs/, on every way that a burst can travel.
# timeout: 1200

verbs_test() {
	local options=()

	fixture "$1"
	options=(-d "$CLIENT_DEV")
	[[ $SERVER_DEV == "$CLIENT_DEV" ]] || options+=(-p "$SERVER_DEV")
	[[ $SERVER_ADDR != *:* ]] || options+=(-6)
	build/tests/verbs/verbs-test "${options[@]}" "${@:2}"
}

for link in local wire veth veth6; do
	TEST_TIMEOUT=300 check_program "$link" verbs_test "$link"
done
