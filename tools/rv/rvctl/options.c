// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A command's options and its --help, both from its table. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rvctl.h"

#define MAX_OPTIONS	16
#define FIRST_LONG	256	/* getopt's values for options without a letter */

bool want_json;
static bool want_help;

static const struct option_spec common_options[] = {
	{ "json", 'j', NULL, "report in JSON", .flag = &want_json },
	{ "help", 'h', NULL, "show this text", .flag = &want_help },
	{}
};

struct parser {
	const struct option_spec *specs[MAX_OPTIONS];
	struct option longs[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 2];
	bool seen[MAX_OPTIONS];
	int count;
};

/* Decimal, with K or M for multiples of 1024. */
uint64_t parse_number(const char *what, const char *text, uint64_t least, uint64_t most)
{
	uint64_t value, unit;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	unit = toupper(*end) == 'K' ? KIB : toupper(*end) == 'M' ? MIB : 1;
	if (!isdigit(*text) || errno || end[unit > 1] || value > most / unit ||
	    value * unit < least)
		die(EXIT_USAGE, "%s must be a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
		    what, least, most, text);
	return value * unit;
}

static void add_options(struct parser *parser, const struct option_spec *spec)
{
	for (; spec->name; spec++) {
		char *letters = strchr(parser->letters, 0);

		parser->specs[parser->count] = spec;
		parser->longs[parser->count] = (struct option){
			.name = spec->name,
			.has_arg = spec->argument ? required_argument : no_argument,
			.val = spec->letter ?: FIRST_LONG + parser->count,
		};
		parser->count++;
		if (spec->letter)
			sprintf(letters, "%c%s", spec->letter, spec->argument ? ":" : "");
	}
}

static void print_help(const struct command *command, const struct parser *parser)
{
	printf("Usage: rvctl %s [OPTION]...%s%s\n\n%c%s.\n\nOptions:\n", command->name,
	       *command->operands ? " " : "", command->operands, toupper(*command->summary),
	       command->summary + 1);
	for (int i = 0; i < parser->count; i++) {
		const struct option_spec *spec = parser->specs[i];
		char *usage = format("--%s %s", spec->name, spec->argument ?: "");

		if (spec->letter)
			printf("  -%c, %-20s%s\n", spec->letter, usage, spec->help);
		else
			printf("      %-20s%s\n", usage, spec->help);
		free(usage);
	}
}

static void store(const struct option_spec *spec)
{
	char *name = format("--%s", spec->name);

	if (spec->flag)
		*spec->flag = true;
	else if (spec->text)
		*spec->text = optarg;
	else
		*spec->number = parse_number(name, optarg, spec->least, spec->most);
	free(name);
}

static bool is_repeatable(const struct command *command, const struct option_spec *spec)
{
	for (const char *const *name = command->repeatable; name && *name; name++)
		if (!strcmp(*name, spec->name))
			return true;
	return spec->flag;
}

static void take_option(const struct command *command, struct parser *parser, int index)
{
	const struct option_spec *spec = parser->specs[index];

	if (parser->seen[index] && !is_repeatable(command, spec))
		die(EXIT_USAGE, "--%s is given twice, and %s takes only one", spec->name,
		    command->name);
	parser->seen[index] = true;
	store(spec);
}

/* Returns the operands. */
char **parse_options(const struct command *command, int argc, char **argv)
{
	struct parser parser = { .letters = ":" };
	int found;

	add_options(&parser, command->options);
	add_options(&parser, common_options);
	while ((found = getopt_long(argc, argv, parser.letters, parser.longs, NULL)) != -1) {
		if (found == ':')
			die(EXIT_USAGE, "%s needs a value", argv[optind - 1]);
		if (found == '?')
			die(EXIT_USAGE, "%s does not understand %s; see rvctl %s --help",
			    command->name,
			    optopt && !strchr(argv[optind - 1], '=') ? format("-%c", optopt) :
								       argv[optind - 1],
			    command->name);
		for (int i = 0; i < parser.count; i++)
			if (parser.longs[i].val == found)
				take_option(command, &parser, i);
	}
	if (want_help) {
		print_help(command, &parser);
		exit(EXIT_OK);
	}
	if (argc - optind < command->least_operands || argc - optind > command->most_operands)
		die(EXIT_USAGE, "usage: rvctl %s [OPTION]... %s", command->name, command->operands);
	return argv + optind;
}
