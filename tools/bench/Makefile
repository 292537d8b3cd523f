# SPDX-License-Identifier: GPL-2.0
#
# traffic/ moves and checks the data, host/ observes the machine, and results/
# holds the statistics and the files; report/ prints, and doctor/ says what
# to fix. The files here join them.

O ?= ../../build/tools/bench
PROGRAM ?= ../../build/rxe-bench

CFLAGS ?= -O2 -g
LIBNL_CFLAGS ?= -I/usr/include/libnl3
WARNINGS := -Wall -Wextra -Werror -Wmissing-prototypes -Wformat=2
LDLIBS := -libverbs -lrdmacm -lnl-route-3 -lnl-3 -ljansson -lgsl -lm

objects := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard *.c */*.c)))

all: $(PROGRAM)

$(PROGRAM): $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(LIBNL_CFLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

-include $(objects:.o=.d)

.PHONY: all
