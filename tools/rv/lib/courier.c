// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Getting a mailbox's writes through, in whichever thread is waiting for something. */
#include <endian.h>

#include "mailbox.h"

#define BATCH		32
/* No event says that a full queue has room, nor on plain ABI 1.6 that a peer has failed. */
#define RETRY_MS	2
#define LOOK_MS		100
/* A write with a dead key breaks a QP that others use, and may be flushed before its NAK. */
#define MOST_FAILURES	16

static struct contact *contact_of(struct rv_mailbox *mailbox, const struct errand *errand)
{
	return &mailbox->contacts[errand->id / ERRAND_KINDS];
}

static bool is_message(const struct errand *errand)
{
	return errand->id % ERRAND_KINDS == MESSAGE;
}

static int post(struct rv_mailbox *mailbox, struct errand *errand)
{
	struct contact *contact = contact_of(mailbox, errand);
	const struct slot *slot = slot_at(mailbox, mailbox->outbox, number_of(mailbox, contact));
	struct rv_write write = {
		.peer = contact->peer,
		.region = &mailbox->outbox_region,
		.source = slot,
		.id = errand->id,
		.index = be16toh(contact->address.index),
		.tag = contact->owed_tag,
	};
	int ret;

	if (is_message(errand)) {
		write.iova = be64toh(contact->address.iova) +
			     mailbox->options.number * mailbox->stride;
		write.rkey = be32toh(contact->address.rkey);
		write.length = sizeof(*slot) + be32toh(slot->length);
		write.tag = mailbox->options.number;
	}
	ret = rv_post(mailbox->endpoint, &write, &errand->ticket);
	errand->posted = !ret;
	return ret;
}

/*
 * A mailbox that has replaced the sender may have its index too, and could take the receipt
 * for its own.  It shows in the address once it is added, and in the slot once it has sent.
 */
static bool is_sender_current(struct rv_mailbox *mailbox, const struct contact *contact)
{
	const struct slot *slot = slot_at(mailbox, mailbox->inbox, number_of(mailbox, contact));

	return contact->taken_nonce == contact->address.nonce &&
	       contact->taken_nonce == __atomic_load_n(&slot->nonce, __ATOMIC_RELAXED);
}

/* Returns false if it is to be tried again.  What cannot succeed stays due, for a later add. */
static bool attempt(struct rv_mailbox *mailbox, struct errand *errand)
{
	struct contact *contact = contact_of(mailbox, errand);
	int ret;

	if (!contact->peer || errand->posted || (is_message(errand) && contact->refusal))
		return true;
	ret = rv_peer_connect(contact->peer, 0);
	/* Until the repair, the failed write might land on top of a later message. */
	if (!ret && errand->failed)
		ret = rv_peer_wait_repair(contact->peer, &errand->ticket, 0);
	if (!ret) {
		errand->failed = false;
		if (is_message(errand) ? contact->awaited_tag : is_sender_current(mailbox, contact))
			ret = post(mailbox, errand);
	}
	errand->due = ret;
	return ret != -EAGAIN && ret != -ETIMEDOUT;
}

static void run_errands(struct rv_mailbox *mailbox)
{
	for (struct errand *errand = TAILQ_FIRST(&mailbox->errands), *next; errand; errand = next) {
		next = TAILQ_NEXT(errand, node);
		errand->listed = !attempt(mailbox, errand);
		if (!errand->listed)
			TAILQ_REMOVE(&mailbox->errands, errand, node);
	}
}

void courier_order(struct rv_mailbox *mailbox, struct contact *contact, enum errand_kind kind)
{
	struct errand *errand = &contact->errands[kind];

	errand->id = number_of(mailbox, contact) * ERRAND_KINDS + kind;
	errand->due = true;
	if (errand->listed || attempt(mailbox, errand))
		return;
	errand->listed = true;
	TAILQ_INSERT_TAIL(&mailbox->errands, errand, node);
}

