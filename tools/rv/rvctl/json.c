// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Records as JSON. */
#include <stdlib.h>

#include "record.h"

/* @key must outlive @object. */
void json_add(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add_ex(object, key, must(value), JSON_C_OBJECT_KEY_IS_CONSTANT))
		must(NULL);
}

void json_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, must(value)))
		must(NULL);
}

static struct json_object *take_string(char *text)
{
	struct json_object *string = json_object_new_string(text);

	free(text);
	return string;
}

struct json_object *json_text(const char *text)
{
	return take_string(printable(text));
}

struct json_object *json_real(double value)
{
	char *text = format("%.9g", value);
	struct json_object *real = json_object_new_double_s(value, text);

	free(text);
	return real;
}

static struct json_object *field_json(const struct field *field, const void *record)
{
	const void *value = (const char *)record + field->offset;

	switch (field->type) {
	case FIELD_NUMBER:
	case FIELD_BYTES:
	case FIELD_DURATION:
		return json_object_new_uint64(*(const uint64_t *)value);
	case FIELD_FLAG:
		return json_object_new_boolean(!!*(const uint64_t *)value);
	case FIELD_REAL:
	case FIELD_BYTE_RATE:
		return json_real(*(const double *)value);
	default:
		return take_string(field_text(field, record));
	}
}

void json_add_fields(struct json_object *object, const struct field *fields, const void *record)
{
	for (const struct field *field = fields; field->key; field++)
		if (*field->key)
			json_add(object, field->key, field_json(field, record));
}

struct json_object *record_json(const struct field *fields, const void *record)
{
	struct json_object *object = must(json_object_new_object());

	json_add_fields(object, fields, record);
	return object;
}

struct json_object *records_json(const struct records *records)
{
	struct json_object *array = must(json_object_new_array());

	for (size_t i = 0; i < records->count; i++)
		json_append(array, record_json(records->fields, record_at(records, i)));
	return array;
}

/* Prints one line, and frees @object. */
void print_json(FILE *out, struct json_object *object)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);

	fprintf(out, "%s\n", (char *)must((char *)text));
	json_object_put(object);
}
