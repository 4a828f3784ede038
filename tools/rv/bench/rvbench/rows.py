# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""What is measured, and against which target."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase
from functools import partial

OWN, PEER, VERBS = "own", "peer", "verbs"
MODULES = (OWN, PEER)
ALL = (OWN, PEER, VERBS)
# PSM3 without rv: PSM3_RDMA=0 and PSM3_RDMA=2.
DATAGRAMS, RANK_QPS = "rdma0", "rdma2"
SUBJECTS = (*ALL, DATAGRAMS, RANK_QPS)

INSTRUCTIONS, BYTES, NANOSECONDS, WRITES = "instructions", "bytes", "ns", "writes"
MESSAGES, RUNS, QPS = "messages", "runs", "QPs"

PEER_COUNTS = (10, 100, 1000)
STORM_PEERS = 1024
MOST_PEERS = 4096
RANK_COUNTS = (8, 64, 512)
REGION_COUNTS = (100, 1000, 10_000, 100_000)
Q_DEPTH = 4000
# A cost for each item counts as constant if it grows by no more than this over a series.
FLAT = 1.25
NEAR = 1.05
SHORTEST_TICK_NS = 1e6
IMB_BENCHMARKS = ("PingPong", "Sendrecv", "Alltoall")
# PSM3 sends the first in a datagram in every mode; only the second can go through rv.
IMB_SMALL, IMB_LARGE = 8, 256 << 10
MPI_BOUNDS = {"Alltoall": 0.8, "Sendrecv": 1}
# By personality and row.  A device without an SRQ needs receives of its own for each lane.
ADAPTER_BOUNDS = {("irdma", "memory/peer"): 0.08}


class Place(Enum):
    COUNTED = "one guest under icount"
    GROWTH = "one guest under icount, with ever more peers, ranks or regions"
    STORM = "one guest by the clock, with a network of rxe devices"
    TIMED = "two guests, by the clock"
    INTEL_MPI = "two guests with Intel MPI, by the clock"

    @property
    def guests(self) -> int:
        return 2 if self in (Place.TIMED, Place.INTEL_MPI) else 1

    @property
    def by_the_clock(self) -> bool:
        return self not in (Place.COUNTED, Place.GROWTH)


@dataclass(frozen=True)
class Run:
    """One call of rv-bench, or one MPI job, which may feed several rows."""

    place: Place
    arguments: str
    subjects: tuple[str, ...] = (OWN,)
    force_fr: bool = False
    # How many nodes of the network it needs beside the hub.
    spokes: int = 0

    def over(self, subject: str) -> "Run":
        """Only the own module has force_fr, so for the others one run serves both rows."""
        return self if subject == OWN else replace(self, force_fr=False)


MPI_JOB = Run(Place.TIMED, "mpi_bench", MODULES)
IMB_JOB = Run(Place.INTEL_MPI, "IMB-MPI1", (*MODULES, DATAGRAMS, RANK_QPS))
JOBS = (MPI_JOB, IMB_JOB)
USER_HIT = Run(Place.COUNTED, "reuse --size 1048576 --samples 7", (OWN, VERBS))


@dataclass(frozen=True)
class Target:
    """A bound on the own figure: itself, or divided by a subject's or by another row's."""

    bound: float
    over: str | None = None
    at_least: bool = False
    # If this subject is itself above the bound, it is enough to come within NEAR of it.
    floor: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    run: Run
    series: str
    unit: str = INSTRUCTIONS
    target: Target | None = None
    quantile: float = 0.5
    charted: bool = False

    @property
    def timed_by_icount(self) -> bool:
        """Whether the row counts an interval of the client's, which can be profiled."""
        return self.unit == INSTRUCTIONS and self.series != "close_work"


def _versus_peer(row: Row, most: float) -> Row:
    return replace(row, target=Target(most, PEER), charted=not row.run.force_fr)


def _counted(arguments: str, subjects: tuple[str, ...] = ALL) -> Run:
    return Run(Place.COUNTED, f"{arguments} --wait yield", subjects)


def _job_rows() -> Iterator[Row]:
    job = _counted("job --peers 64 --ranks 65", MODULES)
    yield _versus_peer(Row("memory/rank", "Memory, one more rank", job, "rank_memory", BYTES), 0.02)
    peer = Row("memory/peer", "Memory, one more peer", job, "peer_memory", BYTES)
    yield _versus_peer(peer, 0.025)
    depth, deep_enough = _counted("depth", MODULES), Target(Q_DEPTH, at_least=True)
    yield Row("depth", "Writes accepted for a peer", depth, "depth", WRITES, deep_enough)
    yield _versus_peer(Row("attach", "Attach one more rank", job, "attach"), 0.05)
    yield _versus_peer(Row("connect", "Connect a pair of nodes", job, "connect"), 0.33)
    yield _versus_peer(Row("close/call", "Close with 64 peers", job, "close"), 0.33)
    yield Row("close/work", "Close, with the work it leaves", job, "close_work")


