/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The driver's node-wide view, read into records. */
#ifndef RVCTL_VIEW_H
#define RVCTL_VIEW_H

#include <netinet/in.h>
#include <rdma/rv_netlink.h>

#include "record.h"

#define DEVICE_NAME_SIZE	64
#define COMMAND_SIZE		64
#define CGROUP_SIZE		512
/* What the driver counts as a stall. */
#define STALL_NS		(NS_PER_SECOND / 10)
/* A peer's or a QP's condition is its state, or this one for "failed" after an orderly close. */
#define CONDITION_CLOSED	(RV_NL_QP_FAILED + 1)
/* The state of a rank whose driver does not tell. */
#define RANK_STATE_UNKNOWN	UINT64_MAX

/* The first member of a job, a rank and a peer.  A job has id 0. */
struct key {
	uint64_t job, id;
};

struct traffic {
	uint64_t sent_writes, sent_bytes, failed_writes, received_writes, received_bytes;
};

/* Where a job or a rank has come from. */
struct origin {
	char cgroup[CGROUP_SIZE], batch_system[8], batch_job[64];
};

struct reason {
	uint64_t cause, detail;
	char explanation[96];
};

struct latency {
	uint64_t samples, total_ns, recent_ns, max_ns, stalls;
};

struct parameter {
	char name[64], value[64];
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
	uint64_t global_id;
	struct origin origin;
	bool hidden, has_passing_rank, has_passing_peer;	/* see filter_view() */

	/* Over its present ranks and peers */
	uint64_t ranks, pinned_bytes, peers, reconnects, closed_peers, slow_peers, unclaimed_writes;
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
	struct origin origin;
	bool hidden;
};

struct qp {
	struct key peer;
	uint64_t index, state, condition, qpn;
	uint64_t reconnects, pending_writes, paused_ranks, held_events;
	struct traffic traffic;
};

struct peer {
	struct key key;
	char address[INET6_ADDRSTRLEN];
	uint64_t server, closed, condition, unclaimed_writes;
	struct reason reason;
	bool hidden;

	struct latency writes, heartbeats;
	uint64_t mean_ns, waiting_ns, stalls, slow;
	double slowdown;		/* against the median of the job's peers; 0 if unknown */

	/* Over its QPs */
	uint64_t state, qps, qps_up, reconnects, pending_writes, paused_ranks, held_events;
	struct traffic traffic;
	size_t first_qp;		/* in view.qps */
};

/* Jobs, ranks and peers are sorted by compare_keys(). */
struct view {
	struct records devices, jobs, ranks, peers, qps;
};

#define TRAFFIC_FIELD(record, member, ...) \
	NAMED_FIELD(#member, record, traffic.member, __VA_ARGS__)

#define TRAFFIC_FIELDS(record)								\
	TRAFFIC_FIELD(record, sent_writes, NUMBER, NULL, RV_NL_A_SENT_WRITES),		\
	TRAFFIC_FIELD(record, sent_bytes, BYTES, "SENT", RV_NL_A_SENT_BYTES),		\
	TRAFFIC_FIELD(record, received_writes, NUMBER, NULL, RV_NL_A_RECEIVED_WRITES),	\
	TRAFFIC_FIELD(record, received_bytes, BYTES, "RECEIVED", RV_NL_A_RECEIVED_BYTES), \
	TRAFFIC_FIELD(record, failed_writes, NUMBER, "FAILED", RV_NL_A_FAILED_WRITES)

/* The further arguments are headings. */
#define ORIGIN_FIELDS(record, batch_heading, cgroup_heading)				\
	NAMED_FIELD("batch_system", record, origin.batch_system, TEXT, NULL),		\
	NAMED_FIELD("batch_job", record, origin.batch_job, TEXT, batch_heading, .sparse = true), \
	NAMED_FIELD("cgroup", record, origin.cgroup, TEXT, cgroup_heading, RV_NL_A_CGROUP, \
		    .sparse = true)

#define REASON_FIELDS(record, cause_heading)						\
	NAMED_FIELD("cause", record, reason.cause, CHOICE, cause_heading,		\
		    .choices = cause_names, .sparse = true),				\
	NAMED_FIELD("explanation", record, reason.explanation, TEXT, NULL)

struct nlattr;
struct nlmsghdr;

/* fields.c */
extern const struct field device_fields[], job_fields[], rank_fields[], peer_fields[], qp_fields[];
extern const struct field rank_gpu_fields[], job_parameter_fields[], link_fields[];
extern const struct field latency_fields[];
extern const char *const state_names[], *const condition_names[], *const rank_state_names[];

/* attributes.c */
void read_attributes(const struct field *fields, void *record, const struct nlmsghdr *message);
void read_nest(const struct field *fields, void *record, const struct nlattr *nest);
void *read_record(struct records *records, const struct nlmsghdr *message);
void format_gid(char address[INET6_ADDRSTRLEN], const struct in6_addr *gid);
void read_address(char address[INET6_ADDRSTRLEN], const struct nlmsghdr *message, uint16_t gid_type,
		  uint16_t lid_type);

/* batch.c */
void find_batch_job(struct origin *origin);

/* cause.c */
extern const char *const cause_names[];
void read_reason(struct reason *reason, const struct nlmsghdr *message, uint64_t qps_here);

/* links.c */
void rate_links(struct view *view);
int slowest_first(const void *a, const void *b);

/* own_cause.c */
char *own_cause(void);

/* parameters.c */
struct records parameters_read(void);

/* view.c */
int compare_keys(const void *a, const void *b);
struct job *view_job(const struct view *view, uint64_t id);
void view_read(struct view *view, uint32_t job);
void view_read_existing(struct view *view, uint32_t job);
void view_free(struct view *view);

/* netlink.c */
const char *netlink_absent(void);
bool netlink_is_usable(void);
void netlink_dump(enum rv_nl_cmd command, uint32_t job,
		  int (*take)(const struct nlmsghdr *message, void *data), void *data);
bool netlink_dump_if_offered(enum rv_nl_cmd command,
			     int (*take)(const struct nlmsghdr *message, void *data), void *data);
void netlink_dump_history(uint64_t after, int (*take)(const struct nlmsghdr *message, void *data),
			  void *data);
int netlink_reconnect(uint32_t job, uint32_t peer);

#endif /* RVCTL_VIEW_H */
