/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * rv lets all ranks of an MPI job share a few RC connections to each remote
 * node.  Start here.
 *
 * Objects
 * -------
 *   rank	one open /dev/rv; it has a cache, a ring and the peers it holds
 *   job	the ranks with one user, address and job key; it owns a PD
 *   region	pages of a rank's address space, as an entry of its cache
 *		A rank with GPU memory has a second cache, of parts of dma-bufs.
 *   MR		the registration of a region with the device
 *   peer	a remote port of a job
 *   lane	one of the RC connections to a peer
 *
 * The USER-mode ranks of one user and device form a job too.  That job has no
 * PD, no address and no peers.
 *
 * Layers
 * ------
 * The prefix of a file's name is its layer.  From the bottom up:
 *
 *   base	parameters, providers, devices, accounts, budgets, jobs and their history
 *   mem	MRs, and the cache of regions
 *   event	the ring, and the events that wait for room in it
 *   conn	lanes and peers, with their CM messages and work requests
 *   rank	joins a cache, a ring and peers into one rank; posts writes
 *   cmd	the ioctls, fdinfo and netlink
 *
 * A file calls only those that precede it in the Makefile.  News that has to
 * travel upwards, such as a completion, goes through a function pointer or a
 * work item that the upper layer has handed down.
 *
 * Lock order
 * ----------
 * Each lock is taken only by the file that is named beside it, or by an inline
 * function of that file's header.  An indented lock nests inside those above it.
 * First the locks that may sleep:
 *
 *   rank->mutex		rank.c		attaching; which peers are held
 *    a process's own PD	uverbs
 *     filler->mutex		mem_miss.c	one miss at a time
 *     gpu->mutex		mem_gpu.c	the same for dma-bufs
 *     mapper->mutex		mem_gpu_map.c	the CPU mappings
 *      mmap_lock		mm		taken in pinning
 *      reaper->mutex		mem_reap.c	revoking
 *       regqps->turns		mem_regqp.c	the use of a registration QP
 *       rv_limbos_mutex	mem_limbo.c	pages that outlast their device
 *        dmabuf->resv		mem_mr_dmabuf.c	a dma-buf's MRs; the exporter's
 *         standby->mutex	mem_regqp.c	the QP that revokes under that lock
 *       the mutex of leases	uverbs
 *       importer->mutex	mem_mr_dmabuf.c	the pinned dma-bufs
 *    rv_jobs_mutex		base_job.c	the jobs, and their members
 *     rv_accounts_mutex	base_account.c	the accounts
 *     table->mutex		conn_peer.c	a job's peers
 *      lane->mutex		conn_lane.c	a lane's state
 *       table->health_mutex	conn_peer.c	what is wrong with its peers
 *      rv_budgets_mutex	base_budget.c	the budgets
 *    rv_history_mutex		base_history.c	the history; inside any of the above
 *     rv_devices_mutex		base_device.c	the list of devices
 *
 * Then the spinlocks, which nest inside any of those:
 *
 *   rank->lock			rank.c		a rank's state
 *   rv_donors_lock		mem_reclaim.c	the caches that can give way
 *   the lock of a list_lru	mm		the same, by memory cgroup
 *   cq->lock			conn_cq.c	handling a CQ's completions
 *    cache->lock		mem_cache.c	the regions; one post at a time
 *     gpu->cache.lock		mem_cache.c	the same; all below nest in it too
 *     reaper->lock		mem_reap.c	the regions that have retired
 *    table->status_lock	conn_peer.c	peer status, and its watchers
 *     ring->lock		event_ring.c	the ring and its backlog
 *      holder->lock		conn_holder.c	status that is yet to be reported
 *      io->lock		conn_io.c	a lane's queues
 *       inbox->lock		conn_inbox.c	a lane's share in backlogs
 *   cq->users_lock		conn_cq.c	the lanes that share a CQ
 *   pacer->lock		base_pace.c	the turns to connect
 *   pool->lock			mem_mr_fast.c	idle fast-registration MRs
 *   regqps->lock		mem_regqp.c	idle registration QPs
 *
 * A cache hit takes cache->lock alone.  A post takes that and io->lock, and
 * ring->lock only if events wait for the ring or slots run short.  A completion
 * runs under cq->lock, often in softirq.  It takes io->lock and then, on its own,
 * ring->lock; it needs cache->lock only if its write was the last user of a region.
 *
 * The MMU notifier takes cache->lock under mmap_lock, and it and the shrinker do so
 * in memory reclaim.  So nothing may wait for memory or touch user memory under a
 * spinlock, and mmap() takes no mutex.  Both may wait for the reaper, but only with
 * a timeout.
 */
#ifndef _RV_RV_H
#define _RV_RV_H

#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <rdma/rv_user_ioctls.h>

/* The version of the tools and the packages too: their Makefiles read this line. */
#define RV_VERSION "1.1.0"

/* Encloses a list that serves both an enum and a tracepoint's table of names. */
#define RV_LIST(...) __VA_ARGS__

/*
 * A handle names a region or a peer to user space.  Its low half is an index
 * into a table.  Its high half counts the handles that the table has given
 * out, so that an old handle does not match whatever has its index now.  That
 * half is never zero, and so neither is a handle.
 */
static inline u64 rv_new_handle(u32 *generation, u32 index)
{
	if (!++*generation)
		*generation = 1;
	return (u64)*generation << 32 | index;
}

static inline u32 rv_handle_index(u64 handle)
{
	return lower_32_bits(handle);
}

#endif /* _RV_RV_H */
