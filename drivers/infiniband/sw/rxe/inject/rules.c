// SPDX-License-Identifier: GPL-2.0
/*
 * The table of rules, and the choice of their victims.
 *
 * Whether a rule chooses an occasion depends only on its seed and on how many it has seen, and
 * never on the time. The kernel's should_fail() cannot be seeded and is missing from most
 * distributions' kernels, so it decides only for the rules that ask for it.
 */
#include <linux/gfp.h>
#include <linux/fault-inject.h>
#include <linux/moduleparam.h>
#include <linux/siphash.h>
#include "inject.h"

#define WATCH_POSTS	(RXE_ON_VERB + 1)

static DEFINE_SPINLOCK(rxe_rules_lock);
static LIST_HEAD(rxe_rules);
static u32 rxe_rules_count;
static u32 rxe_rules_last;
/* A bit for each occasion that some rule counts, and WATCH_POSTS. It is read without the lock. */
static u32 rxe_rules_watched;

static int rxe_rules_refuse_count(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

/* Only root can list the rules, but anyone whose traffic fails may learn that there are some. */
module_param_call(fault_rules, rxe_rules_refuse_count, param_get_uint, &rxe_rules_count, 0444);
MODULE_PARM_DESC(fault_rules, "How many rules of fault injection are in force (read-only)");

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
static DECLARE_FAULT_ATTR(rxe_rules_attr);
#endif

/**
 * rxe_rules_init() - offer the settings of should_fail(), if the kernel has that
 * @folder: the driver's, in debugfs
 */
void rxe_rules_init(struct dentry *folder)
{
#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
	fault_create_debugfs_attr("should_fail", folder, &rxe_rules_attr);
#endif
}

static bool rxe_rules_should_fail(void)
{
#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
	return should_fail(&rxe_rules_attr, 1);
#else
	return false;
#endif
}

static void rxe_rules_note_change(void)
{
	const struct rxe_rule *rule;
	u32 watched = 0;

	lockdep_assert_held(&rxe_rules_lock);
	list_for_each_entry(rule, &rxe_rules, node) {
		watched |= rule->occasions;
		if ((rule->occasions & BIT(RXE_ON_VERB)) &&
		    (!rule->kinds || (rule->kinds & BIT(RXE_VERB_POST_SEND))))
			watched |= BIT(WATCH_POSTS);
	}
	WRITE_ONCE(rxe_rules_watched, watched);
}

static struct rxe_rule *rxe_rules_find_from(u32 number)
{
	struct rxe_rule *rule;

	lockdep_assert_held(&rxe_rules_lock);
	list_for_each_entry(rule, &rxe_rules, node)
		if (rule->effect.rule >= number)
			return rule;
	return NULL;
}

static struct rxe_rule *rxe_rules_find(u32 number)
{
	struct rxe_rule *rule = rxe_rules_find_from(number);

	return rule && rule->effect.rule == number ? rule : NULL;
}

/**
 * rxe_rules_add() - give a rule its number, and put it into force
 * @rule: which belongs to the table until rxe_rules_take()
 *
 * Return: 0 or -ENOSPC.
 */
int rxe_rules_add(struct rxe_rule *rule)
{
	int err = -ENOSPC;

	spin_lock_irq(&rxe_rules_lock);
	if (rxe_rules_count < RXE_MAX_RULES && rxe_rules_last < U32_MAX - 1) {
		rxe_rules_count++;
		rule->effect.rule = ++rxe_rules_last;
		list_add_tail(&rule->node, &rxe_rules);
		rxe_rules_note_change();
		err = 0;
	}
	spin_unlock_irq(&rxe_rules_lock);
	return err;
}

/**
 * rxe_rules_take() - remove a rule; victims that it has chosen and not yet struck are spared
 * @number: the rule's, or 0 for the oldest
 *
 * Return: the rule for the caller to free, or NULL if there is none.
 */
struct rxe_rule *rxe_rules_take(u32 number)
{
	struct rxe_rule *rule;

	spin_lock_irq(&rxe_rules_lock);
	rule = number ? rxe_rules_find(number) : rxe_rules_find_from(0);
	if (rule) {
		rxe_rules_count--;
		list_del(&rule->node);
		rxe_rules_note_change();
	}
	spin_unlock_irq(&rxe_rules_lock);
	return rule;
}

/**
 * rxe_rules_next() - walk through the table; the caller keeps rules from being taken
 * @after: a rule's number, or 0
 *
 * Return: the next rule, whose counts may change at any time, or NULL.
 */
const struct rxe_rule *rxe_rules_next(u32 after)
{
	const struct rxe_rule *rule;

	spin_lock_irq(&rxe_rules_lock);
	rule = rxe_rules_find_from(after + 1);
	spin_unlock_irq(&rxe_rules_lock);
	return rule;
}

/**
 * rxe_rules_hold() - ask whether a rule is still in force
 * @number: the rule's
 *
 * Context: any.
 * Return: true if it is.
 */
bool rxe_rules_hold(u32 number)
{
	unsigned long flags;
	bool found;

	spin_lock_irqsave(&rxe_rules_lock, flags);
	found = rxe_rules_find(number);
	spin_unlock_irqrestore(&rxe_rules_lock, flags);
	return found;
}

/**
 * rxe_rules_watch() - ask whether an occasion is worth describing
 * @occasion: the occasion
 *
 * Return: true if a rule counts it.
 */
bool rxe_rules_watch(enum rxe_occasion occasion)
{
	return READ_ONCE(rxe_rules_watched) & BIT(occasion);
}

/**
 * rxe_rules_watch_posts() - ask whether a post may be refused
 *
 * Return: true if a rule counts the posts to send queues.
 */
bool rxe_rules_watch_posts(void)
{
	return READ_ONCE(rxe_rules_watched) & BIT(WATCH_POSTS);
}

/* QP 1 carries everybody's connection requests, so only its number selects it. */
static bool rxe_rules_names(const struct rxe_rule *rule, const struct rxe_subject *subject)
{
	const struct rxe_process *process = subject->process, *wanted = &rule->process;

	if (rule->device[0] && strcmp(rule->device, subject->device))
		return false;
	if (!process)
		return !rule->qpn && !rule->kernel && !wanted->tgid && !wanted->comm[0];
	if (rule->qpn ? rule->qpn != subject->qpn : subject->qpn == RXE_GSI_QPN)
		return false;
	if (wanted->tgid || wanted->comm[0])
		return wanted->tgid ? wanted->tgid == process->tgid :
				      !strcmp(wanted->comm, process->comm);
	return rule->kernel ? !process->tgid : process->tgid || rule->qpn;
}

/* Return true if the effect could really happen to the subject. */
static bool rxe_rules_suits(const struct rxe_effect *effect, const struct rxe_subject *subject)
{
	if (effect->action == RXE_DO_SRQ_ERROR)
		return subject->has_srq;
	if (effect->action != RXE_DO_COMPLETE || subject->occasion != RXE_ON_SEND)
		return true;
	return subject->reliable ||
	       !(rxe_status_syndrome(effect->value) || effect->value == IB_WC_RETRY_EXC_ERR ||
		 effect->value == IB_WC_RNR_RETRY_EXC_ERR || effect->value == IB_WC_BAD_RESP_ERR);
}

/* The action is part of the sum, so that rules with one seed choose independently. */
static bool rxe_rules_draws(const struct rxe_rule *rule, u64 ordinal, bool repeat)
{
	const siphash_key_t key = { { rule->seed, rule->effect.action } };

	return (!rule->chance || (u32)siphash_2u64(ordinal, repeat, &key) < rule->chance) &&
	       (!rule->should_fail || rxe_rules_should_fail());
}

/*
 * Count an occasion, and return true if it is the rule's moment. How many packets are sent again
 * depends on timing, so those are counted apart, and only a rule without counts strikes them.
 */
static bool rxe_rules_count_one(struct rxe_rule *rule, const struct rxe_subject *subject)
{
	u64 rest = 0;

	if (subject->repeat)
		return !rule->times && !rule->every && rule->seen >= rule->nth &&
		       rule->bytes >= rule->after_bytes &&
		       rxe_rules_draws(rule, ++rule->repeats, true);

	WRITE_ONCE(rule->seen, rule->seen + 1);
	rule->bytes += subject->bytes;
	/* The size of a message that takes a receive is not known yet, so it counts as one byte. */
	if (rule->seen < rule->nth || (rule->times && rule->chosen >= rule->times) ||
	    (rule->after_bytes &&
	     rule->bytes + (subject->occasion == RXE_ON_RECV) <= rule->after_bytes))
		return false;
	if (rule->every)
		div64_u64_rem(rule->seen - rule->nth, rule->every, &rest);
	return !rest && rxe_rules_draws(rule, rule->seen, false);
}

/**
 * rxe_rules_choose() - let every rule count an occasion
 * @subject: the occasion
 * @effect: set to that of the oldest rule whose moment it is
 *
 * Context: any.
 * Return: true if there is such a rule. The caller then reports to rxe_rules_fire().
 */
bool rxe_rules_choose(const struct rxe_subject *subject, struct rxe_effect *effect)
{
	struct rxe_rule *rule;
	unsigned long flags;
	bool chosen = false;

	if (!rxe_rules_watch(subject->occasion))
		return false;
	spin_lock_irqsave(&rxe_rules_lock, flags);
	list_for_each_entry(rule, &rxe_rules, node) {
		if (!(rule->occasions & BIT(subject->occasion)) ||
		    (rule->kinds && !(rule->kinds & BIT(subject->kind))) ||
		    !rxe_rules_names(rule, subject) || !rxe_rules_suits(&rule->effect, subject) ||
		    !rxe_rules_count_one(rule, subject) || chosen)
			continue;
		rule->chosen++;
		*effect = rule->effect;
		chosen = true;
	}
	spin_unlock_irqrestore(&rxe_rules_lock, flags);
	return chosen;
}

/**
 * rxe_rules_choose_now() - offer a QP or a device that exists to a rule that is being added
 * @rule: which is in the table
 * @subject: the QP or the device
 *
 * Context: any.
 * Return: true if it is a victim. The caller then reports to rxe_rules_fire().
 */
bool rxe_rules_choose_now(struct rxe_rule *rule, const struct rxe_subject *subject)
{
	unsigned long flags;

	if (!rxe_rules_names(rule, subject) || !rxe_rules_suits(&rule->effect, subject))
		return false;
	spin_lock_irqsave(&rxe_rules_lock, flags);
	rule->chosen++;
	spin_unlock_irqrestore(&rxe_rules_lock, flags);
	return true;
}

/**
 * rxe_rules_fire() - count an effect that is happening
 * @effect: as a rule gave it
 *
 * Context: any.
 * Return: false if the rule has been removed, so that the effect should not happen after all.
 */
bool rxe_rules_fire(const struct rxe_effect *effect)
{
	struct rxe_rule *rule;
	unsigned long flags;

	spin_lock_irqsave(&rxe_rules_lock, flags);
	rule = rxe_rules_find(effect->rule);
	if (rule)
		WRITE_ONCE(rule->fired, rule->fired + 1);
	spin_unlock_irqrestore(&rxe_rules_lock, flags);
	return rule;
}
