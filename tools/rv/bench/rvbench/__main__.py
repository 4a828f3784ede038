# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Measures rv beside another module and plain verbs.

A missed target is reported; only a run that fails makes the exit status nonzero.
"""

import argparse
import json
from pathlib import Path

import rvlab
from rvlab import conda
from rvlab.libfabric import Libfabric

from . import chart, rows, tables
from .measure import Bench
from .results import evaluate


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="rvbench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--kernel", choices=rvlab.KERNELS, required=True)
    add("--output", type=Path, required=True, metavar="DIR", help="for bench.json and bench.svg")
    add("--peer", type=Path, metavar="RV_KO", help="another rv, built for the same kernel")
    add("--peer-name", default="Peer", metavar="TEXT", help="what the report calls it")
    add("--libfabric", type=Libfabric, metavar="PREFIX", help="default: built from Debian's source")
    add("--rounds", type=int, default=3, metavar="N", help="turns of each subject by the clock")
    add("--profile", action="append", metavar="ROW", help="show whose instructions a row counts")
    add("patterns", nargs="*", metavar="ROW", help="a row's name, with * and ?; default: all")
    args = parser.parse_args()
    if args.peer and not args.peer.is_file():
        parser.error(f"{args.peer} is not a file")
    if args.rounds < 1:
        parser.error("there must be at least one round")
    base, _, personality = args.kernel.partition("+")
    try:
        chosen = rows.select(args.patterns, personality)
        args.profile = rows.select(args.profile, personality) if args.profile else []
        args.output.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    unmet = {}
    if not conda.available():
        unmet[rows.IMB_JOB] = "needs micromamba, which fetches Intel MPI"
    if base != "debug":
        patched = args.kernel.replace(base, "debug") if personality else "debug"
        unmet[rows.USER_HIT] = f"needs KERNEL={patched}, which has the patches for USER mode"
    args.rows = [row for row in chosen if row.run not in unmet]
    args.left_out = [f"{row.name} {unmet[row.run]}" for row in chosen if row.run in unmet]
    if not args.rows:
        parser.error("; ".join(args.left_out))
    return args


def _device(kernel: rvlab.Kernel) -> str:
    return f"the test adapter as {kernel.personality}" if kernel.personality else "Soft-RoCE"


def _heading(bench: Bench, peer_name: str) -> str:
    text = f"On {_device(bench.kernel)}, with Linux {bench.kernel.release}."
    params = " ".join(f"{name}={value}" for name, value in bench.peer_params.items())
    return f"{text}  {peer_name} is loaded with {params}." if bench.peer and params else text


def main() -> None:
    args = parse()
    kernel, libfabric = rvlab.kernel(args.kernel), args.libfabric
    if not libfabric and any(row.run in rows.JOBS for row in args.rows):
        libfabric = Libfabric.default()
    bench = Bench(kernel, args.peer, libfabric, args.rounds, args.profile)
    bench.measure(args.rows)
    results = evaluate(bench, args.rows)
    heading = _heading(bench, args.peer_name)
    print("", heading, *tables.report(results, args.peer_name), "", sep="\n\n", end="")

    document = {
        "version": rvlab.host.run("make", "-s", "-C", rvlab.TOP, "version").strip(),
        "kernel": kernel.release,
        "device": kernel.personality or "rxe",
        "peer": args.peer_name if args.peer else None,
        "peer_params": bench.peer_params if args.peer else None,
        "rows": [result.as_json() for result in results.values()],
    }
    files = {
        "bench.json": json.dumps(document, indent=1) + "\n",
        "bench.svg": chart.draw(results.values(), args.peer_name, _device(kernel)),
    }
    for name, text in files.items():
        path = args.output / name
        # An earlier run's chart must not pass for this one's.
        path.unlink(missing_ok=True)
        if text:
            path.write_text(text)
            print(f"saved {path}")
    for reason in args.left_out:
        print(f"not measured: {reason}")
    verdicts = [result.met for result in results.values() if result.row.target]
    met, missed, open_ = (verdicts.count(verdict) for verdict in (True, False, None))
    print(f"targets: {met} met, {missed} missed, {open_} not judged")


rvlab.main(main)
