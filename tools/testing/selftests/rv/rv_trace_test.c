// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The tracepoints: what can be followed through them, and what they keep secret. */
#include <fnmatch.h>
#include <glob.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "rv_harness.h"

#define INSTANCE	"/sys/kernel/tracing/instances/rv_selftest"
#define SECRET_KEY	"SecretKeySecretK"

static const char * const systems[] = {
	"rv_dev", "rv_user", "rv_mr", "rv_conn", "rv_rdma", "rv_flow",
};

static char text[256 * KIB];
/* The events read so far, each from its name on, and where the next search starts. */
static char *lines[4096];
static size_t nr_lines, cursor;

static void stop_tracing(void)
{
	rmdir(INSTANCE);
}

static void start_tracing(struct __test_metadata *_metadata)
{
	require_root(_metadata);
	stop_tracing();
	require(_metadata, !mkdir(INSTANCE, 0700), "tracefs at /sys/kernel/tracing");
	site->undo = stop_tracing;
	ASSERT_EQ(0, file_write("0", INSTANCE "/options/context-info"));
	/* Task names would patch the running scheduler, which QEMU 7.2 can get wrong. */
	ASSERT_EQ(0, file_write("norecord-cmd", INSTANCE "/trace_options"));
	for (size_t i = 0; i < ARRAY_SIZE(systems); i++)
		ASSERT_EQ(0, file_write("1", INSTANCE "/events/%s/enable", systems[i]));
}

static void read_trace(void)
{
	char *rest = text, *line;

	file_read(text, sizeof(text), INSTANCE "/trace");
	for (nr_lines = 0; nr_lines < ARRAY_SIZE(lines) && (line = strsep(&rest, "\n"));)
		if (*line != '#')
			lines[nr_lines++] = line;
}

static bool advance_to(const char *pattern)
{
	for (size_t i = cursor; i < nr_lines; i++) {
		if (!fnmatch(pattern, lines[i], FNM_EXTMATCH)) {
			cursor = i + 1;
			return true;
		}
	}
	read_trace();
	return false;
}

/* Waits for an event that matches a shell pattern and follows the one last found. */
static bool __printf(1, 2) next_event(const char *format, ...)
{
	char pattern[256];
	va_list args;

	va_start(args, format);
	vsnprintf(pattern, sizeof(pattern), format, args);
	va_end(args);
	if (wait_for(advance_to(pattern)))
		return true;
	for (size_t i = cursor; i < nr_lines; i++)
		fprintf(TH_LOG_STREAM, "# %s\n", lines[i]);
	return false;
}

/* A field of the event last found. */
static unsigned int field(const char *name)
{
	const char *found = strstr(lines[cursor - 1], name);

	return found ? strtoul(found + strlen(name), NULL, 0) : UINT32_MAX;
}

TEST_F(fresh, one_write_can_be_followed_from_post_to_event)
{
	unsigned int receiver, sender, mr, qpn;
	size_t posted;

	start_tracing(_metadata);
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, post_numbered(&client, &server, 0x77, 0x78));

	ASSERT_TRUE(next_event("rv_user_attach: * index=0"));
	receiver = field("file=");
	ASSERT_TRUE(next_event("rv_user_attach: * index=0"));
	sender = field("file=");
	ASSERT_TRUE(next_event("rv_mr_miss: file=%u handle=%#llx *", sender, client.buf.handle));
	mr = field("mr.id=");
	ASSERT_TRUE(next_event("rv_write_post: * file=%u wr_id=0x77 imm=0x77 length=8 mr.id=%u",
			       sender, mr));
	qpn = field("qpn=");
	posted = cursor;
	ASSERT_TRUE(next_event("rv_write_done: * qpn=%u file=%u wr_id=0x77 status=SUCCESS", qpn,
			       sender));
	ASSERT_TRUE(next_event("rv_event_publish: file=%u * type=0 wr_id=0x77 *", sender));

	cursor = posted;
	ASSERT_TRUE(next_event("rv_recv: * imm=0x77 length=8 status=SUCCESS"));
	ASSERT_TRUE(next_event("rv_event_publish: file=%u * type=1 * imm=0x77 *", receiver));
	cursor = 0;
	ASSERT_TRUE(next_event("rv_lane_state: * qpn=%u * old=REQ_SENT event=REP new=UP *", qpn));
}

