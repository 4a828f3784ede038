// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What the library does when it is used rightly, with the driver's additions and without. */
#include <infiniband/verbs.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "lib/ends.h"
#include "lib/harness.h"

/* More than one system call takes. */
#define LONG_BATCH	300
#define PIECE		16
/* Enough for the library's tables to grow twice. */
#define MANY_PEERS	70

/* Runs @function with all that the driver offers, and again on plain ABI 1.6. */
#define TEST_BOTH_WAYS(function)			\
	static void function(void);			\
	TEST(function##_with_features)			\
	{						\
		function();				\
	}						\
	TEST(function##_on_plain_abi)			\
	{						\
		options.flags |= RV_OPEN_PLAIN_ABI;	\
		function();				\
	}						\
	static void function(void)

static struct end a, b, c;

static struct rv_stats stats_of(const struct end *end)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	CHECK_OK(rv_get_stats(end->endpoint, &stats));
	return stats;
}

CASE(ports_by_every_name)
{
	struct rv_port first = { .size = sizeof(first) }, second = first, found = first;
	char name[100];

	CHECK_OK(rv_find_port(node_address(0), &first));
	CHECK_OK(rv_find_port(node_address(1), &second));
	CHECK_OK(strcmp(second.address, node_address(1)));
	CHECK_EQ(second.link, RV_LINK_ROCE_V2);

	snprintf(name, sizeof(name), "%s/%u/%u", second.device, second.number, second.gid_index);
	CHECK_OK(rv_find_port(name, &found));
	CHECK_OK(memcmp(&found, &second, sizeof(found)));
	CHECK_OK(rv_find_port(first.device, &found));
	CHECK_OK(memcmp(&found, &first, sizeof(found)));
	CHECK_OK(rv_find_port(first.netdev, &found));
	CHECK_OK(memcmp(&found, &first, sizeof(found)));
}

TEST_BOTH_WAYS(one_write)
{
	struct rv_completion done, arrived;
	struct rv_write write;

	ends_open(&a, &b);
	write = write_between(&a, &b, 4001, 999);
	write.id = UINT64_MAX;
	write.tag = a.info.max_tag;
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	done = expect(&a, RV_WRITE_DONE);
	CHECK(done.id == UINT64_MAX && done.length == 999 && !done.status);
	arrived = expect(&b, RV_WRITE_ARRIVED);
	CHECK(arrived.tag == a.info.max_tag && arrived.length == 999);
	for (int i = 0; i < BUFFER_SIZE; i++)
		CHECK_EQ(b.buffer[i], i >= 4001 && i < 5000 ? a.buffer[i] : 0);

	CHECK(stats_of(&a).writes_done == 1 && stats_of(&a).bytes_written == 999);
	CHECK(stats_of(&b).writes_arrived == 1 && stats_of(&b).bytes_arrived == 999);
	check_transfer(&b, &a);
}

TEST_BOTH_WAYS(batch_stops_at_a_bad_write)
{
	int done[LONG_BATCH] = {}, arrived[LONG_BATCH] = {}, good = LONG_BATCH - 2;
	struct rv_ticket tickets[LONG_BATCH] = {};
	struct rv_write writes[LONG_BATCH];
	struct rv_completion completion;

	ends_open(&a, &b);
	for (int i = 0; i < LONG_BATCH; i++)
		writes[i] = write_between(&a, &b, i * PIECE, i == good ? BUFFER_SIZE : PIECE);
	CHECK_EQ(rv_post_batch(a.endpoint, writes, tickets, LONG_BATCH), good);
	for (int i = 0; i < good; i++) {
		done[expect(&a, RV_WRITE_DONE).id / PIECE]++;
		arrived[expect(&b, RV_WRITE_ARRIVED).tag / PIECE]++;
	}
	for (int i = 0; i < LONG_BATCH; i++) {
		CHECK(done[i] == (i < good) && arrived[i] == (i < good));
		CHECK_EQ(tickets[i].generation, i < good);
	}
	CHECK_OK(memcmp(a.buffer, b.buffer, good * PIECE));
	CHECK_EQ(b.buffer[good * PIECE], 0);
	CHECK_EQ(rv_poll(a.endpoint, &completion, 1), 0);
	CHECK_EQ(rv_post_batch(a.endpoint, writes, NULL, 0), 0);
}

static struct rv_write notification(uint32_t tag)
{
	return (struct rv_write){ .peer = a.peer, .index = b.info.index, .tag = tag, .id = tag };
}

TEST_BOTH_WAYS(a_notification_needs_no_region)
{
	struct rv_completion done, arrived;
	struct rv_ticket ticket = {};
	struct rv_write write;

	ends_open(&a, &b);
	CHECK(!rv_deregister(a.endpoint, &a.region) && !rv_deregister(b.endpoint, &b.region));
	CHECK_EQ(rv_evict(b.endpoint, b.buffer, BUFFER_SIZE), 1);
	/* A fork invalidates all regions, and the library's own must outlast that. */
	for (int i = 0; i < 2; i++) {
		write = notification(i * a.info.max_tag);
		CHECK_OK(rv_post(a.endpoint, &write, &ticket));
		done = expect(&a, RV_WRITE_DONE);
		arrived = expect(&b, RV_WRITE_ARRIVED);
		CHECK(done.id == write.id && !done.status && ticket.generation == 1);
		CHECK(arrived.tag == write.tag && !arrived.length);
		if (!fork())
			_exit(0);
	}
	CHECK_EQ(stats_of(&a).cache_misses, 2);

	write.length = 1;
	CHECK_ERROR(rv_post(a.endpoint, &write, NULL), EINVAL, "see rv_register()");
	write = notification(a.info.max_tag + 1);
	CHECK_ERROR(rv_post(a.endpoint, &write, NULL), EINVAL, "lower index_bits");
}

TEST_BOTH_WAYS(a_batch_mixes_writes_and_notifications)
{
	struct rv_ticket tickets[8] = {};
	struct rv_write writes[8];
	uint32_t seen = 0;

	ends_open(&a, &b);
	for (int i = 0; i < 8; i++)
		writes[i] = i % 4 % 3 ? write_between(&a, &b, i, 1) : notification(i);
	writes[7].reserved = 1;
	CHECK_EQ(rv_post_batch(a.endpoint, writes, tickets, 8), 7);
	for (int i = 0; i < 7; i++) {
		struct rv_completion arrived = expect(&b, RV_WRITE_ARRIVED);

		CHECK_EQ(arrived.length, writes[arrived.tag].length);
		CHECK_OK(expect(&a, RV_WRITE_DONE).status);
		CHECK_EQ(tickets[i].generation, 1);
		seen |= 1 << arrived.tag;
	}
	CHECK_EQ(seen, 0x7f);
}

CASE(ranks_share_a_peer)
{
	struct rv_peer *again;

	ends_open(&a, &b);
	end_open(&c, node_address(1));
	CHECK(c.info.index != b.info.index && c.info.index == rv_addr_index(&c.addr));
	again = a.peer;
	ends_connect(&a, &c);
	CHECK(a.peer == again);
	rv_peer_set_context(a.peer, &c);
	rv_peer_release(again);
	CHECK(rv_peer_context(a.peer) == &c);

	check_transfer(&a, &c);
	CHECK_EQ(stats_of(&b).writes_arrived, 0);
	CHECK_EQ(stats_of(&c).qps, stats_of(&a).qps);
}

/* Adds a peer in 198.18.0.0/24, which is never connected. */
static struct rv_peer *add_absent_peer(uint8_t host)
{
	struct rv_addr addr = b.addr;
	uint8_t *gid = memmem(&addr, sizeof(addr), b.port.gid, sizeof(b.port.gid));
	struct rv_peer *peer;

	CHECK(gid);
	memcpy(gid + 12, (uint8_t[]){ 198, 18, 0, host }, 4);
	CHECK_OK(rv_peer_add(a.endpoint, &addr, &peer));
	return peer;
}

CASE(many_peers_are_told_apart)
{
	struct rv_peer *peers[MANY_PEERS];

	need_feature(RV_FEATURE_RELEASE);
	options.qps_per_peer = 1;
	ends_open(&a, &b);
	for (int i = 0; i < MANY_PEERS; i++) {
		peers[i] = add_absent_peer(i + 1);
		rv_peer_set_context(peers[i], &peers[i]);
	}
	for (int i = 0; i < MANY_PEERS; i += 2)
		rv_peer_release(peers[i]);
	for (int i = 0; i < MANY_PEERS; i++)
		CHECK(rv_peer_context(add_absent_peer(i + 1)) == (i % 2 ? &peers[i] : NULL));
	check_transfer(&a, &b);
}

CASE(cache_hits_and_eviction)
{
	struct rv_region part;

	end_open(&a, node_address(0));
	CHECK_OK(rv_register(a.endpoint, a.buffer + 5000, 10, RV_ACCESS_REMOTE_WRITE, &part));
	CHECK(part.rkey == a.region.rkey && part.iova == a.region.iova + 5000);
	CHECK(stats_of(&a).cache_hits == 1 && stats_of(&a).cache_misses == 1);
	CHECK_OK(rv_deregister(a.endpoint, &a.region));
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, BUFFER_SIZE), 0);
	CHECK_OK(rv_deregister(a.endpoint, &part));
	CHECK_EQ(stats_of(&a).cached_bytes, BUFFER_SIZE);
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, BUFFER_SIZE), 1);
	CHECK_EQ(stats_of(&a).cached_regions, 0);
}

