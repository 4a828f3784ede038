// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Tries the test adapter's traits through the kernel's verbs, and logs what it
 * sees as "probe: NAME=VALUE".  lab/tests/adapter_test knows what each
 * personality should give.  After loading, it waits for the device's reset.
 */
#include <linux/iopoll.h>
#include <linux/module.h>

#include "adapter.h"
#include "probe.h"

/* How long to wait for what should never come. */
#define SILENCE_MS	300

static int dmabuf = -1;
module_param(dmabuf, int, 0);
MODULE_PARM_DESC(dmabuf, "A descriptor of the loading process: the dma-buf to write to");

static bool plant;
module_param(plant, bool, 0);
MODULE_PARM_DESC(plant, "Only unpin a region before revoking it, with no excuse");

static bool has_had_a_device;
static struct probe_pair pair;
static struct probe_region region;

#define observe(name, format, ...) pr_info("probe: " name "=" format "\n", __VA_ARGS__)

static const char *outcome(int status)
{
	if (status == PROBE_NOTHING)
		return "nothing";
	return status < 0 ? "refused" : ib_wc_status_msg(status);
}

/* The personality decides only how long to wait, so that a busy host changes no result. */
static const struct adapter_personality *traits(void)
{
	return personality_of(pair.pd->device);
}

static unsigned int wait_ms(bool due)
{
	return due ? PROBE_PATIENCE_MS : SILENCE_MS;
}

static const char *event_of(const struct probe_end *end, bool due)
{
	int event;

	read_poll_timeout(READ_ONCE, event, event != PROBE_NOTHING, USEC_PER_MSEC,
			  wait_ms(due) * USEC_PER_MSEC, false, end->event);
	return event == PROBE_NOTHING ? "nothing" : ib_event_msg(event);
}

static unsigned int receiver_interrupts(bool due)
{
	unsigned int count;

	read_poll_timeout(READ_ONCE, count, count, USEC_PER_MSEC, wait_ms(due) * USEC_PER_MSEC,
			  false, pair.receiver.interrupts);
	return count;
}

static bool arrives(u32 rkey, unsigned long address)
{
	u64 value;

	return !probe_write(&pair, rkey, address) && !get_user(value, (u64 __user *)address) &&
	       value == *pair.source;
}

static void try_attributes(void)
{
	struct ib_device *device = pair.pd->device;
	int posted = 0;

	observe("driver", "%d", device->ops.driver_id);
	observe("srq", "%d", device->attrs.max_srq && device->ops.create_srq);
	while (!probe_post_recv(&pair))
		posted++;
	observe("depths", "%u %u %d", pair.sender.cap.max_send_wr, pair.receiver.cap.max_recv_wr,
		posted);
}

static void try_fast_registration(void)
{
	unsigned long last = pair.memory + SZ_64K - sizeof(u64);

	observe("fast", "%d",
		!probe_register(&pair, &region, SZ_64K) && arrives(region.mr->rkey, last));
	observe("hardirq", "%d", receiver_interrupts(true) && !pair.receiver.outside_hardirq);
	observe("lkey_at_iova", "%d",
		!probe_post_recv(&pair) &&
		!probe_post_write(&pair, region.mr->lkey, last, region.mr->rkey, pair.memory) &&
		!probe_await(&pair.sender));
}

static void try_user_registration(void)
{
	struct ib_mr *mr;

	adapter_expect_faults();
	mr = ib_reg_user_mr(pair.pd, pair.memory, PROBE_BYTES, pair.memory, PROBE_ACCESS);
	if (adapter_collect_faults() || IS_ERR(mr)) {
		observe("user_block", "%s", "fault");
		return;
	}
	if (arrives(mr->rkey, pair.memory + PROBE_BYTES - PAGE_SIZE - 4))
		observe("user_block", "%u KiB", mr->page_size / SZ_1K);
	ib_dereg_mr(mr);
}

/* The process that made the dma-buf finds the pair's source at its second page. */
static void try_dmabuf(void)
{
	struct ib_device *device = pair.pd->device;
	struct ib_mr *mr;

	mr = device->ops.reg_user_mr_dmabuf(pair.pd, PAGE_SIZE, PAGE_SIZE, 0, dmabuf, PROBE_ACCESS,
					    NULL);
	if (IS_ERR(mr))
		return;
	*pair.source = 0x2121212121212121;
	observe("dmabuf", "%s", outcome(probe_write(&pair, mr->rkey, 0)));
	device->ops.dereg_mr(mr, NULL);
}

static const char *outcome_of_registering(size_t size)
{
	int status;

	adapter_expect_faults();
	status = probe_register(&pair, &region, size);
	return adapter_collect_faults() ? "fault" : outcome(status);
}

static void try_long_page_list(void)
{
	observe("513_pages", "%s", outcome_of_registering(SZ_2M + PAGE_SIZE));
}

static void try_large_blocks(void)
{
	region.block_size = SZ_2M;
	observe("large_blocks", "%s", outcome_of_registering(PROBE_BYTES));
}

static void try_unmapped_memory(void)
{
	region.unpin_before_posting = true;
	observe("unmapped", "%s", outcome_of_registering(SZ_64K));
}

static unsigned int faults_of_unpinning(void)
{
	adapter_expect_faults();
	ib_umem_release(region.umem);
	region.umem = NULL;
	return adapter_collect_faults();
}

