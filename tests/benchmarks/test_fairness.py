"""The benchmarks' models must not do a contestant's work for it."""

import json

import aiohttp

from benchmarks.tokens.conversations import CONVERSATIONS
from benchmarks.tokens.loops import through_a_plain_loop, through_the_bot
from benchmarks.turns.endpoint import open_endpoint


async def test_each_turns_facts_reach_the_model_in_fewer_characters_than_a_plain_loop_sends():
    turns = CONVERSATIONS["Sales"][:2]
    requests, tools = await through_the_bot(turns, [])
    results = "".join(message["content"] for message in requests[-1]["messages"] if message["role"] == "tool")
    assert all(fact in results for fact in turns[-1].facts)
    assert len(json.dumps(requests)) < len(json.dumps(through_a_plain_loop(turns, tools)))


async def test_the_endpoint_refuses_a_turn_whose_tool_did_not_run():
    request = {"stream": True, "messages": [{"role": "user", "content": "Hi"}, {"role": "tool", "content": "Error"}]}
    async with open_endpoint() as endpoint, aiohttp.ClientSession() as http:
        response = await http.post(f"{endpoint.url}/chat/completions", json=request)
    assert response.status == 400