static void ignore(int signal)
{
	(void)signal;
}

TEST_BOTH_WAYS(waits_end)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec often = { { .tv_nsec = 50000000 }, { .tv_nsec = 50000000 } };
	struct rv_completion completion;
	struct timespec start, end;
	timer_t timer;

	end_open(&a, node_address(0));
	clock_gettime(CLOCK_MONOTONIC, &start);
	CHECK_EQ(rv_wait(a.endpoint, &completion, 1, 30), 0);
	clock_gettime(CLOCK_MONOTONIC, &end);
	CHECK((end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec >= 30000000);

	signal(SIGUSR1, ignore);
	CHECK_OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK_OK(timer_settime(timer, 0, &often, NULL));
	CHECK_EQ(rv_wait(a.endpoint, &completion, 1, -1), -EINTR);
}

CASE(descriptor_is_readable)
{
	struct pollfd file = { .events = POLLIN };
	struct rv_write write;

	need_feature(RV_FEATURE_SLEEP);
	ends_open(&a, &b);
	file.fd = rv_fd(b.endpoint);
	CHECK_EQ(poll(&file, 1, 0), 0);
	write = write_between(&a, &b, 0, 1);
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	CHECK_EQ(poll(&file, 1, patience_ms()), 1);
	expect(&b, RV_WRITE_ARRIVED);
	CHECK_EQ(poll(&file, 1, 0), 0);
}

