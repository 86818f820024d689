"""What every benchmark shares: timing a call or a process, and printing a table."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def best_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        timings.append(time.perf_counter() - start)
    return min(timings)


def run_process(command: Sequence[object], cwd: Path | None = None) -> tuple[float, float]:
    """Seconds and peak resident megabytes of a whole process (Linux)."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    process = subprocess.Popen(words, cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return seconds, usage.ru_maxrss / 1024


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A Markdown table, ready for the manual's performance page."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print()
