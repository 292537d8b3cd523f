// SPDX-License-Identifier: GPL-2.0
/*
 * Prefetch of on-demand regions. Debian's rxe providers have no ibv_advise_mr(),
 * so this makes the ioctl behind it.
 */
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../tap/tap.h"

#define PAGE		4096
#define PAGES		64
#define ODP_WRITE	(IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE)
#define READ		IBV_ADVISE_MR_ADVICE_PREFETCH
#define WRITE		IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define NO_FAULT	IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT
#define WAIT		IBV_ADVISE_MR_FLAG_FLUSH

static const struct test {
	const char *name;
	int access, advice, flags;
	int first, count;	/* pages */
	bool refused;
	int resident;		/* pages afterwards */
} tests[] = {
	{ "for_reading", ODP_WRITE, READ, WAIT, 8, 16, false, 16 },
	{ "for_writing", ODP_WRITE, WRITE, WAIT, 0, PAGES, false, PAGES },
	{ "in_the_background", ODP_WRITE, WRITE, 0, 8, 16, false, 16 },
	{ "no_fault_fetches_nothing", ODP_WRITE, NO_FAULT, WAIT, 0, PAGES, false, 0 },
	{ "refuses_past_the_end", ODP_WRITE, WRITE, WAIT, PAGES - 1, 2, true, 0 },
	{ "refuses_writing_read_only", IBV_ACCESS_ON_DEMAND, WRITE, WAIT, 0, 1, true, 0 },
	{ "refuses_pinned_region", IBV_ACCESS_LOCAL_WRITE, WRITE, WAIT, 0, 1, true, PAGES },
};

static struct ib_uverbs_attr attr(int id, int len, uint64_t data)
{
	return (struct ib_uverbs_attr){
		.attr_id = id, .len = len, .flags = UVERBS_ATTR_F_MANDATORY, .data = data,
	};
}

static int advise(struct ibv_pd *pd, int advice, int flags, struct ibv_sge *sge)
{
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		char space[sizeof(struct ib_uverbs_ioctl_hdr) + 4 * sizeof(struct ib_uverbs_attr)];
	} cmd = { .hdr = {
		.length = sizeof(cmd),
		.object_id = UVERBS_OBJECT_MR,
		.method_id = UVERBS_METHOD_ADVISE_MR,
		.num_attrs = 4,
		.driver_id = RDMA_DRIVER_RXE,
	} };

	cmd.hdr.attrs[0] = attr(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, 0, pd->handle);
	cmd.hdr.attrs[1] = attr(UVERBS_ATTR_ADVISE_MR_ADVICE, 8, advice);
	cmd.hdr.attrs[2] = attr(UVERBS_ATTR_ADVISE_MR_FLAGS, 8, flags);
	cmd.hdr.attrs[3] = attr(UVERBS_ATTR_ADVISE_MR_SGE_LIST, sizeof(*sge), (uintptr_t)sge);
	return ioctl(pd->context->cmd_fd, RDMA_VERBS_IOCTL, &cmd) ? errno : 0;
}

static int resident(void *memory)
{
	unsigned char state[PAGES];
	int count = 0;

	if (mincore(memory, PAGES * PAGE, state))
		err(2, "mincore");
	for (int i = 0; i < PAGES; i++)
		count += state[i] & 1;
	return count;
}

static void run(struct ibv_pd *pd, const struct test *test)
{
	char *memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_sge sge;
	struct ibv_mr *mr;
	int error, pages;
	char found[64];

	if (memory == MAP_FAILED)
		err(2, "mmap");
	madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE);
	mr = ibv_reg_mr(pd, memory, PAGES * PAGE, test->access);
	if (!mr)
		err(2, "ibv_reg_mr");
	sge.addr = (uintptr_t)memory + test->first * PAGE;
	sge.length = test->count * PAGE;
	sge.lkey = mr->lkey;

	error = advise(pd, test->advice, test->flags, &sge);
	for (int tries = 3000; !test->flags && tries && resident(memory) < test->resident; tries--)
		usleep(10000);
	pages = resident(memory);
	snprintf(found, sizeof(found), "error %d, %d pages resident", error, pages);
	tap_result(test->name, !!error == test->refused && pages == test->resident, found);
	if (ibv_dereg_mr(mr) || munmap(memory, PAGES * PAGE))
		err(2, "releasing the region");
}

int main(int argc __attribute__((unused)), char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;

	if (!pd)
		err(2, "opening the first device");
	for (const struct test *test = tests; test < (&tests)[1]; test++)
		if (tap_chosen(test->name, argv + 1))
			run(pd, test);
	return tap_exit_status();
}
