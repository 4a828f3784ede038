// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Memory of unusual kinds: huge pages, very large ranges, and files on a disk. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/ramdisk.h"
#include "rv_harness.h"

#define POOL_SIZE	"/proc/sys/vm/nr_hugepages"
#define INSTANCE	"/sys/kernel/tracing/instances/rv_selftest"
#define MOUNT_POINT	"/tmp"
#define WINDOWS		4

static void empty_pool(void)
{
	file_write("0", POOL_SIZE);
}

/* Makes a pool of one huge page, and returns its size. */
static size_t make_pool(struct __test_metadata *_metadata)
{
	require_root(_metadata);
	require(_metadata, !file_number("", POOL_SIZE), "an empty pool of huge pages");
	site->undo = empty_pool;
	ASSERT_EQ(0, file_write("1", POOL_SIZE));
	require(_metadata, file_number("", POOL_SIZE) == 1, "memory for a huge page");
	return file_number("Hugepagesize:", "/proc/meminfo") * KIB;
}

static void *map_pool(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB,
		    -1, 0);
}

static int leave_idle_windows(struct rank *rank, void *pool)
{
	struct region region;
	int ret = 0;

	for (int i = 0; !ret && i < WINDOWS; i++)
		ret = region_reg(&region, rank, pool + i * PAGE, 64 * KIB, ACCESS_RECV) ?:
		      region_dereg(&region);
	return ret;
}

TEST_F(fresh, huge_pages_of_idle_regions_can_be_mapped_again_at_once)
{
	size_t size = make_pool(_metadata);

	ASSERT_EQ(0, rank_start(&client.rank));
	for (unsigned int round = 0; round < scaled(100); round++) {
		void *pool = map_pool(size);

		ASSERT_NE(MAP_FAILED, pool);
		ASSERT_EQ(0, leave_idle_windows(&client.rank, pool));
		ASSERT_EQ(0, munmap(pool, size));
	}
}

TEST_F(fresh, huge_pages_of_idle_regions_can_be_discarded_and_touched_at_once)
{
	size_t size = make_pool(_metadata);
	void *pool = map_pool(size);

	ASSERT_NE(MAP_FAILED, pool);
	require(_metadata, !madvise(pool, size, MADV_DONTNEED), "MADV_DONTNEED for huge pages");
	ASSERT_EQ(0, rank_start(&client.rank));
	for (unsigned int round = 0; round < scaled(100); round++) {
		/* This fails where a store would raise SIGBUS. */
		ASSERT_EQ(0, madvise(pool, size, MADV_POPULATE_WRITE));
		ASSERT_EQ(0, leave_idle_windows(&client.rank, pool));
		ASSERT_EQ(0, madvise(pool, size, MADV_DONTNEED));
	}
}

TEST_F(fresh, huge_pages_unmapped_while_held_come_back_with_the_release)
{
	size_t size = make_pool(_metadata);
	struct region region;

	ASSERT_EQ(0, rank_start(&client.rank));
	for (unsigned int round = 0; round < scaled(100); round++) {
		void *pool = map_pool(size);

		ASSERT_NE(MAP_FAILED, pool);
		ASSERT_EQ(0, region_reg(&region, &client.rank, pool, 64 * KIB, ACCESS_RECV));
		ASSERT_EQ(0, munmap(pool, size));
		ASSERT_EQ(MAP_FAILED, map_pool(size));
		ASSERT_EQ(0, region_dereg(&region));
	}
}

/* Only the last page takes memory: the others are read from the kernel's page of zeros. */
static int register_zeros(struct region *region, struct rank *rank, size_t length)
{
	void *zeros = buf_alloc(length);
	int ret;

	pattern_fill(zeros + length - PAGE, PAGE, 1);
	ret = region_reg(region, rank, zeros, length, IBV_ACCESS_KERNEL);
	if (ret)
		buf_free(zeros, length);
	return ret;
}

static void expect_max_fmr_size_to_be_exact(struct __test_metadata *_metadata, __u32 cache_mib)
{
	struct region region;
	size_t size;

	client.rank.params.mr_cache_size = cache_mib;
	ASSERT_EQ(0, ends_connect(&server, &client) ?: region_dereg(&client.buf));
	ASSERT_GE(cache_mib * MIB, client.rank.info.max_fmr_size);
	size = client.rank.info.max_fmr_size;
	EXPECT_EQ(-EINVAL, register_zeros(&region, &client.rank, size + PAGE));
	ASSERT_EQ(0, register_zeros(&region, &client.rank, size));
	region = region_part(&region, size - END_BUF_LEN, END_BUF_LEN);
	EXPECT_EQ(0, deliver(&client.conn, &region, &server.buf));
}

