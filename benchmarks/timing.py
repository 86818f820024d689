"""What every benchmark shares: timing a call or a process, and printing a table."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# A child inherits its parent's peak memory, so the parent must be small.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def best_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        timings.append(time.perf_counter() - start)
    return min(timings)


def run_process(command: Sequence[object], cwd: Path | None = None) -> tuple[float, float]:
    """Seconds and peak resident megabytes of a whole process (Linux)."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    seconds, kilobytes = subprocess.check_output(words, cwd=cwd).split()
    return float(seconds), int(kilobytes) / 1024


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A Markdown table, ready for the manual's performance page."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print()
