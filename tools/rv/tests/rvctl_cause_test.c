// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Each failure is planted in a batch job, and must be found after that job has gone. */
#include <stdio.h>

#include "lib/harness.h"
#include "rvctl/batch.h"
#include "rvctl/nodes.h"

static struct end server, client;
static char *cgroup;

static void open_both(int server_qps, int client_qps, uid_t client_uid)
{
	cgroup = enter_slurm_job();
	options.qps_per_peer = server_qps;
	open_as(&server, 0, case_user(0));
	options.qps_per_peer = client_qps;
	open_as(&client, 1, client_uid);
}

static void close_both(void)
{
	rv_close(client.endpoint);
	rv_close(server.endpoint);
}

static bool has_cause(const struct end *end, const char *cause)
{
	return !strcmp(string(look_at(end).peer, "cause"), cause);
}

static int log_lines(struct json_object *event, const char *words)
{
	return atoi(shell("dmesg | grep -F 'job %s: connection to %s %s' | grep -c 'uid %s,' || :",
			  string(event, "job"), string(event, "peer_address"), words,
			  string(event, "uid")));
}

static char *fault_series(struct json_object *event)
{
	return text("\nrv_fault_timestamp_seconds{event=\"%s\",cause=\"%s\",%s,%s,%s} ",
		    string(event, "event"), string(event, "cause"),
		    text("peer_address=\"%s\",job_id=\"%s\"", string(event, "peer_address"),
			 string(event, "job")),
		    text("global_id=\"%s\",uid=\"%s\"", string(event, "global_id"),
			 string(event, "uid")),
		    text("batch_job=\"%s\",cgroup=\"%s\"", case_batch_job(), cgroup));
}

/* The cause, the peer and the job are in the history and in the metrics. */
static struct json_object *check_event(const struct end *end, const char *kind,
				       const struct end *peer, const char *cause)
{
	struct json_object *event = await_event(end, kind, peer);
	char *metrics = rvctl(0, NULL, "metrics").out;

	CHECK_TEXT(string(event, "cause"), cause);
	CHECK_TEXT(string(event, "batch_system"), "slurm");
	CHECK_TEXT(string(event, "cgroup"), cgroup);
	CHECK_HAS(metrics, fault_series(event));
	CHECK_HAS(metrics, text("\nrv_node_faults_total{event=\"%s\",cause=\"%s\"} ", kind, cause));
	CHECK_HAS(rvctl(0, NULL, "history --job %s", string(event, "job")).out,
		  text("  %-10s  %-9s  %-15s  %-16s  ", case_batch_job(), kind, peer->port.address,
		       cause));
	return event;
}

/* After the job's end.  @detail follows the cause in the log. */
static void check_failure(const struct end *end, const struct end *peer, const char *cause,
			  const char *detail)
{
	struct json_object *event;

	CHECK_EQ(number(check_event(end, "ended", peer, cause), "failed_connections"), 1);
	event = check_event(end, "failed", peer, cause);
	CHECK_HAS(string(event, "explanation"), detail);
	CHECK_EQ(log_lines(event, text("failed: %s%s", cause, detail)), 1);
}

static void as_stranger(void)
{
	become(case_user(3));
}

static void check_stranger_sees_nothing(void)
{
	char *metrics = rvctl(0, as_stranger, "metrics").out;

	CHECK_TEXT(rvctl(0, as_stranger, "history").out, "Events: none\n");
	CHECK_HAS(metrics, "\nrv_node_events_total{event=\"failed\"} 0\n");
	CHECK_HAS(metrics, "\nrv_node_events_total{event=\"ended\"} 0\n");
	CHECK(!strstr(metrics, "cause="));
}

static void plant_other_num_conn(int server_qps, int client_qps)
{
	open_both(server_qps, client_qps, case_user(0));
	start_connecting(&server, &client);
	CHECK_EQ(rv_peer_connect(client.peer, patience_ms()), -EIO);
	CHECK_EQ(rv_peer_connect(server.peer, patience_ms()), -EIO);
	EVENTUALLY(has_cause(&server, "num_conn_differs"));
	EVENTUALLY(has_cause(&client, "num_conn_differs"));
	CHECK_TEXT(string(look_at(&server).peer, "state"), "failed");
	CHECK_HAS(rvctl(0, as_first_user, "show peers").out, "  num_conn_differs\n");
	close_both();

	check_failure(&server, &client, "num_conn_differs",
		      text(" (%d here, %d there)", server_qps, client_qps));
	check_failure(&client, &server, "num_conn_differs",
		      text(" (%d here, %d there)", client_qps, server_qps));
	CHECK_EQ(count_events(as_first_user, "failed", ""), 2);
	CHECK_HAS(rvctl(0, as_first_user, "metrics").out,
		  "\nrv_node_faults_total{event=\"failed\",cause=\"num_conn_differs\"} 2\n");
	check_stranger_sees_nothing();
}

