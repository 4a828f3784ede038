// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The node-wide view, as Documentation/netlink/specs/rdma_rv.yaml specifies it.
 *
 * A dump fills one buffer in one walk over the devices or the jobs.  Between two
 * buffers it keeps only the numbers at which to resume, and no lock or reference.
 * So a slow reader holds up nothing, and any object may go meanwhile.
 */
#include <linux/module.h>
#include <net/sock.h>
#include <rdma/rv_netlink.h>

#include "cmd_netlink.h"
#include "rank.h"

/* What a dump keeps between two buffers. */
struct rv_nl_dump {
	unsigned long job, last_job;
	unsigned long item;		/* the next device, or rank or peer of @job */
	kuid_t uid;
	bool admin;
	bool past_leavers;		/* so @item is an index, and no longer a departure */
};

/* What it needs while it fills one. */
struct rv_nl_walk {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	int (*fill)(struct rv_nl_walk *walk, struct rv_job *job);
};

static struct rv_nl_dump *rv_nl_dump_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct rv_nl_dump) > sizeof(cb->ctx));
	return (struct rv_nl_dump *)cb->ctx;
}

static int rv_nl_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, RV_NL_A_PAD);
}

static void *rv_nl_begin(struct rv_nl_walk *walk, enum rv_nl_cmd cmd)
{
	return genlmsg_put(walk->skb, NETLINK_CB(walk->cb->skb).portid, walk->cb->nlh->nlmsg_seq,
			   &rv_nl_family, NLM_F_MULTI, cmd);
}

static int rv_nl_end(struct sk_buff *skb, void *header, bool full)
{
	if (full) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* Each of the rv_nl_put_*() below returns true if the buffer is full. */
static bool rv_nl_put_device(struct sk_buff *skb, const struct ib_device *ibdev)
{
	char name[IB_DEVICE_NAME_MAX];

	/* This ends the string even if a rename is under way. */
	strscpy(name, ibdev->name, sizeof(name));
	return nla_put_u32(skb, RV_NL_A_DEV_INDEX, ibdev->index) ||
	       nla_put_string(skb, RV_NL_A_DEV_NAME, name);
}

static bool rv_nl_put_job(struct sk_buff *skb, const struct rv_job *job,
			  struct user_namespace *user_ns)
{
	const struct rv_gid *gid = &job->gid;
	const struct rv_job_spec *spec = &job->spec;

	if (nla_put_u32(skb, RV_NL_A_JOB_ID, job->id) ||
	    nla_put_u32(skb, RV_NL_A_UID, from_kuid_munged(user_ns, spec->uid)) ||
	    rv_nl_put_device(skb, gid->ibdev))
		return true;
	if (spec->user_mode)
		return nla_put_u32(skb, RV_NL_A_REGISTRATION, RV_NL_REGISTRATION_USER);

	return nla_put_u32(skb, RV_NL_A_PORT, gid->port) ||
	       nla_put_u32(skb, RV_NL_A_GID_INDEX, gid->index) ||
	       nla_put(skb, RV_NL_A_GID, sizeof(gid->value), &gid->value) ||
	       (!rv_gid_is_roce(gid) && nla_put_u32(skb, RV_NL_A_LID, spec->loc_addr)) ||
	       rv_nl_put_u64(skb, RV_NL_A_SERVICE_ID, spec->service_id) ||
	       nla_put_u32(skb, RV_NL_A_REGISTRATION, rv_job_uses_fast_reg(job) ?
			   RV_NL_REGISTRATION_FAST : RV_NL_REGISTRATION_PROVIDER) ||
	       nla_put_u32(skb, RV_NL_A_QPS_PER_PEER, spec->nr_lanes) ||
	       nla_put_u32(skb, RV_NL_A_QUEUE_DEPTH, spec->q_depth) ||
	       nla_put_u32(skb, RV_NL_A_INDEX_BITS, spec->index_bits) ||
	       nla_put_u32(skb, RV_NL_A_RECONNECT_TIMEOUT, spec->reconnect_timeout) ||
	       nla_put_u32(skb, RV_NL_A_HEARTBEAT_INTERVAL, spec->hb_interval);
}

static bool rv_nl_put_traffic(struct sk_buff *skb, const struct rv_traffic *traffic)
{
	return rv_nl_put_u64(skb, RV_NL_A_SENT_WRITES, traffic->sent) ||
	       rv_nl_put_u64(skb, RV_NL_A_SENT_BYTES, traffic->sent_bytes) ||
	       rv_nl_put_u64(skb, RV_NL_A_FAILED_WRITES, traffic->failed) ||
	       rv_nl_put_u64(skb, RV_NL_A_RECEIVED_WRITES, traffic->received) ||
	       rv_nl_put_u64(skb, RV_NL_A_RECEIVED_BYTES, traffic->received_bytes);
}

static bool rv_nl_put_cache(struct sk_buff *skb, const struct rv_cache_stats *cache)
{
	return rv_nl_put_u64(skb, RV_NL_A_CACHE_LIMIT, cache->limit) ||
	       rv_nl_put_u64(skb, RV_NL_A_PINNED_BYTES, cache->bytes) ||
	       nla_put_u32(skb, RV_NL_A_REGIONS, cache->regions) ||
	       nla_put_u32(skb, RV_NL_A_REGIONS_IN_USE, cache->in_use) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_HITS, cache->hits) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_MISSES, cache->misses) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_EVICTIONS, cache->evictions) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_INVALIDATIONS, cache->invalidations) ||
	       rv_nl_put_u64(skb, RV_NL_A_CACHE_FAILURES, cache->full + cache->failed);
}

