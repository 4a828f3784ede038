/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What the report says of a node.  A fact that cannot be learnt stays empty or 0. */
#ifndef RVCTL_VERIFY_NODE_H
#define RVCTL_VERIFY_NODE_H

#include "exchange.h"

#define FACT_SIZE	72
#define PARAMETERS_SIZE	2048

enum role { ROLE_SERVER, ROLE_CLIENT, ROLES };

struct counters {
	uint64_t sent_writes, sent_bytes, failed_writes, received_writes, received_bytes;
	uint64_t failed_receives, failed_heartbeats, reconnects, longest_reconnect_us;
	uint64_t cm_timeouts, cm_rejects_sent, cm_rejects_received, failed_resolutions;
	uint64_t cache_hits, cache_misses, cache_evictions, cache_invalidations, cache_failures;
};

struct node {
	bool known;

	/* The system */
	char rvctl_version[FACT_SIZE], librv_version[FACT_SIZE];
	char module_version[FACT_SIZE], module_srcversion[FACT_SIZE], abi[FACT_SIZE];
	char kernel[FACT_SIZE], architecture[FACT_SIZE];
	char transparent_hugepages[FACT_SIZE], memlock[FACT_SIZE];
	uint64_t kernel_taints, page_size, cap_ipc_lock;
	char parameters[PARAMETERS_SIZE];	/* lines of "name=value" */

	/* The adapter */
	char device[FACT_SIZE], address[FACT_SIZE], link_layer[FACT_SIZE];
	char provider[FACT_SIZE], provider_version[FACT_SIZE], bus_driver[FACT_SIZE];
	char firmware[FACT_SIZE], board_id[FACT_SIZE], iommu[FACT_SIZE];
	uint64_t port, gid_index, mtu, vendor_id, part_id, hardware_revision;

	/* The job */
	char registration[FACT_SIZE];
	uint64_t qps_per_peer, max_region_bytes;
	struct counters counters;
};

#define SET_FACT(fact, ...) snprintf(fact, sizeof(fact), __VA_ARGS__)

/* node.c */
extern const char *const role_names[];
extern const struct field node_fields[];
void node_read_system(struct node *node);
void node_read_job(struct node *node, const struct session *session);
void node_exchange(const struct session *session, const struct node *ours, struct node *theirs);

/* adapter.c */
void node_read_adapter(struct node *node, const struct rv_port *port);

/* counters.c */
extern const struct field counter_fields[];
void counters_read(struct counters *counters, struct rv_endpoint *endpoint);

static inline enum role role_of(const struct session *session)
{
	return session->server ? ROLE_SERVER : ROLE_CLIENT;
}

#endif /* RVCTL_VERIFY_NODE_H */
