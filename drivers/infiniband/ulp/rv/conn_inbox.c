// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Keeping a rank that does not read its ring from harming those that share its lanes.
 *
 * An event that finds its ring full goes to the ring's backlog, in memory that is
 * charged to that rank, and its receive is posted again at once.  When a backlog
 * has grown to max_backlog or past the rank's budget, the lane asks the other side
 * to pause its writes to that one rank, and puts a marker into the backlog.  The
 * pause ends when the rank has read its way to the marker.
 *
 * If the other side cannot pause, or the writes that still come exhaust the budget,
 * the lane holds the arrival and all later ones, each with its receive.  The sender
 * soon runs out of credits or meets RNR, and the whole lane stalls, but nothing is lost.
 */
#include <linux/bitmap.h>
#include <linux/delay.h>
#include <linux/slab.h>

#include "conn_lane.h"

#define RV_INBOX_RETRY_MS 10

/**
 * struct rv_inbox_entry - an event or a marker in a backlog
 * @parked: its place there
 * @node: in &rv_inbox.waiting.  It is empty for a marker, and once the event is withdrawn.
 * @sequence: see &rv_inbox.sequence
 * @budget: is charged for it
 * @arrival: the event
 * @index: for a marker, the rank whose pause it ends
 */
struct rv_inbox_entry {
	struct rv_parked parked;
	struct list_head node;
	u64 sequence;
	struct rv_budget *budget;
	union {
		struct rv_arrival arrival;
		u32 index;
	};
};

static struct rv_inbox_entry *rv_inbox_entry_of(const struct rv_parked *parked)
{
	return container_of(parked, struct rv_inbox_entry, parked);
}

static struct rv_ring_event rv_inbox_event(const struct rv_lane *lane, struct rv_arrival arrival)
{
	return (struct rv_ring_event) {
		.type = RV_WC_RECV_RDMA_WITH_IMM,
		.peer_handle = lane->peer->handle,
		.immed = arrival.immed,
		.length = arrival.length,
	};
}

static bool rv_inbox_describe(const struct rv_parked *parked, struct rv_ring_event *event)
{
	const struct rv_inbox_entry *entry = rv_inbox_entry_of(parked);

	*event = rv_inbox_event(container_of(parked->source, struct rv_lane, inbox.events),
				entry->arrival);
	return !list_empty(&entry->node);
}

static void rv_inbox_set_paused(struct rv_lane *lane, u32 index, bool paused)
{
	struct rv_inbox *inbox = &lane->inbox;

	lockdep_assert_held(&inbox->lock);

	__assign_bit(index, inbox->paused, paused);
	__set_bit(index, inbox->ever_paused);
	__set_bit(index, inbox->untold);
	rv_lane_kick(lane, RV_KICK_INBOX);
}

/* The lane may have closed long ago, and its job may be gone.  Only its memory is safe. */
static void rv_inbox_take_back(struct rv_lane *lane, struct rv_inbox_entry *entry)
{
	struct rv_inbox *inbox = &lane->inbox;
	bool last;

	spin_lock(&inbox->lock);
	list_del(&entry->node);
	if (!inbox->closed && entry->parked.source == &inbox->markers)
		rv_inbox_set_paused(lane, entry->index, false);
	if (!inbox->closed && inbox->awaits_rings && list_empty(&inbox->waiting)) {
		inbox->awaits_rings = false;
		rv_lane_kick(lane, RV_KICK_TEARDOWN);
	}
	last = !--inbox->nr_lent;
	spin_unlock(&inbox->lock);

	rv_budget_uncharge(entry->budget, sizeof(*entry));
	kfree(entry);
	if (last)
		lane->ops->put(lane);
}

static void rv_inbox_release_event(struct rv_parked *parked)
{
	rv_inbox_take_back(container_of(parked->source, struct rv_lane, inbox.events),
			   rv_inbox_entry_of(parked));
}

static void rv_inbox_release_marker(struct rv_parked *parked)
{
	rv_inbox_take_back(container_of(parked->source, struct rv_lane, inbox.markers),
			   rv_inbox_entry_of(parked));
}

