/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The node-wide view of rv: a generic netlink family.
 * Documentation/infiniband/rv.rst says who may see what.
 *
 * Commands, attributes, states, events and causes are only ever added.  A reader
 * skips the attributes that it does not know.  Integers are in host order.
 */
#ifndef _UAPI_RDMA_RV_NETLINK_H
#define _UAPI_RDMA_RV_NETLINK_H

#define RV_NL_FAMILY_NAME	"rdma_rv"
#define RV_NL_FAMILY_VERSION	1

/**
 * enum rv_nl_cmd - the commands
 * @RV_NL_CMD_DEV_GET: dump the devices that jobs can use
 * @RV_NL_CMD_JOB_GET: dump the jobs
 * @RV_NL_CMD_RANK_GET: dump the ranks, including those that are closing
 * @RV_NL_CMD_PEER_GET: dump the peers, each with its QPs
 * @RV_NL_CMD_PEER_RECONNECT: break and repair the QPs of the peer named by
 *	%RV_NL_A_JOB_ID and %RV_NL_A_PEER_ID; needs CAP_NET_ADMIN
 * @RV_NL_CMD_REFUSED_DEV_GET: dump the other devices, each with its reason
 * @RV_NL_CMD_HISTORY_GET: dump the records of the history, oldest first; with
 *	%RV_NL_A_SEQUENCE in the request, only those after that one
 * @RV_NL_CMD_COUNTER_GET: dump the counters of events that are not 0.  That of
 *	%RV_NL_EVENT_MISSED counts the records that were dropped.
 *
 * %RV_NL_A_JOB_ID in the request limits a dump of jobs, ranks or peers to one job.
 */
enum rv_nl_cmd {
	RV_NL_CMD_DEV_GET = 1,
	RV_NL_CMD_JOB_GET,
	RV_NL_CMD_RANK_GET,
	RV_NL_CMD_PEER_GET,
	RV_NL_CMD_PEER_RECONNECT,
	RV_NL_CMD_REFUSED_DEV_GET,
	RV_NL_CMD_HISTORY_GET,
	RV_NL_CMD_COUNTER_GET,
};

/**
 * enum rv_nl_dev_refusal - why no job can use a device
 * @RV_NL_DEV_REFUSAL_NONE: jobs can; this is never sent
 * @RV_NL_DEV_REFUSAL_NO_KERNEL_VERBS: its driver serves only user space
 * @RV_NL_DEV_REFUSAL_NO_FAST_REG: it has no fast registration, and its driver
 *	is not known to register user memory for the kernel
 * @RV_NL_DEV_REFUSAL_UNSAFE_PD: rkey 0 would open the kernel's memory to peers
 */
enum rv_nl_dev_refusal {
	RV_NL_DEV_REFUSAL_NONE,
	RV_NL_DEV_REFUSAL_NO_KERNEL_VERBS,
	RV_NL_DEV_REFUSAL_NO_FAST_REG,
	RV_NL_DEV_REFUSAL_UNSAFE_PD,
};

/**
 * enum rv_nl_registration - how a job registers memory
 * @RV_NL_REGISTRATION_PROVIDER: as the device's driver does for user space
 * @RV_NL_REGISTRATION_FAST: with fast-registration work requests
 * @RV_NL_REGISTRATION_USER: only in its processes' own PDs.  Such a job stands
 *	for one user's USER-mode files on a device, and has no attributes beyond
 *	this one, its ID, its owner and the device.
 */
enum rv_nl_registration {
	RV_NL_REGISTRATION_PROVIDER,
	RV_NL_REGISTRATION_FAST,
	RV_NL_REGISTRATION_USER,
};

/**
 * enum rv_nl_qp_state - the state of one of a peer's QPs
 * @RV_NL_QP_IDLE: no rank has asked to connect yet
 * @RV_NL_QP_CONNECTING: making, or waiting for, the first connection
 * @RV_NL_QP_UP: carries writes
 * @RV_NL_QP_REPAIRING: was up, broke, and is being connected again
 * @RV_NL_QP_FAILED: given up for good; also if the other side has closed
 */
enum rv_nl_qp_state {
	RV_NL_QP_IDLE,
	RV_NL_QP_CONNECTING,
	RV_NL_QP_UP,
	RV_NL_QP_REPAIRING,
	RV_NL_QP_FAILED,
};

