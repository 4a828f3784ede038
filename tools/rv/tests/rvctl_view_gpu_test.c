// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What show and metrics say about GPU memory. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "lib/harness.h"
#include "rvctl/jobs.h"

static struct end a, b;

static int dmabuf_of(size_t size)
{
	int memfd = memfd_create("test", MFD_ALLOW_SEALING);
	struct udmabuf_create request = { .memfd = memfd, .size = size };

	CHECK_OK(ftruncate(memfd, size));
	CHECK_OK(fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	return ioctl(open("/dev/udmabuf", O_RDWR), UDMABUF_CREATE, &request);
}

CASE(without_gpu_memory_there_is_no_table)
{
	struct json_object *device;
	struct shown shown;

	ends_open(&a, &b);
	shown = look_at(&a);
	device = element(shown.all, "devices", "name", string(shown.job, "device"));
	CHECK_TEXT(string(device, "dmabuf"), adapter_does_dma() ? "true" : "false");
	CHECK_EQ(number(shown.rank, "gpu_cache_limit_bytes"), 0);
	CHECK(!strstr(rvctl(0, NULL, "show").out, "GPU memory"));
}

CASE(the_second_cache_shows)
{
	struct rv_region region;
	struct shown shown;
	int fd;

	need_dma();
	options.flags |= RV_OPEN_DMABUF;
	ends_open(&a, &b);
	fd = dmabuf_of(MIB);
	for (int i = 0; i < 4; i++)
		CHECK_OK(rv_register_dmabuf(a.endpoint, fd, 0, MIB / 2, 0, &region));
	CHECK_OK(rv_register_dmabuf(a.endpoint, fd, MIB / 2, MIB / 4, 0, &region));

	shown = look_at(&a);
	CHECK_EQ(number(shown.rank, "gpu_bytes"), 3 * MIB / 4);
	CHECK_EQ(number(shown.rank, "gpu_regions"), 2);
	CHECK_EQ(number(shown.rank, "gpu_cache_hits"), 3);
	CHECK_EQ(number(shown.rank, "gpu_cache_misses"), 2);
	CHECK_EQ(number(shown.rank, "pinned_bytes"), BUFFER_SIZE);
	CHECK_HAS(rvctl(0, NULL, "show ranks").out, "\n\nGPU memory:\n");
	CHECK_HAS(rvctl(0, NULL, "metrics").out,
		  text("rv_rank_gpu_cache_hits_total{job_id=\"%d\",rank=\"%s\"} 3\n", shown.id,
		       string(shown.rank, "rank")));
}
