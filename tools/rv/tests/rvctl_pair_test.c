// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* ping, bw and verify between two guests, as a user would type them.  Guest 0 listens. */
#include "lib/harness.h"
#include "rvctl/command.h"

static struct json_object *run_side(const char *test, const char *choices)
{
	const char *other = getenv("RV_PEER_ADDR");

	if (!other)
		skip("RV_PEER_ADDR names no other host");
	return rvctl(0, as_user, "%s --json -w %d %s", test, patience_ms() / 1000,
		     atoi(getenv("RV_GUEST")) ? text("%s %s", choices, other) : "--listen").json;
}

static struct json_object *meet(const char *test, const char *choices)
{
	struct json_object *report = run_side(test, choices);

	CHECK_TEXT(string(report, "remote_address"), getenv("RV_PEER_ADDR"));
	CHECK_EQ(number(report, "damaged"), 0);
	return report;
}

CASE(ping)
{
	CHECK_EQ(number(meet("ping", "-c 20 -i 0 -s 9K"), "bytes"), 20 * 9 * 1024);
}

CASE(bw)
{
	CHECK_EQ(number(meet("bw", "-c 40"), "bytes"), 40 * 128 * 1024);
}

CASE(verify)
{
	struct json_object *report = run_side("verify", "--max-region 1M --reconnects 1");

	CHECK_EQ(number(report, "passed"), length(report, "checks"));
	CHECK_TEXT(string(element(report, "nodes", "address", getenv("RV_PEER_ADDR")), "role"),
		   atoi(getenv("RV_GUEST")) ? "server" : "client");
}
