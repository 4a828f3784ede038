// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What an adapter is, and what drives it. */
#include <infiniband/verbs.h>
#include <libmnl/libmnl.h>
#include <limits.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <unistd.h>

#include "node.h"
#include "system.h"

#define DEVICES "/sys/class/infiniband/"

/* The modules of the providers that have InfiniBand's transport. */
static const char *const providers[] = {
	[RDMA_DRIVER_MLX5] = "mlx5_ib",
	[RDMA_DRIVER_MLX4] = "mlx4_ib",
	[RDMA_DRIVER_MTHCA] = "ib_mthca",
	[RDMA_DRIVER_BNXT_RE] = "bnxt_re",
	[RDMA_DRIVER_OCRDMA] = "ocrdma",
	[RDMA_DRIVER_I40IW] = "irdma",		/* which took over its number */
	[RDMA_DRIVER_VMW_PVRDMA] = "vmw_pvrdma",
	[RDMA_DRIVER_QEDR] = "qedr",
	[RDMA_DRIVER_HNS] = "hns_roce_hw_v2",
	[RDMA_DRIVER_RXE] = "rdma_rxe",
	[RDMA_DRIVER_HFI1] = "hfi1",
	[RDMA_DRIVER_QIB] = "ib_qib",
};

static const char *const link_layers[] = {
	[RV_LINK_INFINIBAND] = "InfiniBand",
	[RV_LINK_ROCE_V1] = "RoCE v1",
	[RV_LINK_ROCE_V2] = "RoCE v2",
};

static int take_driver_id(const struct nlmsghdr *message, void *id)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, 0)
		if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID)
			*(uint32_t *)id = mnl_attr_get_u32(attribute);
	return MNL_CB_STOP;
}

/* A device's name can be changed, and sysfs knows only the driver of its PCI function. */
static uint32_t ask_driver_id(int device_index)
{
	struct mnl_socket *channel = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	uint32_t buffer[KIB] = {}, id = RDMA_DRIVER_UNKNOWN;
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	ssize_t length;

	if (!channel)
		return id;
	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, device_index);
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	if (mnl_socket_sendto(channel, request, request->nlmsg_len) > 0) {
		length = mnl_socket_recvfrom(channel, buffer, sizeof(buffer));
		if (length > 0)
			mnl_cb_run(buffer, length, 0, 0, take_driver_id, &id);
	}
	mnl_socket_close(channel);
	return id;
}

static void read_provider(struct node *node, struct ibv_device *device)
{
	uint32_t id = ask_driver_id(ibv_get_device_index(device));

	if (id < ARRAY_SIZE(providers) && providers[id]) {
		SET_FACT(node->provider, "%s", providers[id]);
		read_line(node->provider_version, FACT_SIZE, "/sys/module/%s/version",
			  providers[id]);
	} else if (id != RDMA_DRIVER_UNKNOWN) {
		SET_FACT(node->provider, "driver ID %u", id);
	}
}

static void read_identity(struct node *node, struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr attr;

	if (!context)
		return;
	if (!ibv_query_device(context, &attr)) {
		SET_FACT(node->firmware, "%.*s", (int)sizeof(attr.fw_ver), attr.fw_ver);
		node->vendor_id = attr.vendor_id;
		node->part_id = attr.vendor_part_id;
		node->hardware_revision = attr.hw_ver;
	}
	ibv_close_device(context);
}

static void read_bus(struct node *node, const char *device)
{
	scoped_text *driver = format(DEVICES "%s/device/driver", device);
	scoped_text *group = format(DEVICES "%s/device/iommu_group", device);
	char target[PATH_MAX] = "";

	if (readlink(driver, target, sizeof(target) - 1) > 0)
		SET_FACT(node->bus_driver, "%.*s", FACT_SIZE - 1, basename(target));
	if (access(group, F_OK))
		SET_FACT(node->iommu, "none");
	else
		read_line(node->iommu, FACT_SIZE, "%s/type", group);
}

void node_read_adapter(struct node *node, const struct rv_port *port)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	SET_FACT(node->device, "%s", port->device);
	SET_FACT(node->address, "%s", port->address);
	SET_FACT(node->link_layer, "%s", link_layers[port->link]);
	node->port = port->number;
	node->gid_index = port->gid_index;
	node->mtu = port->mtu;
	read_line(node->board_id, FACT_SIZE, DEVICES "%s/board_id", port->device);
	read_bus(node, port->device);

	if (!devices)
		return;
	for (struct ibv_device **device = devices; *device; device++) {
		if (strcmp(ibv_get_device_name(*device), port->device))
			continue;
		read_provider(node, *device);
		read_identity(node, *device);
	}
	ibv_free_device_list(devices);
}
