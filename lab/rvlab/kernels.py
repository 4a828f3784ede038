# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""The guests' kernels: Debian's own, and a debug kernel built from Debian's source."""

import re
import shutil
import struct
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import cache, debian, suites
from .host import JOBS, LAB, TOP, LabError, run, say

# Each name's metapackages end like this, and lead to the current ABI.
_STOCK = {"5.10": "amd64", "6.1": "amd64", "6.12": "6.12-amd64"}
# Where those come from that the host's own release lacks.
_SUITES = {"5.10": "bullseye-security"}
_SOURCE = "linux-source-6.12"
_CORE_PATCHES = TOP / "kernel-patches/linux-6.12"
# Checked code is slow to compile and to emulate.  So KASAN checks the code that is handed rv's
# objects, and UBSAN the code that computes with rv's numbers.  rv.ko itself gets both.
_RDMA = "drivers/infiniband/%"
_CHECKED_DIRECTORIES = {
    "KASAN": f"{_RDMA} fs lib mm net/netlink kernel kernel/cgroup kernel/dma kernel/locking"
    " kernel/rcu kernel/sched kernel/time",
    "UBSAN": _RDMA,
}
# These checkers run on every lock and every free, and need no checking themselves.
_CHECKERS = ("lockdep", "debugobjects", "kmemleak", "stacktrace")
_DEBUG_VARIABLES = (
    *(
        f"{sanitizer}_SANITIZE=$(if $(filter {directories},$(obj)),,n)"
        for sanitizer, directories in _CHECKED_DIRECTORIES.items()
    ),
    *(f"KASAN_SANITIZE_{checker}.o=n" for checker in _CHECKERS),
    # These save a fifth of the compiler's time; rv.ko is built without them.  At -O1, a kernel
    # with CONFIG_PARAVIRT cannot patch its own calls and does not boot.
    "KCFLAGS=-O1 -ftrack-macro-expansion=0",
)
# As in "6.12+irdma", the test adapter takes the place of rxe.  It is made from 6.12's source.
PERSONALITIES = ("plain", "irdma", "mlx5", "bnxt_re", "hfi1")
_WITH_ADAPTER = (f"{base}+{name}" for base in ("6.12", "debug") for name in PERSONALITIES)
KERNELS = (*_STOCK, "debug", *_WITH_ADAPTER)
DEFAULT_KERNEL = "6.12"
PACKAGES = ("gcc", "make", "bc", "bison", "flex", "libelf-dev", "libssl-dev", "xz-utils")


@dataclass(frozen=True)
class Kernel:
    name: str
    image: Path
    kdir: Path
    # Holds lib/modules/<release>; None if everything is built in.
    root: Path | None
    # The test adapter's personality; None for rxe itself.
    personality: str | None = None

    @property
    def debug(self) -> bool:
        return self.name == "debug"

    @property
    def leases_mrs(self) -> bool:
        """Whether its RDMA core has the patches that USER mode needs."""
        tables = self.kdir.glob("*.symvers")
        return any("\tib_uverbs_lease_mr\t" in table.read_text() for table in tables)

    @property
    def release(self) -> str:
        header = (self.kdir / "include/generated/utsrelease.h").read_text()
        return header.split('"')[1]


def _stock_packages(name: str, dependency: Callable[[str, str], str]) -> list[str]:
    """Names the image, the headers, and what those need."""
    image = dependency(f"linux-image-{_STOCK[name]}", r"linux-image-\S+")
    headers = dependency(f"linux-headers-{_STOCK[name]}", r"linux-headers-\S+")
    common = dependency(headers, r"linux-headers-\S+-common")
    return [image, headers, common, dependency(headers, r"linux-kbuild-\S+")]


def _unpack_stock(name: str, root: Path) -> None:
    debian.require("kmod")
    if name in _SUITES:
        with tempfile.TemporaryDirectory(dir=root) as state:
            suite = suites.Suite(_SUITES[name], Path(state))
            packages = _stock_packages(name, suite.dependency)
            suite.unpack(packages, root)
        # The headers ask for their own release's version of gcc, which the host lacks.
        variables = root / "usr/src" / packages[1] / ".kernelvariables"
        variables.write_text(re.sub(r"gcc-\d+", "gcc", variables.read_text()))
    else:
        packages = _stock_packages(name, debian.dependency)
        debian.unpack(packages, root)
    image, headers, *_ = packages

    # The headers' Makefile names the place where dpkg would have put them.
    makefile = root / "usr/src" / headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    run("depmod", "-b", root, image.removeprefix("linux-image-"))


