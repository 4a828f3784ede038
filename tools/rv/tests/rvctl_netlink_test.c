// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The netlink family itself: its secrets, its refusals, its size, and jobs that come and go. */
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <rdma/rv_netlink.h>
#include <rdma/rv_user_ioctls.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"

#define CHURNERS 2

static struct end a, b;
static struct mnl_socket *channel;
static uint32_t buffer[2048];
static uint16_t family = GENL_ID_CTRL;

static struct nlmsghdr *request(uint8_t command, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	header->cmd = command;
	return message;
}

static int visit_message(const struct nlmsghdr *message, void *visit)
{
	return visit ? mnl_attr_parse(message, GENL_HDRLEN, visit, NULL) : MNL_CB_OK;
}

/* Reads one part of the reply.  Returns 1 while more follow, then 0 or a negative errno. */
static int read_part(mnl_attr_cb_t visit)
{
	ssize_t got = mnl_socket_recvfrom(channel, buffer, sizeof(buffer));

	CHECK(got > 0);
	got = mnl_cb_run(buffer, got, 0, 0, visit_message, visit);
	return got < 0 ? -errno : got;
}

static int ask(const struct nlmsghdr *message, mnl_attr_cb_t visit)
{
	int ret;

	CHECK(mnl_socket_sendto(channel, message, message->nlmsg_len) > 0);
	do
		ret = read_part(visit);
	while (ret > 0);
	return ret;
}

static int note_family(const struct nlattr *attribute, void *data)
{
	(void)data;
	if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
		family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

static void open_channel(void)
{
	struct nlmsghdr *message = request(CTRL_CMD_GETFAMILY, NLM_F_ACK);

	channel = mnl_socket_open(NETLINK_GENERIC);
	CHECK(channel);
	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, RV_NL_FAMILY_NAME);
	CHECK_OK(ask(message, note_family));
}

static void dump_all(mnl_attr_cb_t visit)
{
	for (int command = RV_NL_CMD_DEV_GET; command <= RV_NL_CMD_PEER_GET; command++)
		CHECK_OK(ask(request(command, NLM_F_DUMP), visit));
	CHECK_OK(ask(request(RV_NL_CMD_COUNTER_GET, NLM_F_DUMP), visit));
}

static int reconnect(uint32_t job, uint32_t peer)
{
	struct nlmsghdr *message = request(RV_NL_CMD_PEER_RECONNECT, NLM_F_ACK);

	mnl_attr_put_u32(message, RV_NL_A_JOB_ID, job);
	mnl_attr_put_u32(message, RV_NL_A_PEER_ID, peer);
	return ask(message, NULL);
}

static const char secret_key[] = "kept-by-the-job";
static uint32_t secret_rkey = UINT32_MAX;
static int attributes;

static int check_no_secret(const struct nlattr *attribute, void *data)
{
	const void *payload = mnl_attr_get_payload(attribute);
	size_t size = mnl_attr_get_payload_len(attribute);
	int type = mnl_attr_get_type(attribute);

	attributes++;
	if (attribute->nla_type & NLA_F_NESTED)
		return mnl_attr_parse_nested(attribute, check_no_secret, data);
	CHECK(!memmem(payload, size, secret_key, sizeof(uint32_t)));
	if (size == sizeof(uint32_t) && type != RV_NL_A_PID && type != RV_NL_A_UID)
		CHECK(mnl_attr_get_u32(attribute) != secret_rkey);
	if (size == sizeof(uint64_t) && type != RV_NL_A_GLOBAL_ID)
		CHECK(mnl_attr_get_u64(attribute) >> 56 != 0xff);
	return MNL_CB_OK;
}

CASE(no_key_and_no_kernel_address)
{
	struct rv_region region = {};
	char *info;

	options.job_key = secret_key;
	options.job_key_len = sizeof(secret_key);
	ends_open(&a, &b);
	check_transfer(&a, &b);
	/* Until the key is one that no counter or setting equals by chance. */
	while (region.rkey < 10000 || !(region.rkey & 1))
		CHECK_OK(rv_register(a.endpoint, pages(1), 1, RV_ACCESS_REMOTE_WRITE, &region));
	secret_rkey = region.rkey;

	open_channel();
	dump_all(check_no_secret);
	CHECK(attributes > 100);
	info = strstr(read_file(text("/proc/self/fdinfo/%d", rv_fd(a.endpoint))), "rv-state");
	CHECK(!strstr(info, secret_key) && !strstr(info, text("\t%u\n", secret_rkey)));
	CHECK(!strstr(info, text("%x", secret_rkey)) && !strstr(info, "ffff"));

	rv_close(a.endpoint);
	EVENTUALLY(!strcmp(string(look_at(&b).peer, "closed"), "true"));
	attributes = 0;
	CHECK_OK(ask(request(RV_NL_CMD_HISTORY_GET, NLM_F_DUMP), check_no_secret));
	CHECK(attributes > 10);
}

