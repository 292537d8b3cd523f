/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules of fault injection: which of the things that happen on a device go wrong, and how.
 * This folder only decides. The layers above describe each occasion, and carry out the effect.
 */
#ifndef RXE_INJECT_H
#define RXE_INJECT_H

#include <linux/sched.h>
#include "../transport/burst.h"

struct dentry;

#define RXE_MAX_RULES		256
#define RXE_RULE_BYTES		1024

/**
 * enum rxe_occasion - what a rule counts
 * @RXE_ON_SEND: a work request is posted to a send queue
 * @RXE_ON_RECV: a message takes a receive
 * @RXE_ON_REQUEST: a WRITE, a READ or the like begins to arrive
 * @RXE_ON_PACKET: a packet leaves a QP, on either link
 * @RXE_ON_VERB: a verb is called
 */
enum rxe_occasion {
	RXE_ON_SEND,
	RXE_ON_RECV,
	RXE_ON_REQUEST,
	RXE_ON_PACKET,
	RXE_ON_VERB,
};

/* What a rule can narrow an occasion down to. The first ones are those of enum rxe_op. */
enum rxe_kind {
	RXE_KIND_SEND_IMM = RXE_OP_CNP + 1,
	RXE_KIND_SEND_INV,
	RXE_KIND_WRITE_IMM,
	RXE_KIND_NAK,
	RXE_VERB_ALLOC_PD,
	RXE_VERB_REG_MR,
	RXE_VERB_ALLOC_MW,
	RXE_VERB_CREATE_CQ,
	RXE_VERB_RESIZE_CQ,
	RXE_VERB_CREATE_SRQ,
	RXE_VERB_MODIFY_SRQ,
	RXE_VERB_CREATE_AH,
	RXE_VERB_CREATE_QP,
	RXE_VERB_MODIFY_QP,
	RXE_VERB_POST_SEND,
	RXE_VERB_POST_RECV,
	RXE_NR_KINDS
};

enum rxe_action {
	RXE_DO_NOTHING,
	RXE_DO_COMPLETE,
	RXE_DO_FAIL,
	RXE_DO_RNR,
	RXE_DO_DROP,
	RXE_DO_DELAY,
	RXE_DO_DUPLICATE,
	RXE_DO_CORRUPT,
	/* From here on they are events, which need no request. */
	RXE_DO_QP_FATAL,
	RXE_DO_CQ_ERROR,
	RXE_DO_SRQ_ERROR,
	/* From here on they strike a whole device. */
	RXE_DO_DEVICE_FATAL,
	RXE_DO_PORT_DOWN,
	RXE_DO_CUT,
	RXE_DO_PORT_UP,
	RXE_NR_ACTIONS
};

/**
 * struct rxe_effect - what a rule does to its victim
 */
struct rxe_effect {
	/** @rule: the rule's number, which is never used again */
	u32 rule;
	/** @action: an &enum rxe_action */
	u8 action;
	/** @value: the completion's status, or the verb's errno */
	u8 value;
	/** @happened: a link has done this to the packet that was chosen */
	bool happened;
	/** @duration: in ns, of a delay, of RNR NAKs or of an outage; 0 if none was given */
	u64 duration;
};

/**
 * struct rxe_process - whose an object is
 */
struct rxe_process {
	/** @tgid: in the initial PID namespace; 0 for a kernel consumer */
	pid_t tgid;
	/** @comm: its name when it made the object */
	char comm[TASK_COMM_LEN];
};

/**
 * struct rxe_subject - one occasion, as the rules see it
 */
struct rxe_subject {
	/** @device: the name of the device */
	const char *device;
	/** @process: the owner of the QP or the caller of the verb; NULL for the device itself */
	const struct rxe_process *process;
	/** @qpn: the QP, or 0 if there is none */
	u32 qpn;
	/** @occasion: an &enum rxe_occasion */
	u8 occasion;
	/** @kind: an &enum rxe_kind or an &enum rxe_op */
	u8 kind;
	/** @reliable: the QP is RC, and the request goes to its peer */
	bool reliable;
	/** @has_srq: the QP's receives are shared */
	bool has_srq;
	/** @repeat: the packet has been sent before */
	bool repeat;
	/** @bytes: its size; for a receive, the size of the QP's message before it */
	u64 bytes;
};