static bool rv_nl_put_gpu_cache(struct sk_buff *skb, const struct rv_cache_stats *cache)
{
	if (!cache->limit)
		return false;
	return rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_LIMIT, cache->limit) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_BYTES, cache->bytes) ||
	       nla_put_u32(skb, RV_NL_A_GPU_REGIONS, cache->regions) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_HITS, cache->hits) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_MISSES, cache->misses) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_EVICTIONS, cache->evictions) ||
	       rv_nl_put_u64(skb, RV_NL_A_GPU_CACHE_FAILURES, cache->full + cache->failed);
}

static bool rv_nl_put_rank(struct sk_buff *skb, u32 rank_id, enum rv_nl_rank_state state,
			   const struct rv_rank_report *rank)
{
	return nla_put_u32(skb, RV_NL_A_JOB_ID, rank->job_id) ||
	       nla_put_u32(skb, RV_NL_A_RANK_ID, rank_id) ||
	       nla_put_u32(skb, RV_NL_A_RANK_INDEX, rank->index) ||
	       nla_put_u32(skb, RV_NL_A_PID, rank->pid) ||
	       nla_put_string(skb, RV_NL_A_COMM, rank->comm) ||
	       nla_put_u32(skb, RV_NL_A_RANK_STATE, state) ||
	       nla_put_u32(skb, RV_NL_A_WAITING_EVENTS, rank->nr_waiting) ||
	       rv_nl_put_traffic(skb, &rank->traffic) || rv_nl_put_cache(skb, &rank->cache) ||
	       rv_nl_put_gpu_cache(skb, &rank->gpu.cache);
}

/* The family calls a lane a QP. */
static enum rv_nl_qp_state rv_nl_qp_state(const struct rv_lane_report *lane)
{
	switch (lane->gate) {
	case RV_GATE_NEW:
		return lane->has_path ? RV_NL_QP_CONNECTING : RV_NL_QP_IDLE;
	case RV_GATE_OPEN:
		return RV_NL_QP_UP;
	case RV_GATE_REPAIR:
		return RV_NL_QP_REPAIRING;
	default:
		return RV_NL_QP_FAILED;
	}
}

