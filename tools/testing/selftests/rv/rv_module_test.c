// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The module's parameters, and unloading it. */
#include <dirent.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "rv_harness.h"

#define PARAMS	"/sys/module/rv/parameters"

/* What a modprobe.conf written for Intel's module may hold. */
static const char intel_options[] =
	"service_id=0x1000125500000002 num_conn=2 q_depth=500 mr_cache_size=64\n"
	"mr_cache_size_gpu=128 enable_user_mr=1 fr_batch_size=128 fr_pool_wm_lo=32\n"
	"fr_page_list_len=512";

static char saved_options[1024];

/* Runs before the first fork, so that the process which cleans up has the text too. */
static void __attribute__((constructor)) save_options(void)
{
	FILE *text = fmemopen(saved_options, sizeof(saved_options), "w");
	DIR *dir = opendir(PARAMS);
	struct dirent *entry;
	char value[32];

	while (dir && (entry = readdir(dir)))
		if (file_read(value, sizeof(value), PARAMS "/%s", entry->d_name) > 0)
			fprintf(text, "%s=%s ", entry->d_name, value);
	fclose(text);
	if (dir)
		closedir(dir);
}

static int unload(void)
{
	return syscall(SYS_delete_module, "rv", O_NONBLOCK) ? -errno : 0;
}

static int reload(const char *options)
{
	int fd = open(getenv("RV_MODULE"), O_RDONLY | O_CLOEXEC);
	int ret;

	unload();
	ret = syscall(SYS_finit_module, fd, options, 0) ? -errno : 0;
	close(fd);
	return ret;
}

static void restore_module(void)
{
	reload(saved_options);
}

static void allow_reload(struct __test_metadata *_metadata)
{
	require_root(_metadata);
	require(_metadata, getenv("RV_MODULE"), "the path of rv.ko in RV_MODULE");
	site->undo = restore_module;
}

/* In a kernel tree the mode is udev's business, and the parameters without effect are absent. */
static bool is_out_of_tree(void)
{
	char taint[16];

	return file_read(taint, sizeof(taint), "/sys/module/rv/taint") > 0 && strchr(taint, 'O');
}

TEST_F(fresh, every_user_may_open_the_device)
{
	struct stat node;

	require(_metadata, is_out_of_tree(), "the module that is built outside a kernel tree");
	ASSERT_EQ(0, stat(RV_FILE_NAME, &node));
	EXPECT_EQ(S_IFCHR | 0666, node.st_mode);
}

TEST_F(fresh, options_for_intels_module_take_effect)
{
	struct rank upsized = client.rank;

	require(_metadata, is_out_of_tree(), "the module that is built outside a kernel tree");
	allow_reload(_metadata);
	ASSERT_EQ(0, reload(intel_options));
	/* An unknown name would be logged, which fails the test, but would not stop the load. */
	EXPECT_EQ(512, param_get("fr_page_list_len"));

	set_both(num_conn, 0);
	client.rank.params.service_id = 0x1000125500000002;
	ASSERT_EQ(0, ends_connect(&server, &client));
	EXPECT_EQ(0, ends_exchange(&server, &client));
	EXPECT_EQ(2, conn_stats(&client.conn, RV_CONN_STATS_AGGREGATE).num_conn);
	EXPECT_EQ(500, client.rank.info.q_depth);
	EXPECT_EQ(64, client.rank.info.mr_cache_size);

	upsized.params.num_conn = 0;
	upsized.params.rdma_mode |= RV_RDMA_MODE_UPSIZE_CPU;
	ASSERT_EQ(0, rank_start(&upsized));
	EXPECT_EQ(128, upsized.info.mr_cache_size);
}

TEST_F(fresh, user_regions_can_be_turned_off)
{
	allow_reload(_metadata);
	require_user_mr(_metadata);
	ASSERT_EQ(0, reload("enable_user_mr=0"));
	expect_no_user_mr(_metadata);
}

TEST_F(fresh, unloading_waits_for_no_write_and_leaves_nothing)
{
	require_rnr_pauses(_metadata);
	allow_reload(_metadata);
	retry_rnr_for_ever(_metadata);
	ASSERT_EQ(0, param_set("extend_wire", 0) ?: param_set("max_backlog", 0));
	ASSERT_EQ(0, ends_stall(&client, &server));
	EXPECT_EQ(-EWOULDBLOCK, unload());
	rank_close(&client.rank);
	rank_close(&server.rank);
	ASSERT_EQ(0, unload());
	EXPECT_TRUE(objects_are_freed(site));
	EXPECT_EQ(0, pinned_bytes());
	EXPECT_EQ(-1, access(RV_FILE_NAME, F_OK));
}

TEST_HARNESS_MAIN
