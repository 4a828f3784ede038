/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * librv: RDMA writes over the connections that the rv driver shares among the
 * processes of a job.  librv(7) is the introduction.
 *
 * Errors.  A function that can fail returns a negative errno and leaves a
 * sentence for rv_last_error().
 *
 * Threads.  Any threads may call any functions at once, also on one endpoint.
 * Only an object's end needs care: nothing may use an endpoint or a mailbox during
 * or after its close, or a peer during or after its last rv_peer_release().  An
 * endpoint belongs to the process that opened it and not to its children.
 *
 * Compatibility.  A structure that starts with "size" may grow at its end, and
 * the caller sets that member to its sizeof.  The others keep their size, and
 * their reserved members must be zero.  Timeouts are milliseconds, and a
 * negative one never expires.
 */
#ifndef LIBRV_H
#define LIBRV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rv_endpoint;	/* one rank: an open /dev/rv, its cache and its events */
struct rv_peer;		/* a remote port, with all the job's ranks behind it */
struct rv_mailbox;	/* small messages between ranks, such as their keys */

const char *rv_version(void);
const char *rv_last_error(void);

/* What the loaded driver offers beyond ABI 1.6. */
#define RV_FEATURE_BATCH	(1U << 0)	/* else a batch is posted write by write */
#define RV_FEATURE_SLEEP	(1U << 1)	/* else rv_wait() naps, and there is no rv_fd() */
#define RV_FEATURE_PEER_EVENTS	(1U << 2)	/* else there are no RV_PEER_* completions */
#define RV_FEATURE_RELEASE	(1U << 3)	/* else connections last until rv_close() */
#define RV_FEATURE_DMABUF	(1U << 4)	/* else no device takes RV_OPEN_DMABUF */
#define RV_FEATURE_HIT_TABLE	(1U << 5)	/* else a cache hit takes system calls */

struct rv_driver {
	uint32_t size;
	uint32_t features;		/* RV_FEATURE_* */
	uint16_t abi_major;
	uint16_t abi_minor;
};

int rv_query_driver(struct rv_driver *driver);

enum rv_link {
	RV_LINK_INFINIBAND = 1,		/* or Omni-Path */
	RV_LINK_ROCE_V1 = 2,
	RV_LINK_ROCE_V2 = 3,
};

/* Where an endpoint attaches: one GID of one port. */
struct rv_port {
	uint32_t size;
	uint32_t link;			/* enum rv_link */
	char device[64];
	char netdev[16];		/* empty on InfiniBand */
	char address[48];		/* the GID as text; an IPv4 one in dotted form */
	uint8_t gid[16];
	uint32_t number;		/* from 1 */
	uint32_t gid_index;
	uint32_t mtu;			/* bytes */
	uint16_t lid;
	uint16_t pkey;
};

/*
 * @name is a local IP address, a network interface, DEVICE[/PORT[/GID_INDEX]],
 * or NULL for any.  Of several matches an active port wins, then RoCE v2, then
 * IPv4, then global IPv6.  -ENETDOWN, for a port that is down, fills @port too.
 */
int rv_find_port(const char *name, struct rv_port *port);

#define RV_OPEN_PEER_EVENTS	(1U << 0)	/* report RV_PEER_* completions */
#define RV_OPEN_PLAIN_ABI	(1U << 1)	/* use no RV_FEATURE_* */
#define RV_OPEN_NO_REPAIR	(1U << 2)	/* a broken QP fails for good */
#define RV_OPEN_NO_HEARTBEAT	(1U << 3)
#define RV_OPEN_DMABUF		(1U << 4)	/* allow rv_register_dmabuf() */
#define RV_OPEN_CLOSE_EVENTS	(1U << 5)	/* as RV_OPEN_PEER_EVENTS, with RV_PEER_CLOSED */

/* Zero selects the default, shown in brackets. */
struct rv_options {
	uint32_t size;
	uint32_t flags;			/* RV_OPEN_* */
	const void *job_key;		/* the same for all ranks of a job [none] */
	uint64_t service_id;		/* [module parameter] */
	uint32_t job_key_len;		/* at most 16 */
	uint32_t index_bits;		/* 2^n ranks on a port, and tags of 32 - n bits [9] */
	uint32_t qps_per_peer;		/* [module parameter num_conn] */
	uint32_t queue_depth;		/* writes in flight to a peer [module parameter q_depth] */
	uint32_t ring_size;		/* completions that can wait to be read [1023] */
	uint32_t cache_mib;		/* [module parameter mr_cache_size] */
	uint32_t repair_timeout_s;	/* [30] */
	uint32_t heartbeat_ms;		/* [1000] */
	uint32_t ack_timeout_us;	/* before a packet is sent again [536870] */
	uint32_t service_level;
	uint32_t traffic_class;
	uint32_t reserved;
	uint32_t dmabuf_cache_mib;	/* [module parameter gpu_rdma_cache_size] */
	uint32_t reserved2;
};

