/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * What sources and targets are filled with.  Each word of data depends on a seed and
 * on its place.  Every byte of it has the top bit set, which the guard byte has not.
 */
#ifndef RVCTL_VERIFY_PATTERN_H
#define RVCTL_VERIFY_PATTERN_H

#include "../rvctl.h"

#define GUARD_BYTE 0x25

/* @bytes gets the data from @place on. */
void pattern_fill(uint8_t *bytes, size_t length, uint64_t seed, uint64_t place);
/* Returns the offset of the first wrong byte, or @length.  If @partial, guard bytes are right. */
size_t pattern_compare(const uint8_t *bytes, size_t length, uint64_t seed, uint64_t place,
		       bool partial);
/* Returns how many bytes are not guard bytes, and stores the offset of the first. */
size_t guard_damage(const uint8_t *bytes, size_t length, size_t *first);
/* A number that looks random, and is the same on both sides. */
uint64_t scramble(uint64_t number);

#endif /* RVCTL_VERIFY_PATTERN_H */
