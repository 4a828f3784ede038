// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The ring that a process maps, and delivering events to it without losing one.
 *
 * The process can write all of the ring at any time.  So the driver keeps the
 * size and the tail to itself, and reads nothing but the head, which it only
 * compares.  A head that is out of range makes the ring look full.
 *
 * An event that finds the ring full is parked in the backlog, and later ones
 * queue behind it.  Those who park entries also bound them: a completion keeps
 * its write slot, and conn_inbox.c holds the senders of arrivals back.
 */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base_map.h"
#include "base_module.h"
#include "base_refuse.h"
#include "event_ring.h"
#include "event_trace.h"

#define RV_RETRY_MAX_DELAY (HZ / 10)
/* The most entries that leave the backlog while the lock is held once. */
#define RV_FLUSH_BATCH 256

static size_t rv_ring_bytes(u32 size)
{
	return PAGE_ALIGN(RV_RING_ALLOC_LEN(size));
}

static bool rv_ring_has_reader(const struct rv_ring *ring)
{
	return ring->mappings && !ring->abandoned;
}

/**
 * rv_ring_put() - write an event into the ring
 * @ring: a ring that is mapped
 * @event: the event
 *
 * Context: Under the ring's lock, which outside this file means in
 * &rv_ring_feed.fill.
 *
 * Return: false if the ring is full.
 */
bool rv_ring_put(struct rv_ring *ring, const struct rv_ring_event *event)
{
	u32 next = ring->tail + 1 == ring->size ? 0 : ring->tail + 1;
	u32 head;

	lockdep_assert_held(&ring->lock);

	/* Pairs with the reader's release of the head, after it copied the entry. */
	head = smp_load_acquire(&ring->shared->head);
	if (unlikely(head == next || head >= ring->size))
		return false;

	ring->shared->entries[ring->tail] = (struct rv_event) {
		.event_type = event->type,
		.wc.status = event->status,
		.wc.imm_data = event->immed,
		.wc.wr_id = event->wr_id,
		.wc.conn_handle = event->peer_handle,
		.wc.byte_len = event->length,
	};
	ring->tail = next;
	/* Pairs with the reader's acquire of the tail, before it copies the entry. */
	smp_store_release(&ring->shared->tail, next);
	trace_rv_event_publish(ring->rank_id, event);

	/* No barrier is needed: rv_ring_poll() takes the lock after it has joined the queue. */
	if (waitqueue_active(&ring->wait))
		wake_up_interruptible_poll(&ring->wait, EPOLLIN | EPOLLRDNORM);
	return true;
}

/* Puts or drops the event of a write, and returns false if it has to wait. */
static bool rv_ring_offer(struct rv_ring *ring, const struct rv_ring_event *event)
{
	struct rv_traffic *traffic = &ring->traffic;

	if (unlikely(!rv_ring_has_reader(ring))) {
		trace_rv_event_drop(ring->rank_id, event);
		return true;
	}
	if (!rv_ring_put(ring, event))
		return false;

	if (event->type == RV_WC_RECV_RDMA_WITH_IMM) {
		traffic->received++;
		traffic->received_bytes += event->length;
	} else if (!event->status) {
		traffic->sent++;
		traffic->sent_bytes += event->length;
	} else {
		traffic->failed++;
	}
	return true;
}

static void rv_ring_retry_later(struct rv_ring *ring)
{
	queue_delayed_work(rv_wq, &ring->retry, ring->retry_delay);
}

static void rv_ring_count_parked(struct rv_ring *ring, const struct rv_parked *parked, int change)
{
	if (parked->source->describe)
		WRITE_ONCE(ring->nr_waiting, ring->nr_waiting + change);
}

