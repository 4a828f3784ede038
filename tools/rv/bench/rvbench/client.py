# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Waiting for a program that measures, and reading its samples."""

import json
import time
from collections.abc import Callable, Iterator

import rvlab

RUN_SECONDS = 1800
_GRACE_SECONDS = 300

# The name of each quantity, with its samples.
Series = Iterator[tuple[str, list[float]]]
# Returns the output of a program that has succeeded.
Wait = Callable[[rvlab.Process], str]


def parse(output: str) -> Series:
    for line in output.splitlines():
        if line.startswith('{"name"'):
            record = json.loads(line)
            yield record["name"], record["samples"]


def wait(process: rvlab.Process) -> str:
    return process.wait(RUN_SECONDS).output


def wait_past_a_report(process: rvlab.Process) -> str:
    """Lets the program finish in a guest whose kernel has complained.  That guest still fails."""
    try:
        return wait(process)
    except rvlab.LabError:
        deadline = time.monotonic() + _GRACE_SECONDS
        while process.status is None and time.monotonic() < deadline:
            time.sleep(0.1)
        if process.status != 0:
            raise
    return process.output
