// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

#include "faults.h"

#define TOOL	"scripts/run/rxe-fault"
#define DEBUGFS	"/sys/kernel/debug/rdma_rxe/"

int fault(const char *format, ...)
{
	char *rule, *command;
	va_list args;
	FILE *tool;
	int id;

	va_start(args, format);
	CHECK(vasprintf(&rule, format, args) > 0);
	va_end(args);
	CHECK(asprintf(&command, "%s add %s", TOOL, rule) > 0);
	tool = MUST(popen(command, "r"));
	CHECK_EQ(fscanf(tool, "%d", &id), 1);
	OK(pclose(tool));
	return id;
}

__u64 fired(int rule)
{
	FILE *rules = MUST(fopen(DEBUGFS "rules", "r"));
	__u64 count;
	int id;

	do
		CHECK_EQ(fscanf(rules, "%d %*u %llu %*[^\n]", &id, &count), 2);
	while (id != rule);
	fclose(rules);
	return count;
}

void delete_fault(int rule)
{
	char request[32];

	snprintf(request, sizeof(request), "delete %d", rule);
	write_text(DEBUGFS "control", request);
}

void clear_faults(void)
{
	for (;;) {
		FILE *rules = MUST(fopen(DEBUGFS "rules", "r"));
		int id, found = fscanf(rules, "%d", &id);

		fclose(rules);
		if (found != 1)
			return;
		delete_fault(id);
	}
}

/* Each test is a child, which may die with its rules in force. popen() runs no such handler. */
static __constructor void clear_between_tests(void)
{
	pthread_atfork(clear_faults, NULL, NULL);
}

const char *name_of(const struct dev *dev)
{
	return ibv_get_device_name(dev->ctx->device);
}

bool is_local(void)
{
	FILE *file = MUST(fopen("/sys/module/rdma_rxe/parameters/loopback", "r"));
	bool direct = fgetc(file) == 'd';

	fclose(file);
	return direct && dev_a.ctx->device == dev_b.ctx->device;
}

__u64 counted(const char *name)
{
	return dev_counter(&dev_a, name) +
	       (dev_a.ctx->device == dev_b.ctx->device ? 0 : dev_counter(&dev_b, name));
}

struct wr start(struct pair p, enum ibv_wr_opcode opcode, size_t off, __u32 len)
{
	struct wr wr = pair_wr(p, opcode, off, len);

	if (opcodes[opcode].consumes)
		post_recv(p.b, ~wr.id, p.b->buf, off, len);
	post(p.a, &wr);
	return wr;
}

void __finish(struct pair p, const struct wr *wr, size_t off)
{
	expect_done(p.a, wr);
	if (opcodes[wr->opcode].consumes)
		expect_arrival(p.b, ~wr->id, wr);
	if (opcodes[wr->opcode].atomic) {
		__u64 old = buf_get64(p.a->buf, off);

		model_copy(p.a->buf, off, p.b->buf, off, sizeof(old));
		model_set64(p.b->buf, off, old + 1);
	} else if (wr->opcode == IBV_WR_RDMA_READ) {
		model_copy(p.a->buf, off, p.b->buf, off, wr_len(wr));
	} else {
		model_copy(p.b->buf, off, p.a->buf, off, wr_len(wr));
	}
}
