// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * An idle region is only a convenience, so it gives way to whoever needs what it
 * holds: another cache that has met a limit, or the kernel when memory is short.
 *
 * Reclaim passes over pinned pages without calling any notifier, so it takes a
 * shrinker to hear of it.  A shrinker is called for a memory cgroup only while
 * that has an object on a list_lru, and the donors are those objects.
 */
#include <linux/list_lru.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/swap.h>
#include <linux/wait_bit.h>

#include "mem_reclaim.h"

/* How long reclaim waits for the pages that it has asked for. */
#define RV_RECLAIM_WAIT (HZ / 10)

/**
 * struct rv_donor - a cache, as those see it who take regions from it
 * @cache: the cache
 * @lru: in rv_donors_by_memcg, under the cgroup that the donor is charged to
 * @node: in rv_donors
 * @visitors: those who have found it on either list, and still use @cache
 */
struct rv_donor {
	struct rv_cache *cache;
	struct list_head lru;
	struct list_head node;
	atomic_t visitors;
};

/**
 * struct rv_survey - a walk over the donors of one cgroup
 * @choose: end it at the first that has something to give
 * @chosen: that one, with a visitor counted
 * @bytes: what they have to give
 */
struct rv_survey {
	bool choose;
	struct rv_donor *chosen;
	u64 bytes;
};

/**
 * struct rv_shortage - whose limit has been met; with none of these, it is the caller's memlock
 * @job: that of a job's cgroups, or of the calling process's
 * @device: the number of keys of a device
 * @account: max_gpu_pinned of a user
 */
struct rv_shortage {
	const struct rv_job *job;
	const struct rv_device *device;
	const struct rv_account *account;
};

static DEFINE_SPINLOCK(rv_donors_lock);
static LIST_HEAD(rv_donors);
static unsigned int rv_nr_donors;
static struct list_lru rv_donors_by_memcg;
static struct kmem_cache *rv_donor_slab;
static struct shrinker *rv_shrinker;

static void rv_donor_leave(struct rv_donor *donor)
{
	if (atomic_dec_and_test(&donor->visitors))
		wake_up_var(&donor->visitors);
}

/* Whether the regions of a cache count against the limit. */
static bool rv_shortage_involves(const struct rv_shortage *shortage, const struct rv_cache *cache)
{
	if (shortage->device)
		return rv_cache_is_on(cache, shortage->device);
	if (shortage->account)
		return cache->client.dmabufs && cache->client.job->account == shortage->account;
	if (!shortage->job && cache->client.dmabufs)
		return false;
	return rv_cache_belongs_to(cache, current->mm, shortage->job);
}

static struct rv_donor *rv_reclaim_find_related(const struct rv_shortage *shortage)
{
	struct rv_donor *donor, *found = NULL;

	spin_lock(&rv_donors_lock);
	list_for_each_entry(donor, &rv_donors, node) {
		if (rv_shortage_involves(shortage, donor->cache) &&
		    rv_cache_spare_bytes(donor->cache)) {
			atomic_inc(&donor->visitors);
			list_move_tail(&donor->node, &rv_donors);
			found = donor;
			break;
		}
	}
	spin_unlock(&rv_donors_lock);
	return found;
}

static bool rv_reclaim_from_related(const struct rv_shortage *shortage, struct rv_amount need)
{
	/* Busy ranks keep making regions idle, so this visits no more donors than there are. */
	unsigned int visits = READ_ONCE(rv_nr_donors);
	struct rv_donor *donor;
	struct rv_amount found;
	bool any = false;

	while ((need.bytes || need.count) && visits-- &&
	       (donor = rv_reclaim_find_related(shortage))) {
		found = rv_cache_shed(donor->cache, need);
		rv_donor_leave(donor);
		need.bytes -= min(need.bytes, found.bytes);
		need.count -= min(need.count, found.count);
		any = true;
	}
	return any;
}

/**
 * rv_reclaim_give_way() - revoke idle regions of caches that share a limit with the caller
 * @job: its ranks are asked, besides the files of the calling process.  NULL stands
 *	for the memlock limit, so then only the host memory of those files is taken.
 * @need: the most to take
 *
 * Return: false if none of those had anything to give.
 */
bool rv_reclaim_give_way(const struct rv_job *job, struct rv_amount need)
{
	struct rv_shortage shortage = { .job = job };

	return rv_reclaim_from_related(&shortage, need);
}

/**
 * rv_reclaim_keys() - revoke idle regions of a device, from the caches of all jobs in turn
 * @device: a device that has run out of keys
 * @count: the most to take
 *
 * Return: false if none of them had anything to give.
 */
bool rv_reclaim_keys(const struct rv_device *device, unsigned int count)
{
	struct rv_shortage shortage = { .device = device };

	return rv_reclaim_from_related(&shortage, (struct rv_amount) { .count = count });
}

/**
 * rv_reclaim_dmabufs() - revoke idle regions of dma-bufs, from all jobs of one user
 * @account: a user who has reached max_gpu_pinned
 * @need: the most to take
 *
 * Return: false if none of them had anything to give.
 */
