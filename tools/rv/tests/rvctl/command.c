// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

#define MAX_WORDS	32
#define NAP_MS		50

#define FORMAT_ARGUMENTS(result, last) do {			\
	va_list args;						\
								\
	va_start(args, last);					\
	CHECK(vasprintf(&(result), last, args) >= 0);		\
	va_end(args);						\
} while (0)

char *text(const char *template, ...)
{
	char *result;

	FORMAT_ARGUMENTS(result, template);
	return result;
}

char *read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *content = NULL;
	size_t room;

	CHECK(file);
	if (getdelim(&content, &room, 0, file) < 0)
		content = strdup("");
	fclose(file);
	return content;
}

static struct command spawn(void (*prepare)(void), char **words)
{
	struct command command = {
		.out_fd = memfd_create("out", MFD_CLOEXEC),
		.err_fd = memfd_create("err", MFD_CLOEXEC),
	};

	fflush(stdout);
	command.pid = fork();
	CHECK(command.pid >= 0);
	if (command.pid)
		return command;

	dup2(command.out_fd, STDOUT_FILENO);
	dup2(command.err_fd, STDERR_FILENO);
	if (prepare)
		prepare();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execvp(words[0], words);
	perror(words[0]);
	_exit(127);
}

struct command start(void (*prepare)(void), const char *line, ...)
{
	char *words[MAX_WORDS] = { "rvctl" }, *all;

	FORMAT_ARGUMENTS(all, line);
	for (int i = 1; i < MAX_WORDS - 1; i++)
		words[i] = strtok(i == 1 ? all : NULL, " ");
	return spawn(prepare, words);
}

char *output_so_far(const struct command *command)
{
	return read_file(text("/proc/self/fd/%d", command->out_fd));
}

static bool is_plain(const char *output)
{
	for (; *output; output++)
		if ((*output < ' ' || *output > '~') && *output != '\n' && *output != '\t')
			return false;
	return true;
}

static void show_output(const char *output)
{
	for (char *line = strtok(strdup(output), "\n"); line; line = strtok(NULL, "\n"))
		printf("#   %.400s\n", line);
}

struct command finish(struct command command, int status)
{
	struct json_tokener *parser = json_tokener_new();
	int ended;

	CHECK_EQ(waitpid(command.pid, &ended, 0), command.pid);
	command.out = output_so_far(&command);
	command.err = read_file(text("/proc/self/fd/%d", command.err_fd));
	close(command.out_fd);
	close(command.err_fd);
	if (ended != W_EXITCODE(status, 0)) {
		show_output(command.out);
		show_output(command.err);
	}
	CHECK_EQ(ended, W_EXITCODE(status, 0));
	CHECK(is_plain(command.out) && is_plain(command.err));

	json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
	command.json = json_tokener_parse_ex(parser, command.out, strcspn(command.out, "\n"));
	json_tokener_free(parser);
	return command;
}

char *shell(const char *line, ...)
{
	char *script;

	FORMAT_ARGUMENTS(script, line);
	return finish(spawn(NULL, (char *[]){ "bash", "-ec", script, NULL }), 0).out;
}

bool kernel_leases_mrs(void)
{
	const char *told = getenv("RV_KERNEL_LEASES_MRS");

	return told ? atoi(told) : !system("grep -qw ib_uverbs_lease_mr /proc/kallsyms");
}

bool regions_are_small(void)
{
	const char *personality = getenv("RV_PERSONALITY") ?: "";

	return !strcmp(personality, "irdma") || !strcmp(personality, "plain");
}

void need_large_regions(void)
{
	if (regions_are_small())
		skip("needs regions of more than 512 pages");
}

void become(uid_t uid)
{
	CHECK(!setgroups(0, NULL) && !setgid(uid) && !setuid(uid));
}

void as_user(void)
{
	become(USER);
}

static void remove_spare_device(void)
{
	run("ip link delete spare0");
}

void add_spare_device(const char *name)
{
	run("ip link add spare0 up type dummy");
	atexit(remove_spare_device);
	setenv("NAME", name, true);
	run("ip address add " SPARE_ADDRESS " dev spare0");
	run("rdma link add \"$NAME\" type rxe netdev spare0");
}

void nap(int naps, const char *condition)
{
	check_equal(naps < patience_ms() / NAP_MS, true, condition, 0);
	usleep(NAP_MS * 1000);
}

bool has(const char *output, const char *part)
{
	if (strstr(output, part))
		return true;
	printf("# \"%s\" is not in:\n", part);
	show_output(output);
	return false;
}

bool reads_as(const char *output, const char *wanted)
{
	if (strcmp(output, wanted))
		printf("# \"%s\" is not \"%s\"\n", output, wanted);
	return !strcmp(output, wanted);
}

struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);

	if (!value)
		printf("# no \"%s\" in %.400s\n", key, json_object_to_json_string(object));
	CHECK(value);
	return value;
}

uint64_t number(struct json_object *object, const char *key)
{
	CHECK(json_object_is_type(member(object, key), json_type_int));
	return json_object_get_uint64(member(object, key));
}

double real(struct json_object *object, const char *key)
{
	return json_object_get_double(member(object, key));
}

const char *string(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

size_t length(struct json_object *object, const char *key)
{
	return json_object_array_length(member(object, key));
}

struct json_object *element(struct json_object *object, const char *list, const char *key,
			    const char *value)
{
	struct json_object *found = NULL;
	int matches = 0;

	for (size_t i = 0; i < length(object, list); i++) {
		struct json_object *item = json_object_array_get_idx(member(object, list), i);

		if (!strcmp(string(item, key), value)) {
			found = item;
			matches++;
		}
	}
	if (matches != 1)
		printf("# %d of the %s have %s %s\n", matches, list, key, value);
	CHECK_EQ(matches, 1);
	return found;
}
