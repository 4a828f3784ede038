// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Posting writes.  Only the first notification takes a lock: all else here is constant. */
#include <sys/param.h>

#include "internal.h"

static bool is_valid(const struct rv_endpoint *endpoint, const struct rv_write *write)
{
	return write->peer && write->peer->endpoint == endpoint &&
	       write->region && write->region->opaque[REGION_HANDLE] &&
	       write->tag <= endpoint->info.max_tag &&
	       !(write->index >> endpoint->options.index_bits) && !write->reserved;
}

static int fail_invalid(const struct rv_endpoint *endpoint, const struct rv_write *write)
{
	if (!write->peer || write->peer->endpoint != endpoint)
		return fail(EINVAL, "the write's peer is not this endpoint's; see rv_peer_add()");
	if (!write->region || !write->region->opaque[REGION_HANDLE])
		return fail(EINVAL, "the write's region is not registered; see rv_register()");
	if (write->tag > endpoint->info.max_tag)
		return fail(EINVAL, "tag %u is above %u; lower index_bits for wider tags",
			    write->tag, endpoint->info.max_tag);
	if (write->reserved)
		return fail(EINVAL, "rv_write.reserved must be zero");
	return fail(EINVAL, "no rank has index %u; take it from rv_addr_index()", write->index);
}

static uint64_t source_address(const struct rv_write *write)
{
	return write->region->opaque[REGION_ORIGIN] + (uintptr_t)write->source;
}

static int fail_post(struct rv_endpoint *endpoint, const struct rv_write *write, int error)
{
	struct rv_conn_connected_params_in params = { .handle = write->peer->handle };
	uint64_t offset = source_address(write) - write->region->opaque[REGION_ADDR];
	uint64_t length = write->region->opaque[REGION_LENGTH];
	int connected;

	if (error == ENOMEM || error == EBUSY)
		return fail(EAGAIN, "the peer's queues are full, or the receiver is behind; %s",
			    "read completions and try again");
	if (error == EAGAIN)
		return fail(EAGAIN, "the connection is under repair; try again");
	if (error == EIO)
		return fail_peer_lost(write->peer);
	if (error != EINVAL)
		return fail_command(endpoint, "post a write", error);

	if (offset > length || write->length > length - offset)
		return fail(EINVAL, "the %u bytes at %p are outside the write's region",
			    write->length, write->source);
	connected = ioctl(endpoint->fd, RV_IOCTL_CONN_CONNECTED, &params);
	if (!connected)
		return fail(ENOTCONN, "the peer is not connected yet; call rv_peer_connect()");
	if (connected < 0 && errno == EINVAL && !write->peer->refused)
		error = ENXIO;
	return fail_command(endpoint, "post a write", error);
}

static uint32_t immediate(const struct rv_endpoint *endpoint, const struct rv_write *write)
{
	return write->index << endpoint->tag_bits | write->tag;
}

static int hold_no_source(struct rv_endpoint *endpoint)
{
	struct rv_region *held = &endpoint->no_source, region;
	int ret = 0;

	/* Pairs with the release below. */
	if (__atomic_load_n(&held->opaque[REGION_HANDLE], __ATOMIC_ACQUIRE))
		return 0;
	pthread_mutex_lock(&endpoint->lock);
	if (!held->opaque[REGION_HANDLE]) {
		ret = region_get(endpoint, held, 1, 0, &region);
		if (!ret) {
			held->opaque[REGION_ADDR] = region.opaque[REGION_ADDR];
			held->opaque[REGION_LENGTH] = region.opaque[REGION_LENGTH];
			held->opaque[REGION_ACCESS] = region.opaque[REGION_ACCESS];
			__atomic_store_n(&held->opaque[REGION_HANDLE], region.opaque[REGION_HANDLE],
					 __ATOMIC_RELEASE);
		}
	}
	pthread_mutex_unlock(&endpoint->lock);
	return ret;
}

