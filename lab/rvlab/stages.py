# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""The stages of "make check": which programs run where."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from . import coverage, tap
from .host import BUILD, LAB, LabError, say, tail
from .kernels import KERNELS
from .lab import Lab
from .vm import EmulatorCrash

_PROGRAM_SECONDS = 600


@dataclass
class Outcome:
    tally: tap.Tally = field(default_factory=tap.Tally)
    # Everything that the programs printed, and the part of it that explains failures.
    log: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    _since: float = field(default_factory=time.monotonic)

    def record(self, program: str, tally: tap.Tally, output: str) -> None:
        self.tally.add(tally, f"{program}: ")
        seconds, self._since = time.monotonic() - self._since, time.monotonic()
        self.log.append(f"=== {program}, {seconds:.0f} s\n{output}")
        if tally.failed:
            lines = (x for x in output.splitlines() if not x.startswith(("ok ", "#      ")))
            text = "\n".join(x for x in lines if not x.startswith("#  RUN "))
            self.evidence.append(f"=== {program}\n{tail(text, 500)}")

    def fail(self, program: str, error: Exception) -> None:
        self.record(program, tap.Tally(failed=[str(error).partition("\n")[0]]), str(error))


@dataclass(frozen=True)
class Stage:
    name: str
    run: Callable[[Outcome], None]
    # What the stage waits for: kernels with their rv.ko, and make targets.
    needs: tuple[str, ...] = ()

    def run_despite_qemu(self, outcome: Outcome) -> None:
        """Starts over once, because a lost guest takes the verdict on earlier programs with it."""
        try:
            self.run(outcome)
        except EmulatorCrash as error:
            if outcome.tally.failed:
                raise
            say(f"running {self.name} again, because {str(error).splitlines()[0]}")
            outcome.tally = tap.Tally()
            self.run(outcome)


