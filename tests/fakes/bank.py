"""A system outside the bot's process that counts what was done to it, and the tools that reach it."""

import asyncio
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from agent_reach.tools import Context, tool


@tool.read
async def get_balance(ref: str) -> int:
    """Use to look up a balance."""
    return 100


@tool.read
async def list_entries(ref: str, count: int) -> list[str]:
    """Use to list entries."""
    return ["x" * 1000] * count


@tool.write(timeout=60)
async def pay(ctx: Context, ref: str) -> None:
    """Use to pay. It can't be checked afterwards."""
    await _enter(ctx, ref, key="")


@tool.write(timeout=60)
async def book(ctx: Context, ref: str) -> None:
    """Use to book. It can be read back."""
    await _enter(ctx, ref, key="")


@book.verify
async def is_booked(ctx: Context, ref: str) -> bool:
    async with aiohttp.request("GET", f"{ctx.settings['url']}/{ref}") as response:
        return response.ok


@tool.write(timeout=60, idempotent=True)
async def post(ctx: Context, ref: str) -> None:
    """Use to post. The bank drops a repeat that has the same key."""
    await _enter(ctx, ref, key=ctx.idempotency_key)


async def _enter(ctx, ref, key):
    async with aiohttp.request("POST", f"{ctx.settings['url']}/{ref}", json=key, raise_for_status=True):
        pass


@dataclass(frozen=True)
class Entry:
    ref: str
    key: str


class Bank:
    def __init__(self):
        self.requests = []
        self.effects = []
        """The `ref` of each request that took effect."""
        self.before_reply = self._at_once
        """Is given the `ref` once a request has taken effect."""
        self._arrived = asyncio.Condition()

    async def __aenter__(self):
        app = web.Application()
        app.add_routes([web.post("/{ref}", self._enter), web.get("/{ref}", self._look)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *error):
        await self._runner.cleanup()

    def hold(self):
        """The next request takes effect, and isn't answered until the returned event is set."""
        release = asyncio.Event()

        async def wait(ref):
            self.before_reply = self._at_once
            await release.wait()

        self.before_reply = wait
        return release

    async def asked(self, times=1):
        async with asyncio.timeout(20), self._arrived:
            await self._arrived.wait_for(lambda: len(self.requests) >= times)

    async def _at_once(self, ref):
        pass

    async def _enter(self, request):
        entry = Entry(request.match_info["ref"], await request.json())
        if not (entry.key and entry in self.requests):
            self.effects.append(entry.ref)
        self.requests.append(entry)
        async with self._arrived:
            self._arrived.notify_all()
        await self.before_reply(entry.ref)
        return web.Response()

    async def _look(self, request):
        return web.Response(status=200 if request.match_info["ref"] in self.effects else 404)