/*
 * A write that is not valid as it stands may be a notification.  ABI 1.6 wants a source
 * even for no bytes, so that gets one which no peer can reach and which is never read.
 */
__attribute__((noinline))
static int post_unusual(struct rv_endpoint *endpoint, const struct rv_write *write,
			struct rv_ticket *ticket)
{
	struct rv_write notification = *write;

	if (write->region || write->length)
		return fail_invalid(endpoint, write);
	notification.region = &endpoint->no_source;
	notification.source = &endpoint->no_source;
	return hold_no_source(endpoint) ?: rv_post(endpoint, &notification, ticket);
}

int rv_post(struct rv_endpoint *endpoint, const struct rv_write *write, struct rv_ticket *ticket)
{
	struct rv_post_write_params params;

	if (!is_valid(endpoint, write))
		return post_unusual(endpoint, write, ticket);
	params.in = (struct rv_post_write_params_in){
		.handle = write->peer->handle,
		.loc_addr = source_address(write),
		.loc_mr_handle = write->region->opaque[REGION_HANDLE],
		.loc_mr_addr = write->region->opaque[REGION_ADDR],
		.loc_mr_length = write->region->opaque[REGION_LENGTH],
		.loc_mr_access = write->region->opaque[REGION_ACCESS],
		.rkey = write->rkey,
		.rem_addr = write->iova,
		.length = write->length,
		.wr_id = write->id,
		.immed = immediate(endpoint, write),
	};
	if (ioctl(endpoint->fd, RV_IOCTL_POST_RDMA_WR_IMMED, &params))
		return fail_post(endpoint, write, errno);
	if (ticket)
		*ticket = (struct rv_ticket){ params.out.sconn_index, params.out.conn_count };
	return 0;
}

/*
 * Posts as many of the first @count writes as fit one command, or else the first alone.
 * @refused says whether the driver has turned one down.
 */
static int post_together(struct rv_endpoint *endpoint, const struct rv_write *writes,
			 struct rv_ticket *tickets, int count, bool *refused)
{
	struct rv_batch_result results[RV_MAX_BATCH];
	struct rv_batch_write batch[RV_MAX_BATCH];
	struct rv_batch_params params = {
		.writes = (uintptr_t)batch,
		.results = (uintptr_t)results,
	};
	const struct rv_write *write = writes, *end = writes + MIN(count, RV_MAX_BATCH);
	int accepted;

	for (; write < end && is_valid(endpoint, write); write++)
		batch[params.count++] = (struct rv_batch_write){
			.handle = write->peer->handle,
			.mr_handle = write->region->opaque[REGION_HANDLE],
			.loc_addr = source_address(write),
			.rem_addr = write->iova,
			.wr_id = write->id,
			.length = write->length,
			.rkey = write->rkey,
			.immed = immediate(endpoint, write),
		};
	if (!params.count)
		return post_unusual(endpoint, writes, tickets) ?: 1;

	accepted = ioctl(endpoint->fd, RV_IOCTL_POST_BATCH, &params);
	if (accepted < 0)
		return fail_post(endpoint, writes, errno);
	for (int i = 0; tickets && i < accepted; i++)
		tickets[i] = (struct rv_ticket){ results[i].sconn_index, results[i].conn_count };
	*refused = (uint32_t)accepted < params.count;
	return accepted;
}

int rv_post_batch(struct rv_endpoint *endpoint, const struct rv_write *writes,
		  struct rv_ticket *tickets, int count)
{
	bool together = endpoint->info.features & RV_FEATURE_BATCH, refused = false;
	int done = 0;

	if (count < 0)
		return fail(EINVAL, "cannot post %d writes", count);
	while (done < count && !refused) {
		struct rv_ticket *ticket = tickets ? tickets + done : NULL;
		int ret = together ?
			  post_together(endpoint, writes + done, ticket, count - done, &refused) :
			  rv_post(endpoint, writes + done, ticket) ?: 1;

		if (ret < 0)
			return done ?: ret;
		done += ret;
	}
	return done;
}
