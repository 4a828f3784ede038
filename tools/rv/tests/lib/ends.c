// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <stdio.h>

#include "ends.h"

static pid_t job_key;

struct rv_options options = {
	.size = sizeof(options),
	.job_key = &job_key,
	.job_key_len = sizeof(job_key),
};

const char *node_address(int node)
{
	char *list = strdup(getenv("RV_ADDRS") ?: ""), *address = strtok(list, " ");

	while (address && node--)
		address = strtok(NULL, " ");
	if (!address)
		skip("RV_ADDRS lists too few local addresses");
	return address;
}

void *pages(size_t length)
{
	void *addr = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(addr != MAP_FAILED);
	return addr;
}

void need_feature(uint32_t feature)
{
	struct rv_driver driver = { .size = sizeof(driver) };

	CHECK_OK(rv_query_driver(&driver));
	if (!(driver.features & feature))
		skip("the driver has only plain ABI 1.6");
}

bool adapter_does_dma(void)
{
	return getenv("RV_PERSONALITY");
}

void need_dma(void)
{
	if (!adapter_does_dma())
		skip("needs an adapter that does DMA");
}

void run(const char *command)
{
	check_equal(system(command), 0, command, __LINE__);
}

static void run_at_exit(int status __attribute__((unused)), void *command)
{
	run(command);
}

void set_parameter(const char *name, int value)
{
	char path[128], old[32], *command;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/module/rv/parameters/%s", name);
	file = fopen(path, "r+");
	CHECK(file && fscanf(file, "%31s", old) == 1);
	CHECK(asprintf(&command, "echo %s >%s", old, path) > 0);
	CHECK_OK(on_exit(run_at_exit, command));
	rewind(file);
	fprintf(file, "%d", value);
	CHECK_OK(fclose(file));
}

void end_open(struct end *end, const char *port_name)
{
	*end = (struct end){ .port.size = sizeof(end->port), .info.size = sizeof(end->info) };
	job_key = getpid();
	end->buffer = pages(BUFFER_SIZE);
	CHECK_OK(rv_find_port(port_name, &end->port));
	CHECK_OK(rv_open(&end->port, &options, &end->endpoint));
	CHECK_OK(rv_query_endpoint(end->endpoint, &end->info));
	CHECK_OK(rv_register(end->endpoint, end->buffer, BUFFER_SIZE, RV_ACCESS_REMOTE_WRITE,
			     &end->region));
	rv_get_addr(end->endpoint, &end->addr);
}

void ends_connect(struct end *a, struct end *b)
{
	int ret;

	CHECK_OK(rv_peer_add(a->endpoint, &b->addr, &a->peer));
	CHECK_OK(rv_peer_add(b->endpoint, &a->addr, &b->peer));
	ret = rv_peer_connect(a->peer, 0);
	CHECK(!ret || ret == -ETIMEDOUT);
	CHECK_OK(rv_peer_connect(b->peer, patience_ms()));
	CHECK_OK(rv_peer_connect(a->peer, patience_ms()));
}

void ends_open(struct end *a, struct end *b)
{
	end_open(a, node_address(0));
	end_open(b, node_address(1));
	for (int i = 0; i < BUFFER_SIZE; i++)
		a->buffer[i] = 1 + i % 251;
	ends_connect(a, b);
}

struct rv_write write_between(struct end *from, const struct end *to, uint32_t offset,
			      uint32_t length)
{
	return (struct rv_write){
		.peer = from->peer,
		.region = &from->region,
		.source = from->buffer + offset,
		.length = length,
		.iova = to->region.iova + offset,
		.rkey = to->region.rkey,
		.index = rv_addr_index(&to->addr),
		.id = offset,
		.tag = offset,
	};
}

struct rv_completion expect(struct end *end, enum rv_completion_type type)
{
	struct rv_completion completion;

	CHECK_EQ(rv_wait(end->endpoint, &completion, 1, patience_ms()), 1);
	CHECK_EQ(completion.type, type);
	CHECK(completion.peer == end->peer);
	return completion;
}

void check_transfer(struct end *from, struct end *to)
{
	struct rv_write write = write_between(from, to, 0, BUFFER_SIZE);

	memset(to->buffer, 0, BUFFER_SIZE);
	from->buffer[0] = 1;
	CHECK_OK(rv_post(from->endpoint, &write, NULL));
	CHECK_OK(expect(from, RV_WRITE_DONE).status);
	CHECK_EQ(expect(to, RV_WRITE_ARRIVED).length, BUFFER_SIZE);
	CHECK_OK(memcmp(from->buffer, to->buffer, BUFFER_SIZE));
}
