// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Revoking retired regions, a batch at a time.
 *
 * Whoever needs their pages back revokes as many as it needs, and a work item
 * sees to the rest.  Nothing here touches user memory or takes mmap_lock, so a
 * process cannot hold it up.
 */
#include <linux/slab.h>

#include "base_module.h"
#include "mem_reap.h"
#include "mem_trace.h"

/* Writers take turns, so this needs no atomic addition. */
static void rv_total_add(struct rv_total *total, struct rv_amount amount)
{
	/* Both pair with the acquires in rv_total_read(). */
	atomic64_set_release(&total->bytes, atomic64_read(&total->bytes) + amount.bytes);
	atomic64_set_release(&total->count, atomic64_read(&total->count) + amount.count);
}

/* For a region without an MR.  This waits for any invalidation in its address space. */
void rv_region_free(struct rv_region *region)
{
	if (region->notifier.mm)
		mmu_interval_notifier_remove(&region->notifier);
	kfree(region);
}

static void rv_region_free_all(struct list_head *regions)
{
	struct rv_region *region, *next;

	list_for_each_entry_safe(region, next, regions, node) {
		rv_region_free(region);
		cond_resched();
	}
}

/*
 * This is apart from revoking, because an invalidation may be waiting for a
 * revocation, and freeing waits for that invalidation.
 */
static void rv_reaper_free_work(struct work_struct *work)
{
	struct rv_reaper *reaper = container_of(work, struct rv_reaper, free_work);
	LIST_HEAD(dead);

	spin_lock_bh(&reaper->lock);
	list_splice_init(&reaper->dead, &dead);
	spin_unlock_bh(&reaper->lock);
	rv_region_free_all(&dead);
}

/* Moves the oldest regions to @batch, and returns how many. */
static unsigned int rv_reaper_take(struct rv_reaper *reaper, struct list_head *batch,
				   struct rv_mr **mrs)
{
	struct rv_region *region;
	unsigned int count;

	spin_lock_bh(&reaper->lock);
	for (count = 0; count < RV_MR_BATCH && !list_empty(&reaper->waiting); count++) {
		region = list_first_entry(&reaper->waiting, struct rv_region, node);
		list_move_tail(&region->node, batch);
		mrs[count] = &region->mr;
	}
	spin_unlock_bh(&reaper->lock);
	return count;
}

/* Revokes one batch.  Returns false if nothing was left. */
static bool rv_reaper_step(struct rv_reaper *reaper)
{
	struct rv_mr *mrs[RV_MR_BATCH];
	struct rv_amount amount = {};
	struct rv_region *region;
	unsigned int count;
	LIST_HEAD(batch);

	mutex_lock(&reaper->mutex);
	count = rv_reaper_take(reaper, &batch, mrs);
	if (!count) {
		mutex_unlock(&reaper->mutex);
		return false;
	}
	rv_mr_revoke(mrs, count);
	list_for_each_entry(region, &batch, node) {
		trace_rv_mr_revoke(region);
		rv_budget_uncharge(region->mr.client->budget, rv_region_overhead(region));
		rv_amount_add(&amount, region);
	}
	/* Only the owner may be kept waiting for changes to its own address space. */
	if (list_first_entry(&batch, struct rv_region, node)->notifier.mm != current->mm) {
		spin_lock_bh(&reaper->lock);
		list_splice_tail_init(&batch, &reaper->dead);
		spin_unlock_bh(&reaper->lock);
		queue_work(rv_free_wq, &reaper->free_work);
	}
	rv_total_add(&reaper->revoked, amount);
	mutex_unlock(&reaper->mutex);

	if (wq_has_sleeper(&reaper->progress))
		wake_up_all(&reaper->progress);
	rv_region_free_all(&batch);
	return true;
}

