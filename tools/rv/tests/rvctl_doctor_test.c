// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl doctor names each fault that is planted in the node or in PSM3, and no other. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "lib/harness.h"
#include "rvctl/doctor.h"

CASE(healthy_node)
{
	struct command doctor;

	write_psm3(WITH_RV, true);
	memlock = RLIM_INFINITY;
	doctor = rvctl(0, as_limited_user, "doctor -d %s --libfabric " WITH_RV, node_address(1));
	CHECK(!strstr(doctor.out, "remedy") && !strstr(doctor.out, "skipped"));
	CHECK_HAS(doctor.out, text("%s (RoCE v2)", node_address(1)));
	CHECK_EQ(!strstr(doctor.out, "PSM3_RDMA=2 or 3 would need PSM3_MR_CACHE_MODE=2 or 0"),
		 kernel_leases_mrs());
}

static void load_module(void)
{
	run("insmod \"$RV_MODULE\" $RV_MODULE_PARAMS");
}

CASE(no_module)
{
	if (!getenv("RV_MODULE"))
		skip("RV_MODULE does not say how to load rv again");
	EVENTUALLY(!system("rmmod rv"));
	atexit(load_module);
	check_fails(NULL, "", "module", "not loaded", "modprobe rv");
	CHECK_HAS(rvctl(3, NULL, "show").err, "modprobe rv");
	CHECK_HAS(rvctl(3, NULL, "ping --listen %s", node_address(0)).err, "modprobe rv");
	CHECK_HAS(rvctl(3, NULL, "metrics").out, "\nrv_up 0\n");
}

static void without_access(void)
{
	CHECK_OK(unshare(CLONE_NEWNS));
	CHECK_OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK_OK(mount(WITH_RV, "/dev/rv", NULL, MS_BIND, NULL));
	as_limited_user();
}

CASE(no_access)
{
	memlock = RLIM_INFINITY;
	check_fails(without_access, "", "access", "user 1000 may not open /dev/rv", "chmod");
	rvctl(4, without_access, "bw --listen %s", node_address(0));
}

CASE(port_and_gid)
{
	check_fails(NULL, "-d absent0", "port", "no RDMA device or interface absent0", "rdma link");
	check_fails(NULL, "-d " SPARE_ADDRESS, "gid", "GID for " SPARE_ADDRESS, "ip address");
	add_spare_device("rxe_spare");
	check_warns(NULL, "-d rxe_spare/1/0", "gid", "fe80:", "give spare0 an address");
	run("ip link set spare0 down");
	check_fails(NULL, "-d rxe_spare", "port", "rxe_spare/1 is down", "ip link set spare0 up");
}

CASE(low_memlock)
{
	struct json_object *attach;

	memlock = 8 * MIB;
	check_fails(as_limited_user, "", "memlock", "limit of 8.0 MiB", "ulimit -l");
	memlock = 64 * MIB;
	check_warns(as_limited_user, "", "memlock", "below the cache of 256 MiB", "ulimit -l");
	memlock = 0;
	attach = element(rvctl(1, as_limited_user, DOCTOR).json, "checks", "check", "attach");
	CHECK_TEXT(string(attach, "status"), "failed");
	CHECK_HAS(string(attach, "finding"), "memlock");
}

/* What the real PSM3 does with these limits is in lab/rvclients/faults.py. */
CASE(memlock_counts_psm3s_own_buffers)
{
	memlock = 24 * MIB;
	check_fails(as_limited_user, "", "memlock", "33 for its buffers and 21 for", "ulimit -l");
	memlock = 36 * MIB;
	check_fails(as_limited_user, "", "memlock", "below the 54 MiB", "ulimit -l");
	setenv("PSM3_NUM_SEND_WQES", "512", true);
	setenv("PSM3_NUM_RECV_WQES", "0x200", true);
	check_warns(as_limited_user, "", "memlock", "below the cache", "ulimit -l");
	memlock = 512 * MIB;
	check_is_quiet(as_limited_user, "");
}

