// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The life of a job as one node, the hub, sees it.  Its peers, the spokes, are
 * further nodes of this host with one rank each, so the time that a connection
 * takes is that of both its ends.
 */
#include "bench.h"

#define POSTS		256
#define AFTERMATH_US	1000000

struct spoke {
	struct rv_endpoint *endpoint;
	struct rv_addr addr;
	struct rv_peer *hub;		/* as the spoke holds it */
	struct rv_region region;
	struct rv_write write;		/* from the hub's first rank */
	struct rv_ticket broken[QPS];
};

static struct rv_port hub_port;
static struct rv_endpoint **ranks;
static struct rv_region source;
static struct spoke *spokes, *spokes_end;
static char *page;

static void open_spokes(void)
{
	page = map_pages(getpagesize(), MAP_PRIVATE);
	ranks = map_pages(settings.ranks * sizeof(*ranks), MAP_PRIVATE);
	spokes = map_pages(settings.peers * sizeof(*spokes), MAP_PRIVATE);
	spokes_end = spokes + settings.peers;
	find_node(0, &hub_port);

	for (unsigned int i = 0; i < settings.peers; i++) {
		struct spoke *spoke = &spokes[i];
		struct rv_port port;

		find_node(i + 1, &port);
		spoke->endpoint = open_rank(&port, PSM3_RING, 0);
		rv_get_addr(spoke->endpoint, &spoke->addr);
		must(rv_register(spoke->endpoint, page, 8, RV_ACCESS_REMOTE_WRITE, &spoke->region));
		spoke->write = (struct rv_write){
			.region = &source,
			.source = page,
			.length = 8,
			.iova = spoke->region.iova,
			.rkey = spoke->region.rkey,
			.index = rv_addr_index(&spoke->addr),
		};
	}
}

static void open_hub(void)
{
	struct series series = series_new("first_attach", "ns", 1);
	int64_t before = kernel_bytes();

	series_start(&series);
	ranks[0] = open_rank(&hub_port, PSM3_RING, 0);
	series_stop(&series, 1);
	series_print(&series);
	print_value("first_rank_memory", "bytes", kernel_bytes() - before);
	must(rv_register(ranks[0], page, 8, 0, &source));
}

static void connect_all(void)
{
	struct series series = series_new("connect", "ns", 1);
	int64_t resent = cm_messages_resent();
	int64_t before = kernel_bytes();
	struct rv_addr hub;

	rv_get_addr(ranks[0], &hub);
	series_start(&series);
	for (struct spoke *spoke = spokes; spoke < spokes_end; spoke++) {
		must(rv_peer_add(ranks[0], &spoke->addr, &spoke->write.peer));
		must(rv_peer_add(spoke->endpoint, &hub, &spoke->hub));
	}
	for (struct spoke *spoke = spokes; spoke < spokes_end; spoke++) {
		peer_connected(spoke->write.peer);
		peer_connected(spoke->hub);
	}
	for (struct spoke *spoke = spokes; spoke < spokes_end; spoke++) {
		struct wait wait = {};

		/* Both are asked each time, as only the client learns that it has failed. */
		while (peer_connected(spoke->write.peer) + peer_connected(spoke->hub) < 2)
			keep_waiting(&wait);
	}
	series_stop(&series, settings.peers);
	series_print(&series);
	print_value("peer_memory", "bytes", (kernel_bytes() - before) / 2.0 / settings.peers);
	print_value("resent", "messages", cm_messages_resent() - resent);
}

static void attach_ranks(void)
{
	struct series series = series_new("attach", "ns", settings.ranks);
	int64_t before = kernel_bytes();

	for (unsigned int i = 1; i < settings.ranks; i++) {
		series_start(&series);
		ranks[i] = open_rank(&hub_port, PSM3_RING, 0);
		series_stop(&series, 1);
	}
	series_print(&series);
	print_value("rank_memory", "bytes", (double)(kernel_bytes() - before) / series.count);
}

/* Each further rank takes hold of each connection, as the ABI requires. */
static void share_peers(void)
{
	struct series series = series_new("share", "ns", settings.ranks);
	int64_t before = kernel_bytes();

	for (unsigned int i = 1; i < settings.ranks; i++) {
		/* The heartbeats of all the lanes are no part of this. */
		hold_cpu(true);
		series_start(&series);
		for (struct spoke *spoke = spokes; spoke < spokes_end; spoke++) {
			struct rv_peer *peer;

			must(rv_peer_add(ranks[i], &spoke->addr, &peer));
			must(rv_peer_connect(peer, PATIENCE_MS));
		}
		series_stop(&series, settings.peers);
		hold_cpu(false);
	}
	series_print(&series);
	print_value("share_memory", "bytes",
		    (double)(kernel_bytes() - before) / series.count / settings.peers);
}

static uint32_t next_status(struct rv_endpoint *endpoint)
{
	struct rv_completion event;
	struct wait wait = {};

	while (!must(rv_poll(endpoint, &event, 1)))
		keep_waiting(&wait);
	return event.status;
}

/* Times the call alone, to each peer in turn. */
static void post_to_all(void)
{
	struct series series = series_new("post", "ns", POSTS);

	for (unsigned int i = 0; i < POSTS; i++) {
		struct spoke *spoke = &spokes[(uint64_t)i * settings.peers / POSTS];

		hold_cpu(true);
		series_start(&series);
		must(rv_post(ranks[0], &spoke->write, NULL));
		series_stop(&series, 1);
		hold_cpu(false);
		if (next_status(ranks[0]) || next_status(spoke->endpoint))
			errx(EXIT_FAILURE, "a write failed");
	}
	series_print(&series);
}

static void reconnect_all(void)
{
	struct series series = series_new("reconnect", "ns", 1);

	series_start(&series);
	for (struct spoke *spoke = spokes; spoke < spokes_end; spoke++) {
		struct rv_write wrong = spoke->write;

		wrong.rkey = ~wrong.rkey;
		for (int qp = 0; qp < QPS; qp++)
			must(rv_post(ranks[0], &wrong, &spoke->broken[qp]));
	}
	for (unsigned int i = 0; i < settings.peers * QPS; i++)
		if (!next_status(ranks[0]))
			errx(EXIT_FAILURE, "a write with a wrong key succeeded");
	for (struct spoke *spoke = spokes; spoke < spokes_end; spoke++)
		for (int qp = 0; qp < QPS; qp++)
			must(rv_peer_wait_repair(spoke->write.peer, &spoke->broken[qp],
						 PATIENCE_MS));
	series_stop(&series, settings.peers);
	series_print(&series);
}

/* A driver may leave the work to the background, so that is counted too. */
static void close_hub(void)
{
	struct series series = series_new("close", "ns", 1);
	uint64_t before;

	for (unsigned int i = 1; i < settings.ranks; i++)
		rv_close(ranks[i]);
	usleep(AFTERMATH_US / 10);
	hold_cpu(true);
	before = busy_ns();
	series_start(&series);
	rv_close(ranks[0]);
	series_stop(&series, 1);
	usleep(AFTERMATH_US);
	print_value("close_work", "ns", busy_ns() - before);
	series_print(&series);
}

void measure_job(void)
{
	open_spokes();
	open_hub();
	connect_all();
	if (settings.ranks > 1) {
		attach_ranks();
		share_peers();
	}
	post_to_all();
	if (settings.break_qps)
		reconnect_all();
	close_hub();
}