def _cache_rows() -> Iterator[Row]:
    sizes = (("4k", "4 KiB", 4 << 10, 0.5), ("128k", "128 KiB", 128 << 10, 0.7))
    for name, text, size, most in (*sizes, ("1m", "1 MiB", 1 << 20, 0.9)):
        run = _counted(f"miss --size {size} --samples 7")
        yield _versus_peer(Row(f"miss/{name}", f"Cache miss, {text}", run, "miss"), most)
        forced = replace(run, force_fr=True)
        yield _versus_peer(Row(f"miss-fr/{name}", f"Miss, {text}, force_fr", forced, "miss"), 1)
    hit = _counted("hit", MODULES)
    yield _versus_peer(Row("hit", "Cache hit and release", hit, "hit"), 0.85)
    yield Row("hit/floor", "Two ioctls that reach no driver", hit, "ioctls")
    table = _counted("table", MODULES)
    yield Row("hit/librv", "Hit and release through librv", table, "hit", target=Target(150))
    title = "USER-mode hit and release, 1 MiB"
    yield Row("hit/user", title, USER_HIT, "reuse", target=Target(0.02, VERBS))


def _write_rows() -> Iterator[Row]:
    for name, text, arguments, target in (
        ("single", "one at a time", "", Target(0.85, PEER)),
        ("window", "64 in flight", " --window 64", Target(0.85, PEER, floor=VERBS)),
        ("batch", "64 in a batch", " --window 64 --batch", Target(NEAR, VERBS)),
    ):
        run = _counted(f"write --samples 7{arguments}")
        title = f"8-byte write, {text}"
        yield Row(f"write/{name}", title, run, "write", target=target, charted=True)
        if name == "single":
            title = "The same, beside verbs"
            yield Row("write/single-verbs", title, run, "write", target=Target(1.3, VERBS))

    stream, near_verbs = "write --size 131072 --window 32 --samples 5", Target(1 / 0.95, VERBS)
    yield Row("stream/work", "128 KiB write", _counted(stream), "write", target=near_verbs)
    yield Row("repair/work", "Broken QP to data again", _counted("repair", (OWN,)), "repair")
    spin = Run(Place.COUNTED, "latency --samples 1000", ALL)
    yield Row("latency/median", "Write under spinning, median", spin, "latency")
    title, no_tick = "Write under spinning, 99th percentile", Target(SHORTEST_TICK_NS)
    yield Row("latency/p99", title, spin, "latency", target=no_tick, quantile=0.99)
    boosted = replace(spin, arguments=f"{spin.arguments} --boost")
    title = "The same, with rxe never waiting"
    yield Row("latency/boosted", title, boosted, "latency", target=no_tick, quantile=0.99)

    timed = Run(Place.TIMED, f"{stream} --wait nap", ALL)
    yield Row("stream/time", "128 KiB write, two guests", timed, "write", NANOSECONDS, near_verbs)
    repair = Run(Place.TIMED, "repair --samples 9 --wait nap", MODULES)
    yield Row("repair", "Broken QP to data again", repair, "repair", NANOSECONDS, Target(50e6))
    for name, most in MPI_BOUNDS.items():
        series = f"mpi/{name.lower()}"
        yield Row(series, f"MPI {name}", MPI_JOB, series, NANOSECONDS, Target(most, PEER))


def _imb_rows() -> Iterator[Row]:
    for benchmark in IMB_BENCHMARKS:
        most = MPI_BOUNDS.get(benchmark)
        for name, text, size, target in (
            ("small", f"{IMB_SMALL} bytes", IMB_SMALL, None),
            ("large", f"{IMB_LARGE >> 10} KiB", IMB_LARGE, Target(most, PEER) if most else None),
        ):
            title, series = f"{benchmark}, {text}", f"{benchmark}/{size}"
            yield Row(
                f"imb/{benchmark.lower()}/{name}", title, IMB_JOB, series, NANOSECONDS, target
            )
    yield Row("imb/through_rv", "Sent through rv", IMB_JOB, "through_rv", BYTES)
    yield Row("imb/qps", "QPs of a node", IMB_JOB, "qps", QPS)
    yield Row("imb/memory", "Kernel memory of a node", IMB_JOB, "memory", BYTES)


def _job(peers: int = PEER_COUNTS[0], ranks: int = 17, options: str = "") -> Run:
    arguments = f"job --peers {peers} --ranks {ranks}{options} --wait yield"
    return Run(Place.GROWTH, arguments, spokes=peers)


