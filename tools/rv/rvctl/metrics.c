// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl metrics: the view in Prometheus's text format. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "metrics.h"
#include "view.h"

static const char *output;
static bool with_peers;

/* Prometheus's convention tells the type: a name that ends in _total is a counter's. */
struct metric {
	const char *name, *help;
	size_t offset;
};

#define METRIC(record, member, suffix, help) \
	{ "rv_" #record "_" suffix, help, offsetof(struct record, member) }

#define TRAFFIC_METRIC(record, member, help) \
	METRIC(record, traffic.member, #member "_total", help)

#define TRAFFIC_METRICS(record)								\
	TRAFFIC_METRIC(record, sent_writes, "Writes that completed successfully."),	\
	TRAFFIC_METRIC(record, sent_bytes, "Bytes in successful writes."),		\
	TRAFFIC_METRIC(record, failed_writes, "Writes that completed with an error."),	\
	TRAFFIC_METRIC(record, received_writes, "Writes that arrived."),		\
	TRAFFIC_METRIC(record, received_bytes, "Bytes that arrived.")

static const struct metric device_metrics[] = {
	METRIC(device, jobs, "jobs", "Jobs on the device."),
	{}
};

static const struct metric job_metrics[] = {
	METRIC(job, ranks, "ranks", "Attached files."),
	METRIC(job, reconnects, "reconnects", "Repairs of the QPs to the job's present peers."),
	METRIC(job, closed_peers, "closed_peers", "Failed peers that have only closed."),
	METRIC(job, slow_peers, "slow_peers", "Peers that are much slower than the job's others."),
	{}
};

static const struct metric rank_metrics[] = {
	TRAFFIC_METRICS(rank),
	METRIC(rank, waiting_events, "waiting_events", "Events that wait for room in the ring."),
	METRIC(rank, pinned_bytes, "pinned_bytes", "Bytes in the cache's regions."),
	METRIC(rank, cache_limit_bytes, "cache_limit_bytes", "Bytes that the cache may hold."),
	METRIC(rank, regions, "regions", "Regions in the cache."),
	METRIC(rank, cache_hits, "cache_hits_total", "Registrations served from the cache."),
	METRIC(rank, cache_misses, "cache_misses_total", "Registrations that added a region."),
	METRIC(rank, cache_evictions, "cache_evictions_total", "Regions evicted."),
	METRIC(rank, cache_invalidations, "cache_invalidations_total",
	       "Regions dropped because the address space changed."),
	METRIC(rank, cache_failures, "cache_failures_total", "Registrations refused or failed."),
	METRIC(rank, gpu_bytes, "gpu_bytes", "Bytes in the regions of GPU memory."),
	METRIC(rank, gpu_cache_hits, "gpu_cache_hits_total", "Hits in the cache of GPU memory."),
	METRIC(rank, gpu_cache_misses, "gpu_cache_misses_total", "Regions added to that cache."),
	METRIC(rank, gpu_cache_failures, "gpu_cache_failures_total",
	       "Registrations of GPU memory refused or failed."),
	{}
};

static const struct metric peer_metrics[] = {
	TRAFFIC_METRICS(peer),
	METRIC(peer, qps, "qps", "QPs to the peer."),
	METRIC(peer, qps_up, "qps_up", "QPs that carry writes."),
	METRIC(peer, reconnects, "reconnects_total", "Repairs of the peer's QPs."),
	METRIC(peer, pending_writes, "pending_writes", "Writes accepted and not yet completed."),
	METRIC(peer, paused_ranks, "paused_ranks", "Remote ranks too far behind to be written to."),
	METRIC(peer, held_events, "held_events", "Arrivals that hold up a QP for all ranks."),
	METRIC(peer, unclaimed_writes, "unclaimed_writes_total",
	       "Arrivals for an index that no rank had."),
	METRIC(peer, stalls, "stalls_total", "Timed requests that took 100 ms or more."),
	METRIC(peer, writes.samples, "timed_writes_total", "Writes whose latency was measured."),
	{}
};

/* Prometheus keeps the label "job" for itself. */
#define JOB_LABEL(record)	NAMED_FIELD("job_id", record, key.job, NUMBER, NULL)
#define RANK_LABELS		JOB_LABEL(rank), NAMED_FIELD("rank", rank, key.id, NUMBER, NULL)

static const struct field no_labels[] = { {} };
static const struct field device_labels[] = { NAMED_FIELD("device", device, name, TEXT, NULL), {} };
static const struct field job_labels[] = { JOB_LABEL(job), {} };
static const struct field rank_labels[] = { RANK_LABELS, {} };

static const struct field job_info_labels[] = {
	JOB_LABEL(job),
	FIELD(job, uid, NUMBER, NULL),
	FIELD(job, device, TEXT, NULL),
	FIELD(job, port, NUMBER, NULL),
	FIELD(job, address, TEXT, NULL),
	FIELD(job, global_id, ID, NULL),
	NAMED_FIELD("batch_job", job, origin.batch_job, TEXT, NULL),
	{}
};

static const struct field rank_info_labels[] = {
	RANK_LABELS,
	FIELD(rank, pid, NUMBER, NULL),
	FIELD(rank, command, TEXT, NULL),
	{}
};

static const struct field peer_labels[] = {
	JOB_LABEL(peer),
	NAMED_FIELD("peer", peer, key.id, NUMBER, NULL),
	FIELD(peer, address, TEXT, NULL),
	{}
};

static void add_metrics(struct json_object *all, const struct metric *metrics,
			const struct field *labels, const struct records *records)
{
	for (const struct metric *metric = metrics; metric->name; metric++) {
		struct json_object *samples = add_metric(all, metric->name, metric->help);

		for (size_t i = 0; i < records->count; i++) {
			const char *record = record_at(records, i);

			add_sample(samples, labels, record,
				   *(const uint64_t *)(record + metric->offset));
		}
	}
}

static void add_info(struct json_object *samples, const struct field *labels,
		     const struct records *records)
{
	for (size_t i = 0; i < records->count; i++)
		add_sample(samples, labels, record_at(records, i), 1);
}

static void add_peer_states(struct json_object *samples, const struct records *jobs)
{
	const struct job *job;

	for_each_record(job, jobs)
		for (size_t state = 0; state < ARRAY_SIZE(job->peers_in_state); state++)
			json_add(add_sample(samples, job_labels, job, job->peers_in_state[state]),
				 "state", json_text(state_names[state]));
}

static void add_rank_states(struct json_object *samples, const struct records *ranks)
{
	const struct rank *rank;

	for_each_record(rank, ranks)
		for (size_t state = 0; rank_state_names[state]; state++)
			json_add(add_sample(samples, rank_labels, rank, rank->state == state),
				 "state", json_text(rank_state_names[state]));
}

static void add_peers(struct json_object *all, const struct records *peers)
{
	struct json_object *samples;
	const struct peer *peer;

	add_metrics(all, peer_metrics, peer_labels, peers);
	samples = add_metric(all, "rv_peer_timed_write_seconds_total", "Latency of those writes.");
	for_each_record(peer, peers)
		add_labelled(samples, peer_labels, peer,
			     json_real((double)peer->writes.total_ns / NS_PER_SECOND));
}

static void add_view(struct json_object *all)
{
	struct view view;

	view_read(&view, 0);
	add_metrics(all, device_metrics, device_labels, &view.devices);
	add_info(add_metric(all, "rv_job_info", "A job's owner and port."), job_info_labels,
		 &view.jobs);
	add_metrics(all, job_metrics, job_labels, &view.jobs);
	add_peer_states(add_metric(all, "rv_job_peers", "Peers by their state."), &view.jobs);
	add_info(add_metric(all, "rv_rank_info", "A rank's process."), rank_info_labels,
		 &view.ranks);
	add_rank_states(add_metric(all, "rv_rank_state", "Whether a rank is in this state."),
			&view.ranks);
	add_metrics(all, rank_metrics, rank_labels, &view.ranks);
	if (with_peers)
		add_peers(all, &view.peers);
	view_free(&view);
}

/* The collector may read at any moment, so the file is replaced whole. */
static void replace_output(struct json_object *all)
{
	char *draft = format("%s.XXXXXX", output);
	mode_t mask = umask(0);
	struct stat old;
	FILE *out;
	int fd;

	if (!lstat(output, &old) && !S_ISREG(old.st_mode))
		die(EXIT_FAULT, "%s is not a regular file, so it is not replaced", output);
	fd = mkstemp(draft);
	if (fd < 0)
		die(EXIT_FAULT, "cannot create a file beside %s: %m", output);
	out = must(fdopen(fd, "w"));
	print_metrics(out, all);
	if (fchmod(fd, 0666 & ~mask) || ferror(out) || fclose(out) || rename(draft, output)) {
		complain("cannot write %s: %m", output);
		unlink(draft);
		exit(EXIT_FAULT);
	}
	free(draft);
}

static enum exit_status metrics(char **operands __always_unused)
{
	struct json_object *all = must(json_object_new_object());
	const char *absent = netlink_absent();

	/* Without a driver there is output too, or the last figures would stay for ever. */
	add_sample(add_metric(all, "rv_up", "Whether the rv driver answers."), no_labels, NULL,
		   !absent);
	if (!absent) {
		add_view(all);
		add_history_metrics(all);
	}
	if (output)
		replace_output(all);
	else
		print_metrics(stdout, all);
	if (absent)
		die(EXIT_NO_DRIVER, "%s", absent);
	return EXIT_OK;
}

const struct command metrics_command = {
	.name = "metrics",
	.operands = "",
	.summary = "print counters for Prometheus",
	.options = (const struct option_spec[]){
		{ "output", 'o', "FILE", "replace FILE atomically", .text = &output },
		{ "peers", 0, NULL, "add series for every peer", .flag = &with_peers },
		{}
	},
	.repeatable = NAMES("output"),
	.run = metrics,
};
