/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Lists of hosts, as people and batch systems write them. */
#ifndef RVCTL_SURVEY_HOSTS_H
#define RVCTL_SURVEY_HOSTS_H

#include "../rvctl.h"

#define MAX_HOSTS	65536
#define HOST_ROOM	256

/* Starts as zero.  Each name is there once, and is no option and nothing special to a shell. */
struct hosts {
	char **names;
	size_t count;
	void *seen;
};

/* Both end the program at a mistake.  A @path of "-" is standard input. */
void hosts_add_operand(struct hosts *hosts, const char *operand);
void hosts_add_file(struct hosts *hosts, const char *path);

#endif /* RVCTL_SURVEY_HOSTS_H */
