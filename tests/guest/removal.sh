# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A device is taken away at a random moment. "rxe_test.rounds" says how often.
# timeout: 20000
# debian: *

# shellcheck source=/dev/null
. tests/guest/lib/removal.sh

ROUNDS=$(setting rounds 3)

program_is_told_of_the_removal_of_its() {
	local round took_ms slowest=0

	only_ours "waits for every program to close the device"
	load_driver
	clear_away
	start_victim
	for ((round = 0; round < ROUNDS; round++)); do
		remove_under_traffic "$1"
		expect "milliseconds until the device had gone" "$took_ms" -le $((5000 * SLOWDOWN))
		slowest=$((took_ms > slowest ? took_ms : slowest))
	done
	echo "# the slowest of $ROUNDS took $slowest ms" >&3
	clear_away
}

for what in link netdev namespace; do
	TEST_TIMEOUT=$((60 + 6 * ROUNDS)) check program_is_told_of_the_removal_of_its "$what"
done
