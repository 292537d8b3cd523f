// SPDX-License-Identifier: GPL-2.0
/*
 * Injected faults of a whole device. Its traffic stops at once, under whatever lock the fault
 * was chosen. A work item then fails the QPs and raises the events.
 */
#include <linux/rcupdate_wait.h>
#include <linux/rtnetlink.h>
#include "verbs.h"

/* The bits of rxe_outage.news. */
enum { NEWS_FATAL, NEWS_DOWN, NEWS_SRQ };

/* This is a queue apart, so that whoever adds or removes a rule can wait for its events. */
struct workqueue_struct *rxe_outage_wq;

static struct rxe_spell *rxe_outage_spell(struct rxe_dev *dev, enum rxe_action action)
{
	return &dev->outage.spells[action - RXE_DO_DEVICE_FATAL];
}

static u64 rxe_outage_until(struct rxe_dev *dev, enum rxe_action action)
{
	unsigned long flags;
	u64 until;

	spin_lock_irqsave(&dev->outage.lock, flags);
	until = rxe_outage_spell(dev, action)->until;
	spin_unlock_irqrestore(&dev->outage.lock, flags);
	return until;
}

/* Stop the traffic for as long as any spell lasts, and have the work item look. */
static void rxe_outage_changed(struct rxe_dev *dev)
{
	struct rxe_outage *outage = &dev->outage;
	u64 until = 0;
	int i;

	lockdep_assert_held(&outage->lock);
	for (i = 0; i < ARRAY_SIZE(outage->spells); i++)
		until = max(until, outage->spells[i].until);
	atomic64_set(&dev->engine.silent_until, until);
	mod_delayed_work(rxe_outage_wq, &outage->work, 0);
}

/**
 * rxe_outage_begin() - strike a device, from any context
 * @dev: the device
 * @effect: a fatal error, a cut, or a change of the port's state
 */
void rxe_outage_begin(struct rxe_dev *dev, const struct rxe_effect *effect)
{
	u64 until = effect->duration ? ktime_get_ns() + effect->duration : S64_MAX;
	struct rxe_outage *outage = &dev->outage;
	unsigned long flags;

	spin_lock_irqsave(&outage->lock, flags);
	if (effect->action == RXE_DO_PORT_UP)
		rxe_outage_spell(dev, RXE_DO_PORT_DOWN)->until = 0;
	else if (until >= rxe_outage_spell(dev, effect->action)->until)
		*rxe_outage_spell(dev, effect->action) = (struct rxe_spell){ effect->rule, until };
	if (effect->action == RXE_DO_DEVICE_FATAL)
		set_bit(NEWS_FATAL, &outage->news);
	else if (effect->action == RXE_DO_PORT_DOWN)
		set_bit(NEWS_DOWN, &outage->news);
	rxe_outage_changed(dev);
	spin_unlock_irqrestore(&outage->lock, flags);
}

/**
 * rxe_outage_end() - end what a rule has begun on a device
 * @dev: the device
 * @rule: the rule's number
 */
void rxe_outage_end(struct rxe_dev *dev, u32 rule)
{
	struct rxe_outage *outage = &dev->outage;
	int i;

	spin_lock_irq(&outage->lock);
	for (i = 0; i < ARRAY_SIZE(outage->spells); i++) {
		if (outage->spells[i].rule != rule)
			continue;
		outage->spells[i] = (struct rxe_spell){};
		rxe_outage_changed(dev);
	}
	spin_unlock_irq(&outage->lock);
}

/**
 * rxe_outage_srq_failed() - have the QPs of a failed SRQ fail soon
 * @dev: their device
 */
void rxe_outage_srq_failed(struct rxe_dev *dev)
{
	set_bit(NEWS_SRQ, &dev->outage.news);
	mod_delayed_work(rxe_outage_wq, &dev->outage.work, 0);
}

/**
 * rxe_outage_is_fatal() - ask whether a device has had a fatal error, and not yet recovered
 * @dev: the device
 *
 * Return: true if so.
 */
bool rxe_outage_is_fatal(struct rxe_dev *dev)
{
	return ktime_get_ns() < rxe_outage_until(dev, RXE_DO_DEVICE_FATAL);
}

/* QP 1 is spared, because ib_core would not start it again. */
static void rxe_outage_fail_qps(struct rxe_dev *dev, bool all)
{
	unsigned long qpn;
	struct rxe_qp *qp;

	rcu_read_lock();
	xa_for_each(&dev->engine.qps, qpn, qp) {
		rxe_qp_lock(qp);
		if (rxe_qp_is_working(qp) && qpn != RXE_GSI_QPN &&
		    (all || (qp->conn.has_srq && READ_ONCE(to_rxe_srq(qp->ibqp->srq)->failed))))
			rxe_conn_abort(&qp->conn, !all);
		rxe_qp_unlock(qp);
		cond_resched_rcu();
	}
	rcu_read_unlock();
}

/* However short an outage of the port was, both of its events are raised. */
static void rxe_outage_follow_port(struct rxe_dev *dev)
{
	bool news = test_and_clear_bit(NEWS_DOWN, &dev->outage.news);
	u64 until = rxe_outage_until(dev, RXE_DO_PORT_DOWN), now = ktime_get_ns();
	bool down = news || now < until;

	rtnl_lock();
	WRITE_ONCE(dev->outage.port_down, down);
	if (rxe_netdev_is_whole(dev->engine.port.ndev))
		rxe_port_follow_netdev(dev);
	rtnl_unlock();
	if (down && until != S64_MAX)
		queue_delayed_work(rxe_outage_wq, &dev->outage.work,
				   nsecs_to_jiffies(until - min(until, now)) + 1);
}

static void rxe_outage_work(struct work_struct *work)
{
	struct rxe_dev *dev = container_of(work, struct rxe_dev, outage.work.work);
	struct ib_event fatal = { .device = &dev->ibdev, .event = IB_EVENT_DEVICE_FATAL };

	/* A device is briefly not registered while it changes its namespace. */
	if (!ib_device_try_get(&dev->ibdev)) {
		queue_delayed_work(rxe_outage_wq, &dev->outage.work, HZ / 10);
		return;
	}
	if (test_and_clear_bit(NEWS_SRQ, &dev->outage.news))
		rxe_outage_fail_qps(dev, false);
	if (test_and_clear_bit(NEWS_FATAL, &dev->outage.news)) {
		rxe_outage_fail_qps(dev, true);
		ib_dispatch_event(&fatal);
	}
	rxe_outage_follow_port(dev);
	ib_device_put(&dev->ibdev);
}

void rxe_outage_init(struct rxe_dev *dev)
{
	spin_lock_init(&dev->outage.lock);
	INIT_DELAYED_WORK(&dev->outage.work, rxe_outage_work);
}
