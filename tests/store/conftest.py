import pytest

from agent_reach.bot.store.store import open_store


@pytest.fixture
async def store(database):
    async with open_store(database) as store:
        yield store
