// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Starting and stopping the driver, and its comings and goings on each device. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "base_fault.h"
#include "base_pd.h"
#include "base_trace.h"
#include "cmd_file.h"
#include "cmd_netlink.h"
#include "mem_limbo.h"
#include "rank.h"

static struct ib_client rv_ib_client;

static enum rv_nl_dev_refusal rv_client_examine(struct ib_device *ibdev)
{
	if (!ibdev->kverbs_provider)
		return RV_NL_DEV_REFUSAL_NO_KERNEL_VERBS;
	if (!rv_mr_device_supported(ibdev))
		return RV_NL_DEV_REFUSAL_NO_FAST_REG;
	if (rv_pds_are_unsafe(ibdev))
		return RV_NL_DEV_REFUSAL_UNSAFE_PD;
	return RV_NL_DEV_REFUSAL_NONE;
}

static int rv_client_add(struct ib_device *ibdev)
{
	struct rv_device *device = rv_device_add(ibdev, rv_client_examine(ibdev));

	if (!device)
		return -ENOMEM;
	ib_set_client_data(ibdev, &rv_ib_client, device);
	rv_limbo_device_added(ibdev);
	return 0;
}

static void rv_client_rename(struct ib_device *ibdev, void *data)
{
	const struct rv_device *device = data;

	if (!device->refusal)
		trace_rv_dev_rename(ibdev);
}

static void rv_client_remove(struct ib_device *ibdev, void *data)
{
	struct rv_device *device = data;

	rv_device_begin_removal(device);
	rv_rank_detach_all(device);
	rv_device_finish_removal(device);
}

static struct ib_client rv_ib_client = {
	.name = "rv",
	.add = rv_client_add,
	.rename = rv_client_rename,
	.remove = rv_client_remove,
	/* Only so that such a device can be shown as refused. */
	.no_kverbs_req = true,
};

/* Only root can open it, until a rule of udev says otherwise. */
static struct miscdevice rv_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rv",
	.fops = &rv_fops,
};

static int __init rv_module_init(void)
{
	int ret;

	if (rv_params.num_conn > RV_MAX_NUM_CONN) {
		pr_err("rv: num_conn must be at most %d\n", RV_MAX_NUM_CONN);
		return -EINVAL;
	}

	ret = rv_workqueues_create();
	if (ret)
		return ret;
	ret = rv_reclaim_init();
	if (ret)
		goto err_workqueues;
	ret = ib_register_client(&rv_ib_client);
	if (ret)
		goto err_reclaim;
	ret = genl_register_family(&rv_nl_family);
	if (ret)
		goto err_client;
	ret = misc_register(&rv_misc);
	if (ret)
		goto err_family;
	rv_fault_init();
	return 0;

err_family:
	genl_unregister_family(&rv_nl_family);
err_client:
	ib_unregister_client(&rv_ib_client);
err_reclaim:
	rv_reclaim_exit();
err_workqueues:
	rv_workqueues_destroy();
	return ret;
}

static void __exit rv_module_exit(void)
{
	misc_deregister(&rv_misc);
	genl_unregister_family(&rv_nl_family);
	ib_unregister_client(&rv_ib_client);
	rv_limbo_exit();
	rv_reclaim_exit();
	rv_workqueues_destroy();
	rv_history_exit();
	rv_fault_exit();
}

module_init(rv_module_init);
module_exit(rv_module_exit);
