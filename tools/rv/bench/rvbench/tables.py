# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""The report.  Its tables are reStructuredText, so that the manual can take them as they are."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from textwrap import fill

from .results import Result
from .rows import (
    BYTES,
    DATAGRAMS,
    INSTRUCTIONS,
    NANOSECONDS,
    OWN,
    PEER,
    PEER_COUNTS,
    RANK_COUNTS,
    RANK_QPS,
    VERBS,
    Place,
    Target,
)

SCALES = {
    INSTRUCTIONS: (1000, ("", " k", " M", " G")),
    BYTES: (1024, (" B", " KiB", " MiB", " GiB")),
    NANOSECONDS: (1000, (" ns", " us", " ms", " s")),
}
SIZING_NODES = (100, 1000, 10_000)
SIZING_RANKS = (16, 64, 256)
PROFILE_LINES = 8
# The headings of a subject's figure, and of the own figure divided by it.
COLUMNS = {
    VERBS: ("Verbs", "Of verbs"),
    DATAGRAMS: ("PSM3_RDMA=0", "Of 0"),
    RANK_QPS: ("PSM3_RDMA=2", "Of 2"),
}
FAULT_MARK = " (!)"


def amount(value: float, unit: str) -> str:
    if unit not in SCALES:
        return f"{value:,.0f}"
    step, (*smaller, suffix) = SCALES[unit]
    for candidate in smaller:
        if abs(value) < 999.5:
            suffix = candidate
            break
        value /= step
    return f"{value:.3g}{suffix}"


def fraction(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2f}" if value >= 0.1 else f"{value:.4f}" if value < 0.01 else f"{value:.3f}"


def _table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """Leaves out the columns that are empty."""
    columns = [column for column in zip(header, *body, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    rule = "  ".join("=" * width for width in widths)
    first, *lines = (
        "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in zip(*columns, strict=True)
    )
    return "\n".join((rule, first, rule, *lines, rule))


def _cell(result: Result, subject: str) -> str:
    mark = FAULT_MARK if subject == PEER and result.peer_fault else ""
    if subject not in result.figures:
        return mark and f"fails{mark}"
    figure, unit = result.figures[subject], result.row.unit
    if not figure:
        return f"never{mark}"
    text = amount(figure.value, unit)
    if unit == NANOSECONDS:
        text += f" ±{(figure.third_quartile - figure.first_quartile) / 2 / figure.value:.0%}"
    return text + mark


def _bound(target: Target, unit: str) -> str:
    bound = f"{target.bound:.3g}" if target.over else amount(target.bound, unit)
    return f"{'>=' if target.at_least else '<='} {bound}{' of verbs' * (target.over == VERBS)}"


def _verdict(result: Result) -> str:
    targets = dict.fromkeys(filter(None, (result.row.target, result.target)))
    bounds = " or ".join(_bound(target, result.row.unit) for target in targets)
    word = {True: "met", False: "MISSED", None: "not judged"}[result.met]
    return bounds and f"{bounds}: {word}"


def _comparison(results: Sequence[Result], peer_name: str) -> str:
    columns = {PEER: (peer_name, "Ratio"), **COLUMNS}
    header = ("Measure", "rv", *chain(*columns.values()), "Target")
    body = [
        (
            *(result.row.title, _cell(result, OWN)),
            *chain(*((_cell(result, other), fraction(result.ratio(other))) for other in columns)),
            _verdict(result),
        )
        for result in results
    ]
    return _table(header, body)


def _growth(results: Sequence[Result]) -> str:
    body = [(r.row.title, _cell(r, OWN), fraction(r.judged), _verdict(r)) for r in results]
    return _table(("Measure", "For each", "Growth", "Target"), body)


def _sizing(results: Mapping[str, Result]) -> str | None:
    names = (
        f"growth/ranks/rank_memory/{RANK_COUNTS[-1]}",
        f"growth/peers/peer_memory/{PEER_COUNTS[-1]}",
        f"growth/peers/share_memory/{PEER_COUNTS[-1]}",
    )
    if not all(name in results for name in names):
        return None
    rank, peer, hold = (results[name].value() or 0 for name in names)
    body = [
        (
            f"{nodes:,}",
            *(amount(n * rank + (nodes - 1) * (peer + n * hold), BYTES) for n in SIZING_RANKS),
        )
        for nodes in SIZING_NODES
    ]
    return _table(("Nodes", *(f"{ranks} ranks a node" for ranks in SIZING_RANKS)), body)


def _shares(shares: Mapping[str, float]) -> str:
    top = list(shares.items())[:PROFILE_LINES]
    return ", ".join(f"{name} {share:.0%}" for name, share in top if share >= 0.005)


def report(results: Mapping[str, Result], peer_name: str) -> Iterator[str]:
    def at(place: Place) -> list[Result]:
        return [result for result in results.values() if result.row.run.place is place]

    if counted := at(Place.COUNTED):
        yield "Kernel memory and instructions, in one guest under icount:"
        yield _comparison(counted, peer_name)
    if timed := at(Place.TIMED):
        yield "By the clock, in two guests (median, and half the interquartile range):"
        yield _comparison(timed, peer_name)
    if imb := at(Place.INTEL_MPI):
        yield "The Intel MPI Benchmarks, by the clock, with two ranks on each of two guests:"
        yield _comparison(imb, peer_name)
    for fault in dict.fromkeys(r.peer_fault for r in results.values() if r.peer_fault):
        names = " ".join(name for name, result in results.items() if result.peer_fault == fault)
        yield fill(f'{FAULT_MARK.strip()} {peer_name} failed its guest with "{fault}" in: {names}')
    if storm := at(Place.STORM):
        yield "By the clock, with both ends of every connection in one guest:"
        yield _comparison(storm, peer_name)
    if growth := at(Place.GROWTH):
        yield "Growth, in kernel memory and instructions (the largest case over the smallest):"
        yield _growth(growth)
    if sizing := _sizing(results):
        yield "Kernel memory of one node, calculated from the largest cases:"
        yield sizing
    for name, result in results.items():
        if result.profile and result.profile.samples:
            yield (
                f"Profile of {name}, {result.profile.samples} samples:\n"
                f"  {_shares(result.profile.modules)}\n  {_shares(result.profile.functions)}"
            )