/**
 * enum rv_nl_rank_state - the state of a rank
 * @RV_NL_RANK_RUNNING: all its events are in its ring
 * @RV_NL_RANK_BEHIND: its ring is full, and more events wait in the kernel
 * @RV_NL_RANK_CLOSING: it has closed or died, but writes in flight keep pages pinned
 */
enum rv_nl_rank_state {
	RV_NL_RANK_RUNNING,
	RV_NL_RANK_BEHIND,
	RV_NL_RANK_CLOSING,
};

/**
 * enum rv_nl_event - what a record of the history tells
 * @RV_NL_EVENT_MISSED: records up to this one's time have been dropped; it is about no job
 * @RV_NL_EVENT_LOST: a connection has broken, and is being repaired
 * @RV_NL_EVENT_RESTORED: all its QPs are up again
 * @RV_NL_EVENT_FAILED: it is given up, or the job has left it while it would not come up
 * @RV_NL_EVENT_CLOSED: the other side has closed it in good order
 * @RV_NL_EVENT_REFUSED: it is refused because the sides disagree, and is still tried
 * @RV_NL_EVENT_UNCLAIMED: it has carried its first write to an index that no rank has
 * @RV_NL_EVENT_ENDED: the job is gone; the cause and the peer are those of its first
 *	failure
 */
enum rv_nl_event {
	RV_NL_EVENT_MISSED,
	RV_NL_EVENT_LOST,
	RV_NL_EVENT_RESTORED,
	RV_NL_EVENT_FAILED,
	RV_NL_EVENT_CLOSED,
	RV_NL_EVENT_REFUSED,
	RV_NL_EVENT_UNCLAIMED,
	RV_NL_EVENT_ENDED,
};

/**
 * enum rv_nl_cause - why a connection is not well
 * @RV_NL_CAUSE_NONE: nothing is wrong
 * @RV_NL_CAUSE_TRANSFER_ERROR: a write or a heartbeat has failed
 * @RV_NL_CAUSE_QP_ERROR: the adapter has reported an error of the QP
 * @RV_NL_CAUSE_CQ_ERROR: the adapter has reported an error of the CQ
 * @RV_NL_CAUSE_NO_ROUTE: the peer's address cannot be resolved
 * @RV_NL_CAUSE_NO_ANSWER: the other side has not answered
 * @RV_NL_CAUSE_NO_REQUEST: the other side has not asked to connect
 * @RV_NL_CAUSE_NO_LISTENER: nothing listens on the service ID there
 * @RV_NL_CAUSE_NO_MATCH: no job with this uid and key expects this port there
 * @RV_NL_CAUSE_UID_DIFFERS: a job that asks or waits on the other side has another uid
 * @RV_NL_CAUSE_NUM_CONN_DIFFERS: the two sides have different numbers of QPs
 * @RV_NL_CAUSE_PATH_DIFFERS: their service levels, partitions or MTUs differ
 * @RV_NL_CAUSE_REJECTED: the other side has refused for another reason
 * @RV_NL_CAUSE_BAD_REPLY: its reply is not of this protocol
 * @RV_NL_CAUSE_LOCAL_ERROR: this side could not set up a QP or send a CM message
 * @RV_NL_CAUSE_REMOTE_BREAK: the other side has broken the connection off
 * @RV_NL_CAUSE_PEER_CLOSED: its last rank has released the connection, or has ended
 * @RV_NL_CAUSE_RECONNECT: the administrator has asked for a repair
 * @RV_NL_CAUSE_ABANDONED: a rank has left writes that stood still
 * @RV_NL_CAUSE_RANK_STALLED: the repair has waited for a rank that does not read its ring
 * @RV_NL_CAUSE_EVENTS_LOST: the adapter has dropped events that could not be repeated
 * @RV_NL_CAUSE_DEVICE_REMOVED: the device has gone
 * @RV_NL_CAUSE_NO_SUCH_RANK: no rank has the index that a write has named
 */
