from contextlib import asynccontextmanager, closing

from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from benchmarks.turns.work import INSTRUCTIONS, REQUEST, TOOLS


@asynccontextmanager
async def open_agent(url, database):
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="scripted"))
    agent = Agent("shop", instructions=INSTRUCTIONS, model=model, tools=[function_tool(each) for each in TOOLS])

    async def stream(conversation):
        with closing(SQLiteSession(conversation, database)) as session:
            async for event in Runner.run_streamed(agent, REQUEST, session=session).stream_events():
                if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                    yield event.data.delta

    yield stream