def _ranks(count: int) -> Run:
    return Run(Place.GROWTH, f"ranks --ranks {count}")


def _growth(
    run_with: Callable[[int], Run],
    variable: str,
    counts: Sequence[int],
    *quantities: tuple[str, str, str],
    most: float = FLAT,
) -> Iterator[Row]:
    for series, text, unit in quantities:
        stem = f"growth/{variable}/{series}"
        for count in counts:
            run = run_with(count)
            target = Target(most, f"{stem}/{counts[0]}") if count == counts[-1] else None
            yield Row(f"{stem}/{count}", f"{text}, {count:,} {variable}", run, series, unit, target)


def _growth_rows() -> Iterator[Row]:
    with_peers = partial(_job, options=" --break")
    yield from _growth(
        with_peers,
        "peers",
        PEER_COUNTS,
        ("peer_memory", "Memory of a peer", BYTES),
        ("reconnect", "Reconnect, all at once", INSTRUCTIONS),
        ("share", "Take hold of a peer", INSTRUCTIONS),
        ("post", "Post", INSTRUCTIONS),
    )
    connect = ("connect", "Connect, all at once", INSTRUCTIONS)
    yield from _growth(with_peers, "peers", PEER_COUNTS, connect, most=1.15)
    largest = _job(MOST_PEERS, RANK_COUNTS[-1])
    for series, text, unit in (
        ("peer_memory", "Memory of a peer", BYTES),
        connect,
        ("rank_memory", "Memory of a rank", BYTES),
        ("share", "Take hold of a peer", INSTRUCTIONS),
    ):
        title = f"{text}, {MOST_PEERS:,} peers and {RANK_COUNTS[-1]} ranks"
        yield Row(f"largest/{series}", title, largest, series, unit)
    # Zero with few peers, so it has no ratio to grow by.
    most = with_peers(PEER_COUNTS[-1])
    name, title = f"growth/peers/share_memory/{PEER_COUNTS[-1]}", "Memory of a hold on a peer"
    yield Row(name, title, most, "share_memory", BYTES)
    one = _ranks(RANK_COUNTS[0])
    yield Row("growth/ranks/rank_memory/1", "Memory, first rank", one, "first_rank_memory", BYTES)
    yield from _growth(_ranks, "ranks", RANK_COUNTS, ("rank_memory", "Memory of a rank", BYTES))
    yield Row("growth/ranks/attach/1", "Attach, first rank", one, "first_attach")
    yield from _growth(
        lambda count: _job(ranks=count),
        "ranks",
        RANK_COUNTS,
        ("attach", "Attach", INSTRUCTIONS),
        ("post", "Post", INSTRUCTIONS),
    )
    yield from _growth(
        lambda count: Run(Place.GROWTH, f"hit --regions {count} --wait yield"),
        "regions",
        REGION_COUNTS,
        ("hit", "Hit and release", INSTRUCTIONS),
        ("munmap", "Unrelated munmap", INSTRUCTIONS),
        most=math.log(REGION_COUNTS[-1], REGION_COUNTS[0]),
    )


def _storm_rows() -> Iterator[Row]:
    storm = Run(Place.STORM, f"job --peers {STORM_PEERS} --wait nap", spokes=STORM_PEERS)
    title = f"{STORM_PEERS:,} peers connect at once, for each"
    yield Row("storm/time", title, storm, "connect", NANOSECONDS)
    yield Row("storm/resent", "CM messages resent meanwhile", storm, "resent", MESSAGES)
    title = "Whether any round has failed"
    yield Row("storm/failed", title, storm, "failed", RUNS, Target(0), quantile=0.999)


ROWS = (*_job_rows(), *_cache_rows(), *_write_rows(), *_imb_rows(), *_growth_rows(), *_storm_rows())


def _on_adapter(row: Row, personality: str) -> Row:
    bound = ADAPTER_BOUNDS.get((personality, row.name))
    return replace(row, target=replace(row.target, bound=bound)) if bound and row.target else row


def select(patterns: Sequence[str], personality: str) -> list[Row]:
    """The rows that the patterns match, and those that their targets refer to."""
    wanted: set[str | None] = set()
    for pattern in patterns or ["*"]:
        matches = [row for row in ROWS if fnmatchcase(row.name, pattern)]
        if not matches:
            names = " ".join(row.name for row in ROWS)
            raise ValueError(f"no row matches {pattern!r}; the rows are: {names}")
        wanted |= {row.name for row in matches}
        wanted |= {row.target.over for row in matches if row.target}
    return [_on_adapter(row, personality) for row in ROWS if row.name in wanted]