def _on_host(argv: tuple[str | Path, ...], outcome: Outcome) -> None:
    done = subprocess.run(
        argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    outcome.record(Path(argv[0]).name, tap.parse(done.stdout, done.returncode), done.stdout)


@dataclass(frozen=True)
class _Suite:
    directory: Path
    patterns: tuple[str, ...]
    # The make targets that build it.
    targets: tuple[str, ...] = ()
    pair: bool = False
    force_fr: bool = False

    def programs(self) -> list[Path]:
        files = (file for name in self.patterns for file in sorted(self.directory.glob(name)))
        runnable = (file for file in files if file.is_file() and os.access(file, os.X_OK))
        found = [file for file in runnable if file.name.endswith("_pair_test") == self.pair]
        if not found:
            raise LabError(f"{self.directory} has no tests like {' '.join(self.patterns)}")
        return found


def _run_program(lab: Lab, program: Path, name: str, outcome: Outcome) -> None:
    """Runs a program on each guest.  The first guest's results count."""
    processes = [guest.start([program]) for guest in lab.guests]
    first, *others = (process.wait(_PROGRAM_SECONDS, check=False) for process in processes)
    tally, output = tap.parse(first.output, first.status), first.output
    for other in others:
        output += f"--- on the second guest\n{other.output}"
        if other.status not in (0, first.status) and not tally.failed:
            tally.failed.append(f"exit status {other.status} on the second guest")
    outcome.record(name, tally, output)


def _in_guests(kernel: str, suites: tuple[_Suite, ...], outcome: Outcome) -> None:
    waiting = [(program, suite.force_fr) for suite in suites for program in suite.programs()]
    guests = 2 if suites[0].pair else 1
    # A guest that fails takes only the running program with it.
    while waiting:
        running, forced = "boot", waiting[0][1]
        params = {"force_fr": int(forced)}
        try:
            with Lab(kernel, guests, params=params, coverage=coverage.COUNTERS) as lab:
                outcome.record("boot", tap.Tally(), "")
                while waiting:
                    program, force_fr = waiting.pop(0)
                    running = f"{program.name} (force_fr)" if force_fr else program.name
                    if force_fr != forced:
                        forced = force_fr
                        for guest in lab.guests:
                            guest.run(f"echo {forced:d} >/sys/module/rv/parameters/force_fr")
                    _run_program(lab, program, running, outcome)
                running = "verdict"
            outcome.record("verdict", tap.Tally(), "")
        except EmulatorCrash:
            raise
        except LabError as error:
            outcome.fail(running, error)
            if running == "boot":
                return


_SELFTESTS = _Suite(BUILD / "selftests", ("rv_*_test",), ("selftests",))
_TOOLS = _Suite(BUILD / "tools/tests", ("*",), ("tools-tests",))
_REGISTRATION = ("rv_mr_test", "rv_cache_test", "rv_invalidate_test", "rv_recovery_test")
_SUITES = {
    "selftests": (_SELFTESTS,),
    "selftests-fr": (replace(_SELFTESTS, force_fr=True),),
    "pair": (replace(_SELFTESTS, pair=True),),
    "pair-fr": (replace(_SELFTESTS, pair=True, force_fr=True),),
    "32bit": (replace(_SELFTESTS, patterns=("rv_*_test_32",)),),
    "tools": (_TOOLS,),
    "tools-gpu": (replace(_TOOLS, patterns=("*_gpu_test",)),),
    "tools-pair": (replace(_TOOLS, pair=True),),
}
# A guest on the debug kernel is slow to boot and to audit, so one runs all that needs it most.
_DEBUG_SUITES = (
    _Suite(LAB / "tests", ("kunit",)),
    # No stock kernel reaches the 32-bit path of USER mode.
    replace(_SELFTESTS, patterns=("rv_*_test", "rv_user_mode_test_32")),
    replace(_TOOLS, patterns=("rvctl_view_test", "rvctl_netlink_test", "rvctl_*_user_mode_test")),
    replace(_SELFTESTS, patterns=_REGISTRATION, force_fr=True),
)
# Fast registration has shims of its own on the oldest kernel.
_SHIM_SUITES = (_SELFTESTS, replace(_SELFTESTS, patterns=_REGISTRATION, force_fr=True))
# The programs that follow the guest's personality, and the others that each one affects.
_ADAPTER_SUBJECTS = ("adapter_keys", "adapter_lane")
_AFFECTED = {
    "plain": ("mr", "limits", "recovery"),
    "mlx5": ("mr", "invalidate", "limits", "recovery", "device", "owner", "leaving", "gpu"),
    "bnxt_re": ("mr", "limits", "recovery", "device"),
    "hfi1": ("mr", "cache", "invalidate", "post", "recovery", "device"),
}
COVERAGE_STAGE = "debug/suite"
_STATIC = {
    "lint": (LAB / "lint",),
    "tree": (LAB / "check-tree", "apply", "i386"),
    "skips": (LAB / "tests/skips_test",),
    "patches": (LAB / "tests/patches_test",),
}
# Those with guests start in this order, so the longest come first.
DEFAULT = (
    *_STATIC,
    COVERAGE_STAGE,
    *("6.12/tools", "debug+irdma/traits", "6.12+irdma/selftests", "6.12+irdma/psm3", "6.12/psm3"),
    *("6.12/selftests", "5.10/shims", "6.1/selftests-fr", "6.12/32bit", "6.12/runner"),
    *("debug+bnxt_re/traits", "6.12+irdma/pair", "6.12/pair", "6.1/pair-fr"),
    *("6.12+hfi1/traits", "6.12+mlx5/traits", "6.12+bnxt_re/traits", "6.12+plain/traits"),
    *("6.12/adapter", "6.12/tools-pair", "6.12+mlx5/tools-gpu", "install", "client"),
    "container",
)


def _guest_stage(name: str, suites: tuple[_Suite, ...]) -> Stage:
    kernel = name.partition("/")[0]
    targets = (target for suite in suites for target in suite.targets)
    return Stage(name, partial(_in_guests, kernel, suites), (*targets, kernel))


def _traits(kernel: str) -> tuple[_Suite, ...]:
    base, _, personality = kernel.partition("+")
    # Some programs choose personalities of their own, so one stage is enough for them.
    if personality == "irdma":
        selftests = replace(_SELFTESTS, patterns=("rv_adapter_*_test", "rv_gpu_test"))
        return selftests, replace(_TOOLS, patterns=("rvctl_adapter_*_test",))
    # On the debug kernel, the others would take minutes to reach little that is new.
    subjects = (*_ADAPTER_SUBJECTS, *(() if base == "debug" else _AFFECTED[personality]))
    return (replace(_SELFTESTS, patterns=tuple(f"rv_{subject}_test" for subject in subjects)),)


def stages() -> Iterator[Stage]:
    for name, argv in _STATIC.items():
        yield Stage(name, partial(_on_host, argv))
    install_test = (LAB / "tests/install_test",)
    yield Stage("install", partial(_on_host, install_test), ("tools-tests", "6.12"))
    container_test = (LAB / "tests/container_test",)
    yield Stage("container", partial(_on_host, container_test), ("tools-tests", "6.12"))
    yield Stage("client", partial(_on_host, (LAB / "tests/psm3_test",)), ("lab-psm3",))
    for kernel in ("6.12", "debug"):
        run = partial(_on_host, (LAB / "tests/adapter_test", kernel))
        yield Stage(f"{kernel}/adapter", run, (f"{kernel}+plain",))
    yield _guest_stage(COVERAGE_STAGE, _DEBUG_SUITES)
    yield _guest_stage("5.10/shims", _SHIM_SUITES)
    for kernel in KERNELS:
        for name, suites in _SUITES.items():
            yield _guest_stage(f"{kernel}/{name}", suites)
        for name, force_fr in (("psm3", 0), ("psm3-fr", 1)):
            options = ("--essential", f"--kernel={kernel}", f"--param=force_fr={force_fr}")
            run = partial(_on_host, (LAB / "check-psm3", *options))
            yield Stage(f"{kernel}/{name}", run, ("lab-psm3", "tools-tests", kernel))
        if "+" in kernel:
            yield _guest_stage(f"{kernel}/traits", _traits(kernel))
        else:
            runner_test = (LAB / "tests/runner_test", kernel)
            yield Stage(f"{kernel}/runner", partial(_on_host, runner_test), (kernel,))
