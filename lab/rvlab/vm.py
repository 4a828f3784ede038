# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""One QEMU process, and a watch on its console and control channel."""

import json
import re
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

from . import qemu
from .host import LabError, tail

KERNEL_REPORT = re.compile(
    r"WARNING:|BUG:|kernel BUG at|UBSAN:|Oops|general protection fault|Kernel panic"
    r"|INFO: task .* blocked|INFO: trying to register non-static key|detected (expedited )?stall"
    r"|list_(add|del) corruption|unregister_netdevice: waiting|int3: 0000"
)
# The kernel patches its code by way of a breakpoint.  QEMU 7.2 can miss the breakpoint's removal
# while another CPU translates that code, and then traps on an instruction that is gone.
# A wild jump into padding traps too, but there the byte before the marked one is still cc.
_STALE_BREAKPOINT = re.compile(r".*int3: 0000.*(\n.*){,9}?Code: [ 0-9a-f]*(?<!cc) <")
# QEMU 7.2 can also leave part of a pointer in the flags, in the slab allocator's cmpxchg16b loop.
# They then have bits above 21, which no processor sets, and cause a debug trap or a double fault.
# A stray write can garble saved flags too, so all three signs must be in the report.
_GARBLED_FLAGS = re.compile(
    r".*(exc_debug_kernel|double fault).*\n(.*\n){,24}?"
    r".*RIP: 0010:_*(kmalloc|kmem_cache_|kfree).*\n(.*Code: .*\n)?"
    r".*EFLAGS: (?!00[0-3])[0-9a-f]{8}"
)
# A report is whole once the console has been silent this long, or at the latest after ten times it.
_REPORT_SECONDS = 1.0
_POLL_SECONDS = 0.05


class EmulatorCrash(LabError):
    """QEMU itself has failed, as 7.2 now and then does, mostly while a guest boots."""


# What qemu.command() is: from a machine, an index and three descriptors to a command line.
QemuCommand = Callable[[qemu.Machine, int, int, int, int], list[str]]


class Vm:
    def __init__(self, machine: qemu.Machine, index: int, command: QemuCommand) -> None:
        self.name = f"guest{index}"
        self.console: list[str] = []
        # The agent's messages, as in "exit 7": "0".  See lab/init/agent.
        self.messages: dict[str, str] = {}
        # Guests that fail together: waiting for one also watches the others.
        self.group = [self]
        # Called whenever somebody waits for a guest of the group.
        self.on_poll: list[Callable[[], None]] = []
        self._failure: str | None = None
        self._report_line: int | None = None
        self._changed = threading.Event()
        self._errors = machine.directory / f"{self.name}.qemu"

        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self._sockets = ours
        console, self._control, monitor = ours
        descriptors = [end.fileno() for end in theirs]
        with self._errors.open("w") as errors:
            self._qemu = subprocess.Popen(
                command(machine, index, *descriptors),
                pass_fds=descriptors + machine.plugs(index),
                stdin=None if machine.terminal and index == 0 else subprocess.DEVNULL,
                stderr=errors,
            )
        for end in theirs:
            end.close()
        self._monitor = monitor
        self._replies: list[dict[str, Any]] = []
        self._follow(console, self._on_console)
        self._follow(self._control, self._on_message)
        self._follow(monitor, self._on_reply)

    def _follow(self, channel: socket.socket, on_line: Callable[[str], None]) -> None:
        def read() -> None:
            try:
                with channel.makefile(errors="replace", newline="\n") as lines:
                    for line in lines:
                        on_line(line.rstrip())
                        self._changed.set()
            except OSError:
                # QEMU has gone, which check() reports.
                return

        threading.Thread(target=read, daemon=True).start()

    def _on_console(self, line: str) -> None:
        self.console.append(line)
        if self._report_line is None and KERNEL_REPORT.search(line):
            self._report_line = len(self.console) - 1

    def _on_message(self, line: str) -> None:
        subject, _, value = line.partition("=")
        if subject == "ready" and subject in self.messages:
            self._failure = "restarted without a verdict"
        self.messages[subject] = value

    def _on_reply(self, line: str) -> None:
        reply = json.loads(line)
        if "return" in reply or "error" in reply:
            self._replies.append(reply)

    def _write(self, channel: socket.socket, line: str) -> None:
        try:
            channel.sendall(f"{line}\n".encode())
        except OSError as error:
            raise self.error("stopped without a verdict") from error

    def send(self, request: str) -> None:
        self._write(self._control, request)

    def monitor(self, command: str, **arguments: object) -> None:
        """Runs a QMP command."""
        count = len(self._replies)
        if not count and command != "qmp_capabilities":
            self.monitor("qmp_capabilities")
            count = 1
        self._write(self._monitor, json.dumps({"execute": command, "arguments": arguments}))
        self.wait(lambda: len(self._replies) > count, 60, f"QEMU's answer to {command}")
        if "error" in self._replies[count]:
            raise self.error(f"refused {command}: {self._replies[count]['error']['desc']}")

    def error(self, what: str) -> LabError:
        if self._report_line is None:
            log = tail("\n".join(self.console))
            crashed = self._qemu.poll() == -signal.SIGSEGV
            what = "lost its QEMU to SIGSEGV" if crashed else what
        else:
            log = "\n".join(self.console[max(self._report_line - 10, 0) :][:400])
            report = "\n".join(self.console[self._report_line :])
            crashed = bool(_STALE_BREAKPOINT.match(report) or _GARBLED_FLAGS.match(report))
        errors = re.sub(r".*nic eth0 has no peer.*\n", "", self._errors.read_text())
        kind = EmulatorCrash if crashed else LabError
        return kind(f"{self.name} {what}\n--- console of {self.name} ---\n{log}\n{errors}---")

    def check(self) -> None:
        """Raises if the kernel has complained or the guest has gone."""
        if self._report_line is not None:
            for _ in range(10):
                length = len(self.console)
                time.sleep(_REPORT_SECONDS)
                if len(self.console) == length:
                    break
            raise self.error(f"has a kernel report: {self.console[self._report_line]}")
        if self._failure:
            raise self.error(self._failure)
        if self._qemu.poll() is not None:
            raise self.error("stopped without a verdict")

    def wait(self, condition: Callable[[], object], timeout: float | None, what: str) -> None:
        start = time.monotonic()
        while True:
            self._changed.clear()
            for member in self.group:
                for callback in member.on_poll:
                    callback()
                member.check()
            if condition():
                return
            if timeout and time.monotonic() - start > timeout:
                raise self.error(f"hangs: waited {timeout:g} s for {what}")
            self._changed.wait(_POLL_SECONDS)

    def stop(self) -> None:
        # Unlike SIGKILL, SIGTERM lets QEMU restore the terminal.
        self._qemu.terminate()
        try:
            self._qemu.wait(5)
        except subprocess.TimeoutExpired:
            self._qemu.kill()
            self._qemu.wait()
        for end in self._sockets:
            end.close()
