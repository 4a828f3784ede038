// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* verify between two addresses of one guest: as it is, and with the faults of preload/faults.c. */
#include <libgen.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "lib/harness.h"
#include "rvctl/command.h"

#define TRIALS		16
#define INCOMPLETE	6
#define REPORT		"/tmp/rvctl-verify-report"

static const char *faults;
static int timeout_s;

static void with_faults(void)
{
	char *directory = dirname(realpath("/proc/self/exe", NULL));

	setenv("LD_PRELOAD", text("%s/preload/faults.so", directory), true);
	setenv("RV_FAULTS", faults, true);
}

static struct command serve(void (*prepare)(void), const char *flags)
{
	return start(prepare, "verify %s -w %d --listen %s", flags,
		     timeout_s ?: patience_ms() / 1000, node_address(0));
}

static struct command call(void (*prepare)(void), const char *flags)
{
	return start(prepare, "verify %s %s -w %d --device %s %s", flags,
		     strstr(flags, "--reconnects") ? "" : "--reconnects 1",
		     timeout_s ?: patience_ms() / 1000, node_address(1), node_address(0));
}

static struct json_object *trial(struct json_object *report, const char *check, const char *sender)
{
	for (size_t i = 0; i < length(report, "checks"); i++) {
		struct json_object *item = json_object_array_get_idx(member(report, "checks"), i);

		if (!strcmp(string(item, "check"), check) &&
		    !strcmp(string(item, "sender"), sender))
			return item;
	}
	return member(report, text("%s from the %s", check, sender));
}

static struct json_object *node(struct json_object *report, const char *role)
{
	return element(report, "nodes", "role", role);
}

static void check_region(struct json_object *report, const char *limit, const char *role,
			 uint64_t bytes)
{
	struct json_object *item = trial(report, "largest-aligned", "server");

	CHECK_TEXT(string(item, "limit"), limit);
	CHECK_TEXT(string(item, "limited_by"), role);
	CHECK_EQ(number(item, "region_bytes"), bytes);
	CHECK_EQ(number(item, "acknowledged_bytes"), bytes);
}

static void as_user_with_3_mib(void)
{
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 3 * MIB, 3 * MIB }));
	as_user();
}

static void check_nodes(struct json_object *report)
{
	struct json_object *server = node(report, "server"), *client = node(report, "client");

	CHECK_TEXT(string(server, "address"), node_address(0));
	CHECK_TEXT(string(client, "address"), node_address(1));
	CHECK_TEXT(string(server, "rvctl_version"), RV_VERSION);
	CHECK_TEXT(string(server, "module_version"), RV_VERSION);
	CHECK_TEXT(text("%s\n", string(server, "kernel")), shell("uname -r"));
	/* The test adapter keeps its driver's ID from user space. */
	if (!getenv("RV_PERSONALITY"))
		CHECK_TEXT(string(server, "provider"), "rdma_rxe");
	CHECK_TEXT(string(server, "link_layer"), "RoCE v2");
	CHECK_TEXT(string(server, "iommu"), "none");
	CHECK_TEXT(string(server, "registration"), regions_are_small() ? "fast" : "provider");
	CHECK_TEXT(string(member(server, "parameters"), "force_fr"), "N");
	CHECK_TEXT(string(client, "memlock"), "3145728");
	CHECK_EQ(number(server, "mtu"), 4096);
	CHECK(number(member(server, "counters"), "received_bytes") > 6 * MIB);
}

CASE(passes_as_a_user_and_leaves_other_jobs_alone)
{
	struct rv_stats stats = { .size = sizeof(stats) };
	struct json_object *report, *repair;
	struct command server;
	struct end a, b;
	char *page;

	ends_open(&a, &b);
	set_parameter("force_fr", 0);
	unlink(REPORT);
	server = serve(as_user, "--output " REPORT);
	report = finish(call(as_user_with_3_mib, "-j --reconnects 3"), 0).json;
	CHECK_TEXT(finish(server, 0).out, "");

	CHECK_TEXT(string(report, "status"), "passed");
	CHECK_EQ(number(report, "passed"), TRIALS);
	check_nodes(report);
	if (regions_are_small())
		check_region(report, "device", "server", 2 * MIB);
	else
		check_region(report, "memlock", "client", 3 * MIB);
	CHECK(number(trial(report, "burst", "client"), "events") >
	      190 * number(node(report, "server"), "qps_per_peer"));
	repair = trial(report, "repair", "server");
	CHECK(number(repair, "reconnects") >= 3 && number(repair, "failed_writes") >= 3);

	page = read_file(REPORT);
	CHECK_HAS(page, regions_are_small() ? "2.0 MiB, limited on the server" :
			"3.0 MiB, limited on the client by the memlock limit");
	CHECK_HAS(page, node_address(1));
	CHECK_HAS(page, "\nVerdict: passed (16 passed, 0 failed, 0 skipped");

	CHECK_OK(rv_get_stats(a.endpoint, &stats));
	CHECK_EQ(stats.repairs, 0);
	check_transfer(&a, &b);
}

