# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
---
name: rdma_rv
protocol: genetlink-legacy
version: 1
uapi-header: rdma/rv_netlink.h
c-family-name: rv-nl-family-name
c-version-name: rv-nl-family-version

doc: |
  The devices, jobs, ranks and peers of rv, which shares RDMA connections among
  the ranks of MPI jobs.  A reader sees the jobs of its own user, or all jobs if
  it has CAP_NET_ADMIN in the initial user namespace.

definitions:
  -
    name: registration
    type: enum
    name-prefix: rv-nl-registration-
    enum-name: rv-nl-registration
    doc: How a job registers memory.
    entries:
      -
        name: provider
        doc: As the device's driver does for user space.
      -
        name: fast
        doc: With fast-registration work requests.
      -
        name: user
        doc: Only in its processes' own PDs.
  -
    name: qp-state
    type: enum
    name-prefix: rv-nl-qp-
    enum-name: rv-nl-qp-state
    doc: The state of one of a peer's lanes.
    entries:
      -
        name: idle
        doc: No rank has asked to connect yet.
      -
        name: connecting
        doc: Making, or waiting for, the first connection.
      -
        name: up
        doc: Carries writes.
      -
        name: repairing
        doc: Was up, broke, and is being connected again.
      -
        name: failed
        doc: Given up for good.
  -
    name: rank-state
    type: enum
    name-prefix: rv-nl-rank-
    enum-name: rv-nl-rank-state
    doc: The state of a rank.
    entries:
      -
        name: running
        doc: All its events are in its ring.
      -
        name: behind
        doc: Its ring is full, and more events wait in the kernel.
      -
        name: closing
        doc: It has closed or died, but writes in flight keep pages pinned.
  -
    name: dev-refusal
    type: enum
    name-prefix: rv-nl-dev-refusal-
    enum-name: rv-nl-dev-refusal
    doc: Why no job can use a device.
    entries:
      -
        name: none
        doc: Jobs can.  This is never sent.
      -
        name: no-kernel-verbs
        doc: Its driver serves only user space.
      -
        name: no-fast-reg
        doc: It has no fast registration, and rv knows no other way there.
      -
        name: unsafe-pd
        doc: With rkey 0, peers would reach the kernel's memory.

attribute-sets:
  -
    name: rv
    name-prefix: rv-nl-a-
    enum-name: rv-nl-attr
    attributes:
      -
        name: pad
        type: pad
      -
        name: dev-index
        type: u32
        doc: The RDMA core's index of the device.
      -
        name: dev-name
        type: string
        doc: The name of the device, which can hold any bytes.
      -
        name: job-id
        type: u32
        doc: The number of the job, never 0.
      -
        name: uid
        type: u32
        doc: The job's owner, in the reader's user namespace.
      -
        name: port
        type: u32
      -
        name: gid-index
        type: u32
      -
        name: gid
        type: binary
        doc: The GID of a job, or of a peer that is reached by GID.
        checks:
          exact-len: 16
      -
        name: lid
        type: u32
        doc: The LID of a job or a peer, on InfiniBand.
      -
        name: service-id
        type: u64
      -
        name: registration
        type: u32
        enum: registration
      -
        name: qps-per-peer
        type: u32
      -
        name: queue-depth
        type: u32
        doc: The most writes in flight to one peer.
      -
        name: index-bits
        type: u32
      -
        name: reconnect-timeout
        type: u32
        doc: In seconds; 0 if repairs are off.
      -
        name: heartbeat-interval
        type: u32
        doc: In milliseconds; 0 if heartbeats are off.
      -
        name: rank-id
        type: u32
        doc: The rank's number on this node.
      -
        name: rank-index
        type: u32
        doc: The rank's index in its job.
      -
        name: pid
        type: u32
        doc: In the reader's PID namespace; 0 if it has no number there.
      -
        name: comm
        type: string
        doc: The name that the process had when it attached.
      -
        name: cache-limit
        type: u64
        doc: In bytes.
      -
        name: pinned-bytes
        type: u64
      -
        name: regions
        type: u32
      -
        name: regions-in-use
        type: u32
      -
        name: cache-hits
        type: u64
      -
        name: cache-misses
        type: u64
      -
        name: cache-evictions
        type: u64
      -
        name: cache-invalidations
        type: u64
      -
        name: cache-failures
        type: u64
        doc: Registrations that were refused or failed.
      -
        name: peer-id
        type: u32
        doc: Unique among the job's present peers.
      -
        name: server
        type: flag
        doc: This side waits for the other to connect.
      -
        name: qp
        type: nest
        doc: One for each lane of the peer, in their order.
        multi-attr: true
        nested-attributes: qp
      -
        name: qp-state
        type: u32
        enum: qp-state
      -
        name: qpn
        type: u32
        doc: The local QP number; 0 while there is none.
      -
        name: reconnects
        type: u32
        doc: Repairs that have completed.
      -
        name: pending-writes
        type: u32
        doc: Writes that were accepted and have not completed.
      -
        name: sent-writes
        type: u64
      -
        name: sent-bytes
        type: u64
      -
        name: failed-writes
        type: u64
      -
        name: received-writes
        type: u64
      -
        name: received-bytes
        type: u64
      -
        name: rank-state
        type: u32
        enum: rank-state
      -
        name: waiting-events
        type: u32
        doc: Events that wait for room in the ring.
      -
        name: paused-ranks
        type: u32
        doc: Remote ranks that are too far behind to be written to.
      -
        name: held-events
        type: u32
        doc: Arrivals that hold up the QP for all ranks.
      -
        name: dev-refusal
        type: u32
        enum: dev-refusal
      -
        name: dmabuf
        type: flag
        doc: The device can register GPU memory.
      -
        name: gpu-cache-limit
        type: u64
        doc: Only a rank with a cache of GPU memory has this and the next six.
      -
        name: gpu-bytes
        type: u64
      -
        name: gpu-regions
        type: u32
      -
        name: gpu-cache-hits
        type: u64
      -
        name: gpu-cache-misses
        type: u64
      -
        name: gpu-cache-evictions
        type: u64
      -
        name: gpu-cache-failures
        type: u64
  -
    name: qp
    subset-of: rv
    attributes:
      -
        name: pad
      -
        name: qp-state
      -
        name: qpn
      -
        name: reconnects
      -
        name: pending-writes
      -
        name: sent-writes
      -
        name: sent-bytes
      -
        name: failed-writes
      -
        name: received-writes
      -
        name: received-bytes
      -
        name: paused-ranks
      -
        name: held-events

