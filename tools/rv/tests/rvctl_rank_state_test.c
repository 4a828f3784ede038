// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl names a rank that does not read its ring, and a dead one that still pins memory. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"

#define QPS		2
#define RING		7
#define BACKLOG		5
/* More than a QP has receives, so that some cannot complete once it is held up. */
#define STUCK_WRITES	300

static struct end a, b;

static void write_unread(int count)
{
	struct rv_write write = write_between(&a, &b, 0, 1);

	while (count--) {
		CHECK_OK(rv_post(a.endpoint, &write, NULL));
		CHECK_OK(expect(&a, RV_WRITE_DONE).status);
	}
}

static char *rank_metric(const char *name, struct shown shown, const char *labels, int value)
{
	return text("rv_rank_%s{job_id=\"%d\",rank=\"%s\"%s} %d\n", name, shown.id,
		    string(shown.rank, "rank"), labels, value);
}

static char *peer_metric(const char *name, struct shown shown, const char *value)
{
	return text("rv_peer_%s{job_id=\"%d\",peer=\"%s\",address=\"%s\"} %s\n", name, shown.id,
		    string(shown.peer, "peer"), string(shown.peer, "address"), value);
}

CASE(a_rank_that_does_not_read_is_behind)
{
	struct json_object *top;
	struct shown shown;
	char *metrics;

	options.ring_size = RING;
	ends_open(&a, &b);
	write_unread(RING + BACKLOG);
	EVENTUALLY(number(look_at(&b).rank, "waiting_events") == BACKLOG);
	shown = look_at(&b);
	CHECK_TEXT(string(shown.rank, "state"), "behind");
	CHECK_EQ(number(shown.peer, "held_events"), 0);
	CHECK_HAS(rvctl(0, NULL, "show ranks --job %d", shown.id).out,
		  text(" %d  behind  ", getpid()));
	top = rvctl(0, NULL, "top -j -c1 -i10 --job %d", shown.id).json;
	element(top, "ranks", "state", "behind");
	metrics = rvctl(0, NULL, "metrics").out;
	CHECK_HAS(metrics, rank_metric("waiting_events", shown, "", BACKLOG));
	CHECK_HAS(metrics, rank_metric("state", shown, ",state=\"behind\"", 1));
	CHECK_HAS(metrics, rank_metric("state", shown, ",state=\"running\"", 0));

	shown = look_at(&a);
	CHECK_TEXT(string(shown.rank, "state"), "running");
	CHECK_EQ(number(shown.peer, "paused_ranks"), 0);

	for (int i = 0; i < RING + BACKLOG; i++)
		expect(&b, RV_WRITE_ARRIVED);
	shown = look_at(&b);
	CHECK_TEXT(string(shown.rank, "state"), "running");
	CHECK_EQ(number(shown.rank, "waiting_events"), 0);
}

CASE(the_qps_of_its_sender_are_paused)
{
	struct rv_write write;
	int accepted = 0, ret;
	struct shown shown;

	set_parameter("max_backlog", BACKLOG);
	options.qps_per_peer = QPS;
	options.ring_size = RING;
	ends_open(&a, &b);
	write = write_between(&a, &b, 0, 1);
	while (!(ret = rv_post(a.endpoint, &write, NULL))) {
		CHECK_OK(expect(&a, RV_WRITE_DONE).status);
		CHECK(++accepted < STUCK_WRITES);
	}
	CHECK_ERROR(ret, EAGAIN, "the receiver is behind");
	EVENTUALLY((int)number(look_at(&b).rank, "waiting_events") == accepted - RING);

	shown = look_at(&a);
	CHECK_EQ(number(shown.peer, "paused_ranks"), 1);
	for (int i = 0; i < QPS; i++)
		CHECK_EQ(number(element(rvctl(0, NULL, "show -j qps --job %d", shown.id).json,
					"qps", "index", text("%d", i)), "paused_ranks"), 1);
	CHECK_HAS(rvctl(0, NULL, "show qps --job %d", shown.id).out, "        0       1     0  ");
	CHECK_HAS(rvctl(0, NULL, "metrics --peers").out, peer_metric("paused_ranks", shown, "1"));

	while (accepted--)
		expect(&b, RV_WRITE_ARRIVED);
	EVENTUALLY(!number(look_at(&a).peer, "paused_ranks"));
	check_transfer(&a, &b);
}

/* Starts another rank beside @a, which posts to @b and then waits to be killed. */
static pid_t start_sender(void)
{
	struct rv_write write;
	struct end sender;
	int posted[2];
	char byte;
	pid_t pid;

	CHECK_OK(pipe(posted));
	pid = fork();
	if (pid) {
		close(posted[1]);
		CHECK_EQ(read(posted[0], &byte, 1), 0);
		return pid;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	options.ring_size = STUCK_WRITES;
	end_open(&sender, node_address(0));
	CHECK_OK(rv_peer_add(sender.endpoint, &b.addr, &sender.peer));
	CHECK_OK(rv_peer_connect(sender.peer, patience_ms()));
	write = write_between(&sender, &b, 0, 1);
	for (int i = 0; i < STUCK_WRITES; i++)
		CHECK_OK(rv_post(sender.endpoint, &write, NULL));
	close(posted[1]);
	for (;;)
		pause();
}

/* They do once the QP has filled up. */
static bool metrics_agree_on_held_events(void)
{
	struct shown shown = look_at(&b);

	return strstr(rvctl(0, NULL, "metrics --peers").out,
		      peer_metric("held_events", shown, string(shown.peer, "held_events")));
}

CASE(a_killed_rank_is_closing_while_its_writes_are_stuck)
{
	static const char key[] = "closing";
	struct json_object *all, *rank;
	pid_t pid;
	int job;

	set_parameter("extend_wire", false);
	/* Without credits, only RNR can hold a sender back, and irdma's gives up. */
	if (adapter_does_dma())
		set_parameter("../../rdma_rxe/parameters/endless_rnr", true);
	set_parameter("max_backlog", 0);
	options.job_key = key;
	options.job_key_len = sizeof(key);
	options.qps_per_peer = 1;
	options.ring_size = RING;
	ends_open(&a, &b);
	job = look_at(&a).id;
	pid = start_sender();

	EVENTUALLY(number(look_at(&b).peer, "held_events"));
	EVENTUALLY(metrics_agree_on_held_events());

	CHECK(!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
	rv_close(a.endpoint);
	EVENTUALLY(length(rvctl(0, NULL, "show -j ranks --job %d", job).json, "ranks") == 1);
	all = rvctl(0, NULL, "show -j --job %d", job).json;
	rank = element(all, "ranks", "pid", text("%d", pid));
	CHECK_TEXT(string(rank, "state"), "closing");
	CHECK_EQ(number(rank, "pinned_bytes"), BUFFER_SIZE);
	CHECK_EQ(number(element(all, "jobs", "ranks", "0"), "pinned_bytes"), BUFFER_SIZE);
	CHECK_HAS(rvctl(0, NULL, "show ranks --job %d", job).out, text(" %d  closing  ", pid));

	/* Without the extension the driver cancels no write that the adapter has. */
	for (int i = 0; i < STUCK_WRITES; i++)
		expect(&b, RV_WRITE_ARRIVED);
	EVENTUALLY(length(rvctl(0, NULL, "show -j jobs").json, "jobs") == 1);
	CHECK_EQ(number(look_at(&b).rank, "pid"), getpid());
}
