# SPDX-License-Identifier: GPL-2.0
# Builds rxe-bench's statistics with their tests (O/stats-test), and its writers
# with a driver that needs no device (O/write-record).
TOP := $(abspath ../../..)
O ?= $(TOP)/build/tests/tools
BENCH := $(TOP)/tools/bench

CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -I$(BENCH)
COMMON := $(BENCH)/util.c $(BENCH)/util.h $(wildcard $(BENCH)/results/*.h) Makefile

.PHONY: all
all: $(O)/stats-test $(O)/write-record

$(O)/stats-test: stats-test.c $(BENCH)/results/stats.c
$(O)/write-record: write-record.c $(addprefix $(BENCH)/results/,output.c csv.c plot.c gnuplot.c)

$(O)/stats-test $(O)/write-record: $(COMMON)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -ljansson -lgsl -lm
