"""The bot's process: `python -m benchmarks.turns.bot CONFIG`. It serves until its standard input closes."""

import asyncio
import sys
from pathlib import Path

from agent_reach.bot.app import serve
from agent_reach.bot.config import load_config


async def main(config):
    async with serve(load_config(config), paced=False):
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
