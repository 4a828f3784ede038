// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "buffer.h"
#include "pattern.h"
#include "room.h"
#include "system.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE	25
#endif

#define ALIGNMENT	(2 * MIB)
#define TOUCH_STRIDE	7
#define HUGE_SETTINGS	"/sys/kernel/mm/transparent_hugepage/"
#define HUGE_REMEDY	"write madvise or always to " HUGE_SETTINGS "enabled, and free some memory"

static uint8_t *align_up(uint8_t *address, size_t alignment)
{
	return address + -(uintptr_t)address % alignment;
}

static bool skip_for_memory(struct trial *trial)
{
	trial_skip(trial, limit_words[LIMIT_MEMORY].remedy, "no memory can be mapped: %m");
	return false;
}

static uint8_t *map(size_t length, int fd)
{
	void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE,
			     fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	return mapping == MAP_FAILED ? NULL : mapping;
}

/* The kernel hands out runs of pages, so they are asked for out of order. */
static bool map_scattered(struct trial *trial, struct buffer *buffer)
{
	size_t page = getpagesize();

	buffer->mapped = ALIGNMENT + buffer->skew + buffer->length + 2 * MARGIN;
	buffer->mapping = map(buffer->mapped, -1);
	if (!buffer->mapping)
		return skip_for_memory(trial);
	madvise(buffer->mapping, buffer->mapped, MADV_NOHUGEPAGE);
	buffer->bytes = align_up(buffer->mapping + MARGIN, ALIGNMENT) + buffer->skew;
	for (size_t first = 0; first < TOUCH_STRIDE * page; first += page)
		for (size_t at = first; at < buffer->length; at += TOUCH_STRIDE * page)
			buffer->bytes[at] = GUARD_BYTE;
	return true;
}

/* Of the mapping that starts at @start. */
static uint64_t bytes_in_huge_pages(const void *start)
{
	scoped_text *heading = format("%08" PRIxPTR "-", (uintptr_t)start);
	FILE *file = fopen("/proc/self/smaps", "re");
	scoped_text *line = NULL;
	bool reached = false;
	uint64_t kib = 0;
	size_t room;

	if (!file)
		return 0;
	while (getline(&line, &room, file) > 0) {
		reached |= !strncmp(line, heading, strlen(heading));
		if (reached && sscanf(line, "AnonHugePages: %" SCNu64, &kib) == 1)
			break;
	}
	fclose(file);
	return kib * KIB;
}

static bool map_huge(struct trial *trial, struct buffer *buffer)
{
	uint64_t huge = read_number("", HUGE_SETTINGS "hpage_pmd_size"), half;
	uint8_t *start;

	if (huge == NO_NUMBER || !huge) {
		trial_skip(trial, "use a kernel with CONFIG_TRANSPARENT_HUGEPAGE",
			   "the kernel has no transparent huge pages");
		return false;
	}
	half = roundup(buffer->length / 2 + MARGIN, huge);
	if (2 * half > spare_memory()) {
		trial_skip(trial, limit_words[LIMIT_MEMORY].remedy,
			   "%" PRIu64 " MiB of huge pages cannot be spared", 2 * half / MIB);
		return false;
	}
	buffer->mapped = 2 * half + huge;
	buffer->mapping = map(buffer->mapped, -1);
	if (!buffer->mapping)
		return skip_for_memory(trial);

	/* The advice makes this range a mapping of its own. */
	start = align_up(buffer->mapping, huge);
	madvise(start, 2 * half, MADV_HUGEPAGE);
	for (size_t at = 0; at < 2 * half; at += huge)
		start[at] = GUARD_BYTE;
	madvise(start, 2 * half, MADV_COLLAPSE);
	buffer->bytes = start + half - buffer->length / 2;
	if (bytes_in_huge_pages(start) >= 2 * half)
		return true;
	trial_skip(trial, HUGE_REMEDY, "the kernel gave no huge pages");
	return false;
}

static bool map_shared(struct trial *trial, struct buffer *buffer)
{
	size_t margin = roundup(MARGIN, getpagesize());
	int fd = memfd_create("rvctl verify", MFD_CLOEXEC);

	if (fd < 0)
		return skip_for_memory(trial);
	buffer->mapped = buffer->length + 2 * margin;
	if (!ftruncate(fd, buffer->mapped)) {
		buffer->mapping = map(buffer->mapped, fd);
		buffer->alias = map(buffer->mapped, fd);
	}
	close(fd);
	if (!buffer->mapping || !buffer->alias)
		return skip_for_memory(trial);
	buffer->bytes = buffer->mapping + margin;
	buffer->address = buffer->alias + margin;
	return true;
}

static bool has_room(struct trial *trial, const struct buffer *buffer)
{
	size_t page = getpagesize(), needed = roundup(buffer->skew % page + buffer->length, page);
	struct room room = room_here(trial);

	if (room.bytes < needed)
		trial_skip(trial, limit_words[room.limit].remedy,
			   "%s leaves %" PRIu64 " KiB for a region of %" PRIu64 " KiB",
			   limit_words[room.limit].phrase, room.bytes / KIB, needed / KIB);
	return room.bytes >= needed;
}

bool buffer_open(struct trial *trial, struct buffer *buffer)
{
	static bool (*const ways[])(struct trial *trial, struct buffer *buffer) = {
		[BACKING_SCATTERED] = map_scattered,
		[BACKING_HUGE] = map_huge,
		[BACKING_SHARED] = map_shared,
	};

	buffer->endpoint = buffer->endpoint ?: trial->session->endpoint;
	if (!buffer->measured && !has_room(trial, buffer))
		return false;
	if (!ways[buffer->backing](trial, buffer))
		return false;
	buffer->address = buffer->address ?: buffer->bytes;
	if (!trial->sending)
		buffer_wipe(buffer);
	buffer->held = !rv_register(buffer->endpoint, buffer->address, buffer->length,
				    trial->sending ? 0 : RV_ACCESS_REMOTE_WRITE, &buffer->region);
	if (!buffer->held)
		trial_fail(trial, "a region of %zu bytes cannot be registered: %s", buffer->length,
			   rv_last_error());
	return buffer->held;
}

void buffer_wipe(struct buffer *buffer)
{
	memset(buffer->bytes - MARGIN, GUARD_BYTE, buffer->length + 2 * MARGIN);
}

bool buffer_evict(struct buffer *buffer)
{
	buffer->held = false;
	return !rv_deregister(buffer->endpoint, &buffer->region) &&
	       rv_evict(buffer->endpoint, buffer->address, buffer->length) >= 0;
}

/* Unmapping alone would unpin in the background, and leave the next check less room. */
void buffer_close(struct buffer *buffer)
{
	if (buffer->held)
		buffer_evict(buffer);
	if (buffer->alias)
		munmap(buffer->alias, buffer->mapped);
	if (buffer->mapping)
		munmap(buffer->mapping, buffer->mapped);
}