enum rv_nl_cause {
	RV_NL_CAUSE_NONE,
	RV_NL_CAUSE_TRANSFER_ERROR,
	RV_NL_CAUSE_QP_ERROR,
	RV_NL_CAUSE_CQ_ERROR,
	RV_NL_CAUSE_NO_ROUTE,
	RV_NL_CAUSE_NO_ANSWER,
	RV_NL_CAUSE_NO_REQUEST,
	RV_NL_CAUSE_NO_LISTENER,
	RV_NL_CAUSE_NO_MATCH,
	RV_NL_CAUSE_UID_DIFFERS,
	RV_NL_CAUSE_NUM_CONN_DIFFERS,
	RV_NL_CAUSE_PATH_DIFFERS,
	RV_NL_CAUSE_REJECTED,
	RV_NL_CAUSE_BAD_REPLY,
	RV_NL_CAUSE_LOCAL_ERROR,
	RV_NL_CAUSE_REMOTE_BREAK,
	RV_NL_CAUSE_PEER_CLOSED,
	RV_NL_CAUSE_RECONNECT,
	RV_NL_CAUSE_ABANDONED,
	RV_NL_CAUSE_RANK_STALLED,
	RV_NL_CAUSE_EVENTS_LOST,
	RV_NL_CAUSE_DEVICE_REMOVED,
	RV_NL_CAUSE_NO_SUCH_RANK,
};