/* Moves what waits into the ring, as far as there is room: the backlog, then the feed. */
static void rv_ring_flush_locked(struct rv_ring *ring)
{
	unsigned int budget = RV_FLUSH_BATCH;
	struct rv_parked *parked, *next;
	struct rv_ring_event event;

	lockdep_assert_held(&ring->lock);

	list_for_each_entry_safe(parked, next, &ring->backlog, node) {
		struct rv_event_source *source = parked->source;

		if (!budget--) {
			mod_delayed_work(rv_wq, &ring->retry, 0);
			return;
		}
		if (source->describe && source->describe(parked, &event) &&
		    !rv_ring_offer(ring, &event)) {
			rv_ring_retry_later(ring);
			return;
		}
		list_del(&parked->node);
		rv_ring_count_parked(ring, parked, -1);
		source->release(parked);
		ring->retry_delay = 1;
	}

	if (likely(!ring->feed) || !rv_ring_has_reader(ring))
		return;
	if (ring->feed->fill(ring->feed))
		ring->feed = NULL;
	else
		rv_ring_retry_later(ring);
}

/**
 * rv_ring_flush() - move waiting events into the ring, as far as there is room
 * @ring: the ring
 *
 * On return, every event that a reader has seen has been released to its source.
 */
void rv_ring_flush(struct rv_ring *ring)
{
	spin_lock_bh(&ring->lock);
	rv_ring_flush_locked(ring);
	spin_unlock_bh(&ring->lock);
}

static void rv_ring_retry(struct work_struct *work)
{
	struct rv_ring *ring = container_of(work, struct rv_ring, retry.work);

	spin_lock_bh(&ring->lock);
	/* Back off, so that a reader that is stopped costs little. */
	ring->retry_delay = min_t(unsigned long, 2 * ring->retry_delay, RV_RETRY_MAX_DELAY);
	rv_ring_flush_locked(ring);
	spin_unlock_bh(&ring->lock);
}

/* Like rv_ring_offer(), but the event must not overtake those that are parked. */
static bool rv_ring_offer_in_order(struct rv_ring *ring, const struct rv_ring_event *event)
{
	if (unlikely(!list_empty(&ring->backlog)) && rv_ring_has_reader(ring)) {
		rv_ring_flush_locked(ring);
		if (!list_empty(&ring->backlog))
			return false;
	}
	return rv_ring_offer(ring, event);
}

/**
 * rv_ring_try_deliver() - deliver the event of a write, unless it has to wait
 * @ring: the ring; NULL drops the event
 * @event: the event
 *
 * Return: false if there is no room.  The caller then uses rv_ring_deliver().
 */
bool rv_ring_try_deliver(struct rv_ring *ring, const struct rv_ring_event *event)
{
	bool done;

	if (unlikely(!ring)) {
		trace_rv_event_drop(0, event);
		return true;
	}
	spin_lock_bh(&ring->lock);
	done = rv_ring_offer_in_order(ring, event);
	spin_unlock_bh(&ring->lock);
	return done;
}

/**
 * rv_ring_alloc_entry() - get memory for an entry of the backlog, without sleeping
 * @ring: the ring, whose rank is charged for it
 * @size: its size
 *
 * An atomic allocation is charged even to a cgroup that is at its limit, and the
 * cgroup's own tasks then have to reclaim.  So a rank that is short of memory
 * does not hold up the lanes of others.
 *
 * Return: memory for kfree(), or NULL.
 */
void *rv_ring_alloc_entry(struct rv_ring *ring, size_t size)
{
	struct mem_cgroup *old = set_active_memcg(ring->budget->memcg);
	void *entry = kmalloc(size, GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);

	set_active_memcg(old);
	return entry;
}

/* Returns whether the entry need not wait.  An event is then in the ring, or was dropped. */
static bool rv_ring_offer_parked(struct rv_ring *ring, const struct rv_parked *parked)
{
	struct rv_ring_event event;

	if (unlikely(!parked->source->describe))
		return list_empty(&ring->backlog) || !rv_ring_has_reader(ring);

	parked->source->describe(parked, &event);
	if (likely(rv_ring_offer_in_order(ring, &event)))
		return true;
	trace_rv_event_park(ring->rank_id, &event);
	return false;
}

