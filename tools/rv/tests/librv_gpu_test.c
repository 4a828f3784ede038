// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Regions of dma-bufs, which udmabuf provides. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "lib/ends.h"
#include "lib/harness.h"

#define NOBODY	65534
#define EXAMPLE	"$(dirname $(command -v rvctl))/examples/dmabuf"

struct dmabuf {
	int fd;
	uint8_t *bytes;
};

static struct end a, b;
static struct rv_region region;

static struct dmabuf dmabuf_of(size_t size)
{
	int memfd = memfd_create("test", MFD_ALLOW_SEALING);
	struct udmabuf_create request = { .memfd = memfd, .size = size };
	struct dmabuf buffer;

	CHECK_OK(ftruncate(memfd, size));
	CHECK_OK(fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	buffer.fd = ioctl(open("/dev/udmabuf", O_RDWR), UDMABUF_CREATE, &request);
	buffer.bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	CHECK(buffer.fd >= 0 && buffer.bytes != MAP_FAILED);
	return buffer;
}

static void ask_for_dmabufs(void)
{
	need_dma();
	options.flags |= RV_OPEN_DMABUF;
}

static struct rv_stats stats_of(const struct end *end)
{
	struct rv_stats stats = { .size = sizeof(stats) };

	CHECK_OK(rv_get_stats(end->endpoint, &stats));
	return stats;
}

static int try_range(int fd, uint64_t offset, size_t length)
{
	return rv_register_dmabuf(a.endpoint, fd, offset, length, 0, &region);
}

static void expect_writes(int count)
{
	while (count--) {
		CHECK_OK(expect(&a, RV_WRITE_DONE).status);
		expect(&b, RV_WRITE_ARRIVED);
	}
}

static bool is_zero(const uint8_t *bytes, size_t length)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, length - 1);
}

CASE(between_dmabufs_at_odd_offsets)
{
	struct rv_region target;
	struct dmabuf from, to;
	struct rv_write write;

	ask_for_dmabufs();
	ends_open(&a, &b);
	from = dmabuf_of(MIB);
	to = dmabuf_of(MIB);
	memcpy(from.bytes + 70001, a.buffer, BUFFER_SIZE);
	CHECK_OK(try_range(from.fd, 70001, BUFFER_SIZE));
	CHECK_OK(rv_register_dmabuf(b.endpoint, to.fd, 4099, BUFFER_SIZE, RV_ACCESS_REMOTE_WRITE,
				    &target));
	CHECK(!close(from.fd) && !close(to.fd));

	write = write_between(&a, &b, 0, 20000);
	write.region = &region;
	write.source = RV_DMABUF_SOURCE(100);
	write.iova = target.iova + 7;
	write.rkey = target.rkey;
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	expect_writes(1);
	CHECK_OK(memcmp(to.bytes + 4106, a.buffer + 100, 20000));
	CHECK(is_zero(to.bytes, 4106) && is_zero(to.bytes + 24106, MIB - 24106));

	write.source = RV_DMABUF_SOURCE(BUFFER_SIZE + MIB);
	CHECK_ERROR(rv_post(a.endpoint, &write, NULL), EINVAL, "outside the write's region");
}

CASE(a_batch_mixes_both_kinds_and_the_peer_needs_no_flag)
{
	struct rv_write writes[2];
	struct dmabuf from;

	ask_for_dmabufs();
	end_open(&a, node_address(0));
	options.flags = 0;
	end_open(&b, node_address(1));
	ends_connect(&a, &b);
	CHECK(a.info.max_region == b.info.max_region && a.info.max_dmabuf_region);
	CHECK(!b.info.max_dmabuf_region && !b.info.dmabuf_cache_mib);
	CHECK_ERROR(rv_register_dmabuf(b.endpoint, 0, 0, 1, 0, &region), EINVAL, "RV_OPEN_DMABUF");
	CHECK_ERROR(rv_evict_dmabuf(b.endpoint, 0), EINVAL, "RV_OPEN_DMABUF");

	from = dmabuf_of(MIB);
	memcpy(from.bytes + 8192 + 3, "device", 6);
	memcpy(a.buffer + 6, "+host", 6);
	CHECK_OK(try_range(from.fd, 8192, 100));
	writes[0] = write_between(&a, &b, 0, 6);
	writes[0].region = &region;
	writes[0].source = RV_DMABUF_SOURCE(3);
	writes[1] = write_between(&a, &b, 6, 6);
	CHECK_EQ(rv_post_batch(a.endpoint, writes, NULL, 2), 2);
	expect_writes(2);
	CHECK_OK(strcmp((char *)b.buffer, "device+host"));
}

