// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Opening a mailbox, and making others known to it. */
#include <endian.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>

#include "mailbox.h"

#define SLOT_ALIGN		64
#define DEFAULT_LENGTH		(SLOT_ALIGN - sizeof(struct slot))
#define MOST_LENGTH		4096
/* A receipt that came twice must not pass for that of a message soon after. */
#define LEAST_TAGS_PER_NUMBER	32
/* A message and a receipt each way, with room for repeats and the peers' events. */
#define EVENTS_PER_NUMBER	8

_Static_assert(MAILBOX_ADDRESS_OFFSET + sizeof(struct mailbox_address) <= sizeof(struct rv_addr),
	       "the address must fit");

static int read_options(struct rv_mailbox *mailbox, const struct rv_endpoint *owner,
			const struct rv_mailbox_options *given)
{
	uint32_t most = (owner->info.max_tag + 1) / LEAST_TAGS_PER_NUMBER;
	struct rv_mailbox_options *options = &mailbox->options;
	int ret;

	if (!given)
		return fail(EINVAL, "a mailbox needs options, with its number and the count");
	ret = sized_read(options, sizeof(*options), given,
			 SIZE_THROUGH(struct rv_mailbox_options, max_length), "rv_mailbox_options");
	if (ret)
		return ret;
	options->max_length = options->max_length ?: DEFAULT_LENGTH;
	if (options->number >= options->count)
		return fail(EINVAL, "rv_mailbox_options.number is %u, not below the count, %u",
			    options->number, options->count);
	if (options->count > most)
		return fail(EINVAL, "rv_mailbox_options.count is %u; the most is %u, %s",
			    options->count, most, "unless index_bits is lowered");
	if (options->max_length > MOST_LENGTH)
		return fail(EINVAL, "rv_mailbox_options.max_length is %u; the most is %u",
			    options->max_length, MOST_LENGTH);

	mailbox->stride = roundup(sizeof(struct slot) + options->max_length, SLOT_ALIGN);
	if (options->count > MIN(owner->info.max_region, SIZE_MAX / 4) / mailbox->stride)
		return fail(EMSGSIZE, "%u slots of %zu bytes exceed a region of %llu KiB; %s",
			    options->count, mailbox->stride,
			    (unsigned long long)owner->info.max_region / 1024, "lower max_length");
	mailbox->box_size = whole_pages(0, options->count * mailbox->stride);
	return 0;
}

static int join(struct rv_mailbox *mailbox, const struct rv_endpoint *owner)
{
	struct rv_options options = owner->options;

	options.size = sizeof(options);
	options.flags = (options.flags & ~RV_OPEN_DMABUF) | RV_OPEN_CLOSE_EVENTS;
	options.cache_mib = howmany(2 * mailbox->box_size, MIB);
	options.ring_size = MIN((mailbox->options.count + 8ULL) * EVENTS_PER_NUMBER,
				RV_MAX_CQ_ENTRIES - 1);
	return rv_open(&owner->port, &options, &mailbox->endpoint);
}

static int allocate(struct rv_mailbox *mailbox)
{
	size_t size = mailbox->box_size;
	void *boxes = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (boxes == MAP_FAILED)
		return fail(ENOMEM, "out of memory");
	mailbox->inbox = boxes;
	mailbox->outbox = mailbox->inbox + size;
	mailbox->contacts = calloc(mailbox->options.count, sizeof(*mailbox->contacts));
	mailbox->copy = malloc(mailbox->stride);
	/* On older kernels a fork would leave the pinned pages to the child. */
	if (!mailbox->contacts || !mailbox->copy || madvise(boxes, 2 * size, MADV_DONTFORK))
		return fail(ENOMEM, "out of memory");
	if (getrandom(&mailbox->nonce, sizeof(mailbox->nonce), 0) < 0)
		return fail(errno, "cannot get random bytes: %m");

	return region_get(mailbox->endpoint, mailbox->inbox, size, RV_ACCESS_REMOTE_WRITE,
			  &mailbox->inbox_region) ?:
	       region_get(mailbox->endpoint, mailbox->outbox, size, 0, &mailbox->outbox_region);
}

static void make_addr(struct rv_mailbox *mailbox, const struct rv_endpoint *owner)
{
	struct mailbox_address address = {
		.iova = htobe64(mailbox->inbox_region.iova),
		.rkey = htobe32(mailbox->inbox_region.rkey),
		.number = htobe32(mailbox->options.number),
		.count = htobe32(mailbox->options.count),
		.nonce = htobe32(mailbox->nonce),
		.index = htobe16(mailbox->endpoint->info.index),
		.max_length = htobe16(mailbox->options.max_length),
	};

	rv_get_addr(owner, &mailbox->addr);
	memcpy(mailbox->addr.bytes + MAILBOX_ADDRESS_OFFSET, &address, sizeof(address));
}

int rv_mailbox_open(const struct rv_endpoint *endpoint, const struct rv_mailbox_options *options,
		    struct rv_mailbox **result)
{
	struct rv_mailbox *mailbox = calloc(1, sizeof(*mailbox));
	int ret;

