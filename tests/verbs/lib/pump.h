/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Traffic that may be cut off at any moment. Both buffers hold one pattern in
 * each half, and requests copy from the first half to the same place in the
 * second. So however much of a message lands, no byte may ever change.
 */
#ifndef PUMP_H
#define PUMP_H

#include "wr.h"

#define PUMP_HALF	(64 * KIB)
#define PUMP_DEPTH	8

struct pump {
	struct end *a;		/* requests */
	struct end *b;
	__u64 rng;
	unsigned int sends;	/* outstanding, like @recvs */
	unsigned int recvs;
	__u64 succeeded;
	__u64 refused;		/* in the ring, though its doorbell failed: it may complete */
	bool failed;		/* a post or a completion has, and no more is posted */
	bool flushing;		/* a request has completed in error */
};

struct buf *pump_buf(struct dev *dev);
void pump_fill(struct buf *buf);
/* Connects two new QPs, which use these buffers. */
struct pump pump_new(struct dev *from, struct buf *a, struct dev *to, struct buf *b,
		     struct ibv_srq *srq);
/* Each polls one end, and fills its queue again. */
void pump_requests(struct pump *pump);
void pump_receives(struct pump *pump);
void pump_step(struct pump *pump);
/* Until @count more requests have succeeded. */
void pump_run(struct pump *pump, unsigned int count);

#endif
