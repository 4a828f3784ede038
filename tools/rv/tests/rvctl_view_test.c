// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* show, top, metrics, reconnect and fdinfo, against jobs whose traffic is known. */
#include <fcntl.h>
#include <linux/capability.h>
#include <rdma/rv_user_ioctls.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"

#define QPS		3
#define WRITES		7
#define SIZE		5000
#define ANSWERS		2
#define ANSWER_SIZE	300

static struct end a, b;

static void open_and_send(uid_t uid)
{
	options.qps_per_peer = QPS;
	jobs_open(&a, &b, uid);
	send_writes(&a, &b, WRITES, SIZE);
	send_writes(&b, &a, ANSWERS, ANSWER_SIZE);
}

static void check_traffic(struct json_object *object)
{
	CHECK_EQ(number(object, "sent_writes"), WRITES);
	CHECK_EQ(number(object, "sent_bytes"), WRITES * SIZE);
	CHECK_EQ(number(object, "received_writes"), ANSWERS);
	CHECK_EQ(number(object, "received_bytes"), ANSWERS * ANSWER_SIZE);
	CHECK_EQ(number(object, "failed_writes"), 0);
}

static double sum(struct json_object *all, const char *list, int job, const char *key)
{
	double total = 0;

	for (size_t i = 0; i < length(all, list); i++) {
		struct json_object *item = json_object_array_get_idx(member(all, list), i);

		if ((int)number(item, "job") == job)
			total += real(item, key);
	}
	return total;
}

static char *file_info(int fd)
{
	return read_file(text("/proc/self/fdinfo/%d", fd));
}

CASE(user_mode_files_show_as_one_job)
{
	struct rv_attach_params request = { .in.rdma_mode = RV_RDMA_MODE_USER };
	struct json_object *all = rvctl(0, NULL, "show -j devices").json, *job;

	if (!kernel_leases_mrs())
		skip("needs a kernel that leases MRs");
	snprintf(request.in.dev_name, sizeof(request.in.dev_name), "%s",
		 string(json_object_array_get_idx(member(all, "devices"), 0), "name"));
	for (int i = 0; i < 2; i++) {
		int fd = open(RV_FILE_NAME, O_RDWR | O_CLOEXEC);
		struct rv_attach_params attach = request;
		struct rv_capability_params params;

		CHECK_OK(ioctl(fd, RV_IOCTL_QUERY_R2, &params));
		CHECK_OK(ioctl(fd, RV_IOCTL_ATTACH, &attach));
		CHECK_HAS(file_info(fd), "rv-state:\tattached\n");
	}
	job = element(rvctl(0, NULL, "show -j jobs").json, "jobs", "registration", "user");
	CHECK_EQ(number(job, "ranks"), 2);
	CHECK_TEXT(string(job, "device"), request.in.dev_name);
	CHECK_TEXT(string(job, "address"), "");
}

CASE(show_has_the_traffic_and_the_settings)
{
	struct shown shown;

	options.queue_depth = 123;
	options.repair_timeout_s = 45;
	options.heartbeat_ms = 678;
	options.index_bits = 5;
	options.service_id = 0x1000125500000777;
	open_and_send(USER);
	shown = look_at(&a);
	check_traffic(shown.job);
	check_traffic(shown.rank);
	check_traffic(shown.peer);
	CHECK_EQ(sum(shown.all, "qps", shown.id, "sent_bytes"), WRITES * SIZE);

	CHECK_EQ(number(element(shown.all, "devices", "name", a.port.device), "jobs"), 2);
	CHECK_TEXT(string(shown.job, "device"), a.port.device);
	CHECK_TEXT(string(shown.job, "service_id"), "0x1000125500000777");
	CHECK_TEXT(string(shown.job, "registration"),
		   regions_are_small() || *read_file("/sys/module/rv/parameters/force_fr") == 'Y' ?
		   "fast" : "provider");
	CHECK_EQ(number(shown.job, "uid"), USER);
	CHECK_EQ(number(shown.job, "port"), a.port.number);
	CHECK_EQ(number(shown.job, "gid_index"), a.port.gid_index);
	CHECK_EQ(number(shown.job, "qps_per_peer"), QPS);
	CHECK_EQ(number(shown.job, "queue_depth"), 123);
	CHECK_EQ(number(shown.job, "reconnect_timeout_s"), 45);
	CHECK_EQ(number(shown.job, "heartbeat_ms"), 678);
	CHECK_EQ(number(shown.job, "index_bits"), 5);
	CHECK_EQ(number(shown.job, "peers_up"), 1);
	CHECK_EQ(number(shown.rank, "pid"), getpid());
	CHECK_TEXT(string(shown.rank, "state"), "running");
	CHECK_TEXT(string(shown.peer, "address"), b.port.address);
	CHECK_TEXT(string(shown.peer, "role"), "server");
	CHECK_EQ(number(shown.peer, "qps_up"), QPS);
	CHECK_HAS(shell("rdma resource show qp"),
		  text("lqpn %s ", string(json_object_array_get_idx(member(shown.all, "qps"), 0),
					  "qpn")));

	CHECK_HAS(rvctl(0, as_user, "show peer --job %d", shown.id).out,
		  "  up       3   3           0  34.2 KiB     600 B       0\n");
}

