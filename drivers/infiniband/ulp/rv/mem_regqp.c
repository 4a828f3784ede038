// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The QPs on which a job registers and invalidates its MRs.
 *
 * Such requests need a QP in RTS.  A lane will not do: memory is registered
 * before any peer exists, lanes break, and a request would queue behind their
 * data.  So these QPs are connected to themselves.  They send no packet and allow
 * no remote access.
 *
 * A QP executes its requests one after the other, so each caller has one to itself.
 * A job gets another only when all are busy, and no more than it has ranks.
 *
 * Callers sleep until their request is done, so they poll the CQ themselves:
 * a worker in between would add a context switch to each registration.
 */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "base_fault.h"
#include "mem_regqp.h"

#define RV_REGQP_MAX_TURNS	128
/* About what a provider allocates for such a QP and its CQ. */
#define RV_REGQP_BYTES		SZ_64K
#define RV_REGQP_RECV_DEPTH	1
/* An adapter that has died can accept requests and never complete them. */
#define RV_REGQP_TIMEOUT	(30 * HZ)
/* Its removal waits for the callers, so they look this often whether that has begun. */
#define RV_REGQP_GLANCE		(HZ / 10)
#define RV_IB_LEVELS		16
#define RV_OPA_LEVELS		32

struct rv_regqp {
	struct list_head node;		/* in the list of idle QPs */
	struct ib_cq *cq;
	struct ib_qp *qp;
	wait_queue_head_t interrupt;	/* woken when the CQ has a completion */
};

static void rv_regqp_interrupt(struct ib_cq *cq, void *context)
{
	struct rv_regqp *regqp = context;

	wake_up(&regqp->interrupt);
}

/* Returns whether there was a completion.  If not, the next one will interrupt. */
static bool rv_regqp_poll(struct ib_cq *cq, struct ib_wc *wc)
{
	int count;

	do
		count = ib_poll_cq(cq, 1, wc);
	while (!count && ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0);
	return count > 0;
}

static int rv_regqp_own_address(const struct rv_gid *gid, const struct ib_gid_attr *sgid,
				struct ib_qp_attr *attr)
{
	struct rdma_ah_attr *ah = &attr->ah_attr;
	union ib_gid dgid = gid->value;
	struct ib_port_attr port;
	int ret;

	ret = ib_query_port(gid->ibdev, gid->port, &port);
	if (ret)
		return ret;
	attr->path_mtu = port.active_mtu;
	ah->type = rdma_ah_find_type(gid->ibdev, gid->port);
	rdma_ah_set_port_num(ah, gid->port);

	if (rv_gid_is_roce(gid) || rdma_is_grh_required(gid->ibdev, gid->port)) {
		rdma_ah_set_grh(ah, &dgid, 0, sgid->index, 1, 0);
		ah->grh.sgid_attr = sgid;
	}
	if (rv_gid_is_roce(gid))
		return rdma_read_gid_l2_fields(sgid, NULL, ah->roce.dmac);
	rdma_ah_set_dlid(ah, port.lid);
	return 0;
}

/* Any service level will do, but hfi1 refuses those that its fabric has not mapped. */
static int rv_regqp_make_ready(struct ib_qp *qp, struct ib_qp_attr *attr)
{
	u8 levels = rdma_cap_opa_ah(qp->device, attr->port_num) ? RV_OPA_LEVELS : RV_IB_LEVELS;
	int ret = -EINVAL;
	u8 level;

	attr->qp_state = IB_QPS_RTR;
	for (level = 0; level < levels && ret == -EINVAL; level++) {
		rdma_ah_set_sl(&attr->ah_attr, level);
		ret = rv_try(ib_modify_qp(qp, attr, IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
					  IB_QP_DEST_QPN | IB_QP_RQ_PSN |
					  IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER));
	}
	return ret;
}

static int rv_regqp_connect(struct ib_qp *qp, const struct rv_gid *gid)
{
	struct ib_qp_attr attr = { .port_num = gid->port, .dest_qp_num = qp->qp_num };
	const struct ib_gid_attr *sgid;
	int ret;

	sgid = rv_gid_get_attr(gid);
	if (!sgid)
		return -EADDRNOTAVAIL;
	ret = rv_regqp_own_address(gid, sgid, &attr);
	if (ret)
		goto out;

	attr.qp_state = IB_QPS_INIT;
	ret = rv_try(ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
				  IB_QP_ACCESS_FLAGS));
	if (ret)
		goto out;

	ret = rv_regqp_make_ready(qp, &attr);
	if (ret)
		goto out;

	attr.qp_state = IB_QPS_RTS;
	ret = rv_try(ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT |
				  IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC));
out:
	rdma_put_gid_attr(sgid);
	return ret;
}

