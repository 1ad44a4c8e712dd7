"""Starting a contestant's process, and reading what Linux has counted for it."""

import asyncio
import os
import re
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE

from benchmarks.report import ROOT

START_SECONDS = 120


@asynccontextmanager
async def running(python, module, *arguments, core=None, env=None):
    """The process, once it has said that it is ready. It ends when its standard input closes."""
    pin = [] if core is None else ["taskset", "--cpu-list", str(core)]
    command = [*pin, python, "-m", module, *arguments]
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, cwd=ROOT, env=env)
    try:
        if await asyncio.wait_for(process.stdout.readline(), START_SECONDS) != b"ready\n":
            raise RuntimeError(f"{module} didn't start. Its error is above.")
        yield process
        process.stdin.close()
        await asyncio.wait_for(process.wait(), START_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


def cpu_seconds(pids):
    """User and system time, over all threads and all children that have ended."""
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(ticks) for each in fields for ticks in each[11:15]) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def with_children(pid):
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


async def at_rest(pids):
    """Wait for the work that follows an answer, which counts too."""
    before = None
    while before != (before := cpu_seconds(pids)):  # noqa: ASYNC110 (the condition is in another process)
        await asyncio.sleep(0.1)
