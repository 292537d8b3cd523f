# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Both ways of signing in Documentation/install.md, before and after the reboot
# at which their keys are enrolled.

KEYS=(/var/lib/dkms/mok.pub /root/mok.pub)

# from_the_manual PATTERN: runs the command that has it, which takes two lines.
from_the_manual() {
	grep -A 1 -- "$1" /usr/share/doc/rdma-rxe-dkms/install.md | sh -e
}

# rejected COMMAND...
rejected() {
	[[ $("$@" 2>&1) == *"Key was rejected by service"* ]]
}

secure_boot_rejects_ours_until_its_key_is_enrolled() {
	dpkg -i /mnt/mokutil/*.deb
	[[ $(mokutil --sb-state) == "SecureBoot enabled" ]]
	rejected modprobe rdma_rxe
}

mokutil_takes_both_keys() {
	from_the_manual '^openssl req'
	printf 'once\nonce\n' | mokutil --import "${KEYS[@]}"
	[[ $(mokutil --list-new | grep -c '^\[key') == 2 ]]
}

both_keys_are_enrolled() {
	local key

	[[ $(mokutil --sb-state) == "SecureBoot enabled" ]]
	for key in "${KEYS[@]}"; do
		[[ $(mokutil --test-key "$key") == *"is already "* ]]
	done
}

# To save a build, DKMS's module loses its signature and stands in for that of
# "make install".
sign_file_makes_an_unsigned_module_load() {
	local module

	module=/lib/modules/$(uname -r)/updates/rdma_rxe.ko
	strip --strip-debug -o "$module" "$(modinfo -n rdma_rxe)"
	systemctl stop rxe0
	rmmod rdma_rxe
	rejected insmod "$module"
	from_the_manual '/scripts/sign-file '
	[[ $(modinfo -F signer "$module") == rdma_rxe ]]
	insmod "$module"
	systemctl start rxe0
	give_eth0_an_address
}
