# SPDX-License-Identifier: GPL-2.0
"""Running steps in a guest with the benchmark CPU."""
import subprocess
from collections.abc import Generator

from . import ROOT, BenchError

END = "#: end "


def launcher(kernel: str, driver: str, timeout: int) -> list[str]:
    return [str(ROOT / "scripts/vm/run"), "--kernel", kernel, "--driver",
            driver, "--cpu", "bench", "--timeout", str(timeout)]


def run_steps(steps: list[str], kernel: str, driver: str,
              timeout: int) -> Generator[list[str], None, None]:
    """Yield the output of each step (see guest/run-steps) as it ends."""
    command = [*launcher(kernel, driver, timeout), "--",
               "scripts/bench/guest/run-steps", *steps]
    lines: list[str] = []
    done = 0
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True,
                          errors="replace") as guest:
        assert guest.stdout
        try:
            for line in guest.stdout:
                if line.rstrip() == f"{END}0":
                    yield lines
                    lines = []
                    done += 1
                elif not line.startswith(END):
                    lines.append(line.rstrip())
            status = guest.wait()
        finally:
            guest.terminate()
    if status or done < len(steps):
        where = f"in '{steps[done]}'" if done < len(steps) else "at its end"
        raise BenchError("\n".join(
            [f"the guest failed {where} with status {status}", *lines]))
