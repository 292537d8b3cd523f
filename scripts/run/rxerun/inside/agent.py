# SPDX-License-Identifier: GPL-2.0
"""One run, from the guest's boot to its report."""

import json
import os
import pickle
import sys

from rxefault import FaultError, driver

from .. import EXIT_NO_RUN, RunError
from ..job import Job, Report, RuleCount
from ..mailbox import CAPTURE, Mailbox
from . import failures, read, run, write
from .capture import Capture
from .cluster import Cluster
from .command import Command


def _rule_counts(added: list[driver.Row]) -> list[RuleCount]:
    """Also of those that the command has added, deleted or unloaded."""
    rows = driver.parse(read(driver.DELETED).encode())
    if os.path.isdir(driver.FOLDER):
        rows += driver.rules()
    known = {(row.id, row.rule) for row in rows}
    rows += [row for row in added if (row.id, row.rule) not in known]
    return [RuleCount(rule=row.rule, seen=row.seen, fired=row.fired)
            for row in sorted(rows)]


def _run(job: Job, mailbox: Mailbox) -> int:
    folder = os.getcwdb()
    os.chdir("/")
    run("modprobe", "rdma_rxe", *job.parameters)
    cluster = Cluster(job.network, job.ours)
    cluster.build()
    if job.ours:
        failures.watch()
    capture = None
    if job.network.capture:
        with cluster.switch.entered():
            capture = Capture(mailbox.path(CAPTURE))
    write(driver.DELETED, "")
    added = [driver.add(line) for line in job.rules]

    command = Command(job, mailbox, folder)
    status = command.run()

    failed, missed = failures.collect() if job.ours else ([], 0)
    captured, capture_missed = capture.finish() if capture else (0, 0)
    mailbox.put("report", json.dumps(Report(
        timed_out=command.timed_out, counters=cluster.counters(),
        network_drops=cluster.network_drops(), rules=_rule_counts(added),
        failures=failed, failures_missed=missed, captured=captured,
        capture_missed=capture_missed)).encode())
    return status


def main(folder: str) -> int:
    mailbox = Mailbox(folder)
    try:
        return _run(pickle.loads(mailbox.take("job") or b""), mailbox)
    except (RunError, FaultError, OSError) as error:
        print(f"rxe-run: {error}", file=sys.stderr)
        return error.status if isinstance(error, RunError) else EXIT_NO_RUN
