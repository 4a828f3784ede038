// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Reading the filters, and applying them. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"

#define GLOBAL_ID_DIGITS 16

struct filter filter;

static uint64_t only_global_id, only_uid;
static char only_address[INET6_ADDRSTRLEN];
static int only_peer_state = -1, only_rank_state = -1;
static bool only_slow;

static uint64_t parse_global_id(const char *text)
{
	if (strlen(text) != GLOBAL_ID_DIGITS || text[strspn(text, "0123456789abcdefABCDEF")])
		die(EXIT_USAGE, "--global-id must be %d hexadecimal digits, not \"%s\"",
		    GLOBAL_ID_DIGITS, text);
	return strtoull(text, NULL, 16);
}

static uint64_t parse_user(const char *text)
{
	const struct passwd *user;

	if (*text && !text[strspn(text, "0123456789")])
		return parse_number("--user", text, 0, UINT32_MAX);
	user = getpwnam(text);
	if (!user)
		die(EXIT_USAGE, "there is no user \"%s\"; give a name or a uid", text);
	return user->pw_uid;
}

/* Brings an address into the one form that the view has. */
static void parse_address(const char *text)
{
	struct in6_addr gid = { .s6_addr = { [10] = 0xff, 0xff } };

	if (!strncmp(text, "lid:", strlen("lid:")))
		sprintf(only_address, "lid:%" PRIu64,
			parse_number("a LID", text + strlen("lid:"), 1, UINT32_MAX));
	else if (inet_pton(AF_INET, text, &gid.s6_addr32[3]) || inet_pton(AF_INET6, text, &gid))
		format_gid(only_address, &gid);
	else
		die(EXIT_USAGE, "--peer must be the IP address of a port or lid:N, not \"%s\"",
		    text);
}

static void parse_state(const char *text)
{
	only_peer_state = find_choice(condition_names, text);
	only_rank_state = find_choice(rank_state_names, text);
	only_slow = !strcmp(text, "slow");
	if (only_peer_state < 0 && only_rank_state < 0 && !only_slow)
		die(EXIT_USAGE, "there is no state \"%s\"; choose from %s, slow, %s", text,
		    list_choices(condition_names), list_choices(rank_state_names));
}

/* Such IDs are in no cgroup's path, and a report of nothing would pass for good news. */
static void check_batch_job(const char *text)
{
	const char *after_number = text + strspn(text, "0123456789");

	if (!*text)
		die(EXIT_USAGE, "--batch-job is empty; give the ID of a job of Slurm or PBS");
	if (after_number > text && (*after_number == '_' || *after_number == '+'))
		die(EXIT_USAGE, "\"%s\" is %s, which its cgroup names by another ID; %s", text,
		    *after_number == '_' ? "a task of an array" : "part of a heterogeneous job",
		    "give --batch-job its JobIDRaw from sacct or, from Slurm 26.05 on, its SLUID");
	if (strstr(text, "[]"))
		die(EXIT_USAGE, "\"%s\" is a whole array; give --batch-job one subjob's ID", text);
	if (strpbrk(text, ", \t\r\n"))
		die(EXIT_USAGE, "--batch-job takes one ID, without commas or spaces, not \"%s\"",
		    text);
}

void filter_prepare(void)
{
	if (filter.global_id)
		only_global_id = parse_global_id(filter.global_id);
	if (filter.batch_job)
		check_batch_job(filter.batch_job);
	if (filter.user)
		only_uid = parse_user(filter.user);
	if (filter.peer)
		parse_address(filter.peer);
	if (filter.state)
		parse_state(filter.state);
}

/* PBS adds its server's name, which users leave out, as does its layout for cgroup v2. */
static bool is_batch_job(const char *found, const char *wanted)
{
	size_t length = strcspn(found, ".");

	if (found[length] && strchr(wanted, '.'))
		return !strcmp(found, wanted);
	return length && length == strcspn(wanted, ".") && !strncmp(found, wanted, length);
}

bool filter_passes_job(uint64_t job, uint64_t global_id, uint64_t uid, const struct origin *origin)
{
	return (!filter.job || job == filter.job) &&
	       (!filter.global_id || global_id == only_global_id) &&
	       (!filter.user || uid == only_uid) &&
	       (!filter.batch_job || is_batch_job(origin->batch_job, filter.batch_job));
}

bool filter_passes_address(const char *address)
{
	return !filter.peer || !strcmp(address, only_address);
}

static bool peer_passes(const struct peer *peer)
{
	return filter_passes_address(peer->address) && (!only_slow || peer->slow) &&
	       (only_peer_state < 0 || (int)peer->condition == only_peer_state);
}

/* Batch jobs that use one job key share a job, so each rank answers for itself. */
static bool rank_passes(const struct rank *rank, const struct job *job)
{
	return filter_passes_job(job->key.job, job->global_id, job->uid, &rank->origin) &&
	       (only_rank_state < 0 || (int)rank->state == only_rank_state);
}

/* A job passes if a rank and a peer of it do, as far as the filters are about those. */
void filter_view(struct view *view)
{
	bool needs_peer = filter.peer || only_peer_state >= 0 || only_slow;
	bool needs_rank = filter.batch_job || only_rank_state >= 0;
	struct rank *rank;
	struct peer *peer;
	struct job *job;

	for_each_record(rank, &view->ranks) {
		job = view_job(view, rank->key.job);
		rank->hidden = !rank_passes(rank, job);
		job->has_passing_rank |= !rank->hidden;
	}
	for_each_record(peer, &view->peers) {
		peer->hidden = !peer_passes(peer);
		view_job(view, peer->key.job)->has_passing_peer |= !peer->hidden;
	}
	for_each_record(job, &view->jobs) {
		job->hidden = needs_peer && !job->has_passing_peer;
		job->hidden |= needs_rank ? !job->has_passing_rank :
			       !filter_passes_job(job->key.job, job->global_id, job->uid,
						  &job->origin);
	}
	for_each_record(rank, &view->ranks)
		rank->hidden |= view_job(view, rank->key.job)->hidden;
	for_each_record(peer, &view->peers)
		peer->hidden |= view_job(view, peer->key.job)->hidden;
}
