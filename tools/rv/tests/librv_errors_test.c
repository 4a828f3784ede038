// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Each mistake gets its errno, and a sentence that says what to do. */
#include <fcntl.h>
#include <linux/version.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "lib/ends.h"
#include "lib/harness.h"

#define NOBODY	65534
#define CGROUP	"/sys/fs/cgroup"

static struct rv_port port = { .size = sizeof(port) };
static struct rv_endpoint *endpoint;
static struct rv_region region;
static struct end a, b;

/* Covers a directory with an empty one, for this case alone. */
static void hide(const char *directory)
{
	CHECK_OK(unshare(CLONE_NEWNS));
	CHECK_OK(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL));
	CHECK_OK(mount("none", directory, "tmpfs", 0, NULL));
}

CASE(driver_missing)
{
	struct rv_driver driver = { .size = sizeof(driver) };

	hide("/dev");
	CHECK_ERROR(rv_query_driver(&driver), ENOENT, "pass it into this container");
	hide("/sys/module");
	CHECK_ERROR(rv_query_driver(&driver), ENOENT, "modprobe rv");
	CHECK_OK(mknod("/dev/rv", S_IFREG | 0600, 0));
	CHECK_ERROR(rv_query_driver(&driver), EPROTO, "not the rv driver's device");
	CHECK_OK(setuid(NOBODY));
	CHECK_ERROR(rv_query_driver(&driver), EACCES, "chmod 666 /dev/rv");
}

CASE(port_names)
{
	static const char * const malformed[] = {
		"", "/1", "x/", "x/0", "x/one", "x/1/-1", "x/1/2/3",
	};

	for (size_t i = 0; i < sizeof(malformed) / sizeof(*malformed); i++)
		CHECK_ERROR(rv_find_port(malformed[i], &port), EINVAL, "DEVICE[/PORT[/GID_INDEX]]");
	CHECK_ERROR(rv_find_port("absent0", &port), ENODEV, "see rdma link");
	CHECK_ERROR(rv_find_port("192.0.2.1", &port), EADDRNOTAVAIL, "ip address");
	CHECK_ERROR(rv_open(&port, NULL, &endpoint), EINVAL, "rv_find_port()");
}

CASE(bad_options)
{
	const struct {
		struct rv_options options;
		const char *words;
	} cases[] = {
		{ { .flags = 0x80000000 }, "upgrade librv" },
		{ { .job_key = "", .job_key_len = 17 }, "job_key_len is 17; the most is 16" },
		{ { .job_key_len = 1 }, "job_key is NULL" },
		{ { .index_bits = 13 }, "index_bits is 13; the most is 12" },
		{ { .qps_per_peer = 17 }, "qps_per_peer is 17; the most is 16" },
		{ { .ring_size = 10000 }, "ring_size is 10000; the most is 9999" },
		{ { .service_level = 16 }, "service_level is 16" },
		{ { .repair_timeout_s = 1 }, "heartbeat_ms below it" },
		{ { .reserved = 1 }, "reserved is 1" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		options = cases[i].options;
		options.size = sizeof(options);
		CHECK_ERROR(rv_open(NULL, &options, &endpoint), EINVAL, cases[i].words);
		CHECK(!endpoint);
	}
}

CASE(structure_sizes)
{
	struct {
		struct rv_options known;
		uint64_t later;
	} newer = { .later = 1 };

	CHECK_ERROR(rv_open(NULL, &newer.known, &endpoint), EINVAL, "sizeof(struct rv_options)");
	newer.known.size = sizeof(newer);
	CHECK_ERROR(rv_open(NULL, &newer.known, &endpoint), E2BIG, "upgrade librv");
	newer.later = 0;
	CHECK_OK(rv_open(NULL, &newer.known, &endpoint));
}

CASE(job_with_other_options)
{
	end_open(&a, node_address(0));
	options.heartbeat_ms = 500;
	CHECK_ERROR(rv_open(&a.port, &options, &endpoint), EBUSY, "use the same options");
}

/* Intel's rv corrupts a list of its own when a job is full, so it is spared this. */
CASE(job_that_is_full)
{
	need_feature(RV_FEATURE_RELEASE);
	options.index_bits = 1;
	end_open(&a, node_address(0));
	end_open(&b, node_address(0));
	CHECK_ERROR(rv_open(&a.port, &options, &endpoint), ENOMEM, "raise index_bits");
}

CASE(memlock_limit)
{
	struct rlimit limit = { MIB, MIB };

	end_open(&a, node_address(0));
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &limit));
	CHECK_OK(setuid(NOBODY));
	CHECK_ERROR(rv_register(a.endpoint, pages(2 * MIB), 2 * MIB, 0, &region), ENOMEM,
		    "memlock limit is 1 MiB; raise it with ulimit -l");
}

