// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Two hosts between which the network drops every packet, or one of which loses its adapter. */
#include <signal.h>
#include <sys/wait.h>

#include "lib/netlink.h"
#include "pair_fixture.h"

/* With this packet lifetime, the transport gives up after about two seconds. */
#define IMPATIENT	15
/* And with this one, after about fifteen. */
#define PATIENT		18

FIXTURE(outage)
{
	struct partner partner;
	struct duplex end;
};

FIXTURE_SETUP(outage)
{
	if (!MEET_PARTNER())
		return;
	ASSERT_EQ(0, duplex_init(&self->end, &self->partner, &self->partner.node));
	self->end.rank.packet_life_time = IMPATIENT;
	self->end.rank.params.hb_interval = 0;
}

FIXTURE_TEARDOWN(outage)
{
	LEAVE_PARTNER();
	EXPECT_EQ(0, netem_set(self->partner.netdev, 0, 0));
}

static int set_cut(FIXTURE_DATA(outage) * self, bool cut)
{
	return partner_sync(&self->partner) ?: netem_set(self->partner.netdev, 100 * cut, 0) ?:
	       partner_sync(&self->partner);
}

/* Whether the hosts can still connect and move data, in a new job. */
static int start_over(FIXTURE_DATA(outage) * self)
{
	rank_close(&self->end.rank);
	return duplex_init(&self->end, &self->partner, &self->partner.node) ?:
	       duplex_connect(&self->end, &self->partner) ?:
	       duplex_exchange(&self->end, &self->partner);
}

PAIR_TEST(outage, short_one_heals)
{
	struct duplex *end = &self->end;
	struct rv_event event;

	end->rank.params.reconnect_timeout = 2 * patience_ms() / 1000;
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	ASSERT_EQ(0, set_cut(self, true));
	ASSERT_EQ(0, duplex_post(end, 1));
	ASSERT_EQ(0, rank_wait(&end->rank, &event));
	EXPECT_EQ(1, event.wc.wr_id);
	EXPECT_EQ(WC_RETRY_EXC_ERR, event.wc.status);
	EXPECT_EQ(1, conn_connected(&end->conn));
	EXPECT_EQ(1, conn_count(&end->conn, 0));

	ASSERT_EQ(0, set_cut(self, false));
	ASSERT_LT(1, conn_wait_count(&end->conn, 0, 1));
	EXPECT_EQ(0, rank_pending(&end->rank));
	EXCHANGE();
}

/* Takes the arrivals that are in the ring now, without prompting the driver. */
static unsigned int arrivals_in_ring(struct rank *rank)
{
	unsigned int count = rank_pending(rank);
	struct rv_event event;

	for (unsigned int i = 0; i < count; i++)
		rank_poll(rank, &event);
	return count;
}

/*
 * Host 1 reads nothing, and its acknowledgments are lost after the first writes.
 * The later ones arrive and yet fail, and their sender would post them again.
 */
PAIR_TEST(outage, a_rank_that_is_behind_gets_no_event_of_a_failed_write)
{
	enum { RING = 8, ACKNOWLEDGED = 20, FAILED = 10 };
	struct duplex *end = &self->end;
	bool sender = !self->partner.side;
	unsigned int seen = 0;
	struct rv_event event;

	end->rank.params.cq_entries = RING;
	end->rank.params.reconnect_timeout = 2 * patience_ms() / 1000;
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	end->source.length = 8;
	for (int i = 0; sender && i < ACKNOWLEDGED; i++) {
		ASSERT_EQ(0, duplex_post(end, i) ?: rank_wait(&end->rank, &event));
		ASSERT_EQ(WC_SUCCESS, event.wc.status);
	}
	SYNC();
	ASSERT_EQ(0, netem_set(self->partner.netdev, sender ? 0 : 100, 0));
	SYNC();
	for (int i = 0; sender && i < FAILED; i++)
		ASSERT_EQ(0, duplex_post(end, i));
	for (int i = 0; sender && i < FAILED; i++) {
		ASSERT_EQ(0, rank_wait(&end->rank, &event));
		ASSERT_NE(WC_SUCCESS, event.wc.status);
	}
	ASSERT_EQ(0, set_cut(self, false));
	ASSERT_LT(1, conn_wait_count(&end->conn, 0, 1));

	if (!sender) {
		EXPECT_EQ(ACKNOWLEDGED + FAILED, conn_stats(&end->conn, 0).recv_write_cqe);
		EXPECT_TRUE(wait_for((seen += arrivals_in_ring(&end->rank)) >= ACKNOWLEDGED));
		EXPECT_FALSE(wait_for_ms(rank_pending(&end->rank), 300));
		EXPECT_EQ(ACKNOWLEDGED, seen);
	}
	SYNC();
	end->source.length = end->sink.length;
	EXCHANGE();
}

