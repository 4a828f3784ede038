/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The test of one host, from both sides: a ping whose steps tell the causes apart. */
#ifndef RVCTL_SURVEY_PROBE_H
#define RVCTL_SURVEY_PROBE_H

#include "../session.h"
#include "hosts.h"

/* A launched listener outwaits its probe, or its exit would pass for the cause. */
#define WAIT_MARGIN_S	5
#define MAX_WAIT_S	(MAX_TIMEOUT_S + WAIT_MARGIN_S)

/* Those from HOST_UNREACHABLE on are bad. */
enum host_status {
	HOST_UNTESTED,
	HOST_OK,
	HOST_SELF,
	HOST_UNREACHABLE,
	HOST_NO_RV,
	HOST_CANNOT_CONNECT,
	HOST_BROKEN,
	HOST_CORRUPT,
	HOST_SLOW,
};

struct result {
	char host[HOST_ROOM];
	uint64_t status;	/* enum host_status */
	char address[48];	/* of its RDMA port */
	uint64_t messages, damaged;
	double min_us, mean_us, max_us;
	char finding[640];
};

struct probe {
	struct session *session;
	uint64_t count;
	const char *via;	/* NULL if the listeners are there already */
};

/* Takes over a process of its own, as a session's failure ends the program. */
void __noreturn probe_host(const struct probe *probe, struct result *result);
enum exit_status probe_answer(struct session *session, const char *address);

#endif /* RVCTL_SURVEY_PROBE_H */
