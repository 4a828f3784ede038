// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "crew.h"
#include "netlink.h"

#define BOARDS_SIZE	(STREAM_MAX_RANKS * sizeof(struct stream_board))
#define SPARE_HOST	100
/* Low enough that the windows of two senders get a rank with a small ring paused. */
#define MAX_BACKLOG	8

struct order {
	enum order_type type;
	int args[2];
};

static pid_t crew_pid;
static long long old_max_backlog;

/* The result lasts until the next call.  The hosts take turns at being the server. */
static const char *job_address(const struct crew *crew, int host)
{
	static char ip[INET_ADDRSTRLEN];
	__u8 job = crew->job.key;

	snprintf(ip, sizeof(ip), "172.20.%u.%u", job, (__u8)((host ^ (job & 1)) + 2));
	return ip;
}

static int set_address(struct crew *crew, int host, bool present)
{
	const char *ip = job_address(crew, host + crew->partner.side);
	int ret = (present ? address_add : address_del)(crew->partner.netdev, ip);

	/* A job leaves its address behind, as the CM may still be answering from it. */
	return ret == -EEXIST ? 0 : ret;
}

static int count_objects(const struct crew *crew)
{
	const char *dev = crew->partner.node.dev;

	return rdma_count(dev, "qp") + rdma_count(dev, "cq") + rdma_count(dev, "mr") +
	       rdma_count(dev, "pd");
}

static int start_rank(struct crew *crew, unsigned int number)
{
	struct stream_board *board = &crew->live_boards[number];

	board->life++;
	board->state = STREAM_STARTING;
	board->drain = false;
	crew->pids[number] = fork();
	if (crew->pids[number])
		return crew->pids[number] < 0 ? -errno : 0;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	partner_close(&crew->partner);
	if (crew_cgroup_enter(number))
		errx(EXIT_FAILURE, "rank %u cannot enter its cgroup", number);
	stream_run(&crew->job, number, board);
	_exit(EXIT_FAILURE);
}

/* Returns the ms that the child took to exit. */
static int kill_child(pid_t pid)
{
	__u64 start = now_ms();
	int status;

	kill(pid, SIGKILL);
	if (!wait_for(waitpid(pid, &status, WNOHANG) == pid))
		return -ETIMEDOUT;
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? now_ms() - start : -ECHILD;
}

static int replace_rank(struct crew *crew, unsigned int number)
{
	int took_ms = kill_child(crew->pids[number]);

	return took_ms < 0 ? took_ms : start_rank(crew, number) ?: took_ms;
}

static int fork_helper(struct stream_board *board)
{
	board->helper = 0;
	board->ordered.forks++;
	return wait_for(board->helper) ? 0 : -ETIMEDOUT;
}

static bool is_orphaned(const struct stream_board *board)
{
	char text[4096];

	return file_read(text, sizeof(text), "/proc/%d/fdinfo/%d", board->helper,
			 board->rv_fd) > 0 && strstr(text, "rv-state:\torphaned");
}

static int orphan_helper(struct crew *crew, unsigned int number)
{
	int took_ms = kill_child(crew->pids[number]);

	return took_ms < 0 || wait_for(is_orphaned(&crew->live_boards[number])) ? took_ms : -EBUSY;
}

static int start_ranks(struct crew *crew)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < crew->job.ranks; i++)
		ret = start_rank(crew, i);
	return ret;
}

static int kill_ranks(struct crew *crew)
{
	for (unsigned int i = 0; i < crew->job.ranks; i++)
		kill(crew->pids[i], SIGKILL);
	for (unsigned int i = 0; i < crew->job.ranks; i++) {
		int ret = kill_child(crew->pids[i]);

		if (ret < 0)
			return ret;
	}
	return 0;
}

static int start_job(struct crew *crew, int number, int ranks)
{
	int side = crew->partner.side;

	crew->job.key = number;
	crew->job.run = 0;
	crew->job.ranks = ranks;
	memset(crew->live_boards, 0, BOARDS_SIZE);
	return set_address(crew, 0, true) ?:
	       partner_find_node(&crew->partner, &crew->job.local, job_address(crew, side)) ?:
	       node_remote(&crew->job.remote, job_address(crew, !side)) ?: start_ranks(crew);
}

static int stop_job(struct crew *crew)
{
	return kill_ranks(crew) ?: wait_for(count_objects(crew) == crew->idle_objects) ? 0 : -EBUSY;
}

static int restart_job(struct crew *crew)
{
	crew->job.run++;
	return kill_ranks(crew) ?: start_ranks(crew);
}

static int remove_device(struct crew *crew)
{
	__u64 start = now_ms();

	return rdma_del(crew->partner.node.dev) ?: now_ms() - start;
}

