// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The node-wide view, as Documentation/netlink/specs/rdma_rv.yaml specifies it.
 *
 * A dump fills one buffer in one walk over the devices, the jobs or the history.
 * Between two buffers it keeps only the numbers at which to resume, and no lock or
 * reference.  So a slow reader holds up nothing, and any object may go meanwhile.
 */
#include <linux/module.h>
#include <net/sock.h>
#include <rdma/rv_netlink.h>

#include "base_cgroup.h"
#include "cmd_netlink.h"
#include "cmd_netlink_put.h"

/* What a dump keeps between two buffers. */
struct rv_nl_dump {
	const char *cgroup_root;
	union {
		unsigned long item;	/* the next device or counter, or rank or peer of @job */
		u64 after;		/* the last record of the history */
	};
	u32 job, last_job;
	struct rv_reader reader;
	bool past_leavers;		/* so @item is an index, and no longer a departure */
};

/* What it needs while it fills one. */
struct rv_nl_walk {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct rv_nl_namespaces namespaces;
	int (*fill)(struct rv_nl_walk *walk, struct rv_job *job);
};

static struct rv_nl_dump *rv_nl_dump_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct rv_nl_dump) > sizeof(cb->ctx));
	return (struct rv_nl_dump *)cb->ctx;
}

static struct rv_nl_walk rv_nl_walk_of(struct sk_buff *skb, struct netlink_callback *cb)
{
	return (struct rv_nl_walk) {
		.skb = skb,
		.cb = cb,
		.namespaces.user = sk_user_ns(NETLINK_CB(cb->skb).sk),
		.namespaces.cgroup_root = rv_nl_dump_of(cb)->cgroup_root,
	};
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
	void *header = rv_nl_begin(walk, RV_NL_CMD_JOB_GET);

	return rv_nl_end(walk->skb, header,
			 !header || rv_nl_put_job(walk->skb, job, &walk->namespaces));
}

static int rv_nl_fill_rank(struct rv_nl_walk *walk, const struct rv_rank *rank,
			   enum rv_nl_rank_state state, const struct rv_rank_report *report)
{
	void *header = rv_nl_begin(walk, RV_NL_CMD_RANK_GET);

	return rv_nl_end(walk->skb, header, !header ||
			 rv_nl_put_rank(walk->skb, rank, state, report, &walk->namespaces));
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

static int rv_nl_dump_start_all(struct netlink_callback *cb)
{
	struct rv_nl_dump *dump = rv_nl_dump_of(cb);

	*dump = (struct rv_nl_dump) {
		.cgroup_root = rv_cgroup_path_of_namespace(),
		.last_job = U32_MAX,
		.reader.uid = current_uid(),
		.reader.payer = rv_history_payer(),
		/*
		 * This asks for the capability in the initial user namespace.  That
		 * over the network namespace would not do, as anybody can make one,
		 * and in the RDMA core's shared mode it has every device.
		 */
		.reader.admin = netlink_capable(cb->skb, CAP_NET_ADMIN),
	};
	return dump->cgroup_root ? 0 : -ENOMEM;
}

/* Only for a command whose policy has checked these attributes. */
static int rv_nl_dump_start(struct netlink_callback *cb)
{
	struct nlattr *after = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RV_NL_A_SEQUENCE);
	struct nlattr *only = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RV_NL_A_JOB_ID);
	struct rv_nl_dump *dump = rv_nl_dump_of(cb);
	int ret = rv_nl_dump_start_all(cb);

	if (after)
		dump->after = nla_get_u64(after);
	if (only) {
		dump->job = nla_get_u32(only);
		dump->last_job = dump->job;
	}
	return ret;
}

static int rv_nl_dump_done(struct netlink_callback *cb)
{
	kfree(rv_nl_dump_of(cb)->cgroup_root);
	return 0;
}

static int rv_nl_visit_job(struct rv_job *job, void *context)
{
	struct rv_nl_walk *walk = context;
	struct rv_nl_dump *dump = rv_nl_dump_of(walk->cb);

	if (!rv_nl_job_exists(job, sock_net(walk->cb->skb->sk)) ||
	    !rv_reader_may_see(&dump->reader, job->spec.uid))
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
	struct rv_nl_walk walk = rv_nl_walk_of(skb, cb);
	struct rv_nl_dump *dump = rv_nl_dump_of(cb);

	walk.fill = fill;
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

static int rv_nl_is_device(const struct rv_device *device, void *index)
{
	return device->ibdev->index == *(const u32 *)index ? 1 : -ENODEV;
}

/*
 * Containers may share a uid, so one is not shown what another has left behind.  A device
 * that has gone belongs to no network namespace, and shows only in the initial one.
 */
static bool rv_nl_story_is_in_reach(const struct rv_nl_walk *walk, const struct rv_story *story)
{
	const struct net *net = sock_net(walk->cb->skb->sk);
	u32 index = story->label.device_index;
	unsigned long first = index;

	return rv_cgroup_path_within(story->cgroup, walk->namespaces.cgroup_root) &&
	       (net_eq(net, &init_net) || rv_device_walk(net, &first, rv_nl_is_device, &index) > 0);
}

static int rv_nl_fill_record(const struct rv_record *record, void *context)
{
	struct rv_nl_walk *walk = context;
	void *header;

	if (record->story && !rv_nl_story_is_in_reach(walk, record->story))
		return 0;
	header = rv_nl_begin(walk, RV_NL_CMD_HISTORY_GET);
	return rv_nl_end(walk->skb, header,
			 !header || rv_nl_put_record(walk->skb, record, &walk->namespaces));
}

static int rv_nl_dump_history(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rv_nl_walk walk = rv_nl_walk_of(skb, cb);
	struct rv_nl_dump *dump = rv_nl_dump_of(cb);

	if (rv_history_walk(&dump->reader, &dump->after, rv_nl_fill_record, &walk))
		return skb->len ?: -EMSGSIZE;
	return 0;
}

static int rv_nl_dump_counters(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rv_nl_walk walk = rv_nl_walk_of(skb, cb);
	struct rv_nl_dump *dump = rv_nl_dump_of(cb);

	for (; dump->item < RV_NR_EVENTS * RV_NR_CAUSES; dump->item++) {
		enum rv_nl_event event = dump->item / RV_NR_CAUSES;
		enum rv_nl_cause cause = dump->item % RV_NR_CAUSES;
		u64 count = rv_history_count(&dump->reader, event, cause);
		void *header;

		if (!count)
			continue;
		header = rv_nl_begin(&walk, RV_NL_CMD_COUNTER_GET);
		if (rv_nl_end(skb, header, !header || rv_nl_put_counter(skb, event, cause, count)))
			return skb->len ?: -EMSGSIZE;
	}
	return 0;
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

static const struct nla_policy rv_nl_history_policy[] = {
	[RV_NL_A_SEQUENCE] = { .type = NLA_U64 },
};

#define RV_NL_DUMP_BY_JOB(command, function) {			\
	.cmd = (command),					\
	.start = rv_nl_dump_start,				\
	.dumpit = (function),					\
	.done = rv_nl_dump_done,				\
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
	{
		.cmd = RV_NL_CMD_HISTORY_GET,
		.start = rv_nl_dump_start,
		.dumpit = rv_nl_dump_history,
		.done = rv_nl_dump_done,
		.policy = rv_nl_history_policy,
		.maxattr = ARRAY_SIZE(rv_nl_history_policy) - 1,
	},
	{
		.cmd = RV_NL_CMD_COUNTER_GET,
		.start = rv_nl_dump_start_all,
		.dumpit = rv_nl_dump_counters,
		.done = rv_nl_dump_done,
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
