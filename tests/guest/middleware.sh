# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# libfabric, UCX and Open MPI. They are told to use RDMA, where on one machine
# they would choose shared memory, and are otherwise left at their defaults.
# timeout: 900

# shellcheck source=/dev/null
. tests/guest/lib/carried.sh

FI_PINGPONG_PORT=47592
UCX_PERFTEST_PORT=13337

fi_pingpong_verifies_its_data() {
	local size=$((512 << 10)) count=4
	local command=(fi_pingpong -p 'verbs;ofi_rxm' -e rdm -c -S "$size" -I "$count")

	counted_fixture "$1"
	"${command[@]}" &
	wait_for tcp_listens "$FI_PINGPONG_PORT"
	"${command[@]}" "$SERVER_ADDR"
	wait $!
	expect_carried $((2 * size * count))
}

# ucx_perftest_completes LINK TEST SIZE
ucx_perftest_completes() {
	local count=20 command=(ucx_perftest)

	# Built with MPI, it expects mpirun unless it is told otherwise.
	[[ $(ldd "$(type -P ucx_perftest)") != *libmpi* ]] || command+=(-P 0)
	counted_fixture "$1"
	export UCX_TLS=ib
	"${command[@]}" &
	wait_for tcp_listens "$UCX_PERFTEST_PORT"
	"${command[@]}" 127.0.0.1 -t "$2" -s "$3" -n "$count" -w 2 | tee "$TMP/client"
	wait $!
	grep -Eq "^Final: +$count " "$TMP/client" || fail "no result for $count messages"
	expect_carried $(($3 * count))
}

# Debian turns Open MPI's UCX layer off, and Open MPI keeps it for mlx devices.
mpi_job_verifies_its_data() {
	counted_fixture "$1"
	mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 -x UCX_TLS=ib,self \
		--mca pml ucx --mca pml_ucx_devices any \
		build/tests/programs/mpi-exchange | tee "$TMP/output"
	expect "ranks that verified" "$(grep -c '^rank . of 2 verified' "$TMP/output")" -eq 2
	expect_carried $((4 << 20))
}

# Loading their libraries is slow.
# shellcheck disable=SC2034 # for the harness
TEST_TIMEOUT=150 WAIT=60

for link in local wire; do
	check fi_pingpong_verifies_its_data "$link"
	check ucx_perftest_completes "$link" tag_lat 1024
	check ucx_perftest_completes "$link" tag_bw 1048576
	check mpi_job_verifies_its_data "$link"
done
