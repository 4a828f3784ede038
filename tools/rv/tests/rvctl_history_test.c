// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Whose job it was, who may know that, and what the history keeps when it overflows. */
#include <fcntl.h>
#include <rdma/rv_user_ioctls.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/harness.h"
#include "rvctl/batch.h"

/* As rv.rst gives them. */
#define HISTORY_RECORDS		4096
#define JOB_RECORDS		128
#define LOG_LINES		10
#define LOG_SECONDS		5
#define FIRST_SUBORDINATE_UID	2000000000

static struct end a, b;

static size_t occurrences(const char *output, const char *part)
{
	size_t count = 0;

	for (; (output = strstr(output, part)); output++)
		count++;
	return count;
}

/* Returns the job's number. */
static int run_short_job(uid_t uid)
{
	int job;

	open_as(&a, 0, uid);
	job = look_at(&a).id;
	rv_close(a.endpoint);
	EVENTUALLY(count_events(NULL, "ended", text("--job %d", job)));
	return job;
}

static struct json_object *end_of(void (*prepare)(void), int job)
{
	return json_object_array_get_idx(events(prepare, "ended", text("--job %d", job)), 0);
}

CASE(the_batch_job_is_read_from_the_cgroup)
{
	static const char *const layouts[][3] = {
		{ "/system.slice/slurmstepd.scope/job_4711/step_0/user/task_3", "slurm", "4711" },
		{ "/system.slice/n1_slurmstepd.scope/job_8", "slurm", "8" },
		{ "/system.slice/slurmstepd.scope/s0123456789ABC", "slurm", "s0123456789ABC" },
		{ "/slurm/uid_1000/job_4712/step_batch", "slurm", "4712" },
		{ "/pbs_jobs.service/jobid/4713.head", "pbs", "4713.head" },
		{ "/pbs_jobs.service/jobs/4714/slurmstepd.scope/job_1", "pbs", "4714" },
		{ "/torque/4715[2].head", "pbs", "4715[2].head" },
		{ "/user.slice/slurmstepd.scope/job_4711", "", "" },
		{ "/system.slice/slurmstepd.scope/job_4711x", "", "" },
	};

	for (size_t i = 0; i < sizeof(layouts) / sizeof(*layouts); i++) {
		struct shown shown;

		enter_cgroup(layouts[i][0]);
		end_open(&a, node_address(0));
		shown = look_at(&a);
		CHECK_TEXT(string(shown.rank, "cgroup"), layouts[i][0]);
		CHECK_TEXT(string(shown.rank, "batch_system"), layouts[i][1]);
		CHECK_TEXT(string(shown.rank, "batch_job"), layouts[i][2]);
		CHECK_TEXT(string(shown.job, "batch_job"), layouts[i][2]);
		rv_close(a.endpoint);
		EVENTUALLY(end_of(NULL, shown.id));
	}
	CHECK(count_events(NULL, "ended", "--batch-job 4713"));
	CHECK(count_events(NULL, "ended", "--batch-job 4714.head"));
	CHECK(!count_events(NULL, "ended", "--batch-job 4713.other"));
	CHECK(!count_events(NULL, "ended", "--batch-job 471"));
}

static void fail_a_job(void)
{
	options.qps_per_peer = 1;
	open_as(&a, 0, case_user(0));
	options.qps_per_peer = 2;
	open_as(&b, 1, case_user(0));
	start_connecting(&a, &b);
	CHECK_EQ(rv_peer_connect(b.peer, patience_ms()), -EIO);
}

/* finish() fails on any output that is not plain text. */
CASE(a_cgroup_stays_text)
{
	const char *name = "1\"'\r\033[2J\\\xff$(x)}", *shown = "1\"'\\x0d\\x1b[2J\\x5c\\xff$(x)}";
	const char *label = "1\\\"'\\\\x0d\\\\x1b[2J\\\\x5c\\\\xff$(x)}";
	char *path = text("/pbs_jobs.service/jobid/%s", shown);
	struct json_object *event;

	/* The kernel is what keeps a newline out; rvctl would escape it like the rest. */
	CHECK(mkdir("/sys/fs/cgroup/two\nlines", 0755) && errno == EINVAL);
	enter_cgroup(text("/pbs_jobs.service/jobid/%s", name));
	fail_a_job();
	CHECK_TEXT(string(look_at(&a).rank, "cgroup"), path);
	CHECK_HAS(rvctl(0, NULL, "show").out, text("  %s  %s  ", shown, path));
	CHECK_HAS(rvctl(0, NULL, "metrics").out, text("batch_job=\"%s\"} 1\n", label));
	rv_close(a.endpoint);
	rv_close(b.endpoint);

	EVENTUALLY(count_events(as_first_user, "ended", "") == 2);
	event = json_object_array_get_idx(events(as_first_user, "ended", ""), 0);
	CHECK_TEXT(string(event, "cgroup"), path);
	CHECK_TEXT(string(event, "batch_job"), shown);
	CHECK_HAS(rvctl(0, as_first_user, "history").out, text("  %s  ", shown));
	CHECK_HAS(rvctl(0, as_first_user, "monitor -a -c1").out, text("  %s  ", shown));
	CHECK_HAS(rvctl(0, NULL, "metrics").out, text("/jobid/%s\"} ", label));
	if (!system("command -v promtool >/dev/null"))
		shell("set -o pipefail; rvctl metrics --peers | promtool check metrics");
}

