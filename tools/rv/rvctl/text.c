// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Building strings, and making foreign ones safe to print. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rvctl.h"

void free_text(char **text)
{
	free(*text);
}

void *must(void *allocation)
{
	if (!allocation) {
		fputs("rvctl: out of memory\n", stderr);
		exit(EXIT_FAULT);
	}
	return allocation;
}

char *vformat(const char *template, va_list args)
{
	char *text;

	return must(vasprintf(&text, template, args) < 0 ? NULL : text);
}

char *format(const char *template, ...)
{
	va_list args;
	char *text;

	va_start(args, template);
	text = vformat(template, args);
	va_end(args);
	return text;
}

/*
 * Any user can name a process, and root reads the name.  One rule serves every
 * output, so that a name is also harmless after "jq -r" and the same everywhere:
 * printable ASCII stays, and the backslash and all other bytes become \xNN.
 */
char *printable(const char *text)
{
	char *result = must(malloc(4 * strlen(text) + 1)), *end = result;

	for (; *text; text++) {
		unsigned char byte = *text;

		if (byte < ' ' || byte > '~' || byte == '\\')
			end += sprintf(end, "\\x%02x", byte);
		else
			*end++ = byte;
	}
	*end = 0;
	return result;
}

char *format_bytes(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;

	for (; bytes >= KIB && unit < ARRAY_SIZE(units) - 1; unit++)
		bytes /= KIB;
	return format("%.*f %s", unit ? 1 : 0, bytes, units[unit]);
}

char *format_duration(double ns)
{
	if (ns >= 1e9)
		return format("%.2f s", ns / 1e9);
	return ns >= 1e6 ? format("%.1f ms", ns / 1e6) : format("%.1f us", ns / 1e3);
}

void complain(const char *template, ...)
{
	char *raw, *text;
	va_list args;

	va_start(args, template);
	raw = vformat(template, args);
	va_end(args);
	text = printable(raw);
	fflush(stdout);
	fprintf(stderr, "rvctl: %s\n", text);
	free(text);
	free(raw);
}

void (*before_dying)(const char *message);

void die(enum exit_status status, const char *template, ...)
{
	void (*last_act)(const char *message) = before_dying;
	va_list args;
	char *message;

	va_start(args, template);
	message = vformat(template, args);
	va_end(args);
	before_dying = NULL;
	if (last_act)
		last_act(message);
	complain("%s", message);
	exit(status);
}
