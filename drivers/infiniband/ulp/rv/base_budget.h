/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A bound on the kernel memory that providers allocate for rv's users. */
#ifndef _RV_BASE_BUDGET_H
#define _RV_BASE_BUDGET_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/refcount.h>

struct mem_cgroup;

/**
 * struct rv_budget - what the providers hold for one memory cgroup, or for the node
 * @memcg: the cgroup; NULL for the node, which also stands for the root cgroup
 * @parent: the budget of the cgroup's parent; NULL for the node
 * @bytes: an estimate of that memory, including all descendants'
 * @refs: its children, and the ranks, jobs and peers that charge it
 * @node: in the list of budgets, under rv_budgets_mutex
 */
struct rv_budget {
	struct mem_cgroup *memcg;
	struct rv_budget *parent;
	atomic64_t bytes;
	refcount_t refs;
	struct list_head node;
};

enum rv_balance {
	RV_BALANCE_GOOD,
	RV_BALANCE_OVERDRAWN,		/* by no more than a quarter of the budget */
	RV_BALANCE_EXHAUSTED,
};

struct rv_budget *rv_budget_get_current(void);
void rv_budget_put(struct rv_budget *budget);
int rv_budget_charge(struct rv_budget *budget, u64 bytes);
enum rv_balance rv_budget_overdraw(struct rv_budget *budget, u64 bytes);
void rv_budget_uncharge(struct rv_budget *budget, u64 bytes);

static inline struct rv_budget *rv_budget_get(struct rv_budget *budget)
{
	refcount_inc(&budget->refs);
	return budget;
}

#endif /* _RV_BASE_BUDGET_H */
