// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Requests to the driver's generic netlink family. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <rdma/rv_user_ioctls.h>
#include <unistd.h>

#include "view.h"

/* The kernel fills no more than this at once, and fewer parts make a dump faster. */
static uint32_t buffer[32 * KIB / sizeof(uint32_t)];
static struct mnl_socket *channel;
static uint16_t family;

static struct nlmsghdr *begin(uint16_t type, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	static uint32_t sequence;

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	request->nlmsg_seq = ++sequence;
	header->cmd = command;
	header->version = RV_NL_FAMILY_VERSION;
	return request;
}

/* Both NLMSG_ERROR and NLMSG_DONE start with an errno; libmnl ignores the latter's. */
static int take_verdict(const struct nlmsghdr *message, void *data __always_unused)
{
	errno = -*(const int *)mnl_nlmsg_get_payload(message);
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

/* Returns 0 or an errno. */
static int exchange(const struct nlmsghdr *request, mnl_cb_t take, void *data)
{
	static mnl_cb_t verdicts[] = { [NLMSG_ERROR] = take_verdict, [NLMSG_DONE] = take_verdict };
	uint32_t sequence = request->nlmsg_seq;
	ssize_t ret = mnl_socket_sendto(channel, request, request->nlmsg_len);

	while (ret > 0) {
		ret = mnl_socket_recvfrom(channel, buffer, sizeof(buffer));
		if (ret > 0)
			ret = mnl_cb_run2(buffer, ret, sequence, mnl_socket_get_portid(channel),
					  take, data, verdicts, ARRAY_SIZE(verdicts));
	}
	return ret ? errno : 0;
}

static int take_family(const struct nlmsghdr *message, void *id)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
			*(uint16_t *)id = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

static bool open_channel(void)
{
	if (channel)
		return true;
	channel = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (channel && mnl_socket_bind(channel, 0, MNL_SOCKET_AUTOPID)) {
		mnl_socket_close(channel);
		channel = NULL;
	}
	return channel;
}

/* Returns NULL if the view is there, and else why not. */
const char *netlink_absent(void)
{
	struct nlmsghdr *request;
	int error;

	if (!open_channel())
		die(EXIT_FAULT, "cannot open a netlink socket: %m");
	request = begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, RV_NL_FAMILY_NAME);
	error = exchange(request, take_family, &family);
	if (!error)
		return NULL;
	if (error != ENOENT)
		die(EXIT_FAULT, "cannot look up the netlink family %s: %m", RV_NL_FAMILY_NAME);
	if (!access(RV_FILE_NAME, F_OK) && !access("/sys/module/rv", F_OK))
		return "the loaded rv has no node-wide view; load the rv that came with rvctl";
	return "the rv driver is not loaded; load it with modprobe rv";
}

/* For a command that can do without the view, as where a sandbox forbids netlink. */
bool netlink_is_usable(void)
{
	return open_channel() && !netlink_absent();
}

/* The family's number is looked up each time, as it changes when rv is reloaded. */
static struct nlmsghdr *begin_command(enum rv_nl_cmd command, uint16_t flags, uint32_t job)
{
	const char *absent = netlink_absent();
	struct nlmsghdr *request;

	if (absent)
		die(EXIT_NO_DRIVER, "%s", absent);
	request = begin(family, command, flags);
	if (job)
		mnl_attr_put_u32(request, RV_NL_A_JOB_ID, job);
	return request;
}

/* @job 0 stands for all. */
void netlink_dump(enum rv_nl_cmd command, uint32_t job, mnl_cb_t take, void *data)
{
	if (exchange(begin_command(command, NLM_F_DUMP, job), take, data))
		die(EXIT_FAULT, "cannot read the driver's view: %m");
}

/* A driver that lacks the family or the command has nothing to show, and gives false. */
bool netlink_dump_if_offered(enum rv_nl_cmd command, mnl_cb_t take, void *data)
{
	int error = netlink_absent() ? EOPNOTSUPP :
				       exchange(begin(family, command, NLM_F_DUMP), take, data);

	if (error && error != EOPNOTSUPP)
		die(EXIT_FAULT, "cannot read the driver's view: %m");
	return !error;
}

void netlink_dump_history(uint64_t after, mnl_cb_t take, void *data)
{
	struct nlmsghdr *request = begin_command(RV_NL_CMD_HISTORY_GET, NLM_F_DUMP, 0);
	int error;

	mnl_attr_put_u64(request, RV_NL_A_SEQUENCE, after);
	error = exchange(request, take, data);
	if (error == EOPNOTSUPP)
		die(EXIT_NO_DRIVER, "the loaded rv keeps no history; load the one of this rvctl");
	if (error)
		die(EXIT_FAULT, "cannot read the driver's history: %m");
}

/* Returns 0 or an errno. */
int netlink_reconnect(uint32_t job, uint32_t peer)
{
	struct nlmsghdr *request = begin_command(RV_NL_CMD_PEER_RECONNECT, NLM_F_ACK, job);

	mnl_attr_put_u32(request, RV_NL_A_PEER_ID, peer);
	return exchange(request, NULL, NULL);
}
