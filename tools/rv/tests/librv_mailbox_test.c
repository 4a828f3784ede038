// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Mailboxes: each message once, whole and in order, whatever happens to the writes. */
#include <dlfcn.h>
#include <endian.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "lib/ends.h"
#include "lib/harness.h"

#define REAL(function)	((typeof(function) *)dlsym(RTLD_NEXT, #function))
#define COUNT		4
#define LONGEST		4096
#define THREADS		3
#define SHORT_MS	50

struct rank {
	struct end end;
	struct rv_mailbox *mailbox;
	struct rv_addr addr;
	uint32_t number;
};

static struct rv_mailbox_options mailbox_options = {
	.size = sizeof(mailbox_options),
	.count = COUNT,
};

static struct rank a, b, c;

/*
 * The next three stand between the mailboxes and the rest of the library.  They play
 * what a break rarely does: a write that fails has arrived, wholly or in part.
 */
static enum { NO_FAULT, ARRIVE_AND_FAIL, ARRIVE_IN_PART } fault;
static __thread bool spoilt[2 * COUNT];
static int faults;
/* So many receipts find the queues full. */
static int refusals;
static int receipts;
/* Unless it is 0, messages ask for their receipts under this tag. */
static uint32_t wrong_tag;

/* A slot has its checksum first, and the tag at byte 16. */
static void replace_tag(uint8_t *slot, size_t length)
{
	uint64_t sum = 0xcbf29ce484222325ULL;

	*(uint32_t *)(slot + 16) = htobe32(wrong_tag);
	for (size_t at = sizeof(sum); at < length; at++)
		sum = (sum ^ slot[at]) * 0x100000001b3ULL;
	*(uint64_t *)slot = htobe64(sum);
}

int rv_post(struct rv_endpoint *endpoint, const struct rv_write *given, struct rv_ticket *ticket)
{
	struct rv_write write = *given;
	int ret;

	if (!write.length && refusals && refusals--)
		return -EAGAIN;
	if (!write.length)
		__atomic_add_fetch(&receipts, 1, __ATOMIC_RELAXED);
	else if (wrong_tag)
		replace_tag((uint8_t *)write.source, write.length);
	if (fault == ARRIVE_IN_PART && !spoilt[write.id])
		write.length /= 2;
	ret = REAL(rv_post)(endpoint, &write, ticket);
	if (fault && !ret)
		spoilt[write.id] = !spoilt[write.id];
	return ret;
}

int rv_wait(struct rv_endpoint *endpoint, struct rv_completion *completions, int max,
	    int timeout_ms)
{
	int count = REAL(rv_wait)(endpoint, completions, max, timeout_ms);

	for (int i = 0; fault && i < count; i++) {
		if (completions[i].type == RV_WRITE_DONE && spoilt[completions[i].id]) {
			completions[i].status = IBV_WC_WR_FLUSH_ERR;
			__atomic_add_fetch(&faults, 1, __ATOMIC_RELAXED);
		}
	}
	return count;
}

int rv_peer_wait_repair(struct rv_peer *peer, const struct rv_ticket *ticket, int timeout_ms)
{
	return fault ? 0 : REAL(rv_peer_wait_repair)(peer, ticket, timeout_ms);
}

static void open_mailbox(struct rank *rank, uint32_t number)
{
	mailbox_options.number = number;
	rank->number = number;
	CHECK_OK(rv_mailbox_open(rank->end.endpoint, &mailbox_options, &rank->mailbox));
	rv_mailbox_get_addr(rank->mailbox, &rank->addr);
}

static void rank_open(struct rank *rank, int node, uint32_t number)
{
	end_open(&rank->end, node_address(node));
	open_mailbox(rank, number);
}

static void introduce(struct rank *one, struct rank *other)
{
	CHECK_EQ(rv_mailbox_add(one->mailbox, &other->addr), other->number);
	CHECK_EQ(rv_mailbox_add(other->mailbox, &one->addr), one->number);
}