CASE(the_client_has_more_qps)
{
	plant_other_num_conn(2, 4);
}

CASE(the_server_has_more_qps)
{
	plant_other_num_conn(3, 1);
}

CASE(a_client_without_the_extension_has_more_qps)
{
	set_parameter("extend_wire", false);
	open_both(2, 3, case_user(0));
	start_connecting(&server, &client);
	check_event(&server, "refused", &client, "num_conn_differs");
	check_event(&client, "refused", &server, "num_conn_differs");
	CHECK(has_cause(&server, "num_conn_differs"));
	close_both();
	check_failure(&server, &client, "num_conn_differs", "");
	check_failure(&client, &server, "num_conn_differs", " (3 here, 2 there)");
}

/* Nothing on the wire tells the client of this. */
CASE(a_client_without_the_extension_has_fewer_qps)
{
	set_parameter("extend_wire", false);
	open_both(3, 2, case_user(0));
	start_connecting(&server, &client);
	check_event(&server, "refused", &client, "num_conn_differs");
	close_both();
	check_failure(&server, &client, "num_conn_differs", " (3 here, 2 there)");
}

static void check_other_uid(void)
{
	start_connecting(&server, &client);
	CHECK_EQ(log_lines(check_event(&client, "refused", &server, "uid_differs"),
			   "refused: uid_differs;"), 1);
	check_event(&server, "refused", &client, "uid_differs");
	CHECK(has_cause(&server, "uid_differs") && has_cause(&client, "uid_differs"));
	CHECK_TEXT(string(look_at(&client).peer, "state"), "connecting");
	close_both();

	check_failure(&server, &client, "uid_differs", text(" (%u)", case_user(1)));
	check_failure(&client, &server, "uid_differs", "");
	CHECK_EQ(count_events(as_first_user, "ended", ""), 1);
	CHECK_EQ(count_events(as_second_user, "ended", ""), 1);
	check_stranger_sees_nothing();
}

CASE(the_uids_differ)
{
	open_both(2, 2, case_user(1));
	check_other_uid();
}

static void open_with_two_keys(uid_t client_uid)
{
	static const int other_key = -1;

	cgroup = enter_slurm_job();
	open_as(&server, 0, case_user(0));
	options.job_key = &other_key;
	open_as(&client, 1, client_uid);
}

/* If the key made a difference, another user could test guesses at it. */
CASE(the_uids_and_the_keys_differ)
{
	open_with_two_keys(case_user(1));
	check_other_uid();
}

CASE(a_late_server_is_not_blamed_on_another_users_job)
{
	struct end other;

	open_both(2, 2, case_user(0));
	open_as(&other, 0, case_user(1));
	add_unchecked(&other, &client);
	CHECK_OK(rv_peer_add(client.endpoint, &server.addr, &client.peer));
	CHECK_EQ(rv_peer_connect(client.peer, 2500), -ETIMEDOUT);
	CHECK(has_cause(&client, "no_match"));

	CHECK_OK(rv_peer_add(server.endpoint, &client.addr, &server.peer));
	CHECK_OK(rv_peer_connect(client.peer, patience_ms()));
	CHECK_EQ(count_events(as_first_user, "refused", ""), 0);
	CHECK_EQ(count_events(as_second_user, "refused", ""), 0);
}

CASE(the_keys_differ)
{
	options.repair_timeout_s = 3;
	open_with_two_keys(case_user(0));
	start_connecting(&server, &client);
	CHECK_EQ(rv_peer_connect(client.peer, patience_ms()), -EIO);
	close_both();
	check_failure(&client, &server, "no_match", "");
	check_failure(&server, &client, "no_request", "");
}

CASE(the_other_job_never_starts)
{
	options.repair_timeout_s = 3;
	options.service_id = 0x1000125500000778;
	open_both(1, 1, case_user(0));
	CHECK_OK(rv_peer_add(client.endpoint, &server.addr, &client.peer));
	CHECK_EQ(rv_peer_connect(client.peer, patience_ms()), -EIO);
	close_both();
	check_failure(&client, &server, "no_listener", "");
}

