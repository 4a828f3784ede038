// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Remote ports: adding, connecting, waiting for repairs, releasing. */
#include <stdlib.h>

#include "internal.h"

#define peer_of(entry, member) \
	((struct rv_peer *)((char *)(entry) - offsetof(struct rv_peer, member)))

static struct table_key event_key(uint64_t event_handle)
{
	return (struct table_key){ { 0, event_handle } };
}

/* The caller holds the endpoint's lock. */
struct rv_peer *peer_of_event(struct rv_endpoint *endpoint, uint64_t event_handle)
{
	struct table_entry *found = table_find(&endpoint->peers_by_event, event_key(event_handle));
	struct rv_peer *peer = found ? peer_of(found, by_event) : NULL;

	return peer && peer->adds ? peer : NULL;
}

static void free_peer(struct table_entry *by_gid, void *context __attribute__((unused)))
{
	free(peer_of(by_gid, by_gid));
}

void peers_free(struct rv_endpoint *endpoint)
{
	table_drain(&endpoint->peers_by_event, NULL, NULL);
	table_drain(&endpoint->peers_by_gid, free_peer, NULL);
}

int fail_peer_lost(const struct rv_peer *peer)
{
	char text[ADDRESS_LEN];

	return fail(EIO, "the connection to %s has failed for good: %s; %s",
		    gid_text(peer->address.gid, text),
		    __atomic_load_n(&peer->closed, __ATOMIC_RELAXED) ? "the peer closed it" :
		    "the peer closed, cannot be reached, or has another uid or other options",
		    "all ranks must release it before they add it again");
}

static int fail_create(const struct rv_peer *peer, int error)
{
	char text[ADDRESS_LEN];

	gid_text(peer->address.gid, text);
	if (error == EEXIST)
		return fail(error, "another rank reaches %s by another path; %s", text,
			    "give all the same service_level, traffic_class and ack_timeout_us");
	if (error == EDQUOT)
		return fail(error, "no QPs are left for %s; raise the module parameters %s, %s",
			    text, "max_peers and max_qps, or the rdma cgroup's hca_object",
			    "or the cgroup's memory.max, half of which bounds queues and regions");
	if (error == ENOMEM)
		return fail(error, "no memory or QPs are left for %s; lower qps_per_peer", text);
	return fail_command(peer->endpoint, "set up a connection", error);
}

static void destroy(struct rv_peer *peer)
{
	struct rv_conn_release_params params = { .handle = peer->handle };
	struct rv_endpoint *endpoint = peer->endpoint;

	/* It fails only if the driver has dropped the handle already. */
	if (endpoint->info.features & RV_FEATURE_RELEASE)
		ioctl(endpoint->fd, RV_IOCTL_CONN_RELEASE, &params);
	if (!peer->refused)
		table_remove(&endpoint->peers_by_event, &peer->by_event);
	table_remove(&endpoint->peers_by_gid, &peer->by_gid);
	free(peer);
}

static int create(const struct rv_peer *wanted, struct rv_peer **result)
{
	struct rv_conn_create_params params = { .in.rem_addr = address_number(&wanted->address) };
	struct rv_endpoint *endpoint = wanted->endpoint;
	struct rv_peer *peer = NULL;

	if (table_reserve(&endpoint->peers_by_gid) && table_reserve(&endpoint->peers_by_event))
		peer = malloc(sizeof(*peer));
	if (!peer)
		return fail(ENOMEM, "out of memory");
	*peer = *wanted;
	path_fill_ah(peer, &params.in.ah);
	if (ioctl(endpoint->fd, RV_IOCTL_CONN_CREATE, &params)) {
		int ret = fail_create(peer, errno);

		free(peer);
		return ret;
	}
	peer->handle = params.out.handle;
	peer->event_handle = params.out.conn_handle;
	peer->by_event.key = event_key(peer->event_handle);
	table_add(&endpoint->peers_by_gid, &peer->by_gid);
	table_add(&endpoint->peers_by_event, &peer->by_event);
	*result = peer;
	return 0;
}