/* Nothing is posted, so only the heartbeats can notice. */
PAIR_TEST(outage, long_one_ends_in_eio)
{
	struct duplex *end = &self->end;
	__u64 start;

	/* The timeout also bounds the first connection. */
	end->rank.params.reconnect_timeout = slowdown() > 1 ? 5 : 2;
	end->rank.params.hb_interval = 100;
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	start = now_ms();
	ASSERT_EQ(0, set_cut(self, true));
	ASSERT_EQ(-EIO, conn_wait_count(&end->conn, 0, 1));
	EXPECT_LE(end->rank.params.reconnect_timeout * 1000, now_ms() - start);

	ASSERT_EQ(0, set_cut(self, false));
	EXPECT_EQ(-EIO, conn_connected(&end->conn));
	EXPECT_EQ(-EIO, duplex_post(end, 1));
	EXPECT_EQ(0, start_over(self));
}

PAIR_TEST(outage, each_posted_write_fails_once)
{
	/* More than the lanes have hardware slots, and than the ring holds. */
	enum { WRITES = 200 };
	struct duplex *end = &self->end;
	bool completed[WRITES] = {};
	struct rv_event event;

	end->rank.params.num_conn = 2;
	end->rank.params.reconnect_timeout = 0;
	/* The writes have to be in before the first of them fails. */
	end->rank.packet_life_time += slowdown() > 1 ? 2 : 0;
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	end->source.length = 8;
	ASSERT_EQ(0, set_cut(self, true));
	for (int i = 0; i < WRITES; i++)
		ASSERT_EQ(0, duplex_post(end, i));
	for (int i = 0; i < WRITES; i++) {
		ASSERT_EQ(0, rank_wait(&end->rank, &event));
		ASSERT_EQ(RV_WC_RDMA_WRITE, event.event_type);
		EXPECT_NE(WC_SUCCESS, event.wc.status);
		ASSERT_GT(WRITES, event.wc.wr_id);
		EXPECT_FALSE(completed[event.wc.wr_id]);
		completed[event.wc.wr_id] = true;
	}
	EXPECT_TRUE(wait_for(conn_connected(&end->conn) == -EIO));
	EXPECT_EQ(0, rank_pending(&end->rank));
	EXPECT_EQ(0, conn_stats(&end->conn, RV_CONN_STATS_AGGREGATE).outstand_send_write);
	SYNC();
}

/* Joins the job, posts a write for which no rank gets an event, and stops. */
static void post_and_stop(struct duplex end)
{
	end.remote_immed = ~0U;
	if (!rank_start(&end.rank) && !conn_create(&end.conn, &end.rank, &end.remote_node) &&
	    !region_alloc(&end.source, &end.rank, PAGE) && !duplex_post(&end, 1))
		raise(SIGSTOP);
	_exit(EXIT_FAILURE);
}

PAIR_TEST(outage, killed_rank_exits_and_others_go_on)
{
	struct duplex *end = &self->end;
	int status;
	pid_t pid;

	end->rank.packet_life_time = PATIENT;
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	ASSERT_EQ(0, set_cut(self, true));
	pid = fork();
	ASSERT_LE(0, pid);
	if (!pid)
		post_and_stop(*end);
	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));

	kill(pid, SIGKILL);
	ASSERT_TRUE(wait_for(waitpid(pid, &status, WNOHANG) == pid));
	/* The exit has not waited for the network if the write is still on its way. */
	EXPECT_EQ(1, conn_stats(&end->conn, 0).outstand_send_write);

	ASSERT_EQ(0, set_cut(self, false));
	EXCHANGE();
	EXPECT_EQ(1, conn_count(&end->conn, 0));
}