CASE(a_long_path_loses_its_end)
{
	char *path = text("%s/%0250d/%0250d/%0250d", enter_slurm_job(), 1, 2, 3);
	struct json_object *event;

	enter_cgroup(path);
	event = end_of(NULL, run_short_job(0));
	CHECK_TEXT(string(event, "cgroup"), strndup(path, 511));
	CHECK_TEXT(string(event, "batch_job"), case_batch_job());
}

static void in_cgroup_namespace(void)
{
	CHECK_OK(unshare(CLONE_NEWCGROUP));
}

static void enter_container(uid_t uid)
{
	char *map = text("0 %u 1", uid);

	become(uid);
	CHECK_OK(prctl(PR_SET_DUMPABLE, 1));
	CHECK_OK(unshare(CLONE_NEWUSER | CLONE_NEWNET));
	CHECK(write(open("/proc/self/uid_map", O_WRONLY), map, strlen(map)) > 0);
}

static void in_own_container(void)
{
	enter_container(case_user(0));
}

static void in_other_container(void)
{
	enter_container(case_user(1));
}

static void in_new_network(void)
{
	CHECK_OK(unshare(CLONE_NEWNET));
}

static void share_devices(void)
{
	EVENTUALLY(!system("rdma system set netns shared 2>/dev/null"));
}

CASE(each_reader_sees_what_it_may)
{
	struct json_object *all;
	int job;

	enter_cgroup("/box/inner");
	job = run_short_job(case_user(0));
	CHECK(end_of(as_first_user, job));
	CHECK(!end_of(as_second_user, job) && !end_of(in_other_container, job));
	CHECK_EQ(number(end_of(in_own_container, job), "uid"), 0);
	CHECK_HAS(rvctl(0, in_other_container, "metrics").out, "{event=\"ended\"} 0\n");

	open_as(&a, 0, case_user(0));
	enter_cgroup("/box");
	CHECK_TEXT(string(end_of(in_cgroup_namespace, job), "cgroup"), "/inner");
	all = rvctl(0, in_cgroup_namespace, "show -j ranks").json;
	element(all, "ranks", "cgroup", "/inner");
	enter_cgroup("/box/in");
	CHECK(!end_of(in_cgroup_namespace, job));
	element(rvctl(0, in_cgroup_namespace, "show -j ranks").json, "ranks", "cgroup", "");

	CHECK(end_of(in_new_network, job));
	EVENTUALLY(!system("rdma system set netns exclusive 2>/dev/null"));
	atexit(share_devices);
	CHECK(!end_of(in_new_network, job));
}

/* A job cannot hide where it runs. */
CASE(a_job_in_a_cgroup_namespace_has_its_whole_path)
{
	char *path = enter_slurm_job();
	pid_t pid = fork();
	int status;

	if (!pid) {
		in_cgroup_namespace();
		open_as(&a, 0, case_user(0));
		_exit(0);
	}
	CHECK(waitpid(pid, &status, 0) == pid && !status);
	EVENTUALLY(count_events(as_first_user, "ended", ""));
	CHECK_TEXT(string(json_object_array_get_idx(events(as_first_user, "ended", ""), 0),
			  "cgroup"), path);
}

static const char *global_id_of(int node, uid_t uid, const char *key)
{
	struct shown shown;

	options.job_key = key;
	options.job_key_len = strlen(key);
	open_as(&a, node, uid);
	shown = look_at(&a);
	rv_close(a.endpoint);
	EVENTUALLY(end_of(NULL, shown.id));
	CHECK_TEXT(string(end_of(NULL, shown.id), "global_id"), string(shown.job, "global_id"));
	return string(shown.job, "global_id");
}

