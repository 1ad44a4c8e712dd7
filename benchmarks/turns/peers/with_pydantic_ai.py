"""It ships no SQLite store, so each turn's new messages are kept as a row, as in its chat app example."""

from contextlib import asynccontextmanager

import aiosqlite
from pydantic_ai import Agent, ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.turns.work import INSTRUCTIONS, REQUEST, TOOLS

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE turns (conversation TEXT, messages BLOB);
CREATE INDEX by_conversation ON turns (conversation);
"""


@asynccontextmanager
async def open_agent(url, database):
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="scripted"))
    agent = Agent(model, instructions=INSTRUCTIONS, tools=TOOLS)
    async with aiosqlite.connect(database, isolation_level=None) as store:
        await store.executescript(SCHEMA)

        async def stream(conversation):
            query = "SELECT messages FROM turns WHERE conversation = ? ORDER BY rowid"
            rows = await store.execute_fetchall(query, [conversation])
            history = [message for (row,) in rows for message in ModelMessagesTypeAdapter.validate_json(row)]
            async with agent.run_stream(REQUEST, message_history=history) as result:
                async for piece in result.stream_text(delta=True):
                    yield piece
            await store.execute("INSERT INTO turns VALUES (?, ?)", [conversation, result.new_messages_json()])

        yield stream
