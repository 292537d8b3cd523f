# SPDX-License-Identifier: GPL-2.0
"""rxe-fault. Documentation/faults.md describes the rules."""


class FaultError(Exception):
    """A failure that the message alone explains to the user."""
