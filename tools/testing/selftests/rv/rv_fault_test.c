// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Fails each allocation, user copy and verbs or CM call of a scenario in turn.
 *
 * The step that meets the failure may give an errno, and must then work when it
 * is repeated on the same file.  If the connection has failed for good instead,
 * the scenario must work on new files.  Either way nothing may be left over.
 *
 * Each injector of a scenario must find at least so many points, so that a path
 * which slips out of an injector's reach does not pass for having been tested.
 *
 * The scenarios with a stride take minutes on a debug kernel, and so try only
 * a sample of their points unless $RV_EVERY_POINT is set.
 */
#include "lib/injector.h"
#include "lib/partner.h"
#include "rv_harness.h"

/* A sweep of every point outlasts the usual limit. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	3600

/* The injectors of a scenario, each with the least number of points that it must find. */
#define SLAB(n)		.injectors[INJECT_SLAB] = { true, n }
#define PAGES(n)	.injectors[INJECT_PAGES] = { true, n }
#define COPIES(n)	.injectors[INJECT_USERCOPY] = { true, n }
#define VERBS(n)	.injectors[INJECT_VERBS] = { true, n }
/* Where pages are needed only when a slab happens to run out. */
#define ANY_PAGES	PAGES(0)

/*
 * How many callers away from rv an allocation may be.  The short reach leaves
 * out the insides of verbs, which are many and have the driver's own point.
 */
#define LONG_REACH	32
#define SHORT_REACH	8

/* More than a lane has hardware slots, and enough for it to post new receives. */
#define BURST_WRITES	80

typedef int step_fn(void);

struct scenario {
	struct {
		bool used;
		unsigned int least;
	} injectors[NR_INJECTORS];
	unsigned int reach;
	unsigned int stride;
	/* Its command starts again if the reply cannot be copied at the first try. */
	bool restarts;
	step_fn *prepare;
	step_fn *steps[5];
	step_fn *check;
};

static struct region region;
static void *spare_page;

static int nothing(void)
{
	return 0;
}

static int open_file(void)
{
	rank_close(&client.rank);
	return rank_open(&client.rank);
}

static int attach(void)
{
	return rank_attach(&client.rank);
}

static int map_ring(void)
{
	return rank_map(&client.rank);
}

static int start_client(void)
{
	return rank_start(&client.rank);
}

static int start_both(void)
{
	return end_start(&server) ?: end_start(&client);
}

static int connect_both(void)
{
	return ends_connect(&server, &client);
}

static int exchange(void)
{
	struct region small[] = { region_part(&server.buf, 0, 8), region_part(&client.buf, 0, 8) };

	return transfer(&server.conn, &small[0], &small[1]) ?:
	       transfer(&client.conn, &small[1], &small[0]);
}

static int register_page(void)
{
	return region_reg(&region, &client.rank, spare_page, PAGE, ACCESS_RECV);
}

static int release_page(void)
{
	return region_dereg(&region);
}

static int page_is_held_once(void)
{
	return release_page() ?: release_page() == -EINVAL ? 0 : -EBADMSG;
}

static int page_is_writable(void)
{
	struct region source = region_part(&server.buf, 0, PAGE);

	return transfer(&server.conn, &source, &region) ?: page_is_held_once();
}

static int cache_page(void)
{
	return connect_both() ?: register_page();
}

static int evict_page(void)
{
	int count = rank_evict(&client.rank, spare_page, PAGE);

	return count < 0 ? count : 0;
}

static int key_is_revoked(void)
{
	memset(spare_page, 0, PAGE);
	if (write_status(&server, &region) <= WC_SUCCESS || !buf_is_zero(spare_page, PAGE))
		return -EBADMSG;
	return register_page();
}

static int create_server(void)
{
	return conn_create(&server.conn, &server.rank, &client.rank.node);
}

static int create_client(void)
{
	return conn_create(&client.conn, &client.rank, &server.rank.node);
}

static int connect_client(void)
{
	return conn_connect(&client.conn);
}

static int lower_count(void)
{
	int counts[] = { conn_count(&server.conn, 0), conn_count(&client.conn, 0) };

	return counts[counts[1] < counts[0]];
}

/* One end may go on waiting after the other has failed. */
static int wait_for_count_above(int old)
{
	int count;

	wait_for((count = lower_count()) > old || count < 0);
	return count < 0 ? count : count > old ? 0 : -ETIMEDOUT;
}

static int wait_until_up(void)
{
	return wait_for_count_above(0);
}

static int exchange_once_up(void)
{
	return wait_until_up() ?: exchange();
}

static int break_connection(void)
{
	struct rv_post_write_params_out reply;

	return break_lane(&client, &server, &reply);
}

static int wait_until_repaired(void)
{
	return wait_for_count_above(1);
}