static void try_unpinning_first(void)
{
	if (!probe_register(&pair, &region, SZ_64K))
		observe("unpinned_while_live", "%u", faults_of_unpinning());
}

static void try_unpinning_after_invalidation(void)
{
	if (!probe_register(&pair, &region, SZ_64K) && !probe_invalidate(&pair, &region))
		observe("unpinned_after_invalidation", "%u", faults_of_unpinning());
}

static void try_cpu_address(void)
{
	adapter_expect_faults();
	if (!probe_post_write(&pair, pair.pd->local_dma_lkey, (uintptr_t)pair.source, 1, 0))
		probe_await(&pair.sender);
	observe("cpu_address", "%u", adapter_collect_faults());
}

static void try_rkey_0(void)
{
	adapter_expect_faults();
	observe("rkey_0_sender", "%s", outcome(probe_write(&pair, 0, (uintptr_t)pair.source)));
	observe("rkey_0", "%u", adapter_collect_faults());
	observe("rkey_0_receiver", "%s", outcome(probe_await(&pair.receiver)));
	observe("sender_event", "%s", event_of(&pair.sender, traits()->requester_events));
	observe("receiver_event", "%s", event_of(&pair.receiver, traits()->responder_events));
}

static void try_no_receive(void)
{
	if (!probe_register(&pair, &region, PAGE_SIZE) &&
	    !probe_post_write(&pair, pair.pd->local_dma_lkey, pair.source_dma, region.mr->rkey,
			      pair.memory))
		observe("no_receive", "%s",
			outcome(probe_poll(&pair.sender, wait_ms(traits()->finite_rnr))));
}

static void try_unpolled_receive(void)
{
	if (!probe_register(&pair, &region, PAGE_SIZE) && arrives(region.mr->rkey, pair.memory) &&
	    !probe_stop(&pair.receiver))
		observe("unpolled", "%s", outcome(probe_await(&pair.receiver)));
}

static void try_flush_interrupt(void)
{
	if (probe_post_recv(&pair) || probe_stop(&pair.receiver))
		return;
	observe("interrupts_after_stop", "%u", receiver_interrupts(!traits()->drops_unpolled));
	probe_post_recv(&pair);
	observe("interrupts_after_post", "%u", receiver_interrupts(true));
}

static void try_all_keys(void)
{
	struct ib_mr *mrs[64];
	int count = 0;

	do
		mrs[count] = ib_alloc_mr(pair.pd, IB_MR_TYPE_MEM_REG, 1);
	while (!IS_ERR(mrs[count]) && ++count < ARRAY_SIZE(mrs));
	observe("keys", "%s", count && count < pair.pd->device->attrs.max_mr &&
		count < ARRAY_SIZE(mrs) ? "run out" : "do not run out");
	while (count--)
		ib_dereg_mr(mrs[count]);
}

static void (*const trials[])(void) = {
	try_attributes, try_fast_registration, try_user_registration, try_dmabuf,
	try_long_page_list, try_large_blocks, try_unmapped_memory, try_unpinning_first,
	try_unpinning_after_invalidation, try_cpu_address, try_rkey_0, try_no_receive,
	try_unpolled_receive, try_flush_interrupt, try_all_keys,
};

/* The last pair stays, with a region and a posted receive, for probe_remove(). */
static int probe_add(struct ib_device *device)
{
	if (has_had_a_device)
		return -EBUSY;
	has_had_a_device = true;

	if (plant) {
		if (!probe_pair_create(&pair, device) && !probe_register(&pair, &region, PAGE_SIZE))
			ib_umem_release(xchg(&region.umem, NULL));
		probe_release(&region);
		probe_pair_destroy(&pair);
		return -ECANCELED;
	}

	for (int i = 0; i < ARRAY_SIZE(trials); i++) {
		if (!WARN_ON(probe_pair_create(&pair, device)))
			trials[i]();
		probe_release(&region);
		probe_pair_destroy(&pair);
	}
	WARN_ON(probe_pair_create(&pair, device) || probe_register(&pair, &region, PAGE_SIZE) ||
		probe_post_recv(&pair));
	return 0;
}

static void probe_remove(struct ib_device *device, void *data)
{
	struct ib_mr *mr = ib_alloc_mr(pair.pd, IB_MR_TYPE_MEM_REG, 1);
	bool flushes = !traits()->reset || traits()->reset->flushes;

	observe("reset_create", "%d", PTR_ERR_OR_ZERO(mr));
	if (!IS_ERR(mr))
		ib_dereg_mr(mr);
	observe("reset_modify", "%d", probe_stop(&pair.receiver));
	observe("reset_post", "%d", probe_post_recv(&pair));
	observe("reset_receive", "%s", outcome(probe_poll(&pair.receiver, wait_ms(flushes))));
	observe("reset_dereg", "%d", ib_dereg_mr(region.mr));
	probe_pair_destroy(&pair);
	observe("reset_unpinned", "%u", faults_of_unpinning());
}

static struct ib_client client = { .name = "probe", .add = probe_add, .remove = probe_remove };

static int __init probe_init(void)
{
	return ib_register_client(&client);
}
module_init(probe_init);

static void __exit probe_exit(void)
{
	ib_unregister_client(&client);
}
module_exit(probe_exit);

MODULE_DESCRIPTION("Tries the traits of the test adapter");
MODULE_LICENSE("Dual BSD/GPL");
