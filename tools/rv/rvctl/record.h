/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Records are plain structures, and a list of fields describes each kind once:
 * for reading it from netlink, and for printing it as a table or as JSON.
 */
#ifndef RVCTL_RECORD_H
#define RVCTL_RECORD_H

#include <json-c/json.h>
#include <stdio.h>

#include "rvctl.h"

enum field_type {
	FIELD_NUMBER,		/* uint64_t */
	FIELD_BYTES,		/* uint64_t, which tables scale */
	FIELD_HEX,		/* uint64_t; a string in JSON, whose readers round large numbers */
	FIELD_ID,		/* uint64_t; a string of 16 hexadecimal digits, or empty for 0 */
	FIELD_TIME,		/* uint64_t, nanoseconds since 1970; a string in UTC */
	FIELD_DURATION,		/* uint64_t, nanoseconds, which tables scale */
	FIELD_CHOICE,		/* uint64_t, an index into @choices */
	FIELD_FLAG,		/* uint64_t; true or false in JSON */
	FIELD_TEXT,		/* char[] of any bytes */
	FIELD_REAL,		/* double */
	FIELD_BYTE_RATE,	/* double, which tables scale */
};

/* A list of fields ends with an empty one. */
struct field {
	const char *key;		/* in JSON; "" keeps it out of that */
	enum field_type type;
	size_t offset, size;
	const char *heading;		/* NULL keeps it out of tables */
	uint16_t attribute;		/* RV_NL_A_*; 0 if rvctl works it out */
	const char *const *choices;	/* ends with NULL */
	bool sparse;			/* 0 or "" is a dash, and a column of those is left out */
};

#define NAMED_FIELD(name, record, member, field_type, ...) {			\
	.key = name, .type = FIELD_##field_type,				\
	.offset = offsetof(struct record, member),				\
	.size = sizeof(((struct record *)0)->member), .heading = __VA_ARGS__	\
}

#define FIELD(record, member, ...) NAMED_FIELD(#member, record, member, __VA_ARGS__)

struct records {
	const struct field *fields;
	size_t size;			/* of one record */
	size_t count, room;
	void *items;
};

#define RECORDS(record, list) ((struct records){ .fields = list, .size = sizeof(struct record) })

#define for_each_record(item, records)						\
	for (item = (records)->items;						\
	     item && item < (typeof(item))(records)->items + (records)->count; item++)

static inline void *record_at(const struct records *records, size_t index)
{
	return (char *)records->items + index * records->size;
}

void *records_add(struct records *records);
void records_sort(struct records *records, int (*compare)(const void *, const void *));
void *records_find(const struct records *records, const void *key,
		   int (*compare)(const void *, const void *));
void records_remove(struct records *records, bool (*unwanted)(const void *record));
void records_free(struct records *records);

size_t count_choices(const char *const *choices);
const char *choice_name(const char *const *choices, uint64_t index);
/* The index, or -1. */
int find_choice(const char *const *choices, const char *name);
char *list_choices(const char *const *choices);

char *field_text(const struct field *field, const void *record);
void print_table(const char *title, const struct records *records);

void json_add(struct json_object *object, const char *key, struct json_object *value);
void json_append(struct json_object *array, struct json_object *value);
struct json_object *json_text(const char *text);
struct json_object *json_real(double value);
void json_add_fields(struct json_object *object, const struct field *fields, const void *record);
struct json_object *record_json(const struct field *fields, const void *record);
struct json_object *records_json(const struct records *records);
void print_json(FILE *out, struct json_object *object);

#endif /* RVCTL_RECORD_H */
