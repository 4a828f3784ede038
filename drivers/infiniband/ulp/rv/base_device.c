// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The list of devices, and what their removal has to wait for. */
#include <linux/delay.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>

#include "base_device.h"
#include "base_trace.h"

static DEFINE_MUTEX(rv_devices_mutex);
static LIST_HEAD(rv_devices);

static const char *const rv_device_refusals[] = {
	[RV_NL_DEV_REFUSAL_NO_KERNEL_VERBS] = "its driver offers no verbs to the kernel",
	[RV_NL_DEV_REFUSAL_NO_FAST_REG] = "it has no fast registration",
	[RV_NL_DEV_REFUSAL_UNSAFE_PD] = "peers could write to the kernel's memory with rkey 0",
};

/**
 * rv_device_add() - offer a device to ranks, or record why not
 * @ibdev: the device
 * @refusal: the reason, or %RV_NL_DEV_REFUSAL_NONE
 *
 * Return: rv's view of it, or NULL for lack of memory.
 */
struct rv_device *rv_device_add(struct ib_device *ibdev, enum rv_nl_dev_refusal refusal)
{
	struct rv_device *device;

	device = kzalloc_obj(*device);
	if (!device)
		return NULL;
	device->ibdev = ibdev;
	device->provider = rv_provider_of(ibdev);
	device->refusal = refusal;
	refcount_set(&device->refs, 1);
	init_completion(&device->unused);
	init_waitqueue_head(&device->lanes_closed);

	mutex_lock(&rv_devices_mutex);
	list_add_tail(&device->node, &rv_devices);
	mutex_unlock(&rv_devices_mutex);
	if (refusal)
		pr_info("rv: %s: refused, because %s\n", ibdev->name, rv_device_refusals[refusal]);
	else
		trace_rv_dev_add(ibdev);
	return device;
}

/**
 * rv_device_begin_removal() - stop offering a device
 * @device: the device
 *
 * rv_job_join() checks rv_device_is_removing() under the lock that rv_job_walk()
 * takes.  So a walk that starts after this call finds all the ranks that the
 * device will ever have.
 */
void rv_device_begin_removal(struct rv_device *device)
{
	if (!device->refusal)
		trace_rv_dev_remove(device->ibdev);

	guard(mutex)(&rv_devices_mutex);
	list_del(&device->node);
	WRITE_ONCE(device->removing, true);
}

/**
 * rv_device_finish_removal() - wait for the last job of a device, and free it
 * @device: the device, whose ranks have all been detached
 */
void rv_device_finish_removal(struct rv_device *device)
{
	rv_device_put(device);
	wait_for_completion(&device->unused);
	kfree(device);
}

/* Finds a device that the calling process may see, even a refused one, and takes a reference. */
struct rv_device *rv_device_get_by_name(const char *name)
{
	struct rv_device *device;

	guard(mutex)(&rv_devices_mutex);
	list_for_each_entry(device, &rv_devices, node) {
		if (!strncmp(device->ibdev->name, name, IB_DEVICE_NAME_MAX) &&
		    rdma_dev_access_netns(device->ibdev, current->nsproxy->net_ns)) {
			rv_device_get(device);
			return device;
		}
	}
	return NULL;
}

void rv_device_get(struct rv_device *device)
{
	refcount_inc(&device->refs);
}

void rv_device_put(struct rv_device *device)
{
	if (refcount_dec_and_test(&device->refs))
		complete(&device->unused);
}

/**
 * rv_device_max_message() - find how long a write may be
 * @device: the device
 * @port: any of its ports, as providers give them all the same limit
 *
 * Context: The first call can wait for the RTNL.  The answer is kept, so that the
 * ranks of a job do not queue for that lock as they attach.
 *
 * Return: the limit in bytes, or 0 if the port does not answer.
 */
u32 rv_device_max_message(struct rv_device *device, u32 port)
{
	struct ib_port_attr attr;

	if (!READ_ONCE(device->max_message) && !ib_query_port(device->ibdev, port, &attr))
		WRITE_ONCE(device->max_message, attr.max_msg_sz);
	return READ_ONCE(device->max_message);
}

/* The device with the lowest index from @first on.  The list is short and unsorted. */
static struct rv_device *rv_device_next(unsigned long first, const struct net *net)
{
	struct rv_device *device, *next = NULL;

	list_for_each_entry(device, &rv_devices, node) {
		struct ib_device *ibdev = device->ibdev;

		if (ibdev->index >= first && (!next || ibdev->index < next->ibdev->index) &&
		    rdma_dev_access_netns(ibdev, net))
			next = device;
	}
	return next;
}

/**
 * rv_device_walk() - visit devices, refused or not, in the order of their indexes
 * @net: only the devices that this namespace may use are visited
 * @index: the first index to consider; updated, so that a later walk can resume
 * @visit: called with the list locked; a result other than 0 ends the walk
 * @context: passed to @visit
 *
 * Return: the last result of @visit, or 0.
 */
int rv_device_walk(const struct net *net, unsigned long *index,
		   int (*visit)(const struct rv_device *device, void *context), void *context)
{
	struct rv_device *device;
	int ret;

	guard(mutex)(&rv_devices_mutex);
	while ((device = rv_device_next(*index, net))) {
		ret = visit(device, context);
		if (ret)
			return ret;
		*index = device->ibdev->index + 1;
	}
	return 0;
}

void rv_device_lanes_opened(struct rv_device *device, unsigned int count)
{
	atomic_add(count, &device->open_lanes);
}

void rv_device_lane_closed(struct rv_device *device)
{
	if (atomic_dec_and_test(&device->open_lanes))
		wake_up(&device->lanes_closed);
}

/* Once this returns, every write on the device has completed. */
void rv_device_wait_for_lanes(struct rv_device *device)
{
	wait_event(device->lanes_closed, !atomic_read(&device->open_lanes));
}

/**
 * rv_device_destroy_qp() - destroy a QP, however long its provider refuses
 * @qp: the QP
 *
 * bnxt_re in Linux 6.12 refuses while its firmware is stalled, and relents only when
 * it takes that for a fatal error.  Until then the QP can complete work and reach
 * memory, so the caller could free nothing.  The provider logs each attempt.
 */
void rv_device_destroy_qp(struct ib_qp *qp)
{
	unsigned int ms;

	for (ms = 100; ib_destroy_qp(qp); ms = min(2 * ms, 10000U))
		msleep(ms);
}

/**
 * rv_device_destroy_cq() - the same for a CQ, whose handlers can be called until it is gone
 * @cq: a CQ without QPs
 */
void rv_device_destroy_cq(struct ib_cq *cq)
{
	unsigned int ms;

	for (ms = 100; ib_destroy_cq_user(cq, NULL); ms = min(2 * ms, 10000U))
		msleep(ms);
}
