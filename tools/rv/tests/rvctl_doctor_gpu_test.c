// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl doctor on GPU memory.  What the real PSM3 then does is in lab/rvclients/gpu.py. */
#include <stdio.h>

#include "lib/harness.h"
#include "rvctl/doctor.h"

#define GPU_BUILD	"/tmp/gpu-build.so"
#define ONEAPI		"PSM_OneAPI_ZE_call_statistics"
#define CUDA		"PSM_Cuda_call_statistics"
#define LOADERS		"/tmp/level-zero"
#define LOADER		LOADERS "/libze_loader.so.1"

/* Doctor only asks whether the loader can be loaded, so any library will do. */
static void use_build(const char *mark)
{
	FILE *file;

	write_psm3(GPU_BUILD, true);
	file = fopen(GPU_BUILD, "a");
	CHECK(file && fwrite(mark, strlen(mark) + 1, 1, file) == 1);
	CHECK_OK(fclose(file));
	run("mkdir -p " LOADERS " && cp $(dirname $(command -v rvctl))/librv.so " LOADER);
	setenv("LD_LIBRARY_PATH", LOADERS, true);
	setenv("PSM3_GPUDIRECT", "1", true);
}

static struct command examine(int status)
{
	return rvctl(status, NULL, "doctor --json --libfabric " GPU_BUILD);
}

static void check_gpu_fails(const char *finding, const char *remedy)
{
	check_names(examine(1), "gpu", "failed", finding, remedy);
}

static void check_gpu_is_fine(const char *finding)
{
	CHECK_HAS(said(check_says_nothing(examine(0)), "gpu", "ok"), finding);
}

CASE(a_job_that_does_not_ask)
{
	use_build(ONEAPI);
	setenv("PSM3_GPUDIRECT", "0", true);
	check_gpu_is_fine("asks for no GPU memory");
	setenv("PSM3_ONEAPI_ZE", "1", true);
	check_names(examine(0), "gpu", "warning", "through the host", "PSM3_GPUDIRECT=1");
}

CASE(other_builds)
{
	use_build("");
	check_names(examine(0), "gpu", "warning", "built for no GPU", "PSM3_GPU=oneapi");
	use_build(CUDA);
	check_gpu_fails("for CUDA", "PSM3_CUDA=1");
	unsetenv("PSM3_GPUDIRECT");
	setenv("PSM3_CUDA", "1", true);
	check_gpu_is_fine("through the host");
	write_psm3(GPU_BUILD, false);
	said(examine(1), "gpu", "skipped");
}

CASE(no_level_zero)
{
	use_build(ONEAPI);
	/* The host may have a real one further along the path. */
	write_file(LOADER, "broken");
	check_gpu_fails("libze_loader.so.1", "LD_LIBRARY_PATH");
}

CASE(another_rdma_mode)
{
	use_build(ONEAPI);
	setenv("PSM3_RDMA", "0", true);
	CHECK_HAS(said(examine(1), "gpu", "failed"), "PSM3_RDMA=0");
}

CASE(the_adapter_decides)
{
	use_build(ONEAPI);
	if (adapter_does_dma())
		check_gpu_is_fine("GPU memory will go through rv");
	else
		check_gpu_fails("on no device here", "does DMA");
}

CASE(one_device_that_cannot)
{
	need_dma();
	use_build(ONEAPI);
	add_spare_like("mlx5-no-fast-reg");
	CHECK_HAS(said(examine(1), "gpu", "failed"), "rxe_spare takes no dma-bufs");
}

CASE(turned_off)
{
	need_dma();
	use_build(ONEAPI);
	set_parameter("max_gpu_pinned", 0);
	check_gpu_fails("max_gpu_pinned is 0", "PSM3_ONEAPI_ZE=1");
}

CASE(message_limits)
{
	need_dma();
	use_build(ONEAPI);
	check_gpu_is_fine("received through host buffers");
	setenv("PSM3_GPUDIRECT_RDMA_RECV_LIMIT", "max", true);
	check_gpu_is_fine("received by DMA");
	setenv("PSM3_GPUDIRECT_RDMA_RECV_LIMIT", "100000", true);
	check_gpu_is_fine("up to 100000 bytes");
	setenv("PSM3_GPUDIRECT_RDMA_SEND_LIMIT", "0", true);
	check_names(examine(0), "gpu", "warning", "SEND_LIMIT=0", "unset");
}

CASE(the_cache_must_hold_psm3s_windows)
{
	need_dma();
	use_build(ONEAPI);
	setenv("PSM3_RV_GPU_CACHE_SIZE", "20", true);
	check_gpu_fails("21 MiB, and rv's has 20", "PSM3_RV_GPU_CACHE_SIZE");
	setenv("PSM3_RV_GPU_CACHE_SIZE", "21", true);
	check_gpu_is_fine("a cache of 21 MiB");
}

CASE(a_window_must_fit_a_region_on_every_rail)
{
	need_dma();
	use_build(ONEAPI);
	add_spare_like("plain");
	setenv("PSM3_GPU_RNDV_NIC_WINDOW", "131072:524287,2097152", true);
	check_gpu_fails("region of 2097152", "PSM3_GPU_RNDV_NIC_WINDOW=2093056");
	setenv("PSM3_GPU_RNDV_NIC_WINDOW", "2093056", true);
	check_gpu_is_fine("will go through rv");

	unsetenv("PSM3_GPU_RNDV_NIC_WINDOW");
	setenv("PSM3_RV_MR_CACHE_SIZE", "1024", true);
	setenv("PSM3_MQ_RNDV_NIC_WINDOW", "2097152", true);
	CHECK_HAS(said(examine(1), "gpu", "failed"), "a GPU window of 2.0 MiB");
}
