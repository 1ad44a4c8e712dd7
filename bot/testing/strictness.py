"""What OpenAI would refuse in a request."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

Json = dict[str, Any]


def first_fault(request: Json) -> str | None:
    return next(chain(_tool_faults(request), _history_faults(request)), None)


def tool_names(request: Json) -> list[str]:
    return [tool.get("function", tool)["name"] for tool in request.get("tools", [])]


def _schema_faults(schema: object) -> Iterator[str]:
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


def _name_faults(name: str) -> Iterator[str]:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        yield f"{name!r} is not a legal function name"


def _tool_faults(request: Json) -> Iterator[str]:
    names = tool_names(request)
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


def _is_object_string(arguments: Any) -> bool:
    with suppress(TypeError, ValueError):
        return isinstance(json.loads(arguments), dict)
    return False


def _history_faults(request: Json) -> Iterator[str]:
    if not request.get("messages"):
        yield "messages is empty"
    seen: set[str] = set()
    waiting: set[str] = set()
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
