// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Finding and creating jobs, and giving each rank its index. */
#include <crypto/utils.h>
#include <linux/cred.h>
#include <linux/siphash.h>
#include <linux/slab.h>

#include "base_job.h"
#include "base_pd.h"
#include "base_trace.h"

/* Every job is in both of these until it is freed.  The list is quicker to search. */
static DEFINE_MUTEX(rv_jobs_mutex);
static DEFINE_XARRAY_ALLOC1(rv_jobs_by_id);
static LIST_HEAD(rv_jobs);
static u32 rv_next_job_id;

static bool rv_job_has_key(const struct rv_job *job, kuid_t uid, const u8 *key, u8 key_len)
{
	lockdep_assert_held(&rv_jobs_mutex);

	return rv_job_has_members(job) && uid_eq(job->spec.uid, uid) && !job->spec.user_mode &&
	       job->spec.key_len == key_len && !crypto_memneq(job->spec.key, key, key_len);
}

static struct rv_job *rv_job_find(const struct rv_gid *gid, const struct rv_job_spec *spec)
{
	struct rv_job *job;

	list_for_each_entry(job, &rv_jobs, node) {
		if (job->gid.ibdev != gid->ibdev)
			continue;
		if (spec->user_mode) {
			if (job->spec.user_mode && uid_eq(job->spec.uid, spec->uid))
				return job;
		} else if (job->spec.loc_addr == spec->loc_addr && rv_gid_equal(&job->gid, gid) &&
			   rv_job_has_key(job, spec->uid, spec->key, spec->key_len)) {
			return job;
		}
	}
	return NULL;
}

static bool rv_job_agrees(const struct rv_job_spec *a, const struct rv_job_spec *b)
{
	return a->nr_lanes == b->nr_lanes && a->index_bits == b->index_bits &&
	       a->service_id == b->service_id && a->q_depth == b->q_depth &&
	       a->reconnect_timeout == b->reconnect_timeout && a->hb_interval == b->hb_interval;
}

static int rv_job_alloc_pd(struct rv_job *job)
{
	struct ib_device *ibdev = job->gid.ibdev;
	int ret;

	if (job->spec.user_mode)
		return 0;

	ret = rv_cgroup_charge(&job->cgroup, ibdev, RDMACG_RESOURCE_HCA_HANDLE);
	if (ret)
		return ret;
	job->pd = rv_pd_alloc(ibdev);
	if (!IS_ERR(job->pd))
		return 0;
	rv_cgroup_uncharge(job->cgroup, ibdev, RDMACG_RESOURCE_HCA_HANDLE);
	if (PTR_ERR(job->pd) == -EOPNOTSUPP)
		return rv_refuse(-ENODEV, DEVICE_REFUSED);
	return rv_refuse(-ENOMEM, NO_PD);
}

static void rv_job_free_pd(struct rv_job *job)
{
	if (job->spec.user_mode)
		return;

	ib_dealloc_pd(job->pd);
	rv_cgroup_uncharge(job->cgroup, job->gid.ibdev, RDMACG_RESOURCE_HCA_HANDLE);
}

/*
 * The job key is the secret of a keyed hash, over the rest of what all nodes of the
 * job agree on.  The result tells nothing of the key, but would confirm a guess at it.
 */
static u64 rv_job_global_id(const struct rv_job_spec *spec)
{
	siphash_key_t key;
	__le64 words[2];

	BUILD_BUG_ON(sizeof(words) != sizeof(spec->key));
	memcpy(words, spec->key, sizeof(words));
	key = (siphash_key_t) { { le64_to_cpu(words[0]), le64_to_cpu(words[1]) } };
	return siphash_3u64(from_kuid(&init_user_ns, spec->uid), spec->service_id, spec->key_len,
			    &key) ?: 1;
}

static struct rv_story *rv_job_begin_story(const struct rv_job *job, const char *cgroup)
{
	const struct rv_gid *gid = &job->gid;
	struct rv_job_label label = {
		.id = job->id,
		.uid = job->spec.uid,
		.nr_lanes = job->spec.nr_lanes,
		.device_index = gid->ibdev->index,
		.port = gid->port,
	};

	strscpy(label.device_name, gid->ibdev->name, sizeof(label.device_name));
	if (!job->spec.user_mode) {
		label.global_id = rv_job_global_id(&job->spec);
		label.address = (struct rv_place) {
			.gid = gid->value,
			.lid = job->spec.loc_addr,
			.has_gid = true,
			.has_lid = !rv_gid_is_roce(gid),
		};
	}
	return rv_story_begin(&label, cgroup);
}

