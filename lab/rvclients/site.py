# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""The two guests that the tests share, and what a test may do to them for a while."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import rvlab
from rvlab import psm3, tap
from rvlab.guest import Settings
from rvlab.libfabric import Libfabric
from rvlab.mpi import WAIT_SECONDS

Tests = dict[str, Callable[["Site"], None]]


@dataclass
class Site:
    lab: rvlab.Lab
    libfabric: Libfabric
    # Whether the module is ours, and so has the netlink family that rvctl reads.
    own_module: bool

    def job(self, settings: Settings | None = None) -> psm3.Job:
        return psm3.Job(self.lab, self.libfabric, settings)

    def on_both(self, command: str) -> None:
        for process in [guest.start(command) for guest in self.lab.guests]:
            process.wait(WAIT_SECONDS)

    def require_user_mode(self) -> None:
        if not self.lab.kernel.leases_mrs:
            raise tap.Skip("needs a kernel that leases MRs")

    def require_own_module(self) -> None:
        if not self.own_module:
            raise tap.Skip("needs this project's module")

    def show(self, guest: rvlab.Guest, table: str) -> Any:
        """The rows of one table of "rvctl show" on a guest."""
        return json.loads(guest.run(f"rvctl --json show {table}").output)[table]

    def jobs(self, guest: rvlab.Guest) -> Any:
        return self.show(guest, "jobs")

    @contextmanager
    def changed(self, command: str, undo: str) -> Iterator[None]:
        self.on_both(command)
        try:
            yield
        finally:
            self.on_both(undo)

    @contextmanager
    def second_rail(self) -> Iterator[None]:
        add = "ip link set eth1 mtu 9000 && rdma link add rxe1 type rxe netdev eth1"
        with self.changed(f"{add} && chmod 666 /dev/infiniband/*", "rdma link delete rxe1"):
            yield

    @contextmanager
    def ext4(self) -> Iterator[str]:
        """Yields a directory that has a filesystem of its own in each guest."""
        if self.lab.guests[0].run("modprobe -qa loop ext4", check=False).status:
            raise tap.Skip("needs a kernel with ext4 and loop devices")
        make = "modprobe -a loop ext4 && mkfs.ext4 -q /run/disk 64M && mount -o loop /run/disk /mnt"
        # Lazily, because a job that has failed may still have its files.
        with self.changed(make, "umount -l /mnt && rm /run/disk"):
            yield "/mnt"

    @contextmanager
    def frozen_ranks(self) -> Iterator[None]:
        pids = [[str(rank["pid"]) for rank in self.show(g, "ranks")] for g in self.lab.guests]

        def send(signal: str) -> None:
            for guest, ranks in zip(self.lab.guests, pids, strict=True):
                guest.run(f"kill -{signal} {' '.join(ranks)}")

        send("STOP")
        try:
            yield
        finally:
            send("CONT")

    @contextmanager
    def fast_registration(self) -> Iterator[None]:
        parameter = "/sys/module/rv/parameters/force_fr"
        before = self.lab.guests[0].run(f"cat {parameter}").output.strip()
        with self.changed(f"echo Y >{parameter}", f"echo {before} >{parameter}"):
            yield


@contextmanager
def going_another_way() -> Iterator[None]:
    """The block's job must succeed, and then be caught by the counters."""
    try:
        yield
    except psm3.WentAnotherWay as error:
        print(f"# as intended: {str(error).splitlines()[0]}")
    else:
        raise rvlab.LabError("the job was sent past rv, and the test did not notice")
