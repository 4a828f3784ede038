/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A reaper: it revokes and frees the regions that one cache has retired. */
#ifndef _RV_MEM_REAP_H
#define _RV_MEM_REAP_H

#include "mem_index.h"

/* For rv_reaper_run() and rv_reaper_wait(): all that has been added so far. */
#define RV_REAP_ALL ((struct rv_amount) { U64_MAX, U64_MAX })

/**
 * struct rv_reaper - the retired regions of one cache
 * @lock: protects the next five
 * @stalled: a wait has timed out, and nothing was revoked since
 * @waiting: the regions to revoke, oldest first
 * @dead: those that are revoked, and wait for @free_work
 * @added: sums up all regions that it was ever given
 * @revoked: and those of them that it has revoked
 * @mutex: held while a batch is revoked, so that batches end in their order
 * @revoke_work: revokes all that waits, and then calls @emptied
 * @free_work: frees the dead
 * @emptied: may sleep
 */
struct rv_reaper {
	spinlock_t lock;		/* protects this group */
	bool stalled;
	struct list_head waiting;
	struct list_head dead;
	struct rv_amount added;
	struct rv_amount revoked;

	struct mutex mutex;		/* held to revoke */
	struct work_struct revoke_work;
	struct work_struct free_work;
	void (*emptied)(struct rv_reaper *reaper);
};

void rv_reaper_init(struct rv_reaper *reaper, void (*emptied)(struct rv_reaper *reaper));
void rv_reaper_destroy(struct rv_reaper *reaper);

void rv_reaper_add(struct rv_reaper *reaper, struct list_head *regions);
struct rv_amount rv_reaper_backlog(struct rv_reaper *reaper);
void rv_reaper_run(struct rv_reaper *reaper, struct rv_amount amount);
void rv_reaper_kick(struct rv_reaper *reaper);
void rv_reaper_wait(struct rv_reaper *reaper, struct rv_amount amount, unsigned long timeout);

void rv_region_free(struct rv_region *region);

#endif /* _RV_MEM_REAP_H */