/**
 * enum rv_nl_attr - the attributes, and in brackets the objects that have them
 * @RV_NL_A_PAD: aligns 64-bit values
 * @RV_NL_A_DEV_INDEX: u32, the RDMA core's index [device, job]
 * @RV_NL_A_DEV_NAME: string of arbitrary bytes [device, job]
 * @RV_NL_A_REGISTRATION: u32, &enum rv_nl_registration [job]
 * @RV_NL_A_JOB_ID: u32, never 0 [job, rank, peer]
 * @RV_NL_A_UID: u32, the owner in the reader's user namespace [job]
 * @RV_NL_A_PORT: u32 [job]
 * @RV_NL_A_GID_INDEX: u32 [job]
 * @RV_NL_A_GID: 16 bytes [job; peer, if reached by GID]
 * @RV_NL_A_LID: u32 [job and peer, on InfiniBand]
 * @RV_NL_A_SERVICE_ID: u64 [job]
 * @RV_NL_A_QPS_PER_PEER: u32 [job]
 * @RV_NL_A_QUEUE_DEPTH: u32, writes in flight to one peer [job]
 * @RV_NL_A_INDEX_BITS: u32 [job]
 * @RV_NL_A_RECONNECT_TIMEOUT: u32, seconds; 0 if repairs are off [job]
 * @RV_NL_A_HEARTBEAT_INTERVAL: u32, milliseconds; 0 if they are off [job]
 * @RV_NL_A_RANK_ID: u32, the file's number on this node [rank]
 * @RV_NL_A_RANK_INDEX: u32, its rv_index in the job; in USER mode, a serial
 *	number [rank]
 * @RV_NL_A_PID: u32, the process that attached it, in the reader's PID
 *	namespace; 0 if it has no number there [rank]
 * @RV_NL_A_COMM: string of arbitrary bytes, that process's name then [rank]
 * @RV_NL_A_CACHE_LIMIT: u64, bytes [rank]
 * @RV_NL_A_PINNED_BYTES: u64, bytes in the cache's regions [rank]
 * @RV_NL_A_REGIONS: u32 [rank]
 * @RV_NL_A_REGIONS_IN_USE: u32 [rank]
 * @RV_NL_A_CACHE_HITS: u64 [rank]
 * @RV_NL_A_CACHE_MISSES: u64 [rank]
 * @RV_NL_A_CACHE_EVICTIONS: u64 [rank]
 * @RV_NL_A_CACHE_INVALIDATIONS: u64 [rank]
 * @RV_NL_A_CACHE_FAILURES: u64, registrations refused or failed [rank]
 * @RV_NL_A_PEER_ID: u32, unique among the job's present peers [peer]
 * @RV_NL_A_SERVER: flag, this side waits for the other to connect [peer]
 * @RV_NL_A_QP: nest, repeated in the order of sconn_index [peer]
 * @RV_NL_A_QP_STATE: u32, &enum rv_nl_qp_state [QP]
 * @RV_NL_A_QPN: u32, the local QP number; 0 while there is none [QP]
 * @RV_NL_A_RECONNECTS: u32, completed repairs [QP]
 * @RV_NL_A_PENDING_WRITES: u32, accepted and not yet completed [QP]
 * @RV_NL_A_SENT_WRITES: u64, completed successfully [rank, QP]
 * @RV_NL_A_SENT_BYTES: u64, in those writes [rank, QP]
 * @RV_NL_A_FAILED_WRITES: u64, completed with an error [rank, QP]
 * @RV_NL_A_RECEIVED_WRITES: u64 [rank, QP]
 * @RV_NL_A_RECEIVED_BYTES: u64 [rank, QP]
 * @RV_NL_A_RANK_STATE: u32, &enum rv_nl_rank_state [rank]
 * @RV_NL_A_WAITING_EVENTS: u32, those that wait for room in the ring [rank]
 * @RV_NL_A_PAUSED_RANKS: u32, remote ranks that are too far behind to be
 *	written to [QP]
 * @RV_NL_A_HELD_EVENTS: u32, arrivals that hold up the QP for all ranks [QP]
 * @RV_NL_A_DEV_REFUSAL: u32, &enum rv_nl_dev_refusal [refused device]
 * @RV_NL_A_DMABUF: flag, it can register GPU memory [device]
 * @RV_NL_A_GPU_CACHE_LIMIT: u64, bytes.  Only a rank with a cache of GPU memory
 *	has this and the next six. [rank]
 * @RV_NL_A_GPU_BYTES: u64, bytes in that cache's regions [rank]
 * @RV_NL_A_GPU_REGIONS: u32 [rank]
 * @RV_NL_A_GPU_CACHE_HITS: u64 [rank]
 * @RV_NL_A_GPU_CACHE_MISSES: u64 [rank]
 * @RV_NL_A_GPU_CACHE_EVICTIONS: u64 [rank]
 * @RV_NL_A_GPU_CACHE_FAILURES: u64, registrations refused or failed [rank]
 * @RV_NL_A_CGROUP: string of arbitrary bytes, the cgroup in which a rank, or a job's first
 *	rank, has attached; absent if that is outside the reader's cgroup namespace
 *	[job, rank, record]
 * @RV_NL_A_GLOBAL_ID: u64, the same on all nodes of the job, and never 0 [job, record]
 * @RV_NL_A_CLOSED: flag, its QPs have failed only because the other side has closed [peer]
 * @RV_NL_A_CAUSE: u32, &enum rv_nl_cause, why it is not well, or has happened [peer,
 *	record, counter]
 * @RV_NL_A_REMOTE_QPS: u32, the other side's QPs to each peer, if they differ and are
 *	known [peer, record]
 * @RV_NL_A_REMOTE_UID: u32, the other side's uid on its own node, if it differs and is
 *	known [peer, record]
 * @RV_NL_A_UNCLAIMED_WRITES: u64, arrivals for an index that no rank had [peer, end]
 * @RV_NL_A_WRITE_LATENCY: nest, of a sample of the writes, from the doorbell to the
 *	completion [peer]
 * @RV_NL_A_HEARTBEAT_LATENCY: nest, the same for heartbeats [peer]
 * @RV_NL_A_WAITING_TIME: u64, nanoseconds for which a timed request has been in flight
 *	[peer]
 * @RV_NL_A_SAMPLES: u64, timed requests that have succeeded [latency]
 * @RV_NL_A_TOTAL_TIME: u64, their nanoseconds [latency]
 * @RV_NL_A_RECENT_TIME: u64, the moving average of those [latency]
 * @RV_NL_A_MAX_TIME: u64, the longest [latency]
 * @RV_NL_A_STALLS: u64, timed requests that took 100 ms or more, or failed after that
 *	[latency]
 * @RV_NL_A_SEQUENCE: u64, rises from each record to the next, by any amount, until a
 *	reboot [record]
 * @RV_NL_A_TIME: u64, nanoseconds since 1970 [record]
 * @RV_NL_A_EVENT: u32, &enum rv_nl_event, what has happened [record, counter]
 * @RV_NL_A_PEER_GID: 16 bytes, the GID of the peer that it is about [record]
 * @RV_NL_A_PEER_LID: u32, its LID, on InfiniBand [record]
 * @RV_NL_A_START_TIME: u64, when the job began, in nanoseconds since 1970 [end]
 * @RV_NL_A_RANKS: u32, how many ranks it has had [end]
 * @RV_NL_A_PEERS: u32, how many peers [end]
 * @RV_NL_A_LOST_CONNECTIONS: u32, how often a connection was lost [end]
 * @RV_NL_A_FAILED_CONNECTIONS: u32, how many have failed [end]
 * @RV_NL_A_COUNT: u64, how often the event has had the cause since the module was loaded
 *	[counter]
 *
 * A rank's traffic is counted as its events enter the ring.
 *
 * A record has its job's ID, uid, device, port, GID, LID and QPs to each peer.  An "end"
 * is one of %RV_NL_EVENT_ENDED, which adds the traffic of all the job's peers.  With
 * %RV_NL_CAUSE_NO_SUCH_RANK, %RV_NL_A_RANK_INDEX is the index that no rank had.
 */
