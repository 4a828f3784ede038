// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rvctl doctor --pid tells whether a process uses rv, from that process's own circumstances. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/harness.h"
#include "rvctl/doctor.h"
#include "rvctl/jobs.h"

#define LIBFABRIC "/tmp/libfabric.so.1.0"

static struct command ask(int status, pid_t pid)
{
	return rvctl(status, NULL, "doctor -j --pid %d", pid);
}

/* A child that has run @prepare, and then waits until the case ends. */
static pid_t waiting_child(void (*prepare)(void))
{
	int ready[2];
	char byte;
	pid_t pid;

	CHECK_OK(pipe2(ready, O_CLOEXEC));
	pid = fork();
	if (!pid) {
		prepare();
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(ready[1]);
		pause();
	}
	close(ready[1]);
	CHECK_EQ(read(ready[0], &byte, 1), 0);
	return pid;
}

static void nothing(void)
{
}

CASE(a_rank_from_attaching_to_sending)
{
	struct end a, b;

	CHECK_OK(prctl(PR_SET_NAME, "odd\033name"));
	end_open(&a, node_address(0));
	CHECK_HAS(said(ask(0, getpid()), "rank", "warning"), "(odd\\x1bname) has attached");
	CHECK_HAS(said(ask(0, getpid()), "rank", "warning"), "has no peer");
	end_open(&b, node_address(1));
	ends_connect(&a, &b);
	check_names(ask(0, getpid()), "rank", "warning", "no data", "above 64000 bytes");
	send_writes(&a, &b, 3, 1024);

	/* Doctor's own environment is of no account. */
	setenv("PSM3_RDMA", "0", true);
	CHECK_HAS(said(check_says_nothing(ask(0, getpid())), "rank", "ok"),
		  "sent 3.0 KiB and received 3.0 KiB through rv");
	check_names(ask(1, waiting_child(nothing)), "rank", "failed", "only inherited",
		    text("--pid %d", getpid()));
}

CASE(a_rank_whose_device_has_gone)
{
	struct end end;

	add_spare_device("rxe_spare");
	end_open(&end, SPARE_ADDRESS);
	run("rdma link delete rxe_spare && rdma link add rxe_spare type rxe netdev spare0");
	check_names(ask(1, getpid()), "rank", "failed", "device was removed", "dmesg");
}

CASE(the_child_of_a_rank_that_has_died)
{
	pid_t *child = mmap(NULL, sizeof(*child), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int case_ends[2], status;
	struct end end;

	CHECK(child != MAP_FAILED && !pipe2(case_ends, O_CLOEXEC));
	if (!fork()) {
		pid_t pid;

		close(case_ends[1]);
		end_open(&end, node_address(0));
		pid = fork();
		if (!pid)
			_exit(read(case_ends[0], &status, 1));
		*child = pid;
		_exit(EXIT_SUCCESS);
	}
	CHECK(wait(&status) > 0 && !status);
	EVENTUALLY(!length(rvctl(0, NULL, "show -j ranks").json, "ranks"));
	CHECK_HAS(said(ask(1, *child), "rank", "failed"), "from a rank that has ended");
}

static void map_libfabric(void)
{
	CHECK(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(LIBFABRIC, O_RDONLY), 0) != MAP_FAILED);
}

CASE(the_library_that_is_mapped)
{
	struct command doctor = ask(1, waiting_child(nothing));

	CHECK_HAS(said(doctor, "rank", "failed"), "does not use rv");
	CHECK_HAS(said(doctor, "libfabric", "warning"), "has loaded none");
	write_psm3(LIBFABRIC, false);
	CHECK_HAS(said(ask(1, waiting_child(map_libfabric)), "libfabric", "failed"),
		  LIBFABRIC " was built without rv");
	CHECK_OK(unlink(LIBFABRIC));
	write_psm3(LIBFABRIC, true);
	CHECK_HAS(said(ask(1, waiting_child(map_libfabric)), "cause", "warning"), "nothing");
}

static void run_with_sockets(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execle("/bin/sleep", "sleep", "600", NULL, (char *[]){ "PSM3_HAL=sockets", NULL });
}

CASE(the_environment_that_it_started_with)
{
	pid_t pid = waiting_child(run_with_sockets);

	EVENTUALLY(strstr(read_file(text("/proc/%d/environ", pid)), "PSM3_HAL"));
	CHECK_HAS(said(ask(1, pid), "transport", "warning"), "PSM3_HAL=sockets");
}

/* As in a container that was not given the device, and whose psm3.conf would block a reader. */
static void confine(void)
{
	CHECK_OK(unshare(CLONE_NEWNS));
	CHECK_OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK_OK(mount("none", "/dev", "tmpfs", 0, NULL));
	CHECK_OK(mount("none", "/etc", "tmpfs", 0, NULL));
	CHECK_OK(mkfifo("/etc/psm3.conf", 0644));
	as_limited_user();
}

CASE(its_container_and_its_limits)
{
	struct command doctor;

	memlock = 8 * MIB;
	doctor = ask(1, waiting_child(confine));
	CHECK_HAS(said(doctor, "access", "failed"), "the process has no /dev/rv");
	CHECK_HAS(said(doctor, "memlock", "failed"), "limit of 8.0 MiB");
}

CASE(processes_that_cannot_be_examined)
{
	CHECK_HAS(rvctl(4, as_user, "doctor --pid %d", getpid()).err, "as its user or as root");
	CHECK_HAS(rvctl(5, NULL, "doctor --pid 2147483647").err, "no running process");
	CHECK_HAS(rvctl(2, NULL, "doctor --pid 0").err, "--pid must be a number");
}
