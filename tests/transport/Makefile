# SPDX-License-Identifier: GPL-2.0
# Builds the driver's transport in user space, with its unit tests (O/unit), the
# network simulator (O/sim, O/sim-sanitized) and a benchmark (O/engine-bench).
TOP := ../..
O ?= $(TOP)/build/tests/transport
TRANSPORT := $(TOP)/drivers/infiniband/sw/rxe/transport

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
FAST := -O2 -g -DCONFIG_LOCKDEP=0
CFLAGS ?= -O1 -g
# Aliasing is as in the kernel.
FLAGS := -std=gnu11 -Wall -Wextra -Werror -fno-strict-aliasing \
	 -I. -Ienv -iquote $(TRANSPORT) -MMD -MP

ENGINE := $(patsubst $(TRANSPORT)/%.c,$(O)/obj/transport/%.o,$(wildcard $(TRANSPORT)/*.c))
ENV := $(patsubst %.c,$(O)/obj/%.o,$(wildcard env/*.c))
UNIT := $(patsubst %.c,$(O)/obj/%.o,$(wildcard unit/*.c))
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
UNIT += $(O)/obj/crc_x86.o
endif
SIM := $(patsubst %.c,$(O)/obj/%.o,$(wildcard sim/*.c))
# The same objects at -O2, without sanitizers or checks of the locks.
fast = $(patsubst $(O)/obj/%,$(O)/fast/%,$(1))

.PHONY: all
all: $(O)/unit $(O)/sim $(O)/sim-sanitized $(O)/engine-bench

$(O)/unit: $(ENGINE) $(ENV) $(UNIT)
	@$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^

$(O)/sim-sanitized: $(ENGINE) $(ENV) $(SIM)
	@$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ -lm

$(O)/sim: $(call fast,$(ENGINE) $(ENV) $(SIM))
	@$(CC) $(LDFLAGS) -o $@ $^ -lm

# It has a link of its own.
$(O)/engine-bench: $(call fast,$(ENGINE) $(filter-out %/link.o,$(ENV))) \
		   $(patsubst %.c,$(O)/fast/%.o,$(wildcard bench/*.c))
	@$(CC) $(LDFLAGS) -o $@ $^ -ldeflate

$(O)/obj/transport/%.o: $(TRANSPORT)/%.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(SANITIZE) $(CFLAGS) -c -o $@ $<

$(O)/obj/crc_x86.o: $(TRANSPORT)/../net/crc_x86.S Makefile
	@mkdir -p $(@D)
	@$(CC) -I. -Wa,--noexecstack -c -o $@ $<

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(SANITIZE) $(CFLAGS) -c -o $@ $<

$(O)/fast/transport/%.o: $(TRANSPORT)/%.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(FAST) -c -o $@ $<

$(O)/fast/%.o: %.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(FAST) -c -o $@ $<

-include $(wildcard $(O)/obj/*/*.d $(O)/fast/*/*.d)
