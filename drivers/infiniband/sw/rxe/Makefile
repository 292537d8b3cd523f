# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_RDMA_RXE) += rdma_rxe.o

rdma_rxe-y := \
	$(addprefix transport/, completer.o congestion.o conn.o cursor.o \
		execute.o recovery.o reorder.o reply.o requester.o reread.o \
		responder.o wire.o wqe.o) \
	$(addprefix link/, address.o buffer.o crc.o hook.o icrc.o listener.o \
		local.o pack.o route.o sibling.o throttle.o udp_rx.o udp_tx.o) \
	$(addprefix verbs/, ah.o arrive.o cq.o device.o doorbell.o env.o event.o \
		fault.o key.o main.o mcast.o mr.o mw.o post.o qp.o qp_modify.o \
		qp_query.o queue.o srq.o stats.o task.o trace.o)
rdma_rxe-$(CONFIG_X86_64) += link/crc_x86.o
rdma_rxe-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += verbs/odp.o

ccflags-y += -I$(obj) -I$(src)
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Each block of compat/probes.c that compiles defines its name in probed.h.
# They run at every build, as the kernel's headers may have changed.
filechk_probe = for name in $$(sed -n 's/^\#ifdef PROBE_//p' $<); do \
	if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) \
		-include $(srctree)/include/linux/compiler_types.h \
		$(KBUILD_CFLAGS) -DKBUILD_MODNAME='"probe"' -DPROBE_$$name \
		-Werror=incompatible-pointer-types -Wno-missing-prototypes \
		-fsyntax-only $< 2>/dev/null; \
	then echo "\#define HAVE_$$name"; fi; done

$(obj)/probed.h: $(src)/compat/probes.c FORCE
	$(call filechk,probe)

$(addprefix $(obj)/, $(rdma_rxe-y)): $(obj)/probed.h
targets += probed.h
