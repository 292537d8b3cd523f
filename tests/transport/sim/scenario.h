/* SPDX-License-Identifier: GPL-2.0 */
/* Busy QPs on a path, and what they achieve in virtual time. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "sim.h"

enum {
	WRITE_ONLY	= BIT(0),	/* otherwise it is run with READs too */
	GBN_RESPONDER	= BIT(1),	/* it only goes back N */
	GBN_REQUESTER	= BIT(2),
	STRICT		= BIT(3),	/* the responder */
	ONE_HOST	= BIT(4),	/* otherwise each QP has a host of its own */
	BESIDE_TCP	= BIT(5),	/* one TCP flow, which starts first, shares the path */
	/* The rate is compared with that of a second run: */
	VERSUS_CLEAN	= BIT(6),	/* of new QPs on the path as it ends up, with no faults */
	VERSUS_TCP	= BIT(7),	/* of one TCP flow in their place */
};

struct scenario {
	const char *name;
	struct path path;
	u32 flows;
	u32 mtu;
	u32 message;
	u64 warm_up;
	u64 duration;
	u32 flags;
};

struct figures {
	double mbits;		/* of payload */
	double tcp_mbits;
	double worst;		/* the slowest QP's part of an equal share */
	double fairness;	/* Jain's index */
	double resent;		/* for each packet that completed */
	double longest_wait;	/* for a completion, in the times that all QPs take for one each */
	u64 timeouts;
	u32 dead;
};

/* measure.c */
struct figures measure(const struct scenario *scenario, u32 opcode, u64 seed);

#endif
