// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A reset after a fatal error.  Writing a device's name to test-adapter/reset in
 * debugfs stops the device, removes it and adds a new one in its place.
 * Writing it to test-adapter/fail only stops it.
 */
#include <linux/debugfs.h>

#include "adapter.h"

static struct dentry *directory;

static void stop_qps(struct rxe_dev *rxe)
{
	struct rxe_pool_elem *elem;
	unsigned long index;

	xa_for_each(&rxe->qp_pool.xa, index, elem) {
		struct rxe_qp *qp = rxe_pool_get_index(&rxe->qp_pool, index);

		if (qp) {
			adapter_qp_reset_device(qp);
			rxe_put(qp);
		}
	}
}

static void fail(struct rxe_dev *rxe)
{
	struct ib_event event = {
		.device = &rxe->ib_dev,
		.element.port_num = RXE_PORT,
		.event = rxe->personality->reset->event,
	};

	WRITE_ONCE(rxe->resetting, true);
	stop_qps(rxe);
	if (event.event != IB_EVENT_QP_FATAL)
		ib_dispatch_event(&event);
}

static int reset(const char *name, bool only_fail)
{
	struct ib_device *ibdev = ib_device_get_by_name(name, RDMA_DRIVER_UNKNOWN);
	struct net_device *netdev;
	int ret = 0;

	if (!ibdev)
		return -ENODEV;
	netdev = ibdev->ops.owner == THIS_MODULE ? rxe_ib_device_get_netdev(ibdev) : NULL;
	if (!netdev) {
		ib_device_put(ibdev);
		return -ENODEV;
	}

	if (personality_of(ibdev)->reset)
		fail(to_rdev(ibdev));
	if (only_fail) {
		ib_device_put(ibdev);
	} else {
		ib_unregister_device_and_put(ibdev);
		ret = rxe_net_add(name, netdev);
	}
	dev_put(netdev);
	return ret;
}

static ssize_t reset_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	char *name __free(kfree) = memdup_user_nul(text, umin(size, IB_DEVICE_NAME_MAX));

	if (IS_ERR(name))
		return PTR_ERR(name);
	return reset(strim(name), file_inode(file)->i_private) ?: size;
}

static const struct file_operations reset_fops = { .owner = THIS_MODULE, .write = reset_write };

void adapter_reset_init(void)
{
	directory = debugfs_create_dir("test-adapter", NULL);
	debugfs_create_file("reset", 0200, directory, NULL, &reset_fops);
	debugfs_create_file("fail", 0200, directory, (void *)true, &reset_fops);
}

void adapter_reset_exit(void)
{
	debugfs_remove(directory);
}
