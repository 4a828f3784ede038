/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Running rvctl and other programs, and reading what they print. */
#ifndef RVCTL_TESTS_COMMAND_H
#define RVCTL_TESTS_COMMAND_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "../lib/ends.h"

#define USER		1000
#define OTHER_USER	1001
#define SPARE_ADDRESS	"192.168.77.1"

/* A name that tries to end a string, a line and a terminal's calm, and how it must show. */
#define HOSTILE_NAME	"rxe\"\n\033[2J\\\xff\xc3}"
#define HOSTILE_SHOWN	"rxe\"\\x0a\\x1b[2J\\x5c\\xff\\xc3}"

struct command {
	pid_t pid;
	int out_fd, err_fd;
	/* After finish(), which fails the test if either is more than ASCII text */
	char *out, *err;
	struct json_object *json;	/* of the first line of @out, if that is JSON */
};

/* @prepare, if not NULL, runs in the child.  The line is split at spaces. */
#define PRINTF(string) __attribute__((format(printf, string, string + 1)))
struct command start(void (*prepare)(void), const char *line, ...) PRINTF(2);
struct command finish(struct command command, int status);
char *output_so_far(const struct command *command);
#define rvctl(status, prepare, ...) finish(start(prepare, __VA_ARGS__), status)
/* Through bash. */
char *shell(const char *line, ...) PRINTF(1);
char *text(const char *template, ...) PRINTF(1);
char *read_file(const char *path);

/* Whether the driver must offer RV_CAP_USER_MR.  It is not asked, as it may be wrong. */
bool kernel_leases_mrs(void);
/* Whether the adapter leaves rv only fast registration, of 512 pages at most. */
bool regions_are_small(void);
/* Skips the case on such an adapter. */
void need_large_regions(void);
void become(uid_t uid);
void as_user(void);
/*
 * A device on a dummy interface, both of which go when the case ends.  libibverbs
 * finds one of the test adapter only if @name begins with "rxe".
 */
void add_spare_device(const char *name);

#define EVENTUALLY(condition) for (int naps = 0; !(condition); naps++) nap(naps, #condition)
void nap(int naps, const char *condition);

#define CHECK_HAS(output, part)	CHECK(has(output, part))
#define CHECK_TEXT(got, wanted)	CHECK(reads_as(got, wanted))
bool reads_as(const char *output, const char *wanted);
bool has(const char *output, const char *part);

struct json_object *member(struct json_object *object, const char *key);
uint64_t number(struct json_object *object, const char *key);
double real(struct json_object *object, const char *key);
const char *string(struct json_object *object, const char *key);
size_t length(struct json_object *object, const char *key);
/* The one element of the array @list whose @key reads @value. */
struct json_object *element(struct json_object *object, const char *list, const char *key,
			    const char *value);

#endif /* RVCTL_TESTS_COMMAND_H */
