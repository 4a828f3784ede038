/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Posting writes: from a region of the cache, to a held peer, with an event in the ring. */
#ifndef _RV_RANK_POST_H
#define _RV_RANK_POST_H

#include <linux/llist.h>

#include "conn_holder.h"
#include "mem_gpu.h"

struct rv_slot;

/**
 * struct rv_poster - what a rank needs to post writes
 * @cache: the rank's cache.  Posts take turns by freezing it, which also protects
 *	@free, @nr_free, @nr_slots and @newest.
 * @ring: the rank's ring
 * @holder: the rank's peers
 * @max_message: the longest write that the port allows
 * @max_slots: the most write slots that the rank may have
 * @nr_slots: how many it has.  They are allocated on demand, and then kept.
 * @nr_free: how many are in @free
 * @newest: the head of a list of all slots
 * @free: a stack of slots that posts can take
 * @returned: slots whose events were delivered, and which are yet to join @free
 * @source: lends the slots to @ring
 */
struct rv_poster {
	struct rv_cache *cache;
	struct rv_ring *ring;
	struct rv_holder *holder;
	u32 max_message;
	u64 max_slots;
	unsigned int nr_slots;
	unsigned int nr_free;
	struct rv_slot *newest;
	struct llist_node *free;
	struct llist_head returned;
	struct rv_event_source source;
};

/**
 * struct rv_post_request - one write, as a user asks for it
 * @peer_handle: the peer
 * @loc_addr: the source, in the rank's address space
 * @rem_addr: the target, in the receiver's
 * @wr_id: comes back in the event
 * @length: how many bytes
 * @rkey: the key of the target
 * @immed: selects the receiving rank, and shows in its event
 */
struct rv_post_request {
	u64 peer_handle;
	u64 loc_addr;
	u64 rem_addr;
	u64 wr_id;
	u32 length;
	u32 rkey;
	u32 immed;
};

void rv_poster_init(struct rv_poster *poster, struct rv_cache *cache, struct rv_ring *ring,
		    struct rv_holder *holder);
void rv_poster_set_limits(struct rv_poster *poster, u32 q_depth, u32 max_message);
unsigned int rv_poster_nr_in_flight(struct rv_poster *poster);
unsigned int rv_poster_cancel_if_stuck(struct rv_poster *poster, unsigned int before, bool force);
void rv_poster_destroy(struct rv_poster *poster);

int rv_post_prepare(struct rv_poster *poster, unsigned int count);
int rv_post_write(struct rv_poster *poster, struct rv_region *region,
		  const struct rv_post_request *request, struct rv_receipt *receipt,
		  struct rv_doorbells *doorbells);
int rv_post_gpu_write(struct rv_poster *poster, struct rv_gpu *gpu, struct rv_region *region,
		      const struct rv_post_request *request, struct rv_receipt *receipt,
		      struct rv_doorbells *doorbells);
int rv_post_refuse_source(struct rv_poster *poster, const struct rv_post_request *request) __cold;

#endif /* _RV_RANK_POST_H */
