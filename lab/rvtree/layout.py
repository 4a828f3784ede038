# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Where things are, in this repository and in a kernel tree."""

from pathlib import Path

from rvlab import TOP, LabError

DRIVER = "drivers/infiniband/ulp/rv"
PATCHES = TOP / "kernel-patches"


def kernel_tree(path: Path) -> Path:
    """Resolves the path of a kernel's source, which must not have rv yet."""
    tree = path.expanduser().resolve()
    landmarks = ("MAINTAINERS", "Makefile", "include/rdma/ib_verbs.h")
    if not all((tree / name).is_file() for name in landmarks):
        raise LabError(f"{path} is not the source tree of a kernel")
    if (tree / DRIVER).exists():
        raise LabError(f"{path} contains rv already, in {DRIVER}")
    return tree
