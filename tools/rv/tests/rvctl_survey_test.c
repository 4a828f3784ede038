// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* survey among addresses of one guest, each of which stands for a host. */
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/harness.h"
#include "rvctl/command.h"

#define NET		"192.168.78."
#define NEAR		NET "100"
#define TWIN		"192.168.79.1"
#define HOSTS		8
#define INCOMPLETE	6
#define LIST		"/tmp/survey-hosts"
#define LAUNCHER	"/tmp/survey-launcher"
#define CALLS		"/tmp/survey-calls"
/* For all but the test of slowness, as a busy guest can make any host slow. */
#define NEVER_SLOW	"--slow 1000000"

static void write_file(const char *path, const char *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	CHECK(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

#define WRITE_FILE(path, literal) write_file(path, literal, sizeof(literal) - 1)

static void own_mounts(void)
{
	CHECK_OK(unshare(CLONE_NEWNS));
	CHECK_OK(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL));
}

/* No name leaves the guest, and all but those in /etc/hosts are unknown at once. */
static void without_dns(void)
{
	own_mounts();
	WRITE_FILE("/tmp/survey-nsswitch", "hosts: files\n");
	CHECK_OK(mount("/tmp/survey-nsswitch", "/etc/nsswitch.conf", "none", MS_BIND, NULL));
}

static void remove_network(void)
{
	run("rdma link delete rxe_near; rdma link delete rxe_far; ip link delete near0");
}

/* Packets between the addresses of one rxe device pass no queue that could delay them. */
static void add_network(void)
{
	run("ip link add near0 mtu 9000 type veth peer name far0 mtu 9000");
	atexit(remove_network);
	shell("for end in near0 far0; do echo 1 >/proc/sys/net/ipv4/conf/$end/accept_local; done;"
	      "{ echo address add " NEAR "/24 dev near0;"
	      "  printf 'address add " NET "%%d/24 dev far0\\n' {1..%d};"
	      "  printf 'link set %%s up\\n' near0 far0; } | ip -batch -;"
	      "rdma link add rxe_near type rxe netdev near0;"
	      "rdma link add rxe_far type rxe netdev far0", HOSTS);
}

static struct command listen_at(void (*prepare)(void), const char *address)
{
	return start(prepare, "survey --listen -w %d %s", patience_ms() / 1000, address);
}

static bool is_listening(size_t count)
{
	const char *line = read_file("/proc/net/tcp");

	for (; count && (line = strstr(line, ":4858 00000000:0000 0A")); line++)
		count--;
	return !count;
}

static struct json_object *check_host(struct json_object *report, const char *host,
				      const char *status, const char *words)
{
	struct json_object *result = element(report, "hosts", "host", host);

	if (strcmp(string(result, "status"), status))
		printf("# %s\n", json_object_to_json_string(result));
	CHECK_TEXT(string(result, "status"), status);
	CHECK_HAS(string(result, "finding"), words);
	return result;
}

CASE(one_of_eight_hosts_is_delayed_and_named)
{
	struct command listeners[HOSTS];
	struct json_object *report, *slow;

	add_network();
	shell("tc qdisc add dev near0 root handle 1: prio bands 2 priomap %s;"
	      "tc qdisc add dev near0 parent 1:2 netem delay 400ms;"
	      "tc filter add dev near0 parent 1: protocol ip u32 match ip dst " NET "6 flowid 1:2",
	      "0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0");
	for (int i = 0; i < HOSTS; i++)
		listeners[i] = listen_at(as_user, text(NET "%d", i + 1));
	report = rvctl(1, as_user, "survey -j -d " NEAR " -w %d -P 3 -s 1K -c 8 --slow 10 %s",
		       patience_ms() / 1000, NET "[1-8]").json;

	slow = check_host(report, NET "6", "slow", "times the typical");
	CHECK(real(slow, "min_us") >= 400000 && real(slow, "min_us") <= real(slow, "mean_us") &&
	      real(slow, "mean_us") <= real(slow, "max_us"));
	CHECK(number(report, "ok") == HOSTS - 1 && number(report, "bad") == 1);
	for (int i = 0; i < HOSTS; i++) {
		struct json_object *host = json_object_array_get_idx(member(report, "hosts"), i);

		CHECK_TEXT(string(host, "address"), text(NET "%d", i + 1));
		CHECK_EQ(number(host, "messages"), 8);
		finish(listeners[i], 0);
	}
}

static const char *faults;

static void with_faults(void)
{
	char *directory = dirname(realpath("/proc/self/exe", NULL));

	setenv("LD_PRELOAD", text("%s/preload/faults.so", directory), true);
	setenv("RV_FAULTS", faults, true);
}

static void without_rv(void)
{
	own_mounts();
	CHECK_OK(mount("none", "/dev", "tmpfs", 0, NULL));
	CHECK_OK(mount("none", "/sys/module", "tmpfs", 0, NULL));
}

CASE(each_bad_host_has_its_cause)
{
	struct command good, bare, stranger, flipping, dying, client;
	struct json_object *report;

	add_network();
	good = listen_at(NULL, NET "1");
	bare = listen_at(without_rv, NET "2");
	stranger = listen_at(as_user, NET "3");
	faults = "flip-bit";
	flipping = listen_at(with_faults, NET "4");
	faults = "kill";
	dying = listen_at(with_faults, NET "5");
	client = start(without_dns, "survey -j -d " NEAR " -w %d -s 5K -c 12 " NEVER_SLOW " %s",
		       patience_ms() / 1000, NET "[1-5] unknown " NEAR);
	report = finish(client, 1).json;

	check_host(report, NET "1", "ok", "");
	check_host(report, NET "2", "no-rv", "modprobe rv");
	check_host(report, NET "3", "cannot-connect", "use one uid on both");
	CHECK_EQ(number(check_host(report, NET "4", "corrupt", "1 of 12"), "damaged"), 1);
	CHECK_EQ(number(check_host(report, NET "5", "broken", NET "5"), "messages"), 9);
	check_host(report, "unknown", "unreachable", "unknown, as its name does not resolve");
	check_host(report, NEAR, "self", "");
	CHECK(number(report, "ok") == 1 && number(report, "bad") == 5);
	finish(good, 0);
	finish(bare, 3);
	finish(stranger, 1);
	finish(flipping, 0);
	CHECK_EQ(waitpid(dying.pid, NULL, 0), dying.pid);
}

static void check_other_num_conn(const char *command)
{
	int qps = atoi(read_file("/sys/module/rv/parameters/num_conn"));
	struct command odd, client;

	faults = "seven-qps";
	odd = start(with_faults, "%s -l -w %d %s", command, patience_ms() / 1000, node_address(1));
	client = rvctl(1, NULL, "%s -w %d -d %s %s", command, patience_ms() / 1000, node_address(0),
		       node_address(1));
	CHECK_HAS(text("%s%s", client.out, client.err),
		  text("num_conn_differs: the nodes need the same num_conn (%d here, 7 there)",
		       qps));
	CHECK_HAS(finish(odd, 1).err, text("(7 here, %d there)", qps));
}

CASE(another_num_conn_is_named_on_both_sides)
{
	check_other_num_conn("survey");
	check_other_num_conn("ping");
	check_other_num_conn("verify");
}

CASE(a_broken_host_has_the_drivers_cause)
{
	struct json_object *report;
	struct command dying;

	faults = "kill";
	dying = listen_at(with_faults, node_address(1));
	report = rvctl(1, NULL, "survey -j -w %d -s 1K -d %s %s", patience_ms() / 1000,
		       node_address(0), node_address(1)).json;
	check_host(report, node_address(1), "broken", "; peer_closed: the job's ranks there");
	CHECK_EQ(waitpid(dying.pid, NULL, 0), dying.pid);
}

CASE(the_table_ends_with_the_bad_hosts)
{
	char *output = rvctl(1, NULL, "survey -w 1 -d %s %s %s", node_address(0), node_address(1),
			     node_address(2)).out;

	CHECK_HAS(output, "HOST      STATUS       ADDRESS");
	CHECK_HAS(output, text("\n0 ok, 2 bad, 0 untested\n%s: unreachable: ", node_address(1)));
	CHECK_HAS(output, "Connection refused");
	CHECK_HAS(output, "the fault may be this node's");
}

CASE(the_remedy_for_a_missing_listener_works)
{
	char *line = text("survey -j -c 1 -p 18522 -d %s %s", node_address(0), node_address(1));
	struct json_object *host = check_host(rvctl(1, NULL, "%s -w 1", line).json, node_address(1),
					      "unreachable", "; run \"rvctl ");
	const char *remedy = strstr(string(host, "finding"), "survey");
	struct command listener = start(NULL, "%.*s", (int)strcspn(remedy, "\""), remedy);

	rvctl(0, NULL, "%s -w %d", line, patience_ms() / 1000);
	finish(listener, 0);
}

CASE(this_node_is_no_fault_and_its_listener_ends)
{
	struct command own = listen_at(NULL, node_address(0));

	EVENTUALLY(is_listening(1));
	check_host(rvctl(INCOMPLETE, NULL, "survey -j %s", node_address(0)).json, node_address(0),
		   "self", "");
	finish(own, 0);
}

static void remove_twin(void)
{
	run("ip route delete local " TWIN " dev lo");
}

/* With that route, this guest answers at an address that none of its interfaces has. */
CASE(a_host_with_this_nodes_rdma_address_is_bad)
{
	struct command twin;

	run("ip route add local " TWIN " dev lo");
	atexit(remove_twin);
	twin = listen_at(NULL, text("-d %s " TWIN, node_address(0)));
	check_host(rvctl(1, NULL, "survey -j -w %d -d %s " TWIN, patience_ms() / 1000,
			 node_address(0)).json, TWIN, "cannot-connect", "this node's RDMA address");
	finish(twin, 1);
}

CASE(this_node_is_known_under_another_address)
{
	struct command own = listen_at(NULL, text("-d %s", node_address(0)));

	check_host(rvctl(INCOMPLETE, NULL, "survey -j -w %d -d %s %s", patience_ms() / 1000,
			 node_address(0), node_address(1)).json, node_address(1), "self", "");
	finish(own, 0);
}

CASE(a_fault_of_this_node_blames_no_host)
{
	struct json_object *report;

	CHECK_HAS(rvctl(3, without_rv, "survey %s", node_address(1)).err, "modprobe rv");
	report = rvctl(INCOMPLETE, NULL, "survey -j --via /tmp/absent -d %s %s", node_address(0),
		       node_address(1)).json;
	check_host(report, node_address(1), "untested", "check --via");
}

static void write_launcher(const char *body)
{
	char *script = text("#!/bin/bash\n%s\n", body);

	write_file(LAUNCHER, script, strlen(script));
	CHECK_OK(chmod(LAUNCHER, 0755));
	WRITE_FILE(CALLS, "");
}

/* On a host of its own, a listener would not need the address. */
CASE(listeners_are_launched_in_turn)
{
	char *hosts = text("%s %s %s", node_address(1), node_address(2), node_address(3));
	char *call = text("|rvctl|survey|--listen|--port|18521|--timeout|%d|--wait|%d|\n",
			  patience_ms() / 1000, patience_ms() / 1000 + 5);
	char *output;

	write_launcher("printf '%s|' \"${@:2}\" >>$1; echo >>$1; exec \"${@:3}\" \"$2\"");
	output = shell("rvctl survey --via '" LAUNCHER " " CALLS "' -P 1 -c 2 -p 18521 -w %d -d %s "
		       NEVER_SLOW " %s", patience_ms() / 1000, node_address(0), hosts);
	CHECK_HAS(output, "3 ok, 0 bad, 0 untested");
	CHECK_TEXT(read_file(CALLS), text("%s%s%s%s%s%s", node_address(1), call, node_address(2),
					  call, node_address(3), call));
}

CASE(a_launcher_that_fails_is_quoted)
{
	struct json_object *report;

	write_launcher("echo banner; case $1 in\n"
		       "bare) echo 'rvctl: command not found' >&2; exit 127 ;;\n"
		       "*) printf 'No route\\033[2J\\r\\n' >&2; exit 255 ;;\n"
		       "esac");
	report = rvctl(1, without_dns, "survey -j --via " LAUNCHER " bare dead").json;
	check_host(report, "bare", "no-rv", "status 127: rvctl: command not found");
	check_host(report, "dead", "unreachable", "status 255: No route\\x1b[2J");
}

/* The listener is at another address, as if behind a firewall. */
CASE(a_listener_that_is_never_reached_hides_no_cause)
{
	write_launcher(text("exec \"${@:2}\" %s", node_address(2)));
	CHECK_HAS(shell("rvctl survey --via " LAUNCHER " -w 1 -d %s %s || test $? = 1",
			node_address(0), node_address(1)), "refused; check that --via starts");
}

/* The first host fails once the port is down, and the second has not begun. */
CASE(a_port_that_goes_down_here_blames_no_host)
{
	char *hosts = text("%s %s", node_address(1), node_address(2)), *output;

	add_network();
	write_launcher("ip link set near0 down; exec \"${@:2}\" -d absent \"$1\"");
	output = shell("rvctl survey --via " LAUNCHER " -P 1 -w %d -d " NEAR " %s || test $? = %d",
		       patience_ms() / 1000, hosts, INCOMPLETE);
	CHECK_HAS(output, "0 ok, 0 bad, 2 untested");
	CHECK_HAS(output, text("%s: untested: on this node: ", node_address(1)));
	CHECK_HAS(output, text("%s: untested: on this node: ", node_address(2)));
}

static bool has_ended(const char *pid)
{
	FILE *file = fopen(text("/proc/%d/stat", atoi(pid)), "r");
	char state = 'Z';

	if (file) {
		CHECK(fscanf(file, "%*d %*s %c", &state) == 1 || state == 'Z');
		fclose(file);
	}
	return state == 'Z';
}

CASE(ctrl_c_ends_the_launchers_and_still_reports)
{
	struct command client;
	char *pids;

	write_launcher("echo $$ >>" CALLS "; exec sleep 600");
	client = start(NULL, "survey -j --via " LAUNCHER " -P 2 -w 600 -d %s %s %s %s",
		       node_address(0), node_address(1), node_address(2), node_address(3));
	EVENTUALLY((pids = read_file(CALLS)) && strchr(pids, '\n') != strrchr(pids, '\n'));
	kill(client.pid, SIGINT);
	CHECK_EQ(number(finish(client, INCOMPLETE).json, "untested"), 3);
	/* The third host had to wait for its turn. */
	CHECK_TEXT(read_file(CALLS), pids);
	CHECK_EQ(strchr(strchr(pids, '\n') + 1, '\n')[1], 0);
	EVENTUALLY(has_ended(pids) && has_ended(strchr(pids, '\n')));
}

CASE(a_listener_gives_up_if_told_to)
{
	CHECK_HAS(rvctl(1, NULL, "survey --listen --wait 1 %s", node_address(0)).err,
		  "no client has come within 1 s");
}

static char *names_in(struct json_object *report)
{
	char *names = "";

	for (size_t i = 0; i < length(report, "hosts"); i++)
		names = text("%s%s ", names,
			     string(json_object_array_get_idx(member(report, "hosts"), i), "host"));
	return names;
}

static void list_as_input(void)
{
	without_dns();
	CHECK(freopen(LIST, "r", stdin));
}

CASE(lists_are_read_as_people_write_them)
{
	static const char *const lists[] = {
		"n08\nn09\nn10\nlogin\n",
		"\xef\xbb\xbf# rack 1\r\n\r\n  n08 \t\r\nn09 # new\r\nn10\r\n\r\nlogin",
		"# old\rn08\rn09\rn10\rlogin\r",
		"\"n08\", 'n09';n10,,\n;;\nlogin,\n",
		"n08 slots=4 max-slots=8\nn09:4\nn10:1\nlogin\n",
		"n08\nn08\nN08\nn09\nn10\nn09\nlogin\n",
		"n[08-09,10],login\n",
	};

	for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++) {
		write_file(LIST, lists[i], strlen(lists[i]));
		CHECK_TEXT(names_in(rvctl(1, without_dns, "survey -j -f " LIST).json),
			   "n08 n09 n10 login ");
	}
	CHECK_TEXT(names_in(rvctl(1, list_as_input, "survey -j -f - r[1-2]n[9-10] ::1").json),
		   "r1n9 r1n10 r2n9 r2n10 ::1 n08 n09 n10 login ");
	CHECK_TEXT(names_in(rvctl(1, without_dns, "survey -j n1 slots=4 n2 slots=4").json),
		   "n1 n2 ");
}

