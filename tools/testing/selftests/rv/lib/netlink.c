// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <linux/genetlink.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rv_netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "netlink.h"
#include "util.h"

/* Holds a request, and then the first message of its reply. */
struct message {
	struct nlmsghdr header;
	char payload[4096];
};

/* rtattr and nlattr have one layout, so the RTA macros serve both families. */
#define for_each_attr(attr, start, len)						\
	for (int __left = ((attr) = (void *)(start), (len)); RTA_OK(attr, __left);	\
	     (attr) = RTA_NEXT(attr, __left))

static void *message_end(struct message *msg)
{
	return (void *)msg + msg->header.nlmsg_len;
}

static void put_bytes(struct message *msg, const void *data, size_t len)
{
	memcpy(message_end(msg), data, len);
	msg->header.nlmsg_len += NLMSG_ALIGN(len);
}

static void put_attr(struct message *msg, int type, const void *data, size_t len)
{
	struct rtattr attr = { .rta_len = RTA_LENGTH(len), .rta_type = type };

	put_bytes(msg, &attr, sizeof(attr));
	put_bytes(msg, data, len);
}

static void put_string(struct message *msg, int type, const char *text)
{
	put_attr(msg, type, text, strlen(text) + 1);
}

static void message_init(struct message *msg, int type, int flags)
{
	*msg = (struct message){ .header = {
		.nlmsg_len = NLMSG_HDRLEN,
		.nlmsg_type = type,
		.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags,
	} };
}

static int exchange(struct message *msg, int protocol)
{
	int sock = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
	int ret = 0;

	if (sock < 0)
		return -errno;
	if (send(sock, msg, msg->header.nlmsg_len, 0) < 0 || recv(sock, msg, sizeof(*msg), 0) < 0)
		ret = -errno;
	else if (msg->header.nlmsg_type == NLMSG_ERROR)
		ret = ((struct nlmsgerr *)NLMSG_DATA(&msg->header))->error;
	close(sock);
	return ret;
}

static struct rtattr *find_attr(void *start, int len, int type)
{
	struct rtattr *attr;

	for_each_attr(attr, start, len)
		if ((attr->rta_type & NLA_TYPE_MASK) == type)
			return attr;
	return NULL;
}

static struct rtattr *find_in_reply(struct message *msg, int type)
{
	return find_attr(msg->payload, NLMSG_PAYLOAD(&msg->header, 0), type);
}

static struct rtattr *find_nested(struct rtattr *nest, int type)
{
	return find_attr(RTA_DATA(nest), RTA_PAYLOAD(nest), type);
}

static void link_message(struct message *msg, int type, int flags, const char *netdev, bool up)
{
	struct ifinfomsg link = { .ifi_flags = up ? IFF_UP : 0, .ifi_change = IFF_UP | IFF_NOARP };

	message_init(msg, type, flags);
	put_bytes(msg, &link, sizeof(link));
	put_string(msg, IFLA_IFNAME, netdev);
}

int dummy_add(const char *netdev)
{
	struct {
		struct rtattr attr;
		char name[8];
	} kind = { { sizeof(kind), IFLA_INFO_KIND }, "dummy" };
	struct message msg;

	link_message(&msg, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, netdev, true);
	put_attr(&msg, IFLA_LINKINFO, &kind, sizeof(kind));
	return exchange(&msg, NETLINK_ROUTE);
}

int netdev_del(const char *netdev)
{
	struct message msg;

	link_message(&msg, RTM_DELLINK, 0, netdev, false);
	return exchange(&msg, NETLINK_ROUTE);
}

int netdev_set_up(const char *netdev, bool up)
{
	struct message msg;

	link_message(&msg, RTM_NEWLINK, 0, netdev, up);
	return exchange(&msg, NETLINK_ROUTE);
}

int netem_set(const char *netdev, unsigned int loss_percent, unsigned int delay_ms)
{
	/* The packet scheduler counts in ticks of 64 ns. */
	__u32 ticks = delay_ms * (1000000 / 64);
	struct tc_netem_qopt options = {
		.latency = ticks,
		.jitter = ticks / 8,
		.limit = 100000,
		.loss = (__u64)UINT32_MAX * loss_percent / 100,
	};
	struct tcmsg qdisc = { .tcm_ifindex = if_nametoindex(netdev), .tcm_parent = TC_H_ROOT };
	struct message msg;

	message_init(&msg, RTM_NEWQDISC, NLM_F_CREATE | NLM_F_REPLACE);
	put_bytes(&msg, &qdisc, sizeof(qdisc));
	put_string(&msg, TCA_KIND, "netem");
	put_attr(&msg, TCA_OPTIONS, &options, sizeof(options));
	return exchange(&msg, NETLINK_ROUTE);
}

static int address_change(int type, int flags, const char *netdev, const char *ip)
{
	bool ipv6 = strchr(ip, ':');
	struct ifaddrmsg address = {
		.ifa_family = ipv6 ? AF_INET6 : AF_INET,
		.ifa_prefixlen = ipv6 ? 64 : 24,
		.ifa_flags = ipv6 ? IFA_F_NODAD : 0,
		.ifa_index = if_nametoindex(netdev),
	};
	struct in6_addr bytes;
	struct message msg;

	if (inet_pton(address.ifa_family, ip, &bytes) != 1)
		return -EINVAL;
	message_init(&msg, type, flags);
	put_bytes(&msg, &address, sizeof(address));
	put_attr(&msg, IFA_LOCAL, &bytes, ipv6 ? sizeof(bytes) : sizeof(struct in_addr));
	return exchange(&msg, NETLINK_ROUTE);
}

