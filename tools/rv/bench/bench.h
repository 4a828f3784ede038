/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef RV_BENCH_H
#define RV_BENCH_H

#include "support.h"

#define PATIENCE_MS	120000
#define QPS		4	/* for each peer: the default of num_conn */
#define MAX_WINDOW	128
#define PSM3_RING	191	/* completions, as PSM3 asks for */

enum waiting { WAIT_SPIN, WAIT_NAP, WAIT_YIELD };

/* The command line; main.c describes each member. */
struct settings {
	char **ports;
	unsigned int port_count;
	const char *host;
	bool listening;
	bool verbs;
	bool batch;
	bool break_qps;
	bool boost;
	enum waiting waiting;
	unsigned int samples, size, window, peers, ranks, regions;
	const char *profile;
};

extern struct settings settings;

/* The measures: job.c, memory.c, cache.c, user.c and traffic.c */
void measure_job(void);
void measure_ranks(void);
void measure_memory(void);
void measure_miss(void);
void measure_hit(void);
void measure_table(void);
void measure_reuse(void);
void measure_write(void);
void measure_latency(void);
void measure_depth(void);
void measure_repair(void);

/* series.c: the samples of one quantity */
struct series {
	const char *name;
	const char *unit;
	double *samples;
	unsigned int count;
	bool profiled;
	uint64_t started;
};

struct series series_new(const char *name, const char *unit, unsigned int room);
void series_add(struct series *series, double sample);
void series_start(struct series *series);
/* Adds the time since series_start(), divided among @operations. */
void series_stop(struct series *series, unsigned int operations);
void series_print(struct series *series);
void print_value(const char *name, const char *unit, double value);

/* profile.c */
void profile_open(void);
void profile_enable(bool on);
void profile_print(void);

/* host.c */
void find_node(unsigned int number, struct rv_port *port);
struct rv_endpoint *open_rank(const struct rv_port *port, uint32_t ring_size, uint32_t cache_mib);
struct rv_endpoint *open_rank_with(const struct rv_port *port, uint32_t ring_size,
				   uint32_t cache_mib, uint32_t flags);
/* The others all join one job. */
struct rv_endpoint *open_rank_in(const struct rv_port *port, const char *job_key);
int64_t kernel_bytes(void);
int64_t cm_messages_resent(void);
uint64_t busy_ns(void);
/* With --wait yield, keeps kernel threads out while a system call alone is timed. */
void hold_cpu(bool hold);
/* Lets a software adapter run at once, as hardware does, until this process exits. */
void boost_unbound_workers(void);

/* Starts as zero. */
struct wait {
	unsigned int steps;
	uint64_t since;
	uint64_t own_ns;
};

/* One step of a wait.  One that lasts too long is fatal. */
void keep_waiting(struct wait *wait);
/* The time, less what this process has spun away in waits with --wait yield. */
uint64_t working_ns(void);

/* One end of a connection, through rv or through libibverbs alone. */
struct link;

struct card {
	union {
		struct rv_addr addr;
		struct {
			uint8_t gid[16];
			uint32_t qpn[QPS];
			uint32_t mtu;
			uint32_t lid;
		};
	};
	uint64_t iova;
	uint64_t rkey;
};

struct link_ops {
	/* @buffer has settings.size bytes, and is both source and destination. */
	struct link *(*open)(const struct rv_port *port, void *buffer, struct card *ours);
	void (*add)(struct link *link, const struct card *theirs);
	bool (*connected)(struct link *link);
	void (*post)(struct link *link, unsigned int count);
	/* Counts completions of both kinds.  A failed one is fatal. */
	unsigned int (*poll)(struct link *link);
};

extern const struct link_ops rv_link_ops, verbs_link_ops;

/* link_rv.c: what only rv can do */
unsigned int link_fill(struct link *link);
bool link_break_and_repair(struct link *link, int timeout_ms);
bool peer_connected(struct rv_peer *peer);

/* link_verbs.c */
struct ibv_pd *open_pd(const struct rv_port *port);

#endif /* RV_BENCH_H */
