// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <librv.h>
#include <rdma/rv_user_ioctls.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "../verify/system.h"
#include "../view.h"
#include "findings.h"
#include "gpu.h"
#include "libfabric.h"
#include "psm3.h"
#include "settings.h"
#include "subject.h"

/* Headings of PSM3's statistics, which only these builds hold. */
#define ONEAPI_MARK	"PSM_OneAPI_ZE_call_statistics"
#define CUDA_MARK	"PSM_Cuda_call_statistics"
#define LEVEL_ZERO	"libze_loader.so.1"

#define SEND_LIMIT	"PSM3_GPUDIRECT_RDMA_SEND_LIMIT"
#define RECV_LIMIT	"PSM3_GPUDIRECT_RDMA_RECV_LIMIT"
/* What PSM3 keeps of the cache for its small copies. */
#define COPY_BYTES	(64 * KIB)

#define ABORTS		"so with PSM3_GPUDIRECT jobs cannot start"
#define DO_WITHOUT	"set PSM3_ONEAPI_ZE=1 instead, to copy through the host"

/* The least that the ports offer. */
struct limits {
	uint64_t max_region;
	uint32_t cache_mib;
};

/* Each of these reports what stands in the way, and then returns false. */

static bool build_fits(const char *psm3, bool direct)
{
	if (file_has_string(psm3, ONEAPI_MARK))
		return true;
	if (!file_has_string(psm3, CUDA_MARK)) {
		found("gpu", VERDICT_WARNING, "the PSM3 in %s was built for no GPU", psm3);
		remedy("for Intel's GPUs, run make psm3 PSM3_GPU=oneapi");
	} else if (direct) {
		found("gpu", VERDICT_FAILED,
		      "the PSM3 in %s is for CUDA and passes no dma-bufs, " ABORTS, psm3);
		remedy("set PSM3_CUDA=1 instead, to copy through the host");
	} else {
		found("gpu", VERDICT_OK, "PSM3 for CUDA copies GPU memory through the host");
	}
	return false;
}

static bool has_level_zero(void)
{
	if (subject_pid() || dlopen(LEVEL_ZERO, RTLD_LAZY))
		return true;
	found("gpu", VERDICT_FAILED, "PSM3 needs Level Zero to start: %s", dlerror());
	remedy("install its loader and the GPU's runtime, or add them to LD_LIBRARY_PATH");
	return false;
}

static uint32_t message_limit(const char *name, uint32_t otherwise)
{
	if (setting(name) && list_has("max,maximum", ",", setting(name)))
		return UINT32_MAX;
	psm3_parse_number(setting(name), &otherwise);
	return otherwise;
}

static bool settings_fit(bool direct)
{
	if (!direct) {
		found("gpu", VERDICT_WARNING,
		      "without PSM3_GPUDIRECT, PSM3 copies GPU memory through the host");
		remedy("set PSM3_GPUDIRECT=1, unless that is intended");
	} else if (psm3_rdma_mode() != PSM3_RDMA_RV) {
		found("gpu", VERDICT_FAILED, "rv takes no GPU memory under %s, %s",
		      quoted("PSM3_RDMA"), ABORTS);
		remedy("unset PSM3_RDMA, or " DO_WITHOUT);
	}
	return !count_faults("gpu");
}

