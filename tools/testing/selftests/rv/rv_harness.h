/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The fixtures of the tests that run on one machine.
 *
 * Each test is a process of its own with two ends, "server" and "client".
 * Under the fixture "fresh" they have their parameters and nothing is open;
 * under "linked" they are connected.  Once the process has exited, its changes
 * to the machine are undone, and the test fails if the driver has kept a verbs
 * object or has logged anything but the state of a connection.
 */
#ifndef RV_SELFTESTS_HARNESS_H
#define RV_SELFTESTS_HARNESS_H

#include <fcntl.h>

#include "kselftest_harness.h"
#include "lib/adapter.h"
#include "lib/end.h"
#include "lib/netlink.h"

/* Every wait has a limit of its own, so this only ends a test that hangs. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	300

#define ORDINARY_UID	65534

/* Issues @cmd with a copy of the request @valid in which @field has @value. */
#define spoiled(rank, cmd, valid, field, value) ({			\
	typeof(valid) __request = (valid);				\
									\
	__request.field = (value);					\
	rank_ioctl(rank, cmd, &__request);				\
})

/* Shared with the process that cleans up. */
struct site {
	int pds, cqs;
	struct adapter adapters[2];
	int nr_adapters;
	struct {
		const char *name;
		long long value;
	} params[8];
	int nr_params;
	void (*undo)(void);
};

static struct node nodes[3];
static int nr_nodes, kernel_log;
static struct end server, client;
static struct site *site;

static void __attribute__((constructor)) survey_machine(void)
{
	nr_nodes = nodes_find(nodes, ARRAY_SIZE(nodes));
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	lseek(kernel_log, 0, SEEK_END);
}

/* Prints and counts the driver's new log lines, but for those that contain @allowed. */
static inline int driver_log_lines(const char *allowed)
{
	char record[2048];
	int len, lines = 0;

	while ((len = read(kernel_log, record, sizeof(record) - 1)) > 0) {
		record[len] = '\0';
		if (strstr(record, ";rv: ") && !(allowed && strstr(record, allowed))) {
			fprintf(TH_LOG_STREAM, "# kernel log: %s", record);
			lines++;
		}
	}
	return lines;
}

/* Ends the test as skipped unless @met. */
static inline void require(struct __test_metadata *_metadata, bool met, const char *what)
{
	if (!met)
		SKIP(_exit(0), "needs %s", what);
}

static inline void require_root(struct __test_metadata *_metadata)
{
	require(_metadata, !geteuid(), "root");
}

static inline void require_user_mr(struct __test_metadata *_metadata)
{
	require(_metadata, user_mr_expected(), "a kernel that leases MRs");
}

static inline void expect_no_user_mr(struct __test_metadata *_metadata)
{
	struct rv_capability_params caps = {};
	struct region region;

	client.rank.params.rdma_mode = RV_RDMA_MODE_USER;
	ASSERT_EQ(0, rank_open(&client.rank) ?: rank_ioctl(&client.rank, RV_IOCTL_QUERY_R2, &caps));
	EXPECT_EQ(0, caps.capability & RV_CAP_USER_MR);
	EXPECT_EQ(-EINVAL, rank_attach(&client.rank));
	ASSERT_EQ(0, rank_start(&server.rank));
	EXPECT_EQ(-EINVAL, region_reg(&region, &server.rank, buf_alloc(PAGE), PAGE, ACCESS_OWN));
}

static inline void become_user(struct __test_metadata *_metadata, uid_t uid)
{
	require_root(_metadata);
	ASSERT_EQ(0, setresuid(uid, uid, uid));
}

/* True in a new child, which must _exit(); false in the parent once it has. */
static inline bool in_child(struct __test_metadata *_metadata)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		return true;
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(0, status);
	return false;
}

/* Sets a parameter of the module for the length of the test. */
static inline void override_param(struct __test_metadata *_metadata, const char *name,
				  long long value)
{
	require_root(_metadata);
	ASSERT_LT(site->nr_params, ARRAY_SIZE(site->params));
	site->params[site->nr_params].name = name;
	site->params[site->nr_params++].value = param_get(name);
	ASSERT_EQ(0, param_set(name, value));
}

static inline bool on_test_adapter(void)
{
	return !access("/sys/module/rdma_rxe/parameters/personality", F_OK);
}

static inline bool personality_is(const char *name)
{
	char text[16];

	return file_read(text, sizeof(text), "/sys/module/rdma_rxe/parameters/personality") > 0 &&
	       !strcmp(text, name);
}

/* Whether rv must expect the adapter to lose events in a break.  It does so of unknown ones. */
static inline bool adapter_may_lose_events(void)
{
	return personality_is("bnxt_re") || personality_is("plain");
}