static bool rv_nl_put_lane(struct sk_buff *skb, struct rv_lane *lane)
{
	struct nlattr *nest = nla_nest_start(skb, RV_NL_A_QP);
	struct rv_lane_report report;

	rv_lane_read_report(lane, &report);
	if (!nest || nla_put_u32(skb, RV_NL_A_QP_STATE, rv_nl_qp_state(&report)) ||
	    nla_put_u32(skb, RV_NL_A_QPN, report.qpn) ||
	    nla_put_u32(skb, RV_NL_A_RECONNECTS, report.times.recoveries) ||
	    nla_put_u32(skb, RV_NL_A_PENDING_WRITES, report.nr_writes) ||
	    nla_put_u32(skb, RV_NL_A_PAUSED_RANKS, report.nr_paused) ||
	    nla_put_u32(skb, RV_NL_A_HELD_EVENTS, report.nr_held) ||
	    rv_nl_put_traffic(skb, &report.io.traffic))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool rv_nl_put_peer(struct sk_buff *skb, struct rv_peer *peer)
{
	const struct rv_peer_spec *spec = &peer->spec;
	unsigned int i;

	if (nla_put_u32(skb, RV_NL_A_JOB_ID, spec->job_id) ||
	    nla_put_u32(skb, RV_NL_A_PEER_ID, rv_handle_index(spec->handle)) ||
	    (spec->ah.is_global &&
	     nla_put(skb, RV_NL_A_GID, sizeof(spec->address.gid), &spec->address.gid)) ||
	    (!rv_gid_is_roce(&spec->job->gid) &&
	     nla_put_u32(skb, RV_NL_A_LID, spec->ah.dlid)) ||
	    (spec->server && nla_put_flag(skb, RV_NL_A_SERVER)))
		return true;
	for (i = 0; i < spec->nr_lanes; i++)
		if (rv_nl_put_lane(skb, &peer->lanes[i]))
			return true;
	return false;
}

static int rv_nl_fill_device(const struct rv_device *device, void *context)
{
	struct rv_nl_walk *walk = context;
	void *header;

	if (device->refusal)
		return 0;
	header = rv_nl_begin(walk, RV_NL_CMD_DEV_GET);
	return rv_nl_end(walk->skb, header, !header || rv_nl_put_device(walk->skb, device->ibdev) ||
			 (rv_dmabuf_supported(device->ibdev) &&
			  nla_put_flag(walk->skb, RV_NL_A_DMABUF)));
}

static int rv_nl_fill_refused_device(const struct rv_device *device, void *context)
{
	struct rv_nl_walk *walk = context;
	void *header;

	if (!device->refusal)
		return 0;
	header = rv_nl_begin(walk, RV_NL_CMD_REFUSED_DEV_GET);
	return rv_nl_end(walk->skb, header, !header || rv_nl_put_device(walk->skb, device->ibdev) ||
			 nla_put_u32(walk->skb, RV_NL_A_DEV_REFUSAL, device->refusal));
}

static int rv_nl_fill_job(struct rv_nl_walk *walk, struct rv_job *job)
{
	struct user_namespace *user_ns = sk_user_ns(NETLINK_CB(walk->cb->skb).sk);
	void *header = rv_nl_begin(walk, RV_NL_CMD_JOB_GET);

	return rv_nl_end(walk->skb, header, !header || rv_nl_put_job(walk->skb, job, user_ns));
}

static int rv_nl_fill_rank(struct rv_nl_walk *walk, const struct rv_rank *rank,
			   enum rv_nl_rank_state state, const struct rv_rank_report *report)
{
	void *header = rv_nl_begin(walk, RV_NL_CMD_RANK_GET);

	return rv_nl_end(walk->skb, header,
			 !header || rv_nl_put_rank(walk->skb, rank->id, state, report));
}

static int rv_nl_fill_leavers(struct rv_nl_walk *walk, struct rv_job *job)
{
	struct rv_nl_dump *dump = rv_nl_dump_of(walk->cb);
	struct rv_rank_report report;
	struct rv_job_member *member;

	list_for_each_entry(member, &job->leavers, node) {
		struct rv_rank *rank = rv_rank_of(member);

		if (member->departure < dump->item || !rv_rank_read_leaver(rank, job, &report))
			continue;
		dump->item = member->departure;
		if (rv_nl_fill_rank(walk, rank, RV_NL_RANK_CLOSING, &report))
			return -EMSGSIZE;
	}
	dump->past_leavers = true;
	dump->item = 0;
	return 0;
}

/* The leavers come first, so that a rank which leaves during the dump does not show twice. */
static int rv_nl_fill_ranks(struct rv_nl_walk *walk, struct rv_job *job)
{
	struct rv_nl_dump *dump = rv_nl_dump_of(walk->cb);
	struct rv_rank_report report;
	struct rv_job_member *member;

	if (!dump->past_leavers && rv_nl_fill_leavers(walk, job))
		return -EMSGSIZE;

	xa_for_each_start(&job->members, dump->item, member, dump->item) {
		struct rv_rank *rank = rv_rank_of(member);

		if (rv_rank_read_report(rank, &report) == RV_RANK_LIVE &&
		    rv_nl_fill_rank(walk, rank, report.nr_waiting ? RV_NL_RANK_BEHIND :
				    RV_NL_RANK_RUNNING, &report))
			return -EMSGSIZE;
	}
	return 0;
}

static int rv_nl_fill_peer(struct rv_peer *peer, void *context)
{
	struct rv_nl_walk *walk = context;
	void *header = rv_nl_begin(walk, RV_NL_CMD_PEER_GET);

	return rv_nl_end(walk->skb, header, !header || rv_nl_put_peer(walk->skb, peer));
}

static int rv_nl_fill_peers(struct rv_nl_walk *walk, struct rv_job *job)
{
	return rv_peer_table_walk(job->parts.peers, &rv_nl_dump_of(walk->cb)->item,
				  rv_nl_fill_peer, walk);
}

static bool rv_nl_job_exists(const struct rv_job *job, const struct net *net)
{
	return (rv_job_has_members(job) || !list_empty(&job->leavers)) &&
	       rdma_dev_access_netns(job->gid.ibdev, net);
}

static int rv_nl_dump_start(struct netlink_callback *cb)
{
	struct nlattr *only = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RV_NL_A_JOB_ID);

	*rv_nl_dump_of(cb) = (struct rv_nl_dump) {
		.job = only ? nla_get_u32(only) : 0,
		.last_job = only ? nla_get_u32(only) : U32_MAX,
		.uid = current_uid(),
		/*
		 * This asks for the capability in the initial user namespace.  That
		 * over the network namespace would not do, as anybody can make one,
		 * and in the RDMA core's shared mode it has every device.
		 */
		.admin = netlink_capable(cb->skb, CAP_NET_ADMIN),
	};
	return 0;
}

