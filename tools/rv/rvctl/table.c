// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Records as aligned columns. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "record.h"

static char *format_time(uint64_t ns)
{
	time_t seconds = ns / NS_PER_SECOND;
	char text[32];

	strftime(text, sizeof(text), "%FT%T", gmtime(&seconds));
	return format("%s.%06" PRIu64 "Z", text, ns % NS_PER_SECOND / 1000);
}

char *field_text(const struct field *field, const void *record)
{
	const void *value = (const char *)record + field->offset;
	const uint64_t *number = value;
	const double *real = value;

	switch (field->type) {
	case FIELD_BYTES:
		return format_bytes(*number);
	case FIELD_HEX:
		return format("%#" PRIx64, *number);
	case FIELD_ID:
		return *number ? format("%016" PRIx64, *number) : format("%s", "");
	case FIELD_TIME:
		return format_time(*number);
	case FIELD_DURATION:
		return format_duration(*number);
	case FIELD_CHOICE:
		return format("%s", choice_name(field->choices, *number));
	case FIELD_FLAG:
		return format("%s", *number ? "yes" : "no");
	case FIELD_TEXT:
		return printable(value);
	case FIELD_REAL:
		return format("%.1f", *real);
	case FIELD_BYTE_RATE:
		return format_bytes(*real);
	default:
		return format("%" PRIu64, *number);
	}
}

static bool is_dash(const struct field *field, const void *record)
{
	const char *value = (const char *)record + field->offset;

	if (field->type == FIELD_TEXT)
		return field->sparse && !*value;
	if (field->type == FIELD_REAL)
		return field->sparse && !*(const double *)value;
	return field->sparse && !*(const uint64_t *)value;
}

/* Row 0 holds the headings. */
static char *cell(const struct records *records, const struct field *field, size_t row)
{
	const void *record;

	if (!row)
		return format("%s", field->heading);
	record = record_at(records, row - 1);
	return is_dash(field, record) ? format("-") : field_text(field, record);
}

/* 0 leaves the column out. */
static int column_width(const struct records *records, const struct field *field)
{
	bool wanted = false;
	size_t width = 0;

	for (size_t row = 0; row <= records->count; row++) {
		char *text = cell(records, field, row);

		width = MAX(width, strlen(text));
		wanted |= row && !is_dash(field, record_at(records, row - 1));
		free(text);
	}
	return wanted ? width : 0;
}

/* Padding is held back until text follows it, so that no line ends in spaces. */
static void print_row(const struct records *records, const int *widths, size_t row)
{
	int padding = 0;

	for (const struct field *field = records->fields; field->key; field++, widths++) {
		bool left = field->type == FIELD_TEXT || field->type == FIELD_CHOICE;
		char *text;
		int spare;

		if (!*widths)
			continue;
		text = cell(records, field, row);
		spare = *widths - strlen(text);
		printf("%*s%s", padding + 2 + (left ? 0 : spare), "", text);
		padding = left ? spare : 0;
		free(text);
	}
	putchar('\n');
}

void print_table(const char *title, const struct records *records)
{
	size_t columns = 0;
	int *widths;

	printf("%s:%s\n", title, records->count ? "" : " none");
	if (!records->count)
		return;

	while (records->fields[columns].key)
		columns++;
	widths = must(calloc(columns, sizeof(*widths)));
	for (size_t i = 0; i < columns; i++)
		if (records->fields[i].heading)
			widths[i] = column_width(records, &records->fields[i]);
	for (size_t row = 0; row <= records->count; row++)
		print_row(records, widths, row);
	free(widths);
}
