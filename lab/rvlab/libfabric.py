# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""A libfabric whose PSM3 has rv: built from Debian's source, or installed by the user."""

import argparse
import shutil
from pathlib import Path

from . import cache, debian, suites
from .host import BUILD, TOP, run, say

SCRIPTS = TOP / "packaging/psm3"
HEADERS = TOP / "include/uapi"
SUITE = "trixie"
# Of libfabric_2.1.0.orig.tar.xz
SHA256 = "1a66369772d5bb151737214af1c478993e969cf298e8f9ed369e7a2ab8d8c6df"
PACKAGES = (
    *("gcc", "libc6-dev", "make", "autoconf", "automake", "libtool", "pkgconf"),
    *("libnuma-dev", "uuid-dev", "libibverbs-dev", "librdmacm-dev", "ibverbs-providers"),
)
LEVEL_ZERO_PACKAGES = ("libze-dev", "libdrm-dev")
_BUILDS_KEPT = 3


def source() -> Path:
    def fill(into: Path) -> None:
        suites.unpack_upstream(SUITE, "libfabric", SHA256, into)

    return cache.entry(f"libfabric-source-{SHA256[:12]}", fill)


def _build(part: str, origin: Path, oneapi: bool) -> Path:
    script = SCRIPTS / ("build-oneapi" if oneapi else "build")
    kind = f"{part}-oneapi" if oneapi else part

    def fill(into: Path) -> None:
        say(f"building {kind} in {into}; this happens once")
        # The result is shared, so it must not depend on who happens to ask first.
        ignored = ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "CONFIGURE_FLAGS")
        run("env", *(f"--unset={name}" for name in ignored), script, part, origin, into)

    inputs = (*sorted({SCRIPTS / "build", script}), HEADERS / "rdma/rv_user_ioctls.h")
    work = cache.entry(f"{kind}/{cache.digest(SHA256, *(f.read_text() for f in inputs))}", fill)
    cache.prune(work.parent, _BUILDS_KEPT)
    return work


def build(fabtests: bool = True, oneapi: bool = False) -> Path:
    """Returns the cache's directory with "tree" and "prefix", which is built on first use."""
    debian.require(*PACKAGES, *(LEVEL_ZERO_PACKAGES if oneapi else ()))
    work = _build("libfabric", source(), oneapi)
    return _build("fabtests", work, oneapi) if fabtests else work


def install(prefix: Path, fabtests: bool = True, oneapi: bool = False) -> None:
    run(SCRIPTS / "install", build(fabtests, oneapi) / "prefix", prefix)


class Libfabric:
    """An installed libfabric, with the env.sh that selects it; the type of an argument."""

    def __init__(self, prefix: str | Path) -> None:
        self.prefix = Path(prefix).resolve()
        libraries = sorted(self.prefix.glob("lib*/**/libfabric.so.1"))
        if not libraries:
            raise argparse.ArgumentTypeError(f"{prefix} has no lib/libfabric.so.1")
        if not (self.prefix / "modulefiles/rv-psm3").exists():
            self._stand_in(libraries[0].parent)
        self.environment = self.prefix / "env.sh"

    def _stand_in(self, libdir: Path) -> None:
        """Gives a prefix that is not from "make psm3" the same shape, without writing to it."""
        stand_in = BUILD / "libfabric" / cache.digest(str(self.prefix))
        shutil.rmtree(stand_in, ignore_errors=True)
        stand_in.mkdir(parents=True)
        (stand_in / "lib").symlink_to(libdir)
        (stand_in / "bin").symlink_to(self.prefix / "bin")
        run(SCRIPTS / "describe", stand_in, stand_in)
        self.prefix = stand_in

    @classmethod
    def default(cls, fabtests: bool = True, oneapi: bool = False) -> "Libfabric":
        """The one from Debian's source, in a place where no "make psm3" replaces it."""
        scripts = (file.read_text() for file in sorted(SCRIPTS.iterdir()))
        prefix = BUILD / "libfabric" / cache.digest(str(build(fabtests, oneapi)), *scripts)
        with cache.locked(prefix):
            if not (prefix / ".files").exists():
                install(prefix, fabtests, oneapi)
        return cls(prefix)

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / name
