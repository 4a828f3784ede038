// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Injects faults while the ranks of two hosts stream checked data.
 *
 * Host 0 chooses the faults and gives the verdict.  For what a host cannot do
 * to itself it prints a line that starts with "operator:", on which lab/soak acts.
 */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "lib/dice.h"
#include "lib/referee.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/*
 * A brief fault may also strike in the middle of a lasting one.  The other kinds wait until
 * all has healed, so that any harm is theirs.  A halt needs the wire's extension, and a
 * fatal fault ends the job.
 */
struct fault {
	const char *name;
	void (*inject)(void);
	unsigned int weight;
	enum { LASTING, BRIEF, SOLITARY, HALT, FATAL } kind;
	unsigned int injected;
};

static unsigned int min_minutes, min_faults, min_writes, min_repairs, dice, faults_injected;
static unsigned int repairs_by_rkey, repairs_by_netlink;
static __u64 start_ms;
static int slowest_exit_ms, slowest_removal_ms, slowest_failure_ms, slowest_bystander_ms;
static bool verbose;

static void inject_brief_fault(void);

static void note_slowest(int *slowest_ms, int ms)
{
	if (ms > *slowest_ms)
		*slowest_ms = ms;
}

static bool host_0_failed(void)
{
	return ranks_in_state(0, STREAM_FAILED) == referee.ranks;
}

static bool both_failed(void)
{
	return host_0_failed() && ranks_in_state(1, STREAM_FAILED) == referee.ranks;
}

static void nap(unsigned int min_ms, unsigned int max_ms)
{
	usleep(1000 * roll_between(&dice, min_ms, max_ms));
}

/* Lets a fault last, and now and then adds another. */
static void hold(unsigned int min_ms, unsigned int max_ms)
{
	nap(min_ms / 2, max_ms / 2);
	if (one_in(&dice, 2))
		inject_brief_fault();
	nap(min_ms / 2, max_ms / 2);
}

static int any_side(void)
{
	return roll(&dice, 2);
}

static void wrong_rkey(void)
{
	int side = any_side();

	order(side, WRONG_RKEY, roll(&dice, referee.ranks), 0);
}

static void remap(void)
{
	int side = any_side();

	order(side, REMAP, roll(&dice, referee.ranks), 0);
}

static void kill_rank(void)
{
	int side = any_side(), rank = roll(&dice, referee.ranks);

	/* The job would end with the last rank that has joined it. */
	while (ranks_in_state(side, STREAM_STARTING) == referee.ranks - 1 &&
	       crew.boards[side][rank].state != STREAM_STARTING)
		rank = (rank + 1) % referee.ranks;
	note_slowest(&slowest_exit_ms, order(side, KILL, rank, 0));
}

static void stop_rank(void)
{
	int side = any_side(), rank = roll(&dice, referee.ranks);

	order(side, SIGNAL, rank, SIGSTOP);
	if (one_in(&dice, 2))
		wrong_rkey();
	nap(50, 800);
	order(side, SIGNAL, rank, SIGCONT);
}

static void set_stopped(int side, int rank, bool stopped)
{
	order(side, SIGNAL, rank, stopped ? SIGSTOP : SIGCONT);
}

static void set_frozen(int side, int rank, bool frozen)
{
	order(side, FREEZE, rank, frozen);
}

static void check_bystanders(int side, int rank)
{
	note_slowest(&slowest_bystander_ms, expect_bystanders(side, rank));
}

/* Sends a rank that does not run more than its ring holds, and perhaps breaks a lane. */
static void halt_rank(void (*set_halted)(int side, int rank, bool halted))
{
	int side = any_side(), rank = roll(&dice, referee.ranks);
	enum { NO_REPAIR, REPAIR_AMID_WRITES, REPAIR_WHEN_FULL } repair = roll(&dice, 3);
	__u64 pauses = total(COUNT_PAUSES);

	save_windows(!side, 1 << rank);
	set_halted(side, rank, true);
	order(!side, SAVE, 0, 1 << rank);
	/* Writes that fail are not repeated yet, so too few may arrive for a pause. */
	if (repair != REPAIR_AMID_WRITES && has_small_ring(rank))
		expect_count_above(COUNT_PAUSES, pauses, "nobody is paused for the halted rank");
	if (repair != NO_REPAIR)
		force_repair(!side, roll(&dice, referee.ranks), ORDER_WRONG_RKEY);
	check_bystanders(side, rank);
	order(!side, SAVE, 0, 0);
	set_halted(side, rank, false);
}

static void long_stop(void)
{
	halt_rank(set_stopped);
}

