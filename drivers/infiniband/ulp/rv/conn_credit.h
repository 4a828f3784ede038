/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Credits: pacing a lane so that it never meets RNR, which some adapters retry only
 * a few times before they break the QP.
 *
 * Each message that uses up a receive costs a credit, and the other side grants it
 * again when it has replaced that receive.  Grants are the exception, since two sides
 * without credits could otherwise wait for each other.  A grant is for at least a
 * quarter of the credits, so no more than four are ever under way, and that many
 * receives are set aside for them.
 */
#ifndef _RV_CONN_CREDIT_H
#define _RV_CONN_CREDIT_H

#include "rv.h"

#define RV_GRANTS_UNDER_WAY	4

/**
 * struct rv_credits - the credits of one connection; under its lane's io->lock
 * @paced: they are in use.  Otherwise RNR holds a sender back.
 * @left: how many more messages this side may send
 * @ungranted: receives that it has replaced, and of which the other side has not heard
 */
struct rv_credits {
	bool paced;
	u32 left;
	u32 ungranted;
};

/* Starts a connection with a side that keeps @receives posted. */
static inline void rv_credits_start(struct rv_credits *credits, bool paced, u32 receives)
{
	*credits = (struct rv_credits) {
		.paced = paced,
		.left = receives - min_t(u32, receives, RV_GRANTS_UNDER_WAY),
	};
}

static inline bool rv_credits_exhausted(const struct rv_credits *credits)
{
	return credits->paced && !credits->left;
}

static inline void rv_credits_spend(struct rv_credits *credits)
{
	credits->left -= credits->paced;
}

static inline void rv_credits_earn(struct rv_credits *credits, u32 granted)
{
	credits->left += granted;
}

static inline void rv_credits_replace(struct rv_credits *credits, u32 receives)
{
	credits->ungranted += receives;
}

/*
 * Returns how many credits a side that keeps @receives posted is to grant now, or 0,
 * and counts them as granted.
 */
static inline u32 rv_credits_take_grant(struct rv_credits *credits, u32 receives)
{
	u32 least = DIV_ROUND_UP(receives - RV_GRANTS_UNDER_WAY, RV_GRANTS_UNDER_WAY);
	u32 grant = credits->paced && credits->ungranted >= least ? credits->ungranted : 0;

	credits->ungranted -= grant;
	return grant;
}

#endif /* _RV_CONN_CREDIT_H */