enum rv_nl_attr {
	RV_NL_A_PAD = 1,

	RV_NL_A_DEV_INDEX,
	RV_NL_A_DEV_NAME,

	RV_NL_A_JOB_ID,
	RV_NL_A_UID,
	RV_NL_A_PORT,
	RV_NL_A_GID_INDEX,
	RV_NL_A_GID,
	RV_NL_A_LID,
	RV_NL_A_SERVICE_ID,
	RV_NL_A_REGISTRATION,
	RV_NL_A_QPS_PER_PEER,
	RV_NL_A_QUEUE_DEPTH,
	RV_NL_A_INDEX_BITS,
	RV_NL_A_RECONNECT_TIMEOUT,
	RV_NL_A_HEARTBEAT_INTERVAL,

	RV_NL_A_RANK_ID,
	RV_NL_A_RANK_INDEX,
	RV_NL_A_PID,
	RV_NL_A_COMM,
	RV_NL_A_CACHE_LIMIT,
	RV_NL_A_PINNED_BYTES,
	RV_NL_A_REGIONS,
	RV_NL_A_REGIONS_IN_USE,
	RV_NL_A_CACHE_HITS,
	RV_NL_A_CACHE_MISSES,
	RV_NL_A_CACHE_EVICTIONS,
	RV_NL_A_CACHE_INVALIDATIONS,
	RV_NL_A_CACHE_FAILURES,

	RV_NL_A_PEER_ID,
	RV_NL_A_SERVER,
	RV_NL_A_QP,
	RV_NL_A_QP_STATE,
	RV_NL_A_QPN,
	RV_NL_A_RECONNECTS,
	RV_NL_A_PENDING_WRITES,

	RV_NL_A_SENT_WRITES,
	RV_NL_A_SENT_BYTES,
	RV_NL_A_FAILED_WRITES,
	RV_NL_A_RECEIVED_WRITES,
	RV_NL_A_RECEIVED_BYTES,

	RV_NL_A_RANK_STATE,
	RV_NL_A_WAITING_EVENTS,
	RV_NL_A_PAUSED_RANKS,
	RV_NL_A_HELD_EVENTS,

	RV_NL_A_DEV_REFUSAL,
	RV_NL_A_DMABUF,
	RV_NL_A_GPU_CACHE_LIMIT,
	RV_NL_A_GPU_BYTES,
	RV_NL_A_GPU_REGIONS,
	RV_NL_A_GPU_CACHE_HITS,
	RV_NL_A_GPU_CACHE_MISSES,
	RV_NL_A_GPU_CACHE_EVICTIONS,
	RV_NL_A_GPU_CACHE_FAILURES,

	RV_NL_A_CGROUP,
	RV_NL_A_GLOBAL_ID,

	RV_NL_A_CLOSED,
	RV_NL_A_CAUSE,
	RV_NL_A_REMOTE_QPS,
	RV_NL_A_REMOTE_UID,
	RV_NL_A_UNCLAIMED_WRITES,
	RV_NL_A_WRITE_LATENCY,
	RV_NL_A_HEARTBEAT_LATENCY,
	RV_NL_A_WAITING_TIME,

	RV_NL_A_SAMPLES,
	RV_NL_A_TOTAL_TIME,
	RV_NL_A_RECENT_TIME,
	RV_NL_A_MAX_TIME,
	RV_NL_A_STALLS,

	RV_NL_A_SEQUENCE,
	RV_NL_A_TIME,
	RV_NL_A_EVENT,
	RV_NL_A_PEER_GID,
	RV_NL_A_PEER_LID,

	RV_NL_A_START_TIME,
	RV_NL_A_RANKS,
	RV_NL_A_PEERS,
	RV_NL_A_LOST_CONNECTIONS,
	RV_NL_A_FAILED_CONNECTIONS,

	RV_NL_A_COUNT,
};

#endif /* _UAPI_RDMA_RV_NETLINK_H */
