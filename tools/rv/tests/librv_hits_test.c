// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Hits without a system call are never stale, and their holds count as any other. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <rdma/rv_user_ioctls.h>

#include "lib/ends.h"
#include "lib/harness.h"

#define NOBODY		65534
#define LENGTH		BUFFER_SIZE
#define MANY_REGIONS	1100	/* more than the library's table has entries */
#define RACE_ROUNDS	600
#define TAKERS		2

static struct end a, b;

static struct rv_region hold(void *addr, size_t length)
{
	struct rv_region region;

	CHECK_OK(rv_register(a.endpoint, addr, length, RV_ACCESS_REMOTE_WRITE, &region));
	return region;
}

static uint32_t touch(void *addr, size_t length)
{
	struct rv_region region = hold(addr, length);

	CHECK_OK(rv_deregister(a.endpoint, &region));
	return region.rkey;
}

/* Puts /dev/null in the place of the endpoint's file, so that its commands fail. */
static int unplug(void)
{
	int fd = rv_fd(a.endpoint), saved = dup(fd), null = open("/dev/null", O_RDWR);

	CHECK_EQ(dup2(null, fd), fd);
	close(null);
	return saved;
}

static void plug(int saved)
{
	CHECK(dup2(saved, rv_fd(a.endpoint)) >= 0);
	close(saved);
}

/* A hold of which the driver has not been told. */
static struct rv_region hold_unseen(void *addr, size_t length)
{
	struct rv_region region;
	int saved;

	touch(addr, length);
	touch(addr, length);
	saved = unplug();
	region = hold(addr, length);
	plug(saved);
	return region;
}

static void release_unseen(struct rv_region region)
{
	int saved = unplug();

	CHECK_OK(rv_deregister(a.endpoint, &region));
	plug(saved);
}

static struct rv_cache_stats_params_out cache(void)
{
	struct rv_cache_stats_params_out stats;

	CHECK_OK(ioctl(rv_fd(a.endpoint), RV_IOCTL_GET_CACHE_STATS, &stats));
	return stats;
}

/* Connects the ends, and leaves the cache of @a empty. */
static void start(void)
{
	need_feature(RV_FEATURE_HIT_TABLE);
	ends_open(&a, &b);
	CHECK_OK(rv_deregister(a.endpoint, &a.region));
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, BUFFER_SIZE), 1);
}

/* Writes the last word of a region of LENGTH bytes to @b, and returns what has arrived. */
static uint64_t send_last_word(const struct rv_region *region, uint8_t *addr)
{
	struct rv_write write = write_between(&a, &b, 0, sizeof(uint64_t));

	write.region = region;
	write.source = addr + LENGTH - sizeof(uint64_t);
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	CHECK_OK(expect(&a, RV_WRITE_DONE).status);
	expect(&b, RV_WRITE_ARRIVED);
	return *(uint64_t *)b.buffer;
}

static void set_last_word(uint8_t *addr, uint64_t word)
{
	memcpy(addr + LENGTH - sizeof(word), &word, sizeof(word));
}

static void map_over(uint8_t *addr, size_t length)
{
	CHECK(mmap(addr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) == addr);
}

static void replace_all(uint8_t *addr)
{
	map_over(addr, LENGTH);
}

static void replace_last_page(uint8_t *addr)
{
	map_over(addr + LENGTH - getpagesize(), getpagesize());
}

static void discard(uint8_t *addr)
{
	CHECK_OK(madvise(addr, LENGTH, MADV_DONTNEED));
}

static void move_over(uint8_t *addr)
{
	CHECK(mremap(pages(LENGTH), LENGTH, LENGTH, MREMAP_MAYMOVE | MREMAP_FIXED, addr) == addr);
}

static void unmap_and_map(uint8_t *addr)
{
	CHECK_OK(munmap(addr, LENGTH));
	replace_all(addr);
}

static void move_away_and_map(uint8_t *addr)
{
	CHECK(mremap(addr, LENGTH, LENGTH, MREMAP_MAYMOVE | MREMAP_FIXED, pages(LENGTH)) !=
	      MAP_FAILED);
	replace_all(addr);
}

/* Each gives the last word another page.  The first few never leave a hole meanwhile. */
#define SEAMLESS_CHANGES 4
static void (*const changes[])(uint8_t *addr) = {
	replace_all, replace_last_page, discard, move_over, unmap_and_map, move_away_and_map,
};