/**
 * rv_ring_deliver() - deliver the event of a write, now or when there is room
 * @ring: the ring
 * @parked: stands for the event, or is a marker.  The ring has it until it calls
 *	&rv_event_source.release, which may be before this returns.
 */
void rv_ring_deliver(struct rv_ring *ring, struct rv_parked *parked)
{
	spin_lock_bh(&ring->lock);
	if (likely(rv_ring_offer_parked(ring, parked))) {
		parked->source->release(parked);
	} else {
		list_add_tail(&parked->node, &ring->backlog);
		rv_ring_count_parked(ring, parked, 1);
		rv_ring_retry_later(ring);
	}
	spin_unlock_bh(&ring->lock);
}

/**
 * rv_ring_notify() - tell the ring that a feed has events
 * @ring: the ring
 * @feed: the ring's only feed, which lives as long as the ring
 *
 * The feed is asked for them once the ring is mapped and has no backlog.
 */
void rv_ring_notify(struct rv_ring *ring, struct rv_ring_feed *feed)
{
	spin_lock_bh(&ring->lock);
	ring->feed = feed;
	rv_ring_flush_locked(ring);
	spin_unlock_bh(&ring->lock);
}

/**
 * rv_ring_init() - prepare a ring, which drops all events until it is mapped
 * @ring: zeroed memory
 * @rank_id: its rank, for tracing
 */
void rv_ring_init(struct rv_ring *ring, u32 rank_id)
{
	spin_lock_init(&ring->lock);
	ring->rank_id = rank_id;
	INIT_LIST_HEAD(&ring->backlog);
	init_waitqueue_head(&ring->wait);
	INIT_DELAYED_WORK(&ring->retry, rv_ring_retry);
	ring->retry_delay = 1;
}

/**
 * rv_ring_alloc() - allocate the memory that a process will map
 * @size: the number of entries
 *
 * Return: memory for rv_ring_install() or vfree(), or NULL.
 */
