// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Registering memory. */
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "bench.h"

#define MISSES_PER_SAMPLE	64
#define BYTES_PER_SAMPLE	(8 * MIB)
#define HITS_PER_SAMPLE		256
#define MUNMAPS_PER_SAMPLE	16
#define SETTLE_US		100000
#define HIT_STRIDE		7919	/* a prime, to reach all parts of the cache */

static struct rv_endpoint *endpoint;

static void register_with_rv(char *addr, size_t length, struct rv_region *region)
{
	must(rv_register(endpoint, addr, length, RV_ACCESS_REMOTE_WRITE, region));
}

/* The figures mean nothing if the cache did not do what they are named for. */
static void expect_cache(uint64_t hits, uint64_t misses)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	must(rv_get_stats(endpoint, &stats));
	if (stats.cache_hits != hits || stats.cache_misses != misses)
		errx(EXIT_FAILURE, "the cache had %ju hits and %ju misses, not %ju and %ju",
		     (uintmax_t)stats.cache_hits, (uintmax_t)stats.cache_misses, (uintmax_t)hits,
		     (uintmax_t)misses);
}

static void miss_with_rv(struct series *series, char *pages, size_t stride, unsigned int count)
{
	struct rv_region regions[MISSES_PER_SAMPLE];

	series_start(series);
	for (unsigned int i = 0; i < count; i++)
		register_with_rv(pages + i * stride, settings.size, &regions[i]);
	series_stop(series, count);
	for (unsigned int i = 0; i < count; i++)
		must(rv_deregister(endpoint, &regions[i]));
	must(rv_evict(endpoint, pages, count * stride));
}

static void miss_with_verbs(struct series *series, struct ibv_pd *pd, char *pages, size_t stride,
			    unsigned int count)
{
	struct ibv_mr *regions[MISSES_PER_SAMPLE];

	series_start(series);
	for (unsigned int i = 0; i < count; i++) {
		regions[i] = ibv_reg_mr(pd, pages + i * stride, settings.size,
					IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
		if (!regions[i])
			err(EXIT_FAILURE, "cannot register memory");
	}
	series_stop(series, count);
	for (unsigned int i = 0; i < count; i++)
		ibv_dereg_mr(regions[i]);
}

void measure_miss(void)
{
	struct series series = series_new("miss", "ns", settings.samples);
	size_t stride = roundup(settings.size, getpagesize());
	unsigned int count = MAX(MIN(MISSES_PER_SAMPLE, BYTES_PER_SAMPLE / stride), 1);
	char *pages = map_pages(count * stride, MAP_PRIVATE);
	struct ibv_pd *pd = NULL;
	struct rv_port port;

	find_node(0, &port);
	if (settings.verbs)
		pd = open_pd(&port);
	else
		endpoint = open_rank(&port, PSM3_RING, 0);
	hold_cpu(false);
	for (unsigned int i = 0; i < settings.samples; i++) {
		/* Whatever the last round left to the background is not this one's cost. */
		usleep(SETTLE_US);
		if (pd)
			miss_with_verbs(&series, pd, pages, stride, count);
		else
			miss_with_rv(&series, pages, stride, count);
	}
	if (!pd)
		expect_cache(0, (uint64_t)settings.samples * count);
	series_print(&series);
}

static void touch_region(char *pages, size_t page, size_t number)
{
	struct rv_region region;

	register_with_rv(pages + number * page, page, &region);
	must(rv_deregister(endpoint, &region));
}

static void time_munmaps(struct series *series, size_t page)
{
	char *pages = map_pages(MUNMAPS_PER_SAMPLE * page, MAP_PRIVATE);

	series_start(series);
	for (int i = 0; i < MUNMAPS_PER_SAMPLE; i++)
		munmap(pages + i * page, page);
	series_stop(series, MUNMAPS_PER_SAMPLE);
}

/* What the two system calls of a hit cost before any driver sees them. */
static void time_empty_ioctls(struct series *series)
{
	int fd = open("/dev/null", O_RDONLY);

	if (fd < 0)
		err(EXIT_FAILURE, "/dev/null");
	series_start(series);
	for (int i = 0; i < 2 * HITS_PER_SAMPLE; i++)
		ioctl(fd, _IO(0, 0xff), NULL);
	series_stop(series, HITS_PER_SAMPLE);
	close(fd);
}

static void time_hits(uint32_t flags)
{
	struct series hit = series_new("hit", "ns", settings.samples);
	struct series unmap = series_new("munmap", "ns", settings.samples);
	struct series empty = series_new("ioctls", "ns", settings.samples);
	size_t page = getpagesize(), number = 0;
	char *pages = map_pages(settings.regions * page, MAP_PRIVATE);
	struct rv_port port;

	find_node(0, &port);
	endpoint = open_rank_with(&port, PSM3_RING, settings.regions * page / MIB + 1, flags);
	for (size_t i = 0; i < settings.regions; i++)
		touch_region(pages, page, i);

	usleep(SETTLE_US);
	for (unsigned int i = 0; i < settings.samples; i++) {
		series_start(&hit);
		for (int j = 0; j < HITS_PER_SAMPLE; j++) {
			number = (number + HIT_STRIDE) % settings.regions;
			touch_region(pages, page, number);
		}
		series_stop(&hit, HITS_PER_SAMPLE);
		time_munmaps(&unmap, page);
		time_empty_ioctls(&empty);
	}
	expect_cache((uint64_t)settings.samples * HITS_PER_SAMPLE, settings.regions);
	series_print(&hit);
	series_print(&unmap);
	series_print(&empty);
}

void measure_hit(void)
{
	time_hits(RV_OPEN_PLAIN_ABI);
}

void measure_table(void)
{
	time_hits(0);
}