TEST_F(fresh, max_fmr_size_registers_with_a_small_cache)
{
	expect_max_fmr_size_to_be_exact(_metadata, 1);
}

TEST_F(fresh, max_fmr_size_registers_with_a_large_cache)
{
	expect_max_fmr_size_to_be_exact(_metadata, scaled(1280));
}

/* rxe warns in the kernel's log if it is asked for this much. */
TEST_F(fresh, more_than_a_gib_is_served_or_refused_as_too_large)
{
	const size_t length = 1056 * MIB;
	struct region region;

	client.rank.params.mr_cache_size = 2048;
	ASSERT_EQ(0, rank_start(&client.rank));
	EXPECT_EQ(length > client.rank.info.max_fmr_size ? -EINVAL : 0,
		  register_zeros(&region, &client.rank, length));
}

FIXTURE(ext4) {
	struct site site;
	struct ramdisk disk;
};

FIXTURE_SETUP(ext4)
{
	site_enter(_metadata, &self->site);
}

FIXTURE_TEARDOWN_PARENT(ext4)
{
	site_leave(_metadata, &self->site);
	EXPECT_EQ(0, ramdisk_destroy(&self->disk));
}

/* A writable shared mapping of a new file of END_BUF_LEN bytes. */
static void *map_file(struct __test_metadata *_metadata, struct ramdisk *disk)
{
	void *map;
	int ret, fd;

	require_root(_metadata);
	ret = ramdisk_create(disk, 4 * MIB);
	require(_metadata, ret != -EOPNOTSUPP, "the module zram");
	ASSERT_EQ(0, ret ?: ramdisk_mount_ext4(disk, MOUNT_POINT));
	fd = open(MOUNT_POINT "/file", O_RDWR | O_CREAT | O_EXCL, 0600);
	ASSERT_EQ(0, ftruncate(fd, END_BUF_LEN));
	map = mmap(NULL, END_BUF_LEN, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, map);
	close(fd);
	return map;
}

TEST_F(ext4, a_shared_mapping_is_a_source_of_its_latest_bytes)
{
	void *map = map_file(_metadata, &self->disk);
	struct region src;

	ASSERT_EQ(0, ends_connect(&server, &client));
	pattern_fill(map, END_BUF_LEN, 0);
	ASSERT_EQ(0, region_reg(&src, &client.rank, map, END_BUF_LEN, ACCESS_SEND));
	EXPECT_EQ(0, deliver(&client.conn, &src, &server.buf));
	EXPECT_EQ(0, transfer(&client.conn, &src, &server.buf));

	/* Writeback protects the pages, so the next store is a fault. */
	ASSERT_EQ(0, msync(map, END_BUF_LEN, MS_SYNC));
	EXPECT_EQ(0, transfer(&client.conn, &src, &server.buf));
	ASSERT_EQ(0, region_dereg(&src));
	ASSERT_EQ(0, region_reg(&src, &client.rank, map, END_BUF_LEN, ACCESS_SEND));
	EXPECT_EQ(0, transfer(&client.conn, &src, &server.buf));
}

static void stop_tracing(void)
{
	rmdir(INSTANCE);
}

static void trace_refusals(struct __test_metadata *_metadata)
{
	stop_tracing();
	require(_metadata, !mkdir(INSTANCE, 0700), "tracefs at /sys/kernel/tracing");
	site->undo = stop_tracing;
	/* Task names would patch the running scheduler, which QEMU 7.2 can get wrong. */
	ASSERT_EQ(0, file_write("norecord-cmd", INSTANCE "/trace_options"));
	ASSERT_EQ(0, file_write("rv_refuse", INSTANCE "/set_event"));
}

/* Linux forbids this pin from 6.5 on. */
TEST_F(ext4, a_shared_mapping_is_a_target_or_the_refusal_names_it)
{
	void *map = map_file(_metadata, &self->disk);
	struct region dst;
	int ret;

	ASSERT_EQ(0, ends_connect(&server, &client));
	trace_refusals(_metadata);
	ret = region_reg(&dst, &server.rank, map, END_BUF_LEN, ACCESS_RECV);
	if (!ret) {
		EXPECT_EQ(0, transfer(&client.conn, &client.buf, &dst));
		return;
	}
	EXPECT_EQ(-EFAULT, ret);
	EXPECT_EQ(EFAULT, file_number("reason=FILE_MAPPING errno=", INSTANCE "/trace"));
	EXPECT_EQ(2 * END_BUF_LEN, pinned_bytes());
}

TEST_HARNESS_MAIN