/* The endpoints connect first, as Intel's rv needs, and do so by the mailboxes' addresses. */
static void pair_open(void)
{
	rank_open(&a, 0, 0);
	rank_open(&b, 1, COUNT - 1);
	a.end.addr = a.addr;
	b.end.addr = b.addr;
	ends_connect(&a.end, &b.end);
	introduce(&a, &b);
}

static int send_text(struct rank *from, const struct rank *to, const char *text, int timeout_ms)
{
	return rv_mailbox_send(from->mailbox, to->number, text, strlen(text), timeout_ms);
}

static void check_text(struct rank *rank, uint32_t from, const struct rank *sender,
		       const char *text)
{
	char buffer[40];
	uint32_t number;

	CHECK_EQ(rv_mailbox_receive(rank->mailbox, from, buffer, sizeof(buffer), &number,
				    patience_ms()), strlen(text));
	CHECK_EQ(number, sender->number);
	CHECK_OK(memcmp(buffer, text, strlen(text)));
}

static void check_message(struct rank *from, struct rank *to, const char *text)
{
	CHECK_OK(send_text(from, to, text, patience_ms()));
	check_text(to, RV_MAILBOX_ANY, from, text);
}

static void check_empty(struct rank *rank)
{
	CHECK_ERROR(rv_mailbox_receive(rank->mailbox, RV_MAILBOX_ANY, NULL, 0, NULL, SHORT_MS),
		    ETIMEDOUT, "no message");
}

static void check_key_exchange(void)
{
	struct rv_completion completion;
	struct rv_write write;
	uint64_t key[2];

	pair_open();
	key[0] = b.end.region.iova;
	key[1] = b.end.region.rkey;
	CHECK_OK(rv_mailbox_send(b.mailbox, a.number, key, sizeof(key), patience_ms()));
	memset(key, 0, sizeof(key));
	/* A send that has succeeded needs no waiting for. */
	CHECK_EQ(rv_mailbox_receive(a.mailbox, b.number, key, sizeof(key), NULL, 0), sizeof(key));

	/* The program has all its tags and IDs, and sees nothing of the mailboxes. */
	CHECK_EQ(a.end.info.max_tag, UINT32_MAX >> (options.index_bits ?: 9));
	write = write_between(&a.end, &b.end, 0, 1);
	write.iova = key[0];
	write.rkey = key[1];
	write.tag = a.end.info.max_tag;
	a.end.buffer[0] = 77;
	CHECK_OK(rv_post(a.end.endpoint, &write, NULL));
	CHECK_OK(expect(&a.end, RV_WRITE_DONE).status);
	CHECK_EQ(expect(&b.end, RV_WRITE_ARRIVED).tag, write.tag);
	CHECK_EQ(b.end.buffer[0], 77);
	check_message(&a, &b, "thanks");
	check_message(&b, &a, "");
	CHECK_EQ(rv_poll(a.end.endpoint, &completion, 1), 0);
	CHECK_EQ(rv_poll(b.end.endpoint, &completion, 1), 0);
}

CASE(a_key_is_exchanged)
{
	check_key_exchange();
}

CASE(a_key_is_exchanged_on_plain_abi)
{
	options.flags = RV_OPEN_PLAIN_ABI;
	check_key_exchange();
}

CASE(a_key_is_exchanged_with_the_fewest_ranks)
{
	options.index_bits = 1;
	check_key_exchange();
}

CASE(endpoints_without_options_have_mailboxes)
{
	struct rank *ranks[] = { &a, &b };

	for (int i = 0; i < 2; i++) {
		struct end *end = &ranks[i]->end;

		end->port.size = sizeof(end->port);
		CHECK_OK(rv_find_port(node_address(i), &end->port));
		CHECK_OK(rv_open(&end->port, NULL, &end->endpoint));
		open_mailbox(ranks[i], i);
	}
	introduce(&a, &b);
	check_message(&a, &b, "by default");
}