static int rv_nl_visit_job(struct rv_job *job, void *context)
{
	struct rv_nl_walk *walk = context;
	struct rv_nl_dump *dump = rv_nl_dump_of(walk->cb);

	if (!rv_nl_job_exists(job, sock_net(walk->cb->skb->sk)) ||
	    !(dump->admin || uid_eq(job->spec.uid, dump->uid)))
		return 0;
	if (job->id != dump->job) {
		dump->item = 0;
		dump->past_leavers = false;
	}
	dump->job = job->id;
	return walk->fill(walk, job);
}

static int rv_nl_walk_jobs(struct sk_buff *skb, struct netlink_callback *cb,
			   int (*fill)(struct rv_nl_walk *walk, struct rv_job *job))
{
	struct rv_nl_walk walk = { .skb = skb, .cb = cb, .fill = fill };
	struct rv_nl_dump *dump = rv_nl_dump_of(cb);

	if (rv_job_walk(dump->job, dump->last_job, rv_nl_visit_job, &walk))
		return skb->len ?: -EMSGSIZE;
	return 0;
}

static int rv_nl_dump_jobs(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rv_nl_walk_jobs(skb, cb, rv_nl_fill_job);
}

static int rv_nl_dump_ranks(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rv_nl_walk_jobs(skb, cb, rv_nl_fill_ranks);
}

static int rv_nl_dump_peers(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rv_nl_walk_jobs(skb, cb, rv_nl_fill_peers);
}

