# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""Commands that make a guest lose the packets that it sends."""

# Filters steer packets into a netem that loses them.  With the carrier off, or while the root
# qdisc changes, transmissions would fail instead, and rxe never revives the CM's QP after that.
ADD_SINK = (
    "tc qdisc show dev eth0 | grep -q netem || { "
    f"tc qdisc add dev eth0 root handle 1: prio bands 2 priomap {'0 ' * 16} && "
    "tc qdisc add dev eth0 parent 1:2 netem loss 100%; }"
)
_DROP = "tc filter add dev eth0 parent 1: protocol all prio 1 u32 {} flowid 1:2"
# RoCE v2, opcode RDMA WRITE Middle.
_DROP_WRITES = _DROP.format("match ip dport 4791 0xffff match u8 7 0xff at 28")
DROP_ALL = _DROP.format("match u32 0 0")
DROP_NOTHING = "tc filter del dev eth0 parent 1:"
_DROPPED = "$(tc -s qdisc show dev eth0 parent 1:2 | grep -o 'dropped [0-9]*')"
LOSE_A_WRITE = f'n={_DROPPED}; {_DROP_WRITES} && while [ "$n" = "{_DROPPED}" ]; do sleep 0.2; done'
