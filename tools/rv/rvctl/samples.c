// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Collecting the samples of metrics, and printing them in Prometheus's text format. */
#include <stdlib.h>
#include <string.h>

#include "metrics.h"

/* Returns the new metric's array of samples. */
struct json_object *add_metric(struct json_object *all, const char *name, const char *help)
{
	struct json_object *metric = must(json_object_new_object());
	struct json_object *samples = json_object_new_array();
	bool counter = !strcmp(strrchr(name, '_'), "_total");

	json_add(metric, "type", json_text(counter ? "counter" : "gauge"));
	json_add(metric, "help", json_text(help));
	json_add(metric, "samples", samples);
	json_add(all, name, metric);
	return samples;
}

/* Returns the new sample's labels. */
struct json_object *add_labelled(struct json_object *samples, const struct field *fields,
				 const void *record, struct json_object *value)
{
	struct json_object *sample = must(json_object_new_object());
	struct json_object *labels = must(json_object_new_object());

	for (const struct field *field = fields; field->key; field++) {
		char *text = field_text(field, record);

		json_add(labels, field->key, json_object_new_string(text));
		free(text);
	}
	json_add(sample, "labels", labels);
	json_add(sample, "value", value);
	json_append(samples, sample);
	return labels;
}

struct json_object *add_sample(struct json_object *samples, const struct field *fields,
			       const void *record, uint64_t value)
{
	return add_labelled(samples, fields, record, json_object_new_uint64(value));
}

static const char *member_text(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static void print_sample(FILE *out, const char *name, struct json_object *sample)
{
	char separator = '{';

	fputs(name, out);
	json_object_object_foreach(json_object_object_get(sample, "labels"), label, value) {
		fprintf(out, "%c%s=\"", separator, label);
		for (const char *text = json_object_get_string(value); *text; text++) {
			if (*text == '"' || *text == '\\')
				putc('\\', out);
			putc(*text, out);
		}
		putc('"', out);
		separator = ',';
	}
	fprintf(out, "%s %s\n", separator == ',' ? "}" : "", member_text(sample, "value"));
}

/* Frees @all. */
void print_metrics(FILE *out, struct json_object *all)
{
	if (want_json) {
		print_json(out, all);
		return;
	}
	json_object_object_foreach(all, name, metric) {
		struct json_object *samples = json_object_object_get(metric, "samples");

		fprintf(out, "# HELP %s %s\n", name, member_text(metric, "help"));
		fprintf(out, "# TYPE %s %s\n", name, member_text(metric, "type"));
		for (size_t i = 0; i < json_object_array_length(samples); i++)
			print_sample(out, name, json_object_array_get_idx(samples, i));
	}
	json_object_put(all);
}
