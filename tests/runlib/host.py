# SPDX-License-Identifier: GPL-2.0
"""Runs a suite on this machine."""
import asyncio
import os

from .process import follow, started


async def run(suite, report):
    report.begin(suite.name)
    if not os.access(suite.path, os.X_OK):
        report.end(0, f"{suite.path} is not built: run make test")
        return
    with started([suite.path, *suite.globs]) as process:
        try:
            report.end(await asyncio.wait_for(follow(process, report.line),
                                              suite.timeout))
        except TimeoutError:
            report.end(0, f"timed out after {suite.timeout} s")