/* If it is built in, rxe has no entry in /sys/module. */
static inline bool have_rxe(void)
{
	char text[8];

	return !access("/sys/module/rdma_rxe", F_OK) ||
	       (file_read(text, sizeof(text), "/sys/class/infiniband/%s/node_desc",
			  nodes[0].dev) > 0 && !strcmp(text, "rxe"));
}

/* An older rxe retries without a pause, and between its own addresses never leaves softirq. */
static inline void require_rnr_pauses(struct __test_metadata *_metadata)
{
	require(_metadata, !kernel_is_before(6, 0) || !have_rxe(),
		"an rxe that waits for its RNR timer");
}

static inline void retry_rnr_for_ever(struct __test_metadata *_metadata)
{
	if (on_test_adapter())
		override_param(_metadata, ADAPTER_PARAM("endless_rnr"), 1);
}

/* New peers behave like those of another implementation.  Only RNR can hold those back. */
static inline void drop_the_extension(struct __test_metadata *_metadata)
{
	override_param(_metadata, "extend_wire", 0);
	retry_rnr_for_ever(_metadata);
}

static inline void require_repairs_without_the_extension(struct __test_metadata *_metadata)
{
	require(_metadata, !adapter_may_lose_events(), "an adapter that keeps its completions");
}

/* Then a repair waits for full rings. */
static inline void let_rings_delay_repairs(struct __test_metadata *_metadata)
{
	require_repairs_without_the_extension(_metadata);
	drop_the_extension(_metadata);
}

/* And a full ring can hold up its lanes at once.  That is how a test keeps writes in flight. */
static inline void let_rings_stall_lanes(struct __test_metadata *_metadata)
{
	require_rnr_pauses(_metadata);
	drop_the_extension(_metadata);
	override_param(_metadata, "max_backlog", 0);
}

static inline void place_ends(const struct node *two_nodes)
{
	rank_init(&server.rank, &two_nodes[0]);
	rank_init(&client.rank, &two_nodes[1]);
}

/* Makes an adapter for the length of the test, and places both ends on it. */
static inline struct adapter *use_own_adapter(struct __test_metadata *_metadata)
{
	struct adapter *adapter = &site->adapters[site->nr_adapters];
	int ret;

	require_root(_metadata);
	require(_metadata, have_rxe(), "the module rdma_rxe");
	ASSERT_LT(site->nr_adapters, ARRAY_SIZE(site->adapters));
	ret = adapter_create(adapter, site->nr_adapters++);
	require(_metadata, ret != -EOPNOTSUPP, "the module dummy");
	ASSERT_EQ(0, ret);
	place_ends(adapter->nodes);
	return adapter;
}

/* Sets one ATTACH parameter of both ends. */
#define set_both(field, value) ({					\
	for (int __i = 0; __i < 2; __i++)				\
		(__i ? &client : &server)->rank.params.field = (value);	\
})

static inline void site_enter(struct __test_metadata *_metadata, struct site *shared)
{
	require(_metadata, !access(RV_FILE_NAME, R_OK | W_OK), RV_FILE_NAME);
	require(_metadata, nr_nodes >= 2, "two local nodes; see lib/node.h");
	site = shared;
	site->pds = rdma_count(nodes[0].dev, "pd");
	site->cqs = rdma_count(nodes[0].dev, "cq");
	ASSERT_LE(0, site->pds);
	place_ends(nodes);
}

/* QPs and MRs need no count of their own, as their PD cannot go before them. */
static inline bool objects_are_freed(const struct site *shared)
{
	return rdma_count(nodes[0].dev, "pd") <= shared->pds &&
	       rdma_count(nodes[0].dev, "cq") <= shared->cqs;
}

static inline void site_leave(struct __test_metadata *_metadata, struct site *shared)
{
	while (shared->nr_adapters--)
		adapter_destroy(&shared->adapters[shared->nr_adapters]);
	for (int i = shared->nr_params - 1; i >= 0; i--)
		EXPECT_EQ(0, param_set(shared->params[i].name, shared->params[i].value));
	EXPECT_TRUE(wait_for(objects_are_freed(shared)));
	if (shared->undo)
		shared->undo();
	EXPECT_EQ(0, driver_log_lines("connection to"));
}

/* A program may use only one of the fixtures, and newer harnesses make them static. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"

FIXTURE(fresh) {
	struct site site;
};

FIXTURE_SETUP(fresh)
{
	site_enter(_metadata, &self->site);
}

FIXTURE_TEARDOWN_PARENT(fresh)
{
	site_leave(_metadata, &self->site);
}

FIXTURE(linked) {
	struct site site;
};

FIXTURE_SETUP(linked)
{
	site_enter(_metadata, &self->site);
	ASSERT_EQ(0, ends_connect(&server, &client));
}

FIXTURE_TEARDOWN_PARENT(linked)
{
	site_leave(_metadata, &self->site);
}

#pragma GCC diagnostic pop

#endif /* RV_SELFTESTS_HARNESS_H */
