# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""MPI jobs under Open MPI and Intel MPI, through rv and past it."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import rvlab
from rvlab import psm3
from rvlab.guest import Settings
from rvlab.mpi import RANKS_PER_GUEST, WAIT_SECONDS, IntelMpi, Mpi, OpenMpi, Rounds

from .fabric import OWN_QPS
from .loss import ADD_SINK, DROP_ALL, DROP_NOTHING, LOSE_A_WRITE
from .site import Site, Tests, going_another_way

OPEN_MPI, INTEL_MPI = OpenMpi(), IntelMpi()
# What job scripts in the field set.  The threshold sends messages above 16 KiB through rv.
_JOB_SCRIPT = {
    "PSM3_RV_MR_CACHE_SIZE": 8192,
    "PSM3_RV_FR_PAGE_LIST_LEN": 256,
    "PSM3_MQ_RNDV_NIC_THRESH": 16384,
}
# Intel MPI's own libfabric, as in a job script that knows nothing of rv.
_BUNDLED = dict.fromkeys(("I_MPI_OFI_LIBRARY", "I_MPI_OFI_LIBRARY_INTERNAL", "FI_PROVIDER_PATH"))
_BENCHMARKS = ("Sendrecv", "Alltoall", "Allreduce", "Bcast")
_BENCHMARK_SIZES = [1 << bits for bits in range(14, 23)]
_ITERATIONS = 2
# For a driver that does not show when a write has failed; its QPs give up after 4 s.
_OUTAGE_SECONDS = 15
_FROZEN_SECONDS = 120
_FROZEN_OUTAGE_SECONDS = 10
# A repair that waited for the frozen ranks would run into this.
_SHORT_REPAIRS = dict.fromkeys(("PSM3_RECONNECT_TIMEOUT", "PSM3_RV_RECONNECT_TIMEOUT"), 60)
_TWO_RAILS = {"PSM3_MULTIRAIL": 1}


@contextmanager
def checked_job(
    mpi: Mpi, job: psm3.Job, largest_kib: int | None = None, files_in: str | None = None
) -> Iterator[Rounds]:
    """Runs mpi_check for as long as the block lasts, and until every size has had its turn."""
    arguments = [str(argument) for argument in (largest_kib, files_in) if argument]
    with mpi.launch(job, mpi.build("mpi_check"), Rounds.stop_file(job), *arguments) as launcher:
        rounds = Rounds(job, launcher)
        yield rounds
        rounds.stop()


def _doctor_on_a_rank(site: Site, verdict: str, *words: str) -> None:
    """Asks about a rank on the second guest, which has only what the launcher passed on."""
    result = site.lab.guests[1].run("rvctl doctor --json --pid $(pidof -s mpi_check)", check=False)
    checks = json.loads(result.output)["checks"]
    rank = next(check for check in checks if check["check"] == "rank")
    said = " ".join(check["finding"] for check in checks if check["status"] != "ok")
    if rank["status"] != verdict or not all(word in said for word in words) or (said and not words):
        raise rvlab.LabError(f"doctor should say {verdict} {' '.join(words)}:\n{result.output}")


def _peer_counts(site: Site, name: str) -> list[int]:
    """Returns a counter of each guest's peer, which its ranks share."""
    return [sum(job[name] for job in site.jobs(guest)) for guest in site.lab.guests]


def _expect_registration(site: Site) -> None:
    for guest in site.lab.guests:
        forced = guest.run("cat /sys/module/rv/parameters/force_fr").output.strip() == "Y"
        methods = [job["registration"] for job in site.jobs(guest) if job["sent_bytes"]]
        fast = forced or site.lab.kernel.personality in ("irdma", "plain")
        if methods != ["fast" if fast else "provider"]:
            raise rvlab.LabError(f"{guest.name}: the jobs that sent data register by {methods}")


def _through_an_outage(mpi: Mpi, site: Site) -> None:
    site.on_both(ADD_SINK)
    job = site.job()
    with checked_job(mpi, job) as rounds:
        rounds.run(3)
        if site.own_module:
            if any(_peer_counts(site, "reconnects")):
                raise rvlab.LabError("a QP broke before the link was cut")
            _expect_registration(site)
            _doctor_on_a_rank(site, "ok")
        # A write is held up first, so that PSM3 will have to resubmit it.
        site.lab.guests[0].run(LOSE_A_WRITE, WAIT_SECONDS)
        with site.changed(DROP_ALL, DROP_NOTHING):
            if site.own_module:
                rounds.wait(lambda: any(_peer_counts(site, "failed_writes")), "a failed write")
            else:
                time.sleep(_OUTAGE_SECONDS)
        rounds.run(3)
    rounds.expect_traffic()
    job.expect(RANKS_PER_GUEST, psm3.CONNECTIONS, "conn_recovery", 1)
    logs = [job.counters(guest, psm3.CONNECTIONS)[0] for guest in job.guests]
    print(
        f"# ranks {2 * RANKS_PER_GUEST}, rounds {len(rounds.sent())}, "
        f"failed writes {sum(log['send_write_cqe_fail'] for log in logs)}, "
        f"repaired QPs {min(log['conn_recovery'] for log in logs)}"
    )


def _repaired(site: Site) -> bool:
    peers = [peer for guest in site.lab.guests for peer in site.show(guest, "peers")]
    return all(peer["state"] == "up" and peer["reconnects"] for peer in peers)


