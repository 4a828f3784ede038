/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A rank's ring of events.  This is the event layer's interface. */
#ifndef _RV_EVENT_RING_H
#define _RV_EVENT_RING_H

#include <linux/poll.h>
#include <linux/wait.h>

#include "base_budget.h"
#include "base_traffic.h"
#include "rv.h"

struct rv_parked;
struct rv_ring;

/**
 * struct rv_ring_event - an event, before it is put into the ring's own format
 * @peer_handle: the peer that it concerns
 * @wr_id: the user's name for a write that was sent
 * @immed: the immediate value of a write that was received
 * @length: the length of a write
 * @type: one of the ABI's RV_WC_* and RV_EVENT_CONN_*
 * @status: how a write that was sent has completed
 */
struct rv_ring_event {
	u64 peer_handle;
	u64 wr_id;
	u32 immed;
	u32 length;
	u8 type;
	u8 status;
};

/**
 * struct rv_event_source - a lender of &struct rv_parked; called under the ring's lock
 * @describe: fills in the event that an entry stands for, and returns false if that
 *	has been withdrawn.  NULL for markers, which only learn that their turn has come.
 * @release: takes an entry back, once its event is in the ring or was dropped
 */
struct rv_event_source {
	bool (*describe)(const struct rv_parked *parked, struct rv_ring_event *event);
	void (*release)(struct rv_parked *parked);
};

/**
 * struct rv_parked - an event that can wait for room in the ring, or a marker
 * @node: in the ring's backlog while it waits
 * @source: whose it is
 */
struct rv_parked {
	struct list_head node;
	struct rv_event_source *source;
};

/**
 * struct rv_ring_feed - a source of events that need no memory while they wait
 * @fill: called under the ring's lock to rv_ring_put() all that the feed has.
 *	Returns false if the ring filled up first, and is then called again later.
 */
struct rv_ring_feed {
	bool (*fill)(struct rv_ring_feed *feed);
};

/**
 * struct rv_ring - the ring of one rank
 * @lock: protects all that changes
 * @rank_id: the rank, for tracing
 * @shared: the memory that the process maps; NULL if it has asked for no ring
 * @size: its number of entries
 * @tail: where the next event goes.  The copy in @shared is never read.
 * @budget: it and its cgroup are charged for entries of the backlog
 * @mappings: how many VMAs map it.  While there is none, events are dropped.
 * @abandoned: its process has gone, so they are dropped whoever still maps it
 * @hung_up: no more events will come
 * @backlog: the parked events and markers, oldest first
 * @nr_waiting: how many events that is
 * @feed: a feed that may have events, or NULL
 * @wait: those who poll
 * @retry: moves waiting events on, since a reader makes no system call
 * @retry_delay: jiffies until then
 * @traffic: counts the events that have entered the ring
 */
struct rv_ring {
	spinlock_t lock;		/* protects the rest */
	u32 rank_id;
	struct rv_ring_header *shared;
	u32 size;
	u32 tail;
	struct rv_budget *budget;
	unsigned int mappings;
	bool abandoned;
	bool hung_up;
	struct list_head backlog;
	u32 nr_waiting;
	struct rv_ring_feed *feed;
	wait_queue_head_t wait;
	struct delayed_work retry;
	unsigned long retry_delay;
	struct rv_traffic traffic;
};

void rv_ring_init(struct rv_ring *ring, u32 rank_id);
void *rv_ring_alloc(u32 size);
void rv_ring_install(struct rv_ring *ring, void *memory, u32 size, struct rv_budget *budget);
void rv_ring_abandon(struct rv_ring *ring);
void rv_ring_hang_up(struct rv_ring *ring);
void rv_ring_destroy(struct rv_ring *ring);

bool rv_ring_try_deliver(struct rv_ring *ring, const struct rv_ring_event *event);
void *rv_ring_alloc_entry(struct rv_ring *ring, size_t size);
void rv_ring_deliver(struct rv_ring *ring, struct rv_parked *parked);
void rv_ring_notify(struct rv_ring *ring, struct rv_ring_feed *feed);
bool rv_ring_put(struct rv_ring *ring, const struct rv_ring_event *event);
void rv_ring_flush(struct rv_ring *ring);

int rv_ring_mmap(struct rv_ring *ring, struct vm_area_struct *vma);
__poll_t rv_ring_poll(struct rv_ring *ring, struct file *filp, struct poll_table_struct *table);
void rv_ring_read_traffic(struct rv_ring *ring, struct rv_traffic *traffic);

/* Whether the rank has a ring.  This is constant once the rank has attached. */
static inline bool rv_ring_exists(const struct rv_ring *ring)
{
	return ring->shared;
}

/* A hint, without the lock, that rv_ring_flush() has something to do. */
static inline bool rv_ring_has_backlog(const struct rv_ring *ring)
{
	return !list_empty(&ring->backlog);
}

static inline u32 rv_ring_nr_waiting(const struct rv_ring *ring)
{
	return READ_ONCE(ring->nr_waiting);
}

#endif /* _RV_EVENT_RING_H */
