# SPDX-License-Identifier: GPL-2.0
"""rxe-run. Documentation/run.md describes it.

On the host, cli.py makes a Job, and session.py has scripts/vm boot a guest for
it. There, agent.py builds the cluster, runs the command and writes a Report,
which summary.py prints. The two sides talk through mailbox.py.
"""

import os

HOME = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

EXIT_NEVER_FIRED = 122
# 123 to 125 are those of scripts/vm.
EXIT_TIMEOUT = 124
EXIT_NO_RUN = 125


class RunError(Exception):
    """A failure that the message alone explains to the user."""

    def __init__(self, text: str, status: int = EXIT_NO_RUN) -> None:
        super().__init__(text)
        self.status = status
