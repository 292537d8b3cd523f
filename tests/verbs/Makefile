# SPDX-License-Identifier: GPL-2.0
#
# verbs-test: the libibverbs test suite; cases/ has one file a topic.
# verbs-peer: verified random traffic between two processes or machines.

O ?= $(abspath ../../build/tests/verbs)

CFLAGS ?= -O2 -g
# CONF() overrides the defaults that it lists first.
WARNINGS := -Wall -Wextra -Werror -Wmissing-prototypes -Wno-override-init
LDLIBS := -libverbs -pthread

objects = $(patsubst %.c,$(O)/%.o,$(sort $(wildcard $(1))))
lib := $(call objects,lib/*.c)
suite := $(call objects,*.c cases/*.c)
peer := $(call objects,peer/*.c)

all: $(O)/verbs-test $(O)/verbs-peer

$(O)/verbs-test: $(suite) $(lib)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/verbs-peer: $(peer) $(lib)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	$(RM) $(O)/verbs-test $(O)/verbs-peer $(foreach o,$(lib) $(suite) $(peer),$(o) $(o:.o=.d))

-include $(patsubst %.o,%.d,$(lib) $(suite) $(peer))

.PHONY: all clean