CASE(passes_with_fast_registration)
{
	struct json_object *report;
	struct command client;

	set_parameter("force_fr", 1);
	set_parameter("max_fr_pages", 512);
	client = call(NULL, "");
	report = finish(serve(NULL, "-j"), 0).json;
	finish(client, 0);
	CHECK_EQ(number(report, "passed"), TRIALS);
	CHECK_TEXT(string(node(report, "client"), "registration"), "fast");
	check_region(report, "device", "server", 2 * MIB);
}

static void without_huge_pages(void)
{
	CHECK_OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
}

static void as_user_without_memlock(void)
{
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}));
	as_user();
}

static void check_skipped(struct json_object *item, const char *why, const char *remedy)
{
	CHECK_TEXT(string(item, "status"), "skipped");
	CHECK_HAS(string(item, "finding"), why);
	CHECK_HAS(string(item, "remedy"), remedy);
}

CASE(a_skip_is_explained_and_is_no_pass)
{
	struct command server = serve(without_huge_pages, "");
	struct json_object *report = finish(call(NULL, "-j --checks huge-pages"), INCOMPLETE).json;

	CHECK_HAS(finish(server, INCOMPLETE).out, "Verdict: incomplete (0 passed, 0 failed, 16 ");
	CHECK_TEXT(string(report, "status"), "incomplete");
	check_skipped(trial(report, "huge-pages", "client"), "on the server: the kernel gave no",
		      "transparent_hugepage/enabled");
	check_skipped(trial(report, "data", "client"), "--checks", "without");

	server = serve(as_user_without_memlock, "");
	report = finish(call(as_user, "-j"), INCOMPLETE).json;
	finish(server, INCOMPLETE);
	CHECK_EQ(number(report, "skipped"), TRIALS);
	check_skipped(trial(report, "repair", "client"), "memlock", "ulimit -l");
	check_skipped(trial(report, "largest-unaligned", "client"), "memlock", "ulimit -l");
}

/* Returns the report of the server, which has to learn of the faults that the client finds. */
static struct json_object *run_with(const char *server_faults, const char *client_faults,
				    const char *checks)
{
	struct command server, client;

	faults = server_faults;
	server = serve(with_faults, "-j");
	faults = client_faults;
	client = finish(call(with_faults, text("--max-region 3M --checks %s", checks)), 1);
	server = finish(server, 1);
	CHECK_HAS(client.out, text("Verdict: FAILED (%s passed, %s failed",
				   string(server.json, "passed"), string(server.json, "failed")));
	CHECK_TEXT(string(server.json, "status"), "failed");
	CHECK(!json_object_object_get(server.json, "error"));
	return server.json;
}

static void check_failed(struct json_object *item, const char *cause, const char *count)
{
	CHECK_HAS(string(item, "finding"), cause);
	CHECK_TEXT(string(item, "status"), "failed");
	CHECK(number(item, count));
}

CASE(wrong_bytes_and_overruns_fail)
{
	struct json_object *report = run_with("overrun", "flip-bit", "data,huge-pages,repair");
	static const char *const checks[] = { "data", "huge-pages", "repair" };

	for (int i = 0; i < 3; i++) {
		check_failed(trial(report, checks[i], "client"), "was wrong", "damaged_writes");
		check_failed(trial(report, checks[i], "server"), "had an event for",
			     "damaged_guard_bytes");
	}
}

CASE(lost_and_repeated_events_fail)
{
	static const char *const checks[] = { "burst", "repair" };
	struct json_object *report;

	/* A tenth of this goes by before an event counts as lost. */
	timeout_s = patience_ms() / 2000;
	report = run_with("lose-event", "repeat-event wrong-tag", "burst,repair");
	for (int i = 0; i < 2; i++) {
		check_failed(trial(report, checks[i], "client"), "had no event", "lost_events");
		check_failed(trial(report, checks[i], "server"), "event", "duplicate_events");
		CHECK_EQ(number(trial(report, checks[i], "server"), "stray_events"), 1);
	}
}

