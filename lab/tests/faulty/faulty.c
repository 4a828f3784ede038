// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Stands in for rv.ko and commits the fault that its parameter names, to test the runner. */

#include <linux/completion.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

#define LEAKED_OBJECTS	64

static char *fault = "";
module_param(fault, charp, 0444);

static int leak_pd(struct ib_device *device)
{
	return PTR_ERR_OR_ZERO(ib_alloc_pd(device, 0));
}

static struct ib_client client = { .name = "faulty", .add = leak_pd };

/* KASAN checks only part of the debug kernel, which has to include what is handed rv's objects. */
static int use_freed_completion(bool in_core)
{
	struct completion *completion = kmalloc(sizeof(*completion), GFP_KERNEL);

	if (!completion)
		return -ENOMEM;
	init_completion(completion);
	kfree(completion);
	OPTIMIZER_HIDE_VAR(completion);
	return in_core ? completion_done(completion) : READ_ONCE(completion->done);
}

static int __init faulty_init(void)
{
	static void *last;

	if (!strcmp(fault, "stay"))
		__module_get(THIS_MODULE);

	/* Many, because a stale copy of a pointer hides its object from kmemleak. */
	if (!strcmp(fault, "leak_memory"))
		for (int i = 0; i < LEAKED_OBJECTS; i++)
			WRITE_ONCE(last, kzalloc(64, GFP_KERNEL));

	if (!strcmp(fault, "leak_pd") && !ib_register_client(&client))
		ib_unregister_client(&client);

	if (str_has_prefix(fault, "use_freed"))
		return use_freed_completion(!strcmp(fault, "use_freed_in_core"));
	return 0;
}
module_init(faulty_init);

static void __exit faulty_exit(void)
{
	WARN_ON(!strcmp(fault, "warn"));
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Faults for the tests of the guest runner");
MODULE_LICENSE("Dual BSD/GPL");