PAIR_TEST(outage, the_writes_of_a_killed_rank_do_not_wait_for_the_transport)
{
	struct duplex *end = &self->end;
	int status;
	pid_t pid;

	/* The transport would give up after half a minute. */
	end->rank.packet_life_time = PATIENT + 1;
	end->rank.params.reconnect_timeout = 2 * patience_ms() / 1000;
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	ASSERT_EQ(0, set_cut(self, true));
	pid = fork();
	if (!pid)
		post_and_stop(*end);
	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	kill(pid, SIGKILL);
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_TRUE(wait_for_ms(!conn_stats(&end->conn, 0).outstand_send_write, 20 * 1000));

	ASSERT_EQ(0, set_cut(self, false));
	ASSERT_LT(1, conn_wait_count(&end->conn, 0, 1));
	EXCHANGE();
}

/* An unanswered ARP request takes three seconds to fail, and each job allows one. */
PAIR_TEST(outage, deadline_expires_during_address_resolution)
{
	struct duplex ends[8];

	for (int i = 0; i < ARRAY_SIZE(ends); i++) {
		ASSERT_EQ(0, duplex_init(&ends[i], &self->partner, &self->partner.node));
		ends[i].rank.params.reconnect_timeout = 1;
		ends[i].rank.params.hb_interval = 0;
		ASSERT_EQ(0, duplex_create(&ends[i], &self->partner));
	}
	ASSERT_EQ(0, set_cut(self, true));
	ASSERT_EQ(0, shell("exec ip neighbour flush dev %s", self->partner.netdev));
	for (int i = 0; i < ARRAY_SIZE(ends); i++)
		ASSERT_EQ(0, conn_connect(&ends[i].conn));

	/* One job leaves while it is resolving. */
	rank_close(&ends[0].rank);
	for (int i = 1; i < ARRAY_SIZE(ends); i++) {
		struct conn *conn = &ends[i].conn;

		if (conn_stats(conn, 0).flags & RV_CONN_STAT_FLAG_SERVER) {
			EXPECT_EQ(0, conn_connected(conn));
		} else {
			EXPECT_EQ(-EIO, conn_wait_up(conn));
			EXPECT_LE(1, conn_stats(conn, 0).resolve);
			EXPECT_EQ(0, conn_stats(conn, 0).req_sent);
		}
		rank_close(&ends[i].rank);
	}
	ASSERT_EQ(0, set_cut(self, false));
	EXPECT_EQ(0, start_over(self));
}

/* The peer has not finished its work, so this must not look like the end of a job. */
PAIR_TEST(outage, the_removal_of_an_adapter_is_no_close)
{
	const struct node *node = &self->partner.node;
	struct duplex *end = &self->end;
	struct rv_event event;
	struct node restored;

	if (strncmp(node->dev, "rxe", 3))
		SKIP(return, "needs Soft-RoCE");
	ASSERT_EQ(0, duplex_connect(end, &self->partner));
	ASSERT_EQ(0, rank_subscribe(&end->rank, RV_SUBSCRIBE_CONN | RV_SUBSCRIBE_CLOSE));
	ASSERT_EQ(0, rank_wait(&end->rank, &event));
	ASSERT_EQ(RV_EVENT_CONN_UP, event.event_type);
	SYNC();
	if (self->partner.side) {
		ASSERT_EQ(0, rdma_del(node->dev) ?: rxe_add(node->dev, self->partner.netdev));
		ASSERT_TRUE(wait_for(nodes_find(&restored, 1) == 1));
	} else {
		ASSERT_EQ(0, rank_wait(&end->rank, &event));
		EXPECT_EQ(RV_EVENT_CONN_FAILED, event.event_type);
	}
	SYNC();
}

TEST_HARNESS_MAIN