CASE(mistakes_in_a_list_are_named_and_run_nothing)
{
	static const char *const mistakes[][2] = {
		{ "n1\r\n\r\n$(reboot)\n", "line 3: \"$(reboot)\" is not a host's name" },
		{ "n1|cat", "is not a host's name" },
		{ "-oProxyCommand", "is not a host's name" },
		{ "slots=4", "is not a host's name" },
		{ "n1\033[2J]", "has a bad range" },
		{ "n1\xc2\xa0n2", "\"n1\\xc2\\xa0n2\" is not" },
		{ "n1 4", "\"4\" is not an IPv4 address" },
		{ "10.1.0.010", "without leading zeros" },
		{ "n[3-1]", "has a bad range" },
		{ "n[1-", "has a bad range" },
		{ "n[1,]", "has a bad range" },
		{ "n[1-9999999999]", "has a bad range" },
		{ "n[1-999999999]", "more than 65536 hosts" },
		{ "# nothing\n", "name some hosts" },
	};

	write_launcher("echo >>" CALLS);
	for (size_t i = 0; i < sizeof(mistakes) / sizeof(*mistakes); i++) {
		write_file(LIST, mistakes[i][0], strlen(mistakes[i][0]));
		CHECK_HAS(rvctl(2, without_dns, "survey --via " LAUNCHER " -f " LIST).err,
			  mistakes[i][1]);
	}
	CHECK_TEXT(read_file(CALLS), "");

	WRITE_FILE(LIST, "\xff\xfen\0001\0");
	CHECK_HAS(rvctl(2, without_dns, "survey -f " LIST).err, "UTF-16");
	CHECK_HAS(rvctl(2, without_dns, "survey n%0300d", 1).err, "too long");
	CHECK_HAS(rvctl(2, without_dns, "survey slots=4 n1").err, "is not a host's name");
	CHECK_HAS(rvctl(2, NULL, "survey -f /tmp").err, "Is a directory");
	CHECK_HAS(rvctl(2, NULL, "survey --via= n1").err, "--via needs a command");
	CHECK_HAS(rvctl(2, NULL, "survey --listen n1 n2").err, "one address at most");
}
