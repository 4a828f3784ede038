// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Choosing the way to register memory, and what all the ways have in common. */
#include "base_module.h"
#include "mem_mr.h"
#include "mem_mr_fast.h"

#define RV_ACCESS_KNOWN (IB_ACCESS_LOCAL_WRITE | RV_ACCESS_REMOTE | IB_ACCESS_RELAXED_ORDERING)
#define RV_ACCESS_IGNORED (IBV_ACCESS_KERNEL | IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

/**
 * rv_mr_device_supported() - tell whether rv can register memory on a device
 * @ibdev: the device
 *
 * Return: true if one of the ways that use a job's PD works there.
 */
bool rv_mr_device_supported(const struct ib_device *ibdev)
{
	return rv_mr_provider_ops.max_size(ibdev) || rv_mr_fast_ops.max_size(ibdev);
}

/**
 * rv_mr_needs_fast_reg() - choose how a new job registers in its own PD
 * @job: the job
 *
 * Return: true if the job is to get a pool from rv_fast_pool_create().
 */
bool rv_mr_needs_fast_reg(const struct rv_job *job)
{
	const struct ib_device *ibdev = job->gid.ibdev;

	if (job->spec.user_mode)
		return false;
	return !rv_mr_provider_ops.max_size(ibdev) ||
	       (READ_ONCE(rv_params.force_fr) && rv_mr_fast_ops.max_size(ibdev));
}

static const struct rv_mr_ops *rv_mr_job_ops(const struct rv_job *job)
{
	return rv_job_uses_fast_reg(job) ? &rv_mr_fast_ops : &rv_mr_provider_ops;
}

/* Bytes in the largest MR of a job, in its own PD or in one of a process. */
u64 rv_mr_max_size(const struct rv_job *job, bool in_user_pd)
{
	u64 max_pages = job->device->provider->max_mr_pages;
	const struct ib_device *ibdev = job->gid.ibdev;
	u64 size = ibdev->attrs.max_mr_size;

	if (max_pages)
		size = min(size, max_pages << PAGE_SHIFT);
	if (!in_user_pd && rv_job_uses_fast_reg(job))
		size = min(size, rv_fast_job_max_size(job));
	return round_down(size, PAGE_SIZE);
}

int rv_mr_check_access(const struct rv_job *job, u32 access)
{
	if (access & ~(RV_ACCESS_KNOWN | RV_ACCESS_IGNORED) ||
	    ib_check_mr_access(job->gid.ibdev, access & RV_ACCESS_KNOWN))
		return rv_refuse(-EINVAL, BAD_ACCESS);
	return 0;
}

/* Refuses a request that could never be registered, whatever its pages are. */
int rv_mr_check(const struct rv_job *job, const struct rv_mr_request *request)
{
	u32 access = request->access;

	if (!request->user_pd && job->spec.user_mode)
		return rv_refuse(-EINVAL, USER_MODE);
	if (request->user_pd && request->user_pd->locked.pd->device != job->gid.ibdev)
		return rv_refuse(-EINVAL, FOREIGN_PD);
	/*
	 * This bit lies among the optional ones, which are ignored.  But then a
	 * GPU address would be taken for whatever host memory is mapped there.
	 */
	if (access & IBV_ACCESS_IS_GPU_ADDR)
		return rv_refuse(-EINVAL, GPU_MEMORY);
	return rv_mr_check_access(job, access);
}

/* Calls the way that the MR has been given, and counts its key. */
static int rv_mr_reg(struct rv_mr *mr, const struct rv_mr_request *request, u32 access)
{
	struct rv_device *device = mr->client->job->device;
	int ret = mr->ops->reg(mr, request, access);

	if (!ret)
		atomic_inc(&device->nr_mrs);
	return ret == -ENOMEM && rv_device_is_short_of_keys(device) ? -ENOSPC : ret;
}

/**
 * rv_mr_register() - pin pages of the calling process, and get keys for them
 * @mr: the MR to fill in; new from rv_mr_init(), or revoked since it was last used
 * @request: what to register; rv_mr_check() has accepted it
 *
 * Return: 0 or an errno.  -ENOMEM and -EDQUOT can mean that a limit is reached.
 * So can -ENOSPC, and then that limit is probably the device's number of keys.
 */
int rv_mr_register(struct rv_mr *mr, const struct rv_mr_request *request)
{
	struct ib_device *ibdev = mr->client->job->gid.ibdev;
	u32 access = request->access & RV_ACCESS_KNOWN;
	int ret;

	/* uverbs charges the rdma cgroup for its own MRs. */
	if (IS_ENABLED(CONFIG_INFINIBAND_RV_USER_MR) && request->user_pd) {
		mr->in_user_pd = true;
		mr->ops = &rv_mr_uverbs_ops;
		return rv_mr_reg(mr, request, access);
	}

	/* Lanes allow only writes, but some providers serve reads whatever a QP allows. */
	access &= ~(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC);
	mr->ops = rv_mr_job_ops(mr->client->job);
	ret = rv_cgroup_charge(&mr->cgroup, ibdev, RDMACG_RESOURCE_HCA_OBJECT);
	if (ret)
		return ret;
	ret = rv_mr_reg(mr, request, access);
	if (ret)
		rv_cgroup_uncharge(mr->cgroup, ibdev, RDMACG_RESOURCE_HCA_OBJECT);
	return ret;
}

/**
 * rv_mr_revoke() - make the keys of MRs useless, and then unpin their pages
 * @mrs: MRs of one client.  The array may be reordered.
 * @count: how many; at most RV_MR_BATCH
 */
void rv_mr_revoke(struct rv_mr **mrs, unsigned int count)
{
	unsigned int alike, i;

	for (; count; mrs += alike, count -= alike) {
		/* Gather those that were made like the first, so that one call revokes them. */
		for (alike = 1, i = 1; i < count; i++) {
			if (mrs[i]->ops != mrs[0]->ops)
				continue;
			swap(mrs[i], mrs[alike]);
			alike++;
		}
		mrs[0]->ops->revoke(mrs, alike);
		atomic_sub(alike, &mrs[0]->client->job->device->nr_mrs);

		if (rv_mr_in_user_pd(mrs[0]))
			continue;
		for (i = 0; i < alike; i++)
			rv_cgroup_uncharge(mrs[i]->cgroup, mrs[i]->client->job->gid.ibdev,
					   RDMACG_RESOURCE_HCA_OBJECT);
	}
}