static void freeze_rank(void)
{
	halt_rank(set_frozen);
}

/* The repair has to finish while nobody on that host reads a ring. */
static void freeze_job(void)
{
	int side = any_side(), all = (1 << referee.ranks) - 1;
	__u64 pauses = total(COUNT_PAUSES), repairs;

	save_windows(!side, all);
	set_frozen(side, WHOLE_JOB, true);
	/* The windows of rank 0 are kept for the write that breaks the lane. */
	order(!side, SAVE, 1, all);
	expect_count_above(COUNT_PAUSES, pauses, "nobody is paused for the frozen job");
	repairs = total(COUNT_REPAIRS);
	order(!side, WRONG_RKEY, roll(&dice, referee.ranks), 0);
	order(!side, SAVE, 0, 0);
	expect_count_above(COUNT_REPAIRS, repairs, "the repair waits for the frozen job");
	set_frozen(side, WHOLE_JOB, false);
}

static void fork_and_kill(void)
{
	int side = any_side(), rank = roll(&dice, referee.ranks);

	order(side, FORK, rank, 0);
	nap(0, 100);
	note_slowest(&slowest_exit_ms, order(side, ORPHAN, rank, 0));
	check_bystanders(side, rank);
	order(side, REVIVE, rank, 0);
	expect_flow();
	order(side, KILL_HELPER, rank, 0);
}

/* The first host's new job meets the other's old one.  Half of the time, writes are under way. */
static void restart_job(void)
{
	int side = any_side();

	if (one_in(&dice, 2))
		settle_writes();
	order(side, RESTART, 0, 0);
	nap(0, 100);
	order(!side, RESTART, 0, 0);
}

static void squeeze_rank(void)
{
	int side = any_side(), rank = roll(&dice, referee.ranks);

	order(side, SQUEEZE, rank, roll_between(&dice, 50, 100));
	check_bystanders(side, rank);
	order(side, RELAX, rank, 0);
}

/* In one direction, so that a write may arrive while its acknowledgment does not. */
static void disturb(int loss_percent, int delay_ms, unsigned int max_ms)
{
	int side = any_side();

	order(side, DISTURB, loss_percent, delay_ms);
	hold(100, max_ms);
	order(side, DISTURB, 0, 0);
}

static void packet_loss(void)
{
	disturb(roll_between(&dice, 1, 30), 0, 800);
}

static void packet_delay(void)
{
	disturb(0, roll_between(&dice, 1, 200), 800);
}

static void one_way_outage(void)
{
	disturb(100, 0, 4000);
}

static void link_loss(void)
{
	for_each_side(side)
		order(side, DISTURB, 100, 0);
	hold(100, 4000);
	for_each_side(side)
		order(side, DISTURB, 0, 0);
}

static void address_added(void)
{
	int side = any_side();

	order(side, SPARE_ADDRESS, true, 0);
	nap(50, 300);
	order(side, SPARE_ADDRESS, false, 0);
}

static void expect_failure(bool (*failed)(void))
{
	__u64 start = now_ms();

	if (!comes_true(failed(), FAILURE_WAIT_MS))
		fail("the connection does not end in EIO");
	note_slowest(&slowest_failure_ms, now_ms() - start);
}

static void replace_device(int side)
{
	note_slowest(&slowest_removal_ms, order(side, REMOVE_DEVICE, 0, 0));
	order(side, ADD_DEVICE, 0, 0);
}

static void device_removal(void)
{
	replace_device(any_side());
	expect_failure(both_failed);
	finish_job();
	start_job();
}

static void set_cable(bool plugged)
{
	printf("operator: %s\n", plugged ? "plug" : "unplug");
	if (!wait_for(file_number("", "/sys/class/net/%s/carrier", crew.partner.netdev) == plugged))
		fail("nobody has moved the cable");
}

/*
 * Without a carrier or a source address rxe fails to transmit, and then leaves
 * the CM's QP in error for good.  So these two faults last until the job has
 * failed, and the next job gets a new device.
 */
static void cable_pulled(void)
{
	set_cable(false);
	expect_failure(both_failed);
	finish_job();
	set_cable(true);
	replace_device(0);
	start_job();
}

static void address_removed(void)
{
	int side = any_side();

	order(side, REMOVE_ADDRESS, 0, 0);
	expect_failure(both_failed);
	finish_job();
	replace_device(side);
	start_job();
}

static void peer_reboot(void)
{
	retire_boards(1);
	printf("operator: reboot\n");
	if (partner_connect(&crew.partner))
		fail("host 1 has not come back");
	expect_failure(host_0_failed);
	drain();
	order(0, STOP, 0, 0);
	start_job();
}

