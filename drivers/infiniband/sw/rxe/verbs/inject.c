// SPDX-License-Identifier: GPL-2.0
/* Injected faults that reach a QP's consumer as an event, or as the error of a verb. */
#include "verbs.h"

/**
 * rxe_inject_event() - raise a rule's event, with all that follows from it
 * @qp: the victim, which is working, and has either lock held
 * @effect: the event
 * @occasion: says which of the QP's CQs is meant
 */
void rxe_inject_event(struct rxe_qp *qp, const struct rxe_effect *effect,
		      enum rxe_occasion occasion)
{
	struct ib_qp *ibqp = qp->ibqp;
	struct rxe_dev *dev = to_rxe_dev(ibqp->device);

	switch (effect->action) {
	case RXE_DO_NOTHING:
		return;
	case RXE_DO_CQ_ERROR:
		rxe_cq_fail(to_rxe_cq(occasion == RXE_ON_SEND ? ibqp->send_cq : ibqp->recv_cq));
		break;
	case RXE_DO_SRQ_ERROR:
		rxe_srq_fail(to_rxe_srq(ibqp->srq));
		rxe_outage_srq_failed(dev);
		break;
	case RXE_DO_DEVICE_FATAL ... RXE_DO_PORT_UP:
		rxe_outage_begin(dev, effect);
		break;
	}
	if (effect->action <= RXE_DO_DEVICE_FATAL)
		rxe_conn_abort(&qp->conn, effect->action != RXE_DO_DEVICE_FATAL);
}

int rxe_env_intercept_send(struct rxe_conn *conn, const struct rxe_send *wqe)
{
	struct rxe_qp *qp = rxe_conn_qp(conn);
	struct rxe_effect event = {};
	int result;

	if (qp->engine->strict && !rxe_latency_has_passed(qp))
		return -EAGAIN;
	result = rxe_victim_start(qp, wqe, &event);
	rxe_inject_event(qp, &event, RXE_ON_SEND);
	return rxe_conn_state(conn) == IB_QPS_ERR ? -EAGAIN : result;
}

int rxe_env_intercept_recv(struct rxe_conn *conn, const struct rxe_burst *burst, u32 bytes,
			   bool taken)
{
	struct rxe_qp *qp = rxe_conn_qp(conn);
	struct rxe_effect event = {};
	int result = rxe_victim_receive(qp, burst, bytes, taken, &event);

	rxe_inject_event(qp, &event, RXE_ON_RECV);
	return rxe_conn_state(conn) == IB_QPS_ERR ? -ECANCELED : result;
}

bool rxe_env_intercept_request(struct rxe_conn *conn, const struct rxe_burst *burst)
{
	struct rxe_qp *qp = rxe_conn_qp(conn);
	struct rxe_effect event = {};

	rxe_victim_request(qp, burst, &event);
	rxe_inject_event(qp, &event, RXE_ON_REQUEST);
	return rxe_conn_state(conn) != IB_QPS_ERR;
}

static int rxe_inject_error(const struct rxe_subject *subject)
{
	struct rxe_effect effect;

	return rxe_rules_choose(subject, &effect) && rxe_rules_fire(&effect) ? -effect.value : 0;
}

/* See rxe_inject_verb(). */
int __rxe_inject_verb(struct ib_device *ibdev, enum rxe_kind verb, bool user, u64 bytes)
{
	struct rxe_process process;
	const struct rxe_subject subject = {
		.device = to_rxe_engine(ibdev)->name,
		.process = &process,
		.occasion = RXE_ON_VERB,
		.kind = verb,
		.bytes = bytes,
	};

	if (rxe_outage_is_fatal(to_rxe_dev(ibdev)))
		return -EIO;
	rxe_process_note(&process, user);
	return rxe_inject_error(&subject);
}

/* See rxe_inject_qp_verb(). */
int __rxe_inject_qp_verb(const struct rxe_qp *qp, enum rxe_kind verb)
{
	const struct rxe_subject subject = rxe_victim_describe(qp, RXE_ON_VERB, verb, 0);

	return rxe_inject_error(&subject);
}
