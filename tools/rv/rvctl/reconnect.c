// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl reconnect: break a peer's QPs, and see them come back. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "view.h"

#define POLL_SECONDS 0.05

static uint64_t timeout_s = 30;

static const struct peer *find_named(const struct view *view, const char *name)
{
	const struct peer *peer, *found = NULL;

	for_each_record(peer, &view->peers) {
		char *id = format("%" PRIu64, peer->key.id);

		if (!strcmp(name, id) || !strcmp(name, peer->address))
			found = peer;
		free(id);
	}
	if (!found)
		die(EXIT_NOT_FOUND, "the job has no peer \"%s\"; see rvctl show peers", name);
	return found;
}

static void request(const struct peer *peer)
{
	int error = netlink_reconnect(peer->key.job, peer->key.id);

	if (error == EPERM)
		die(EXIT_DENIED, "reconnecting needs CAP_NET_ADMIN; run rvctl as root");
	if (error == ENOENT)
		die(EXIT_NOT_FOUND, "peer %s has just gone", peer->address);
	if (error == EOPNOTSUPP)
		die(EXIT_FAULT, "the job has turned repairs off, or this adapter allows none %s",
		    "without the wire's extension, so a reconnection would end the job");
	if (error == ENOTCONN)
		die(EXIT_FAULT, "no QP to %s is up, so there is nothing to break", peer->address);
	if (error)
		die(EXIT_FAULT, "cannot reconnect %s: %s", peer->address, strerror(error));
}

/* "Up" alone proves nothing, as the QPs may not have gone down yet. */
static bool is_repaired(const struct view *before, const struct peer *old,
			const struct view *after, const struct peer *new)
{
	for (size_t i = 0; i < old->qps; i++) {
		const struct qp *was = record_at(&before->qps, old->first_qp + i);
		const struct qp *is = record_at(&after->qps, new->first_qp + i);

		if (was->state == RV_NL_QP_UP && is->reconnects == was->reconnects)
			return false;
	}
	return new->state == RV_NL_QP_UP;
}

static void report(const struct peer *peer)
{
	struct records one = { .fields = peer_fields, .count = 1, .items = (void *)peer };

	if (want_json)
		print_json(stdout, record_json(peer_fields, peer));
	else
		print_table("Peer", &one);
}

static enum exit_status reconnect(char **operands)
{
	uint32_t job = parse_number("JOB", operands[0], 1, UINT32_MAX);
	double deadline = now() + timeout_s;
	const struct peer *old, *new;
	struct view before, after;
	bool done;

	view_read_existing(&before, job);
	old = find_named(&before, operands[1]);
	request(old);
	for (;;) {
		view_read(&after, job);
		new = records_find(&after.peers, old, compare_keys);
		if (!new)
			die(EXIT_NOT_FOUND, "peer %s was released meanwhile", old->address);
		done = !timeout_s || is_repaired(&before, old, &after, new);
		if (done || new->state == RV_NL_QP_FAILED || now() > deadline)
			break;
		view_free(&after);
		sleep_until(now() + POLL_SECONDS);
	}
	report(new);
	if (!done)
		complain("%s has not come back; check the link and the other side", new->address);
	view_free(&before);
	view_free(&after);
	return done ? EXIT_OK : EXIT_FAULT;
}

const struct command reconnect_command = {
	.name = "reconnect",
	.operands = "JOB PEER",
	.summary = "force a peer, given by number or address, to reconnect",
	.options = (const struct option_spec[]){
		{ "timeout", 'w', "SECONDS", "wait so long for the repair; 0 not at all [30]",
		  .number = &timeout_s, .most = 86400 },
		{}
	},
	.least_operands = 2,
	.most_operands = 2,
	.repeatable = NAMES("timeout"),
	.run = reconnect,
};
