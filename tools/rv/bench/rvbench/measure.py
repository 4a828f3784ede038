# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Runs the client in guests, over each subject in turn."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import rvlab
from rvlab import mpi, psm3
from rvlab.libfabric import Libfabric

from . import network
from .profile import Profile, Symbols
from .rows import MPI_JOB, OWN, PEER, VERBS, Place, Row, Run

RUN_SECONDS = 1800
COUNTED_ADDRESSES = 65
# Smaller cases use a part of this network, so that only their number of peers differs.
LEAST_NETWORK = 1000
# The guest has both ends of each connection, and rv's budget takes at most half its memory.
MIB_FOR_A_SPOKE = 2
# Each spoke and each rank is an open file of the one client.
MOST_FILES = 65536
# mpi_bench sends more than this, which is enough to tell that PSM3 used rv.
LEAST_MPI_BYTES = 16 << 20
# Module memory is gone when rmmod returns, but what RCU frees is not.
SETTLE = "sleep 1"
# Until the kernel trusts its entropy, each key that rxe draws costs 7,000 instructions
# more, and under icount that takes minutes.  The command is RNDADDTOENTCNT.
TRUST_ENTROPY = "perl -e 'ioctl STDIN, 0x40045201, $n = pack(q(i), 256) or die $!' </dev/random"


def _series(output: str) -> Iterator[tuple[str, list[float]]]:
    for line in output.splitlines():
        if line.startswith('{"name"'):
            record = json.loads(line)
            yield record["name"], record["samples"]


def _network_size(run: Run) -> int:
    return max(run.spokes, LEAST_NETWORK) if run.place in (Place.GROWTH, Place.STORM) else 0


@dataclass
class Bench:
    kernel: str
    peer: Path | None
    libfabric: Libfabric | None
    rounds: int
    to_profile: Sequence[Row]
    samples: dict[tuple[Run, str, str], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )
    profiles: dict[str, Profile] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.started), 60)
        print(f"bench {minutes:2}:{seconds:02}  {text}", file=sys.stderr, flush=True)

    def _subjects(self, runs: Sequence[Run]) -> Iterator[tuple[str, list[Run]]]:
        for subject in (OWN, PEER, VERBS):
            mine = list(dict.fromkeys(run.over(subject) for run in runs if subject in run.subjects))
            if mine and (subject != PEER or self.peer):
                yield subject, mine

    def _module(self, subject: str) -> str:
        return {OWN: "own", PEER: str(self.peer), VERBS: "none"}[subject]

    def _record(self, run: Run, subject: str, output: str) -> None:
        for name, samples in _series(output):
            self.samples[run, subject, name] += samples

    def _mpi_job(self, lab: rvlab.Lab, subject: str) -> str:
        assert self.libfabric
        self._say(f"{subject}: {MPI_JOB.arguments}")
        job = psm3.Job(lab, self.libfabric)
        open_mpi = mpi.OpenMpi()
        with open_mpi.launch(job, open_mpi.build(MPI_JOB.arguments)) as mpirun:
            output = mpirun.wait().output
        job.expect_traffic(mpi.RANKS_PER_GUEST, LEAST_MPI_BYTES)
        return output

    def _client(self, lab: rvlab.Lab, run: Run, subject: str, extra: str = "") -> str:
        if run == MPI_JOB:
            return self._mpi_job(lab, subject)
        line = f"rv-bench {run.arguments}{' --verbs' * (subject == VERBS)}{extra}"
        self._say(f"{subject}{', force_fr' * run.force_fr}: {line}")
        first = lab.guests[0]
        if run.place is Place.TIMED:
            receiver = first.start(f"{line} --listen {first.address}")
            output = lab.guests[1].run(f"{line} --connect {first.address}", RUN_SECONDS).output
            receiver.wait()
            return output
        if run.spokes:
            ports = network.ports(run.spokes, _network_size(run))
            (lab.shared / "ports").write_text("".join(f"--port={port}\n" for port in ports))
            line = f'ulimit -n {MOST_FILES} && {line} $(cat "$RV_SHARED/ports")'
        if subject == OWN:
            line = f"echo {run.force_fr:d} >/sys/module/rv/parameters/force_fr && {line}"
        if run.place is Place.STORM:
            return self._storm(first.start(f"{SETTLE} && {line}"), run, subject)
        return first.run(f"{SETTLE} && {line}", RUN_SECONDS).output

    def _storm(self, client: rvlab.Process, run: Run, subject: str) -> str:
        """Whether a storm completes is one of its results."""
        done = client.wait(RUN_SECONDS, check=False)
        self.samples[run, subject, "failed"].append(bool(done.status))
        if done.status:
            self._say(done.output)
        return done.output

    def _profile(self, lab: rvlab.Lab, rows: Sequence[Row]) -> None:
        lab.guests[0].run('cat /proc/kallsyms >"$RV_SHARED/kallsyms"')
        symbols = Symbols((lab.shared / "kallsyms").read_text())
        for row in rows:
            output = self._client(lab, row.run, OWN, f" --profile {row.series}")
            self.profiles[row.name] = symbols.profile(dict(_series(output))["profile"])

    def _in_guests(self, place: Place, size: int, rows: Sequence[Row]) -> None:
        runs = list(dict.fromkeys(row.run for row in rows))
        profiled = [row for row in rows if row in self.to_profile and row.timed_by_icount]
        # Every address of the one guest is a job of its own.
        params = {"max_jobs": size + 1} if size else {}
        with rvlab.Lab(
            self.kernel,
            guests=2 if place is Place.TIMED else 1,
            addresses=COUNTED_ADDRESSES if place is Place.COUNTED else 1,
            modules=["none"],
            memory=MIB_FOR_A_SPOKE * max(size, 1024),
            icount=not place.by_the_clock,
        ) as lab:
            for guest in lab.guests:
                guest.run(TRUST_ENTROPY)
            if size:
                network.create(lab, size)
            # Counts repeat by themselves; the clock needs the subjects to take turns.
            turns = self.rounds if place.by_the_clock else 1
            for subject, mine in list(self._subjects(runs)) * turns:
                for guest in lab.guests:
                    guest.load(self._module(subject), params)
                for run in mine:
                    self._record(run, subject, self._client(lab, run, subject))
                if subject == OWN and profiled:
                    self._profile(lab, profiled)
                for guest in lab.guests if subject != VERBS else ():
                    guest.unload()

    def measure(self, rows: Sequence[Row]) -> None:
        by_lab = defaultdict(list)
        for row in rows:
            by_lab[row.run.place, _network_size(row.run)].append(row)
        for (place, size), here in by_lab.items():
            self._say(place.value)
            self._in_guests(place, size, here)
        self._say("done")