static void rv_reaper_revoke_work(struct work_struct *work)
{
	struct rv_reaper *reaper = container_of(work, struct rv_reaper, revoke_work);

	while (rv_reaper_step(reaper))
		cond_resched();
	reaper->emptied(reaper);
}

/* What &rv_reaper.revoked will be after @amount more, or else after the whole backlog. */
static struct rv_amount rv_reaper_goal(const struct rv_reaper *reaper, struct rv_amount amount)
{
	struct rv_amount goal = rv_total_read(&reaper->revoked);
	struct rv_amount added = rv_total_read(&reaper->added);

	goal.bytes += min(amount.bytes, added.bytes - goal.bytes);
	goal.count += min(amount.count, added.count - goal.count);
	return goal;
}

static bool rv_reaper_has_reached(const struct rv_reaper *reaper, struct rv_amount goal)
{
	return rv_amount_covers(rv_total_read(&reaper->revoked), goal);
}

/* Revokes the oldest @amount of the backlog, in the caller's context. */
void rv_reaper_run(struct rv_reaper *reaper, struct rv_amount amount)
{
	struct rv_amount goal = rv_reaper_goal(reaper, amount);

	while (!rv_reaper_has_reached(reaper, goal) && rv_reaper_step(reaper))
		cond_resched();
}

/* Has the whole backlog revoked in the background.  This does not sleep. */
void rv_reaper_kick(struct rv_reaper *reaper)
{
	queue_work(rv_reap_wq, &reaper->revoke_work);
}

/*
 * Waits until a kicked reaper has revoked the oldest @amount of its backlog.  This is for
 * notifiers and reclaim, which may hold a lock that revoking needs.  Hence the
 * timeout, which is not sat out again until the reaper has moved on.
 */
void rv_reaper_wait(struct rv_reaper *reaper, struct rv_amount amount, unsigned long timeout)
{
	struct rv_amount goal = rv_reaper_goal(reaper, amount);
	struct rv_amount revoked = rv_total_read(&reaper->revoked);

	if (atomic64_read(&reaper->stalled_at) == revoked.count &&
	    READ_ONCE(reaper->stalled_for) >= timeout)
		return;
	wait_event_timeout(reaper->progress, rv_reaper_has_reached(reaper, goal), timeout);

	revoked = rv_total_read(&reaper->revoked);
	if (!rv_amount_covers(revoked, goal)) {
		atomic64_set(&reaper->stalled_at, revoked.count);
		WRITE_ONCE(reaper->stalled_for, timeout);
	}
}

/*
 * Takes a short list of regions over, with bottom halves off.  The caller then runs
 * the reaper, or kicks it.
 */
void rv_reaper_add(struct rv_reaper *reaper, struct list_head *regions)
{
	struct rv_amount amount = {};
	struct rv_region *region;

	list_for_each_entry(region, regions, node)
		rv_amount_add(&amount, region);
	spin_lock(&reaper->lock);
	rv_total_add(&reaper->added, amount);
	list_splice_tail_init(regions, &reaper->waiting);
	spin_unlock(&reaper->lock);
}

/* @reaper is zeroed memory. */
void rv_reaper_init(struct rv_reaper *reaper, void (*emptied)(struct rv_reaper *reaper))
{
	spin_lock_init(&reaper->lock);
	INIT_LIST_HEAD(&reaper->waiting);
	INIT_LIST_HEAD(&reaper->dead);
	mutex_init(&reaper->mutex);
	init_waitqueue_head(&reaper->progress);
	INIT_WORK(&reaper->revoke_work, rv_reaper_revoke_work);
	INIT_WORK(&reaper->free_work, rv_reaper_free_work);
	reaper->emptied = emptied;
}

/* For a reaper without a backlog, and not from within &rv_reaper.emptied. */
void rv_reaper_destroy(struct rv_reaper *reaper)
{
	flush_work(&reaper->revoke_work);
	flush_work(&reaper->free_work);
	mutex_destroy(&reaper->mutex);
}
