// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A hub writes to eight nodes, each with a device of its own, and netem delays one. */
#include <stdio.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"
#include "rvctl/nodes.h"

#define NODES		8
#define DELAYED		5
#define DELAY_MS	300
#define ROUNDS		5

static struct end hub, nodes[NODES + 1];
static struct rv_peer *peers[NODES + 1];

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

static struct json_object *link_to(int job, int node)
{
	return element(rvctl(0, NULL, "show -j links --job %d", job).json, "links", "address",
		       address_of(node));
}

static void close_node(int job, int node)
{
	rv_close(nodes[node].endpoint);
	EVENTUALLY(length(rvctl(0, NULL, "show -j peers --job %d --state closed --peer %s", job,
				address_of(node)).json, "peers"));
	CHECK(real(link_to(job, node), "slowdown") == 0);
}

CASE(the_delayed_node_is_named)
{
	struct json_object *all, *link;
	char *output;
	int job;

	options.qps_per_peer = 1;
	options.ack_timeout_us = 4000000;
	create_network(NODES + 1, DELAYED);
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
		if (i != DELAYED)
			close_node(job, i);
	/* The closed ones have left the median. */
	CHECK_TEXT(string(link_to(job, DELAYED), "slow"), "false");
	close_node(job, DELAYED);
	CHECK_HAS(rvctl(0, NULL, "metrics").out,
		  text("\nrv_job_slow_peers{job_id=\"%d\"} 0\n", job));
	rv_close(hub.endpoint);
}
