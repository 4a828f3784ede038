// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Stands between rvctl and librv, through LD_PRELOAD, and acts as a faulty adapter
 * or driver would.  $RV_FAULTS names the faults.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "../rvctl/command.h"

#define REAL(function)	((typeof(function) *)dlsym(RTLD_NEXT, #function))
#define PAGE		4096
#define ONE_LEVEL	(512 * PAGE)
#define VICTIM		10

/* The latest region, and the writes and events since it was registered. */
static uint8_t *latest;
static int writes, events;

static uint8_t decoy[PAGE] __attribute__((aligned(PAGE)));
static struct rv_region decoy_region;
static bool decoy_is_held;

static bool planted(const char *fault)
{
	return strstr(getenv("RV_FAULTS") ?: "", fault);
}

const char *rv_version(void)
{
	return planted("hostile") ? HOSTILE_NAME : REAL(rv_version)();
}

ssize_t getrandom(void *bytes, size_t length, unsigned int flags)
{
	if (!planted("known-key"))
		return REAL(getrandom)(bytes, length, flags);
	memset(bytes, 'K', length);
	return length;
}

/* The other side takes its module's num_conn, so only the driver sees the difference. */
int rv_open(const struct rv_port *port, const struct rv_options *given,
	    struct rv_endpoint **endpoint)
{
	struct rv_options changed = *given;

	if (planted("seven-qps"))
		changed.qps_per_peer = 7;
	return REAL(rv_open)(port, &changed, endpoint);
}

int rv_register(struct rv_endpoint *endpoint, void *addr, size_t length, uint32_t access,
		struct rv_region *region)
{
	latest = addr;
	writes = 0;
	events = 0;
	if (planted("keep-keys") && access && !decoy_is_held)
		decoy_is_held = !REAL(rv_register)(endpoint, decoy, PAGE, 0, &decoy_region);
	return REAL(rv_register)(endpoint, addr, length, access, region);
}

/* A held region outlives its mapping.  The decoy is unpinned in its place. */
int rv_deregister(struct rv_endpoint *endpoint, struct rv_region *region)
{
	if (!planted("keep-keys"))
		return REAL(rv_deregister)(endpoint, region);
	REAL(rv_deregister)(endpoint, &decoy_region);
	rv_evict(endpoint, decoy, PAGE);
	decoy_is_held = false;
	return 0;
}

void rv_close(struct rv_endpoint *endpoint)
{
	if (!planted("keep-keys"))
		REAL(rv_close)(endpoint);
}

int rv_post(struct rv_endpoint *endpoint, const struct rv_write *given, struct rv_ticket *ticket)
{
	const uint8_t *source = given->source;
	struct rv_write write = *given;

	if (planted("wrap-pages") && source - latest >= ONE_LEVEL)
		write.source = source - ONE_LEVEL;
	if (++writes == VICTIM) {
		if (planted("flip-bit"))
			*(uint8_t *)source ^= 1;
		if (planted("overrun"))
			write.length++;
		if (planted("past-end"))
			write.iova += ONE_LEVEL;
		if (planted("kill"))
			raise(SIGKILL);
		if (planted("freeze"))
			raise(SIGSTOP);
		if (planted("interrupt"))
			raise(SIGINT);
	}
	return REAL(rv_post)(endpoint, &write, ticket);
}

/* It keeps room for the two events that it may add. */
int rv_wait(struct rv_endpoint *endpoint, struct rv_completion *completions, int max,
	    int timeout_ms)
{
	int count = REAL(rv_wait)(endpoint, completions, max - 2, timeout_ms);

	for (int i = 0; i < count; i++) {
		if (completions[i].type != RV_WRITE_ARRIVED || ++events % VICTIM)
			continue;
		/* Again and again, as a write that fails in a repair owes no event. */
		if (planted("lose-event"))
			completions[i].type = RV_PEER_UP;
		if (events != VICTIM)
			continue;
		if (planted("repeat-event"))
			completions[count++] = completions[i];
		if (planted("wrong-tag"))
			completions[count++] = (struct rv_completion){ .type = RV_WRITE_ARRIVED };
	}
	return count;
}