static void take_done(struct rv_mailbox *mailbox, const struct rv_completion *done)
{
	struct contact *contact = &mailbox->contacts[done->id / ERRAND_KINDS];
	enum errand_kind kind = done->id % ERRAND_KINDS;
	struct errand *errand = &contact->errands[kind];

	errand->posted = false;
	errand->failed = done->status;
	if (done->status && kind == MESSAGE && contact->awaited_tag &&
	    (done->status == IBV_WC_REM_ACCESS_ERR || ++contact->failures == MOST_FAILURES))
		contact->refusal = done->status;
	if (errand->failed || errand->due)
		courier_order(mailbox, contact, kind);
}

/* Any rank of the job can send any tag. */
static void take_arrival(struct rv_mailbox *mailbox, uint32_t tag)
{
	struct contact *contact = &mailbox->contacts[tag % mailbox->options.count];

	if (tag >= mailbox->options.count) {
		if (tag == contact->awaited_tag)
			contact->awaited_tag = 0;
	} else if (!contact->listed) {
		contact->listed = true;
		TAILQ_INSERT_TAIL(&mailbox->callers, contact, node);
	}
}

/* Returns how many it has read. */
static int read_completions(struct rv_mailbox *mailbox, int timeout_ms)
{
	struct rv_completion batch[BATCH];
	int count;

	mailbox->reading = true;
	pthread_mutex_unlock(&mailbox->lock);
	count = rv_wait(mailbox->endpoint, batch, BATCH, timeout_ms);
	pthread_mutex_lock(&mailbox->lock);
	mailbox->reading = false;

	for (int i = 0; i < count; i++) {
		if (batch[i].type == RV_WRITE_DONE)
			take_done(mailbox, &batch[i]);
		else if (batch[i].type == RV_WRITE_ARRIVED)
			take_arrival(mailbox, batch[i].tag);
	}
	return count;
}

/*
 * Returns 0 for "look again", or why the wait should end.  Only one thread reads, as a
 * second one would sleep on after the first had taken the completion that it waits for.
 */
static int advance(struct rv_mailbox *mailbox, struct deadline *deadline)
{
	int most = TAILQ_EMPTY(&mailbox->errands) ? LOOK_MS : RETRY_MS;
	int left = deadline_left_ms(deadline), ret;

	if (mailbox->reading) {
		pthread_mutex_unlock(&mailbox->lock);
		ret = deadline_nap(deadline);
		pthread_mutex_lock(&mailbox->lock);
	} else {
		ret = read_completions(mailbox, left < 0 || left > most ? most : left);
		if (ret >= 0)
			ret = !left && ret < BATCH ? -ETIMEDOUT : 0;
	}
	if (!ret || ret == -ETIMEDOUT)
		run_errands(mailbox);
	return ret;
}

/* Fails if waiting for @contact is in vain. */
static int check_contact(struct rv_mailbox *mailbox, struct contact *contact)
{
	int ret;

	if (!contact->peer)
		return fail(ENOTCONN, "number %u has not been added; call rv_mailbox_add()",
			    number_of(mailbox, contact));
	ret = rv_peer_connect(contact->peer, 0);
	if (ret && ret != -ETIMEDOUT)
		return ret;
	if (contact->refusal)
		return fail(ECONNREFUSED, "number %u takes no messages (%s); has it closed?",
			    number_of(mailbox, contact), rv_status_text(contact->refusal));
	return 0;
}

/* @contact is NULL if any will do.  The caller words -ETIMEDOUT. */
int courier_wait(struct rv_mailbox *mailbox, struct contact *contact, courier_goal *is_reached,
		 struct deadline *deadline)
{
	int stop = 0;

	while (!is_reached(mailbox, contact)) {
		if (stop)
			return stop;
		if (contact && check_contact(mailbox, contact)) {
			/* What it sent before its end may still be in the ring. */
			struct deadline at_once = deadline_after(0);

			while (!advance(mailbox, &at_once))
				;
			stop = check_contact(mailbox, contact);
		} else {
			stop = advance(mailbox, deadline);
		}
	}
	return 0;
}
