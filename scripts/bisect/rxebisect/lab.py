# SPDX-License-Identifier: GPL-2.0
"""Takes samples, and remembers them."""

from collections.abc import Iterator, Sequence

from . import Fatal, Status, Untestable, bench
from .bench import Change
from .rig import Builder, Built, Gauge
from .state import Workspace
from .text import status

ATTEMPTS = 3
# For builds that have a .config, but no record of a running kernel.
DEBUG_OPTIONS = ("KASAN", "KCSAN", "KMSAN", "UBSAN", "LOCKDEP", "KCOV",
                 "DEBUG_KMEMLEAK", "DEBUG_OBJECTS", "DEBUG_ATOMIC_SLEEP",
                 "DEBUG_PREEMPT", "DEBUG_SPINLOCK", "DEBUG_MUTEXES",
                 "SLUB_DEBUG_ON", "DMA_API_DEBUG", "GCOV_KERNEL",
                 "DEBUG_VIRTUAL", "TRACE_IRQFLAGS", "FAULT_INJECTION")


class Lab:
    def __init__(self, workspace: Workspace, builder: Builder, gauge: Gauge,
                 tolerance: float, max_samples: int) -> None:
        self.workspace = workspace
        self.state = workspace.state
        self.builder = builder
        self.gauge = gauge
        self.tolerance = tolerance
        self.max_samples = max_samples
        self.keep: set[str] = set()     # subjects that will be wanted again
        self.progress = ""
        self._to_describe: set[str] = set()

    def build(self, subject: str, also_keep: Sequence[str] = ()) -> Built:
        status(f"{self.progress}building {subject[:12]}")
        try:
            built = self.builder.build(subject, self.keep | set(also_keep))
        except Untestable as error:
            self.state.builds += 1
            error.subject, error.in_build = subject, True
            raise
        if built.afresh:
            # The user's script may have been edited since it was described.
            self._to_describe.add(subject)
        if built.afresh or subject not in self.state.configs:
            self.state.builds += built.afresh
            self.state.configs[subject] = built.config
            self.workspace.save()
        return built

    def sample(self, subject: str, also_keep: Sequence[str] = ()) -> None:
        """One failure may be the machine's; the last is raised."""
        built = self.build(subject, also_keep)
        for attempts_left in reversed(range(ATTEMPTS)):
            status(f"{self.progress}measuring {subject[:12]}, sample "
                   f"{len(self.values(subject)) + 1}")
            try:
                reading = self.gauge.measure(
                    subject, built, subject in self._to_describe
                    or subject not in self.state.records)
                break
            except Untestable as error:
                error.subject = subject
                if not attempts_left:
                    raise
        self.state.samples.append((subject, reading.value))
        if reading.record:
            self.state.records[subject] = reading.record
            self._to_describe.discard(subject)
        self.workspace.save()

    def now(self) -> int:
        return len(self.state.samples)

    def values(self, subject: str, since: int = 0) -> list[float]:
        return [value for name, value in self.state.samples[since:]
                if name == subject]

    def interleave(self, subjects: Sequence[str], since: int,
                   first: int = 3) -> Iterator[int]:
        """Yields as all reach each of a growing series of counts.

        Looking at every count would give noise more chances to decide.
        """
        goal = min(first, self.max_samples)
        for done in range(1, self.max_samples + 1):
            for subject in subjects[::1 if done % 2 else -1]:
                if len(self.values(subject, since)) < done:
                    self.sample(subject, subjects)
            if done == goal:
                yield done
                goal = min(goal + (goal + 1) // 2, self.max_samples)

    def change(self, old: Sequence[float], new: Sequence[float],
               confidence: float) -> Change:
        return bench.change(old, new, confidence=confidence,
                            tolerance=self.tolerance,
                            lower_is_better=self.gauge.lower_is_better)

    def between(self, old: str, new: str, since: int,
                confidence: float) -> Change:
        return self.change(self.values(old, since), self.values(new, since),
                           confidence)

    def debug_differences(self, old: str, new: str) -> list[str]:
        records, configs = self.state.records, self.state.configs
        if old in records and new in records:
            old_set, new_set = (set(records[name]["machine"]["debug_options"])
                                for name in (old, new))
        else:
            old_set, new_set = (set(configs.get(name, {})) & set(DEBUG_OPTIONS)
                                for name in (old, new))
        return sorted(old_set ^ new_set)

    def refuse_debug_differences(self, old: str, new: str) -> None:
        if options := self.debug_differences(old, new):
            raise Fatal(f"not comparable: only one of the two has "
                        f"{', '.join(options)}; give both the same debug "
                        "options, or --force", Status.NOT_COMPARABLE)
