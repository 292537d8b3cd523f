# SPDX-License-Identifier: GPL-2.0
"""From the command line's options to a lab."""

import hashlib
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from vm.host import CHECKOUT

from . import Fatal
from .borrowed import Borrowed
from .commands import TREES, CommandBuilder, CommandGauge
from .git import Repository
from .guest import GuestGauge
from .kernel import DRIVER, KernelBuilder, Variant
from .lab import Lab
from .remote import HostGauge
from .rig import Builder, Gauge
from .state import Workspace
from .text import say
from .workload import Workload

# Samples taken with another value of one of these answer another question.
DECISIVE = ("build", "measure", "lower_is_better", "test", "size", "metric",
            "cpu", "append", "host")


def digest(*files: Path) -> str:
    try:
        return hashlib.sha256(b"".join(file.read_bytes()
                                       for file in files)).hexdigest()
    except OSError as error:
        raise Fatal(f"{error.filename}: {error.strerror}") from None


def _check(args: Namespace) -> None:
    own_kernel = bool(args.config or args.driver)
    for wrong, complaint in (
            (args.measure and (own_kernel or args.host or args.append
                               or args.metric != "time"),
             "--measure replaces the kernel's build and boot: drop --config, "
             "--driver, --host, --append and --metric"),
            (args.build and own_kernel,
             "--build replaces our build: drop --config and --driver"),
            (args.lower_is_better and not args.measure,
             "--lower-is-better is for --measure"),
            (args.rebuild and not args.build, "--rebuild is for --build"),
            (args.host and args.metric != "time",
             "only QEMU counts instructions: drop --host or --metric"),
            (args.host and args.build,
             "--host needs kernels that we have built: drop --build"),
            (args.initrd and not args.host, "--initrd is for --host")):
        if wrong:
            raise Fatal(complaint)


def _driver(args: Namespace, repository: Repository | None) -> str | None:
    if args.driver in (None, "ours"):
        return "ours" if args.driver else None
    if not repository:
        raise Fatal("--driver REV needs a kernel checkout: run this in one")
    commit = repository.resolve(args.driver)
    if not repository.succeeds("cat-file", "-e", f"{commit}:{DRIVER}"):
        raise Fatal(f"--driver: {args.driver} has no {DRIVER}")
    return commit


def open_lab(args: Namespace, users: Repository | None,
             subjects: Mapping[str, object],
             variants: Mapping[str, Variant],
             bisect_log: str = "") -> tuple[Lab, Borrowed | None]:
    """`subjects` is the rest of the question. Returns our own repository.

    The steps of one git bisect, which has that log, count as one command.
    """
    _check(args)
    workload = Workload.parse(args.test, args.size, args.metric)
    driver = _driver(args, users)
    ours = sorted((CHECKOUT / DRIVER).rglob("*.[chS]"))
    workspace = Workspace(
        {**subjects, **{name: getattr(args, name) for name in DECISIVE},
         "config": args.config and digest(args.config),
         "driver": digest(*ours) if driver == "ours" else driver}, args.work,
        args.fresh, bisect_log)
    folder = workspace.folder
    say(f"{'Resuming' if workspace.resumed else 'Working'} in {folder}")
    repository = Borrowed(users, folder / "history") if users else None

    builder: Builder
    if args.build or args.measure:
        if not repository:
            raise Fatal("--build and --measure need a git checkout")
        builder = CommandBuilder(repository, folder, args.build,
                                 1 if args.rebuild else
                                 max(TREES, len(variants)))
    else:
        builder = KernelBuilder(repository, folder, variants, args.config,
                                driver)
    if args.fresh and not workspace.goes_on:
        builder.tidy()
    elif not workspace.goes_on:
        builder.distrust()
    gauge: Gauge
    if args.measure:
        gauge = CommandGauge(folder, args.measure, args.timeout,
                             args.lower_is_better)
    elif args.host:
        gauge = HostGauge(workload, variants, args.append, folder,
                          args.host, args.initrd, args.timeout)
    else:
        gauge = GuestGauge(workload, variants, args.append, folder, args.cpu,
                           args.timeout)
    return (Lab(workspace, builder, gauge, args.tolerance, args.max_samples),
            repository)