/* So many numbers leave each 31 tags for receipts, which then come round again. */
CASE(the_narrowest_tags_serve_the_largest_count)
{
	options.index_bits = 12;
	mailbox_options.count = 1 << 15;
	rank_open(&a, 0, 0);
	rank_open(&b, 1, mailbox_options.count - 1);
	introduce(&a, &b);
	for (int i = 0; i < 35; i++) {
		check_message(&a, &b, i % 2 ? "odd" : "even");
		check_message(&b, &a, "the same each time");
	}
	mailbox_options.count++;
	CHECK_ERROR(rv_mailbox_open(a.end.endpoint, &mailbox_options, &c.mailbox), EINVAL,
		    "the most is 32768");
}

CASE(a_full_slot_holds_up_only_its_own_pair)
{
	pair_open();
	rank_open(&c, 0, 1);
	introduce(&c, &b);
	CHECK_OK(send_text(&a, &b, "first", patience_ms()));
	CHECK_ERROR(send_text(&a, &b, "not sent", SHORT_MS), ETIMEDOUT, "has not received");

	CHECK_OK(send_text(&c, &b, "from the same port", patience_ms()));
	check_text(&b, c.number, &c, "from the same port");
	check_message(&b, &a, "the other way");
	check_text(&b, RV_MAILBOX_ANY, &a, "first");
	check_empty(&b);
	check_message(&a, &b, "second");
}

CASE(a_message_waits_for_the_connection)
{
	need_feature(RV_FEATURE_RELEASE);
	rank_open(&a, 0, 0);
	rank_open(&b, 1, 1);
	CHECK_EQ(rv_mailbox_add(a.mailbox, &b.addr), b.number);
	CHECK_ERROR(send_text(&a, &b, "early", 0), EINPROGRESS, "rv_mailbox_flush()");
	CHECK_ERROR(rv_mailbox_flush(a.mailbox, b.number, SHORT_MS), EINPROGRESS, "on its way");
	CHECK_EQ(rv_mailbox_add(b.mailbox, &a.addr), a.number);
	CHECK_OK(rv_mailbox_flush(a.mailbox, b.number, patience_ms()));
	check_text(&b, a.number, &a, "early");
}

/* Message @i has a length and bytes of its own. */
static size_t compose(uint8_t *message, int i)
{
	size_t length = LONGEST - i * 997 % LONGEST;

	for (size_t at = 0; at < length; at++)
		message[at] = i + at * 7;
	return length;
}

static int stream_length;

static void *send_stream(void *unused)
{
	uint8_t message[LONGEST];

	for (int i = 0; i < stream_length; i++)
		CHECK_OK(rv_mailbox_send(a.mailbox, b.number, message, compose(message, i),
					 patience_ms()));
	return unused;
}

static void check_stream(int length, void (*meanwhile)(int i))
{
	uint8_t wanted[LONGEST], got[LONGEST];
	pthread_t sender;

	stream_length = length;
	CHECK_OK(pthread_create(&sender, NULL, send_stream, NULL));
	for (int i = 0; i < length; i++) {
		size_t size = compose(wanted, i);

		if (meanwhile)
			meanwhile(i);
		CHECK_EQ(rv_mailbox_receive(b.mailbox, RV_MAILBOX_ANY, got, sizeof(got), NULL,
					    patience_ms()), size);
		CHECK_OK(memcmp(got, wanted, size));
	}
	CHECK_OK(pthread_join(sender, NULL));
	check_empty(&b);
}

static void check_stream_with_fault(int kind)
{
	mailbox_options.max_length = LONGEST;
	pair_open();
	fault = kind;
	check_stream(40, NULL);
	CHECK(faults >= 40);
}

CASE(a_write_that_arrives_twice_is_one_message)
{
	check_stream_with_fault(ARRIVE_AND_FAIL);
}

CASE(a_write_that_arrives_in_part_is_no_message)
{
	check_stream_with_fault(ARRIVE_IN_PART);
}

