// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <ifaddrs.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher.h"
#include "probe.h"

#define MAPPED_PREFIX	"::ffff:"

static struct session *session;
static struct launcher launcher;
/* What is found stays in @found until the end, so that a killed probe reports nothing. */
static struct result found, *report;
static bool is_here;

static bool numeric(const struct sockaddr *address, char *text)
{
	return address && !getnameinfo(address, address->sa_family == AF_INET ?
				       sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
				       text, NI_MAXHOST, NULL, 0, NI_NUMERICHOST);
}

static bool is_loopback(const char *address)
{
	return !strncmp(address, "127.", 4) || !strcmp(address, "::1");
}

static bool is_on_an_interface(const char *address)
{
	char text[NI_MAXHOST];
	struct ifaddrs *all;
	bool own = false;

	if (getifaddrs(&all))
		return false;
	for (struct ifaddrs *one = all; one && !own; one = one->ifa_next)
		own = numeric(one->ifa_addr, text) && !strcmp(text, address);
	freeifaddrs(all);
	return own;
}

/* Without --device, a probe would use the very address that it calls. */
static bool is_own_address(const char *address)
{
	if (is_loopback(address))
		return true;
	if (session->device)
		return !strcmp(address, session->port.address);
	return is_on_an_interface(address);
}

static bool is_this_node(const char *host)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *all;
	char text[NI_MAXHOST];
	bool own = false;

	if (getaddrinfo(host, NULL, &hints, &all))
		return false;
	for (struct addrinfo *one = all; one && !own; one = one->ai_next)
		own = numeric(one->ai_addr, text) && is_own_address(text);
	freeaddrinfo(all);
	return own;
}

static bool has_same_rdma_address(void)
{
	return *session->remote && !strcmp(session->remote, session->port.address);
}

/* Another host can have this node's RDMA address by mistake. */
static bool has_met_itself(void)
{
	char text[NI_MAXHOST], *peer = text;

	if (!has_same_rdma_address() || !numeric((struct sockaddr *)&session->tcp_peer, text))
		return false;
	if (!strncmp(peer, MAPPED_PREFIX, strlen(MAPPED_PREFIX)))
		peer += strlen(MAPPED_PREFIX);
	return is_loopback(peer) || is_on_an_interface(peer);
}

/* If so, rv_last_error() says why. */
static bool has_this_node_failed(void)
{
	struct rv_driver driver = { .size = sizeof(driver) };
	struct rv_port port = { .size = sizeof(port) };

	return rv_query_driver(&driver) ||
	       rv_find_port(session->device ?: session->port.address, &port);
}

static void __noreturn conclude(const char *finding)
{
	rv_close(session->endpoint);
	launcher_stop(&launcher);
	snprintf(found.address, sizeof(found.address), "%s", session->remote);
	snprintf(found.finding, sizeof(found.finding), "%s", finding);

	if (has_met_itself() || (is_here && found.status == HOST_UNREACHABLE)) {
		found.status = HOST_SELF;
		snprintf(found.finding, sizeof(found.finding), "this node tests the others");
	} else if (has_same_rdma_address()) {
		snprintf(found.finding, sizeof(found.finding),
			 "it has this node's RDMA address, %s; give one of them another",
			 session->remote);
	} else if (found.status >= HOST_UNREACHABLE && found.status != HOST_CORRUPT &&
		   has_this_node_failed()) {
		found.status = HOST_UNTESTED;
		snprintf(found.finding, sizeof(found.finding), "on this node: %s", rv_last_error());
	} else if (found.status == HOST_UNREACHABLE && launcher.status > 0) {
		if (launcher.status == STATUS_NOT_FOUND)
			found.status = HOST_NO_RV;
		snprintf(found.finding, sizeof(found.finding),
			 "starting rvctl there has failed with status %d: %s", launcher.status,
			 launcher.last_line);
	}
	*report = found;
	_exit(EXIT_OK);
}

static void note_round_trip(uint64_t number, double seconds, bool damaged __always_unused)
{
	double us = seconds * 1e6;

	found.min_us = number == 1 ? us : MIN(found.min_us, us);
	found.max_us = MAX(found.max_us, us);
	found.mean_us += (us - found.mean_us) / number;
}

static void __noreturn measure(const struct probe *probe)
{
	struct client client = { .count = probe->count, .answered = note_round_trip };
	struct outcome outcome = {};

	run_client(session, &client, &outcome);
	found.messages = outcome.messages;
	found.damaged = outcome.damaged;
	if (outcome.damaged) {
		found.status = HOST_CORRUPT;
		conclude(format("%" PRIu64 " of %" PRIu64 " messages came back with wrong data; %s",
				outcome.damaged, outcome.messages, "run rvctl verify with it"));
	}
	if (interrupted) {
		found.status = HOST_UNTESTED;
		conclude("the survey was interrupted");
	}
	found.status = session->error ? HOST_BROKEN : HOST_OK;
	conclude(session->error ?: "");
}

/* A launcher has a session of its own, and would outlive this process. */
static void end_with_launcher(int signal __always_unused)
{
	if (launcher.pid)
		kill(-launcher.pid, SIGTERM);
	_exit(EXIT_FAULT);
}

/* No text of the user's is in it, as ssh hands it to a shell. */
static char *listener_command(void)
{
	return format("rvctl survey --listen --port %" PRIu64 " --timeout %" PRIu64
		      " --wait %" PRIu64, session->tcp_port, session->timeout_s,
		      session->timeout_s + WAIT_MARGIN_S);
}

/* Before each step, the status is set to what a failure of that step would mean. */
void probe_host(const struct probe *probe, struct result *result)
{
	session = probe->session;
	report = result;
	found = *result;
	before_dying = conclude;
	signal(SIGINT, end_with_launcher);
	signal(SIGTERM, end_with_launcher);

	if (has_this_node_failed())
		die(EXIT_FAULT, "on this node: %s", rv_last_error());

	/* Lists name this node too.  It is called all the same, to let a listener go. */
	is_here = is_this_node(found.host);
	session->launched = probe->via && !is_here;
	if (is_here)
		session->timeout_s = 1;
	if (session->launched)
		launcher_start(&launcher, probe->via, found.host, listener_command());

	found.status = HOST_UNREACHABLE;
	session_meet(session, found.host);
	session_receive(session, NULL, 0);
	found.status = HOST_NO_RV;
	session_receive(session, NULL, 0);
	found.status = HOST_UNTESTED;
	session_attach(session);
	found.status = HOST_CANNOT_CONNECT;
	session_connect(session);
	measure(probe);
}

static void excuse_own_node(const char *message __always_unused)
{
	if (has_met_itself())
		exit(EXIT_OK);
}

enum exit_status probe_answer(struct session *server, const char *address)
{
	struct outcome outcome = {};

	session = server;
	before_dying = excuse_own_node;
	/* It listens even without rv, so that the client can tell that from a dead host. */
	session_accept(session, address);
	session_send(NULL, 0);
	session_check_this_side(session);
	session_choose_port(session);
	session_attach(session);
	session_send(NULL, 0);
	session_connect(session);
	run_server(session, &outcome);
	rv_close(session->endpoint);
	if (session->error)
		die(EXIT_FAULT, "%s", session->error);
	return EXIT_OK;
}