CASE(bad_regions)
{
	size_t page = getpagesize();
	char *memory = pages(2 * page);

	end_open(&a, node_address(0));
	CHECK_ERROR(rv_register(a.endpoint, memory, 0, 0, &region), EINVAL, "give a length");
	CHECK_ERROR(rv_register(a.endpoint, memory, 1, 4, &region), EINVAL, "RV_ACCESS_*");
	CHECK_ERROR(rv_register(a.endpoint, memory, a.info.max_region + 1, 0, &region), EMSGSIZE,
		    "register the buffer in parts");
	CHECK_OK(munmap(memory + page, page));
	CHECK_ERROR(rv_register(a.endpoint, memory, 2 * page, 0, &region), EFAULT,
		    "not all mapped");
	CHECK_OK(mprotect(memory, page, PROT_NONE));
	CHECK_ERROR(rv_register(a.endpoint, memory, page, RV_ACCESS_REMOTE_WRITE, &region), EFAULT,
		    "a destination writable");
	CHECK_OK(rv_deregister(a.endpoint, &a.region));
	CHECK_ERROR(rv_deregister(a.endpoint, &a.region), EINVAL, "only once");
}

static bool kernel_pins_disk_files(void)
{
	struct utsname kernel;
	int major, minor;

	CHECK(!uname(&kernel) && sscanf(kernel.release, "%d.%d", &major, &minor) == 2);
	return KERNEL_VERSION(major, minor, 0) < KERNEL_VERSION(6, 5, 0);
}

CASE(mapping_of_a_disk_file)
{
	void *mapping;
	int fd, ret;

	if (system("modprobe -qa loop ext4"))
		skip("the kernel has no ext4 or no loop devices");
	hide("/mnt");
	run("mkfs.ext4 -q /mnt/disk 8M >/dev/null && mount -o loop /mnt/disk /mnt");
	fd = open("/mnt/file", O_RDWR | O_CREAT, 0600);
	CHECK_OK(ftruncate(fd, BUFFER_SIZE));
	mapping = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	end_open(&a, node_address(0));
	CHECK_OK(rv_register(a.endpoint, mapping, BUFFER_SIZE, 0, &region));
	ret = rv_register(a.endpoint, mapping, BUFFER_SIZE, RV_ACCESS_REMOTE_WRITE, &region);
	if (kernel_pins_disk_files())
		CHECK_OK(ret);
	else
		CHECK_ERROR(ret, EFAULT, "a file on disk cannot be a destination");
}

static void leave_cgroup(void)
{
	run("cd " CGROUP " && echo $PPID >cgroup.procs && echo $$ >cgroup.procs && rmdir librv");
}

/* The QPs of two peers are estimated at 3 MiB, and the budget is 2 MiB. */
CASE(memory_budget)
{
	struct end c;

	need_feature(RV_FEATURE_RELEASE);
	/* Two peers then exceed the budget on every device. */
	set_parameter("deep_queues", true);
	options.qps_per_peer = 16;
	end_open(&b, node_address(1));
	end_open(&c, node_address(2));
	hide(CGROUP);
	CHECK_OK(mount("none", CGROUP, "cgroup2", 0, NULL));
	run("cd " CGROUP " && echo +memory >cgroup.subtree_control && mkdir librv");
	atexit(leave_cgroup);
	run("cd " CGROUP "/librv && echo 4M >memory.max && echo $PPID >cgroup.procs");

	end_open(&a, node_address(0));
	CHECK_ERROR(rv_peer_add(a.endpoint, &b.addr, &a.peer) ?:
		    rv_peer_add(a.endpoint, &c.addr, &a.peer), EDQUOT, "memory.max");
}

CASE(cache_full)
{
	options.cache_mib = 1;
	end_open(&a, node_address(0));
	CHECK_ERROR(rv_register(a.endpoint, pages(MIB), MIB, 0, &region), ENOMEM,
		    "deregister some, or raise cache_mib");
}

CASE(unsuitable_peers)
{
	struct rv_addr blank = {};

	end_open(&a, node_address(0));
	CHECK_ERROR(rv_peer_add(a.endpoint, &blank, &a.peer), EINVAL, "rv_get_addr()");
	CHECK_ERROR(rv_peer_add(a.endpoint, &a.addr, &a.peer), EINVAL, "shared memory");
	options.index_bits = 3;
	end_open(&b, node_address(1));
	CHECK_ERROR(rv_peer_add(a.endpoint, &b.addr, &a.peer), EINVAL, "index_bits; give all");
	options.job_key_len = 0;
	end_open(&b, node_address(1));
	CHECK_ERROR(rv_peer_add(a.endpoint, &b.addr, &a.peer), EINVAL, "the same job_key");
	CHECK(!a.peer);
}

