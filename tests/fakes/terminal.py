"""`reach` in a process of its own, as someone would start it."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager

MODEL_VARIABLES = ("REACH_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL")


class Terminal:
    def __init__(self, process):
        self.process = process
        self.lines = []

    async def prints(self, pattern):
        async with asyncio.timeout(60):
            while line := (await self.process.stdout.readline()).decode():
                self.lines.append(line)
                if found := re.search(pattern, line):
                    return found
        raise AssertionError(f"It ended without printing {pattern}:\n{''.join(self.lines)}")

    async def ends(self):
        self.lines += (await self.process.stdout.read()).decode().splitlines(keepends=True)
        return await self.process.wait()


@asynccontextmanager
async def reach(*arguments, cwd, **variables):
    environment = os.environ | dict.fromkeys(MODEL_VARIABLES, "") | variables
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", "from agent_reach.bot.cli import main; main()", *arguments),
        cwd=cwd,
        env=environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        yield Terminal(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