static struct fault faults[] = {
	{ "wrong_rkey",		wrong_rkey,	 400, BRIEF },
	{ "remap",		remap,		 350, BRIEF },
	{ "sigkill",		kill_rank,	 200, BRIEF },
	{ "sigstop",		stop_rank,	  40 },
	{ "long_stop",		long_stop,	  12, HALT },
	{ "freeze",		freeze_rank,	  12, HALT },
	{ "job_freeze",		freeze_job,	   8, HALT },
	{ "fork",		fork_and_kill,	   8, SOLITARY },
	{ "restart",		restart_job,	  12, SOLITARY },
	{ "squeeze",		squeeze_rank,	   8, HALT },
	{ "packet_loss",	packet_loss,	  20 },
	{ "packet_delay",	packet_delay,	  20 },
	{ "one_way_outage",	one_way_outage,	   8 },
	{ "link_loss",		link_loss,	   8 },
	{ "address_added",	address_added,	  20 },
	{ "address_removed",	address_removed,   1, FATAL },
	{ "device_removal",	device_removal,	   2, FATAL },
	{ "cable_pulled",	cable_pulled,	   1, FATAL },
	{ "peer_reboot",	peer_reboot,	   1, FATAL },
};

#define for_each_fault(fault) \
	for ((fault) = faults; (fault) < faults + ARRAY_SIZE(faults); (fault)++)

static void inject(struct fault *fault)
{
	fault->inject();
	fault->injected++;
	faults_injected++;
}

static struct fault *draw_fault(void)
{
	unsigned int sum = 0;
	struct fault *fault;
	int ticket;

	for_each_fault(fault)
		sum += fault->weight;
	ticket = roll(&dice, sum);
	for (fault = faults; ticket >= fault->weight; fault++)
		ticket -= fault->weight;
	return fault;
}

static void inject_brief_fault(void)
{
	struct fault *fault = draw_fault();

	if (fault->kind == BRIEF)
		inject(fault);
}

static double minutes(void)
{
	return (now_ms() - start_ms) / 60000.0;
}

static void print_totals(void)
{
	printf("%.1f minutes, %u faults, %llu writes: %llu lost, %llu duplicated, %llu corrupt\n",
	       minutes(), faults_injected, total(COUNT_WRITES), total(COUNT_LOST),
	       total(COUNT_DUPLICATED), total(COUNT_CORRUPT));
}

static void print_repairs(void)
{
	printf("%u repairs failed %llu writes in flight: %u by a wrong rkey, %u by netlink\n",
	       repairs_by_rkey + repairs_by_netlink, total(COUNT_CASUALTIES), repairs_by_rkey,
	       repairs_by_netlink);
	print_totals();
}

static void print_summary(void)
{
	const struct fault *fault;

	for_each_fault(fault)
		printf("  %-16s %6u\n", fault->name, fault->injected);
	printf("failed writes: %llu posted again, %llu had arrived\n", total(COUNT_RESUBMITTED),
	       total(COUNT_ARRIVED_ANYWAY));
	printf("slowest: exit on SIGKILL %d ms, device removal %d ms, EIO %d ms (timeout %d s)\n",
	       slowest_exit_ms, slowest_removal_ms, slowest_failure_ms, STREAM_RECONNECT_S);
	printf("slowest: a window between all bystanders %d ms\n", slowest_bystander_ms);
	print_totals();
}

static void print_progress(void)
{
	static unsigned int reported_minutes;

	if (minutes() >= reported_minutes + 1) {
		reported_minutes = minutes();
		print_totals();
	}
}

static void soak_step(struct fault *fault)
{
	__u64 start = now_ms(), injected;

	referee.doing = fault->name;
	if (fault->kind != BRIEF && fault->kind != LASTING)
		expect_flow();
	inject(fault);
	injected = now_ms();
	/* Most brief faults are followed by the next before all has healed. */
	if (fault->kind == BRIEF && !one_in(&dice, 6))
		nap(20, 200);
	else
		expect_flow();
	if (verbose)
		printf("%s for %llu ms, and a pause of %llu ms\n", referee.doing, injected - start,
		       now_ms() - injected);
	print_progress();
}

/* Without the wire's extension, a rank that is behind stalls its lanes by design. */
static void leave_out_halts(void)
{
	unsigned int weight_left = 0;
	struct fault *fault;

	for_each_fault(fault) {
		if (fault->kind == HALT && fault->weight) {
			printf("%s is left out, as extend_wire is off\n", fault->name);
			fault->weight = 0;
		}
		weight_left += fault->weight;
	}
	if (!weight_left)
		fail("no fault is left");
}