TEST_F(linked, refusals_and_state_changes_give_their_reasons)
{
	struct region region;

	start_tracing(_metadata);
	ASSERT_EQ(-EFAULT, region_reg(&region, &client.rank, NULL, 1, ACCESS_RECV));
	ASSERT_TRUE(next_event("rv_refuse: reason=PIN_FAILED errno=%d", EFAULT));
	ASSERT_TRUE(next_event("rv_user_ioctl: * ret=%d", -EFAULT));
	ASSERT_EQ(-EINVAL, conn_count(&client.conn, 1));
	ASSERT_TRUE(next_event("rv_refuse: reason=BAD_LANE errno=%d", EINVAL));

	ASSERT_EQ(0, break_and_recover(&client, &server));
	/* Where the receiver's adapter raises an event, that can come before any completion. */
	ASSERT_TRUE(next_event("rv_lane_state: * old=UP event=BREAK new=DRAIN reason=%s",
			       "@(COMPLETION|QP_EVENT)"));
	ASSERT_TRUE(next_event("rv_lane_state: * old=REP_SENT event=ESTABLISHED new=UP *"));
	rank_close(&client.rank);
	ASSERT_TRUE(next_event("rv_lane_state: * old=UP event=CLOSE new=CLOSED reason=RELEASED"));
	ASSERT_TRUE(next_event("rv_lane_state: * old=UP event=FAIL new=FAILED reason=PEER_CLOSED"));
}

static void provoke_region_events(struct __test_metadata *_metadata)
{
	struct region region;

	ASSERT_EQ(0, region_reg(&region, &client.rank, client.buf.addr, 1, ACCESS_RECV));
	ASSERT_EQ(0, region_alloc(&region, &client.rank, PAGE) ?: region_dereg(&region));
	ASSERT_EQ(1, rank_evict(&client.rank, region.addr, PAGE));
	ASSERT_EQ(0, buf_replace(client.buf.addr, PAGE));
}

static void provoke_every_event(struct __test_metadata *_metadata)
{
	struct adapter *adapter = use_own_adapter(_metadata);
	struct end stranger;

	memcpy(server.rank.params.job_key, SECRET_KEY, RV_MAX_JOB_KEY_LEN);
	memcpy(client.rank.params.job_key, SECRET_KEY, RV_MAX_JOB_KEY_LEN);
	stranger = client;
	stranger.rank.params.job_key_len--;
	override_param(_metadata, "max_backlog", 0);
	set_both(hb_interval, 50 * slowdown());
	server.rank.params.cq_entries = 2;
	client.rank.params.cq_entries = 0;
	ASSERT_EQ(0, ends_connect(&server, &client));
	ASSERT_EQ(0, post_numbered(&client, &server, 0, 2));
	provoke_region_events(_metadata);

	ASSERT_EQ(0, end_start(&stranger));
	ASSERT_EQ(0, conn_create(&stranger.conn, &stranger.rank, &server.rank.node));
	ASSERT_EQ(0, conn_connect(&stranger.conn));
	ASSERT_EQ(-EBUSY, rank_attach(&stranger.rank));
	ASSERT_TRUE(wait_for(conn_stats(&stranger.conn, 0).rej_recv &&
			     conn_stats(&server.conn, 0).recv_hb_cqe));
	ASSERT_EQ(0, rdma_rename(adapter->name, "rxe_renamed"));
	ASSERT_EQ(0, rdma_del("rxe_renamed"));
}

static void expect_no_pointer_field(struct __test_metadata *_metadata, const char *event_dir)
{
	char format[8 * KIB];

	ASSERT_LT(0, file_read(format, sizeof(format), "%s/format", event_dir));
	EXPECT_NE(0, fnmatch("*%p*", format, 0));
	*strstr(format, "print fmt:") = '\0';
	EXPECT_NULL(strchr(format, '*'));
}

TEST_F(fresh, every_event_fires_and_none_shows_an_address_or_the_key)
{
	static const char * const secrets[] = {
		"*[ =x]ff[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*",
		"*=18446[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]*",
		/* The key's first bytes as text, and in both byte orders. */
		"*Secr*", "*53656372*", "*72636553*", "*53?65?63?72*",
	};
	glob_t events;

	start_tracing(_metadata);
	provoke_every_event(_metadata);

	ASSERT_EQ(0, glob(INSTANCE "/events/rv_{dev,user,mr,conn,rdma,flow}/rv_*", GLOB_BRACE,
			  NULL, &events));
	for (size_t i = 0; i < events.gl_pathc; i++) {
		const char *name = strrchr(events.gl_pathv[i], '/') + 1;

		cursor = 0;
		ASSERT_TRUE(next_event("%s: *", name))
			TH_LOG("no %s", name);
		expect_no_pointer_field(_metadata, events.gl_pathv[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++) {
		cursor = 0;
		EXPECT_FALSE(advance_to(secrets[i]))
			TH_LOG("%s", lines[cursor - 1]);
	}
}

TEST_HARNESS_MAIN
