// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Two processes, each on its own port, write a greeting into each other's memory.
 *
 *	cc hello.c $(pkg-config --cflags --libs librv) -o hello
 *	./hello 192.0.2.1 192.0.2.2	(two local addresses, or device names)
 */
#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <librv.h>

#define TIMEOUT_MS 30000

enum { TAG_GREETING, TAG_THANKS };

struct key {
	uint64_t iova;
	uint32_t rkey;
};

static int must(int ret)
{
	if (ret < 0)
		errx(1, "%s", rv_last_error());
	return ret;
}

/* Addresses are all that rv cannot carry.  A launcher hands them round; here, a socket. */
static void swap(int launcher, const struct rv_addr *ours, struct rv_addr *theirs)
{
	if (send(launcher, ours, sizeof(*ours), MSG_NOSIGNAL) < 0 ||
	    recv(launcher, theirs, sizeof(*theirs), 0) != sizeof(*theirs))
		errx(1, "the other side has left");
}

static struct rv_completion next_completion(struct rv_endpoint *endpoint)
{
	struct rv_completion event;

	if (!must(rv_wait(endpoint, &event, 1, TIMEOUT_MS)))
		errx(1, "timed out");
	if (event.type == RV_PEER_CLOSED)
		errx(1, "the other side has left early");
	if (event.type == RV_PEER_FAILED)
		errx(1, "the connection has failed");
	if (event.status)
		errx(1, "a write failed: %s", rv_status_text(event.status));
	return event;
}

static void greet(const char *port_name, uint32_t number, int launcher)
{
	struct rv_options options = {
		.size = sizeof(options),
		.flags = RV_OPEN_CLOSE_EVENTS,
		.job_key = "hi",
		.job_key_len = 2,
	};
	struct rv_mailbox_options numbers = { sizeof(numbers), .number = number, .count = 2 };
	struct rv_port port = { .size = sizeof(port) };
	static char greeting[80], received[80];
	struct rv_region source, target;
	struct rv_endpoint *endpoint;
	struct rv_mailbox *mailbox;
	struct rv_addr ours, theirs;
	struct rv_write write;
	struct rv_peer *peer;
	static struct key key;
	int other;

	must(rv_find_port(port_name, &port));
	must(rv_open(&port, &options, &endpoint));
	must(rv_mailbox_open(endpoint, &numbers, &mailbox));
	rv_mailbox_get_addr(mailbox, &ours);
	swap(launcher, &ours, &theirs);
	must(rv_peer_add(endpoint, &theirs, &peer));
	swap(launcher, &ours, &theirs);	/* both have added before either connects */
	must(rv_peer_connect(peer, TIMEOUT_MS));
	other = must(rv_mailbox_add(mailbox, &theirs));

	/* From here on, memory can be registered at any time and its key sent through rv. */
	must(rv_register(endpoint, received, sizeof(received), RV_ACCESS_REMOTE_WRITE, &target));
	key.iova = target.iova;
	key.rkey = target.rkey;
	must(rv_mailbox_send(mailbox, other, &key, sizeof(key), TIMEOUT_MS));
	must(rv_mailbox_receive(mailbox, other, &key, sizeof(key), NULL, TIMEOUT_MS));

	snprintf(greeting, sizeof(greeting), "hello from %s", port.address);
	must(rv_register(endpoint, greeting, sizeof(greeting), 0, &source));
	write = (struct rv_write){
		.peer = peer,
		.index = rv_addr_index(&theirs),
		.tag = TAG_GREETING,
		.region = &source,
		.source = greeting,
		.length = sizeof(greeting),
		.iova = key.iova,
		.rkey = key.rkey,
	};
	must(rv_post(endpoint, &write, NULL));

	/* Each side writes twice, and the four completions come in any order. */
	for (int left = 4; left;) {
		struct rv_completion event = next_completion(endpoint);

		left -= event.type == RV_WRITE_DONE || event.type == RV_WRITE_ARRIVED;
		if (event.type != RV_WRITE_ARRIVED || event.tag != TAG_GREETING)
			continue;
		printf("%s received \"%s\"\n", port.address, received);
		/* A notification has no bytes, and so needs neither a region nor a key. */
		write = (struct rv_write){ .peer = peer, .index = write.index, .tag = TAG_THANKS };
		must(rv_post(endpoint, &write, NULL));
	}
	swap(launcher, &ours, &theirs);	/* closing ends the connection for both */
	rv_mailbox_close(mailbox);
	rv_close(endpoint);
}

int main(int argc, char **argv)
{
	int ends[2], status;
	pid_t child;

	if (argc != 3)
		errx(2, "usage: %s PORT PORT", argv[0]);
	child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) ?: fork();
	if (child < 0)
		err(1, "cannot start the second process");
	close(ends[!!child]);
	greet(argv[1 + !child], !child, ends[!child]);
	return child && (wait(&status) < 0 || status);
}
