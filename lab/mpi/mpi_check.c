// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * mpi_check STOP_FILE [LARGEST_KIB [DIRECTORY]]
 *
 * Runs MPI_Alltoall in rounds and checks every byte, until each message size
 * up to LARGEST_KIB has had its turn and STOP_FILE exists.  Rank 0 reports each
 * round with the bytes that any rank has sent to any other so far.
 *
 * With DIRECTORY, the ranks send from writable shared mappings of files in it.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "util.h"

#define NR_SIZES	6
/* More than one fast registration takes on rxe. */
#define USUAL_LARGEST	(2 * MIB + 4 * KIB + 1)
/* No divisor of the usual number of sizes, so that the new pages meet each in turn. */
#define REMAP_ROUNDS	3

/* Below, at and across PSM3's window of 128 KiB. */
static const size_t sizes[NR_SIZES] = {
	64 * KIB, 128 * KIB, 300 * KIB + 7, MIB, USUAL_LARGEST, 4 * MIB + 4 * KIB + 1,
};

static int rank, ranks;

static __u32 seed(unsigned int round, int from, int to)
{
	return (round * ranks + from) * ranks + to;
}

static void fail(unsigned int round, const char *what)
{
	fprintf(stderr, "rank %d, round %u: %s\n", rank, round, what);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void map_new_file(unsigned int round, char *buf, size_t len, const char *directory)
{
	int fd = open(directory, O_TMPFILE | O_RDWR, 0600);

	if (fd < 0 || ftruncate(fd, len) ||
	    mmap(buf, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) != buf)
		fail(round, "cannot map a new file");
	close(fd);
}

static void exchange(unsigned int round, char *out, char *in, size_t size)
{
	for (int to = 0; to < ranks; to++)
		pattern_fill(out + to * size, size, seed(round, rank, to));
	MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		if (!pattern_matches(in + from * size, size, seed(round, from, rank)))
			fail(round, "wrong bytes");
}

int main(int argc, char **argv)
{
	size_t largest = argc >= 3 ? strtoul(argv[2], NULL, 10) * KIB : USUAL_LARGEST;
	const char *directory = argc == 4 ? argv[3] : NULL;
	unsigned long long total = 0;
	unsigned int nr_sizes = 0;
	char *out, *in;
	size_t room;
	int stop = 0;

	while (nr_sizes < NR_SIZES && sizes[nr_sizes] <= largest)
		nr_sizes++;
	if (argc < 2 || argc > 4 || !nr_sizes) {
		fprintf(stderr, "usage: %s STOP_FILE [LARGEST_KIB, at least 64 [DIRECTORY]]\n",
			argv[0]);
		return EXIT_FAILURE;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	room = ranks * sizes[nr_sizes - 1];
	out = buf_alloc(room);
	in = buf_alloc(room);

	for (unsigned int round = 1; !stop; round++) {
		size_t size = sizes[(round - 1) % nr_sizes];

		/* PSM3 does not tell the driver, whose cache must notice by itself. */
		if (round % REMAP_ROUNDS == 0 && (buf_replace(out, room) || buf_replace(in, room)))
			fail(round, "cannot map new pages");
		if (directory && (round == 1 || round % REMAP_ROUNDS == 0))
			map_new_file(round, out, room, directory);
		exchange(round, out, in, size);
		total += size;

		stop = round >= nr_sizes && !access(argv[1], F_OK);
		MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
		if (rank == 0) {
			printf("round %u: %llu bytes\n", round, total);
			fflush(stdout);
		}
	}
	return MPI_Finalize();
}
