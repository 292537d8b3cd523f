# SPDX-License-Identifier: GPL-2.0
# Builds the driver's transport in user space, with its unit tests: O/unit.
TOP := $(abspath ../..)
O ?= $(TOP)/build/tests/transport
TRANSPORT := $(TOP)/drivers/infiniband/sw/rxe/transport

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
CFLAGS ?= -O1 -g
# Aliasing is as in the kernel.
FLAGS := -std=gnu11 -Wall -Wextra -Werror -fno-strict-aliasing $(SANITIZE) \
	 -I. -Ienv -iquote $(TRANSPORT) -MMD -MP

ENGINE := $(patsubst $(TRANSPORT)/%.c,$(O)/obj/transport/%.o,$(wildcard $(TRANSPORT)/*.c))
ENV := $(patsubst %.c,$(O)/obj/%.o,$(wildcard env/*.c))
UNIT := $(patsubst %.c,$(O)/obj/%.o,$(wildcard unit/*.c))

$(O)/unit: $(ENGINE) $(ENV) $(UNIT)
	@$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^

$(O)/obj/transport/%.o: $(TRANSPORT)/%.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<

-include $(wildcard $(O)/obj/*/*.d)
