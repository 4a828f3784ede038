/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The driver's node-wide view, read into records. */
#ifndef RVCTL_VIEW_H
#define RVCTL_VIEW_H

#include <netinet/in.h>
#include <rdma/rv_netlink.h>

#include "record.h"

#define DEVICE_NAME_SIZE	64
#define COMMAND_SIZE		64
/* The state of a rank whose driver does not tell. */
#define RANK_STATE_UNKNOWN	UINT64_MAX

/* The first member of a job, a rank and a peer.  A job has id 0. */
struct key {
	uint64_t job, id;
};

struct traffic {
	uint64_t sent_writes, sent_bytes, failed_writes, received_writes, received_bytes;
};

struct device {
	uint64_t index, jobs, dmabuf;
	char name[DEVICE_NAME_SIZE];
};

struct job {
	struct key key;
	char device[DEVICE_NAME_SIZE], address[INET6_ADDRSTRLEN];
	uint64_t device_index, port, gid_index, uid, service_id, registration;
	uint64_t qps_per_peer, queue_depth, index_bits, reconnect_timeout_s, heartbeat_ms;

	/* Over its present ranks and peers */
	uint64_t ranks, pinned_bytes, peers, reconnects;
	uint64_t peers_in_state[RV_NL_QP_FAILED + 1];
	struct traffic traffic;
};

struct rank {
	struct key key;
	char command[COMMAND_SIZE];
	uint64_t index, pid, state, waiting_events;
	uint64_t cache_limit_bytes, pinned_bytes, regions, regions_in_use;
	uint64_t cache_hits, cache_misses, cache_evictions, cache_invalidations, cache_failures;
	uint64_t gpu_cache_limit_bytes, gpu_bytes, gpu_regions;
	uint64_t gpu_cache_hits, gpu_cache_misses, gpu_cache_evictions, gpu_cache_failures;
	struct traffic traffic;
};

struct qp {
	struct key peer;
	uint64_t index, state, qpn, reconnects, pending_writes, paused_ranks, held_events;
	struct traffic traffic;
};

struct peer {
	struct key key;
	char address[INET6_ADDRSTRLEN];
	uint64_t server;

	/* Over its QPs */
	uint64_t state, qps, qps_up, reconnects, pending_writes, paused_ranks, held_events;
	struct traffic traffic;
	size_t first_qp;		/* in view.qps */
};

/* Jobs, ranks and peers are sorted by compare_keys(). */
struct view {
	struct records devices, jobs, ranks, peers, qps;
};

/* fields.c */
extern const struct field device_fields[], job_fields[], rank_fields[], peer_fields[], qp_fields[];
extern const struct field rank_gpu_fields[];
extern const char *const state_names[], *const rank_state_names[];

/* view.c */
int compare_keys(const void *a, const void *b);
struct job *view_job(const struct view *view, uint64_t id);
void view_read(struct view *view, uint32_t job);
void view_read_existing(struct view *view, uint32_t job);
void view_free(struct view *view);

#define JOB_OPTION(variable) \
	{ "job", 0, "ID", "only this job", .number = variable, .least = 1, .most = UINT32_MAX }

/* netlink.c */
struct nlmsghdr;
const char *netlink_absent(void);
void netlink_dump(enum rv_nl_cmd command, uint32_t job,
		  int (*take)(const struct nlmsghdr *message, void *data), void *data);
void netlink_dump_if_offered(enum rv_nl_cmd command,
			     int (*take)(const struct nlmsghdr *message, void *data), void *data);
int netlink_reconnect(uint32_t job, uint32_t peer);

#endif /* RVCTL_VIEW_H */