/* Every accepted write completes once, and one that succeeds arrives once. */
static int take_outcomes(unsigned int writes)
{
	bool completed[BURST_WRITES] = {};
	unsigned int successes = 0;
	struct rv_event event;
	int ret = 0;

	for (unsigned int i = 0; i < writes; i++) {
		ret = rank_wait(&client.rank, &event);
		if (ret || event.wc.wr_id >= writes || completed[event.wc.wr_id])
			return ret ?: -EBADMSG;
		completed[event.wc.wr_id] = true;
		successes += event.wc.status == WC_SUCCESS;
	}
	if (successes < writes)
		ret = wait_until_repaired();
	ret = ret ?: take_arrivals(&server, 0, successes);
	/* A failed write may have arrived too. */
	for (unsigned int i = successes; !ret && i < writes && rank_pending(&server.rank); i++)
		ret = take_arrival(&server.rank, i);
	return ret;
}

/* A write whose reply could not be copied out may have been posted. */
static int post_one(void)
{
	__u64 before = conn_stats(&client.conn, 0).post_write;
	int ret = before == ~0ULL ? -EFAULT : post_numbered(&client, &server, 0, 1);

	if (ret == -EFAULT && before != ~0ULL && conn_stats(&client.conn, 0).post_write > before)
		return take_outcomes(1) ?: ret;
	return ret ?: take_outcomes(1);
}

static int post_burst(void)
{
	unsigned int accepted = 0;

	while (accepted < BURST_WRITES && !post_numbered(&client, &server, accepted, accepted + 1))
		accepted++;
	return take_outcomes(accepted);
}

static int post_batch(void)
{
	struct rv_batch_write writes[] = {
		batch_entry(numbered_write(&client, &server, 0)),
		batch_entry(numbered_write(&client, &server, 1)),
	};
	struct rv_batch_result results[ARRAY_SIZE(writes)];
	int accepted = rank_post_batch(&client.rank, writes, results, ARRAY_SIZE(writes));

	/* The job is new, so all that it has posted belongs to this call. */
	if (accepted == -EFAULT)
		return take_outcomes(conn_stats(&client.conn, 0).post_write) ?: accepted;
	return accepted < 0 ? accepted : take_outcomes(accepted);
}

/* Returns the step that has failed, with its errno in @error, or else the end of the list. */
static step_fn * const *take_steps(step_fn * const *step, int *error)
{
	for (*error = 0; *step; step++) {
		*error = (*step)();
		if (*error)
			break;
	}
	return step;
}

static bool nothing_is_left(void)
{
	rank_close(&server.rank);
	rank_close(&client.rank);
	return wait_for(objects_are_freed(site) && !pinned_bytes());
}

/* The driver may get over other failures by itself, but a failed copy must reach the caller. */
static bool is_clean_refusal(const struct scenario *scenario, int error, enum injector injector)
{
	if (injector == INJECT_USERCOPY)
		return error == -EFAULT || (!error && scenario->restarts);
	return error <= 0 && error != -ETIMEDOUT && error != -EBADMSG;
}

#define AT_POINT()	TH_LOG("at point %u of %s", nth, injector_name(injector))

/* Returns whether the scenario has as many as @nth points. */
static bool fail_at(struct __test_metadata *_metadata, const struct scenario *scenario,
		    enum injector injector, unsigned int nth)
{
	step_fn * const *step;
	int error, injected;

	ASSERT_EQ(0, scenario->prepare())
		AT_POINT();
	ASSERT_EQ(0, injector_arm(injector, nth));
	step = take_steps(scenario->steps, &error);
	injected = injector_disarm(injector);
	ASSERT_TRUE(injected ? is_clean_refusal(scenario, error, injector) : !error)
		TH_LOG("error %d at point %u of %s", error, nth, injector_name(injector));

	take_steps(step, &error);
	error = error ?: scenario->check();
	if (error && client.conn.rank && lower_count() == -EIO) {
		ASSERT_TRUE(nothing_is_left())
			AT_POINT();
		ASSERT_EQ(0, scenario->prepare());
		take_steps(scenario->steps, &error);
		error = error ?: scenario->check();
	}
	ASSERT_EQ(0, error)
		AT_POINT();
	ASSERT_TRUE(nothing_is_left())
		AT_POINT();
	return injected;
}

