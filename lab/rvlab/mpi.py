# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Open MPI and Intel MPI: building a program of lab/mpi, and launching it on two guests."""

import os
import re
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import cache, conda, debian
from .host import BUILD, LAB, TOP, LabError, run, tail
from .process import Process
from .psm3 import Job

RANKS_PER_GUEST = 2
WAIT_SECONDS = 300
_RSH = LAB / "mpi/rsh"
_RSH_PORT = 514


def _processes_left(job: Job) -> str:
    listing = "ps -L --ppid 2 -p 2 --deselect -o pid,stat,wchan:24,comm"
    try:
        return "\n".join(f"--- {g.name} ---\n{g.run(listing, 60).output}" for g in job.guests)
    except LabError:
        return "The guests do not list their processes."


class Mpi(ABC):
    name: str

    @abstractmethod
    def set_up(self) -> list[str]:
        """Installs what is missing, and returns the lines that a job script would start with."""

    @abstractmethod
    def _compile(self, *arguments: str | Path) -> None:
        pass

    @abstractmethod
    def _launcher(self, job: Job, ranks: int) -> Sequence[str | Path]:
        pass

    def _build(self, name: str, *arguments: str | Path) -> Path:
        self.set_up()
        program = BUILD / "mpi" / self.name / name
        program.parent.mkdir(parents=True, exist_ok=True)
        # Another stage may be running the program.
        fresh = program.with_suffix(f".{os.getpid()}")
        self._compile("-O2", "-Wall", "-D_GNU_SOURCE", "-o", fresh, *arguments)
        if program.exists() and program.read_bytes() == fresh.read_bytes():
            fresh.unlink()
        else:
            fresh.replace(program)
        return program

    def build(self, name: str) -> Path:
        shared = TOP / "tools/testing/selftests/rv/lib"
        return self._build(name, f"-I{shared}", LAB / f"mpi/{name}.c", shared / "util.c")

    def build_library(self, name: str) -> Path:
        """For LD_PRELOAD."""
        return self._build(f"{name}.so", "-shared", "-fPIC", LAB / f"mpi/{name}.c")

    @contextmanager
    def launch(
        self, job: Job, *argv: str | Path, ranks: int = RANKS_PER_GUEST
    ) -> Iterator[Process]:
        """Starts so many ranks on each guest.  Leaving the block waits for their success."""
        first, second = job.guests
        shell = second.start(f"exec busybox nc -ll -p {_RSH_PORT} -e sh")
        second.await_listener(_RSH_PORT)
        launcher = job.start(first, *self._launcher(job, ranks), *argv, before=self.set_up())
        try:
            yield launcher
            launcher.wait(WAIT_SECONDS)
        except LabError as error:
            error.args = (f"{error}\n{_processes_left(job)}",)
            raise
        finally:
            # Ranks that were left to spin would starve the next job.
            launcher.signal(signal.SIGTERM)
            shell.kill()


class OpenMpi(Mpi):
    """Debian's."""

    name = "openmpi"

    def set_up(self) -> list[str]:
        debian.require("gcc", "openmpi-bin", "libopenmpi-dev", "procps")
        return []

    def _compile(self, *arguments: str | Path) -> None:
        run("mpicc.openmpi", *arguments)

    def _launcher(self, job: Job, ranks: int) -> Sequence[str | Path]:
        hosts = ",".join(f"{guest.name}:{ranks}" for guest in job.guests)
        argv: list[str | Path] = ["mpirun.openmpi", "--allow-run-as-root", "--host", hosts]
        argv += ["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
        argv += ["--mca", "plm_rsh_agent", _RSH, "--mca", "oob_tcp_if_include", "eth1"]
        argv += ["--leave-session-attached"]
        for name, value in job.settings.items():
            if value is not None:
                argv += ["-x", name]
        return argv


class IntelMpi(Mpi):
    """conda-forge's, which has the Intel MPI Benchmarks but no headers."""

    name = "intelmpi"

    @property
    def prefix(self) -> Path:
        return conda.environment("impi_rt")

    def set_up(self) -> list[str]:
        return [
            f"export CONDA_PREFIX={self.prefix} PATH={self.prefix}/bin:$PATH",
            f". {self.prefix}/etc/conda/activate.d/mpivars.activate.sh",
        ]

    def _compile(self, *arguments: str | Path) -> None:
        # Intel MPI has the binary interface of MPICH.
        mpich = cache.entry("mpich", lambda into: debian.unpack(["libmpich-dev"], into))
        headers = next(mpich.glob("usr/include/*/mpich/mpi.h")).parent
        libraries = self.prefix / "lib"
        debian.require("gcc")
        run("gcc", f"-I{headers}", *arguments, libraries / "libmpi.so", f"-Wl,-rpath,{libraries}")

    def _launcher(self, job: Job, ranks: int) -> Sequence[str | Path]:
        hosts = ",".join(guest.name for guest in job.guests)
        return (
            *("mpiexec", "-hosts", hosts, "-ppn", str(ranks), "-n", str(2 * ranks)),
            *("-bootstrap", "rsh", "-bootstrap-exec", _RSH, "-iface", "eth1"),
            # Ranks that share a CPU have to take turns.
            *("-genv", "I_MPI_THREAD_YIELD", "2", "-genv", "I_MPI_PIN", "0"),
        )


class Rounds:
    """Follows a running mpi_check."""

    def __init__(self, job: Job, launcher: Process) -> None:
        self._job, self._launcher = job, launcher

    @staticmethod
    def stop_file(job: Job) -> Path:
        return job.directory / "stop"

    def sent(self) -> list[int]:
        """Returns the bytes that each rank had sent to each other after each round."""
        return [int(n) for n in re.findall(r"^round \d+: (\d+) bytes", self._launcher.output, re.M)]

    def wait(self, condition: Callable[[], bool], what: str) -> None:
        """The condition may run commands in the guests."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not condition():
            ended = self._launcher.poll() is not None
            if ended or time.monotonic() > deadline:
                how = "ended before" if ended else f"waited {WAIT_SECONDS} s for"
                output = tail(self._launcher.output)
                raise LabError(f"the MPI job {how} {what}\n--- its output ---\n{output}")
            time.sleep(0.1)

    def run(self, more: int) -> None:
        target = len(self.sent()) + more
        self.wait(lambda: len(self.sent()) >= target, f"round {target}")

    def stop(self) -> None:
        self.stop_file(self._job).touch()

    def expect_traffic(self, ranks: int = RANKS_PER_GUEST) -> None:
        """After the job.  PSM3 may send the first round in datagrams, while rv still connects."""
        sent = self.sent()
        self._job.expect_traffic(ranks, ranks * (sent[-1] - sent[0]))
