/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What the tests would otherwise ask of the ip and rdma commands. */
#ifndef RV_SELFTESTS_NETLINK_H
#define RV_SELFTESTS_NETLINK_H

#include <stdbool.h>

/* Creates a dummy interface and brings it up.  It drops all it is given, ARP included. */
int dummy_add(const char *netdev);
int netdev_del(const char *netdev);
int netdev_set_up(const char *netdev, bool up);

/*
 * Drops and delays what @netdev sends.  The delay varies by an eighth, which also reorders.
 *
 * The first call replaces the queueing discipline.  Transmissions fail meanwhile,
 * and if one is the CM's, rxe leaves the CM's QP in error for good.  So that call
 * comes before any connection, and netem stays, with nothing dropped or delayed.
 */
int netem_set(const char *netdev, unsigned int loss_percent, unsigned int delay_ms);

/* Adds or removes an address of either family, in a /24 or a /64. */
int address_add(const char *netdev, const char *ip);
int address_del(const char *netdev, const char *ip);

int rxe_add(const char *dev, const char *netdev);
int rdma_del(const char *dev);
int rdma_rename(const char *dev, const char *new_name);

/* How many objects of a @kind ("qp", "cq", "mr" or "pd") the device has. */
int rdma_count(const char *dev, const char *kind);

/* Whether all network namespaces see every RDMA device: 1 or 0. */
int rdma_netns_shared(void);
/* -EBUSY while there is more than one network namespace. */
int rdma_set_netns_shared(bool shared);

/* Has rv break and repair a peer's lanes.  The peer's ID is the low half of its handle. */
int peer_reconnect(unsigned int job_id, unsigned int peer_id);

#endif /* RV_SELFTESTS_NETLINK_H */
