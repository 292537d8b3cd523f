# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The tests of tests/verbs/stress/.

ROUNDS=$(setting rounds 20)
# shellcheck disable=SC2034 # for the harness
TEST_TIMEOUT=$((120 + 3 * ROUNDS))

# verbs_stress GLOB [TEST_GLOB...]: on the current fixture. The harness's globs
# choose among the tests of GLOB, since the others may need another fixture.
verbs_stress() {
	local program=build/tests/verbs/verbs-stress tests=("$1") name

	if (($# > 1)); then
		tests=()
		for name in $("$program" -l "${@:2}"); do
			# shellcheck disable=SC2053 # the right side is a pattern
			[[ $name != $1 ]] || tests+=("$name")
		done
		((${#tests[@]})) || fail "no test matches both $1 and ${*:2}"
	fi
	"$program" -d "$CLIENT_DEV" -p "$SERVER_DEV" -r "$ROUNDS" -t $((10 * SLOWDOWN)) "${tests[@]}"
}
