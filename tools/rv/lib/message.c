// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Putting messages into a mailbox's slots, and taking them out. */
#include <endian.h>

#include "mailbox.h"

/* FNV-1a.  It has to tell a slot that is half written, and nothing that is forged. */
static __be64 checksum(const struct slot *slot)
{
	const uint8_t *end = slot->bytes + be32toh(slot->length);
	uint64_t sum = 0xcbf29ce484222325ULL;

	for (const uint8_t *byte = (const uint8_t *)&slot->nonce; byte < end; byte++)
		sum = (sum ^ *byte) * 0x100000001b3ULL;
	return htobe64(sum);
}

static int check_number(const struct rv_mailbox *mailbox, uint32_t number)
{
	if (number >= mailbox->options.count)
		return fail(EINVAL, "no rank has number %u, as the count is %u", number,
			    mailbox->options.count);
	return 0;
}

static bool is_idle(const struct errand *errand)
{
	return !errand->due && !errand->posted;
}

static bool can_send(struct rv_mailbox *mailbox __attribute__((unused)), struct contact *contact)
{
	return contact->peer && !contact->awaited_tag && is_idle(&contact->errands[MESSAGE]);
}

static bool has_arrived(struct rv_mailbox *mailbox __attribute__((unused)), struct contact *contact)
{
	return !contact->awaited_tag || is_idle(&contact->errands[MESSAGE]);
}

static bool has_answered(struct rv_mailbox *mailbox __attribute__((unused)),
			 struct contact *contact)
{
	return is_idle(&contact->errands[RECEIPT]);
}

/*
 * The program may not call again soon, and nobody else would repeat a failed receipt.
 * The call has succeeded by now, so it does not matter how this ends.
 */
static void see_receipt_through(struct rv_mailbox *mailbox, struct contact *contact,
				struct deadline *deadline)
{
	courier_wait(mailbox, contact, has_answered, deadline);
}

/*
 * Tags below the count announce messages.  The others are dealt out among the numbers.
 * The nonce starts a rank's successor at another of them.
 */
static uint32_t receipt_tag(struct rv_mailbox *mailbox, struct contact *contact)
{
	uint32_t count = mailbox->options.count;
	uint32_t rounds = (mailbox->endpoint->info.max_tag + 1) / count - 1;
	uint32_t round = ((uint64_t)mailbox->nonce + contact->sent) % rounds;

	return (1 + round) * count + number_of(mailbox, contact);
}

static bool is_own_receipt_tag(const struct rv_mailbox *mailbox, uint32_t tag)
{
	return tag >= mailbox->options.count && tag <= mailbox->endpoint->info.max_tag &&
	       tag % mailbox->options.count == mailbox->options.number;
}

static void dispatch(struct rv_mailbox *mailbox, struct contact *contact, const void *message,
		     size_t length)
{
	struct slot *slot = slot_at(mailbox, mailbox->outbox, number_of(mailbox, contact));

	contact->sent++;
	contact->awaited_tag = receipt_tag(mailbox, contact);
	contact->failures = 0;
	slot->nonce = htobe32(mailbox->nonce);
	slot->serial = htobe32(contact->sent);
	slot->receipt_tag = htobe32(contact->awaited_tag);
	slot->length = htobe32(length);
	if (length)
		memcpy(slot->bytes, message, length);
	slot->checksum = checksum(slot);
	courier_order(mailbox, contact, MESSAGE);
}

static int await_arrival(struct rv_mailbox *mailbox, uint32_t to, struct deadline *deadline)
{
	int ret = courier_wait(mailbox, &mailbox->contacts[to], has_arrived, deadline);

	if (!ret)
		see_receipt_through(mailbox, &mailbox->contacts[to], deadline);
	if (ret != -ETIMEDOUT && ret != -EINTR)
		return ret;
	return fail(EINPROGRESS, "the message to number %u is still on its way; %s", to,
		    "check that it adds this rank, and wait with rv_mailbox_flush()");
}

