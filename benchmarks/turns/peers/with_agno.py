from contextlib import asynccontextmanager

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.run.agent import RunContentEvent

from benchmarks.turns.work import INSTRUCTIONS, REQUEST, TOOLS


@asynccontextmanager
async def open_agent(url, database):
    agent = Agent(
        model=OpenAIChat(id="scripted", base_url=url, api_key="scripted"),
        instructions=INSTRUCTIONS,
        tools=TOOLS,
        db=SqliteDb(db_file=database),
        add_history_to_context=True,
        telemetry=False,
    )

    async def stream(conversation):
        async for event in agent.arun(REQUEST, session_id=conversation, stream=True):
            if isinstance(event, RunContentEvent) and event.content:
                yield event.content

    yield stream
