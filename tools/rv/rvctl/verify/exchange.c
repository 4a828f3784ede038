// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "exchange.h"

void exchange_revisions(const struct session *session)
{
	__be32 ours = htobe32(VERIFY_REVISION), theirs;

	session_send(&ours, sizeof(ours));
	session_receive(session, &theirs, sizeof(theirs));
	if (theirs != ours)
		die(EXIT_FAULT, "verify has revision %u here and %u on the other side; %s",
		    VERIFY_REVISION, be32toh(theirs), "install the same rvctl on both");
}

static void copy_field(const struct field *field, char *to, const char *from)
{
	uint64_t number;

	if (field->type == FIELD_TEXT) {
		memcpy(to, from, field->size - 1);
		to[field->size - 1] = 0;
		return;
	}
	/* The conversion is its own inverse. */
	memcpy(&number, from, sizeof(number));
	number = htobe64(number);
	memcpy(to, &number, sizeof(number));
}

void exchange(const struct session *session, const struct field *fields, const void *ours,
	      void *theirs)
{
	const struct field *field;
	size_t size = 0;
	char *wire, *at;

	for (field = fields; field->key; field++)
		size += field->size;
	wire = must(malloc(size));

	for (field = fields, at = wire; field->key; at += field++->size)
		copy_field(field, at, (const char *)ours + field->offset);
	session_send(wire, size);
	session_receive(session, wire, size);
	for (field = fields, at = wire; field->key; at += field++->size)
		copy_field(field, (char *)theirs + field->offset, at);
	free(wire);
}
