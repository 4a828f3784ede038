// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Any user can cause entries without end, so three rules decide which of them stay:
 *
 * - A job keeps its first entries and its latest ones, and loses those between.
 * - When the history is full, the user who has the most entries loses its oldest.
 * - A job's end comes last and repeats its first failure, so that outlasts the rest.
 *
 * Counters miss nothing, and last until the module is unloaded.
 */
#include <linux/cred.h>
#include <linux/ratelimit.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/user_namespace.h>

#include "base_history.h"

#define RV_HISTORY_ENTRIES	4096
#define RV_STORY_ENTRIES	128
#define RV_STORY_FIRST_ENTRIES	32
/* All peers close in the end.  The first few tell which node has left before the others. */
#define RV_STORY_CLOSES		4

/**
 * struct rv_share - one user's part of the history; it stays until the module goes
 * @payer: the user
 * @node: in the list of shares
 * @entries: its entries, oldest first
 * @nr_entries: how many
 * @gap: stands for those that were dropped, with the place and time of the latest
 * @counts: all its events; that of %RV_NL_EVENT_MISSED counts dropped entries
 * @log_faults: limits its lines in the kernel log about what does not heal
 * @log_repairs: and the other lines, so that those cannot crowd the former out
 */
struct rv_share {
	kuid_t payer;
	struct list_head node;
	struct list_head entries;
	unsigned int nr_entries;
	struct rv_record gap;
	u64 counts[RV_NR_EVENTS][RV_NR_CAUSES];
	struct ratelimit_state log_faults;
	struct ratelimit_state log_repairs;
};

struct rv_entry {
	struct rv_record record;
	struct list_head node;
	struct list_head share_node;
	struct list_head story_node;
};

static DEFINE_MUTEX(rv_history_mutex);
static LIST_HEAD(rv_shares);
static LIST_HEAD(rv_entries);
static unsigned int rv_nr_entries;
static u64 rv_last_sequence;

/**
 * rv_history_payer() - tell whose share the calling process uses
 *
 * A user may have thousands of subordinate uids, which must not get a share each.
 *
 * Return: the user who made the outermost user namespace, or else the real user.
 */
kuid_t rv_history_payer(void)
{
	const struct user_namespace *ns;
	kuid_t payer = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		payer = ns->owner;
	return payer;
}

static struct rv_share *rv_share_of(kuid_t payer)
{
	struct rv_share *share;

	guard(mutex)(&rv_history_mutex);
	list_for_each_entry(share, &rv_shares, node)
		if (uid_eq(share->payer, payer))
			return share;

	share = kzalloc_obj(*share);
	if (!share)
		return NULL;
	share->payer = payer;
	INIT_LIST_HEAD(&share->entries);
	ratelimit_default_init(&share->log_faults);
	ratelimit_default_init(&share->log_repairs);
	list_add_tail(&share->node, &rv_shares);
	return share;
}

static void rv_share_note_gap(struct rv_share *share, const struct rv_record *dropped)
{
	share->counts[RV_NL_EVENT_MISSED][RV_NL_CAUSE_NONE]++;
	if (dropped->sequence > share->gap.sequence)
		share->gap = (struct rv_record) {
			.sequence = dropped->sequence,
			.time = dropped->time,
			.incident.event = RV_NL_EVENT_MISSED,
		};
}

static void rv_story_put(struct rv_story *story)
{
	if (!--story->refs)
		kfree(story);
}

static void rv_entry_drop(struct rv_entry *entry)
{
	struct rv_story *story = entry->record.story;

	rv_share_note_gap(story->share, &entry->record);
	list_del(&entry->node);
	list_del(&entry->share_node);
	list_del(&entry->story_node);
	rv_nr_entries--;
	story->share->nr_entries--;
	story->nr_entries--;
	rv_story_put(story);
	kfree(entry);
}

