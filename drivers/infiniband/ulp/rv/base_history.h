/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The history: what has happened to jobs and their connections, kept after they have gone. */
#ifndef _RV_BASE_HISTORY_H
#define _RV_BASE_HISTORY_H

#include <rdma/rv_netlink.h>

#include "base_traffic.h"
#include "rv.h"

#define RV_NR_EVENTS	(RV_NL_EVENT_ENDED + 1)
#define RV_NR_CAUSES	(RV_NL_CAUSE_NO_SUCH_RANK + 1)
#define RV_NO_DETAIL	U32_MAX

struct rv_share;

/* The address of a port, as netlink shows it. */
struct rv_place {
	union ib_gid gid;
	u32 lid;
	bool has_gid;
	bool has_lid;
};

/**
 * struct rv_reason - why something has happened
 * @cause: the cause
 * @detail: the other side's num_conn or uid, or the index that no rank has, if
 *	@cause is about that; RV_NO_DETAIL if it is not known
 */
struct rv_reason {
	enum rv_nl_cause cause;
	u32 detail;
};

/**
 * struct rv_incident - something that has happened to a job
 * @event: what
 * @reason: why
 * @peer: with whom; empty if with nobody
 */
struct rv_incident {
	enum rv_nl_event event;
	struct rv_reason reason;
	struct rv_place peer;
};

/**
 * struct rv_job_label - what tells an administrator which job this is
 * @id: its number on this node
 * @global_id: the same on all its nodes; 0 in USER mode
 * @uid: its user
 * @nr_lanes: its lanes to each peer
 * @device_index: its device
 * @device_name: that device's name when the job began
 * @port: its port, or 0 in USER mode
 * @address: its own address
 */
struct rv_job_label {
	u32 id;
	u64 global_id;
	kuid_t uid;
	u8 nr_lanes;
	u32 device_index;
	char device_name[IB_DEVICE_NAME_MAX];
	u32 port;
	struct rv_place address;
};

/**
 * struct rv_story - one job in the history; it stays until its last entry has gone
 * @label: the job
 * @began: when, in nanoseconds of the time of day
 * @share: whose room its entries take
 * @refs: one until the job ends, and one for each entry
 * @entries: those entries, oldest first
 * @nr_entries: how many
 * @counts: how often each event has happened, with or without an entry
 * @first_failure: the first connection that has failed
 * @nr_ranks: how many ranks have attached
 * @nr_peers: how many peers have been freed
 * @traffic: of those peers
 * @unclaimed: their writes to an index that no rank had
 * @cgroup: the cgroup of its first rank
 *
 * The members from @refs to @unclaimed are under rv_history_mutex, and the rest is constant.
 */
struct rv_story {
	struct rv_job_label label;
	u64 began;
	struct rv_share *share;

	unsigned int refs;
	struct list_head entries;
	unsigned int nr_entries;
	u32 counts[RV_NR_EVENTS];
	struct rv_incident first_failure;
	u32 nr_ranks;
	u32 nr_peers;
	struct rv_traffic traffic;
	u64 unclaimed;

	char cgroup[];
};

/**
 * struct rv_record - what a reader gets
 * @sequence: rises from each record to the next, even across a reload of the module
 * @time: nanoseconds of the time of day
 * @incident: what has happened
 * @story: to whom; NULL for %RV_NL_EVENT_MISSED
 */
struct rv_record {
	u64 sequence;
	u64 time;
	struct rv_incident incident;
	struct rv_story *story;
};

/**
 * struct rv_reader - who asks
 * @uid: its real user
 * @payer: the result of rv_history_payer() for it
 * @admin: it may see all users
 */
struct rv_reader {
	kuid_t uid;
	kuid_t payer;
	bool admin;
};

static inline bool rv_reader_may_see(const struct rv_reader *reader, kuid_t uid)
{
	return reader->admin || uid_eq(reader->uid, uid);
}

static inline struct rv_reason rv_because(enum rv_nl_cause cause)
{
	return (struct rv_reason) { .cause = cause, .detail = RV_NO_DETAIL };
}

/* For a job */
struct rv_story *rv_story_begin(const struct rv_job_label *label, const char *cgroup);
void rv_story_add_rank(struct rv_story *story);
void rv_story_add_peer(struct rv_story *story, const struct rv_traffic *traffic, u64 unclaimed);
void rv_story_record(struct rv_story *story, const struct rv_incident *incident);
bool rv_story_may_log(struct rv_story *story, enum rv_nl_event event);
void rv_story_end(struct rv_story *story);

/* For a reader */
kuid_t rv_history_payer(void);
int rv_history_walk(const struct rv_reader *reader, u64 *after,
		    int (*visit)(const struct rv_record *record, void *context), void *context);
u64 rv_history_count(const struct rv_reader *reader, enum rv_nl_event event,
		     enum rv_nl_cause cause);

void rv_history_exit(void);

#endif /* _RV_BASE_HISTORY_H */
