// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A write's way through a rank.
 *
 * A post takes a slot, gives it to a lane, and counts it as a user of its region.
 * When the lane is done with it, the region loses that user and the slot goes to
 * the ring.  The ring returns it once the event is published, which takes a while
 * if the ring is full.
 */
#include <linux/slab.h>

#include "rank_post.h"

/* Write slots that a rank may have beyond those for one peer's q_depth. */
#define RV_SPARE_SLOTS 4096

struct rv_slot {
	struct rv_write write;		/* for the lane */
	struct rv_parked parked;	/* for the ring */
	struct llist_node node;		/* while it is free or returned */
	struct rv_slot *older;		/* the one that the rank made before it */
	struct rv_region *region;
	u64 peer_handle;
};

static struct rv_poster *rv_poster_of(const struct rv_slot *slot)
{
	return container_of(slot->parked.source, struct rv_poster, source);
}

/*
 * The region comes first, so that whoever sees the event finds the region idle.
 * But the region may be all that is left of a closed rank, whose memory is then
 * kept only by RCU.
 */
static void rv_slot_done(struct rv_write *write)
{
	struct rv_slot *slot = container_of(write, struct rv_slot, write);
	struct rv_poster *poster = rv_poster_of(slot);

	rcu_read_lock();
	rv_cache_remove_write(slot->region);
	rv_ring_deliver(poster->ring, &slot->parked);
	rcu_read_unlock();
}

static bool rv_slot_describe(const struct rv_parked *parked, struct rv_ring_event *event)
{
	const struct rv_slot *slot = container_of(parked, struct rv_slot, parked);

	*event = (struct rv_ring_event) {
		.type = RV_WC_RDMA_WRITE,
		.status = slot->write.status,
		.peer_handle = slot->peer_handle,
		.wr_id = slot->write.wr_id,
		.length = slot->write.sge.length,
	};
	return true;
}

static void rv_slot_return(struct rv_parked *parked)
{
	struct rv_slot *slot = container_of(parked, struct rv_slot, parked);

	llist_add(&slot->node, &rv_poster_of(slot)->returned);
}

static void rv_poster_push(struct rv_poster *poster, struct rv_slot *slot)
{
	slot->node.next = poster->free;
	poster->free = &slot->node;
	poster->nr_free++;
}

/* Makes the returned slots free, and returns whether there are now @count. */
static bool rv_poster_collect(struct rv_poster *poster, unsigned int count)
{
	struct llist_node *returned = llist_del_all(&poster->returned);
	struct rv_slot *slot, *next;

	llist_for_each_entry_safe(slot, next, returned, node)
		rv_poster_push(poster, slot);
	return poster->nr_free >= count;
}

/* PSM3 expects its handles to be gone with the device, so ENXIO becomes EINVAL. */
static int rv_poster_check_owner(const struct rv_poster *poster)
{
	return rv_cache_check_owner(poster->cache) ? -EINVAL : 0;
}

/* Adds slots until @count are free or the rank may have no more.  Thaws the cache meanwhile. */
static noinline int rv_poster_grow(struct rv_poster *poster, unsigned int count)
	__must_hold(&poster->cache->lock)
{
	struct rv_slot *slot;

	/* The caller may have read an event whose slot the ring is just about to return. */
	rv_ring_flush(poster->ring);

	while (!rv_poster_collect(poster, count) && poster->nr_slots < poster->max_slots) {
		rv_cache_thaw(poster->cache);
		slot = kzalloc_obj(*slot, GFP_KERNEL_ACCOUNT);
		rv_cache_freeze(poster->cache);
		if (!slot)
			break;
		rv_write_init(&slot->write, poster->ring->rank_id, rv_slot_done);
		slot->parked.source = &poster->source;
		slot->older = poster->newest;
		poster->newest = slot;
		rv_poster_push(poster, slot);
		poster->nr_slots++;
	}
	return rv_poster_check_owner(poster);
}

/**
 * rv_post_prepare() - check the caller, and try to have slots for its writes
 * @poster: the poster, whose cache the caller has frozen
 * @count: how many writes will follow
 *
 * Context: May thaw the cache, sleep, and freeze it again.  So regions are looked
 * up only afterwards.
 *
 * Return: 0, even if slots are short, or -EINVAL if the caller may not post.
 */
int rv_post_prepare(struct rv_poster *poster, unsigned int count)
	__must_hold(&poster->cache->lock)
{
	int ret = rv_poster_check_owner(poster);

	if (ret)
		return ret;
	if (unlikely(rv_ring_has_backlog(poster->ring)))
		rv_ring_flush(poster->ring);
	if (poster->nr_free >= count || likely(rv_poster_collect(poster, count)))
		return 0;
	return rv_poster_grow(poster, count);
}

/* @gpu has the region, or is NULL if the poster's own cache has. */
static __always_inline int rv_post_from(struct rv_poster *poster, struct rv_gpu *gpu,
					struct rv_region *region,
					const struct rv_post_request *request,
					struct rv_receipt *receipt, struct rv_doorbells *doorbells)
{
	struct rv_peer *peer = rv_holder_find(poster->holder, request->peer_handle);
	struct rv_slot *slot;
	int ret;