CASE(show_and_fdinfo_have_the_cache)
{
	char *more = pages(BUFFER_SIZE), *info;
	struct rv_region region;
	struct shown shown;

	options.cache_mib = 1;
	open_and_send(0);
	for (int i = 0; i < 5; i++) {
		CHECK_OK(rv_register(a.endpoint, more, BUFFER_SIZE, 0, &region));
		CHECK_OK(rv_deregister(a.endpoint, &region));
		if (!i)
			CHECK_EQ(rv_evict(a.endpoint, more, 1), 1);
	}
	CHECK_EQ(rv_register(a.endpoint, pages(MIB), MIB, 0, &region), -ENOMEM);
	CHECK_OK(rv_register(a.endpoint, more, BUFFER_SIZE, 0, &region));
	CHECK_OK(rv_deregister(a.endpoint, &region));

	/* Read before the fork that runs rvctl, which may invalidate regions. */
	info = file_info(rv_fd(a.endpoint));
	CHECK_HAS(info, text("rv-pinned-bytes:\t%d\n", 2 * BUFFER_SIZE));
	CHECK_HAS(info, "rv-regions:\t2\nrv-regions-in-use:\t1\n");
	CHECK_HAS(info, text("rv-sent-writes:\t%d\nrv-sent-bytes:\t%d\n", WRITES, WRITES * SIZE));
	CHECK_HAS(info, text("rv-received-bytes:\t%d\n", ANSWERS * ANSWER_SIZE));
	CHECK_OK(munmap(more, BUFFER_SIZE));
	EVENTUALLY(strstr(file_info(rv_fd(a.endpoint)), "rv-regions:\t1\n"));

	shown = look_at(&a);
	CHECK_HAS(info, text("rv-job:\t%d\nrv-rank:\t%s\n", shown.id, string(shown.rank, "rank")));
	CHECK_EQ(number(shown.job, "pinned_bytes"), BUFFER_SIZE);
	CHECK_EQ(number(shown.rank, "cache_limit_bytes"), MIB);
	CHECK_EQ(number(shown.rank, "cache_hits") + number(shown.rank, "cache_misses"), 7);
	CHECK_HAS(info, text("rv-cache-hits:\t%s\n", string(shown.rank, "cache_hits")));
	CHECK(number(shown.rank, "cache_hits") >= 3);
	CHECK(number(shown.rank, "cache_evictions") >= 1);
	CHECK(number(shown.rank, "cache_invalidations") >= 1);
	CHECK_EQ(number(shown.rank, "cache_failures"), 1);
	CHECK_HAS(file_info(open("/dev/rv", O_RDWR)), "rv-state:\topen\n");
}

static bool peer_is(const struct end *end, const char *state)
{
	return !strcmp(string(look_at(end).peer, "state"), state);
}

