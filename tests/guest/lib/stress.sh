# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The tests of tests/verbs/stress/.

ROUNDS=$(setting rounds 20)
# shellcheck disable=SC2034 # for the harness
TEST_TIMEOUT=$((120 + 3 * ROUNDS))

# verbs_stress GLOB [TEST_GLOB...]: on the current fixture. The harness's globs
# stand in for GLOB.
verbs_stress() {
	local globs=("${@:2}")

	[[ ${globs[*]:-*} != '*' ]] || globs=("$1")
	build/tests/verbs/verbs-stress -d "$CLIENT_DEV" -p "$SERVER_DEV" -r "$ROUNDS" \
		-t $((10 * SLOWDOWN)) "${globs[@]}"
}