CASE(memlock_counts_psm3s_windows)
{
	need_large_regions();
	memlock = 512 * MIB;
	setenv("PSM3_RNDV_NIC_WINDOW", "4194304", true);
	setenv("PSM3_RV_MR_CACHE_SIZE", "640", true);
	check_fails(as_limited_user, "", "memlock", "641 for its windows", "ulimit -l");
}

CASE(windows_must_fit_the_cache)
{
	need_large_regions();
	setenv("PSM3_RNDV_NIC_WINDOW", "131072:524287,4194304", true);
	check_fails(NULL, "", "window", "cache of 640 MiB", "PSM3_RV_MR_CACHE_SIZE=640");
	setenv("PSM3_NUM_SEND_RDMA", "32", true);
	check_is_quiet(NULL, "");
	setenv("PSM3_RV_MR_CACHE_SIZE", "255", true);
	check_fails(NULL, "", "window", "rv's has 255", "PSM3_RV_MR_CACHE_SIZE=256");
	unsetenv("PSM3_RNDV_NIC_WINDOW");
	setenv("PSM3_MQ_RNDV_NIC_WINDOW", "4194304", true);
	check_fails(NULL, "", "window", "PSM3_MQ_RNDV_NIC_WINDOW=", "PSM3_RV_MR_CACHE_SIZE");
}

CASE(a_window_must_fit_a_region)
{
	setenv("PSM3_RV_MR_CACHE_SIZE", "8192", true);
	setenv("PSM3_RNDV_NIC_WINDOW", "2097152", true);
	if (!regions_are_small())
		check_is_quiet(NULL, "");
	set_parameter("force_fr", 1);
	set_parameter("max_fr_pages", 512);
	check_fails(NULL, "", "window", "region of 2097152", "PSM3_RNDV_NIC_WINDOW=2093056");
	setenv("PSM3_RNDV_NIC_WINDOW", "2093056", true);
	check_is_quiet(NULL, "");
}

CASE(only_the_second_rail_is_wrong)
{
	add_spare_device("rxe_spare");
	setenv("PSM3_MULTIRAIL", "1", true);
	CHECK_HAS(check_is_quiet(NULL, "").out, "can also start on rxe_spare");
	memlock = 64 * MIB;
	check_fails(as_limited_user, "", "memlock", "42 for its windows", "ulimit -l");

	run("ip address flush dev spare0 scope global");
	check_warns(NULL, "", "rail", "rxe_spare has only a link-local", "give spare0 one");
	run("ip link set spare0 down");
	check_warns(NULL, "", "rail", "rxe_spare/1 is down", "ip link set spare0 up");
	setenv("PSM3_MULTIRAIL_MAP", "rxe0-0,1:1", true);
	check_fails(NULL, "", "rail", "PSM3_MULTIRAIL_MAP=rxe0-0,1:1 needs it", "spare0 up");
	setenv("PSM3_MULTIRAIL_MAP", "rxe0;absent0", true);
	check_fails(NULL, "", "rail", "\"absent0\", which is no RDMA device", "rdma link");

	/* A port without a cable troubles nobody who has not asked for it. */
	unsetenv("PSM3_MULTIRAIL");
	CHECK_HAS(check_is_quiet(NULL, "").out, "is down, so PSM3 leaves it out");
	setenv("PSM3_NIC", "rxe_spa*", true);
	check_fails(NULL, "", "port", "rxe_spare/1 is down", "ip link set spare0 up");
	setenv("PSM3_NIC", "eth0", true);
	check_fails(NULL, "", "rail", "PSM3_NIC=eth0 matches no RDMA device", "its interface");
}

#define GROUP "/sys/fs/cgroup/doctor"

/* Linux 6.12 leaves a removed group's limit on the device's list, and trips over it later. */
static void remove_group(void)
{
	write_file(GROUP "/rdma.max", "rxe_spare hca_object=max");
	run("rmdir " GROUP);
}