CASE(show_follows_a_peer_through_its_states)
{
	struct rv_write write;

	options.qps_per_peer = 1;
	end_open(&a, node_address(0));
	end_open(&b, node_address(1));
	CHECK_OK(rv_peer_add(b.endpoint, &a.addr, &b.peer));
	CHECK(peer_is(&b, "idle"));
	CHECK_EQ(rv_peer_connect(b.peer, 0), -ETIMEDOUT);
	CHECK(peer_is(&b, "connecting"));
	CHECK_HAS(rvctl(1, NULL, "reconnect %d %s", look_at(&b).id, a.port.address).err, "no QP");
	ends_connect(&a, &b);

	write = write_between(&a, &b, 0, SIZE);
	write.rkey ^= 1;
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	CHECK(expect(&a, RV_WRITE_DONE).status);
	EVENTUALLY(number(look_at(&a).peer, "reconnects") == 1);
	CHECK_EQ(number(look_at(&a).peer, "failed_writes"), 1);
	rv_close(b.endpoint);
	EVENTUALLY(peer_is(&a, "failed"));
}

/* Without extend_wire, a repair waits for the arrivals that do not fit the ring. */
CASE(reconnect_tells_of_a_repair_that_waits)
{
	const char *personality = getenv("RV_PERSONALITY") ?: "";
	struct rv_write write;

	if (!strcmp(personality, "bnxt_re") || !strcmp(personality, "plain"))
		skip("needs an adapter that keeps its completions");
	set_parameter("extend_wire", false);
	options.qps_per_peer = 1;
	options.ring_size = 1;
	ends_open(&a, &b);

	write = write_between(&a, &b, 0, SIZE);
	for (int i = 0; i < 2; i++) {
		CHECK_OK(rv_post(a.endpoint, &write, NULL));
		expect(&a, RV_WRITE_DONE);
	}
	CHECK_TEXT(string(rvctl(1, NULL, "reconnect -j -w1 %d %s", look_at(&b).id,
				a.port.address).json, "state"), "repairing");
	expect(&b, RV_WRITE_ARRIVED);
	expect(&b, RV_WRITE_ARRIVED);
	EVENTUALLY(peer_is(&a, "up"));
	CHECK_EQ(number(look_at(&a).peer, "reconnects"), 1);
}

static void as_other_user(void)
{
	become(OTHER_USER);
}

static void as_other_user_with_net_admin(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { {
		.permitted = CAP_TO_MASK(CAP_NET_ADMIN),
		.inheritable = CAP_TO_MASK(CAP_NET_ADMIN),
	} };

	CHECK_OK(prctl(PR_SET_KEEPCAPS, 1));
	become(OTHER_USER);
	CHECK_OK(syscall(SYS_capset, &header, sets));
	CHECK_OK(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_ADMIN, 0, 0));
}

/* Root of a user namespace, with a network namespace of its own. */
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
	enter_container(USER);
}

static void in_other_container(void)
{
	enter_container(OTHER_USER);
}

static void check_sees(void (*prepare)(void), size_t jobs)
{
	struct json_object *all = rvctl(0, prepare, "--json show").json;

	CHECK_EQ(length(all, "jobs"), jobs);
	CHECK_EQ(length(all, "ranks"), jobs);
	CHECK_EQ(length(all, "peers"), jobs);
}

static void in_new_pid_namespace(void)
{
	int status;

	CHECK_OK(unshare(CLONE_NEWPID));
	if (fork())
		_exit(wait(&status) < 0 || status);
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
	char *job;

	open_and_send(USER);
	job = text("%d", look_at(&a).id);
	check_traffic(element(rvctl(0, as_user, "show -j").json, "ranks", "job", job));
	check_sees(as_other_user, 0);
	check_sees(as_other_user_with_net_admin, 2);
	rvctl(5, as_other_user, "show --job %s", job);
	CHECK(!strstr(rvctl(0, as_other_user, "metrics --peers").out, "job_id"));
	CHECK_EQ(length(rvctl(0, as_other_user, "top -j -c1 -i10").json, "ranks"), 0);
	all = rvctl(0, in_new_pid_namespace, "show -j").json;
	CHECK_EQ(number(element(all, "ranks", "job", job), "pid"), 0);

	check_sees(in_other_container, 0);
	all = rvctl(0, in_own_container, "show -j").json;
	CHECK_EQ(number(element(all, "jobs", "job", job), "uid"), 0);
	rvctl(4, in_own_container, "reconnect %s %s", job, b.port.address);

	EVENTUALLY(!system("rdma system set netns exclusive 2>/dev/null"));
	atexit(share_devices);
	check_sees(NULL, 2);
	check_sees(in_new_network, 0);
	CHECK_EQ(length(rvctl(0, in_new_network, "show -j").json, "devices"), 0);
}

