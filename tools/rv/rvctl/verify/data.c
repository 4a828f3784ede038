// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The checks of writes that all have to succeed. */
#include <sys/param.h>

#include "pattern.h"
#include "stream.h"

/* Fast registration uses large blocks from this size on, and some devices take no more. */
#define REGION		(2 * MIB)
/* The smallest page, so that both sides lay out the same writes. */
#define PAGE		4096
#define GAP		16
#define LARGEST_SMALL	(8 * KIB)
#define LARGEST		(128 * KIB)

/* A QP keeps up to 190 receives posted. */
#define BURST_PER_QP	400
#define BURST_SLOT	64

enum placement { STARTS_PAGE, ENDS_PAGE, CROSSES_PAGE, ANYWHERE, PLACEMENTS };

/* The first offset from @least on that suits a write of @length. */
static uint64_t place(uint64_t least, uint32_t length, enum placement placement, uint64_t dice)
{
	switch (placement) {
	case STARTS_PAGE:
		return roundup(least, PAGE);
	case ENDS_PAGE:
		return roundup(least + length, PAGE) - length;
	case CROSSES_PAGE:
		return roundup(least + length / 2, PAGE) - length / 2;
	default:
		return least + dice % 64;
	}
}

/* Over the lengths, each placement of the source meets each placement in the target. */
static void add_placed(struct stream *stream, uint32_t length, enum placement placement)
{
	size_t count = stream->moves.count;
	const struct move *last = count ? stream_move(stream, count - 1) : NULL;
	uint64_t dice = scramble(count + 1);

	stream_add(stream, (struct move){
		.from = place((dice >> 16) % (REGION - length - 2 * PAGE), length,
			      (count + count / PLACEMENTS) % PLACEMENTS, dice >> 8),
		.to = place(last ? last->to + last->length + GAP : 0, length, placement, dice),
		.length = length,
	});
}

/* Each power of two and its neighbours, which covers every MTU.  They fit in REGION. */
static void add_sizes(struct stream *stream)
{
	uint32_t length = 0;

	for (uint32_t power = 1; power <= LARGEST; power *= 2) {
		for (length = MAX(length, power - 1); length <= power + 1; length++) {
			if (power > LARGEST_SMALL) {
				add_placed(stream, length, stream->moves.count % PLACEMENTS);
				continue;
			}
			for (int placement = 0; placement < PLACEMENTS; placement++)
				add_placed(stream, length, placement);
		}
	}
}

/* Both ends of both regions, and across their middles. */
static void add_edges(struct stream *stream)
{
	stream_add(stream, (struct move){ REGION - PAGE - 1, 0, .length = PAGE + 1 });
	stream_add(stream, (struct move){
		REGION / 2 - 3 * PAGE - 5, REGION / 2 - PAGE - 3, .length = 16 * PAGE + 1
	});
	stream_add(stream, (struct move){ 0, REGION - PAGE - 1, .length = PAGE + 1 });
}

static void check_sizes(struct trial *trial, enum backing backing)
{
	struct buffer buffer = { .backing = backing, .length = REGION };
	struct stream stream = { .buffer = &buffer };

	buffer_open(trial, &buffer);
	add_sizes(&stream);
	if (stream_run(trial, &stream)) {
		add_edges(&stream);
		stream_run(trial, &stream);
	}
	buffer_close(&buffer);
}

void check_data(struct trial *trial)
{
	check_sizes(trial, BACKING_SCATTERED);
}

void check_huge_pages(struct trial *trial)
{
	check_sizes(trial, BACKING_HUGE);
}

void check_burst(struct trial *trial)
{
	struct buffer buffer = { .length = trial_qps(trial) * BURST_PER_QP * BURST_SLOT };
	struct stream stream = { .buffer = &buffer, .burst = true };

	buffer_open(trial, &buffer);
	for (uint64_t at = 0; at < buffer.length; at += BURST_SLOT)
		stream_add(&stream, (struct move){
			at, at, .length = 1 + scramble(at) % (BURST_SLOT - GAP)
		});
	stream_run(trial, &stream);
	buffer_close(&buffer);
}
