/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A reaper: it revokes and frees the regions that one cache has retired. */
#ifndef _RV_MEM_REAP_H
#define _RV_MEM_REAP_H

#include "mem_index.h"

/* For rv_reaper_run() and rv_reaper_wait(): all that has been added so far. */
#define RV_REAP_ALL ((struct rv_amount) { U64_MAX, U64_MAX })

/* A sum that only grows, and that can be read without its lock. */
struct rv_total {
	atomic64_t bytes;
	atomic64_t count;
};

/**
 * struct rv_reaper - the retired regions of one cache
 * @lock: protects the next three
 * @waiting: the regions to revoke, oldest first
 * @dead: those that are revoked, and wait for @free_work
 * @added: sums up all regions that it was ever given
 * @mutex: held while a batch is revoked, so that batches end in their order
 * @revoked: sums up the regions that it has revoked; changes under @mutex
 * @progress: woken after each batch
 * @stalled_for: the latest timeout that has expired
 * @stalled_at: how many regions had been revoked by then
 * @revoke_work: revokes all that waits, and then calls @emptied
 * @free_work: frees the dead
 * @emptied: may sleep
 */
struct rv_reaper {
	spinlock_t lock;		/* protects this group */
	struct list_head waiting;
	struct list_head dead;
	struct rv_total added;

	struct mutex mutex;		/* held to revoke */
	struct rv_total revoked;
	wait_queue_head_t progress;
	unsigned long stalled_for;
	atomic64_t stalled_at;
	struct work_struct revoke_work;
	struct work_struct free_work;
	void (*emptied)(struct rv_reaper *reaper);
};

void rv_reaper_init(struct rv_reaper *reaper, void (*emptied)(struct rv_reaper *reaper));
void rv_reaper_destroy(struct rv_reaper *reaper);

void rv_reaper_add(struct rv_reaper *reaper, struct list_head *regions);
void rv_reaper_run(struct rv_reaper *reaper, struct rv_amount amount);
void rv_reaper_kick(struct rv_reaper *reaper);
void rv_reaper_wait(struct rv_reaper *reaper, struct rv_amount amount, unsigned long timeout);

void rv_region_free(struct rv_region *region);

static inline struct rv_amount rv_total_read(const struct rv_total *total)
{
	/* Both pair with the releases in rv_total_add(). */
	return (struct rv_amount) {
		.bytes = atomic64_read_acquire(&total->bytes),
		.count = atomic64_read_acquire(&total->count),
	};
}

/* The regions that it has been given, and whose pages are still pinned. */
static inline struct rv_amount rv_reaper_backlog(const struct rv_reaper *reaper)
{
	/* In this order, the difference is never negative. */
	struct rv_amount revoked = rv_total_read(&reaper->revoked);
	struct rv_amount added = rv_total_read(&reaper->added);

	return (struct rv_amount) { added.bytes - revoked.bytes, added.count - revoked.count };
}

#endif /* _RV_MEM_REAP_H */