operations:
  name-prefix: rv-nl-cmd-
  enum-name: rv-nl-cmd
  list:
    -
      name: dev-get
      doc: Dump the devices that jobs can use.
      attribute-set: rv
      dump:
        reply:
          attributes:
            - dev-index
            - dev-name
            - dmabuf
    -
      name: job-get
      doc: Dump the jobs, or the one that is named.
      attribute-set: rv
      dump:
        request:
          attributes:
            - job-id
        reply:
          attributes:
            - dev-index
            - dev-name
            - job-id
            - uid
            - port
            - gid-index
            - gid
            - lid
            - service-id
            - registration
            - qps-per-peer
            - queue-depth
            - index-bits
            - reconnect-timeout
            - heartbeat-interval
    -
      name: rank-get
      doc: Dump the ranks of all jobs, or of the one that is named.
      attribute-set: rv
      dump:
        request:
          attributes:
            - job-id
        reply:
          attributes:
            - job-id
            - rank-id
            - rank-index
            - pid
            - comm
            - cache-limit
            - pinned-bytes
            - regions
            - regions-in-use
            - cache-hits
            - cache-misses
            - cache-evictions
            - cache-invalidations
            - cache-failures
            - sent-writes
            - sent-bytes
            - failed-writes
            - received-writes
            - received-bytes
            - rank-state
            - waiting-events
            - gpu-cache-limit
            - gpu-bytes
            - gpu-regions
            - gpu-cache-hits
            - gpu-cache-misses
            - gpu-cache-evictions
            - gpu-cache-failures
    -
      name: peer-get
      doc: Dump the peers of all jobs, or of the one that is named.
      attribute-set: rv
      dump:
        request:
          attributes:
            - job-id
        reply:
          attributes:
            - job-id
            - gid
            - lid
            - peer-id
            - server
            - qp
    -
      name: peer-reconnect
      doc: Break the lanes of a peer that are up, so that they are repaired.
      attribute-set: rv
      flags: [admin-perm]
      do:
        request:
          attributes:
            - job-id
            - peer-id
    -
      name: refused-dev-get
      doc: Dump the devices that jobs cannot use.
      attribute-set: rv
      dump:
        reply:
          attributes:
            - dev-index
            - dev-name
            - dev-refusal
