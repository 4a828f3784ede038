// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl show: the view as it is now. */
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "view.h"

static uint64_t only_job;
static struct view view;

static struct section {
	const char *name, *title;
	const struct records *records;
	bool by_default, chosen;
} sections[] = {
	{ "devices", "Devices", &view.devices, .by_default = true },
	{ "jobs", "Jobs", &view.jobs, .by_default = true },
	{ "ranks", "Ranks", &view.ranks, .by_default = true },
	{ "peers", "Peers", &view.peers, .by_default = true },
	{ "qps", "QPs", &view.qps, .by_default = false },
};

/* The singular will do. */
static void select_section(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		size_t singular = strlen(sections[i].name) - 1;

		if (!strncmp(name, sections[i].name, MAX(strlen(name), singular))) {
			sections[i].chosen = true;
			return;
		}
	}
	die(EXIT_USAGE, "cannot show \"%s\"; choose from devices, jobs, ranks, peers and qps",
	    name);
}

static void print_gpu_caches(void)
{
	struct records ranks = RECORDS(rank, rank_gpu_fields);
	const struct rank *rank;

	for_each_record(rank, &view.ranks)
		if (rank->gpu_cache_limit_bytes)
			*(struct rank *)records_add(&ranks) = *rank;
	if (ranks.count) {
		putchar('\n');
		print_table("GPU memory", &ranks);
	}
	records_free(&ranks);
}

static enum exit_status show(char **names)
{
	struct json_object *report = want_json ? must(json_object_new_object()) : NULL;
	int printed = 0;

	for (char **name = names; *name; name++)
		select_section(*name);
	view_read_existing(&view, only_job);

	for (struct section *section = sections; section < sections + ARRAY_SIZE(sections);
	     section++) {
		if (!(*names ? section->chosen : section->by_default))
			continue;
		if (report) {
			json_add(report, section->name, records_json(section->records));
			continue;
		}
		if (printed++)
			putchar('\n');
		print_table(section->title, section->records);
		if (section->records == &view.ranks)
			print_gpu_caches();
	}
	if (report)
		print_json(stdout, report);
	view_free(&view);
	return EXIT_OK;
}

const struct command show_command = {
	.name = "show",
	.operands = "[devices|jobs|ranks|peers|qps]...",
	.summary = "list devices, jobs, ranks, and peers with their health",
	.options = (const struct option_spec[]){ JOB_OPTION(&only_job), {} },
	.most_operands = INT_MAX,
	.run = show,
};