CASE(a_hit_makes_no_system_call_and_is_counted)
{
	struct rv_region whole, part, other;
	uint64_t hits;
	int saved;

	start();
	touch(a.buffer, LENGTH);
	touch(a.buffer + 5000, 10);
	hits = cache().hit;

	saved = unplug();
	whole = hold(a.buffer, LENGTH);
	part = hold(a.buffer + 5001, 20);
	CHECK(part.rkey == whole.rkey && part.iova == whole.iova + 5001);
	CHECK_EQ(rv_register(a.endpoint, a.buffer, LENGTH, 0, &other), -ENOTTY);
	CHECK_EQ(rv_register(a.endpoint, a.buffer, LENGTH + 1, RV_ACCESS_REMOTE_WRITE, &other),
		 -ENOTTY);
	CHECK_EQ(rv_register(a.endpoint, a.buffer, 0, RV_ACCESS_REMOTE_WRITE, &other), -EINVAL);
	CHECK(rv_register(a.endpoint, a.buffer + 1, SIZE_MAX, RV_ACCESS_REMOTE_WRITE, &other));
	plug(saved);

	CHECK_EQ(cache().hit, hits + 2);
	CHECK(cache().inuse == 1 && cache().inuse_bytes == LENGTH);
	a.region = whole;
	check_transfer(&a, &b);
	check_transfer(&b, &a);
	release_unseen(whole);
	release_unseen(part);
	CHECK(cache().inuse == 0 && cache().count == 1);
}

CASE(no_hit_follows_a_change)
{
	start();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(changes); i++) {
		struct rv_region old, new;
		bool held = i % 2;

		set_last_word(a.buffer, 1);
		old = hold_unseen(a.buffer, LENGTH);
		if (!held)
			release_unseen(old);
		changes[i / 2](a.buffer);
		CHECK_EQ(cache().count, held);
		set_last_word(a.buffer, 2);

		new = hold(a.buffer, LENGTH);
		CHECK_EQ(send_last_word(&new, a.buffer), 2);
		CHECK_OK(rv_deregister(a.endpoint, &new));
		if (held) {
			CHECK_EQ(send_last_word(&old, a.buffer), 1);
			CHECK_OK(rv_deregister(a.endpoint, &old));
		}
		CHECK_EQ(cache().count, 1);
	}
}

CASE(eviction_takes_only_what_is_released)
{
	struct rv_region first, second;
	uint64_t misses;

	start();
	first = hold_unseen(a.buffer, LENGTH);
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, LENGTH), 0);
	second = hold_unseen(a.buffer, LENGTH);
	release_unseen(first);
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, LENGTH), 0);
	set_last_word(a.buffer, 7);
	CHECK_EQ(send_last_word(&second, a.buffer), 7);
	CHECK_OK(rv_deregister(a.endpoint, &second));

	release_unseen(hold_unseen(a.buffer, LENGTH));
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, LENGTH), 1);
	misses = cache().miss;
	touch(a.buffer, LENGTH);
	CHECK_EQ(cache().miss, misses + 1);
}

/* With room for three quarters of a MiB, but not for twice that. */
static void check_room_is_shared_with(struct rv_endpoint *endpoint, const char *words)
{
	size_t length = 3 * MIB / 4;
	struct rv_region held, other;
	void *first = pages(length), *second = pages(length);

	held = hold_unseen(first, length);
	CHECK_ERROR(rv_register(endpoint, second, length, 0, &other), ENOMEM, words);
	CHECK_OK(rv_deregister(a.endpoint, &held));
	release_unseen(hold_unseen(first, length));
	CHECK_OK(rv_register(endpoint, second, length, 0, &other));
	CHECK(rv_register(a.endpoint, first, length, RV_ACCESS_REMOTE_WRITE, &held) == -ENOMEM);
}

CASE(a_full_cache_takes_only_what_is_released)
{
	options.cache_mib = 1;
	start();
	check_room_is_shared_with(a.endpoint, "full of regions in use");
}

CASE(the_memlock_limit_takes_only_what_is_released)
{
	struct rlimit limit = { MIB, MIB };

	start();
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &limit));
	CHECK_OK(setuid(NOBODY));
	check_room_is_shared_with(b.endpoint, "ulimit -l");
}

CASE(reclaim_takes_only_what_a_stopped_rank_has_released)
{
	uint8_t *idle = pages(LENGTH);
	struct rv_region held;
	int status;
	pid_t rank;

	need_feature(RV_FEATURE_HIT_TABLE);
	rank = fork();
	if (!rank) {
		start();
		held = hold_unseen(a.buffer, LENGTH);
		release_unseen(hold_unseen(idle, LENGTH));
		raise(SIGSTOP);
		CHECK(cache().count == 1 && cache().inuse == 1);
		set_last_word(a.buffer, 7);
		CHECK_EQ(send_last_word(&held, a.buffer), 7);
		return;
	}
	CHECK(waitpid(rank, &status, WUNTRACED) == rank && WIFSTOPPED(status));
	/* A pass of the shrinkers ends when it has freed little. */
	run("for pass in 1 2 3 4; do echo 2 >/proc/sys/vm/drop_caches; done");
	CHECK_OK(kill(rank, SIGCONT));
	CHECK(waitpid(rank, &status, 0) == rank && !status);
}

