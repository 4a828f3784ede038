// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The report as JSON.  Its keys are an interface: only add to them. */
#include <string.h>

#include "report.h"
#include "room.h"

size_t report_count(const struct report *report, enum status status)
{
	const struct trial *trial;
	size_t count = 0;

	for_each_record(trial, &report->trials)
		count += trial_result(trial).status == status;
	return count;
}

enum status report_status(const struct report *report)
{
	if (report->error || report_count(report, STATUS_FAILED))
		return STATUS_FAILED;
	return report_count(report, STATUS_SKIPPED) ? STATUS_SKIPPED : STATUS_PASSED;
}

static void add_fields(struct json_object *object, const struct field *fields, const void *record)
{
	struct json_object *all = record_json(fields, record);

	for (const struct field *field = fields; field->key; field++)
		json_add(object, field->key,
			 json_object_get(json_object_object_get(all, field->key)));
	json_object_put(all);
}

/* The names may come from the other side, and so are text like any other. */
static struct json_object *parameters_json(const struct node *node)
{
	struct json_object *object = must(json_object_new_object());
	scoped_text *lines = format("%s", node->parameters);

	for (char *rest = lines, *value; (value = strsep(&rest, "\n"));) {
		scoped_text *name = printable(strsep(&value, "="));

		if (value && json_object_object_add(object, name, must(json_text(value))))
			must(NULL);
	}
	return object;
}

struct json_object *node_json(const struct node *node, enum role role)
{
	struct json_object *object = must(json_object_new_object());

	json_add(object, "role", json_text(role_names[role]));
	add_fields(object, node_fields, node);
	json_add(object, "parameters", parameters_json(node));
	json_add(object, "counters", record_json(counter_fields, &node->counters));
	return object;
}

static struct json_object *trial_json(const struct trial *trial)
{
	struct json_object *object = must(json_object_new_object());
	struct result result = trial_result(trial);

	json_add(object, "check", json_text(trial->check));
	json_add(object, "sender", json_text(role_names[trial->sender]));
	add_fields(object, result_fields, &result);
	json_add(object, "seconds", json_real(trial->seconds));
	if (trial->limit) {
		json_add(object, "region_bytes", json_object_new_uint64(trial->region_bytes));
		json_add(object, "limit", json_text(trial->limit->name));
		json_add(object, "limited_by", json_text(role_names[trial->limited_by]));
	}
	return object;
}

struct json_object *report_json(const struct report *report)
{
	struct json_object *all = must(json_object_new_object());
	struct json_object *checks = must(json_object_new_array());
	struct json_object *nodes = must(json_object_new_array());
	enum status status = report_status(report);
	const struct trial *trial;

	json_add(all, "status",
		 json_text(status == STATUS_SKIPPED ? "incomplete" : status_names[status]));
	for (status = 0; status < STATUSES; status++)
		json_add(all, status_names[status],
			 json_object_new_uint64(report_count(report, status)));
	if (report->error)
		json_add(all, "error", json_text(report->error));
	json_add(all, "role", json_text(role_names[report->role]));
	json_add(all, "seconds", json_real(report->seconds));

	for_each_record(trial, &report->trials)
		json_append(checks, trial_json(trial));
	json_add(all, "checks", checks);
	for (enum role role = 0; role < ROLES; role++)
		if (report->nodes[role].known)
			json_append(nodes, node_json(&report->nodes[role], role));
	json_add(all, "nodes", nodes);
	return all;
}
