// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Keys and rights that some providers honour more widely than rv means them.
 * Where that would expose memory, the test adapter refuses the request and
 * warns, so these cases also look at the kernel's taint.
 */
#include "rv_harness.h"

static long long taint(void)
{
	return file_number("", "/proc/sys/kernel/tainted");
}

TEST_F(linked, rkey_0_opens_nothing)
{
	struct region target = server.buf;
	int count = conn_count(&client.conn, 0);
	long long before = taint();
	int status;

	target.rkey = 0;
	status = write_status(&client, &target);
	/* The receiver's DREQ can overtake its NAK. */
	EXPECT_TRUE(status == WC_REM_ACCESS_ERR || status == WC_FLUSH_ERR)
		TH_LOG("status %d", status);
	EXPECT_TRUE(buf_is_zero(server.buf.addr, server.buf.length));
	EXPECT_EQ(before, taint());

	ASSERT_LT(count, conn_wait_count(&client.conn, 0, count));
	EXPECT_EQ(0, ends_exchange(&client, &server));
}

TEST_F(linked, a_region_that_asks_for_remote_reads_gets_only_writes)
{
	__u32 access = ACCESS_RECV | IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_ATOMIC;
	long long before = taint();
	struct region region;

	ASSERT_EQ(0, region_reg(&region, &server.rank, buf_alloc(END_BUF_LEN), END_BUF_LEN,
				access));
	EXPECT_EQ(0, transfer(&client.conn, &client.buf, &region));
	EXPECT_EQ(before, taint());
	/* The commands still know it by the access that it asked for. */
	EXPECT_EQ(0, region_dereg(&region));
}

TEST_HARNESS_MAIN