static void rv_history_make_room(struct rv_story *story)
{
	struct rv_share *share, *largest = story->share;
	struct rv_entry *entry;
	unsigned int i;

	if (story->nr_entries == RV_STORY_ENTRIES) {
		entry = list_first_entry(&story->entries, struct rv_entry, story_node);
		for (i = 0; i < RV_STORY_FIRST_ENTRIES; i++)
			entry = list_next_entry(entry, story_node);
		rv_entry_drop(entry);
	} else if (rv_nr_entries == RV_HISTORY_ENTRIES) {
		list_for_each_entry(share, &rv_shares, node)
			if (share->nr_entries > largest->nr_entries)
				largest = share;
		rv_entry_drop(list_first_entry(&largest->entries, struct rv_entry, share_node));
	}
}

/* Unlike a count, the time does not tell a reader how much has happened to other users. */
static u64 rv_history_next_sequence(void)
{
	rv_last_sequence = max_t(u64, rv_last_sequence + 1, ktime_to_us(ktime_get_boottime()));
	return rv_last_sequence;
}

static void rv_story_add_entry(struct rv_story *story, const struct rv_incident *incident)
{
	struct rv_record record = {
		.sequence = rv_history_next_sequence(),
		.time = ktime_get_real_ns(),
		.incident = *incident,
		.story = story,
	};
	/* It is not charged to the job's cgroup, which it would keep from going. */
	struct rv_entry *entry = kzalloc_obj(*entry);

	lockdep_assert_held(&rv_history_mutex);

	if (!entry) {
		rv_share_note_gap(story->share, &record);
		return;
	}
	rv_history_make_room(story);
	entry->record = record;
	list_add_tail(&entry->node, &rv_entries);
	list_add_tail(&entry->share_node, &story->share->entries);
	list_add_tail(&entry->story_node, &story->entries);
	rv_nr_entries++;
	story->share->nr_entries++;
	story->nr_entries++;
	story->refs++;
}

/**
 * rv_story_begin() - prepare the history for a job that the calling process creates
 * @label: the job
 * @cgroup: the path of that process's cgroup
 *
 * Return: its story, for rv_story_end(), or NULL for lack of memory.
 */
struct rv_story *rv_story_begin(const struct rv_job_label *label, const char *cgroup)
{
	struct rv_share *share = rv_share_of(rv_history_payer());
	size_t size = strlen(cgroup) + 1;
	struct rv_story *story;

	if (!share)
		return NULL;
	story = kzalloc(struct_size(story, cgroup, size), GFP_KERNEL);
	if (!story)
		return NULL;
	story->label = *label;
	story->began = ktime_get_real_ns();
	story->share = share;
	story->refs = 1;
	INIT_LIST_HEAD(&story->entries);
	memcpy(story->cgroup, cgroup, size);
	return story;
}

void rv_story_add_rank(struct rv_story *story)
{
	guard(mutex)(&rv_history_mutex);
	story->nr_ranks++;
}

/* Adds what a peer has carried, when it is freed. */
void rv_story_add_peer(struct rv_story *story, const struct rv_traffic *traffic, u64 unclaimed)
{
	guard(mutex)(&rv_history_mutex);
	story->nr_peers++;
	rv_traffic_add(&story->traffic, traffic);
	story->unclaimed += unclaimed;
}

/**
 * rv_story_record() - count an incident, and add it to the history
 * @story: that of a job which has not ended
 * @incident: the incident
 */
void rv_story_record(struct rv_story *story, const struct rv_incident *incident)
{
	enum rv_nl_event event = incident->event;

	guard(mutex)(&rv_history_mutex);
	story->share->counts[event][incident->reason.cause]++;
	story->counts[event]++;
	if (event == RV_NL_EVENT_FAILED && !story->first_failure.reason.cause)
		story->first_failure = *incident;
	if (event != RV_NL_EVENT_CLOSED || story->counts[event] <= RV_STORY_CLOSES)
		rv_story_add_entry(story, incident);
}

