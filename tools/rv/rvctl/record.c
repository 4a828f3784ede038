// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Growing arrays of records, and the names of choices. */
#include <stdlib.h>
#include <string.h>

#include "record.h"

/* Returns a zeroed record, and may move the earlier ones. */
void *records_add(struct records *records)
{
	if (records->count == records->room) {
		records->room = 2 * records->room ?: 4;
		records->items = must(reallocarray(records->items, records->room, records->size));
	}
	return memset(record_at(records, records->count++), 0, records->size);
}

void records_sort(struct records *records, int (*compare)(const void *, const void *))
{
	if (records->count)
		qsort(records->items, records->count, records->size, compare);
}

/* @records is sorted by @compare. */
void *records_find(const struct records *records, const void *key,
		   int (*compare)(const void *, const void *))
{
	if (!records->count)
		return NULL;
	return bsearch(key, records->items, records->count, records->size, compare);
}

/* The others keep their order. */
void records_remove(struct records *records, bool (*unwanted)(const void *record))
{
	size_t kept = 0;

	for (size_t i = 0; i < records->count; i++)
		if (!unwanted(record_at(records, i)))
			memmove(record_at(records, kept++), record_at(records, i), records->size);
	records->count = kept;
}

void records_free(struct records *records)
{
	free(records->items);
	*records = (struct records){ .fields = records->fields, .size = records->size };
}

size_t count_choices(const char *const *choices)
{
	size_t count = 0;

	while (choices[count])
		count++;
	return count;
}

const char *choice_name(const char *const *choices, uint64_t index)
{
	return index < count_choices(choices) ? choices[index] : "unknown";
}

int find_choice(const char *const *choices, const char *name)
{
	for (int i = 0; choices[i]; i++)
		if (!strcmp(choices[i], name))
			return i;
	return -1;
}

char *list_choices(const char *const *choices)
{
	char *list = format("%s", *choices);

	while (*++choices) {
		scoped_text *before = list;

		list = format("%s, %s", before, *choices);
	}
	return list;
}