/* Nodes with different releases and byte orders must agree, so it may never change. */
CASE(the_global_id_is_the_same_on_all_nodes)
{
	const char *id = "719463c10d4b4901";

	options.service_id = 0x1000125500000001;
	CHECK_TEXT(global_id_of(0, USER, "0123456789abcdef"), id);
	CHECK_TEXT(global_id_of(1, USER, "0123456789abcdef"), id);
	CHECK(strcmp(global_id_of(0, USER, "0123456789abcdeg"), id));
	CHECK(strcmp(global_id_of(0, OTHER_USER, "0123456789abcdef"), id));
	CHECK(count_events(NULL, "ended", text("--global-id %s", id)) >= 2);
}

static void check_shown(const char *choices, size_t jobs, size_t peers)
{
	struct json_object *all = rvctl(0, NULL, "show -j jobs ranks peers qps %s", choices).json;

	CHECK_EQ(length(all, "jobs"), jobs);
	CHECK_EQ(length(all, "ranks"), jobs);
	CHECK_EQ(length(all, "peers"), peers);
	CHECK_EQ(length(all, "qps"), peers);
	all = rvctl(0, NULL, "top -j -c1 -i10 %s", choices).json;
	CHECK_EQ(length(all, "ranks"), jobs);
	CHECK_EQ(length(all, "peers"), peers);
}

CASE(filters_narrow_the_view)
{
	struct rv_peer *peer;
	struct end other;

	options.qps_per_peer = 1;
	open_as(&other, 2, 0);
	enter_slurm_job();
	jobs_open(&a, &b, USER);
	CHECK_OK(rv_peer_add(a.endpoint, &other.addr, &peer));

	check_shown("", 3, 3);
	check_shown("--user root", 1, 0);
	check_shown(text("-u %d", USER), 2, 3);
	check_shown(text("--batch-job %s", case_batch_job()), 2, 3);
	check_shown(text("--global-id %s", string(look_at(&b).job, "global_id")), 2, 3);
	check_shown(text("--peer %s", b.port.address), 1, 1);
	check_shown(text("--peer ::ffff:%s --state up", b.port.address), 1, 1);
	check_shown("--state idle", 1, 1);
	check_shown("--state running --user 0", 1, 0);
	check_shown("--state behind", 0, 0);
	check_shown("--peer lid:7", 0, 0);
}

CASE(the_parameters_in_effect)
{
	set_parameter("max_backlog", 4321);
	options.qps_per_peer = 7;
	options.queue_depth = 99;
	end_open(&a, node_address(0));
	CHECK_TEXT(string(element(rvctl(0, as_user, "show -j parameters").json, "parameters",
				  "name", "max_backlog"), "value"), "4321");
	CHECK_HAS(rvctl(0, NULL, "show parameters").out, "         7       99  ");
}

static struct command start_monitor(void (*prepare)(void))
{
	struct command monitor = start(prepare, "monitor");

	EVENTUALLY(strstr(output_so_far(&monitor), "DETAILS\n"));
	return monitor;
}

static char *stop_monitor(struct command monitor)
{
	kill(monitor.pid, SIGINT);
	return finish(monitor, 0).out;
}

CASE(the_monitor_prints_what_is_new_to_its_user)
{
	struct command own, other;
	char *output;

	run_short_job(case_user(0));
	own = start_monitor(as_first_user);
	other = start_monitor(as_second_user);
	fail_a_job();
	EVENTUALLY(occurrences(output_so_far(&own), "num_conn_differs") == 2);
	rv_close(a.endpoint);
	EVENTUALLY(count_events(as_first_user, "ended", "") == 2);

	output = stop_monitor(own);
	CHECK_EQ(occurrences(output, "\n"), 4);
	CHECK_EQ(occurrences(output, "  ended  "), 1);
	CHECK_EQ(occurrences(stop_monitor(other), "\n"), 1);
	CHECK_TEXT(string(rvctl(0, as_first_user, "monitor -j --all -c1 --event failed").json,
			  "cause"), "num_conn_differs");
}

/* A break that follows a repair at once can merge with the one before into one event. */
static void flap(int times)
{
	struct rv_write write = write_between(&b, &a, 0, 1);
	struct rv_ticket ticket;

	write.rkey ^= 1;
	while (times--) {
		int ret;

		EVENTUALLY((ret = rv_post(b.endpoint, &write, &ticket)) != -EAGAIN);
		CHECK_OK(ret);
		CHECK(expect(&b, RV_WRITE_DONE).status);
		CHECK_OK(rv_peer_wait_repair(b.peer, &ticket, patience_ms()));
	}
}