int rv_peer_add(struct rv_endpoint *endpoint, const struct rv_addr *addr, struct rv_peer **peer)
{
	struct rv_peer wanted = { .endpoint = endpoint };
	struct table_entry *found;
	int ret;

	*peer = NULL;
	ret = address_decode(&wanted.address, addr) ?:
	      address_check_reachable(&endpoint->address, &wanted.address);
	if (ret)
		return ret;

	memcpy(&wanted.by_gid.key, wanted.address.gid, sizeof(wanted.address.gid));

	pthread_mutex_lock(&endpoint->lock);
	found = table_find(&endpoint->peers_by_gid, wanted.by_gid.key);
	if (found)
		*peer = peer_of(found, by_gid);
	else
		ret = create(&wanted, peer);
	if (!ret)
		(*peer)->adds++;
	pthread_mutex_unlock(&endpoint->lock);
	return ret;
}

void rv_peer_release(struct rv_peer *peer)
{
	struct rv_endpoint *endpoint;

	if (!peer)
		return;
	endpoint = peer->endpoint;
	pthread_mutex_lock(&endpoint->lock);
	if (!--peer->adds) {
		peer->context = NULL;
		if (peer->refused || endpoint->info.features & RV_FEATURE_RELEASE)
			destroy(peer);
	}
	pthread_mutex_unlock(&endpoint->lock);
}

static int start(struct rv_peer *peer)
{
	struct rv_conn_connect_params_in params = { .handle = peer->handle };
	struct rv_endpoint *endpoint = peer->endpoint;
	int ret;

	if (peer->refused)
		return fail(EINVAL, "the driver refused this peer's path; release the peer");
	if (peer->started)
		return 0;

	path_fill_record(peer, &params.path);
	if (!ioctl(endpoint->fd, RV_IOCTL_CONN_CONNECT, &params)) {
		peer->started = true;
		return 0;
	}
	ret = fail_create(peer, errno);
	/* The driver has dropped the connection, and may give its handles to another. */
	table_remove(&endpoint->peers_by_event, &peer->by_event);
	peer->refused = true;
	return ret;
}

int rv_peer_connect(struct rv_peer *peer, int timeout_ms)
{
	struct rv_conn_connected_params_in params = { .handle = peer->handle };
	struct deadline deadline = deadline_after(timeout_ms);
	struct rv_endpoint *endpoint = peer->endpoint;
	char text[ADDRESS_LEN];
	int ret;

	pthread_mutex_lock(&endpoint->lock);
	ret = start(peer);
	pthread_mutex_unlock(&endpoint->lock);

	while (!ret) {
		ret = ioctl(endpoint->fd, RV_IOCTL_CONN_CONNECTED, &params);
		if (ret > 0)
			return 0;
		if (ret && errno == EIO)
			return fail_peer_lost(peer);
		/* A handle that was good stops being so only with the device. */
		if (ret)
			return fail_command(endpoint, "connect", errno == EINVAL ? ENXIO : errno);
		ret = deadline_nap(&deadline);
	}
	if (ret != -ETIMEDOUT)
		return ret;
	return fail(ETIMEDOUT, "%s has not connected within %d ms; check that it answers ping, %s",
		    gid_text(peer->address.gid, text), timeout_ms,
		    "adds and connects this port, and has the same uid and options");
}

int rv_peer_wait_repair(struct rv_peer *peer, const struct rv_ticket *ticket, int timeout_ms)
{
	struct deadline deadline = deadline_after(timeout_ms);
	char text[ADDRESS_LEN];
	int ret;

	if (ticket->qp >= RV_MAX_NUM_CONN)
		return fail(EINVAL, "the ticket is not valid; pass the one that the post filled");
	do {
		struct rv_conn_get_conn_count_params params = {
			.in = { .handle = peer->handle, .index = ticket->qp },
		};

		if (ioctl(peer->endpoint->fd, RV_IOCTL_CONN_GET_CONN_COUNT, &params))
			return errno == EIO ? fail_peer_lost(peer) :
			       fail_command(peer->endpoint, "look at the ticket's QP", errno);
		if (params.out.count != ticket->generation)
			return 0;
		ret = deadline_nap(&deadline);
	} while (!ret);

	if (ret != -ETIMEDOUT)
		return ret;
	return fail(ETIMEDOUT, "QP %u to %s has not reconnected within %d ms; check the link",
		    ticket->qp, gid_text(peer->address.gid, text), timeout_ms);
}

void rv_peer_set_context(struct rv_peer *peer, void *context)
{
	__atomic_store_n(&peer->context, context, __ATOMIC_RELEASE);
}

void *rv_peer_context(const struct rv_peer *peer)
{
	return __atomic_load_n(&peer->context, __ATOMIC_ACQUIRE);
}
