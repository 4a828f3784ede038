// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Preloaded into an MPI program, this lets rank 0 look at its node while the job
 * still has all its connections, and again without them.  It runs the shell commands
 * in RV_BEFORE_FINALIZE and RV_AFTER_FINALIZE.
 */
#include <err.h>
#include <mpi.h>
#include <stdlib.h>

static void run(const char *variable)
{
	const char *command = getenv(variable);

	unsetenv("LD_PRELOAD");
	if (command && system(command))
		errx(EXIT_FAILURE, "%s has failed: %s", variable, command);
}

int MPI_Finalize(void)
{
	int rank, ret;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		run("RV_BEFORE_FINALIZE");
	PMPI_Barrier(MPI_COMM_WORLD);
	ret = PMPI_Finalize();
	if (rank == 0)
		run("RV_AFTER_FINALIZE");
	return ret;
}
