// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <rdma/rv_user_ioctls.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../view.h"
#include "findings.h"
#include "psm3.h"
#include "rank.h"
#include "subject.h"

/* One open /dev/rv, from its fdinfo.  PSM3 has one for each rail. */
struct file {
	char state[16], device[4 * DEVICE_NAME_SIZE];
	struct key key;
	uint64_t port, peers, sent_bytes, received_bytes, cache_hits, cache_misses;
};

/* What the subject's files add up to. */
struct use {
	unsigned int open, attached, removed, orphaned, unknown, caches;
	uint64_t peers, sent_bytes, received_bytes, cache_hits, cache_misses, owner;
	char *places;
};

static void read_fdinfo(const char *fd, struct file *file)
{
	const struct {
		const char *key;
		uint64_t *value;
	} numbers[] = {
		{ "rv-job", &file->key.job }, { "rv-rank", &file->key.id },
		{ "rv-port", &file->port }, { "rv-peers", &file->peers },
		{ "rv-sent-bytes", &file->sent_bytes },
		{ "rv-received-bytes", &file->received_bytes },
		{ "rv-cache-hits", &file->cache_hits }, { "rv-cache-misses", &file->cache_misses },
	};
	scoped_text *name = format("fdinfo/%s", fd);
	FILE *info = subject_proc_file(name);
	char key[32], value[sizeof(file->device)];

	if (!info)
		return;
	while (fscanf(info, " %31[^:]:\t%255[^\n]", key, value) == 2) {
		if (!strcmp(key, "rv-state"))
			snprintf(file->state, sizeof(file->state), "%.15s", value);
		else if (!strcmp(key, "rv-device"))
			snprintf(file->device, sizeof(file->device), "%s", value);
		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			if (!strcmp(key, numbers[i].key))
				*numbers[i].value = strtoull(value, NULL, 10);
	}
	fclose(info);
}

/* A child has its parent's descriptors, which the driver does not let it use.  0 if unknown. */
static uint64_t find_owner(const struct file *file)
{
	const struct rank *rank;
	struct view view;
	uint64_t pid;

	if (netlink_absent())
		return 0;
	view_read(&view, file->key.job);
	rank = records_find(&view.ranks, &file->key, compare_keys);
	pid = rank ? rank->pid : 0;
	view_free(&view);
	return pid;
}

static void add_attached(struct use *use, const struct file *file, uint64_t process)
{
	scoped_text *before = NULL;
	uint64_t owner = find_owner(file);

	if (owner && owner != process) {
		use->owner = owner;
		return;
	}
	use->attached++;
	use->caches += !file->port;
	use->peers += file->peers;
	use->sent_bytes += file->sent_bytes;
	use->received_bytes += file->received_bytes;
	use->cache_hits += file->cache_hits;
	use->cache_misses += file->cache_misses;
	before = use->places;
	use->places = format("%s%sjob %" PRIu64 " on %s", before ?: "", before ? ", " : "",
			     file->key.job, file->device);
}

static bool is_rv(const char *link)
{
	char target[PATH_MAX] = {};

	/* After the module is reloaded or the node replaced, " (deleted)" follows. */
	return readlink(link, target, sizeof(target) - 1) > 0 &&
	       (!strcmp(target, RV_FILE_NAME) || !strcmp(target, RV_FILE_NAME " (deleted)"));
}

static void survey(struct use *use)
{
	scoped_text *pattern = format("/proc/%d/fd/*", subject_pid());
	scoped_text *process = subject_status("Tgid:");
	glob_t links = {};

	glob(pattern, 0, NULL, &links);
	for (size_t i = 0; process && i < links.gl_pathc; i++) {
		struct file file = {};

		if (!is_rv(links.gl_pathv[i]))
			continue;
		read_fdinfo(strrchr(links.gl_pathv[i], '/') + 1, &file);
		if (!strcmp(file.state, "attached"))
			add_attached(use, &file, strtoull(process, NULL, 10));
		else if (!strcmp(file.state, "removed"))
			use->removed++;
		else if (!strcmp(file.state, "orphaned"))
			use->orphaned++;
		else if (file.state[0])
			use->open++;
		else
			use->unknown++;
	}
	globfree(&links);
}

static void report_attached(const char *who, const struct use *use)
{
	scoped_text *received = format_bytes(use->received_bytes);
	scoped_text *sent = format_bytes(use->sent_bytes);

	if (use->sent_bytes || use->received_bytes) {
		found("rank", VERDICT_OK, "%s has sent %s and received %s through rv (%s)", who,
		      sent, received, use->places);
	} else if (use->caches == use->attached) {
		found("rank", VERDICT_OK,
		      "%s uses rv only to cache registrations, with %" PRIu64 " hits and %" PRIu64
		      " misses (%s)", who, use->cache_hits, use->cache_misses, use->places);
	} else if (!use->peers) {
		found("rank", VERDICT_WARNING, "%s has attached (%s), but has no peer", who,
		      use->places);
		remedy("rv serves only between nodes; run the job on two, or wait until it talks");
	} else {
		found("rank", VERDICT_WARNING,
		      "%s has attached (%s), but no data has gone through rv yet", who,
		      use->places);
		remedy("PSM3 uses rv for messages above %u bytes (PSM3_MQ_RNDV_NIC_THRESH); %s",
		       psm3_number("PSM3_MQ_RNDV_NIC_THRESH"),
		       "if the job has sent such, see whether rvctl show peers says \"up\"");
	}
}

bool check_rank(void)
{
	scoped_text *name = subject_status("Name:");
	scoped_text *who = format("process %d (%s)", subject_pid(), name ?: "ended");
	struct use use = {};

	survey(&use);
	if (use.removed) {
		found("rank", VERDICT_FAILED, "%s used rv, but its RDMA device was removed", who);
		remedy("see dmesg, and start the job again");
	} else if (use.attached) {
		report_attached(who, &use);
	} else if (use.unknown) {
		found("rank", VERDICT_WARNING, "%s has rv open, but the driver tells no more", who);
		remedy("this is another rv; run the job with PSM3_PRINT_STATS=-1 for its counters");
	} else if (use.owner) {
		found("rank", VERDICT_FAILED, "%s only inherited rv from process %" PRIu64, who,
		      use.owner);
		remedy("ask about that one, with --pid %" PRIu64, use.owner);
	} else if (use.orphaned) {
		found("rank", VERDICT_FAILED, "%s only inherited rv, from a rank that has ended",
		      who);
		remedy("the file is of no use and pins no buffer; ask about a rank in rvctl show");
	} else {
		found("rank", VERDICT_FAILED, "%s does not use rv%s", who,
		      use.open ? ": it has the device open, but has not attached" : "");
		remedy("mend what the other checks find, and start the job again");
	}
	free(use.places);
	return use.removed || use.attached || use.unknown || use.owner || use.orphaned;
}

void check_other_causes(void)
{
	if (count_faults(NULL) > count_faults("rank"))
		return;
	found("cause", VERDICT_WARNING, "nothing that the process started with keeps it from rv");
	remedy("it may have started before rv was loaded, be denied the device by its cgroup, %s",
	       "or have changed its settings since; PSM3_IDENTIFY=1 makes PSM3 print its choice");
}