/* What a rank hands to the others, by any means.  The bytes are portable. */
struct rv_addr {
	uint8_t bytes[64];
};

struct rv_endpoint_info {
	uint32_t size;
	uint32_t features;		/* RV_FEATURE_* in use */
	uint64_t max_region;		/* bytes, after rounding to pages */
	uint32_t index;			/* what senders put in rv_write.index */
	uint32_t max_tag;
	uint32_t queue_depth;
	uint32_t cache_mib;
	uint64_t max_dmabuf_region;	/* these two are 0 without RV_OPEN_DMABUF */
	uint32_t dmabuf_cache_mib;
	uint32_t reserved;
};

/* @port NULL is rv_find_port(NULL); @options may be NULL too. */
int rv_open(const struct rv_port *port, const struct rv_options *options,
	    struct rv_endpoint **endpoint);
/* It may wait for writes in flight, so that no remote write lands after it. */
void rv_close(struct rv_endpoint *endpoint);
int rv_query_endpoint(const struct rv_endpoint *endpoint, struct rv_endpoint_info *info);
void rv_get_addr(const struct rv_endpoint *endpoint, struct rv_addr *addr);
uint32_t rv_addr_index(const struct rv_addr *addr);

/*
 * Both sides add each other and then connect.  Adding another rank of the same
 * port yields the same peer, and every add is undone by one release.
 * rv_peer_connect() may be repeated: after -ETIMEDOUT the attempt goes on.
 */
int rv_peer_add(struct rv_endpoint *endpoint, const struct rv_addr *addr, struct rv_peer **peer);
int rv_peer_connect(struct rv_peer *peer, int timeout_ms);
void rv_peer_release(struct rv_peer *peer);
void rv_peer_set_context(struct rv_peer *peer, void *context);
void *rv_peer_context(const struct rv_peer *peer);

#define RV_ACCESS_REMOTE_WRITE		(1U << 0)	/* a destination; else only a source */
#define RV_ACCESS_RELAXED_ORDERING	(1U << 1)

/* Filled by rv_register().  The caller owns it, so a cache hit allocates nothing. */
struct rv_region {
	uint64_t iova;			/* where a remote writer finds the first byte */
	uint32_t rkey;
	uint32_t reserved;
	uint64_t opaque[6];
};

int rv_register(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
		struct rv_region *region);
/* The region stays cached, and its rkey valid, until it is evicted or unmapped. */
int rv_deregister(struct rv_endpoint *endpoint, struct rv_region *region);
/* Evicts the idle regions that overlap the range, and returns how many. */
int rv_evict(struct rv_endpoint *endpoint, const void *addr, size_t length);

/*
 * A range of a dma-buf, such as a GPU's memory.  @fd may be closed afterwards.
 * The cache keeps the buffer alive after rv_deregister(), until it is evicted.
 */
int rv_register_dmabuf(struct rv_endpoint *endpoint, int fd, uint64_t offset, size_t length,
		       uint32_t access, struct rv_region *region);
/* Evicts the buffer's idle regions, and returns how many. */
int rv_evict_dmabuf(struct rv_endpoint *endpoint, int fd);
/* The rv_write.source of the byte so far into a region of a dma-buf. */
#define RV_DMABUF_SOURCE(offset) ((const void *)(uintptr_t)(offset))

/* With only @peer, @index, @tag and @id, a write is a notification: it needs no memory. */
struct rv_write {
	struct rv_peer *peer;
	const struct rv_region *region;	/* holds the source; may be NULL if @length is 0 */
	const void *source;
	uint64_t iova;			/* the destination: its region's iova plus an offset */
	uint64_t id;			/* comes back in RV_WRITE_DONE */
	uint32_t rkey;
	uint32_t length;
	uint32_t index;			/* the receiving rank: rv_addr_index() */
	uint32_t tag;			/* comes out in its RV_WRITE_ARRIVED */
	uint64_t reserved;
};

/* Names the QP that carries a write. */
struct rv_ticket {
	uint32_t qp;
	uint32_t generation;
};

/*
 * -EAGAIN: the queues are full or under repair, or the receiver is behind with
 * its completions; read completions and try again.
 * A batch returns how many writes were accepted, from the first on, and fails
 * only if that is none.  @ticket and @tickets may be NULL.
 */
int rv_post(struct rv_endpoint *endpoint, const struct rv_write *write, struct rv_ticket *ticket);
int rv_post_batch(struct rv_endpoint *endpoint, const struct rv_write *writes,
		  struct rv_ticket *tickets, int count);
