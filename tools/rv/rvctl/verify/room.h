/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* How large a region can be, and why no larger. */
#ifndef RVCTL_VERIFY_ROOM_H
#define RVCTL_VERIFY_ROOM_H

#include "trial.h"

enum limit {
	LIMIT_DEVICE,
	LIMIT_CACHE,
	LIMIT_MEMLOCK,
	LIMIT_MEMORY,
	LIMIT_OPTION,
	LIMIT_TIME,
	LIMITS
};

struct room {
	uint64_t bytes, limit;
};

extern const struct limit_words {
	const char *name;	/* in JSON */
	const char *phrase, *remedy;
} limit_words[LIMITS];

/* For one more region on this node. */
struct room room_here(const struct trial *trial);
/* Bytes that this process can touch without putting the node or its cgroup in need. */
uint64_t spare_memory(void);
/* NO_NUMBER if the kernel does not say. */
uint64_t pinned_bytes(void);

static inline void room_limit(struct room *room, uint64_t bytes, enum limit limit)
{
	if (bytes < room->bytes)
		*room = (struct room){ bytes, limit };
}

#endif /* RVCTL_VERIFY_ROOM_H */