CASE(reconnect_repairs_every_qp)
{
	struct json_object *peer;
	struct shown shown;

	open_and_send(USER);
	shown = look_at(&a);
	CHECK_HAS(rvctl(4, as_user, "reconnect %d %s", shown.id, b.port.address).err,
		  "CAP_NET_ADMIN");
	rvctl(5, NULL, "reconnect %d 4000000", shown.id);
	rvctl(5, NULL, "reconnect 4000000 %s", b.port.address);

	peer = rvctl(0, NULL, "reconnect -j -w %d %d %s", patience_ms() / 1000, shown.id,
		     string(shown.peer, "peer")).json;
	CHECK_EQ(number(peer, "reconnects"), QPS);
	check_traffic(peer);
	EVENTUALLY(peer_is(&b, "up"));
	CHECK_HAS(rvctl(0, as_other_user_with_net_admin, "reconnect -w %d %d %s",
			patience_ms() / 1000, look_at(&b).id, a.port.address).out,
		  "  up       3   3           6  ");
	EVENTUALLY(peer_is(&a, "up"));
	check_transfer(&a, &b);
}

CASE(reconnect_spares_a_job_without_repairs)
{
	options.flags = RV_OPEN_NO_REPAIR;
	ends_open(&a, &b);
	CHECK_HAS(rvctl(1, NULL, "reconnect %d %s", look_at(&a).id, b.port.address).err,
		  "repairs off");
	check_transfer(&a, &b);
}

static int lines(const char *output)
{
	int count = 0;

	for (; *output; output++)
		count += *output == '\n';
	return count;
}

CASE(top_rates_add_up_to_the_traffic)
{
	double by_rank = 0, by_peer = 0, writes = 0;
	struct command top;
	int job, seen;

	open_and_send(USER);
	job = look_at(&a).id;
	top = start(as_user, "top --json --interval 100");
	EVENTUALLY(lines(output_so_far(&top)));
	send_writes(&a, &b, 20, BUFFER_SIZE);
	seen = lines(output_so_far(&top));
	EVENTUALLY(lines(output_so_far(&top)) >= seen + 2);
	kill(top.pid, SIGINT);

	for (char *line = strtok(finish(top, 0).out, "\n"); line; line = strtok(NULL, "\n")) {
		struct json_object *report = json_tokener_parse(line);
		double seconds = real(report, "seconds");

		by_rank += seconds * sum(report, "ranks", job, "sent_bytes_per_second");
		by_peer += seconds * sum(report, "peers", job, "sent_bytes_per_second");
		writes += seconds * sum(report, "peers", job, "sent_writes_per_second");
	}
	CHECK_EQ(by_rank + 0.5, 20 * BUFFER_SIZE);
	CHECK_EQ(by_peer + 0.5, 20 * BUFFER_SIZE);
	CHECK_EQ(writes + 0.5, 20);
}

static int terminal;

static void on_terminal(void)
{
	dup2(open(ptsname(terminal), O_WRONLY | O_NOCTTY), STDOUT_FILENO);
}

CASE(top_fits_a_terminal)
{
	struct winsize size = { .ws_row = 10, .ws_col = 100 };
	char screen[4096] = "";

	ends_open(&a, &b);
	terminal = posix_openpt(O_RDWR | O_NOCTTY);
	CHECK(terminal >= 0 && !unlockpt(terminal) && !ioctl(terminal, TIOCSWINSZ, &size));
	rvctl(0, on_terminal, "top -c1 -i10");
	while (read(terminal, strchr(screen, 0), sizeof(screen) - strlen(screen) - 1) > 0)
		;
	CHECK_HAS(screen, "\033[Jjobs: 2, ranks: 2, peers: 2");
	CHECK_EQ(lines(screen), size.ws_row - 1);
}

