# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# NFS 4.1 over RDMA, with the kernel's client and server and no daemon.

# shellcheck source=tests/guest/lib/storage.sh
. "${BASH_SOURCE[0]%/*}/lib/storage.sh"

NFSD=/proc/fs/nfsd
MOUNT=/run/nfs
# insecure, async, no_subtree_check, fsid
EXPORT_FLAGS=$((0x2 | 0x10 | 0x400 | 0x2000))

# Fills the caches that rpc.mountd would.
export_store() {
	local rpc=/proc/net/rpc expiry=$((EPOCHSECONDS + 86400))

	echo "nfsd $CLIENT_ADDR $expiry client" >$rpc/auth.unix.ip/channel
	echo "client $STORE_DIR $expiry $EXPORT_FLAGS 65534 65534 0" >$rpc/nfsd.export/channel
	printf '%s\n' "client 1 \\x00000000 $expiry $STORE_DIR" >$rpc/nfsd.fh/channel
}

# The server listens on RDMA alone, so the client has nothing to fall back to.
start_nfs() {
	stop_nfs
	fixture "$1"
	modprobe -a nfsd nfsv4 rpcrdma
	make_store
	[[ -e $NFSD/threads ]] || mount -t nfsd nfsd $NFSD
	echo "-3 +4" >$NFSD/versions
	# The least there is: only nfsdcld could tell the server to skip it.
	echo 10 >$NFSD/nfsv4gracetime
	echo "rdma 20049" >$NFSD/portlist
	echo 4 >$NFSD/threads
	export_store
	mkdir -p $MOUNT
	mount -i -t nfs4 "$SERVER_ADDR:/" $MOUNT \
		-o "vers=4.1,proto=rdma,port=20049,addr=$SERVER_ADDR,clientaddr=$CLIENT_ADDR"
	wait_for file_is $NFSD/v4_end_grace Y
}

stop_nfs() {
	[[ $(</proc/mounts) != *" $MOUNT "* ]] || umount -i -f $MOUNT
	[[ ! -e $NFSD/threads ]] || echo 0 >$NFSD/threads
}

# If a request has the transport locked just then, sunrpc never wakes the writer.
set_address() {
	timeout -s KILL $((2 * SLOWDOWN)) tee "$1/dstaddr" <<<"$SERVER_ADDR" >/dev/null
}

# Setting a transport's address drops its connection; a request makes a new one.
# The server's back channel is listed too, and sunrpc oopses if that is set.
drop_connection() {
	local path

	for path in /sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma; do
		if grep -qsx dst_port=20049 "$path/xprt_info"; then
			WAIT=40 wait_for set_address "$path"
			break
		fi
	done
	stat -f $MOUNT >/dev/null
}

# Odd sizes need XDR padding, and the page cache sends many pages at once.
cached_file_round_trips() {
	head -c $((MIB + 1)) /dev/urandom >"$TMP/odd"
	cp "$TMP/odd" $MOUNT/odd
	cmp "$TMP/odd" "$STORE_DIR/odd"
	dd if=$MOUNT/odd bs=100003 iflag=direct status=none | cmp - "$TMP/odd"
	rm $MOUNT/odd
}

data_survives_reconnects() {
	start_nfs "$1"
	round_trip "$1" $MOUNT/disk 5010 501
	round_trips "$1" $MOUNT/disk
	cached_file_round_trips
	survives "$1" $MOUNT/disk drop_connection
	stop_nfs
	wait_for no_connection_is_left
}

for link in local wire; do
	TEST_TIMEOUT=120 check data_survives_reconnects "$link"
done
stop_nfs
[[ ! -d /sys/module/rpcrdma ]] || wait_for rmmod rpcrdma