static int rv_nl_walk_devices(struct sk_buff *skb, struct netlink_callback *cb,
			      int (*fill)(const struct rv_device *device, void *context))
{
	struct rv_nl_walk walk = { .skb = skb, .cb = cb };

	if (rv_device_walk(sock_net(cb->skb->sk), &rv_nl_dump_of(cb)->item, fill, &walk))
		return skb->len ?: -EMSGSIZE;
	return 0;
}

static int rv_nl_dump_devices(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rv_nl_walk_devices(skb, cb, rv_nl_fill_device);
}

static int rv_nl_dump_refused_devices(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rv_nl_walk_devices(skb, cb, rv_nl_fill_refused_device);
}

/* Returns 1 after success, since 0 would mean that this is not the job. */
static int rv_nl_reconnect_in_job(struct rv_job *job, void *context)
{
	struct genl_info *info = context;
	int ret;

	if (!rv_nl_job_exists(job, genl_info_net(info)))
		return 0;

	ret = rv_peer_table_reconnect(job->parts.peers, nla_get_u32(info->attrs[RV_NL_A_PEER_ID]));
	if (ret == -ENOENT)
		GENL_SET_ERR_MSG(info, "no such peer");
	else if (ret == -EOPNOTSUPP)
		GENL_SET_ERR_MSG(info, "repairs are off for this job or peer");
	else if (ret == -ENOTCONN)
		GENL_SET_ERR_MSG(info, "no QP of the peer is up");
	return ret ?: 1;
}

static int rv_nl_reconnect(struct sk_buff *skb, struct genl_info *info)
{
	u32 id;
	int ret;

	if (GENL_REQ_ATTR_CHECK(info, RV_NL_A_JOB_ID) || GENL_REQ_ATTR_CHECK(info, RV_NL_A_PEER_ID))
		return -EINVAL;

	id = nla_get_u32(info->attrs[RV_NL_A_JOB_ID]);
	ret = rv_job_walk(id, id, rv_nl_reconnect_in_job, info);
	if (!ret) {
		GENL_SET_ERR_MSG(info, "no such job");
		return -ENOENT;
	}
	return ret < 0 ? ret : 0;
}

static const struct nla_policy rv_nl_dump_policy[] = {
	[RV_NL_A_JOB_ID] = { .type = NLA_U32 },
};

static const struct nla_policy rv_nl_peer_policy[] = {
	[RV_NL_A_JOB_ID] = { .type = NLA_U32 },
	[RV_NL_A_PEER_ID] = { .type = NLA_U32 },
};

#define RV_NL_DUMP_BY_JOB(command, function) {			\
	.cmd = (command),					\
	.start = rv_nl_dump_start,				\
	.dumpit = (function),					\
	.policy = rv_nl_dump_policy,				\
	.maxattr = ARRAY_SIZE(rv_nl_dump_policy) - 1,		\
}

static const struct genl_ops rv_nl_ops[] = {
	{
		.cmd = RV_NL_CMD_DEV_GET,
		.dumpit = rv_nl_dump_devices,
	},
	RV_NL_DUMP_BY_JOB(RV_NL_CMD_JOB_GET, rv_nl_dump_jobs),
	RV_NL_DUMP_BY_JOB(RV_NL_CMD_RANK_GET, rv_nl_dump_ranks),
	RV_NL_DUMP_BY_JOB(RV_NL_CMD_PEER_GET, rv_nl_dump_peers),
	{
		.cmd = RV_NL_CMD_PEER_RECONNECT,
		.flags = GENL_ADMIN_PERM,
		.doit = rv_nl_reconnect,
		.policy = rv_nl_peer_policy,
		.maxattr = ARRAY_SIZE(rv_nl_peer_policy) - 1,
	},
	{
		.cmd = RV_NL_CMD_REFUSED_DEV_GET,
		.dumpit = rv_nl_dump_refused_devices,
	},
};

/*
 * The family has no module alias, so that looking it up does not load rv.  Loading
 * rv switches PSM3 over to it, which a monitoring tool must not bring about.
 */
struct genl_family rv_nl_family __ro_after_init = {
	.name = RV_NL_FAMILY_NAME,
	.version = RV_NL_FAMILY_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = rv_nl_ops,
	.n_ops = ARRAY_SIZE(rv_nl_ops),
};