/* The first node is the server, so it waits and the attempt stays alive. */
CASE(peer_that_is_late)
{
	struct rv_write write;

	end_open(&a, node_address(0));
	end_open(&b, node_address(1));
	CHECK_OK(rv_peer_add(a.endpoint, &b.addr, &a.peer));
	CHECK_ERROR(rv_peer_connect(a.peer, 20), ETIMEDOUT, "adds and connects this port");
	write = write_between(&a, &b, 0, 1);
	CHECK_ERROR(rv_post(a.endpoint, &write, NULL), ENOTCONN, "call rv_peer_connect()");
	ends_connect(&a, &b);
	check_transfer(&a, &b);
}

CASE(peer_that_has_closed)
{
	int ret;

	ends_open(&a, &b);
	rv_close(b.endpoint);
	while (!(ret = rv_peer_connect(a.peer, 0)))
		usleep(1000);
	CHECK_ERROR(ret, EIO, "release it before they add it again");
}

static void check_refused(const struct rv_write *write, const char *words)
{
	CHECK_ERROR(rv_post(a.endpoint, write, NULL), EINVAL, words);
	CHECK_ERROR(rv_post_batch(a.endpoint, write, NULL, 1), EINVAL, words);
}

CASE(bad_writes)
{
	struct rv_write good, bad;

	ends_open(&a, &b);
	good = write_between(&a, &b, 0, 8);
	bad = write_between(&b, &a, 0, 8);
	check_refused(&bad, "see rv_peer_add()");
	bad = write_between(&a, &b, BUFFER_SIZE - 1, 2);
	check_refused(&bad, "outside the write's region");
	bad = good;
	bad.region = &region;
	check_refused(&bad, "see rv_register()");
	bad = good;
	bad.tag = a.info.max_tag + 1;
	check_refused(&bad, "lower index_bits");
	bad = good;
	bad.index = 512;
	check_refused(&bad, "rv_addr_index()");
	CHECK_ERROR(rv_post_batch(a.endpoint, &good, NULL, -1), EINVAL, "-1 writes");
	CHECK_ERROR(rv_poll(a.endpoint, NULL, 0), EINVAL, "at least one");
	check_transfer(&a, &b);
}

CASE(use_after_fork)
{
	int status;

	end_open(&a, node_address(0));
	if (!fork()) {
		CHECK_ERROR(rv_register(a.endpoint, a.buffer, 1, 0, &region), EINVAL,
			    "open another after fork");
		return;
	}
	CHECK(wait(&status) > 0 && !status);
}

static void remove_dummy(void)
{
	run("rdma link delete rxe_librv 2>/dev/null; ip link delete librv0");
}

CASE(device_removed)
{
	struct rv_completion completion;
	struct rv_write write;

	if (system("ip link add librv0 type dummy"))
		skip("it needs root and dummy interfaces");
	atexit(remove_dummy);
	run("ip address add 192.168.77.1/24 dev librv0");
	run("ip address add 192.168.77.2/24 dev librv0");
	run("rdma link add rxe_librv type rxe netdev librv0");
	CHECK_ERROR(rv_find_port("rxe_librv/1", &port), ENETDOWN, "ip link set librv0 up");
	run("ip link set librv0 up");
	while (rv_find_port("192.168.77.1", &port) || rv_find_port("192.168.77.2", &port))
		usleep(1000);

	end_open(&a, "192.168.77.1");
	end_open(&b, "192.168.77.2");
	CHECK_OK(rv_peer_add(a.endpoint, &b.addr, &a.peer));
	write = write_between(&a, &b, 0, 8);
	/* The last of these needs no system call, and nor would the next. */
	for (int i = 0; i < 3; i++) {
		CHECK_OK(i ? rv_deregister(a.endpoint, &region) : 0);
		CHECK_OK(rv_register(a.endpoint, a.buffer, 1, 0, &region));
	}
	run("rdma link delete rxe_librv");
	CHECK_ERROR(rv_deregister(a.endpoint, &region), ENODEV, "has been removed");
	CHECK_ERROR(rv_wait(a.endpoint, &completion, 1, patience_ms()), ENODEV,
		    "close the endpoint");
	CHECK_ERROR(rv_post(a.endpoint, &write, NULL), ENODEV, "rxe_librv has been removed");
	CHECK_ERROR(rv_register(a.endpoint, a.buffer, 1, 0, &region), ENODEV, "has been removed");
	CHECK_ERROR(rv_open(&a.port, &options, &endpoint), ENODEV, "see rdma link");
	rv_close(a.endpoint);
}
