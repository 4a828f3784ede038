// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Providers charge neither their queues nor their page lists to the memory
 * cgroup, and a module cannot charge memory that it has not allocated.  So rv
 * adds up estimates in a tree that follows the cgroups, and lets the sum reach
 * half of each cgroup's limit, and half of the node's memory.
 *
 * Backlogs of events count too.  The cgroup is charged for those, but cannot
 * refuse an atomic allocation, and would kill none of its sleeping tasks for it.
 */
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "base_budget.h"
#include "base_refuse.h"

#define RV_BUDGET_EIGHTHS 4

static DEFINE_MUTEX(rv_budgets_mutex);
static LIST_HEAD(rv_budgets);
static struct rv_budget rv_node_budget = { .refs = REFCOUNT_INIT(1) };

#ifdef CONFIG_MEMCG
static void rv_memcg_get(struct mem_cgroup *memcg)
{
	css_get(&memcg->css);
}

static unsigned long rv_memcg_max_pages(const struct mem_cgroup *memcg)
{
	return READ_ONCE(memcg->memory.max);
}
#else
static void rv_memcg_get(struct mem_cgroup *memcg)
{
}

static unsigned long rv_memcg_max_pages(const struct mem_cgroup *memcg)
{
	return 0;
}
#endif

static struct rv_budget *rv_budget_find(struct mem_cgroup *memcg)
{
	struct rv_budget *budget;

	if (!memcg || !parent_mem_cgroup(memcg))
		return &rv_node_budget;
	list_for_each_entry(budget, &rv_budgets, node)
		if (budget->memcg == memcg)
			return budget;
	return NULL;
}

static void rv_budget_put_locked(struct rv_budget *budget)
{
	while (budget && refcount_dec_and_test(&budget->refs)) {
		struct rv_budget *parent = budget->parent;

		list_del(&budget->node);
		mem_cgroup_put(budget->memcg);
		kfree(budget);
		budget = parent;
	}
}

/* Makes the budgets that are missing, from @memcg up to the first that exists. */
static struct rv_budget *rv_budget_get_for(struct mem_cgroup *memcg)
{
	struct rv_budget *first = NULL, **link = &first, *budget;

	guard(mutex)(&rv_budgets_mutex);
	for (; !(budget = rv_budget_find(memcg)); memcg = parent_mem_cgroup(memcg)) {
		budget = kzalloc_obj(*budget);
		if (!budget) {
			rv_budget_put_locked(first);
			return NULL;
		}
		rv_memcg_get(memcg);
		budget->memcg = memcg;
		refcount_set(&budget->refs, 1);
		list_add(&budget->node, &rv_budgets);
		*link = budget;
		link = &budget->parent;
	}
	*link = rv_budget_get(budget);
	return first;
}

/**
 * rv_budget_get_current() - find the budget of the calling process's memory cgroup
 *
 * Return: the budget, with a reference, or NULL for lack of memory.
 */
struct rv_budget *rv_budget_get_current(void)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(current->mm);
	struct rv_budget *budget = rv_budget_get_for(memcg);

	mem_cgroup_put(memcg);
	return budget;
}

/**
 * rv_budget_put() - drop a reference
 * @budget: the budget, or NULL
 *
 * Context: May sleep.
 */
void rv_budget_put(struct rv_budget *budget)
{
	if (!budget || refcount_dec_not_one(&budget->refs))
		return;

	guard(mutex)(&rv_budgets_mutex);
	rv_budget_put_locked(budget);
}

static u64 rv_budget_limit(const struct rv_budget *budget, unsigned int eighths)
{
	u64 pages = budget->memcg ? rv_memcg_max_pages(budget->memcg) : totalram_pages();

	return pages * (PAGE_SIZE / 8 * eighths);
}

static void rv_budget_uncharge_below(struct rv_budget *budget, const struct rv_budget *end,
				     u64 bytes)
{
	for (; budget != end; budget = budget->parent)
		atomic64_sub(bytes, &budget->bytes);
}

/* Returns false, and charges nothing, if a level would pass that share of its memory. */
static __always_inline bool rv_budget_try_charge(struct rv_budget *budget, u64 bytes,
						 unsigned int eighths)
{
	struct rv_budget *level;

	for (level = budget; level; level = level->parent) {
		if (atomic64_add_return(bytes, &level->bytes) > rv_budget_limit(level, eighths)) {
			rv_budget_uncharge_below(budget, level->parent, bytes);
			return false;
		}
	}
	return true;
}

/**
 * rv_budget_charge() - ask for memory that a provider is about to allocate
 * @budget: whose it will be
 * @bytes: an estimate
 *
 * Return: 0, or -EDQUOT if that is too much for the cgroup, an ancestor or the node.
 */
int rv_budget_charge(struct rv_budget *budget, u64 bytes)
{
	if (rv_budget_try_charge(budget, bytes, RV_BUDGET_EIGHTHS))
		return 0;
	return rv_refuse(-EDQUOT, MEMORY_BUDGET);
}

/**
 * rv_budget_overdraw() - charge memory that cannot be refused without harm to others
 * @budget: whose it is
 * @bytes: how much
 *
 * Context: Any.
 *
 * Return: where that leaves the budget.  The memory is charged in any case.
 */
enum rv_balance rv_budget_overdraw(struct rv_budget *budget, u64 bytes)
{
	if (rv_budget_try_charge(budget, bytes, RV_BUDGET_EIGHTHS))
		return RV_BALANCE_GOOD;
	if (rv_budget_try_charge(budget, bytes, RV_BUDGET_EIGHTHS + 1))
		return RV_BALANCE_OVERDRAWN;
	for (; budget; budget = budget->parent)
		atomic64_add(bytes, &budget->bytes);
	return RV_BALANCE_EXHAUSTED;
}

/**
 * rv_budget_uncharge() - undo rv_budget_charge() or rv_budget_overdraw()
 * @budget: the same budget
 * @bytes: the same estimate
 */
void rv_budget_uncharge(struct rv_budget *budget, u64 bytes)
{
	rv_budget_uncharge_below(budget, NULL, bytes);
}
