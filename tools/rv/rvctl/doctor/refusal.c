// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <string.h>

#include "../view.h"
#include "refusal.h"

#define DO_WITHOUT	"choose another device with PSM3_NIC, or do without rv by PSM3_RDMA=0"

struct search {
	const char *device;
	bool refused;
	uint32_t reason;
};

static int take_refused_device(const struct nlmsghdr *message, void *data)
{
	struct search *search = data;
	const struct nlattr *attribute;
	bool is_wanted = false;
	uint32_t reason = 0;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attribute) == RV_NL_A_DEV_NAME)
			is_wanted = !strcmp(mnl_attr_get_str(attribute), search->device);
		else if (mnl_attr_get_type(attribute) == RV_NL_A_DEV_REFUSAL)
			reason = mnl_attr_get_u32(attribute);
	}
	if (is_wanted) {
		search->refused = true;
		search->reason = reason;
	}
	return MNL_CB_OK;
}

static const char *explain(uint32_t reason)
{
	switch (reason) {
	case RV_NL_DEV_REFUSAL_NO_KERNEL_VERBS:
		return "its driver offers no verbs to the kernel; " DO_WITHOUT;
	case RV_NL_DEV_REFUSAL_NO_FAST_REG:
		return "it has no fast registration; " DO_WITHOUT;
	case RV_NL_DEV_REFUSAL_UNSAFE_PD:
		return "peers could write to the kernel's memory with rkey 0; "
		       "build rv against the headers of the loaded rdmavt, or " DO_WITHOUT;
	default:
		return "of a reason that is newer than this rvctl; see dmesg";
	}
}

char *why_refused(const char *device)
{
	struct search search = { .device = device };

	netlink_dump_if_offered(RV_NL_CMD_REFUSED_DEV_GET, take_refused_device, &search);
	if (!search.refused)
		return NULL;
	return format("rv refuses %s because %s", device, explain(search.reason));
}