CASE(the_service_levels_differ)
{
	cgroup = enter_slurm_job();
	open_as(&server, 0, case_user(0));
	options.service_level = 1;
	open_as(&client, 1, case_user(0));
	start_connecting(&server, &client);
	CHECK_EQ(rv_peer_connect(client.peer, patience_ms()), -EIO);
	close_both();
	check_failure(&client, &server, "path_differs", "");
	check_failure(&server, &client, "path_differs", "");
}

CASE(an_orderly_close_is_no_failure)
{
	struct json_object *event;
	struct shown shown;
	char *metrics;

	open_both(2, 2, case_user(0));
	ends_connect(&server, &client);
	send_writes(&client, &server, 3, 1000);
	rv_close(server.endpoint);
	EVENTUALLY(has_cause(&client, "peer_closed"));

	shown = look_at(&client);
	CHECK_TEXT(string(shown.peer, "state"), "failed");
	CHECK_TEXT(string(shown.peer, "closed"), "true");
	CHECK_HAS(rvctl(0, as_first_user, "show peers").out, "  closed  ");
	CHECK_HAS(rvctl(0, as_first_user, "top -c1 -i10").out, "  closed  ");
	CHECK(!strstr(rvctl(0, as_first_user, "show peers qps").out, "failed"));
	CHECK_EQ(length(rvctl(0, as_first_user, "show -j --state closed").json, "peers"), 1);
	CHECK_EQ(length(rvctl(0, as_first_user, "show -j --state failed").json, "peers"), 0);
	CHECK_HAS(rvctl(0, as_first_user, "metrics").out,
		  text("\nrv_job_closed_peers{job_id=\"%d\"} 1\n", shown.id));
	rv_close(client.endpoint);

	CHECK_EQ(log_lines(await_event(&client, "closed", &server), ""), 0);
	CHECK_EQ(number(await_event(&server, "ended", NULL), "received_bytes"), 3000);
	event = await_event(&client, "ended", NULL);
	CHECK_TEXT(string(event, "cause"), "none");
	CHECK_EQ(number(event, "sent_bytes"), 3000);
	CHECK(number(event, "ranks") == 1 && number(event, "peers") == 1);
	metrics = rvctl(0, as_first_user, "metrics").out;
	CHECK_HAS(metrics, "\nrv_node_events_total{event=\"closed\"} 1\n");
	CHECK_HAS(metrics, "\nrv_node_events_total{event=\"failed\"} 0\n");
	CHECK(!strstr(metrics, "cause="));
}

CASE(writes_to_an_index_that_nobody_has)
{
	struct json_object *event;
	struct rv_write write;

	open_both(2, 2, case_user(0));
	ends_connect(&server, &client);
	write = write_between(&client, &server, 0, 1);
	write.index = 77;
	for (int i = 0; i < 5; i++) {
		CHECK_OK(rv_post(client.endpoint, &write, NULL));
		CHECK_OK(expect(&client, RV_WRITE_DONE).status);
	}
	EVENTUALLY(number(look_at(&server).peer, "unclaimed_writes") == 5);
	CHECK_HAS(rvctl(0, as_first_user, "show peers").out, "  UNCLAIMED\n");
	check_transfer(&client, &server);
	close_both();

	CHECK_EQ(number(await_event(&server, "ended", NULL), "unclaimed_writes"), 5);
	event = check_event(&server, "unclaimed", &client, "no_such_rank");
	CHECK_HAS(string(event, "explanation"), "(77)");
	CHECK_EQ(log_lines(event, "has an unclaimed write: no_such_rank (77)"), 1);
	check_stranger_sees_nothing();
}

static void write_with_a_wrong_rkey(void)
{
	struct rv_write write = write_between(&client, &server, 0, 1);

	write.rkey ^= 1;
	CHECK_OK(rv_post(client.endpoint, &write, NULL));
	CHECK(expect(&client, RV_WRITE_DONE).status);
}

CASE(a_connection_is_lost_and_restored)
{
	struct json_object *lost;

	open_both(2, 2, case_user(0));
	ends_connect(&server, &client);
	rvctl(0, NULL, "reconnect -w %d %d %s", patience_ms() / 1000, look_at(&client).id,
	      server.port.address);
	EVENTUALLY(has_cause(&client, "none") && has_cause(&server, "none"));
	close_both();

	CHECK_TEXT(string(await_event(&client, "ended", NULL), "cause"), "none");
	CHECK(count_events(as_first_user, "restored", "") >= 2);
	CHECK_EQ(count_events(as_first_user, "restored", ""),
		 count_events(as_first_user, "lost", ""));
	lost = json_object_array_get_idx(events(as_first_user, "lost", ""), 0);
	CHECK_HAS(rvctl(0, as_first_user, "metrics").out, fault_series(lost));
	CHECK(log_lines(lost, text("lost: %s;", string(lost, "cause"))));
	CHECK_HAS(rvctl(0, NULL, "history --batch-job %s --peer %s", case_batch_job(),
			server.port.address).out, "  reconnect  ");
}

