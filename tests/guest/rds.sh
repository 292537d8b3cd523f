# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Reliable Datagram Sockets over rds_rdma.
# debian: only

# shellcheck source=tests/guest/lib/storage.sh
. "${BASH_SOURCE[0]%/*}/lib/storage.sh"

TRANSFER=${BASH_SOURCE[0]%/*}/lib/rds-transfer

messages_and_rdma_carry_data() {
	local before bytes

	# The cycle is rds_trans_sem against rdma_cm's handler_mutex, and has no
	# lock of ours. Its report would turn lockdep off for the rest of the boot.
	[[ ! -e /proc/lockdep ]] || skip "lockdep reports RDS's own locking on every connection"
	# With the distribution's driver too. Only unloading ends a connection.
	[[ $(uname -r) == 6.* ]] || skip "unloading rds_rdma races with its own workers"
	fixture "$1"
	modprobe rds_rdma
	before=$(bytes_over "$1")
	bytes=$(python3 -IS "$TRANSFER" "$SERVER_ADDR")
	expect "bytes moved" "$bytes" -gt "$MIB"
	expect "bytes over RDMA" $(($(bytes_over "$1") - before)) -ge "$bytes"
	# RDS keeps a connection until then.
	rmmod rds_rdma
	wait_for no_connection_is_left
}

for link in local wire; do
	check messages_and_rdma_carry_data "$link"
done
[[ ! -d /sys/module/rds_rdma ]] || rmmod rds_rdma