static void inject_all_kinds(void)
{
	struct fault *fault;

	/* Even the shortest run has every kind of fault. */
	for_each_fault(fault)
		if (fault->weight)
			soak_step(fault);
	while (minutes() < min_minutes || faults_injected < min_faults ||
	       total(COUNT_WRITES) < min_writes)
		soak_step(draw_fault());
}

static void stream_until(__u64 writes)
{
	while (total(COUNT_WRITES) < writes) {
		expect_flow();
		print_progress();
	}
}

/* A repair counts only if it has failed a write that was posted with the right key. */
static void try_repair(void)
{
	bool by_netlink = faults_injected++ % 2;
	__u64 casualties = total(COUNT_CASUALTIES);
	int side = any_side();

	force_repair(side, roll(&dice, referee.ranks),
		     by_netlink ? ORDER_RECONNECT : ORDER_WRONG_RKEY);
	expect_flow();
	if (total(COUNT_CASUALTIES) > casualties)
		++*(by_netlink ? &repairs_by_netlink : &repairs_by_rkey);
	if (faults_injected > 10 * min_repairs)
		fail("too few repairs meet writes in flight");
}

/* Spreads the repairs evenly over the writes. */
static void inject_repairs(void)
{
	unsigned int done;

	referee.doing = "a repair";
	while ((done = repairs_by_rkey + repairs_by_netlink) < min_repairs) {
		stream_until((__u64)min_writes * done / min_repairs);
		try_repair();
		print_progress();
	}
	stream_until(min_writes);
}

static void soak(void)
{
	printf("seed %u, %u ranks on each host\n", referee.seed, referee.ranks);
	dice = referee.seed;
	start_ms = now_ms();
	if (param_get("extend_wire") <= 0 && !min_repairs)
		leave_out_halts();
	start_job();
	expect_flow();
	if (min_repairs)
		inject_repairs();
	else
		inject_all_kinds();
	referee.doing = "the end";
	expect_flow();
	finish_job();
	order(1, QUIT, 0, 0);
	referee.print_summary();
}

static void keep_only(const char *name)
{
	struct fault *fault;
	bool known = false;

	for_each_fault(fault) {
		fault->weight = !strcmp(fault->name, name);
		known |= fault->weight;
	}
	if (known)
		return;
	fprintf(stderr, "no fault is called \"%s\"; there are:", name);
	for_each_fault(fault)
		fprintf(stderr, " %s", fault->name);
	fprintf(stderr, "\n");
	exit(EXIT_FAILURE);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "minutes", required_argument, NULL, 'm' },
		{ "faults", required_argument, NULL, 'f' },
		{ "writes", required_argument, NULL, 'w' },
		{ "repairs", required_argument, NULL, 'p' },
		{ "seed", required_argument, NULL, 's' },
		{ "ranks", required_argument, NULL, 'r' },
		{ "only", required_argument, NULL, 'o' },
		{ "verbose", no_argument, NULL, 'v' },
		{}
	};
	int option;

	referee.seed = fresh_seed();
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'm')
			min_minutes = parse_count("--minutes", optarg);
		else if (option == 'f')
			min_faults = parse_count("--faults", optarg);
		else if (option == 'w')
			min_writes = parse_count("--writes", optarg);
		else if (option == 'p')
			min_repairs = parse_count("--repairs", optarg);
		else if (option == 's')
			referee.seed = parse_count("--seed", optarg);
		else if (option == 'r')
			referee.ranks = parse_count("--ranks", optarg);
		else if (option == 'o')
			keep_only(optarg);
		else if (option == 'v')
			verbose = true;
		else
			break;
	}
	if (option != -1 || optind < argc)
		errx(EXIT_FAILURE, "options: --writes N --seed N --ranks N, and %s",
		     "--minutes N --faults N --only FAULT --verbose or --repairs N");
	/* A job ends with its last rank, so one must be left when another is killed. */
	if (referee.ranks < 2 || referee.ranks > STREAM_MAX_RANKS)
		errx(EXIT_FAILURE, "--ranks must be from 2 to %d", STREAM_MAX_RANKS);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	parse_options(argc, argv);
	referee.print_summary = min_repairs ? print_repairs : print_summary;
	crew_init(&crew);
	if (crew.partner.side)
		return crew_serve(&crew) ? EXIT_FAILURE : EXIT_SUCCESS;
	soak();
	return EXIT_SUCCESS;
}
