// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include "nodes.h"

static int last_node;

/* RFC 2544 sets these aside. */
char *address_of(int node)
{
	return text("198.18.0.%d", 1 + node);
}

static void remove_network(void)
{
	shell("for i in $(seq 0 %d); do rdma link delete rxe_n$i; ip link delete node$i; done; %s",
	      last_node, "echo 0 >/proc/sys/net/ipv4/conf/all/accept_local");
}

/* Macvlans reach each other as over a switch.  Fixed neighbours spare the CM a wait for ARP. */
void create_network(int count, int with_netem)
{
	const char *mac = "02:00:00:00:00:0";
	char *links = "", *neighbours = "";

	last_node = count - 1;
	for (int i = 0; i < count; i++)
		links = text("%slink add node%d link %s address %s%d up %s\naddress add %s/24 %s\n",
			     links, i, "eth0", mac, i, "type macvlan mode bridge", address_of(i),
			     text("dev node%d", i));
	for (int i = 0; i < count; i++)
		for (int j = 0; j < count; j++)
			if (i != j)
				neighbours = text("%sneighbour add %s lladdr %s%d dev node%d\n",
						  neighbours, address_of(j), mac, j, i);
	shell("echo 1 >/proc/sys/net/ipv4/conf/all/accept_local; ip -batch - <<<'%s%s'", links,
	      neighbours);
	atexit(remove_network);
	/* A change of the discipline can cost rxe its CM, so netem is there from the start. */
	shell("tc qdisc add dev node%d root netem", with_netem);
	shell("for i in $(seq 0 %d); do rdma link add rxe_n$i type rxe netdev node$i; done",
	      last_node);
}

/* The address would not do as a name, since the device on eth0 has it too. */
void open_node(struct end *end, int node)
{
	struct rv_port port = { .size = sizeof(port) };
	char *device = text("rxe_n%d", node);

	EVENTUALLY(!rv_find_port(device, &port) && !strcmp(port.address, address_of(node)));
	end_open(end, device);
}
