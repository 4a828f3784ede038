# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Downloads and kernels, kept between runs and shared between clones."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("RV_LAB_CACHE", _USER_CACHE / "rv-lab")).resolve()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Excludes other threads and processes that name the same path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def entry(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns a directory of the cache, which fill() populates on first use.

    Kernel build directories hold their own path, so an entry is filled in
    place and marked when it is whole.
    """
    path = CACHE / name
    mark = path / ".complete"
    if not mark.exists():
        with locked(path):
            if not mark.exists():
                shutil.rmtree(path, ignore_errors=True)
                path.mkdir()
                fill(path)
                mark.touch()
    # prune() goes by this, and must not take what another clone is about to load.
    os.utime(mark)
    return path


def prune(directory: Path, keep: int) -> None:
    """Removes all whole entries of a directory but those that were used last."""
    with locked(directory):
        marks = sorted(directory.glob("*/.complete"), key=lambda mark: mark.stat().st_mtime)
        for mark in marks[:-keep]:
            mark.unlink()
            shutil.rmtree(mark.parent)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
