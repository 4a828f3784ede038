# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""The MPI jobs, with proof of the way that their data took."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import rvlab
from rvlab import mpi, psm3
from rvlab.libfabric import Libfabric

from .client import Series, Wait, parse
from .rows import DATAGRAMS, IMB_BENCHMARKS, IMB_JOB, IMB_LARGE, IMB_SMALL, MODULES, RANK_QPS, Run

_OPEN_MPI, _INTEL_MPI = mpi.OpenMpi(), mpi.IntelMpi()
# mpi_bench sends more than this, which is enough to tell that PSM3 used rv.
_LEAST_MPI_BYTES = 16 << 20

_SETTINGS: dict[str, dict[str, object]] = {
    DATAGRAMS: {"PSM3_RDMA": 0},
    # rxe cannot make the SRQ that PSM3 would ask for.  The cache is PSM3's own, not rv's.
    RANK_QPS: {"PSM3_RDMA": 2, "PSM3_USE_SRQ": 0, "PSM3_MR_CACHE_MODE": 2},
}
# IMB gives one mean for each line of its file of sizes.  The first line of a size is dropped,
# because it connects and fills the caches.
_SAMPLES = 4
_CALLS = 3
_SIZES = [size for size in (IMB_SMALL, IMB_LARGE) for _ in range(1 + _SAMPLES)]
_RANKS = 2 * mpi.RANKS_PER_GUEST
_IMB_OPTIONS = (
    f"-npmin {_RANKS} -iter {_CALLS} -iter_policy off -time 600"
    # Neighbours are on different guests, so PingPong and all of Sendrecv cross the wire.
    f" -map {mpi.RANKS_PER_GUEST}x2"
)
# Each rank sends one message in Sendrecv, and one to each remote rank in Alltoall.
_LEAST_IMB_BYTES = (1 + mpi.RANKS_PER_GUEST) * _SAMPLES * _CALLS * IMB_LARGE
_LIST_QPS = "rdma resource show qp | grep -v 'type GSI'"


def prepare(run: Run) -> Path:
    """Builds a job's part of lab/mpi.  A guest may not see files that appear after its boot."""
    if run == IMB_JOB:
        return _INTEL_MPI.build_library("mpi_finalize")
    return _OPEN_MPI.build(run.arguments)


def _checked_job(job: psm3.Job, program: Path, wait: Wait) -> Series:
    with _OPEN_MPI.launch(job, program) as launcher:
        output = wait(launcher)
        job.expect_traffic(mpi.RANKS_PER_GUEST, _LEAST_MPI_BYTES)
        yield from parse(output)


def _times(output: str, benchmark: str) -> Iterator[tuple[int, float]]:
    """The size and the slowest rank's nanoseconds, from each line of a benchmark's table."""
    table = re.search(rf"Benchmarking {benchmark}\b(?s:.*?)(#bytes.*)\n((?: +\d.*\n)+)", output)
    if not table or len(table[2].splitlines()) != len(_SIZES):
        raise rvlab.LabError(f"{benchmark} has not timed every size:\n{output}")
    for line in table[2].splitlines():
        cells = dict(zip(table[1].split(), line.split(), strict=True))
        yield int(cells["#bytes"]), 1000 * float(cells.get("t_max[usec]") or cells["t[usec]"])


def _total(job: psm3.Job, heading: str, name: str) -> int:
    return sum(log[name] for guest in job.guests for log in job.counters(guest, heading))


def _expect_way(job: psm3.Job, subject: str) -> None:
    if subject in MODULES:
        job.expect_traffic(mpi.RANKS_PER_GUEST, _LEAST_IMB_BYTES)
        return
    attached = json.loads((job.directory / "ranks").read_text())["ranks"]
    if attached or _total(job, psm3.EVENTS, "send_write_bytes"):
        raise psm3.WentAnotherWay(f"the job has used rv in spite of {_SETTINGS[subject]}")
    way = "rndv_rdma_cpu_send_bytes" if subject == RANK_QPS else "eager_copy_cpu_isend_bytes"
    job.expect(mpi.RANKS_PER_GUEST, psm3.PROTOCOL, way, _LEAST_IMB_BYTES)


def _census(job: psm3.Job, subject: str) -> dict[str, str]:
    """The commands that leave the first node's QPs, memory and ranks in the job's directory."""
    enter = f"cd {job.directory}"
    before = [enter, f"{_LIST_QPS} >qps", "rv-bench memory >with"]
    if subject not in MODULES:
        before.append("rvctl --json show ranks >ranks")
    # A driver may take its connections down in the background.
    gone = f"while {_LIST_QPS} >/dev/null; do sleep 0.2; done; sleep 0.5"
    after = [enter, gone, "rv-bench memory >without"]
    return {"RV_BEFORE_FINALIZE": " && ".join(before), "RV_AFTER_FINALIZE": " && ".join(after)}


def _memory(file: Path) -> float:
    return dict(parse(file.read_text()))["memory"][0]


def _benchmarks(job: psm3.Job, library: Path, subject: str, wait: Wait) -> Series:
    sizes = job.directory / "sizes"
    sizes.write_text("".join(f"{size}\n" for size in _SIZES))
    job.settings.update(_census(job, subject))
    argv = (f"LD_PRELOAD={library}", IMB_JOB.arguments, *IMB_BENCHMARKS, *_IMB_OPTIONS.split())
    with _INTEL_MPI.launch(job, "env", *argv, "-msglen", sizes) as launcher:
        output = wait(launcher)
        _expect_way(job, subject)
        for benchmark in IMB_BENCHMARKS:
            times = list(_times(output, benchmark))
            for wanted in (IMB_SMALL, IMB_LARGE):
                yield f"{benchmark}/{wanted}", [ns for size, ns in times if size == wanted][1:]
        yield "through_rv", [_total(job, psm3.EVENTS, "send_write_bytes")]
        yield "qps", [len((job.directory / "qps").read_text().splitlines())]
        yield "memory", [_memory(job.directory / "with") - _memory(job.directory / "without")]


def measure(lab: rvlab.Lab, libfabric: Libfabric, run: Run, subject: str, wait: Wait) -> Series:
    job = psm3.Job(lab, libfabric, _SETTINGS.get(subject))
    if run == IMB_JOB:
        return _benchmarks(job, prepare(run), subject, wait)
    return _checked_job(job, prepare(run), wait)
