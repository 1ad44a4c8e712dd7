"""A peer's process: `python -m benchmarks.turns.peers MODULE URL DATABASE`.

Each line in names a conversation that is to take a turn. Each line out is that name and the answer.
"""

import asyncio
import importlib
import sys


async def main(module, url, database):
    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    peer = importlib.import_module(f"benchmarks.turns.peers.{module}")
    async with peer.open_agent(url, database) as stream, asyncio.TaskGroup() as turns:

        async def answer(conversation):
            print(conversation, "".join([piece async for piece in stream(conversation)]), flush=True)

        print("ready", flush=True)
        async for line in lines:
            turns.create_task(answer(line.decode().strip()))


asyncio.run(main(*sys.argv[1:]))
