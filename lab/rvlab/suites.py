# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Packages of another Debian release, from the host's mirror.  The host's apt does not see them."""

import hashlib
import re
import tempfile
from pathlib import Path

from . import debian
from .host import LabError, run, say

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _mirror(label: str) -> str:
    wanted = ("--format", "$(REPO_URI)", "Origin: Debian", f"Label: {label}")
    if mirrors := run("apt-get", "indextargets", *wanted).split():
        return mirrors[0]
    raise LabError(f'apt knows no mirror of {label}; run "apt-get update"')


class Suite:
    """One suite's package lists, in a directory that also receives the downloads."""

    def __init__(self, name: str, state: Path, kind: str = "deb") -> None:
        debian.require("debian-archive-keyring")
        (state / "lists/partial").mkdir(parents=True)
        index = "Sources" if kind == "deb-src" else "Packages"
        mirror = _mirror("Debian-Security" if name.endswith("-security") else "Debian")
        (state / "sources.list").write_text(
            f"{kind} [signed-by={_KEYRING} target={index}] {mirror} {name} main\n"
        )
        settings = (
            *(f"Dir::Etc::SourceList={state}/sources.list", "Dir::Etc::SourceParts=-"),
            *(f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}"),
            # Or apt would prefer the host's own version of a package, where that is later.
            "Dir::State::status=/dev/null",
        )
        self._name, self._state = name, state
        self._options = [f"--option={setting}" for setting in settings]
        self.apt_get("update")

    def apt_get(self, *request: str) -> None:
        run("apt-get", *self._options, *request, cwd=self._state)

    def dependency(self, package: str, pattern: str) -> str:
        """Names the dependency of a package that matches the pattern."""
        listing = run("apt-cache", *self._options, "depends", package)
        if found := re.search(rf"Depends: ({pattern})$", listing, re.MULTILINE):
            return found[1]
        raise LabError(f"{package} of Debian's {self._name} depends on nothing like {pattern}")

    def unpack(self, packages: list[str], into: Path) -> None:
        """Downloads packages and unpacks their files."""
        say(f"downloading {' '.join(packages)} of Debian's {self._name} into {into}")
        self.apt_get("download", *packages)
        for archive in self._state.glob("*.deb"):
            run("dpkg-deb", "-x", archive, into)
            archive.unlink()


def unpack(suite: str, packages: list[str], into: Path) -> None:
    with tempfile.TemporaryDirectory(dir=into) as name:
        Suite(suite, Path(name)).unpack(packages, into)


def unpack_upstream(suite: str, package: str, sha256: str, into: Path) -> None:
    """Unpacks a source package as its authors released it, without Debian's patches."""
    debian.require("xz-utils")
    say(f"downloading the source of {package} of Debian's {suite} into {into}")
    with tempfile.TemporaryDirectory(dir=into) as name:
        sources = Suite(suite, Path(name), "deb-src")
        sources.apt_get("source", "--download-only", "--tar-only", package)
        archive = next(Path(name).glob(f"{package}_*.orig.tar.*"))
        found = hashlib.sha256(archive.read_bytes()).hexdigest()
        if found != sha256:
            raise LabError(f"{archive.name} has the SHA-256 {found}, and not {sha256}")
        run("tar", "--strip-components=1", "--no-same-owner", "-xf", archive, "-C", into)