/* Which end sees the error first depends on the adapter. */
CASE(a_write_fails_in_a_job_without_repairs)
{
	const char *cause;

	options.flags = RV_OPEN_NO_REPAIR;
	open_both(1, 1, case_user(0));
	ends_connect(&server, &client);
	write_with_a_wrong_rkey();
	cause = string(await_event(&client, "failed", &server), "cause");
	CHECK_HAS("transfer_error qp_error remote_break", cause);
	close_both();
	check_failure(&client, &server, cause, "");
}

CASE(a_job_ends_at_its_first_failed_write)
{
	struct json_object *end;
	char *job;

	open_both(1, 1, case_user(0));
	ends_connect(&server, &client);
	job = text("--job %d", look_at(&client).id);
	write_with_a_wrong_rkey();
	rv_close(client.endpoint);
	EVENTUALLY((end = json_object_array_get_idx(events(NULL, "ended", job), 0)));
	CHECK_EQ(number(end, "failed_writes"), 1);
	/* Only a repair that has won the race leaves the job without a cause. */
	CHECK_EQ(number(end, "failed_connections"), !count_events(NULL, "restored", job));
}

CASE(a_stopped_rank_outlasts_a_repair)
{
	const char *personality = getenv("RV_PERSONALITY") ?: "";
	struct rv_write write;

	if (!strcmp(personality, "bnxt_re") || !strcmp(personality, "plain"))
		skip("needs an adapter that keeps its completions");
	set_parameter("extend_wire", false);
	options.ring_size = 1;
	options.repair_timeout_s = 3;
	open_both(1, 1, case_user(0));
	ends_connect(&server, &client);
	write = write_between(&server, &client, 0, 1);
	for (int i = 0; i < 2; i++) {
		CHECK_OK(rv_post(server.endpoint, &write, NULL));
		expect(&server, RV_WRITE_DONE);
	}
	EVENTUALLY(number(look_at(&client).rank, "waiting_events"));
	rvctl(0, NULL, "reconnect -w0 %d %s", look_at(&client).id, server.port.address);
	await_event(&client, "failed", &server);
	close_both();
	check_failure(&client, &server, "rank_stalled", "");
}

/* The higher address is the client, so the dead node has a server and a client as peers. */
CASE(a_nodes_link_goes_down_for_good)
{
	struct end dead;
	const char *cause;

	/* An older rxe loses its place in QP1's queue, and the CM then waits for ever. */
	if (atoi(read_file("/proc/sys/kernel/osrelease")) < 6)
		skip("needs an rxe that steps past a failed send");
	options.qps_per_peer = 1;
	options.heartbeat_ms = 200;
	options.ack_timeout_us = 130000;
	options.repair_timeout_s = 3;
	create_network(3, 1);
	cgroup = enter_slurm_job();
	CHECK_OK(setresuid(case_user(0), 0, 0));
	open_node(&server, 0);
	open_node(&dead, 1);
	open_node(&client, 2);
	CHECK_OK(setresuid(0, 0, 0));
	ends_connect(&server, &dead);
	check_transfer(&server, &dead);
	ends_connect(&dead, &client);
	check_transfer(&client, &dead);

	run("ip link set node1 down");
	cause = string(await_event(&client, "failed", &dead), "cause");
	CHECK(!strcmp(cause, "no_answer") || !strcmp(cause, "no_route"));
	await_event(&server, "failed", &dead);
	close_both();
	check_failure(&client, &dead, cause, "");
	check_failure(&server, &dead, "no_request", "");
	rv_close(dead.endpoint);
}

CASE(the_device_is_removed)
{
	cgroup = enter_slurm_job();
	add_spare_device("rxe_spare");
	EVENTUALLY(!rv_find_port(SPARE_ADDRESS, &(struct rv_port){ .size = sizeof(client.port) }));
	open_as(&server, 0, case_user(0));
	CHECK_OK(setresuid(case_user(0), 0, 0));
	end_open(&client, SPARE_ADDRESS);
	CHECK_OK(setresuid(0, 0, 0));
	CHECK_OK(rv_peer_add(client.endpoint, &server.addr, &client.peer));
	run("rdma link delete rxe_spare");
	check_failure(&client, &server, "device_removed", "");
	CHECK_TEXT(string(await_event(&client, "ended", &server), "device"), "rxe_spare");
}
