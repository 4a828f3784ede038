// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Writes a greeting from one dma-buf into another, between two local ports.
 *
 *	cc -D_GNU_SOURCE dmabuf.c $(pkg-config --cflags --libs librv) -o dmabuf
 *	./dmabuf 192.0.2.1 192.0.2.2	(two local addresses, or device names)
 *
 * The buffers come from /dev/udmabuf, so that no GPU is needed.  With a GPU,
 * its runtime exports the descriptor instead, and the rest stays as it is.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <librv.h>

#define TIMEOUT_MS	30000
#define BUFFER_SIZE	65536
#define OFFSET		5000
#define LENGTH		80

struct side {
	struct rv_endpoint *endpoint;
	struct rv_addr addr;
	struct rv_peer *peer;
	struct rv_region region;
	int memory, dmabuf;
};

static int must(int ret)
{
	if (ret < 0)
		errx(1, "%s", rv_last_error());
	return ret;
}

static void export_buffer(struct side *side)
{
	int exporter = open("/dev/udmabuf", O_RDWR);
	struct udmabuf_create request = { .size = BUFFER_SIZE };

	side->memory = memfd_create("example", MFD_ALLOW_SEALING);
	if (exporter < 0 || side->memory < 0 || ftruncate(side->memory, BUFFER_SIZE) ||
	    fcntl(side->memory, F_ADD_SEALS, F_SEAL_SHRINK))
		err(1, "cannot use /dev/udmabuf");
	request.memfd = side->memory;
	side->dmabuf = ioctl(exporter, UDMABUF_CREATE, &request);
	if (side->dmabuf < 0)
		err(1, "cannot make a dma-buf");
	close(exporter);
}

static void open_side(struct side *side, const char *port_name, uint32_t access)
{
	struct rv_options options = { .size = sizeof(options), .flags = RV_OPEN_DMABUF };
	struct rv_port port = { .size = sizeof(port) };

	must(rv_find_port(port_name, &port));
	must(rv_open(&port, &options, &side->endpoint));
	rv_get_addr(side->endpoint, &side->addr);
	export_buffer(side);
	must(rv_register_dmabuf(side->endpoint, side->dmabuf, OFFSET, LENGTH, access,
				&side->region));
}

static void connect_sides(struct side *a, struct side *b)
{
	int ret;

	must(rv_peer_add(a->endpoint, &b->addr, &a->peer));
	must(rv_peer_add(b->endpoint, &a->addr, &b->peer));
	ret = rv_peer_connect(a->peer, 0);	/* the attempt goes on in the driver */
	must(ret == -ETIMEDOUT ? 0 : ret);
	must(rv_peer_connect(b->peer, TIMEOUT_MS));
	must(rv_peer_connect(a->peer, TIMEOUT_MS));
}

static void await_completion(struct side *side)
{
	struct rv_completion event;

	if (!must(rv_wait(side->endpoint, &event, 1, TIMEOUT_MS)))
		errx(1, "timed out");
	if (event.status)
		errx(1, "the write failed: %s", rv_status_text(event.status));
}

static void free_buffer(struct side *side)
{
	must(rv_deregister(side->endpoint, &side->region));
	/* Otherwise the cache would keep the memory until it needs the room. */
	must(rv_evict_dmabuf(side->endpoint, side->dmabuf));
	close(side->dmabuf);
	close(side->memory);
}

int main(int argc, char **argv)
{
	char greeting[LENGTH] = "hello from a dma-buf", received[LENGTH];
	struct side from, to;
	struct rv_write write;

	if (argc != 3)
		errx(2, "usage: %s PORT PORT", argv[0]);
	open_side(&from, argv[1], 0);
	open_side(&to, argv[2], RV_ACCESS_REMOTE_WRITE);
	connect_sides(&from, &to);

	if (pwrite(from.memory, greeting, LENGTH, OFFSET) != LENGTH)
		err(1, "cannot fill the buffer");
	write = (struct rv_write){
		.peer = from.peer,
		.region = &from.region,
		.source = RV_DMABUF_SOURCE(0),
		.length = LENGTH,
		.index = rv_addr_index(&to.addr),
		.iova = to.region.iova,
		.rkey = to.region.rkey,
	};
	must(rv_post(from.endpoint, &write, NULL));
	await_completion(&from);
	await_completion(&to);
	if (pread(to.memory, received, LENGTH, OFFSET) != LENGTH)
		err(1, "cannot read the buffer");
	printf("%s received \"%s\"\n", argv[2], received);

	free_buffer(&from);
	free_buffer(&to);
	rv_close(from.endpoint);
	rv_close(to.endpoint);
	return 0;
}
