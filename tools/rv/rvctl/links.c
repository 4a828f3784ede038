// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Finding the slow link.  No time is slow by itself, as it depends on the fabric and
 * on the size of the writes.  So a peer is held against the others of its job.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "view.h"

#define SLOW_FACTOR	4
/* The first few requests on a connection are slow anywhere. */
#define LEAST_SAMPLES	4

/* A peer that has closed or failed keeps its last figures for ever, so it is not rated. */
static uint64_t recent_ns(const struct peer *peer, const struct latency *latency)
{
	if (peer->state == RV_NL_QP_FAILED || latency->samples < LEAST_SAMPLES)
		return 0;
	return latency->recent_ns;
}

static uint64_t write_ns(const struct peer *peer)
{
	return recent_ns(peer, &peer->writes);
}

/* A link that is busy sends no heartbeats, so these may be from long ago. */
static uint64_t idle_ns(const struct peer *peer)
{
	return write_ns(peer) ? 0 : recent_ns(peer, &peer->heartbeats);
}

static int compare_numbers(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

/* Rates each peer that has a figure against the median of those figures. */
static void rate_by(struct peer *peers, size_t count, uint64_t (*figure)(const struct peer *peer))
{
	uint64_t *sorted = must(calloc(count, sizeof(*sorted)));
	size_t rated = 0;

	for (size_t i = 0; i < count; i++)
		if (figure(&peers[i]))
			sorted[rated++] = figure(&peers[i]);
	qsort(sorted, rated, sizeof(*sorted), compare_numbers);

	for (struct peer *peer = peers; peer < peers + count; peer++) {
		uint64_t ns = figure(peer);

		if (!ns)
			continue;
		/* What hangs now has not been booked yet. */
		if (peer->waiting_ns >= STALL_NS)
			ns = MAX(ns, peer->waiting_ns);
		peer->slowdown = (double)ns / sorted[(rated - 1) / 2];
		peer->slow = peer->slowdown >= SLOW_FACTOR;
	}
	free(sorted);
}

/* The peers are sorted, so those of a job follow each other. */
void rate_links(struct view *view)
{
	struct peer *peers = view->peers.items;
	struct job *job;

	for_each_record(job, &view->jobs) {
		if (!job->peers)
			continue;
		rate_by(peers, job->peers, write_ns);
		rate_by(peers, job->peers, idle_ns);
		for (size_t i = 0; i < job->peers; i++, peers++)
			job->slow_peers += peers->slow;
	}
}

int slowest_first(const void *a, const void *b)
{
	const struct peer *left = a, *right = b;

	if (left->slowdown != right->slowdown)
		return left->slowdown > right->slowdown ? -1 : 1;
	return compare_keys(a, b);
}
