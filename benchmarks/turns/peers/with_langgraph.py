from contextlib import asynccontextmanager

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from benchmarks.turns.work import INSTRUCTIONS, REQUEST, TOOLS


@asynccontextmanager
async def open_agent(url, database):
    async with AsyncSqliteSaver.from_conn_string(database) as saver:
        model = ChatOpenAI(model="scripted", base_url=url, api_key="scripted")
        agent = create_agent(model, TOOLS, system_prompt=INSTRUCTIONS, checkpointer=saver)

        async def stream(conversation):
            request, thread = {"messages": [("user", REQUEST)]}, {"configurable": {"thread_id": conversation}}
            async for chunk, origin in agent.astream(request, thread, stream_mode="messages"):
                if origin["langgraph_node"] == "model":
                    yield chunk.content

        yield stream
