// SPDX-License-Identifier: GPL-2.0
/* The part of the transport's environment that reaches a QP's consumer. */
#include "verbs.h"

bool rxe_env_complete(struct rxe_side *side, const struct rxe_completion *done)
{
	struct ib_qp *ibqp = rxe_conn_qp(side->conn)->ibqp;
	struct ib_cq *cq = side == &side->conn->req.side ? ibqp->send_cq : ibqp->recv_cq;

	return rxe_cq_push(to_rxe_cq(cq), ibqp, done);
}

void rxe_env_event(struct rxe_conn *conn, enum ib_event_type event)
{
	rxe_events_raise(&to_rxe_ib_qp(rxe_conn_qp(conn)->ibqp)->events, event);
}

int rxe_env_take_shared(struct rxe_conn *conn, u32 length, struct rxe_recv *wqe)
{
	return rxe_srq_take(to_rxe_srq(rxe_conn_qp(conn)->ibqp->srq), length, wqe);
}
