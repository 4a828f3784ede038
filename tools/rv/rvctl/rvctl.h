/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What all of rvctl's commands share. */
#ifndef RVCTL_H
#define RVCTL_H

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define __printf(string, first)	__attribute__((__format__(printf, string, first)))
#define __always_unused		__attribute__((__unused__))
#define __noreturn		__attribute__((__noreturn__))

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define NS_PER_SECOND UINT64_C(1000000000)

/* rvctl(8) lists these. */
enum exit_status {
	EXIT_OK,
	EXIT_FAULT,
	EXIT_USAGE,
	EXIT_NO_DRIVER,
	EXIT_DENIED,
	EXIT_NOT_FOUND,
	EXIT_INCOMPLETE,
};

/* Exactly one of @flag, @number and @text is set.  A list ends with an empty entry. */
struct option_spec {
	const char *name;
	char letter;
	const char *argument;
	const char *help;
	bool *flag;
	uint64_t *number;
	uint64_t least, most;
	const char **text;
};

#define DEVICE_OPTION(variable) \
	{ "device", 'd', "NAME", "IP address, interface or DEVICE[/PORT[/GID_INDEX]]", \
	  .text = variable }

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const struct option_spec *options;
	/* Release 1.0.0 took the last of several values for these.  Others may have only one. */
	const char *const *repeatable;
	int least_operands, most_operands;
	enum exit_status (*run)(char **operands);
};

extern const struct command show_command, top_command, metrics_command, reconnect_command,
			    doctor_command, ping_command, bw_command, verify_command,
			    survey_command, history_command, monitor_command;

/* options.c */
extern bool want_json;
char **parse_options(const struct command *command, int argc, char **argv);
uint64_t parse_number(const char *what, const char *text, uint64_t least, uint64_t most);

/* text.c */
void free_text(char **text);
/* "scoped_text *name" is a string that is freed when the variable goes out of scope. */
#define scoped_text __attribute__((__cleanup__(free_text))) char
void *must(void *allocation);
char *vformat(const char *template, va_list args) __printf(1, 0);
char *format(const char *template, ...) __printf(1, 2);
char *printable(const char *text);
char *format_bytes(double bytes);
char *format_duration(double ns);
void complain(const char *template, ...) __printf(1, 2);
/* If set, die() calls it once with its message, and exits when it returns. */
extern void (*before_dying)(const char *message);
void __noreturn die(enum exit_status status, const char *template, ...) __printf(2, 3);

/* clock.c */
extern volatile sig_atomic_t interrupted;
void catch_interrupts(void);
double now(void);
int ms_until(double deadline);
void sleep_until(double deadline);

#endif /* RVCTL_H */
