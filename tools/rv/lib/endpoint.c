// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Attaching to a job, and leaving it. */
#include <stdlib.h>
#include <sys/mman.h>

#include "internal.h"

#define KNOWN_FLAGS (RV_OPEN_PEER_EVENTS | RV_OPEN_PLAIN_ABI | RV_OPEN_NO_REPAIR | \
		     RV_OPEN_NO_HEARTBEAT | RV_OPEN_DMABUF | RV_OPEN_CLOSE_EVENTS)

static int check_options(const struct rv_options *options)
{
	const struct {
		const char *name;
		uint32_t value, most;
	} ranges[] = {
		{ "job_key_len", options->job_key_len, RV_MAX_JOB_KEY_LEN },
		{ "index_bits", options->index_bits, RV_MAX_INDEX_BITS },
		{ "qps_per_peer", options->qps_per_peer, RV_MAX_NUM_CONN },
		{ "ring_size", options->ring_size, RV_MAX_CQ_ENTRIES - 1 },
		{ "service_level", options->service_level, 15 },
		{ "traffic_class", options->traffic_class, UINT8_MAX },
		{ "reserved", options->reserved, 0 },
		{ "reserved2", options->reserved2, 0 },
	};

	for (size_t i = 0; i < sizeof(ranges) / sizeof(*ranges); i++)
		if (ranges[i].value > ranges[i].most)
			return fail(EINVAL, "rv_options.%s is %u; the most is %u",
				    ranges[i].name, ranges[i].value, ranges[i].most);
	if (options->flags & ~KNOWN_FLAGS)
		return fail(EINVAL, "librv %s does not know the flags %#x; upgrade librv",
			    RV_VERSION, options->flags & ~KNOWN_FLAGS);
	if (options->flags & RV_OPEN_DMABUF && options->flags & RV_OPEN_PLAIN_ABI)
		return fail(EINVAL, "RV_OPEN_DMABUF needs a feature; clear RV_OPEN_PLAIN_ABI");
	if (options->job_key_len && !options->job_key)
		return fail(EINVAL, "rv_options.job_key is NULL; set it, or clear job_key_len");
	if (options->repair_timeout_s &&
	    options->repair_timeout_s * 1000ULL <= options->heartbeat_ms)
		return fail(EINVAL, "a repair timeout of %u s needs heartbeat_ms below it, not %u",
			    options->repair_timeout_s, options->heartbeat_ms);
	return 0;
}

static int read_options(struct rv_options *options, const struct rv_options *given)
{
	if (given) {
		int ret = sized_read(options, sizeof(*options), given,
				     SIZE_THROUGH(struct rv_options, reserved), "rv_options");

		if (ret)
			return ret;
	}
	options->index_bits = options->index_bits ?: 9;
	options->ring_size = options->ring_size ?: 1023;
	options->ack_timeout_us = options->ack_timeout_us ?: 536870;
	options->repair_timeout_s =
		options->flags & RV_OPEN_NO_REPAIR ? 0 : options->repair_timeout_s ?: 30;
	options->heartbeat_ms =
		options->flags & RV_OPEN_NO_HEARTBEAT ? 0 : options->heartbeat_ms ?: 1000;
	return check_options(options);
}

static int read_port(struct rv_port *port, const struct rv_port *given)
{
	int ret;

	port->size = sizeof(*port);
	ret = given ? sized_read(port, sizeof(*port), given, SIZE_THROUGH(struct rv_port, pkey),
				 "rv_port") : rv_find_port(NULL, port);
	if (ret)
		return ret;
	if (!memchr(port->device, 0, sizeof(port->device)) || !port->device[0] ||
	    !memchr(port->address, 0, sizeof(port->address)) ||
	    port->link < RV_LINK_INFINIBAND || port->link > RV_LINK_ROCE_V2 ||
	    port->number > UINT8_MAX || port->gid_index > UINT16_MAX)
		return fail(EINVAL, "the rv_port is not valid; fill it with rv_find_port()");
	return 0;
}

