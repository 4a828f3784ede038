/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * What ping, bw, verify and survey share: a job of two ranks on two hosts, which meet
 * over TCP.
 *
 * For ping and bw, TCP carries nothing once rv has connected them.  The client
 * sends messages through a number of slots, and the server answers each in the
 * same slot, which frees it.  The slot's number is the tag.
 */
#ifndef RVCTL_SESSION_H
#define RVCTL_SESSION_H

#include <sys/socket.h>

#include "rvctl.h"
#include "wire.h"

#define DEFAULT_PORT	18520
#define MAX_BUFFER	(256 * MIB)	/* all slots together */
#define MAX_TIMEOUT_S	3600
#define MAX_INTERVAL_MS	3600000

#define TAG_END		MAX_SLOTS	/* the client has finished */
#define TAG_DAMAGED	(2 * MAX_SLOTS)	/* a flag in the answer to a wrong message */

enum test {
	TEST_PING = 1,		/* the answer is the message, and the client checks it */
	TEST_BW,		/* the server checks the message, and the answer is empty */
	TEST_VERIFY,		/* it has no slots, and goes on talking over TCP */
	TEST_SURVEY,		/* as TEST_PING, after two more steps over TCP */
};

/* The client's choices, which the server adopts. */
struct plan {
	uint64_t size, slots, interval_ms, seed;
	bool unchecked;
};

struct slot {
	uint64_t *out, *in;
	struct rv_region out_region, in_region;
	uint64_t remote_iova;
	uint32_t remote_rkey;
	uint64_t round;		/* messages that have passed through it */
	int pending;		/* completions until the client may use it again */
};

struct session {
	enum test test;
	bool server;
	bool launched;		/* the listener has been started for this client */
	uint32_t cache_mib;	/* 0 for enough to hold any slots */
	const char *device;
	uint64_t tcp_port, timeout_s;
	uint64_t wait_s;	/* of a server for its client; 0 for no limit */
	struct plan plan;

	struct sockaddr_storage tcp_peer;	/* AF_UNSPEC if it is not known */
	struct rv_port port;
	struct rv_endpoint *endpoint;
	struct rv_peer *peer;
	char remote[48];	/* the other side's rv_port.address */
	uint32_t remote_index;
	struct slot slots[MAX_SLOTS];
	unsigned int writes_pending;

	char *error;		/* why the test stopped early */
};

#define SESSION_OPTIONS(session, default_timeout)					\
	{ "listen", 'l', NULL, "wait for one client, at HOST if given",			\
	  .flag = &(session).server },							\
	DEVICE_OPTION(&(session).device),						\
	{ "port", 'p', "PORT", "TCP port at which the two sides meet [18520]",		\
	  .number = &(session).tcp_port, .least = 1, .most = UINT16_MAX },		\
	{ "timeout", 'w', "SECONDS",							\
	  "give up on a silent other side [" #default_timeout "]",			\
	  .number = &(session).timeout_s, .least = 1, .most = MAX_TIMEOUT_S }

static inline bool is_echoed(const struct session *session)
{
	return session->test == TEST_PING || session->test == TEST_SURVEY;
}

/* session.c.  A function that returns nothing ends the program if it fails. */
void session_open(struct session *session, const char *host);
void session_check_usage(const struct session *session, const char *host);
void session_check_this_side(struct session *session);
void session_accept(struct session *session, const char *address);
void session_choose_port(struct session *session);
void session_meet(struct session *session, const char *host);
void session_attach(struct session *session);
void session_connect(struct session *session);
int session_open_rank(const struct session *session, struct rv_endpoint **endpoint);

void session_send(const void *body, size_t length);
void session_receive(const struct session *session, void *body, size_t length);
bool session_has_news(int timeout_ms);
void __noreturn session_refuse(enum exit_status status, const char *template, ...) __printf(2, 3);

/* transfer.c */
struct outcome {
	uint64_t messages, damaged;
	double seconds;
};

struct client {
	uint64_t count;		/* 0 for no limit */
	uint64_t seconds;	/* likewise */
	void (*answered)(uint64_t number, double seconds, bool damaged);
};

void run_client(struct session *session, const struct client *client, struct outcome *outcome);
void run_server(struct session *session, struct outcome *outcome);

#endif /* RVCTL_SESSION_H */
