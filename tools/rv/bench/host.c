// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The machine under the benchmark: its nodes, its memory and its scheduler. */
#include <errno.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "bench.h"

#define SETTLE_US	100000
#define NAP_US		1000
#define MOST_YIELDS	5000
#define LONGEST_GID_GAP	16

static uint64_t spun_ns;

static bool same_kind(const struct rv_port *a, const struct rv_port *b)
{
	return a->link == b->link && !strchr(a->address, ':') == !strchr(b->address, ':');
}

/* Nodes must be asked for in order. */
void find_node(unsigned int number, struct rv_port *port)
{
	static struct rv_port last;
	char name[sizeof(port->device) + 32];

	port->size = sizeof(*port);
	if (!number || number < settings.port_count) {
		must(rv_find_port(settings.port_count ? settings.ports[number] :
				  settings.listening ? settings.host : NULL, port));
		last = *port;
		return;
	}
	for (unsigned int step = 1; step <= LONGEST_GID_GAP; step++) {
		snprintf(name, sizeof(name), "%s/%u/%u", last.device, last.number,
			 last.gid_index + step);
		if (!rv_find_port(name, port) && same_kind(port, &last)) {
			last = *port;
			return;
		}
	}
	errx(EXIT_FAILURE, "found only %u local nodes; add addresses, or name more with --port",
	     number);
}

static struct rv_endpoint *attach(const struct rv_port *port, const char *job_key,
				  uint32_t ring_size, uint32_t cache_mib, uint32_t flags)
{
	struct rv_options options = {
		.size = sizeof(options),
		.flags = flags,
		.job_key = job_key,
		.job_key_len = strlen(job_key),
		.qps_per_peer = QPS,
		.ring_size = ring_size,
		.cache_mib = cache_mib,
	};
	struct rv_endpoint *endpoint;

	must(rv_open(port, &options, &endpoint));
	return endpoint;
}

struct rv_endpoint *open_rank_in(const struct rv_port *port, const char *job_key)
{
	return attach(port, job_key, PSM3_RING, 0, 0);
}

struct rv_endpoint *open_rank_with(const struct rv_port *port, uint32_t ring_size,
				   uint32_t cache_mib, uint32_t flags)
{
	return attach(port, "rv-bench", ring_size, cache_mib, flags);
}

struct rv_endpoint *open_rank(const struct rv_port *port, uint32_t ring_size, uint32_t cache_mib)
{
	return open_rank_with(port, ring_size, cache_mib, 0);
}

/* Adds up the numbers that follow @key, after @skip others, in the lines that start with it. */
static int64_t sum_of(const char *path, const char *key, int skip)
{
	FILE *file = fopen(path, "r");
	int64_t sum = 0;
	char line[512];

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		char *text = line + strspn(line, " ");

		if (strncmp(text, key, strlen(key)))
			continue;
		text += strlen(key);
		for (int i = 0; i < skip; i++)
			strtoll(text, &text, 10);
		sum += strtoll(text, NULL, 10);
	}
	fclose(file);
	return sum;
}

/* Memory that is neither free, nor a process's, nor a file's; up to a constant. */
int64_t kernel_bytes(void)
{
	int64_t other_kib;

	/* Let deferred work allocate and free, then fold the per-CPU counters (root only). */
	usleep(SETTLE_US);
	if (!access("/proc/sys/vm/stat_refresh", R_OK))
		sum_of("/proc/sys/vm/stat_refresh", "", 0);
	other_kib = sum_of("/proc/meminfo", "MemFree:", 0) +
		    sum_of("/proc/meminfo", "AnonPages:", 0) +
		    sum_of("/proc/meminfo", "Cached:", 0) + sum_of("/proc/meminfo", "Buffers:", 0);
	return -other_kib * KIB - sum_of("/proc/zoneinfo", "count:", 0) * getpagesize();
}

/* The REQs and REPs that the CM has sent again for want of an answer, on all ports. */
int64_t cm_messages_resent(void)
{
	int64_t sum = 0;
	glob_t counters;

	if (glob("/sys/class/infiniband/*/ports/*/cm_tx_retries/re[pq]", 0, NULL, &counters))
		errx(EXIT_FAILURE, "the CM has no counters in sysfs");
	for (char **path = counters.gl_pathv; *path; path++)
		sum += sum_of(*path, "", 0);
	globfree(&counters);
	return sum;
}

/* The time for which any task has run.  It is booked when a task leaves its CPU. */
uint64_t busy_ns(void)
{
	usleep(1);
	return sum_of("/proc/schedstat", "cpu", 7);
}

void hold_cpu(bool hold)
{
	struct sched_param param = { .sched_priority = hold };

	if (settings.waiting == WAIT_YIELD &&
	    sched_setscheduler(0, hold ? SCHED_FIFO : SCHED_OTHER, &param))
		err(EXIT_FAILURE, "--wait yield needs root");
}

static bool is_unbound_worker(const char *comm_path)
{
	FILE *file = fopen(comm_path, "r");
	unsigned int pool;
	bool found;

	if (!file)
		return false;
	found = fscanf(file, "kworker/u%u:", &pool) == 1;
	fclose(file);
	return found;
}

/* High-priority pools are left alone: a driver's completions may run there. */
static bool schedule_unbound_workers(int policy)
{
	struct sched_param param = { .sched_priority = policy == SCHED_FIFO };
	bool allowed = true;
	glob_t tasks;

	if (glob("/proc/[0-9]*/comm", 0, NULL, &tasks))
		return false;
	for (char **path = tasks.gl_pathv; *path; path++) {
		pid_t pid = atoi(*path + strlen("/proc/"));

		if (is_unbound_worker(*path) && !getpriority(PRIO_PROCESS, pid) &&
		    sched_setscheduler(pid, policy, &param) && errno != ESRCH)
			allowed = false;
	}
	globfree(&tasks);
	return allowed;
}

static void restore_unbound_workers(void)
{
	schedule_unbound_workers(SCHED_OTHER);
}

void boost_unbound_workers(void)
{
	sigset_t all;

	/* A signal would end this process with the workers still boosted. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	atexit(restore_unbound_workers);
	if (!schedule_unbound_workers(SCHED_FIFO))
		errx(EXIT_FAILURE, "--boost needs root");
}

/*
 * The scheduler now and then lets a process that yields spin while kernel
 * threads have work, which is no cost of the driver's.
 */
static void discount_spinning(struct wait *wait)
{
	uint64_t own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (wait->own_ns)
		spun_ns += own_ns - wait->own_ns;
	wait->own_ns = own_ns;
}

uint64_t working_ns(void)
{
	return now_ns() - spun_ns;
}

void keep_waiting(struct wait *wait)
{
	/* Most waits end after one yield, and reading clocks would add to them. */
	if (!wait->steps++ && settings.waiting == WAIT_YIELD) {
		sched_yield();
		return;
	}
	if (!wait->since)
		wait->since = now_ns();
	else if (now_ns() - wait->since > PATIENCE_MS * NS_PER_MS)
		errx(EXIT_FAILURE, "nothing has happened for %d s", PATIENCE_MS / 1000);

	/* A wait for a timeout would take an emulator minutes to spin through. */
	if (settings.waiting == WAIT_YIELD && wait->steps < MOST_YIELDS) {
		discount_spinning(wait);
		sched_yield();
	} else if (settings.waiting != WAIT_SPIN) {
		usleep(NAP_US);
	}
}
