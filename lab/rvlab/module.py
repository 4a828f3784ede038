# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Builds this tree's rv.ko for a guest kernel."""

import filecmp
import shutil
from functools import partial
from pathlib import Path

from . import cache, debian, kernels
from .host import BUILD, JOBS, TOP, run, say

BUILD_MODULE = TOP / "compat/build-module"
TOOLCHAIN = ("gcc", "make", "libelf1", "pahole")
TEST_OPTIONS = ("CONFIG_INFINIBAND_RV_FAULT_INJECTION=y", "CONFIG_INFINIBAND_RV_KUNIT_TEST=y")
_OPTIONS = {
    "debug": (*TEST_OPTIONS, "RV_GCOV=y"),
    # Its 9p reads a page at a time, so debugging information would add a minute to a boot.
    "5.10": ("CONFIG_DEBUG_INFO=",),
}
_KEPT_MODULES = 24
# Beside rv.ko: what its build printed.
LOG = "build.log"


def _fingerprint(kernel: kernels.Kernel) -> str:
    paths = (path for part in ("compat", "drivers", "include") for path in (TOP / part).rglob("*"))
    files = sorted(path for path in paths if path.is_file())
    texts = (f"{file.relative_to(TOP)}\0{file.read_bytes().hex()}" for file in files)
    return cache.digest(str(kernel.kdir), Path(__file__).read_text(), *texts)


def _build(kernel: kernels.Kernel, into: Path, keep: Path) -> None:
    debian.require(*TOOLCHAIN)
    say(f"building rv.ko for Linux {kernel.release}")
    options = _OPTIONS.get(kernel.name, ())
    log = run(BUILD_MODULE, kernel.kdir, into, f"-j{JOBS}", "W=1", *options)
    (keep / LOG).write_text(log)
    # An object that is up to date would not repeat its warnings in the next log.
    if "warning:" in log:
        for file in into.glob("*/*.o"):
            file.unlink()
    # gcov needs the compiler's notes to read this module's counters.
    for file in (into / "rv.ko", *into.glob("*/*.gcno")):
        shutil.copy(file, keep)
    cache.prune(keep.parent, _KEPT_MODULES)


def build_module(kernel: str | kernels.Kernel = kernels.DEFAULT_KERNEL) -> Path:
    """Returns build/<kernel>/rv.ko.  Sources that any clone has built are not built again."""
    if isinstance(kernel, str):
        kernel = kernels.kernel(kernel)
    into = BUILD / kernel.name
    with cache.locked(into):
        built = cache.entry(f"modules/{_fingerprint(kernel)}", partial(_build, kernel, into))
        into.mkdir(exist_ok=True)
        for file in (built / "rv.ko", built / LOG, *built.glob("*.gcno")):
            # A running guest may be reading the copy that is there.
            copy = into / file.name
            if not (copy.exists() and filecmp.cmp(file, copy, shallow=False)):
                shutil.copy(file, copy)
    return into / "rv.ko"
