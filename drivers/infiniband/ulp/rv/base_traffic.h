/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The counters that rings, lanes and jobs have in common. */
#ifndef _RV_BASE_TRAFFIC_H
#define _RV_BASE_TRAFFIC_H

#include <linux/types.h>

/**
 * struct rv_traffic - counters of writes
 * @sent: those that completed successfully
 * @sent_bytes: their bytes
 * @failed: those that completed with an error
 * @received: those that arrived
 * @received_bytes: their bytes
 */
struct rv_traffic {
	u64 sent;
	u64 sent_bytes;
	u64 failed;
	u64 received;
	u64 received_bytes;
};

static inline void rv_traffic_add(struct rv_traffic *sum, const struct rv_traffic *part)
{
	sum->sent += part->sent;
	sum->sent_bytes += part->sent_bytes;
	sum->failed += part->failed;
	sum->received += part->received;
	sum->received_bytes += part->received_bytes;
}

#endif /* _RV_BASE_TRAFFIC_H */
