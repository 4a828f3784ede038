// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <librv.h>
#include <rdma/rv_user_ioctls.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../view.h"
#include "findings.h"
#include "node.h"
#include "psm3.h"
#include "refusal.h"
#include "settings.h"
#include "subject.h"

/* PSM3 asks for a ring with this many entries beyond its windows. */
#define RING_HEADROOM	32

/* The settings that PSM3 passes on to ATTACH. */
static const char *const attach_settings[] = {
	"PSM3_RV_QP_PER_CONN", "PSM3_RV_Q_DEPTH", "PSM3_RV_RECONNECT_TIMEOUT",
	"PSM3_RECONNECT_TIMEOUT", "PSM3_RV_HEARTBEAT_INTERVAL", "PSM3_IB_SERVICE_ID",
	"PSM3_NUM_SEND_RDMA",
};

static void check_access_of_subject(void)
{
	if (subject_may_open(RV_FILE_NAME)) {
		found("access", VERDICT_OK, "the mode of " RV_FILE_NAME " admits the process");
	} else if (errno == ENOENT) {
		found("access", VERDICT_FAILED, "the process has no " RV_FILE_NAME);
		remedy("pass the device into its container");
	} else {
		found("access", VERDICT_FAILED, "the process may not open " RV_FILE_NAME ": %m");
		remedy("add its user to the device's group, or change the mode with chmod");
	}
}

bool check_driver(void)
{
	const char *no_view = netlink_absent();
	struct rv_driver driver = { .size = sizeof(driver) };

	if (!no_view) {
		found("module", VERDICT_OK, "rv is loaded");
	} else if (!access("/sys/module/rv", F_OK)) {
		found_explained("module", VERDICT_WARNING, no_view);
	} else {
		found_explained("module", VERDICT_FAILED, no_view);
		found("access", VERDICT_SKIPPED, "needs the module");
		return false;
	}

	if (rv_query_driver(&driver)) {
		found_explained("access", VERDICT_FAILED, rv_last_error());
		return false;
	}
	if (subject_pid())
		check_access_of_subject();
	else
		found("access", VERDICT_OK, "user %u may open %s, which has ABI %u.%u", geteuid(),
		      RV_FILE_NAME, driver.abi_major, driver.abi_minor);
	return true;
}

static bool is_link_local(const struct rv_port *port)
{
	return port->link != RV_LINK_INFINIBAND && !strncmp(port->address, "fe80:", 5);
}

static void check_gid(const struct rv_port *port)
{
	static const char *const links[] = {
		[RV_LINK_INFINIBAND] = "InfiniBand",
		[RV_LINK_ROCE_V1] = "RoCE v1",
		[RV_LINK_ROCE_V2] = "RoCE v2",
	};
	bool local_only = is_link_local(port) || port->link == RV_LINK_ROCE_V1;

	found("gid", local_only ? VERDICT_WARNING : VERDICT_OK, "index %u, %s (%s)%s",
	      port->gid_index, port->address, links[port->link],
	      local_only ? ", which crosses no router" : "");
	if (is_link_local(port))
		remedy("give %s an address with ip address add", port->netdev);
	else if (local_only)
		remedy("choose a RoCE v2 entry of ibv_devinfo -v, with --device");
}

static bool check_port(const char *name, struct rv_port *port)
{
	int ret = rv_find_port(name, port);

	if (ret == -EADDRNOTAVAIL) {
		found("port", VERDICT_SKIPPED, "needs a GID");
		found_explained("gid", VERDICT_FAILED, rv_last_error());
	} else if (ret) {
		found_explained("port", VERDICT_FAILED, rv_last_error());
		found("gid", VERDICT_SKIPPED, "needs a port that is up");
	} else {
		found("port", VERDICT_OK, "%s/%u is up, with MTU %u", port->device, port->number,
		      port->mtu);
		check_gid(port);
	}
	return !ret;
}

static void add_psm3_options(struct rv_options *options)
{
	options->qps_per_peer = psm3_number("PSM3_RV_QP_PER_CONN");
	options->queue_depth = psm3_number("PSM3_RV_Q_DEPTH");
	options->ring_size = MIN(psm3_windows_in_flight() + RING_HEADROOM - 1, UINT32_MAX);
	options->repair_timeout_s = psm3_number("PSM3_RV_RECONNECT_TIMEOUT");
	psm3_parse_number(setting("PSM3_RECONNECT_TIMEOUT"), &options->repair_timeout_s);
	options->heartbeat_ms = psm3_number("PSM3_RV_HEARTBEAT_INTERVAL");
	options->flags = (options->repair_timeout_s ? 0 : RV_OPEN_NO_REPAIR) |
			 (options->heartbeat_ms ? 0 : RV_OPEN_NO_HEARTBEAT);
	if (setting("PSM3_IB_SERVICE_ID"))
		options->service_id = strtoull(setting("PSM3_IB_SERVICE_ID"), NULL, 0);
}