/**
 * struct rxe_rule - a victim, a moment and an effect; each field that is 0 restricts nothing
 */
struct rxe_rule {
	/** @node: in the table, in the order of adding */
	struct list_head node;
	/** @effect: what it does */
	struct rxe_effect effect;
	/** @occasions: a bit for each &enum rxe_occasion that it counts */
	u32 occasions;
	/** @kinds: a bit for each &enum rxe_kind that it counts */
	u32 kinds;
	/** @device: the victim's device */
	char device[IB_DEVICE_NAME_MAX];
	/** @qpn: the victim's QP */
	u32 qpn;
	/** @process: the victim's process, by number or by name */
	struct rxe_process process;
	/** @kernel: the victims are kernel consumers, which are otherwise spared */
	bool kernel;
	/** @at_once: it strikes the victims that exist when it is added, if there are any */
	bool at_once;
	/** @should_fail: the kernel's should_fail() must agree too */
	bool should_fail;
	/** @nth: the first occasion that it chooses, from 1 */
	u64 nth;
	/** @every: the distance between those that it chooses */
	u64 every;
	/** @after_bytes: so many bytes pass before it chooses any */
	u64 after_bytes;
	/** @chance: the probability of choosing one, times 2^32 */
	u64 chance;
	/** @seed: decides which those are */
	u64 seed;
	/** @times: the most that it chooses */
	u64 times;
	/** @seen: the occasions so far; this and the other counts are under the table's lock */
	u64 seen;
	/** @repeats: the packets that were sent again, which are not among @seen */
	u64 repeats;
	/** @bytes: the bytes of @seen */
	u64 bytes;
	/** @chosen: the victims so far */
	u64 chosen;
	/** @fired: those to which the effect has really happened */
	u64 fired;
	/** @label: the rule as its user wrote it */
	char label[];
};

static inline u8 rxe_kind_of(enum rxe_op op, u16 flags)
{
	if (op == RXE_OP_SEND && (flags & (RXE_IMM | RXE_INV)))
		return flags & RXE_IMM ? RXE_KIND_SEND_IMM : RXE_KIND_SEND_INV;
	return op == RXE_OP_WRITE && (flags & RXE_IMM) ? RXE_KIND_WRITE_IMM : op;
}

/* Return the NAK with which a peer causes @status, or 0 if it is not a peer's refusal. */
static inline u8 rxe_status_syndrome(enum ib_wc_status status)
{
	return status == IB_WC_REM_INV_REQ_ERR ? RXE_NAK_INVALID :
	       status == IB_WC_REM_ACCESS_ERR ? RXE_NAK_ACCESS :
	       status == IB_WC_REM_OP_ERR ? RXE_NAK_OPERATION : 0;
}

static inline void rxe_process_note(struct rxe_process *process, bool user)
{
	*process = (struct rxe_process){};
	if (!user)
		return;
	process->tgid = current->tgid;
	get_task_comm(process->comm, current->group_leader);
}

/* parse.c */
struct rxe_rule *rxe_parse_rule(char *line);

/* rules.c */
void rxe_rules_init(struct dentry *folder);
int rxe_rules_add(struct rxe_rule *rule);
struct rxe_rule *rxe_rules_take(u32 number);
const struct rxe_rule *rxe_rules_next(u32 after);
bool rxe_rules_hold(u32 number);
bool rxe_rules_watch(enum rxe_occasion occasion);
bool rxe_rules_watch_posts(void);
bool rxe_rules_choose(const struct rxe_subject *subject, struct rxe_effect *effect);
bool rxe_rules_choose_now(struct rxe_rule *rule, const struct rxe_subject *subject);
bool rxe_rules_fire(const struct rxe_effect *effect);

#endif
