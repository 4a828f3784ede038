// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * gpu_check [--renew] GO_FILE device|host receive|SEND_TO SIZE...
 *
 * One end of a stream of messages over libfabric, from or into a buffer in the
 * named kind of memory.  The receiver checks every byte, and those on both
 * sides of the message.  The sender names the receiver's host.
 *
 * Once the ends have greeted each other they wait for GO_FILE, so that the test
 * can let rv connect first.  With --renew, the buffer is freed after each
 * message, and the next one must come at the same address.
 */
#include <err.h>
#include <level_zero/ze_api.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tcp.h"
#include "util.h"

#define PORT		47593
#define PATIENCE_MS	300000
/* On both sides of a message.  It is off a page boundary, and aligned as PSM3 needs for DMA. */
#define MARGIN		(4 * KIB + 64)
/* PSM3 aligns its windows to the receiver's pages.  This keeps them off the sender's. */
#define SENDER_SKEW	100

#define FI(call)	check_fabric(call, #call)
#define ZE(call)	check_level_zero(call, #call)

static struct {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t peer;
} net;

static struct {
	ze_device_handle_t device;
	ze_context_handle_t context;
	ze_command_list_handle_t list;
} gpu;

static bool on_device;

static void check_fabric(long ret, const char *call)
{
	if (ret < 0)
		errx(1, "%s: %s", call, fi_strerror(-ret));
}

static void check_level_zero(ze_result_t result, const char *call)
{
	if (result != ZE_RESULT_SUCCESS)
		errx(1, "%s: error %#x", call, result);
}

static void open_gpu(void)
{
	ze_context_desc_t context = { .stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC };
	ze_command_queue_desc_t queue = {
		.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
		.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
	};
	ze_driver_handle_t driver;
	uint32_t one = 1;

	ZE(zeInit(ZE_INIT_FLAG_GPU_ONLY));
	ZE(zeDriverGet(&one, &driver));
	ZE(zeDeviceGet(driver, &one, &gpu.device));
	ZE(zeContextCreate(driver, &context, &gpu.context));
	ZE(zeCommandListCreateImmediate(gpu.context, gpu.device, &queue, &gpu.list));
}

static void copy(void *to, const void *from, size_t size)
{
	ZE(zeCommandListAppendMemoryCopy(gpu.list, to, from, size, NULL, 0, NULL));
}

static char *allocate(size_t size)
{
	ze_device_mem_alloc_desc_t desc = { .stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC };
	void *buffer;
	int ends[2];

	if (!on_device)
		return buf_alloc(size);
	ZE(zeMemAllocDevice(gpu.context, &desc, size, 0, gpu.device, &buffer));
	/* Otherwise right data would not show that it went by the dma-buf. */
	if (pipe(ends) || write(ends[1], buffer, 1) >= 0)
		errx(1, "the CPU can read device memory at its address");
	close(ends[0]);
	close(ends[1]);
	return buffer;
}

static void reallocate(char *buffer, size_t size)
{
	if (!on_device)
		errx(1, "--renew is for device memory");
	ZE(zeMemFree(gpu.context, buffer));
	if (allocate(size) != buffer)
		errx(1, "the new allocation has another address");
}

static void open_endpoint(void)
{
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	struct fi_info *hints = fi_allocinfo();

	hints->caps = FI_TAGGED | FI_HMEM;
	hints->mode = FI_CONTEXT;
	hints->ep_attr->type = FI_EP_RDM;
	FI(fi_getinfo(FI_VERSION(1, 18), NULL, NULL, 0, hints, &net.info));
	fi_freeinfo(hints);
	FI(fi_fabric(net.info->fabric_attr, &net.fabric, NULL));
	FI(fi_domain(net.fabric, net.info, &net.domain, NULL));
	FI(fi_av_open(net.domain, &av, &net.av, NULL));
	FI(fi_cq_open(net.domain, &cq, &net.cq, NULL));
	FI(fi_endpoint(net.domain, net.info, &net.ep, NULL));
	FI(fi_ep_bind(net.ep, &net.av->fid, 0));
	FI(fi_ep_bind(net.ep, &net.cq->fid, FI_TRANSMIT | FI_RECV));
	FI(fi_enable(net.ep));
}

/* PSM3 logs its counters here. */
static void close_endpoint(void)
{
	FI(fi_close(&net.ep->fid));
	FI(fi_close(&net.cq->fid));
	FI(fi_close(&net.av->fid));
	FI(fi_close(&net.domain->fid));
	FI(fi_close(&net.fabric->fid));
	fi_freeinfo(net.info);
}

