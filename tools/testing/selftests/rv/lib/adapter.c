// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <arpa/inet.h>
#include <errno.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "adapter.h"
#include "netlink.h"
#include "util.h"

/* RFC 2544 sets these addresses aside for tests. */
static const char *host_ip(int id, int host)
{
	static char ip[32];

	snprintf(ip, sizeof(ip), "198.18.%d.%d", id, host);
	return ip;
}

int adapter_create(struct adapter *adapter, int id)
{
	/* libibverbs knows the test adapter only by this prefix. */
	snprintf(adapter->name, sizeof(adapter->name), "rxe_test%d", id);
	/* A test that was killed may have left one behind. */
	adapter_destroy(adapter);

	return dummy_add(adapter->name) ?: rxe_add(adapter->name, adapter->name) ?:
	       node_remote(&adapter->absent, host_ip(id, 1)) ?:
	       adapter_add_node(adapter, &adapter->nodes[0], host_ip(id, 2)) ?:
	       adapter_add_node(adapter, &adapter->nodes[1], host_ip(id, 3));
}

int adapter_add_node(const struct adapter *adapter, struct node *node, const char *ip)
{
	int ret = address_add(adapter->name, ip);

	if (ret)
		return ret;
	return wait_for(!node_lookup(node, adapter->name, ip)) ? 0 : -ETIMEDOUT;
}

int adapter_resolve_absent(const struct adapter *adapter)
{
	struct sockaddr_in ip = { AF_INET, 0, { htonl(adapter->absent.addr) } };
	struct arpreq entry = {
		.arp_ha = { ARPHRD_ETHER, { 2, 0, 0, 0, 0, 1 } },
		.arp_flags = ATF_COM | ATF_PERM,
	};
	int sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int ret;

	memcpy(&entry.arp_pa, &ip, sizeof(ip));
	memcpy(entry.arp_dev, adapter->name, sizeof(entry.arp_dev));
	ret = ioctl(sock, SIOCSARP, &entry) ? -errno : 0;
	close(sock);
	return ret;
}

void adapter_destroy(const struct adapter *adapter)
{
	rdma_del(adapter->name);
	netdev_del(adapter->name);
}
