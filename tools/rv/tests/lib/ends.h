/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Endpoints on the addresses in $RV_ADDRS, each with a registered buffer. */
#ifndef RV_TESTS_ENDS_H
#define RV_TESTS_ENDS_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <librv.h>

#include "check.h"

#define MIB		(1024 * 1024)
#define BUFFER_SIZE	(64 * 1024)

struct end {
	struct rv_port port;
	struct rv_endpoint *endpoint;
	struct rv_endpoint_info info;
	struct rv_addr addr;
	struct rv_peer *peer;
	struct rv_region region;
	uint8_t *buffer;
};

/* What end_open() passes.  The job key is the case's own. */
extern struct rv_options options;

const char *node_address(int node);
void *pages(size_t length);
/* Skips the case unless the driver has this RV_FEATURE_*. */
void need_feature(uint32_t feature);
/* Whether rv must take dma-bufs here.  It is not asked, as it may be wrong. */
bool adapter_does_dma(void);
/* Skips the case unless it must. */
void need_dma(void);
/* Runs a shell command, which must succeed. */
void run(const char *command);
/* Changes a module parameter until the case ends. */
void set_parameter(const char *name, int value);

void end_open(struct end *end, const char *port_name);
void ends_connect(struct end *a, struct end *b);
/* Opens the first two nodes and connects them.  Only @a's buffer is not zero. */
void ends_open(struct end *a, struct end *b);

/* A write to the same @offset of the other buffer, which is also its ID and tag. */
struct rv_write write_between(struct end *from, const struct end *to, uint32_t offset,
			      uint32_t length);
/* Waits for the next completion, which must be of this type. */
struct rv_completion expect(struct end *end, enum rv_completion_type type);
/* Sends the whole buffer, and checks both completions and the bytes. */
void check_transfer(struct end *from, struct end *to);

#endif /* RV_TESTS_ENDS_H */
