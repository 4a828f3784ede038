# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Runs the client in guests, over each subject in turn."""

import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import rvlab
from rvlab.host import JOBS as HOST_CPUS
from rvlab.libfabric import Libfabric
from rvlab.vm import EmulatorCrash

from . import client, jobs, network
from .client import RUN_SECONDS, Series, Wait, parse
from .profile import Profile, Symbols
from .rows import JOBS, OWN, PEER, SUBJECTS, VERBS, Place, Row, Run

COUNTED_ADDRESSES = 65
# Smaller cases use a part of this network, so that only their number of peers differs.
LEAST_NETWORK = 1000
# The guest has both ends of each connection, and rv's budget takes at most half its memory.
MIB_FOR_A_SPOKE = 2
# With fast registration the budget also has a pool of MRs for each spoke, which stays empty.
MIB_FOR_A_SPOKE_ON_ADAPTER = 5
# Ranks spin.  With more virtual CPUs than the host has, they would time its scheduler.
IMB_CPUS = 2 if HOST_CPUS >= 4 else 1
# Each spoke and each rank is an open file of the one client.
MOST_FILES = 65536
# By personality.  Intel's rv asks for 1,024 pages in each MR, which irdma would map wrongly.
PEER_PARAMS = {"irdma": {"fr_page_list_len": 512}}
# Module memory is gone when rmmod returns, but what RCU frees is not.
SETTLE = "sleep 1"
# Until the kernel trusts its entropy, each key that rxe draws costs 7,000 instructions
# more, and under icount that takes minutes.  The command is RNDADDTOENTCNT.
TRUST_ENTROPY = "perl -e 'ioctl STDIN, 0x40045201, $n = pack(q(i), 256) or die $!' </dev/random"


def _cause(error: rvlab.LabError) -> str:
    """The test adapter's complaint without its address, or else the lab's."""
    fault = re.search(r"DMA fault: .*", str(error))
    return re.sub(r"0x[0-9a-f]+", "memory", fault[0]) if fault else str(error).splitlines()[0]


def _network_size(run: Run) -> int:
    """Runs without spokes get another guest, where no memory of earlier peers is being freed."""
    return max(run.spokes, LEAST_NETWORK) if run.spokes else 0


