// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <stdio.h>

#include "doctor.h"

#define PERSONALITY	"/sys/module/rdma_rxe/parameters/personality"

rlim_t memlock;

void write_file(const char *path, const char *content)
{
	FILE *file = fopen(path, "w");

	CHECK(file && fputs(content, file) >= 0);
	CHECK_OK(fclose(file));
}

void restore_personality(void)
{
	write_file(PERSONALITY, getenv("RV_PERSONALITY"));
}

void add_spare_like(const char *personality)
{
	atexit(restore_personality);
	write_file(PERSONALITY, personality);
	add_spare_device("rxe_spare");
}

const char *said(struct command doctor, const char *check, const char *status)
{
	struct json_object *line = element(doctor.json, "checks", "check", check);

	printf("# %s: %s\n", check, string(line, "finding"));
	CHECK_TEXT(string(line, "status"), status);
	return string(line, "finding");
}

struct command check_says_nothing(struct command doctor)
{
	struct json_object *checks = member(doctor.json, "checks");

	for (size_t i = 0; i < json_object_array_length(checks); i++) {
		struct json_object *line = json_object_array_get_idx(checks, i);

		if (strcmp(string(line, "status"), "ok"))
			printf("# %s: %s\n", string(line, "check"), string(line, "finding"));
		CHECK_TEXT(string(line, "status"), "ok");
	}
	return doctor;
}

struct command check_is_quiet(void (*prepare)(void), const char *arguments)
{
	write_psm3(WITH_RV, true);
	return check_says_nothing(rvctl(0, prepare, DOCTOR " %s", arguments));
}

void write_psm3(const char *path, bool with_rv)
{
	FILE *file = fopen(path, "w");

	CHECK(file);
	fprintf(file, "%cPSM3_DEVICES%c%s%c", 0, 0, with_rv ? "/dev/rv" : "", 0);
	CHECK_OK(fclose(file));
}

void check_names(struct command doctor, const char *fault, const char *status,
		 const char *finding, const char *remedy)
{
	struct json_object *check = element(doctor.json, "checks", "status", status);

	CHECK_TEXT(string(check, "check"), fault);
	CHECK_HAS(string(check, "finding"), finding);
	CHECK_HAS(string(check, "remedy"), remedy);
	CHECK(!strstr(doctor.out, strcmp(status, "failed") ? "\"failed\"" : "\"warning\""));
	CHECK_TEXT(string(doctor.json, "healthy"), strcmp(status, "failed") ? "true" : "false");
}

void check_fails(void (*prepare)(void), const char *arguments, const char *fault,
		 const char *finding, const char *remedy)
{
	write_psm3(WITH_RV, true);
	check_names(rvctl(1, prepare, DOCTOR " %s", arguments), fault, "failed", finding, remedy);
}

void check_warns(void (*prepare)(void), const char *arguments, const char *fault,
		 const char *finding, const char *remedy)
{
	write_psm3(WITH_RV, true);
	check_names(rvctl(0, prepare, DOCTOR " %s", arguments), fault, "warning", finding, remedy);
}

void as_limited_user(void)
{
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ memlock, memlock }));
	as_user();
}
