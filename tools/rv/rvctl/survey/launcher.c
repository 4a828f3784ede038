// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher.h"

#define GRACE_SECONDS	1
#define LOOK_US		10000

/* The words stay in a copy of @text. */
static char **split(char **words, const char *text)
{
	for (char *word = strtok(must(strdup(text)), " \t"); word; word = strtok(NULL, " \t"))
		*words++ = word;
	return words;
}

void launcher_start(struct launcher *launcher, const char *via, const char *host,
		    const char *remote)
{
	char **argv = must(calloc(strlen(via) + strlen(remote) + 2, sizeof(*argv)));
	char **end = split(argv, via);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;
	pid_t pid;

	*end++ = (char *)host;
	split(end, remote);
	launcher->output_fd = memfd_create("launcher", MFD_CLOEXEC);
	if (launcher->output_fd < 0)
		die(EXIT_FAULT, "cannot make a file for the output of %s: %m", argv[0]);

	/* Without a terminal, many of them cannot all ask for a password at once. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, launcher->output_fd, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, launcher->output_fd, STDERR_FILENO);
	error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv, environ);
	if (error)
		die(EXIT_FAULT, "cannot run %s: %s; check --via", argv[0], strerror(error));
	launcher->pid = pid;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(argv);
}

static void read_last_line(struct launcher *launcher)
{
	char tail[sizeof(launcher->last_line)] = {};
	off_t size = lseek(launcher->output_fd, 0, SEEK_END), room = sizeof(tail) - 1;

	if (pread(launcher->output_fd, tail, room, MAX(size - room, 0)) < 0)
		return;
	for (char *line = strtok(tail, "\r\n"); line; line = strtok(NULL, "\r\n"))
		snprintf(launcher->last_line, sizeof(launcher->last_line), "%s", line);
}

static bool ends_soon(const struct launcher *launcher, int *status)
{
	for (double deadline = now() + GRACE_SECONDS; now() < deadline; usleep(LOOK_US))
		if (waitpid(launcher->pid, status, WNOHANG))
			return true;
	return false;
}

void launcher_stop(struct launcher *launcher)
{
	int status = 0;

	if (!launcher->pid)
		return;
	if (ends_soon(launcher, &status)) {
		launcher->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	} else {
		launcher->status = -1;
		kill(-launcher->pid, SIGTERM);
		if (!ends_soon(launcher, &status))
			kill(-launcher->pid, SIGKILL);
	}
	read_last_line(launcher);
	launcher->pid = 0;
}