/* Adds an entry that is in the budget to the backlog.  Returns false for lack of memory. */
static bool rv_inbox_lend(struct rv_lane *lane, struct rv_ring *ring,
			  struct rv_event_source *source, struct rv_arrival arrival)
{
	struct rv_inbox *inbox = &lane->inbox;
	struct rv_inbox_entry *entry;

	entry = rv_ring_alloc_entry(ring, sizeof(*entry));
	if (!entry) {
		rv_budget_uncharge(ring->budget, sizeof(*entry));
		return false;
	}
	entry->parked.source = source;
	INIT_LIST_HEAD(&entry->node);
	entry->sequence = inbox->sequence;
	entry->budget = ring->budget;

	spin_lock_bh(&inbox->lock);
	if (source == &inbox->markers) {
		entry->index = rv_job_index(lane->peer->job, arrival.immed);
		rv_inbox_set_paused(lane, entry->index, true);
	} else {
		entry->arrival = arrival;
		list_add_tail(&entry->node, &inbox->waiting);
	}
	if (!inbox->nr_lent++)
		lane->ops->get(lane);
	spin_unlock_bh(&inbox->lock);

	rv_ring_deliver(ring, &entry->parked);
	return true;
}

/* Returns false if the arrival has to be held.  With @force, only a lack of memory does that. */
static noinline bool rv_inbox_park(struct rv_lane *lane, struct rv_ring *ring,
				   struct rv_arrival arrival, bool force)
{
	const size_t size = sizeof(struct rv_inbox_entry);
	enum rv_balance balance = rv_budget_overdraw(ring->budget, size);
	u32 index = rv_job_index(lane->peer->job, arrival.immed);
	bool behind = balance != RV_BALANCE_GOOD ||
		      rv_ring_nr_waiting(ring) >= READ_ONCE(rv_params.max_backlog);
	struct rv_inbox *inbox = &lane->inbox;

	if (inbox->remote_birth ? balance == RV_BALANCE_EXHAUSTED : behind) {
		if (!force) {
			rv_budget_uncharge(ring->budget, size);
			return false;
		}
		inbox->overfull = true;
	}
	if (!rv_inbox_lend(lane, ring, &inbox->events, arrival))
		return false;

	/*
	 * Only this sets the bit, so no two markers are made for one pause.  If it
	 * fails, the next arrival tries again.
	 */
	if (behind && inbox->remote_birth && !test_bit(index, inbox->paused)) {
		rv_budget_overdraw(ring->budget, size);
		rv_inbox_lend(lane, ring, &inbox->markers, arrival);
	}
	return true;
}

/* The write has succeeded for its sender, so only this side can tell that it is lost. */
static noinline void rv_inbox_count_unclaimed(struct rv_lane *lane, struct rv_arrival arrival)
{
	if (lane->inbox.unclaimed++)
		return;
	lane->inbox.unclaimed_index = rv_job_index(lane->peer->job, arrival.immed);
	/* Pairs with test_and_clear_bit() in rv_lane_work(), which may be running already. */
	smp_mb__before_atomic();
	rv_lane_kick(lane, RV_KICK_UNCLAIMED);
}

/* Gives an arrival to the rank that it selects, and returns false if it has to be held. */
static __always_inline bool rv_inbox_deliver(struct rv_lane *lane, struct rv_arrival arrival,
					     bool force)
{
	struct rv_ring_event event = rv_inbox_event(lane, arrival);
	struct rv_job_member *member;
	bool done;

	rcu_read_lock();
	member = rv_job_receiver(lane->peer->job, arrival.immed);
	if (unlikely(!member))
		rv_inbox_count_unclaimed(lane, arrival);
	done = rv_ring_try_deliver(member ? member->ring : NULL, &event) ||
	       rv_inbox_park(lane, member->ring, arrival, force);
	rcu_read_unlock();
	lane->inbox.sequence += done;
	return done;
}