	if (!peer)
		return rv_refuse(-EINVAL, BAD_CONN_HANDLE);
	if (rv_mr_in_user_pd(&region->mr))
		return rv_refuse(-EINVAL, NO_SUCH_MR);
	if (!rv_region_contains(region, request->loc_addr, request->length))
		return rv_refuse(-EINVAL, OUTSIDE_MR);
	if (request->length > poster->max_message)
		return rv_refuse(-EINVAL, WRITE_TOO_LONG);
	if (!poster->free)
		return rv_refuse(-ENOMEM, NO_WRITE_SLOT);

	slot = llist_entry(poster->free, struct rv_slot, node);
	poster->free = slot->node.next;
	poster->nr_free--;
	slot->region = region;
	slot->peer_handle = request->peer_handle;
	rv_write_set_source(&slot->write, request->loc_addr + region->mr.local_offset,
			    request->length, region->mr.lkey, region->mr.res_id);
	rv_write_set_target(&slot->write, request->rem_addr, request->rkey, request->immed,
			    request->wr_id);

	/* The region is counted last, so that a refused write leaves no trace in the cache. */
	ret = rv_peer_post(peer, &slot->write, receipt, doorbells);
	if (ret)
		rv_poster_push(poster, slot);
	else
		rv_cache_add_write(gpu ? &gpu->cache : poster->cache, region);
	return ret;
}

/**
 * rv_post_write() - post one write
 * @poster: the poster, whose cache has stayed frozen since rv_post_prepare()
 * @region: the source, from that cache
 * @request: the write
 * @receipt: filled in if the write is accepted
 * @doorbells: as for rv_peer_post(); to be rung before the cache thaws
 *
 * Return: 0 if the write is accepted, and so will get exactly one event, or an errno.
 */
int rv_post_write(struct rv_poster *poster, struct rv_region *region,
		  const struct rv_post_request *request, struct rv_receipt *receipt,
		  struct rv_doorbells *doorbells)
{
	return rv_post_from(poster, NULL, region, request, receipt, doorbells);
}

/* The errno for a write whose source does not exist. */
int rv_post_refuse_source(struct rv_poster *poster, const struct rv_post_request *request)
{
	if (!rv_holder_find(poster->holder, request->peer_handle))
		return rv_refuse(-EINVAL, BAD_CONN_HANDLE);
	return rv_refuse(-EINVAL, NO_SUCH_MR);
}

/* As rv_post_write(), from the cache of @gpu, which is frozen too.  @region may be NULL. */
int rv_post_gpu_write(struct rv_poster *poster, struct rv_gpu *gpu, struct rv_region *region,
		      const struct rv_post_request *request, struct rv_receipt *receipt,
		      struct rv_doorbells *doorbells)
{
	int ret;

	if (!rv_gpu_if_built(gpu) || !region)
		return rv_post_refuse_source(poster, request);
	/* Its key is dead, so the write would break a lane that other ranks share. */
	if (rv_dmabuf_is_revoked(&region->mr))
		return rv_refuse(-EFAULT, DMABUF_REVOKED);

	ret = rv_post_from(poster, gpu, region, request, receipt, doorbells);
	if (!ret) {
		gpu->counters.writes++;
		gpu->counters.write_bytes += request->length;
	}
	return ret;
}

/* Slots are only ever added in front of this one, so a walk from here needs no lock. */
static struct rv_slot *rv_poster_newest(struct rv_poster *poster)
{
	struct rv_slot *slot;

	rv_cache_freeze(poster->cache);
	slot = poster->newest;
	rv_cache_thaw(poster->cache);
	return slot;
}

/* For a rank that posts no more. */
unsigned int rv_poster_nr_in_flight(struct rv_poster *poster)
{
	unsigned int count = 0;
	struct rv_slot *slot;

	for (slot = rv_poster_newest(poster); slot; slot = slot->older)
		count += rv_write_in_flight(&slot->write);
	return count;
}

/**
 * rv_poster_cancel_if_stuck() - cancel a rank's writes, unless they are getting through
 * @poster: the poster of a rank that posts no more
 * @before: how many were in flight some time ago
 * @force: as for rv_write_cancel()
 *
 * Return: how many were in flight just now.
 */
unsigned int rv_poster_cancel_if_stuck(struct rv_poster *poster, unsigned int before, bool force)
{
	unsigned int count = rv_poster_nr_in_flight(poster);
	struct rv_slot *slot;

	if (count < before)
		return count;
	for (slot = rv_poster_newest(poster); slot; slot = slot->older) {
		rv_write_cancel(&slot->write, force);
		cond_resched();
	}
	return count;
}

/* @poster is zeroed memory. */
void rv_poster_init(struct rv_poster *poster, struct rv_cache *cache, struct rv_ring *ring,
		    struct rv_holder *holder)
{
	poster->cache = cache;
	poster->ring = ring;
	poster->holder = holder;
	init_llist_head(&poster->returned);
	poster->source.describe = rv_slot_describe;
	poster->source.release = rv_slot_return;
}

/* Comes before the cache is opened. */
void rv_poster_set_limits(struct rv_poster *poster, u32 q_depth, u32 max_message)
{
	poster->max_slots = (u64)q_depth + RV_SPARE_SLOTS;
	poster->max_message = max_message;
}

/* Comes an RCU grace period after the cache was drained, when all slots are back. */
void rv_poster_destroy(struct rv_poster *poster)
{
	struct rv_slot *slot;

	while ((slot = poster->newest)) {
		poster->newest = slot->older;
		kfree(slot);
	}
}