CASE(bad_requests_are_refused)
{
	struct nlmsghdr *message;
	struct shown shown;

	jobs_open(&a, &b, USER);
	shown = look_at(&a);
	open_channel();
	CHECK_EQ(reconnect(shown.id, UINT32_MAX), -ENOENT);
	CHECK_EQ(reconnect(UINT32_MAX, number(shown.peer, "peer")), -ENOENT);
	CHECK_EQ(ask(request(RV_NL_CMD_COUNTER_GET + 1, NLM_F_ACK), NULL), -EOPNOTSUPP);
	CHECK_EQ(ask(request(RV_NL_CMD_JOB_GET, NLM_F_ACK), NULL), -EOPNOTSUPP);

	message = request(RV_NL_CMD_PEER_RECONNECT, NLM_F_ACK);
	mnl_attr_put_u32(message, RV_NL_A_JOB_ID, shown.id);
	CHECK_EQ(ask(message, NULL), -EINVAL);
	message = request(RV_NL_CMD_PEER_GET, NLM_F_DUMP);
	mnl_attr_put_u32(message, RV_NL_A_UID, 0);
	CHECK_EQ(ask(message, NULL), -EINVAL);
	message = request(RV_NL_CMD_PEER_GET, NLM_F_DUMP);
	mnl_attr_put_u8(message, RV_NL_A_JOB_ID, 1);
	CHECK_EQ(ask(message, NULL), -EINVAL);

	/* rvctl would drop the ranks and peers of a job that it was not shown. */
	become(OTHER_USER);
	CHECK_EQ(reconnect(shown.id, number(shown.peer, "peer")), -EPERM);
	for (int command = RV_NL_CMD_JOB_GET; command <= RV_NL_CMD_PEER_GET; command++)
		CHECK_OK(ask(request(command, NLM_F_DUMP), check_no_secret));
	CHECK_EQ(attributes, 0);
}

/* Nothing is sent to these addresses, as no rank asks to connect. */
static void add_idle_peers(const struct end *end, int count)
{
	for (int i = 0; i < count; i++) {
		struct rv_conn_create_params params = { .in = {
			.ah.grh.dgid = { [10] = 0xff, 0xff, 10, 0, i >> 8, i },
			.ah.grh.sgid_index = end->port.gid_index,
			.ah.is_global = true,
			.ah.port_num = end->port.number,
			.rem_addr = 10 << 24 | i,
		} };

		CHECK_OK(ioctl(rv_fd(end->endpoint), RV_IOCTL_CONN_CREATE, &params));
	}
}

static void check_rising(struct json_object *all, const char *list, const char *key, size_t count)
{
	uint64_t last = 0;

	CHECK_EQ(length(all, list), count);
	for (size_t i = 0; i < count; i++) {
		struct json_object *item = json_object_array_get_idx(member(all, list), i);
		uint64_t next = number(item, "job") << 32 | number(item, key);

		CHECK(next > last);
		last = next;
	}
}

/* $RV_PEERS=10000 runs it at the size of a large cluster. */
CASE(dumps_in_many_parts_are_whole)
{
	int peers = atoi(getenv("RV_PEERS") ?: "300"), jobs = 200, ranks = 200;
	struct rv_endpoint *endpoint;
	struct json_object *all;
	char *summary;

	options.qps_per_peer = 1;
	options.ring_size = 1;
	end_open(&a, node_address(0));
	end_open(&b, node_address(1));
	add_idle_peers(&a, peers);
	add_idle_peers(&b, 2);
	for (int i = 0; i < ranks; i++)
		CHECK_OK(rv_open(&a.port, &options, &endpoint));
	for (int key = -jobs; key < 0; key++) {
		options.job_key = &key;
		CHECK_OK(rv_open(&a.port, &options, &endpoint));
	}

	all = rvctl(0, NULL, "show -j").json;
	check_rising(all, "jobs", "job", 2 + jobs);
	check_rising(all, "ranks", "rank", 2 + ranks + jobs);
	check_rising(all, "peers", "peer", peers + 2);
	summary = text("\nOf %d peers:\n  %6d idle: 10.0.0.0, ", peers + 2, peers + 2);
	CHECK_HAS(rvctl(0, NULL, "show").out, summary);
	CHECK_HAS(rvctl(0, NULL, "show peers").out, summary);
	CHECK(!strstr(rvctl(0, NULL, "show jobs").out, summary));
	all = rvctl(0, NULL, "show -j --job %s",
		    string(element(all, "jobs", "address", b.port.address), "job")).json;
	CHECK(length(all, "jobs") == 1 && length(all, "ranks") == 1 && length(all, "peers") == 2);
}

