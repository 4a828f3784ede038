// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The reading side of the event ring.  The driver fills an entry and then
 * stores the tail with release order, which our acquire load pairs with.  Our
 * release store of the head tells it that the entries may be filled again.
 */
#include <poll.h>

#include "internal.h"

/* Returns false for a kind of event that a later driver has added. */
static bool translate(const struct rv_endpoint *endpoint, const struct rv_event *event,
		      struct rv_peer *peer, struct rv_completion *completion)
{
	*completion = (struct rv_completion){ .length = event->wc.byte_len };
	switch (event->event_type) {
	case RV_WC_RDMA_WRITE:
		completion->type = RV_WRITE_DONE;
		completion->id = event->wc.wr_id;
		completion->status = event->wc.status;
		return true;
	case RV_WC_RECV_RDMA_WITH_IMM:
		completion->type = RV_WRITE_ARRIVED;
		completion->tag = event->wc.imm_data & endpoint->info.max_tag;
		return true;
	case RV_EVENT_CONN_UP:
		completion->type = RV_PEER_UP;
		return true;
	case RV_EVENT_CONN_DOWN:
		completion->type = RV_PEER_DOWN;
		return true;
	case RV_EVENT_CONN_FAILED:
		completion->type = RV_PEER_FAILED;
		return true;
	case RV_EVENT_CONN_CLOSED:
		completion->type = RV_PEER_CLOSED;
		if (peer)
			__atomic_store_n(&peer->closed, true, __ATOMIC_RELAXED);
		return true;
	default:
		return false;
	}
}

static int consume(struct rv_endpoint *endpoint, struct rv_completion *completions, int max)
{
	struct rv_ring_header *ring = endpoint->ring;
	uint32_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
	uint32_t head = ring->head;
	struct rv_peer *peer = NULL;
	int count = 0;

	if (head >= endpoint->ring_entries || tail >= endpoint->ring_entries)
		return fail(EBADMSG, "the completion ring was overwritten; look for a stray store");
	while (head != tail && count < max) {
		const struct rv_event *event = &ring->entries[head];

		if (!peer || peer->event_handle != event->wc.conn_handle)
			peer = peer_of_event(endpoint, event->wc.conn_handle);
		if (translate(endpoint, event, peer, &completions[count]))
			completions[count++].peer = peer;
		if (++head == endpoint->ring_entries)
			head = 0;
	}
	__atomic_store_n(&ring->head, head, __ATOMIC_RELEASE);
	return count;
}

int rv_poll(struct rv_endpoint *endpoint, struct rv_completion *completions, int max)
{
	struct rv_ring_header *ring = endpoint->ring;
	int count;

	if (max < 1)
		return fail(EINVAL, "there is room for %d completions; give at least one", max);
	if (__atomic_load_n(&ring->head, __ATOMIC_RELAXED) ==
	    __atomic_load_n(&ring->tail, __ATOMIC_RELAXED)) {
		/* Only a plain ABI 1.6 driver drops events. */
		if (ring->overflow_cnt)
			return fail(EOVERFLOW, "the driver dropped %llu completions; %s",
				    (unsigned long long)ring->overflow_cnt, "raise ring_size");
		return 0;
	}
	pthread_mutex_lock(&endpoint->lock);
	count = consume(endpoint, completions, max);
	pthread_mutex_unlock(&endpoint->lock);
	return count;
}

/* Both ways to pause return 0 for "look again", or why the wait should end. */
static int sleep_on_file(struct rv_endpoint *endpoint, const struct deadline *deadline)
{
	struct pollfd file = { .fd = endpoint->fd, .events = POLLIN };
	int ready = poll(&file, 1, deadline_left_ms(deadline));

	if (ready < 0)
		return fail_command(endpoint, "wait for completions", errno);
	if (!ready)
		return -ETIMEDOUT;
	if (file.revents & POLLHUP && !(file.revents & POLLIN))
		return fail_command(endpoint, "wait for completions", ENXIO);
	return 0;
}

static int nap(struct rv_endpoint *endpoint, struct deadline *deadline)
{
	int64_t before = deadline->nap_ns;
	int ret = deadline_nap(deadline);

	/*
	 * Once naps have stopped growing, the wait is a long one.  Evicting from
	 * the page at zero changes nothing, and fails if the device is gone.
	 */
	if (!ret && deadline->nap_ns == before && rv_evict(endpoint, NULL, 1) == -ENODEV)
		return fail_command(endpoint, "wait for completions", ENXIO);
	return ret;
}

int rv_wait(struct rv_endpoint *endpoint, struct rv_completion *completions, int max,
	    int timeout_ms)
{
	int count = rv_poll(endpoint, completions, max);
	struct deadline deadline;
	int stop;

	if (count)
		return count;
	deadline = deadline_after(timeout_ms);
	do {
		stop = endpoint->info.features & RV_FEATURE_SLEEP ?
		       sleep_on_file(endpoint, &deadline) : nap(endpoint, &deadline);
		count = rv_poll(endpoint, completions, max);
	} while (!count && !stop);
	return count ?: (stop == -ETIMEDOUT ? 0 : stop);
}

int rv_fd(const struct rv_endpoint *endpoint)
{
	if (!(endpoint->info.features & RV_FEATURE_SLEEP))
		return fail(EOPNOTSUPP, "plain ABI 1.6 has nothing to sleep on; use rv_wait()");
	return endpoint->fd;
}
