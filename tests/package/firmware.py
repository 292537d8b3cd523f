# SPDX-License-Identifier: GPL-2.0
"""Secure Boot for the guest: OVMF with Microsoft's keys, shim and GRUB.

Their packages are only unpacked. Installed, they would take over this
machine's boot.
"""

import shutil

from vm import cache
from vm.host import output

PACKAGES = ("ovmf", "shim-signed", "shim-helpers-amd64-signed",
            "grub-efi-amd64-signed")
FILES = {
    "code.fd": "usr/share/OVMF/OVMF_CODE_4M.secboot.fd",
    "vars.fd": "usr/share/OVMF/OVMF_VARS_4M.ms.fd",
    "esp/EFI/BOOT/BOOTX64.EFI": "usr/lib/shim/shimx64.efi.signed",
    "esp/EFI/BOOT/mmx64.efi": "usr/lib/shim/mmx64.efi.signed",
    "esp/EFI/BOOT/grubx64.efi":
        "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"}


def _unpack(into):
    output("apt-get", "download", *PACKAGES, cwd=into)
    for deb in list(into.glob("*.deb")):
        output("dpkg-deb", "-x", deb, into)
        deb.unlink()


def qemu_args(work, kernel, initrd, append):
    """Firmware with no key enrolled. The files are named from `work`."""
    unpacked = cache.entry(f"package/firmware-{cache.key(PACKAGES)}", _unpack)
    folder = work / "firmware"
    shutil.rmtree(folder, ignore_errors=True)
    for name in "BOOT", "debian":
        (folder / "esp/EFI" / name).mkdir(parents=True)
    for name, source in FILES.items():
        shutil.copy(unpacked / source, folder / name)
    for file in kernel, initrd:
        shutil.copy(file, folder / "esp")
    (folder / "esp/EFI/debian/grub.cfg").write_text(
        f"linux /{kernel.name} {append}\ninitrd /{initrd.name}\nboot\n")
    return ["-machine", "smm=on",
            "-global", "driver=cfi.pflash01,property=secure,value=on",
            "-drive", "if=pflash,format=raw,file=firmware/code.fd,readonly=on",
            "-drive", "if=pflash,format=raw,file=firmware/vars.fd",
            "-drive", "if=none,id=esp,file=fat:firmware/esp,readonly=on",
            # Last on the bus, so that the other disks keep their names.
            "-device", "virtio-blk-pci,drive=esp,addr=0x10,bootindex=0"]
