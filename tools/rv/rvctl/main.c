// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl: choosing the command. */
#include <stdio.h>
#include <string.h>

#include "rvctl.h"

static const struct command *const commands[] = {
	&show_command, &top_command, &history_command, &monitor_command,
	&metrics_command, &reconnect_command,
	&doctor_command, &ping_command, &bw_command, &verify_command, &survey_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: rvctl [--json] COMMAND [OPTION]... [OPERAND]...\n"
	      "       rvctl --help | --version\n\n"
	      "Watch and test the rv RDMA driver.\n\nCommands:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nSee rvctl COMMAND --help, and rvctl(8).\n", out);
}

static bool is_either(const char *word, const char *one, const char *other)
{
	return word && (!strcmp(word, one) || !strcmp(word, other));
}

static enum exit_status run(int argc, char **argv)
{
	for (; is_either(argv[0], "-j", "--json"); argc--, argv++)
		want_json = true;

	if (!argc) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (is_either(argv[0], "-h", "--help") || !strcmp(argv[0], "help")) {
		print_help(stdout);
		return EXIT_OK;
	}
	if (is_either(argv[0], "-V", "--version")) {
		puts("rvctl " RV_VERSION);
		return EXIT_OK;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i]->name))
			return commands[i]->run(parse_options(commands[i], argc, argv));
	die(EXIT_USAGE, "there is no command \"%s\"; see rvctl --help", argv[0]);
}

int main(int argc, char **argv)
{
	enum exit_status status = run(argc - 1, argv + 1);

	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAULT, "cannot write the output: %m");
	return status;
}
