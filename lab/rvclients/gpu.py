# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""PSM3 for oneAPI, with the stand-in for Level Zero.  The second guest sends to the first."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import rvlab
from rvlab import levelzero, psm3
from rvlab.guest import Settings
from rvlab.mpi import WAIT_SECONDS

from .loss import ADD_SINK, DROP_ALL, DROP_NOTHING, LOSE_A_WRITE
from .site import Site, Tests, going_another_way

# The largest message and its margins are more than udmabuf's default of 64 MiB.
PREPARE_GUEST = "echo 128 >/sys/module/udmabuf/parameters/size_limit_mb"

_KIB, _MIB = 1 << 10, 1 << 20
# PSM3 writes larger messages by RDMA, if the sender's buffer is of this kind.
_RDMA_ABOVE = {"device": 8000, "host": 64000}
# On both sides of PSM3's thresholds and windows, and of a fast registration's 2 MiB.
_SOME_SIZES = (8, 128, 132, 4 * _KIB, 8000, 8004, 64000, 64 * _KIB, 516 * _KIB, 3 * _MIB + 4)
_ALL_SIZES = (*_SOME_SIZES, 64 * _MIB)
# The least that PSM3 starts with.
_SMALL_CACHE_MIB = 21

# As irdma, the test adapter refuses datagram queues as deep as PSM3's default.
_QUEUES = {"PSM3_NUM_SEND_WQES": 2048, "PSM3_NUM_RECV_WQES": 2048}
_GPU_DIRECT: Settings = {"PSM3_GPUDIRECT": 1}
# By default PSM3 receives into host buffers of Level Zero's, and copies from there.
_BOTH_WAYS: Settings = {**_GPU_DIRECT, "PSM3_GPUDIRECT_RDMA_RECV_LIMIT": "max"}
_WITH_STAND_IN = (f"export LD_LIBRARY_PATH={levelzero.DIRECTORY}",)


class _Stream:
    """A run of gpu_check, and afterwards what its two ends have counted."""

    def __init__(
        self,
        site: Site,
        settings: Settings,
        sizes: Sequence[int],
        source: str = "device",
        target: str = "device",
        options: Sequence[str] = (),
    ) -> None:
        self.site, self.job = site, site.job({**_QUEUES, **settings})
        self.receiver, self.sender = site.lab.guests
        self.rdma_bytes = sum(size for size in sizes if size > _RDMA_ABOVE[source])
        self._go = self.job.directory / "go"
        self._arguments = {
            guest: [*options, str(self._go), memory, role, *map(str, sizes)]
            for guest, memory, role in (
                (self.receiver, target, "receive"),
                (self.sender, source, self.receiver.address),
            )
        }
        self._ends: list[rvlab.Process] = []

    def wait(self, condition: Callable[[], bool], what: str) -> None:
        """The condition may run commands in the guests."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not condition():
            for end in self._ends:
                if end.poll():
                    end.wait()
            if time.monotonic() > deadline:
                said = "".join(end.output for end in self._ends)
                raise rvlab.LabError(f"waited {WAIT_SECONDS} s for {what}\n{said}")
            time.sleep(0.2)

    def peer_has(self, guest: rvlab.Guest, name: str, value: object = None) -> bool:
        """Whether the guest's row for its peer has this value, or else any but zero."""
        rows = self.site.show(guest, "peers")
        return any(row[name] == value if value else row[name] for row in rows)

    @contextmanager
    def connected(self) -> Iterator[None]:
        """The ends wait until go() or the end of the block.  Leaving it waits for their success."""
        self._ends = [
            self.job.start(guest, levelzero.GPU_CHECK, *arguments, before=_WITH_STAND_IN)
            for guest, arguments in self._arguments.items()
        ]
        try:
            self.wait(lambda: all("ready" in end.output for end in self._ends), "the greeting")
            for guest in self.job.guests:
                self.wait(partial(self.peer_has, guest, "state", "up"), "rv to connect")
            yield
            self.go()
            self.wait(lambda: all(end.poll() == 0 for end in self._ends), "the messages")
        finally:
            for end in self._ends:
                end.kill()

    def go(self) -> None:
        self._go.touch()

    def run(self) -> "_Stream":
        with self.connected():
            pass
        return self

    def counters(self, guest: rvlab.Guest) -> Counter[str]:
        return sum(self.job.counters(guest, psm3.GPU_CACHE), Counter[str]())

    def expect(self, guest: rvlab.Guest, name: str, least: int) -> None:
        self.job.expect(1, psm3.GPU_CACHE, name, least, [guest])

    def expect_from_device(self) -> None:
        """The driver counts host buffers of Level Zero's too, so PSM3 must have used none."""
        self.expect(self.sender, "rv_gpu_post_write_bytes", self.rdma_bytes)
        here = [self.sender]
        self.job.expect(1, psm3.PROTOCOL, "rndv_rdma_gdr_send_bytes", self.rdma_bytes, here)

    def expect_arrival(self, way: str) -> None:
        """The way is PSM3's word: gdr for a device, hbuf for its host buffers, or cpu."""
        here = [self.receiver]
        self.job.expect(1, psm3.EVENTS, "recv_write_bytes", self.rdma_bytes, here)
        self.job.expect(1, psm3.PROTOCOL, f"rndv_rdma_{way}_recv_bytes", self.rdma_bytes, here)
        if way != "cpu":
            self.expect(self.receiver, "rv_gpu_miss_reg", 1)

    def report(self, *names: str) -> None:
        for guest, role in ((self.sender, "sender"), (self.receiver, "receiver")):
            counters = self.counters(guest)
            print(f"# {role}:", ", ".join(f"{n} {counters[f'rv_gpu_{n}']}" for n in names))


