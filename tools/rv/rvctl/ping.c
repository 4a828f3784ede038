// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl ping and rvctl bw: their options and their reports. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "record.h"
#include "session.h"

static struct session session = { .tcp_port = DEFAULT_PORT, .timeout_s = 30 };
static struct plan ping_plan = { .size = 64, .slots = 1, .interval_ms = 200 };
static struct plan bw_plan = { .size = 128 * KIB, .slots = 16 };
static uint64_t count, seconds;

static struct {
	double least, most, total;
} round_trips;

static void note_round_trip(uint64_t number, double time, bool damaged)
{
	if (number == 1 || time < round_trips.least)
		round_trips.least = time;
	if (time > round_trips.most)
		round_trips.most = time;
	round_trips.total += time;
	if (want_json || !session.plan.interval_ms)
		return;
	printf("%" PRIu64 " bytes: seq=%" PRIu64 " time=%.1f us%s\n", session.plan.size, number,
	       time * 1e6, damaged ? " DAMAGED" : "");
	fflush(stdout);
}

static bool has_round_trips(const struct outcome *outcome)
{
	return session.test == TEST_PING && !session.server && outcome->messages;
}

/* A ping's server only echoes. */
static bool is_checked(void)
{
	return !session.plan.unchecked && !(session.test == TEST_PING && session.server);
}

static double bytes_per_second(const struct outcome *outcome)
{
	return outcome->messages ? outcome->messages * session.plan.size / outcome->seconds : 0;
}

static void report_json(const struct outcome *outcome)
{
	struct json_object *all = must(json_object_new_object());

	json_add(all, "role", json_text(session.server ? "server" : "client"));
	json_add(all, "device", json_text(session.port.device));
	json_add(all, "address", json_text(session.port.address));
	json_add(all, "remote_address", json_text(session.remote));
	json_add(all, "size", json_object_new_uint64(session.plan.size));
	json_add(all, "messages", json_object_new_uint64(outcome->messages));
	json_add(all, "bytes", json_object_new_uint64(outcome->messages * session.plan.size));
	json_add(all, "checked", json_object_new_boolean(is_checked()));
	json_add(all, "damaged", json_object_new_uint64(outcome->damaged));
	json_add(all, "seconds", json_real(outcome->seconds));
	if (session.test == TEST_BW) {
		json_add(all, "depth", json_object_new_uint64(session.plan.slots));
		json_add(all, "bytes_per_second", json_real(bytes_per_second(outcome)));
	}
	if (has_round_trips(outcome)) {
		json_add(all, "min_us", json_real(round_trips.least * 1e6));
		json_add(all, "mean_us", json_real(round_trips.total * 1e6 / outcome->messages));
		json_add(all, "max_us", json_real(round_trips.most * 1e6));
	}
	if (session.error)
		json_add(all, "error", json_text(session.error));
	print_json(stdout, all);
}

static void report_text(const struct outcome *outcome)
{
	char *rate = format_bytes(bytes_per_second(outcome));

	printf("%" PRIu64 " message%s of %" PRIu64 " bytes in %.2f s, ", outcome->messages,
	       outcome->messages == 1 ? "" : "s", session.plan.size, outcome->seconds);
	if (is_checked())
		printf("%" PRIu64 " damaged\n", outcome->damaged);
	else
		puts("not checked here");
	if (session.test == TEST_BW)
		printf("%s/s, %.3f Gbit/s\n", rate, bytes_per_second(outcome) * 8 / 1e9);
	if (has_round_trips(outcome))
		printf("round trip min/mean/max = %.1f/%.1f/%.1f us\n", round_trips.least * 1e6,
		       round_trips.total * 1e6 / outcome->messages, round_trips.most * 1e6);
	free(rate);
}

static void announce(void)
{
	char *raw = format("%s (%s/%u) %s %s", session.port.address, session.port.device,
			   session.port.number, session.server ? "from" : "to", session.remote);
	char *text = printable(raw);

	printf("Connected through rv: %s\n", text);
	fflush(stdout);
	free(text);
	free(raw);
}

static enum exit_status run(const char *host, const struct client *client)
{
	struct outcome outcome = {};

	session_open(&session, host);
	if (!want_json)
		announce();
	if (session.server)
		run_server(&session, &outcome);
	else
		run_client(&session, client, &outcome);
	rv_close(session.endpoint);

	if (want_json)
		report_json(&outcome);
	else
		report_text(&outcome);
	if (session.error)
		die(EXIT_FAULT, "%s", session.error);
	if (outcome.damaged)
		die(EXIT_FAULT, "%" PRIu64 " of the messages had wrong data", outcome.damaged);
	return EXIT_OK;
}

static enum exit_status ping(char **operands)
{
	session.test = TEST_PING;
	session.plan = ping_plan;
	return run(operands[0], &(struct client){ count ?: 5, .answered = note_round_trip });
}

static enum exit_status bw(char **operands)
{
	session.test = TEST_BW;
	session.plan = bw_plan;
	return run(operands[0], &(struct client){ count, .seconds = seconds ?: count ? 0 : 5 });
}

const struct command ping_command = {
	.name = "ping",
	.operands = "[HOST]",
	.summary = "time checked round trips to another host through rv",
	.options = (const struct option_spec[]){
		SESSION_OPTIONS(session, 30),
		{ "size", 's', "BYTES", "of a message, with K or M if you like [64]",
		  .number = &ping_plan.size, .least = 1, .most = MAX_BUFFER },
		{ "count", 'c', "N", "messages to send [5]",
		  .number = &count, .least = 1, .most = UINT32_MAX },
		{ "interval", 'i', "MS", "between messages; with 0 only the summary shows [200]",
		  .number = &ping_plan.interval_ms, .most = MAX_INTERVAL_MS },
		{}
	},
	.most_operands = 1,
	.repeatable = NAMES("device", "port", "timeout", "size", "count", "interval"),
	.run = ping,
};

const struct command bw_command = {
	.name = "bw",
	.operands = "[HOST]",
	.summary = "measure a checked stream of writes to another host through rv",
	.options = (const struct option_spec[]){
		SESSION_OPTIONS(session, 30),
		{ "size", 's', "BYTES", "of a message, with K or M if you like [128K]",
		  .number = &bw_plan.size, .least = 1, .most = MAX_BUFFER },
		{ "depth", 'q', "N", "messages in flight [16]",
		  .number = &bw_plan.slots, .least = 1, .most = MAX_SLOTS },
		{ "time", 't', "SECONDS", "stop after so long [5, unless --count is given]",
		  .number = &seconds, .least = 1, .most = UINT32_MAX },
		{ "count", 'c', "N", "stop after N messages",
		  .number = &count, .least = 1, .most = UINT32_MAX },
		{ "no-check", 0, NULL, "neither fill nor check the data, which takes CPU time",
		  .flag = &bw_plan.unchecked },
		{}
	},
	.most_operands = 1,
	.repeatable = NAMES("device", "port", "timeout", "size", "depth", "time", "count"),
	.run = bw,
};
