// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A file belongs to the address space that attached it. */
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "rv_harness.h"

#define AFTER_EXEC	"--after-exec"

/* Requests that would succeed for the owner. */
struct requests {
	int fd;
	struct rv_mem_params reg;
	struct rv_dereg_params_in dereg;
	struct rv_post_write_params post;
};

static struct requests client_requests(void)
{
	return (struct requests){
		.fd = client.rank.fd,
		.reg = region_reg_params(client.buf.addr, PAGE, ACCESS_RECV),
		.dereg = region_dereg_params(&client.buf),
		.post = numbered_write(&client, &server, 0),
	};
}

/* How many of the five commands of an owner give @result. */
static int commands_giving(int result, struct requests requests)
{
	struct rv_batch_write write = batch_entry(requests.post);
	struct rank rank = { .fd = requests.fd };
	struct rv_batch_result batch_result;

	return (rank_ioctl(&rank, RV_IOCTL_REG_MEM, &requests.reg) == result) +
	       (rank_ioctl(&rank, RV_IOCTL_DEREG_MEM, &requests.dereg) == result) +
	       (rank_evict(&rank, &rank, 1) == result) +
	       (rank_ioctl(&rank, RV_IOCTL_POST_RDMA_WR_IMMED, &requests.post) == result) +
	       (rank_post_batch(&rank, &write, &batch_result, 1) == (result ?: 1));
}

static bool all_are_refused(struct requests requests)
{
	return commands_giving(-EINVAL, requests) == 5;
}

static void expect_owner_unharmed(struct __test_metadata *_metadata)
{
	EXPECT_EQ(0, ends_exchange(&client, &server));
	EXPECT_EQ(0, region_dereg(&client.buf));
}

static void *count_successes(void *count)
{
	*(int *)count = commands_giving(0, client_requests());
	return NULL;
}

TEST_F(linked, another_thread_is_the_owner_too)
{
	pthread_t thread;
	int successes;

	ASSERT_EQ(0, pthread_create(&thread, NULL, count_successes, &successes));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(5, successes);
}

TEST_F(linked, a_child_is_refused)
{
	if (in_child(_metadata))
		_exit(!all_are_refused(client_requests()));
	expect_owner_unharmed(_metadata);
}

TEST_F(fresh, the_owner_is_refused_after_exec)
{
	struct requests requests;
	int fds[2];

	if (!in_child(_metadata))
		return;
	ASSERT_EQ(0, ends_connect(&server, &client));
	requests = client_requests();
	ASSERT_EQ(0, fcntl(server.rank.fd, F_SETFD, 0) | fcntl(client.rank.fd, F_SETFD, 0));
	ASSERT_EQ(0, pipe(fds));
	ASSERT_EQ(sizeof(requests), write(fds[1], &requests, sizeof(requests)));
	ASSERT_EQ(STDIN_FILENO, dup2(fds[0], STDIN_FILENO));
	ASSERT_EQ(0, execl("/proc/self/exe", "rv_owner_test", AFTER_EXEC, NULL));
}

/* Sends or receives @requests, of which the descriptor travels as SCM_RIGHTS. */
static bool pass_requests(int sock, struct requests *requests, bool sending)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { requests, sizeof(*requests) };
	struct msghdr msg = {
		.msg_iov = &data, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	ssize_t len;

	memcpy(CMSG_DATA(&control.header), &requests->fd, sizeof(int));
	len = sending ? sendmsg(sock, &msg, 0) : recvmsg(sock, &msg, 0);
	memcpy(&requests->fd, CMSG_DATA(&control.header), sizeof(int));
	return len == sizeof(*requests);
}

TEST_F(fresh, the_receiver_of_a_descriptor_is_refused)
{
	struct requests requests = {};
	int socks[2], status;
	pid_t stranger;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socks));
	stranger = fork();
	if (!stranger) {
		close(socks[0]);
		_exit(!pass_requests(socks[1], &requests, false) || !all_are_refused(requests));
	}
	ASSERT_EQ(0, ends_connect(&server, &client));
	requests = client_requests();
	ASSERT_TRUE(pass_requests(socks[0], &requests, true));
	ASSERT_EQ(stranger, waitpid(stranger, &status, 0));
	EXPECT_EQ(0, status);
	expect_owner_unharmed(_metadata);
}

TEST_F(fresh, a_file_that_outlives_its_owner_drops_its_idle_regions)
{
	ASSERT_EQ(0, rank_open(&client.rank));
	if (in_child(_metadata))
		_exit(rank_attach(&client.rank) || region_alloc(&client.buf, &client.rank, PAGE) ||
		      region_dereg(&client.buf));
	EXPECT_EQ(1, rank_cache_stats(&client.rank).max_count);
	EXPECT_TRUE(wait_for(!rank_cache_stats(&client.rank).count));
	EXPECT_EQ(-EINVAL, region_alloc(&client.buf, &client.rank, PAGE));
}

TEST_F(fresh, a_rank_killed_with_writes_in_flight_exits_and_the_job_goes_on)
{
	const __u32 limit = STALL_WRITES + 16;
	struct end victim;
	int status;
	pid_t pid;

	let_rings_stall_lanes(_metadata);
	ASSERT_EQ(0, ends_stall(&client, &server));
	pid = fork();
	if (!pid) {
		if (end_join(&victim, &client))
			_exit(1);
		pattern_fill(victim.buf.addr, NUMBERED_LEN, 1);
		_exit(post_numbered(&victim, &server, STALL_WRITES, limit) || raise(SIGKILL));
	}
	/* Its writes cannot complete before the reads below, so an exit that waited would hang. */
	ASSERT_TRUE(wait_for(waitpid(pid, &status, WNOHANG) == pid));
	EXPECT_EQ(SIGKILL, status);

	EXPECT_EQ(0, ends_resume(&client, &server));
	EXPECT_EQ(0, take_arrivals(&server, STALL_WRITES, limit));
	EXPECT_TRUE(pattern_matches(server.buf.addr, NUMBERED_LEN, 1));
	EXPECT_EQ(0, ends_exchange(&client, &server));
	EXPECT_EQ(1, conn_count(&client.conn, 0));
}

int main(int argc, char **argv)
{
	struct requests requests;

	if (argc != 2 || strcmp(argv[1], AFTER_EXEC))
		return test_harness_run(argc, argv);
	return read(STDIN_FILENO, &requests, sizeof(requests)) != sizeof(requests) ||
	       !all_are_refused(requests);
}