int address_add(const char *netdev, const char *ip)
{
	return address_change(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL, netdev, ip);
}

int address_del(const char *netdev, const char *ip)
{
	return address_change(RTM_DELADDR, 0, netdev, ip);
}

static void rdma_message(struct message *msg, int command)
{
	message_init(msg, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), 0);
}

/* Leaves in @index the number by which netlink knows @dev. */
static int device_index(const char *dev, __u32 *index)
{
	int sock = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	struct message msg;
	int len, ret = -ENODEV;

	if (sock < 0)
		return -errno;
	message_init(&msg, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_DUMP);
	len = send(sock, &msg, msg.header.nlmsg_len, 0);
	while (ret && len > 0) {
		struct nlmsghdr *part = &msg.header;

		len = recv(sock, &msg, sizeof(msg), 0);
		for (int left = len; ret && NLMSG_OK(part, left); part = NLMSG_NEXT(part, left)) {
			void *attrs = NLMSG_DATA(part);
			int size = NLMSG_PAYLOAD(part, 0);
			struct rtattr *name = find_attr(attrs, size, RDMA_NLDEV_ATTR_DEV_NAME);
			struct rtattr *number = find_attr(attrs, size, RDMA_NLDEV_ATTR_DEV_INDEX);

			if (part->nlmsg_type < NLMSG_MIN_TYPE) {
				len = 0;
			} else if (name && number && !strcmp(RTA_DATA(name), dev)) {
				*index = *(__u32 *)RTA_DATA(number);
				ret = 0;
			}
		}
	}
	close(sock);
	return ret;
}

static int device_message(struct message *msg, int command, const char *dev)
{
	__u32 index = 0;
	int ret = device_index(dev, &index);

	rdma_message(msg, command);
	put_attr(msg, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
	return ret;
}

int rxe_add(const char *dev, const char *netdev)
{
	struct message msg;

	rdma_message(&msg, RDMA_NLDEV_CMD_NEWLINK);
	put_string(&msg, RDMA_NLDEV_ATTR_DEV_NAME, dev);
	put_string(&msg, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	put_string(&msg, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	return exchange(&msg, NETLINK_RDMA);
}

int rdma_del(const char *dev)
{
	struct message msg;

	return device_message(&msg, RDMA_NLDEV_CMD_DELLINK, dev) ?: exchange(&msg, NETLINK_RDMA);
}

int rdma_rename(const char *dev, const char *new_name)
{
	struct message msg;
	int ret = device_message(&msg, RDMA_NLDEV_CMD_SET, dev);

	put_string(&msg, RDMA_NLDEV_ATTR_DEV_NAME, new_name);
	return ret ?: exchange(&msg, NETLINK_RDMA);
}

int rdma_count(const char *dev, const char *kind)
{
	struct rtattr *summary, *entry;
	struct message msg;
	int ret;

	ret = device_message(&msg, RDMA_NLDEV_CMD_RES_GET, dev) ?: exchange(&msg, NETLINK_RDMA);
	if (ret)
		return ret;
	summary = find_in_reply(&msg, RDMA_NLDEV_ATTR_RES_SUMMARY);
	if (!summary)
		return -ENODATA;
	for_each_attr(entry, RTA_DATA(summary), RTA_PAYLOAD(summary)) {
		struct rtattr *name = find_nested(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME);
		struct rtattr *value = find_nested(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);
		__u64 count;

		if (name && value && !strcmp(RTA_DATA(name), kind)) {
			memcpy(&count, RTA_DATA(value), sizeof(count));
			return count;
		}
	}
	return -ENODATA;
}

int rdma_netns_shared(void)
{
	struct rtattr *mode;
	struct message msg;
	int ret;

	rdma_message(&msg, RDMA_NLDEV_CMD_SYS_GET);
	ret = exchange(&msg, NETLINK_RDMA);
	if (ret)
		return ret;
	mode = find_in_reply(&msg, RDMA_NLDEV_SYS_ATTR_NETNS_MODE);
	return mode ? *(__u8 *)RTA_DATA(mode) : -ENODATA;
}

int rdma_set_netns_shared(bool shared)
{
	struct message msg;
	__u8 mode = shared;

	rdma_message(&msg, RDMA_NLDEV_CMD_SYS_SET);
	put_attr(&msg, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, &mode, sizeof(mode));
	return exchange(&msg, NETLINK_RDMA);
}

static void generic_message(struct message *msg, int family, int command)
{
	struct genlmsghdr header = { .cmd = command };

	message_init(msg, family, 0);
	put_bytes(msg, &header, sizeof(header));
}

int peer_reconnect(unsigned int job_id, unsigned int peer_id)
{
	struct rtattr *family;
	struct message msg;
	int ret;

	generic_message(&msg, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	put_string(&msg, CTRL_ATTR_FAMILY_NAME, RV_NL_FAMILY_NAME);
	ret = exchange(&msg, NETLINK_GENERIC);
	if (ret)
		return ret;
	family = find_attr(msg.payload + GENL_HDRLEN, NLMSG_PAYLOAD(&msg.header, GENL_HDRLEN),
			   CTRL_ATTR_FAMILY_ID);
	if (!family)
		return -EPROTO;

	generic_message(&msg, *(__u16 *)RTA_DATA(family), RV_NL_CMD_PEER_RECONNECT);
	put_attr(&msg, RV_NL_A_JOB_ID, &job_id, sizeof(job_id));
	put_attr(&msg, RV_NL_A_PEER_ID, &peer_id, sizeof(peer_id));
	return exchange(&msg, NETLINK_GENERIC);
}