CASE(metrics_have_the_traffic)
{
	char *directory = mkdtemp(text("/tmp/metrics.XXXXXX"));
	char *file = text("%s/rv.prom", directory), *rank, *peer, *output;
	struct json_object *samples;
	struct shown shown;
	struct stat status;

	open_and_send(USER);
	shown = look_at(&a);
	rank = text("{job_id=\"%d\",rank=\"%s\"}", shown.id, string(shown.rank, "rank"));
	peer = text("{job_id=\"%d\",peer=\"%s\",address=\"%s\"}", shown.id,
		    string(shown.peer, "peer"), b.port.address);

	output = rvctl(0, as_user, "metrics --peers").out;
	CHECK_HAS(output, "\nrv_up 1\n");
	CHECK_HAS(output, "# TYPE rv_rank_sent_bytes_total counter\n");
	CHECK_HAS(output, text("rv_rank_sent_bytes_total%s %d\n", rank, WRITES * SIZE));
	CHECK_HAS(output, text("rv_rank_pinned_bytes%s %d\n", rank, BUFFER_SIZE));
	CHECK_HAS(output, text("rv_peer_received_writes_total%s %d\n", peer, ANSWERS));
	CHECK_HAS(output, text("rv_job_peers{job_id=\"%d\",state=\"up\"} 1\n", shown.id));
	samples = member(rvctl(0, NULL, "metrics -j").json, "rv_rank_sent_bytes_total");
	element(samples, "samples", "value", text("%d", WRITES * SIZE));

	umask(022);
	rvctl(0, NULL, "metrics -o %s", file);
	CHECK(!stat(file, &status) && (status.st_mode & ACCESSPERMS) == 0644);
	CHECK_HAS(read_file(file), text("rv_rank_sent_writes_total%s %d\n", rank, WRITES));
	CHECK(!strstr(read_file(file), "rv_peer_"));
	CHECK_HAS(rvctl(1, NULL, "metrics -o %s", directory).err, "not a regular file");
	CHECK_HAS(rvctl(1, as_user, "metrics -o %s", file).err, "Permission denied");
	CHECK(!unlink(file) && !rmdir(directory));
}

static void open_with_hostile_names(struct end *end)
{
	CHECK_OK(prctl(PR_SET_NAME, HOSTILE_NAME));
	add_spare_device(HOSTILE_NAME);
	EVENTUALLY(!rv_find_port(SPARE_ADDRESS, &(struct rv_port){ .size = sizeof(end->port) }));
	end_open(end, SPARE_ADDRESS);
}

/* finish() fails on any output that is not plain text. */
CASE(names_stay_text)
{
	const char *label = "\"rxe\\\"\\\\x0a\\\\x1b[2J\\\\x5c\\\\xff\\\\xc3}\"";
	struct shown shown;
	char *output;

	open_with_hostile_names(&a);
	shown = look_at(&a);
	CHECK_TEXT(string(shown.rank, "command"), HOSTILE_SHOWN);
	CHECK_TEXT(string(shown.job, "device"), HOSTILE_SHOWN);
	output = rvctl(0, NULL, "show").out;
	CHECK_HAS(output, "  " HOSTILE_SHOWN "\n");
	CHECK_HAS(output, "  " HOSTILE_SHOWN "  ");
	CHECK_HAS(rvctl(0, NULL, "top -c1 -i10").out, "  " HOSTILE_SHOWN "\n");
	element(rvctl(0, NULL, "top -j -c1 -i10").json, "ranks", "command", HOSTILE_SHOWN);
	output = rvctl(0, NULL, "metrics").out;
	CHECK_HAS(output, text("command=%s} 1\n", label));
	CHECK_HAS(output, text("rv_device_jobs{device=%s} 1\n", label));
	CHECK(rvctl(0, NULL, "metrics -j").json);
	CHECK_HAS(rvctl(1, NULL, "doctor -d %s --libfabric /", SPARE_ADDRESS).out,
		  HOSTILE_SHOWN "/1 is up");
	CHECK_HAS(rvctl(2, NULL, "show %s", HOSTILE_NAME).err, HOSTILE_SHOWN);
	CHECK_HAS(file_info(rv_fd(a.endpoint)), "rv-device:\t" HOSTILE_SHOWN "\n");

	run("rdma link delete \"$NAME\"");
	CHECK_HAS(file_info(rv_fd(a.endpoint)), "rv-state:\tremoved\n");
	check_sees(NULL, 0);
}

CASE(metrics_pass_promtool)
{
	struct end hostile;

	if (system("command -v promtool >/dev/null"))
		skip("promtool is not in PATH");
	open_and_send(0);
	open_with_hostile_names(&hostile);
	shell("set -o pipefail; rvctl metrics --peers | promtool check metrics");
}
