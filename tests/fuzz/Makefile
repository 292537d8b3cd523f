# SPDX-License-Identifier: GPL-2.0
#
# libFuzzer targets, under ASan and UBSan. The transport's are also built with
# MemorySanitizer, as NAME-msan, to show that it sends no uninitialised byte.
TOP := ../..
O ?= $(TOP)/build/tests/fuzz
TRANSPORT := drivers/infiniband/sw/rxe/transport
BENCH := tools/bench

CLANG ?= clang
FLAGS := -std=gnu2x -D_GNU_SOURCE -O1 -g -Wall -Wextra -Werror -fno-strict-aliasing \
	 -fno-sanitize-recover=all -I$(TOP)/tests/transport -I$(TOP)/tests/transport/env \
	 -iquote $(TOP)/$(TRANSPORT) -I$(TOP)/$(BENCH) -I/usr/include/libnl3 -MMD -MP
asan := -fsanitize=fuzzer,address,undefined
msan := -fsanitize=fuzzer,memory

# objects SANITIZER, SOURCES
objects = $(patsubst $(TOP)/%.c,$(O)/$(1)/%.o,$(wildcard $(addprefix $(TOP)/,$(2))))
ENGINE := $(TRANSPORT)/*.c tests/transport/env/*.c tests/transport/unit/pair.c tests/fuzz/script.c
TRAFFIC := $(addprefix $(BENCH)/traffic/,connect.c control.c multicast.c rules.c settings.c \
		spelling.c) \
	   $(BENCH)/device.c $(BENCH)/tick.c $(BENCH)/host/netdev.c $(BENCH)/host/nldev.c

.PHONY: all
all: $(addprefix $(O)/,packets rings files control packets-msan rings-msan)

$(O)/packets $(O)/rings: $(call objects,asan,$(ENGINE))
$(O)/files: $(call objects,asan,$(BENCH)/util.c $(BENCH)/results/*.c)
$(O)/control: $(call objects,asan,$(BENCH)/util.c $(TRAFFIC))

$(addprefix $(O)/,packets rings files control): $(O)/%: $(O)/asan/tests/fuzz/%.o
	@$(CLANG) $(asan) -o $@ $^ -libverbs -lnl-route-3 -lnl-3 -ljansson -lgsl -lm

$(O)/packets-msan $(O)/rings-msan: $(O)/%-msan: $(O)/msan/tests/fuzz/%.o \
				   $(call objects,msan,$(ENGINE))
	@$(CLANG) $(msan) -o $@ $^

$(O)/asan/%.o: $(TOP)/%.c Makefile
	@mkdir -p $(@D)
	@$(CLANG) $(FLAGS) $(asan) -c -o $@ $<

$(O)/msan/%.o: $(TOP)/%.c Makefile
	@mkdir -p $(@D)
	@$(CLANG) $(FLAGS) $(msan) -c -o $@ $<

-include $(shell find $(O) -name '*.d' 2>/dev/null)
