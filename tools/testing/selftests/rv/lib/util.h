/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Waiting, buffers and small files.
 *
 * Nothing in this directory depends on the test harness.  Unless its comment
 * says otherwise, a function that returns int gives a negative errno on failure.
 */
#ifndef RV_SELFTESTS_UTIL_H
#define RV_SELFTESTS_UTIL_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define KIB		1024UL
#define MIB		(1024 * KIB)
#define PAGE		((size_t)getpagesize())

#ifndef __printf
#define __printf(a, b)	__attribute__((format(printf, a, b)))
#endif

__u64 now_ms(void);

bool kernel_is_before(unsigned int major, unsigned int minor);

/* How long to wait for something that must happen: $RV_TIMEOUT seconds, or 30. */
unsigned int patience_ms(void);

/* How much slower than usual this machine is: $RV_SLOWDOWN, or 1. */
unsigned int slowdown(void);
/* @count divided by slowdown() and rounded up, for the length of a loop. */
unsigned int scaled(unsigned int count);

/* Naps, for longer as time passes.  False once @limit_ms have passed since @start_ms. */
bool keep_waiting(__u64 start_ms, unsigned int limit_ms);

/* Evaluates @cond until it is true or the time is up, and tells which. */
#define wait_for_ms(cond, limit_ms) ({					\
	__u64 __start = now_ms();					\
	bool __met;							\
									\
	do {								\
		__met = (cond);						\
	} while (!__met && keep_waiting(__start, (limit_ms)));		\
	__met;								\
})

#define wait_for(cond)	wait_for_ms(cond, patience_ms())

static inline __u64 ptr_to_u64(const void *ptr)
{
	return (uintptr_t)ptr;
}

/* Zeroed private pages between two guard pages.  Aborts if there are none. */
void *buf_alloc(size_t len);
void buf_free(void *buf, size_t len);

/* Maps new zeroed pages over the old ones. */
int buf_replace(void *buf, size_t len);

/* A copy of @data to which the kernel cannot write a reply. */
void *buf_read_only(const void *data, size_t len);

bool buf_is_zero(const void *buf, size_t len);

/* Bytes that depend on @seed and on their distance from @buf, and are never zero. */
void pattern_fill(void *buf, size_t len, __u32 seed);
bool pattern_matches(const void *buf, size_t len, __u32 seed);

/* Reads a small file into a string without a final newline; returns its length. */
int file_read(char *buf, size_t size, const char *path_fmt, ...) __printf(3, 4);
int file_write(const char *text, const char *path_fmt, ...) __printf(2, 3);

/* The number that follows @key in the file; an empty @key gives the first one. */
long long file_number(const char *key, const char *path_fmt, ...) __printf(2, 3);

/* VmPin of the calling process. */
long long pinned_bytes(void);

/* Names a parameter of the test adapter, which stands in for rxe. */
#define ADAPTER_PARAM(name) "rdma_rxe/parameters/" name

/* Parameters of rv or of the test adapter.  A boolean reads as 0 or 1. */
long long param_get(const char *name);
int param_set(const char *name, long long value);

#endif /* RV_SELFTESTS_UTIL_H */