static struct rv_job *rv_job_create(struct rv_device *device, const struct rv_gid *gid,
				    const struct rv_job_request *request,
				    const struct rv_job_ops *ops)
{
	const struct rv_job_spec *spec = &request->spec;
	struct rv_job *job;
	int ret;

	job = kzalloc_obj(*job, GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(-ENOMEM);
	job->device = device;
	job->gid = *gid;
	job->spec = *spec;
	job->budget = request->budget;
	job->ops = ops;
	refcount_set(&job->refs, 1);
	xa_init_flags(&job->members, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&job->leavers);

	job->account = rv_account_add_job(spec->uid);
	if (IS_ERR(job->account)) {
		ret = PTR_ERR(job->account);
		goto err_free;
	}
	ret = rv_job_alloc_pd(job);
	if (ret)
		goto err_account;
	ret = ops->create_parts(job, &job->parts);
	if (ret)
		goto err_pd;
	ret = xa_alloc_cyclic(&rv_jobs_by_id, &job->id, job, xa_limit_31b, &rv_next_job_id,
			      GFP_KERNEL);
	if (ret < 0)
		goto err_parts;
	ret = -ENOMEM;
	job->story = rv_job_begin_story(job, request->cgroup);
	if (!job->story)
		goto err_id;

	rv_budget_get(job->budget);
	job->cred = get_current_cred();
	rv_device_get(device);
	list_add_tail(&job->node, &rv_jobs);
	trace_rv_job_create(job);
	return job;

err_id:
	xa_erase(&rv_jobs_by_id, job->id);
err_parts:
	ops->destroy_parts(&job->parts);
err_pd:
	rv_job_free_pd(job);
err_account:
	rv_account_remove_job(job->account);
err_free:
	kfree(job);
	return ERR_PTR(ret);
}

void rv_job_get(struct rv_job *job)
{
	refcount_inc(&job->refs);
}

/**
 * rv_job_put() - drop a reference, and free the job with the last
 * @job: the job
 *
 * Context: Sleeps.  Freeing a job destroys its listener, which waits for CM
 * handlers, so a CM handler must never call this.
 */
void rv_job_put(struct rv_job *job)
{
	struct rv_device *device = job->device;

	if (!refcount_dec_and_mutex_lock(&job->refs, &rv_jobs_mutex))
		return;
	list_del(&job->node);
	xa_erase(&rv_jobs_by_id, job->id);
	rv_account_remove_job(job->account);
	mutex_unlock(&rv_jobs_mutex);

	trace_rv_job_free(job);
	rv_story_end(job->story);
	job->ops->destroy_parts(&job->parts);
	rv_job_free_pd(job);
	xa_destroy(&job->members);
	put_cred(job->cred);
	rv_budget_put(job->budget);
	kfree(job);
	rv_device_put(device);
}

static struct rv_job *rv_job_find_or_create(struct rv_device *device, const struct rv_gid *gid,
					    const struct rv_job_request *request,
					    const struct rv_job_ops *ops)
{
	const struct rv_job_spec *spec = &request->spec;
	struct rv_job *job;

	/* The removal may have walked over the jobs already, and would miss this rank. */
	if (rv_device_is_removing(device))
		return ERR_PTR(rv_refuse(-ENODEV, NO_DEVICE));

	job = rv_job_find(gid, spec);
	if (!job)
		return rv_job_create(device, gid, request, ops);
	if (!rv_job_agrees(&job->spec, spec))
		return ERR_PTR(rv_refuse(-EBUSY, JOB_DIFFERS));
	rv_job_get(job);
	return job;
}

static int rv_job_add_member(struct rv_job *job, struct rv_job_member *member)
{
	u32 last = job->spec.user_mode ? INT_MAX : rv_job_nr_indexes(job) - 1;
	int ret;

	ret = rv_account_add_rank(job->account);
	if (ret)
		return ret;

	/* Indexes rotate, so that a late write to a rank that has left misses a newcomer. */
	ret = xa_alloc_cyclic(&job->members, &member->index, member, XA_LIMIT(0, last),
			      &job->next_index, GFP_KERNEL);
	if (ret < 0) {
		rv_account_remove_rank(job->account);
		return ret == -EBUSY ? rv_refuse(-ENOMEM, JOB_FULL) : ret;
	}
	return 0;
}

/**
 * rv_job_join() - make a rank a member of a job, which is created if need be
 * @request: the job that the calling process asks for
 * @member: gets its index.  Writes can reach its ring from then on.
 * @ops: gives a new job its parts
 *
 * Undo this in two steps: rv_job_leave(), and later rv_job_put_rank().
 *
 * Return: the job, with a reference for the rank, or an error pointer.
 */
struct rv_job *rv_job_join(const struct rv_job_request *request, struct rv_job_member *member,
			   const struct rv_job_ops *ops)
{
	struct rv_device *device;
	struct rv_job *job;
	struct rv_gid gid;
	int ret = 0;

	device = rv_device_get_by_name(request->device_name);
	if (!device)
		return ERR_PTR(rv_refuse(-ENODEV, NO_DEVICE));

	if (device->refusal)
		ret = rv_refuse(-ENODEV, DEVICE_REFUSED);
	else if (request->spec.user_mode)
		gid = (struct rv_gid) { .ibdev = device->ibdev };
	else
		ret = rv_gid_init(&gid, device->ibdev, request->port, request->gid_index,
				  &request->gid);
	if (ret)
		goto out;

	mutex_lock(&rv_jobs_mutex);
	job = rv_job_find_or_create(device, &gid, request, ops);
	ret = IS_ERR(job) ? PTR_ERR(job) : rv_job_add_member(job, member);
	mutex_unlock(&rv_jobs_mutex);

	if (ret && !IS_ERR(job))
		rv_job_put(job);
out:
	rv_device_put(device);
	return ret ? ERR_PTR(ret) : job;
}

/**
 * rv_job_leave() - give up a rank's index, but not its reference
 * @job: the job
 * @member: the rank.  Completions may use it for another RCU grace period.
 */
void rv_job_leave(struct rv_job *job, struct rv_job_member *member)
{
	guard(mutex)(&rv_jobs_mutex);
	xa_erase(&job->members, member->index);
	member->departure = job->departures++;
	list_add_tail(&member->node, &job->leavers);
}

/**
 * rv_job_put_rank() - drop the reference of a rank that has left
 * @job: the job
 * @member: the rank
 *
 * The rank counts against its user's limit, and shows as one of the job's leavers,
 * until this call.  That comes only after its last page is unpinned.
 */
void rv_job_put_rank(struct rv_job *job, struct rv_job_member *member)
{
	mutex_lock(&rv_jobs_mutex);
	list_del(&member->node);
	mutex_unlock(&rv_jobs_mutex);

	rv_account_remove_rank(job->account);
	rv_job_put(job);
}

/**
 * rv_job_walk() - visit jobs in the order of their IDs
 * @first: the lowest ID to visit
 * @last: the highest
 * @visit: called for each job, including those that have no members left
 * @context: passed to @visit
 *
 * Return: the last result of @visit, or 0.
 */
int rv_job_walk(unsigned long first, unsigned long last, rv_job_visit_fn visit, void *context)
{
	struct rv_job *job;
	unsigned long id;
	int ret;

	guard(mutex)(&rv_jobs_mutex);
	xa_for_each_range(&rv_jobs_by_id, id, job, first, last) {
		ret = visit(job, context);
		if (ret)
			return ret;
	}
	return 0;
}

static bool rv_job_has_owner(const struct rv_job *job, const struct rv_job_query *query)
{
	if (query->owners == RV_OWNERS_OF_KEY)
		return rv_job_has_key(job, query->uid, query->key, query->key_len);
	return rv_job_has_members(job) &&
	       uid_eq(job->spec.uid, query->uid) == (query->owners == RV_OWNERS_USER);
}

static bool rv_job_matches(const struct rv_job *job, const struct rv_job_query *query)
{
	return job->gid.ibdev == query->ibdev && job->gid.port == query->port &&
	       job->spec.service_id == query->service_id &&
	       !memcmp(&job->gid.value, query->gid, sizeof(*query->gid)) &&
	       rv_job_has_owner(job, query) &&
	       rv_gid_on_link(&job->gid, query->gid_attr) && !rv_device_is_removing(job->device);
}

/**
 * rv_job_walk_matching() - visit the jobs that a connection request may be for
 * @query: what the request says
 * @visit: called for each such job
 * @context: passed to @visit
 *
 * Return: the last result of @visit, or 0.
 */
int rv_job_walk_matching(const struct rv_job_query *query, rv_job_visit_fn visit, void *context)
{
	struct rv_job *job;
	int ret;

	guard(mutex)(&rv_jobs_mutex);
	list_for_each_entry(job, &rv_jobs, node) {
		ret = rv_job_matches(job, query) ? visit(job, context) : 0;
		if (ret)
			return ret;
	}
	return 0;
}