def _doctor(job: psm3.Job, guest: rvlab.Guest, status: str, words: str, *options: str) -> None:
    doctor = job.start(guest, "rvctl", "doctor", "--json", *options, before=_WITH_STAND_IN)
    output = doctor.wait(check=False).output
    said = [check for check in json.loads(output)["checks"] if check["check"] == "gpu"]
    if [check["status"] for check in said] != [status] or words not in said[0]["finding"]:
        raise rvlab.LabError(f"doctor should say {status} and {words!r} of the GPU:\n{output}")


def _every_size(source: str, target: str, site: Site) -> None:
    stream = _Stream(site, _BOTH_WAYS, _ALL_SIZES, source, target).run()
    stream.report("post_write_bytes", "miss_reg", "hit_reg", "miss_mmap", "hit_mmap")
    if source == "device":
        stream.expect_from_device()
    stream.expect_arrival("gdr" if target == "device" else "cpu")
    # The small messages went through a CPU mapping that rv made.
    for guest, memory in ((stream.sender, source), (stream.receiver, target)):
        if memory == "device":
            stream.expect(guest, "rv_gpu_hit_mmap", 1)


def _defaults(site: Site) -> None:
    """Also lengths that PSM3 would not receive by DMA with any setting."""
    stream = _Stream(site, _GPU_DIRECT, [size + 1 for size in _SOME_SIZES])
    with stream.connected():
        for guest in site.lab.guests:
            own_pid = guest.run("pidof gpu_check").output.strip()
            options = ("--pid", own_pid) if guest is stream.sender else ()
            _doctor(stream.job, guest, "ok", "received through host buffers", *options)
    stream.expect_from_device()
    stream.expect_arrival("hbuf")


def _same_address(site: Site) -> None:
    """A stale key or mapping would send the last message again, or put this one out of sight."""
    sizes = (_MIB, _MIB, 64, 64, _MIB, 64)
    stream = _Stream(site, _BOTH_WAYS, sizes, options=["--renew"]).run()
    stream.report("miss_reg", "miss_mmap", "remove", "max_nelems")
    stream.expect_from_device()
    stream.expect_arrival("gdr")
    for guest in site.lab.guests:
        stream.expect(guest, "rv_gpu_miss_reg", sizes.count(_MIB))
        stream.expect(guest, "rv_gpu_miss_mmap", sizes.count(64))


def _small_cache(site: Site) -> None:
    settings: Settings = {**_BOTH_WAYS, "PSM3_RV_GPU_CACHE_SIZE": _SMALL_CACHE_MIB}
    stream = _Stream(site, settings, (8, 64 * _MIB, _MIB, 8)).run()
    stream.report("limit", "max_size", "evict", "full")
    stream.expect_from_device()
    stream.expect_arrival("gdr")
    for guest in site.lab.guests:
        stream.expect(guest, "rv_gpu_evict", 1)
        # The buffer was refused a mapping, so PSM3 has copied the small messages otherwise.
        stream.expect(guest, "rv_gpu_full_mmap", 1)
        most = stream.counters(guest)["rv_gpu_max_size"]
        assert 0 < most <= _SMALL_CACHE_MIB, f"{guest.name} has cached {most} MiB"


