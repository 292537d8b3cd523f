// SPDX-License-Identifier: GPL-2.0
/*
 * The files in debugfs by which root adds, removes and lists the rules of fault injection.
 *
 * "rules" has a line for each: its number, the occasions that it has seen, how often it has
 * fired, and its label. "control" takes "add RULE" or "delete NUMBER" in one write, after which
 * the same descriptor reads that rule's line.
 */
#include <linux/debugfs.h>
#include <linux/rcupdate_wait.h>
#include <linux/seq_file.h>
#include "verbs.h"

/* This keeps rules from being added and removed at once. */
static DEFINE_MUTEX(rxe_control_mutex);
static struct dentry *rxe_control_folder;

static int rxe_control_describe(const struct rxe_rule *rule, char *line, size_t size)
{
	return scnprintf(line, size, "%u %llu %llu %s\n", rule->effect.rule, READ_ONCE(rule->seen),
			 READ_ONCE(rule->fired), rule->label);
}

/* Call @visit for each QP of a device that is working, with both of its locks held. */
static void rxe_control_visit(struct rxe_dev *dev, void (*visit)(struct rxe_qp *qp, void *rule),
			      void *rule)
{
	unsigned long qpn;
	struct rxe_qp *qp;

	rcu_read_lock();
	xa_for_each(&dev->engine.qps, qpn, qp) {
		rxe_qp_lock(qp);
		if (rxe_qp_is_working(qp))
			visit(qp, rule);
		rxe_qp_unlock(qp);
		cond_resched_rcu();
	}
	rcu_read_unlock();
}

static void rxe_control_restart_qp(struct rxe_qp *qp, void *unused)
{
	rxe_victim_restart(qp);
}

/* Before the first rule and after the last, no QP keeps anything of earlier ones. */
static void rxe_control_restart(struct rxe_dev *dev, void *unused)
{
	rxe_control_visit(dev, rxe_control_restart_qp, NULL);
}

static void rxe_control_restart_qp_packets(struct rxe_qp *qp, void *unused)
{
	qp->requester.tampering = (struct rxe_tampering){};
}

/* Without a rule for them, packets have not been followed. */
static void rxe_control_restart_packets(struct rxe_dev *dev, void *unused)
{
	rxe_control_visit(dev, rxe_control_restart_qp_packets, NULL);
}

static void rxe_control_strike_qp(struct rxe_qp *qp, void *data)
{
	struct rxe_rule *rule = data;
	enum rxe_occasion occasion = __ffs(rule->occasions);
	const struct rxe_subject subject = rxe_victim_describe(qp, occasion, RXE_OP_NONE, 0);

	if (rxe_rules_choose_now(rule, &subject) && rxe_rules_fire(&rule->effect))
		rxe_inject_event(qp, &rule->effect, occasion);
}

static void rxe_control_strike(struct rxe_dev *dev, void *data)
{
	const struct rxe_subject subject = { .device = dev->engine.name };
	struct rxe_rule *rule = data;

	if (rule->effect.action < RXE_DO_DEVICE_FATAL || !rxe_rules_choose_now(rule, &subject))
		rxe_control_visit(dev, rxe_control_strike_qp, rule);
	else if (rxe_rules_fire(&rule->effect))
		rxe_outage_begin(dev, &rule->effect);
}

static struct rxe_rule *rxe_control_add(char *text)
{
	struct rxe_rule *rule = rxe_parse_rule(text);
	int err;

	if (IS_ERR(rule))
		return rule;
	static_branch_inc(&rxe_intercept_key);
	if (!rxe_rules_next(0))
		rxe_devices_for_each(rxe_control_restart, NULL);
	else if ((rule->occasions & BIT(RXE_ON_PACKET)) && !rxe_rules_watch(RXE_ON_PACKET))
		rxe_devices_for_each(rxe_control_restart_packets, NULL);
	err = rxe_rules_add(rule);
	if (err) {
		static_branch_dec(&rxe_intercept_key);
		kfree(rule);
		return ERR_PTR(err);
	}
	pr_notice("injecting faults by rule %u: %*pE\n", rule->effect.rule,
		  (int)strlen(rule->label), rule->label);
	if (rule->at_once)
		rxe_devices_for_each(rxe_control_strike, rule);
	return rule;
}

static void rxe_control_recover(struct rxe_dev *dev, void *data)
{
	const struct rxe_rule *rule = data;

	rxe_outage_end(dev, rule->effect.rule);
}

/* Return the rule for the caller to free, or NULL. Number 0 is the oldest. */
static struct rxe_rule *rxe_control_delete(u32 number)
{
	struct rxe_rule *rule = rxe_rules_take(number);

	if (!rule)
		return NULL;
	/* A task that has just fired it has its effect before it leaves RCU. */
	if (rule->effect.action >= RXE_DO_DEVICE_FATAL || !rxe_rules_next(0)) {
		synchronize_rcu();
		rxe_devices_for_each(rxe_control_recover, rule);
	}
	if (!rxe_rules_next(0))
		rxe_devices_for_each(rxe_control_restart, NULL);
	static_branch_dec(&rxe_intercept_key);
	return rule;
}

static ssize_t rxe_control_write(struct file *file, const char __user *from, size_t size,
				 loff_t *position)
{
	char *text = simple_transaction_get(file, from, size);
	struct rxe_rule *rule = ERR_PTR(-EINVAL), *deleted = NULL;
	u32 number;

	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&rxe_control_mutex);
	if (str_has_prefix(text, "add ")) {
		rule = rxe_control_add(strim(text + strlen("add ")));
	} else if (sscanf(text, "delete %u", &number) == 1 && number) {
		deleted = rxe_control_delete(number);
		rule = deleted ?: ERR_PTR(-ENOENT);
	}
	flush_workqueue(rxe_outage_wq);
	if (!IS_ERR(rule))
		simple_transaction_set(file,
				       rxe_control_describe(rule, text, SIMPLE_TRANSACTION_LIMIT));
	mutex_unlock(&rxe_control_mutex);
	kfree(deleted);
	return IS_ERR(rule) ? PTR_ERR(rule) : size;
}

static const struct file_operations rxe_control_fops = {
	.owner = THIS_MODULE,
	.write = rxe_control_write,
	.read = simple_transaction_read,
	.release = simple_transaction_release,
};

static int rxe_control_rules_show(struct seq_file *file, void *unused)
{
	char *line = kmalloc(SIMPLE_TRANSACTION_LIMIT, GFP_KERNEL);
	const struct rxe_rule *rule;

	if (!line)
		return -ENOMEM;
	mutex_lock(&rxe_control_mutex);
	for (rule = rxe_rules_next(0); rule; rule = rxe_rules_next(rule->effect.rule))
		seq_write(file, line, rxe_control_describe(rule, line, SIMPLE_TRANSACTION_LIMIT));
	mutex_unlock(&rxe_control_mutex);
	kfree(line);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(rxe_control_rules);

int rxe_control_init(void)
{
	rxe_outage_wq = alloc_ordered_workqueue("rxe_outage", 0);
	if (!rxe_outage_wq)
		return -ENOMEM;
	rxe_control_folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("control", 0600, rxe_control_folder, NULL, &rxe_control_fops);
	debugfs_create_file("rules", 0400, rxe_control_folder, NULL, &rxe_control_rules_fops);
	rxe_rules_init(rxe_control_folder);
	return 0;
}

/* No device is left. */
void rxe_control_exit(void)
{
	struct rxe_rule *rule;

	debugfs_remove(rxe_control_folder);
	while ((rule = rxe_control_delete(0)))
		kfree(rule);
	destroy_workqueue(rxe_outage_wq);
}
