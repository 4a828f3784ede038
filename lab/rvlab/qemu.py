# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""QEMU's command line."""

import os
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from . import cache
from .host import LAB, LabError
from .initramfs import initramfs
from .kernels import Kernel

PACKAGES = ("qemu-system-x86", "busybox-static", "iproute2", "kmod", "binutils", "e2fsprogs")
_QEMU = (
    *("qemu-system-x86_64", "-nodefaults", "-no-user-config", "-display", "none"),
    # The default machine routes interrupts by an ACPI program, which is slow to interpret.
    *("-machine", "q35,sata=off,smbus=off"),
)
_KVM = ("-accel", "kvm", "-cpu", "host")
# Emulating the vector and string extensions of "max" is slower than doing without.
_TCG = ("-accel", "tcg", "-cpu", "Nehalem,+smep,+smap")
_TCG_AVX2 = (
    "-accel",
    "tcg",
    "-cpu",
    "Haswell-noTSX,+smap,-pcid,-invpcid,-x2apic,-tsc-deadline,-erms",
)
_KVM_PROBE_SECONDS = 10
_KERNEL_ARGUMENTS = (
    *("console=ttyS0", "loglevel=5", "printk.devkmsg=on", "panic=0"),
    *("mitigations=off", "nokaslr", "audit=0", "cryptomgr.notests"),
    # QEMU translates a library again for each address at which it is loaded.
    "norandmaps",
    # A busy host stops the guest's CPUs for long enough to fail these tests.
    *("no_timer_check", "tsc=reliable"),
)
_STOCK_ARGUMENTS = ("lsm=capability", "initcall_blacklist=init_ima,init_evm,jent_mod_init")
# The test adapter's hardware.  The IOMMU must come before the devices behind it.
_ADAPTER_DEVICES = (
    *("-device", "intel-iommu,intremap=off", "-device", "edu"),
    # Its BAR stands in for a GPU's memory.
    *("-object", "memory-backend-ram,id=gpu,size=32M", "-device", "ivshmem-plain,memdev=gpu"),
)
_KUNIT_ARGUMENTS = ("kunit.enable=1", "kunit.autorun=1")


@dataclass(frozen=True)
class Machine:
    """What the guests of one lab have in common."""

    kernel: Kernel
    guests: int
    cpus: int
    memory: int
    icount: bool
    terminal: bool
    # For sockets and logs.  Only its subdirectory "io" is exported for writing.
    directory: Path
    shared: Path
    # A socket pair for each interface of two guests.  QEMU 7.2 leaves a socket that it has
    # accepted itself blocking, and then stops the whole guest when the other does not read.
    cables: list[tuple[socket.socket, socket.socket]] = field(default_factory=list)
    # Intel MPI does not run without it.
    avx2: bool = False

    @property
    def io(self) -> Path:
        return self.directory / "io"

    def plugs(self, index: int) -> list[int]:
        """The descriptors of one guest's ends of the cables."""
        return [cable[index].fileno() for cable in self.cables]


def _probe_kvm(kernel: Kernel, into: Path) -> None:
    """Boots a kernel to its panic for want of a root: nested KVM can open and yet not run."""
    boot = ("-kernel", str(kernel.image), "-append", "console=ttyS0 quiet panic=-1")
    argv = (*_QEMU, *_KVM, "-m", "512", "-no-reboot", "-serial", "stdio", *boot)
    try:
        done = subprocess.run(
            argv, input=b"", capture_output=True, timeout=_KVM_PROBE_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return
    if b"Unable to mount root" in done.stdout:
        (into / "works").touch()


def uses_kvm(kernel: Kernel) -> bool:
    choice = os.environ.get("RV_LAB_ACCEL")
    if choice not in (None, "kvm", "tcg"):
        raise LabError(f"RV_LAB_ACCEL is {choice!r}; it can be kvm or tcg")
    if choice:
        return choice == "kvm"
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    boot = cache.digest(Path("/proc/sys/kernel/random/boot_id").read_text())
    return (cache.entry(f"kvm-{boot}", lambda path: _probe_kvm(kernel, path)) / "works").exists()


def _value(path: Path) -> str:
    return str(path).replace(",", ",,")


def _processor(machine: Machine) -> list[str]:
    if machine.icount:
        return [*_TCG, "-smp", "1", "-icount", "shift=0,sleep=off"]
    emulated = _TCG_AVX2 if machine.avx2 else _TCG
    return [*(_KVM if uses_kvm(machine.kernel) else emulated), "-smp", str(machine.cpus)]


def _export(tag: str, path: Path, options: str = "") -> list[str]:
    where = f"path={_value(path)},mount_tag={tag}"
    return ["-virtfs", f"local,{where},security_model=none,multidevs=remap{options}"]


def _network(machine: Machine, index: int) -> list[str]:
    argv = []
    for nic in range(machine.guests):
        device = f"virtio-net-pci,id=eth{nic},mac=52:54:00:00:0{nic}:0{index + 1},romfile="
        # A lone guest's interface has no back end: it has a carrier and drops what it sends.
        if machine.guests == 2:
            argv += ["-netdev", f"socket,id=net{nic},fd={machine.plugs(index)[nic]}"]
            device += f",netdev=net{nic}"
        argv += ["-device", device]
    return argv


def _kernel_arguments(kernel: Kernel) -> list[str]:
    arguments = [*_KERNEL_ARGUMENTS, *(_STOCK_ARGUMENTS if kernel.root else _KUNIT_ARGUMENTS)]
    if kernel.personality:
        arguments.append("intel_iommu=on")
        # An rxe that is built in cannot be unloaded to make way for the test adapter.
        if not kernel.root:
            arguments.append("initcall_blacklist=rxe_module_init")
    return arguments


def command(machine: Machine, index: int, console: int, control: int, monitor: int) -> list[str]:
    """The command that runs one guest, given the descriptors of three connected sockets."""
    paths = (f'lab_dir="{LAB}"', f'lab_io="{machine.io}"', f'lab_shared="{machine.shared}"')
    argv = [
        # The guest ends with the program that started it, however that ends.
        *("setpriv", "--pdeathsig", "KILL", *_QEMU, *_processor(machine)),
        *("-m", str(machine.memory), "-kernel", str(machine.kernel.image)),
        *("-initrd", str(initramfs(machine.kernel))),
        *("-append", " ".join((*_kernel_arguments(machine.kernel), *paths))),
        *(_ADAPTER_DEVICES if machine.kernel.personality else ()),
        *("-chardev", f"socket,id=console,fd={console}", "-serial", "chardev:console"),
        *("-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor,mode=control"),
        *("-chardev", f"socket,id=control,fd={control}", "-device", "virtio-serial-pci"),
        *("-device", "virtserialport,chardev=control,nr=1"),
        *_export("root", Path("/"), ",readonly=on"),
        *_export("io", machine.io),
        *_export("shared", machine.shared),
        *_network(machine, index),
    ]
    if machine.terminal and index == 0:
        argv += ["-chardev", "stdio,id=tty,signal=off", "-device", "virtconsole,chardev=tty"]
    return argv
