# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""The part of compat/ that one kernel needs, as found by the probes of compat/Kbuild."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rvlab import TOP
from rvlab.host import run

from .layout import DRIVER

_COMPAT = TOP / "compat"
_SHIM = re.compile(r"^#ifdef (RV_LACKS_\w+)\n(.*?)^#endif\n\n", re.MULTILINE | re.DOTALL)
_OPENING_COMMENT = re.compile(r"^/\* What older kernels lack\..*?\*/$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Shims:
    # By their names in the kernel tree.
    files: dict[str, bytes]
    # For the end of the driver's Makefile.
    rules: str


def _probe(kernel: Path) -> list[str]:
    """Returns the compiler flags that an external module would get."""
    with tempfile.TemporaryDirectory() as name:
        # A link spares make the spaces in the kernel's path.
        Path(name, "linux").symlink_to(kernel)
        Path(name, "driver.mk").touch()
        dialects = " ".join(re.findall(r"-std=\w+", (kernel / "Makefile").read_text()))
        settings = ("src=.", "srctree=linux", f"KBUILD_CFLAGS={dialects}")
        make = ("make", "-s", "-f", _COMPAT / "Kbuild", *settings)
        return run(*make, "--eval", "flags: ; @echo $(ccflags-y)", "flags", cwd=Path(name)).split()


def needed_by(kernel: Path) -> Shims:
    flags = _probe(kernel)
    files, rules = {}, ""

    if dialect := [flag for flag in flags if flag.startswith(("-std=", "-W"))]:
        rules += f"ccflags-y += {' '.join(dialect)}\n"

    header = (_COMPAT / "compat.h").read_text()
    lacking = {shim[1] for shim in _SHIM.finditer(header) if f"-D{shim[1]}" in flags}
    if lacking:
        header = _SHIM.sub(lambda shim: f"{shim[2]}\n" if shim[1] in lacking else "", header)
        header = _OPENING_COMMENT.sub("/* What this kernel lacks.  Every file gets it. */", header)
        files[f"{DRIVER}/compat/compat.h"] = header.encode()
        rules += f"ccflags-y += -include $(srctree)/{DRIVER}/compat/compat.h\n"

    for directory in re.findall(r"-I\./overlay/compat/(\S+)", " ".join(flags)):
        for file in (_COMPAT / directory).rglob("*.h"):
            files[f"{DRIVER}/{file.relative_to(TOP)}"] = file.read_bytes()
        rules += f"ccflags-y += -I$(srctree)/{DRIVER}/compat/{directory}\n"
    return Shims(files, rules and f"\n{rules}")
