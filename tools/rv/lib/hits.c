// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * rv_register() and rv_deregister(), which try the driver's hit table before they turn
 * to region.c.  The UAPI header has the handshake, at struct rv_hit_entry.
 *
 * The table alone says which regions exist.  This file adds hints, which lead from
 * an address to the entries that have served it.  A wrong hint costs a system call
 * and nothing else, so threads change them without a lock.
 */
#include <sys/mman.h>

#include "internal.h"

#define ENTRIES		1024
#define BUCKET_BITS	11
#define WAYS		4
/* Addresses that differ only in this many low bits share a bucket. */
#define GRAIN_BITS	12

#define PEEK(word)	__atomic_load_n(&(word), __ATOMIC_RELAXED)
#define POKE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)

/* A child finds this zeroed, and so never touches the two arrays, which it does not inherit. */
struct hits {
	const struct rv_hit_entry *entries;
	struct rv_hit_counts *counts;
	uint16_t hints[1 << BUCKET_BITS][WAYS];	/* an entry's number plus 1; the newest first */
};

static void *map(size_t length, int protection, int flags, int fd, off_t offset)
{
	void *addr = mmap(NULL, length, protection, flags, fd, offset);

	return addr == MAP_FAILED ? NULL : addr;
}

/* @hits may be NULL. */
void hits_close(struct hits *hits)
{
	if (!hits)
		return;
	if (hits->entries)
		munmap((void *)hits->entries, ENTRIES * sizeof(*hits->entries));
	if (hits->counts)
		munmap(hits->counts, ENTRIES * sizeof(*hits->counts));
	munmap(hits, sizeof(*hits));
}

/* Returns NULL if anything fails, and the endpoint then goes on with system calls. */
__attribute__((cold, noinline))
static struct hits *hits_open(int fd)
{
	struct rv_hit_table_params params = { .entries = ENTRIES };
	struct hits *hits;

