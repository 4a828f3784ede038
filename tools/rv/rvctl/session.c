// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Setting up the job of ping, bw, verify and survey. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "session.h"
#include "tcp.h"
#include "view.h"

#define SLOT_ALIGN	64
#define TAG_INDEX_BITS	1

static int control = -1;
static uint8_t job_key[16];

/* The other side learns the reason too, as its user may be the only one looking. */
void session_refuse(enum exit_status status, const char *template, ...)
{
	struct wire_header header = { .magic = WIRE_MAGIC };
	va_list args;

	va_start(args, template);
	vsnprintf(header.error, sizeof(header.error), template, args);
	va_end(args);
	if (control >= 0)
		tcp_send(control, &header, sizeof(header));
	die(status, "%s", header.error);
}

static void need(int ret)
{
	if (ret < 0)
		session_refuse(EXIT_FAULT, "%s", rv_last_error());
}

/* A failure shows at the next receive(), after whatever the other side last said. */
void session_send(const void *body, size_t length)
{
	struct wire_header header = { .magic = WIRE_MAGIC };

	tcp_send(control, &header, sizeof(header));
	tcp_send(control, body, length);
}

static void receive(void *bytes, size_t length, double deadline)
{
	int ret = tcp_receive(control, bytes, length, ms_until(deadline));

	if (ret == -ETIMEDOUT)
		die(EXIT_FAULT, "the other side is silent; check --port and --timeout");
	if (ret)
		die(EXIT_FAULT, "the other side has hung up; see what it printed");
}

void session_receive(const struct session *session, void *body, size_t length)
{
	double deadline = now() + session->timeout_s;
	struct wire_header header;

	receive(header.magic, sizeof(header.magic), deadline);
	if (memcmp(header.magic, WIRE_MAGIC, sizeof(header.magic)))
		die(EXIT_FAULT, "the other side is not rvctl; choose another --port");
	receive(header.error, sizeof(header.error), deadline);
	if (header.error[0])
		die(EXIT_FAULT, "the other side says: %.*s", (int)sizeof(header.error),
		    header.error);
	receive(body, length, deadline);
}

/* Whether session_receive() would find a step, a complaint or a hang-up. */
bool session_has_news(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = control, .events = POLLIN }, 1, timeout_ms) > 0;
}

static char *local_address(void)
{
	struct sockaddr_storage local;
	socklen_t length = sizeof(local);
	char text[NI_MAXHOST];

	if (getsockname(control, (struct sockaddr *)&local, &length) ||
	    getnameinfo((struct sockaddr *)&local, length, text, sizeof(text), NULL, 0,
			NI_NUMERICHOST))
		die(EXIT_FAULT, "cannot tell the TCP connection's local address");
	return format("%.*s", (int)strcspn(text, "%"), text);
}

/* The kernel no longer tells once the other side has reset the connection. */
static void note_tcp_peer(struct session *session)
{
	socklen_t length = sizeof(session->tcp_peer);

	getpeername(control, (struct sockaddr *)&session->tcp_peer, &length);
}

static void send_plan(struct session *session)
{
	struct plan *plan = &session->plan;
	struct wire_plan wire = {
		.test = htobe32(session->test),
		.flags = htobe32(plan->unchecked ? WIRE_UNCHECKED : 0),
		.size = htobe32(plan->size),
		.slots = htobe32(plan->slots),
		.interval_ms = htobe32(plan->interval_ms),
	};

	if (getrandom(job_key, sizeof(job_key), 0) < 0 ||
	    getrandom(&plan->seed, sizeof(plan->seed), 0) < 0)
		session_refuse(EXIT_FAULT, "cannot get random bytes: %m");
	memcpy(wire.job_key, job_key, sizeof(job_key));
	wire.seed = htobe64(plan->seed);
	session_send(&wire, sizeof(wire));
}

static const char *test_name(uint32_t test)
{
	switch (test) {
	case TEST_PING:
		return "ping";
	case TEST_BW:
		return "bw";
	case TEST_VERIFY:
		return "verify";
	case TEST_SURVEY:
		return "survey";
	default:
		return "an unknown test";
	}
}

static bool is_within_limits(enum test test, const struct plan *plan)
{
	if (test == TEST_VERIFY)
		return !plan->size && !plan->slots;
	return plan->size && plan->slots && plan->slots <= MAX_SLOTS &&
	       plan->size * plan->slots <= MAX_BUFFER && plan->interval_ms <= MAX_INTERVAL_MS;
}

