// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl show: the view as it is now. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "filter.h"

/* More peers than this do not fit a screen, so a summary follows them. */
#define FEW_PEERS	16
#define NAMED_PEERS	8

static struct view view;
static struct records links, parameters;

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

static void print_job_parameters(void)
{
	struct records jobs = view.jobs;

	jobs.fields = job_parameter_fields;
	putchar('\n');
	print_table("Parameters of jobs", &jobs);
}

static struct section {
	const char *name, *title;
	const struct records *records;
	void (*print_more)(void);
	bool by_default, chosen;
} sections[] = {
	{ "devices", "Devices", &view.devices, .by_default = true },
	{ "jobs", "Jobs", &view.jobs, .by_default = true },
	{ "ranks", "Ranks", &view.ranks, print_gpu_caches, .by_default = true },
	{ "peers", "Peers", &view.peers, .by_default = true },
	{ "qps", "QPs", &view.qps, .by_default = false },
	{ "links", "Links, slowest first", &links, .by_default = false },
	{ "parameters", "Parameters of the module", &parameters, print_job_parameters,
	  .by_default = false },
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
	die(EXIT_USAGE, "cannot show \"%s\"; choose from %s", name,
	    "devices, jobs, ranks, peers, qps, links and parameters");
}

static bool is_hidden_qp(const void *qp)
{
	const struct peer *peer = records_find(&view.peers, qp, compare_keys);

	return peer->hidden;
}

static bool is_hidden_peer(const void *peer)
{
	return ((const struct peer *)peer)->hidden;
}

static bool is_hidden_rank(const void *rank)
{
	return ((const struct rank *)rank)->hidden;
}

static bool is_hidden_job(const void *job)
{
	return ((const struct job *)job)->hidden;
}

static void collect(void)
{
	const struct peer *peer;

	view_read_existing(&view, filter.job);
	filter_view(&view);
	records_remove(&view.qps, is_hidden_qp);
	records_remove(&view.peers, is_hidden_peer);
	records_remove(&view.ranks, is_hidden_rank);
	records_remove(&view.jobs, is_hidden_job);

	links = RECORDS(peer, link_fields);
	for_each_record(peer, &view.peers)
		memcpy(records_add(&links), peer, sizeof(*peer));
	records_sort(&links, slowest_first);
	parameters = parameters_read();
}

/* One line for the peers in a state, or with a negative @condition for the slow ones. */
static void summarise(const char *state, int condition)
{
	const struct peer *named[NAMED_PEERS];
	const struct peer *peer;
	size_t count = 0;

	for_each_record(peer, &links) {
		if (condition < 0 ? !peer->slow : (int)peer->condition != condition)
			continue;
		if (count < NAMED_PEERS)
			named[count] = peer;
		count++;
	}
	if (!count)
		return;
	printf("  %6zu %s", count, state);
	for (size_t i = 0; condition != RV_NL_QP_UP && i < MIN(count, NAMED_PEERS); i++)
		printf("%s %s", i ? "," : ":", named[i]->address);
	if (condition != RV_NL_QP_UP && count > NAMED_PEERS)
		printf(" and more; see --state %s", state);
	putchar('\n');
}

static void print_summary(void)
{
	printf("\nOf %zu peers:\n", view.peers.count);
	for (int condition = 0; condition_names[condition]; condition++)
		summarise(condition_names[condition], condition);
	summarise("slow", -1);
}

static enum exit_status show(char **names)
{
	struct json_object *report = want_json ? must(json_object_new_object()) : NULL;
	bool has_peers = false;
	int printed = 0;

	for (char **name = names; *name; name++)
		select_section(*name);
	filter_prepare();
	collect();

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
		has_peers |= section->records == &view.peers;
		if (section->print_more)
			section->print_more();
	}
	if (report)
		print_json(stdout, report);
	else if (has_peers && view.peers.count > FEW_PEERS)
		print_summary();
	records_free(&parameters);
	records_free(&links);
	view_free(&view);
	return EXIT_OK;
}

const struct command show_command = {
	.name = "show",
	.operands = "[devices|jobs|ranks|peers|qps|links|parameters]...",
	.summary = "list devices, jobs, ranks, and peers with their health",
	.options = (const struct option_spec[]){ FILTER_OPTIONS, STATE_OPTION, {} },
	.most_operands = INT_MAX,
	.repeatable = NAMES("job"),
	.run = show,
};