/* The next message or receipt is posted right behind this write, and fails with it. */
static void break_qp(int i)
{
	struct end *from = i % 2 ? &a.end : &b.end, *to = i % 2 ? &b.end : &a.end;
	struct rv_write write = write_between(from, to, 0, 8);
	int ret;

	if (i % 3)
		return;
	write.rkey = ~write.rkey;
	ret = rv_post(from->endpoint, &write, NULL);
	CHECK(!ret || ret == -EAGAIN);
}

static void check_stream_with_breaks(uint32_t qps)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	need_feature(RV_FEATURE_PEER_EVENTS);
	options.qps_per_peer = qps;
	mailbox_options.max_length = LONGEST;
	pair_open();
	check_stream(30, break_qp);
	do
		CHECK_OK(rv_get_stats(a.end.endpoint, &stats));
	while (!stats.repairs && !usleep(1000));
}

CASE(messages_outlast_repairs_of_the_only_qp)
{
	check_stream_with_breaks(1);
}

CASE(messages_outlast_repairs_among_several_qps)
{
	check_stream_with_breaks(3);
}

/* Any rank of the job can do this.  A mailbox has the index after its endpoint's. */
CASE(stray_events_are_neither_messages_nor_receipts)
{
	struct rv_write write;

	pair_open();
	check_message(&b, &a, "received already");
	CHECK_OK(send_text(&a, &b, "unread", patience_ms()));
	write = (struct rv_write){ .peer = b.end.peer, .index = a.end.info.index + 1 };
	for (int i = 0; i < 2 * COUNT; i++) {
		write.tag = i < COUNT ? (uint32_t)i : a.end.info.max_tag - i;
		CHECK_OK(rv_post(b.end.endpoint, &write, NULL));
		CHECK_OK(expect(&b.end, RV_WRITE_DONE).status);
	}
	check_empty(&a);
	CHECK_EQ(send_text(&a, &b, "would overwrite", SHORT_MS), -ETIMEDOUT);
	check_text(&b, a.number, &a, "unread");
}

#define EACH 30

static int tally[THREADS * EACH];

static void *send_share(void *first)
{
	for (int i = 0, value = (intptr_t)first; i < EACH; i++, value++)
		CHECK_OK(rv_mailbox_send(a.mailbox, b.number, &value, sizeof(value),
					 patience_ms()));
	return NULL;
}

static void *receive_share(void *unused)
{
	for (int i = 0, value; i < EACH; i++) {
		CHECK_EQ(rv_mailbox_receive(b.mailbox, RV_MAILBOX_ANY, &value, sizeof(value), NULL,
					    patience_ms()), sizeof(value));
		__atomic_add_fetch(&tally[value], 1, __ATOMIC_RELAXED);
	}
	return unused;
}

CASE(threads_share_a_mailbox)
{
	pthread_t threads[2 * THREADS];

	pair_open();
	for (intptr_t i = 0; i < 2 * THREADS; i++)
		CHECK_OK(pthread_create(&threads[i], NULL, i % 2 ? send_share : receive_share,
					(void *)(i / 2 * EACH)));
	for (int i = 0; i < 2 * THREADS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
	for (int i = 0; i < THREADS * EACH; i++)
		CHECK_EQ(tally[i], 1);
}

CASE(a_last_message_is_received_and_breaks_no_qp)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	pair_open();
	CHECK_OK(send_text(&a, &b, "goodbye", patience_ms()));
	rv_mailbox_close(a.mailbox);
	check_text(&b, RV_MAILBOX_ANY, &a, "goodbye");
	check_transfer(&b.end, &a.end);
	CHECK_OK(rv_get_stats(b.end.endpoint, &stats));
	CHECK_EQ(stats.repairs, 0);
}

