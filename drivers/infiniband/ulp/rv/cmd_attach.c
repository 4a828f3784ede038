// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The commands that announce the ABI and attach a rank to its job. */
#include <linux/cred.h>
#include <linux/nsproxy.h>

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

/* PSM3 holds pieces of allocations as sources and as targets at once, so several must fit. */
#define RV_GPU_PIECES 4
/* It registers a whole piece for any message in it, and a miss takes time for each page. */
#define RV_GPU_MAX_PIECE ((u64)SZ_16M)

struct rv_attach_call {
	struct rv_attach_request request;
	void __user *arg;
};

/* How many of the caller's devices can register dma-bufs, and how many cannot. */
struct rv_gpu_census {
	unsigned int able;
	unsigned int unable;
};

static int rv_census_count(const struct rv_device *device, void *context)
{
	struct rv_gpu_census *census = context;

	if (device->refusal)
		return 0;
	if (rv_dmabuf_supported(device->ibdev))
		census->able++;
	else
		census->unable++;
	return 0;
}

static struct rv_gpu_census rv_census_take(void)
{
	struct rv_gpu_census census = {};
	unsigned long index = 0;

	rv_device_walk(current->nsproxy->net_ns, &index, rv_census_count, &census);
	return census;
}

/*
 * @may_use_gpu: the caller would use only those parts of the GPU ABI that are served.
 * @asked: the bits that it has asked for.
 */
static int rv_announce(struct rv_file *file, bool may_use_gpu, u64 asked, void __user *arg)
{
	struct rv_capability_params out = {
		.major_rev = RV_ABI_VER_MAJOR,
		.minor_rev = RV_ABI_VER_MINOR,
		.capability = RV_CAPABILITIES | (rv_user_pd_offered() ? RV_CAP_USER_MR : 0),
	};
	struct rv_gpu_census census = rv_census_take();
	int ret;

	out.capability |= asked & RV_CAP_HIT_TABLE;
	if (census.able)
		out.capability |= RV_CAP_DMABUF;
	if (census.able && !census.unable && may_use_gpu && rv_account_max_dmabuf_bytes()) {
		out.capability |= RV_CAP_GPU_DIRECT | RV_CAP_INTEL_GPU;
		out.gpu_major_rev = RV_GPU_ABI_VER_MAJOR;
		out.gpu_minor_rev = RV_GPU_ABI_VER_MINOR;
	}
	ret = rv_reply(arg, &out, sizeof(out));
	if (!ret)
		WRITE_ONCE(file->announced, true);
	return ret;
}

int rv_cmd_query(struct rv_file *file, void __user *arg)
{
	return rv_announce(file, false, 0, arg);
}

int rv_cmd_capability(struct rv_file *file, const struct rv_capability_params *in,
		      void __user *arg)
{
	u32 version = RV_ABI_VERSION((u32)in->major_rev, in->minor_rev);
	u64 asked = memchr_inv(in->resv2, 0, sizeof(in->resv2)) ? 0 : in->capability;

	if (version <= RV_ABI_VERSION(1, 2))
		return rv_refuse(-EINVAL, OLD_ABI);
	return rv_announce(file, version >= RV_ABI_VERSION(1, 5) &&
			   !(in->capability & RV_CAP_USER_MR), asked, arg);
}

/* The mode without its flags.  Those for GPU memory are flags only where they can be served. */
static u8 rv_attach_mode(const struct rv_attach_params_in *in)
{
	u8 mode = in->rdma_mode & ~RV_RDMA_MODE_UPSIZE_CPU;
	u8 bare = mode & ~(RV_RDMA_MODE_GPU | RV_RDMA_MODE_UPSIZE_GPU);

	if (!IS_ENABLED(CONFIG_INFINIBAND_RV_GPU))
		return mode;
	if (bare == RV_RDMA_MODE_KERNEL && mode & RV_RDMA_MODE_GPU)
		return bare;
	return bare == RV_RDMA_MODE_GPU_ONLY ? bare : mode;
}

static bool rv_attach_is_user_mode(const struct rv_attach_params_in *in)
{
	return rv_attach_mode(in) == RV_RDMA_MODE_USER;
}