static int obey(struct crew *crew, const struct order *order)
{
	const int *args = order->args;

	switch (order->type) {
	case ORDER_START:
		return start_job(crew, args[0], args[1]);
	case ORDER_DRAIN:
		for (unsigned int i = 0; i < crew->job.ranks; i++)
			crew->live_boards[i].drain = true;
		return 0;
	case ORDER_STOP:
		return stop_job(crew);
	case ORDER_RESTART:
		return restart_job(crew);
	case ORDER_KILL:
		return replace_rank(crew, args[0]);
	case ORDER_FORK:
		return fork_helper(&crew->live_boards[args[0]]);
	case ORDER_ORPHAN:
		return orphan_helper(crew, args[0]);
	case ORDER_REVIVE:
		return start_rank(crew, args[0]);
	case ORDER_KILL_HELPER:
		return kill_child(crew->live_boards[args[0]].helper);
	case ORDER_FREEZE:
		return crew_cgroup_freeze(args[0], args[1]);
	case ORDER_SQUEEZE:
		return crew_cgroup_squeeze(args[0], args[1]);
	case ORDER_RELAX:
		return crew_cgroup_relax(args[0]);
	case ORDER_SAVE:
		/* A rank must not see its window released before it sees it rationed. */
		for (unsigned int i = 0; i < crew->job.ranks; i++) {
			crew->live_boards[i].ration = args[1];
			__atomic_store_n(&crew->live_boards[i].save, args[0], __ATOMIC_RELEASE);
		}
		return 0;
	case ORDER_SIGNAL:
		return kill(crew->pids[args[0]], args[1]) ? -errno : 0;
	case ORDER_WRONG_RKEY:
		crew->live_boards[args[0]].ordered.wrong_rkeys++;
		return 0;
	case ORDER_RECONNECT:
		crew->live_boards[args[0]].ordered.reconnects++;
		return 0;
	case ORDER_REMAP:
		crew->live_boards[args[0]].ordered.remaps++;
		return 0;
	case ORDER_DISTURB:
		return netem_set(crew->partner.netdev, args[0], args[1]);
	case ORDER_REMOVE_ADDRESS:
		return set_address(crew, 0, false);
	case ORDER_SPARE_ADDRESS:
		return set_address(crew, SPARE_HOST, args[0]);
	case ORDER_REMOVE_DEVICE:
		return remove_device(crew);
	case ORDER_ADD_DEVICE:
		return rxe_add(crew->partner.node.dev, crew->partner.netdev);
	default:
		return 0;
	}
}

static void restore_host(void)
{
	/* The ranks inherit this handler. */
	if (getpid() != crew_pid)
		return;
	crew_cgroup_remove();
	if (old_max_backlog >= 0)
		param_set("max_backlog", old_max_backlog);
}

static void prepare_host(void)
{
	crew_pid = getpid();
	old_max_backlog = param_get("max_backlog");
	/* A driver without this parameter pauses nobody. */
	if (old_max_backlog >= 0 && param_set("max_backlog", MAX_BACKLOG))
		errx(EXIT_FAILURE, "cannot set rv's max_backlog");
	atexit(restore_host);
	if (crew_cgroup_create())
		errx(EXIT_FAILURE, "needs the memory controller under cgroup2 at /sys/fs/cgroup");
	/* The helper of a killed rank becomes a child of this process. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void crew_init(struct crew *crew)
{
	const char *lack = partner_init(&crew->partner);
	int ret;

	if (lack)
		errx(EXIT_FAILURE, "%s", lack);
	prepare_host();
	crew->live_boards = mmap(NULL, BOARDS_SIZE, PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (crew->live_boards == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	crew->job.control_addr = crew->partner.control_addr;
	crew->idle_objects = count_objects(crew);
	ret = partner_connect(&crew->partner);
	if (ret)
		errx(EXIT_FAILURE, "cannot reach the other host: %s", strerror(-ret));
}

int crew_order(struct crew *crew, int side, enum order_type type, int arg0, int arg1)
{
	struct order order = { type, { arg0, arg1 } };
	int result;

	if (side)
		return partner_send(&crew->partner, &order, sizeof(order)) ?:
		       partner_recv(&crew->partner, &result, sizeof(result)) ?:
		       partner_recv(&crew->partner, crew->boards[1], BOARDS_SIZE) ?: result;
	result = obey(crew, &order);
	memcpy(crew->boards[0], crew->live_boards, BOARDS_SIZE);
	return result;
}

int crew_serve(struct crew *crew)
{
	struct order order;
	int result, ret;

	do {
		ret = partner_recv(&crew->partner, &order, sizeof(order));
		if (ret)
			return ret;
		result = obey(crew, &order);
		ret = partner_send(&crew->partner, &result, sizeof(result)) ?:
		      partner_send(&crew->partner, crew->live_boards, BOARDS_SIZE);
	} while (!ret && order.type != ORDER_QUIT);
	return ret;
}
