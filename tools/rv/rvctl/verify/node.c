// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A node's software, its settings and its job. */
#include <dirent.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "../doctor/subject.h"
#include "../view.h"
#include "node.h"
#include "system.h"

#define MODULE "/sys/module/rv/"

const char *const role_names[] = { [ROLE_SERVER] = "server", [ROLE_CLIENT] = "client", NULL };

/* These keys are an interface: only add to them. */
const struct field node_fields[] = {
	FIELD_OF(node, address, TEXT),
	FIELD_OF(node, rvctl_version, TEXT),
	FIELD_OF(node, librv_version, TEXT),
	FIELD_OF(node, module_version, TEXT),
	FIELD_OF(node, module_srcversion, TEXT),
	FIELD_OF(node, abi, TEXT),
	FIELD_OF(node, kernel, TEXT),
	FIELD_OF(node, kernel_taints, HEX),
	FIELD_OF(node, architecture, TEXT),
	FIELD_OF(node, page_size, NUMBER),
	FIELD_OF(node, transparent_hugepages, TEXT),
	FIELD_OF(node, memlock, TEXT),
	FIELD_OF(node, cap_ipc_lock, FLAG),
	FIELD_OF(node, device, TEXT),
	FIELD_OF(node, port, NUMBER),
	FIELD_OF(node, gid_index, NUMBER),
	FIELD_OF(node, link_layer, TEXT),
	FIELD_OF(node, mtu, NUMBER),
	FIELD_OF(node, provider, TEXT),
	FIELD_OF(node, provider_version, TEXT),
	FIELD_OF(node, bus_driver, TEXT),
	FIELD_OF(node, firmware, TEXT),
	FIELD_OF(node, vendor_id, HEX),
	FIELD_OF(node, part_id, HEX),
	FIELD_OF(node, hardware_revision, HEX),
	FIELD_OF(node, board_id, TEXT),
	FIELD_OF(node, iommu, TEXT),
	FIELD_OF(node, registration, TEXT),
	FIELD_OF(node, qps_per_peer, NUMBER),
	FIELD_OF(node, max_region_bytes, NUMBER),
	{}
};

static const struct field parameter_fields[] = { FIELD_OF(node, parameters, TEXT), {} };

static void read_parameters(struct node *node)
{
	struct dirent **entries;
	int count = scandir(MODULE "parameters", &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		size_t used = strlen(node->parameters);
		char value[FACT_SIZE];

		read_line(value, sizeof(value), MODULE "parameters/%s", entries[i]->d_name);
		if (*value)
			snprintf(node->parameters + used, sizeof(node->parameters) - used,
				 "%s=%s\n", entries[i]->d_name, value);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

static void read_memory_settings(struct node *node)
{
	rlim_t memlock = subject_memlock();
	char modes[FACT_SIZE], *chosen;

	node->page_size = getpagesize();
	read_line(modes, sizeof(modes), "/sys/kernel/mm/transparent_hugepage/enabled");
	chosen = strchr(modes, '[');
	if (chosen)
		SET_FACT(node->transparent_hugepages, "%.*s", (int)strcspn(chosen + 1, "]"),
			 chosen + 1);
	if (memlock == RLIM_INFINITY)
		SET_FACT(node->memlock, "unlimited");
	else
		SET_FACT(node->memlock, "%llu", (unsigned long long)memlock);
	node->cap_ipc_lock = subject_is_capable(CAP_IPC_LOCK);
}

void node_read_system(struct node *node)
{
	uint64_t taints = read_number("", "/proc/sys/kernel/tainted");
	struct rv_driver driver = { .size = sizeof(driver) };
	struct utsname system;

	node->known = true;
	SET_FACT(node->rvctl_version, RV_VERSION);
	SET_FACT(node->librv_version, "%s", rv_version());
	read_line(node->module_version, FACT_SIZE, MODULE "version");
	read_line(node->module_srcversion, FACT_SIZE, MODULE "srcversion");
	if (!rv_query_driver(&driver))
		SET_FACT(node->abi, "%u.%u", driver.abi_major, driver.abi_minor);
	if (!uname(&system)) {
		SET_FACT(node->kernel, "%s", system.release);
		SET_FACT(node->architecture, "%s", system.machine);
	}
	node->kernel_taints = taints == NO_NUMBER ? 0 : taints;
	read_memory_settings(node);
	read_parameters(node);
}

static void describe_job(struct node *node, const struct job *job)
{
	struct json_object *all = record_json(job_fields, job);

	SET_FACT(node->registration, "%s",
		 json_object_get_string(json_object_object_get(all, "registration")));
	node->qps_per_peer = job->qps_per_peer;
	json_object_put(all);
}

void node_read_job(struct node *node, const struct session *session)
{
	struct rv_endpoint_info info = { .size = sizeof(info) };
	const struct rank *rank;
	struct view view;

	rv_query_endpoint(session->endpoint, &info);
	node->max_region_bytes = info.max_region;
	if (netlink_absent())
		return;
	view_read(&view, 0);
	for_each_record(rank, &view.ranks)
		if (rank->pid == (uint64_t)getpid() && rank->state != RV_NL_RANK_CLOSING)
			describe_job(node, view_job(&view, rank->key.job));
	view_free(&view);
}

void node_exchange(const struct session *session, const struct node *ours, struct node *theirs)
{
	exchange(session, node_fields, ours, theirs);
	theirs->known = true;
	exchange(session, parameter_fields, ours, theirs);
}