	*result = NULL;
	if (!mailbox)
		return fail(ENOMEM, "out of memory");
	pthread_mutex_init(&mailbox->lock, NULL);
	TAILQ_INIT(&mailbox->errands);
	TAILQ_INIT(&mailbox->callers);

	ret = read_options(mailbox, endpoint, options) ?: join(mailbox, endpoint) ?:
	      allocate(mailbox);
	if (ret) {
		rv_mailbox_close(mailbox);
		return ret;
	}
	make_addr(mailbox, endpoint);
	*result = mailbox;
	return 0;
}

void rv_mailbox_close(struct rv_mailbox *mailbox)
{
	if (!mailbox)
		return;
	/* A child has not inherited the boxes, and may have other memory at their address. */
	if (mailbox->inbox && mailbox->endpoint->pid != getpid())
		mailbox->inbox = NULL;
	rv_close(mailbox->endpoint);
	if (mailbox->inbox)
		munmap(mailbox->inbox, 2 * mailbox->box_size);
	pthread_mutex_destroy(&mailbox->lock);
	free(mailbox->contacts);
	free(mailbox->copy);
	free(mailbox);
}

void rv_mailbox_get_addr(const struct rv_mailbox *mailbox, struct rv_addr *addr)
{
	*addr = mailbox->addr;
}

static int read_addr(const struct rv_mailbox *mailbox, const struct rv_addr *addr,
		     struct mailbox_address *address)
{
	const struct rv_mailbox_options *options = &mailbox->options;
	struct address decoded;
	int ret = address_decode(&decoded, addr);

	if (ret)
		return ret;
	memcpy(address, addr->bytes + MAILBOX_ADDRESS_OFFSET, sizeof(*address));
	if (!address->count)
		return fail(EINVAL, "the address has no mailbox; take it from %s",
			    "rv_mailbox_get_addr()");
	if (be32toh(address->count) != options->count ||
	    be16toh(address->max_length) != options->max_length)
		return fail(EINVAL, "that mailbox has count %u and max_length %u; make all alike",
			    be32toh(address->count), be16toh(address->max_length));
	if (be32toh(address->number) >= options->count ||
	    be16toh(address->index) >> mailbox->endpoint->options.index_bits)
		return fail(EINVAL, "the mailbox's address is damaged; pass on all %zu bytes",
			    sizeof(*addr));
	if (be32toh(address->number) == options->number)
		return fail(EINVAL, "that mailbox has this one's number, %u; give each its own",
			    options->number);
	return 0;
}

/* The same mailbox as before goes on where it was.  Another one is owed no earlier message. */
static void meet(struct rv_mailbox *mailbox, struct contact *contact,
		 const struct mailbox_address *address)
{
	if (memcmp(&contact->address, address, sizeof(*address))) {
		contact->address = *address;
		contact->awaited_tag = 0;
		/* Its first message may have been received already. */
		contact->errands[RECEIPT].due = contact->owed_tag;
	}
	contact->failures = 0;
	contact->refusal = 0;
	for (enum errand_kind kind = 0; kind < ERRAND_KINDS; kind++) {
		/* The ticket may be from another connection.  No QP that is up has this one. */
		contact->errands[kind].ticket = (struct rv_ticket){};
		if (contact->errands[kind].due)
			courier_order(mailbox, contact, kind);
	}
}

static int add(struct rv_mailbox *mailbox, const struct rv_addr *addr,
	       const struct mailbox_address *address)
{
	struct contact *contact = &mailbox->contacts[be32toh(address->number)];
	struct rv_peer *peer;
	int ret;

	if (contact->peer)
		return fail(EEXIST, "number %u has been added already; see rv_mailbox_remove()",
			    be32toh(address->number));
	ret = rv_peer_add(mailbox->endpoint, addr, &peer);
	if (ret)
		return ret;
	ret = rv_peer_connect(peer, 0);
	if (ret && ret != -ETIMEDOUT) {
		rv_peer_release(peer);
		return ret;
	}
	contact->peer = peer;
	meet(mailbox, contact, address);
	return 0;
}

int rv_mailbox_add(struct rv_mailbox *mailbox, const struct rv_addr *addr)
{
	struct mailbox_address address;
	int ret = read_addr(mailbox, addr, &address);

	if (ret)
		return ret;
	pthread_mutex_lock(&mailbox->lock);
	ret = add(mailbox, addr, &address);
	pthread_mutex_unlock(&mailbox->lock);
	return ret ?: (int)be32toh(address.number);
}

void rv_mailbox_remove(struct rv_mailbox *mailbox, uint32_t number)
{
	if (number >= mailbox->options.count)
		return;
	pthread_mutex_lock(&mailbox->lock);
	rv_peer_release(mailbox->contacts[number].peer);
	mailbox->contacts[number].peer = NULL;
	pthread_mutex_unlock(&mailbox->lock);
}
