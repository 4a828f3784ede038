// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A hub writes to eight nodes, each with a device of its own, and netem delays one. */
#include <stdio.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"

#define NODES		8
#define DELAYED		5
#define DELAY_MS	300
#define ROUNDS		5

static struct end hub, nodes[NODES + 1];
static struct rv_peer *peers[NODES + 1];

/* RFC 2544 sets these aside.  Node 0 is the hub. */
static char *address_of(int node)
{
	return text("198.18.0.%d", 1 + node);
}

static void remove_network(void)
{
	shell("for i in $(seq 0 %d); do rdma link delete rxe_n$i; ip link delete node$i; done; %s",
	      NODES, "echo 0 >/proc/sys/net/ipv4/conf/all/accept_local");
}

/* Macvlans reach each other as over a switch.  Fixed neighbours spare the CM a wait for ARP. */
static void create_network(void)
{
	const char *mac = "02:00:00:00:00:0";
	char *links = "", *neighbours = "";

	for (int i = 0; i <= NODES; i++)
		links = text("%slink add node%d link %s address %s%d up %s\naddress add %s/24 %s\n",
			     links, i, "eth0", mac, i, "type macvlan mode bridge", address_of(i),
			     text("dev node%d", i));
	for (int i = 1; i <= NODES; i++)
		neighbours = text("%sneighbour add %s lladdr %s%d dev node0\n%s", neighbours,
				  address_of(i), mac, i,
				  text("neighbour add %s lladdr %s0 dev node%d\n", address_of(0),
				       mac, i));
	shell("echo 1 >/proc/sys/net/ipv4/conf/all/accept_local; ip -batch - <<<'%s%s'", links,
	      neighbours);
	atexit(remove_network);
	/* A change of the discipline can cost rxe its CM, so netem is there from the start. */
	shell("tc qdisc add dev node%d root netem", DELAYED);
	shell("for i in $(seq 0 %d); do rdma link add rxe_n$i type rxe netdev node$i; done", NODES);
}

/* The address would not do as a name, since the device on eth0 has it too. */
static void open_node(struct end *end, int node)
{
	struct rv_port port = { .size = sizeof(port) };
	char *device = text("rxe_n%d", node);

	EVENTUALLY(!rv_find_port(device, &port) && !strcmp(port.address, address_of(node)));
	end_open(end, device);
}

static void write_to_all(void)
{
	for (int i = 1; i <= NODES; i++) {
		hub.peer = peers[i];
		send_writes(&hub, &nodes[i], 1, 1024);
	}
	/* At most one write in a jiffy is timed. */
	usleep(10000);
}

/* On a busy host any write can be late, but only the delayed node's always are. */
static bool only_one_is_slow(int job)
{
	struct json_object *all;

	write_to_all();
	all = rvctl(0, NULL, "show -j links --job %d --state slow", job).json;
	return length(all, "links") == 1;
}

CASE(the_delayed_node_is_named)
{
	struct json_object *all, *link;
	char *output;
	int job;

	options.qps_per_peer = 1;
	options.ack_timeout_us = 4000000;
	create_network();
	open_node(&hub, 0);
	for (int i = 1; i <= NODES; i++) {
		open_node(&nodes[i], i);
		ends_connect(&hub, &nodes[i]);
		peers[i] = hub.peer;
	}
	all = rvctl(0, NULL, "show -j").json;
	job = number(element(all, "jobs", "address", address_of(0)), "job");

	shell("tc qdisc change dev node%d root netem delay %dms", DELAYED, DELAY_MS);
	for (int i = 0; i < ROUNDS; i++)
		write_to_all();
	for (int rounds = 0; !only_one_is_slow(job); rounds++)
		CHECK(rounds < 50);

	all = rvctl(0, NULL, "show -j links --job %d", job).json;
	CHECK_EQ(length(all, "links"), NODES);
	link = element(all, "links", "slow", "true");
	CHECK(link == json_object_array_get_idx(member(all, "links"), 0));
	CHECK_TEXT(string(link, "address"), address_of(DELAYED));
	CHECK(number(link, "mean_ns") >= DELAY_MS * 1000000ULL);
	CHECK(number(link, "max_ns") >= number(link, "recent_ns"));
	CHECK(number(link, "stalls") >= ROUNDS);

	output = rvctl(0, NULL, "show links --job %d", job).out;
	fputs(shell("printf %%s '%s' | sed 's/^/# /'", output), stdout);
	CHECK_HAS(output, "  yes\n");
	output = rvctl(0, NULL, "metrics --peers").out;
	CHECK_HAS(output, text("\nrv_job_slow_peers{job_id=\"%d\"} 1\n", job));
	CHECK_HAS(output, text("\nrv_peer_timed_writes_total{job_id=\"%d\",peer=\"%s\",%s} %s\n",
			       job, string(link, "peer"),
			       text("address=\"%s\"", address_of(DELAYED)),
			       string(link, "timed_writes")));

	shell("tc qdisc change dev node%d root netem delay 0ms", DELAYED);
	for (int i = 1; i <= NODES; i++)
		rv_close(nodes[i].endpoint);
	rv_close(hub.endpoint);
}
