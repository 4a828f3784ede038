// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Writes from one node to another, on this host or between two. */
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "bench.h"

#define WRITES_PER_SAMPLE	256
#define BYTES_PER_SAMPLE	(4 * MIB)
#define REPAIR_TIMEOUT_MS	5000
#define REPAIR_PAUSE_US		100000
#define LONGEST_GAP_LOOPS	100000

static const struct link_ops *ops;
/* Between two hosts, the one that listens has only the receiver and the other only the sender. */
static struct link *sender, *receiver;
static char *source, *destination;
static int channel = -1;

static void meet(void)
{
	if (channel >= 0)
		channel_agree(channel, true);
}

static bool is_connected(struct link *link)
{
	return !link || ops->connected(link);
}

static void join_ends(void)
{
	struct card from = {}, to = {};
	struct rv_port port;
	struct wait wait = {};

	ops = settings.verbs ? &verbs_link_ops : &rv_link_ops;
	source = map_pages(settings.size, MAP_PRIVATE);
	destination = map_pages(settings.size, MAP_PRIVATE);
	for (unsigned int i = 0; i < settings.size; i++)
		source[i] = 1 + i % 251;

	find_node(0, &port);
	if (!settings.listening)
		sender = ops->open(&port, source, &from);
	if (!settings.host)
		find_node(1, &port);
	if (!settings.host || settings.listening)
		receiver = ops->open(&port, destination, &to);
	if (settings.host) {
		channel = channel_open(settings.host, settings.listening);
		channel_swap(channel, sender ? &from : &to, sender ? &to : &from, sizeof(from));
	}

	if (sender)
		ops->add(sender, &to);
	if (receiver)
		ops->add(receiver, &from);
	meet();
	while (is_connected(sender) + is_connected(receiver) < 2)
		keep_waiting(&wait);
	meet();
}

static void finish(struct series *series)
{
	meet();
	if (receiver && series->count && memcmp(source, destination, settings.size))
		errx(EXIT_FAILURE, "the wrong bytes have arrived");
	if (sender)
		series_print(series);
}

/* Waits for @count completions at each end that is here. */
static void complete(unsigned int count)
{
	unsigned int awaited = count * (!!sender + !!receiver);
	struct wait wait = {};

	for (;;) {
		unsigned int found = (sender ? ops->poll(sender) : 0) +
				     (receiver ? ops->poll(receiver) : 0);

		awaited -= found;
		if (!awaited)
			return;
		/* Reading completions is work, and must not be taken for spinning. */
		if (found)
			wait = (struct wait){};
		keep_waiting(&wait);
	}
}

static void write_windows(unsigned int windows)
{
	if (!sender) {
		complete(windows * settings.window);
		return;
	}
	while (windows--) {
		ops->post(sender, settings.window);
		complete(settings.window);
	}
}

void measure_write(void)
{
	struct series series = series_new("write", "ns", settings.samples);
	unsigned int writes = MIN(WRITES_PER_SAMPLE, BYTES_PER_SAMPLE / settings.size);
	unsigned int windows = MAX(writes / settings.window, 1);

	join_ends();
	for (unsigned int i = 0; i <= settings.samples; i++) {
		series_start(&series);
		write_windows(windows);
		series_stop(&series, windows * settings.window);
		if (!i)
			series.count = 0;	/* that one was to warm up */
		meet();
	}
	finish(&series);
}

/* Leaves the caller on the first CPU and a process that spins on each of the others. */
static void occupy_cpus(void)
{
	cpu_set_t allowed, one;
	bool first = true;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		pid_t pid;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		pid = first ? getpid() : fork();
		if (pid < 0)
			err(EXIT_FAILURE, "cannot start a process for CPU %d", cpu);
		if (!pid) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			for (;;)
				;
		}
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(pid, sizeof(one), &one);
		first = false;
	}
}

/*
 * The gap between writes.  It is uneven, so that they do not fall in step with
 * the tick, and long, so that a software adapter's threads stay within their
 * fair share of the CPU; past that, the scheduler delays them whoever posts.
 */
static void compute(void)
{
	for (volatile long loops = random() % LONGEST_GAP_LOOPS; loops; loops--)
		;
}

void measure_latency(void)
{
	struct series series = series_new("latency", "ns", settings.samples);

	if (settings.waiting != WAIT_SPIN)
		errx(EXIT_USAGE, "latency always spins; leave out --wait");
	occupy_cpus();
	join_ends();
	/* Only now, as connecting starts further workers. */
	if (settings.boost)
		boost_unbound_workers();
	for (unsigned int i = 0; i < settings.samples; i++) {
		compute();
		series_start(&series);
		ops->post(sender, 1);
		complete(1);
		series_stop(&series, 1);
	}
	finish(&series);
}

void measure_depth(void)
{
	struct series series = series_new("depth", "writes", 1);

	join_ends();
	hold_cpu(true);
	series_add(&series, link_fill(sender));
	hold_cpu(false);
	complete(series.samples[0]);
	finish(&series);
}

/* A driver that repairs nothing in time gives no samples. */
void measure_repair(void)
{
	struct series series = series_new("repair", "ns", settings.samples);

	join_ends();
	while (sender && series.count < settings.samples) {
		usleep(REPAIR_PAUSE_US);
		series_start(&series);
		if (!link_break_and_repair(sender, REPAIR_TIMEOUT_MS))
			break;
		series_stop(&series, 1);
		if (receiver)
			ops->poll(receiver);
	}
	finish(&series);
}