static int rv_attach_check(const struct rv_attach_params_in *in)
{
	u64 agency = in->service_id >> 56;

	if (!in->dev_name[0] || !memchr(in->dev_name, 0, sizeof(in->dev_name)))
		return rv_refuse(-EINVAL, BAD_DEVICE_NAME);
	if (rv_attach_is_user_mode(in))
		return rv_user_pd_offered() ? 0 : rv_refuse(-EINVAL, USER_MR);
	if (rv_attach_mode(in) != RV_RDMA_MODE_KERNEL)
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

static u64 rv_attach_gpu_limit(const struct rv_attach_params_in *in)
{
	bool upsize = in->rdma_mode & RV_RDMA_MODE_UPSIZE_GPU;
	u32 fallback = upsize ? rv_params.gpu_rdma_cache_size : rv_params.gpu_cache_size;

	return (u64)SZ_1M * rv_attach_choose(in->gpu_cache_size, fallback,
					     READ_ONCE(rv_params.max_cache_size));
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
	request->gpu_limit = in->rdma_mode & RV_RDMA_MODE_GPU ? rv_attach_gpu_limit(in) : 0;
	request->ring_size = rv_attach_is_user_mode(in) ? 0 : in->cq_entries;
}

static size_t rv_attach_reply_size(const struct rv_attach_params_in *in)
{
	if (in->rdma_mode & RV_RDMA_MODE_GPU)
		return sizeof(struct rv_attach_params_out_dmabuf);
	return sizeof(struct rv_attach_params_out);
}

static int rv_attach_reply_gpu(const struct rv_attach_call *call,
			       const struct rv_attach_params_out *host)
{
	const struct rv_attach_request *request = &call->request;
	struct rv_attach_params_out_dmabuf out = {
		.gpu.rv_index = host->rv_index,
		.gpu.mr_cache_size = host->mr_cache_size,
		.gpu.q_depth = host->q_depth,
		.gpu.reconnect_timeout = host->reconnect_timeout,
		.gpu.gpu_cache_size = request->gpu_limit / SZ_1M,
		.gpu.max_fmr_size = min3(request->max_gpu_region, RV_GPU_MAX_PIECE,
					 request->gpu_limit / RV_GPU_PIECES),
		.max_host_region = host->max_fmr_size,
		.max_dmabuf_region = request->max_gpu_region,
	};

	return rv_reply_or_restart(call->arg, &out, sizeof(out));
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

	if (request->gpu_limit)
		return rv_attach_reply_gpu(call, &out);
	return rv_reply_or_restart(call->arg, &out, sizeof(out));
}

/* PSM3 asks for this when it sends through sockets, and names a network interface. */
static int rv_attach_gpu_only(struct rv_rank *rank, const struct rv_attach_params_in *in,
			      void __user *arg)
{
	struct rv_attach_params_out_dmabuf out = { .gpu.rv_index = RV_NO_INDEX };
	u64 limit = rv_attach_gpu_limit(in);

	if (!rv_census_take().able)
		return rv_refuse(-EINVAL, GPU_MEMORY);
	/* The shorter reply has max_fmr_size in this place, and starts alike. */
	if (in->rdma_mode & RV_RDMA_MODE_GPU)
		out.gpu.gpu_cache_size = limit / SZ_1M;
	return rv_probe_reply(arg, in, rv_attach_reply_size(in)) ?:
	       rv_rank_attach_gpu_only(rank, limit) ?:
	       rv_reply(arg, &out, rv_attach_reply_size(in));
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
	if (rv_attach_mode(in) == RV_RDMA_MODE_GPU_ONLY)
		return rv_attach_gpu_only(&file->rank, in, arg);
	ret = rv_attach_check(in) ?: rv_probe_reply(arg, in, rv_attach_reply_size(in));
	if (ret)
		return ret;

	rv_attach_fill_request(&call.request, in);
	ret = rv_rank_attach(&file->rank, &call.request);
	return rv_prepare_restart(ret, arg, in, rv_attach_reply_size(in));
}
