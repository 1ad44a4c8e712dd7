"""The bot as `reach run` starts it, but with Slack's rate pacing off. It serves until its standard input closes."""

import asyncio
import sys
from pathlib import Path

from agent_reach.bot.app import serve
from agent_reach.bot.cli.signals import run_until_signalled
from agent_reach.bot.config import load_config


async def main(_stopping):
    async with serve(load_config(Path(sys.argv[1])), paced=False):
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)


run_until_signalled(main)