/* Only a real attempt meets the driver's limits, cgroups and namespaces. */
static bool try_job(const struct rv_port *port, bool as_psm3, struct node *node)
{
	struct rv_endpoint_info info = { .size = sizeof(info) };
	scoped_text *key = format("doctor%d %d", as_psm3, getpid());
	struct rv_options options = {
		.size = sizeof(options),
		.job_key = key,
		.job_key_len = strlen(key),
		.cache_mib = psm3_number("PSM3_RV_MR_CACHE_SIZE"),
	};
	struct rv_endpoint *endpoint;
	struct rv_region region;
	int ret;

	if (as_psm3)
		add_psm3_options(&options);
	ret = rv_open(port, &options, &endpoint) ?: rv_query_endpoint(endpoint, &info) ?:
	      rv_register(endpoint, key, 1, RV_ACCESS_REMOTE_WRITE, &region);
	rv_close(endpoint);
	if (info.cache_mib) {
		node->cache_mib = MIN(node->cache_mib ?: UINT32_MAX, info.cache_mib);
		node->max_region = MIN(node->max_region ?: UINT64_MAX, info.max_region);
	}
	return !ret;
}

static char *list_attach_settings(void)
{
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(attach_settings); i++) {
		scoped_text *before = NULL;

		if (!setting(attach_settings[i]))
			continue;
		before = list;
		list = format("%s %s", before ?: "", quoted(attach_settings[i]));
	}
	return list;
}

static void check_attach(const struct rv_port *port, struct node *node)
{
	scoped_text *given = psm3_rdma_mode() == PSM3_RDMA_RV ? list_attach_settings() : NULL;
	scoped_text *refusal = why_refused(port->device);

	if (refusal) {
		found_explained("attach", VERDICT_FAILED, refusal);
	} else if (!try_job(port, false, node)) {
		found_explained("attach", VERDICT_FAILED, rv_last_error());
	} else if (given && !try_job(port, true, node)) {
		found("attach", VERDICT_FAILED, "no job can start with%s", given);
		remedy("unset or correct them; in librv's terms, %s", rv_last_error());
	} else {
		found("attach", VERDICT_OK, "a job can start and register memory");
	}
}

/* Returns NULL if PSM3 would use the device, and else "why not; what to do", to be freed. */
static char *why_unusable(const char *device, struct rv_port *port)
{
	int ret = rv_find_port(device, port);

	if (ret == -ENODEV)
		return format("%s is not InfiniBand or RoCE, or libibverbs lacks its provider; %s",
			      device, "see ibv_devinfo, and switch an iWARP port to RoCE");
	if (ret)
		return format("%s", rv_last_error());
	if (is_link_local(port))
		return format("%s has only a link-local address; give %s one with ip address add",
			      device, port->netdev);
	return NULL;
}

static void report_unusable_rail(const char *why, const struct rails *rails)
{
	const char *end = strstr(why, "; ") ?: strchr(why, 0);
	int length = end - why;

	/* Many nodes have a port that nobody has cabled. */
	if (!rails->multirail) {
		found("rail", VERDICT_OK, "%.*s, so PSM3 leaves it out", length, why);
		return;
	}
	if (rails->all_needed)
		found("rail", VERDICT_FAILED, "%.*s, and %s needs it", length, why,
		      quoted(rails->chosen_by));
	else
		found("rail", VERDICT_WARNING, "%.*s, so with %s this node is a rail short", length,
		      why, quoted("PSM3_MULTIRAIL"));
	remedy("%s", *end ? end + 2 : "see dmesg");
}

/* Even without multirail, PSM3 may put a rank on any port that is up. */
static void check_rail(const char *device, const struct rails *rails, bool driver_works,
		       struct node *node)
{
	struct rv_port port = { .size = sizeof(port) };
	scoped_text *why = why_unusable(device, &port);
	scoped_text *refusal = why_refused(device);

	if (why) {
		report_unusable_rail(why, rails);
		return;
	}
	node->rails += rails->multirail;
	node->mtu = MAX(node->mtu, port.mtu);
	if (!driver_works) {
		found("rail", VERDICT_SKIPPED, "%s/%u is up, but needs the driver", device,
		      port.number);
	} else if (refusal) {
		found_explained("rail", VERDICT_FAILED, refusal);
	} else if (try_job(&port, false, node)) {
		found("rail", VERDICT_OK, "a job can also start on %s/%u, %s, with MTU %u", device,
		      port.number, port.address, port.mtu);
	} else {
		scoped_text *sentence = format("no job can start on %s/%u: %s", device,
						    port.number, rv_last_error());

		found_explained("rail", VERDICT_FAILED, sentence);
	}
}

/* NULL leaves the choice among all devices to librv. */
static const char *first_rail(const struct rails *rails)
{
	if (!rails->chosen_by || !rails->count)
		return NULL;
	for (size_t i = 0; i < rails->count; i++) {
		struct rv_port port = { .size = sizeof(port) };
		scoped_text *why = why_unusable(rails->names[i], &port);

		if (!why)
			return rails->names[i];
	}
	return rails->names[0];
}

void check_ports(const char *device, const struct rails *rails, bool driver_works,
		 struct node *node)
{
	struct rv_port port = { .size = sizeof(port) };
	bool is_up = check_port(device ?: first_rail(rails), &port);

	*node = (struct node){ .rails = 1, .mtu = port.mtu };
	if (is_up && driver_works)
		check_attach(&port, node);
	else
		found("attach", VERDICT_SKIPPED, "needs the driver and a port");
	for (size_t i = 0; !device && is_up && i < rails->count; i++)
		if (strcmp(rails->names[i], port.device))
			check_rail(rails->names[i], rails, driver_works, node);
}
