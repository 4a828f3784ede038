# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Runs programs over a libfabric's PSM3 on two guests, and reads rv's counters through it."""

import argparse
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .guest import Guest, Settings
from .host import LabError
from .lab import Lab
from .libfabric import Libfabric
from .options import add_kernel
from .process import Process

# The headings under which PSM3 logs what the driver's statistics commands return, and its own.
CONNECTIONS = "RV_Shared_Conn_RDMA_Statistics"
EVENTS = "RV_User_Event_Statistics"
CACHE = "MR_Cache_Statistics"
GPU_CACHE = "MR_GPU_Cache_Statistics"
PROTOCOL = "PSM_low-level_protocol_stats"

# PSM3's own limits, 30 s and less, are too short for emulated guests on a busy host.
_PATIENCE_SECONDS = 300


class WentAnotherWay(LabError):
    """A job succeeded, but the counters show that its data did not take the expected path."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--libfabric", type=Libfabric, metavar="PREFIX", help="default: built from Debian's source")
    add("--module", default="own", metavar="FILE|own", help="default: %(default)s")
    add_kernel(parser)


class Job:
    """The processes of one run.  They log their counters when they exit.

    Their environment is the one that users get, from the libfabric's env.sh, and then the
    settings.  A setting of None removes a variable.
    """

    def __init__(self, lab: Lab, libfabric: Libfabric, settings: Settings | None = None) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=lab.shared))
        self.directory.chmod(0o777)
        self.guests = lab.guests
        self.libfabric = libfabric
        self.settings = {
            "FI_PSM3_CONN_TIMEOUT": _PATIENCE_SECONDS,
            "PSM3_RECONNECT_TIMEOUT": _PATIENCE_SECONDS,
            # The same, in older releases.
            "PSM3_RV_RECONNECT_TIMEOUT": _PATIENCE_SECONDS,
            # With an interval here, libfabric 2.1 deadlocks when Open MPI unloads it.
            "PSM3_PRINT_STATS": -1,
            "PSM3_PRINT_STATS_PREFIX": f"{self.directory}/",
            **(settings or {}),
        }

    def start(self, guest: Guest, *argv: str | Path, before: Sequence[str] = ()) -> Process:
        """Starts a program.  The lines in "before" are the part of a job script ahead of env.sh."""
        lines = [*before, f". {self.libfabric.environment}"]
        for name, value in self.settings.items():
            quoted = shlex.quote(str(value))
            lines.append(f"unset {name}" if value is None else f"export {name}={quoted}")
        return guest.start("; ".join((*lines, f"exec {shlex.join(map(str, argv))}")))

    def counters(self, guest: Guest, heading: str) -> list[Counter[str]]:
        """Returns what each of the guest's processes has logged, added up over its rails."""
        processes = []
        for log in self.directory.glob(f"psm3-perf-stat-{guest.name}-pid-*"):
            text = log.read_text(errors="replace")
            # The last section of a rail has its final values.
            rails = dict(re.findall(rf"^ {heading} (.*)\n((?:    .*\n)*)", text, re.MULTILINE))
            total: Counter[str] = Counter()
            for name, value in re.findall(r"(\w+) (\d+) \(", "".join(rails.values())):
                total[name] += int(value)
            processes.append(total)
        return processes

    def expect(
        self, processes: int, heading: str, name: str, least: int, guests: Sequence[Guest] = ()
    ) -> None:
        """Fails unless a counter has reached so much in so many processes on each guest."""
        for guest in guests or self.guests:
            found = [counters[name] for counters in self.counters(guest, heading)]
            if len(found) != processes or min(found) < least:
                raise WentAnotherWay(
                    f"{guest.name}: {name} is {found}, and should be at least {least} in each "
                    f"of {processes} processes.\n"
                    'The data went another way; "rvctl doctor" in the job\'s environment says why.'
                )

    def expect_traffic(self, processes: int, least: int) -> None:
        """Fails unless so many processes on each guest sent and received so many bytes by rv."""
        for name in ("send_write_bytes", "recv_write_bytes"):
            self.expect(processes, EVENTS, name, least)
