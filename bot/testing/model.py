"""A model endpoint that plays a script, and is as strict about requests as OpenAI is."""

import asyncio
import itertools
import json
import re
from collections import deque
from contextlib import suppress

from aiohttp import web

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}
DONE = b"data: [DONE]\n\n"
HANG_UP = object()
_ids = itertools.count(1)

# A step is a function of the request. It returns an HTTP response, or the things to stream: chunks as dicts,
# raw bytes, events to wait for, or HANG_UP.


def delta(finish_reason=None, **fields):
    """One streamed chunk."""
    choice = {"index": 0, "delta": fields, "finish_reason": finish_reason}
    return {"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]}


def _words(text):
    return [delta(content=word) for word in re.findall(r"\s*\S+|\s+", text)]


def _ending(request, reason):
    wants_usage = request.get("stream_options", {}).get("include_usage")
    return [delta(reason), *([{"choices": [], "usage": USAGE}] if wants_usage else []), DONE]


def _offered(request):
    return [tool.get("function", tool)["name"] for tool in request.get("tools", [])]


def _resolve(name, request):
    """`send_email` and `shop.send_email` both mean the offered `shop__send_email`."""
    wanted = name.replace(".", "__")
    matches = [each for each in _offered(request) if each == wanted or each.endswith(f"__{wanted}")]
    return matches[0] if matches else name


def say(text):
    return lambda request: [*_words(text), *_ending(request, "stop")]


def call(name, /, **arguments):
    return call_many((name, arguments))


def call_many(*calls, text="", finish="tool_calls"):
    """Each call is a name and its arguments. Arguments given as a string are sent as written."""

    def step(request):
        chunks = _words(text)
        for index, (name, arguments) in enumerate(calls):
            written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            half = len(written) // 2
            function = {"name": _resolve(name, request), "arguments": written[:half]}
            first = {"index": index, "id": f"call_{next(_ids)}", "type": "function", "function": function}
            rest = {"index": index, "function": {"arguments": written[half:]}}
            chunks += [delta(tool_calls=[first]), delta(tool_calls=[rest])]
        return [*chunks, *_ending(request, finish)]

    return step


def fail(status, message="The scripted model failed.", *, body=None, headers=None, **fields):
    """Asks for any retry to come at once, so that tests don't wait."""
    body = body or {"error": {"message": message, **fields}}
    return lambda request: web.json_response(body, status=status, headers=headers or {"retry-after-ms": "1"})


def _schema_faults(schema):
    if not isinstance(schema, dict):
        return
    kind = schema.get("type")
    if (kind == "array" or (isinstance(kind, list) and "array" in kind)) and "items" not in schema:
        yield "array schema missing items"
    children = [schema.get("items"), schema.get("additionalProperties")]
    children += [child for key in ("properties", "$defs") for child in schema.get(key, {}).values()]
    children += [child for key in ("anyOf", "oneOf", "allOf") for child in schema.get(key, [])]
    for child in children:
        yield from _schema_faults(child)


def _name_faults(name):
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        yield f"{name!r} is not a legal function name"


def _tool_faults(request):
    names = _offered(request)
    if "tools" in request and not 1 <= len(names) <= 128:
        yield "tools must hold from 1 to 128 items"
    if len(set(names)) < len(names):
        yield "two tools have one name"
    choice = request.get("tool_choice")
    if (choice and not names) or (isinstance(choice, dict) and choice["function"]["name"] not in names):
        yield "tool_choice needs its tool among the tools"
    for tool in request.get("tools", []):
        yield from _name_faults(tool["function"]["name"])
        schema = tool["function"].get("parameters", {"type": "object"})
        if schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
            yield "a schema must have a plain object at its root"
        yield from _schema_faults(schema)


def _is_object_string(arguments):
    with suppress(TypeError, ValueError):
        return isinstance(json.loads(arguments), dict)
    return False


def _history_faults(request):
    if not request.get("messages"):
        yield "messages is empty"
    seen, waiting = set(), set()
    for message in request["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield f"the tool message for {message['tool_call_id']!r} follows no such call"
            waiting.discard(message["tool_call_id"])
        elif waiting:
            break
        if not isinstance(message.get("content"), str | list) and not message.get("tool_calls"):
            yield "a message has no content"
        if message.get("tool_calls") == []:
            yield "tool_calls is empty"
        for each in message.get("tool_calls", []):
            if not 1 <= len(each["id"]) <= 40 or each["id"] in seen:
                yield f"the call id {each['id']!r} is empty, repeated or longer than 40 characters"
            seen.add(each["id"])
            waiting.add(each["id"])
            yield from _name_faults(each["function"]["name"])
            if not _is_object_string(each["function"]["arguments"]):
                yield "arguments must be a JSON object in a string"
    if waiting:
        yield f"these calls have no result: {sorted(waiting)}"


class ScriptedModel:
    """Replies are queued with the `will_` methods. When the queue is empty, `otherwise(request)` gives the step."""

    def __init__(self):
        self.url = ""
        self.requests = []
        """The JSON bodies, oldest first."""
        self.http = []
        """The same requests as aiohttp saw them, for their paths and headers."""
        self.refused = []
        """Why each malformed request got a 400. Such a request uses up no step."""
        self.otherwise = lambda request: say("Done.")
        self._steps = deque()
        self._arrived = asyncio.Condition()

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *error):
        await self._runner.cleanup()

    @property
    def offered(self):
        """The tools' names in the last request, as they are on the wire: `shop__send_email`."""
        return _offered(self.requests[-1])

    async def asked(self, times=1):
        """Wait until that many requests have come in all, and return the last of those."""
        async with asyncio.timeout(20), self._arrived:
            await self._arrived.wait_for(lambda: len(self.requests) >= times)
        return self.requests[times - 1]

    def will(self, step):
        self._steps.append(step)

    def will_say(self, text):
        self.will(say(text))

    def will_call(self, name, /, **arguments):
        self.will(call(name, **arguments))

    def will_call_many(self, *calls, **options):
        self.will(call_many(*calls, **options))

    def will_fail(self, status, *message, **fields):
        """Fails one request. The client tries three times on a 429 or 5xx, and once on a 400 or 401."""
        self.will(fail(status, *message, **fields))

    def will_break_midway(self, text):
        self.will_send([*_words(text), HANG_UP])

    def will_send(self, chunks):
        """Streams exactly these chunks, with no ending added."""
        self.will(lambda request: chunks)

    def will_pause(self, before, after):
        resume = asyncio.Event()
        self.will(lambda request: [*_words(before), resume, *_words(after), *_ending(request, "stop")])
        return resume

    async def _serve(self, http):
        request = await http.json()
        self.requests.append(request)
        self.http.append(http)
        async with self._arrived:
            self._arrived.notify_all()
        if http.path.endswith("/chat/completions"):
            if fault := next(itertools.chain(_tool_faults(request), _history_faults(request)), None):
                self.refused.append(fault)
                return fail(400, fault, type="invalid_request_error")(request)
        elif not http.path.endswith("/responses"):
            raise web.HTTPNotFound
        step = self._steps.popleft() if self._steps else self.otherwise(request)
        answer = step(request)
        return answer if isinstance(answer, web.Response) else await _stream(http, answer)


async def _stream(http, chunks):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with suppress(ConnectionError):
        await response.prepare(http)
        for chunk in chunks:
            if chunk is HANG_UP:
                http.transport.close()
            elif isinstance(chunk, asyncio.Event):
                await chunk.wait()
            else:
                await response.write(chunk if isinstance(chunk, bytes) else f"data: {json.dumps(chunk)}\n\n".encode())
    return response
