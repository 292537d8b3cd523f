# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# SCSI over RDMA: ib_srp and ib_srpt, connected through rdma_cm.

# shellcheck source=tests/guest/lib/storage.sh
. "${BASH_SOURCE[0]%/*}/lib/storage.sh"

BACKSTORE=/sys/kernel/config/target/core/fileio_0/disk
SRPT=/sys/kernel/config/target/srpt

# A target port is named for the low half of its GID 0, an initiator for its address.
start_target() {
	local gid group

	make_store
	mkdir -p "$BACKSTORE" "$SRPT"
	echo "fd_dev_name=$STORE,fd_dev_size=$DISK_BYTES" >"$BACKSTORE/control"
	echo 1 >"$BACKSTORE/enable"
	echo 5555 >"$SRPT/discovery_auth/rdma_cm_port"
	read -r gid <"$IB/$SERVER_DEV/ports/1/gids/0"
	group=$SRPT/${gid:20}/tpgt_1
	mkdir -p "$group/lun/lun_0" "$group/acls/$CLIENT_ADDR/lun_0"
	ln -s "$BACKSTORE" "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$group/acls/$CLIENT_ADDR/lun_0/disk"
	echo 1 >"$group/enable"
}

find_disk() {
	local path

	for path in /sys/class/scsi_disk/*/device/block/*; do
		disk=/dev/${path##*/}
		[[ ! -b $disk ]] || return 0
	done
	return 1
}

add_target() {
	local guid

	read -r guid </sys/module/ib_srpt/parameters/srpt_service_guid
	guid=${guid#0x}
	echo "id_ext=$guid,ioc_guid=$guid,dest=$SERVER_ADDR:5555,queue_size=32" \
		>"/sys/class/infiniband_srp/srp-$CLIENT_DEV-1/add_target"
}

# ib_srp remembers the last login for a moment after its disk has gone.
log_in() {
	wait_for add_target
	wait_for find_disk
}

log_out() {
	local path

	for path in /sys/class/srp_remote_ports/*/delete; do
		[[ ! -e $path ]] || echo 1 >"$path"
	done
	wait_for not compgen -G '/sys/class/scsi_host/*' >/dev/null
}

stop_srp() {
	local group

	[[ -d $SRPT ]] || return 0
	log_out
	for group in "$SRPT"/*/tpgt_1; do
		[[ -d $group ]] || continue
		rm -f "$group"/acls/*/lun_0/disk "$group/lun/lun_0/disk"
		rmdir "$group"/acls/*/lun_0 "$group"/acls/* "$group/lun/lun_0" \
			"$group" "${group%/*}"
	done
	echo 0 >"$SRPT/discovery_auth/rdma_cm_port"
	rmdir "$SRPT" "$BACKSTORE" "${BACKSTORE%/*}"
}

data_survives_a_new_login() {
	stop_srp
	fixture "$1"
	modprobe -a ib_srp ib_srpt target_core_file sd_mod
	start_target
	log_in
	round_trips "$1" "$disk"
	log_out
	log_in
	read_back "$disk" 0 $((2 * MIB)) "$MIB"
	stop_srp
	wait_for no_connection_is_left
}

for link in local wire; do
	TEST_TIMEOUT=120 check data_survives_a_new_login "$link"
done
stop_srp
[[ ! -d /sys/module/ib_srpt ]] || rmmod ib_srp ib_srpt