static void rv_inbox_retry_later(struct rv_inbox *inbox)
{
	queue_delayed_work(rv_wq, &inbox->retry, msecs_to_jiffies(RV_INBOX_RETRY_MS));
}

static void rv_inbox_retry_work(struct work_struct *work)
{
	rv_lane_kick(container_of(work, struct rv_lane, inbox.retry.work), RV_KICK_INBOX);
}

/*
 * Takes a write that has arrived, from the CQ handler.  Returns false if it is
 * held.  Its receive is then not to be replaced until rv_inbox_retry() says so,
 * which is why there always is room for it.
 */
bool rv_inbox_take(struct rv_lane *lane, struct rv_arrival arrival)
{
	struct rv_inbox *inbox = &lane->inbox;

	/* Pairs with the release in rv_inbox_deliver_held(), which hands the sequence back. */
	if (likely(!smp_load_acquire(&inbox->nr_held) && rv_inbox_deliver(lane, arrival, false)))
		return true;

	spin_lock_bh(&inbox->lock);
	inbox->held[(inbox->first_held + inbox->nr_held) % lane->peer->depth.receives] = arrival;
	/* Pairs with the acquire in rv_inbox_deliver_held(). */
	smp_store_release(&inbox->nr_held, inbox->nr_held + 1);
	spin_unlock_bh(&inbox->lock);
	rv_inbox_retry_later(inbox);
	return false;
}

/* An arrival counts as held until it is delivered, so that no later one overtakes it. */
static unsigned int rv_inbox_deliver_held(struct rv_lane *lane, bool force)
{
	struct rv_inbox *inbox = &lane->inbox;
	unsigned int count = 0;

	/* Pairs with the release in rv_inbox_take(). */
	while (smp_load_acquire(&inbox->nr_held) &&
	       rv_inbox_deliver(lane, inbox->held[inbox->first_held], force)) {
		spin_lock_bh(&inbox->lock);
		inbox->first_held = (inbox->first_held + 1) % lane->peer->depth.receives;
		/* Pairs with the acquire in rv_inbox_take(). */
		smp_store_release(&inbox->nr_held, inbox->nr_held - 1);
		spin_unlock_bh(&inbox->lock);
		count++;
	}
	return count;
}

/* Tries the held arrivals again, from the lane's work.  Returns how many receives that frees. */
unsigned int rv_inbox_retry(struct rv_lane *lane)
{
	unsigned int count = rv_inbox_deliver_held(lane, false);

	if (rv_inbox_nr_held(&lane->inbox))
		rv_inbox_retry_later(&lane->inbox);
	return count;
}

/* Moves all held arrivals to their backlogs, once their QP has no more completions. */
void rv_inbox_empty(struct rv_lane *lane)
{
	while (rv_inbox_nr_held(&lane->inbox))
		if (!rv_inbox_deliver_held(lane, true))
			msleep(2 * RV_INBOX_RETRY_MS);
}

/* Takes what the other side has to be told next off the list.  That may be RV_NOTICE_NONE. */
struct rv_notice rv_inbox_next_notice(struct rv_lane *lane)
{
	u32 nr_indexes = rv_job_nr_indexes(lane->peer->job);
	struct rv_inbox *inbox = &lane->inbox;
	struct rv_notice notice = {};

	spin_lock(&inbox->lock);
	notice.value = find_first_bit(inbox->untold, nr_indexes);
	if (notice.value < nr_indexes) {
		__clear_bit(notice.value, inbox->untold);
		notice.type = test_bit(notice.value, inbox->paused) ? RV_NOTICE_PAUSE :
								      RV_NOTICE_RESUME;
	}
	spin_unlock(&inbox->lock);
	return notice;
}

/*
 * When a write fails, its sender waits for the next connection, asks the receiver
 * whether the write is in its ring, and repeats it if not.  An event that was
 * still in a backlog would so turn into a duplicate.  rv_inbox_settle() prevents
 * that, but only with the wire's extension.  Without it, the repair has to wait
 * until the events are in their rings, and the last of them kicks the lane.  It
 * also waits if the backlog is past all bounds, or each repair would add to it.
 */
