# SPDX-License-Identifier: GPL-2.0
#
# What the suites of other people's software need beyond its packages.

O ?= ../../build/tests/programs

CFLAGS ?= -O2 -g
RDMA_CORE_TESTS := /usr/share/doc/rdma-core/tests

all: $(O)/mpi-exchange $(O)/prefetch

$(O)/prefetch: prefetch.c ../tap/tap.h Makefile
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Wall -Wextra -Werror $(CFLAGS) $(LDFLAGS) -o $@ $< -libverbs

$(O)/mpi-exchange: mpi-exchange.c Makefile
	@mkdir -p $(@D)
	mpicc.openmpi -std=gnu11 -Wall -Wextra -Werror $(CFLAGS) $(LDFLAGS) -o $@ $<

# In a slim image, dpkg leaves /usr/share/doc out.
ifeq ($(wildcard $(RDMA_CORE_TESTS)/run_tests.py),)
all: $(O)/pyverbs
endif

$(O)/pyverbs:
	$(RM) -r $@.partial
	mkdir -p $@.partial
	cd $@.partial && apt-get download python3-pyverbs && dpkg-deb -x *.deb .
	mv $@.partial $@

.PHONY: all
