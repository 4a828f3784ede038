/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Records over the session's TCP connection.  Fields travel in the order of their
 * list: text at its full size, and everything else as 64 big-endian bits.
 */
#ifndef RVCTL_VERIFY_EXCHANGE_H
#define RVCTL_VERIFY_EXCHANGE_H

#include "../record.h"
#include "../session.h"

/*
 * Both sides work out the same writes and send the same records in step.  Raise this
 * with any change to a list of fields, to the order of the steps or to a check's writes.
 */
#define VERIFY_REVISION 1

#define FIELD_OF(record, member, type) FIELD(record, member, type, NULL)

void exchange_revisions(const struct session *session);
/* Text in @theirs is terminated, but nothing else in it has been checked. */
void exchange(const struct session *session, const struct field *fields, const void *ours,
	      void *theirs);

#endif /* RVCTL_VERIFY_EXCHANGE_H */
