"""Opening the store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout
from sqlalchemy import text

from agent_reach.bot.store.database import Database
from agent_reach.bot.store.deliveries import Deliveries
from agent_reach.bot.store.dispatch import Dispatcher, LocalDispatcher
from agent_reach.bot.store.inbox import Inbox
from agent_reach.bot.store.journal import Journal
from agent_reach.bot.store.lookups import Lookups
from agent_reach.bot.store.schema import StoreError, migrate


@dataclass(frozen=True, slots=True)
class Store:
    database: Database
    dispatcher: Dispatcher
    inbox: Inbox
    deliveries: Deliveries
    find: Lookups

    async def journal(self, session: str) -> Journal | None:
        return await Journal.open(self.database, self.dispatcher, session)

    async def ping(self) -> None:
        await self.database.run(lambda transaction: transaction.connection.execute(text("SELECT 1")).all())


@asynccontextmanager
async def open_store(url: str) -> AsyncIterator[Store]:
    """Open the database for serving, at the newest schema."""
    async with AsyncExitStack() as stack:
        database = Database(url)
        if database.engine.dialect.name == "sqlite":
            stack.callback(_claim(f"{database.engine.url.database}").release)
        stack.push_async_callback(database.close)
        await asyncio.to_thread(migrate, database.engine)
        dispatcher = LocalDispatcher()
        inbox, deliveries = Inbox(database, dispatcher), Deliveries(database, dispatcher)
        yield Store(database, dispatcher, inbox, deliveries, Lookups(database))


def _claim(path: str) -> FileLock:
    lock = FileLock(f"{path}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(
            f"Another process is serving {path}, and SQLite allows one. "
            "Stop it, or set `database: postgresql://…` to run replicas."
        ) from None
    return lock