CASE(a_region_with_hits_outlasts_those_without)
{
	size_t length = MIB / 4;
	uint8_t *hot = pages(length);

	options.cache_mib = 1;
	start();
	touch(hot, length);
	for (int i = 0; i < 12; i++) {
		int saved;

		touch(pages(length), length);
		saved = unplug();
		touch(hot, length);
		plug(saved);
	}
	CHECK_EQ(cache().count, 4);
}

CASE(regions_beyond_the_table_are_hits_too)
{
	size_t page = getpagesize();
	uint8_t *memory = pages(MANY_REGIONS * page);
	uint32_t keys[MANY_REGIONS];

	start();
	for (int i = 0; i < MANY_REGIONS; i++)
		keys[i] = touch(memory + i * page, page);
	for (int i = 0; i < MANY_REGIONS; i++)
		CHECK_EQ(touch(memory + i * page, page), keys[i]);
	CHECK_EQ(cache().hit, MANY_REGIONS);
	CHECK_EQ(rv_evict(a.endpoint, memory, MANY_REGIONS * page), MANY_REGIONS);
}

CASE(a_child_neither_takes_nor_releases)
{
	uint8_t *shared = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			       -1, 0);
	struct rv_region held, other;
	int status;

	/* A fork leaves the regions of a shared mapping valid. */
	start();
	held = hold_unseen(shared, LENGTH);
	if (!fork()) {
		CHECK_ERROR(rv_register(a.endpoint, shared, LENGTH, RV_ACCESS_REMOTE_WRITE, &other),
			    EINVAL, "open another after fork");
		CHECK_ERROR(rv_deregister(a.endpoint, &held), EINVAL, "open another after fork");
		rv_close(a.endpoint);
		return;
	}
	CHECK(wait(&status) > 0 && !status);
	CHECK_EQ(rv_evict(a.endpoint, shared, LENGTH), 0);
	CHECK_OK(rv_deregister(a.endpoint, &held));
	CHECK_EQ(rv_evict(a.endpoint, shared, LENGTH), 1);
}

CASE(a_release_too_many_is_refused)
{
	struct rv_region region, copy;

	start();
	region = hold_unseen(a.buffer, LENGTH);
	copy = region;
	CHECK_EQ(rv_deregister(b.endpoint, &region), -EINVAL);
	CHECK_OK(rv_deregister(a.endpoint, &region));
	CHECK_EQ(rv_deregister(a.endpoint, &copy), -EINVAL);
	hold_unseen(a.buffer, LENGTH);
	CHECK_EQ(rv_evict(a.endpoint, a.buffer, LENGTH), 0);
}

CASE(closing_ends_the_holds)
{
	start();
	hold_unseen(a.buffer, LENGTH);
	rv_close(a.endpoint);
	rv_close(b.endpoint);
	run("! grep -q " RV_FILE_NAME " /proc/$PPID/maps");
	run("grep -q '^VmPin:[[:space:]]*0 kB' /proc/$PPID/status");
}

static atomic_bool race_over;
/* The key of a region that is still held, but whose pages are no longer mapped. */
static atomic_uint stale_key;

static void *take_and_release(void *unused)
{
	while (!race_over) {
		uint32_t stale = stale_key, key = touch(a.buffer, LENGTH);

		CHECK(key != stale || stale != stale_key);
		sched_yield();
	}
	return unused;
}

static void *evict_all(void *unused)
{
	while (!race_over) {
		CHECK(rv_evict(a.endpoint, a.buffer, LENGTH) >= 0);
		sched_yield();
	}
	return unused;
}

CASE(hits_race_with_unmapping_and_eviction)
{
	pthread_t threads[TAKERS + 1];

	start();
	for (int i = 0; i <= TAKERS; i++)
		CHECK_OK(pthread_create(&threads[i], NULL, i ? take_and_release : evict_all, NULL));

	for (int round = 1; round <= scaled(RACE_ROUNDS); round++) {
		struct rv_region old = hold(a.buffer, LENGTH), new;
		bool held = round / SEAMLESS_CHANGES % 2;

		if (!held)
			CHECK_OK(rv_deregister(a.endpoint, &old));
		changes[round % SEAMLESS_CHANGES](a.buffer);
		stale_key = held ? old.rkey : 0;
		set_last_word(a.buffer, round);

		touch(a.buffer, LENGTH);
		new = hold(a.buffer, LENGTH);
		CHECK_EQ(send_last_word(&new, a.buffer), round);
		CHECK_OK(rv_deregister(a.endpoint, &new));
		stale_key = 0;
		if (held) {
			send_last_word(&old, a.buffer);
			CHECK_OK(rv_deregister(a.endpoint, &old));
		}
	}

	race_over = true;
	for (int i = 0; i <= TAKERS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
	/* A release that the driver had missed would have left its region behind. */
	CHECK(rv_evict(a.endpoint, a.buffer, LENGTH) >= 0);
	CHECK_EQ(cache().count, 0);
}
