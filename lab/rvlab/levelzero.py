# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Builds lab/gpu: the stand-in for Level Zero, and the program that sends from its memory."""

from . import debian
from .host import BUILD, LAB, TOP, run
from .libfabric import LEVEL_ZERO_PACKAGES, Libfabric

_SOURCES = LAB / "gpu"
_SHARED = TOP / "tools/testing/selftests/rv/lib"
_COMPILE = ("gcc", "-O2", "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread")
_SONAME = "libze_loader.so.1"

DIRECTORY = BUILD / "gpu"
GPU_CHECK = DIRECTORY / "gpu_check"


def build(libfabric: Libfabric) -> None:
    """A job gets the stand-in by having DIRECTORY on its library path."""
    debian.require("gcc", *LEVEL_ZERO_PACKAGES)
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    library = DIRECTORY / _SONAME
    shared = ("-shared", "-fPIC", f"-Wl,-soname,{_SONAME}")
    run(*_COMPILE, *shared, "-o", library, *sorted(_SOURCES.glob("ze_*.c")))

    fabric = (libfabric.prefix / "lib/libfabric.so.1").resolve()
    headers = (f"-I{_SHARED}", f"-I{fabric.parents[1]}/include")
    sources = (_SOURCES / "gpu_check.c", _SHARED / "util.c", _SHARED / "tcp.c")
    run(*_COMPILE, *headers, "-o", GPU_CHECK, *sources, library, fabric)
