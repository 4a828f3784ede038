# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Builds the test adapter: the kernel's rxe with the patches and files of lab/adapter."""

import shutil
from pathlib import Path

from . import cache, debian, kernels
from .host import JOBS, LAB, run, say
from .module import LOG, TOOLCHAIN

_RXE = "drivers/infiniband/sw/rxe"
_KEPT_BUILDS = 4
_PATCHES = sorted(LAB.glob("adapter/patches/*.patch"))
_FILES = sorted(filter(Path.is_file, (*LAB.glob("adapter/*"), *LAB.glob("tests/adapter/*"))))


def _build(kernel: kernels.Kernel, into: Path) -> None:
    debian.require("patch", *TOOLCHAIN)
    say(f"building the test adapter for Linux {kernel.release}")
    tree = into / "tree"
    shutil.copytree(kernels.source() / _RXE, tree / _RXE)
    for patch in _PATCHES:
        run("patch", "-p1", "--no-backup-if-mismatch", "-d", tree, "-i", patch)
    for file in _FILES:
        shutil.copy(file, tree / _RXE)
    # A guest would spend seconds on debugging information, and the build on making it.
    options = ("W=1", "CONFIG_RDMA_RXE=m", "CONFIG_DEBUG_INFO_BTF_MODULES=", "KCFLAGS=-g0")
    log = run("make", "-C", kernel.kdir, f"M={tree / _RXE}", f"-j{JOBS}", *options, "modules")
    (into / LOG).write_text(log)
    for module in (tree / _RXE).glob("*.ko"):
        shutil.move(module, into)
    shutil.rmtree(tree)
    cache.prune(into.parent, _KEPT_BUILDS)


def build_adapter(kernel: kernels.Kernel) -> Path:
    """Returns the directory of rdma_rxe.ko, and of adapter_probe.ko, which tests it."""
    texts = (file.read_text() for file in (*_PATCHES, *_FILES, Path(__file__)))
    key = cache.digest(str(kernel.kdir), *texts)
    return cache.entry(f"adapters/{key}", lambda path: _build(kernel, path))