def _extract_vmlinux(bzimage: Path, into: Path) -> None:
    """Decompresses a kernel, which takes an emulated CPU seconds at each boot."""
    debian.require("xz-utils", "zstd")
    # Documentation/arch/x86/boot.rst; the payload's last four bytes are its size.
    data = bzimage.read_bytes()
    offset, length = struct.unpack_from("<II", data, 0x248)
    payload = data[(data[0x1F1] + 1) * 512 + offset :][: length - 4]
    tool, suffix = ("xz", "xz") if payload.startswith(b"\xfd7zXZ") else ("zstd", "zst")
    packed = into / f"vmlinux.{suffix}"
    packed.write_bytes(payload)
    run(tool, "-d", packed)
    packed.unlink(missing_ok=True)


def _stock(name: str) -> Kernel:
    root = cache.entry(f"stock-{name}", lambda path: _unpack_stock(name, path))
    bzimage = next(root.glob("boot/vmlinuz-*"))
    image = cache.entry(bzimage.name, lambda path: _extract_vmlinux(bzimage, path)) / "vmlinux"
    return Kernel(name, image, next(root.glob("usr/src/linux-headers-*-amd64")), root)


def _unpack_source(into: Path) -> None:
    debian.require("xz-utils")
    debian.unpack([_SOURCE], into)
    run("tar", "-I", "xz -T0", "-xf", into / f"usr/src/{_SOURCE}.tar.xz", "-C", into)
    shutil.rmtree(into / "usr")


def source() -> Path:
    """The kernel's source tree, for the debug kernel, checkpatch and the kselftest harness."""
    return cache.entry("source", _unpack_source) / _SOURCE


def config_options(configs: tuple[str, ...]) -> list[str]:
    """The options that files of lab/config turn on."""
    text = "".join((LAB / "config" / config).read_text() for config in configs)
    return re.findall(r"^CONFIG_.*", text, re.MULTILINE)


def _patched_source(patches: Sequence[Path], into: Path) -> Path:
    debian.require("patch")
    # patch replaces the files that it changes, so the others can be links.
    run("cp", "-al", f"{source()}/.", into)
    for patch in patches:
        run("patch", "-p1", "--fuzz=0", "--no-backup-if-mismatch", "-d", into, "-i", patch)
    return into


def build(
    name: str,
    configs: tuple[str, ...],
    targets: tuple[str, ...],
    variables: tuple[str, ...] = (),
    patches: Sequence[Path] = (),
) -> Path:
    """Returns the build directory of allnoconfig plus files of lab/config, built on first use."""
    options = config_options(configs)

    def fill(into: Path) -> None:
        debian.require(*PACKAGES)
        tree = _patched_source(patches, into / "src") if patches else source()
        make = ("make", "-C", str(tree), f"O={into}", *variables)
        say(f"building the {name} kernel in {into}; this happens once")
        wanted = into / "wanted.config"
        wanted.write_text("\n".join(options) + "\n")
        run(*make, f"KCONFIG_ALLCONFIG={wanted}", "allnoconfig")
        if dropped := set(options) - set((into / ".config").read_text().splitlines()):
            raise LabError(f"Kconfig dropped {' '.join(sorted(dropped))}")
        run(*make, f"-j{JOBS}", *targets)

    texts = (patch.read_text() for patch in patches)
    return cache.entry(f"{name}-{cache.digest(*options, *variables, *texts)}", fill)


def _debug() -> Kernel:
    configs = ("guest.config", "lean.config", "debug.config")
    patches = sorted(_CORE_PATCHES.glob("*.patch"))
    kdir = build("debug", configs, ("bzImage", "modules"), _DEBUG_VARIABLES, patches)
    return Kernel("debug", kdir / "arch/x86/boot/bzImage", kdir, None)


def kernel(name: str) -> Kernel:
    """Returns a kernel, downloading or building it on first use."""
    if name not in KERNELS:
        raise LabError(f"no kernel is called {name!r}; there are {', '.join(KERNELS)}")
    base, _, personality = name.partition("+")
    return replace(_stock(base) if base in _STOCK else _debug(), personality=personality or None)
