// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a rule as rxe-fault writes it: words of the form KEY=VALUE, with plain numbers, and then
 * " -- " and a label. Units, defaults and advice are that program's business. Any combination
 * of these keys is safe, although many would never fire.
 */
#include <linux/pid.h>
#include "inject.h"

static const char * const rxe_parse_occasions[] = {
	[RXE_ON_SEND] = "send",
	[RXE_ON_RECV] = "recv",
	[RXE_ON_REQUEST] = "request",
	[RXE_ON_PACKET] = "packet",
	[RXE_ON_VERB] = "verb",
};

static const char * const rxe_parse_actions[RXE_NR_ACTIONS] = {
	[RXE_DO_NOTHING] = "",
	[RXE_DO_COMPLETE] = "complete",
	[RXE_DO_FAIL] = "fail",
	[RXE_DO_RNR] = "rnr",
	[RXE_DO_DROP] = "drop",
	[RXE_DO_DELAY] = "delay",
	[RXE_DO_DUPLICATE] = "duplicate",
	[RXE_DO_CORRUPT] = "corrupt",
	[RXE_DO_QP_FATAL] = "qp_fatal",
	[RXE_DO_CQ_ERROR] = "cq_err",
	[RXE_DO_SRQ_ERROR] = "srq_err",
	[RXE_DO_DEVICE_FATAL] = "device_fatal",
	[RXE_DO_PORT_DOWN] = "port_down",
	[RXE_DO_CUT] = "cut",
	[RXE_DO_PORT_UP] = "port_up",
};

static const char * const rxe_parse_kinds[RXE_NR_KINDS] = {
	[RXE_OP_NONE] = "key",
	[RXE_OP_SEND] = "send",
	[RXE_OP_WRITE] = "write",
	[RXE_OP_READ] = "read",
	[RXE_OP_CMP_SWAP] = "cmp_swap",
	[RXE_OP_FETCH_ADD] = "fetch_add",
	[RXE_OP_FLUSH] = "flush",
	[RXE_OP_ATOMIC_WRITE] = "atomic_write",
	[RXE_OP_READ_RESPONSE] = "read_response",
	[RXE_OP_ATOMIC_ACK] = "atomic_ack",
	[RXE_OP_ACK] = "ack",
	[RXE_OP_CNP] = "cnp",
	[RXE_KIND_SEND_IMM] = "send_imm",
	[RXE_KIND_SEND_INV] = "send_inv",
	[RXE_KIND_WRITE_IMM] = "write_imm",
	[RXE_KIND_NAK] = "nak",
	[RXE_VERB_ALLOC_PD] = "alloc_pd",
	[RXE_VERB_REG_MR] = "reg_mr",
	[RXE_VERB_ALLOC_MW] = "alloc_mw",
	[RXE_VERB_CREATE_CQ] = "create_cq",
	[RXE_VERB_RESIZE_CQ] = "resize_cq",
	[RXE_VERB_CREATE_SRQ] = "create_srq",
	[RXE_VERB_MODIFY_SRQ] = "modify_srq",
	[RXE_VERB_CREATE_AH] = "create_ah",
	[RXE_VERB_CREATE_QP] = "create_qp",
	[RXE_VERB_MODIFY_QP] = "modify_qp",
	[RXE_VERB_POST_SEND] = "post_send",
	[RXE_VERB_POST_RECV] = "post_recv",
};

static_assert(BITS_PER_TYPE(u32) >= RXE_NR_KINDS);

#define MAX_DURATION	(24ULL * 3600 * NSEC_PER_SEC)
/* Larger numbers are the kernel's own, and mean things like "restart the system call". */
#define MAX_ERRNO_SHOWN	EHWPOISON

static int rxe_parse_name(const char * const *names, size_t count, const char *text, u8 *result)
{
	int index = match_string(names, count, text);

	if (index < 0)
		return index;
	*result = index;
	return 0;
}

static int rxe_parse_set(const char * const *names, size_t count, char *list, u32 *set)
{
	const char *name;
	u8 index;

	while ((name = strsep(&list, ","))) {
		if (rxe_parse_name(names, count, name, &index))
			return -EINVAL;
		*set |= BIT(index);
	}
	return 0;
}