bool rv_inbox_delays_repair(struct rv_lane *lane)
{
	struct rv_inbox *inbox = &lane->inbox;
	bool delays;

	spin_lock_bh(&inbox->lock);
	delays = (!inbox->remote_birth || inbox->overfull) && !list_empty(&inbox->waiting);
	inbox->awaits_rings = delays;
	spin_unlock_bh(&inbox->lock);
	return delays;
}

/* Withdraws the newest waiting event if its write came after the first @sent. */
static bool rv_inbox_withdraw_one(struct rv_lane *lane, u64 sent)
{
	struct rv_inbox *inbox = &lane->inbox;
	struct rv_job_member *member = NULL;
	struct rv_inbox_entry *entry;
	bool found;

	rcu_read_lock();
	spin_lock_bh(&inbox->lock);
	entry = list_last_entry(&inbox->waiting, struct rv_inbox_entry, node);
	found = !list_empty(&inbox->waiting) && entry->sequence >= sent;
	if (found) {
		list_del_init(&entry->node);
		member = rv_job_receiver(lane->peer->job, entry->arrival.immed);
	}
	spin_unlock_bh(&inbox->lock);

	/* The ring may be publishing the event just now.  If so, this waits until it has. */
	if (member)
		rv_ring_flush(member->ring);
	rcu_read_unlock();
	return found;
}

/*
 * Prepares for a new connection, before the other side can learn that it is up.
 *
 * That side has said how many of its writes have succeeded.  Any that arrived
 * after those has failed there, for want of its acknowledgment, and may be posted
 * again.  So if its event is not in the ring by now, it never will be.  If fewer
 * have arrived, the other side is going to repeat the events that are missing.
 */
void rv_inbox_settle(struct rv_lane *lane, const struct rv_terms *remote)
{
	struct rv_inbox *inbox = &lane->inbox;

	if (remote->birth && remote->birth == inbox->remote_birth) {
		while (rv_inbox_withdraw_one(lane, remote->sent))
			;
		inbox->sequence = min(inbox->sequence, remote->sent);
	} else {
		inbox->sequence = remote->sent;
	}
	inbox->remote_birth = remote->birth;
	inbox->overfull = false;

	/* Notices may have been lost with the old QP. */
	spin_lock_bh(&inbox->lock);
	if (remote->birth)
		bitmap_copy(inbox->untold, inbox->ever_paused, rv_job_nr_indexes(lane->peer->job));
	spin_unlock_bh(&inbox->lock);
}

/* Even after an error, this is undone by rv_inbox_destroy(). */
int rv_inbox_init(struct rv_lane *lane)
{
	size_t longs = BITS_TO_LONGS(rv_job_nr_indexes(lane->peer->job));
	struct rv_inbox *inbox = &lane->inbox;

	spin_lock_init(&inbox->lock);
	INIT_LIST_HEAD(&inbox->waiting);
	inbox->events.describe = rv_inbox_describe;
	inbox->events.release = rv_inbox_release_event;
	inbox->markers.release = rv_inbox_release_marker;
	INIT_DELAYED_WORK(&inbox->retry, rv_inbox_retry_work);

	inbox->paused = kcalloc(3 * longs, sizeof(long), GFP_KERNEL_ACCOUNT);
	inbox->held = kcalloc(lane->peer->depth.receives, sizeof(*inbox->held), GFP_KERNEL_ACCOUNT);
	if (!inbox->paused || !inbox->held)
		return -ENOMEM;
	inbox->ever_paused = inbox->paused + longs;
	inbox->untold = inbox->ever_paused + longs;
	return 0;
}

/* Afterwards the inbox kicks the lane no more.  Its entries stay in their backlogs. */
void rv_inbox_destroy(struct rv_lane *lane)
{
	struct rv_inbox *inbox = &lane->inbox;

	spin_lock_bh(&inbox->lock);
	inbox->closed = true;
	spin_unlock_bh(&inbox->lock);
	cancel_delayed_work_sync(&inbox->retry);
	kfree(inbox->paused);
	kfree(inbox->held);
}
