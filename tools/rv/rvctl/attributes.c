// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* From the attributes of a netlink message to the fields of a record. */
#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "view.h"

static uint64_t number_of(const struct nlattr *attribute)
{
	switch (mnl_attr_get_payload_len(attribute)) {
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attribute);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attribute);
	default:
		return true;	/* a flag */
	}
}

static void read_attribute(const struct field *fields, void *record, const struct nlattr *attribute)
{
	for (const struct field *field = fields; field->key; field++) {
		void *value = (char *)record + field->offset;

		if (field->attribute != mnl_attr_get_type(attribute))
			continue;
		if (field->type == FIELD_TEXT)
			snprintf(value, field->size, "%.*s", mnl_attr_get_payload_len(attribute),
				 mnl_attr_get_str(attribute));
		else
			*(uint64_t *)value = number_of(attribute);
		return;
	}
}

void read_attributes(const struct field *fields, void *record, const struct nlmsghdr *message)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		read_attribute(fields, record, attribute);
}

void read_nest(const struct field *fields, void *record, const struct nlattr *nest)
{
	const struct nlattr *attribute;

	mnl_attr_for_each_nested(attribute, nest)
		read_attribute(fields, record, attribute);
}

void *read_record(struct records *records, const struct nlmsghdr *message)
{
	void *record = records_add(records);

	read_attributes(records->fields, record, message);
	return record;
}

void format_gid(char address[INET6_ADDRSTRLEN], const struct in6_addr *gid)
{
	if (IN6_IS_ADDR_V4MAPPED(gid))
		inet_ntop(AF_INET, &gid->s6_addr32[3], address, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, gid, address, INET6_ADDRSTRLEN);
}

/* InfiniBand ports go by their LID, as the driver's peers do. */
void read_address(char address[INET6_ADDRSTRLEN], const struct nlmsghdr *message, uint16_t gid_type,
		  uint16_t lid_type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attribute) == lid_type) {
			sprintf(address, "lid:%u", mnl_attr_get_u32(attribute));
			return;
		}
		if (mnl_attr_get_type(attribute) == gid_type)
			format_gid(address, mnl_attr_get_payload(attribute));
	}
}
