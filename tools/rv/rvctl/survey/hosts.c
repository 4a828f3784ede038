// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <arpa/inet.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hosts.h"

#define DIGITS		"0123456789"
#define LETTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SEPARATORS	" \t\n\r\f\v,;\"'"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define MAX_DIGITS	9

struct reader {
	struct hosts *hosts;
	const char *place;	/* begins each complaint */
	const char *word;
	size_t expanded;	/* names that the word has given */
};

static void __noreturn refuse(const struct reader *reader, const char *why)
{
	die(EXIT_USAGE, "%s\"%.80s\" %s", reader->place, reader->word, why);
}

static bool has_only(const char *text, const char *allowed)
{
	return !text[strspn(text, allowed)];
}

static int compare_names(const void *one, const void *other)
{
	return strcasecmp(one, other);
}

static void add_name(struct reader *reader, const char *name)
{
	struct hosts *hosts = reader->hosts;
	struct in_addr address;

	if (!*name || *name == '-' || !has_only(name, LETTERS DIGITS "-._:%"))
		refuse(reader, "is not a host's name or address");
	/* The resolver would take "4" for 0.0.0.4, and a leading zero for octal. */
	if (has_only(name, DIGITS ".") && !inet_pton(AF_INET, name, &address))
		refuse(reader, "is not an IPv4 address: four numbers, without leading zeros");
	if (++reader->expanded > MAX_HOSTS)
		refuse(reader, "stands for more than 65536 hosts");
	if (tfind(name, &hosts->seen, compare_names))
		return;
	if (hosts->count == MAX_HOSTS)
		refuse(reader, "makes more than 65536 hosts");

	hosts->names = hosts->names ?: must(calloc(MAX_HOSTS, sizeof(*hosts->names)));
	hosts->names[hosts->count] = must(strdup(name));
	must(tsearch(hosts->names[hosts->count++], &hosts->seen, compare_names));
}

static void __noreturn refuse_range(const struct reader *reader)
{
	refuse(reader, "has a bad range; write it as in node[01-08,12]");
}

static const char *read_bound(const struct reader *reader, const char *text, unsigned long *bound)
{
	size_t digits = strspn(text, DIGITS);

	if (!digits || digits > MAX_DIGITS)
		refuse_range(reader);
	*bound = strtoul(text, NULL, 10);
	return text + digits;
}

/* Slurm's and pdsh's notation.  The first bound gives the width. */
static void expand(struct reader *reader, const char *pattern)
{
	const char *open = strchr(pattern, '['), *close, *next = open;

	/* This also bounds the recursion, as each range leaves a digit. */
	if (strcspn(pattern, "[") >= HOST_ROOM)
		refuse(reader, "is too long for a host's name");
	if (!open) {
		add_name(reader, pattern);
		return;
	}
	close = strchr(open, ']');
	if (!close)
		refuse_range(reader);
	while (next != close) {
		int width = strspn(next + 1, DIGITS);
		unsigned long first, last;

		next = read_bound(reader, next + 1, &first);
		last = first;
		if (*next == '-')
			next = read_bound(reader, next + 1, &last);
		if (last < first || (*next != ',' && next != close))
			refuse_range(reader);
		for (; first <= last; first++) {
			scoped_text *name = format("%.*s%0*lu%s", (int)(open - pattern), pattern,
						   width, first, close + 1);

			expand(reader, name);
		}
	}
}

/* A comma between brackets separates nothing. */
static size_t word_length(const char *text)
{
	bool inside = false;
	size_t length = 0;

	for (; text[length]; length++) {
		if (strchr(SEPARATORS, text[length]) && !(inside && text[length] == ','))
			break;
		inside = text[length] == '[' || (inside && text[length] != ']');
	}
	return length;
}

/* Open MPI's "slots=4", and the like. */
static bool is_setting(const char *word)
{
	size_t key = strspn(word, LETTERS "-_");

	return key && word[key] == '=';
}

/* MPICH's and Intel MPI's "node1:4".  An IPv6 address has more colons. */
static void cut_rank_count(char *word)
{
	char *colon = strchr(word, ':');

	if (colon && colon[1] && has_only(colon + 1, DIGITS))
		*colon = 0;
}

/* @first is whether no host comes before @text, to which a setting could belong. */
static void add_words(struct hosts *hosts, const char *place, const char *text, bool first)
{
	for (; *(text += strspn(text, SEPARATORS)); first = false) {
		scoped_text *word = must(strndup(text, word_length(text)));
		struct reader reader = { hosts, place, word, 0 };

		text += strlen(word);
		if (!first && is_setting(word))
			continue;
		cut_rank_count(word);
		expand(&reader, word);
	}
}

void hosts_add_operand(struct hosts *hosts, const char *operand)
{
	add_words(hosts, "", operand, !hosts->count);
}

static char *read_text(const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	char *text = NULL;
	ssize_t length;
	size_t room;

	length = file ? getdelim(&text, &room, 0, file) : -1;
	if (!file || ferror(file))
		die(EXIT_USAGE, "cannot read %s: %m", path);
	if (length > 0 && !text[length - 1])
		die(EXIT_USAGE, "%s is UTF-16 or binary; save it as plain text", path);
	if (file != stdin)
		fclose(file);
	if (length > 0)
		return text;
	free(text);
	return format("%s", "");
}

void hosts_add_file(struct hosts *hosts, const char *path)
{
	scoped_text *text = read_text(path);
	const char *line = text;

	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	for (size_t number = 1; *line; number++) {
		scoped_text *words = must(strndup(line, strcspn(line, "#\r\n")));
		scoped_text *place = format("%s, line %zu: ", path, number);

		add_words(hosts, place, words, true);
		line += strcspn(line, "\r\n");
		line += *line == '\r';
		line += *line == '\n';
	}
}
