// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Registration by the provider, which pins and maps the pages as it does for user space. */
#include <linux/slab.h>

#include "base_fault.h"
#include "base_module.h"
#include "mem_limbo.h"
#include "mem_mr.h"

static u64 rv_mr_provider_max_size(const struct ib_device *ibdev)
{
	return rv_provider_of(ibdev)->registers_user_memory ? U64_MAX : 0;
}

static int rv_mr_provider_reg(struct rv_mr *mr, const struct rv_mr_request *request, u32 access)
{
	const struct rv_provider *provider = mr->client->job->device->provider;
	unsigned long start = request->range.start;

	if (provider->relaxes_kernel_mrs && READ_ONCE(rv_params.relaxed_ordering))
		access |= IB_ACCESS_RELAXED_ORDERING;
	mr->ibmr = rv_try_ptr(ib_reg_user_mr(mr->client->job->pd, start,
					     rv_range_size(start, request->range.last), start,
					     access));
	if (IS_ERR(mr->ibmr))
		return rv_provider_mr_errno(provider, PTR_ERR(mr->ibmr));
	rv_mr_take_keys(mr, mr->ibmr);
	return 0;
}

/* If this fails, the provider keeps the pages pinned. */
static void rv_mr_provider_dereg(struct rv_mr *mr)
{
	const struct rv_device *device = mr->client->job->device;

	if (!rv_dereg_mr(device, mr->ibmr))
		pr_warn_ratelimited("rv: %s keeps a region pinned for good\n", device->ibdev->name);
}

struct rv_dereg_work {
	struct work_struct work;
	struct rv_mr *mr;
};

static void rv_mr_provider_dereg_work(struct work_struct *work)
{
	rv_mr_provider_dereg(container_of(work, struct rv_dereg_work, work)->mr);
}

/*
 * Deregisters the MRs side by side, so that they share a grace period.  The caller
 * may be on the same workqueue, so it takes over what no worker has started.
 */
static void rv_mr_provider_dereg_together(struct rv_mr **mrs, struct rv_dereg_work *works,
					  unsigned int count)
{
	unsigned int i;

	for (i = 1; i < count; i++) {
		INIT_WORK(&works[i].work, rv_mr_provider_dereg_work);
		works[i].mr = mrs[i];
		queue_work(rv_reap_wq, &works[i].work);
	}
	rv_mr_provider_dereg(mrs[0]);
	for (i = 1; i < count; i++)
		if (cancel_work_sync(&works[i].work))
			rv_mr_provider_dereg(mrs[i]);
}

static void rv_mr_provider_revoke(struct rv_mr **mrs, unsigned int count)
{
	struct rv_dereg_work *works = NULL;
	unsigned int i;

	/* Reclaim may be waiting for these pages, so this does not wait for memory. */
	if (count > 1 && mrs[0]->client->job->device->provider->dereg_waits_for_rcu)
		works = kcalloc(count, sizeof(*works), GFP_NOWAIT | __GFP_NOWARN);
	if (works) {
		rv_mr_provider_dereg_together(mrs, works, count);
		kfree(works);
		return;
	}
	for (i = 0; i < count; i++)
		rv_mr_provider_dereg(mrs[i]);
}

const struct rv_mr_ops rv_mr_provider_ops = {
	.max_size = rv_mr_provider_max_size,
	.reg = rv_mr_provider_reg,
	.revoke = rv_mr_provider_revoke,
};
