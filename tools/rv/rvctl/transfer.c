// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The messages of ping and bw, and their check. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "session.h"
#include "view.h"

#define BATCH		32
#define RETRY_SECONDS	0.001
#define WORD_STEP	UINT64_C(0x9e3779b97f4a7c15)
#define MESSAGE_STEP	UINT64_C(0xd1342543de82ef95)

/* Each word depends on the run, the message and its place, so stale or shifted data shows. */
static uint64_t first_word(const struct session *session, const struct slot *slot)
{
	uint64_t number = slot->round * session->plan.slots + (slot - session->slots);

	return session->plan.seed + number * MESSAGE_STEP;
}

static void fill(const struct session *session, struct slot *slot)
{
	size_t words = (session->plan.size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	uint64_t word = first_word(session, slot), *out = slot->out;

	for (size_t i = 0; i < words; i++, word += WORD_STEP)
		out[i] = htole64(word);
}

static bool is_damaged(const struct session *session, const struct slot *slot, uint32_t length)
{
	uint64_t word = first_word(session, slot), wrong = 0;
	size_t words = length / sizeof(word);

	if (length != session->plan.size)
		return true;
	if (session->plan.unchecked)
		return false;
	for (size_t i = 0; i < words; i++, word += WORD_STEP)
		wrong |= slot->in[i] ^ htole64(word);
	word = htole64(word);
	return wrong || memcmp(slot->in + words, &word, length % sizeof(word));
}

/* The first reason is the cause, and later ones its effects. */
static __printf(2, 3) void stop(struct session *session, const char *template, ...)
{
	va_list args;

	va_start(args, template);
	if (!session->error)
		session->error = vformat(template, args);
	va_end(args);
}

static void add_cause(struct session *session)
{
	scoped_text *cause = own_cause();
	char *symptom = session->error;

	if (!cause)
		return;
	session->error = format("%s; %s", symptom, cause);
	free(symptom);
}

/* After the end mark, the side that closes first makes errors for the other. */
static void forgive(struct session *session)
{
	free(session->error);
	session->error = NULL;
}

static void post(struct session *session, struct slot *slot, uint32_t length, uint32_t tag)
{
	struct rv_write write = {
		.peer = session->peer,
		.region = &slot->out_region,
		.source = slot->out,
		.iova = slot->remote_iova,
		.rkey = slot->remote_rkey,
		.id = slot - session->slots,
		.length = length,
		.index = session->remote_index,
		.tag = tag,
	};
	double deadline = now() + session->timeout_s;
	int ret;

	while ((ret = rv_post(session->endpoint, &write, NULL)) == -EAGAIN && now() < deadline)
		sleep_until(now() + RETRY_SECONDS);
	if (ret)
		stop(session, "%s", rv_last_error());
	else
		session->writes_pending++;
}

/* Returns how many completions it stored; those that end the test also set the error. */
static int collect(struct session *session, struct rv_completion *batch, double patience)
{
	int count = rv_wait(session->endpoint, batch, BATCH, patience * 1000);

	if (!count)
		stop(session, "nothing has come from %s for %.0f s", session->remote, patience);
	if (count < 0 && count != -EINTR)
		stop(session, "%s", rv_last_error());
	for (int i = 0; i < count; i++) {
		session->writes_pending -= batch[i].type == RV_WRITE_DONE;
		if (batch[i].type == RV_WRITE_DONE && batch[i].status)
			stop(session, "a write to %s failed: %s", session->remote,
			     rv_status_text(batch[i].status));
		if (batch[i].type == RV_PEER_FAILED)
			stop(session, "%s has closed or cannot be reached", session->remote);
	}
	return count;
}

static struct slot *slot_of_tag(struct session *session, uint32_t tag)
{
	if (tag < session->plan.slots)
		return &session->slots[tag];
	stop(session, "a write from %s has the unknown tag %u", session->remote, tag);
	return NULL;
}

struct progress {
	const struct client *client;
	struct outcome *outcome;
	uint64_t sent;
	double start, latest_send;
};

static bool has_more(const struct session *session, const struct progress *progress)
{
	const struct client *client = progress->client;

	return !interrupted && !session->error &&
	       (!client->count || progress->sent < client->count) &&
	       (!client->seconds || now() < progress->start + client->seconds);
}

static void send_next(struct session *session, struct progress *progress, struct slot *slot)
{
	if (progress->sent && session->plan.interval_ms && has_more(session, progress))
		sleep_until(progress->latest_send + session->plan.interval_ms / 1000.0);
	if (!has_more(session, progress))
		return;
	if (!session->plan.unchecked)
		fill(session, slot);
	slot->pending = 2;
	progress->sent++;
	progress->latest_send = now();
	post(session, slot, session->plan.size, slot - session->slots);
}

static struct slot *take_answer(struct session *session, struct progress *progress,
				const struct rv_completion *answer)
{
	struct slot *slot = slot_of_tag(session, answer->tag & ~TAG_DAMAGED);
	struct outcome *outcome = progress->outcome;
	double arrival = now();
	bool damaged;

	if (!slot)
		return NULL;
	damaged = is_echoed(session) ? is_damaged(session, slot, answer->length) :
				       answer->tag & TAG_DAMAGED;
	slot->round++;
	outcome->messages++;
	outcome->damaged += damaged;
	outcome->seconds = arrival - progress->start;
	if (progress->client->answered)
		progress->client->answered(outcome->messages, arrival - progress->latest_send,
					   damaged);
	return slot;
}

static void send_end(struct session *session)
{
	struct rv_completion batch[BATCH];

	post(session, session->slots, 0, TAG_END);
	while (session->writes_pending && !session->error)
		collect(session, batch, session->timeout_s);
	forgive(session);
}

void run_client(struct session *session, const struct client *client, struct outcome *outcome)
{
	struct progress progress = { .client = client, .outcome = outcome, .start = now() };

	catch_interrupts();
	for (size_t i = 0; i < session->plan.slots; i++)
		send_next(session, &progress, &session->slots[i]);

	while (!session->error && (outcome->messages < progress.sent || session->writes_pending)) {
		struct rv_completion batch[BATCH];
		int count = collect(session, batch, session->timeout_s);

		for (int i = 0; i < count; i++) {
			struct slot *slot = NULL;

			if (batch[i].type == RV_WRITE_ARRIVED)
				slot = take_answer(session, &progress, &batch[i]);
			else if (batch[i].type == RV_WRITE_DONE)
				slot = &session->slots[batch[i].id];
			if (slot && !--slot->pending)
				send_next(session, &progress, slot);
		}
	}
	if (session->error)
		add_cause(session);
	else
		send_end(session);
}

static void answer(struct session *session, struct outcome *outcome,
		   const struct rv_completion *message)
{
	struct slot *slot = slot_of_tag(session, message->tag);
	bool damaged;

	if (!slot)
		return;
	outcome->messages++;
	if (is_echoed(session)) {
		post(session, slot, message->length, message->tag);
		return;
	}
	damaged = is_damaged(session, slot, message->length);
	slot->round++;
	outcome->damaged += damaged;
	post(session, slot, 0, message->tag | (damaged ? TAG_DAMAGED : 0));
}

void run_server(struct session *session, struct outcome *outcome)
{
	double patience = session->timeout_s + session->plan.interval_ms / 1000.0, start = now();

	while (!session->error) {
		struct rv_completion batch[BATCH];
		int count = collect(session, batch, patience);

		for (int i = 0; i < count; i++) {
			if (batch[i].type != RV_WRITE_ARRIVED)
				continue;
			if (batch[i].tag == TAG_END) {
				forgive(session);
				return;
			}
			answer(session, outcome, &batch[i]);
			outcome->seconds = now() - start;
		}
	}
	add_cause(session);
}