/* librv does not report the bits that PSM3 goes by. */
static uint64_t capabilities(void)
{
	struct rv_capability_params params = {
		.major_rev = RV_ABI_VER_MAJOR,
		.minor_rev = RV_ABI_VER_MINOR,
		.gpu_major_rev = RV_GPU_ABI_VER_MAJOR,
		.gpu_minor_rev = RV_GPU_ABI_VER_MINOR,
	};
	int fd = open(RV_FILE_NAME, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return 0;
	ioctl(fd, RV_IOCTL_CAPABILITY, &params);
	close(fd);
	return params.capability;
}

/* To be freed. */
static char *device_without_dmabufs(void)
{
	const struct device *device;
	char *name = NULL;
	struct view view;

	if (!netlink_absent()) {
		view_read(&view, 0);
		for_each_record(device, &view.devices)
			if (!device->dmabuf && !name)
				name = format("%s", device->name);
		view_free(&view);
	}
	return name ?: format("a device");
}

static bool driver_offers(uint64_t offered)
{
	scoped_text *device = NULL;

	if (offered & RV_CAP_GPU_DIRECT && offered & RV_CAP_INTEL_GPU)
		return true;
	if (!read_number("", "/sys/module/rv/parameters/max_gpu_pinned")) {
		found("gpu", VERDICT_FAILED, "rv's parameter max_gpu_pinned is 0, " ABORTS);
		remedy("raise it, or " DO_WITHOUT);
	} else if (offered & RV_CAP_DMABUF) {
		device = device_without_dmabufs();
		found("gpu", VERDICT_FAILED, "%s takes no dma-bufs, and every device must, %s",
		      device, ABORTS);
		remedy("remove it from the node, or " DO_WITHOUT);
	} else {
		found("gpu", VERDICT_FAILED, "rv takes dma-bufs on no device here, " ABORTS);
		remedy("that needs an adapter that does DMA, unlike rxe and hfi1, and a driver %s",
		       "with CONFIG_INFINIBAND_RV_GPU; or " DO_WITHOUT);
	}
	return false;
}

/* A port that does not work at all is the business of other checks. */
static void try_port(const char *name, struct limits *limits)
{
	struct rv_endpoint_info info = { .size = sizeof(info) };
	scoped_text *key = format("doctor2 %d", getpid());
	struct rv_port port = { .size = sizeof(port) };
	struct rv_options options = {
		.size = sizeof(options),
		.flags = RV_OPEN_DMABUF,
		.job_key = key,
		.job_key_len = strlen(key),
		.dmabuf_cache_mib = psm3_number("PSM3_RV_GPU_CACHE_SIZE"),
	};
	struct rv_endpoint *endpoint;

	if (rv_find_port(name, &port) || rv_open(&port, &options, &endpoint))
		return;
	rv_query_endpoint(endpoint, &info);
	rv_close(endpoint);
	limits->max_region = MIN(limits->max_region ?: UINT64_MAX, info.max_dmabuf_region);
	limits->cache_mib = MIN(limits->cache_mib ?: UINT32_MAX, info.dmabuf_cache_mib);
}

/* PSM3 reckons the cache that it needs by the window for host memory. */
static bool windows_fit(const struct limits *limits)
{
	uint64_t needed = psm3_windows_in_flight() * psm3_window(NULL) + COPY_BYTES;
	uint64_t window = psm3_gpu_window(), page = getpagesize();
	scoped_text *size = format_bytes(window);

	if ((uint64_t)limits->cache_mib * MIB < needed) {
		found("gpu", VERDICT_FAILED,
		      "PSM3 needs a GPU cache of %" PRIu64 " MiB, and rv's has %u",
		      (uint64_t)howmany(needed, MIB), limits->cache_mib);
		remedy("raise PSM3_RV_GPU_CACHE_SIZE, or lower PSM3_RNDV_NIC_WINDOW");
	} else if (window + page > limits->max_region) {
		found("gpu", VERDICT_FAILED,
		      "a GPU window of %s can span more than the largest region of %" PRIu64
		      " bytes, which aborts the job", size, limits->max_region);
		remedy("set PSM3_GPU_RNDV_NIC_WINDOW=%" PRIu64 " or less",
		       limits->max_region - page);
	}
	return !count_faults("gpu");
}

/* The receive limit's default is 1 byte. */
static void report_way(const struct limits *limits)
{
	uint32_t receive = message_limit(RECV_LIMIT, 1);
	scoped_text *received = NULL;

	if (message_limit(SEND_LIMIT, UINT32_MAX) != UINT32_MAX) {
		found("gpu", VERDICT_WARNING,
		      "with %s, PSM3 copies larger messages through the host", quoted(SEND_LIMIT));
		remedy("unset " SEND_LIMIT ", unless that is intended");
		return;
	}
	if (receive == UINT32_MAX)
		received = format("by DMA");
	else if (receive > 1)
		received = format("by DMA up to %u bytes", receive);
	else
		received = format("through host buffers, or by DMA with " RECV_LIMIT "=max");
	found("gpu", VERDICT_OK, "GPU memory will go through rv, with a cache of %u MiB; %s %s",
	      limits->cache_mib, "it is sent by DMA and received", received);
}

static void check_driver_side(const char *device, const struct rails *rails)
{
	struct limits limits = {};

	if (!driver_offers(capabilities()))
		return;
	if (device)
		try_port(device, &limits);
	for (size_t i = 0; !device && i < rails->count; i++)
		try_port(rails->names[i], &limits);
	if (!limits.cache_mib)
		found("gpu", VERDICT_SKIPPED, "needs a trial job");
	else if (windows_fit(&limits))
		report_way(&limits);
}

void check_gpu(const char *device, const struct rails *rails, bool driver_works)
{
	bool direct = psm3_number("PSM3_GPUDIRECT");
	scoped_text *psm3 = NULL;

	if (!direct && !psm3_number("PSM3_ONEAPI_ZE") && !psm3_number("PSM3_CUDA")) {
		found("gpu", VERDICT_OK, "the job asks for no GPU memory; PSM3_GPUDIRECT=1 would");
		return;
	}
	psm3 = psm3_with_rv();
	if (!psm3 || !driver_works)
		found("gpu", VERDICT_SKIPPED, "needs the driver and a PSM3 with rv");
	else if (build_fits(psm3, direct) && has_level_zero() && settings_fit(direct))
		check_driver_side(device, rails);
}
