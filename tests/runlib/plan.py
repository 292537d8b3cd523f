# SPDX-License-Identifier: GPL-2.0
"""Decides where each suite runs, and runs several side by side."""
import asyncio
import dataclasses
import glob
from functools import partial

from . import guest, host
from .report import Report

UML = "uml"


def batches(suites):
    """An emulated boot is slow, so suites share one where they can."""
    machines = {}
    for suite in suites:
        machines.setdefault(suite.machine, []).append(suite)
    return [batch for _, batch in sorted(machines.items())]


class Plan:
    """With `complete`, Debian's kernel runs what User-Mode Linux cannot."""

    def __init__(self, setup, complete, jobs, verbose):
        self.setup = setup
        self.debian = dataclasses.replace(setup, kernel=guest.DEBIAN)
        self.complete = complete and setup.kernel == UML
        self.jobs = jobs
        self.verbose = verbose
        self.reports = []
        self.lacking = {} if self.complete else None

    def report(self, **options):
        self.reports.append(Report(self.verbose, self.jobs == 1, **options))
        return self.reports[-1]

    def on_debian(self, batch):
        return partial(guest.run, self.debian, batch,
                       self.report(label=f" on {guest.DEBIAN}"))

    def in_guests(self, suites):
        """The emulated ones come first, because they take longest."""
        if not self.complete:
            apart = self.jobs > 1 or self.setup.kernel == UML
            return [partial(guest.run, self.setup, batch, self.report())
                    for batch in ([[suite] for suite in suites] if apart
                                  else batches(suites))]
        native = [suite for suite in suites if not suite.needs_debian]
        again = [dataclasses.replace(suite, globs=suite.debian.split())
                 for suite in native if suite.debian and not suite.globs]
        return [*map(self.on_debian, batches(again)),
                *(self.on_debian([suite]) for suite in suites
                  if suite.needs_debian),
                *(partial(guest.run, self.setup, [suite],
                          self.report(lacking=self.lacking))
                  for suite in native)]

    async def side_by_side(self, works):
        places = asyncio.Semaphore(self.jobs)

        async def in_turn(work):
            async with places:
                await work()

        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(in_turn(work))

    async def run(self, suites):
        here = [partial(host.run, suite, self.report())
                for suite in suites if not suite.in_guest]
        guests = self.in_guests([suite for suite in suites if suite.in_guest])
        await self.side_by_side(here + guests if self.jobs == 1
                                else guests + here)

        left = [dataclasses.replace(suite, globs=[*map(glob.escape, names)])
                for suite in suites
                if (names := (self.lacking or {}).get(suite.name))]
        for batch in batches(left):
            await self.on_debian(batch)()