CASE(a_job_ends_between_two_parts)
{
	struct nlmsghdr *message;
	int ret;

	options.qps_per_peer = 1;
	end_open(&a, node_address(0));
	add_idle_peers(&a, 150);
	open_channel();
	message = request(RV_NL_CMD_PEER_GET, NLM_F_DUMP);
	CHECK(mnl_socket_sendto(channel, message, message->nlmsg_len) > 0);
	CHECK_EQ(read_part(NULL), 1);
	rv_close(a.endpoint);
	do
		ret = read_part(check_no_secret);
	while (ret > 0);
	CHECK_OK(ret);
}

static void churn(const volatile bool *noticed)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	become(USER);
	for (int i = 0; i < 2 + scaled(15) || !*noticed; i++) {
		end_open(&a, node_address(2));
		end_open(&b, node_address(3));
		/* The parent's reconnections may get in the way, so nothing is expected. */
		if (!rv_peer_add(a.endpoint, &b.addr, &a.peer) &&
		    !rv_peer_add(b.endpoint, &a.addr, &b.peer)) {
			struct rv_write write = write_between(&a, &b, 0, BUFFER_SIZE);

			rv_peer_connect(a.peer, 0);
			rv_peer_connect(b.peer, 1000);
			rv_post(a.endpoint, &write, NULL);
			if (i & 1)
				rv_peer_release(a.peer);
		}
		rv_close(a.endpoint);
		rv_close(b.endpoint);
	}
	exit(EXIT_SUCCESS);
}

static uint32_t latest_job, passing_job, passing_peer, steady_jobs;

static int note_passing_peer(const struct nlattr *attribute, void *data)
{
	if (mnl_attr_get_type(attribute) == RV_NL_A_JOB_ID)
		latest_job = mnl_attr_get_u32(attribute);
	if (mnl_attr_get_type(attribute) == RV_NL_A_PEER_ID && latest_job > steady_jobs) {
		passing_job = latest_job;
		passing_peer = mnl_attr_get_u32(attribute);
	}
	return check_no_secret(attribute, data);
}

static void read_fdinfo_of(pid_t pid)
{
	for (int fd = 3; fd < 10; fd++) {
		int info = open(text("/proc/%d/fdinfo/%d", pid, fd), O_RDONLY);

		while (read(info, buffer, sizeof(buffer)) > 0)
			;
		close(info);
	}
}

CASE(jobs_come_and_go)
{
	int running = CHURNERS, rounds = 0, status;
	pid_t churners[CHURNERS];
	/* The churners go on until a dump has met one of their jobs. */
	bool *noticed = mmap(NULL, sizeof(*noticed), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(noticed != MAP_FAILED);
	options.qps_per_peer = 2;
	ends_open(&a, &b);
	steady_jobs = look_at(&b).id;
	for (int i = 0; i < CHURNERS; i++) {
		churners[i] = fork();
		if (!churners[i])
			churn(noticed);
	}

	open_channel();
	while (running) {
		int ret;

		for (int i = 0; i < 10; i++) {
			dump_all(note_passing_peer);
			read_fdinfo_of(churners[i % CHURNERS]);
		}
		*noticed = passing_job;
		ret = reconnect(passing_job ?: UINT32_MAX, passing_peer);
		CHECK(!ret || ret == -ENOENT || ret == -ENOTCONN);

		send_writes(&a, &b, 1, BUFFER_SIZE);
		CHECK_EQ(number(look_at(&a).peer, "sent_bytes"), ++rounds * BUFFER_SIZE);
		rvctl(0, as_user, rounds & 1 ? "metrics --peers" : "top -c1 -i10");
		for (; waitpid(-1, &status, WNOHANG) > 0; running--)
			CHECK_OK(status);
	}
	CHECK(passing_job);
}