@dataclass
class Bench:
    kernel: rvlab.Kernel
    peer: Path | None
    libfabric: Libfabric | None
    rounds: int
    to_profile: Sequence[Row]
    samples: dict[tuple[Run, str, str], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )
    profiles: dict[str, Profile] = field(default_factory=dict)
    # Why the peer's guest has failed in a run on the test adapter.
    peer_faults: dict[Run, str] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.started), 60)
        print(f"bench {minutes:2}:{seconds:02}  {text}", file=sys.stderr, flush=True)

    def _subjects(self, runs: Sequence[Run]) -> Iterator[tuple[str, list[Run]]]:
        for subject in SUBJECTS:
            mine = list(dict.fromkeys(run.over(subject) for run in runs if subject in run.subjects))
            if mine and (subject != PEER or self.peer):
                yield subject, mine

    @property
    def peer_params(self) -> dict[str, int]:
        return PEER_PARAMS.get(self.kernel.personality or "", {})

    def _load(self, lab: rvlab.Lab, subject: str, size: int) -> None:
        """PSM3 without rv runs beside the own module, which can tell that it is not used."""
        module = {PEER: str(self.peer), VERBS: "none"}.get(subject, "own")
        # Every address of the one guest is a job of its own.
        params = {"max_jobs": size + 1} if size else {}
        for guest in lab.guests:
            guest.load(module, self.peer_params if subject == PEER else params)

    def _record(self, run: Run, subject: str, series: Series) -> None:
        for name, samples in series:
            self.samples[run, subject, name] += samples

    def _client(
        self, lab: rvlab.Lab, run: Run, subject: str, extra: str = "", wait: Wait = client.wait
    ) -> Series:
        """Yields the samples before it asks the guests for anything else."""
        if run in JOBS:
            assert self.libfabric
            self._say(f"{subject}: {run.arguments}")
            yield from jobs.measure(lab, self.libfabric, run, subject, wait)
            return
        line = f"rv-bench {run.arguments}{' --verbs' * (subject == VERBS)}{extra}"
        self._say(f"{subject}{', force_fr' * run.force_fr}: {line}")
        first = lab.guests[0]
        if run.place is Place.TIMED:
            receiver = first.start(f"{line} --listen {first.address}")
            output = wait(lab.guests[1].start(f"{line} --connect {first.address}"))
            wait(receiver)
            yield from parse(output)
            return
        if run.spokes:
            ports = network.ports(run.spokes, _network_size(run))
            (lab.shared / "ports").write_text("".join(f"--port={port}\n" for port in ports))
            line = f'ulimit -n {MOST_FILES} && {line} $(cat "$RV_SHARED/ports")'
        if subject == OWN:
            line = f"echo {run.force_fr:d} >/sys/module/rv/parameters/force_fr && {line}"
        process = first.start(f"{SETTLE} && {line}")
        storm = run.place is Place.STORM
        yield from parse(self._storm(process, run, subject) if storm else wait(process))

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
            series = self._client(lab, row.run, OWN, f" --profile {row.series}")
            self.profiles[row.name] = symbols.profile(dict(series)["profile"])

    @contextmanager
    def _lab(self, place: Place, size: int) -> Iterator[rvlab.Lab]:
        mib = MIB_FOR_A_SPOKE_ON_ADAPTER if self.kernel.personality and size else MIB_FOR_A_SPOKE
        with rvlab.Lab(
            self.kernel,
            guests=place.guests,
            addresses=COUNTED_ADDRESSES if place is Place.COUNTED else 1,
            modules=["none"],
            cpus=IMB_CPUS if place is Place.INTEL_MPI else 2,
            memory=mib * max(size, 1024),
            icount=not place.by_the_clock,
            avx2=place is Place.INTEL_MPI,
        ) as lab:
            for guest in lab.guests:
                guest.run(TRUST_ENTROPY)
            if size:
                network.create(lab, size)
            yield lab

    def _peer_on_adapter(self, run: Run, size: int) -> None:
        """The test adapter fails a guest for faults that rxe lets pass, so each run has its own."""
        try:
            with self._lab(run.place, size) as lab:
                self._load(lab, PEER, size)
                self._record(run, PEER, self._client(lab, run, PEER, "", client.wait_past_a_report))
        except EmulatorCrash:
            raise
        except rvlab.LabError as error:
            self.peer_faults[run] = _cause(error)
            self._say(f"{PEER}: {self.peer_faults[run]}")

    def _in_guests(self, place: Place, size: int, rows: Sequence[Row]) -> None:
        runs = list(dict.fromkeys(row.run for row in rows))
        profiled = [row for row in rows if row in self.to_profile and row.timed_by_icount]
        # Counts repeat by themselves; the clock needs the subjects to take turns.
        turns = self.rounds if place.by_the_clock else 1
        subjects = dict(self._subjects(runs))
        apart = subjects.pop(PEER, []) if self.kernel.personality else []
        with self._lab(place, size) as lab:
            for subject, mine in list(subjects.items()) * turns:
                self._load(lab, subject, size)
                for run in mine:
                    self._record(run, subject, self._client(lab, run, subject))
                if subject == OWN and profiled:
                    self._profile(lab, profiled)
                for guest in lab.guests if subject != VERBS else ():
                    guest.unload()
        for run in apart * turns:
            self._peer_on_adapter(run, size)

    def measure(self, rows: Sequence[Row]) -> None:
        for run in {row.run for row in rows}.intersection(JOBS):
            jobs.prepare(run)
        by_lab = defaultdict(list)
        for row in rows:
            by_lab[row.run.place, _network_size(row.run)].append(row)
        for (place, size), here in by_lab.items():
            self._say(place.value)
            self._in_guests(place, size, here)
        self._say("done")
