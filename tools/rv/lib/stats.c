// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The driver's sets of counters as one. */
#include "internal.h"

int rv_get_stats(struct rv_endpoint *endpoint, struct rv_stats *stats)
{
	struct rv_conn_get_stats_params conns = { .in.index = RV_CONN_STATS_AGGREGATE };
	struct rv_gpu_cache_stats_params_out dmabufs = {};
	struct rv_event_stats_params_out events;
	struct rv_cache_stats_params_out cache;
	struct rv_stats sum;

	if (ioctl(endpoint->fd, RV_IOCTL_CONN_GET_STATS, &conns) ||
	    ioctl(endpoint->fd, RV_IOCTL_GET_EVENT_STATS, &events) ||
	    ioctl(endpoint->fd, RV_IOCTL_GET_CACHE_STATS, &cache) ||
	    (endpoint->options.flags & RV_OPEN_DMABUF &&
	     ioctl(endpoint->fd, RV_IOCTL_GPU_GET_CACHE_STATS, &dmabufs)))
		return fail_command(endpoint, "read the counters", errno);

	sum = (struct rv_stats){
		.qps = conns.out.num_conn,
		.repairs = conns.out.conn_recovery,
		.writes_done = events.send_write_cqe,
		.writes_failed = events.send_write_cqe_fail,
		.bytes_written = events.send_write_bytes,
		.writes_arrived = events.recv_write_cqe,
		.bytes_arrived = events.recv_write_bytes,
		.cache_hits = cache.hit,
		.cache_misses = cache.miss,
		.cache_evictions = cache.evict,
		.cached_regions = cache.count,
		.cached_bytes = cache.cache_size,
		.dmabuf_hits = dmabufs.hit,
		.dmabuf_misses = dmabufs.miss,
		.dmabuf_evictions = dmabufs.evict,
		.dmabuf_regions = dmabufs.count,
		.dmabuf_bytes = dmabufs.cache_size,
	};
	return sized_write(stats, &sum, sizeof(sum), SIZE_THROUGH(struct rv_stats, cached_bytes),
			   "rv_stats");
}