CASE(plain_abi_has_no_features)
{
	struct rv_peer *first;

	options.flags = RV_OPEN_PLAIN_ABI | RV_OPEN_PEER_EVENTS;
	ends_open(&a, &b);
	CHECK_EQ(a.info.features, 0);
	CHECK_ERROR(rv_fd(a.endpoint), EOPNOTSUPP, "use rv_wait()");
	/* The connection outlives its release, and no RV_PEER_UP precedes the write's end. */
	first = a.peer;
	rv_peer_release(a.peer);
	CHECK_OK(rv_peer_add(a.endpoint, &b.addr, &a.peer));
	CHECK(a.peer == first);
	check_transfer(&a, &b);
}

CASE(release_and_add_again)
{
	need_feature(RV_FEATURE_RELEASE);
	options.flags = RV_OPEN_PEER_EVENTS;
	ends_open(&a, &b);
	for (int round = 0; round < 2; round++) {
		expect(&a, RV_PEER_UP);
		expect(&b, RV_PEER_UP);
		check_transfer(&a, &b);
		rv_peer_release(b.peer);
		CHECK_EQ(stats_of(&b).qps, 0);
		expect(&a, RV_PEER_FAILED);
		rv_peer_release(a.peer);
		ends_connect(&a, &b);
	}
}

/* Returns what rv_peer_wait_repair() says after a write with a wrong key. */
static int break_qp(void)
{
	struct rv_write write = write_between(&a, &b, 0, 8);
	struct rv_ticket ticket;
	uint32_t status;

	write.rkey = ~write.rkey;
	CHECK_OK(rv_post(a.endpoint, &write, &ticket));
	status = expect(&a, RV_WRITE_DONE).status;
	/* The other end's DREQ can overtake its NAK. */
	CHECK(status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_WR_FLUSH_ERR);
	return rv_peer_wait_repair(a.peer, &ticket, patience_ms());
}

/* On Soft-RoCE, only a driver that watches completions notices the break. */
TEST_BOTH_WAYS(repair)
{
	need_feature(RV_FEATURE_PEER_EVENTS);
	options.qps_per_peer = 1;
	ends_open(&a, &b);
	CHECK_OK(break_qp());
	check_transfer(&a, &b);
	CHECK(stats_of(&a).repairs == 1 && stats_of(&a).writes_failed == 1);
}

CASE(no_repair)
{
	need_feature(RV_FEATURE_PEER_EVENTS);
	options.flags = RV_OPEN_NO_REPAIR;
	ends_open(&a, &b);
	CHECK_ERROR(break_qp(), EIO, "failed for good");
}