/* After a failed write: once this returns 0, the write has arrived or never will. */
int rv_peer_wait_repair(struct rv_peer *peer, const struct rv_ticket *ticket, int timeout_ms);

enum rv_completion_type {
	RV_WRITE_DONE = 1,		/* id, length, status */
	RV_WRITE_ARRIVED = 2,		/* tag, length */
	RV_PEER_UP = 3,
	RV_PEER_DOWN = 4,		/* a QP broke and is being repaired */
	RV_PEER_FAILED = 5,		/* for good; without the next, also after a close */
	RV_PEER_CLOSED = 6,		/* the other side has let go: RV_OPEN_CLOSE_EVENTS */
};

struct rv_completion {
	struct rv_peer *peer;		/* NULL if this endpoint does not hold it */
	uint64_t id;
	uint32_t type;			/* enum rv_completion_type */
	uint32_t status;		/* 0, or an enum ibv_wc_status: rv_status_text() */
	uint32_t tag;
	uint32_t length;
	uint64_t reserved[2];
};

/*
 * Both return how many completions they stored.  rv_poll() makes no system
 * call.  rv_wait() returns 0 on timeout, -EINTR after a signal handler has run,
 * and -ENODEV once the device is gone and everything has been read.
 */
int rv_poll(struct rv_endpoint *endpoint, struct rv_completion *completions, int max);
int rv_wait(struct rv_endpoint *endpoint, struct rv_completion *completions, int max,
	    int timeout_ms);
/* A descriptor for poll() or epoll, readable while completions wait. */
int rv_fd(const struct rv_endpoint *endpoint);
const char *rv_status_text(uint32_t status);

/* The program numbers its ranks, as a launcher does.  Only @number differs among them. */
struct rv_mailbox_options {
	uint32_t size;
	uint32_t number;		/* of this rank, from 0 */
	uint32_t count;			/* all numbers are below it */
	uint32_t max_length;		/* of a message, at most 4096 [40] */
};

#define RV_MAILBOX_ANY UINT32_MAX

/* A mailbox is a further rank of the endpoint's job, and uses none of its tags or completions. */
int rv_mailbox_open(const struct rv_endpoint *endpoint, const struct rv_mailbox_options *options,
		    struct rv_mailbox **mailbox);
void rv_mailbox_close(struct rv_mailbox *mailbox);
/* The endpoint's address with the mailbox in it, so it serves rv_peer_add() too. */
void rv_mailbox_get_addr(const struct rv_mailbox *mailbox, struct rv_addr *addr);
/* Both sides add each other.  It starts connecting, and returns the other's number. */
int rv_mailbox_add(struct rv_mailbox *mailbox, const struct rv_addr *addr);
void rv_mailbox_remove(struct rv_mailbox *mailbox, uint32_t number);

/*
 * Messages come once and in order, also across repairs.  A mailbox holds one from each
 * sender, so a send first waits until the one before has been received.
 * 0: the message is in the other mailbox.  -ETIMEDOUT, -EINTR: nothing was sent.
 * -EINPROGRESS: it is on its way, and rv_mailbox_flush() goes on waiting for it.
 */
int rv_mailbox_send(struct rv_mailbox *mailbox, uint32_t to, const void *message, size_t length,
		    int timeout_ms);
int rv_mailbox_flush(struct rv_mailbox *mailbox, uint32_t to, int timeout_ms);
/* Returns the length.  @from may be RV_MAILBOX_ANY, and @sender NULL. */
int rv_mailbox_receive(struct rv_mailbox *mailbox, uint32_t from, void *buffer, size_t room,
		       uint32_t *sender, int timeout_ms);

struct rv_stats {
	uint32_t size;
	uint32_t qps;			/* to this endpoint's peers, shared with the job */
	uint64_t repairs;		/* of those QPs */
	uint64_t writes_done;
	uint64_t writes_failed;
	uint64_t bytes_written;
	uint64_t writes_arrived;
	uint64_t bytes_arrived;
	uint64_t cache_hits;
	uint64_t cache_misses;
	uint64_t cache_evictions;
	uint64_t cached_regions;
	uint64_t cached_bytes;
	uint64_t dmabuf_hits;		/* the same five, for the cache of dma-bufs */
	uint64_t dmabuf_misses;
	uint64_t dmabuf_evictions;
	uint64_t dmabuf_regions;
	uint64_t dmabuf_bytes;
};

int rv_get_stats(struct rv_endpoint *endpoint, struct rv_stats *stats);

#ifdef __cplusplus
}
#endif

#endif /* LIBRV_H */
