/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Nodes in one guest, each with a link and a device of its own: nodeN and rxe_nN. */
#ifndef RVCTL_TESTS_NODES_H
#define RVCTL_TESTS_NODES_H

#include "command.h"

/* At most ten, which go when the case ends.  One of them sends through an idle netem. */
void create_network(int count, int with_netem);
char *address_of(int node);
void open_node(struct end *end, int node);

#endif /* RVCTL_TESTS_NODES_H */