static void receive_plan(struct session *session)
{
	struct plan *plan = &session->plan;
	struct wire_plan wire;
	uint32_t test;

	session_receive(session, &wire, sizeof(wire));
	test = be32toh(wire.test);
	memcpy(job_key, wire.job_key, sizeof(job_key));
	*plan = (struct plan){
		.size = be32toh(wire.size),
		.slots = be32toh(wire.slots),
		.interval_ms = be32toh(wire.interval_ms),
		.seed = be64toh(wire.seed),
		.unchecked = be32toh(wire.flags) & WIRE_UNCHECKED,
	};
	if (test != session->test)
		session_refuse(EXIT_FAULT,
			       "one side runs %s and the other %s; run the same on both",
			       test_name(MIN(test, session->test)),
			       test_name(MAX(test, session->test)));
	if (!is_within_limits(test, plan) || be32toh(wire.flags) & ~WIRE_UNCHECKED)
		session_refuse(EXIT_FAULT, "the client's request is beyond this rvctl's limits");
}

/* The address that reaches the other host over TCP is the best guess for RDMA too. */
void session_choose_port(struct session *session)
{
	scoped_text *local = local_address();

	if (!session->device && rv_find_port(local, &session->port))
		need(rv_find_port(NULL, &session->port));
}

static char *map_slots(const struct session *session, size_t stride)
{
	void *bytes = mmap(NULL, stride * session->plan.slots, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		session_refuse(EXIT_FAULT, "cannot allocate the buffers: %m; lower --size");
	return bytes;
}

/* Each slot is a region of its own, since a device may limit a region's size. */
static void register_slots(struct session *session)
{
	size_t size = session->plan.size;
	size_t in_size = session->server || is_echoed(session) ? size : 1;
	size_t in_stride = roundup(in_size, SLOT_ALIGN), out_stride = roundup(size, SLOT_ALIGN);
	char *in = map_slots(session, in_stride);
	char *out = session->server ? NULL : map_slots(session, out_stride);

	for (size_t i = 0; i < session->plan.slots; i++) {
		struct slot *slot = &session->slots[i];

		slot->in = (void *)(in + i * in_stride);
		need(rv_register(session->endpoint, slot->in, in_size, RV_ACCESS_REMOTE_WRITE,
				 &slot->in_region));
		if (session->server) {
			slot->out = slot->in;
			slot->out_region = slot->in_region;
		} else {
			slot->out = (void *)(out + i * out_stride);
			need(rv_register(session->endpoint, slot->out, size, 0, &slot->out_region));
		}
	}
}

/* The job has room for one rank besides the session's own. */
int session_open_rank(const struct session *session, struct rv_endpoint **endpoint)
{
	struct rv_options options = {
		.size = sizeof(options),
		.flags = RV_OPEN_PEER_EVENTS,
		.job_key = job_key,
		.job_key_len = sizeof(job_key),
		.index_bits = TAG_INDEX_BITS,
		.cache_mib = session->cache_mib ?: 3 * MAX_BUFFER / MIB,
	};

	return rv_open(&session->port, &options, endpoint);
}

void session_attach(struct session *session)
{
	need(session_open_rank(session, &session->endpoint));
	if (session->plan.slots)
		register_slots(session);
}

static void send_endpoint(const struct session *session)
{
	struct wire_endpoint wire = { .uid = htobe32(getuid()) };

	rv_get_addr(session->endpoint, &wire.addr);
	memcpy(wire.address, session->port.address, sizeof(wire.address));
	for (size_t i = 0; i < session->plan.slots; i++) {
		wire.slots[i].iova = htobe64(session->slots[i].in_region.iova);
		wire.slots[i].rkey = htobe32(session->slots[i].in_region.rkey);
	}
	session_send(&wire, sizeof(wire));
}

static void receive_endpoint(struct session *session)
{
	struct wire_endpoint wire;

	session_receive(session, &wire, sizeof(wire));
	memcpy(session->remote, wire.address, sizeof(session->remote) - 1);
	if (be32toh(wire.uid) != getuid())
		session_refuse(EXIT_FAULT,
			       "rv does not connect user %u with user %u; use one uid on both",
			       getuid(), be32toh(wire.uid));
	if (!strncmp(wire.address, session->port.address, sizeof(wire.address)))
		session_refuse(EXIT_FAULT,
			       "both sides use %s; give one of them another with --device",
			       session->port.address);
	session->remote_index = rv_addr_index(&wire.addr);
	for (size_t i = 0; i < session->plan.slots; i++) {
		session->slots[i].remote_iova = be64toh(wire.slots[i].iova);
		session->slots[i].remote_rkey = be32toh(wire.slots[i].rkey);
	}
	need(rv_peer_add(session->endpoint, &wire.addr, &session->peer));
}

static void wait_for_other_side(const struct session *session)
{
	session_send(NULL, 0);
	session_receive(session, NULL, 0);
}

void session_check_this_side(struct session *session)
{
	struct rv_driver driver = { .size = sizeof(driver) };
	int ret = rv_query_driver(&driver);

	if (ret)
		session_refuse(ret == -ENOENT ? EXIT_NO_DRIVER :
			       ret == -EACCES || ret == -EPERM ? EXIT_DENIED : EXIT_FAULT, "%s",
			       rv_last_error());
	session->port.size = sizeof(session->port);
	need(rv_find_port(session->device, &session->port));
}

void session_check_usage(const struct session *session, const char *host)
{
	if (!session->server && !host)
		die(EXIT_USAGE, "name the other host, or wait for it with --listen");
	if (session->plan.size * session->plan.slots > MAX_BUFFER)
		die(EXIT_USAGE, "--size times --depth must be at most %" PRIu64 "M",
		    MAX_BUFFER / MIB);
}

/* @address is NULL for all. */
void session_accept(struct session *session, const char *address)
{
	control = tcp_accept(address, session->tcp_port,
			     session->wait_s ? (int)session->wait_s * 1000 : -1);
	if (control == -ETIMEDOUT)
		die(EXIT_FAULT, "no client has come within %" PRIu64 " s; %s %s", session->wait_s,
		    "start the other side sooner, or raise",
		    session->test == TEST_SURVEY ? "--wait" : "--timeout");
	if (control < 0)
		die(EXIT_FAULT, "cannot listen on TCP port %" PRIu64 ": %s; %s", session->tcp_port,
		    tcp_strerror(control), "check the address and --port");
	note_tcp_peer(session);
	receive_plan(session);
}

static char *how_to_listen(const struct session *session)
{
	scoped_text *port = format(" --port %" PRIu64, session->tcp_port);

	if (session->launched)
		return format("check that --via starts rvctl on that host, and its firewall");
	return format("run \"rvctl %s --listen%s\" there", test_name(session->test),
		      session->tcp_port == DEFAULT_PORT ? "" : port);
}

static void __noreturn fail_to_reach(const struct session *session, const char *host, int error)
{
	if (error == -ENXIO)
		die(EXIT_FAULT, "cannot reach %s, as its name does not resolve: %s; %s", host,
		    tcp_strerror(error), "check the spelling, or give its address");
	die(EXIT_FAULT, "cannot reach %s on TCP port %" PRIu64 ": %s; %s", host, session->tcp_port,
	    tcp_strerror(error), error == -ECONNREFUSED ? how_to_listen(session) :
	    "check that it is up, and that no firewall closes that port");
}

/* For a server, @host is the address to listen at, or NULL for all. */
void session_meet(struct session *session, const char *host)
{
	/* What can be known to be wrong here is said before anyone is kept waiting. */
	session_check_this_side(session);

	if (session->server) {
		session_accept(session, host);
	} else {
		control = tcp_connect(host, session->tcp_port, session->timeout_s * 1000);
		if (control < 0)
			fail_to_reach(session, host, control);
		note_tcp_peer(session);
		send_plan(session);
	}
	session_choose_port(session);
}

static void connect_peer(const struct session *session)
{
	int ret = rv_peer_connect(session->peer, session->timeout_s * 1000);
	scoped_text *cause = ret ? own_cause() : NULL;

	if (cause)
		session_refuse(EXIT_FAULT, "cannot connect to %s: %s", session->remote, cause);
	need(ret);
}

void session_connect(struct session *session)
{
	send_endpoint(session);
	receive_endpoint(session);
	wait_for_other_side(session);
	connect_peer(session);
	wait_for_other_side(session);
}

/* All the steps, for a test that then needs no TCP. */
void session_open(struct session *session, const char *host)
{
	session_check_usage(session, host);
	session_meet(session, host);
	session_attach(session);
	session_connect(session);
	close(control);
}