/* Each user has a rate limit of its own, so that none can silence another's lines. */
bool rv_story_may_log(struct rv_story *story, enum rv_nl_event event)
{
	bool heals = event == RV_NL_EVENT_LOST || event == RV_NL_EVENT_RESTORED;

	/* __ratelimit() only tries its lock, and would drop one of two lines that come at once. */
	guard(mutex)(&rv_history_mutex);
	return __ratelimit(heals ? &story->share->log_repairs : &story->share->log_faults);
}

/**
 * rv_story_end() - record that a job has ended, unless no rank has ever attached to it
 * @story: its story, which the caller must not use again
 */
void rv_story_end(struct rv_story *story)
{
	struct rv_incident end;

	guard(mutex)(&rv_history_mutex);
	if (story->nr_ranks) {
		end = story->first_failure;
		end.event = RV_NL_EVENT_ENDED;
		story->share->counts[end.event][end.reason.cause]++;
		rv_story_add_entry(story, &end);
	}
	rv_story_put(story);
}

/* The latest gap in the shares that may have held entries for the reader. */
static const struct rv_record *rv_history_gap(const struct rv_reader *reader)
{
	static const struct rv_record none;
	const struct rv_record *gap = &none;
	struct rv_share *share;

	list_for_each_entry(share, &rv_shares, node)
		if ((rv_reader_may_see(reader, share->payer) ||
		     uid_eq(share->payer, reader->payer)) && share->gap.sequence > gap->sequence)
			gap = &share->gap;
	return gap;
}

/**
 * rv_history_walk() - visit the records that a reader may see, oldest first
 * @reader: the reader
 * @after: the sequence of the last record that it has; updated, so that a later walk
 *	can resume
 * @visit: called with the history locked; a result other than 0 ends the walk
 * @context: passed to @visit
 *
 * If entries after @after have been dropped, a record of %RV_NL_EVENT_MISSED takes the
 * place of the latest of them.
 *
 * Return: the last result of @visit, or 0.
 */
int rv_history_walk(const struct rv_reader *reader, u64 *after,
		    int (*visit)(const struct rv_record *record, void *context), void *context)
{
	const struct rv_record *gap, *record;
	struct rv_entry *entry;
	bool at_end;
	int ret;

	guard(mutex)(&rv_history_mutex);
	gap = rv_history_gap(reader);
	/* From the end, as a reader that follows the history asks often, and for little. */
	list_for_each_entry_reverse(entry, &rv_entries, node)
		if (entry->record.sequence <= *after)
			break;
	entry = list_next_entry(entry, node);

	for (;;) {
		at_end = &entry->node == &rv_entries;
		if (gap->sequence > *after && (at_end || gap->sequence < entry->record.sequence)) {
			record = gap;
		} else {
			if (at_end)
				return 0;
			record = &entry->record;
			entry = list_next_entry(entry, node);
			if (!rv_reader_may_see(reader, record->story->label.uid))
				continue;
		}
		ret = visit(record, context);
		if (ret)
			return ret;
		*after = record->sequence;
	}
}

/* How often an event has had a cause, over the users that the reader may see. */
u64 rv_history_count(const struct rv_reader *reader, enum rv_nl_event event,
		     enum rv_nl_cause cause)
{
	struct rv_share *share;
	u64 count = 0;

	guard(mutex)(&rv_history_mutex);
	list_for_each_entry(share, &rv_shares, node)
		if (rv_reader_may_see(reader, share->payer))
			count += share->counts[event][cause];
	return count;
}

/* All jobs have ended. */
void rv_history_exit(void)
{
	struct rv_share *share, *next;

	while (!list_empty(&rv_entries))
		rv_entry_drop(list_first_entry(&rv_entries, struct rv_entry, node));
	list_for_each_entry_safe(share, next, &rv_shares, node)
		kfree(share);
}
