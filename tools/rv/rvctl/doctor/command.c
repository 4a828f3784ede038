// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * rvctl doctor: will a job that is started from this shell use rv?  With --pid:
 * does this running rank use it, and if not, why?
 */
#include <limits.h>
#include <stdlib.h>

#include "findings.h"
#include "gpu.h"
#include "libfabric.h"
#include "memory.h"
#include "psm3.h"
#include "rank.h"
#include "settings.h"
#include "subject.h"
#include "transport.h"

static const char *device_name, *libfabric_path;
static uint64_t pid;

/* Follows a job's way from its MPI through libfabric to PSM3's verbs. */
static void check_way_to_rv(const struct rails *rails)
{
	scoped_text *library = NULL;
	struct mpi installed = {}, none = {};

	/* The user who names a library has settled what an installed MPI would choose. */
	if (!libfabric_path)
		find_mpi(&installed);
	library = check_libfabric(libfabric_path, &installed);
	/* The remedy for a wrong libfabric also overrides the MPI's defaults. */
	check_mpi(count_faults("libfabric") ? &none : &installed, rails);
	check_transport(library, rails);
	free(installed.directory);
}

static enum exit_status doctor(char **operands __always_unused)
{
	bool attached = false, driver_works;
	struct rails rails;
	struct node node;

	if (pid)
		subject_choose(pid);
	settings_read();
	if (pid)
		attached = check_rank();

	driver_works = check_driver();
	find_rails(&rails);
	check_ports(device_name, &rails, driver_works, &node);
	check_memlock(&node);
	if (!attached)
		check_way_to_rv(&rails);
	check_psm3();
	check_window(&node);
	check_userfaultfd();
	check_gpu(device_name, &rails, driver_works);
	if (pid && !attached)
		check_other_causes();
	return report_findings();
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "check that a job can use rv here, and say how to mend what is wrong",
	.options = (const struct option_spec[]){
		DEVICE_OPTION(&device_name),
		{ "libfabric", 0, "FILE", "the library to examine [the one that programs load]",
		  .text = &libfabric_path },
		{ "pid", 0, "PID", "is this running rank using rv, and if not, why?",
		  .number = &pid, .least = 1, .most = INT_MAX },
		{}
	},
	.repeatable = NAMES("device", "libfabric"),
	.run = doctor,
};
