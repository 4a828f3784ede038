// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* rv refuses a device that it cannot use safely, and the log and rvctl doctor say why. */
#include "lib/harness.h"
#include "rvctl/doctor.h"

static void add_device(const char *personality)
{
	if (!getenv("RV_PERSONALITY"))
		skip("needs the test adapter");
	run("echo '<6>" __FILE__ "' >/dev/kmsg");
	add_spare_like(personality);
}

/* What the driver has logged since add_device(). */
static char *new_log(void)
{
	return shell("dmesg -t | tac | sed -n '\\|%s|q; /^rv: /p'", __FILE__);
}

static void check_refused(const char *personality, const char *reason, const char *remedy)
{
	const char *finding = text("rv refuses rxe_spare because %s", reason);
	struct rv_port port = { .size = sizeof(port) };
	struct rv_endpoint *endpoint;

	add_device(personality);
	EVENTUALLY(!rv_find_port(SPARE_ADDRESS, &port));
	CHECK_ERROR(rv_open(&port, &options, &endpoint), ENODEV, "rvctl doctor");
	CHECK(!strstr(rvctl(0, NULL, "show devices").out, "rxe_spare"));

	check_fails(NULL, "-d rxe_spare", "attach", finding, remedy);
	check_fails(NULL, "", "rail", finding, remedy);
	CHECK_HAS(rvctl(1, as_user, "doctor -d rxe_spare").out, finding);
	CHECK_TEXT(new_log(), text("rv: rxe_spare: refused, because %s\n", reason));

	/* The refusal goes with its device, and does not stick to the name. */
	restore_personality();
	run("rdma link delete rxe_spare && rdma link add rxe_spare type rxe netdev spare0");
	EVENTUALLY(!rv_find_port(SPARE_ADDRESS, &port));
	check_is_quiet(NULL, "-d rxe_spare");
}

CASE(no_kernel_verbs)
{
	check_refused("user-verbs-only", "its driver offers no verbs to the kernel", "PSM3_NIC");
}

CASE(no_fast_registration)
{
	check_refused("qib", "it has no fast registration", "PSM3_RDMA=0");
}

CASE(a_pd_of_another_size)
{
	check_refused("hfi1-larger-pd", "peers could write to the kernel's memory with rkey 0",
		      "rdmavt");
}

CASE(a_pd_of_the_same_size_and_another_layout)
{
	check_refused("hfi1-moved-flag", "peers could write to the kernel's memory with rkey 0",
		      "rdmavt");
}

CASE(rdmavt_is_made_safe_under_an_unknown_driver)
{
	struct rv_port port = { .size = sizeof(port) };
	struct rv_write write;
	struct end a, b;

	add_device("unknown-rdmavt");
	run("ip address add 192.168.77.2/24 dev spare0");
	EVENTUALLY(!rv_find_port("192.168.77.2", &port));
	CHECK_TEXT(new_log(), "");

	end_open(&a, SPARE_ADDRESS);
	end_open(&b, "192.168.77.2");
	ends_connect(&a, &b);
	/* If the key opened the kernel's memory, the adapter's fault would fail the run. */
	write = write_between(&a, &b, 0, 8);
	write.rkey = 0;
	CHECK_OK(rv_post(a.endpoint, &write, NULL));
	CHECK(expect(&a, RV_WRITE_DONE).status);
}
