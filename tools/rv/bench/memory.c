// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Kernel memory.  It is seen in whole pages, and a few small objects disappear in
 * slabs that have room.  So a small job is measured as many jobs of its size.
 */
#include <stdio.h>
#include <sys/param.h>

#include "bench.h"

#define FURTHER_RANKS	511
#define MOST_JOBS	128	/* half the default of max_jobs */

/*
 * Adds @ranks to each job, and returns the memory for one.  They last until the exit.
 * @attach, unless it is NULL, gets the time of each.
 */
static double add_ranks(const struct rv_port *port, unsigned int jobs, unsigned int ranks,
			struct series *attach)
{
	int64_t before = kernel_bytes();
	char job_key[16];

	for (unsigned int job = 0; job < jobs; job++) {
		snprintf(job_key, sizeof(job_key), "job-%u", job);
		if (attach)
			series_start(attach);
		for (unsigned int rank = 0; rank < ranks; rank++)
			open_rank_in(port, job_key);
		if (attach)
			series_stop(attach, ranks);
	}
	return (double)(kernel_bytes() - before) / jobs / ranks;
}

void measure_ranks(void)
{
	unsigned int further = settings.ranks - 1;
	unsigned int jobs = further ? MIN(howmany(FURTHER_RANKS, further), MOST_JOBS) : MOST_JOBS;
	struct series attach = series_new("first_attach", "ns", jobs);
	struct rv_port port;

	find_node(0, &port);
	print_value("first_rank_memory", "bytes", add_ranks(&port, jobs, 1, &attach));
	series_print(&attach);
	if (further)
		print_value("rank_memory", "bytes", add_ranks(&port, jobs, further, NULL));
}

void measure_memory(void)
{
	print_value("memory", "bytes", kernel_bytes());
}
