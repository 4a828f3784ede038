# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""A guest: its set-up, its commands and its verdict."""

import ipaddress
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import qemu
from .adapter import build_adapter
from .host import BUILD, LAB, SYSTEM_PATH, LabError
from .module import build_module
from .process import DEFAULT_TIMEOUT, Process, Result
from .qemu import Machine
from .vm import QemuCommand, Vm

Command = str | Sequence[str | Path]
Settings = Mapping[str, object]

_BOOT_SECONDS = 600
_VERDICT_SECONDS = 600
# The debug kernel moves data about this many times more slowly.
_DEBUG_SLOWDOWN = 12


def _address(index: int, number: int = 0) -> str:
    return str(ipaddress.IPv4Address(f"10.{index + 1}.0.1") + number)


def _control_address(index: int) -> str:
    return f"172.30.0.{index + 1}"


def find_module(machine: Machine, module: str | Path | None) -> Path | None:
    """Turns "own", "none" or a file name into the file to load."""
    if module in (None, "none"):
        return None
    if module == "own":
        return build_module(machine.kernel)
    path = Path(str(module)).resolve()
    if not path.is_file():
        raise LabError(f"{module} is neither a file nor 'own' or 'none'")
    return path


class Guest:
    def __init__(
        self,
        machine: Machine,
        index: int,
        addresses: int,
        env: Settings,
        command: QemuCommand = qemu.command,
    ) -> None:
        self.index = index
        self.addresses = [_address(index, number) for number in range(addresses)]
        self.address = self.addresses[0]
        self._machine = machine
        self._module: Path | None = None
        self._params: Settings = {}
        self._processes: list[Process] = []
        self._env = {**self._environment(), **env}
        self.vm = Vm(machine, index, command)
        self.name = self.vm.name
        # After the verdict on the debug kernel, this directory holds gcov's counters.
        self.counters = machine.io / f"{self.name}.gcov"

    def _directory(self) -> Path:
        return Path.cwd()

    def await_boot(self) -> None:
        self.vm.wait(lambda: "ready" in self.vm.messages, _BOOT_SECONDS, "the boot")

    def _environment(self) -> dict[str, object]:
        kernel = self._machine.kernel
        env: dict[str, object] = {
            "HOME": "/tmp",
            "PATH": f"{BUILD}/tools:{BUILD}/selftests:{SYSTEM_PATH}",
            "RV_GUEST": self.index,
            "RV_ADDR": self.address,
            "RV_ADDRS": " ".join(self.addresses),
            "RV_SHARED": self._machine.shared,
            "RV_KERNEL": kernel.name,
            "RV_KERNEL_LEASES_MRS": int(kernel.leases_mrs),
            "RV_SLOWDOWN": _DEBUG_SLOWDOWN if kernel.debug else 1,
            "RV_TIMEOUT": 120 if kernel.debug else 30,
        }
        if kernel.personality:
            env["RV_PERSONALITY"] = kernel.personality
            env["RV_ADAPTER_MODULE"] = build_adapter(kernel) / "rdma_rxe.ko"
        if self._machine.guests == 2:
            env["RV_PEER_ADDR"] = _address(1 - self.index)
            env["RV_CONTROL_ADDR"] = _control_address(self.index)
            env["RV_CONTROL_PEER"] = _control_address(1 - self.index)
        return env

    def _module_environment(self) -> dict[str, object]:
        if not self._module:
            return {}
        params = " ".join(f"{name}={value}" for name, value in self._params.items())
        return {"RV_MODULE": self._module, "RV_MODULE_PARAMS": params}

    def start(
        self, command: Command, echo: bool | str = False, env: Settings | None = None
    ) -> Process:
        """Starts a shell line or an argument list as root, in the caller's directory.

        With echo, its output is copied to ours; a string goes before each line.
        """
        line = command if isinstance(command, str) else shlex.join(map(str, command))
        settings = {**self._env, **self._module_environment(), **(env or {})}
        script = [f"export {name}={shlex.quote(str(value))}" for name, value in settings.items()]
        script.append(f"cd {shlex.quote(str(self._directory()))} || exit")
        script.append(line if isinstance(command, str) else f"exec {line}")

        number = len(self._processes)
        stem = self._machine.io / f"{self.name}-{number}"
        stem.with_suffix(".sh").write_text("\n".join(script) + "\n")
        output = stem.with_suffix(".out")
        output.touch()
        prefix = echo if isinstance(echo, str) else "" if echo else None
        process = Process(self.vm, number, line, output, prefix)
        self._processes.append(process)
        if prefix is not None:
            self.vm.on_poll.append(process.copy_output)
        self.vm.send(f"start {number} {stem}")
        return process

    def run(
        self,
        command: Command,
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
        echo: bool | str = False,
        env: Settings | None = None,
    ) -> Result:
        return self.start(command, echo, env).wait(timeout, check)

    def await_listener(self, port: int) -> None:
        """Waits until a program listens on a TCP port."""
        self.run(f"until ss -Hltn sport {port} | grep -q .; do sleep 0.2; done")

    def set_up(self, module: Path | None, params: Settings) -> Process:
        """Waits for the boot, and starts to bring up the network, rxe0 and the module."""
        self._module, self._params = module, params
        self.await_boot()
        kernel = self._machine.kernel
        modules = f"{kernel.root}/lib/modules" if kernel.root else ""
        return self.start([LAB / "init/set-up", modules, BUILD, Path.cwd()])

    def load(self, module: str | Path = "own", params: Settings | None = None) -> None:
        self._module, self._params = find_module(self._machine, module), params or {}
        if self._module:
            self.run('insmod "$RV_MODULE" $RV_MODULE_PARAMS')

    def unload(self) -> None:
        self.run("rmmod rv")
        self._module = None

    def set_link(self, up: bool) -> None:
        """Plugs in or pulls the cable of eth0."""
        self.vm.monitor("set_link", name="eth0", up=up)

    def reboot(self) -> None:
        """Resets the guest without warning, and sets it up again."""
        del self.vm.messages["ready"]
        # QEMU would hold packets back until the guest reads again, and so stall their sender.
        cables = [f"net{nic}" for nic in range(len(self._machine.cables))]
        for cable in cables:
            self.vm.monitor("set_link", name=cable, up=False)
        self.vm.monitor("system_reset")
        for process in self._processes:
            process.abandon()
        self.set_up(self._module, self._params).wait(_BOOT_SECONDS)
        for cable in cables:
            self.vm.monitor("set_link", name=cable, up=True)

    def ask_verdict(self) -> None:
        self.vm.send(f"finish {self._env['RV_TIMEOUT']} {self._machine.io / self.name}")

    def await_verdict(self) -> None:
        vm = self.vm
        vm.wait(lambda: "verdict" in vm.messages, _VERDICT_SECONDS, "the verdict")
        # The console is a channel of its own and may lag behind.
        vm.wait(lambda: any("lab: the end" in line for line in vm.console), 60, "the console")
        vm.check()
        if vm.messages["verdict"] != "pass":
            findings = (self._machine.io / f"{self.name}.audit").read_text(errors="replace")
            raise vm.error(f"is not as it began:\n{findings.rstrip()}")