	hits = map(sizeof(*hits), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (hits && !madvise(hits, sizeof(*hits), MADV_WIPEONFORK) &&
	    !ioctl(fd, RV_IOCTL_HIT_TABLE, &params)) {
		hits->entries = map(ENTRIES * sizeof(*hits->entries), PROT_READ, MAP_SHARED, fd,
				    RV_HIT_ENTRIES_OFFSET);
		hits->counts = map(ENTRIES * sizeof(*hits->counts), PROT_READ | PROT_WRITE,
				   MAP_SHARED, fd, RV_HIT_COUNTS_OFFSET);
		if (hits->entries && hits->counts)
			return hits;
	}
	hits_close(hits);
	return NULL;
}

static struct hits *hits_of(const struct rv_endpoint *endpoint)
{
	return __atomic_load_n(&endpoint->hits, __ATOMIC_ACQUIRE);
}

/* The factor is 2^64 divided by the golden ratio, which spreads any stride evenly. */
static uint16_t *bucket_of(struct hits *hits, uint64_t addr)
{
	return hits->hints[(addr >> GRAIN_BITS) * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
}

static void add_hint(struct hits *hits, uint64_t addr, uint32_t number)
{
	uint16_t *bucket = bucket_of(hits, addr);
	int way = 0;

	while (way < WAYS - 1 && PEEK(bucket[way]) && PEEK(bucket[way]) != number + 1)
		way++;
	for (; way; way--)
		POKE(bucket[way], PEEK(bucket[way - 1]));
	POKE(bucket[0], number + 1);
}

/*
 * Asks the driver, and notes the answer for the next request.  This and the other
 * slow paths are tail calls that are not inlined, so a hit saves few registers.
 */
__attribute__((noinline))
static int register_slowly(struct rv_endpoint *endpoint, void *addr, size_t length,
			   uint32_t access, struct rv_region *region)
{
	int ret = region_get(endpoint, addr, length, access, region);
	struct hits *hits;
	uint32_t number;

	/* A program that registers its buffers once and for all is spared the table's memory. */
	if (ret || !PEEK(endpoint->has_released))
		return ret;
	if (!PEEK(endpoint->hits_tried) &&
	    !__atomic_exchange_n(&endpoint->hits_tried, true, __ATOMIC_RELAXED))
		__atomic_store_n(&endpoint->hits, hits_open(endpoint->fd), __ATOMIC_RELEASE);

	hits = hits_of(endpoint);
	number = RV_HIT_ENTRY_OF(region->opaque[REGION_HANDLE]);
	if (hits && number < ENTRIES)
		add_hint(hits, (uintptr_t)addr, number);
	return 0;
}

/* A length of 0 is served by no entry. */
static inline bool serves(const struct rv_hit_entry *entry, uint64_t addr, uint64_t length,
			  uint32_t access)
{
	uint64_t offset = addr - PEEK(entry->addr), size = PEEK(entry->length);

	return offset < size && length - 1 < size - offset &&
	       PEEK(entry->access) == verbs_access[access];
}

/* Follows every decrement of an entry's holds, of which @left remain. */
static inline bool must_report(const struct rv_hit_entry *entry, uint64_t left)
{
	uint32_t state = __atomic_load_n(&entry->state, __ATOMIC_SEQ_CST);

	/* Only the last release has to be reported, but any has to hear of a removed device. */
	return state & RV_HIT_WATCHED && (!left || !(state & RV_HIT_VALID));
}

static int report(const struct rv_endpoint *endpoint, uint32_t number)
{
	struct rv_hit_release_params params = { .entry = number };

	return ioctl(endpoint->fd, RV_IOCTL_HIT_RELEASE, &params);
}

/* For a hold that has come too late.  If the report fails, so will the registration. */
__attribute__((cold, noinline))
static int back_off(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
		    struct rv_region *region, uint32_t number)
{
	struct hits *hits = hits_of(endpoint);
	uint64_t left = __atomic_sub_fetch(&hits->counts[number].holds, 1, __ATOMIC_SEQ_CST);

	if (must_report(&hits->entries[number], left))
		report(endpoint, number);
	return register_slowly(endpoint, addr, length, access, region);
}

__attribute__((noinline))
static int register_from(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
			 struct rv_region *region, struct hits *hits)
{
	uint64_t start = (uintptr_t)addr;
	const uint16_t *bucket = bucket_of(hits, start);
	const struct rv_hit_entry *entry;
	struct rv_hit_counts *counts;
	uint32_t number;

	for (int way = 0;; way++) {
		number = way < WAYS ? PEEK(bucket[way]) : 0;
		if (!number--)
			return register_slowly(endpoint, addr, length, access, region);
		entry = &hits->entries[number];
		if (PEEK(entry->state) & RV_HIT_VALID && serves(entry, start, length, access))
			break;
	}

	/* Until the hold is taken, the entry can pass to another region.  So look again. */
	counts = &hits->counts[number];
	__atomic_add_fetch(&counts->holds, 1, __ATOMIC_SEQ_CST);
	if (!(__atomic_load_n(&entry->state, __ATOMIC_SEQ_CST) & RV_HIT_VALID) ||
	    !serves(entry, start, length, access))
		return back_off(endpoint, addr, length, access, region, number);
	__atomic_add_fetch(&counts->hits, 1, __ATOMIC_RELAXED);

	*region = (struct rv_region){
		.iova = start,
		.rkey = entry->rkey,
		.opaque = {
			[REGION_HANDLE] = entry->mr_handle,
			[REGION_ADDR] = start,
			[REGION_LENGTH] = length,
			[REGION_ACCESS] = entry->access,
			[REGION_FROM_TABLE] = true,
		},
	};
	return 0;
}

int rv_register(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
		struct rv_region *region)
{
	struct hits *hits = hits_of(endpoint);

	if (hits && !(access & ~KNOWN_ACCESS))
		return register_from(endpoint, addr, length, access, region, hits);
	if (endpoint->info.features & RV_FEATURE_HIT_TABLE)
		return register_slowly(endpoint, addr, length, access, region);
	return region_get(endpoint, addr, length, access, region);
}

__attribute__((cold, noinline))
static int report_release(struct rv_endpoint *endpoint, uint32_t number)
{
	return report(endpoint, number) ? fail_command(endpoint, "deregister memory", errno) : 0;
}

int rv_deregister(struct rv_endpoint *endpoint, struct rv_region *region)
{
	uint64_t handle = region->opaque[REGION_HANDLE], holds;
	uint32_t number = RV_HIT_ENTRY_OF(handle);
	const struct rv_hit_entry *entry;
	struct rv_hit_counts *counts;
	struct hits *hits;

	if (!region->opaque[REGION_FROM_TABLE] || !handle) {
		if (!PEEK(endpoint->has_released))
			POKE(endpoint->has_released, true);
		return region_put(endpoint, region);
	}

	/* These are the mistakes that the driver would refuse. */
	hits = hits_of(endpoint);
	if (!hits || !hits->entries || number >= ENTRIES)
		goto not_held;
	entry = &hits->entries[number];
	counts = &hits->counts[number];
	if (PEEK(entry->mr_handle) != handle)
		goto not_held;

	/* A count below zero would make the next hold look like none. */
	holds = PEEK(counts->holds);
	do {
		if (!holds)
			goto not_held;
	} while (!__atomic_compare_exchange_n(&counts->holds, &holds, holds - 1, true,
					      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
	region->opaque[REGION_HANDLE] = 0;
	return must_report(entry, holds - 1) ? report_release(endpoint, number) : 0;

not_held:
	return fail_command(endpoint, "deregister memory", EINVAL);
}