/* The number is the writer's, who may be in another PID namespace. */
static int rxe_parse_pid(const char *text, pid_t *tgid)
{
	struct task_struct *task;
	int number;

	if (kstrtoint(text, 10, &number))
		return -EINVAL;
	rcu_read_lock();
	task = pid_task(find_vpid(number), PIDTYPE_PID);
	*tgid = task ? task->tgid : 0;
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

static int rxe_parse_word(struct rxe_rule *rule, const char *key, char *text)
{
	const struct {
		const char *key;
		u64 *value;
	} numbers[] = {
		{ "nth", &rule->nth }, { "every", &rule->every }, { "bytes", &rule->after_bytes },
		{ "chance", &rule->chance }, { "seed", &rule->seed }, { "times", &rule->times },
		{ "ns", &rule->effect.duration },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!strcmp(key, numbers[i].key))
			return kstrtou64(text, 10, numbers[i].value);
	if (!strcmp(key, "do"))
		return rxe_parse_name(rxe_parse_actions, RXE_NR_ACTIONS, text,
				      &rule->effect.action);
	if (!strcmp(key, "on"))
		return rxe_parse_set(rxe_parse_occasions, ARRAY_SIZE(rxe_parse_occasions), text,
				     &rule->occasions);
	if (!strcmp(key, "kinds"))
		return rxe_parse_set(rxe_parse_kinds, RXE_NR_KINDS, text, &rule->kinds);
	if (!strcmp(key, "value"))
		return kstrtou8(text, 10, &rule->effect.value);
	if (!strcmp(key, "device"))
		return strscpy(rule->device, text, sizeof(rule->device)) < 0 ? -EINVAL : 0;
	if (!strcmp(key, "qp"))
		return kstrtou32(text, 10, &rule->qpn);
	if (!strcmp(key, "pid"))
		return rxe_parse_pid(text, &rule->process.tgid);
	/* The kernel cuts a process's name short in the same way. */
	if (!strcmp(key, "comm"))
		return strscpy(rule->process.comm, text, sizeof(rule->process.comm)) ? 0 : -EINVAL;
	if (!strcmp(key, "kernel"))
		return kstrtobool(text, &rule->kernel);
	if (!strcmp(key, "at_once"))
		return kstrtobool(text, &rule->at_once);
	if (!strcmp(key, "should_fail"))
		return IS_ENABLED(CONFIG_FAULT_INJECTION_DEBUG_FS) ?
		       kstrtobool(text, &rule->should_fail) : -EOPNOTSUPP;
	return -EINVAL;
}

/* Return a bit for each occasion that can have @effect. */
static u32 rxe_parse_possible(const struct rxe_effect *effect)
{
	const u32 work = BIT(RXE_ON_SEND) | BIT(RXE_ON_RECV);

	switch (effect->action) {
	case RXE_DO_NOTHING:
		return 0;
	case RXE_DO_COMPLETE:
		return effect->value && effect->value <= IB_WC_GENERAL_ERR ? work : 0;
	case RXE_DO_FAIL:
		return effect->value && effect->value <= MAX_ERRNO_SHOWN ? BIT(RXE_ON_VERB) : 0;
	case RXE_DO_RNR:
		return BIT(RXE_ON_RECV);
	case RXE_DO_DROP ... RXE_DO_CORRUPT:
		return BIT(RXE_ON_PACKET);
	default:
		return work | BIT(RXE_ON_REQUEST);
	}
}

static bool rxe_parse_is_sound(const struct rxe_rule *rule)
{
	return rule->occasions && !(rule->occasions & ~rxe_parse_possible(&rule->effect)) &&
	       rule->effect.duration <= MAX_DURATION &&
	       (!rule->at_once || rule->effect.action >= RXE_DO_QP_FATAL);
}

/**
 * rxe_parse_rule() - make a rule from its text
 * @line: the text, which is taken apart
 *
 * Return: the rule for kfree() to free, or an ERR_PTR().
 */
struct rxe_rule *rxe_parse_rule(char *line)
{
	char *word, *label = strstr(line, " -- ");
	struct rxe_rule *rule;
	size_t size;
	int err = 0;

	if (!label || strchr(line, '\n') || strlen(label) >= RXE_RULE_BYTES)
		return ERR_PTR(-EINVAL);
	*label = '\0';
	label += strlen(" -- ");
	size = strlen(label) + 1;
	rule = kzalloc(struct_size(rule, label, size), GFP_KERNEL);
	if (!rule)
		return ERR_PTR(-ENOMEM);
	memcpy(rule->label, label, size);

	while (!err && (word = strsep(&line, " "))) {
		const char *key = strsep(&word, "=");

		err = word ? rxe_parse_word(rule, key, word) : -EINVAL;
	}
	if (!err && rxe_parse_is_sound(rule))
		return rule;
	kfree(rule);
	return ERR_PTR(err ?: -EINVAL);
}
