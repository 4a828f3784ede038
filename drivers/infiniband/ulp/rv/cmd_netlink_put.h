/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The attributes of the netlink family's objects.  Each function returns true if @skb is full. */
#ifndef _RV_CMD_NETLINK_PUT_H
#define _RV_CMD_NETLINK_PUT_H

#include "rank.h"

/**
 * struct rv_nl_namespaces - the reader's, into which names are translated
 * @user: its user namespace
 * @cgroup_root: the path of its cgroup namespace
 */
struct rv_nl_namespaces {
	struct user_namespace *user;
	const char *cgroup_root;
};

bool rv_nl_put_device(struct sk_buff *skb, const struct ib_device *ibdev);
bool rv_nl_put_job(struct sk_buff *skb, const struct rv_job *job,
		   const struct rv_nl_namespaces *namespaces);
bool rv_nl_put_rank(struct sk_buff *skb, const struct rv_rank *rank, enum rv_nl_rank_state state,
		    const struct rv_rank_report *report, const struct rv_nl_namespaces *namespaces);
bool rv_nl_put_peer(struct sk_buff *skb, struct rv_peer *peer);
bool rv_nl_put_record(struct sk_buff *skb, const struct rv_record *record,
		      const struct rv_nl_namespaces *namespaces);
bool rv_nl_put_counter(struct sk_buff *skb, enum rv_nl_event event, enum rv_nl_cause cause,
		       u64 count);

#endif /* _RV_CMD_NETLINK_PUT_H */
