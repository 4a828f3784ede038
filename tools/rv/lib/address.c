// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The address that ranks exchange, and whether two addresses can be joined. */
#include <arpa/inet.h>
#include <endian.h>

#include "internal.h"

#define ADDRESS_MAGIC 0x72760001	/* "rv", format 1 */

/* Later releases may use the rest of &struct rv_addr, where zero means unknown. */
struct encoded_address {
	__be32 magic;
	uint8_t gid[16];
	__be16 lid;
	__be16 index;
	__be16 key_sum;
	uint8_t link;
	uint8_t mtu;
	uint8_t index_bits;
	uint8_t qps;
} __attribute__((packed));

_Static_assert(sizeof(struct encoded_address) <= MAILBOX_ADDRESS_OFFSET, "the address must fit");

static bool is_ipv4(const uint8_t *gid)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };

	return !memcmp(gid, mapped, sizeof(mapped));
}

/* @text has room for ADDRESS_LEN bytes. */
const char *gid_text(const uint8_t *gid, char *text)
{
	if (is_ipv4(gid))
		return inet_ntop(AF_INET, gid + 12, text, ADDRESS_LEN);
	return inet_ntop(AF_INET6, gid, text, ADDRESS_LEN);
}

void address_init(struct address *address, const struct rv_port *port,
		  const struct rv_options *options)
{
	const uint8_t *key = options->job_key;

	*address = (struct address){
		.lid = port->lid,
		.link = port->link,
		.mtu = IBV_MTU_256,
		.index_bits = options->index_bits,
		.qps = options->qps_per_peer,
		.key_sum = options->job_key_len,
	};
	memcpy(address->gid, port->gid, sizeof(address->gid));
	while (address->mtu < IBV_MTU_4096 && 256U << address->mtu <= port->mtu)
		address->mtu++;
	for (uint32_t i = 0; i < options->job_key_len; i++)
		address->key_sum = address->key_sum * 251 + key[i];
}

/* What the driver calls loc_addr and rem_addr. */
uint32_t address_number(const struct address *address)
{
	__be32 low;

	if (address->link == RV_LINK_INFINIBAND)
		return address->lid;
	memcpy(&low, address->gid + 12, sizeof(low));
	return be32toh(low);
}

void rv_get_addr(const struct rv_endpoint *endpoint, struct rv_addr *addr)
{
	const struct address *address = &endpoint->address;
	struct encoded_address encoded = {
		.magic = htobe32(ADDRESS_MAGIC),
		.lid = htobe16(address->lid),
		.index = htobe16(address->index),
		.key_sum = htobe16(address->key_sum),
		.link = address->link,
		.mtu = address->mtu,
		.index_bits = address->index_bits,
		.qps = address->qps,
	};

	memcpy(encoded.gid, address->gid, sizeof(encoded.gid));
	memset(addr, 0, sizeof(*addr));
	memcpy(addr, &encoded, sizeof(encoded));
}

uint32_t rv_addr_index(const struct rv_addr *addr)
{
	struct encoded_address encoded;

	memcpy(&encoded, addr, sizeof(encoded));
	return be16toh(encoded.index);
}

int address_decode(struct address *address, const struct rv_addr *addr)
{
	struct encoded_address encoded;

	memcpy(&encoded, addr, sizeof(encoded));
	if (be32toh(encoded.magic) != ADDRESS_MAGIC ||
	    encoded.mtu < IBV_MTU_256 || encoded.mtu > IBV_MTU_4096 ||
	    encoded.link < RV_LINK_INFINIBAND || encoded.link > RV_LINK_ROCE_V2)
		return fail(EINVAL, "the peer's address is damaged; pass on all %zu bytes of %s",
			    sizeof(*addr), "rv_get_addr()");

	*address = (struct address){
		.lid = be16toh(encoded.lid),
		.index = be16toh(encoded.index),
		.key_sum = be16toh(encoded.key_sum),
		.link = encoded.link,
		.mtu = encoded.mtu,
		.index_bits = encoded.index_bits,
		.qps = encoded.qps,
	};
	memcpy(address->gid, encoded.gid, sizeof(address->gid));
	return 0;
}

static const char *why_unreachable(const struct address *local, const struct address *remote)
{
	if (local->link != remote->link)
		return "has another link type or RoCE version; choose matching ports";
	if (is_ipv4(local->gid) != is_ipv4(remote->gid))
		return "has another IP version; choose IPv4 or IPv6 on both sides";
	if (local->link == RV_LINK_INFINIBAND && memcmp(local->gid, remote->gid, 8))
		return "is in another InfiniBand subnet; choose ports of one subnet";
	return NULL;
}

static const char *why_no_peer(const struct address *local, const struct address *remote)
{
	if (!memcmp(local->gid, remote->gid, sizeof(local->gid)))
		return "is this endpoint's own port; reach its ranks through shared memory";
	if (local->key_sum != remote->key_sum)
		return "has another job key; give all ranks the same job_key";
	if (local->index_bits != remote->index_bits)
		return "has other index_bits; give all ranks the same";
	if (local->qps && remote->qps && local->qps != remote->qps)
		return "has another qps_per_peer; give all ranks the same";
	return NULL;
}

/* The wire negotiates nothing, so a mismatch would only show as a timeout. */
int address_check_reachable(const struct address *local, const struct address *remote)
{
	const char *why = why_unreachable(local, remote);
	int error = why ? EHOSTUNREACH : EINVAL;
	char text[ADDRESS_LEN];

	if (!why)
		why = why_no_peer(local, remote);
	return why ? fail(error, "peer %s %s", gid_text(remote->gid, text), why) : 0;
}