static void in_group(void)
{
	write_file(GROUP "/cgroup.procs", "0");
}

CASE(no_job_can_start_on_the_second_rail)
{
	add_spare_device("rxe_spare");
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+rdma");
	run("mkdir " GROUP);
	atexit(remove_group);
	/* Enough for libibverbs to find the port. */
	write_file(GROUP "/rdma.max", "rxe_spare hca_object=0");
	write_psm3(WITH_RV, true);
	CHECK_HAS(said(rvctl(1, in_group, DOCTOR), "rail", "failed"),
		  "no job can start on rxe_spare");
}

#define USERFAULTFD "/proc/sys/vm/unprivileged_userfaultfd"

static char *userfaultfd_before;

static void restore_userfaultfd(void)
{
	write_file(USERFAULTFD, userfaultfd_before);
}

CASE(userfaultfd_only_where_the_cache_needs_it)
{
	if (access(USERFAULTFD, F_OK))
		skip("needs userfaultfd");
	userfaultfd_before = read_file(USERFAULTFD);
	atexit(restore_userfaultfd);
	write_file(USERFAULTFD, "0");
	memlock = RLIM_INFINITY;
	setenv("PSM3_MR_CACHE_MODE", "2", true);
	check_is_quiet(as_limited_user, "");

	setenv("PSM3_RDMA", "2", true);
	CHECK_HAS(said(rvctl(1, as_limited_user, DOCTOR), "cache", "failed"),
		  "vm.unprivileged_userfaultfd is 0");
	said(rvctl(0, NULL, DOCTOR), "cache", "ok");
	write_file(USERFAULTFD, "1");
	said(rvctl(0, as_limited_user, DOCTOR), "cache", "ok");
}

CASE(settings_that_attach_refuses)
{
	setenv("PSM3_RV_QP_PER_CONN", "8", true);
	setenv("PSM3_RV_RECONNECT_TIMEOUT", "0", true);
	check_is_quiet(NULL, "");
	setenv("PSM3_RV_QP_PER_CONN", "64", true);
	check_fails(NULL, "", "attach", "PSM3_RV_QP_PER_CONN=64", "the most is 16");
}

CASE(settings_that_psm3_ignores)
{
	setenv("PSM3_RV_MR_CACHE_SIZE", "8G", true);
	check_warns(NULL, "", "psm3", "PSM3_RV_MR_CACHE_SIZE=8G, which is no number", "digits");
	setenv("PSM3_RV_MR_CACHE_SIZE", "512\r", true);
	check_warns(NULL, "", "psm3", "=512\\x0d", "carriage return");
	setenv("PSM3_RV_MR_CACHE_SIZE", "", true);
	setenv("PSM3_RNDV_NIC_WINDOW", "8388608", true);
	check_warns(NULL, "", "psm3", "keeps its window of 128 KiB", "4194304");
}

static void remove_psm3_conf(void)
{
	unlink("/etc/psm3.conf");
}

CASE(psm3_conf_as_people_type_it)
{
	CHECK(access("/etc/psm3.conf", F_OK));
	atexit(remove_psm3_conf);
	write_file("/etc/psm3.conf",
		   "# ours\r\n\r\nPSM3_RDMA=1\r\nnonsense\r\n\t PSM3_RDMA=0 # for now\r\n#PSM3_HAL=x");
	check_warns(NULL, "", "psm3", "PSM3_RDMA=0 (in /etc/psm3.conf)", "unset PSM3_RDMA");
	setenv("PSM3_RDMA", "1", true);
	check_is_quiet(NULL, "");
}

CASE(psm3_environment_that_avoids_rv)
{
	setenv("PSM3_RDMA", "3", true);
	setenv("PSM3_MR_CACHE_MODE", "2", true);
	check_warns(NULL, "", "psm3", "PSM3_RDMA=3 no data goes through rv", "unset PSM3_RDMA");
}
