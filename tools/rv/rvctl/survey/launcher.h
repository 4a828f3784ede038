/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The program, such as ssh, through which a host's listener is started. */
#ifndef RVCTL_SURVEY_LAUNCHER_H
#define RVCTL_SURVEY_LAUNCHER_H

#include <sys/types.h>

#include "../rvctl.h"

/* What a shell, here or on the host, exits with if it cannot find a program. */
#define STATUS_NOT_FOUND 127

struct launcher {
	pid_t pid;		/* 0 if there is none */
	int output_fd;
	/* After launcher_stop() */
	int status;		/* of its exit, or -1 if it had to be ended */
	char last_line[200];
};

/*
 * Runs the words of @via, then @host as one word, then those of @remote, without a shell.
 * Ends the program if that fails.
 */
void launcher_start(struct launcher *launcher, const char *via, const char *host,
		    const char *remote);
void launcher_stop(struct launcher *launcher);

#endif /* RVCTL_SURVEY_LAUNCHER_H */
