// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "pattern.h"

#define TOP_BITS	UINT64_C(0x8080808080808080)
#define WORD		sizeof(uint64_t)
#define BLOCK		4096

uint64_t scramble(uint64_t number)
{
	number *= UINT64_C(0x9e3779b97f4a7c15);
	number = (number ^ number >> 32) * UINT64_C(0xd1342543de82ef95);
	return number ^ number >> 32;
}

static uint64_t word_at(uint64_t seed, uint64_t place)
{
	return htole64(scramble(seed + place / WORD) | TOP_BITS);
}

void pattern_fill(uint8_t *bytes, size_t length, uint64_t seed, uint64_t place)
{
	size_t done = MIN(length, -place % WORD);
	uint64_t word = word_at(seed, place);

	memcpy(bytes, (uint8_t *)&word + place % WORD, done);
	for (; length - done >= WORD; done += WORD) {
		word = word_at(seed, place + done);
		memcpy(bytes + done, &word, WORD);
	}
	word = word_at(seed, place + done);
	memcpy(bytes + done, &word, length - done);
}

size_t pattern_compare(const uint8_t *bytes, size_t length, uint64_t seed, uint64_t place,
		       bool partial)
{
	uint8_t right[BLOCK];

	for (size_t start = 0; start < length; start += BLOCK) {
		size_t count = MIN(length - start, BLOCK);
		const uint8_t *block = bytes + start;

		pattern_fill(right, count, seed, place + start);
		if (!memcmp(block, right, count))
			continue;
		for (size_t i = 0; i < count; i++)
			if (block[i] != right[i] && !(partial && block[i] == GUARD_BYTE))
				return start + i;
	}
	return length;
}

size_t guard_damage(const uint8_t *bytes, size_t length, size_t *first)
{
	size_t count = 0;

	if (!length || (*bytes == GUARD_BYTE && !memcmp(bytes, bytes + 1, length - 1)))
		return 0;
	for (size_t i = 0; i < length; i++)
		if (bytes[i] != GUARD_BYTE && !count++)
			*first = i;
	return count;
}
