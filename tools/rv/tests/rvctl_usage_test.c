// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl's command line, its manual page and its completion. */
#include <fcntl.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"

#define SOURCE RV_TOOLS_DIR "/rvctl/"

CASE(mistakes_are_explained)
{
	static const char *const mistakes[][2] = {
		{ "", "Commands:" },
		{ "shwo", "no command \"shwo\"" },
		{ "show nodes", "cannot show \"nodes\"" },
		{ "show --verbose", "does not understand --verbose" },
		{ "show --job", "--job needs a value" },
		{ "show --state broken", "no state \"broken\"; choose from idle, " },
		{ "show --user no-such-user", "no user \"no-such-user\"" },
		{ "top --peer node7", "--peer must be the IP address" },
		{ "history --peer lid:x", "a LID must be a number" },
		{ "history --global-id 4711", "--global-id must be 16 hexadecimal digits" },
		{ "history --batch-job=", "--batch-job is empty" },
		{ "history --batch-job 4711_3", "a task of an array" },
		{ "show --batch-job 4711_[1-5]", "JobIDRaw from sacct" },
		{ "history --batch-job 4711+1", "part of a heterogeneous job" },
		{ "history --batch-job 4711[].head", "a whole array" },
		{ "history --batch-job 4711,4712", "takes one ID" },
		{ "history --batch-job 4711\r", "not \"4711\\x0d\"" },
		{ "monitor --event fail", "no event \"fail\"; choose from missed, lost, " },
		{ "top -i -5", "--interval must be a number from 10" },
		{ "top -c 18446744073709551617", "--count must be a number" },
		{ "reconnect 1", "JOB PEER" },
		{ "ping", "name the other host" },
		{ "bw -l -s 4KB", "--size must be a number" },
		{ "bw -l -s 200M", "--size times --depth" },
		{ "verify", "name the other host" },
		{ "verify -l --checks data,dta", "no check \"dta\"; choose from data, burst, " },
		{ "verify -l --checks data,", "no check \"\"" },
		{ "verify -l --max-region 4K", "--max-region must be a number from 1048576" },
		{ "verify -l --reconnects 0", "--reconnects must be a number from 1" },
	};

	for (size_t i = 0; i < sizeof(mistakes) / sizeof(*mistakes); i++)
		CHECK_HAS(rvctl(2, NULL, "%s", mistakes[i][0]).err, mistakes[i][1]);
}

CASE(a_second_value_is_refused)
{
	static const char *const lines[][2] = {
		{ "survey -f /dev/null --file=/dev/null", "--file" },
		{ "survey -d rxe0 -d rxe0", "--device" },
		{ "verify --checks data --checks burst", "--checks" },
		{ "history --event lost --event failed", "--event" },
		{ "history --job 1 --job 2", "--job" },
		{ "history --batch-job 1 --batch-job 2", "--batch-job" },
		{ "show --global-id 0123456789abcdef --global-id 0123456789abcdef", "--global-id" },
		{ "show --state up --state failed", "--state" },
		{ "show -u 0 --user 1", "--user" },
		{ "top -c1 --peer lid:1 --peer lid:2", "--peer" },
		{ "doctor --pid 1 --pid 1", "--pid" },
	};

	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++)
		CHECK_HAS(rvctl(2, NULL, "%s", lines[i][0]).err,
			  text("%s is given twice", lines[i][1]));
}

CASE(flags_and_the_options_of_the_first_release_can_be_repeated)
{
	static const char *const lines[][2] = {
		{ "show", "--job 1" },
		{ "top", "--job 1 -i 10 -c 1" },
		{ "metrics", "-o /dev/null --peers" },
		{ "reconnect", "-w 1" },
		{ "doctor", "-d rxe0 --libfabric /dev/null" },
		{ "ping", "-l -d rxe0 -p 1 -w 1 -s 1 -c 1 -i 1" },
		{ "bw", "-d rxe0 -p 1 -w 1 -s 1 -q 1 -t 1 -c 1" },
		{ "monitor", "-j -a" },
	};

	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++)
		shell("rvctl %s %s %s --help", lines[i][0], lines[i][1], lines[i][1]);
	CHECK_HAS(rvctl(5, NULL, "show --job 4000000001 --job 4000000002").err, "job 4000000002");
}

static void onto_a_full_disk(void)
{
	dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO);
}

CASE(version_and_write_errors)
{
	CHECK_TEXT(rvctl(0, NULL, "--version").out, "rvctl " RV_VERSION "\n");
	CHECK_HAS(rvctl(1, onto_a_full_disk, "show").err, "No space left");
}

CASE(manual_has_every_option)
{
	char *page = shell("tr -d '\\\\' <" SOURCE "rvctl.8"), *help = rvctl(0, NULL, "--help").out;
	int options_seen = 0;

	for (char *line = strstr(help, "Commands:"); (line = strstr(line + 1, "\n  "));) {
		char *usage = rvctl(0, NULL, "%.*s -h", (int)strcspn(line + 3, " "), line + 3).out;

		for (; (usage = strstr(usage + 1, " --")); options_seen++)
			CHECK_HAS(page, strndup(usage, 1 + strcspn(usage + 1, " ")));
	}
	CHECK(options_seen > 30);
}

static char *complete(const char *words)
{
	return shell(". " SOURCE "completion.bash; set +e; COMP_WORDS=(rvctl %s); %s", words,
		     "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _rvctl; printf %s \"${COMPREPLY[*]}\"");
}

CASE(every_check_of_verify_is_in_the_manual_and_is_completed)
{
	char *page = shell("tr -d '\\\\' <" SOURCE "rvctl.8");
	char *all = complete("verify --checks ''");
	char *names = strstr(rvctl(2, NULL, "verify --checks none").err, "from ") + 5;

	for (char *name = strtok(names, "\n, "); name; name = strtok(NULL, "\n, ")) {
		CHECK_HAS(page, name);
		CHECK_HAS(all, name);
	}
}

CASE(completion)
{
	struct end a, b;

	ends_open(&a, &b);
	CHECK_TEXT(complete("-j re"), "reconnect");
	CHECK_TEXT(complete("bw --t"), "--timeout --time");
	CHECK_TEXT(complete("verify --m"), "--max-region");
	CHECK_TEXT(complete("verify --checks rev"), "revoke-unmap revoke-close");
	CHECK_TEXT(complete("show pe"), "peers");
	CHECK_TEXT(complete("show --state cl"), "closed closing");
	CHECK_TEXT(complete("history --event re"), "restored refused");
	CHECK_HAS(complete("top --peer ''"), b.port.address);
	CHECK_HAS(complete("history --global-id ''"), string(look_at(&a).job, "global_id"));
	CHECK_TEXT(complete("doctor -d rx"), a.port.device);
	CHECK_TEXT(complete(text("reconnect -w 5 %d ''", look_at(&a).id)), b.port.address);
}

CASE(completion_takes_no_address_from_a_summary)
{
	char *expected = "";
	struct end a;
	uint8_t *gid;

	options.qps_per_peer = 1;
	end_open(&a, node_address(0));
	gid = memmem(&a.addr, sizeof(a.addr), a.port.gid, sizeof(a.port.gid));
	for (int i = 1; i <= 17; i++) {
		memcpy(gid + 12, (uint8_t[]){ 10, 0, 0, i }, 4);
		CHECK_OK(rv_peer_add(a.endpoint, &a.addr, &a.peer));
		expected = text("%s 10.0.0.%d", expected, i);
	}
	EVENTUALLY(strstr(rvctl(0, NULL, "show").out, "Of 17 peers"));
	CHECK_TEXT(complete("top --peer ''"), expected + 1);
}
