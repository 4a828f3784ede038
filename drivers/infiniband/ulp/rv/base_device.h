/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The RDMA devices that rv uses, and those that it refuses. */
#ifndef _RV_BASE_DEVICE_H
#define _RV_BASE_DEVICE_H

#include <linux/completion.h>
#include <linux/refcount.h>
#include <linux/wait.h>
#include <rdma/rv_netlink.h>

#include "base_provider.h"

/**
 * struct rv_device - rv's view of an RDMA device
 * @ibdev: the device, which stays usable for as long as a reference is held
 * @provider: what is special about its driver
 * @refusal: why no job may use it, if that is so
 * @removing: its removal has begun, and nothing new may start on it
 * @max_message: see rv_device_max_message(); 0 until that has asked the provider
 * @refs: one until the removal, and one for each job or attempt to join one
 * @unused: completes when the last reference is dropped
 * @nr_mrs: how many regions have an MR on it
 * @open_lanes: the number of lanes that can still complete work requests
 * @lanes_closed: woken when @open_lanes reaches zero
 * @node: in the list of devices, until the removal begins
 */
struct rv_device {
	struct ib_device *ibdev;
	const struct rv_provider *provider;
	enum rv_nl_dev_refusal refusal;
	bool removing;
	u32 max_message;
	refcount_t refs;
	struct completion unused;
	atomic_t nr_mrs;
	atomic_t open_lanes;
	wait_queue_head_t lanes_closed;
	struct list_head node;
};

struct rv_device *rv_device_add(struct ib_device *ibdev, enum rv_nl_dev_refusal refusal);
void rv_device_begin_removal(struct rv_device *device);
void rv_device_finish_removal(struct rv_device *device);

struct rv_device *rv_device_get_by_name(const char *name);
void rv_device_get(struct rv_device *device);
void rv_device_put(struct rv_device *device);
u32 rv_device_max_message(struct rv_device *device, u32 port);
int rv_device_walk(const struct net *net, unsigned long *index,
		   int (*visit)(const struct rv_device *device, void *context), void *context);

void rv_device_lanes_opened(struct rv_device *device, unsigned int count);
void rv_device_lane_closed(struct rv_device *device);
void rv_device_wait_for_lanes(struct rv_device *device);
void rv_device_destroy_qp(struct ib_qp *qp);
void rv_device_destroy_cq(struct ib_cq *cq);

static inline bool rv_device_is_removing(const struct rv_device *device)
{
	return READ_ONCE(device->removing);
}

/* Whether rv has so many of the device's keys that a refused MR is probably its own doing. */
static inline bool rv_device_is_short_of_keys(const struct rv_device *device)
{
	int max_mr = device->ibdev->attrs.max_mr;

	return max_mr > 0 && atomic_read(&device->nr_mrs) >= max_mr / 2;
}

#endif /* _RV_BASE_DEVICE_H */
