// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Gives each new rxe device a personality. */
#include <linux/moduleparam.h>

#include "adapter.h"

static unsigned int keys;
module_param(keys, uint, 0644);
MODULE_PARM_DESC(keys, "How many MRs a new device has; 0 leaves that to its personality");

const struct ib_device_ops *adapter_rxe_ops;

/* rxe's queues are ordinary memory, so a process may keep them mapped. */
static void adapter_disassociate(struct ib_ucontext *context)
{
}

static void set_attributes(struct rxe_dev *rxe)
{
	const struct adapter_personality *p = rxe->personality;
	struct ib_device_attr *attr = &rxe->attr;

	attr->max_qp_wr = p->max_qp_wr;
	attr->max_send_sge = p->max_sge;
	attr->max_recv_sge = p->max_sge;
	attr->max_mr = READ_ONCE(keys) ?: p->max_mr;
	attr->max_fast_reg_page_list_len = p->max_page_list;
	attr->page_size_cap = p->block_sizes;
	if (p->lacks_srq)
		attr->max_srq = 0;
	if (p->lacks_fast_reg)
		attr->device_cap_flags &= ~IB_DEVICE_MEM_MGT_EXTENSIONS;
	rxe->mr_pool.max_elem = attr->max_mr;

	/* rv needs none of these, and the adapter's MRs do not serve them. */
	attr->atomic_cap = IB_ATOMIC_NONE;
	attr->max_mw = 0;
	attr->device_cap_flags &= ~(IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |
				    IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT |
				    IB_DEVICE_ATOMIC_WRITE);
}

void adapter_init_device(struct rxe_dev *rxe, const struct ib_device_ops *rxe_ops)
{
	struct ib_device *ibdev = &rxe->ib_dev;

	adapter_rxe_ops = rxe_ops;
	rxe->personality = adapter_chosen_personality();
	set_attributes(rxe);
	adapter_mr_reset_hardware(ibdev);

	/* The first table that has a verb wins. */
	if (rxe->personality->software_keys)
		adapter_use_rdmavt_pds(ibdev);
	ib_set_device_ops(ibdev, &adapter_mr_ops);
	ib_set_device_ops(ibdev, &adapter_queue_ops);
	ib_set_device_ops(ibdev, rxe_ops);
	ibdev->ops.alloc_mw = NULL;
	ibdev->ops.rereg_user_mr = NULL;
	if (rxe->personality->lacks_srq)
		ibdev->ops.create_srq = NULL;
	if (rxe->personality->lacks_kernel_verbs)
		ibdev->ops.get_dma_mr = NULL;
	if (!rxe->personality->waits_for_users)
		ibdev->ops.disassociate_ucontext = adapter_disassociate;
	ibdev->ops.uverbs_no_driver_id_binding = true;
}

/*
 * Kernel clients must see the imitated driver's ID, but libibverbs must still
 * load its rxe provider.  Without an ID to bind by, it goes by the name "rxe*",
 * and then sends rxe's ID, which uverbs compares with the one that it saw first.
 * The core tells clients of a device in the order of their loading.  So this
 * client changes the ID after uverbs, which rxe depends on, and before rv.
 */
static int disguise(struct ib_device *ibdev)
{
	if (ibdev->ops.owner == THIS_MODULE)
		ibdev->ops.driver_id = personality_of(ibdev)->driver_id;
	return 0;
}

static struct ib_client disguiser = { .name = "test-adapter", .add = disguise };

int adapter_init(void)
{
	int ret;

	ret = adapter_pci_init();
	if (ret)
		return ret;
	ret = adapter_dma_init();
	if (ret)
		goto exit_pci;
	ret = adapter_gpu_init();
	if (ret)
		goto exit_dma;
	ret = ib_register_client(&disguiser);
	if (ret)
		goto exit_gpu;
	adapter_reset_init();
	return 0;

exit_gpu:
	adapter_gpu_exit();
exit_dma:
	adapter_dma_exit();
exit_pci:
	adapter_pci_exit();
	return ret;
}

void adapter_exit(void)
{
	adapter_reset_exit();
	for (const struct adapter_personality *p = adapter_personalities; p->name; p++)
		ib_unregister_driver(p->driver_id);
	adapter_mr_reset_hardware(NULL);
	ib_unregister_client(&disguiser);
	adapter_gpu_exit();
	adapter_dma_exit();
	adapter_pci_exit();
}
