// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "batch.h"

#define CGROUPS "/sys/fs/cgroup"

static pid_t case_pid(void)
{
	static pid_t pid;

	if (!pid)
		pid = getpid();
	return pid;
}

uid_t case_user(int number)
{
	return 100000 + 4 * case_pid() + number;
}

char *case_batch_job(void)
{
	return text("%d", case_pid());
}

void as_first_user(void)
{
	become(case_user(0));
}

void as_second_user(void)
{
	become(case_user(1));
}

static void move_to(const char *directory)
{
	int fd = open(text("%s/cgroup.procs", directory), O_WRONLY | O_CLOEXEC);

	CHECK_EQ(write(fd, "0", 1), 1);
	close(fd);
}

static void remove_cgroup(int status __attribute__((unused)), void *directory)
{
	if (getpid() != case_pid())
		return;
	move_to(CGROUPS);
	rmdir(directory);
}

void enter_cgroup(const char *path)
{
	char *directory = text(CGROUPS "%s/", path);

	case_pid();
	for (char *end = directory + strlen(CGROUPS); (end = strchr(end + 1, '/'));) {
		char *parent = strndup(directory, end - directory);

		if (!mkdir(parent, 0755))
			CHECK_OK(on_exit(remove_cgroup, parent));
	}
	move_to(directory);
}

char *enter_slurm_job(void)
{
	char *path = text("/system.slice/slurmstepd.scope/job_%s/step_0/user/task_0",
			  case_batch_job());

	enter_cgroup(path);
	return path;
}

/* A job belongs to the real user, so the test can stay root in effect. */
void open_as(struct end *end, int node, uid_t uid)
{
	CHECK_OK(setresuid(uid, 0, 0));
	end_open(end, node_address(node));
	CHECK_OK(setresuid(0, 0, 0));
}

/* librv would refuse an address that shows other options.  PSM3 has no such check. */
void add_unchecked(struct end *end, const struct end *other)
{
	struct rv_addr addr = end->addr;
	void *gid = memmem(&addr, sizeof(addr), end->port.gid, sizeof(end->port.gid));

	CHECK(gid);
	memcpy(gid, other->port.gid, sizeof(other->port.gid));
	CHECK_OK(rv_peer_add(end->endpoint, &addr, &end->peer));
}

void start_connecting(struct end *a, struct end *b)
{
	add_unchecked(a, b);
	add_unchecked(b, a);
	rv_peer_connect(a->peer, 0);
	rv_peer_connect(b->peer, 0);
}

struct json_object *events(void (*prepare)(void), const char *event, const char *choices)
{
	struct json_object *all, *list = json_object_new_array();

	all = rvctl(0, prepare, "history -j --event %s %s", event, choices).json;
	/* A notice of what is missing passes every filter. */
	for (size_t i = 0; i < length(all, "events"); i++) {
		struct json_object *item = json_object_array_get_idx(member(all, "events"), i);

		if (!strcmp(string(item, "event"), event))
			json_object_array_add(list, item);
		else
			CHECK_TEXT(string(item, "event"), "missed");
	}
	return list;
}

size_t count_events(void (*prepare)(void), const char *event, const char *choices)
{
	return json_object_array_length(events(prepare, event, choices));
}

static struct json_object *find_event(const struct end *end, const char *event, const char *choices)
{
	struct json_object *list = events(NULL, event, choices), *found = NULL;

	for (size_t i = 0; i < json_object_array_length(list); i++) {
		struct json_object *item = json_object_array_get_idx(list, i);

		if (strcmp(string(item, "address"), end->port.address))
			continue;
		CHECK(!found);
		found = item;
	}
	return found;
}

struct json_object *await_event(const struct end *end, const char *event, const struct end *peer)
{
	char *choices = text("--batch-job %s", case_batch_job());
	struct json_object *found;

	EVENTUALLY((found = find_event(end, event, choices)));
	CHECK_TEXT(string(found, "peer_address"), peer ? peer->port.address : "");
	return found;
}
