# SPDX-License-Identifier: GPL-2.0
"""Kernels, guests and their cache. See Documentation/guests.md.

With scripts/ on sys.path:

    from vm import Guest, kernels, run
    result = run(Guest(kernels.get("6.12"), ["uname", "-r"]))
"""

from . import kernels
from .host import VmError
from .launch import Result, run
from .spec import Guest

__all__ = ["Guest", "Result", "VmError", "kernels", "run"]