CASE(the_end_of_the_connection_ends_a_wait)
{
	pair_open();
	CHECK_OK(send_text(&a, &b, "goodbye", patience_ms()));
	rv_mailbox_close(a.mailbox);
	rv_close(a.end.endpoint);
	check_text(&b, a.number, &a, "goodbye");
	CHECK_ERROR(rv_mailbox_receive(b.mailbox, a.number, NULL, 0, NULL, patience_ms()), EIO,
		    "failed for good");
	CHECK_ERROR(send_text(&b, &a, "too late", patience_ms()), EIO, "failed for good");
}

CASE(a_closed_mailbox_is_given_up_and_replaced)
{
	need_feature(RV_FEATURE_PEER_EVENTS);
	pair_open();
	check_message(&b, &a, "from the old one");
	rv_mailbox_close(b.mailbox);
	CHECK_ERROR(send_text(&a, &b, "lost", patience_ms()), ECONNREFUSED, "has it closed?");

	/* The new one is heard before it is added, and then gets its receipt. */
	open_mailbox(&b, b.number);
	CHECK_EQ(rv_mailbox_add(b.mailbox, &a.addr), a.number);
	check_message(&b, &a, "from the new one");
	rv_mailbox_remove(a.mailbox, b.number);
	CHECK_EQ(rv_mailbox_add(a.mailbox, &b.addr), b.number);
	check_message(&a, &b, "to the new one");
	check_message(&b, &a, "again");
}

static void restart_b(void)
{
	rv_mailbox_close(b.mailbox);
	open_mailbox(&b, b.number);
	CHECK_EQ(rv_mailbox_add(b.mailbox, &a.addr), a.number);
}

CASE(a_successor_that_is_added_gets_no_old_receipt)
{
	pair_open();
	CHECK_OK(send_text(&b, &a, "old", patience_ms()));
	rv_mailbox_remove(a.mailbox, b.number);
	check_text(&a, RV_MAILBOX_ANY, &b, "old");
	restart_b();
	CHECK_EQ(rv_mailbox_add(a.mailbox, &b.addr), b.number);
	CHECK_OK(rv_mailbox_flush(a.mailbox, b.number, patience_ms()));
	CHECK_EQ(receipts, 0);
	check_message(&b, &a, "new");
	check_message(&b, &a, "next");
}

CASE(a_successor_that_has_sent_gets_no_old_receipt)
{
	char buffer[8];

	pair_open();
	CHECK_OK(send_text(&b, &a, "old", patience_ms()));
	refusals = INT_MAX;
	CHECK_EQ(rv_mailbox_receive(a.mailbox, b.number, buffer, 8, NULL, 0), 3);
	restart_b();
	CHECK_OK(send_text(&b, &a, "new", patience_ms()));
	refusals = 0;
	CHECK_OK(rv_mailbox_flush(a.mailbox, b.number, patience_ms()));
	CHECK_EQ(receipts, 0);
	check_text(&a, b.number, &b, "new");
}

/* The last tag is one that @a could be asked for, and shows that the checksums are right. */
CASE(a_slot_with_an_impossible_receipt_tag_is_no_message)
{
	const uint32_t tags[] = { 1U << 31, 1, COUNT + 1, COUNT };

	pair_open();
	for (int i = 0; i < 4; i++) {
		check_empty(&a);
		restart_b();
		wrong_tag = tags[i];
		CHECK_OK(send_text(&b, &a, "odd", patience_ms()));
	}
	check_text(&a, b.number, &b, "odd");
}

CASE(adding_the_same_mailbox_again_loses_nothing)
{
	pair_open();
	CHECK_OK(send_text(&a, &b, "unread", patience_ms()));
	rv_mailbox_remove(a.mailbox, b.number);
	rv_mailbox_remove(b.mailbox, a.number);
	CHECK_ERROR(send_text(&a, &b, "", 0), ENOTCONN, "rv_mailbox_add()");
	introduce(&a, &b);
	CHECK_EQ(send_text(&a, &b, "would overwrite", SHORT_MS), -ETIMEDOUT);
	check_text(&b, RV_MAILBOX_ANY, &a, "unread");
	check_message(&a, &b, "next");
}

