# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Checks that the driver's calls go down its layers.  See docs/rv-layers.rst."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from .host import run

# From the bottom up.  A file's name starts with its layer; all may include rv.h.
LAYERS = ("rv", "base", "mem", "event", "conn", "rank", "cmd", "main")
# Below the command layer, only the ring and the hit table share a layout with user space.
_SHARED_LAYOUTS = {
    "event": {"rv_ring_header", "rv_event"},
    "mem": {"rv_hit_entry", "rv_hit_counts"},
}


def _layer(name: str) -> str:
    return re.split(r"[_.]", name)[0]


def _height(name: str) -> int:
    return LAYERS.index(_layer(name))


def _order(driver: Path) -> list[str]:
    """The sources as the Makefile lists them, including those of options."""
    lists = re.findall(r"^rv-.*", (driver / "Makefile").read_text(), re.MULTILINE)
    return [f"{stem}.c" for stem in re.findall(r"(\w+)\.o\b", " ".join(lists))]


def _misplaced(order: list[str]) -> Iterator[str]:
    for earlier, later in pairwise(order):
        if _height(earlier) > _height(later):
            yield f"the Makefile lists {earlier} before {later}, which is in a lower layer"


def _upward_includes(sources: list[Path]) -> Iterator[str]:
    for file in sources:
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            if _layer(header) not in LAYERS or _height(header) > _height(file.name):
                yield f"{file.name} includes {header}, which is not in its layer or below"


def _leaked_structures(sources: list[Path], uapi: str) -> Iterator[str]:
    public = set(re.findall(r"^struct (\w+) \{", uapi, re.MULTILINE))
    for file in sources:
        if _layer(file.name) != "cmd":
            named = set(re.findall(r"\bstruct (\w+)", file.read_text()))
            for name in sorted(named & public - _SHARED_LAYOUTS.get(_layer(file.name), set())):
                yield f"{file.name} uses struct {name}, which belongs to the command layer"


def _symbols(file: Path, which: str) -> set[str]:
    return set(run("nm", "--extern-only", which, "--format=just-symbols", file).split())


def _upward_calls(order: list[str], objects: Path) -> Iterator[str]:
    """The linker's view misses nothing that a macro or an inline function hides."""
    built = {name: (objects / name).with_suffix(".o") for name in order}
    built = {name: file for name, file in built.items() if file.exists()}
    if not built:
        yield f"{objects} has none of the driver's objects"
    above: dict[str, str] = {}
    for name, file in reversed(built.items()):
        for symbol in sorted(_symbols(file, "--undefined-only") & above.keys()):
            yield f"{name} uses {symbol} of {above[symbol]}, which the Makefile lists later"
        above |= dict.fromkeys(_symbols(file, "--defined-only"), name)


def findings(driver: Path, objects: Path, uapi: str) -> list[str]:
    """What is wrong with a driver's sources and the objects built from them."""
    sources = sorted(driver.glob("*.[ch]"))
    if strays := [file.name for file in sources if _layer(file.name) not in LAYERS]:
        return [f"{name} does not start with the name of a layer" for name in strays]
    order = _order(driver)
    return [
        *_misplaced(order),
        *_upward_includes(sources),
        *_leaked_structures(sources, uapi),
        *_upward_calls(order, objects),
    ]
