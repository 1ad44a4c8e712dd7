"""The real bot, with people to talk to it and a model that follows a script."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from sqlmodel import col, select

from agent_reach.bot.app import App, serve
from agent_reach.bot.config import load_config
from agent_reach.bot.playground import SlackStandIn
from agent_reach.bot.store.tables import Audit
from agent_reach.bot.testing.model import ScriptedModel

IDLE_TIMEOUT = 20


class Office:
    app: App

    def __init__(self, config: Path, chat: SlackStandIn, model: ScriptedModel, overrides: Mapping[str, Any]) -> None:
        self.chat, self.model = chat, model
        self.manager, self.manager2, self.manager3 = chat.manager, chat.manager2, chat.manager3
        self.support, self.staff, self.guest, self.outsider = chat.support, chat.staff, chat.guest, chat.outsider
        self.folder = config.parent
        self._config = config
        self._overrides = dict(overrides)
        self._running = AsyncExitStack()

    async def start(self, **overrides: Any) -> None:
        """Keyword arguments replace top-level keys of the configuration from now on."""
        self._overrides |= overrides
        config = load_config(self._config, self._overrides)
        self.app = await self._running.enter_async_context(serve(config, paced=False, drain_seconds=0))
        await self.chat.connected()

    async def stop(self) -> None:
        """Abruptly: whatever is running is left as a crash would leave it."""
        await self._running.aclose()

    async def restart(self, **overrides: Any) -> None:
        await self.stop()
        await self.start(**overrides)

    async def idle(self) -> None:
        """Wait until the bot has handled all that is due, and sent all that it has to say."""
        inbox = self.app.bot.store.inbox
        async with asyncio.timeout(IDLE_TIMEOUT):
            await self.chat.settled()
            while await inbox.ring_timers() or await inbox.backlog():  # noqa: ASYNC110 (the condition is in the database)
                await asyncio.sleep(0.002)

    async def audit(self, **having: str) -> list[dict[str, Any]]:
        """The audit log's entries, oldest first, such as `await office.audit(kind="call", outcome="started")`."""
        query = select(Audit).order_by(col(Audit.seq)).filter_by(**having)
        rows = await self.app.bot.store.database.run(lambda work: work.connection.execute(query).mappings().all())
        return [{**row, **json.loads(row["detail"])} for row in rows]


@asynccontextmanager
async def open_office(config: Path, database: str, **overrides: Any) -> AsyncIterator[Office]:
    """Serve a configuration, with its chat, model and database replaced. Its tools are the real ones."""
    async with SlackStandIn(rate_limits=False) as slack:
        settings = {"bot_token": slack.bot_token, "app_token": slack.app_token, "api_url": slack.api_url}
        async with staffed(slack, config, database, **{"slack": settings, "feishu": None, **overrides}) as office:
            yield office


@asynccontextmanager
async def staffed(chat: SlackStandIn, config: Path, database: str, **overrides: Any) -> AsyncIterator[Office]:
    async with ScriptedModel() as model:
        scripted = {"base_url": model.url, "name": "scripted", "api_key": "sk-scripted-key"}
        office = Office(config, chat, model, {"model": scripted, "database": database, "listen": 0, **overrides})
        try:
            await office.start()
            yield office
        finally:
            await office.stop()
