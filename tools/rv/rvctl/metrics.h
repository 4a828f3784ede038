/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Metrics are collected as JSON, which is then printed as it is or in Prometheus's format. */
#ifndef RVCTL_METRICS_H
#define RVCTL_METRICS_H

#include "record.h"

/* samples.c */
struct json_object *add_metric(struct json_object *all, const char *name, const char *help);
struct json_object *add_labelled(struct json_object *samples, const struct field *fields,
				 const void *record, struct json_object *value);
struct json_object *add_sample(struct json_object *samples, const struct field *fields,
			       const void *record, uint64_t value);
void print_metrics(FILE *out, struct json_object *all);

/* faults.c */
void add_history_metrics(struct json_object *all);

#endif /* RVCTL_METRICS_H */
