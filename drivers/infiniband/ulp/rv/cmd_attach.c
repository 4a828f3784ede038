// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The commands that announce the ABI and attach a rank to its job. */
#include <linux/cred.h>

#include "cmd_ioctl.h"

#define RV_CAPABILITIES (RV_CAP_EVICT | RV_CAP_POST_BATCH | RV_CAP_POLL | \
			 RV_CAP_CONN_EVENTS | RV_CAP_CONN_RELEASE)

/* No write can be addressed to a USER-mode rank. */
#define RV_NO_INDEX 0xffff

/* Keeps a job from spending a CPU on heartbeats. */
#define RV_MIN_HB_INTERVAL_MS 10

/* The top byte of a service ID says who assigns it. */
#define RV_SERVICE_AGN_IBTA	0x00	/* includes the RDMA CM's port spaces */
#define RV_SERVICE_AGN_OS	0x02

struct rv_attach_call {
	struct rv_attach_request request;
	void __user *arg;
};

int rv_cmd_query(struct rv_file *file, void __user *arg)
{
	struct rv_capability_params out = {
		.major_rev = RV_ABI_VER_MAJOR,
		.minor_rev = RV_ABI_VER_MINOR,
		.capability = RV_CAPABILITIES | (rv_user_pd_offered() ? RV_CAP_USER_MR : 0),
	};
	int ret = rv_reply(arg, &out, sizeof(out));

	if (!ret)
		WRITE_ONCE(file->announced, true);
	return ret;
}

int rv_cmd_capability(struct rv_file *file, const struct rv_capability_params *in,
		      void __user *arg)
{
	if (RV_ABI_VERSION((u32)in->major_rev, in->minor_rev) <= RV_ABI_VERSION(1, 2))
		return rv_refuse(-EINVAL, OLD_ABI);
	return rv_cmd_query(file, arg);
}

static bool rv_attach_is_user_mode(const struct rv_attach_params_in *in)
{
	return (in->rdma_mode & ~RV_RDMA_MODE_UPSIZE_CPU) == RV_RDMA_MODE_USER;
}

static int rv_attach_check(const struct rv_attach_params_in *in)
{
	u64 agency = in->service_id >> 56;

	if (!in->dev_name[0] || !memchr(in->dev_name, 0, sizeof(in->dev_name)))
		return rv_refuse(-EINVAL, BAD_DEVICE_NAME);
	if (rv_attach_is_user_mode(in))
		return rv_user_pd_offered() ? 0 : rv_refuse(-EINVAL, USER_MR);
	if ((in->rdma_mode & ~RV_RDMA_MODE_UPSIZE_CPU) != RV_RDMA_MODE_KERNEL)
		return rv_refuse(-EINVAL, BAD_MODE);
	if (in->num_conn > RV_MAX_NUM_CONN)
		return rv_refuse(-EINVAL, BAD_NUM_CONN);
	if (in->index_bits > RV_MAX_INDEX_BITS)
		return rv_refuse(-EINVAL, BAD_INDEX_BITS);
	if (in->job_key_len > RV_MAX_JOB_KEY_LEN)
		return rv_refuse(-EINVAL, BAD_KEY_LENGTH);
	/* A ring of one entry could hold no event. */
	if (in->cq_entries == 1 || in->cq_entries > RV_MAX_CQ_ENTRIES)
		return rv_refuse(-EINVAL, BAD_RING_SIZE);
	if (in->reconnect_timeout && (u64)in->reconnect_timeout * MSEC_PER_SEC <= in->hb_interval)
		return rv_refuse(-EINVAL, BAD_TIMEOUT);
	/* Listening there could take the place of another protocol. */
	if (in->service_id && in->service_id != rv_params.service_id &&
	    (agency == RV_SERVICE_AGN_IBTA || agency == RV_SERVICE_AGN_OS))
		return rv_refuse(-EINVAL, RESERVED_SERVICE_ID);
	return 0;
}

/* A request of 0 stands for the default, and one above the limit is reduced to it. */
static u32 rv_attach_choose(u32 request, u32 fallback, u32 limit)
{
	return max(min(request ?: fallback, limit), 1U);
}

static void rv_attach_fill_spec(struct rv_job_spec *spec, const struct rv_attach_params_in *in)
{
	if (rv_attach_is_user_mode(in)) {
		*spec = (struct rv_job_spec) { .uid = current_uid(), .user_mode = true };
		return;
	}

	*spec = (struct rv_job_spec) {
		.uid = current_uid(),
		.loc_addr = in->loc_addr,
		.key_len = in->job_key_len,
		.nr_lanes = rv_attach_choose(in->num_conn, rv_params.num_conn, RV_MAX_NUM_CONN),
		.index_bits = in->index_bits,
		.service_id = in->service_id ?: rv_params.service_id,
		.q_depth = rv_attach_choose(in->q_depth, rv_params.q_depth,
					    READ_ONCE(rv_params.max_q_depth)),
		.reconnect_timeout = in->reconnect_timeout,
	};
	if (in->hb_interval)
		spec->hb_interval = max_t(u32, in->hb_interval, RV_MIN_HB_INTERVAL_MS);
	memcpy(spec->key, in->job_key, in->job_key_len);
}

static void rv_attach_fill_request(struct rv_attach_request *request,
				   const struct rv_attach_params_in *in)
{
	bool upsize = in->rdma_mode & RV_RDMA_MODE_UPSIZE_CPU;
	u32 fallback = upsize ? rv_params.mr_cache_size_gpu : rv_params.mr_cache_size;
	u32 mib = rv_attach_choose(in->mr_cache_size, fallback,
				   READ_ONCE(rv_params.max_cache_size));

	request->job.device_name = in->dev_name;
	request->job.port = in->port_num;
	request->job.gid_index = in->loc_gid_index;
	memcpy(&request->job.gid, in->loc_gid, sizeof(request->job.gid));
	rv_attach_fill_spec(&request->job.spec, in);
	request->cache_limit = (u64)mib * SZ_1M;
	request->ring_size = rv_attach_is_user_mode(in) ? 0 : in->cq_entries;
}

static int rv_attach_reply(const struct rv_attach_request *request, const struct rv_job *job,
			   u32 index)
{
	const struct rv_attach_call *call = container_of(request, struct rv_attach_call, request);
	struct rv_attach_params_out out = {
		.rv_index = job->spec.user_mode ? RV_NO_INDEX : index,
		.mr_cache_size = request->cache_limit / SZ_1M,
		.q_depth = job->spec.q_depth,
		.reconnect_timeout = job->spec.reconnect_timeout,
		.max_fmr_size = rv_cache_max_region(job, request->cache_limit),
	};

	return rv_reply_or_restart(call->arg, &out, sizeof(out));
}

int rv_cmd_attach(struct rv_file *file, const struct rv_attach_params_in *in, void __user *arg)
{
	struct rv_attach_call call = { .request.confirm = rv_attach_reply, .arg = arg };
	int ret;

	ret = rv_rank_check_new(&file->rank);
	if (ret)
		return ret;
	if (!READ_ONCE(file->announced))
		return rv_refuse(-EINVAL, NO_ABI_VERSION);
	ret = rv_attach_check(in) ?: rv_probe_reply(arg, in, sizeof(struct rv_attach_params_out));
	if (ret)
		return ret;

	rv_attach_fill_request(&call.request, in);
	ret = rv_rank_attach(&file->rank, &call.request);
	return rv_prepare_restart(ret, arg, in, sizeof(struct rv_attach_params_out));
}