CASE(the_cache_tells_buffers_apart)
{
	struct rv_region held, again, other;
	struct dmabuf first, second;
	struct rv_stats stats;

	ask_for_dmabufs();
	end_open(&a, node_address(0));
	first = dmabuf_of(MIB);
	second = dmabuf_of(MIB);
	CHECK_OK(rv_register_dmabuf(a.endpoint, first.fd, 0, MIB, 0, &held));
	CHECK_OK(rv_register_dmabuf(a.endpoint, second.fd, 0, MIB, 0, &other));
	CHECK_OK(rv_register_dmabuf(a.endpoint, dup(first.fd), 5000, 10, 0, &again));
	CHECK(again.rkey == held.rkey && again.iova == held.iova + 5000 && other.rkey != held.rkey);
	stats = stats_of(&a);
	CHECK(stats.dmabuf_hits == 1 && stats.dmabuf_misses == 2 && stats.dmabuf_bytes == 2 * MIB);
	CHECK_EQ(stats.cached_regions, 1);

	CHECK_OK(rv_deregister(a.endpoint, &again));
	CHECK_OK(rv_deregister(a.endpoint, &other));
	CHECK_EQ(rv_evict_dmabuf(a.endpoint, first.fd), 0);
	CHECK_OK(rv_deregister(a.endpoint, &held));
	CHECK_EQ(rv_evict_dmabuf(a.endpoint, first.fd), 1);
	stats = stats_of(&a);
	CHECK(stats.dmabuf_evictions == 1 && stats.dmabuf_regions == 1);
	CHECK_EQ(rv_evict_dmabuf(a.endpoint, second.fd), 1);
}

CASE(mistakes_are_explained)
{
	struct dmabuf buffer;

	ask_for_dmabufs();
	end_open(&a, node_address(0));
	buffer = dmabuf_of(MIB);
	CHECK_ERROR(try_range(-1, 0, 1), EBADF, "not a dma-buf");
	CHECK_ERROR(try_range(memfd_create("other", 0), 0, 1), EBADF, "not a dma-buf");
	CHECK_ERROR(rv_evict_dmabuf(a.endpoint, memfd_create("other", 0)), EBADF, "not a dma-buf");
	CHECK_ERROR(try_range(buffer.fd, 0, 0), EINVAL, "give a length");
	CHECK_ERROR(try_range(buffer.fd, MIB - 1, 2), ERANGE, "whose size is 1048576");
	CHECK_ERROR(try_range(buffer.fd, INT64_MAX, 1), ERANGE, "outside the dma-buf");
	CHECK_ERROR(try_range(buffer.fd, UINT64_MAX, 2), ERANGE, "outside the dma-buf");
	CHECK_ERROR(try_range(buffer.fd, 1, a.info.max_dmabuf_region), EMSGSIZE, "in parts");
	CHECK_ERROR(rv_register_dmabuf(a.endpoint, buffer.fd, 0, 1, 4, &region), EINVAL, "ACCESS");
	CHECK_OK(try_range(buffer.fd, MIB - 1, 1));
}

CASE(a_full_cache)
{
	ask_for_dmabufs();
	options.dmabuf_cache_mib = 1;
	end_open(&a, node_address(0));
	CHECK_EQ(a.info.dmabuf_cache_mib, 1);
	CHECK_OK(try_range(dmabuf_of(MIB).fd, 0, MIB));
	CHECK_ERROR(try_range(dmabuf_of(MIB).fd, 0, 1), ENOMEM, "raise dmabuf_cache_mib");
	CHECK_OK(rv_deregister(a.endpoint, &region));
	CHECK_OK(try_range(dmabuf_of(MIB).fd, 0, 1));
}

CASE(the_users_limit)
{
	struct dmabuf first, second;

	ask_for_dmabufs();
	set_parameter("max_gpu_pinned", 1);
	first = dmabuf_of(MIB);
	second = dmabuf_of(MIB);
	/* Root comes back at the end, to put the parameter back. */
	CHECK_OK(setresuid(NOBODY, NOBODY, 0));
	end_open(&a, node_address(0));
	CHECK_OK(try_range(first.fd, 0, MIB));
	CHECK_ERROR(try_range(second.fd, 0, MIB), ENOMEM, "max_gpu_pinned");
	CHECK_OK(setresuid(0, 0, 0));
}

CASE(the_example)
{
	need_dma();
	run("set -- $RV_ADDRS; " EXAMPLE " $1 $2 | grep 'received \"hello from a dma-buf\"'");
}

CASE(opening_depends_on_the_adapter)
{
	struct rv_driver driver = { .size = sizeof(driver) };
	struct rv_endpoint *endpoint;

	CHECK_OK(rv_query_driver(&driver));
	CHECK_EQ(!!(driver.features & RV_FEATURE_DMABUF), adapter_does_dma());
	options.flags = RV_OPEN_DMABUF | RV_OPEN_PLAIN_ABI;
	CHECK_ERROR(rv_open(NULL, &options, &endpoint), EINVAL, "clear RV_OPEN_PLAIN_ABI");
	options.flags = RV_OPEN_DMABUF;
	if (adapter_does_dma())
		CHECK_OK(rv_open(NULL, &options, &endpoint));
	else
		CHECK_ERROR(rv_open(NULL, &options, &endpoint), EOPNOTSUPP, "that does DMA");
}

/* A program that was built before these members has shorter structures. */
CASE(older_structures_still_fit)
{
	struct rv_endpoint_info info = {
		.size = offsetof(struct rv_endpoint_info, max_dmabuf_region),
		.max_dmabuf_region = 1,
	};
	struct rv_stats stats = {
		.size = offsetof(struct rv_stats, dmabuf_hits),
		.dmabuf_hits = 1,
	};

	options.size = offsetof(struct rv_options, dmabuf_cache_mib);
	options.reserved2 = 1;
	end_open(&a, node_address(0));
	CHECK_OK(rv_query_endpoint(a.endpoint, &info));
	CHECK_OK(rv_get_stats(a.endpoint, &stats));
	CHECK(info.cache_mib && info.max_dmabuf_region == 1);
	CHECK(stats.cached_regions == 1 && stats.dmabuf_hits == 1);
}