static struct rv_regqp *rv_regqp_create(const struct rv_job *job, unsigned int number)
{
	struct ib_device *ibdev = job->gid.ibdev;
	struct ib_cq_init_attr cq_attr = {
		.cqe = RV_REGQP_MAX_CHAIN + RV_REGQP_RECV_DEPTH,
		.comp_vector = (job->id + number) % max(ibdev->num_comp_vectors, 1),
	};
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = RV_REGQP_MAX_CHAIN,
		.cap.max_recv_wr = RV_REGQP_RECV_DEPTH,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct rv_regqp *regqp;
	int ret;

	regqp = kzalloc_obj(*regqp, GFP_KERNEL_ACCOUNT);
	if (!regqp)
		return ERR_PTR(-ENOMEM);
	init_waitqueue_head(&regqp->interrupt);

	regqp->cq = rv_try_ptr(ib_create_cq(ibdev, rv_regqp_interrupt, NULL, regqp, &cq_attr));
	if (IS_ERR(regqp->cq)) {
		ret = PTR_ERR(regqp->cq);
		goto err_free;
	}
	init.send_cq = regqp->cq;
	init.recv_cq = regqp->cq;
	regqp->qp = rv_try_ptr(ib_create_qp(job->pd, &init));
	if (IS_ERR(regqp->qp)) {
		ret = PTR_ERR(regqp->qp);
		goto err_cq;
	}
	ret = rv_regqp_connect(regqp->qp, &job->gid);
	if (!ret)
		return regqp;

	rv_device_destroy_qp(regqp->qp);
err_cq:
	ib_destroy_cq(regqp->cq);
err_free:
	kfree(regqp);
	return ERR_PTR(ret);
}

/*
 * Destroying the QP ends whatever a failed chain has left in it.  It is not
 * drained first, as a drain would wait for ever on a dead adapter.
 */
static void rv_regqp_destroy(struct rv_regqp *regqp)
{
	rv_device_destroy_qp(regqp->qp);
	ib_destroy_cq(regqp->cq);
	kfree(regqp);
}

/*
 * Returns whether the chain succeeded.  Only its last request is signalled, and an
 * earlier one completes only if it fails.  So the first completion tells.
 */
static bool rv_regqp_run(struct rv_regqp *regqp, const struct rv_device *device,
			 struct ib_send_wr *chain)
{
	unsigned long deadline = jiffies + RV_REGQP_TIMEOUT;
	struct ib_send_wr *last = chain;
	struct ib_wc wc;

	while (last->next)
		last = last->next;
	last->send_flags |= IB_SEND_SIGNALED;
	if (rv_try(ib_post_send(regqp->qp, chain, NULL)))
		return false;

	/* No signal may end this wait, as the requests refer to MRs. */
	while (!wait_event_timeout(regqp->interrupt, rv_regqp_poll(regqp->cq, &wc),
				   RV_REGQP_GLANCE))
		if (rv_device_is_removing(device) || time_after(jiffies, deadline))
			return false;
	return wc.status == IB_WC_SUCCESS;
}

void rv_regqps_init(struct rv_regqps *regqps, struct rv_job *job)
{
	regqps->job = job;
	regqps->nr_turns = 1;
	sema_init(&regqps->turns, 1);
	spin_lock_init(&regqps->lock);
	INIT_LIST_HEAD(&regqps->idle);
}

static void rv_regqps_destroy_idle(struct rv_regqps *regqps)
{
	struct rv_regqp *regqp, *next;
	LIST_HEAD(idle);

	spin_lock(&regqps->lock);
	list_splice_init(&regqps->idle, &idle);
	spin_unlock(&regqps->lock);
	list_for_each_entry_safe(regqp, next, &idle, node)
		rv_regqp_destroy(regqp);
}

void rv_regqps_destroy(struct rv_regqps *regqps)
{
	rv_regqps_destroy_idle(regqps);
	rv_budget_uncharge(regqps->job->budget, (regqps->nr_turns - 1ULL) * RV_REGQP_BYTES);
}

static unsigned int rv_regqps_max_turns(struct rv_job *job)
{
	struct rv_job_member *member;
	unsigned int ranks = 0;
	unsigned long index;

	xa_for_each(&job->members, index, member)
		if (++ranks == RV_REGQP_MAX_TURNS)
			break;
	return ranks;
}

/* Makes one more turn, which the caller has, if the job may have it. */
static bool rv_regqps_add_turn(struct rv_regqps *regqps)
{
	unsigned int most = rv_regqps_max_turns(regqps->job);
	bool added;

	spin_lock(&regqps->lock);
	added = regqps->nr_turns < most && !rv_budget_charge(regqps->job->budget, RV_REGQP_BYTES);
	regqps->nr_turns += added;
	spin_unlock(&regqps->lock);
	return added;
}

/* Does away with the caller's turn, unless that is the last. */
static bool rv_regqps_remove_turn(struct rv_regqps *regqps)
{
	bool removed;

	spin_lock(&regqps->lock);
	removed = regqps->nr_turns > 1;
	regqps->nr_turns -= removed;
	spin_unlock(&regqps->lock);
	if (removed)
		rv_budget_uncharge(regqps->job->budget, RV_REGQP_BYTES);
	return removed;
}

static struct rv_regqp *rv_regqps_take_idle(struct rv_regqps *regqps)
{
	struct rv_regqp *regqp;