static void find_peer(const char *host)
{
	int sock = host ? tcp_connect(host, PORT, PATIENCE_MS) :
			  tcp_accept(NULL, PORT, PATIENCE_MS);
	char name[FI_NAME_MAX] = {};
	size_t length = sizeof(name);
	int ret;

	FI(fi_getname(&net.ep->fid, name, &length));
	ret = sock < 0 ? sock : tcp_send(sock, name, sizeof(name));
	ret = ret ?: tcp_receive(sock, name, sizeof(name), PATIENCE_MS);
	if (ret)
		errx(1, "cannot meet the other end: %s", tcp_strerror(ret));
	close(sock);
	if (fi_av_insert(net.av, name, 1, &net.peer, 0, NULL) != 1)
		errx(1, "cannot add the other end");
}

/* Lets PSM3 work.  The nap leaves the CPU to the emulated adapter. */
static bool completed(struct fi_cq_tagged_entry *entry)
{
	ssize_t ret = fi_cq_read(net.cq, entry, 1);
	struct fi_cq_err_entry error = {};

	if (ret == -FI_EAVAIL && fi_cq_readerr(net.cq, &error, 0) == 1)
		errx(1, "a message has failed: %s", fi_strerror(error.err));
	if (ret == -FI_EAGAIN)
		usleep(1000);
	else
		FI(ret);
	return ret == 1;
}

static void transfer(bool sending, void *message, size_t size)
{
	struct fi_cq_tagged_entry entry;
	struct fi_context context;

	if (sending)
		FI(fi_tsend(net.ep, message, size, NULL, net.peer, 0, &context));
	else
		FI(fi_trecv(net.ep, message, size, NULL, net.peer, 0, 0, &context));
	while (!completed(&entry))
		;
	if (!sending && entry.len != size)
		errx(1, "%zu bytes have come instead of %zu", entry.len, size);
}

/* The receiver speaks first, so that no message is sent long before it is expected. */
static void greet(bool sender)
{
	char word = 0;

	transfer(!sender, &word, sizeof(word));
	transfer(sender, &word, sizeof(word));
}

/* @staging is host memory with room for the message and its margins. */
static void pass_message(bool sender, char *buffer, char *staging, size_t size, __u32 seed)
{
	size_t whole = size + 2 * MARGIN, start = MARGIN + (sender ? SENDER_SKEW : 0);

	memset(staging, 0, whole);
	if (sender)
		pattern_fill(staging + start, size, seed);
	copy(buffer, staging, whole);
	greet(sender);
	transfer(sender, buffer + start, size);
	if (sender)
		return;

	copy(staging, buffer, whole);
	if (!pattern_matches(staging + MARGIN, size, seed))
		errx(1, "message %u, of %zu bytes, is wrong", seed, size);
	if (!buf_is_zero(staging, MARGIN) || !buf_is_zero(staging + MARGIN + size, MARGIN))
		errx(1, "message %u, of %zu bytes, has changed its margins", seed, size);
}

int main(int argc, char **argv)
{
	bool renewing = argc > 1 && !strcmp(argv[1], "--renew"), sender;
	char **args = argv + 1 + renewing, **sizes = args + 3;
	int nr_sizes = argc - (sizes - argv);
	struct fi_cq_tagged_entry entry;
	char *buffer, *staging;
	size_t room = 0;

	if (nr_sizes < 1)
		errx(2, "usage: %s [--renew] GO_FILE device|host receive|SEND_TO SIZE...", argv[0]);
	on_device = !strcmp(args[1], "device");
	sender = strcmp(args[2], "receive");
	for (int i = 0; i < nr_sizes; i++)
		room = MAX(room, strtoul(sizes[i], NULL, 10) + 2 * MARGIN);

	setlinebuf(stdout);
	open_gpu();
	buffer = allocate(room);
	staging = buf_alloc(room);
	open_endpoint();
	find_peer(sender ? args[2] : NULL);
	greet(sender);
	puts("ready");
	while (access(args[0], F_OK))
		completed(&entry);

	for (int i = 0; i < nr_sizes; i++) {
		if (renewing && i)
			reallocate(buffer, room);
		pass_message(sender, buffer, staging, strtoul(sizes[i], NULL, 10), i);
		printf("message %d: %s bytes\n", i, sizes[i]);
	}
	greet(sender);
	close_endpoint();
	return EXIT_SUCCESS;
}
