"""The model that every contestant talks to. It keeps no state, and refuses a turn whose tools didn't run."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import uuid4

from aiohttp import web

from benchmarks.turns.work import ANSWER, CALLS, FACTS

USAGE = {"prompt_tokens": 1500, "completion_tokens": 40, "total_tokens": 1540}
PAUSES = 5
"""A slow reply comes in this many bursts."""


@dataclass
class Endpoint:
    seconds: float
    """How long each reply takes."""
    url: str = ""
    requests: int = 0
    results: int = 0
    """Tool results in all requests so far, which shows how much history was sent."""

    async def reply(self, http):
        request = json.loads(await http.read())
        results = [str(message["content"]) for message in request["messages"] if message["role"] == "tool"]
        self.requests += 1
        self.results += len(results)
        roles = [message["role"] for message in reversed(request["messages"])]
        step = roles[: roles.index("user")].count("tool")
        if not request["stream"] or (step and FACTS[step - 1] not in results[-1]):
            raise web.HTTPBadRequest(text="The request must be streamed, and hold the last tool's result.")

        events = _events(request, step)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        for burst in range(PAUSES):
            if self.seconds:
                await asyncio.sleep(self.seconds / PAUSES)
            for event in events[len(events) * burst // PAUSES : len(events) * (burst + 1) // PAUSES]:
                await response.write(event)
        await response.write_eof(b"data: [DONE]\n\n")
        return response


@asynccontextmanager
async def open_endpoint(seconds=0):
    endpoint, app = Endpoint(seconds), web.Application()
    app.router.add_post("/v1/chat/completions", endpoint.reply)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        endpoint.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield endpoint
    finally:
        await runner.cleanup()


def _events(request, step):
    id = uuid4().hex[:24]
    if step < len(CALLS):
        wanted, arguments = CALLS[step]
        (name,) = (tool["function"]["name"] for tool in request["tools"] if tool["function"]["name"].endswith(wanted))
        opening = {"index": 0, "id": f"call_{id}", "type": "function", "function": {"name": name, "arguments": ""}}
        pieces = [{"index": 0, "function": {"arguments": part}} for part in re.findall(".{1,8}", json.dumps(arguments))]
        deltas, ending = [{"tool_calls": [call]} for call in (opening, *pieces)], "tool_calls"
    else:
        deltas, ending = [{"content": word} for word in re.findall(r"\s*\S+", ANSWER)], "stop"
    deltas[0]["role"] = "assistant"
    choices = [{"index": 0, "delta": delta, "finish_reason": None if delta else ending} for delta in (*deltas, {})]
    chunks = [*({"choices": [choice]} for choice in choices), {"choices": [], "usage": USAGE}]
    head = {"id": f"chatcmpl-{id}", "object": "chat.completion.chunk", "created": 1_800_000_000, "model": "scripted"}
    return [f"data: {json.dumps(head | chunk)}\n\n".encode() for chunk in chunks]
