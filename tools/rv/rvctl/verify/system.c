// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

static __printf(1, 0) FILE *open_path(const char *template, va_list args)
{
	scoped_text *path = vformat(template, args);

	return fopen(path, "re");
}

void read_line(char *line, size_t room, const char *path, ...)
{
	va_list args;
	FILE *file;

	va_start(args, path);
	file = open_path(path, args);
	va_end(args);
	if (!file || !fgets(line, room, file))
		*line = 0;
	line[strcspn(line, "\n")] = 0;
	if (file)
		fclose(file);
}

static uint64_t parse_amount(const char *text)
{
	char *end;
	uint64_t number = strtoull(text, &end, 10);

	if (end == text)
		return NO_NUMBER;
	return strncmp(end, " kB", 3) ? number : number * KIB;
}

uint64_t read_number(const char *label, const char *path, ...)
{
	uint64_t number = NO_NUMBER;
	scoped_text *line = NULL;
	va_list args;
	size_t room;
	FILE *file;

	va_start(args, path);
	file = open_path(path, args);
	va_end(args);
	if (!file)
		return NO_NUMBER;
	while (number == NO_NUMBER && getline(&line, &room, file) > 0)
		if (!strncmp(line, label, strlen(label)))
			number = parse_amount(line + strlen(label));
	fclose(file);
	return number;
}