static int fail_attach(const struct rv_endpoint *endpoint, int error)
{
	const struct rv_port *port = &endpoint->port;

	switch (error) {
	case ENODEV:
		return fail(error, "%s is gone, refused by rv or in another network namespace; %s",
			    port->device, "see rdma link and rvctl doctor");
	case ENOENT:
		return fail(EADDRNOTAVAIL, "%s no longer has %s at GID index %u; call %s again",
			    port->device, port->address, port->gid_index, "rv_find_port()");
	case EBUSY:
		return fail(error, "a job with this key runs on %s with other options; %s",
			    port->address, "use the same options or another job_key");
	case ENOMEM:
		return fail(error, "out of memory, or the job has its %u ranks on %s; %s",
			    1U << endpoint->options.index_bits, port->address, "raise index_bits");
	case EDQUOT:
		return fail(error, "this user has too many jobs, or no memory for another; %s, %s",
			    "raise the module parameter max_jobs or the rdma cgroup's hca_handle",
			    "or the cgroup's memory.max, half of which bounds queues and regions");
	case EINVAL:
		return fail(error, "the driver refused port %s/%u or service ID %#llx; %s",
			    port->device, port->number,
			    (unsigned long long)endpoint->options.service_id,
			    "leave service_id 0 for the default");
	default:
		return fail_command(endpoint, "attach", error);
	}
}

static int attach(struct rv_endpoint *endpoint, bool dmabufs)
{
	const struct rv_options *options = &endpoint->options;
	struct rv_attach_params params = { .in = {
		.mr_cache_size = options->cache_mib,
		.rdma_mode = RV_RDMA_MODE_KERNEL,
		.port_num = endpoint->port.number,
		.num_conn = options->qps_per_peer,
		.loc_addr = address_number(&endpoint->address),
		.index_bits = options->index_bits,
		.loc_gid_index = endpoint->port.gid_index,
		.job_key_len = options->job_key_len,
		.service_id = options->service_id,
		.cq_entries = endpoint->ring_entries,
		.q_depth = options->queue_depth,
		.reconnect_timeout = options->repair_timeout_s,
		.hb_interval = options->heartbeat_ms,
	} };

	memcpy(params.in.dev_name, endpoint->port.device, sizeof(params.in.dev_name));
	memcpy(params.in.loc_gid, endpoint->port.gid, sizeof(params.in.loc_gid));
	memcpy(params.in.job_key, endpoint->job_key, sizeof(params.in.job_key));
	if (dmabufs) {
		params.in.rdma_mode |= RV_RDMA_MODE_GPU | RV_RDMA_MODE_UPSIZE_GPU;
		params.in.gpu_cache_size = options->dmabuf_cache_mib;
	}
	if (ioctl(endpoint->fd, RV_IOCTL_ATTACH, &params))
		return fail_attach(endpoint, errno);

	endpoint->address.index = params.out.rv_index;
	endpoint->tag_bits = 32 - options->index_bits;
	endpoint->info.index = params.out.rv_index;
	endpoint->info.max_tag = UINT32_MAX >> options->index_bits;
	endpoint->info.max_region = params.out.max_fmr_size;
	endpoint->info.queue_depth = params.out.q_depth;
	endpoint->info.cache_mib = params.out.mr_cache_size;
	/* This reply begins as the other does. */
	if (dmabufs) {
		endpoint->info.max_region = params.out_dmabuf.max_host_region;
		endpoint->info.max_dmabuf_region = params.out_dmabuf.max_dmabuf_region;
		endpoint->info.dmabuf_cache_mib = params.out_dmabuf.gpu.gpu_cache_size;
	}
	return 0;
}

static int attach_for_dmabufs(struct rv_endpoint *endpoint)
{
	int ret = endpoint->info.features & RV_FEATURE_DMABUF ? attach(endpoint, true) : -EINVAL;

	if (ret != -EINVAL)
		return ret;
	/* That errno has other causes too, which an ordinary attach meets again. */
	return attach(endpoint, false) ?:
	       fail(EOPNOTSUPP, "rv cannot register dma-bufs on %s; %s, and %s",
		    endpoint->port.device, "that needs an adapter that does DMA",
		    "a driver with CONFIG_INFINIBAND_RV_GPU");
}

