// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The file operations of /dev/rv. */
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "cmd_file.h"
#include "cmd_ioctl.h"

static void rv_file_free(struct rv_rank *rank)
{
	kfree(container_of(rank, struct rv_file, rank));
}

static int rv_file_open(struct inode *inode, struct file *filp)
{
	struct rv_file *file;

	file = kzalloc_obj(*file, GFP_KERNEL_ACCOUNT);
	if (!file)
		return -ENOMEM;
	rv_rank_init(&file->rank, rv_file_free);

	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

static int rv_file_release(struct inode *inode, struct file *filp)
{
	struct rv_file *file = filp->private_data;

	kvfree(file->batch);
	rv_rank_close(&file->rank);
	return 0;
}

static int rv_file_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct rv_file *file = filp->private_data;

	if (vma->vm_pgoff == RV_HIT_ENTRIES_OFFSET >> PAGE_SHIFT ||
	    vma->vm_pgoff == RV_HIT_COUNTS_OFFSET >> PAGE_SHIFT)
		return rv_cache_mmap_hits(&file->rank.cache, vma);
	return rv_ring_mmap(&file->rank.ring, vma);
}

static __poll_t rv_file_poll(struct file *filp, struct poll_table_struct *table)
{
	struct rv_file *file = filp->private_data;

	return rv_ring_poll(&file->rank.ring, filp, table);
}

static void rv_fdinfo_job(struct seq_file *m, u32 rank_id, const struct rv_rank_report *report)
{
	seq_printf(m, "rv-job:\t%u\n", report->job_id);
	seq_printf(m, "rv-rank:\t%u\n", rank_id);
	seq_printf(m, "rv-index:\t%u\n", report->index);
	seq_puts(m, "rv-device:\t");
	seq_escape_str(m, report->device, ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\\");
	seq_printf(m, "\nrv-port:\t%u\n", report->port);
	seq_printf(m, "rv-peers:\t%u\n", report->nr_peers);
}

static void rv_fdinfo_traffic(struct seq_file *m, const struct rv_traffic *traffic)
{
	seq_printf(m, "rv-sent-writes:\t%llu\n", traffic->sent);
	seq_printf(m, "rv-sent-bytes:\t%llu\n", traffic->sent_bytes);
	seq_printf(m, "rv-failed-writes:\t%llu\n", traffic->failed);
	seq_printf(m, "rv-received-writes:\t%llu\n", traffic->received);
	seq_printf(m, "rv-received-bytes:\t%llu\n", traffic->received_bytes);
}

static void rv_fdinfo_cache(struct seq_file *m, const struct rv_cache_stats *cache)
{
	seq_printf(m, "rv-pinned-bytes:\t%llu\n", cache->bytes);
	seq_printf(m, "rv-regions:\t%u\n", cache->regions);
	seq_printf(m, "rv-regions-in-use:\t%u\n", cache->in_use);
	seq_printf(m, "rv-cache-hits:\t%llu\n", cache->hits);
	seq_printf(m, "rv-cache-misses:\t%llu\n", cache->misses);
}

static void rv_fdinfo_gpu(struct seq_file *m, const struct rv_gpu_report *gpu)
{
	if (!gpu->cache.limit)
		return;
	seq_printf(m, "rv-gpu-bytes:\t%llu\n", gpu->cache.bytes);
	seq_printf(m, "rv-gpu-regions:\t%u\n", gpu->cache.regions);
	seq_printf(m, "rv-gpu-cache-hits:\t%llu\n", gpu->cache.hits);
	seq_printf(m, "rv-gpu-cache-misses:\t%llu\n", gpu->cache.misses);
	seq_printf(m, "rv-gpu-posted-writes:\t%llu\n", gpu->counters.writes);
	seq_printf(m, "rv-gpu-posted-bytes:\t%llu\n", gpu->counters.write_bytes);
}

/* The lines in /proc/PID/fdinfo are an interface: only add to them. */
static void rv_file_show_fdinfo(struct seq_file *m, struct file *filp)
{
	static const char * const states[] = {
		[RV_RANK_NEW] = "open",
		[RV_RANK_LIVE] = "attached",
		[RV_RANK_GONE] = "removed",
		[RV_RANK_ORPHANED] = "orphaned",
	};
	struct rv_file *file = filp->private_data;
	struct rv_rank_report report;
	enum rv_rank_state state;

	state = rv_rank_read_report(&file->rank, &report);
	seq_printf(m, "rv-state:\t%s\n", states[state]);
	if (state == RV_RANK_LIVE) {
		rv_fdinfo_job(m, file->rank.id, &report);
		rv_fdinfo_traffic(m, &report.traffic);
		rv_fdinfo_cache(m, &report.cache);
		rv_fdinfo_gpu(m, &report.gpu);
	}
}

const struct file_operations rv_fops = {
	.owner = THIS_MODULE,
	.open = rv_file_open,
	.release = rv_file_release,
	.unlocked_ioctl = rv_ioctl,
	.compat_ioctl = rv_compat_ioctl,
	.mmap = rv_file_mmap,
	.poll = rv_file_poll,
	.show_fdinfo = rv_file_show_fdinfo,
};
