// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The memory of a hit table, and the driver's half of the handshake that the UAPI
 * header describes at struct rv_hit_entry.  mem_index.c decides what the table shows.
 *
 * The driver only loads from what the process can write, and never waits for a value
 * there.  A false count of holds keeps a region that the process could have held
 * anyway, or has one of its own regions revoked.
 */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base_map.h"
#include "base_refuse.h"
#include "mem_hits.h"

static size_t rv_hits_entries_bytes(const struct rv_hits *hits)
{
	return PAGE_ALIGN(hits->size * sizeof(*hits->entries));
}

static size_t rv_hits_counts_bytes(const struct rv_hits *hits)
{
	return PAGE_ALIGN(hits->size * sizeof(*hits->counts));
}

/* Returns an empty table that is charged to the caller, or NULL. */
struct rv_hits *rv_hits_create(u32 size)
{
	gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	struct rv_hits *hits;

	hits = kvmalloc(struct_size(hits, seen, size), gfp);
	if (!hits)
		return NULL;
	hits->size = size;
	hits->entries = __vmalloc(rv_hits_entries_bytes(hits) + rv_hits_counts_bytes(hits), gfp);
	if (!hits->entries) {
		kvfree(hits);
		return NULL;
	}
	hits->counts = (void *)hits->entries + rv_hits_entries_bytes(hits);
	return hits;
}

/* @hits may be NULL. */
void rv_hits_destroy(struct rv_hits *hits)
{
	if (hits)
		vfree(hits->entries);
	kvfree(hits);
}

/* Maps the array that the offset names.  This uses only what is constant, and needs no lock. */
int rv_hits_mmap(const struct rv_hits *hits, struct vm_area_struct *vma)
{
	bool counts = vma->vm_pgoff == RV_HIT_COUNTS_OFFSET >> PAGE_SHIFT;
	size_t bytes = counts ? rv_hits_counts_bytes(hits) : rv_hits_entries_bytes(hits);
	void *memory = counts ? (void *)hits->counts : hits->entries;

	if (vma->vm_end - vma->vm_start != bytes)
		return rv_refuse(-EINVAL, BAD_MAP_RANGE);
	if (!(vma->vm_flags & VM_SHARED))
		return rv_refuse(-EINVAL, PRIVATE_MAP);
	if (!counts) {
		if (vma->vm_flags & VM_WRITE)
			return rv_refuse(-EPERM, WRITABLE_MAP);
		vm_flags_clear(vma, VM_MAYWRITE);
	}

	/* In a child, the same addresses are other pages. */
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	return rv_map_vmalloc(vma, memory);
}

/* @state is a set of RV_HIT_* flags. */
void rv_hits_set_state(struct rv_hits *hits, u32 entry, u32 state)
{
	/* A process that acquires a valid state finds the rest of the entry filled in. */
	smp_store_release(&hits->entries[entry].state, hits->stopped ? RV_HIT_WATCHED : state);
}

/* Fills in the entry that @handle names, whose previous region has retired. */
void rv_hits_show(struct rv_hits *hits, u64 handle, const struct rv_range *range, u32 access,
		  const struct rv_mr *mr)
{
	u32 entry = rv_handle_index(handle);
	struct rv_hit_entry *shown = &hits->entries[entry];

	/* The previous region may have been abandoned while its holders still read this. */
	if (hits->stopped)
		return;
	WRITE_ONCE(shown->access, access);
	WRITE_ONCE(shown->mr_handle, handle);
	WRITE_ONCE(shown->addr, range->start);
	WRITE_ONCE(shown->length, rv_range_size(range->start, range->last));
	WRITE_ONCE(shown->lkey, mr->lkey);
	WRITE_ONCE(shown->rkey, mr->rkey);
	rv_hits_set_state(hits, entry, RV_HIT_VALID);

	hits->seen[entry] = READ_ONCE(hits->counts[entry].hits);
	hits->used = max(hits->used, entry + 1);
}

/* A glance, which is out of date at once unless it is part of rv_hits_watch(). */
bool rv_hits_held(const struct rv_hits *hits, u32 entry)
{
	return READ_ONCE(hits->counts[entry].holds);
}

/**
 * rv_hits_watch() - give an entry a state, and learn whether the process holds it
 * @hits: the table
 * @entry: the entry
 * @state: RV_HIT_VALID, or 0 to end the hits on it
 *
 * Return: true if it is held.  It is then watched as well, so the process will
 * report its last release.  After false with a @state of 0, no hold can follow.
 */
bool rv_hits_watch(struct rv_hits *hits, u32 entry, u32 state)
{
	rv_hits_set_state(hits, entry, state | RV_HIT_WATCHED);
	/* Pairs with the process's barrier between changing the holds and loading the state. */
	smp_mb();
	if (rv_hits_held(hits, entry))
		return true;
	rv_hits_set_state(hits, entry, state);
	return false;
}

/* Sends every later hit and release to the driver, which will refuse them. */
void rv_hits_stop(struct rv_hits *hits)
{
	u32 entry;

	hits->stopped = true;
	for (entry = 0; entry < hits->used; entry++)
		rv_hits_set_state(hits, entry, 0);
}

/* Whether the entry has had a hit since the previous call, or since it was filled in. */
bool rv_hits_were_made(struct rv_hits *hits, u32 entry)
{
	u32 before = hits->seen[entry];

	hits->seen[entry] = READ_ONCE(hits->counts[entry].hits);
	return hits->seen[entry] != before;
}

/* All the hits that the process says it has made. */
u64 rv_hits_total(const struct rv_hits *hits)
{
	u64 total = 0;
	u32 entry;

	for (entry = 0; entry < hits->used; entry++)
		total += READ_ONCE(hits->counts[entry].hits);
	return total;
}