static int ask_for_peer_events(const struct rv_endpoint *endpoint)
{
	struct rv_subscribe_params params = { .events = RV_SUBSCRIBE_CONN | RV_SUBSCRIBE_CLOSE };

	/* An earlier driver refuses the second bit, and reports a close as a failure. */
	if (endpoint->options.flags & RV_OPEN_CLOSE_EVENTS &&
	    !ioctl(endpoint->fd, RV_IOCTL_SUBSCRIBE, &params))
		return 0;
	params.events = RV_SUBSCRIBE_CONN;
	if (ioctl(endpoint->fd, RV_IOCTL_SUBSCRIBE, &params))
		return fail_command(endpoint, "subscribe to peer events", errno);
	return 0;
}

static int open_ring(struct rv_endpoint *endpoint)
{
	void *ring = mmap(NULL, RV_RING_ALLOC_LEN(endpoint->ring_entries), PROT_READ | PROT_WRITE,
			  MAP_SHARED, endpoint->fd, 0);

	if (ring == MAP_FAILED)
		return fail_command(endpoint, "map the completion ring", errno);
	endpoint->ring = ring;

	if (endpoint->options.flags & (RV_OPEN_PEER_EVENTS | RV_OPEN_CLOSE_EVENTS) &&
	    endpoint->info.features & RV_FEATURE_PEER_EVENTS)
		return ask_for_peer_events(endpoint);
	return 0;
}

static int set_up(struct rv_endpoint *endpoint, const struct rv_port *port,
		  const struct rv_options *options)
{
	struct rv_driver driver;
	int ret;

	ret = read_options(&endpoint->options, options) ?: read_port(&endpoint->port, port);
	if (ret)
		return ret;
	address_init(&endpoint->address, &endpoint->port, &endpoint->options);
	endpoint->ring_entries = endpoint->options.ring_size + 1;
	if (endpoint->options.job_key_len)
		memcpy(endpoint->job_key, endpoint->options.job_key, endpoint->options.job_key_len);
	endpoint->options.job_key = endpoint->job_key;

	endpoint->fd = driver_open(&driver);
	if (endpoint->fd < 0)
		return endpoint->fd;
	endpoint->plain_driver = !driver.features;
	if (!(endpoint->options.flags & RV_OPEN_PLAIN_ABI))
		endpoint->info.features = driver.features;

	if (endpoint->options.flags & RV_OPEN_DMABUF)
		ret = attach_for_dmabufs(endpoint);
	else
		ret = attach(endpoint, false);
	return ret ?: open_ring(endpoint);
}

int rv_open(const struct rv_port *port, const struct rv_options *options,
	    struct rv_endpoint **result)
{
	struct rv_endpoint *endpoint = calloc(1, sizeof(*endpoint));
	int ret;

	*result = NULL;
	if (!endpoint)
		return fail(ENOMEM, "out of memory");
	endpoint->fd = -1;
	endpoint->pid = getpid();
	pthread_mutex_init(&endpoint->lock, NULL);

	ret = set_up(endpoint, port, options);
	if (ret)
		rv_close(endpoint);
	else
		*result = endpoint;
	return ret;
}

void rv_close(struct rv_endpoint *endpoint)
{
	if (!endpoint)
		return;
	if (endpoint->ring)
		munmap(endpoint->ring, RV_RING_ALLOC_LEN(endpoint->ring_entries));
	hits_close(endpoint->hits);
	if (endpoint->fd >= 0)
		close(endpoint->fd);
	peers_free(endpoint);
	pthread_mutex_destroy(&endpoint->lock);
	free(endpoint);
}

int rv_query_endpoint(const struct rv_endpoint *endpoint, struct rv_endpoint_info *info)
{
	return sized_write(info, &endpoint->info, sizeof(endpoint->info),
			   SIZE_THROUGH(struct rv_endpoint_info, cache_mib), "rv_endpoint_info");
}