	spin_lock(&regqps->lock);
	regqp = list_first_entry_or_null(&regqps->idle, struct rv_regqp, node);
	if (regqp)
		list_del(&regqp->node);
	spin_unlock(&regqps->lock);
	return regqp;
}

/* Gives up the free turns, and their QPs, that the job has no ranks for any more. */
void rv_regqps_trim(struct rv_regqps *regqps)
{
	unsigned int most = max(rv_regqps_max_turns(regqps->job), 1U);
	struct rv_regqp *regqp;

	/* A stale count keeps or destroys one QP too many, which the next call or miss mends. */
	while (data_race(regqps->nr_turns) > most && !down_trylock(&regqps->turns)) {
		regqp = rv_regqps_take_idle(regqps);
		if (regqp)
			rv_regqp_destroy(regqp);
		if (!rv_regqps_remove_turn(regqps))
			up(&regqps->turns);
	}
}

/* The caller has a turn. */
static struct rv_regqp *rv_regqps_take_or_create(struct rv_regqps *regqps)
{
	struct rv_regqp *regqp = rv_regqps_take_idle(regqps);

	if (regqp)
		return regqp;
	if (rv_device_is_removing(regqps->job->device))
		return ERR_PTR(-ENODEV);
	return rv_regqp_create(regqps->job, atomic_inc_return(&regqps->nr_created));
}

/* Gets a turn, and a QP or an error.  If the device has no more QPs, the job makes do. */
static struct rv_regqp *rv_regqps_get(struct rv_regqps *regqps)
{
	struct rv_regqp *regqp;

	if (down_trylock(&regqps->turns) && !rv_regqps_add_turn(regqps))
		down(&regqps->turns);
	for (;;) {
		regqp = rv_regqps_take_or_create(regqps);
		if (!IS_ERR(regqp) || !rv_regqps_remove_turn(regqps))
			return regqp;
		down(&regqps->turns);
	}
}

/*
 * Executes a chain of at most RV_REGQP_MAX_CHAIN requests.  After -EIO it is
 * unknown which of them took effect, but none is still in flight.
 */
int rv_regqps_execute(struct rv_regqps *regqps, struct ib_send_wr *chain)
{
	struct rv_regqp *regqp = rv_regqps_get(regqps);
	int ret = 0;

	if (IS_ERR(regqp)) {
		ret = PTR_ERR(regqp);
	} else if (rv_regqp_run(regqp, regqps->job->device, chain)) {
		spin_lock(&regqps->lock);
		list_add(&regqp->node, &regqps->idle);
		spin_unlock(&regqps->lock);
	} else {
		rv_regqp_destroy(regqp);
		/* What broke this one, such as a link that went down, may have broken all. */
		rv_regqps_destroy_idle(regqps);
		ret = -EIO;
	}
	up(&regqps->turns);
	return ret;
}

/* Returns a standby that has no QP yet, or an error pointer. */
struct rv_standby_qp *rv_standby_create(struct rv_job *job)
{
	struct rv_standby_qp *standby;
	int ret;

	standby = kzalloc_obj(*standby, GFP_KERNEL_ACCOUNT);
	if (!standby)
		return ERR_PTR(-ENOMEM);
	ret = rv_budget_charge(job->budget, RV_REGQP_BYTES);
	if (ret) {
		kfree(standby);
		return ERR_PTR(ret);
	}
	standby->job = job;
	mutex_init(&standby->mutex);
	return standby;
}

/* @standby may be NULL. */
void rv_standby_destroy(struct rv_standby_qp *standby)
{
	if (!standby)
		return;
	if (standby->regqp)
		rv_regqp_destroy(standby->regqp);
	rv_budget_uncharge(standby->job->budget, RV_REGQP_BYTES);
	mutex_destroy(&standby->mutex);
	kfree(standby);
}

/* Makes the QP if there is none.  The caller does not hold that other lock yet. */
int rv_standby_prepare(struct rv_standby_qp *standby)
{
	struct rv_regqp *regqp;

	if (READ_ONCE(standby->regqp))
		return 0;
	if (rv_device_is_removing(standby->job->device))
		return -ENODEV;
	regqp = rv_regqp_create(standby->job, 0);
	if (IS_ERR(regqp))
		return PTR_ERR(regqp);

	guard(mutex)(&standby->mutex);
	if (standby->regqp)
		rv_regqp_destroy(regqp);
	else
		WRITE_ONCE(standby->regqp, regqp);
	return 0;
}

/* As rv_regqps_execute().  Without a QP this gives -EIO too. */
int rv_standby_execute(struct rv_standby_qp *standby, struct ib_send_wr *chain)
{
	guard(mutex)(&standby->mutex);
	if (!standby->regqp)
		return -EIO;
	if (rv_regqp_run(standby->regqp, standby->job->device, chain))
		return 0;
	rv_regqp_destroy(standby->regqp);
	WRITE_ONCE(standby->regqp, NULL);
	return -EIO;
}
