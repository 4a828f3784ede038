# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""A hub and thousands of further nodes in one guest.

The RDMA core sends only from a port's first 256 GIDs, so the nodes are spread over
several rxe devices.  Each is on a macvlan, and these reach each other as over a switch.
"""

from collections.abc import Iterator
from ipaddress import IPv4Address

import rvlab

_SPOKES_PER_DEVICE = 250
_SET_UP_SECONDS = 900
# RFC 2544 sets these addresses aside.  The hub has the lowest, so all REQs go to it.
_HUB = IPv4Address("198.18.0.1")
# Every packet comes from one of the guest's own addresses.
_ACCEPT_LOCAL = "echo 1 >/proc/sys/net/ipv4/conf/all/accept_local"


def _place(node: int) -> tuple[int, int]:
    """The device and GID index of a node.  Node 0 is the hub, which has a device to itself."""
    device, index = divmod(node - 1, _SPOKES_PER_DEVICE) if node else (-1, 0)
    return device + 1, index + 1


def _name(device: int) -> str:
    """libibverbs finds the test adapter's devices only by this prefix.  rxe0 is the lab's."""
    return f"rxe{device + 1}"


def _mac(device: int) -> str:
    return f"02:00:00:00:00:{device:02x}"


def _devices(size: int) -> range:
    return range(1 + _place(size)[0])


def _ip_commands(size: int) -> Iterator[str]:
    for device in _devices(size):
        yield f"link add node{device} link eth0 address {_mac(device)} up type macvlan mode bridge"
    for node in range(size + 1):
        yield f"address add {_HUB + node}/16 dev node{_place(node)[0]}"
    # Here ARP is answered before the core's resolver listens for the answer.  The CM would
    # wait out the resolver's timeout, a second, for one new neighbour after the other.
    for node in range(1, size + 1):
        yield f"neighbour add {_HUB + node} lladdr {_mac(_place(node)[0])} dev node0"
    for device in _devices(size)[1:]:
        yield f"neighbour add {_HUB} lladdr {_mac(0)} dev node{device}"


def create(lab: rvlab.Lab, size: int) -> None:
    """Makes the hub and so many spokes."""
    (lab.shared / "network").write_text("".join(f"{line}\n" for line in _ip_commands(size)))
    steps = [_ACCEPT_LOCAL, "modprobe macvlan", 'ip -batch "$RV_SHARED/network"']
    steps += [f"rdma link add {_name(i)} type rxe netdev node{i}" for i in _devices(size)]
    lab.guests[0].run(" && ".join(steps), _SET_UP_SECONDS)


def ports(spokes: int, size: int) -> list[str]:
    """The hub and so many spokes of a network of that size, for rv_find_port(3).

    rxe searches the GID table for each packet.  Spokes at even distances make that
    search equally long, on average, however many they are.
    """
    nodes = [0, *(1 + (2 * number + 1) * size // (2 * spokes) for number in range(spokes))]
    return [f"{_name(device)}/1/{index}" for device, index in map(_place, nodes)]
