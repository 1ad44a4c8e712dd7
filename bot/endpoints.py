"""What an operator, or a backend that checks our tokens, reaches over HTTP."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING

from aiohttp import web

from agent_reach.bot.chat.platform import Platform
from agent_reach.bot.store.database import StoreUnavailable
from agent_reach.bot.store.store import Store

if TYPE_CHECKING:
    from agent_reach.tools.credentials import Signer

PING_TIMEOUT = 2


def endpoints(store: Store, platforms: Mapping[str, Platform], signer: "Signer | None") -> web.Application:
    async def healthy(request: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(request: web.Request) -> web.Response:
        parts = {name: platform.ready for name, platform in platforms.items()} | {"database": await _answers(store)}
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    async def public_key(request: web.Request) -> web.Response:
        return web.json_response(signer.jwks() if signer else {"keys": []})

    server = web.Application()
    server.add_routes(
        [web.get("/healthz", healthy), web.get("/readyz", ready), web.get("/.well-known/jwks.json", public_key)]
    )
    return server


async def _answers(store: Store) -> bool:
    try:
        await asyncio.wait_for(store.ping(), PING_TIMEOUT)
    except (StoreUnavailable, TimeoutError):
        return False
    return True
