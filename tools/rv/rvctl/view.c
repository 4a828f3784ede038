// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* From the driver's dumps to records, with the sums that the driver leaves to us. */
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <sys/param.h>

#include "view.h"

int compare_keys(const void *a, const void *b)
{
	const struct key *left = a, *right = b;

	if (left->job != right->job)
		return left->job < right->job ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

struct job *view_job(const struct view *view, uint64_t id)
{
	return records_find(&view->jobs, &(struct key){ .job = id }, compare_keys);
}

static void add_traffic(struct traffic *sum, const struct traffic *part)
{
	sum->sent_writes += part->sent_writes;
	sum->sent_bytes += part->sent_bytes;
	sum->failed_writes += part->failed_writes;
	sum->received_writes += part->received_writes;
	sum->received_bytes += part->received_bytes;
}

static int take_device(const struct nlmsghdr *message, void *data)
{
	struct view *view = data;

	read_record(&view->devices, message);
	return MNL_CB_OK;
}

static int take_job(const struct nlmsghdr *message, void *data)
{
	struct view *view = data;
	struct job *job = read_record(&view->jobs, message);
	struct device *device;

	read_address(job->address, message, RV_NL_A_GID, RV_NL_A_LID);
	find_batch_job(&job->origin);
	for_each_record(device, &view->devices)
		device->jobs += device->index == job->device_index;
	return MNL_CB_OK;
}

/* Ranks and peers of a job that began after the jobs were read wait for the next view. */
static int take_rank(const struct nlmsghdr *message, void *data)
{
	struct view *view = data;
	struct rank *rank = records_add(&view->ranks);
	struct job *job;

	rank->state = RANK_STATE_UNKNOWN;
	read_attributes(rank_fields, rank, message);
	find_batch_job(&rank->origin);
	job = view_job(view, rank->key.job);
	if (job) {
		job->ranks += rank->state != RV_NL_RANK_CLOSING;
		job->pinned_bytes += rank->pinned_bytes;
	} else {
		view->ranks.count--;
	}
	return MNL_CB_OK;
}

/* A peer is as healthy as its worst QP.  A state that is new to us is the worst. */
static uint64_t severity(uint64_t state)
{
	return state == RV_NL_QP_UP ? 0 : state + 1;
}

static uint64_t condition_of(const struct peer *peer, uint64_t state)
{
	if (state > RV_NL_QP_FAILED)
		return UINT64_MAX;
	return state == RV_NL_QP_FAILED && peer->closed ? CONDITION_CLOSED : state;
}

static void read_qp(struct view *view, struct peer *peer, const struct nlattr *nest)
{
	struct qp *qp = records_add(&view->qps);

	read_nest(qp_fields, qp, nest);
	qp->condition = condition_of(peer, qp->state);
	qp->peer = peer->key;
	qp->index = peer->qps++;

	if (!qp->index || severity(qp->state) > severity(peer->state))
		peer->state = qp->state;
	peer->qps_up += qp->state == RV_NL_QP_UP;
	peer->reconnects += qp->reconnects;
	peer->pending_writes += qp->pending_writes;
	/* Each QP pauses for a rank by itself, so a sum would count that rank several times. */
	peer->paused_ranks = MAX(peer->paused_ranks, qp->paused_ranks);
	peer->held_events += qp->held_events;
	add_traffic(&peer->traffic, &qp->traffic);
}

static int take_peer(const struct nlmsghdr *message, void *data)
{
	struct view *view = data;
	struct peer *peer = read_record(&view->peers, message);
	struct job *job = view_job(view, peer->key.job);
	const struct nlattr *attribute;

	if (!job) {
		view->peers.count--;
		return MNL_CB_OK;
	}
	read_address(peer->address, message, RV_NL_A_GID, RV_NL_A_LID);
	read_reason(&peer->reason, message, job->qps_per_peer);
	peer->first_qp = view->qps.count;
	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attribute) == RV_NL_A_QP)
			read_qp(view, peer, attribute);
		else if (mnl_attr_get_type(attribute) == RV_NL_A_WRITE_LATENCY)
			read_nest(latency_fields, &peer->writes, attribute);
		else if (mnl_attr_get_type(attribute) == RV_NL_A_HEARTBEAT_LATENCY)
			read_nest(latency_fields, &peer->heartbeats, attribute);
	}
	peer->condition = condition_of(peer, peer->state);
	peer->mean_ns = peer->writes.total_ns / (peer->writes.samples ?: 1);
	peer->stalls = peer->writes.stalls + peer->heartbeats.stalls;

	job->peers++;
	job->closed_peers += peer->condition == CONDITION_CLOSED;
	job->unclaimed_writes += peer->unclaimed_writes;
	if (peer->state < ARRAY_SIZE(job->peers_in_state))
		job->peers_in_state[peer->state]++;
	job->reconnects += peer->reconnects;
	add_traffic(&job->traffic, &peer->traffic);
	return MNL_CB_OK;
}

/* @job 0 stands for all. */
void view_read(struct view *view, uint32_t job)
{
	*view = (struct view){
		.devices = RECORDS(device, device_fields),
		.jobs = RECORDS(job, job_fields),
		.ranks = RECORDS(rank, rank_fields),
		.peers = RECORDS(peer, peer_fields),
		.qps = RECORDS(qp, qp_fields),
	};
	netlink_dump(RV_NL_CMD_DEV_GET, 0, take_device, view);
	netlink_dump(RV_NL_CMD_JOB_GET, job, take_job, view);
	records_sort(&view->jobs, compare_keys);
	netlink_dump(RV_NL_CMD_RANK_GET, job, take_rank, view);
	records_sort(&view->ranks, compare_keys);
	netlink_dump(RV_NL_CMD_PEER_GET, job, take_peer, view);
	records_sort(&view->peers, compare_keys);
	rate_links(view);
}

void view_read_existing(struct view *view, uint32_t job)
{
	view_read(view, job);
	if (job && !view->jobs.count)
		die(EXIT_NOT_FOUND, "there is no job %u that you may see; see rvctl show jobs",
		    job);
}

void view_free(struct view *view)
{
	records_free(&view->devices);
	records_free(&view->jobs);
	records_free(&view->ranks);
	records_free(&view->peers);
	records_free(&view->qps);
}
