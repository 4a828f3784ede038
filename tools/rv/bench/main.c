// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The command line of the benchmark's client. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "bench.h"

static const char usage[] =
	"usage: rv-bench [OPTION...] MEASURE\n"
	"Prints one line of JSON for each quantity.  Times are per operation.\n"
	"\n"
	"  job       memory and time of a job with --peers and --ranks, from attach to close\n"
	"  ranks     memory of the first and of a further rank, over many jobs of --ranks\n"
	"  memory    the kernel's memory now; only the difference of two readings counts\n"
	"  miss      registering --size bytes that are not cached\n"
	"  hit       a hit with its release, and an unrelated munmap, among --regions\n"
	"  table     the same through librv's hit table, where hit uses the ioctls as PSM3 does\n"
	"  reuse     a hit with its release for --size bytes in the process's own PD (USER mode)\n"
	"  write     writes of --size bytes, --window at a time, until all have completed\n"
	"  latency   single writes while a process spins on every CPU\n"
	"  depth     how many writes to one peer are accepted at once\n"
	"  repair    from breaking a QP until it has carried a write again\n"
	"\n"
	"  --port NAME      a local node, as rv_find_port(3) takes it; repeat for more.\n"
	"                   Further nodes are the last one's later GIDs of the same kind.\n"
	"  --listen ADDRESS, --connect ADDRESS\n"
	"                   write and repair between two hosts, which meet over TCP\n"
	"  --verbs          miss, reuse, write and latency with libibverbs instead of rv\n"
	"  --batch          post each window with one call\n"
	"  --break          in job, also break all QPs at once and time their repair\n"
	"  --boost          in latency, give the kernel's unbound workers, which do rxe's work,\n"
	"                   real-time priority; needs root\n"
	"  --wait HOW       spin (default), nap, or yield, for a single CPU: spinning is not\n"
	"                   counted, and calls that are timed alone are not pre-empted\n"
	"  --samples N (15)  --size BYTES (8)  --window N (1)\n"
	"  --peers N (1)     --ranks N (1)     --regions N (450)\n"
	"  --profile NAME   sample the program counter of CPU 0 while NAME is timed\n";

static const struct measure {
	const char *name;
	void (*run)(void);
	bool with_verbs;
	bool between_hosts;
} measures[] = {
	{ "job", measure_job, false, false },
	{ "ranks", measure_ranks, false, false },
	{ "memory", measure_memory, false, false },
	{ "miss", measure_miss, true, false },
	{ "hit", measure_hit, false, false },
	{ "table", measure_table, false, false },
	{ "reuse", measure_reuse, true, false },
	{ "write", measure_write, true, true },
	{ "latency", measure_latency, true, false },
	{ "depth", measure_depth, false, false },
	{ "repair", measure_repair, false, true },
	{}
};

static const struct option options[] = {
	{ "port", required_argument, NULL, 'p' },
	{ "listen", required_argument, NULL, 'l' },
	{ "connect", required_argument, NULL, 'c' },
	{ "verbs", no_argument, NULL, 'v' },
	{ "batch", no_argument, NULL, 'b' },
	{ "break", no_argument, NULL, 'B' },
	{ "boost", no_argument, NULL, 'o' },
	{ "wait", required_argument, NULL, 'W' },
	{ "samples", required_argument, NULL, 'n' },
	{ "size", required_argument, NULL, 's' },
	{ "window", required_argument, NULL, 'w' },
	{ "peers", required_argument, NULL, 'P' },
	{ "ranks", required_argument, NULL, 'R' },
	{ "regions", required_argument, NULL, 'r' },
	{ "profile", required_argument, NULL, 'f' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

struct settings settings = {
	.samples = 15, .size = 8, .window = 1, .peers = 1, .ranks = 1, .regions = 450,
};

static enum waiting parse_waiting(const char *text)
{
	if (!strcmp(text, "spin"))
		return WAIT_SPIN;
	if (!strcmp(text, "nap"))
		return WAIT_NAP;
	if (!strcmp(text, "yield"))
		return WAIT_YIELD;
	errx(EXIT_USAGE, "--wait takes spin, nap or yield, not \"%s\"", text);
}

static void apply_option(int option)
{
	switch (option) {
	case 'p':
		settings.ports[settings.port_count++] = optarg;
		break;
	case 'l':
	case 'c':
		settings.host = optarg;
		settings.listening = option == 'l';
		break;
	case 'v':
		settings.verbs = true;
		break;
	case 'b':
		settings.batch = true;
		break;
	case 'B':
		settings.break_qps = true;
		break;
	case 'o':
		settings.boost = true;
		break;
	case 'W':
		settings.waiting = parse_waiting(optarg);
		break;
	case 'n':
		settings.samples = parse_number("--samples", optarg, 1, 1000000);
		break;
	case 's':
		settings.size = parse_number("--size", optarg, 1, 1024 * MIB);
		break;
	case 'w':
		settings.window = parse_number("--window", optarg, 1, MAX_WINDOW);
		break;
	case 'P':
		settings.peers = parse_number("--peers", optarg, 1, 65535);
		break;
	case 'R':
		settings.ranks = parse_number("--ranks", optarg, 1, 512);
		break;
	case 'r':
		settings.regions = parse_number("--regions", optarg, 1, 10000000);
		break;
	case 'f':
		settings.profile = optarg;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "see --help");
	}
}

/* Each node and rank is an open file. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	const struct measure *measure = measures;
	char *ports[argc];
	int option;

	settings.ports = ports;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1)
		apply_option(option);
	if (optind != argc - 1)
		errx(EXIT_USAGE, "name one measure; see --help");
	while (measure->name && strcmp(measure->name, argv[optind]))
		measure++;
	if (!measure->name)
		errx(EXIT_USAGE, "there is no measure \"%s\"; see --help", argv[optind]);
	if (settings.verbs && !measure->with_verbs)
		errx(EXIT_USAGE, "%s has no counterpart in libibverbs", measure->name);
	if (settings.host && !measure->between_hosts)
		errx(EXIT_USAGE, "%s runs on one host", measure->name);

	allow_many_files();
	if (settings.profile)
		profile_open();
	measure->run();
	if (settings.profile)
		profile_print();
	return EXIT_SUCCESS;
}
