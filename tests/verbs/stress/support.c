// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "stress.h"

#define MAX_MAPPINGS		64
#define NOBODY			65534
#define USUAL_PATIENCE_MS	10000

const struct link links[] = { { "local", &dev_a }, { "wire", &dev_b } };

struct mapping {
	unsigned long start, end, offset;
};

static struct mapping noted[MAX_MAPPINGS];
static size_t nr_noted;

static size_t list_mappings(struct mapping *list)
{
	FILE *maps = MUST(fopen("/proc/self/maps", "r"));
	char line[PATH_MAX];
	size_t count = 0;

	while (fgets(line, sizeof(line), maps)) {
		struct mapping *m = &list[count];

		CHECK(count < MAX_MAPPINGS);
		count += strstr(line, "/uverbs") &&
			 sscanf(line, "%lx-%lx %*s %lx", &m->start, &m->end, &m->offset) == 3;
	}
	fclose(maps);
	return count;
}

void note_rings(void)
{
	nr_noted = list_mappings(noted);
}

size_t map_new_rings(struct dev *dev, struct ring *rings, size_t room)
{
	struct mapping now[MAX_MAPPINGS], *m;
	size_t total = list_mappings(now), count = 0, i;

	for (m = now; m < now + total; m++) {
		for (i = 0; i < nr_noted && noted[i].start != m->start; i++)
			;
		if (i < nr_noted)
			continue;
		CHECK(count < room);
		rings[count].size = m->end - m->start;
		rings[count].buf = mmap(NULL, rings[count].size, PROT_READ | PROT_WRITE,
					MAP_SHARED, dev->ctx->cmd_fd, m->offset);
		CHECK(rings[count++].buf != MAP_FAILED);
	}
	return count;
}

struct dev *dev_again(const struct dev *dev)
{
	struct dev *other = MUST(malloc(sizeof(*other)));

	dev_open(other, dev->ctx->device, dev->ipv6);
	return other;
}

struct pair pair_between(struct dev *from, struct dev *to, struct conf conf)
{
	struct pair p = { end_new(from, conf), end_new(to, conf) };

	pair_resize(p, BUF_LEN);
	pair_connect(p);
	return p;
}

unsigned int slowdown(void)
{
	return (patience_ms + USUAL_PATIENCE_MS - 1) / USUAL_PATIENCE_MS;
}

__u8 ack_timeout(__u8 usual)
{
	unsigned int doublings = 0;

	while (1U << doublings < slowdown())
		doublings++;
	return usual + doublings;
}

bool kernel_is_before(unsigned int major, unsigned int minor)
{
	struct utsname name;
	char version[32];

	OK(uname(&name));
	snprintf(version, sizeof(version), "%u.%u", major, minor);
	return strverscmp(name.release, version) < 0;
}

void keep_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	OK(sched_setaffinity(0, sizeof(set), &set));
}

void become_nobody(void)
{
	OK(setresuid(NOBODY, NOBODY, NOBODY));
}

int prefetch(struct ibv_pd *pd, struct ibv_sge range)
{
	const struct ib_uverbs_attr attrs[] = {
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_PD_HANDLE, .data = pd->handle },
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_ADVICE, .len = sizeof(__u64),
		  .data = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE },
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_FLAGS, .len = sizeof(__u64),
		  .data = IBV_ADVISE_MR_FLAG_FLUSH },
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_SGE_LIST, .len = sizeof(range),
		  .data = (uintptr_t)&range },
	};
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		char space[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(attrs)];
	} command = { .hdr = {
		.length = sizeof(command),
		.object_id = UVERBS_OBJECT_MR,
		.method_id = UVERBS_METHOD_ADVISE_MR,
		.num_attrs = ARRAY_SIZE(attrs),
		.driver_id = RDMA_DRIVER_RXE,
	} };

	memcpy(command.space + sizeof(command.hdr), attrs, sizeof(attrs));
	return ioctl(pd->context->cmd_fd, RDMA_VERBS_IOCTL, &command) ? errno : 0;
}
