/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * What the two sides of ping and bw say over TCP.  Each step is a header and,
 * unless that holds an error, a body: the client's plan, then from both sides
 * an endpoint, nothing (the peer is added), and nothing (it is connected).
 * verify sends steps of its own between these and after them.  In a survey, the
 * listener answers the plan with two empty steps: it is there, and it has attached.
 */
#ifndef RVCTL_WIRE_H
#define RVCTL_WIRE_H

#include <librv.h>
#include <linux/types.h>

#define WIRE_MAGIC	"rvctl 1"
#define WIRE_UNCHECKED	0x1
#define MAX_SLOTS	256

struct wire_header {
	char magic[8];
	char error[320];
};

struct wire_plan {
	__be32 test;
	__be32 flags;
	__be32 size;
	__be32 slots;
	__be32 interval_ms;
	__be32 reserved;
	__be64 seed;
	uint8_t job_key[16];
};

struct wire_endpoint {
	struct rv_addr addr;
	char address[48];
	__be32 uid;
	__be32 reserved;
	struct {
		__be64 iova;
		__be32 rkey;
		__be32 reserved;
	} slots[MAX_SLOTS];
};

#endif /* RVCTL_WIRE_H */
