# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Moving data through the kernel's storage protocols, and checking it.
# A DISK is a block device or a remote file; STORE is the file behind it.

MIB=$((1 << 20))
DISK_BYTES=$((4 * MIB))
STORE_DIR=/run/store
STORE=$STORE_DIR/disk

make_store() {
	if [[ ! -e $STORE ]]; then
		mkdir -p "$STORE_DIR"
		mount -t tmpfs store "$STORE_DIR"
	fi
	truncate -s "$DISK_BYTES" "$STORE"
}

# bytes_over LINK: the bytes that have gone over it.
bytes_over() {
	if [[ $1 == local ]]; then
		counter "$SERVER_DEV" local_bytes
	else
		counter "$SERVER_DEV" sent_bytes
	fi
}

# has_carried LINK BYTES
has_carried() {
	(($(bytes_over "$1") >= $2))
}

# The numbers of the RC QPs, which a new connection changes.
connections() {
	local line

	rdma resource show qp | while read -r line; do
		[[ ! $line =~ lqpn\ ([0-9]+).*type\ RC ]] || echo "${BASH_REMATCH[1]}"
	done
}

no_connection_is_left() {
	[[ -z $(connections) ]]
}

# reconnected OLD_CONNECTIONS: there are some, and none of them is old.
reconnected() {
	local now qp

	now=$(connections)
	[[ $now ]] || return 1
	for qp in $1; do
		[[ $'\n'$now$'\n' != *$'\n'$qp$'\n'* ]] || return 1
	done
}

# write_random DISK OFFSET BYTES BLOCK: keeps a copy, for read_back.
# A file made in place of a disk that has just gone would hide the next disk.
write_random() {
	head -c "$3" /dev/urandom >"$TMP/data.$2"
	dd if="$TMP/data.$2" of="$1" bs="$4" seek="$2" oflag=direct,seek_bytes \
		conv=notrunc,nocreat status=none
}

# read_back DISK OFFSET BYTES BLOCK: past the page cache.
read_back() {
	dd if="$1" bs="$4" skip="$2" count="$3" iflag=direct,skip_bytes,count_bytes \
		status=none | cmp - "$TMP/data.$2"
}

# round_trip LINK DISK BYTES BLOCK: the server has the data, the client gets it
# back, and both ways it went over LINK.
round_trip() {
	local before

	before=$(bytes_over "$1")
	write_random "$2" 0 "$3" "$4"
	cmp -n "$3" "$STORE" "$TMP/data.0"
	read_back "$2" 0 "$3" "$4"
	expect "bytes over RDMA" $(($(bytes_over "$1") - before)) -ge $((2 * $3))
}

# Small blocks travel inside a SEND, large ones by READ and WRITE.
round_trips() {
	round_trip "$1" "$2" 65536 4096
	round_trip "$1" "$2" $((8 * 36864)) 36864
	round_trip "$1" "$2" $((2 * MIB)) "$MIB"
}

# Two workers, so that one has a request out while the other compares.
start_load() {
	local offset bytes=$((DISK_BYTES / 4))

	workers=()
	for offset in 0 "$bytes"; do
		while [[ ! -e $TMP/stop ]]; do
			write_random "$1" "$offset" "$bytes" 65536
			read_back "$1" "$offset" "$bytes" 65536
		done &
		workers+=($!)
	done
}

# Fails if a worker saw an error or a wrong byte.
finish_load() {
	local worker

	: >"$TMP/stop"
	for worker in "${workers[@]}"; do
		wait "$worker"
	done
}

# wait_for_load LINK
wait_for_load() {
	wait_for has_carried "$1" $(($(bytes_over "$1") + MIB / 2))
}

# survives LINK DISK COMMAND...: COMMAND breaks the connection, first between a
# write and its read, then twice under load.
survives() {
	local link=$1 disk=$2

	shift 2
	write_random "$disk" 0 "$MIB" "$MIB"
	break_connection "$@"
	read_back "$disk" 0 "$MIB" "$MIB"

	start_load "$disk"
	for _ in 1 2; do
		wait_for_load "$link"
		break_connection "$@"
	done
	wait_for_load "$link"
	finish_load
	cmp -n $((DISK_BYTES / 4)) "$STORE" "$TMP/data.0"
}

break_connection() {
	local old

	old=$(connections)
	[[ $old ]] || fail "there is no connection to break"
	"$@"
	WAIT=40 wait_for reconnected "$old"
}
