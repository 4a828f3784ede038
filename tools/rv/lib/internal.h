/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef LIBRV_INTERNAL_H
#define LIBRV_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rdma/rv_user_ioctls.h>

#include "librv.h"

#define MIB		(1024 * 1024)
#define ADDRESS_LEN	sizeof(((struct rv_port *)0)->address)

/* The size that a growing structure had in release 1.0, whose last member was @member. */
#define SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/* A &struct rv_addr, decoded. */
struct address {
	uint8_t gid[16];
	uint16_t lid;
	uint16_t index;
	uint16_t key_sum;	/* catches a wrong job key without giving it away */
	uint8_t link;
	uint8_t mtu;		/* enum ibv_mtu */
	uint8_t index_bits;
	uint8_t qps;		/* 0 if left to the module */
};

/* Where a mailbox's part of a &struct rv_addr begins. */
#define MAILBOX_ADDRESS_OFFSET 32

struct table_key {
	uint64_t words[2];
};

struct table_entry {
	struct table_entry *next;
	struct table_key key;
};

/* Starts as zero. */
struct table {
	struct table_entry **buckets;
	unsigned int bits;
	size_t count;
};

/* Only the last two groups of members change after rv_open(). */
struct rv_endpoint {
	int fd;
	pid_t pid;
	uint32_t tag_bits;
	bool plain_driver;		/* it has no RV_FEATURE_*, and says EFAULT for memlock */
	struct rv_endpoint_info info;
	struct rv_options options;	/* with defaults filled in, and our copy of the key */
	struct rv_port port;
	struct address address;
	struct rv_ring_header *ring;
	uint32_t ring_entries;
	uint8_t job_key[RV_MAX_JOB_KEY_LEN];

	/* Each of these is set once, atomically. */
	bool has_released;
	bool hits_tried;
	struct hits *hits;		/* NULL without a hit table */

	pthread_mutex_t lock;		/* the ring's head, these three, peers' counts */
	struct table peers_by_gid;
	struct table peers_by_event;
	struct rv_region no_source;	/* for notifications; constant once it has a handle */
};

struct rv_peer {
	uint64_t handle;
	uint64_t event_handle;
	struct rv_endpoint *endpoint;
	struct address address;
	unsigned int adds;	/* stays in the tables at 0 if the driver cannot release it */
	bool started;
	bool refused;		/* CONN_CONNECT failed, and the handle may be gone */
	bool closed;		/* an event has told of the other side's close; atomic */
	void *context;
	struct table_entry by_gid;
	struct table_entry by_event;	/* in its table unless @refused */
};

/*
 * What a &struct rv_region keeps in its opaque words.  REGION_ORIGIN is the
 * address from which a write's source counts: 0, or REGION_ADDR in a dma-buf.
 * REGION_FROM_TABLE says that the hold is counted in the hit table.
 */
enum {
	REGION_HANDLE, REGION_ADDR, REGION_LENGTH, REGION_ACCESS, REGION_ORIGIN, REGION_FROM_TABLE
};

/* error.c */
__attribute__((cold, format(printf, 2, 3))) int fail(int error, const char *format, ...);
__attribute__((cold)) int fail_command(const struct rv_endpoint *endpoint, const char *what,
				       int error);

/* sized.c */
int sized_read(void *ours, size_t size, const void *theirs, size_t oldest, const char *name);
int sized_write(void *theirs, const void *ours, size_t size, size_t oldest, const char *name);

/* deadline.c */
struct deadline {
	int64_t end_ns;		/* negative for never */
	int64_t nap_ns;
};

struct deadline deadline_after(int timeout_ms);
int deadline_left_ms(const struct deadline *deadline);
int deadline_nap(struct deadline *deadline);

/* table.c */
struct table_entry *table_find(const struct table *table, struct table_key key);
bool table_reserve(struct table *table);
void table_add(struct table *table, struct table_entry *entry);
void table_remove(struct table *table, struct table_entry *entry);
void table_drain(struct table *table, void (*take)(struct table_entry *entry, void *context),
		 void *context);

/* driver.c */
int driver_open(struct rv_driver *driver);

/* address.c */
void address_init(struct address *address, const struct rv_port *port,
		  const struct rv_options *options);
int address_decode(struct address *address, const struct rv_addr *addr);
int address_check_reachable(const struct address *local, const struct address *remote);
uint32_t address_number(const struct address *address);
const char *gid_text(const uint8_t *gid, char *text);

/* region.c */
#define KNOWN_ACCESS (RV_ACCESS_REMOTE_WRITE | RV_ACCESS_RELAXED_ORDERING)

extern const uint32_t verbs_access[KNOWN_ACCESS + 1] __attribute__((visibility("hidden")));

int region_get(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
	       struct rv_region *region);
int region_put(struct rv_endpoint *endpoint, struct rv_region *region);
int region_check_access(uint32_t access);
int region_register(const struct rv_endpoint *endpoint, struct rv_mem_params_in request,
		    uint32_t access, struct rv_region *region);
int region_check_length(const struct rv_endpoint *endpoint, uint64_t start, size_t length,
			uint64_t most);
uint64_t whole_pages(uint64_t start, size_t length);

/* hits.c */
void hits_close(struct hits *hits);

/* path.c */
void path_fill_ah(const struct rv_peer *peer, struct ib_uverbs_ah_attr *ah);
void path_fill_record(const struct rv_peer *peer, struct ib_user_path_rec *path);

/* peer.c */
struct rv_peer *peer_of_event(struct rv_endpoint *endpoint, uint64_t event_handle);
void peers_free(struct rv_endpoint *endpoint);
int fail_peer_lost(const struct rv_peer *peer);

#endif /* LIBRV_INTERNAL_H */
