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
  the ranks of MPI jobs, and the history of those jobs.  A reader sees the jobs of
  its own user, or all jobs if it has CAP_NET_ADMIN in the initial user namespace.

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
  -
    name: event
    type: enum
    name-prefix: rv-nl-event-
    enum-name: rv-nl-event
    doc: What a record of the history tells.
    entries:
      -
        name: missed
        doc: |
          Records up to this one's time have been dropped; it is about no job.
      -
        name: lost
        doc: A connection has broken, and is being repaired.
      -
        name: restored
        doc: All its QPs are up again.
      -
        name: failed
        doc: It is given up, or the job has left it while it would not come up.
      -
        name: closed
        doc: The other side has closed it in good order.
      -
        name: refused
        doc: A first connection keeps being refused, and is still tried.
      -
        name: unclaimed
        doc: It has carried its first write to an index that no rank has.
      -
        name: ended
        doc: |
          The job is gone; the cause and the peer are those of its first
          failure.
  -
    name: cause
    type: enum
    name-prefix: rv-nl-cause-
    enum-name: rv-nl-cause
    doc: Why a connection is not well.
    entries:
      -
        name: none
        doc: Nothing is wrong.
      -
        name: transfer-error
        doc: A write or a heartbeat has failed.
      -
        name: qp-error
        doc: The adapter has reported an error of the QP.
      -
        name: cq-error
        doc: The adapter has reported an error of the CQ.
      -
        name: no-route
        doc: The peer's address cannot be resolved.
      -
        name: no-answer
        doc: The other side has not answered.
      -
        name: no-request
        doc: The other side has not asked to connect.
      -
        name: no-listener
        doc: Nothing listens on the service ID there.
      -
        name: no-match
        doc: No job with this uid and key expects this port there.
      -
        name: uid-differs
        doc: The job that asks or waits on the other side has another uid.
      -
        name: num-conn-differs
        doc: The two sides have different numbers of QPs.
      -
        name: path-differs
        doc: Their service levels, partitions or MTUs differ.
      -
        name: rejected
        doc: The other side has refused for another reason.
      -
        name: bad-reply
        doc: Its reply is not of this protocol.
      -
        name: local-error
        doc: This side could not set up a QP or send a CM message.
      -
        name: remote-break
        doc: The other side has broken the connection off.
      -
        name: peer-closed
        doc: Its last rank has released the connection, or has ended.
      -
        name: reconnect
        doc: The administrator has asked for a repair.
      -
        name: abandoned
        doc: A rank has left writes that stood still.
      -
        name: rank-stalled
        doc: The repair has waited for a rank that does not read its ring.
      -
        name: events-lost
        doc: The adapter has dropped events that could not be repeated.
      -
        name: device-removed
        doc: The device has gone.
      -
        name: no-such-rank
        doc: No rank has the index that a write has named.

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
        name: cgroup
        type: string
        doc: |
          The cgroup in which a rank, or a job's first rank, has attached;
          absent if that is outside the reader's cgroup namespace.
      -
        name: global-id
        type: u64
        doc: The same on all nodes of the job, and never 0.
      -
        name: closed
        type: flag
        doc: Its QPs have failed only because the other side has closed.
      -
        name: cause
        type: u32
        doc: Why it is not well, or has happened.
        enum: cause
      -
        name: remote-qps
        type: u32
        doc: The other side's QPs to each peer, if they differ and are known.
      -
        name: remote-uid
        type: u32
        doc: The other side's uid on its own node, if it differs and is known.
      -
        name: unclaimed-writes
        type: u64
        doc: Arrivals for an index that no rank had.
      -
        name: write-latency
        type: nest
        doc: Of a sample of the writes, from the doorbell to the completion.
        nested-attributes: latency
      -
        name: heartbeat-latency
        type: nest
        doc: The same for heartbeats.
        nested-attributes: latency
      -
        name: waiting-time
        type: u64
        doc: Nanoseconds for which a timed request has been in flight.
      -
        name: samples
        type: u64
        doc: Timed requests that have succeeded.
      -
        name: total-time
        type: u64
        doc: Their nanoseconds.
      -
        name: recent-time
        type: u64
        doc: The moving average of those.
      -
        name: max-time
        type: u64
        doc: The longest.
      -
        name: stalls
        type: u64
        doc: Timed requests that took 100 ms or more, or failed after that.
      -
        name: sequence
        type: u64
        doc: Rises from each record to the next, by any amount, until a reboot.
      -
        name: time
        type: u64
        doc: Nanoseconds since 1970.
      -
        name: event
        type: u32
        doc: What has happened.
        enum: event
      -
        name: peer-gid
        type: binary
        doc: The GID of the peer that it is about.
        checks:
          exact-len: 16
      -
        name: peer-lid
        type: u32
        doc: Its LID, on InfiniBand.
      -
        name: start-time
        type: u64
        doc: When the job began, in nanoseconds since 1970.
      -
        name: ranks
        type: u32
        doc: How many ranks it has had.
      -
        name: peers
        type: u32
        doc: How many peers.
      -
        name: lost-connections
        type: u32
        doc: How often a connection was lost.
      -
        name: failed-connections
        type: u32
        doc: How many have failed.
      -
        name: count
        type: u64
        doc: How often the event has had the cause since the module was loaded.
  -
    name: latency
    subset-of: rv
    attributes:
      -
        name: pad
      -
        name: samples
      -
        name: total-time
      -
        name: recent-time
      -
        name: max-time
      -
        name: stalls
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
            - cgroup
            - global-id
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
            - cgroup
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
            - closed
            - cause
            - remote-qps
            - remote-uid
            - unclaimed-writes
            - write-latency
            - heartbeat-latency
            - waiting-time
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
    -
      name: history-get
      doc: Dump the records of the history, or those after the one that is named.
      attribute-set: rv
      dump:
        request:
          attributes:
            - sequence
        reply:
          attributes:
            - dev-index
            - dev-name
            - job-id
            - uid
            - port
            - gid
            - lid
            - qps-per-peer
            - rank-index
            - sent-writes
            - sent-bytes
            - failed-writes
            - received-writes
            - received-bytes
            - cgroup
            - global-id
            - cause
            - remote-qps
            - remote-uid
            - unclaimed-writes
            - sequence
            - time
            - event
            - peer-gid
            - peer-lid
            - start-time
            - ranks
            - peers
            - lost-connections
            - failed-connections
    -
      name: counter-get
      doc: Dump the counters of events that are not 0.
      attribute-set: rv
      dump:
        reply:
          attributes:
            - cause
            - event
            - count