CASE(a_flood_spares_the_first_failure_and_the_end_of_its_job)
{
	struct json_object *all, *end;
	struct command monitor;
	struct rv_peer *peer;
	int earlier, job, rounds = 0;
	struct end odd;
	time_t began;

	earlier = run_short_job(case_user(0));
	monitor = start_monitor(as_first_user);
	kill(monitor.pid, SIGSTOP);
	options.qps_per_peer = 2;
	open_as(&odd, 2, case_user(0));
	options.qps_per_peer = 1;
	jobs_open(&a, &b, case_user(0));
	job = look_at(&b).id;

	peer = b.peer;
	start_connecting(&b, &odd);
	CHECK_EQ(rv_peer_connect(b.peer, patience_ms()), -EIO);
	b.peer = peer;
	began = time(NULL);
	while (length(rvctl(0, NULL, "history -j --job %d", job).json, "events") <= JOB_RECORDS) {
		CHECK(++rounds < JOB_RECORDS);
		flap(16);
	}
	rv_close(b.endpoint);
	EVENTUALLY((end = end_of(as_first_user, job)));

	all = rvctl(0, as_first_user, "history -j --job %d", job).json;
	CHECK_TEXT(string(all, "complete"), "false");
	CHECK_EQ(length(all, "events"), JOB_RECORDS + 1);
	element(all, "events", "event", "missed");
	element(all, "events", "event", "failed");
	CHECK_TEXT(string(end, "peer_address"), odd.port.address);
	CHECK(number(end, "lost_connections") >= JOB_RECORDS / 2);
	CHECK(end_of(as_first_user, earlier));
	CHECK(occurrences(rvctl(0, as_first_user, "metrics").out, text("job_id=\"%d\"", job)) <= 4);
	CHECK(atoi(shell("dmesg | grep -c 'job %d: connection.* lost' || :", job)) <=
	      LOG_LINES * ((time(NULL) - began) / LOG_SECONDS + 2));

	kill(monitor.pid, SIGCONT);
	CHECK_EQ(occurrences(stop_monitor(monitor), "  missed  "), 1);
	CHECK_TEXT(string(rvctl(0, as_second_user, "history -j").json, "complete"), "true");
}

static void attach_and_close(const struct rv_port *port)
{
	struct rv_attach_params attach = { .in = {
		.rdma_mode = RV_RDMA_MODE_KERNEL,
		.port_num = port->number,
		.loc_gid_index = port->gid_index,
	} };
	int fd = open(RV_FILE_NAME, O_RDWR | O_CLOEXEC);
	struct rv_capability_params capabilities;

	memcpy(attach.in.dev_name, port->device, sizeof(attach.in.dev_name));
	memcpy(attach.in.loc_gid, port->gid, sizeof(port->gid));
	CHECK_OK(ioctl(fd, RV_IOCTL_QUERY_R2, &capabilities));
	CHECK_OK(ioctl(fd, RV_IOCTL_ATTACH, &attach));
	close(fd);
}

/* Each job runs under another of the user's subordinate uids. */
static void flood_as_second_user(const struct rv_port *port, int jobs)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		as_second_user();
		CHECK_OK(unshare(CLONE_NEWUSER));
		raise(SIGSTOP);
		for (int i = 1; i <= jobs; i++) {
			CHECK_OK(setresuid(i, 0, 0));
			attach_and_close(port);
		}
		_exit(0);
	}
	CHECK(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	shell("echo 0 %d %d >/proc/%d/uid_map", FIRST_SUBORDINATE_UID, jobs + 1, pid);
	kill(pid, SIGCONT);
	CHECK(waitpid(pid, &status, 0) == pid && !status);
}

CASE(a_flood_spares_other_users)
{
	int job = run_short_job(case_user(0)), flood = HISTORY_RECORDS + 10;
	struct json_object *all;

	flood_as_second_user(&a.port, flood);
	EVENTUALLY(strstr(rvctl(0, as_second_user, "metrics").out,
			  text("{event=\"ended\"} %d\n", flood)));

	all = rvctl(0, as_first_user, "history -j").json;
	CHECK_TEXT(string(all, "complete"), "true");
	CHECK_EQ(number(element(all, "events", "event", "ended"), "job"), job);
	CHECK_EQ(occurrences(rvctl(0, NULL, "history").out, "\n"), 1 + HISTORY_RECORDS + 1);
	CHECK_HAS(rvctl(0, as_second_user, "history").out, "  missed  ");
}

CASE(the_alerts_pass_promtool)
{
	if (system("command -v promtool >/dev/null"))
		skip("promtool is not in PATH");
	shell("cd " RV_TOOLS_DIR "; promtool check rules rvctl/alerts.yml; %s",
	      "promtool test rules tests/rvctl/alerts_test.yml");
}