bool rv_reclaim_dmabufs(const struct rv_account *account, struct rv_amount need)
{
	struct rv_shortage shortage = { .account = account };

	return rv_reclaim_from_related(&shortage, need);
}

static enum lru_status rv_reclaim_visit(struct list_head *item, struct list_lru_one *list,
					void *context)
{
	struct rv_donor *donor = container_of(item, struct rv_donor, lru);
	struct rv_survey *survey = context;

	if (survey->chosen)
		return LRU_SKIP;
	survey->bytes += rv_cache_spare_bytes(donor->cache);
	if (!survey->choose || !survey->bytes)
		return LRU_SKIP;

	atomic_inc(&donor->visitors);
	survey->chosen = donor;
	return LRU_ROTATE;
}

static void rv_reclaim_survey(struct shrink_control *control, struct rv_survey *survey)
{
	unsigned long count;

	/* The shrinker is registered before its list is ready, but then there is no donor. */
	if (!READ_ONCE(rv_nr_donors))
		return;
	count = list_lru_shrink_count(&rv_donors_by_memcg, control);
	if (count)
		list_lru_walk_one(&rv_donors_by_memcg, control->nid, control->memcg,
				  rv_reclaim_visit, survey, &count);
}

/* The shrinker's objects are pages, so that the pressure on regions matches that on others. */
static unsigned long rv_reclaim_count(struct shrinker *shrinker, struct shrink_control *control)
{
	struct rv_survey survey = {};

	rv_reclaim_survey(control, &survey);
	return survey.bytes >> PAGE_SHIFT;
}

static unsigned long rv_reclaim_scan(struct shrinker *shrinker, struct shrink_control *control)
{
	struct rv_survey survey = { .choose = true };
	bool may_wait;
	u64 bytes;

	rv_reclaim_survey(control, &survey);
	if (!survey.chosen)
		return SHRINK_STOP;

	/* Unpinning dirties pages, which takes locks of their filesystem.  kswapd comes back. */
	may_wait = control->gfp_mask & __GFP_FS && !current_is_kswapd();
	bytes = rv_cache_relieve(survey.chosen->cache, (u64)control->nr_to_scan << PAGE_SHIFT,
				 may_wait ? RV_RECLAIM_WAIT : 0);
	rv_donor_leave(survey.chosen);
	return bytes >> PAGE_SHIFT;
}

/**
 * rv_reclaim_enrol() - let others take the idle regions of a cache
 * @cache: an open cache of the calling process, whose memory cgroup it will serve
 *
 * Return: what to pass to rv_reclaim_withdraw(), or NULL for lack of memory.
 */
struct rv_donor *rv_reclaim_enrol(struct rv_cache *cache)
{
	struct rv_donor *donor;

	donor = kmem_cache_alloc_lru(rv_donor_slab, &rv_donors_by_memcg, GFP_KERNEL);
	if (!donor)
		return NULL;
	donor->cache = cache;
	INIT_LIST_HEAD(&donor->lru);
	atomic_set(&donor->visitors, 0);

	spin_lock(&rv_donors_lock);
	list_add_tail(&donor->node, &rv_donors);
	WRITE_ONCE(rv_nr_donors, rv_nr_donors + 1);
	spin_unlock(&rv_donors_lock);
	list_lru_add_obj(&rv_donors_by_memcg, &donor->lru);
	return donor;
}

/**
 * rv_reclaim_withdraw() - undo rv_reclaim_enrol(), and wait for those who use the cache
 * @donor: its result
 */
void rv_reclaim_withdraw(struct rv_donor *donor)
{
	list_lru_del_obj(&rv_donors_by_memcg, &donor->lru);
	spin_lock(&rv_donors_lock);
	list_del(&donor->node);
	WRITE_ONCE(rv_nr_donors, rv_nr_donors - 1);
	spin_unlock(&rv_donors_lock);

	wait_var_event(&donor->visitors, !atomic_read_acquire(&donor->visitors));
	kmem_cache_free(rv_donor_slab, donor);
}

int rv_reclaim_init(void)
{
	rv_donor_slab = KMEM_CACHE(rv_donor, SLAB_ACCOUNT);
	if (!rv_donor_slab)
		return -ENOMEM;
	rv_shrinker = shrinker_alloc(SHRINKER_MEMCG_AWARE | SHRINKER_NUMA_AWARE, "rv");
	if (!rv_shrinker)
		goto err_slab;
	rv_shrinker->count_objects = rv_reclaim_count;
	rv_shrinker->scan_objects = rv_reclaim_scan;
	shrinker_register(rv_shrinker);
	if (!list_lru_init_memcg(&rv_donors_by_memcg, rv_shrinker))
		return 0;

	shrinker_free(rv_shrinker);
err_slab:
	kmem_cache_destroy(rv_donor_slab);
	return -ENOMEM;
}

void rv_reclaim_exit(void)
{
	shrinker_free(rv_shrinker);
	list_lru_destroy(&rv_donors_by_memcg);
	kmem_cache_destroy(rv_donor_slab);
}