CASE(a_receipt_that_is_owed_goes_with_the_next_send_or_flush)
{
	char buffer[8];

	pair_open();
	for (int flush = 0; flush < 2; flush++) {
		CHECK_OK(send_text(&b, &a, "first", patience_ms()));
		refusals = 30;
		CHECK_EQ(rv_mailbox_receive(a.mailbox, b.number, buffer, 8, NULL, 0), 5);
		CHECK_OK(flush ? rv_mailbox_flush(a.mailbox, b.number, patience_ms()) :
				 send_text(&a, &b, "answer", patience_ms()));
		CHECK_EQ(refusals, 0);
	}
	check_message(&b, &a, "last");
}

CASE(bad_options)
{
	const struct {
		struct rv_mailbox_options options;
		int error;
		const char *words;
	} cases[] = {
		{ { 0, 0, 1, 0 }, EINVAL, "sizeof(struct rv_mailbox_options)" },
		{ { 16, 0, 0, 0 }, EINVAL, "below the count, 0" },
		{ { 16, 2, 2, 0 }, EINVAL, "number is 2" },
		{ { 16, 0, 2, LONGEST + 1 }, EINVAL, "the most is 4096" },
		{ { 16, 0, 200000, LONGEST }, EMSGSIZE, "lower max_length" },
	};

	options.index_bits = 1;
	end_open(&a.end, node_address(0));
	CHECK_ERROR(rv_mailbox_open(a.end.endpoint, NULL, &a.mailbox), EINVAL, "needs options");
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		CHECK_ERROR(rv_mailbox_open(a.end.endpoint, &cases[i].options, &a.mailbox),
			    cases[i].error, cases[i].words);
	open_mailbox(&a, 0);
	CHECK_ERROR(rv_mailbox_open(a.end.endpoint, &mailbox_options, &c.mailbox), ENOMEM,
		    "raise index_bits");
	CHECK(!c.mailbox);
}

static void check_unsuitable(int node, uint32_t number, const char *words)
{
	rank_open(&c, node, number);
	CHECK_ERROR(rv_mailbox_add(a.mailbox, &c.addr), EINVAL, words);
}

CASE(bad_calls)
{
	char buffer[41] = {};
	struct rv_addr plain;

	pair_open();
	rv_get_addr(b.end.endpoint, &plain);
	CHECK_ERROR(rv_mailbox_add(a.mailbox, &plain), EINVAL, "rv_mailbox_get_addr()");
	CHECK_ERROR(rv_mailbox_add(a.mailbox, &(struct rv_addr){}), EINVAL, "damaged");
	CHECK_ERROR(rv_mailbox_add(a.mailbox, &b.addr), EEXIST, "rv_mailbox_remove()");
	check_unsuitable(1, a.number, "give each its own");
	check_unsuitable(0, 1, "own port");
	mailbox_options.count++;
	check_unsuitable(1, 1, "has count 5 and max_length 40");

	CHECK_ERROR(rv_mailbox_send(a.mailbox, COUNT, "", 0, 0), EINVAL, "the count is 4");
	CHECK_ERROR(rv_mailbox_flush(a.mailbox, COUNT, 0), EINVAL, "the count is 4");
	CHECK_ERROR(rv_mailbox_receive(a.mailbox, COUNT, NULL, 0, NULL, 0), EINVAL, "count is 4");
	CHECK_ERROR(rv_mailbox_receive(a.mailbox, 1, NULL, 0, NULL, -1), ENOTCONN, "not been");
	CHECK_ERROR(rv_mailbox_send(a.mailbox, b.number, buffer, 41, 0), EMSGSIZE, "max_length");

	CHECK_OK(send_text(&a, &b, "stays", patience_ms()));
	CHECK_ERROR(rv_mailbox_receive(b.mailbox, a.number, buffer, 4, NULL, 0), EMSGSIZE,
		    "of 5 bytes");
	check_text(&b, RV_MAILBOX_ANY, &a, "stays");
}
