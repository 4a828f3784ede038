// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <rdma/rv_user_ioctls.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "findings.h"
#include "psm3.h"
#include "settings.h"

#define DEFAULT_WINDOW		(128 * KIB)
#define DEFAULT_GPU_WINDOW	(512 * KIB)
#define LARGEST_WINDOW		(4 * MIB)
#define RECEIVING_WINDOWS	32

#define WHY_CLEAR "the capability needs rv's kernel patches and enable_user_mr=1"

static const struct {
	const char *name;
	uint32_t otherwise;
} numbers[] = {
	{ "PSM3_RDMA", PSM3_RDMA_RV },
	{ "PSM3_SDMA", 0 },
	{ "PSM3_MR_CACHE_MODE", PSM3_CACHE_IN_RV },
	{ "PSM3_MQ_RNDV_NIC_THRESH", 64000 },
	{ "PSM3_NUM_SEND_RDMA", 128 },
	{ "PSM3_NUM_SEND_WQES", 4080 },
	{ "PSM3_NUM_RECV_WQES", 4095 },
	{ "PSM3_QP_PER_NIC", 1 },
	{ "PSM3_RV_MR_CACHE_SIZE", 0 },
	{ "PSM3_RV_QP_PER_CONN", 0 },
	{ "PSM3_RV_Q_DEPTH", 0 },
	{ "PSM3_RV_RECONNECT_TIMEOUT", 30 },
	{ "PSM3_RV_HEARTBEAT_INTERVAL", 1000 },
	{ "PSM3_GPUDIRECT", 0 },
	{ "PSM3_ONEAPI_ZE", 0 },
	{ "PSM3_CUDA", 0 },
	{ "PSM3_RV_GPU_CACHE_SIZE", 0 },
};

/* The second is the older name, which counts only without the first. */
static const char *const window_names[] = { "PSM3_RNDV_NIC_WINDOW", "PSM3_MQ_RNDV_NIC_WINDOW" };

bool psm3_parse_number(const char *text, uint32_t *value)
{
	unsigned long long number;
	char *end;

	if (!text || !text[0])
		return false;
	errno = 0;
	number = strtoull(text, &end, 10);
	if (*end)
		number = strtoull(text, &end, 16);
	if (*end || errno || number > UINT32_MAX)
		return false;
	*value = number;
	return true;
}

uint32_t psm3_number(const char *name)
{
	uint32_t value = 0;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!strcmp(name, numbers[i].name))
			value = numbers[i].otherwise;
	psm3_parse_number(setting(name), &value);
	return value;
}

/* The higher bits are flags for debugging. */
uint32_t psm3_rdma_mode(void)
{
	return psm3_number("PSM3_RDMA") & 3;
}

uint32_t psm3_own_cache(void)
{
	uint32_t mode = psm3_rdma_mode();

	if (mode == PSM3_RDMA_RV || (mode == PSM3_RDMA_NONE && !psm3_number("PSM3_SDMA")))
		return 0;
	return psm3_number("PSM3_MR_CACHE_MODE");
}

/* Of a list "window:limit,window:limit,window" with rising limits.  0 if PSM3 rejects it. */
static uint64_t largest_window(const char *text)
{
	scoped_text *copy = format("%s", text);
	uint32_t largest = 0, last_limit = 0;

	for (char *rest = copy; rest && *rest;) {
		char *limit_text = strsep(&rest, ","), *window_text = strsep(&limit_text, ":");
		uint32_t window, limit = UINT32_MAX;

		if (!psm3_parse_number(window_text, &window) || !window || window > LARGEST_WINDOW)
			return 0;
		if (limit_text && !list_has("max,maximum", ",", limit_text) &&
		    !psm3_parse_number(limit_text, &limit))
			return 0;
		if (limit <= last_limit)
			return 0;
		last_limit = limit;
		largest = MAX(largest, window);
	}
	return roundup(largest, getpagesize());
}

static const char *window_name(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(window_names); i++)
		if (setting(window_names[i]))
			return window_names[i];
	return NULL;
}

uint64_t psm3_window(const char **name)
{
	const char *given = window_name();
	uint64_t window = given ? largest_window(setting(given)) : 0;

	if (name)
		*name = window ? given : NULL;
	return window ?: DEFAULT_WINDOW;
}

/* Of the settings for host memory, only the older one counts here too. */
uint64_t psm3_gpu_window(void)
{
	const char *given = setting("PSM3_GPU_RNDV_NIC_WINDOW");

	if (!given && window_name() == window_names[1])
		given = setting(window_names[1]);
	return (given ? largest_window(given) : 0) ?: DEFAULT_GPU_WINDOW;
}

uint64_t psm3_windows_in_flight(void)
{
	return RECEIVING_WINDOWS + (uint64_t)psm3_number("PSM3_NUM_SEND_RDMA");
}

static void check_syntax(void)
{
	const char *window = window_name();
	uint32_t value;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		const char *name = numbers[i].name;

		if (!setting(name) || psm3_parse_number(setting(name), &value))
			continue;
		found("psm3", VERDICT_WARNING, "PSM3 ignores %s, which is no number", quoted(name));
		remedy("give it digits alone, without a unit or a carriage return");
	}
	if (window && !largest_window(setting(window))) {
		found("psm3", VERDICT_WARNING, "PSM3 ignores %s, and keeps its window of 128 KiB",
		      quoted(window));
		remedy("give it bytes up to 4194304, or a list like 131072:1048576,524288");
	}
}

/* librv has no use for this capability, and so does not report it. */
static bool has_user_regions(void)
{
	struct rv_capability_params params = {};
	int fd = open(RV_FILE_NAME, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return false;
	ioctl(fd, RV_IOCTL_QUERY_R2, &params);
	close(fd);
	return params.capability & RV_CAP_USER_MR;
}

void check_psm3(void)
{
	bool cache_in_rv = psm3_own_cache() == PSM3_CACHE_IN_RV, user_regions = has_user_regions();
	const char *rdma = quoted("PSM3_RDMA");
	uint32_t mode = psm3_rdma_mode();

	check_syntax();
	if (cache_in_rv && !user_regions) {
		found("psm3", VERDICT_FAILED,
		      "%s%s asks rv for RV_CAP_USER_MR, which is clear, so jobs cannot start",
		      rdma, mode ? "" : " with PSM3_SDMA");
		remedy("set PSM3_MR_CACHE_MODE=2 or 0, or unset PSM3_RDMA; " WHY_CLEAR);
	} else if (cache_in_rv) {
		found("psm3", VERDICT_OK,
		      "with %s rv caches registrations, and PSM3's own QPs carry the data", rdma);
	} else if (mode != PSM3_RDMA_RV) {
		found("psm3", VERDICT_WARNING, "with %s no data goes through rv", rdma);
		remedy("unset PSM3_RDMA, unless that is intended");
	} else if (psm3_number("PSM3_SDMA") && !user_regions) {
		found("psm3", VERDICT_WARNING,
		      "PSM3_SDMA has no effect, as RV_CAP_USER_MR is clear");
		remedy("unset PSM3_SDMA; " WHY_CLEAR);
	} else if (!count_faults("psm3")) {
		found("psm3", VERDICT_OK, "PSM3's mode lets it use rv%s", user_regions ? "" :
		      "; PSM3_RDMA=2 or 3 would need PSM3_MR_CACHE_MODE=2 or 0");
	}
}
