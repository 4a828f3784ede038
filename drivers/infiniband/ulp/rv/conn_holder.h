/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A holder: the peers that one rank holds, and its subscription to their status. */
#ifndef _RV_CONN_HOLDER_H
#define _RV_CONN_HOLDER_H

#include <linux/nospec.h>

#include "conn_peer.h"

/**
 * struct rv_holder - the peers of one rank
 * @table: the job's peers
 * @held: a bit for the index of each peer that the rank holds; NULL unless open
 * @count: the number of those bits
 * @tell_closes: a peer that the other side has closed is not reported as failed
 * @lock: protects @changed, and keeps a bit of @held set while @feed uses it
 * @changed: a bit for each peer whose status is yet to be reported; NULL unless
 *	the rank has subscribed
 * @watcher: in @table while the rank has subscribed
 * @feed: turns @changed into events
 * @ring: where they go
 *
 * The rank serialises the calls that change a holder.
 */
struct rv_holder {
	struct rv_peer_table *table;
	unsigned long *held;
	unsigned int count;
	bool tell_closes;

	spinlock_t lock;		/* protects @changed */
	unsigned long *changed;
	struct rv_watcher watcher;
	struct rv_ring_feed feed;
	struct rv_ring *ring;
};

void rv_holder_init(struct rv_holder *holder, struct rv_ring *ring);
int rv_holder_open(struct rv_holder *holder, struct rv_peer_table *table);
void rv_holder_close(struct rv_holder *holder);

void rv_holder_add(struct rv_holder *holder, struct rv_peer *peer);
void rv_holder_remove(struct rv_holder *holder, struct rv_peer *peer);
int rv_holder_subscribe(struct rv_holder *holder, bool tell_closes);
void rv_holder_unsubscribe(struct rv_holder *holder);

/* The held peer with this index, which is below the table's max_peers, or NULL. */
static inline struct rv_peer *rv_holder_peer_at(const struct rv_holder *holder, u32 index)
{
	/* Pairs with the barrier in rv_holder_add(). */
	if (!test_bit_acquire(index, holder->held))
		return NULL;
	return xa_load(&holder->table->by_index, index);
}

/**
 * rv_holder_find() - look up a handle from user space
 * @holder: an open holder
 * @handle: the handle
 *
 * The caller keeps rv_holder_remove() and rv_holder_close() out for as long as it
 * uses the result.
 *
 * Return: the peer, or NULL unless this rank holds it.
 */
static inline struct rv_peer *rv_holder_find(const struct rv_holder *holder, u64 handle)
{
	u32 index = rv_handle_index(handle), limit = holder->table->max_peers;
	struct rv_peer *peer;

	if (index >= limit)
		return NULL;
	peer = rv_holder_peer_at(holder, array_index_nospec(index, limit));
	return peer && peer->spec.handle == handle ? peer : NULL;
}

#endif /* _RV_CONN_HOLDER_H */
