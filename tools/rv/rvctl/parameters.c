// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The parameters of the loaded module. */
#include <glob.h>
#include <string.h>

#include "view.h"

static const struct field parameter_fields[] = {
	FIELD(parameter, name, TEXT, "NAME"),
	FIELD(parameter, value, TEXT, "VALUE"),
	{}
};

/* They are sorted by name.  One that cannot be read is left out. */
struct records parameters_read(void)
{
	struct records parameters = RECORDS(parameter, parameter_fields);
	glob_t files = {};

	glob("/sys/module/rv/parameters/*", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");
		struct parameter *parameter;

		if (!file)
			continue;
		parameter = records_add(&parameters);
		snprintf(parameter->name, sizeof(parameter->name), "%s",
			 basename(files.gl_pathv[i]));
		if (fgets(parameter->value, sizeof(parameter->value), file))
			parameter->value[strcspn(parameter->value, "\n")] = 0;
		fclose(file);
	}
	globfree(&files);
	return parameters;
}
