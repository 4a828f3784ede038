// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Which job of a batch system a cgroup belongs to. */
#include <regex.h>
#include <string.h>

#include "view.h"

/* In each pattern, the last group is the job's ID. */
static const struct layout {
	const char *system, *pattern;
} layouts[] = {
	{ "slurm", "slurmstepd\\.scope/job_([0-9]+)/" },
	/* From 26.05 on, Slurm names the directory by the job's SLUID. */
	{ "slurm", "slurmstepd\\.scope/(s[0-9A-Z]{13})/" },
	{ "slurm", "/slurm[^/]*/uid_[0-9]+/job_([0-9]+)/" },
	{ "pbs", "/pbs[a-z_]*\\.service/job(id|s)/([0-9][^/]*)/" },
	{ "pbs", "^/(pbspro|torque)/([0-9][^/]*)/" },
};

static const regex_t *compiled(size_t index)
{
	static regex_t patterns[ARRAY_SIZE(layouts)];

	if (!patterns[index].re_nsub &&
	    regcomp(&patterns[index], layouts[index].pattern, REG_EXTENDED))
		must(NULL);
	return &patterns[index];
}

/*
 * Users can name cgroups too, and could pose as another job: anywhere in their own
 * slice, and perhaps below their job's.  So the outermost match counts.
 */
void find_batch_job(struct origin *origin)
{
	scoped_text *path = format("%s/", origin->cgroup);
	regoff_t outermost = strlen(path);
	regmatch_t groups[3];

	if (!strncmp(path, "/user.slice/", strlen("/user.slice/")))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		const regex_t *pattern = compiled(i);
		const regmatch_t *id = &groups[pattern->re_nsub];

		if (regexec(pattern, path, ARRAY_SIZE(groups), groups, 0) || id->rm_so >= outermost)
			continue;
		outermost = id->rm_so;
		snprintf(origin->batch_system, sizeof(origin->batch_system), "%s",
			 layouts[i].system);
		snprintf(origin->batch_job, sizeof(origin->batch_job), "%.*s",
			 id->rm_eo - id->rm_so, path + id->rm_so);
	}
}
