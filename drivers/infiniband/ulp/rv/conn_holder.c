// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Which peers a rank holds, and the events that tell it of their status.
 *
 * A hold is one bit, so that memory grows with ranks plus peers and not with
 * their product.  A change of status that the rank has yet to hear of is one bit
 * too.  While the ring is full, changes thus merge, and the latest is never lost.
 */
#include <linux/bitmap.h>
#include <linux/slab.h>

#include "conn_holder.h"

static const u8 rv_status_events[] = {
	[RV_PEER_UP] = RV_EVENT_CONN_UP,
	[RV_PEER_DOWN] = RV_EVENT_CONN_DOWN,
	[RV_PEER_FAILED] = RV_EVENT_CONN_FAILED,
};

static unsigned long *rv_holder_alloc_bitmap(const struct rv_peer_table *table)
{
	return kvcalloc(BITS_TO_LONGS(table->max_peers), sizeof(long), GFP_KERNEL_ACCOUNT);
}

/* Returns false if the ring is full.  A peer that is still connecting has no event. */
static bool rv_holder_report(struct rv_holder *holder, const struct rv_peer *peer)
{
	/* Pairs with the release in rv_peer_gate_changed(), for @peer->closed_there. */
	enum rv_peer_status status = smp_load_acquire(&peer->status);
	struct rv_ring_event event = {
		.type = rv_status_events[status],
		.peer_handle = peer->spec.handle,
	};

	if (status == RV_PEER_FAILED && peer->closed_there && READ_ONCE(holder->tell_closes))
		event.type = RV_EVENT_CONN_CLOSED;
	return status == RV_PEER_CONNECTING || rv_ring_put(holder->ring, &event);
}

static bool rv_holder_fill(struct rv_ring_feed *feed)
{
	struct rv_holder *holder = container_of(feed, struct rv_holder, feed);
	unsigned long index;
	bool done = true;

	spin_lock(&holder->lock);
	if (!holder->changed)
		goto out;
	for_each_set_bit(index, holder->changed, holder->table->max_peers) {
		struct rv_peer *peer = rv_holder_peer_at(holder, index);

		if (peer && !rv_holder_report(holder, peer)) {
			done = false;
			break;
		}
		__clear_bit(index, holder->changed);
	}
out:
	spin_unlock(&holder->lock);
	return done;
}

/* Reports a peer's present status, if the rank holds it.  The rank has subscribed. */
static void rv_holder_note(struct rv_watcher *watcher, const struct rv_peer *peer)
{
	struct rv_holder *holder = container_of(watcher, struct rv_holder, watcher);
	u32 index = rv_handle_index(peer->spec.handle);
	bool held;

	spin_lock_bh(&holder->lock);
	/* A peer that is closing may have passed its index on to a new one. */
	held = rv_holder_peer_at(holder, index) == peer;
	if (held)
		__set_bit(index, holder->changed);
	spin_unlock_bh(&holder->lock);

	if (held)
		rv_ring_notify(holder->ring, &holder->feed);
}

/* Starts, renews or with NULL ends the subscription. */
static void rv_holder_set_changed(struct rv_holder *holder, unsigned long *changed)
{
	struct rv_peer_table *table = holder->table;

	rv_peer_table_freeze_status(table);
	if (holder->changed)
		rv_peer_table_remove_watcher(table, &holder->watcher);
	if (changed)
		rv_peer_table_add_watcher(table, &holder->watcher);

	spin_lock_bh(&holder->lock);
	swap(holder->changed, changed);
	spin_unlock_bh(&holder->lock);

	if (holder->changed)
		rv_ring_notify(holder->ring, &holder->feed);
	rv_peer_table_thaw_status(table);
	kvfree(changed);
}

/**
 * rv_holder_subscribe() - report the status of each held peer, and then each change
 * @holder: an open holder
 * @tell_closes: report an orderly close as such, and not as a failure
 *
 * Return: 0 or -ENOMEM.
 */
int rv_holder_subscribe(struct rv_holder *holder, bool tell_closes)
{
	unsigned long *changed = rv_holder_alloc_bitmap(holder->table);

	if (!changed)
		return -ENOMEM;
	WRITE_ONCE(holder->tell_closes, tell_closes);
	bitmap_copy(changed, holder->held, holder->table->max_peers);
	rv_holder_set_changed(holder, changed);
	return 0;
}

/**
 * rv_holder_unsubscribe() - stop the reports, including those that still wait
 * @holder: an open holder
 */
void rv_holder_unsubscribe(struct rv_holder *holder)
{
	if (holder->changed)
		rv_holder_set_changed(holder, NULL);
}

/**
 * rv_holder_add() - start holding a peer, whose handle works from now on
 * @holder: an open holder
 * @peer: from rv_peer_join()
 */
void rv_holder_add(struct rv_holder *holder, struct rv_peer *peer)
{
	u32 index = rv_handle_index(peer->spec.handle);

	WRITE_ONCE(holder->count, holder->count + 1);
	/* Whoever sees the bit in rv_holder_peer_at() must also see the peer in the table. */
	smp_mb__before_atomic();
	if (!holder->changed) {
		set_bit(index, holder->held);
		return;
	}

	rv_peer_table_freeze_status(holder->table);
	set_bit(index, holder->held);
	rv_holder_note(&holder->watcher, peer);
	rv_peer_table_thaw_status(holder->table);
}

/**
 * rv_holder_remove() - stop holding a peer, without sleeping
 * @holder: the holder
 * @peer: a peer that it holds, and that the caller passes to rv_peer_leave() next
 */
void rv_holder_remove(struct rv_holder *holder, struct rv_peer *peer)
{
	spin_lock_bh(&holder->lock);
	clear_bit(rv_handle_index(peer->spec.handle), holder->held);
	/* A status that still waits for the ring must not be reported for the index's next peer. */
	if (holder->changed)
		__clear_bit(rv_handle_index(peer->spec.handle), holder->changed);
	spin_unlock_bh(&holder->lock);
	WRITE_ONCE(holder->count, holder->count - 1);
}

/**
 * rv_holder_init() - prepare a holder
 * @holder: zeroed memory
 * @ring: the rank's ring
 */
void rv_holder_init(struct rv_holder *holder, struct rv_ring *ring)
{
	spin_lock_init(&holder->lock);
	holder->watcher.changed = rv_holder_note;
	holder->feed.fill = rv_holder_fill;
	holder->ring = ring;
}

/**
 * rv_holder_open() - let a holder hold the peers of a job
 * @holder: a holder that is new or closed
 * @table: the job's peers
 *
 * Return: 0 or -ENOMEM.
 */
int rv_holder_open(struct rv_holder *holder, struct rv_peer_table *table)
{
	holder->table = table;
	holder->held = rv_holder_alloc_bitmap(table);
	return holder->held ? 0 : -ENOMEM;
}

/**
 * rv_holder_close() - unsubscribe, and leave all peers
 * @holder: an open holder, in which nobody looks up handles any more
 */
void rv_holder_close(struct rv_holder *holder)
{
	unsigned long index;

	rv_holder_unsubscribe(holder);
	for_each_set_bit(index, holder->held, holder->table->max_peers)
		rv_peer_leave(rv_holder_peer_at(holder, index));
	kvfree(holder->held);
	holder->held = NULL;
	WRITE_ONCE(holder->count, 0);
}
