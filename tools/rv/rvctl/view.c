// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* From the driver's dumps to records, with the sums that the driver leaves to us. */
#include <arpa/inet.h>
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

static uint64_t number_of(const struct nlattr *attribute)
{
	switch (mnl_attr_get_payload_len(attribute)) {
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attribute);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attribute);
	default:
		return true;	/* a flag */
	}
}

static void read_attribute(const struct field *fields, void *record, const struct nlattr *attribute)
{
	for (const struct field *field = fields; field->key; field++) {
		void *value = (char *)record + field->offset;

		if (field->attribute != mnl_attr_get_type(attribute))
			continue;
		if (field->type == FIELD_TEXT)
			snprintf(value, field->size, "%.*s", mnl_attr_get_payload_len(attribute),
				 mnl_attr_get_str(attribute));
		else
			*(uint64_t *)value = number_of(attribute);
		return;
	}
}

static void read_attributes(const struct field *fields, void *record,
			    const struct nlmsghdr *message)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		read_attribute(fields, record, attribute);
}

static void *read_record(struct records *records, const struct nlmsghdr *message)
{
	void *record = records_add(records);

	read_attributes(records->fields, record, message);
	return record;
}

/* InfiniBand ports go by their LID, as the driver's peers do. */
static void read_address(char address[INET6_ADDRSTRLEN], const struct nlmsghdr *message)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		const struct in6_addr *gid = mnl_attr_get_payload(attribute);

		if (mnl_attr_get_type(attribute) == RV_NL_A_LID) {
			sprintf(address, "lid:%u", mnl_attr_get_u32(attribute));
			return;
		}
		if (mnl_attr_get_type(attribute) != RV_NL_A_GID)
			continue;
		if (IN6_IS_ADDR_V4MAPPED(gid))
			inet_ntop(AF_INET, &gid->s6_addr32[3], address, INET6_ADDRSTRLEN);
		else
			inet_ntop(AF_INET6, gid, address, INET6_ADDRSTRLEN);
	}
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

	read_address(job->address, message);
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

static void read_qp(struct view *view, struct peer *peer, const struct nlattr *nest)
{
	struct qp *qp = records_add(&view->qps);
	const struct nlattr *attribute;

	mnl_attr_for_each_nested(attribute, nest)
		read_attribute(qp_fields, qp, attribute);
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
	read_address(peer->address, message);
	peer->first_qp = view->qps.count;
	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attribute) == RV_NL_A_QP)
			read_qp(view, peer, attribute);

	job->peers++;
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
