// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Limits on the number of objects that each user has.  base_budget.c bounds the
 * memory that those take in the provider.
 */
#include <linux/slab.h>

#include "base_account.h"
#include "base_module.h"

/*
 * A CM message that waits in a queue for half a second is sent again, and so adds to
 * that queue.  This many handshakes at a time keep an adapter busy, and the queues short.
 */
#define RV_HANDSHAKES 32

static DEFINE_MUTEX(rv_accounts_mutex);
static LIST_HEAD(rv_accounts);

static struct rv_account *rv_account_find(kuid_t uid)
{
	struct rv_account *account;

	list_for_each_entry(account, &rv_accounts, node)
		if (uid_eq(account->uid, uid))
			return account;
	return NULL;
}

struct rv_account *rv_account_add_job(kuid_t uid)
{
	struct rv_account *account;

	guard(mutex)(&rv_accounts_mutex);
	account = rv_account_find(uid);
	if ((account ? account->jobs : 0) >= READ_ONCE(rv_params.max_jobs))
		return ERR_PTR(rv_refuse(-EDQUOT, MAX_JOBS));

	if (!account) {
		account = kzalloc_obj(*account);
		if (!account)
			return ERR_PTR(-ENOMEM);
		account->uid = uid;
		rv_pacer_init(&account->handshakes, RV_HANDSHAKES);
		list_add(&account->node, &rv_accounts);
	}
	account->jobs++;
	return account;
}

void rv_account_remove_job(struct rv_account *account)
{
	guard(mutex)(&rv_accounts_mutex);
	if (--account->jobs)
		return;
	list_del(&account->node);
	kfree(account);
}

int rv_account_add_rank(struct rv_account *account)
{
	guard(mutex)(&rv_accounts_mutex);
	if (account->ranks >= READ_ONCE(rv_params.max_files))
		return rv_refuse(-EDQUOT, MAX_FILES);
	account->ranks++;
	return 0;
}

void rv_account_remove_rank(struct rv_account *account)
{
	guard(mutex)(&rv_accounts_mutex);
	account->ranks--;
}

int rv_account_add_lanes(struct rv_account *account, unsigned int count)
{
	unsigned int total = atomic_add_return(count, &account->lanes);

	if (total <= READ_ONCE(rv_params.max_qps))
		return 0;
	rv_account_remove_lanes(account, count);
	return rv_refuse(-EDQUOT, MAX_QPS);
}

void rv_account_remove_lanes(struct rv_account *account, unsigned int count)
{
	atomic_sub(count, &account->lanes);
}

u64 rv_account_max_dmabuf_bytes(void)
{
	return (u64)READ_ONCE(rv_params.max_gpu_pinned) * SZ_1M;
}

/* The errno is not that of the other limits, as only other dma-bufs can make room. */
int rv_account_add_dmabuf(struct rv_account *account, u64 bytes)
{
	u64 most = rv_account_max_dmabuf_bytes();
	s64 total = atomic64_read(&account->dmabuf_bytes);

	do {
		if (bytes > most || total > most - bytes)
			return rv_refuse(-ENOBUFS, MAX_GPU_PINNED);
	} while (!atomic64_try_cmpxchg(&account->dmabuf_bytes, &total, total + bytes));
	return 0;
}

void rv_account_remove_dmabuf(struct rv_account *account, u64 bytes)
{
	atomic64_sub(bytes, &account->dmabuf_bytes);
}
