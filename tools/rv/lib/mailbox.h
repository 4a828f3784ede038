/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Mailboxes, which need nothing beyond ABI 1.6.
 *
 * A mailbox has an endpoint of its own, so that it takes no tag, ID or instruction from
 * the program's.  Its inbox has a slot for each number, which only that rank writes to.
 * A message is one write to that slot, with the sender's number as its tag.  Once the
 * program has received it, a receipt frees the slot.  That is a write of no bytes, which
 * needs no key: the sender may have closed, and a dead key would break a shared QP.
 *
 * A write that fails is posted again after the repair, so either kind can come twice,
 * and events of different QPs come in any order.  Hence an event only says where to
 * look.  The slot itself tells whether it is whole, by a checksum, and whether it is new,
 * by its sender's nonce and a serial number.  A receipt has the tag that its message asked
 * for, and these rotate.  It goes only to the mailbox with that nonce.
 *
 * Both sides may run different releases, so the address, the slot and the tags are fixed.
 */
#ifndef LIBRV_MAILBOX_H
#define LIBRV_MAILBOX_H

#include <sys/queue.h>

#include "internal.h"

/* The mailbox's part of a &struct rv_addr.  @count is 0 if there is none. */
struct mailbox_address {
	__be64 iova;
	__be32 rkey;
	__be32 number;
	__be32 count;
	__be32 nonce;		/* differs when a rank has started again */
	__be16 index;
	__be16 max_length;
} __attribute__((packed));

struct slot {
	__be64 checksum;	/* of all that follows, to the message's end */
	__be32 nonce;		/* of the mailbox that wrote it */
	__be32 serial;
	__be32 receipt_tag;
	__be32 length;
	uint8_t bytes[];
};

enum errand_kind { MESSAGE, RECEIPT, ERRAND_KINDS };

/* A write that has to get through. */
struct errand {
	struct rv_ticket ticket;
	uint32_t id;		/* the contact's number times ERRAND_KINDS, plus the kind */
	bool due;		/* it has to be posted, or posted again */
	bool listed;		/* in &rv_mailbox.errands; only while it is due */
	bool posted;
	bool failed;		/* and the QP of @ticket has yet to be repaired */

	TAILQ_ENTRY(errand) node;
};

/* What a mailbox knows of one number.  All but @peer outlasts rv_mailbox_remove(). */
struct contact {
	struct rv_peer *peer;	/* NULL unless it is added */
	struct mailbox_address address;
	struct errand errands[ERRAND_KINDS];

	uint32_t sent;		/* messages; the latest one's serial */
	uint32_t awaited_tag;	/* of the receipt; 0 while our slot over there is free */
	uint8_t failures;	/* of the latest message */
	uint8_t refusal;	/* the status at which that was given up, or 0 */

	__be32 taken_nonce;	/* of the latest message that was received */
	__be32 taken_serial;
	uint32_t owed_tag;	/* of its receipt */
	bool listed;		/* in &rv_mailbox.callers */

	TAILQ_ENTRY(contact) node;
};

struct rv_mailbox {
	struct rv_endpoint *endpoint;
	struct rv_mailbox_options options;
	struct rv_addr addr;
	uint32_t nonce;
	size_t stride, box_size;	/* of a slot, and of all */
	uint8_t *inbox, *outbox;	/* one mapping */
	struct rv_region inbox_region, outbox_region;

	pthread_mutex_t lock;		/* the rest, and the outbox; never held while asleep */
	bool reading;			/* a thread waits for the endpoint's completions */
	struct slot *copy;		/* of a slot of the inbox, which may change at any time */
	struct contact *contacts;

	TAILQ_HEAD(, errand) errands;
	TAILQ_HEAD(, contact) callers;	/* whose slots may have a message, oldest first */
};

static inline struct slot *slot_at(const struct rv_mailbox *mailbox, uint8_t *box, uint32_t number)
{
	return (struct slot *)(box + number * mailbox->stride);
}

static inline uint32_t number_of(const struct rv_mailbox *mailbox, const struct contact *contact)
{
	return contact - mailbox->contacts;
}

/* courier.c.  The caller holds the lock, which courier_wait() drops while it sleeps. */
typedef bool courier_goal(struct rv_mailbox *mailbox, struct contact *contact);

void courier_order(struct rv_mailbox *mailbox, struct contact *contact, enum errand_kind kind);
int courier_wait(struct rv_mailbox *mailbox, struct contact *contact, courier_goal *is_reached,
		 struct deadline *deadline);

#endif /* LIBRV_MAILBOX_H */