CASE(keys_that_outlive_their_regions_fail)
{
	struct json_object *report = run_with("keep-keys", "", "revoke-unmap,revoke-close,repair");
	static const char *const checks[] = { "revoke-unmap", "revoke-close", "repair" };

	for (int i = 0; i < 3; i++) {
		check_failed(trial(report, checks[i], "client"), "revoked key was acknowledged",
			     "damaged_guard_bytes");
		CHECK_TEXT(string(trial(report, checks[i], "server"), "status"), "passed");
	}
}

CASE(misplaced_pages_and_failed_writes_fail)
{
	static const char *const checks[] = { "largest-aligned", "largest-unaligned" };
	struct json_object *report;

	need_large_regions();
	set_parameter("force_fr", 0);
	report = run_with("past-end", "wrap-pages", "largest-aligned,largest-unaligned");
	for (int i = 0; i < 2; i++) {
		check_failed(trial(report, checks[i], "client"), "in page ", "damaged_writes");
		check_failed(trial(report, checks[i], "server"), " failed: ", "failed_writes");
		CHECK_TEXT(string(trial(report, checks[i], "client"), "limit"), "max-region");
		CHECK_TEXT(string(trial(report, checks[i], "client"), "limited_by"), "client");
	}
}

static void check_cut_short(struct command server, const char *why)
{
	server = finish(server, 1);
	CHECK_HAS(server.err, why);
	CHECK_HAS(string(server.json, "error"), why);
	CHECK_HAS(string(trial(server.json, "data", "client"), "finding"), why);
	CHECK_EQ(number(server.json, "failed"), 1);
	CHECK_EQ(number(server.json, "skipped"), TRIALS - 1);
	CHECK_EQ(length(server.json, "nodes"), 2);
}

CASE(a_peer_that_ends_midway_is_reported)
{
	struct command client;

	faults = "kill";
	call(with_faults, "");
	check_cut_short(serve(NULL, "-j"), "the other side has hung up");

	faults = "interrupt";
	client = call(with_faults, "");
	check_cut_short(serve(NULL, "-j"), "the other side says: the run was interrupted");
	CHECK_HAS(finish(client, 1).out, "The run stopped early: the run was interrupted");
}

CASE(a_peer_that_falls_silent_is_reported)
{
	struct command client;

	faults = "freeze";
	client = call(with_faults, "");
	timeout_s = patience_ms() / 3000 ?: 1;
	check_cut_short(serve(NULL, "-j"), "nothing has come from");
	kill(client.pid, SIGCONT);
	finish(client, 1);
}

CASE(a_peer_that_never_comes_is_reported)
{
	struct command server, client;

	timeout_s = 1;
	server = serve(NULL, "-j");
	client = finish(call(NULL, "--port 18521"), 1);
	server = finish(server, 1);
	CHECK_HAS(client.out, "The run stopped early: cannot reach");
	CHECK_HAS(client.out, getenv("RV_PERSONALITY") ? node_address(1) : "rdma_rxe");
	CHECK_HAS(string(server.json, "error"), "no client has come within 1 s");
	CHECK_TEXT(string(server.json, "status"), "failed");
	CHECK_EQ(number(server.json, "skipped"), TRIALS);
	CHECK_EQ(length(server.json, "nodes"), 1);
}

/* The two users keep rv from connecting, and yet the report has both nodes. */
CASE(the_report_has_safe_text_and_no_job_key)
{
	struct command server = serve(as_user, "-j"), client;

	faults = "hostile known-key";
	client = finish(call(with_faults, ""), 1);
	server = finish(server, 1);
	CHECK_HAS(string(server.json, "error"), "use one uid");
	CHECK_TEXT(string(node(server.json, "client"), "librv_version"), HOSTILE_SHOWN);
	CHECK_HAS(client.out, HOSTILE_SHOWN);
	for (char **output = (char *[]){ server.out, client.out, NULL }; *output; output++)
		CHECK(!strstr(*output, "KKKK") && !strcasestr(*output, "4b4b4b4b4b"));
}

CASE(mistakes_are_reported)
{
	struct command server = serve(NULL, "");

	CHECK_HAS(rvctl(1, NULL, "bw -d %s %s", node_address(1), node_address(0)).err,
		  "one side runs bw and the other verify");
	CHECK_HAS(finish(server, 1).out, "stopped early: one side runs bw and the other verify");
	CHECK_HAS(finish(serve(NULL, "-o /nowhere/report"), 1).err, "cannot create /nowhere/");
	CHECK_HAS(finish(serve(NULL, "-d nothing -o /dev/full"), 1).err, "No space left");
}