def _repair(site: Site) -> None:
    """The first message is two packets, which pass.  Of the second only a beginning arrives."""
    site.on_both(ADD_SINK)
    stream = _Stream(site, _BOTH_WAYS, (8 * _KIB, 4 * _MIB, 4 * _MIB))
    sender = stream.sender
    with stream.connected():
        losing = sender.start(LOSE_A_WRITE)
        sender.run("until tc filter show dev eth0 | grep -q flowid; do sleep 0.2; done")
        stream.go()
        stream.wait(lambda: losing.poll() is not None, "a lost packet")
        with site.changed(DROP_ALL, DROP_NOTHING):
            stream.wait(partial(stream.peer_has, sender, "failed_writes"), "a failed write")
    stream.report("post_write_bytes")
    stream.expect_from_device()
    stream.expect_arrival("gdr")
    stream.job.expect(1, psm3.CONNECTIONS, "conn_recovery", 1)


def _through_the_host(site: Site) -> None:
    """The job passes, so only the counters can tell; and doctor must know why."""
    stream = _Stream(site, {"PSM3_ONEAPI_ZE": 1}, (8, _MIB))
    _doctor(stream.job, stream.sender, "warning", "through the host")
    stream.run()
    with going_another_way():
        stream.expect_from_device()


def _aborts(stream: _Stream, psm3s_words: str) -> None:
    try:
        stream.run()
    except rvlab.LabError as error:
        assert psm3s_words in str(error), error
    else:
        raise rvlab.LabError("the job should have failed, and it ran")


def _dies(stream: _Stream, doctors_words: str, psm3s_words: str) -> None:
    _doctor(stream.job, stream.sender, "failed", doctors_words)
    _aborts(stream, psm3s_words)


@contextmanager
def _users_limit(site: Site, mib: int) -> Iterator[None]:
    parameter = "/sys/module/rv/parameters/max_gpu_pinned"
    before = site.lab.guests[0].run(f"cat {parameter}").output.strip()
    with site.changed(f"echo {mib} >{parameter}", f"echo {before} >{parameter}"):
        yield


def _over_the_users_limit(site: Site) -> None:
    """PSM3 retries after ENOMEM, and must not do so for ever."""
    with _users_limit(site, 1):
        _aborts(_Stream(site, _BOTH_WAYS, [2 * _MIB]), "reg_mr failed for too many times")


def _turned_off(site: Site) -> None:
    with _users_limit(site, 0):
        _refused({}, "max_gpu_pinned is 0", "RV non-GPU", site)


def _refused(settings: Settings, doctors_words: str, psm3s_words: str, site: Site) -> None:
    _dies(_Stream(site, {**_GPU_DIRECT, **settings}, [_MIB]), doctors_words, psm3s_words)


def _window(size: int, site: Site) -> _Stream:
    return _Stream(site, {**_BOTH_WAYS, "PSM3_GPU_RNDV_NIC_WINDOW": size}, [5 * _MIB])


def _largest_window(site: Site) -> None:
    """Doctor draws the line where the job does, if the adapter has one below PSM3's 4 MiB."""
    limited = site.lab.kernel.personality == "irdma"
    if limited:
        _dies(_window(2 * _MIB, site), "largest region of 2097152", "reg_mr failed")
    stream = _window(2 * _MIB - 4 * _KIB if limited else 4 * _MIB, site)
    _doctor(stream.job, stream.sender, "ok", "received by DMA")
    stream.run().expect_from_device()


TESTS: Tests = {
    "device-to-device": partial(_every_size, "device", "device"),
    "device-to-host": partial(_every_size, "device", "host"),
    "host-to-device": partial(_every_size, "host", "device"),
    "defaults": _defaults,
    "same-address": _same_address,
    "small-cache": _small_cache,
    "repair": _repair,
    "largest-window": _largest_window,
    "through-the-host": _through_the_host,
    "too-small-cache": partial(_refused, {"PSM3_RV_GPU_CACHE_SIZE": 20}, "21 MiB", "require >= 21"),
    "user-limit": _over_the_users_limit,
    "turned-off": _turned_off,
    "no-rdma": partial(_refused, {"PSM3_RDMA": 0}, "PSM3_RDMA=0", "RV non-GPU"),
}