void *rv_ring_alloc(u32 size)
{
	return __vmalloc(rv_ring_bytes(size), GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
}

/**
 * rv_ring_install() - give a ring its memory, so that it can be mapped
 * @ring: a ring that has none
 * @memory: from rv_ring_alloc()
 * @size: the number of entries that it was allocated for
 * @budget: that of the rank, which lasts as long as the ring
 */
void rv_ring_install(struct rv_ring *ring, void *memory, u32 size, struct rv_budget *budget)
{
	spin_lock_bh(&ring->lock);
	ring->shared = memory;
	ring->size = size;
	ring->budget = budget;
	spin_unlock_bh(&ring->lock);
}

/* Empties the backlog if nobody reads the ring, since it may hold senders back. */
static void rv_ring_discard(struct rv_ring *ring)
{
	spin_lock_bh(&ring->lock);
	while (!rv_ring_has_reader(ring) && !list_empty(&ring->backlog)) {
		rv_ring_flush_locked(ring);
		spin_unlock_bh(&ring->lock);
		cond_resched();
		spin_lock_bh(&ring->lock);
	}
	spin_unlock_bh(&ring->lock);
}

/**
 * rv_ring_abandon() - drop all events from now on, including those that wait
 * @ring: a ring whose process has gone, although a child may still map it
 *
 * Context: Sleeps.
 */
void rv_ring_abandon(struct rv_ring *ring)
{
	spin_lock_bh(&ring->lock);
	ring->abandoned = true;
	spin_unlock_bh(&ring->lock);
	rv_ring_discard(ring);
}

/**
 * rv_ring_hang_up() - have poll() report EPOLLHUP once the backlog is empty
 * @ring: a ring that will get no more events
 */
void rv_ring_hang_up(struct rv_ring *ring)
{
	spin_lock_bh(&ring->lock);
	ring->hung_up = true;
	spin_unlock_bh(&ring->lock);
	wake_up_interruptible_poll(&ring->wait, EPOLLHUP);
}

/**
 * rv_ring_destroy() - free the memory of a ring whose file is closed
 * @ring: the ring
 *
 * Events may still be delivered afterwards.  No mapping is left, so they are
 * dropped, and neither touch that memory nor start the timer.
 */
void rv_ring_destroy(struct rv_ring *ring)
{
	cancel_delayed_work_sync(&ring->retry);
	vfree(ring->shared);
}

/**
 * rv_ring_read_traffic() - copy the counters
 * @ring: the ring
 * @traffic: gets them
 */
void rv_ring_read_traffic(struct rv_ring *ring, struct rv_traffic *traffic)
{
	spin_lock_bh(&ring->lock);
	*traffic = ring->traffic;
	spin_unlock_bh(&ring->lock);
}

/**
 * rv_ring_poll() - serve poll() for the ring's file
 * @ring: the ring
 * @filp: the file
 * @table: the caller's poll table
 *
 * Return: EPOLLIN while the ring has an event, and EPOLLHUP after its last.
 */
__poll_t rv_ring_poll(struct rv_ring *ring, struct file *filp, struct poll_table_struct *table)
{
	__poll_t mask = 0;

	poll_wait(filp, &ring->wait, table);

	spin_lock_bh(&ring->lock);
	rv_ring_flush_locked(ring);
	if (ring->shared && READ_ONCE(ring->shared->head) != ring->tail)
		mask |= EPOLLIN | EPOLLRDNORM;
	if (ring->hung_up && list_empty(&ring->backlog))
		mask |= EPOLLHUP;
	spin_unlock_bh(&ring->lock);
	return mask;
}

static void rv_ring_vm_open(struct vm_area_struct *vma)
{
	struct rv_ring *ring = vma->vm_private_data;

	spin_lock_bh(&ring->lock);
	ring->mappings++;
	spin_unlock_bh(&ring->lock);
}

static void rv_ring_vm_close(struct vm_area_struct *vma)
{
	struct rv_ring *ring = vma->vm_private_data;

	spin_lock_bh(&ring->lock);
	ring->mappings--;
	spin_unlock_bh(&ring->lock);
	rv_ring_discard(ring);
}

static const struct vm_operations_struct rv_ring_vm_ops = {
	.open = rv_ring_vm_open,
	.close = rv_ring_vm_close,
};

static int rv_ring_claim(struct rv_ring *ring, const struct vm_area_struct *vma)
{
	int ret = 0;

	spin_lock_bh(&ring->lock);
	if (!ring->shared)
		ret = rv_refuse(-EINVAL, NO_RING);
	else if (vma->vm_pgoff || vma->vm_end - vma->vm_start != rv_ring_bytes(ring->size))
		ret = rv_refuse(-EINVAL, BAD_MAP_RANGE);
	else if (!(vma->vm_flags & VM_SHARED))
		ret = rv_refuse(-EINVAL, PRIVATE_MAP);
	else if (ring->mappings)
		ret = rv_refuse(-EINVAL, ALREADY_MAPPED);
	else
		ring->mappings = 1;
	spin_unlock_bh(&ring->lock);
	return ret;
}

/**
 * rv_ring_mmap() - serve mmap() for the ring's file
 * @ring: the ring
 * @vma: the new mapping, which must be shared, of the whole ring, and the only one
 *
 * Return: 0 or an errno.
 */
int rv_ring_mmap(struct rv_ring *ring, struct vm_area_struct *vma)
{
	int ret;

	ret = rv_ring_claim(ring, vma);
	if (ret)
		return ret;

	vma->vm_private_data = ring;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	ret = rv_map_vmalloc(vma, ring->shared);
	if (ret) {
		rv_ring_vm_close(vma);
		return ret;
	}
	vma->vm_ops = &rv_ring_vm_ops;

	/* The feed may have been waiting for a mapping. */
	rv_ring_flush(ring);
	return 0;
}