static void sweep(struct __test_metadata *_metadata, const struct scenario *scenario)
{
	unsigned int stride = getenv("RV_EVERY_POINT") ? 1 : scenario->stride ?: 1;

	require_root(_metadata);
	require(_metadata, injectors_exist(), "fault injection in the kernel and in rv");
	site->undo = injectors_reset;
	spare_page = buf_alloc(PAGE);
	/* Heartbeats would move the points. */
	set_both(hb_interval, 0);

	for (enum injector injector = 0; injector < NR_INJECTORS; injector++) {
		bool allocates = injector == INJECT_SLAB || injector == INJECT_PAGES;
		unsigned int points = 0;

		if (!scenario->injectors[injector].used)
			continue;
		ASSERT_EQ(0, injector_prepare(injector, allocates ? scenario->reach : LONG_REACH));
		while (fail_at(_metadata, scenario, injector, 1 + points * stride))
			points++;
		TH_LOG("%s: %u points", injector_name(injector), points);
		EXPECT_LE(scenario->injectors[injector].least, points);
	}
}

#define SWEEP(...)	sweep(_metadata, &(struct scenario){ __VA_ARGS__ })

TEST_F(fresh, attach)
{
	SWEEP(SLAB(14), PAGES(1), COPIES(4), VERBS(1), .reach = LONG_REACH, .prepare = nothing,
	      .steps = { open_file, attach, map_ring }, .check = register_page, .restarts = true);
}

TEST_F(fresh, register_by_provider)
{
	override_param(_metadata, "force_fr", 0);
	SWEEP(SLAB(7), PAGES(1), COPIES(2), VERBS(1), .reach = LONG_REACH, .prepare = start_client,
	      .steps = { register_page }, .check = page_is_held_once);
}

/* The first registration of a job also makes its registration QP. */
TEST_F(fresh, first_fast_registration)
{
	override_param(_metadata, "force_fr", 1);
	SWEEP(SLAB(7), ANY_PAGES, COPIES(2), VERBS(9), .reach = SHORT_REACH,
	      .prepare = start_client, .steps = { register_page }, .check = page_is_held_once);
}

TEST_F(fresh, later_fast_registration)
{
	override_param(_metadata, "force_fr", 1);
	SWEEP(VERBS(4), .prepare = connect_both, .steps = { register_page },
	      .check = page_is_writable);
}

TEST_F(fresh, fast_revocation)
{
	override_param(_metadata, "force_fr", 1);
	SWEEP(COPIES(3), VERBS(1), .prepare = cache_page, .steps = { release_page, evict_page },
	      .check = key_is_revoked);
}

TEST_F(fresh, connect)
{
	SWEEP(SLAB(3), ANY_PAGES, VERBS(9), .reach = SHORT_REACH, .stride = 3,
	      .prepare = start_both,
	      .steps = { create_server, create_client, connect_client, wait_until_up },
	      .check = exchange);
}

/* The wait is left to the check, as each of its queries would be a point. */
TEST_F(fresh, connect_copies)
{
	SWEEP(COPIES(5), .prepare = start_both,
	      .steps = { create_server, create_client, connect_client }, .check = exchange_once_up,
	      .restarts = true);
}

TEST_F(fresh, post)
{
	SWEEP(SLAB(1), COPIES(2), VERBS(1), .reach = SHORT_REACH, .prepare = connect_both,
	      .steps = { post_one }, .check = exchange);
}

TEST_F(fresh, post_batch)
{
	SWEEP(SLAB(1), ANY_PAGES, COPIES(1), VERBS(1), .reach = SHORT_REACH, .stride = 2,
	      .prepare = connect_both, .steps = { post_batch }, .check = exchange);
}

TEST_F(fresh, post_burst)
{
	SWEEP(VERBS(3), .stride = 11, .prepare = connect_both, .steps = { post_burst },
	      .check = exchange);
}

TEST_F(fresh, reconnect)
{
	SWEEP(SLAB(1), ANY_PAGES, VERBS(4), .reach = SHORT_REACH, .stride = 5,
	      .prepare = connect_both, .steps = { break_connection, wait_until_repaired },
	      .check = exchange);
}

/* Recent versions of rxe put all their QPs in error when the interface goes down. */
TEST_F(fresh, registration_qp_in_error)
{
	struct adapter *adapter = use_own_adapter(_metadata);

	override_param(_metadata, "force_fr", 1);
	spare_page = buf_alloc(PAGE);
	ASSERT_EQ(0, end_start(&client));
	ASSERT_EQ(0, netdev_set_up(adapter->name, false) ?: netdev_set_up(adapter->name, true));
	require(_metadata, !shell("rdma resource show qp link %s/1 type RC state ERR | grep -q .",
				  adapter->name),
		"the rdma command, and an rxe that flushes its QPs when the link goes down");

	/* The attempt that discovers the error may fail. */
	if (register_page())
		ASSERT_EQ(0, register_page());
	EXPECT_EQ(0, page_is_held_once());
	EXPECT_EQ(1, rank_evict(&client.rank, spare_page, PAGE));
	rank_close(&client.rank);
	EXPECT_TRUE(wait_for(!pinned_bytes() && !rdma_count(adapter->name, "mr")));
}

TEST_HARNESS_MAIN