def _frozen(site: Site) -> None:
    """PSM3 never has more writes under way than its ring holds, so no rank falls behind."""
    site.require_own_module()
    site.on_both(ADD_SINK)
    first = site.lab.guests[0]
    job = site.job(_SHORT_REPAIRS)
    with checked_job(OPEN_MPI, job) as rounds:
        rounds.run(3)
        first.run(LOSE_A_WRITE, WAIT_SECONDS)
        with site.frozen_ranks():
            thaw = time.monotonic() + _FROZEN_SECONDS
            with site.changed(DROP_ALL, DROP_NOTHING):
                time.sleep(_FROZEN_OUTAGE_SECONDS)
                rounds.wait(lambda: any(_peer_counts(site, "failed_writes")), "a failed write")
            rounds.wait(lambda: _repaired(site), "the repair")
            (peer,) = site.show(first, "peers")
            first.run(f"rvctl reconnect --timeout 60 {peer['job']} {peer['peer']}")
            before = rounds.sent()
            time.sleep(max(thaw - time.monotonic(), 0))
            if rounds.sent() != before or not _repaired(site):
                raise rvlab.LabError("the job should be standing still, with all its QPs up")
            failed, repairs = _peer_counts(site, "failed_writes"), _peer_counts(site, "reconnects")
            print(f"# while frozen: failed writes {failed}, repaired QPs {repairs}")
        rounds.run(3)
    rounds.expect_traffic()


def _from_a_disk_file(site: Site) -> None:
    with site.ext4() as directory, checked_job(OPEN_MPI, site.job(), 1024, directory) as rounds:
        rounds.run(4)
    rounds.expect_traffic()


def _past_rv(mpi: Mpi, settings: Settings, cause: str, site: Site) -> None:
    """The job passes, so only the counters can tell; and doctor must know why."""
    with checked_job(mpi, site.job(settings), largest_kib=128) as rounds:
        rounds.run(2)
        if site.own_module:
            _doctor_on_a_rank(site, "failed", cause)
    with going_another_way():
        rounds.expect_traffic()


def _own_qps(site: Site) -> None:
    """The job reuses no buffer in so few rounds, but does remap those in rv's cache."""
    site.require_user_mode()
    job = site.job(OWN_QPS)
    with checked_job(OPEN_MPI, job) as rounds:
        rounds.run(3)
    job.expect(RANKS_PER_GUEST, psm3.CACHE, "rv_remove", 1)


def _job_script(site: Site) -> None:
    with checked_job(OPEN_MPI, site.job(_JOB_SCRIPT)) as rounds:
        rounds.run(2)
        if site.own_module:
            _doctor_on_a_rank(site, "ok")
    rounds.expect_traffic()


def _two_rails(mpi: Mpi, site: Site) -> None:
    site.require_own_module()
    with site.second_rail():
        with checked_job(mpi, site.job({**_JOB_SCRIPT, **_TWO_RAILS})) as rounds:
            rounds.run(5)
            for guest in site.lab.guests:
                used = {job["device"]: job["sent_bytes"] for job in site.jobs(guest)}
                print(f"# {guest.name} has sent {used}")
                if len(used) != 2 or not all(used.values()):
                    raise psm3.WentAnotherWay(f"{guest.name} does not send on both rails")
            _doctor_on_a_rank(site, "ok")
        rounds.expect_traffic()


def _benchmarks(settings: Settings, site: Site) -> None:
    job = site.job(settings)
    sizes = job.directory / "sizes"
    sizes.write_text("".join(f"{size}\n" for size in _BENCHMARK_SIZES))
    options = f"-npmin {2 * RANKS_PER_GUEST} -iter {_ITERATIONS} -iter_policy off -time 600"
    with INTEL_MPI.launch(job, "IMB-MPI1", *_BENCHMARKS, *options.split(), "-msglen", sizes) as imb:
        output = imb.wait(2 * WAIT_SECONDS).output
    largest = re.findall(rf"^ +{_BENCHMARK_SIZES[-1]} +{_ITERATIONS} ", output, re.MULTILINE)
    if len(largest) != len(_BENCHMARKS):
        raise rvlab.LabError(f"not every benchmark reached its largest size:\n{output}")
    # In Alltoall alone, each rank sends this to each remote one.
    job.expect_traffic(RANKS_PER_GUEST, RANKS_PER_GUEST * _ITERATIONS * sum(_BENCHMARK_SIZES[2:]))


def _benchmarks_on_two_rails(site: Site) -> None:
    with site.second_rail():
        _benchmarks({**_JOB_SCRIPT, **_TWO_RAILS}, site)


TESTS: Tests = {
    "mpi": partial(_through_an_outage, OPEN_MPI),
    "mpi-past-rv": partial(_past_rv, OPEN_MPI, {"PSM3_RDMA": 0}, "PSM3_RDMA=0"),
    "mpi-past-libfabric": partial(
        _past_rv, OPEN_MPI, {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}, "OMPI_MCA_pml=ob1"
    ),
    "mpi-own-qps": _own_qps,
    "mpi-job-script": _job_script,
    "mpi-disk-file": _from_a_disk_file,
    "frozen": _frozen,
    "mpi-two-rails": partial(_two_rails, OPEN_MPI),
    "intel": partial(_through_an_outage, INTEL_MPI),
    "intel-past-rv": partial(_past_rv, INTEL_MPI, _BUNDLED, "built without rv"),
    "intel-past-rv-plug-in": partial(
        _past_rv, INTEL_MPI, {"FI_PROVIDER_PATH": None}, "built without rv"
    ),
    "intel-two-rails": partial(_two_rails, INTEL_MPI),
    "intel-benchmarks": partial(_benchmarks, {}),
    "intel-benchmarks-two-rails": _benchmarks_on_two_rails,
}
