# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # disks.py writes old, new and version
#
# Which rdma_rxe the system has, as packages and kernels come and go.

LOADED=/sys/module/rdma_rxe

# DKMS strips the debug information, so the emulator need not make it.
apt_get() {
	DEBIAN_FRONTEND=noninteractive KCFLAGS=-g0 \
		apt-get -y -o Dpkg::Use-Pty=0 --no-install-recommends "$@" || {
		tail -n 30 /var/lib/dkms/rdma-rxe/*/build/make.log
		return 1
	}
}

built_for() {
	[[ $(dkms status rdma-rxe -k "$1") == "rdma-rxe/$version, $1, x86_64: installed"* ]]
	[[ $(modinfo -k "$1" -n rdma_rxe) == /lib/modules/$1/updates/dkms/rdma_rxe.ko ]]
	[[ $(modinfo -k "$1" -F version rdma_rxe) == "$version" ]]
	[[ $(modinfo -k "$1" -F vermagic rdma_rxe) == "$1 "* ]]
}

ours_is_loaded() {
	[[ $(<$LOADED/version) == "$version" ]]
	[[ $(<$LOADED/srcversion) == "$(modinfo -F srcversion rdma_rxe)" ]]
	modinfo rdma_rxe | grep -E '^(filename|version|signer):' >&3
}

modprobe_loads_the_distributions_module() {
	modprobe -r rdma_rxe
	modprobe rdma_rxe
	[[ $(modinfo -F intree rdma_rxe) == Y ]]
	# A module from outside the kernel's tree has an O there.
	[[ -e $LOADED/taint && -z $(<$LOADED/taint) && ! -e $LOADED/version ]]
	modinfo -n rdma_rxe >&3
}

installing_builds_the_module() {
	apt_get install /mnt/*.deb
	built_for "$old"
}

modprobe_loads_ours_with_its_version() {
	modprobe -r rdma_rxe
	modprobe rdma_rxe
	ours_is_loaded
}

the_module_is_signed_with_the_key_to_enrol() {
	local serial signed

	serial=$(openssl x509 -inform DER -in /var/lib/dkms/mok.pub -noout -serial)
	signed=$(modinfo -F sig_key rdma_rxe | tr -d ': \t\n')
	[[ $serial == "serial=$signed" ]]
}

a_kernel_upgrade_rebuilds_it() {
	[[ $(uname -r) == "$old" && ! -e /lib/modules/$new ]]
	apt_get install /mnt/kernel/*.deb
	built_for "$new"
	dkms status >&3
}

the_new_kernel_boots_with_ours() {
	[[ $(uname -r) == "$new" ]]
	ours_is_loaded
}

removal_leaves_nothing_for_either_kernel() {
	local release

	apt_get remove rdma-rxe-dkms rxe-tools
	for release in "$old" "$new"; do
		[[ $(modinfo -k "$release" -F intree rdma_rxe) == Y ]]
	done
	[[ -z $(find /lib/modules -path '*/updates/*' -type f) ]]
	[[ ! -e /var/lib/dkms/rdma-rxe && ! -e /usr/src/rdma-rxe-$version ]]
	[[ ! -e /usr/share/rxe ]]
}
