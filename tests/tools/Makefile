# SPDX-License-Identifier: GPL-2.0
#
# stats-test, host-test: parts of rxe-bench, with their tests.
# write-record: its writers, with a driver that needs no device.
# plant-fault.so: preloaded, it makes one request deliver a wrong byte.
# other-driver.so: preloaded, it makes soft-RoCE pass for hardware.
# spy-verbs.so: preloaded, it logs some verbs.
# log-pages.so: preloaded, it notes the physical pages of each buffer.
TOP := ../..
O ?= $(TOP)/build/tests/tools
BENCH := $(TOP)/tools/bench

CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -I$(BENCH)
COMMON := $(BENCH)/util.c $(wildcard $(BENCH)/*.h $(BENCH)/*/*.h) ../tap/tap.h Makefile
PROGRAMS := $(addprefix $(O)/,stats-test host-test write-record)

.PHONY: all
all: $(PROGRAMS) $(O)/plant-fault.so $(O)/other-driver.so $(O)/log-pages.so $(O)/spy-verbs.so

$(O)/stats-test: stats-test.c $(BENCH)/results/stats.c
$(O)/host-test: host-test.c $(addprefix $(BENCH)/host/,counter.c flat.c)
$(O)/write-record: write-record.c $(addprefix $(BENCH)/results/,output.c csv.c plot.c gnuplot.c)

$(PROGRAMS): $(COMMON)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -ljansson -lgsl -lm

$(O)/%.so: %.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $<