int rv_mailbox_send(struct rv_mailbox *mailbox, uint32_t to, const void *message, size_t length,
		    int timeout_ms)
{
	struct deadline deadline = deadline_after(timeout_ms);
	int ret = check_number(mailbox, to);

	if (ret)
		return ret;
	if (length > mailbox->options.max_length)
		return fail(EMSGSIZE, "a message of %zu bytes is above %u; raise max_length",
			    length, mailbox->options.max_length);

	pthread_mutex_lock(&mailbox->lock);
	ret = courier_wait(mailbox, &mailbox->contacts[to], can_send, &deadline);
	if (!ret) {
		dispatch(mailbox, &mailbox->contacts[to], message, length);
		ret = await_arrival(mailbox, to, &deadline);
	}
	pthread_mutex_unlock(&mailbox->lock);

	if (ret != -ETIMEDOUT)
		return ret;
	return fail(ETIMEDOUT, "number %u has not received the message before within %d ms; %s",
		    to, timeout_ms, "a mailbox holds one from each sender");
}

int rv_mailbox_flush(struct rv_mailbox *mailbox, uint32_t to, int timeout_ms)
{
	struct deadline deadline = deadline_after(timeout_ms);
	int ret = check_number(mailbox, to);

	if (ret)
		return ret;
	pthread_mutex_lock(&mailbox->lock);
	ret = await_arrival(mailbox, to, &deadline);
	pthread_mutex_unlock(&mailbox->lock);
	return ret;
}

/* If so, the message is in @mailbox->copy. */
static bool has_message(struct rv_mailbox *mailbox, struct contact *contact)
{
	const struct slot *slot = slot_at(mailbox, mailbox->inbox, number_of(mailbox, contact));
	struct slot *copy = mailbox->copy;

	memcpy(copy, slot, sizeof(*copy) + mailbox->options.max_length);
	/* The compiler must not go back to the slot for what is checked below. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return (copy->nonce != contact->taken_nonce || copy->serial != contact->taken_serial) &&
	       is_own_receipt_tag(mailbox, be32toh(copy->receipt_tag)) &&
	       be32toh(copy->length) <= mailbox->options.max_length &&
	       copy->checksum == checksum(copy);
}

static void unlist(struct rv_mailbox *mailbox, struct contact *contact)
{
	if (contact->listed)
		TAILQ_REMOVE(&mailbox->callers, contact, node);
	contact->listed = false;
}

/* If so, it is from the first caller.  A slot that is not whole yet has an event to come. */
static bool has_any_message(struct rv_mailbox *mailbox, struct contact *contact)
{
	while ((contact = TAILQ_FIRST(&mailbox->callers)) && !has_message(mailbox, contact))
		unlist(mailbox, contact);
	return contact;
}

static int take(struct rv_mailbox *mailbox, struct contact *contact, void *buffer, size_t room,
		struct deadline *deadline)
{
	const struct slot *copy = mailbox->copy;
	uint32_t length = be32toh(copy->length);

	if (length > room)
		return fail(EMSGSIZE, "a message of %u bytes does not fit %zu; give more room",
			    length, room);
	if (length)
		memcpy(buffer, copy->bytes, length);
	contact->taken_nonce = copy->nonce;
	contact->taken_serial = copy->serial;
	contact->owed_tag = be32toh(copy->receipt_tag);
	unlist(mailbox, contact);

	courier_order(mailbox, contact, RECEIPT);
	see_receipt_through(mailbox, contact, deadline);
	return length;
}

int rv_mailbox_receive(struct rv_mailbox *mailbox, uint32_t from, void *buffer, size_t room,
		       uint32_t *sender, int timeout_ms)
{
	struct deadline deadline = deadline_after(timeout_ms);
	struct contact *contact = NULL;
	int ret;

	if (from != RV_MAILBOX_ANY) {
		ret = check_number(mailbox, from);
		if (ret)
			return ret;
		contact = &mailbox->contacts[from];
	}

	pthread_mutex_lock(&mailbox->lock);
	ret = courier_wait(mailbox, contact, contact ? has_message : has_any_message, &deadline);
	if (!ret) {
		contact = contact ?: TAILQ_FIRST(&mailbox->callers);
		if (sender)
			*sender = number_of(mailbox, contact);
		ret = take(mailbox, contact, buffer, room, &deadline);
	}
	pthread_mutex_unlock(&mailbox->lock);

	if (ret != -ETIMEDOUT)
		return ret;
	return fail(ETIMEDOUT, "no message has come within %d ms", timeout_ms);
}
